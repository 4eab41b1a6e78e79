"""Exact maximum likelihood by BFGS (Nocedal & Wright, Numerical Optimization, section 6.1).

The search starts from an estimate of the true curvature, and so takes a few dozen steps. It is not
scipy's L-BFGS-B, which cannot start so, and whose threaded LAPACK calls make a small fit ten times
slower when the cores are busy.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rankmix._base.types import Floats
from rankmix.models.sorting.families import Family
from rankmix.models.sorting.likelihood import Likelihood, Optimum

MAX_STEPS = 1000
#: The steps at which the curvature is estimated afresh, since it changes on the way.
FRESH_STARTS = (0, 3, 8, 16, 32)
#: Up to this many items, a step costs less than estimating the curvature would save.
PLAIN_ITEMS = 6
#: A gain below this, for each voter, is lost in the rounding of the sums.
ROUNDING = 1e-13
#: A search that can gain no more has converged if its gradient is below this.
FLAT_GRADIENT = 1e-5


class Point(NamedTuple):
    """Parameters, with the objective and its gradient there."""

    parameters: Floats
    value: float
    gradient: Floats


def maximise(likelihood: Likelihood, family: Family) -> Optimum:
    """Climb from the uniform law. Every step raises the objective."""
    zeros = np.zeros(family.size)
    path = [Point(zeros, *likelihood.evaluate(family, zeros))]
    inverse, converged = 4 * np.eye(family.size), False
    for index in range(MAX_STEPS):
        here = path[-1]
        if index in FRESH_STARTS and likelihood.n > PLAIN_ITEMS:
            inverse = _inverse_curvature(likelihood, family, here.parameters)
        there = _line_search(likelihood, family, here, inverse @ here.gradient)
        if there is None:
            converged = bool(abs(here.gradient).max() < FLAT_GRADIENT)
            break
        _update(inverse, there.parameters - here.parameters, here.gradient - there.gradient)
        path.append(there)
    history = tuple(point.value * likelihood.scale for point in path)
    return Optimum(path[-1].parameters, converged, history, _is_unbounded(likelihood, path))


def _inverse_curvature(likelihood: Likelihood, family: Family, parameters: Floats) -> Floats:
    """Estimate it from draws. That changes the speed alone, so their seed is fixed."""
    law = likelihood.law(family.scores(parameters))
    draws, _ = law.run_chains(8, 128 + 4 * family.size, 10, 1, 0)
    return np.asarray(np.linalg.inv(likelihood.curvature(family, law, draws)), np.float64)


def _line_search(likelihood: Likelihood, family: Family, here: Point, step: Floats) -> Point | None:
    """Shorten a step until it gains a share of what it promises, or could gain only rounding."""
    # Where the curvature has all but vanished, a full step could lead anywhere.
    step = step / max(abs(step).max() / (3 + abs(here.parameters).max()), 1.0)
    while (promise := here.gradient @ step) > ROUNDING:
        parameters = here.parameters + step
        there = Point(parameters, *likelihood.evaluate(family, parameters))
        if there.value > here.value + 1e-4 * promise:
            return there
        step = step / 3
    return None


def _update(inverse: Floats, moved: Floats, bent: Floats) -> None:
    """Make the inverse curvature map the last fall in the gradient to the last step."""
    if (product := moved @ bent) > 0:
        mapped = inverse @ bent
        half = np.outer(moved, moved * (1 + bent @ mapped / product) / 2 - mapped) / product
        inverse += half + half.T


def _is_unbounded(likelihood: Likelihood, path: list[Point]) -> bool:
    """Return whether the last sliver of likelihood took a long way, as it does to a supremum."""
    if likelihood.ridge:
        return False
    sliver = min(max(0.01 / likelihood.scale, 1e-9), 1e-6)
    near = next(point for point in path if path[-1].value - point.value < sliver)
    return bool(abs(path[-1].parameters - near.parameters).max() > 1.0)

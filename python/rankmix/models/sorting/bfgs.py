"""Exact maximum likelihood by scipy's BFGS, which is started from the law's own curvature."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from rankmix._base.types import Floats
from rankmix.models.sorting.families import Family
from rankmix.models.sorting.likelihood import SortingLikelihood, SortingOptimum

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

#: The steps of each run. The curvature changes on the way, so each run estimates it afresh.
RUNS = (3, 5, 8, 16, 1000)
#: Up to this many items, a step costs less than estimating the curvature would save.
PLAIN_ITEMS = 6
#: A gain below this, for each voter, is lost in the rounding of the sums.
ROUNDING = 1e-13
#: A search that can gain no more has converged if its gradient is below this.
FLAT_GRADIENT = 1e-5


def maximise(likelihood: SortingLikelihood, family: Family) -> SortingOptimum:
    """Climb from the uniform law. Every step raises the objective."""
    from scipy.optimize import minimize

    @lru_cache(maxsize=1)  # A run starts where the last one ended.
    def evaluate(point: tuple[float, ...]) -> tuple[float, Floats]:
        return likelihood.evaluate(family, np.array(point))

    def loss(parameters: Floats) -> tuple[float, Floats]:
        value, gradient = evaluate(tuple(parameters))
        return -value, -gradient

    points: list[Floats] = [np.zeros(family.size)]
    values = [-loss(points[0])[0]]

    def record(intermediate_result: OptimizeResult[Any]) -> None:
        points.append(intermediate_result.x)
        values.append(-intermediate_result.fun)
        if values[-1] - values[-2] < ROUNDING:
            raise StopIteration

    is_plain = likelihood.n <= PLAIN_ITEMS
    for steps in RUNS[-1:] if is_plain else RUNS:
        start = points[-1]
        inverse = 4 * np.eye(family.size) if is_plain else _inverse(likelihood, family, start)
        options: Any = {"hess_inv0": inverse, "maxiter": steps, "gtol": 1e-8}
        result = minimize(loss, start, jac=True, method="BFGS", callback=record, options=options)
        if result.nit < steps:
            break
    converged = bool(abs(result.jac).max() < FLAT_GRADIENT)
    history = tuple(value * likelihood.scale for value in values)
    return SortingOptimum(points[-1], converged, history, _is_unbounded(likelihood, points, values))


def _inverse(likelihood: SortingLikelihood, family: Family, parameters: Floats) -> Floats:
    """Estimate the inverse curvature from draws. Only speed depends on it, so the seed is fixed."""
    law = likelihood.law(family.scores(parameters))
    draws, _ = law.run_chains(8, 128 + 4 * family.size, 10, 1, 0)
    inverse = np.linalg.inv(likelihood.curvature(family, law, draws))
    return np.asarray(inverse + inverse.T, np.float64) / 2  # scipy demands exact symmetry.


def _is_unbounded(likelihood: SortingLikelihood, points: list[Floats], values: list[float]) -> bool:
    """Return whether the last sliver of likelihood took a long way, as it does to a supremum."""
    if likelihood.ridge:
        return False
    sliver = min(max(0.01 / likelihood.scale, 1e-9), 1e-6)
    near = points[np.searchsorted(values, values[-1] - sliver)]
    return bool(abs(points[-1] - near).max() > 1.0)

"""Maximising a concave objective in few passes over the data.

Given the information matrix this is Newton's method. Given only its diagonal it is L-BFGS, scaled
at each step by that diagonal, which differs by orders of magnitude between common and rare items.
scipy's optimisers cannot be scaled so, and take four times the passes.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats

#: The search ends when a step's predicted gain is under this share of the objective.
TOLERANCE = 1e-14
#: A gain under this share can be lost in the rounding of the sums.
ROUNDING = 1e-11


class Point(NamedTuple):
    """Parameters, with the objective there, its gradient, and the information or its diagonal."""

    parameters: Floats
    objective: float
    gradient: Floats
    information: Floats


class Optimum(NamedTuple):
    """Where a search ended, and the objective after each step."""

    parameters: Floats
    converged: bool
    history: tuple[float, ...]


def maximise(
    evaluate: Callable[[Floats, bool], Point],
    start: Floats,
    *,
    steps: int,
    project: Callable[[Floats], Floats],
) -> Optimum:
    """Take up to `steps` steps, none of which lowers the objective.

    `evaluate` is told whether a step may follow, since the last point needs no information matrix.
    `project` takes out of a step the directions along which the objective is flat.
    """
    here = evaluate(start, True)
    history, converged = [here.objective], False
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=_remembered(len(start)))
    for left in reversed(range(steps)):
        is_newton, size = here.information.ndim == 2, abs(here.objective)
        step = project(newton_step(here) if is_newton else _lbfgs_step(here, memory))
        slope, reach = dot(step, here.gradient), np.abs(step).max()
        if converged := slope <= TOLERANCE * size:
            break
        # Newton's quadratic is off by less than slope * reach: if that is nothing, save a pass.
        if is_newton and reach < 1e-3 and slope * reach <= ROUNDING * size:
            return Optimum(here.parameters + step, True, (*history, here.objective + slope / 2))
        # Far from the optimum the curvature can vanish, and send a step anywhere.
        length = min(1.0, (10.0 + np.ptp(here.parameters)) / reach)
        while True:
            there = evaluate(here.parameters + length * step, left > 0)
            meets_armijo = there.objective >= here.objective + 1e-4 * length * slope
            length /= 3
            if meets_armijo or not length * slope > ROUNDING * size:
                break
        if not there.objective > here.objective:
            converged = slope <= 1e3 * ROUNDING * size
            break
        s, y = there.parameters - here.parameters, here.gradient - there.gradient
        if (product := dot(s, y)) > 0:
            memory.append((s, y, product))
        here = there
        history.append(here.objective)
    return Optimum(here.parameters, converged, tuple(history))


def _remembered(size: int) -> int:
    """Return how many steps L-BFGS keeps: more if they are short, as they then cost nothing."""
    return min(max(200_000 // max(size, 1), 10), 50)


def dot(a: Floats, b: Floats) -> float:
    """Return the inner product without BLAS, whose rounding depends on its threads."""
    return float(np.einsum("i,i", a, b, dtype=float))


def _floored(diagonal: Floats, gradient: Floats) -> Floats:
    """Keep curvatures that have underflowed from giving an infinite step."""
    floor: Floats = np.maximum(1e-6 * np.abs(gradient), 1e-305)
    return np.maximum(diagonal, floor, out=floor)


def newton_step(here: Point) -> Floats:
    """Solve for the top of the quadratic, with a trace of damping along its flat directions."""
    scale = np.sqrt(_floored(here.information.diagonal(), here.gradient))
    matrix = here.information / scale / scale[:, None]
    np.fill_diagonal(matrix, 1.0 + 1e-10)
    step: Floats = _core.solve(matrix, here.gradient / scale) / scale
    return step


def _lbfgs_step(here: Point, memory: deque[tuple[Floats, Floats, float]]) -> Floats:
    """Apply the two-loop recursion to the gradient, in the notation of Nocedal (1980)."""
    step: Floats = here.gradient.copy()
    alphas = []
    for s, y, product in reversed(memory):
        alphas.append(dot(s, step) / product)
        step -= alphas[-1] * y
    step /= _floored(here.information, here.gradient)
    for (s, y, product), alpha in zip(memory, reversed(alphas), strict=True):
        step += (alpha - dot(y, step) / product) * s
    return step

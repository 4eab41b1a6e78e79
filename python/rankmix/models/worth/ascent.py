"""Climbing the penalised Plackett-Luce likelihood, which is concave, in few passes over the data.

With few items this is Newton's method. With many it is L-BFGS, scaled at each step by the
curvature along each item, which differs by orders of magnitude between common and rare ones.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source

#: The most items for Newton's method. A pass over a scan is dear, so there it goes further.
NEWTON_ITEMS, NEWTON_ITEMS_IN_SCAN = 150, 1_000
#: The climb ends when a step promises less than this share of the objective.
TOLERANCE = 1e-14
#: A step that promises less than this share can be lost in the rounding of the sums.
ROUNDING = 1e-11


@dataclass(frozen=True)
class Slope:
    """The log-likelihood of a batch and its derivatives. It adds over batches."""

    log_likelihood: float
    gradient: Floats
    #: The information matrix, or a bound on its diagonal.
    curvature: Floats

    def __add__(self, other: Slope) -> Slope:
        return Slope(
            self.log_likelihood + other.log_likelihood,
            self.gradient + other.gradient,
            self.curvature + other.curvature,
        )


def slope(batch: _core.Rankings, log_worth: Floats, *, full: bool) -> Slope:
    """Summarise a batch, with the `full` information matrix where the worths allow it."""
    return Slope(*_core.plackett_luce_slope(batch, log_worth, full))


class Point(NamedTuple):
    """Log-worths with the penalised objective there, its gradient and its curvature."""

    log_worth: Floats
    log_likelihood: float
    objective: float
    gradient: Floats
    curvature: Floats


class Summit(NamedTuple):
    """Where a climb ended, and the objective on the way."""

    log_worth: Floats
    log_likelihood: float
    converged: bool
    history: tuple[float, ...]


def ascend(data: Source, penalty: float, start: Floats | None = None, steps: int = 2_000) -> Summit:
    """Climb from `start`, or from a rough estimate. No step lowers the objective."""
    is_newton = data.n_items <= (
        NEWTON_ITEMS if isinstance(data, Rankings) else NEWTON_ITEMS_IN_SCAN
    )

    def visit(log_worth: Floats, steps_left: int) -> Point:
        full = is_newton and steps_left > 0
        at = data._fold(partial(slope, log_worth=log_worth, full=full))
        ridge = np.eye(len(log_worth)) * penalty if at.curvature.ndim == 2 else penalty
        objective = at.log_likelihood - penalty / 2 * dot(log_worth, log_worth)
        gradient = at.gradient - penalty * log_worth
        return Point(log_worth, at.log_likelihood, objective, gradient, at.curvature + ridge)

    here = visit(rough_estimate(data, penalty) if start is None else start, steps)
    history, converged = [here.objective], False
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=10)
    for left in reversed(range(steps)):
        step = newton_step(here) if here.curvature.ndim == 2 else lbfgs_step(here, memory)
        step -= step.mean()
        promise = dot(step, here.gradient)
        if converged := promise <= TOLERANCE * abs(here.objective):
            break
        reach = np.abs(step).max()
        # Newton's quadratic is off by less than promise * reach: if that is nothing, save a pass.
        is_sure = reach < 1e-3 and promise * reach <= ROUNDING * abs(here.objective)
        if is_sure and here.curvature.ndim == 2:
            top, objective = here.log_worth + step, here.objective + promise / 2
            return Summit(top, objective + penalty / 2 * dot(top, top), True, (*history, objective))
        there = backtrack(here, step, promise, partial(visit, steps_left=left))
        if there.objective <= here.objective:
            converged = promise <= 1e3 * ROUNDING * abs(here.objective)
            break
        moved, bent = there.log_worth - here.log_worth, here.gradient - there.gradient
        if (product := dot(moved, bent)) > 0:
            memory.append((moved, bent, product))
        here = there
        history.append(here.objective)
    return Summit(here.log_worth, here.log_likelihood, converged, tuple(history))


def backtrack(here: Point, step: Floats, promise: float, visit: Callable[[Floats], Point]) -> Point:
    """Shorten a step until it gains a share of its `promise`, or could gain only rounding."""
    # Far from the top the curvature can vanish, and send a step anywhere.
    length = min(1.0, (10.0 + np.ptp(here.log_worth)) / np.abs(step).max())
    while True:
        there = visit(here.log_worth + length * step)
        is_enough = there.objective >= here.objective + 1e-4 * length * promise
        length /= 3
        if is_enough or not length * promise > ROUNDING * abs(here.objective):
            return there


def dot(a: Floats, b: Floats) -> float:
    """Return the inner product without BLAS, whose rounding depends on its threads."""
    return float(np.einsum("i,i", a, b))


def rough_estimate(data: Source, penalty: float) -> Floats:
    """Return the log of each item's picks over those that equal worths would give it."""
    at = data._fold(partial(slope, log_worth=np.zeros(data.n_items), full=False))
    scale = at.curvature + penalty
    excess = np.divide(at.gradient, scale, out=np.zeros(data.n_items), where=scale > 0)
    log_worth: Floats = np.log1p(np.maximum(excess, -0.9))
    log_worth -= log_worth.mean()
    return log_worth


def floored(diagonal: Floats, gradient: Floats) -> Floats:
    """Keep curvatures that have underflowed from giving an infinite step."""
    floor: Floats = np.maximum(1e-6 * np.abs(gradient), 1e-305)
    return np.maximum(diagonal, floor, out=floor)


def newton_step(here: Point) -> Floats:
    """Solve for the top of the quadratic, with a trace of damping along its flat directions."""
    scale = np.sqrt(floored(here.curvature.diagonal(), here.gradient))
    matrix = here.curvature / scale / scale[:, None]
    np.fill_diagonal(matrix, 1.0 + 1e-10)
    step: Floats = np.linalg.solve(matrix, here.gradient / scale) / scale
    return step


def lbfgs_step(here: Point, memory: deque[tuple[Floats, Floats, float]]) -> Floats:
    """Apply the two-loop recursion (Nocedal 1980) to the gradient."""
    step: Floats = here.gradient.copy()
    shares = []
    for moved, bent, product in reversed(memory):
        shares.append(dot(moved, step) / product)
        step -= shares[-1] * bent
    step /= floored(here.curvature, here.gradient)
    for (moved, bent, product), share in zip(memory, reversed(shares), strict=True):
        step += (share - dot(bent, step) / product) * moved
    return step

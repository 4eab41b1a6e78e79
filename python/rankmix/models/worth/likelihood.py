"""The penalised Plackett-Luce likelihood, which is concave, and its maximum."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.fitting.optimiser import Optimum, Point, dot, maximise

#: The most items for Newton's method. A pass over a scan is dear, so there it goes further.
NEWTON_ITEMS, NEWTON_ITEMS_IN_SCAN = 150, 1_000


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


def ascend(
    data: Source, penalty: float, start: Floats | None = None, steps: int = 2_000
) -> Optimum:
    """Maximise from `start`, or from a rough estimate."""
    most = NEWTON_ITEMS if isinstance(data, Rankings) else NEWTON_ITEMS_IN_SCAN

    def evaluate(log_worth: Floats, is_for_a_step: bool) -> Point:
        full = is_for_a_step and data.n_items <= most
        at = data._fold(partial(slope, log_worth=log_worth, full=full))
        ridge = np.eye(len(log_worth)) * penalty if at.curvature.ndim == 2 else penalty
        objective = at.log_likelihood - penalty / 2 * dot(log_worth, log_worth)
        return Point(log_worth, objective, at.gradient - penalty * log_worth, at.curvature + ridge)

    start = _rough_estimate(data, penalty) if start is None else start
    return maximise(evaluate, start, steps=steps, project=_centred)


def _centred(values: Floats) -> Floats:
    return values - float(values.mean())


def _rough_estimate(data: Source, penalty: float) -> Floats:
    """Return the log of each item's picks over those that equal worths would give it."""
    at = data._fold(partial(slope, log_worth=np.zeros(data.n_items), full=False))
    scale = at.curvature + penalty
    excess = np.divide(at.gradient, scale, out=np.zeros(data.n_items), where=scale > 0)
    return _centred(np.log1p(np.maximum(excess, -0.9)))

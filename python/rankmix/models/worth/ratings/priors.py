"""Normal priors on parameters, or on their differences, whose variance may be learned."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rankmix._base.caching import cached_property
from rankmix._base.types import Floats, Integers
from rankmix.inference.precision import Contrasts, Information


@dataclass(frozen=True, eq=False)
class Prior:
    """Each ``x[plus] − x[minus] − mean`` is independent, with the variance over its weight."""

    name: str
    plus: Integers
    #: The variance if it is fixed, or else one made-up observation of it, which keeps it off 0.
    variance: float
    #: The most that a learned variance may be. None fixes it.
    most: float | None = None
    minus: Integers | None = None
    mean: Floats | float = 0.0
    weights: Floats | float = 1.0
    #: How many people each parameter stands for, as a count or a survey weight.
    copies: Floats | float = 1.0

    def shifted(self, start: int) -> Prior:
        """Return the prior of a term whose parameters begin at `start`."""
        minus = None if self.minus is None else self.minus + start
        return replace(self, plus=self.plus + start, minus=minus)

    @cached_property
    def _at(self) -> Integers | slice:
        """`plus`, as a slice if it is one, which is several times faster."""
        is_run = len(self.plus) and (np.diff(self.plus) == 1).all()
        return slice(self.plus[0], self.plus[-1] + 1) if is_run else self.plus

    @cached_property
    def _scales(self) -> Floats | float:
        return self.weights * self.copies

    @cached_property
    def count(self) -> float:
        """How many values the prior is on, with their copies."""
        return float(np.broadcast_to(self.copies, len(self.plus)).sum())

    def contrasts(self, variance: float) -> Contrasts:
        """Return the values, weighted so that their variances under the prior sum to `count`."""
        return Contrasts(self._at, self.minus, self._scales * self.copies / variance)

    def values(self, x: Floats) -> Floats:
        """Return what the prior is on."""
        return x[self._at] - (self.mean if self.minus is None else x[self.minus] + self.mean)

    def squares(self, x: Floats) -> float:
        """Return twice the penalty, at a variance of 1."""
        return float((self._scales * self.values(x) ** 2).sum())

    def add_pull(self, gradient: Floats, x: Floats, variance: float) -> None:
        """Add the penalty's gradient."""
        own = self.values(x) * (self._scales / variance)
        gradient[self._at] += own
        if self.minus is not None:
            gradient[self.minus] -= own

    def add_precision(self, information: Information, variance: float) -> None:
        """Add the penalty's second derivatives."""
        pattern, values, own = information.pattern, information.values, self._scales / variance
        values[pattern.own(self._at)] += own
        if self.minus is not None:
            values[pattern.diagonal[self.minus]] += own
            values[pattern.find(self.plus, self.minus)] -= own

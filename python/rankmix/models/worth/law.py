"""Worths, tie odds and effects as arrays, and the kernels that each combination needs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats

Ties: TypeAlias = Literal["davidson", "half", "unordered"]
TIES: tuple[Ties, ...] = ("davidson", "half", "unordered")


@dataclass(frozen=True)
class Derivatives:
    """The log-likelihood of a batch and its derivatives. It adds over batches."""

    log_likelihood: float
    gradient: Floats
    #: The information matrix, or about its diagonal.
    curvature: Floats

    def __add__(self, other: Derivatives) -> Derivatives:
        return Derivatives(
            self.log_likelihood + other.log_likelihood,
            self.gradient + other.gradient,
            self.curvature + other.curvature,
        )


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A model's parameters: the log-worths by code, the log-odds of ties, then the effects."""

    #: Empty where the effects alone give the worths.
    log_worth: Floats
    ties: Ties = "davidson"
    #: Ascending.
    tie_sizes: tuple[int, ...] = ()
    log_tie_odds: tuple[float, ...] = ()
    features: tuple[str, ...] = ()
    effects: tuple[float, ...] = ()

    @property
    def vector(self) -> Floats:
        """All the parameters, in the order of a gradient."""
        return np.concatenate([self.log_worth, self.log_tie_odds, self.effects])

    @property
    def shared_names(self) -> list[str]:
        """The names of the parameters that follow the log-worths."""
        return [*(f"log_tie_odds[{size}]" for size in self.tie_sizes), *self.features]

    @property
    def is_plain(self) -> bool:
        """Whether worths are all that it has."""
        return not (self.tie_sizes or self.features)

    def at(self, vector: Floats) -> Coefficients:
        """Return the same law with other parameters."""
        n, ties = len(self.log_worth), len(self.tie_sizes)
        shared = tuple(vector[n:].tolist())
        log_odds, effects = shared[:ties], shared[ties:]
        return Coefficients(vector[:n], self.ties, self.tie_sizes, log_odds, self.features, effects)

    def select(self, batch: _core.Rankings) -> _core.Rankings:
        """Keep the features that have effects, in their order."""
        return batch.select_features(list(self.features))

    def log_prob(self, batch: _core.Rankings) -> Floats:
        """Score each row."""
        if self.is_plain and not batch.has_ties:
            return _core.plackett_luce_log_prob(batch, self.log_worth)
        return _core.worth_log_prob(self.select(batch), self)

    def derivatives(self, batch: _core.Rankings, *, full: bool) -> Derivatives:
        """Summarise a batch, with the `full` information matrix where the worths allow it."""
        if self.is_plain and not batch.has_ties:
            return Derivatives(*_core.plackett_luce_slope(batch, self.log_worth, full))
        return Derivatives(*_core.worth_slope(self.select(batch), self, full))

"""The choice between exact sums and simulation, and log-probabilities by either."""

from __future__ import annotations

from functools import cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Floats, Integers, Mask
from rankmix.errors import RankmixError
from rankmix.models.sorting.sorters import Sorter

Engine: TypeAlias = Literal["auto", "exact", "mcmc"]


class Estimate(NamedTuple):
    """A value and its standard error, which is 0 if the value is exact."""

    value: float
    standard_error: float


class LogProbs(NamedTuple):
    """The log-probabilities of rows, in parts whose errors are independent."""

    #: For each distinct row: the log of its completions' total mass, and that figure's error.
    log_masses: Floats
    errors: Floats
    #: For each row, which of the distinct rows it is.
    slots: Integers
    normaliser: Estimate
    #: For each row, whether it orders any pair. The others have probability 1, exactly.
    is_informative: Mask

    @property
    def values(self) -> Floats:
        """Each row's log-probability."""
        values = np.minimum(self.log_masses[self.slots] - self.normaliser.value, 0.0)
        return np.where(self.is_informative, values, 0.0)

    @property
    def standard_errors(self) -> Floats:
        """The standard error of each row's log-probability."""
        errors = np.hypot(self.errors[self.slots], self.normaliser.standard_error)
        return np.where(self.is_informative, errors, 0.0)

    def total(self, weights: Floats) -> Estimate:
        """Return the weighted sum. Equal rows share an error, and all share the normaliser's."""
        weights = weights * self.is_informative
        parts = np.bincount(self.slots, weights, len(self.errors)) * self.errors
        error = np.hypot(np.linalg.norm(parts), weights.sum() * self.normaliser.standard_error)
        # A row of weight 0 may be impossible, and 0 × ∞ has no value.
        values = np.where(weights > 0, self.values, 0.0)
        return Estimate(float((weights * values).sum()), float(error))


def exact_limit(sorter: Sorter | None) -> int:
    """Return the most items for which sums over all orderings are exact."""
    return _core.sorting_exact_limit(sorter is None)


def is_exact(engine: Engine, sorter: Sorter | None, n: int) -> bool:
    """Return whether to use exact sums, and refuse them past their limit."""
    limit = exact_limit(sorter)
    if checks.choice(engine, "engine", ("auto", "exact", "mcmc")) == "exact" and n > limit:
        raise RankmixError(
            f"exact sums over the orderings take at most {limit} items, and there are {n}; "
            'use MCMC, with engine="mcmc" or engine="auto"'
        )
    return engine != "mcmc" and n <= limit


@cache
def empty_list(n: int) -> _core.Rankings:
    """Return one row that lists none of `n` items: its completions are all the orderings."""
    return _core.Rankings(n, np.empty(0, np.uint32), np.zeros(1, np.uint32))


def annealing_sweeps(sweeps: int | None, n: int) -> int:
    """Return the effort to spend on a normaliser; the default is about a second of work."""
    if sweeps is None:
        return min(100_000, 1_200_000_000 // n**3)
    return checks.integer(sweeps, "sweeps", 1, 10**10)


def kemeny_order(counts: Floats) -> tuple[Codes, bool]:
    """Return the ordering that goes against the least of `counts`, and whether that is proven."""
    return _core.kemeny_bounded(_core.pair_counts_from_matrix(counts))

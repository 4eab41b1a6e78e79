"""Counts that a fit of worths starts from. Each adds over batches."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source

#: The most items whose pairs are tallied, since each batch then gives a table of them all.
TALLY_ITEMS = 1_000


@dataclass(frozen=True)
class Counts:
    """Weighted counts of the items and the ties, and sums of the features."""

    n_items: int
    sums: Floats

    @classmethod
    def of(cls, batch: _core.Rankings, features: tuple[str, ...]) -> Counts:
        """Summarise a batch."""
        return cls(batch.n_items, _core.worth_census(batch.select_features(list(features))))

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.n_items, self.sums + other.sums)

    @property
    def listed(self) -> Floats:
        """The rows that list each item."""
        return self.sums[: self.n_items]

    @property
    def groups(self) -> dict[int, float]:
        """The tied groups of each size that occurs. An item that ties with none is a group of 1."""
        counts = self.sums[self.n_items : 2 * self.n_items]
        return {int(index) + 1: float(counts[index]) for index in np.flatnonzero(counts)}

    @property
    def all_tied(self) -> float:
        """The rows that are one tie, and so order no pair."""
        return float(self.sums[-1])

    @property
    def feature_means(self) -> Floats:
        """At ``[feature, item]``, the mean over the rows that list the item, or else 0."""
        totals = self._by_feature[:, :-1]
        return np.divide(totals, self.listed, out=np.zeros_like(totals), where=self.listed > 0)

    def feature_spreads(self, total_weight: float) -> Floats:
        """Return how much each feature varies in a row: for pairs, the root mean square gap."""
        return np.sqrt(2.0 * self._by_feature[:, -1] / total_weight)

    @property
    def _by_feature(self) -> Floats:
        return self.sums[2 * self.n_items : -1].reshape(-1, self.n_items + 1)


def tallied(data: Source) -> Source:
    """Reduce many pairs of few items to a weighted row for each outcome, in one pass."""
    profile, n = data._profile, data.n_items
    is_pairs = profile.shortest == profile.longest == 2 and (data.unlisted == "unseen" or n == 2)
    if not is_pairs or n > TALLY_ITEMS or profile.rows < max(4 * n * n, 1_000):
        return data
    weights = data._fold(_core.tally_pairs)
    outcomes = np.flatnonzero(weights)
    first, second, is_tie = np.unravel_index(outcomes, (n, n, 2))
    codes = np.column_stack([first, second]).astype(np.uint32).ravel()
    ranks = np.column_stack([is_tie, np.ones(len(outcomes))]).ravel()
    lengths = np.full(len(outcomes), 2, np.uint32)
    core = _core.Rankings(n, codes, lengths, ranks, weights[outcomes], True)
    return Rankings._wrap(core, data._items)

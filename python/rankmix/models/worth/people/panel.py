"""The people behind the rows, and what the rows state of them outright."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Array, Floats
from rankmix.data.rankings import Rankings
from rankmix.data.rows import Grouping
from rankmix.data.units import is_evidence
from rankmix.models.worth.traits.coding import tidied

#: The most pairs of a person and an item for which anything is kept.
MOST_CELLS = 50_000_000


def grouped(data: Rankings) -> Grouping:
    """Return each voter's rows. A row without an id is a voter."""
    return data._facts.by_voter or Grouping(np.arange(len(data)), np.arange(len(data)))


@dataclass(frozen=True, eq=False)
class Respondents:
    """A row for each voter, in the order in which they first appear."""

    voters: pl.Series
    #: A survey weight or a count, and 0 for one who answered nothing.
    weights: Floats
    is_survey: bool
    traits: pl.DataFrame | None
    #: Where each gave one list of all the items or the top few: at ``[voter, item]``, the place
    #: from 0, or the number of items if it is unlisted.
    places: Array | None
    #: The items on a typical screen.
    screen: int

    @classmethod
    def of(cls, data: Rankings, items: pl.Series) -> Respondents | None:
        """Take the items in the order given. None for contests by nobody in particular."""
        groups, n, lengths = grouped(data), data.n_items, data.lengths
        is_single = not groups.repeats
        if (is_single and data._is_contests() and n > 2) or groups.size * n > MOST_CELLS:
            return None
        given = data.weights[groups.firsts] if is_single or data.is_survey else 1.0
        weights = np.where(np.bincount(groups.index, is_evidence(data)) > 0, given, 0.0)
        places = None
        if is_single and not data._are_subsets and not data.has_ties:
            ranks = data._core.rank_table()[:, codes_of(data, items)].astype(np.int32)
            places = np.where(ranks > 0, ranks - 1, n).astype(np.int32)
        given_traits = () if data.traits is None else data.traits[groups.firsts]
        traits = [
            tidied(c.alias("")).alias(c.name) for c in given_traits if not c.dtype.is_nested()
        ]
        return cls(
            data.voters.gather(groups.firsts),
            weights,
            data.is_survey,
            pl.DataFrame(traits) if traits else None,
            places,
            max(int(np.sort(lengths.repeat(lengths))[lengths.sum() // 2]), 2)
            if data._are_subsets
            else n,
        )

    def states(self, depth: int) -> bool:
        """Say whether everybody's list gives their first `depth` items."""
        if self.places is None:
            return False
        n = self.places.shape[1]
        return bool(((self.places < n).sum(axis=1) >= min(depth, n - 1))[self.weights > 0].all())


def lists_of(places: Array) -> _core.Rankings:
    """Undo `Panel.places`."""
    n, order = places.shape[1], np.argsort(places, axis=1, kind="stable")
    lengths = (places < n).sum(axis=1).astype(np.uint32)
    codes = order[np.arange(n) < lengths[:, None]].astype(np.uint32)
    return _core.Rankings(n, codes, lengths, None, None, False)


def codes_of(data: Rankings, items: pl.Series) -> Array:
    """Return the codes of all the data's items, which are given in another order."""
    return data._items.series.arg_sort().gather(items.rank("ordinal") - 1).to_numpy()

"""Whether the data fixes every worth: the "beats" graph must be strongly connected (Ford 1957)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.types import Codes, Integers, Mask
from rankmix.data.source import Source
from rankmix.errors import some
from rankmix.models.worth.law import Ties


@dataclass(frozen=True)
class BestPlaces:
    """The best place at which each item is listed, from 0. It adds over batches."""

    places: Codes

    @classmethod
    def of(cls, batch: _core.Rankings) -> BestPlaces:
        """Summarise a batch."""
        return cls(_core.best_places(batch))

    def __add__(self, other: BestPlaces) -> BestPlaces:
        return BestPlaces(np.minimum(self.places, other.places))


@dataclass(frozen=True)
class TiedPairs:
    """Pairs that link each tied group, as ``i * n_items + j``. It adds over batches."""

    pairs: Integers

    @classmethod
    def of(cls, batch: _core.Rankings) -> TiedPairs:
        """Summarise a batch."""
        return cls(_core.tied_pairs(batch).astype(np.int64))

    def __add__(self, other: TiedPairs) -> TiedPairs:
        return TiedPairs(np.union1d(self.pairs, other.pairs))


class Links(NamedTuple):
    """The components of the graph of wins, as a label for each item."""

    #: Items with one label have chains of wins that lead both ways.
    strong: Integers
    #: Items with one label have a chain of comparisons between them, whoever won.
    weak: Integers

    @classmethod
    def of(cls, data: Source, ties: Ties) -> Links:
        """Find the components. A tie is a win each way, unless it is only an unrecorded order."""
        profile = data._profile
        if data._are_subsets or not profile.voters or (profile.has_ties and ties == "unordered"):
            return cls._of_graph(data, ties_link=profile.has_ties and ties != "unordered")
        # Nothing else beats a set of t items just when no other is ever in the first t places.
        places = data._fold(BestPlaces.of).places
        order = np.argsort(places, kind="stable")
        strong = np.empty(data.n_items, np.int64)
        strong[order] = np.cumsum(places[order] >= np.arange(data.n_items))
        return cls(strong, np.zeros(data.n_items, np.int64))

    @classmethod
    def _of_graph(cls, data: Source, *, ties_link: bool) -> Links:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        wins = data.pairwise(sparse=True) > 0
        count, strong = connected_components(wins, connection="strong")
        if count > 1 and ties_link:
            first, second = np.divmod(data._fold(TiedPairs.of).pairs, data.n_items)
            tied = csr_array((np.ones(len(first), bool), (first, second)), shape=wins.shape)
            wins = wins + tied + tied.T
            count, strong = connected_components(wins, connection="strong")
        weak = strong if count == 1 else connected_components(wins, connection="weak")[1]
        return cls(np.asarray(strong, np.int64), np.asarray(weak, np.int64))

    def disconnection(self, data: Source) -> str | None:
        """Name the items outside the largest strong component, if there are any."""
        is_inside = self.strong == np.bincount(self.strong).argmax()
        outside = np.flatnonzero(~is_inside).astype(np.uint32)
        if not len(outside):
            return None
        rest = data.n_items - len(outside)
        others = f"the other {rest:,} items" if rest > 1 else repr(data.items[is_inside.argmax()])
        return (
            f"no chain of wins leads both ways between {others} and "
            f"{some(data._items.labels(outside), 10)} (an item that never wins, or never loses, "
            "is one such)"
        )


def in_largest(labels: Integers) -> Mask:
    """Tell which items are in the largest component. None is, if two are largest."""
    sizes = np.bincount(labels)
    is_in: Mask = sizes[labels] == sizes.max()
    return is_in if is_in.sum() == sizes.max() else np.zeros_like(is_in)

"""Whether the data fixes every worth: the "beats" graph must be strongly connected (Ford 1957)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankmix import _core
from rankmix._base.types import Codes, Integers
from rankmix.data.source import Source
from rankmix.errors import some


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


def disconnection(data: Source) -> str | None:
    """Name the items outside the graph's largest strong component, if there are any."""
    is_subsets = data.unlisted == "unseen" and data._profile.shortest < data.n_items
    groups = subset_groups(data) if is_subsets else top_list_groups(data)
    is_inside = groups == np.bincount(groups).argmax()
    outside = np.flatnonzero(~is_inside).astype(np.uint32)
    if not len(outside):
        return None
    rest = data.n_items - len(outside)
    others = f"the other {rest:,} items" if rest > 1 else repr(data.items[is_inside.argmax()])
    return (
        f"no chain of wins leads both ways between {others} and "
        f"{some(data._items.labels(outside), 10)} (an item that never wins, or never loses, is "
        "one such)"
    )


def top_list_groups(data: Source) -> Integers:
    """Label the strong components of top-k lists.

    Nothing else beats a set of t items just when no other is ever listed in the first t places.
    """
    places = data._fold(BestPlaces.of).places
    order = np.argsort(places, kind="stable")
    groups = np.empty(data.n_items, np.int64)
    groups[order] = np.cumsum(places[order] >= np.arange(data.n_items))
    return groups


def subset_groups(data: Source) -> Integers:
    """Label the strong components of rankings of subsets."""
    from scipy.sparse.csgraph import connected_components

    _, groups = connected_components(data.pairwise(sparse=True) > 0, connection="strong")
    return np.asarray(groups, np.int64)

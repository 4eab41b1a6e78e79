"""Kendall distances: the number of pairs that two rankings order strictly and oppositely."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from rankmix import _core
from rankmix._types import Data, Floats, Integers, Label
from rankmix.data.items import Items
from rankmix.data.rankings import as_rankings
from rankmix.errors import RankmixError


def distances(data: Data, ordering: Iterable[Label]) -> Integers:
    """Return each row's Kendall distance to an ordering of all the items, best first.

    Examples
    --------
    >>> distances([["b", "a"], ["c"]], ["a", "b", "c"])
    array([1, 2])
    """
    items = Items.of(ordering, "ordering")
    aligned = as_rankings(data, items, "the ordering")
    return _core.distances(aligned._core, np.arange(len(items), dtype=np.uint32))


def mean_distances(data: Data) -> Floats:
    """Return δ, each voter's mean distance to all the other voters, in time linear in their number.

    This is Eq. 5 of Collas & Irurozki (2021), exactly. A lone voter's is 0.

    Examples
    --------
    >>> mean_distances([["a", "b"], ["a", "b"], ["b", "a"]])
    array([0.5, 0.5, 1. ])
    """
    data = as_rankings(data)
    totals = _core.total_distances(data._core, data._pairs)
    others = data._pairs.total_weight - 1
    if others > 1e-9:
        totals /= others
    elif totals[data.weights > 0].any():
        raise RankmixError(
            f"the weights sum to {others + 1:g}, which leaves a voter no others to compare with; "
            "weights count voters, so scale them to sum to the number of voters"
        )
    return totals

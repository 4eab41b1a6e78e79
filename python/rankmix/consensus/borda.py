"""Borda's rule: order the items by their mean place."""

from __future__ import annotations

from typing import Literal

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Data, Floats
from rankmix.consensus.result import Consensus
from rankmix.data.rankings import as_source
from rankmix.data.source import Source
from rankmix.errors import RankmixError, cure

Tail = Literal["mean", "next"]


def borda(data: Data, *, tail: Tail = "mean") -> Consensus:
    """Order the items by their mean place. Equal items go in the order of ``data.items``.

    Parameters
    ----------
    data : Rankings, a scan, or lists
    tail : {"mean", "next"}
        The place of an item that a top-k list leaves out: the mean of the places left, or k + 1 as
        in Collas & Irurozki (2021). Tied items share the mean of their places.

    Returns
    -------
    Consensus
        Its table has ``mean_place``, and ``score``: the comparisons won less those lost. Rankings
        of subsets are ordered by that score, as if an unseen item drew with every other.

    Examples
    --------
    >>> borda([["a", "b", "c"], ["b", "a"], ["a", "c"]]).ordering
    ['a', 'b', 'c']
    """
    source = as_source(data)
    places = mean_places(source, tail)
    figures = {"mean_place": places, "score": source._pairs.net_wins()}
    return Consensus._of("Borda", source, order_by(source, places), figures)


def mean_places(data: Source, tail: Tail) -> Floats:
    """Return each item's mean place from 1, by code."""
    checks.choice(tail, "tail", ("mean", "next"))
    pairs, n = data._pairs, data.n_items
    if tail == "next" and data.unlisted == "unseen":
        raise RankmixError(
            "tail='next' gives a place to unlisted items, but here they are unseen; "
            + cure("use {tail}", tail="mean")
        )
    totals = (pairs.total_weight * (n + 1) - pairs.net_wins()) / 2
    if tail == "next":
        totals -= data._fold(_core.tail_shifts)
    return totals / pairs.total_weight


def order_by(data: Source, *places: Floats) -> Codes:
    """Sort the codes by each of `places` in turn, then by code; items nobody lists go last."""
    # Sums of fractional weights that differ only by rounding are ties.
    keys = [np.round(values, 11 - len(str(data.n_items))) for values in reversed(places)]
    return np.lexsort([*keys, data._pairs.named() == 0]).astype(np.uint32)

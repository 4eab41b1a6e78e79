"""Inversion vectors (Lehmer codes), and the number of rankings at each distance."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Data, Floats, Integers, Label
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings, as_rankings, nest
from rankmix.errors import RankmixError, RowError


def inversion_vectors(data: Data, consensus: Iterable[Label]) -> pl.Series:
    """Return each row's inversion vector, as a list column.

    Entry j counts the items not yet listed that `consensus` prefers to the row's j-th item. So a
    top-k list has k entries, they sum to its Kendall distance, and under a Mallows model they are
    independent. The last entry of a complete ranking is always 0.

    Examples
    --------
    >>> inversion_vectors([["c", "a", "b"], ["b"]], ["a", "b", "c"]).to_list()
    [[2, 0, 0], [1]]
    """
    items, order = Items.of(consensus, "consensus").sorted()
    rows = as_rankings(data, items, "the consensus")
    if rows.has_ties:
        raise RankmixError(
            "a ranking with ties has no inversion vector; use data.break_ties(seed=0)"
        )
    if rows.unlisted == "unseen" and rows._profile.shortest < len(items):
        raise RankmixError(
            'a ranking of a subset has no inversion vector; use unlisted="below" if these are '
            "top-k lists"
        )
    entries = pl.Series(_core.encode_stages(rows._core, order)).cast(pl.Int64)
    return nest(entries, rows.lengths).alias("inversion_vector")


def from_inversion_vectors(vectors: Any, consensus: Iterable[Label]) -> Rankings:
    """Return the rankings that have these inversion vectors: k entries give a top-k list.

    `vectors` is a list of lists, a list column or a 2-D array. With n items, the entry at index j
    is a whole number from 0 to n − 1 − j.

    Examples
    --------
    >>> from_inversion_vectors([[2, 0, 0], [1]], ["a", "b", "c"]).to_lists()
    [['c', 'a', 'b'], ['b']]
    """
    items, order = Items.of(consensus, "consensus").sorted()
    entries, lengths = _flatten_columns(vectors) or _flatten_lists(vectors, len(items))
    if not len(lengths):
        raise RankmixError("there are no inversion vectors; give at least one")
    return Rankings._wrap(_core.decode_stages(entries, lengths, order), items)


def _flatten_columns(vectors: Any) -> tuple[Integers, Codes] | None:
    """Return the entries end to end and the lengths, if no loop is needed to check their type."""
    if isinstance(vectors, np.ndarray) and vectors.ndim == 2 and vectors.dtype.kind in "iu":
        if vectors.max(initial=0) >= 2**63:
            return None
        return vectors.astype(np.int64).ravel(), np.full(len(vectors), vectors.shape[1], np.uint32)
    if not isinstance(vectors, pl.Series) or not isinstance(vectors.dtype, pl.List | pl.Array):
        return None
    if not vectors.dtype.inner.is_integer():
        return None
    lists = vectors.cast(pl.List(pl.Int64), strict=False)
    entries = lists.explode(empty_as_null=False, keep_nulls=False)
    if entries.has_nulls() or lists.has_nulls():
        return None
    return entries.to_numpy(), lists.list.len().to_numpy().astype(np.uint32)


def _flatten_lists(vectors: Any, n: int) -> tuple[Integers, Codes]:
    """Return the same for any lists of lists, and name the first entry that is no whole number."""
    given = vectors.to_list() if isinstance(vectors, pl.Series) else vectors
    rows = [
        checks.sequence(vector, f"row {row}", "whole numbers for each ranking")
        for row, vector in enumerate(checks.sequence(given, "vectors", "inversion vectors"))
    ]
    for row, vector in enumerate(rows):
        for index, entry in enumerate(vector):
            is_whole = isinstance(entry, numbers.Integral) and not isinstance(entry, bool)
            if not is_whole or abs(int(entry)) >= 2**63:
                raise RowError(
                    row,
                    f"holds {entry!r:.80} at index {index}; with {n} items, give a whole number "
                    f"from 0 to {max(n - 1 - index, 0)} there",
                )
    entries = np.array([entry for vector in rows for entry in vector], np.int64)
    return entries, np.array(list(map(len, rows)), np.uint32)


def distance_counts(n: int, k: int | None = None, *, log: bool = False) -> Floats:
    """Count the rankings of `n` items, or the top-`k` lists, at each distance from an ordering.

    Entry d is for distance d, from 0 to the greatest. Counts below 2⁵³ are exact, and larger ones
    have about 13 digits. Where they overflow a float, ask for their natural `log`.

    Examples
    --------
    >>> distance_counts(4)
    array([1., 3., 5., 6., 5., 3., 1.])
    >>> distance_counts(4, 2)
    array([1., 2., 3., 3., 2., 1.])
    """
    n = checks.integer(n, "n", 1, checks.MAX_ITEMS)
    k, log = checks.list_length(k, n), checks.choice(log, "log", (False, True))
    # The mean count is known beforehand; the largest is a little more.
    log_mean = math.lgamma(n + 1) - math.lgamma(n - k + 1) - math.log1p(k * (2 * n - k - 1) / 2)
    if log or log_mean < math.log(sys.float_info.max):
        counts = _core.distance_counts(n, k, log)
        if np.isfinite(counts[len(counts) // 2]):
            return counts
    raise RankmixError(
        f"the counts for {k:,} of {n:,} items pass 1e308, the range of a float; use log=True"
    )

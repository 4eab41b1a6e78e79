"""Distances between rankings: by default Kendall's, the pairs that two order oppositely."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Data, Floats, Integers, Label
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings, as_rankings
from rankmix.distance.metrics import DISTANCES, Metric, checked_metric, require_measurable
from rankmix.errors import RankmixError, cure

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

_NATIVE_TYPES = ("int16", "int32", "int64", "float32", "float64")
#: An item of a Kendall distance takes about as long as this many cells of the pair counts.
_SORTING_STEPS = 10
#: How many distances δ holds at once.
_BLOCK_CELLS = 2**20


def kendall(a: Iterable[Any], b: Iterable[Any], *, p: float = 0.0) -> int | float:
    """Return the distance between two lists, best first: complete or top-k, with sets as ties.

    `p` is as in `distance_matrix`. The result is an integer when it is 0.

    Examples
    --------
    >>> kendall(["a", "b", "c"], ["c", "a", "b"])
    2
    >>> kendall(["a", "b"], ["c", "d"], p=0.5)
    5.0
    """
    pair = as_rankings([a, b], Items.of([0]), align=False)
    distance: int | float = distance_matrix(pair, p=p, condensed=True)[0].item()
    return distance


def distance_matrix(
    data: Data,
    other: Data = None,
    *,
    metric: Metric = "kendall",
    p: float = 0.0,
    condensed: bool = False,
    dtype: DTypeLike | None = None,
) -> NDArray[Any]:
    """Return the distance from each row of `data` to each row of `other`, or of itself.

    Parameters
    ----------
    data, other : Rankings or lists
        They are matched by label. Weights play no part.
    metric : {"kendall", "footrule", "spearman", "cayley", "hamming", "ulam"}
        All but Kendall's need complete rankings without ties.
    p : float
        From 0 to 1: what a pair costs when one ranking orders it and the other ties it, among the
        items that at least one of the two lists (Fagin, Kumar & Sivakumar 2003).
    condensed : bool
        Return only the part above the diagonal, as scipy's ``pdist`` does.
    dtype : numpy type, optional
        By default int32 when `p` is 0 (int64 if that could overflow), else float64.

    Examples
    --------
    >>> distance_matrix([["a", "b", "c"], ["b"], ["c", "b", "a"]], condensed=True)
    array([1, 3, 1], dtype=int32)
    """
    p, metric = checks.number(p, "p", 0.0, 1.0), checked_metric(metric)
    if p and metric != "kendall":
        raise RankmixError(
            f"p is the cost of a tie, which {DISTANCES[metric].title} does not take; "
            + cure("leave p out, or pass {metric}", metric="kendall")
        )
    if condensed and other is not None:
        raise RankmixError("only one data set's own matrix can be condensed; leave out `other`")
    a = as_rankings(data)
    a, b = (
        (a, a) if other is None else _over_all_items(a, as_rankings(other, a._items, align=False))
    )
    n, ours, theirs = a.n_items, a._core.length_range()[1], b._core.length_range()[1]
    require_measurable(a, metric)
    require_measurable(b, metric)
    largest = DISTANCES[metric].largest(min(n, ours + theirs))
    wanted = _matrix_type(dtype, p, largest)
    native = wanted.name if wanted.name in _NATIVE_TYPES else _matrix_type(None, p, largest).name
    flat = _core.distance_matrix(a._core, b._core, p, bool(condensed), native, metric)
    if flat.dtype != wanted:
        _core.ensure_memory(flat.size * wanted.itemsize, "converting the matrix")
    return flat.astype(wanted, copy=False).reshape(-1 if condensed else (len(a), len(b)))


def _matrix_type(dtype: DTypeLike | None, p: float, largest: int) -> np.dtype[Any]:
    if dtype is None:
        return np.dtype(np.float64 if p else np.int32 if largest < 2**31 else np.int64)
    try:
        wanted = np.dtype(dtype)
    except (TypeError, ValueError):
        wanted = np.dtype(object)
    if wanted.kind not in ("f" if p else "iuf"):
        raise RankmixError(
            f"dtype={dtype!r} cannot hold these distances; give a numpy "
            + ("float type, since p is not 0" if p else "integer or float type")
        )
    if largest > float(
        np.finfo(wanted.name).max if wanted.kind == "f" else np.iinfo(wanted.name).max
    ):
        raise RankmixError(f"a distance can reach {largest:,}, beyond {wanted}; give a wider dtype")
    return wanted


def _over_all_items(a: Rankings, b: Rankings) -> tuple[Rankings, Rankings]:
    """Code two data sets by the union of their items."""
    if isinstance(a.items[0], str) != isinstance(b.items[0], str):
        raise RankmixError(
            f"one data set has labels such as {a.items[0]!r}, and the other such as "
            f"{b.items[0]!r}; make the labels all strings or all integers"
        )
    items = a._items if a._items == b._items else Items.of(dict.fromkeys(a.items + b.items).keys())
    a, b = a._aligned(items), b._aligned(items)
    if a.unlisted == b.unlisted:
        return a, b
    # Complete rankings mean the same under either reading.
    if a._profile.shortest == len(items):
        return a._with(a._core.with_unseen(b._core.unseen)), b
    if b._profile.shortest == len(items):
        return a, b._with(b._core.with_unseen(a._core.unseen))
    raise RankmixError(
        'one data set has unlisted="below" and the other "unseen"; read both the same way'
    )


def distances(data: Data, ordering: Iterable[Label], *, metric: Metric = "kendall") -> Integers:
    """Return each row's distance to an ordering of all the items, best first.

    `metric` is as in `distance_matrix`.

    Examples
    --------
    >>> distances([["b", "a"], ["c"]], ["a", "b", "c"])
    array([1, 2])
    >>> distances([["c", "a", "b"]], ["a", "b", "c"], metric="footrule")
    array([4])
    """
    items, metric = Items.of(ordering, "ordering"), checked_metric(metric)
    aligned = as_rankings(data, items, "the ordering")
    require_measurable(aligned, metric)
    return _core.distances(aligned._core, np.arange(len(items), dtype=np.uint32), metric)


def mean_distances(data: Data, *, metric: Metric = "kendall") -> Floats:
    """Return δ, each voter's mean distance to all the other voters. A lone voter's is 0.

    This is Eq. 5 of Collas & Irurozki (2021), exactly, in time linear in the number of voters.
    Under Cayley's or Ulam's `metric`, it compares every two distinct rankings.

    Examples
    --------
    >>> mean_distances([["a", "b"], ["a", "b"], ["b", "a"]])
    array([0.5, 0.5, 1. ])
    """
    data, metric = as_rankings(data), checked_metric(metric)
    require_measurable(data, metric)
    totals = _total_distances(data, metric)
    others = data._core.total_weight - 1
    if others > 1e-9:
        totals /= others
    elif totals[data.weights > 0].any():
        raise RankmixError(
            f"the weights sum to {others + 1:g}, which leaves a voter no others to compare with; "
            "weights count voters, so scale them to sum to the number of voters"
        )
    return totals


def _total_distances(data: Rankings, metric: Metric) -> Floats:
    """Sum each row's distances: from a table of all the rows, or for a few long lists, directly."""
    if metric == "kendall":
        # A table has a cell for each pair in a list, where a distance sorts the list.
        lengths = data.lengths.astype(np.float64)
        if np.dot(lengths, lengths) <= _SORTING_STEPS * len(data) * lengths.sum():
            return _core.total_distances(data._core, data._pairs)
    elif DISTANCES[metric].adds_over_items and data.n_items <= len(data):
        return _core.total_distances_by_places(data._core, metric)
    rows, row_of = data._core.distinct()
    weights, step = np.asarray(rows.weights()), max(_BLOCK_CELLS // len(rows), 1)
    totals = []
    for first in range(0, len(rows), step):
        block = rows.take(np.arange(first, min(first + step, len(rows))))
        flat = _core.distance_matrix(block, rows, 0.0, False, "float64", metric)
        # Unlike a product by BLAS, this sum has the same bits on any number of threads.
        totals.append((flat.reshape(len(block), -1) * weights).sum(axis=1))
    return np.asarray(np.concatenate(totals)[row_of])

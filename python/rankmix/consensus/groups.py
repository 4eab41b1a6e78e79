"""A consensus for each group of a frame's rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Integers, Unlisted
from rankmix.consensus.result import Consensus
from rankmix.data import construct, flat, frames
from rankmix.data.rankings import Rankings, nest
from rankmix.errors import RankmixError, RowError, either, some, warn

#: The constant of Cormack, Clarke & Büttcher (2009).
RRF_K = 60


def consensus_by(
    frame: Any,
    *,
    by: str | Sequence[str],
    ranking: str,
    method: Literal["borda", "kemeny", "rrf"] = "borda",
    weight: str | Iterable[float] | None = None,
    unlisted: Unlisted | None = None,
    rrf_k: float = RRF_K,
    details: bool = False,
) -> pl.DataFrame:
    """Merge the rankings of each group of rows. A group's items are those that its rows list.

    Parameters
    ----------
    frame : polars, pandas or Arrow table
        A ranking a row.
    by : str or list of str
        The columns that tell the groups apart.
    ranking : str
        A column of lists, best first. Ties are given as to `Rankings.from_lists`.
    method : {"borda", "kemeny", "rrf"}
        Mean place; least total Kendall distance; or reciprocal rank fusion, in which an item
        scores ``1 / (rrf_k + place)`` in each list that names it. Equal items go by label.
    weight, unlisted
        As in `Rankings.from_lists`.
    details : bool
        Add ``score``, a list beside the consensus; for Kemeny, ``cost`` and ``optimal``. Without
        it, a Kemeny ordering that is not proven the best gives a warning.

    Returns
    -------
    polars.DataFrame
        The `by` columns and ``consensus``, with the groups in order of first appearance.

    Examples
    --------
    >>> frame = pl.DataFrame({"q": [1, 1, 2], "r": [["a", "b", "c"], ["b", "c"], ["y", "x"]]})
    >>> consensus_by(frame, by="q", ranking="r").rows()
    [(1, ['b', 'a', 'c']), (2, ['y', 'x'])]
    """
    checks.choice(method, "method", ("borda", "kemeny", "rrf"))
    offset = checks.number(rrf_k, "rrf_k", 0.0, 1e6)
    groups = Grouped(frames.to_frame(frame), by, "by", ranking, weight, unlisted)
    totals = np.add.reduceat(groups.weights[groups.rows], groups.starts)
    if not totals.all():
        raise RowError(
            int(groups.first_rows[np.argmin(totals)]),
            "starts a group whose weights are all 0; give one a positive weight, or drop the group",
        )
    cells, figures, optimal = groups.core.consensus(groups.weights, method, offset)
    columns = [groups.orderings(cells)]
    if details and method == "kemeny":
        columns += [pl.Series("cost", figures), pl.Series("optimal", optimal)]
    elif details:
        columns.append(nest(pl.Series(figures), groups.n_items).alias("score"))
    elif not optimal.all():
        warn(
            f"the orderings of {(~optimal).sum():,} of {len(optimal):,} groups come from local "
            "search, and are not proven the best"
            + either("; details=True says which, and rankmix.kemeny can prove one group's", "")
        )
    if taken := [column.name for column in columns if column.name in groups.keys.columns]:
        raise RankmixError(f"by holds {some(taken)}, a column of the result; rename it")
    return groups.keys.with_columns(columns)


def reciprocal_rank_fusion(data: Rankings) -> Consensus:
    """Fuse all the rows as one group. An item that nobody lists scores 0."""
    core, codes = data._core, data._core.codes()
    rows, sizes = np.arange(len(data), dtype=np.uint32), np.array([len(data)], np.uint32)
    group = _core.Groups(codes.astype(np.int64), core.lengths(), core.ranks(), rows, sizes, False)
    cells, figures, _ = group.consensus(data.weights, "rrf", RRF_K)
    listed, scores = codes[cells], np.zeros(data.n_items)
    scores[listed] = figures
    order = np.append(listed, np.setdiff1d(np.arange(data.n_items, dtype=np.uint32), listed))
    return Consensus._of("Reciprocal rank fusion", data, order, {"score": scores})


@dataclass(frozen=True)
class MergedTasks:
    """The result of `consensus_by`, as a finding, and how many of its rows to tell."""

    method: str
    table: pl.DataFrame
    notes: Sequence[str]
    shown: int


def id_column(frame: pl.DataFrame, name: object, role: str) -> pl.Series:
    """Return a column that says whose or which each row is, and so may hold no null."""
    ids = frames.column(frame, name, role)
    if ids.dtype == pl.Object:
        raise RankmixError(f"column {ids.name!r} mixes types; make it all strings or all integers")
    is_null = ids.fill_nan(None).is_null() if ids.dtype.is_float() else ids.is_null()
    if is_null.any():
        rows = is_null.arg_true()
        others = f" (as do rows {some(rows[1:].to_list())})" if len(rows) > 1 else ""
        raise RowError(
            rows[0], f"has a null in the {role} column {ids.name!r}{others}; fill or drop it"
        )
    return ids


class Grouped:
    """A frame's rankings in groups, each with its own items. `role` is the name of `by`."""

    def __init__(
        self,
        frame: pl.DataFrame,
        by: object,
        role: str,
        ranking: str,
        weight: object,
        unlisted: str | None,
    ) -> None:
        names = [by] if isinstance(by, str | int) else checks.sequence(by, role, "column names")
        ids = [id_column(frame, name, role) for name in names]
        if not ids or len({column.name for column in ids}) < len(ids):
            raise RankmixError(f"{role} is {by!r}; give one column's name, or different ones")
        lists = frames.column(frame, ranking, "ranking")
        if frame.is_empty():
            raise RankmixError(construct.NO_ROWS)
        keys = pl.DataFrame(ids)
        #: The row numbers, one group after another, and how many each group has.
        self.rows, self.sizes = flat.group_rows(ids[0] if len(ids) == 1 else keys.to_struct())
        self.starts: Integers = np.cumsum(self.sizes, dtype=np.int64) - self.sizes
        self.first_rows: Integers = self.rows[self.starts]
        self.keys = keys[self.first_rows]
        options = construct.Options(None, None, None, weight, unlisted)
        beside = construct._adopt_own_columns(frame, options) if ranking == "ranking" else None
        given = "below" if options.unlisted is None else options.unlisted
        self.unseen = checks.choice(given, "unlisted", ("below", "unseen")) == "unseen"
        self.weights = np.ones(frame.height)
        if options.weight is not None:
            weights = frames.per_row(frame, options.weight, "weight", frame.height)
            self.weights = frames.weights(weights)
        self._labels, self.lengths, ranks = _cells(lists, beside)
        self.core = self._encode(ranks)
        self.n_items = self.core.n_items()

    def _encode(self, ranks: Codes | None) -> _core.Groups:
        labels, rows = _comparable(self._labels), self.rows.astype(np.uint32)
        try:
            return _core.Groups(labels, self.lengths, ranks, rows, self.sizes, self.unseen)
        except _core.RepeatedItemError as repeated:
            row, cell = repeated.args
            problem = f"lists {self._labels[cell]!r} twice; keep one of the two"
            raise RowError(row, problem) from None

    def orderings(self, cells: Codes) -> pl.Series:
        """Return the column ``consensus``, given a cell for each item of each group in turn."""
        return nest(self._labels.gather(cells), self.n_items).alias("consensus")


def _cells(lists: pl.Series, ranks: pl.Series | None) -> tuple[pl.Series, Codes, Codes | None]:
    """Return all the labels end to end, each list's length, and with ties each label's rank.

    Plain lists skip the table of all labels that `Rankings` builds, which here may be millions.
    """
    if ranks is None and flat.is_list(lists.dtype):
        labels, lengths = flat.flatten(lists)
        is_text = isinstance(labels.dtype, pl.String | pl.Enum | pl.Categorical)
        if (is_text or labels.dtype.is_integer()) and not labels.has_nulls():
            return labels, lengths, None
    table = pl.DataFrame([lists.alias("ranking"), *([] if ranks is None else [ranks])])
    source = lists if ranks is None else table
    parts = construct.from_lists(source, None, construct.Options(None, None, None, None, None))
    labels = parts.items.series.gather(parts.core.codes())
    inner = getattr(lists.dtype, "inner", None)
    labels = labels.cast(inner) if isinstance(inner, pl.Enum) else labels
    return labels, parts.core.lengths(), parts.core.ranks()


def _comparable(labels: pl.Series) -> object:
    """Return numbers that sort as the labels do, or an Arrow stream of the strings themselves."""
    if isinstance(labels.dtype, pl.String | pl.Categorical):
        return labels.cast(pl.String).rechunk().__arrow_c_stream__()
    if not (numbers := labels.to_physical().cast(pl.Int64, strict=False)).has_nulls():
        return numbers.to_numpy()
    return labels.rank("dense").cast(pl.Int64).to_numpy()

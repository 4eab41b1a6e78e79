"""A frame's rankings in groups, such as tasks or queries, each with its own items."""

from __future__ import annotations

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Integers
from rankmix.data import construct, flat, frames
from rankmix.data.options import Options
from rankmix.data.rankings import nest
from rankmix.errors import RankmixError, RowError, some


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
        options = Options(weight=weight, unlisted=unlisted)
        beside = construct._adopt_own_columns(frame, options) if ranking == "ranking" else None
        self.unseen = options.is_unseen
        self.weights = np.ones(frame.height)
        if (weight := options.survey_weight or options.weight) is not None:
            self.weights = frames.weights(frames.per_row(frame, weight, "weight", frame.height))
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
    parts = construct.from_lists(source, None, Options())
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

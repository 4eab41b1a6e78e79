"""The four layouts of rankings in a table, each reduced to cells laid end to end."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Array, Codes, Floats, Integers
from rankmix.data import frames
from rankmix.data.encode import as_labels, encode, encode_list, onto
from rankmix.data.items import MISSING, Items, first_bad_label, label_series
from rankmix.errors import RankmixError, RowError, cure, either, some, warn

ARRAY_IS_AMBIGUOUS = (
    "a 2-D array could hold ranks or orderings, and rankmix never guesses: use "
    "Rankings.from_ranks if each column is an item and its cells are ranks, or "
    "Rankings.from_places if each column is a place and its cells are items"
)


@dataclass
class Cells:
    """Every row's item codes, end to end. With `keys`, lower is better and equal ones tie."""

    items: Items
    codes: Array
    lengths: Codes
    keys: Floats | None = None
    notes: list[str] = field(default_factory=list)


def row_of_cell(lengths: Codes, cell: int) -> int:
    """Return the row that a cell belongs to."""
    return int(np.searchsorted(np.cumsum(lengths, dtype=np.int64), cell, side="right"))


def is_list(dtype: pl.DataType) -> bool:
    """Tell whether a column of this type can hold rankings."""
    return isinstance(dtype, pl.List | pl.Array)


def list_column(schema: Mapping[str, pl.DataType]) -> str:
    """Return the name of the one column that holds rankings."""
    names = [name for name, dtype in schema.items() if is_list(dtype) or dtype == pl.Object]
    if len(names) == 1:
        return names[0]
    if "ranking" in names and set(names) <= {"ranking", "ranks", "never_listed"}:
        return "ranking"
    if names:
        raise RankmixError(
            f"{some(names)} are all list columns; " + cure("choose one with {column}")
        )
    raise RankmixError(
        f"none of the columns {some(list(schema))} holds lists; use Rankings.from_ranks for a "
        "column per item, Rankings.from_places for a column per place, or Rankings.from_long"
    )


def flatten(lists: pl.Series) -> tuple[pl.Series, Codes]:
    """Return a list column's elements, and each list's length. A null list is an empty one."""
    if isinstance(lists.dtype, pl.Array):
        lists = lists.arr.to_list()
    lengths = lists.list.len().fill_null(0).cast(pl.UInt32).to_numpy()
    return lists.explode(empty_as_null=False, keep_nulls=False), lengths


def list_series(lists: pl.Series, ranks: pl.Series | None, declared: Items | None) -> Cells:
    """Read a list column, with a list of ranks beside it or lists of tied groups in it."""
    if lists.dtype == pl.Object or (lists.dtype == pl.Null and len(lists)):
        return python_lists(lists.to_list(), declared)
    if not is_list(lists.dtype):
        raise RankmixError(
            f"column {lists.name!r} is of type {lists.dtype}, not a list; split text with "
            "str.split, or use Rankings.from_places, from_ranks or from_long"
        )
    labels, lengths = flatten(lists)
    keys = None
    if is_list(labels.dtype):
        labels, sizes = flatten(labels)
        keys = np.repeat(np.arange(len(sizes), dtype=np.float64), sizes)
        ends = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        lengths = np.diff(ends[np.cumsum(lengths, dtype=np.int64)], prepend=0).astype(np.uint32)
    elif ranks is not None:
        keys = _keys_beside(ranks, lengths)
    if labels.has_nulls():
        raise RowError(
            row_of_cell(lengths, labels.is_null().arg_true()[0]),
            "holds a null inside its list; remove it with list.drop_nulls(), since a list may "
            "simply be shorter",
        )
    row_of = partial(row_of_cell, lengths)
    return Cells(*encode(as_labels(labels, row_of), declared, row_of), lengths, keys)


def _keys_beside(ranks: pl.Series, lengths: Codes) -> Floats:
    flat, rank_lengths = flatten(ranks)
    if not (flat.dtype.is_numeric() or flat.is_empty()):
        raise RankmixError(f"column {ranks.name!r} must hold lists of numbers; rename or drop it")
    keys = flat.cast(pl.Float64).to_numpy()
    uneven, absent = np.flatnonzero(rank_lengths != lengths), np.flatnonzero(np.isnan(keys))
    if len(uneven) or len(absent):
        row = int(uneven[0]) if len(uneven) else row_of_cell(lengths, int(absent[0]))
        raise RowError(row, f"lacks a rank for each item; mend or drop column {ranks.name!r}")
    return keys


def python_lists(source: object, declared: Items | None) -> Cells:
    """Read Python lists, in which a set is a tie."""
    if getattr(source, "ndim", 1) > 1:
        raise RankmixError(ARRAY_IS_AMBIGUOUS)
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        raise RankmixError(f"the data is {source!r:.80}; to read a file, use rankmix.read")
    rows = checks.sequence(source, "the data", "rankings, each a list of items")
    if not set(map(type, rows)) <= {list, tuple}:
        rows = [_as_list(row, index) for index, row in enumerate(rows)]
    flat, keys = list(chain.from_iterable(rows)), None
    types = set(map(type, flat))
    if not types.isdisjoint({set, frozenset}):
        groups = [[g if isinstance(g, set | frozenset) else (g,) for g in row] for row in rows]
        rows = [list(chain.from_iterable(row)) for row in groups]
        sizes = list(map(len, chain.from_iterable(groups)))
        keys = np.repeat(np.arange(len(sizes), dtype=np.float64), sizes)
        flat = list(chain.from_iterable(rows))
    lengths = np.fromiter(map(len, rows), np.uint32, len(rows))
    if types not in ({str}, {int}) and (bad := first_bad_label(flat)):
        raise RowError(row_of_cell(lengths, bad[0]), bad[1])
    return Cells(*encode_list(flat, declared, partial(row_of_cell, lengths)), lengths, keys)


def _as_list(row: Any, index: int) -> Sequence[Any]:
    if row is None:
        return ()
    is_scalar = getattr(row, "ndim", 1) == 0 or not isinstance(row, Iterable)
    if is_scalar or isinstance(row, str | bytes | Mapping | set | frozenset):
        raise RowError(
            index,
            f"is {row!r:.80}, not a list; give each ranking as a list of items, best first, as in "
            "[['a', 'b'], ['b', 'a']]",
        )
    return frames.plain(row)


def wide_frame(source: Any) -> tuple[pl.DataFrame, list[Any] | None]:
    """Convert a table, a 2-D array or rows of cells. A table comes with its columns' own names."""
    frame = frames.to_polars(source)
    if isinstance(frame, pl.DataFrame):
        is_foreign = frames.is_from(source, "pandas") or isinstance(source, Mapping)
        return frame, list(source.keys() if is_foreign else frame.columns)
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iufU":
        columns = [frames.from_array(source[:, j]).alias(str(j)) for j in range(source.shape[1])]
        return pl.DataFrame(columns), None
    given = checks.sequence(source if frame is None else frame, "the data", "rows, or a table")
    rows = [_as_list(row, index) for index, row in enumerate(given)]
    columns = []
    for j in range(max(map(len, rows), default=0)):
        cells = [row[j] if j < len(row) else None for row in rows]
        is_mixed = len({isinstance(cell, str) for cell in cells if cell is not None}) > 1
        try:
            columns.append(pl.Series(str(j), cells, strict=is_mixed))
        except (TypeError, ValueError, OverflowError):
            columns.append(pl.Series(str(j), cells, dtype=pl.Object))
    return pl.DataFrame(columns), None


def chosen_columns(columns: object, unused: list[Any]) -> list[Any]:
    """Return the columns that hold rankings: those asked for, or all that have no other use."""
    chosen = unused if columns is None else checks.sequence(columns, "columns", "column names")
    doubtful = [name for name in unused if name in {"voter", "weight", "count", "id"}]
    if doubtful and columns is None:
        warn(
            f"{some(doubtful)} is read as part of the rankings; "
            + cure("if it is not, pass {voter}, {weight} or {columns}")
        )
    if not chosen:
        raise RankmixError("the table has no columns of rankings; give at least one")
    return chosen


def key_table(columns: list[pl.Series], fault: Callable[[str, object], str]) -> Floats:
    """Return floats that sort as the columns' cells do. `fault(column, value)` words a bad cell."""
    rows = len(columns[0])
    _core.ensure_memory(24.0 * rows * len(columns), "reading a table of ranks")
    if all(column.dtype.is_integer() for column in columns) and any(
        map(_is_beyond_floats, columns)
    ):
        dense = pl.concat([column.cast(pl.Int128) for column in columns]).rank("dense")
        columns = [dense.slice(j * rows, rows) for j in range(len(columns))]
    keys = np.empty((rows, len(columns)))
    for j, column in enumerate(columns):
        keys[:, j] = frames.numbers(column, partial(fault, column.name))
    return keys


def ranks(frame: pl.DataFrame, names: list[Any], labels: Items, declared: Items | None) -> Cells:
    """Read a column per item, `labels`, whose cells are keys."""
    keys = key_table([frames.column(frame, name, "columns") for name in names], _not_a_rank)
    codes = np.arange(len(names), dtype=np.uint32)
    if declared is not None:
        as_text = Items(declared.series.cast(pl.String))
        codes = as_text.codes_of(Items(labels.series.cast(pl.String)))
        if (codes == MISSING).any():
            raise RankmixError(
                f"column {names[int(np.argmax(codes))]!r} is not among the declared items; "
                + cure("add it to {items}, or leave it out with {columns}")
            )
    lengths = np.full(frame.height, len(names), np.uint32)
    return Cells(declared or labels, np.tile(codes, frame.height), lengths, keys.ravel())


def _not_a_rank(name: object, value: object) -> str:
    return (
        f"holds {value!r:.80} in column {name!r}, where a rank should be; "
        + cure("choose the item columns with {columns}, or use ")
        + either("Rankings.from_places", "--layout places")
        + " if the cells are items"
    )


def places(frame: pl.DataFrame, names: list[Any], declared: Items | None) -> Cells:
    """Read a column per place, whose cells are items."""
    items, table = label_table([frames.column(frame, name, "columns") for name in names], declared)
    cells = cells_of(items, table)
    if table.max() == MISSING:
        is_empty = table == MISSING
        if gaps := int((is_empty[:-1] & ~is_empty[1:]).any(axis=0).sum()):
            cells.notes.append(f"{gaps:,} rows skip a place; their later choices moved up.")
    return cells


def cells_of(items: Items, table: Array) -> Cells:
    """Lay a `label_table` out row by row."""
    return Cells(items, table.T.ravel(), np.full(table.shape[1], len(table), np.uint32))


def label_table(columns: list[pl.Series], declared: Items | None) -> tuple[Items, Array]:
    """Code columns of items, into a row of codes for each. An empty cell is `MISSING`."""
    rows = len(columns[0])
    columns = list(map(_place_labels, columns))
    if len({column.dtype for column in columns}) > 1:
        columns = [c.replace("", None) if c.dtype == pl.String else c for c in columns]
    filled = [column for column in columns if column.null_count() < rows] or columns
    for column in filled:
        if column.dtype.is_integer() != filled[0].dtype.is_integer():
            row = column.is_not_null().arg_true()[0]
            raise RowError(
                row,
                f"holds {column[row]!r} in column {column.name!r}, but column {filled[0].name!r} "
                f"is of type {filled[0].dtype}; make the labels all strings or all integers",
            )
    dtype = filled[0].dtype
    if any(column.dtype != dtype for column in filled):
        dtype = pl.Int128() if dtype.is_integer() else pl.String()
    blank = pl.repeat(None, rows, dtype=dtype, eager=True)
    stacked = pl.concat([blank if c.null_count() == rows else c.cast(dtype) for c in columns])

    def row_of(cell: int) -> int:
        return cell % rows

    items, codes = encode(stacked, None, row_of)
    # Blanks are rare, and far quicker to find among the items than among the cells.
    if dtype == pl.String and "" in items.series:
        items, codes = encode(stacked.replace("", None), None, row_of)
    items, codes = onto(declared, items, codes, row_of)
    return items, codes.reshape(len(columns), rows)


def _place_labels(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Object:
        values = column.to_list()
        rows = [row for row, value in enumerate(values) if value is not None and value == value]
        if bad := first_bad_label([values[row] for row in rows]):
            raise RowError(rows[bad[0]], bad[1])
        column = label_series([values[row] for row in rows]).alias(column.name)
        column = column.clear(len(values)).scatter(rows, column)
    return as_labels(column, lambda row: row, floats=True)


def group_rows(ids: pl.Series) -> tuple[Integers, Codes]:
    """Order rows by their id's first appearance; return that order and each id's count of rows."""
    groups = ids.to_frame("id").with_row_index("row").group_by("id", maintain_order=True).agg("row")
    rows, lengths = flatten(groups["row"])
    return rows.cast(pl.Int64).to_numpy(), lengths


def long(
    labels: pl.Series, keys: pl.Series, order: Integers, lengths: Codes, declared: Items | None
) -> Cells:
    """Read a row for each voter and item, given `group_rows` of the voters."""
    if keys.dtype.is_temporal() or (keys.dtype.is_integer() and _is_beyond_floats(keys)):
        keys = keys.rank("dense")
    values = frames.numbers(keys, lambda v: f"holds {v!r} in column {keys.name!r}; give a number")
    labels = as_labels(labels, lambda row: row, floats=True)
    is_blank, is_unranked = labels.is_null().to_numpy(), np.isnan(values)
    if (is_blank & ~is_unranked).any():
        raise RowError(
            int(np.argmax(is_blank & ~is_unranked)),
            f"has a rank but a null in column {labels.name!r}; name its item, or drop the row",
        )
    items, codes = encode(labels, declared, lambda row: row)
    cells = Cells(items, codes[order], lengths, values[order])
    if unranked := int((is_unranked & ~is_blank).sum()):
        cells.notes.append(f"{unranked:,} rows have no {keys.name!r}; their items are unlisted.")
    return cells


def _is_beyond_floats(integers: pl.Series) -> bool:
    if integers.dtype in (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32):
        return False
    ends: list[Any] = [integers.min(), integers.max()]
    return any(end is not None and abs(end) > 2**53 for end in ends)

"""Tables in which each voter has a column."""

from __future__ import annotations

import numpy as np
import polars as pl

from rankmix.errors import RankmixError, cure
from rankmix.io import totals
from rankmix.io.column import Column, span
from rankmix.io.options import Options
from rankmix.io.table import MAX_COLUMNS, Table


def transposed(table: Table, options: Options) -> Table:
    """Turn a table in which each voter has a column into one in which each has a row."""
    if len(table) > MAX_COLUMNS:
        raise RankmixError(f"at most {MAX_COLUMNS:,} rows can be transposed; use the long layout")
    picked = [column for column in table.columns if column.name in (options.columns or ())]
    picked = picked if len(picked) == len(options.columns or ()) else []
    has_index = table.columns[0].role in ("rank", "other") and table.columns[0].is_numeric
    rest = table.columns[1:] if has_index else table.columns
    texts = [column for column in rest if column.filled and not column.is_numeric]
    label = next((c for c in rest if c.hint == "item"), texts[0] if texts else None)
    numeric = [column for column in rest if column not in texts and column is not label]
    if label is not None and numeric and len(numeric) >= len(texts) - 1:
        voters = picked or [c for c in totals.without_columns(numeric) if c.role != "other"]
        names = label.cells(slice(None))
    else:
        voters, names = picked or rest, [f"place {place + 1}" for place in range(len(table))]
    if not voters:
        raise RankmixError(cure("found no column of a voter; name them with {columns}"))
    rows = zip(*(column.cells(slice(None)) for column in voters), strict=True)
    codes = np.arange(1, len(voters) + 1, dtype=np.uint32)
    items = [
        Column(codes, "\0".join(["", *row, ""]).encode(), name)
        for name, row in zip(names, rows, strict=True)
    ]
    ids = Column.of(pl.Series("voter", [column.name for column in voters], pl.String))
    numbers = np.array([table.columns.index(column) + 1 for column in voters], np.uint32)
    notes = [*table.notes, f"The voters are {span(voters)}."]
    is_chosen = picked or (options.columns is None and len(items) > 30)
    corner = "" if label is None else label.name
    kind, chosen = f"{table.kind}, transposed", items if is_chosen else []
    return Table([ids, *items], numbers, kind, "column", notes=notes, chosen=chosen, corner=corner)

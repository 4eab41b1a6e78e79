"""From a column of labels to item codes, with no Python loop over it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Label
from rankmix.data.items import MISSING, Items, plain_labels
from rankmix.errors import RankmixError, RowError, cure

if TYPE_CHECKING:
    from numpy.typing import NDArray


def as_labels(cells: pl.Series, row_of: Callable[[int], int], *, floats: bool = False) -> pl.Series:
    """Return the cells as strings, an Enum or integers.

    With `floats`, whole floats are integers: pandas stores so an integer column that has gaps.
    """
    dtype = cells.dtype
    if dtype == pl.String or isinstance(dtype, pl.Enum) or dtype.is_integer():
        return cells
    if isinstance(dtype, pl.Categorical):
        return cells.cast(pl.String)
    if cells.null_count() == len(cells):
        return pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    is_bad = cells.is_not_null() if dtype != pl.Object else pl.Series([True])
    if floats and dtype.is_float():
        cells = cells.fill_nan(None)
        is_bad = ((cells != cells.floor()) | (cells.abs() > 2**53)).fill_null(value=False)
        if not is_bad.any():
            return cells.cast(pl.Int64)
    cell = is_bad.arg_true()[0]
    raise RowError(
        row_of(cell),
        f"holds {cells[cell]!r:.80}, of type {dtype}, but a label is a string or an integer; cast "
        "the column, or use Rankings.from_ranks if these are ranks or scores",
    )


def encode(
    cells: pl.Series, declared: Items | None, row_of: Callable[[int], int]
) -> tuple[Items, NDArray[np.unsignedinteger[Any]]]:
    """Return the item set, and each cell's code in it (`MISSING` for a null).

    Without `declared`, the items are an Enum's categories, or else the labels found, ascending.
    `row_of` gives the row of a cell, for errors.
    """
    if isinstance(cells.dtype, pl.Enum):
        found, codes = Items(cells.dtype.categories), _physical(cells)
    elif cells.dtype == pl.String:
        found, codes = _encode_strings(cells)
    else:
        found, codes = _encode_integers(cells)
    return onto(declared, found, codes, row_of)


def encode_list(
    labels: Sequence[Label], declared: Items | None, row_of: Callable[[int], int]
) -> tuple[Items, NDArray[np.unsignedinteger[Any]]]:
    """Encode checked labels that are Python objects already, as `encode` does a column."""
    found = Items(sorted(plain_labels(list(set(labels)))))
    codes = np.fromiter(map(found._code_of.__getitem__, labels), np.uint32, len(labels))
    return onto(declared, found, codes, row_of)


def onto(
    declared: Items | None,
    found: Items,
    codes: NDArray[np.unsignedinteger[Any]],
    row_of: Callable[[int], int],
) -> tuple[Items, NDArray[np.unsignedinteger[Any]]]:
    """Recode cells from the items `found` in them onto the `declared` ones, if there are any."""
    if declared is None or declared == found:
        return found, codes
    table = declared.codes_of(found)
    recoded = np.take(np.append(table, np.uint32(MISSING)), codes, mode="clip")
    if (table == MISSING).any():
        undeclared = np.flatnonzero((recoded == MISSING) & (codes < len(found)))
        if len(undeclared):
            cell = int(undeclared[0])
            raise RowError(
                row_of(cell),
                f"lists {found.series[int(codes[cell])]!r}, which is not among the "
                f"{len(declared):,} declared items "
                f"(such as {declared.series[0]!r}); "
                + cure("add it to {items}, or correct the label"),
            )
    return declared, recoded


def _physical(cells: pl.Series) -> NDArray[np.unsignedinteger[Any]]:
    codes = cells.to_physical()
    return (codes.cast(pl.UInt32).fill_null(MISSING) if codes.has_nulls() else codes).to_numpy()


def _encode_strings(cells: pl.Series) -> tuple[Items, NDArray[np.unsignedinteger[Any]]]:
    firsts, codes = _core.encode_strings(cells.__arrow_c_stream__())
    return Items(cells.gather(firsts)), codes


def _encode_integers(cells: pl.Series) -> tuple[Items, NDArray[np.unsignedinteger[Any]]]:
    low: Any = cells.min()
    high: Any = cells.max()
    if low is None:
        return Items(pl.Series(dtype=pl.Int64)), np.full(len(cells), MISSING, np.uint32)
    if high >= 2**127:
        raise RankmixError("an integer label needs over 128 bits; write the labels as strings")
    dtype = pl.Int64 if low >= -(2**63) and high < 2**63 else pl.Int128
    if dtype == pl.Int64 and high - low < max(4 * len(cells), 1 << 12) and not cells.has_nulls():
        values = cells.cast(pl.Int64).to_numpy()
        offsets = values - low if low else values
        is_used = np.zeros(high - low + 1, np.bool_)
        is_used[offsets] = True
        table = (np.cumsum(is_used) - 1).astype(np.uint32)
        return Items(pl.Series(np.flatnonzero(is_used) + low)), np.take(table, offsets)
    labels = cells.drop_nulls().unique().sort().cast(dtype)
    return Items(labels), _physical(cells.rank("dense").cast(pl.UInt32) - 1)

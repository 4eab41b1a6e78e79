"""A table: its columns by the names that options give, and its rows by their lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.caching import cached_property
from rankmix._base.types import Array, Codes, Floats
from rankmix.data.roles import ROLES
from rankmix.errors import RankmixError, RowError, cure, some
from rankmix.io import words
from rankmix.io.column import Column, titles

MAX_COLUMNS = 50_000


class OddRowError(RankmixError):
    """A fault in one row of a table, without which the others might be read."""

    line: int


def ensure_filled(rows: int, columns: int, size: int) -> None:
    """Refuse a table of `size` bytes that is nearly all empty, as src/formats/delimited.rs does."""
    if rows * columns > 2**24 + 20 * size:
        raise RankmixError(
            f"its {rows:,} rows and {columns:,} columns are nearly all empty; remove the stray "
            "cells, or save a row for each voter and item"
        )


@dataclass
class Table:
    """Columns, and where each of their rows is in the file."""

    columns: list[Column]
    lines: Array
    #: Such as "CSV" or "sheet 'Form1' of a workbook".
    kind: str
    #: What `lines` counts.
    unit: str = "line"
    has_header: bool = True
    notes: list[str] = field(default_factory=list)
    #: The columns of the rankings, where transposing made them.
    chosen: list[Column] = field(default_factory=list)
    #: The heading that the items had before transposing.
    corner: str = ""

    #: The options that read it, where its format settles them.
    stated: Mapping[str, Any] = field(default_factory=dict)
    #: Where several files were joined: their names. A line's upper 32 bits then number its file.
    files: Sequence[str] = ()

    @classmethod
    def of(cls, frame: pl.DataFrame, kind: str, unit: str, lines: Codes | None = None) -> Table:
        """Convert a frame from a format that has types."""
        if frame.width > MAX_COLUMNS:
            raise RankmixError(f"there are over {MAX_COLUMNS:,} columns, which is the limit")
        lines = np.arange(1, frame.height + 1, dtype=np.uint32) if lines is None else lines
        return cls([Column.of(series) for series in frame], lines, kind, unit)

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        """Name a row for a message."""
        file, line = divmod(int(self.lines[row]), 1 << 32)
        return f"{self.unit} {line}" + (f" of {self.files[file]}" if self.files else "")

    def fault(self, row: int, problem: str) -> OddRowError:
        """Return the error for a `problem` of one row."""
        error = OddRowError(f"{self.where(row)} " + problem)
        error.line = int(self.lines[row])
        return error

    @contextmanager
    def locating(self, rows: Any = None) -> Iterator[None]:
        """Say where in the file a fault is that was found in a row, or in one of some `rows`."""
        try:
            yield
        except RowError as error:
            raise self.fault(
                error.row if rows is None else rows[error.row], error.problem
            ) from None

    def complete(self, column: Column) -> Column:
        """Refuse a column of ids that has an empty cell."""
        if not column.ids.all():
            raise self.fault(
                int(column.ids.argmin()),
                f"has nothing in column {column.title!r}; fill it in, or remove the row",
            )
        return column

    def name_of(self, column: Column) -> str:
        """Return what an option must hold to name a column."""
        is_unique = column.name and self._by_name.get(column.name) == [column]
        if is_unique or column not in self.columns:
            return column.name
        return str(self.columns.index(column) + 1)

    def names_of(self, columns: Iterable[Column]) -> list[str]:
        """Return what an option must hold to name some columns."""
        return [self.name_of(column) for column in columns]

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            found.setdefault(column.name, []).append(column)
        return found

    def named(self, given: object, option: str) -> list[Column]:
        """Return the columns that an option names. It may be unset, empty, or values of its own."""
        if given is None or not self.is_naming(given, option):
            return []
        names = given if isinstance(given, list | tuple) else [given]
        return [self.column(name, option) for name in names if name != "" or len(names) > 1]

    def is_naming(self, given: object, option: str) -> bool:
        """Tell the names of columns from a value for each row, which some options also take."""
        if not isinstance(given, list | tuple):
            return isinstance(given, str | int) and not isinstance(given, bool)
        if option == "task" and len(given) == len(self):
            return all(name in self._by_name for name in given)
        return option not in ROLES or ROLES[option].is_plural

    def take(self, rows: Any) -> Table:
        """Return some rows."""
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows], notes=list(self.notes))

    def column(self, name: object, option: str) -> Column:
        """Return the column that an option names: exactly, loosely, or by its number from 1."""
        text, folded = str(name), words.fold(str(name))
        found = (
            self._by_name.get(text)
            or [c for c in self.columns if words.fold(c.name) == folded]
            or [c for c in self.columns if words.fold(c.above) == folded]
            or [c for c in self.columns if words.fold(words.split_heading(c.name)[1]) == folded]
        )
        if len(found) == 1:
            return found[0]
        if found:
            numbers = some([self.columns.index(column) + 1 for column in found])
            advice = cure(f"give {{{option}}} a number")
            raise RankmixError(f"{name!r} fits the columns numbered {numbers}; " + advice)
        if text.isdecimal() and len(text) < 9 and 1 <= int(text) <= len(self.columns):
            return self.columns[int(text) - 1]
        raise RankmixError(
            cure(f"{{{option}}} names ")
            + f"{name!r}, which is not a column; the columns are {titles(self.columns, 12)}"
        )

    def numbers(self, column: Column, what: str, missing: Iterable[str] = ()) -> Floats:
        """Return each of a column's texts as a number, or NaN where it is blank."""
        values, missing = column.values.str.strip_chars(), list(missing)
        if missing:
            values = values.set(values.str.to_lowercase().is_in(missing), "")
        numbers = values.cast(pl.Float64, strict=False).to_numpy(writable=True)
        others = np.flatnonzero(np.isnan(numbers) if "score" in what else ~np.isfinite(numbers))
        texts = values.gather(others)
        known = {
            text: np.nan
            if words.is_blank(text) or words.NO_NUMBER.fullmatch(text)
            else words.number(text)
            for text in texts.unique(maintain_order=True)
        }
        if bad := [text for text, number in known.items() if number is None]:
            row = int(np.argmax(column.codes == others[texts.index_of(bad[0])]))
            raise self.fault(
                row,
                f"holds {bad[0]!r:.80} in column {column.title!r}, where {what} should be; "
                "correct it, or "
                + cure("pass {missing} if it means no answer", missing=[*missing, *bad[:5]]),
            )
        numbers[others] = [known[text] for text in texts]
        return numbers

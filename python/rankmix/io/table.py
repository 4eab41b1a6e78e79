"""A table whose columns hold each distinct cell once, so that it is interpreted once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats
from rankmix.errors import RankmixError, cure, some
from rankmix.io import words

MAX_COLUMNS = 50_000
#: Rows, spread evenly over the file, from which its layout is told.
_SAMPLE = 300


def pack(texts: pl.Series) -> bytes:
    """Return texts as the kernels take them: each followed by a zero byte. A null is empty."""
    if texts.str.contains("\0", literal=True).any():
        raise RankmixError(f"column {texts.name!r} holds a zero byte; remove it")
    joined: str = texts.fill_null("").str.join("\0").item()
    return joined.encode() + b"\0" if len(texts) else b""


def unpack(packed: bytes) -> pl.Series:
    """Return the texts that `pack` or a kernel packed."""
    return pl.Series([packed.decode()]).str.split("\0")[0].head(-1)  # type: ignore[no-any-return]


@dataclass(eq=False)
class Column:
    """Row r holds text number ``codes[r]`` of `packed`. Text 0 is empty; others may repeat."""

    codes: Codes
    packed: bytes
    name: str = ""
    #: The heading over `name`, where the header has several rows.
    above: str = ""
    #: The column itself, where the format has types.
    typed: pl.Series | None = None

    @classmethod
    def of(cls, series: pl.Series, *, keep_type: bool = True) -> Column:
        """Convert a polars column. One that is nested has no text."""
        if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary, pl.Duration):
            codes, packed = np.zeros(len(series), np.uint32), b"\0"
        else:
            codes, packed = _core.distinct_texts(pack(series.cast(pl.String)))
        return cls(codes, packed, series.name.strip(), typed=series if keep_type else None)

    @property
    def title(self) -> str:
        """What messages call the column."""
        title = self.name if len(self.name) <= 60 else f"{self.name[:25]}…{self.name[-34:]}"
        return " ".join(title.split()) or "(no heading)"

    @property
    def is_list(self) -> bool:
        """Whether the column has a type, and it is a list."""
        return self.typed is not None and isinstance(self.typed.dtype, pl.List | pl.Array)

    @property
    def lists_numbers(self) -> bool:
        """Whether the column's type is a list of numbers."""
        return self.is_list and self.typed.dtype.inner.is_numeric()  # type: ignore[union-attr]

    @cached_property
    def role(self) -> str | None:
        """What the column's name says that it is for."""
        return words.role(self.name)

    @cached_property
    def values(self) -> pl.Series:
        """The texts, as they are in the file."""
        return unpack(self.packed)

    @cached_property
    def sample(self) -> list[str]:
        """The stripped cells of the same few rows in every column."""
        rows = len(self.codes)
        spread = np.arange(rows) if rows <= _SAMPLE else np.linspace(0, rows - 1, _SAMPLE)
        return self.cells(spread.astype(np.int64))

    @cached_property
    def filled(self) -> list[str]:
        """The sampled cells that are not blank."""
        return [cell for cell in self.sample if not words.is_blank(cell)]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the cells are numbers or worded ranks. A few that are neither are faults."""
        others = [cell for cell in self.filled if words.number(cell) is None]
        is_few = len(others) <= len(self.filled) // 10 or len(set(others)) <= 2
        return is_few and len(others) * 2 < len(self.filled)

    def cells(self, rows: Any) -> list[str]:
        """Return the stripped cells of a few rows."""
        codes = self.codes[rows].tolist()
        used = sorted(set(codes))
        texts = dict(zip(used, map(str.strip, _core.pick_texts(self.packed, used)), strict=True))
        return [texts[code] for code in codes]

    def take(self, rows: Any) -> Column:
        """Return some rows, with only the texts that they hold."""
        used, codes = np.unique(np.append(self.codes[rows], np.uint32(0)), return_inverse=True)
        typed = None if self.typed is None else self.typed.gather(np.arange(len(self.codes))[rows])
        packed = pack(self.values.gather(used))
        return replace(self, codes=codes[:-1].astype(np.uint32), packed=packed, typed=typed)

    def series(self) -> pl.Series:
        """Return the column with its type: that of the file, or else integers, floats or text."""
        if self.typed is not None:
            return self.typed.alias(self.name)
        if (integers := _core.integer_texts(self.packed)) is not None and self.codes.all():
            return pl.Series(self.name, integers.take(self.codes))
        values = self.values
        if not self.packed.isascii() or any(byte in self.packed for byte in b" \t\r\n'"):
            values = values.str.strip_chars().str.replace(f"^'({words.FORMULA})", "$1")
            integers = _core.integer_texts(pack(values.set(values == "", "0")))
        is_filled = (values != "").to_numpy().take(self.codes)
        rows = pl.Series(self.codes.copy())
        rows = rows if is_filled.all() else rows.scatter(np.flatnonzero(~is_filled), None)
        return (values if integers is None else pl.Series(integers)).gather(rows).alias(self.name)


@dataclass
class Table:
    """Columns, and where each of their rows is in the file."""

    columns: list[Column]
    lines: Codes
    #: Such as "CSV" or "sheet 'Form1' of a workbook".
    kind: str
    #: What `lines` counts.
    unit: str = "line"
    has_header: bool = True
    notes: list[str] = field(default_factory=list)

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
        return f"{self.unit} {self.lines[row]}"

    def take(self, rows: Any) -> Table:
        """Return some rows."""
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows], notes=list(self.notes))

    def column(self, name: object, option: str) -> Column:
        """Return the column that an option names: exactly, loosely, or by its number from 1."""
        text = str(name)
        tests: list[Callable[[Column], bool]] = [
            lambda column: column.name == text,
            lambda column: words.fold(column.name) == words.fold(text),
            lambda column: words.fold(column.above) == words.fold(text),
            lambda column: words.fold(words.split_heading(column.name)[1]) == words.fold(text),
        ]
        for test in tests:
            found = list(filter(test, self.columns))
            if len(found) == 1:
                return found[0]
            if found:
                numbers = [self.columns.index(column) + 1 for column in found]
                raise RankmixError(
                    f"{name!r} fits the columns numbered {some(numbers)}; "
                    + cure(f"give {{{option}}} a number")
                )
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
        known: dict[str, float | None] = {}
        for code, text in zip(others.tolist(), values.gather(others).to_list(), strict=True):
            if text not in known:
                known[text] = np.nan if words.is_blank(text) else words.number(text)
            if known[text] is None:
                raise RankmixError(
                    f"{self.where(int(np.argmax(column.codes == code)))} holds {text!r:.80} in "
                    f"column {column.title!r}, where {what} should be; correct it, or "
                    + cure("pass {missing} if it means no answer", missing=[*missing, text[:80]])
                )
            numbers[code] = known[text]
        return numbers


def titles(columns: Sequence[Column], limit: int = 5) -> str:
    """Quote a few columns' names for a message."""
    return some([column.title for column in columns], limit)


def span(columns: Sequence[Column]) -> str:
    """Name the columns of a question, as in "the 4 columns 'a' to 'd'"."""
    if len(columns) <= 2:
        return ("columns " if len(columns) > 1 else "column ") + " and ".join(
            repr(c.title) for c in columns
        )
    return f"the {len(columns):,} columns {columns[0].title!r} to {columns[-1].title!r}"

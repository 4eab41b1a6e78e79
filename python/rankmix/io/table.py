"""A table whose columns hold each distinct cell once, so that it is interpreted once."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats, Integers
from rankmix.errors import RankmixError, RowError, cure, some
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
    def is_plain(self) -> bool:
        """Whether the cells hold nothing but digits and decimal points."""
        return not self.packed.translate(None, b"\0.0123456789")

    @property
    def lists_numbers(self) -> bool:
        """Whether the cells are lists of numbers."""
        if self.is_list:
            return bool(self.typed.dtype.inner.is_numeric())  # type: ignore[union-attr]
        return not self.is_numeric and 0 < len(self.filled) == sum(map(_are_numbers, self.filled))

    @property
    def part(self) -> str:
        """The name, less the ``task [...]`` or ``traits [...]`` of `rankmix.write`."""
        return re.sub(r"(?s)^(?:task|traits) \[(.*)\]$", r"\1", self.name)

    @cached_property
    def role(self) -> str | None:
        """What the column's name says that it is for."""
        return words.role(self.name)

    @cached_property
    def hint(self) -> str | None:
        """What the name's last words suggest."""
        return self.role if self.role not in (None, "other") else words.hint(self.name)

    @cached_property
    def tokens(self) -> list[str]:
        """The words of the name."""
        return words.tokens(self.name[-200:])

    @cached_property
    def ids(self) -> Codes:
        """A code for each row, equal where the stripped cells are, and 0 where it is empty."""
        packed = self.packed if self.is_plain else pack(self.values.str.strip_chars())
        return _core.distinct_texts(packed)[0][self.codes]

    @cached_property
    def numbers(self) -> Floats:
        """Each of the texts as a plain number, or else NaN."""
        return self.values.str.strip_chars().cast(pl.Float64, strict=False).to_numpy()

    @cached_property
    def repeats(self) -> bool:
        """Whether two rows hold the same."""
        is_short = self.packed.count(b"\0") <= len(self.codes)
        return is_short or self.values.n_unique() < len(self.values)

    @cached_property
    def numbers_rows(self) -> bool:
        """Whether the cells count the rows, though some rows may have been moved or removed."""
        numbers = self.numbers[self.codes]
        steps = np.diff(np.sort(numbers))
        is_counting = len(steps) > 3 and (steps >= 1).all() and np.median(steps) == 1
        is_rising = (np.diff(numbers) > 0).all()
        return bool(
            is_counting and (is_rising or len(steps) >= 10) and not (np.diff(numbers) < 0).all()
        )

    @cached_property
    def values(self) -> pl.Series:
        """The texts, as they are in the file."""
        return unpack(self.packed)

    @cached_property
    def sample(self) -> list[str]:
        """The stripped cells of the same few rows in every column."""
        rows = len(self.codes)
        if rows <= _SAMPLE and len(self.packed) < 1000:
            texts = self.packed.decode().split("\0")
            return [texts[code].strip() for code in self.codes.tolist()]
        return self.cells(_spread(rows))

    @cached_property
    def filled(self) -> list[str]:
        """The sampled cells that are not blank."""
        return [cell for cell in self.sample if not words.is_blank(cell)]

    @cached_property
    def sample_numbers(self) -> list[float | None]:
        """The sampled cells that are numbers or worded ranks."""
        return [words.number(cell) for cell in self.sample]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the cells are numbers or worded ranks. A few that are neither are faults."""
        others = [cell for cell in self.filled if words.number(cell) is None]
        if others and all(map(words.NO_NUMBER.fullmatch, others)):
            return len(others) < len(self.filled)
        is_few = len(others) <= len(self.filled) // 10 or len(set(others)) <= 2
        return is_few and len(others) * 2 < len(self.filled)

    def ignore(self, markers: frozenset[str]) -> None:
        """Leave the cells that mean "no answer" out of the sample."""
        self.sample = ["" if cell.lower() in markers else cell for cell in self.sample]
        for name in ("filled", "is_numeric", "sample_numbers"):
            vars(self).pop(name, None)

    def stripped(self) -> pl.Series:
        """Return every row's cell."""
        return self.values.str.strip_chars().gather(self.codes)

    def number_lists(self) -> pl.Series:
        """Return every row's list of numbers."""
        if self.typed is not None and self.is_list:
            return self.typed
        lists = self.values.str.extract_all(r"[^\s;,|\[\]()]+").gather(self.codes)
        return lists.cast(pl.List(pl.Float64), strict=False)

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

    def series(self, *, is_data: bool = False) -> pl.Series:
        """Return the column with its type. Ids are integers or text; data may be of other types."""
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
        if integers is None:
            return _typed(values.gather(rows), is_data=is_data).alias(self.name)
        return pl.Series(self.name, integers).gather(rows)


def _are_numbers(cell: str) -> bool:
    return bool(re.fullmatch(r"[\[(]?(?:[-+.\deE\s;,|]|null|None|nan)*[\])]?", cell[:500]))


def _typed(texts: pl.Series, *, is_data: bool) -> pl.Series:
    """Read texts that are all quoted as JSON, and data that is all numbers or truths as those."""
    if is_data and texts.str.contains(r'(?s)^".*"$').all():
        with suppress(ValueError, TypeError):
            return pl.Series([text and json.loads(text) for text in texts], dtype=pl.String)
    if not is_data or texts.str.contains(r"^0\d|^\d{16}|,\d{3}$").any():
        return texts
    if texts.is_in(["true", "false"]).all():
        return texts == "true"
    known = texts.set(texts.is_in(["NA", "N/A", "#N/A", "null", "NULL"]).fill_null(False), None)
    for dtype in (pl.Int64, pl.Float64):
        numbers = known.str.replace(",", ".").cast(dtype, strict=False)
        if numbers.null_count() == known.null_count() < len(known):
            return numbers
    return texts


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
    #: The columns of the rankings, where transposing made them.
    chosen: list[Column] = field(default_factory=list)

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

    @contextmanager
    def locating(self, rows: Any = None) -> Iterator[None]:
        """Say where in the file a fault is that was found in a row, or in one of some `rows`."""
        try:
            yield
        except RowError as error:
            where = self.where(error.row if rows is None else rows[error.row])
            raise RankmixError(f"{where} " + error.problem) from None

    def complete(self, column: Column) -> Column:
        """Refuse a column of ids that has an empty cell."""
        if not column.ids.all():
            raise RankmixError(
                f"{self.where(int(column.ids.argmin()))} has nothing in column {column.title!r}; "
                "fill it in, or remove the row"
            )
        return column

    def name_of(self, column: Column) -> str:
        """Return what an option must hold to name a column."""
        is_own = column.name and self._by_name.get(column.name) == [column]
        return (
            column.name
            if is_own or column not in self.columns
            else str(self.columns.index(column) + 1)
        )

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
        return option not in ("voter", "weight", "survey_weight")

    def take(self, rows: Any) -> Table:
        """Return some rows."""
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows], notes=list(self.notes))

    def column(self, name: object, option: str) -> Column:
        """Return the column that an option names: exactly, loosely, or by its number from 1."""
        text = str(name)
        if len(found := self._by_name.get(text, [])) == 1:
            return found[0]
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
        texts = values.gather(others)
        known = {
            text: np.nan
            if words.is_blank(text) or words.NO_NUMBER.fullmatch(text)
            else words.number(text)
            for text in texts.unique(maintain_order=True)
        }
        if bad := [text for text, number in known.items() if number is None]:
            row = int(np.argmax(column.codes == others[texts.index_of(bad[0])]))
            raise RankmixError(
                f"{self.where(row)} holds {bad[0]!r:.80} in column {column.title!r}, where {what} "
                "should be; correct it, or "
                + cure("pass {missing} if it means no answer", missing=[*missing, *bad[:5]])
            )
        numbers[others] = [known[text] for text in texts]
        return numbers


def joined(columns: Sequence[Column]) -> Column:
    """Return all the cells as one column, row by row."""
    sizes = np.cumsum(
        [0, *(column.packed.count(b"\0") for column in columns[:-1])], dtype=np.uint32
    )
    codes = np.concatenate([column.codes for column in columns]).reshape(len(columns), -1).T + sizes
    return Column(codes.ravel(), b"".join(column.packed for column in columns))


def _spread(rows: int) -> Integers:
    return np.linspace(0, rows - 1, min(rows, _SAMPLE)).round().astype(np.int64)


def sampled(columns: Sequence[Column]) -> Floats:
    """Return the sampled cells as numbers, a row a voter, with NaN for the rest."""
    if len(columns) > max(100, len(columns[0].codes)) and (whole := joined(columns)).is_plain:
        return whole.numbers[whole.codes.reshape(-1, len(columns))[_spread(len(columns[0].codes))]]
    return np.array([column.sample_numbers for column in columns], dtype=np.float64).T


def tallies(columns: Sequence[Column]) -> list[Column]:
    """Return those of some columns of scores that number the rows, or sum or average the others."""
    ends = [c for c in dict.fromkeys([*columns[:2], *columns[-2:]]) if len(c.filled) > 3]
    found = [column for column in ends if column.numbers_rows and len(columns) > 2]
    for column in ends if len(columns) > 3 else []:
        rest = sampled(
            [c for c in columns if c not in found and c is not column and (c.role or "") != "other"]
        )
        own, count = sampled([column])[:, 0], np.maximum((~np.isnan(rest)).sum(axis=1), 1)
        decimals = max(len(cell.partition(".")[2]) for cell in column.filled)
        sums = np.nansum(rest, axis=1)
        if any(
            np.allclose(own, x, 1e-9, 0.6 / 10 ** max(decimals, 1))
            for x in (sums, sums / count, count)
        ):
            found += [column] if np.ptp(own) > 0 else []
    return found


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

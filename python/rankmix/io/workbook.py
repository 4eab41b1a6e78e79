"""Excel workbooks."""

from __future__ import annotations

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix.errors import RankmixError, some
from rankmix.io import header, words
from rankmix.io.column import Column
from rankmix.io.contents import ensure_unpacks
from rankmix.io.options import Options
from rankmix.io.table import Table

#: Cells in the rectangle that a sheet spans, for each byte of the sheet, beyond the first million.
_MAX_SPARSENESS = 10


class Workbook:
    """The sheets of an xlsx file."""

    def __init__(self, data: bytes) -> None:
        import fastexcel

        with _damage():
            _check_sizes(data)
            self._reader = fastexcel.read_excel(data)
            self.names: list[str] = self._reader.sheet_names

    def chosen(self, sheet: str | int | None) -> list[str]:
        """Return the sheet that `sheet` names or numbers from 1, or else all of them."""
        if sheet is None:
            return self.names
        if found := [name for name in self.names if words.fold(name) == words.fold(str(sheet))]:
            return found[:1]
        if str(sheet) in map(str, range(1, len(self.names) + 1)):
            return [self.names[int(sheet) - 1]]
        raise RankmixError(f"there is no sheet {sheet!r}; they are {some(self.names, 12)}")

    def table(self, name: str, options: Options) -> Table | None:
        """Read a sheet, unless it is empty, or hidden and not asked for."""
        with _damage():
            sheet = self._reader.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if not sheet.width or (sheet.visible != "visible" and options.sheet is None):
                return None
            exact = self._reader.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
            frame = pl.DataFrame(map(_with_all_digits, pl.DataFrame(sheet), pl.DataFrame(exact)))
        is_filled = pl.any_horizontal(pl.all().str.strip_chars().fill_null("") != "")
        lines = frame.select(is_filled).to_series().arg_true()
        if lines.is_empty():
            return None
        frame = frame[lines].fill_null("")
        rows = [[cell.strip() for cell in row] for row in frame.head(header.HEAD_ROWS).rows()]
        found = header.find(rows, options)
        columns = [Column.of(series, keep_type=False) for series in frame[found.end :]]
        numbers = lines[found.end :].to_numpy().astype(np.uint32) + 1
        table = Table(columns, numbers, f"sheet {name!r} of a workbook", f"sheet {name!r}, row")
        return header.finish(table, rows, found)


def _with_all_digits(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the numbers that the workbook's reader rounds to 9 decimals when it gives text."""
    is_rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(is_rounded, texts)


@contextmanager
def _damage() -> Iterator[None]:
    import zipfile

    import fastexcel

    faults = (zipfile.BadZipFile, zlib.error, fastexcel.FastExcelError, pl.exceptions.PolarsError)
    try:
        yield
    except RankmixError:
        raise
    except BaseException as error:
        is_fault = isinstance(error, (*faults, EOFError, RuntimeError, ValueError, OSError))
        if not is_fault and type(error).__name__ != "PanicException":
            raise
        cause = str(error).partition("\n")[0]
        raise RankmixError(
            f"the workbook is damaged or cut short ({cause:.100}); save it again as xlsx"
        ) from None


def _check_sizes(data: bytes) -> None:
    """Refuse what would make the workbook's reader exhaust memory, which it cannot survive."""
    import zipfile

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if not any(member.filename.lower() == "xl/workbook.xml" for member in members):
            raise RankmixError(
                "it is a zip archive, but no xlsx workbook; unpack it, or save it as xlsx or CSV"
            )
        ensure_unpacks(len(data), sum(member.file_size for member in members))
        for member in members:
            # One byte more is asked for, so that a member larger than declared fails its checksum.
            member.file_size += 1
            with archive.open(member) as part:
                _check_part(part, member.file_size)


def _check_part(part: IO[bytes], size: int) -> None:
    """Check the counts that a part declares, and the rectangle that its cells span."""
    rows = columns = strings = 0
    rest = b""
    while block := part.read(1 << 24):
        block, _, tail = (rest + block).rpartition(b">")
        rest = tail[-(1 << 16) :]
        text = pl.Series([block.decode("latin-1") + ">"])
        for tag in ("c", "row"):  # Those that hold nothing take no room.
            text = text.str.replace_all(rf"<{tag}\s[^<>]*(?:/>|>\s*</{tag}>)", "")
        cells = text.str.extract_all(r"""\sr\s*=\s*["'][$A-Za-z]*[$0-9]+""")[0]
        letters = cells.str.extract(r"""["']\$?([A-Za-z]+)""").drop_nulls().unique()
        columns = max([columns, *map(_column_number, letters)])
        last: Any = cells.str.extract("([0-9]+)$").cast(pl.Float64).max()
        rows = max(rows, int(min(last or 0, 1e18)))
        counts = re.findall(rb"""uniqueCount\s*=\s*["'](\d{1,30})""", block)
        strings = max([strings, *map(int, counts)])
    if rows * max(columns, 1) > 2e6 + _MAX_SPARSENESS * size or strings > size:
        raise RankmixError(
            f"a part of {size:,} bytes declares {max(rows * max(columns, 1), strings):,.0f} cells, "
            "nearly all empty; delete the stray cells far from the table, or save it as CSV"
        )
    _core.ensure_memory(64.0 * rows * columns, "the sheet")


def _column_number(letters: str) -> int:
    return sum((ord(c) - ord("A") + 1) * 26**n for n, c in enumerate(letters.upper()[:12][::-1]))

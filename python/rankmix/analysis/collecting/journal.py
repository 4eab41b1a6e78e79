"""A file of contests that grows by a verdict at a time, and survives being cut short."""

from __future__ import annotations

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rankmix.data.items import Items
from rankmix.errors import RankmixError, cure
from rankmix.io.words import FORMULA

COLUMNS = ["a", "b", "winner"]
#: The journal's word for a tie is the first of these that is no item.
TIES = ("tie", "draw", "tied", "equal", "neither")


class Judgement(NamedTuple):
    """The codes of the items as shown, and of the winner, which is −1 for a tie."""

    a: int
    b: int
    winner: int


class Journal:
    """CSV, or JSON Lines if its name says so, with the columns ``a``, ``b`` and ``winner``."""

    def __init__(self, path: str | os.PathLike[str], items: Items) -> None:
        if not isinstance(path, str | os.PathLike):
            raise RankmixError(f"journal is {path!r:.80}; give the path of a file")
        self.path = Path(path).expanduser()
        suffix = self.path.suffix.lower()
        if suffix in (".parquet", ".pq", ".xlsx", ".json", ".gz", ".tsv"):
            raise RankmixError(f"the journal cannot be a {suffix} file; name it .csv or .jsonl")
        self._is_json = suffix in (".jsonl", ".ndjson")
        labels = items.labels()
        folded = {str(label).strip().lower() for label in labels}
        cells = [*labels, next((word for word in TIES if word not in folded), "")]
        escaped = [re.sub(f"^(?={FORMULA})", "'", c) if isinstance(c, str) else c for c in cells]
        self._cells = cells if self._is_json else escaped
        codes = [*range(len(labels)), -1]
        self._code_of = dict(zip(map(str, cells + self._cells), codes * 2, strict=True))

    def resume(self) -> list[Judgement]:
        """Return the verdicts so far. A half-written last one is cut off, to be asked again."""
        try:
            self.path.touch()
            data = self.path.read_bytes()
            verdicts, kept = self._parsed(data)
            os.truncate(self.path, kept)
            if not kept:
                self._append(self._header)
            elif not data[:kept].endswith(b"\n"):
                self._append(b"\n")
        except OSError as error:
            raise RankmixError(
                f"cannot keep the journal {self.path}: {error.strerror}; choose another path"
            ) from error
        return verdicts

    def write(self, verdict: Judgement) -> None:
        """Add a verdict, and return once it is on the disk."""
        self._append(self._line([self._cells[code] for code in verdict]))

    def _append(self, line: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())

    @property
    def _header(self) -> bytes:
        return b"" if self._is_json else self._line(COLUMNS)

    def _line(self, cells: Sequence[object]) -> bytes:
        if self._is_json:
            return json.dumps(dict(zip(COLUMNS, cells, strict=True))).encode() + b"\n"
        csv.writer(text := io.StringIO()).writerow(cells)
        return text.getvalue().removesuffix("\r\n").encode() + b"\n"

    def _records(self, data: bytes) -> Iterator[tuple[list[str], int, int]]:
        """Yield each record's cells, and the bytes at which it starts and ends."""
        start = end = 0
        for line in data.splitlines(keepends=True):
            end += len(line)
            is_quoted = not self._is_json and data.count(b'"', start, end) % 2
            if is_quoted and end < len(data):
                continue
            text = data[start:end].decode("utf-8-sig", "replace")
            try:
                if self._is_json:
                    cells = [str(json.loads(text)[name]) for name in COLUMNS]
                else:
                    cells = next(csv.reader(io.StringIO(text, newline=""), strict=True), [])
            except (ValueError, LookupError, TypeError, csv.Error):
                cells = []
            if text.strip():
                yield cells, start, end
            start = end

    def _parsed(self, data: bytes) -> tuple[list[Judgement], int]:
        """Return the whole verdicts, and the length of the file that holds them."""
        if self._header.startswith(data):
            return [], 0
        records, verdicts = self._records(data), list[Judgement]()
        if not self._is_json and next(records, [None])[0] != COLUMNS:
            raise RankmixError(
                f"{self.path} is no journal, since it does not begin with a,b,winner; "
                + cure("give {journal} another path")
            )
        for cells, start, end in records:
            codes = [self._code_of.get(cell, -2) for cell in cells]
            is_whole = len(codes) == 3 and min(codes[:2]) >= 0 and codes[0] != codes[1]
            is_whole = is_whole and codes[2] in (*codes[:2], -1)
            if end == len(data) and self._is_cut(data[start:], codes if is_whole else None):
                return verdicts, start
            if not is_whole:
                line = data.count(b"\n", 0, start) + 1
                raise RankmixError(
                    f"line {line:,} of {self.path} is no verdict on two of these items: "
                    f"{data[start:end].decode(errors='replace').strip()!r:.120}; give the same "
                    + cure("items as before, mend that line, or give {journal} another path")
                )
            verdicts.append(Judgement(*codes))
        return verdicts, len(data)

    def _is_cut(self, last: bytes, codes: list[int] | None) -> bool:
        """Tell the beginning of a record. With no line end, ``m1,m12,m1`` may be one."""
        if codes is not None:
            others = {*codes[:2], -1} - {codes[2]}
            lines = (self._line([self._cells[c] for c in (*codes[:2], other)]) for other in others)
            return any(line.startswith(last) for line in lines)
        if not last.endswith(b"\n"):
            return not self._is_json or last[:6] in b'{"a": '
        # A label may hold line ends. A stray quote further up must not pass for such a label.
        opened = b'"' + re.sub(rb'(?s)^(?:(?:"(?:[^"]|"")*"|[^",\n]*),)*"?', b"", last)
        is_open = not self._is_json and last.count(b'"') % 2 == 1
        return is_open and any(self._line([cell]).startswith(opened) for cell in self._cells)

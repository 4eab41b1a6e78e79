"""Cutting files and queries into pieces, each of which a worker can read by itself."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from rankmix._base import checks
from rankmix.data import construct, flat, frames
from rankmix.data.items import Items
from rankmix.errors import RankmixError, RowError

#: By default a batch has about this many listed items, and at most this many rows.
BATCH_CELLS, BATCH_ROWS = 6_000_000, 2**19

IPC = {".arrow", ".feather", ".ipc"}
JSON_LINES = {".jsonl", ".ndjson"}
WITHOUT_LISTS = {".csv", ".tsv", ".txt", ".xlsx", ".json", ".soc", ".soi", ".toc", ".toi", ".blt"}


def find_files(source: object) -> list[Path]:
    """Expand a path, a glob, a directory or a list of them. Each one's matches are sorted."""
    is_one = isinstance(source, str | os.PathLike)
    patterns = [source] if is_one else checks.sequence(source, "source", "paths, or a LazyFrame")
    if not patterns or not all(isinstance(pattern, str | os.PathLike) for pattern in patterns):
        raise RankmixError(f"source is {source!r:.80}; give paths, a glob or a polars LazyFrame")
    try:
        return [path for pattern in patterns for path in _matches(os.fsdecode(pattern))]  # type: ignore[arg-type]
    except OSError as error:
        raise RankmixError(f"cannot look for {source!r:.200}: {error.strerror}") from None


def _matches(pattern: str) -> list[Path]:
    if "://" in pattern:
        raise RankmixError(f"{pattern!r} is a URL; give polars.scan_parquet of it as the source")
    path = Path(os.path.expanduser(pattern))  # noqa: PTH111 (Path's own raises for an unknown user)
    if path.is_dir():
        found = list(path.rglob("*.parquet"))
    elif path.is_file():
        found = [path]
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    files = sorted(file.absolute() for file in found if file.is_file())
    if not files:
        kind = "holds no .parquet file" if path.is_dir() else "matches no file"
        raise RankmixError(f"{pattern!r} {kind}; check the path (the directory is {Path.cwd()})")
    if plain := [file for file in files if file.suffix.lower() in WITHOUT_LISTS]:
        raise RankmixError(
            f"{plain[0]} cannot be scanned, as Parquet, Arrow IPC and JSON Lines can; use "
            "rankmix.read, or give a LazyFrame that builds a list column from it"
        )
    return files


@dataclass(frozen=True)
class Reading:
    """The options of a scan that say what its rows mean."""

    column: str | None
    items: Items | None
    weight: str | None
    unlisted: str | None

    def select(self, query: pl.LazyFrame) -> pl.LazyFrame:
        """Keep only the columns that rankings are made from, under the names of `to_polars`."""
        schema = query.collect_schema()
        name = flat.list_column(schema) if self.column is None else self.column
        lists = frames.column(schema.to_frame(), name)
        flat.list_series(lists, None, None)  # Refuses a column of another type, by its own name.
        names = {"ranking": lists.name}
        if name == "ranking":
            names |= {own: own for own in ("ranks", "weight", "unlisted") if own in schema}
        if self.weight is not None:
            names["weight"] = frames.column(schema.to_frame(), self.weight, "weight").name
        position = {column: index for index, column in enumerate(schema)}
        return query.select(pl.nth(position[old]).alias(new) for new, old in names.items())

    def parse(self, batch: pl.DataFrame) -> construct.Parts:
        """Check and code a batch of what `select` keeps."""
        options = construct.Options(self.items, None, None, None, self.unlisted)
        return construct.from_lists(batch, "ranking", options)


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of a file or a query."""

    #: A file, a query, or rows that are read already.
    source: Path | pl.LazyFrame | pl.DataFrame
    #: Which of the scan's files this is, and its first row there.
    file: int = 0
    start: int = 0
    #: None where the source can be read only from its beginning, and this is all of it.
    rows: int | None = None

    @property
    def name(self) -> str:
        """What an error calls the source."""
        return str(self.source) if isinstance(self.source, Path) else "the LazyFrame"

    def query(self) -> pl.LazyFrame:
        """Return the whole of the source."""
        if not isinstance(self.source, Path):
            return self.source.lazy()
        suffix = self.source.suffix.lower()
        if suffix in JSON_LINES:
            # Types taken from the first lines alone would miss a late column of ties or weights.
            return pl.scan_ndjson(glob.escape(str(self.source)), infer_schema_length=None)
        if suffix in IPC:
            return pl.scan_ipc(self.source, glob=False)
        return pl.scan_parquet(self.source, glob=False)

    def batches(self, reading: Reading, size: int) -> Iterator[tuple[Piece, pl.DataFrame]]:
        """Read the rows, at most `size` at a time; each batch comes with the piece that it is."""
        if isinstance(self.source, pl.DataFrame):
            yield self, self.source
        elif self.rows is not None:
            with self.blamed():
                batch = reading.select(self.query()).slice(self.start, self.rows).collect()
            if batch.height != self.rows:
                raise RankmixError(f"{self.name} changed during the scan; scan it anew")
            yield self, batch
        else:
            start = 0
            with self.blamed():
                for chunk in reading.select(self.query()).collect_batches(chunk_size=size):
                    for batch in chunk.iter_slices(size):
                        yield replace(self, start=start, rows=batch.height), batch
                        start += batch.height

    def cut(self, size: int) -> list[Piece]:
        """Cut a file into batches, where its format lets a reader start in the middle."""
        if not isinstance(self.source, Path) or self.source.suffix.lower() in JSON_LINES:
            return [self]
        with self.blamed():
            total: int = self.query().select(pl.len()).collect().item()
        starts = range(0, total, size)
        return [replace(self, start=start, rows=min(size, total - start)) for start in starts]

    def mean_length(self, reading: Reading) -> float:
        """Return the mean length of the first lists, as a guess at all of them."""
        with self.blamed():
            lists = reading.select(self.query()).head(1000).collect().to_series()
        if lists.is_empty() or not flat.is_list(lists.dtype):
            return 1.0
        return max(1.0, float(flat.flatten(lists)[1].mean()))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Make an error name the file, and the row in it."""
        try:
            yield
        except RowError as error:
            row = self.start + error.row
            raise RankmixError(f"{self.name}: row {row} " + error.problem) from None
        except RankmixError as error:
            raise RankmixError(f"{self.name}: " + error.message) from None
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            rows = f" in rows {self.start} to {self.start + self.rows - 1}" if self.rows else ""
            cause = str(error).partition("\n")[0]
            cure = "mend the query"
            if isinstance(self.source, Path):
                cure = "if the file is damaged, write it again or leave it out"
            raise RankmixError(f"{self.name} cannot be read{rows} ({cause}); {cure}") from None

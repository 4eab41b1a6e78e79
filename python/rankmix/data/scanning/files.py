"""Finding the files of a scan, as Spark, Hive and DuckDB lay them out, and opening each."""

from __future__ import annotations

import glob
import gzip
import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from rankmix._base import checks
from rankmix.errors import RankmixError

PARQUET = (".parquet", ".pq")
IPC = (".arrow", ".feather", ".ipc")
JSON_LINES = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
WITHOUT_LISTS = {".csv", ".tsv", ".txt", ".xlsx", ".json", ".soc", ".soi", ".toc", ".toi", ".blt"}
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    """A file, and the columns that its folders give it, as ``year=2024/`` does."""

    path: Path
    partition: tuple[tuple[str, str | None], ...] = ()

    @property
    def is_lines(self) -> bool:
        """Whether it is JSON Lines, which can be read only from its beginning."""
        return _has_suffix(self.path, JSON_LINES)

    def query(self) -> pl.LazyFrame:
        """Return all its rows."""
        if self.is_lines:
            # Types taken from the first lines alone would miss a late column of ties or weights.
            rows = pl.scan_ndjson(glob.escape(str(self.path)), infer_schema_length=None)
        elif _has_suffix(self.path, IPC):
            rows = pl.scan_ipc(self.path, glob=False)
        else:
            rows = pl.scan_parquet(self.path, glob=False)
        if not self.partition:
            return rows
        stored = rows.collect_schema()
        added = {name: value for name, value in self.partition if name not in stored}
        return rows.with_columns(pl.lit(v, pl.String).alias(name) for name, v in added.items())

    def count(self) -> int | None:
        """Return its number of rows, or None where that would take reading them."""
        if not self.is_lines:
            return int(self.query().select(pl.len()).collect().item())
        with (gzip.open if _has_suffix(self.path, (".gz",)) else open)(self.path, "rb") as lines:
            return None if any(line.strip() for line in lines) else 0


def find_files(source: object) -> list[File]:
    """Expand a path, a glob, a directory or a list of them. Each one's matches are sorted."""
    is_one = isinstance(source, str | os.PathLike)
    patterns = [source] if is_one else checks.sequence(source, "source", "paths, or a LazyFrame")
    if not patterns or not all(isinstance(pattern, str | os.PathLike) for pattern in patterns):
        raise RankmixError(f"source is {source!r:.80}; give paths, a glob or a polars LazyFrame")
    try:
        found = [_matches(os.fsdecode(pattern)) for pattern in patterns]  # type: ignore[arg-type]
    except OSError as error:
        raise RankmixError(f"cannot look for {source!r:.200}: {error.strerror}") from None
    shared = len(os.path.commonprefix([root.parts for root, _ in found]))  # noqa: RUF071 (by part)
    return [File(path, _partition(path.parts[shared:-1])) for _, paths in found for path in paths]


def files_under(folder: Path) -> list[Path]:
    """Return a folder's Parquet files, or failing those its other files that can be scanned."""
    files = _data_files(folder, folder.rglob("*"))
    parquet = [file for file in files if _has_suffix(file, PARQUET)]
    return parquet or [file for file in files if _has_suffix(file, IPC + JSON_LINES)]


def _matches(pattern: str) -> tuple[Path, list[Path]]:
    """Return the deepest folder that the pattern names outright, and its files."""
    if "://" in pattern:
        raise RankmixError(f"{pattern!r} is a URL; give polars.scan_parquet of it as the source")
    given = Path(os.path.expanduser(pattern))  # noqa: PTH111 (Path's raises for an unknown user)
    path = given.absolute()
    if path.is_dir():
        root, files = path, files_under(path)
    elif path.is_file():
        root, files = path.parent, [path]
    else:
        root = Path(*takewhile(lambda part: glob.escape(part) == part, given.parts)).absolute()
        matches = glob.glob(str(given), recursive=True)  # noqa: PTH207
        files = _data_files(root, (Path(match).absolute() for match in matches))
    if not files:
        kind = "holds no .parquet file" if path.is_dir() else "matches no file"
        raise RankmixError(f"{pattern!r} {kind}; check the path (the directory is {Path.cwd()})")
    if plain := [file for file in files if file.suffix.lower() in WITHOUT_LISTS]:
        raise RankmixError(
            f"{plain[0]} cannot be scanned, as Parquet, Arrow IPC and JSON Lines can; use "
            "rankmix.read, or give a LazyFrame that builds a list column from it"
        )
    return root, files


def _data_files(root: Path, paths: Iterable[Path]) -> list[Path]:
    """Leave out dot files, folders such as ``_temporary``, and marks such as ``_SUCCESS``."""

    def is_data(path: Path) -> bool:
        *folders, name = path.relative_to(root).parts
        if any(folder[0] in "._" and "=" not in folder for folder in folders) or name[0] == ".":
            return False
        return name[0] != "_" or _has_suffix(path, PARQUET + IPC + JSON_LINES)

    return sorted(path for path in paths if path.is_file() and is_data(path))


def _has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().endswith(suffixes)


def _partition(folders: tuple[str, ...]) -> tuple[tuple[str, str | None], ...]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return tuple((unquote(k), None if v == HIVE_NULL else unquote(v)) for k, v in pairs)

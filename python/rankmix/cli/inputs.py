"""Opening a command's data: all at once, or as a stream where it is a great deal of Parquet."""

from __future__ import annotations

import glob
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

import rankmix as rx
from rankmix import io, present
from rankmix._base import checks
from rankmix._base.types import Unlisted
from rankmix.cli import terminal
from rankmix.cli.replacing import expanded
from rankmix.data.roles import IDS
from rankmix.data.scanning.files import files_under
from rankmix.data.source import Source
from rankmix.data.times import SwappableDateError, as_times
from rankmix.errors import cure, for_shell
from rankmix.io.several import Tasks, tasks_and_notes

#: Parquet with more rows than this is streamed.
STREAM_ROWS = 2_000_000
#: The reading options that a stream can follow.
_OF_CONTESTS = ("a", "b", "winner", "scores")
_PASSED_ON = (*_OF_CONTESTS, *IDS, "features", "unlisted", "items", "n_items")
STREAM_OPTIONS = {"column", "weight", *_PASSED_ON}
ROW = "row of the stream"
#: The first rows, which show which column is which.
SAMPLE_ROWS = 1000


def read(names: list[str], reading: dict[str, Any]) -> rx.Rankings:
    """Read a file into memory, or the parts of one, or several that each hold one voter's list."""
    paths = files(names)
    with terminal.progress("Reading"):
        return rx.read(paths, **reading)


def read_tasks(
    names: list[str], task: str | None, reading: dict[str, Any]
) -> tuple[Tasks, Unlisted | None]:
    """Read the tasks, with the notes as a paragraph, and what leaving an item out means."""
    if unused := sorted(reading.keys() & {"items", "n_items"}):
        raise rx.RankmixError(cure(f"{{{unused[0]}}} does not apply to many tasks; leave it out"))
    found = tasks_and_notes(files(names), **({"task": task} if task else {}) | reading)
    unlisted = reading.get("unlisted", "unseen" if "unlisted" in found.rows.columns else None)
    return found._replace(notes=_paragraph(found.notes)), unlisted


def facts(data: Source) -> dict[str, Any]:
    """Describe the data, for JSON."""
    return {
        "description": data.describe(),
        "n_rows": len(data),
        "n_items": data.n_items,
        "unlisted": data.unlisted,
        "streamed": isinstance(data, rx.Scan),
        "notes": data.notes,
    }


def note_lines(data: Source) -> list[str]:
    """Return a paragraph on how the file was read, and what that changed."""
    if not isinstance(data, rx.Scan):
        return _paragraph([present.in_nouns(note, data._nouns) for note in data.notes])
    reading = data._reading
    named = {"lists": reading.column, **(reading.contest or {})}
    named |= {role: getattr(reading.options, role) for role in (*IDS, "weight")}
    named["features"] = list(reading.options.features or ())
    used = ", ".join(f"{role} in {columns!r}" for role, columns in named.items() if columns)
    passes = "1 pass" if data.passes == 1 else f"{data.passes} passes"
    how = f"Streamed in {passes}, with the labels exactly as stored: {used}."
    return _paragraph([how, *data.notes])


def _paragraph(notes: list[str]) -> list[str]:
    return ["", "Reading:", *(f"  {for_shell(note)}" for note in notes)] if notes else []


def files(names: list[str]) -> list[str]:
    """Return the files that names stand for: themselves, a glob's, or the Parquet in a folder."""
    return [path for name in names for path in _expanded(expanded(name))]


def _expanded(name: str) -> list[str]:
    if Path(name).is_dir():
        if found := [str(path) for path in files_under(Path(name)) if _is_parquet(path.name)]:
            return found
        raise rx.RankmixError(
            f"{name} is a folder with no Parquet; name its files, as in {Path(name, '*.txt')}"
        )
    if name == "-" or os.path.lexists(name):
        return [name]
    return sorted(glob.glob(name, recursive=True)) or [name]  # noqa: PTH207, as it may be absolute


def _is_parquet(name: str) -> bool:
    return Path(name).suffix.lower() in (".parquet", ".pq")


def is_trec(name: str, reading: dict[str, Any]) -> bool:
    """Say whether a file is a TREC run. A pipe can be read only once, so it needs ``--format``."""
    if not Path(name).is_file() or _is_parquet(name):
        return reading.get("format") == "trec"
    return io.format_of(name, **reading) == "trec"


def are_tasks(names: list[str], reading: dict[str, Any]) -> bool:
    """Say whether several files hold many tasks, and not one voter's list each."""
    first, *rest = files(names)
    if not rest or (len(names) == 1 and _is_parquet(first)):
        return False
    return not Path(first).is_file() or io.has_tasks(first, **reading)


@dataclass(frozen=True)
class Stream:
    """Parquet files of lists or of contests, and the columns that `rankmix.read` would use."""

    paths: list[str]
    rows: pl.LazyFrame
    column: str
    voter: str | None
    weight: str | None
    task: str | None

    @classmethod
    def of(cls, paths: list[str], reading: dict[str, Any]) -> Stream:
        """Look at the first file's columns, or say why the files cannot be streamed."""
        if not all(map(_is_parquet, paths)):
            raise rx.RankmixError("only Parquet files can be streamed, or read several at a time")
        if extra := sorted(reading.keys() - STREAM_OPTIONS):
            raise rx.RankmixError(
                cure(f"a stream takes its lists as they are; leave out {{{extra[0]}}}")
            )
        try:
            first = pl.scan_parquet(paths[0], glob=False).head(SAMPLE_ROWS).collect()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise rx.RankmixError(f"cannot read {paths[0]}: {error}".splitlines()[0]) from None
        found = io.find_columns(first, **reading) or {}
        if (column := found.get("column")) is None:
            advice = "for contests, pass --a, --b and --winner"
            raise rx.RankmixError(f"{paths[0]} has no column of lists to stream; {advice}")
        if survey := found.get("survey_weight"):
            advice = cure("pass --no-stream, or {weight} if they count voters", weight=survey)
            raise rx.RankmixError(f"a stream cannot follow the weights in {survey!r}; " + advice)
        if found["weight"] is None and column == "ranking" and "weight" in first.columns:
            raise rx.RankmixError("a stream always counts by its 'weight'; leave out --weight")
        rows = pl.scan_parquet(paths, glob=False, hive_partitioning=False, extra_columns="ignore")
        return cls(paths, rows, column, found["voter"], found["weight"], found.get("task"))

    def is_large(self) -> bool:
        """Say whether the rows are too many to be worth holding. It reads only the metadata."""
        try:
            return bool(self.rows.select(pl.len()).collect().item() > STREAM_ROWS)
        except (pl.exceptions.PolarsError, OSError):
            return False

    def scan(self, reading: dict[str, Any], progress: terminal.Callback) -> rx.Scan:
        """Open the rankings."""
        options: dict[str, Any] = {"voter": self.voter, "task": self.task}
        options |= {k: reading[k] for k in _PASSED_ON if reading.get(k, "") != ""}
        kind = self.rows.collect_schema()[self.column]
        if "items" in options and getattr(kind, "inner", kind).is_integer():
            options["items"] = [_integer(label) for label in options["items"]]
        column = None if "a" in reading else self.column
        return rx.scan(self.paths, column, weight=self.weight, progress=progress, **options)

    def voters(self, fit: rx.Fit[rx.Model]) -> pl.LazyFrame:
        """Return a query for the columns of ``fit.voters``."""
        model, schema = fit.model, self.rows.collect_schema()
        if not schema[self.column].is_nested():
            raise rx.RankmixError("a stream of contests has no table of voters; pass --no-stream")
        lists: Any = pl.col(self.column).ranking  # type: ignore[attr-defined]
        has_ranks = self.column == "ranking" and "ranks" in schema
        shape = {"ranks": "ranks" if has_ranks else None, "unlisted": fit.data.unlisted}
        columns = {"log_prob": lists.log_prob(model, **shape)}
        if isinstance(fit, rx.ConcentricFit):
            columns["distance"] = lists.distance(model.consensus, **shape)
            columns["p_expert"] = lists.p_expert(model, **shape) if fit.has_experts else pl.lit(0.0)
        rows = self.rows if self.voter else self.rows.with_row_index(ROW)
        rows = rows.select(voter=pl.col(self.voter or ROW), **columns)
        if not isinstance(model, rx.ConcentricMallows) or len(model.thetas) != 2:
            return rows
        component = (pl.col("p_expert") < 0.5).cast(pl.Int64).alias("component")
        return rows.select("voter", "log_prob", component, "distance", "p_expert")


def _integer(label: str) -> int:
    try:
        return int(label)
    except ValueError:
        raise rx.RankmixError(f"--items holds {label!r}, but the file's are integers") from None


def stream_of(
    names: list[str], reading: dict[str, Any], asked: bool | None, obstacle: str | None
) -> Stream | None:
    """Decide whether to stream. `obstacle` is what the command needs all the rows in memory for."""
    paths = files(names)
    if asked or (asked is None and paths != names and all(map(_is_parquet, paths))):
        if obstacle:
            raise rx.RankmixError(f"{obstacle} needs all the rows in memory; pass --no-stream")
        return Stream.of(paths, reading)
    if asked is False or obstacle or len(paths) > 1:
        return None
    try:
        stream = Stream.of(paths, reading)
    except rx.RankmixError:
        return None
    return stream if stream.is_large() else None


def dates(given: pl.Series, order: str | None) -> pl.Series:
    """Read times from outside the data's file, with the day and month as ``--dates`` has them."""
    is_dmy = checks.choice(order.lower(), "dates", ("dmy", "mdy")) == "dmy" if order else None
    try:
        return as_times(given, is_dmy)
    except SwappableDateError as error:
        raise rx.RankmixError(f"{error}, or pass --dates dmy or --dates mdy") from None

"""`read_tasks`: rankings of many small tasks, each with its own items."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rankmix.data.rankings import Rankings, nest
from rankmix.errors import Message, RankmixError, cure, either, warn
from rankmix.io import questions, roles, trec
from rankmix.io.column import titles, without
from rankmix.io.contents import Source, name_of, naming
from rankmix.io.options import ELECTIONS, Options
from rankmix.io.reader import File, table_of
from rankmix.io.table import Table


def read_tasks(
    paths: File | Sequence[File],
    *,
    task: str | Sequence[str] | None = None,
    voter: str | None = None,
    ranking: str | None = None,
    item: str | None = None,
    rank: str | None = None,
    score: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    r"""Read files in which voters rank the items of many tasks, for `fit_panel` or `consensus_by`.

    Parameters
    ----------
    paths : path or list of paths
        TREC runs, or tables in any layout that `read` takes. In a run the task is the topic and
        the voter the run tag, and documents go by score, as trec_eval orders them.
    task, voter : str, optional
        The columns that say whose ranking of what a row is. They are found by their names. In a
        table with no voter column, the voter is the file's name, or for one file the row's number.
    ranking, item, rank, score : str, optional
        The column of lists, or the columns of a table with a row for each item.
    **options
        `read`'s other options. Spellings are not merged unless that is asked for. What cleaning
        drops from a ranking is reported in a warning.

    Returns
    -------
    polars.DataFrame
        The columns ``task``, ``voter`` and ``ranking``; with ties ``ranks``, and with weights
        ``weight``. Contests add ``unlisted``, which holds ``"unseen"``: pass it on as the keyword.

    Examples
    --------
    >>> import io
    >>> read_tasks(io.StringIO("prompt,judge,ranking\np1,ann,a > b\np2,ann,d > c\n")).rows()
    [('p1', 'ann', ['a', 'b']), ('p2', 'ann', ['d', 'c'])]
    """
    given = {"task": task, "voter": voter, "item": item, "rank": rank, "score": score}
    return tasks_and_notes(paths, **{"column": ranking, **given, **options})[0]


def tasks_and_notes(paths: File | Sequence[File], **options: Any) -> tuple[pl.DataFrame, list[str]]:
    """Return what `read_tasks` does, and the notes on how the files were read."""
    is_one = isinstance(paths, str | os.PathLike) or hasattr(paths, "read")
    files: list[Any] = [paths] if is_one else list(paths)  # type: ignore[arg-type]
    if not files:
        raise RankmixError("paths is empty; give at least one file")
    checked, frames, notes = Options(**{"merge_spellings": False, **options}), [], []
    for path in files:
        with naming(path):
            source = Source(path, checked)
            if source.format in ELECTIONS:
                advice = either("rankmix.read", "rankmix fit")
                raise RankmixError("it holds one task only; use " + advice)
            if source.format == "trec":
                frames.append(trec.lists(source.data).drop("line"))
                notes.append(
                    "Read as a TREC run, with a task for each topic and a voter for each tag."
                )
            else:
                table = table_of(source, checked)
                frame, own = _tasks(table, checked, name_of(path), is_one_of=len(files) > 1)
                frames.append(frame)
                notes += [*own, *source.notes]
    return _joined(frames, [name_of(path) for path in files]), list(dict.fromkeys(notes))


def has_tasks(path: File, **options: Any) -> bool:
    """Tell whether a file is a TREC run, or a table with a column that is named like a task."""
    checked = Options(**options)
    with naming(path):
        source = Source(path, checked)
    try:
        table = None if source.format in ELECTIONS else table_of(source, checked)
        return table is not None and bool(roles.tasks(table, table.columns, checked))
    except RankmixError:
        return False


def _tasks(
    table: Table, options: Options, name: str, is_one_of: bool
) -> tuple[pl.DataFrame, list[str]]:
    headed = [column for column in table.columns if column.role == "task"]
    tasks = roles.tasks(table, table.columns, options) or headed
    if not tasks:
        shown = titles(table.columns, 12)
        raise RankmixError(
            f"none of the columns {shown} plainly names the task; " + cure("pass {task}")
        )
    ids = [c for c in table.columns if c.role == "voter" and c.filled and c.name.lower() != "id"]
    voters = without(ids, tasks) if options.voter is None else table.named(options.voter, "voter")
    if len(voters) > 1:
        advice = cure("pass {voter} or another", voter=table.name_of(voters[0]))
        raise RankmixError(f"{titles(voters)} could each name the voter; " + advice)
    voter = table.name_of(table.complete(voters[0])) if voters else ""
    task = table.names_of(tasks) if options.task is None else options.task
    # Within a task, what a scored list leaves out is below it, as in a run.
    found = questions.read(
        table, options.but(task=task, voter=voter, unlisted=options.unlisted or "below")
    )
    if found.ballots.losses:
        warn(f"{name}: " + Message(" ").join(found.ballots.losses))
    data, stem = found.data, pl.lit(Path(name).stem)
    frame = pl.DataFrame({"task": data.tasks, "voter": data.voters, **lists_of(data)})
    if is_one_of and not voters:
        frame = frame.with_columns(voter=stem)
    if (data.weights != 1).any():
        frame = frame.with_columns(weight=data.weights)
    if found.ballots.verdict is not None or (
        options.is_written and found.ballots.unlisted == "unseen"
    ):
        frame = frame.with_columns(unlisted=pl.lit("unseen"))
    return frame, data.notes


def lists_of(data: Rankings) -> dict[str, pl.Series]:
    """Return the column ``ranking``, and with ties the column ``ranks``."""
    columns = {"ranking": nest(data._items.series.gather(data._core.codes()), data.lengths)}
    if (ranks := data._core.ranks()) is not None:
        columns["ranks"] = nest(pl.Series(ranks + 1), data.lengths)
    return columns


def _joined(frames: list[pl.DataFrame], names: list[str]) -> pl.DataFrame:
    """Stack the files, and tell apart voters of one name who rank one task in several."""
    if len(frames) == 1:
        return frames[0]
    if any("ranks" in frame.columns for frame in frames):
        places = pl.int_ranges(1, pl.col("ranking").list.len() + 1, dtype=pl.UInt32)
        frames = [f if "ranks" in f.columns else f.with_columns(ranks=places) for f in frames]
    stacked = pl.concat(frames, how="diagonal_relaxed").with_columns(
        pl.col("^weight$").fill_null(1)
    )
    files = pl.Series(np.repeat(np.arange(len(frames)), [len(frame) for frame in frames]))
    is_shared = (
        stacked.with_columns(file=files)
        .select(pl.col("file").n_unique().over("task", "voter").max().over("voter") > 1)
        .to_series()
    )
    if not is_shared.any():
        return stacked
    warn(
        f"several files have the voter {stacked['voter'].filter(is_shared)[0]!r} rank the same "
        "task; the file's name was added to tell them apart"
    )
    voters = stacked["voter"].cast(pl.String)
    told = voters + " (" + pl.Series(names).gather(files) + ")"
    return stacked.with_columns(voter=told.zip_with(is_shared, voters))

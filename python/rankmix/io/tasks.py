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
from rankmix.io import clean, questions, trec
from rankmix.io.contents import Source, name_of, naming
from rankmix.io.options import Options
from rankmix.io.reader import File, table_of
from rankmix.io.table import Column, Table, titles


def read_tasks(
    paths: File | Sequence[File],
    *,
    task: str | None = None,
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
        The columns ``task``, ``voter`` and ``ranking``; with ties, also ``ranks``. Contests
        between two items add ``unlisted``, which holds ``"unseen"``: pass that on as the keyword.

    Examples
    --------
    >>> import io
    >>> read_tasks(io.StringIO("prompt,judge,ranking\np1,ann,a > b\np2,ann,d > c\n")).rows()
    [('p1', 'ann', ['a', 'b']), ('p2', 'ann', ['d', 'c'])]
    """
    is_one = isinstance(paths, str | os.PathLike) or hasattr(paths, "read")
    files: list[Any] = [paths] if is_one else list(paths)  # type: ignore[arg-type]
    if not files:
        raise RankmixError("paths is empty; give at least one file")
    given = {"merge_spellings": False, "column": ranking, **options}
    checked = Options(item=item, rank=rank, score=score, **given)
    frames = []
    for path in files:
        with naming(path):
            source = Source(path, checked)
            if source.format in ("preflib", "blt"):
                raise RankmixError(
                    "it holds one task only; use " + either("rankmix.read", "rankmix fit")
                )
            if source.format == "trec":
                frames.append(trec.lists(source.data).drop("line"))
            else:
                table = table_of(source, checked)
                frames.append(_tasks(table, task, voter, checked, name_of(path), len(files) > 1))
    return _joined(frames, [name_of(path) for path in files])


def has_tasks(path: File, **options: Any) -> bool:
    """Tell whether a file is a TREC run, or a table with a column that is named like a task."""
    checked = Options(**options)
    with naming(path):
        source = Source(path, checked)
    try:
        is_table = source.format not in ("preflib", "blt")
        return is_table and _role(table_of(source, checked), None, "task") is not None
    except RankmixError:
        return False


def _role(table: Table, name: str | None, role: str) -> Column | None:
    if name is not None:
        return table.column(name, role) if name else None
    named = [column for column in table.columns if column.role == role and column.filled]
    named = [column for column in named if column.name.lower() != "id"]
    if len(named) > 1 and role == "voter":
        raise RankmixError(
            f"{titles(named)} could each name the voter; " + cure("pass {voter} with one")
        )
    return min(named, key=lambda column: not column.name.lower().endswith("id"), default=None)


def _tasks(
    table: Table, task: str | None, voter: str | None, options: Options, name: str, is_one_of: bool
) -> pl.DataFrame:
    tasks, voters = _role(table, task, "task"), _role(table, voter, "voter")
    if tasks is None:
        raise RankmixError(
            f"none of the columns {titles(table.columns, 12)} plainly names the task; "
            + cure("pass {task}")
        )
    ids = [tasks] if voters is None else [tasks, voters]
    question = questions.choose(table, questions.find(table, options, ids), options.question)
    ballots = question.read()
    data = clean.rankings(ballots, options)
    if ballots.losses:
        warn(f"{name}: " + Message(" ").join(ballots.losses))
    rows = np.arange(len(table)) if ballots.rows is None else ballots.rows.firsts
    for column in ids:
        if (is_blank := column.series().is_null()).any():
            raise RankmixError(
                f"{table.where(is_blank.arg_true()[0])} has nothing in column {column.title!r}; "
                "fill it in, or remove the row"
            )
    names = pl.repeat(Path(name).stem, len(rows), eager=True) if is_one_of else data.voters
    names = names if voters is None else voters.series().gather(rows)
    frame = pl.DataFrame({"task": tasks.series().gather(rows), "voter": names, **lists_of(data)})
    return frame.with_columns(unlisted=pl.lit("unseen")) if ballots.unlisted == "unseen" else frame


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
    stacked = pl.concat(frames, how="diagonal_relaxed")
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

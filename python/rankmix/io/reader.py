"""`read`: from a file to `Rankings`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from rankmix._base.types import Label, Unlisted
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure, some
from rankmix.io import (
    clean,
    delimited,
    elections,
    preflib,
    questions,
    records,
    roles,
    subsets,
    trec,
    words,
)
from rankmix.io.contents import Source, name_of, naming
from rankmix.io.marks import Ballots
from rankmix.io.options import ELECTIONS, VERDICTS, Options
from rankmix.io.table import Table
from rankmix.io.transpose import transposed
from rankmix.io.workbook import Workbook

File: TypeAlias = str | os.PathLike[str] | IO[Any]

_TABLE_OPTIONS = ("layout", "header", "a", "shown", *VERDICTS, *roles.Roles._fields)
_TYPED = {"trec": trec.table, "parquet": records.read_parquet, "spss": records.read_spss}


def read(
    path: File,
    *,
    layout: Literal["lists", "ranks", "places", "long"] | None = None,
    question: str | int | None = None,
    columns: Sequence[str | int] | None = None,
    column: str | None = None,
    items: Iterable[Label] | None = None,
    n_items: int | None = None,
    voter: str | Iterable[Any] | None = None,
    weight: str | Iterable[float] | None = None,
    unlisted: Unlisted | None = None,
    best: str | None = None,
    item: str | None = None,
    rank: str | None = None,
    score: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
    header: int | None = None,
    transpose: bool = False,
    list_separator: str | None = None,
    missing: Sequence[str] | None = None,
    skipped: Literal["close", "stop", "stop-at-two", "error"] = "close",
    overvotes: Literal["tie", "skip", "stop", "error"] = "tie",
    repeats: Literal["first", "error"] = "first",
    write_ins: Literal["keep", "merge", "drop", "error"] = "keep",
    merge_spellings: bool = True,
    a: str | None = None,
    b: str | None = None,
    winner: str | None = None,
    scores: Sequence[str] | None = None,
    counts: Sequence[str] | None = None,
    shown: Sequence[str] | None = None,
    ranks: Sequence[str] | None = None,
    worst: str | None = None,
    task: str | Iterable[Any] | None = None,
    traits: str | Sequence[str] | None = None,
    survey_weight: str | Iterable[float] | None = None,
    features: Iterable[str] | Mapping[str, Any] | None = None,
) -> Rankings:
    r"""Read rankings from a survey export, a table or a file of ballots.

    The format, the layout and the columns are found from the file. Where it could be read in two
    ways, a `RankmixError` gives the options for each. The result's ``notes`` say how the file was
    understood, and then count all that reading changed.

    Parameters
    ----------
    path : path, ``"-"`` for standard input, or an open file
        CSV, TSV, xlsx, Parquet, JSON, JSON Lines, SPSS, PrefLib, BLT, ABIF or a TREC run;
        gzipped or not.
    layout : {"lists", "ranks", "places", "long"}, optional
        A list in a cell; a column for each item; a column for each place; a row for each voter and
        item.
    question : str or int, optional
        Which of several ranking questions: part of its name, or its number from 1. Also a topic of
        a TREC run, or a value in a table's task column.
    columns, column : optional
        The columns of ranks or of places (best first), or the column of lists. Here and below, a
        column is given by its name or its number from 1.
    items, n_items, unlisted : optional
        As for `Rankings`. By default lists are top-k, with a warning if they do not seem so.
    voter, weight : column name or sequence, optional
        Each row's id, and how many voters it stands for. ``""`` means that there is no such column.
    task, traits, survey_weight, features : optional
        As for `Rankings`. A column named like a task is kept as one, unless `task` is ``""``.
    a, b, winner, scores, counts : optional
        The columns of contests, as for `Rankings.from_pairs`.
    shown, ranks, worst : optional
        The columns of screens, as for `Rankings.from_shown`.
    best : str, optional
        ``"low"`` for ranks or ``"high"`` for scores; or with `shown`, the column of the best.
    item, rank, score : str, optional
        The columns of the long layout.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    separator, list_separator, encoding : str, optional
        What stands between cells, and between the items in a cell; the text's encoding.
    format : str, optional
        ``csv``, ``tsv``, ``xlsx``, ``parquet``, ``json``, ``jsonl``, ``spss``, ``preflib``,
        ``blt``, ``abif`` or ``trec``.
    header : int, optional
        How many rows the header has; 0 for none.
    transpose : bool
        Each voter has a column, not a row.
    missing : list of str, optional
        Cells that mean "no answer", beside ``NA``, ``skipped``, ``undervote`` and the like.
    skipped : {"close", "stop", "stop-at-two", "error"}
        At a skipped rank, move later choices up, or end the ranking (or only at two in a row).
    overvotes : {"tie", "skip", "stop", "error"}
        Tie the items that share a rank, pass over that rank, or end the ranking there.
    repeats : {"first", "error"}
        An item that is ranked twice keeps its best rank.
    write_ins : {"keep", "merge", "drop", "error"}
        Keep labels such as ``Write-in 2`` as items, make them one item, or leave them out.
    merge_spellings : bool
        Merge labels that differ only in case or spacing, unless one row has both.

    Examples
    --------
    >>> import io
    >>> data = read(io.StringIO("id;Tea;Milk;Cola\n1;2nd;1st;\n2;1st;3rd;2nd\n"))
    >>> data.to_lists()
    [['Milk', 'Tea'], ['Tea', 'Cola', 'Milk']]
    >>> print(data.notes[0])
    Read as CSV with semicolons, with a column for each item, holding ranks (lowest is best):
    the 3 columns 'Tea' to 'Cola'; voters are named in 'id'.
    """
    options = Options(**{name: value for name, value in locals().items() if name != "path"})
    with naming(path):
        data, ballots, _ = _understood(Source(path, options), options)
    return subsets.flagged(data, options.unlisted or ballots.unlisted, name_of(path))


class Examined(NamedTuple):
    """What `examine` returns."""

    data: Rankings
    #: The rows seem to be an election's ballots.
    are_ballots: bool


def examine(path: File, **options: Any) -> Examined:
    """Read a file as `read` does, and also take the columns that seem to describe a survey.

    A trait is a spare column with one value for each voter, which is a number or has at most 12
    levels. A survey weight is a column named like a weight that holds fractions. Lists that look
    like subsets get no warning.
    """
    checked = Options(**options)
    with naming(path):
        source = Source(path, checked)
        data, ballots, found = _understood(source, checked)
        if (
            found
            and (found.roles.voter or not ballots.verdict or data.lengths.max() > 2)
            and (likely := roles.likely(found.table, found.spare, found.roles, checked))
        ):
            notes = [
                f"No option named the {name.replace('_', ' ')}; "
                + cure(f"{{{name}}} takes none.", **{name: ""})
                for name in likely
            ]
            with suppress(RankmixError):
                data = clean.noted(_understood(source, checked.but(**likely))[0], notes)
    names = [*(c.name for c in found.table.columns[:200]), *ballots.labels[:500]] if found else []
    is_counted = data.weights.max() > 1 and data.weights.sum() >= 100 and not data.is_survey
    is_poll = is_counted and data.unlisted == "below" and bool(np.ptp(data.lengths) > 1)
    is_named = source.format in ("blt", "abif") or any(map(words.OF_BALLOTS.search, names))
    return Examined(data, bool(is_poll or is_named))


def _understood(
    source: Source, options: Options
) -> tuple[Rankings, Ballots, questions.Understood | None]:
    if source.format in (*ELECTIONS, "trec"):
        ballots = _ballots(source, options)
        return clean.noted(clean.rankings(ballots, options), source.notes), ballots, None
    found = questions.read(table_of(source, options), options)
    return clean.noted(found.data, source.notes), found.ballots, found


def _ballots(source: Source, options: Options) -> Ballots:
    if given := [name for name in _TABLE_OPTIONS if getattr(options, name) is not None]:
        raise RankmixError(
            cure(f"a {source.format} file has no columns; leave out {{{given[0]}}} and the like, ")
            + cure("or pass {format} if it is a table", format="csv")
        )
    if source.format == "trec":
        return trec.read(source.data, options.question)
    if source.format == "blt":
        return elections.read_blt(source.data)
    if source.format == "abif":
        return elections.read_abif(source.data)
    return preflib.read_preflib(source.data, source.suffix)


def table_of(source: Source, options: Options) -> Table:
    """Read a file of any format that is a table."""
    if source.format == "xlsx":
        table = _sheet(Workbook(source.data), options)
    elif source.format in ("csv", "tsv"):
        table = delimited.read(source.data, options)
    elif source.format in _TYPED:
        table = _TYPED[source.format](source.data)
    else:
        table = records.read_json(source.data, by_line=source.format == "jsonl")
    if not len(table) or not table.columns:
        raise RankmixError("there are no rows; give at least one ranking")
    return transposed(table, options) if options.transpose else table


def _sheet(workbook: Workbook, options: Options) -> Table:
    """Return the sheet that was asked for, or the only one that holds rankings."""
    tables: dict[str, tuple[int, Table]] = {}
    faults = []
    for name in workbook.chosen(options.sheet):
        try:
            if (table := workbook.table(name, options)) is not None:
                tables[name] = -2, table
                turned = transposed(table, options) if options.transpose else table
                found = questions.find(turned, options)
                tables[name] = max((question.evidence for question in found), default=-1), table
        except RankmixError as fault:
            faults.append(fault)
    if not tables:
        raise faults[0] if faults else RankmixError("every sheet is empty; give one with rankings")
    most = max(evidence for evidence, _ in tables.values())
    names = [name for name, (evidence, _) in tables.items() if evidence == most]
    if len(names) > 1 and most > 0:
        raise RankmixError(
            f"the sheets {some(names, 12)} all hold rankings; "
            + cure("pass {sheet} or another", sheet=names[0])
        )
    return max((tables[name][1] for name in names), key=len)


def format_of(path: File, **options: Any) -> str:
    """Return the format that `read` takes a file for, such as ``"csv"`` or ``"trec"``."""
    with naming(path):
        return Source(path, Options(**options)).format


def find_columns(frame: pl.DataFrame, **options: Any) -> dict[str, str | None] | None:
    """Return the ``column``, ``voter`` and ``weight`` that `read` would take from a frame's file.

    A ``task`` is added if there is one. The first few rows are enough. The result is None unless
    the rankings are a list column, or contests whose sides are named: then ``column`` is the first
    side's.
    """
    table, checked = Table.of(frame, "table", "row"), Options(**options)
    checked = questions.as_written(table, checked)
    question = questions.choose(table, questions.find(table, checked), checked)
    if not question.columns[0].is_list and checked.a is None:
        return None
    found = roles.find(table, [*question.columns], checked, None)
    names = dict(zip(table.columns, frame.columns, strict=True))
    used = {"column": question.columns, "voter": found.voter, "weight": found.weight}
    used |= {"task": found.task} if found.task else {}
    return {role: names[columns[0]] if columns else None for role, columns in used.items()}


def read_table(path: File, **options: Any) -> pl.DataFrame:
    """Read any file that `read` takes as a polars frame, with the same decoding and repair.

    The options are `read`'s ``sheet``, ``separator``, ``encoding``, ``format``, ``header`` and
    ``transpose``. Text columns that hold only numbers become numbers, and empty cells are null.
    PrefLib, BLT and ABIF files come as `Rankings.to_polars` gives them.
    """
    checked = Options(**options)
    with naming(path):
        source = Source(path, checked)
        if source.format in ELECTIONS:
            return _understood(source, checked)[0].to_polars()
        columns: dict[str, pl.Series] = {}
        for number, column in enumerate(table_of(source, checked).columns, 1):
            name = re.sub(f"^'(?={words.FORMULA})", "", column.name) or f"column {number}"
            while name in columns:
                name = f"{name} ({number})"
            columns[name] = column.series(is_data=True)
        return pl.DataFrame(columns)

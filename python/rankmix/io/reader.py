"""From a file of any format to its table, or to its `Rankings`."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import IO, Any, TypeAlias

import polars as pl

from rankmix.data.ballots import is_a_vote
from rankmix.data.rankings import Rankings
from rankmix.data.roles import ROLES
from rankmix.errors import RankmixError, cure, some
from rankmix.io import (
    clean,
    delimited,
    elections,
    pgn,
    preflib,
    questions,
    records,
    roles,
    trec,
    words,
)
from rankmix.io.contents import Source, naming
from rankmix.io.marks import Ballots
from rankmix.io.nouns import nouns_of
from rankmix.io.options import ELECTIONS, VERDICTS, Options
from rankmix.io.reshaping import reshaped
from rankmix.io.table import Table
from rankmix.io.transpose import transposed
from rankmix.io.workbook import Workbook

File: TypeAlias = str | os.PathLike[str] | IO[Any]

_TABLE_OPTIONS = ("layout", "header", "a", "shown", *VERDICTS, *ROLES)
_TYPED = {"trec": trec.table, "pgn": pgn.table, "spss": records.read_spss}


def understood(source: Source, options: Options) -> tuple[Rankings, str | None]:
    """Return a file's rankings, and what it says that leaving an item out means."""
    if source.format not in (*ELECTIONS, "trec"):
        return of_table(table_of(source, options), source.notes, options)
    ballots = _ballots(source, options)
    is_named = source.format not in ("preflib", "trec")
    return of_ballots(ballots, source.notes, options, is_named=is_named), ballots.unlisted


def of_ballots(
    ballots: Ballots, notes: list[str], options: Options, *, is_named: bool = False
) -> Rankings:
    """Clean the ballots of a format that has no columns."""
    return _finished(clean.rankings(ballots, options), notes, is_named=is_named)


def of_table(table: Table, notes: list[str], options: Options) -> tuple[Rankings, str | None]:
    """Read a table, as `understood` does a file."""
    data, ballots = questions.read(table, options)
    names = [*(column.name for column in table.columns[:200]), *ballots.labels[:500]]
    is_named = ballots.verdict is None and any(map(words.OF_BALLOTS.search, names))
    return _finished(data, notes, is_named=is_named, nouns=nouns_of(table, data)), ballots.unlisted


def _finished(
    data: Rankings, notes: list[str], *, is_named: bool, nouns: dict[str, str] | None = None
) -> Rankings:
    """Add the notes on the text, and say if the rows are ballots: by name, or as a large poll."""
    rows = replace(data._facts, are_ballots=is_named or is_a_vote(data), nouns=nouns)
    first, *rest = data.notes
    return data._wrap(data._core, data._items, rows, [first, *notes, *rest])


def _ballots(source: Source, options: Options) -> Ballots:
    if given := [name for name in _TABLE_OPTIONS if getattr(options, name) is not None]:
        raise RankmixError(
            cure(f"a {source.format} file has no columns; leave out {{{given[0]}}} and the like, ")
            + cure("or pass {format} if it is a table", format="csv")
        )
    if source.format == "trec":
        return trec.read([source.data], options.question)
    if source.format == "blt":
        return elections.read_blt(source.data)
    if source.format == "cef":
        return elections.read_cef(source.data)
    if source.format == "abif":
        return elections.read_abif(source.data)
    return preflib.read_preflib(source.data, source.suffix)


def table_of(source: Source, options: Options) -> Table:
    """Read a file of any format that is a table."""
    if source.frame is not None:
        table = records.read_frame(source.frame, options)
    elif source.format == "parquet":
        table = records.read_parquet(source.data, options)
    elif source.format == "xlsx":
        table = _sheet(Workbook(source.data), options)
    elif source.format in ("csv", "tsv"):
        table = delimited.read(source.data, options)
    elif source.format in _TYPED:
        table = _TYPED[source.format](source.data)
    else:
        table = records.read_json(source, options)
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
                found = questions.find(*reshaped(turned, options))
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

    A ``task`` and a ``survey_weight`` are added if there are any. The first few rows are enough.
    The result is None unless the rankings are a list column, or contests whose sides are named:
    then ``column`` is the first side's.
    """
    table, checked = Table.of(frame, "table", "row"), Options(**options)
    checked = questions.as_written(table, checked)
    question = questions.choose(table, questions.find(table, checked), checked)
    if not question.columns[0].is_list and checked.a is None:
        return None
    found = roles.find(table, [*question.columns], checked, None)
    names = dict(zip(table.columns, frame.columns, strict=True))
    used = {"column": question.columns, "voter": found["voter"], "weight": found["weight"]}
    used |= {role: found[role] for role in ("task", "survey_weight") if found[role]}
    return {role: names[columns[0]] if columns else None for role, columns in used.items()}


def read_table(path: File, **options: Any) -> pl.DataFrame:
    """Read any file that `read` takes as a polars frame, with the same decoding and repair.

    The options are `read`'s ``sheet``, ``separator``, ``encoding``, ``format``, ``header`` and
    ``transpose``. Text columns that hold only numbers become numbers, and empty cells are null.
    Files of ballots such as PrefLib's come as `Rankings.to_polars` gives them.
    """
    checked = Options(**options)
    with naming(path):
        source = Source(path, checked)
        if source.format in ELECTIONS:
            return understood(source, checked)[0].to_polars()
        columns: dict[str, pl.Series] = {}
        for number, column in enumerate(
            table_of(source, checked.but(finds_exports=False)).columns, 1
        ):
            name = re.sub(f"^'(?={words.FORMULA})", "", column.name) or f"column {number}"
            while name in columns:
                name = f"{name} ({number})"
            columns[name] = column.series(is_data=True)
        return pl.DataFrame(columns)

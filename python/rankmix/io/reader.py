"""`read`: from a file to `Rankings`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any, Literal, TypeAlias

import polars as pl

from rankmix._base.types import Label, Unlisted
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure, some
from rankmix.io import clean, delimited, elections, header, questions, records, subsets, trec, words
from rankmix.io.contents import Source, name_of, naming
from rankmix.io.marks import Ballots
from rankmix.io.options import Options
from rankmix.io.table import Column, Table
from rankmix.io.workbook import Workbook

File: TypeAlias = str | os.PathLike[str] | IO[Any]

_TABLE_OPTIONS = ("layout", "columns", "voter", "weight", "best", "header")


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
    best: Literal["low", "high"] | None = None,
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
) -> Rankings:
    r"""Read rankings from a survey export, a table or a file of ballots.

    The format, the layout and the columns are found from the file. Where it could be read in two
    ways, a `RankmixError` gives the option to pass. The result's ``notes`` say how the file was
    understood, and then count all that reading changed.

    Parameters
    ----------
    path : path, ``"-"`` for standard input, or an open file
        CSV, TSV, xlsx, Parquet, JSON, JSON Lines, PrefLib, BLT or a TREC run; gzipped or not.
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
    best : {"low", "high"}, optional
        Whether the numbers are ranks or scores.
    item, rank, score : str, optional
        The columns of the long layout.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    separator, list_separator, encoding : str, optional
        What stands between cells, and between the items in a cell; the text's encoding.
    format : {"csv", "tsv", "xlsx", "parquet", "json", "jsonl", "preflib", "blt", "trec"}, optional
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
        source = Source(path, options)
        ballots = ballots_of(source, options)
        ballots.notes[1:1] = source.notes
        data = clean.rankings(ballots, options)
    return subsets.flagged(data, options.unlisted or ballots.unlisted, name_of(path))


def ballots_of(source: Source, options: Options) -> Ballots:
    """Read the marks in a file of any format."""
    if source.format not in ("preflib", "blt", "trec"):
        return questions.read(table_of(source, options), options)
    if given := [name for name in _TABLE_OPTIONS if getattr(options, name) is not None]:
        raise RankmixError(
            cure(
                f"a {source.format} file has no columns; leave out {{{given[0]}}} and the "
                "like, or pass {format} if it is a table",
                format="csv",
            )
        )
    if source.format == "trec":
        return trec.read(source.data, options.question)
    if source.format == "blt":
        return elections.read_blt(source.data)
    return elections.read_preflib(source.data, source.suffix)


def table_of(source: Source, options: Options) -> Table:
    """Read a file of any format that is a table."""
    if source.format == "xlsx":
        return _sheet(Workbook(source.data), options)
    if source.format in ("csv", "tsv"):
        return delimited.read(source.data, options)
    if source.format == "trec":
        return trec.table(source.data)
    if source.format == "parquet":
        table = records.read_parquet(source.data)
    else:
        table = records.read_json(source.data, by_line=source.format == "jsonl")
    if not len(table) or not table.columns:
        raise RankmixError("there are no rows; give at least one ranking")
    return header.transposed(table) if options.transpose else table


def _sheet(workbook: Workbook, options: Options) -> Table:
    """Return the sheet that was asked for, or the only one that holds rankings."""
    tables: dict[str, tuple[int, Table]] = {}
    faults = []
    for name in workbook.chosen(options.sheet):
        try:
            if (table := workbook.table(name, options)) is not None:
                tables[name] = -2, table
                found = questions.find(table, options)
                tables[name] = max((question.evidence for question in found), default=-1), table
        except RankmixError as fault:
            faults.append(fault)
    if not tables:
        raise faults[0] if faults else RankmixError("every sheet is empty; give one with rankings")
    most = max(evidence for evidence, _ in tables.values())
    names = [name for name, (evidence, _) in tables.items() if evidence == most]
    if len(names) > 1 and most > 0:
        raise RankmixError(
            f"the sheets {some(names, 12)} all hold rankings; " + cure("pass {sheet} with one")
        )
    return max((tables[name][1] for name in names), key=len)


def format_of(path: File, **options: Any) -> str:
    """Return the format that `read` takes a file for, such as ``"csv"`` or ``"trec"``."""
    with naming(path):
        return Source(path, Options(**options)).format


def find_columns(frame: pl.DataFrame, **options: Any) -> dict[str, str | None] | None:
    """Return the ``column``, ``voter`` and ``weight`` that `read` would take from a frame's file.

    The first few rows are enough. The result is None unless the rankings are a list column.
    """
    table, checked = Table.of(frame, "table", "row"), Options(**options)
    question = questions.choose(table, questions.find(table, checked), checked.question)
    found = {
        "column": question.columns[0],
        "voter": questions.voter_column(table, question, checked),
        "weight": questions.weight_column(table, question, checked),
    }
    if not question.columns[0].is_list:
        return None
    names = dict(zip(table.columns, frame.columns, strict=True))
    return {role: names[column] if column else None for role, column in found.items()}


def read_table(path: File, **options: Any) -> pl.DataFrame:
    """Read any file that `read` takes as a polars frame, with the same decoding and repair.

    The options are `read`'s ``sheet``, ``separator``, ``encoding``, ``format``, ``header`` and
    ``transpose``. Text columns that hold only numbers become numbers, and empty cells are null.
    PrefLib and BLT files come as `Rankings.to_polars` gives them.
    """
    checked = Options(**options)
    with naming(path):
        source = Source(path, checked)
        if source.format in ("preflib", "blt"):
            return clean.rankings(ballots_of(source, checked), checked).to_polars()
        columns: dict[str, pl.Series] = {}
        for number, column in enumerate(table_of(source, checked).columns, 1):
            name = re.sub(f"^'(?={words.FORMULA})", "", column.name) or f"column {number}"
            while name in columns:
                name = f"{name} ({number})"
            columns[name] = _with_floats(column)
        return pl.DataFrame(columns)


def _with_floats(column: Column) -> pl.Series:
    series = column.series()
    if column.typed is not None or series.dtype != pl.String:
        return series
    known = series.set(series.is_in(["NA", "N/A", "#N/A", "null", "NULL"]), None)
    floats = known.str.replace(",", ".").cast(pl.Float64, strict=False)
    is_code = known.str.contains(r"^0\d|^\d{16}|,\d{3}$").any()
    return floats if floats.null_count() == known.null_count() and not is_code else series

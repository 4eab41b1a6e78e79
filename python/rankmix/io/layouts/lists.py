"""A ranking in one cell: a list column, or text such as ``a > b = c``, ``a;b`` or ``["a"]``."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections import Counter
from functools import partial
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from rankmix.data import flat
from rankmix.data.encode import as_labels, encode
from rankmix.data.items import MISSING
from rankmix.errors import RankmixError, RowError, cure, warn
from rankmix.io import marks, words
from rankmix.io.layouts.question import (
    ASKS_FOR_ORDER,
    RUNS_UPWARD,
    Evidence,
    Question,
    is_aside,
    share_distinct,
)
from rankmix.io.marks import Ballots, Marks
from rankmix.io.options import Options
from rankmix.io.table import Column, Table, pack

#: In order of preference: a label may hold a comma, but hardly an arrow.
_SEPARATORS = ("->", "=>", "→", "≻", ">>", ">", "\n", "\t", ";", "|", ",")
_SPACED = " > "
_ARROWS = (*_SEPARATORS[:6], _SPACED)
#: Stands in for a separator of several bytes.
_UNIT = "\x1f"


class Syntax(NamedTuple):
    """How a column's lists are written."""

    separator: str
    brackets: bool = False


def find(table: Table, columns: list[Column], options: Options) -> list[Question]:
    """Return a question for each column that may hold lists."""
    if options.column is not None:
        columns = [table.column(options.column, "column")]
    names = {column.name for column in columns}
    questions = []
    for column in columns:
        is_beside = column.name in ("ranks", "items") and "ranking" in names
        if options.column is None and (is_beside or is_aside(column) or column.name == "items"):
            continue
        if question := _question(table, column, options):
            questions.append(question)
    return questions


def _question(table: Table, column: Column, options: Options) -> Question | None:
    is_named = column.role in ("rank", "list") or bool(ASKS_FOR_ORDER.search(column.name))
    is_chosen = options.column is not None or (
        options.layout == "lists" and len(table.columns) == 1
    )
    if column.is_list:
        record, field = words.split_heading(column.name)
        if record and not (is_named or is_chosen) and words.role(field) != "item":
            return None  # Such as the role in each of a conversation's messages.
        evidence, syntax = Evidence.SURE if is_named else Evidence.LIKELY, None
    else:
        is_plain = is_chosen or column.role in ("rank", "list")
        syntax = _syntax(column, options, is_plain=is_plain)
        if syntax is None:
            return None
        judged = _evidence(column, syntax, is_named=is_named, is_alone=len(table.columns) == 1)
        if judged is None and not is_chosen:
            return None
        evidence = judged or Evidence.DOUBTFUL
    doubt = (
        f"column {column.title!r} holds lists, but they never disagree on an order, as with boxes "
        f"that were ticked; " + cure("if they are rankings, pass {column}", column=column.name)
    )
    if options.layout is None and _are_rank_vectors(column, syntax):
        evidence = Evidence.DOUBTFUL
        doubt = (
            f"column {column.title!r} holds lists of the numbers 1 to n, which could be items, "
            "best first, or each item's rank; give each item a column, or "
            + cure("pass {layout} if they are items", layout="lists")
        )
    elif not is_chosen and RUNS_UPWARD.search(f"{column.above} {column.name}"):
        evidence = Evidence.DOUBTFUL
        doubt = (
            f"the heading {column.title!r} suggests that its lists run from worst to best; "
            + cure("reverse them, or pass {column} if they run best first", column=column.name)
        )
    elif is_chosen or options.layout == "lists":
        evidence = max(evidence, Evidence.LIKELY)
    read = partial(_read, table, column, syntax)
    return Question(column.name, "lists", [column], evidence, read, doubt)


def _are_rank_vectors(column: Column, syntax: Syntax | None) -> bool:
    if column.name.lower() != "ranks":
        return False
    if syntax is None:
        return column.lists_numbers
    return all(entry.isdecimal() for row in _sampled(column, syntax) for entry in row)


def _syntax(column: Column, options: Options, *, is_plain: bool) -> Syntax | None:
    """Tell how lists are written. With `is_plain` they are known to be lists, however short."""
    cells = column.filled
    if not cells or (column.is_numeric and not is_plain and "," not in "".join(cells)):
        return None
    wrapped = [cell for cell in cells if re.fullmatch(r"\[.*\]|c?\(.*\)", cell, re.DOTALL)]
    if len(wrapped) > 0.8 * len(cells) and not any(
        " > " in re.sub(_QUOTED, "", c) for c in wrapped
    ):
        bare = "".join(re.sub(_QUOTED, "", cell) for cell in wrapped)
        found = next(
            (s for s in ",;" if s in bare), " " if re.search(r"['\"\d]", "".join(wrapped)) else ","
        )
        return Syntax(options.list_separator or found, brackets=True)
    if options.list_separator is not None:
        return Syntax(options.list_separator)
    shares = {s: sum(s in cell for cell in cells) / len(cells) for s in _SEPARATORS}
    for separator in _SEPARATORS:
        if shares[separator] > max(shares.values()) / 2 or (
            shares[separator] and separator != "," and _splits_well(cells, separator)
        ):
            return Syntax(_SPACED if separator == ">" and _labels_hold_arrows(cells) else separator)
    if not is_plain or (column.is_numeric and options.column is None):
        return None
    for separator in (" - ", "/", " ", "-"):
        if _splits_well(cells, separator) and _disagree(_sampled(column, Syntax(separator))):
            return Syntax(separator)
    return Syntax(">")


_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")


def _splits_well(cells: list[str], separator: str) -> bool:
    """Tell whether splitting gives parts that come again in other cells."""
    lists = [[part.strip() for part in cell.split(separator)] for cell in set(cells)]
    counts = Counter(part for parts in lists for part in set(parts))
    parts = [part for row in lists if len(row) > 1 for part in row if part]
    return bool(parts) and sum(counts[part] > 1 for part in parts) >= 0.7 * len(parts)


def _labels_hold_arrows(cells: list[str]) -> bool:
    """Tell ``age >65 > age 18`` from careless spacing: the label comes again in other lists."""
    lists = [set(map(str.strip, cell.split(_SPACED))) for cell in set(cells) if '"' not in cell]
    counts = Counter(part for parts in lists for part in parts if ">" in part)
    return bool(counts) and min(counts.values()) > 1


def _split(values: np.ndarray, packed: bytes, syntax: Syntax) -> marks.Split:
    separator = syntax.separator
    tie = "=" if separator in _ARROWS else None
    if len(separator.encode()) > 1:
        unit = separator.replace(separator.strip(), _UNIT)
        packed, separator = packed.replace(separator.encode(), unit.encode()), _UNIT
    if tie and b"~" in packed:
        packed = packed.replace(b" ~ ", b" = ")
    if tie and b"=" in packed and _equals_is_in_labels(packed, separator):
        packed, tie = packed.replace(b" = ", b"\x1e"), "\x1e"
    return marks.split(values, packed, separator, tie, brackets=syntax.brackets)


def _equals_is_in_labels(packed: bytes, separator: str) -> bool:
    """Tell ``a > n=2 > =b`` from ``a>b=c``: a tie is spaced as the separator is."""
    return f" {separator} ".encode() in packed or not re.search(rb"[^\0>']=[^\0>]", packed)


def _sampled(column: Column, syntax: Syntax) -> list[list[str]]:
    cells = pl.Series(column.filled, dtype=pl.String)
    found = _split(np.arange(len(cells), dtype=np.uint32), pack(cells), syntax)
    entries = found.labels.str.to_lowercase().gather(found.marks.labels).to_list()
    assert found.marks.starts is not None
    return [entries[start:end] for start, end in pairwise(found.marks.starts.tolist())]


def _disagree(lists: list[list[str]]) -> bool:
    pairs = {pair for entries in lists for pair in combinations(entries[:12], 2)}
    return any(a != b and (b, a) in pairs for a, b in pairs)


def _evidence(column: Column, syntax: Syntax, *, is_named: bool, is_alone: bool) -> Evidence | None:
    lists = _sampled(column, syntax)
    is_declared = column.role in ("rank", "list")
    if is_declared or (syntax.separator in _ARROWS and share_distinct(lists) >= 0.5 and is_named):
        return Evidence.SURE
    counts = Counter(entry for entries in lists for entry in set(entries))
    recurring = sum(count for count in counts.values() if count > 1) / max(counts.total(), 1)
    if share_distinct(lists) < 0.5 or (recurring < 0.5 and len(lists) > 1):
        return Evidence.LIKELY if syntax.brackets and is_named else None
    is_complete = sum(len(entries) == len(counts) for entries in lists) >= 0.9 * len(lists)
    if syntax.separator in _ARROWS or (_disagree(lists) and (is_named or is_complete)):
        return Evidence.SURE
    if _disagree(lists) or syntax.brackets or is_alone or (is_complete and len(counts) > 2):
        return Evidence.LIKELY
    is_one_label = len({tuple(entries) for entries in lists if len(entries) > 1}) < 2
    if is_named and syntax.separator != ",":
        return Evidence.LIKELY
    return None if is_one_label and not is_named else Evidence.DOUBTFUL


def _read(table: Table, column: Column, syntax: Syntax | None) -> Ballots:
    if syntax is None:
        ballots = read_typed(table, column)
        ballots.notes.append(f"a list in each cell of column {column.title!r}, best first")
        return ballots
    _check_notation(column)
    found = _split(column.codes, column.packed, syntax)
    if len(found.broken):
        row = int(np.argmax(np.isin(column.codes, found.broken)))
        raise RankmixError(
            f"{table.where(row)} holds {column.cells([row])[0]!r:.80}, whose brackets or quotes do "
            "not close, or nest deeper than a tie in a list; mend it"
        )
    is_quoted = found.labels.str.contains(
        r"""(?s)^(".*"|'.*')$""" if syntax.brackets else '(?s)^".*"$'
    )
    labels, are_text = found.labels, syntax.brackets and is_quoted.any()
    if are_text:
        labels = labels.set(labels.is_in(["null", "None", "nan", "NaN", "NA"]), "")
    if is_quoted.any():
        quoted = is_quoted.arg_true()
        labels = labels.scatter(quoted, [_unquote(label) for label in labels.gather(quoted)])
    plain = labels.str.replace(r"^\d+[.):] +", "")
    if ((plain != labels) | (labels == "")).all() and plain.is_duplicated().any():
        labels = plain  # The entries are numbered, as in "1. tea, 2. milk".
    between = "" if syntax.brackets else f", with {syntax.separator!r} between items"
    note = f"a list in each cell of column {column.title!r}, best first{between}"
    read = found.marks._replace(ranks=_ranks_beside(table, column, found.marks))
    ballots = Ballots([read], labels, table.where, [note], are_text=are_text)
    if syntax.separator == "," and not syntax.brackets and not is_quoted.any():
        _check_commas(column, syntax)
    _check_labels(column, labels.filter(~is_quoted))
    return ballots


def _check_labels(column: Column, labels: pl.Series) -> None:
    """Warn of a label that is other labels run together, or one with a name or a count attached."""
    suspects = labels.filter(labels.str.contains(r"[,;|>*]|: ")).head(1000)
    known = set(labels) - {""} if len(suspects) else set()
    for label in suspects:
        parts = [part.strip() for part in re.split("[,;|>]", label)]
        bare = re.sub(r"^[^:]+: +| *\* *\d+$", "", label)
        if (len(parts) > 1 and known.issuperset(parts)) or (bare != label and bare in known):
            warn(
                f"in column {column.title!r}, {label!r:.80} was read as one item, though it holds "
                "another's label; write every list with one separator, and give voters' names "
                "and counts columns of their own"
            )
            return


def _check_notation(column: Column) -> None:
    """Refuse the ways of writing a ranking that would be cut into wrong labels."""
    for cell in column.filled:
        is_reversed = re.search(r" < |\w<\w+<\w", cell) and not re.search("[>;,|]", cell)
        if is_reversed or " >= " in cell or re.match(r"""\{\s*(["']).*?\1\s*:\s*\d""", cell):
            raise RankmixError(
                f"column {column.title!r} holds {cell!r:.80}; write a list with the best first, "
                "as in 'a > b = c', or give each item a column of ranks"
            )


def _check_commas(column: Column, syntax: Syntax) -> None:
    """Warn of lists in which two entries always come together: they are one label with a comma."""
    lists = {tuple(row) for row in _sampled(column, syntax)}
    counts = Counter(entry for entries in lists for entry in entries)
    for (a, b), count in Counter(pair for entries in lists for pair in pairwise(entries)).items():
        if count == counts[a] == counts[b] >= 6 and len(counts) <= 30 and not a.isdecimal():
            warn(
                f"in column {column.title!r}, {b!r} always follows {a!r}; if they are one label "
                "with a comma in it, put it in double quotes"
            )
            return


def _unquote(label: str) -> str:
    if "\\" in label:
        for decode in (json.loads, ast.literal_eval):
            try:
                with warnings.catch_warnings(action="ignore"):
                    text = decode(label) if _QUOTED.fullmatch(label) else None
                if isinstance(text, str) and "\0" not in text:
                    return text.encode().decode()
            except (ValueError, SyntaxError):
                continue
    return label[1:-1]


def read_typed(table: Table, column: Column) -> Ballots:
    """Read a column whose type is a list."""
    assert column.typed is not None
    entries, lengths = flat.flatten(column.typed)
    starts, ranks = marks.starts_of(lengths), None
    if flat.is_list(entries.dtype):
        entries, sizes = flat.flatten(entries)
        places = marks.dense_ranks(np.ones(len(sizes), np.bool_), starts)
        starts, ranks = marks.starts_of(sizes)[starts], np.repeat(places, sizes)

    def row_of(entry: int) -> int:
        return int(np.searchsorted(starts, entry, side="right")) - 1

    try:
        entries = as_labels(entries, row_of, floats=True)
    except RowError as error:
        raise RankmixError(f"{table.where(error.row)} " + error.problem) from None
    items, codes = encode(entries, None, row_of)
    labels = pl.concat([items.series.cast(pl.String), pl.Series("item", [""])])
    codes = codes.astype(np.uint32)
    codes[codes == MISSING] = len(items)
    read = Marks(np.arange(len(lengths), dtype=np.uint32), codes, starts, ranks)
    read = read._replace(ranks=_ranks_beside(table, column, read))
    declared = items if isinstance(entries.dtype, pl.Enum) else None
    are_text = not entries.dtype.is_integer()
    return Ballots([read], labels, table.where, are_text=are_text, declared=declared)


def _ranks_beside(table: Table, column: Column, read: Marks) -> np.ndarray | None:
    """Return the marks' ranks, from the column ``ranks`` that `Rankings.to_polars` may write."""
    beside = next((other for other in table.columns if other.name == "ranks"), None)
    if column.name != "ranking" or beside is None or not (beside.is_list and column.is_list):
        return read.ranks
    assert beside.typed is not None
    assert read.starts is not None
    try:
        return flat._keys_beside(beside.typed, np.diff(read.starts))
    except RowError as error:
        raise RankmixError(f"{table.where(error.row)} " + error.problem) from None

"""A row for each voter and item."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.text import counted
from rankmix._base.types import Codes, Integers
from rankmix.errors import RankmixError, cure
from rankmix.io.layouts.question import Evidence, Question, without
from rankmix.io.marks import Ballots, Marks, Rows
from rankmix.io.options import Options
from rankmix.io.table import Column, Table, pack, titles, unpack


class Roles(NamedTuple):
    """The columns of a long table. `ids` together say whose ranking a row belongs to."""

    ids: list[Column]
    item: Column
    key: Column
    is_high: bool


def find(
    table: Table, columns: list[Column], options: Options, ids: list[Column] | None = None
) -> list[Question]:
    """Return the question of a long table, if this is one. `ids` are known to name the voter."""
    is_stated = options.layout == "long"
    key = _key(table, columns, options)
    if key is None:
        if is_stated:
            raise RankmixError(
                f"none of the columns {titles(table.columns, 12)} is plainly a rank or a score; "
                + cure("pass {rank} or {score}")
            )
        return []
    rest = [
        c
        for c in columns
        if c is not key and c.filled and c.role in (None, "voter", "item", "other")
    ]
    if isinstance(options.voter, str) and options.voter and ids is None:
        ids = [table.column(options.voter, "voter")]
    item = table.column(options.item, "item") if options.item is not None else None
    item = item or next((column for column in rest if column.role == "item"), None)
    rest = [column for column in rest if column is not item and column not in (ids or ())]
    if ids is None:
        voters = sorted(
            (c for c in rest if c.role == "voter"), key=lambda c: c.name.lower() == "id"
        )
        ids = next(([c] for c in voters if _repeats(c)), None)
        if voters and ids is None and (item is not None or is_stated):
            ids = voters[:1]
    unknown = [column for column in rest if column.role is None and column not in (ids or ())]
    unknown = unknown or [c for c in rest if c.name.lower() == "name"]
    is_named = ids is not None and item is not None
    if ids is None and len(unknown) == (2 if item is None else 1):
        unknown.sort(key=lambda column: _pairs(column, key))
        ids = [unknown.pop()] if _repeats(unknown[-1]) or is_stated else None
    if item is None and ids is not None:
        texts = [column for column in unknown if not column.is_numeric]
        item = unknown[0] if len(unknown) == 1 else texts[0] if len(texts) == 1 else None
    if ids is None or item is None:
        doubt = (
            f"column {key.title!r} suggests a row for each voter and item, but it is not clear "
            f"which of {titles(table.columns, 12)} they are; " + cure("pass {voter} and {item}")
        )
        if is_stated:
            raise RankmixError(doubt)
        return [Question(key.name, "long", [key], Evidence.DOUBTFUL, _unreadable, doubt)]
    is_score = options.score is not None or (options.rank is None and key.role == "score")
    roles = Roles(ids, item, key, options.best == "high" if options.best else is_score)
    if not is_stated and item.is_numeric and not any(map(_repeats, ids)):
        return []
    question = Question(
        key.name,
        "long",
        [*ids, item, key],
        Evidence.SURE if is_named and any(map(_repeats, ids)) else Evidence.LIKELY,
        partial(read, table, roles, options),
    )
    if key.role is None and not (options.best or options.rank or options.score):
        doubt = f"column {key.title!r} could hold ranks or scores; " + cure(
            "pass {rank} if low is best, or {score} if high is", rank=key.name, score=key.name
        )
        question = question._replace(evidence=Evidence.DOUBTFUL, doubt=doubt)
    return [question]


def _unreadable() -> Ballots:
    raise RankmixError(cure("pass {voter} and {item} to read a row for each voter and item"))


def _key(table: Table, columns: list[Column], options: Options) -> Column | None:
    for option, name in (("rank", options.rank), ("score", options.score)):
        if name is not None:
            return table.column(name, option)
    numeric = [column for column in columns if column.is_numeric]
    for role in ("rank", "score"):
        if named := [column for column in numeric if column.role == role]:
            return named[0]
    unnamed = [column for column in numeric if column.role is None]
    is_long = options.layout == "long" or {"voter", "item"} <= {c.role for c in table.columns}
    return unnamed[0] if is_long and len(unnamed) == 1 else None


def _repeats(column: Column) -> bool:
    if column.packed.count(b"\0") <= len(column.codes):
        return bool(len(column.codes) > 1)
    return column.values.n_unique() < len(column.values)


def _pairs(column: Column, key: Column) -> int:
    """Count the distinct pairs of a column and the rank, which is most for the voter's."""
    return pl.DataFrame({"a": _ids(column), "b": key.codes}).n_unique()


def _ids(column: Column) -> Codes:
    """Return a code for each row, equal where the stripped cells are, and 0 where it is empty."""
    return _core.distinct_texts(pack(column.values.str.strip_chars()))[0][column.codes]


def groups(table: Table, ids: list[Column]) -> tuple[Integers | None, Codes]:
    """Return the rows by voter (None if they are so already), and where each voter's begin."""
    codes = np.zeros(len(table), np.uint32)
    for index, column in enumerate(ids):
        own = _ids(column)
        if not own.all():
            raise RankmixError(
                f"{table.where(int(own.argmin()))} has nothing in column {column.title!r}; fill "
                "it in, or remove the row"
            )
        if index:
            pairs = pl.DataFrame({"a": codes, "b": own}).with_row_index()
            own = pairs.select(pl.col("index").first().over("a", "b")).to_series().to_numpy()
        codes = own
    order = None
    if (codes[1:] < codes[:-1]).any():
        order = np.argsort(codes.astype(np.uint64) << 32 | np.arange(len(codes), dtype=np.uint64))
        codes = codes[order]
    ends = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    return order, np.concatenate([[0], ends, [len(codes)]]).astype(np.uint32)


def _check_ids(table: Table, roles: Roles, rows: Integers) -> None:
    """Refuse rankings that are several run together, which another column would tell apart."""
    rows = rows[:5000]

    def distinct(*columns: Column) -> int:
        return len(set(zip(*(column.cells(rows) for column in columns), strict=True)))

    if distinct(*roles.ids, roles.item) > 0.75 * len(rows):
        return
    for other in without(table.columns, [*roles.ids, roles.item, roles.key])[:50]:
        is_grouping = distinct(*roles.ids, other) <= len(rows) / 2
        if is_grouping and distinct(*roles.ids, roles.item, other) == len(rows):
            raise RankmixError(
                f"each item is ranked several times under one {titles(roles.ids)}, once for each "
                f"{other.title!r}; keep the rows of one, or "
                + cure("pass {voter} if that names the voter", voter=other.name)
            )


def read(table: Table, roles: Roles, options: Options) -> Ballots:
    """Read a long table. Voters come in order of first appearance."""
    ids, item, key, is_high = roles
    order, starts = groups(table, ids)
    first_few = starts[min(len(starts) - 1, 50)]
    _check_ids(table, roles, np.arange(first_few) if order is None else order[:first_few])
    numbers = table.numbers(key, "a score" if is_high else "a rank", options.missing)
    codes, packed = _core.distinct_texts(item.packed)
    labels, ranks = codes[item.codes], (-numbers if is_high else numbers)[key.codes]
    is_unranked = np.isnan(ranks)
    if (is_lost := (labels == 0) & ~is_unranked).any() and key.role != "rank":
        raise RankmixError(
            f"{table.where(int(is_lost.argmax()))} has a number but no item in column "
            f"{item.title!r}; name its item, or remove the row"
        )
    firsts = starts[:-1].astype(np.int64)
    if order is not None:
        labels, ranks, firsts = labels[order], ranks[order], order[firsts]
    are_scores = is_high or options.score is not None or key.role == "score"
    if not are_scores and (numbers == 0).any():
        ranks += 1
    by = " and ".join(repr(column.title) for column in ids) or "the file"
    note = (
        f"a row for each voter ({by}) and item ({item.title!r}), with "
        f"{'scores' if are_scores else 'ranks'} in {key.title!r} "
        f"({'highest' if is_high else 'lowest'} is best)"
    )
    ballots = Ballots(
        [Marks(np.arange(len(firsts), dtype=np.uint32), labels, starts, ranks)],
        unpack(packed),
        lambda row: f"the ranking from {table.where(firsts[row])}",
        [note],
        are_text=item.typed is not None and not item.typed.dtype.is_numeric(),
        are_scores=are_scores,
        rows=Rows(firsts, order, starts),
    )
    if unranked := int((is_unranked & (item.codes != 0)).sum()):
        ballots.notes.append(
            f"Left unlisted the items of {counted(unranked, 'row')} with no {key.title!r}."
        )
    return ballots

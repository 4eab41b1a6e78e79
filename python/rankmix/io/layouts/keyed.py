"""A list of items in one cell, and a list of their ranks or scores in another."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from rankmix._base.types import Mask
from rankmix.data import flat
from rankmix.errors import RankmixError, cure
from rankmix.io import words
from rankmix.io.layouts import lists
from rankmix.io.layouts.question import Evidence, Question
from rankmix.io.marks import Ballots
from rankmix.io.options import Options
from rankmix.io.table import Column, Table


def find(table: Table, columns: list[Column], options: Options) -> list[Question]:
    """Return the question of a table whose lists are in the order that other lists give."""
    listed = [column for column in columns if column.is_list]
    if len(listed) < 2 or options.layout not in (None, "long"):
        return []
    stated = options.rank or options.score
    keys = [table.column(stated, "rank" if options.rank else "score")] if stated else listed
    keys = [key for key in keys if key.lists_numbers and (stated or _role(key))]
    if not keys:
        return []
    key = min(keys, key=lambda column: _role(column) == "score")
    items = [table.column(options.item, "item")] if options.item else listed
    items = [c for c in items if c.is_list and c is not key and _are_uneven(c, key).mean() <= 0.5]
    items = items if options.item else [column for column in items if not column.lists_numbers]
    is_ordered = any(_role(c) in ("rank", "list") and not c.lists_numbers for c in columns)
    if not items or (is_ordered and not stated):
        return []
    item = min(items, key=lambda column: words.role(_part(column).removesuffix("s")) != "item")
    is_score = options.score is not None or (options.rank is None and _role(key) == "score")
    is_high = options.best == "high" if options.best else is_score
    read = partial(_read, table, item, key, is_high=is_high, is_score=is_score)
    question = Question(key.name, "keyed", [item, key], Evidence.SURE, read)
    if stated or is_score or _part(key).lower() in ("rank", "ranks"):
        return [question]
    doubt = (
        f"the numbers in column {key.title!r} could be the ranks of the items in {item.title!r}, "
        f"or items themselves, best first; "
        + cure("pass {rank} or {column}", rank=key.name, column=key.name)
    )
    return [question._replace(evidence=Evidence.DOUBTFUL, doubt=doubt)]


def _part(column: Column) -> str:
    return words.split_heading(column.name)[1]


def _role(column: Column) -> str | None:
    role = words.role(_part(column))
    return role if role in ("rank", "list", "score") else None


def _are_uneven(item: Column, key: Column) -> Mask:
    """Tell the rows whose two lists differ in length."""
    assert item.typed is not None
    assert key.typed is not None
    return np.not_equal(flat.flatten(item.typed)[1], flat.flatten(key.typed)[1])


def _read(table: Table, item: Column, key: Column, *, is_high: bool, is_score: bool) -> Ballots:
    assert key.typed is not None
    if (is_uneven := _are_uneven(item, key)).any():
        raise RankmixError(
            f"{table.where(int(is_uneven.argmax()))} has lists of different lengths in "
            f"{item.title!r} and {key.title!r}; give each item a number, or null"
        )
    ballots = lists.read_typed(table, item)
    numbers = flat.flatten(key.typed)[0].cast(pl.Float64).to_numpy()
    if len(numbers) != len(ballots.columns[0].labels):
        raise RankmixError(f"column {item.title!r} holds lists of lists; give one item a number")
    ballots.are_scores = is_high or is_score
    shift = not ballots.are_scores and bool(np.any(numbers == 0))
    ballots.columns[0] = ballots.columns[0]._replace(ranks=-numbers if is_high else numbers + shift)
    ballots.notes.append(
        f"a list of items in {item.title!r}, and their {'scores' if is_score else 'ranks'} in "
        f"{key.title!r} ({'highest' if is_high else 'lowest'} is best)"
    )
    return ballots

"""A column for each item and rank, whose cells say whether that box was marked.

Dominion, Hart and Clear Ballot write cast vote records so.
"""

from __future__ import annotations

import re
from functools import partial

import numpy as np
import polars as pl

from rankmix.io import words
from rankmix.io.column import Column, span
from rankmix.io.layouts.question import Question
from rankmix.io.marks import Ballots, Marks
from rankmix.io.options import Options
from rankmix.io.table import Table


def find(table: Table, columns: list[Column], _: Options) -> list[Question]:
    """Return a question for each full grid of items and ranks."""
    contests: dict[str, dict[Column, tuple[str, int]]] = {}
    for column in columns:
        if all(cell.lower() in words.YES + words.NO for cell in column.filled) and (
            box := _box(column)
        ):
            contests.setdefault(box[0], {})[column] = box[1:]
    questions = []
    for contest, boxes in contests.items():
        items, ranks = ({box[part] for box in boxes.values()} for part in (0, 1))
        if len(items) > 1 and {1, 2} <= ranks and len(boxes) >= 0.9 * len(items) * len(ranks):
            read = partial(_read, table, boxes)
            questions.append(Question(contest, "ranks", list(boxes), read=read))
    return questions


def _box(column: Column) -> tuple[str, str, int] | None:
    """Return a column's contest, item and rank."""
    if match := re.fullmatch(r"(.+?) ?\((\d{1,3})\)", column.name):
        return column.above, match[1], int(match[2])
    if match := re.fullmatch(
        r"Choice_\d+_\d+:([^:]*):(\d{1,3}):[^:]*:([^:]*)(?::.*)?", column.name
    ):
        return match[1], match[3], int(match[2])
    if (place := words.worded_place(column.name)) and place.stem:
        question, part = words.split_heading(column.name)
        own = words.place(part)
        item = place.stem if not question or own is None or not own.stem else own.stem
        return column.above or (question if item != place.stem else ""), item, place.number
    if place := words.worded_place(column.above):
        return place.stem, column.name, place.number
    return None


def _read(table: Table, boxes: dict[Column, tuple[str, int]]) -> Ballots:
    items = {item: code for code, item in enumerate(dict.fromkeys(i for i, _ in boxes.values()))}
    read = []
    for column, (item, rank) in boxes.items():
        cells = column.values.str.strip_chars().str.to_lowercase()
        table.numbers(column, "a mark (1 or 0)", words.YES + words.NO)
        ranks = np.where(cells.is_in(words.YES).to_numpy(), float(rank), np.nan)
        read.append(Marks(column.codes, np.full(len(ranks), items[item], np.uint32), ranks=ranks))
    note = f"a column for each item and rank, holding marks: {span(list(boxes))}"
    return Ballots(read, pl.Series(list(items)), table.where, [note], are_items=True)

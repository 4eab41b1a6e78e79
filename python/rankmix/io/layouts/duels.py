"""A row for each contest between two items: a winner and a loser, or two sides and the winner."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from rankmix import _core
from rankmix.errors import RankmixError
from rankmix.io import words
from rankmix.io.layouts.question import Evidence, Question
from rankmix.io.marks import Ballots, Marks
from rankmix.io.table import Column, Table, pack, span, unpack

_TIE = r"^(tie|draw|both|neither|equal)\b"


def find(table: Table, columns: list[Column]) -> list[Question]:
    """Return the question of a table that has a column of winners, if this is one."""
    winner = next((column for column in columns if words.is_winner(column.name)), None)
    if winner is None:
        return []
    sides = [column for column in columns if words.side(column.name) is not None]
    sides = [c for c in sides if (place := words.place(c.name)) is None or place.kind == "number"]
    if loser := next((column for column in columns if words.fold(column.name) == "loser"), None):
        sides = [winner, loser]
    if len(sides) != 2:
        return []
    used = list(dict.fromkeys([*sides, winner]))
    return [
        Question(winner.name, "duels", used, Evidence.SURE, partial(_read, table, sides, winner))
    ]


def _cells(column: Column) -> pl.Series:
    return column.values.str.strip_chars().gather(column.codes)


def _read(table: Table, sides: list[Column], winner: Column) -> Ballots:
    """Read a winner that is given by its label, or else by its side's heading."""
    named, cells = _cells(winner), [_cells(side) for side in sides]
    folded = named.str.to_lowercase()
    by_label = [(named == own).to_numpy() for own in cells]
    is_label = by_label[0] | by_label[1]
    wins = [
        np.where(is_label, own, folded.is_in([side.name.lower(), words.side(side.name)]).to_numpy())
        for side, own in zip(sides, by_label, strict=True)
    ]
    is_known = wins[0] | wins[1] | folded.str.contains(_TIE).to_numpy()
    if not is_known.all():
        row = int(is_known.argmin())
        raise RankmixError(
            f"{table.where(row)} holds {named[row]!r:.80} in column {winner.title!r}, which is "
            f"neither of {span(sides)} nor 'tie'; correct it, or remove the row"
        )
    labels, packed = _core.distinct_texts(pack(pl.concat(cells)))
    rows = np.arange(len(table), dtype=np.uint32)
    read = [
        Marks(rows, own, ranks=1.0 + loses)
        for own, loses in zip(np.split(labels, 2), wins[::-1], strict=True)
    ]
    note = f"a row for each pair of items ({span(sides)}), of which {winner.title!r} is the better"
    return Ballots(read, unpack(packed), table.where, [note], unlisted="unseen")

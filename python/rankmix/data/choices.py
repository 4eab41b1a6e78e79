"""Columns that choose one of the items shown: by its label, or by a word for its slot."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_lowercase

import numpy as np
import polars as pl

from rankmix._base.types import Array
from rankmix.data.encode import as_labels, encode
from rankmix.data.items import MISSING, Items
from rankmix.errors import RowError

#: In place of a slot: the cell is empty, or names nothing in its row.
EMPTY, UNKNOWN = -1, -2
#: How a verdict begins that is a tie.
TIE = re.compile(
    r"(?i)(?:tied?|drawn?|both(?:bad|good)?|neither|equal|same|no.(?:pref|diff|win)\w*)"
    r"(?![a-z])|(?:1/2|½)\W(?:1/2|½)|(?:even|=)$"
)
SIDES = (("model_a", "left", "first"), ("model_b", "right", "second"))


def _words(text: object) -> list[str]:
    return re.findall(r"[^\W_]+", str(text).casefold())


def _plain(text: object) -> str:
    """Spell a word one way. A sign stays, since -1 is not the first slot."""
    return str(text) if isinstance(text, int) or str(text)[:1] == "-" else "_".join(_words(text))


def slot_words(columns: Sequence[str], items: Items, *, ties: bool = False) -> dict[str, int]:
    """Return the words for each slot. With `ties`, those for a tie name one slot more.

    A slot goes by its letter, its number from 1, its column's name, and any word that only that
    name has, as ``home`` in ``home_team``. The names outrank the rest.
    """
    words = {letter: slot for slot, letter in enumerate(ascii_lowercase[: len(columns)])}
    words |= {str(slot + 1): slot for slot in range(len(columns))}
    if ties:
        words |= {word: slot for slot, side in enumerate((*SIDES, ["tie"])) for word in side}
    counts = Counter(word for name in columns for word in set(_words(name)))
    words |= {w: slot for slot, name in enumerate(columns) for w in _words(name) if counts[w] == 1}
    if counts["r"] == counts["b"] == 1:  # The corners of a ring, as in R_fighter.
        words |= {"red": words["r"], "blue": words["b"]}
    words |= {_plain(name): slot for slot, name in enumerate(columns)}
    if items.series.dtype.is_integer():
        return {word: slot for word, slot in words.items() if not word.isdigit()}
    return words


def chosen_slots(
    columns: Sequence[pl.Series], shown: Array, items: Items, words: dict[str, int]
) -> tuple[Array, list[str]]:
    """Return the slot that each column chooses in each row, or `EMPTY` or `UNKNOWN`; and notes.

    `shown` holds the items' codes, a row a slot. Where an item is itself called ``a``, the cells
    are labels if all can be, and otherwise slots if all can be.
    """
    texts = Items(items.series.cast(pl.String))
    readings = [_readings(column, shown, texts, words) for column in columns]
    as_items, as_slots = (np.array(slots) for slots in zip(*readings, strict=True))
    if (as_slots == UNKNOWN).any():
        return as_items, []
    if (as_items == UNKNOWN).any():
        return as_slots, []
    if (as_items == as_slots).all():
        return as_items, []
    return as_items, [
        f"Column {columns[0].name!r} was read as labels, though its values could also name the "
        "columns of items. If they do, write those columns' names in it."
    ]


def _readings(
    column: pl.Series, shown: Array, texts: Items, words: dict[str, int]
) -> tuple[Array, Array]:
    """Read a column twice: with each label taken as that item, and as words for slots alone."""
    if column.dtype == pl.Object or column.dtype.is_nested():
        column = pl.Series([None if value is None else str(value) for value in column])
    try:
        labels = as_labels(column, int, floats=True)
    except RowError:
        # A flag or a fraction names nothing, which the caller then says of its row.
        labels = column.cast(pl.String)
    found, codes = encode(labels, None, int)
    tie = words.get("tie", UNKNOWN)
    slots = [
        words.get(_plain(value), tie if TIE.match(str(value)) else UNKNOWN)
        if value != ""
        else EMPTY
        for value in found.labels()
    ]
    as_slots = np.take(np.array([*slots, EMPTY], np.int16), codes, mode="clip")
    named = np.append(texts.codes_of(Items(found.series.cast(pl.String))), np.uint32(MISSING))
    if (named == MISSING).all():
        return as_slots, as_slots
    wanted = np.take(named, codes, mode="clip")
    is_label = wanted != MISSING
    as_items = np.where(is_label, np.int16(UNKNOWN), as_slots)
    for slot, candidates in enumerate(shown):
        as_items[is_label & (candidates == wanted)] = slot
    return as_items, as_slots

"""Columns about each item shown: its length and its ground."""

from __future__ import annotations

import numpy as np
import polars as pl

from rankmix._base.text import counted
from rankmix._base.types import Floats
from rankmix.data import choices
from rankmix.data.items import Items
from rankmix.errors import cure
from rankmix.io.column import Column, span, without
from rankmix.io.marks import Ballots
from rankmix.io.words import AWAY, HOME

_LENGTH = r"chars|characters|words|tokens|length|len|nchars?|(?:char|word|token) ?count"
_OF_ANSWERS = rf"(?!.*\b(?:prompt|input|context|user|max)\b).*\b(?:{_LENGTH})\b.*"


def by_slot(columns: list[Column], slots: list[Column]) -> list[Column]:
    """Return a column for each slot, from a set whose headings differ only in naming one."""
    known = choices.slot_words([" ".join(s.tokens) for s in slots], Items([""]), ties=not slots[2:])
    families: dict[tuple[str, ...], dict[int, Column]] = {}
    for column in columns:
        for tag in [token for token in column.tokens if token in known][-1:]:
            families.setdefault(tuple(t for t in column.tokens if t != tag), {})[known[tag]] = (
                column
            )
    whole = (own for own in families.values() if own.keys() == set(range(len(slots))))
    return [column for _, column in sorted(next(whole, {}).items())]


def log_lengths(columns: list[Column], slots: list[Column]) -> tuple[Floats, list[Column]]:
    """Return the log of 1 + each slot's length, or NaN, and the columns that give it, if any."""
    logs: dict[Column, Floats] = {}
    for column in (column for column in columns if column.is_called(_OF_ANSWERS)):
        # A spreadsheet may have written 1,579.
        texts = column.lowered.str.replace(r"^([1-9]\d{0,2})\W(\d{3})$", "$1$2")
        sizes = texts.cast(pl.Float64, strict=False).to_numpy()
        own = np.log1p(np.where(np.isfinite(sizes) & (sizes >= 0), sizes, np.nan)).take(
            column.codes
        )
        logs |= {column: own} if np.isnan(own).mean() < 0.8 else {}
    lengths = by_slot(list(logs), slots)
    return np.array([logs[column] for column in lengths]), lengths


def on_home_ground(column: Column) -> Floats | None:
    """Return 1 where the host plays at home and 0 on neutral ground, if the column tells that."""
    is_neutral = column.is_called(r"(?:is )?neutral(?: site| venue| ground| field| court)?")
    is_own = column.is_called(r"(?:is|at) home|home (?:ice|field|court|ground|advantage)")
    flags = column.flags() if is_neutral or is_own else None
    return None if flags is None else 1.0 * (flags != is_neutral)


def features(
    columns: list[Column], slots: list[Column], ballots: Ballots, *, has_order: bool
) -> dict[str, Floats]:
    """Return ``log_length`` and ``home``, a row a slot, where columns tell them; and note that."""
    spare, found = without(columns[:300], slots), {}
    (logs, lengths), advice = (
        log_lengths(spare, slots),
        cure("; {features} takes none.", features=""),
    )
    if lengths:
        found["log_length"], lacking = logs, ""
        if (is_unknown := np.isnan(logs)).any():
            # An unknown length is the mean of its row's others, and so makes no difference.
            means = np.nansum(logs, axis=0) / np.maximum((~is_unknown).sum(axis=0), 1)
            found["log_length"] = np.where(is_unknown, means, logs)
            if gaps := (is_unknown & [slot.ids != 0 for slot in slots]).any(axis=0).sum():
                lacking = f" (level in {counted(gaps, 'row')} where one is missing)"
        note = f"The feature 'log_length' is the log of 1 + {span(lengths)}{lacking}"
        ballots.notes, ballots.used = [*ballots.notes, note + advice], ballots.used + lengths
    for column in spare if len(slots) == 2 else []:
        if not has_order and column.is_called("w loc"):
            found["home"] = np.nan_to_num([column.meaning({side: 1.0}) for side in "ha"])
        elif has_order and (flags := on_home_ground(column)) is not None:
            is_second = slots[0].says(AWAY) or slots[1].says(HOME)
            found["home"] = np.outer([not is_second, is_second], flags)
        if "home" in found:
            ballots.used.append(column)
            ballots.notes.append(f"The feature 'home' is 1 at home, by {column.title!r}" + advice)
            break
    return found

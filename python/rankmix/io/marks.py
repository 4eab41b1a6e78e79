"""The marks that voters made: the one form to which every layout and format is reduced."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Codes, Floats, Integers, Mask
from rankmix.data.items import Items
from rankmix.io.table import unpack


class Marks(NamedTuple):
    """One column. A row holds a value, which stands for marks: each a label and a rank."""

    #: Each row's value.
    values: Codes
    #: Each mark's index in `Ballots.labels`.
    labels: Codes
    #: Where each value's marks begin, and then their end. Without it, a value is one mark.
    starts: Codes | None = None
    #: Each mark's rank, or NaN for no mark. Without it, a value's marks count up from `place`.
    ranks: Floats | None = None
    place: float = 1.0

    def per_value(self, is_chosen: Mask) -> Integers:
        """Count each value's marks whose label is chosen."""
        hits = is_chosen[self.labels]
        if self.ranks is not None:
            hits &= ~np.isnan(self.ranks)
        if self.starts is None:
            return hits.astype(np.int64)
        return np.diff(np.append(0, np.cumsum(hits))[self.starts])

    def weights(self) -> Integers:
        """Count the rows that make each mark."""
        values = len(self.labels) if self.starts is None else len(self.starts) - 1
        uses = np.bincount(self.values, minlength=values)
        uses = uses if self.starts is None else np.repeat(uses, np.diff(self.starts))
        return uses if self.ranks is None else uses * ~np.isnan(self.ranks)


class Rows(NamedTuple):
    """Which rows of a long table make each ranking."""

    #: Each ranking's first row.
    firsts: Integers
    #: The rows by ranking, or None if they are in that order.
    order: Integers | None
    #: Where each ranking begins in that order, and then where the last ends.
    starts: Codes


@dataclass
class Ballots:
    """All that a file says about its voters, before its labels are tidied and its rows cleaned."""

    columns: list[Marks]
    #: The labels as they are spelt.
    labels: pl.Series
    #: Names a row for a message.
    where: Callable[[int], str]
    #: How the file was understood, and then what was changed.
    notes: list[str] = field(default_factory=list)
    #: Those of the notes that tell of marks which cleaning dropped.
    losses: list[str] = field(default_factory=list)
    #: The labels are the file's own list of items, in order, and not what voters wrote.
    are_items: bool = False
    #: The labels are strings even if they are all digits.
    are_text: bool = False
    #: Ranks are scores, so that a gap between them is no skipped rank.
    are_scores: bool = False
    #: The format forbids listing an item twice, so that a file which does is damaged.
    forbids_repeats: bool = False
    declared: Items | None = None
    voters: pl.Series | None = None
    weights: Floats | None = None
    unlisted: str | None = None
    rows: Rows | None = None

    def per_row(self, is_chosen: Mask) -> Integers:
        """Count each row's marks whose label is chosen."""
        counts = np.zeros(len(self.columns[0].values), np.int64)
        for marks in self.columns:
            counts += marks.per_value(is_chosen)[marks.values]
        return counts

    def first_with(self, label: int) -> str:
        """Name the first row that has a label."""
        return self.where(int(np.argmax(self.per_row(np.arange(len(self.labels)) == label) > 0)))

    def uses(self) -> Integers:
        """Count the marks that have each label."""
        uses = np.zeros(len(self.labels))
        for marks in self.columns:
            uses += np.bincount(marks.labels, marks.weights(), len(self.labels))
        return uses.astype(np.int64)


def starts_of(lengths: Codes | Integers) -> Codes:
    """Return where each list begins, and then where the last ends."""
    starts = np.zeros(len(lengths) + 1, np.uint32)
    np.cumsum(lengths, dtype=np.uint32, out=starts[1:])
    return starts


class Split(NamedTuple):
    """Lists written as text, cut into entries."""

    marks: Marks
    labels: pl.Series
    #: The lists whose brackets or quotes do not close, or nest too deeply.
    broken: Codes


def split(
    values: Codes, packed: bytes, separator: str, tie: str | None = None, *, brackets: bool = False
) -> Split:
    """Cut packed lists at a separator of one byte. Row r holds list ``values[r]``."""
    lengths, labels, tied, broken, texts = _core.split_lists(
        packed, ord(separator), ord(tie) if tie else None, brackets
    )
    starts, ranks = starts_of(lengths), None
    if len(tied):
        is_first = np.ones(len(labels), np.bool_)
        is_first[tied] = False
        ranks = dense_ranks(is_first, starts)
    return Split(Marks(values, labels, starts, ranks), unpack(texts), broken)


def dense_ranks(is_first: Mask, starts: Codes) -> Floats:
    """Return each entry's group in its list, from 1, given the entries that begin a group."""
    groups = np.append(0.0, np.cumsum(is_first))
    ranks: Floats = groups[1:] - np.repeat(groups[starts[:-1]], np.diff(starts))
    return ranks

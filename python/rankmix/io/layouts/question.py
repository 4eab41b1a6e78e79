"""A group of columns that may hold rankings."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from rankmix.io import words
from rankmix.io.marks import Ballots
from rankmix.io.table import Column

#: In a heading, a sign that voters were asked for an order.
ASKS_FOR_ORDER = re.compile(
    r"rank|order|prefer|priorit|ballot|reihenfolge|class[ei]", re.IGNORECASE
)
#: In a heading or a worded rank, a sign that the order runs from the worst to the best.
RUNS_UPWARD = re.compile(
    r"\b1\W*(?:(?:is|being|for|as|means) )?(?:the |your )?(?:least|worst|lowest)\b"
    r"|\b(?:least|worst|lowest)\b[\w ()]{0,30} to (?:the |your )?(?:most|best|highest)\b"
    r"|\b(?:[2-9]|\d\d) ?(?:=|is|being|for) ?(?:the |your )?(?:most|best|highest|favou?rite)",
    re.IGNORECASE,
)


class Evidence(IntEnum):
    """How surely some columns are a ranking question. Only the surest in a table compete."""

    #: They could be read in two ways, or may be something else. The user must say.
    DOUBTFUL = 0
    #: Their cells look like rankings, but another kind of question could give the same.
    LIKELY = 1
    SURE = 2


class Question(NamedTuple):
    """Columns that hold rankings, and how to read them."""

    title: str
    layout: str
    columns: Sequence[Column]
    evidence: Evidence
    #: Reads them. Its first note completes "Read as CSV, with …".
    read: Callable[[], Ballots]
    #: For a doubtful one: what is unclear, and the option that settles it.
    doubt: str = ""


def stem_above(column: Column) -> str:
    """Return the question over a column: its text, or a Qualtrics id less the item's number."""
    if re.fullmatch(r"\S+", column.above):
        return re.sub(r"(?:_x?\d+_RANK|[_#]x?\d+)$", "", column.above)
    return column.above


def is_aside(column: Column) -> bool:
    """Tell the columns that Qualtrics adds to a question: typed text and the order of display."""
    pattern = r"\S+_(?:TEXT|GROUP(?:_\d+)?|DO(?:_\w+)?)|\S*DO-\S+"
    return bool(re.fullmatch(pattern, column.above or column.name)) or (
        " - Display Order" in column.name
    )


def without(columns: Sequence[Column], others: Sequence[Column]) -> list[Column]:
    """Return the columns that are not among the others, in order."""
    excluded = set(others)
    return [column for column in columns if column not in excluded]


def sampled_rows(columns: Sequence[Column]) -> list[list[str]]:
    """Return the sampled rows' cells that are not blank, in lower case."""
    rows = zip(*(column.sample for column in columns), strict=True)
    return [[cell.lower() for cell in row if not words.is_blank(cell)] for row in rows]


def share_distinct(rows: Sequence[Sequence[str]]) -> float:
    """Return the share that repeat nothing, among the rows with several entries."""
    several = [len(set(row)) == len(row) for row in rows if len(row) > 1]
    return sum(several) / len(several) if several else 0.0

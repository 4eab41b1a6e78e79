"""What the sampled rows of several columns hold, which is all that most detectors look at."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from rankmix._base.types import Floats
from rankmix.io import words
from rankmix.io.column import Column, joined, spread


def sampled(columns: Sequence[Column]) -> Floats:
    """Return the sampled cells as numbers, a row a voter, with NaN for the rest."""
    if len(columns) > max(100, len(columns[0].codes)) and (whole := joined(columns)).is_plain:
        return whole.numbers.reshape(-1, len(columns))[spread(len(columns[0].codes))]
    return np.array([column.sample_numbers for column in columns], dtype=np.float64).T


def sampled_rows(columns: Sequence[Column]) -> list[list[str]]:
    """Return the sampled rows' cells that are not blank, in lower case."""
    rows = zip(*(column.sample for column in columns), strict=True)
    return [[cell.lower() for cell in row if cell and not words.is_blank(cell)] for row in rows]


def share_distinct(rows: Iterable[Sequence[str]]) -> float:
    """Return the share that repeat nothing, among the rows with several entries."""
    several = [len(set(row)) == len(row) for row in rows if len(row) > 1]
    return sum(several) / len(several) if several else 0.0


def apart(columns: Sequence[Column]) -> float:
    """Return the share of sampled rows in which the columns all differ."""
    return share_distinct(sampled_rows(columns))


def levels(columns: Iterable[Column]) -> set[str]:
    """Return all that the columns' sampled cells hold."""
    return set().union(*(column.levels for column in columns))

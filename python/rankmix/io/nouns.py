"""What a table's headings call its items and its tasks."""

from __future__ import annotations

import re
from collections.abc import Mapping

import polars as pl

from rankmix.data.nouns import ITEMS, TASKS
from rankmix.data.rankings import Rankings
from rankmix.io.table import Table

#: Columns that are looked at, and the values of each.
COLUMNS, VALUES = 200, 50
#: The voters of a table that has an item in each row, and a column for each of them.
IN_COLUMNS = {"model": "benchmark", "gene": "study"}


def nouns_of(table: Table, data: Rankings) -> dict[str, str]:
    """Return the fields of `Nouns` that the headings give."""
    found = {"item": _noun(table.corner, ITEMS) or _over(table, data._items.series, ITEMS)}
    if (tasks := data._facts.tasks) is not None and not tasks.dtype.is_nested():
        found["task"] = _over(table, tasks.head(VALUES), TASKS)
    ids, names = data._facts.voters, [column.name for column in table.columns]
    if table.corner or (ids is not None and not data._is_contests() and ids.first() in names):
        found["voter"] = IN_COLUMNS.get(found["item"], "")
    return {role: noun for role, noun in found.items() if noun}


def _noun(heading: str, nouns: Mapping[str, str]) -> str:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", heading)
    return next((nouns[word] for word in map(str.lower, words) if word in nouns), "")


def _over(table: Table, values: pl.Series, nouns: Mapping[str, str]) -> str:
    """Return the noun in the heading of a column that holds some of these values."""
    for column in table.columns[:COLUMNS]:
        noun = _noun(column.name, nouns)
        if noun and values.cast(pl.String).is_in(column.values.head(VALUES).implode()).any():
            return noun
    return ""

"""The ratings in one judge's eyes, which borrow from the other judges."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from rankmix._base.text import shortened
from rankmix.errors import RankmixError, some
from rankmix.models.worth.ratings.result import Ratings
from rankmix.present.blocks import TABLE_ROWS, Part, Section, TextTable
from rankmix.present.kinds.order import leaders, rating_table
from rankmix.present.kinds.ratings import ITEMS, LETTERS
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, fields, interval, lines, more, sections


@dataclass(frozen=True)
class InTheEyesOf:
    """One voter's rows of ``ratings.by("voter")``, with their places."""

    name: str
    table: pl.DataFrame
    level: float

    @classmethod
    def of(cls, ratings: Ratings, name: str) -> InTheEyesOf:
        """Find the voter whose id is spelt so."""
        table = ratings.by("voter")
        own = table.filter(pl.col("voter").cast(pl.String) == name).drop("voter")
        if own.is_empty():
            known = some(ratings.voters["voter"].to_list())
            raise RankmixError(f"no judge is called {name!r}; give one of them, such as {known}")
        return cls(
            name, own.with_row_index("place", 1).select("item", pl.exclude("item")), ratings.level
        )


def _answer(view: InTheEyesOf) -> str:
    said = leaders(view.table["item"].head(3).to_list())
    rivals = int((view.table["high"][1:] >= view.table["low"][0]).sum())
    return said + (f" Its interval overlaps those of {rivals:,} more." if rivals else "")


def _heading(view: InTheEyesOf) -> str:
    return f"Ratings that borrow from the other judges, with {interval(view.level)}s"


@lines.register
def _view_lines(view: InTheEyesOf, _: Findings) -> Iterator[str]:
    yield from (f"As judged by {shortened(view.name, LETTERS)}: {_answer(view)}", "")
    yield f"{_heading(view)}:"
    yield from aligned(rating_table(view.table.head(ITEMS), "rating", letters=LETTERS), ["Item"])
    yield from more(view.table.height - ITEMS, '.by("voter")')
    yield from ("", "Over all the judges:")


@fields.register
def _view_fields(view: InTheEyesOf, _: Findings) -> dict[str, Any]:
    return {"as_judged_by": {"voter": view.name, "items": view.table}}


@sections.register
def _view_sections(view: InTheEyesOf, _: Findings) -> list[Part]:
    table = TextTable(
        _heading(view), rating_table(view.table.head(TABLE_ROWS), "rating"), ("Item",)
    )
    question = f"Which is best, as judged by {shortened(view.name, LETTERS)}?"
    return [Section("judged", _answer(view), [table], question)]

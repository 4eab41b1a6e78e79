"""The ratings in one judge's eyes, which borrow from the other judges."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from rankmix._base.text import counted, shortened
from rankmix.data.nouns import Nouns
from rankmix.errors import RankmixError, some
from rankmix.models.worth.ratings.result import Ratings
from rankmix.present.blocks import TABLE_ROWS, Headline, Part, Section, TextTable
from rankmix.present.counts import with_counts
from rankmix.present.kinds.order import leaders, rating_chart, rating_table, scale_of
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, fields, interval, lines, more, sections

#: The items that a summary lists, and the letters that it gives a label.
ITEMS, LETTERS = 30, 40


@dataclass(frozen=True)
class InTheEyesOf:
    """One voter's rows of ``ratings.by("voter")``, with their places and that voter's counts."""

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
        own = own.with_row_index("place", 1).select("item", pl.exclude("item"))
        if (data := ratings.data) is not None and ratings._counts is not None:
            is_own = data.voters.cast(pl.String).eq_missing(name).to_numpy()
            own = with_counts(own, data.take(is_own))
        return cls(name, own, ratings.level)


def _answer(view: InTheEyesOf) -> str:
    first = leaders(view.table["item"].head(3).to_list())
    return f"As judged by {shortened(view.name, LETTERS)}: {first}"


def _doubt(view: InTheEyesOf, nouns: Nouns) -> str:
    rivals = int((view.table["high"][1:] >= view.table["low"][0]).sum())
    if not rivals:
        return "The leader's interval overlaps no other."
    others = counted(rivals, f"other {nouns.item}")
    return f"First place may be open: the leader's interval overlaps that of {others}."


def _heading(view: InTheEyesOf, nouns: Nouns) -> str:
    return f"Ratings that borrow from the other {nouns.voters}, with {interval(view.level)}s"


@lines.register
def _view_lines(view: InTheEyesOf, found: Findings) -> Iterator[str]:
    nouns = found.nouns
    yield from (f"{_answer(view)} {_doubt(view, nouns)}", "", f"{_heading(view, nouns)}:")
    columns = rating_table(view.table.head(ITEMS), "rating", nouns, letters=LETTERS)
    yield from aligned(columns, [nouns.heading])
    yield from more(view.table.height - ITEMS, '.by("voter")')
    yield from ("", f"Over all the {nouns.voters}:")


@fields.register
def _view_fields(view: InTheEyesOf, _: Findings) -> dict[str, Any]:
    return {"as_judged_by": {"voter": view.name, "items": view.table}}


@sections.register
def _view_sections(view: InTheEyesOf, found: Findings) -> Iterator[Part]:
    nouns, name = found.nouns, shortened(view.name, LETTERS)
    columns = rating_table(view.table.head(TABLE_ROWS), "rating", nouns)
    caption = f"The counts are of {name}'s own {nouns.rows}."
    table = TextTable(_heading(view, nouns), columns, (nouns.heading,), caption)
    yield Headline(_answer(view))
    yield Section("sure", _doubt(view, nouns))
    chart = rating_chart(view.table, view.level, scale_of(nouns))
    yield Section("judged", "", [chart, table], f"What is the order, as judged by {name}?")

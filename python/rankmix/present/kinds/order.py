"""What the order is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from rankmix import plot
from rankmix._base.text import (
    counted,
    listed,
    number,
    ordering,
    percent,
    plural,
    shortened,
    span,
    visible,
)
from rankmix._base.types import Label
from rankmix.data.counts import first_places, plain_counts
from rankmix.data.items import Items
from rankmix.data.nouns import Nouns
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import either
from rankmix.fitting.draws import Draws
from rankmix.fitting.findings import Order
from rankmix.models.mixture.findings import OpinionGroups
from rankmix.plot import canvas, leaderboard, matrices, places
from rankmix.present.blocks import (
    PLOT_ROWS,
    TABLE_ROWS,
    Block,
    Part,
    Picture,
    Section,
    Text,
    TextTable,
)
from rankmix.present.counts import HEADINGS, meeting_sections
from rankmix.present.naming import in_nouns
from rankmix.present.tables import cells
from rankmix.present.wording import Findings, interval, lines, sections

PLACES = 30
#: The command numbers the items of an order that would be a longer line than this.
LONGEST_LINE = 80
TWO_TO_ONE = "wins twice for each loss"
#: These take the data's nouns.
CAPTIONS = {
    "First when shown": "“First when shown” is among the {0.rows} that hold the {0.item}; "
    "a tie is shared.",
    "Beats the next": "“Beats the next” is the share who prefer the {0.item} to the one below "
    "it, of the {0.voters} who order the two.",
}


@lines.register
def _order_lines(order: Order, found: Findings) -> list[str]:
    groups = found.get(OpinionGroups)
    if groups and groups.rival is None:
        return []
    lead, items = "Consensus, best first:", order.items
    line = f"{lead} {ordering(items, PLACES)}"
    rows = [f"  {place:>2}. {visible(item)}" for place, item in enumerate(items[:PLACES], 1)]
    if len(items) > PLACES:
        rows.append(f"  ... and {len(items) - PLACES:,} more; --out writes all")
    return [line if len(line) <= LONGEST_LINE else either(line, "\n".join([lead, *rows]))]


@sections.register
def _order_sections(order: Order, found: Findings) -> Iterator[Part]:
    fit, count, draws = order.fit, len(order.items), found.get(Draws)
    answer = leaders(order.items)
    if (groups := found.get(OpinionGroups)) and groups.rival is not None:
        answer = f"Over all the {found.nouns.voters}, who are divided, {answer}"
    elif groups and len(groups.components) > 1:
        answer = f"In the largest group, {answer}"
    if not fit.n_voters:
        answer = in_nouns("The data does not say: no voter orders any two items.", found.nouns)
    intervals = (None, "") if draws is None else (draws.items, interval(draws.level))
    blocks: list[Block] = [order_table(order.items, fit.data, *intervals)]
    height = canvas.height_for(min(count, PLOT_ROWS))
    if count > 1:
        caption = (
            "How much single voters differ. Darker cells are the places where, under the model, "
            "more voters put the item."
        )
        if draws is not None:
            caption += " The line spans the item's plausible places in the consensus."
        draw = partial(plot.consensus, fit, bootstrap=draws, top=PLOT_ROWS)
        blocks.append(Picture.of(draw, height, in_nouns(caption, found.nouns)))
    yield Section("order", answer, blocks)
    yield from meeting_sections(fit.data, order.items)


def leaders(items: Sequence[Label]) -> str:
    """Name the first three items of an order."""
    first, *others = (shortened(item, 80) for item in items[:3])
    return f"{first} comes first, then {listed(others)}." if others else f"{first} comes first."


def rating_table(
    rows: pl.DataFrame, rating: str, nouns: Nouns, *, digits: int = 2, letters: int = 200
) -> dict[str, list[str]]:
    """Write places, items and a column of ratings, with such intervals and counts as they have."""

    def ends(low: float, high: float) -> str:
        return "unknown" if np.isinf(low) else f"{low:z.{digits}f} to {high:z.{digits}f}"

    known = {column.name for column in rows if not column.has_nulls()}
    columns = {
        "Place": [f"{place:,}" for place in rows["place"]],
        nouns.heading: [shortened(item, letters) for item in rows["item"]],
        rating.capitalize(): [f"{value:z.{digits}f}" for value in rows[rating]],
    }
    if "low" in known:
        columns["Interval"] = list(map(ends, rows["low"], rows["high"]))
    if "place_low" in known:
        columns["Places"] = list(map(span, rows["place_low"], rows["place_high"]))
    if counts := [name for name in HEADINGS if name in rows.columns]:
        return columns | {HEADINGS[name]: cells(rows[name], 1) for name in counts}
    return columns | (
        {nouns.rows.capitalize(): list(map(number, rows["n_rows"]))} if "n_rows" in known else {}
    )


def scale_of(nouns: Nouns, spreads: Mapping[str, float] | None = None) -> str:
    """Say what a gap between ratings means, given their `spreads` among voters and tasks.

    Those dull a lead: the mean of a logistic curve over a normal variance v is about the curve
    stretched by √(1 + πv/8), and a gap has twice the variance of one rating.
    """
    if not spreads:
        return f"Ratings are log-odds: {nouns.an_item} 0.69 ahead of another {TWO_TO_ONE}."
    gap = np.log(2) * np.sqrt(1 + np.pi / 4 * sum(sd**2 for sd in spreads.values()))
    units = listed([plural(getattr(nouns, term)) for term in spreads])
    return f"Over all {units}, {nouns.an_item} rated about {gap:.1f} above another {TWO_TO_ONE}."


def rating_chart(items: pl.DataFrame, level: float, scale: str) -> Picture:
    """Draw the leading items' ratings, with their intervals."""
    draw = partial(leaderboard.draw, items, None, f"{interval(level)}s", PLOT_ROWS)
    caption = "Each dot is a rating, best first, and its line spans where the true one may lie. "
    height = canvas.height_for(min(items.height, PLOT_ROWS))
    return Picture.of(draw, height, caption + scale)


def place_chart(table: pl.DataFrame, nouns: Nouns) -> Picture:
    """Draw the leading items' places, with their intervals."""
    shown = table["item"].head(PLOT_ROWS).to_list()
    caption = (
        f"Each dot is {nouns.an_item}'s place, and its line spans where more data of this "
        "kind might put it."
    )
    draw = partial(places.draw, {"": table}, shown)
    return Picture.of(draw, canvas.height_for(len(shown)), caption)


def _rivals(table: pl.DataFrame) -> int:
    """Count the other items that could be first."""
    return max(int((table["place_low"][1:] == 1).sum()), int(table["place_high"][0] > 1))


def headline(table: pl.DataFrame, nouns: Nouns) -> str:
    """Say in one sentence which item leads, and whether that is sure."""
    first, *others = (shortened(item, 80) for item in table["item"].head(3))
    if rivals := _rivals(table):
        named = [shortened(item, 80) for item in table[1:].filter(place_low=1)["item"]]
        who = listed(named, "or") if 0 < len(named) < 3 else counted(rivals, f"other {nouns.item}")
        return f"{first} comes first, but {who} could be the best."
    return f"{first} is clearly first" + (f", ahead of {listed(others)}." if others else ".")


def certainty(table: pl.DataFrame, nouns: Nouns) -> str:
    """Say how far the ranges of places settle an order."""
    first, rivals = shortened(table["item"][0], 80), _rivals(table)
    settled = int((table["place_low"] == table["place_high"]).sum())
    said = f"{first} is clearly first."
    if rivals:
        said = f"First place is open: {counted(rivals, f'other {nouns.item}')} could take it."
    if settled == table.height:
        return f"{said} Every place is settled."
    count = {0: "none is", 1: "1 is"}.get(settled, f"{settled:,} are")
    return f"{said} Of the {table.height:,} places, {count} settled."


def first_doubt(table: pl.DataFrame) -> list[Block]:
    """Show what "settled" means by the highest place that is not."""
    unsettled = table.filter(pl.col("place_low") < pl.col("place_high")).head(1)
    return [
        Text(
            "A place is settled if the data allows no other. For example, "
            f"{shortened(item, 80)} could be anywhere from place {low:,} to place {high:,}."
        )
        for item, low, high in unsettled["item", "place_low", "place_high"].rows()
    ]


def order_table(
    order: Sequence[Label],
    data: Source,
    intervals: pl.DataFrame | None,
    heading: str,
    more: Mapping[str, list[str]] | None = None,
) -> TextTable:
    """Tabulate an order, the `intervals` of its places under a `heading`, and what voters did."""
    items = list(order[:TABLE_ROWS])
    if len(order) > TABLE_ROWS:
        last = np.flatnonzero(data._tally.listed[data._items.codes_of(Items(items))]).max(initial=0)
        items = items[: last + 1]  # Those that nobody lists are in no order.
    columns = {"Place": [f"{place:,}" for place in range(1, len(items) + 1)]}
    nouns = data._nouns
    columns[nouns.heading] = list(map(visible, items))
    if intervals is not None:
        rows = intervals.select("item", "place_low", "place_high").iter_rows()
        ends = {item: pair for item, *pair in rows}
        columns[heading] = [span(*ends[item]) for item in items]
    columns |= (
        {name: cells[: len(items)] for name, cells in more.items()}
        if more
        else observed(data, items)
    )
    captions = [text.format(nouns) for name, text in CAPTIONS.items() if name in columns]
    if len(items) < data.n_items:
        captions.append(
            f"The other {counted(data.n_items - len(items), nouns.item)} are not shown."
        )
    return TextTable("The consensus", columns, (nouns.heading,), " ".join(captions))


def observed(data: Source, items: list[Label]) -> dict[str, list[str]]:
    """Count what the voters did with each of `items`: percentages, and a mean place."""
    codes, columns = data._items.codes_of(Items(items)), {}
    listed_by, total = data._tally.listed[codes], data._profile.total_weight
    is_unseen = data.unlisted == "unseen" and data._profile.shortest < data.n_items
    if isinstance(data, Rankings):
        name, among = ("First when shown", listed_by) if is_unseen else ("Ranked first by", total)
        columns[name] = first_places(data)[codes] / np.where(among, among, np.nan)
    if listed_by.min() < total * (1 - 1e-9):
        columns["Shown in" if is_unseen else "Listed by"] = listed_by / total
    if 1 < data.n_items <= matrices.DENSE_ITEMS:
        columns["Beats the next"] = np.append(np.diag(matrices.win_shares(data, items), 1), np.nan)
    written = {
        name: ["" if np.isnan(share) else percent(share) for share in shares]
        for name, shares in columns.items()
    }
    if isinstance(data, Rankings) and not data._is_contests():
        written["Mean place"] = cells(plain_counts(data)["mean_place"].gather(codes), 2)
    return written


def effect_words(names: Sequence[str]) -> str:
    """Name effects as a reader would."""
    spelt = {
        "first": "the first side's advantage",
        "home": "playing at home",
        "log_length": "length",
    }
    return listed([spelt.get(name, name) for name in names])

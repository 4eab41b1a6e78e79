"""What `analyze` finds in single lists: experts, groups, their order and a Condorcet winner."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.text import listed, percent, shortened, span, visible
from rankmix.analysis.analyze.result import (
    Certainty,
    Condorcet,
    ExpertChances,
    GroupOrders,
    Places,
)
from rankmix.data.counts import first_places
from rankmix.errors import either
from rankmix.plot import canvas, places
from rankmix.plot.spread import disagreements
from rankmix.present.blocks import (
    PLOT_ROWS,
    TABLE_ROWS,
    Part,
    Picture,
    Section,
    Text,
    TextTable,
)
from rankmix.present.counts import meeting_lines, meeting_sections, meetings
from rankmix.present.kinds.order import leaders, observed, order_table
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, fields, lines, more, sections

#: The rows of a table in the summary, and the letters that it gives a label.
ROWS, LETTERS = 20, 40
#: A group is described by this many first choices, each shown at least so often.
FIRSTS, FEWEST_SHOWN = 3, 10

BASIS = {
    "borda": "by mean place, with 95% intervals from resampling the {0.voters}",
    "leaderboard": "by Plackett-Luce ratings, with 95% intervals",
    "none": "by mean place, though chance alone could give it",
    "model": "under the model of experts, with 95% intervals from resampling the {0.voters}",
    "posterior": "under a Mallows model, with 95% credible intervals, which suit a small jury",
    "rra": "by robust rank aggregation, with 95% intervals from resampling the lists",
}


def _agreement_rates(likely: ExpertChances, order: Places) -> str:
    """Count how the likely experts and the others treat the order's pairs."""
    against, pairs = disagreements(order.data, order.table["item"].to_list())
    weights = order.data.weights * np.array([likely.chances, 1 - likely.chances])
    experts, others = 1 - weights @ against / np.maximum(weights @ pairs, 1e-300)
    return (
        f"The likely experts agree with this order on {experts:.0%} of pairs, and the others on "
        f"{others:.0%}; guessing scores 50%. “Expert” means that and no more: in a matter of "
        "taste it is no merit."
    )


@lines.register
def _expert_lines(likely: ExpertChances, found: Findings) -> Iterator[str]:
    if order := found.get(Places):
        where = either("is in .voters.", "is what --voters writes.")
        yield from (
            _agreement_rates(likely, order),
            f"Each {found.nouns.voter}'s chance of being one " + where,
            "",
        )


@fields.register
def _expert_fields(likely: ExpertChances, found: Findings) -> dict[str, Any]:
    return fields(likely.model, found)


@sections.register
def _expert_sections(likely: ExpertChances, found: Findings) -> Iterator[Part]:
    if order := found.get(Places):
        yield Section("trust", _agreement_rates(likely, order))
    for part in sections(likely.model, found):
        yield replace(part, answer="") if isinstance(part, Section) else part


def _basis(order: Places) -> str:
    basis = BASIS[order.basis].format(order.data._nouns)
    return "among the likely experts, " * order.is_of_experts + basis


def _q_values(order: Places, count: int) -> dict[str, list[str]]:
    if order.basis != "rra":
        return {}
    return {"False discovery rate": [f"{q:.2g}" for q in order.table["q_value"].head(count)]}


def _ranked(order: Places) -> pl.DataFrame:
    """Leave out the items that nobody lists, which are in no order."""
    named = order.data._items.series.filter(order.data._tally.listed > 0)
    return order.table.filter(pl.col("item").is_in(named.implode()))


@lines.register
def _places_lines(order: Places, found: Findings) -> Iterator[str]:
    table = _ranked(order)
    shown = table.head(ROWS)
    whose = "Order over all the groups" if found.get(GroupOrders) else "Order"
    yield from ("", f"{whose}, {_basis(order)}:")
    columns = {
        "Place": [f"{place:,}" for place in shown["place"]],
        found.nouns.heading: [shortened(item, LETTERS) for item in shown["item"]],
        "Places": [span(*ends) for ends in shown.select("place_low", "place_high").rows()],
    }
    counts = _q_values(order, ROWS) or observed(order.data, shown["item"].to_list())
    yield from aligned(columns | counts, [found.nouns.heading])
    yield from more(table.height - ROWS, ".order")
    if order.basis != "rra":
        yield from meeting_lines(order.data, table["item"].to_list())


@fields.register
def _places_fields(order: Places, _: Findings) -> dict[str, Any]:
    return {"head_to_head": meetings(order.data, _ranked(order)["item"].to_list())}


@sections.register
def _places_sections(order: Places, found: Findings) -> Iterator[Part]:
    table, data = _ranked(order), order.data
    items = table["item"].to_list()
    answer = (
        f"No {found.nouns.item} is ahead by more than chance."
        if order.basis == "none"
        else leaders(items)
    )
    if found.get(GroupOrders):
        answer = f"Over all the groups together, {answer}"
    counts = "" if order.basis == "rra" else f" The counts are of all the {found.nouns.voters}."
    how = Text(f"The order is {_basis(order)}.{counts}")
    listing = order_table(items, data, table, "Places", _q_values(order, TABLE_ROWS))
    yield Section("order", answer, [how, listing])
    yield from meeting_sections(data, items)


def _group_orders(groups: GroupOrders) -> dict[str, pl.DataFrame]:
    names = [f"Group {group} ({percent(share)})" for group, share in enumerate(groups.shares)]
    return dict(zip(names, groups.orders, strict=True))


def _side_by_side(groups: GroupOrders, count: int) -> dict[str, list[str]]:
    letters = max(90 // len(groups.orders), 16)
    columns = {"Place": [f"{place:,}" for place in groups.orders[0]["place"].head(count)]}
    for name, table in _group_orders(groups).items():
        columns[name] = [shortened(item, letters) for item in table["item"].head(count)]
    return columns


def _deeds(groups: GroupOrders) -> Iterator[str]:
    """Say how large each group is, and what its members put first."""
    parts = zip(groups.shares, groups.lows, groups.highs, groups.members, strict=True)
    for group, (share, low, high, rows) in enumerate(parts):
        firsts, items = first_places(rows), rows.items
        if rows._are_subsets:
            # An item that was hardly shown has no rate to speak of.
            listed_by = rows._tally.listed
            firsts = firsts / np.maximum(listed_by, min(FEWEST_SHOWN, listed_by.max()))
        else:
            firsts = firsts / firsts.sum()
        best = [code for code in np.argsort(-firsts)[:FIRSTS] if firsts[code] >= 0.005]
        said = listed([f"{shortened(items[code], 60)} ({percent(firsts[code])})" for code in best])
        deed = "Most often put first, when shown" if rows._are_subsets else "Its first choices"
        yield (
            f"Group {group} is {percent(share)} of the {rows._nouns.voters} "
            f"({percent(low)} to {percent(high)})." + (f" {deed}: {said}." if best else "")
        )


@lines.register
def _group_lines(groups: GroupOrders, _: Findings) -> Iterator[str]:
    columns = _side_by_side(groups, ROWS // 2)
    yield from (*_deeds(groups), "", "Each group's order, over all that its members ranked:")
    yield from aligned(columns, list(columns)[1:])
    yield from more(groups.orders[0].height - len(columns["Place"]), ".group_items", "--json")


@sections.register
def _group_sections(groups: GroupOrders, found: Findings) -> Iterator[Part]:
    caption = (
        f"Each {found.nouns.voter} has a chance of belonging to each group, and counts in its "
        "order by that chance. The groups differ in opinion, and none is the right one."
    )
    columns = _side_by_side(groups, TABLE_ROWS)
    table = TextTable("The groups side by side", columns, tuple(columns)[1:], caption)
    overall = found.get(Places)
    shown = (overall.table if overall else groups.orders[0])["item"].head(PLOT_ROWS).to_list()
    height = canvas.height_for(len(shown) * (1 + len(groups.orders)) // 2)
    caption = (
        "The places in each group. A line is a 95% interval, with the doubt about who belongs."
    )
    picture = Picture.of(partial(places.draw, _group_orders(groups), shown), height, caption)
    yield Section("groups", "", [*map(Text, _deeds(groups)), table, picture])


def _condorcet(condorcet: Condorcet, found: Findings) -> list[str]:
    item = found.nouns.item
    said = [f"There is no Condorcet winner: no {item} beats every other head to head."]
    if condorcet.winner is not None:
        said = [
            f"Condorcet winner: {visible(condorcet.winner)} beats every other {item} head to head."
        ]
        if not found.get(Certainty):
            said.append("Its lead could be chance.")
    if condorcet.are_ballots:
        said.append(
            "This is not an election count: the rules of an election, with its transfers and "
            "seats, can choose otherwise."
        )
    return said


@lines.register
def _condorcet_lines(condorcet: Condorcet, found: Findings) -> list[str]:
    return ["", " ".join(_condorcet(condorcet, found)), ""]


@sections.register
def _condorcet_sections(condorcet: Condorcet, found: Findings) -> list[Part]:
    said = " ".join(_condorcet(condorcet, found))
    return [
        Section("order", said) if condorcet.are_ballots else Section("order", blocks=[Text(said)])
    ]

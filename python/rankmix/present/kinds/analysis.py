"""One answer: the verdict first, and then the order and the groups that follow from it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from rankmix._base.text import counted, percent, shortened, span, visible
from rankmix.analysis.analyze.choice import AS_SUBSETS
from rankmix.analysis.analyze.result import Analysis, Camps, HeadToHead, Places
from rankmix.errors import either
from rankmix.models.mixture.findings import Experts
from rankmix.plot import canvas, places
from rankmix.present.blocks import (
    PLOT_ROWS,
    TABLE_ROWS,
    Part,
    Picture,
    Section,
    Subtitle,
    Table,
    Text,
)
from rankmix.present.kinds.order import head_to_head, leaders, observed, order_table
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, attributes, fields, lines, sections

#: The rows of a table in the summary, and the letters that it gives a label.
ROWS, LETTERS = 20, 40
DISCOVERY_RATE = 0.05

WHY = {
    "lists": "These are the voters' own rankings, so groups of opinion, experts, one population "
    "and pure chance were tried against each other.",
    "gene-lists": "These are a few long lists, so robust rank aggregation looked for items that "
    "are high in more of them than chance explains.",
    "contests": "These are contests, with no judge seen often enough to be rated, so each item was "
    "rated by whom it beat (the Bradley-Terry model).",
    "judges": "Each judge gave several answers, so judges and items were rated together (the crowd "
    "model).",
    "judges-by-task": "Each judge answered several tasks, which share no order, so the judges were "
    "rated and each task was given its own order (the crowd model).",
}
BASIS = {
    "borda": "by mean place, with 95% intervals from resampling the voters",
    "experts-borda": "by mean place among the likely experts, with 95% intervals from resampling",
    "leaderboard": "by Plackett-Luce ratings, with 95% intervals",
    "crowd": "by the crowd model, which allows for who saw what, with 95% intervals",
    "model": "under the model of experts, with 95% intervals from resampling the voters",
    "posterior": "under a Mallows model, with 95% credible intervals, which suit a small jury",
    "rra": "by robust rank aggregation, with 95% intervals from resampling the lists",
}


def _verdict(found: Analysis) -> str:
    data = found.data
    if found.method == "nothing":
        lack = "there is only one item" if data.n_items < 2 else "there is only one voter"
        lack = lack if data._profile.voters or data.n_items < 2 else "no row orders any two items"
        return f"Nothing to conclude: {lack}."
    match found.verdict:
        case "no-agreement":
            return (
                "No agreement: answers given at random would agree as much, so there is no order "
                "to report, and no winner."
            )
        case "groups":
            return (
                f"Groups: the voters fall into {found.groups.height} groups of different opinion."
            )
        case "experts":
            share = percent(found.fit.expert_share)
            return (
                f"Experts: about {share} of the voters follow one order more closely than the rest."
            )
        case "judges":
            better = int((found.voters["trust_low"] > 0).sum())
            return (
                f"Rated judges: of {counted(found.voters.height, 'judge')}, {better:,} "
                f"{'agrees' if better == 1 else 'agree'} with the result more than chance explains."
            )
    subject = {"contests": "the results follow", "gene-lists": "the lists share"}
    if found.method in subject:
        return f"One population: {subject[found.method]} one order more than chance explains."
    return "One population: the voters share one order, and no group of them stands apart."


@lines.register
def _analysis_lines(found: Analysis, _: Findings) -> Iterator[str]:
    if found.as_subsets:
        yield from (AS_SUBSETS, "")
    yield _verdict(found)
    yield f"Data: {found.data.describe()}."
    if found.method in WHY:
        yield f"Method: {WHY[found.method]}"
    yield ""


@fields.register
def _analysis_fields(found: Analysis, _: Findings) -> dict[str, Any]:
    said = {"conclusion": _verdict(found), "reason": WHY.get(found.method)}
    names = ("order", "groups", "group_items", "condorcet_winner", "as_subsets", "cautions")
    return attributes(found, "verdict", "method") | said | attributes(found, *names)


@sections.register
def _analysis_sections(found: Analysis, findings: Findings) -> Iterator[Part]:
    yield Subtitle(f"{found.data.describe()}.")
    lead = "Each voter seems to have seen only some of the items. " if found.as_subsets else ""
    said = [AS_SUBSETS if found.as_subsets else None, WHY.get(found.method)]
    why = [Text(text) for text in said if text]
    yield Section("verdict", lead + _verdict(found), why)
    if found.verdict == "one-population" and found.method == "lists":
        yield Section("trust", "Every voter alike: nothing here singles any of them out.")
    elif found.verdict == "experts" and not findings.get(Experts):
        yield Section("trust", "The experts: those who follow the order most closely.")


def _discoveries(order: Places) -> str:
    count = int((order.table["q_value"] <= DISCOVERY_RATE).sum())
    rate = f"at a false discovery rate of {DISCOVERY_RATE:.0%}"
    if not count:
        return f"No single item stands out {rate}."
    return f"The first {counted(count, 'item')} {'stands' if count == 1 else 'stand'} out {rate}."


def _certainty(table: pl.DataFrame) -> str:
    first, rivals = shortened(table["item"][0], 80), int((table["place_low"][1:] == 1).sum())
    settled = int((table["place_low"] == table["place_high"]).sum())
    said = f"{first} is clearly first."
    if rivals or table["place_high"][0] > 1:
        said = f"First place is open: {counted(max(rivals, 1), 'other item')} could take it."
    verb = "is" if settled == 1 else "are"
    return f"{said} Of the {table.height:,} places, {settled:,} {verb} settled."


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
    whose = "Order over all the groups" if found.get(Camps) else "Order"
    yield from ("", f"{whose}, {BASIS[order.basis]}:")
    columns = {
        "Place": [f"{place:,}" for place in shown["place"]],
        "Item": [shortened(item, LETTERS) for item in shown["item"]],
        "Interval": [span(*ends) for ends in shown.select("place_low", "place_high").rows()],
    }
    counts = _q_values(order, ROWS) or observed(order.data, shown["item"].to_list())
    yield from aligned(columns | counts, ["Item"])
    if table.height > ROWS:
        yield f"  ... and {table.height - ROWS:,} more" + either(" in .order", "; --out writes all")
    yield from ("", _discoveries(order) if order.basis == "rra" else _certainty(table))


@sections.register
def _places_sections(order: Places, found: Findings) -> Iterator[Part]:
    table, data = _ranked(order), order.data
    items = table["item"].to_list()
    answer = leaders(items)
    if found.get(Camps):
        answer = f"Over all the groups together, {answer}"
    how = Text(f"The order is {BASIS[order.basis]}. The percentages count what the voters did.")
    listing = order_table(items, data, table, "95% interval", _q_values(order, TABLE_ROWS))
    yield Section("order", answer, [how, listing, *head_to_head(data, items)])
    shown = items[:PLOT_ROWS]
    caption = (
        "Each dot is an item's place, and its line spans where more voters of this kind might put "
        "it. That is their opinion: voters can share a mistake."
    )
    picture = Picture.of(
        partial(places.draw, {"": table}, shown), canvas.height_for(len(shown)), caption
    )
    yield Section(
        "sure", _discoveries(order) if order.basis == "rra" else _certainty(table), [picture]
    )


def _group_orders(camps: Camps) -> dict[str, pl.DataFrame]:
    names = [f"Group {group} ({percent(share)})" for group, share, _ in camps.groups.rows()]
    return dict(zip(names, camps.items.partition_by("group"), strict=True))


def _side_by_side(camps: Camps, count: int) -> dict[str, list[str]]:
    letters = max(90 // camps.groups.height, 16)
    columns = {
        "Place": [str(place + 1) for place in range(min(len(camps.groups["order"][0]), count))]
    }
    for name, table in _group_orders(camps).items():
        columns[name] = [shortened(item, letters) for item in table["item"].head(count)]
    return columns


@lines.register
def _camp_lines(camps: Camps, _: Findings) -> Iterator[str]:
    columns = _side_by_side(camps, ROWS // 2)
    yield "Each group's order, by its own voters:"
    yield from aligned(columns, list(columns)[1:])


@sections.register
def _camp_sections(camps: Camps, found: Findings) -> Iterator[Part]:
    views = [
        f"{percent(share)} put {shortened(order[0], 60)} first and {shortened(order[-1], 60)} last"
        for _, share, order in camps.groups.rows()
    ]
    caption = (
        "A mixture model gave each voter a chance of belonging to each group. A group's order "
        "counts what its voters did, each by that chance. The groups differ in opinion, and none "
        "is the right one."
    )
    columns = _side_by_side(camps, TABLE_ROWS)
    table = Table("The groups side by side", columns, tuple(columns)[1:], caption)
    overall = found.get(Places)
    items = (overall.table if overall else camps.items)["item"].unique(maintain_order=True)
    shown = items.head(PLOT_ROWS).to_list()
    height = canvas.height_for(len(shown) * (1 + camps.groups.height) // 2)
    caption = "Each item's place in each group, with a 95% interval that takes the groups as given."
    picture = Picture.of(partial(places.draw, _group_orders(camps), shown), height, caption)
    yield Section("groups", f"In groups, {'; '.join(views)}.", [table, picture])


def _head_to_head(duel: HeadToHead) -> list[str]:
    said = ["There is no Condorcet winner: no item beats every other head to head."]
    if duel.winner is not None:
        said = [f"Condorcet winner: {visible(duel.winner)} beats every other item head to head."]
    if duel.are_ballots:
        said.append(
            "This is not an election count: the rules of an election, with its transfers and "
            "seats, can choose otherwise."
        )
    return said


@lines.register
def _duel_lines(duel: HeadToHead, _: Findings) -> list[str]:
    return ["", " ".join(_head_to_head(duel)), ""]


@sections.register
def _duel_sections(duel: HeadToHead, found: Findings) -> list[Part]:
    said = " ".join(_head_to_head(duel))
    return [Section("order", said) if duel.are_ballots else Section("order", blocks=[Text(said)])]

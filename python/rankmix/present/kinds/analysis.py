"""One answer: the verdict first, and then the order and the groups that follow from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.text import counted, percent, shortened, span, visible
from rankmix.analysis.analyze.answers import SIGNIFICANCE
from rankmix.analysis.analyze.choice import AS_SUBSETS
from rankmix.analysis.analyze.result import (
    AgreementTest,
    Analysis,
    Certainty,
    Condorcet,
    ExpertChances,
    GroupOrders,
    Places,
)
from rankmix.errors import either
from rankmix.models.judges.crowd.cautions import DIVIDED
from rankmix.plot import canvas, places
from rankmix.plot.spread import disagreements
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
from rankmix.present.kinds.consensus import discoveries
from rankmix.present.kinds.order import head_to_head, leaders, observed, order_table
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, attributes, fields, lines, more, sections

#: The rows of a table in the summary, and the letters that it gives a label.
ROWS, LETTERS = 20, 40

WHY = {
    "lists": "These are the voters' own rankings, so groups of opinion, experts, one population "
    "and pure chance were tried against each other.",
    "gene-lists": "These are a few long lists, so robust rank aggregation looked for items that "
    "are high in more of them than chance explains.",
    "contests": "These are contests of two, so each item was rated by whom it beat (the "
    "Bradley-Terry model).",
    "tasks": "The rows answer several tasks, which share no order, so each task was looked at for "
    "an order of its own (the crowd model).",
    "judges": "Each judge gave several answers, so judges and items were weighed together (the "
    "crowd model).",
    "judges-by-task": "Each judge answered several tasks, which share no order, so the judges were "
    "weighed together with an order for each task (the crowd model).",
}
BASIS = {
    "borda": "by mean place, with 95% intervals from resampling the voters",
    "leaderboard": "by Plackett-Luce ratings, with 95% intervals",
    "crowd": "by the crowd model, which allows for who saw what, with 95% intervals",
    "model": "under the model of experts, with 95% intervals from resampling the voters",
    "posterior": "under a Mallows model, with 95% credible intervals, which suit a small jury",
    "rra": "by robust rank aggregation, with 95% intervals from resampling the lists",
}


def _faint_agreement(found: Analysis) -> bool:
    """Say whether the test passes at the usual level, though not at that of the verdict."""
    test = Findings(found._evidence).get(AgreementTest)
    return test is not None and test.agreement.p_value <= SIGNIFICANCE


def _verdict(found: Analysis) -> str:
    data = found.data
    if found.method == "nothing":
        lack = "there is only one item" if data.n_items < 2 else "there is only one voter"
        lack = lack if data._profile.voters or data.n_items < 2 else "no row orders any two items"
        return f"Nothing to conclude: {lack}."
    match found.verdict:
        case "no-agreement" if _faint_agreement(found):
            return (
                "No agreement to rely on: there is a faint sign of an order, which among so many "
                "voters is too little to name a winner."
            )
        case "no-agreement" if DIVIDED in found.cautions:
            return "No agreement: the voters hold different views, so there is no winner to name."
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
    subject = {
        "contests": "the results follow one order",
        "gene-lists": "the lists share one order",
        "tasks": "within a task, the voters share an order",
    }
    if found.method in subject:
        return f"One population: {subject[found.method]} more than chance explains."
    return "One population: the voters share one order, and do not split into camps."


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
def _analysis_sections(found: Analysis, _: Findings) -> Iterator[Part]:
    yield Subtitle(f"{found.data.describe()}.")
    lead = "Each voter seems to have seen only some of the items. " if found.as_subsets else ""
    said = [AS_SUBSETS if found.as_subsets else None, WHY.get(found.method)]
    why = [Text(text) for text in said if text]
    yield Section("verdict", lead + _verdict(found), why)
    if found.verdict == "one-population" and found.method == "lists":
        yield Section("trust", "All the voters count alike.")


@lines.register
def _test_lines(test: AgreementTest, found: Findings) -> Iterable[str]:
    return lines(test.agreement, found)


@fields.register
def _test_fields(test: AgreementTest, found: Findings) -> dict[str, Any]:
    return fields(test.agreement, found)


@sections.register
def _test_sections(test: AgreementTest, found: Findings) -> list[Part]:
    """Keep the test's figures off the first screen."""
    return [Section("verdict", blocks=list(map(Text, lines(test.agreement, found))))]


def _certainty(table: pl.DataFrame) -> str:
    if "q_value" in table.columns:
        return discoveries(table)
    first, rivals = shortened(table["item"][0], 80), int((table["place_low"][1:] == 1).sum())
    settled = int((table["place_low"] == table["place_high"]).sum())
    said = f"{first} is clearly first."
    if rivals or table["place_high"][0] > 1:
        said = f"First place is open: {counted(max(rivals, 1), 'other item')} could take it."
    if settled == table.height:
        return f"{said} Every place is settled."
    count = {0: "none is", 1: "1 is"}.get(settled, f"{settled:,} are")
    return f"{said} Of the {table.height:,} places, {count} settled."


@lines.register
def _certainty_lines(sure: Certainty, _: Findings) -> list[str]:
    return ["", _certainty(sure.table), ""]


@sections.register
def _certainty_sections(sure: Certainty, _: Findings) -> list[Part]:
    shown = sure.table["item"].head(PLOT_ROWS).to_list()
    caption = (
        "Each dot is an item's place, and its line spans where more data of this kind might put "
        "it. That is no proof of the truth: voters can share a mistake."
    )
    draw = partial(places.draw, {"": sure.table}, shown)
    picture = Picture.of(draw, canvas.height_for(len(shown)), caption)
    return [Section("sure", _certainty(sure.table), [picture])]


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
            "Each voter's chance of being one " + where,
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
    return ("among the likely experts, " if order.is_of_experts else "") + BASIS[order.basis]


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
        "Item": [shortened(item, LETTERS) for item in shown["item"]],
        "Interval": [span(*ends) for ends in shown.select("place_low", "place_high").rows()],
    }
    counts = _q_values(order, ROWS) or observed(order.data, shown["item"].to_list())
    yield from aligned(columns | counts, ["Item"])
    yield from more(table.height - ROWS, ".order")


@sections.register
def _places_sections(order: Places, found: Findings) -> Iterator[Part]:
    table, data = _ranked(order), order.data
    items = table["item"].to_list()
    answer = leaders(items)
    if found.get(GroupOrders):
        answer = f"Over all the groups together, {answer}"
    counts = "" if order.basis == "rra" else " The percentages count what all the voters did."
    how = Text(f"The order is {_basis(order)}.{counts}")
    listing = order_table(items, data, table, "95% interval", _q_values(order, TABLE_ROWS))
    yield Section("order", answer, [how, listing, *head_to_head(data, items)])


def _group_orders(groups: GroupOrders) -> dict[str, pl.DataFrame]:
    names = [f"Group {group} ({percent(share)})" for group, share in enumerate(groups.shares)]
    return dict(zip(names, groups.orders, strict=True))


def _side_by_side(groups: GroupOrders, count: int) -> dict[str, list[str]]:
    letters = max(90 // len(groups.orders), 16)
    columns = {"Place": [f"{place:,}" for place in groups.orders[0]["place"].head(count)]}
    for name, table in _group_orders(groups).items():
        columns[name] = [shortened(item, letters) for item in table["item"].head(count)]
    return columns


@lines.register
def _group_lines(groups: GroupOrders, _: Findings) -> Iterator[str]:
    columns = _side_by_side(groups, ROWS // 2)
    yield "Each group's order, by its own voters:"
    yield from aligned(columns, list(columns)[1:])
    yield from more(groups.orders[0].height - len(columns["Place"]), ".group_items", "--json")


@sections.register
def _group_sections(groups: GroupOrders, found: Findings) -> Iterator[Part]:
    views = [
        f"{percent(share)} lean to {shortened(order['item'][0], 60)}, then "
        f"{shortened(order['item'][1], 60)}"
        for share, order in zip(groups.shares, groups.orders, strict=True)
    ]
    caption = (
        "A mixture model gave each voter a chance of belonging to each group. A group's order "
        "counts what its voters did, each by that chance. The groups differ in opinion, and none "
        "is the right one."
    )
    columns = _side_by_side(groups, TABLE_ROWS)
    table = Table("The groups side by side", columns, tuple(columns)[1:], caption)
    overall = found.get(Places)
    shown = (overall.table if overall else groups.orders[0])["item"].head(PLOT_ROWS).to_list()
    height = canvas.height_for(len(shown) * (1 + len(groups.orders)) // 2)
    caption = "Each item's place in each group, with a 95% interval that takes the groups as given."
    picture = Picture.of(partial(places.draw, _group_orders(groups), shown), height, caption)
    yield Section("groups", f"Of the voters, {'; '.join(views)}.", [table, picture])


def _condorcet(condorcet: Condorcet, found: Findings) -> list[str]:
    said = ["There is no Condorcet winner: no item beats every other head to head."]
    if condorcet.winner is not None:
        said = [
            f"Condorcet winner: {visible(condorcet.winner)} beats every other item head to head."
        ]
        if not found.get(Places):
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

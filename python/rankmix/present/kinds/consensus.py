"""The order that a voting rule gives."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from rankmix._base.text import cell, counted, listed, number, ordering, percent, shortened
from rankmix.consensus.groups import MergedTasks
from rankmix.consensus.result import Consensus, Merged
from rankmix.data.nouns import Nouns
from rankmix.errors import RankmixError
from rankmix.fitting.bootstrap import Bootstrap
from rankmix.fitting.findings import DataRead
from rankmix.plot import canvas, places
from rankmix.present.blocks import (
    PLOT_ROWS,
    TABLE_ROWS,
    Caution,
    Headline,
    Part,
    Picture,
    Section,
    Subtitle,
    Text,
    TextTable,
)
from rankmix.present.counts import meeting_sections
from rankmix.present.evidence import RESAMPLES, SECONDS, quickest
from rankmix.present.kinds.order import certainty, first_doubt, leaders, place_chart
from rankmix.present.tables import aligned, cells
from rankmix.present.wording import (
    Findings,
    attributes,
    fields,
    interval,
    lines,
    more,
    noted,
    sections,
)

FALSE_DISCOVERY_RATE = 0.05
#: The figures that a rule may order by, each with the label of its axis.
MEASURES = {
    "log10_p_value": "log₁₀ of the p-value (lower is better)",
    "rating": "Rating (higher is better)",
    "score": "Score (higher is better)",
    "mean_place": "Mean place (1 is best)",
    "place": "Place (1 is best)",
}


def _heading(found: Consensus) -> str:
    return f"{found.method} consensus of {found._description}."


def _has_p_values(found: Consensus) -> bool:
    return "p_value" in found.table.columns


def _columns(found: Consensus, count: int, nouns: Nouns) -> dict[str, list[str]]:
    """Write the first places, with the figures that mean something to a reader."""
    table = found.table.head(min(count, found.n_ranked))
    columns = {column.name: cells(column, 3) for column in table}
    if "win_share" in columns:
        del columns["mean_place"]
    if _has_p_values(found):
        del columns["score"], columns["log10_p_value"]
        columns["p_value"] = list(map(_power_of_ten, table["log10_p_value"]))
        columns["q_value"] = [number(q) if q > 1e-300 else "<1e-300" for q in table["q_value"]]
    return {
        nouns.item if name == "item" else name.replace("_", " "): cells
        for name, cells in columns.items()
    }


def _power_of_ten(power: float) -> str:
    if power > -300:
        return number(10**power)
    return f"{10 ** (power % 1):.3g}e{math.floor(power)}"


def discoveries(table: pl.DataFrame, nouns: Nouns) -> str:
    """Say how many of the first items stand out, by their ``q_value``."""
    count = int((table["q_value"] <= FALSE_DISCOVERY_RATE).sum())
    which = {0: f"no {nouns.item} ranks", 1: f"the first {nouns.item} ranks"}.get(
        count, f"the first {count:,} {nouns.items} rank"
    )
    rate = percent(FALSE_DISCOVERY_RATE)
    return f"At a false discovery rate of {rate}, {which} higher than in random lists."


def _measure(found: Consensus) -> str | None:
    """Name the figure that the rule orders by. Kemeny's has none."""
    names = (name for name in MEASURES if name in found.table.columns and found.cost is None)
    return next(names, None)


def _answer(found: Consensus, nouns: Nouns) -> str:
    """Say in one sentence what leads, or what stands out from chance."""
    if _has_p_values(found):
        return discoveries(found.table, nouns)
    if not found.n_ranked:
        return f"No {nouns.item} is ranked."
    first = found.table.head(min(found.n_ranked, 3))
    if measure := _measure(found):
        level = found.table.filter(pl.col(measure).is_close(first[measure][0]))["item"]
        if len(level) > 1:
            named = listed([shortened(item, 80) for item in level[:3]])
            return f"{named if len(level) < 4 else counted(len(level), nouns.item)} tie for first."
    return leaders(first["item"].to_list())


def _proof(found: Consensus, nouns: Nouns) -> str:
    """Say what the rule proves, if anything."""
    if found.cost is None or found.lower_bound is None:
        return ""
    proof = f"It is not proven the best, which costs at least {number(found.lower_bound)}."
    proof = "No order does better." if found.optimal else proof
    return f"Cost: {number(found.cost)} pairs reversed, over all {nouns.voters}. {proof}"


def _notes(found: Consensus) -> list[str]:
    notes = list(found.notes)
    if unranked := found.table.height - found.n_ranked:
        notes.append(f"Nobody lists the other {counted(unranked, 'item')}.")
    return notes


@lines.register
def _merged_lines(merged: Merged, findings: Findings) -> Iterator[str]:
    found, nouns = merged.consensus, findings.nouns
    yield from (_answer(found, nouns), _heading(found), "")
    yield from aligned(_columns(found, merged.shown, nouns), [nouns.item])
    yield from more(found.n_ranked - merged.shown, ".table")
    if found.cost is not None:
        yield from ("", _proof(found, nouns))
    yield from noted(_notes(found), nouns)


@fields.register
def _merged_fields(merged: Merged, _: Findings) -> dict[str, Any]:
    found = merged.consensus
    proof = () if found.cost is None else ("cost", "lower_bound", "optimal", "unique")
    document = {"method": found.method, "consensus": found.ordering}
    return document | attributes(found, "n_ranked", *proof, "table", "notes")


@sections.register
def _merged_sections(merged: Merged, findings: Findings) -> Iterator[Part]:
    found, nouns = merged.consensus, findings.nouns
    yield Subtitle(_heading(found))
    yield from map(Caution, _notes(found))
    columns = {
        name.capitalize(): cells for name, cells in _columns(found, TABLE_ROWS, nouns).items()
    }
    rest = found.n_ranked - TABLE_ROWS
    caption = f"The other {counted(rest, nouns.item)} are not shown." if rest > 0 else ""
    table = TextTable("The consensus", columns, (nouns.heading,), caption)
    yield from (Headline(_answer(found, nouns)), Section("order", _proof(found, nouns), [table]))
    if found.n_ranked > 1:
        yield _doubts(found, nouns)
    if (reading := findings.get(DataRead)) and not _has_p_values(found):
        yield from meeting_sections(reading.data, found.ordering[: found.n_ranked])


def _doubts(found: Consensus, nouns: Nouns) -> Section:
    """Chart the places with their intervals or, where those cannot be had quickly, the scores."""
    try:
        draws, why = quickest(found.bootstrap, RESAMPLES, SECONDS), "resampling would be slow"
    except RankmixError as error:
        draws, why = None, error.message
    if isinstance(draws, Bootstrap):
        said = f"The {interval(draws.level)}s are from {draws.replicates:,} resamples of the data."
        blocks = [place_chart(draws.items, nouns), *first_doubt(draws.items), Text(said)]
        return Section("sure", certainty(draws.items, nouns), [*blocks, *map(Text, draws.notes)])
    shown, measure = found.table.head(min(found.n_ranked, PLOT_ROWS)), _measure(found) or "place"
    draw = partial(places.scores, shown["item"].to_list(), shown[measure], MEASURES[measure])
    caption = f"Each dot is {nouns.an_item}, best first. There are no intervals."
    chart = Picture.of(draw, canvas.height_for(shown.height), caption)
    return Section("sure", "This order has no intervals, because " + why + ".", [chart])


def _tasks_answer(tasks: MergedTasks) -> str:
    """Count the clear leaders. Any other may owe its place to a tie, which goes by label."""
    clear = (tasks.table["firsts"] > tasks.table["n_rankings"] / 2).sum()
    among = counted(tasks.table.height, tasks._nouns.task)
    return f"In {clear:,} of the {among}, the order's leader is first in most rankings."


def _tasks_heading(tasks: MergedTasks) -> str:
    among = counted(tasks.table.height, tasks._nouns.task)
    return f"Consensus by {tasks.method} of each of {among}."


def _tasks_columns(tasks: MergedTasks, count: int) -> dict[str, list[str]]:
    shown = tasks.table.head(min(count, tasks.table.height))
    return {
        tasks._nouns.task.capitalize(): list(map(cell, shown["task"])),
        "Order, best first": list(map(ordering, shown["consensus"].to_list())),
        "Rankings": cells(shown["n_rankings"], 1),
        "Put its leader first": cells(shown["firsts"], 1),
    }


@lines.register
def _tasks_lines(tasks: MergedTasks, found: Findings) -> Iterator[str]:
    columns = _tasks_columns(tasks, tasks.shown)
    yield from (_tasks_answer(tasks), _tasks_heading(tasks), "")
    yield from aligned(columns, list(columns)[:2])
    yield from more(tasks.table.height - tasks.shown, ".table")
    yield from noted(tasks.notes, found.nouns)


@fields.register
def _tasks_fields(tasks: MergedTasks, _: Findings) -> dict[str, Any]:
    orders, counts = tasks.table["task", "consensus"], tasks.table.drop("consensus")
    return {"method": tasks.method, "tasks": orders, "counts": counts, "notes": tasks.notes}


@sections.register
def _tasks_sections(tasks: MergedTasks, _: Findings) -> Iterator[Part]:
    yield Subtitle(_tasks_heading(tasks))
    yield from map(Caution, tasks.notes)
    columns, rest = _tasks_columns(tasks, TABLE_ROWS), tasks.table.height - TABLE_ROWS
    caption = f"The other {counted(rest, tasks._nouns.task)} are not shown. " * (rest > 0)
    caption += "A tie for first is shared. --out writes each in full."
    table = TextTable("The orders", columns, tuple(columns)[:2], caption)
    yield Section("order", _tasks_answer(tasks), [table])

"""The order that a voting rule gives."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from rankmix._base.text import cell, counted, number, ordering, percent
from rankmix.consensus.groups import MergedTasks
from rankmix.consensus.result import Consensus, Merged
from rankmix.data.nouns import Nouns
from rankmix.fitting.findings import DataRead
from rankmix.present.blocks import TABLE_ROWS, Caution, Part, Section, Subtitle, TextTable
from rankmix.present.counts import meeting_sections
from rankmix.present.kinds.order import leaders
from rankmix.present.tables import aligned, cells, frame_lines
from rankmix.present.wording import Findings, attributes, fields, lines, more, noted, sections

FALSE_DISCOVERY_RATE = 0.05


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


def _verdict(found: Consensus, nouns: Nouns) -> str:
    """Say what the rule proves or discovers, if anything."""
    if _has_p_values(found):
        return discoveries(found.table, nouns)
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
    verdict = _verdict(found, nouns)
    yield from (_heading(found), "")
    if _has_p_values(found):
        yield from (verdict, "")
    yield from aligned(_columns(found, merged.shown, nouns), [nouns.item])
    yield from more(found.n_ranked - merged.shown, ".table")
    if found.cost is not None:
        yield from ("", verdict)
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
    first = leaders(found.table["item"].head(3).to_list())
    answer = f"{first} {_verdict(found, nouns)}".strip()
    yield Section("order", answer, [TextTable("The consensus", columns, (nouns.heading,), caption)])
    if (reading := findings.get(DataRead)) and not _has_p_values(found):
        yield from meeting_sections(reading.data, found.ordering[: found.n_ranked])


def _tasks_heading(tasks: MergedTasks) -> str:
    return f"Consensus by {tasks.method} of each of {counted(tasks.table.height, 'task')}."


@lines.register
def _tasks_lines(tasks: MergedTasks, found: Findings) -> Iterator[str]:
    yield _tasks_heading(tasks)
    yield from ("", *frame_lines(tasks.table.head(min(tasks.shown, tasks.table.height))))
    yield from more(tasks.table.height - tasks.shown, ".table")
    yield from noted(tasks.notes, found.nouns)


@fields.register
def _tasks_fields(tasks: MergedTasks, _: Findings) -> dict[str, Any]:
    return {"method": tasks.method, "tasks": tasks.table, "notes": tasks.notes}


@sections.register
def _tasks_sections(tasks: MergedTasks, _: Findings) -> Iterator[Part]:
    yield Subtitle(_tasks_heading(tasks))
    yield from map(Caution, tasks.notes)
    shown = tasks.table.head(TABLE_ROWS)
    columns = {
        "Task": list(map(cell, shown["task"])),
        "Order, best first": list(map(ordering, shown["consensus"].to_list())),
    }
    rest = tasks.table.height - shown.height
    caption = f"The other {counted(rest, 'task')} are not shown. " * (rest > 0)
    table = TextTable("The orders", columns, tuple(columns), caption + "--out writes each in full.")
    yield Section("order", "Each task has an order of its own.", [table])

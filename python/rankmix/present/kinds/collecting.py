"""Whether the answer is settled, what it is, and what it would still cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from rankmix._base.text import counted, listed, ordering, percent, shortened
from rankmix.analysis.collecting.contest import Tournament
from rankmix.analysis.collecting.progress import Standing
from rankmix.present.wording import Findings, attributes, fields, lines

NAMED, LETTERS = 6, 40


def _names(items: Sequence[object], last: str = "and") -> str:
    names, rest = [shortened(item, LETTERS) for item in items[:NAMED]], len(items) - NAMED
    return listed(names + [f"{rest:,} more"] * (rest > 0), last)


def verdict(found: Standing) -> Iterator[str]:
    """Say what the answer is, and how sure."""
    if found.ratings is None:
        yield "Not settled: there are no verdicts yet."
        return
    state, names = "Settled" if found.is_settled else "Not settled", _names(found.answer)
    sure = f"{percent(found.chance)} sure"
    within = f"by more than {found.margin:g}" if found.margin else "at all"
    if found.goal == "order":
        order = ordering([shortened(item, LETTERS) for item in found.answer], NAMED)
        yield f"{state}: the order is {order}. It is {sure} that no pair is wrong {within}."
    elif found.goal == "best":
        lead = "is the best" if found.is_settled and not found.rivals else "leads"
        yield f"{state}: {names} {lead}. It is {sure} that no other item is better {within}."
    else:
        yield (
            f"{state}: the top {found.goal} are {names}. It is {sure} that no other item is better "
            f"than one of them {within}."
        )
    if not found.is_settled:
        yield f"It needs about {counted(found.n_more or 0, 'more judgment')}, at a rough estimate."
    elif found.rivals:
        rivals, ranked = _names(found.rivals, "or"), found.order["item"].to_list()
        if found.goal == "best":
            yield f"{names} is the safe choice, but no proven winner: {rivals} may be as good."
        else:
            yield f"The cut is not clear: {rivals} may be as good as the last in."
        in_reach = set(takewhile({*found.answer, *found.rivals}.__contains__, ranked))
        if far := [item for item in found.rivals if item not in in_reach]:
            yield f"Too little is known of {_names(far)}; some items rated higher are ruled out."


@lines.register
def _standing_lines(found: Standing, _: Findings) -> Iterator[str]:
    yield from verdict(found)
    if found.ratings is not None:
        resumed = found.n_resumed if isinstance(found, Tournament) else 0
        journal = f"; {resumed:,} came from the journal" if resumed else ""
        yield f"Data: {found.ratings._description}{journal}. Reliability: {found.reliability:.2f}."


@fields.register
def _standing_fields(found: Standing, _: Findings) -> dict[str, Any]:
    names = ["goal", "answer", "is_settled", "chance", "margin", "rivals", "n_more", "reliability"]
    return attributes(found, *names, *["n_asked", "n_resumed"] * isinstance(found, Tournament))

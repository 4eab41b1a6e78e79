"""How sure the places are, and whether the data looks like the model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rankmix._base.text import counted, percent, span, visible
from rankmix.data.nouns import Nouns
from rankmix.fitting.bootstrap import Bootstrap
from rankmix.fitting.check import FitCheck
from rankmix.fitting.draws import Draws
from rankmix.present.blocks import Part, Section, Text, TextTable
from rankmix.present.wording import Findings, attributes, fields, interval, lines, noted, sections

INTERVALS, PARAMETERS = 15, 8
#: A check of fit with this p-value, or a lower one, rejects the model.
SIGNIFICANCE = 0.05


def interval_lines(draws: Draws, source: str, nouns: Nouns) -> Iterator[str]:
    """Give the intervals of the first places and parameters. `source` says what was drawn."""
    yield from ("", f"{interval(draws.level)}s from {source}:")
    for component in range(centres := draws._places.shape[1]):
        table = draws.places(component=component)
        if centres > 1:
            yield f"  Group {component}"
        rows = table.head(INTERVALS).select("item", "place", "place_low", "place_high").rows()
        width = min(max(len(visible(item)) for item, *_ in rows), 40)
        for item, place, low, high in rows:
            noun = "place" if low == high else "places"
            yield f"  {place:>3}. {visible(item):<{width}}  {noun} {span(low, high)}"
        if table.height > INTERVALS:
            yield f"       and {table.height - INTERVALS:,} more"
    for name, estimate, low, high, *_ in draws.parameters.head(PARAMETERS).iter_rows():
        ends = "no interval" if low is None else f"{low:.3g} to {high:.3g}"
        yield f"  {name} = {estimate:.3g} ({ends})"
    yield from noted(draws.notes, nouns)


def certainty(draws: Draws, method: str, among: str) -> Section:
    """Say how settled the places are. `method` is a sentence, and `among` names the draws."""
    table = draws.items
    settled = int((table["place_low"] == table["place_high"]).sum())
    verb = "has" if settled == 1 else "have"
    said: list[str] = [
        method,
        f"{settled:,} of the {counted(table.height, 'item')} {verb} a settled place.",
    ]
    if settled < table.height:
        said.append("The others could be anywhere in their intervals.")
    answer = f"It stays first in {percent(draws.top(1)['probability'][0])} of {among}."
    return Section("order", answer, [Text(" ".join([*said, *draws.notes]))])


@lines.register
def _bootstrap_lines(bootstrap: Bootstrap, found: Findings) -> Iterator[str]:
    return interval_lines(
        bootstrap, f"{bootstrap.replicates:,} resamples of the {bootstrap._noun}s", found.nouns
    )


@fields.register
def _bootstrap_fields(bootstrap: Bootstrap, _: Findings) -> dict[str, Any]:
    names = ("replicates", "n_failed", "level", "cluster", "refitted", "items", "parameters")
    return {"bootstrap": attributes(bootstrap, *names)}


@sections.register
def _bootstrap_sections(bootstrap: Bootstrap, _: Findings) -> list[Part]:
    resamples, units = counted(bootstrap.replicates, "resample"), f"of the {bootstrap._noun}s"
    is_refitted = bootstrap.refitted and bootstrap.model is not None
    done = "The model was fitted again to" if is_refitted else "The items were ordered again on"
    return [certainty(bootstrap, f"{done} {resamples} {units}.", f"resamples {units}")]


@lines.register
def _check_lines(check: FitCheck, found: Findings) -> Iterator[str]:
    is_rejected = check.p_value <= SIGNIFICANCE
    verdict = "the data departs from the model" if is_rejected else "no clear sign of misfit"
    yield ""
    yield f"Check of fit: {verdict} (p = {check.p_value:.3g}, {check.replicates:,} simulations)."
    if is_rejected:
        is_subsets = check._fit is not None and check._fit.data.unlisted == "unseen"
        among = "the answers" if is_subsets else "voters"
        for _kind, what, observed, expected, _z in check.discrepancies.head(3).rows():
            yield f"  {what}: {observed:.1%} of {among}, where the model expects {expected:.1%}"
    yield from noted(check.notes, found.nouns)


@fields.register
def _check_fields(check: FitCheck, _: Findings) -> dict[str, Any]:
    return {"check": {"p_value": check.p_value, "discrepancies": check.discrepancies.head(20)}}


@sections.register
def _check_sections(check: FitCheck, _: Findings) -> Iterator[Part]:
    if check.p_value > SIGNIFICANCE:
        answer = "Well enough: the data looks like what the model would produce"
        reading = (
            "The real one does not stand out among them. That is no proof that the model is "
            "right, above all with few voters."
        )
    else:
        answer = "Not fully: the data has patterns that the model misses"
        reading = (
            "The real one strays further from the model than chance explains. Many voters expose "
            "even small flaws, so judge by the size of the gaps below."
        )
    method = "Data sets were simulated from the model, and compared with the real one."
    explanation = Text(" ".join([method, reading, *check.notes]))
    yield Section("fit", f"{answer} (p = {check.p_value:.2g}).", [explanation])
    if (worst := check.discrepancies.head(5)).height:
        columns = {
            "Voters with": list(map(visible, worst["what"])),
            "In the data": [f"{share:.1%}" for share in worst["observed"]],
            "In the model": [f"{share:.1%}" for share in worst["expected"]],
            "Gap": [f"{z:+.1f}" for z in worst["z"]],
        }
        caption = "The gap is in standard errors. Chance alone often makes the largest 2 or 3."
        yield Section(
            "fit", blocks=[TextTable("The largest gaps", columns, ("Voters with",), caption)]
        )

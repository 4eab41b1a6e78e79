"""One answer: the verdict first, and how far the order is settled."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from rankmix._base.text import counted, percent, shortened
from rankmix.analysis.analyze.answers import SIGNIFICANCE
from rankmix.analysis.analyze.result import (
    AgreementTest,
    Analysis,
    Certainty,
)
from rankmix.data.nouns import Nouns
from rankmix.models.worth.ratings.result import Ratings
from rankmix.present.blocks import (
    Caution,
    Headline,
    Part,
    Section,
    Subtitle,
    Text,
)
from rankmix.present.counts import with_counts
from rankmix.present.kinds.consensus import discoveries
from rankmix.present.kinds.order import certainty, first_doubt, headline, place_chart
from rankmix.present.kinds.ratings import METHOD, answer, opening
from rankmix.present.naming import in_nouns
from rankmix.present.wording import Closing, Findings, attributes, fields, lines, sections

WHY = {
    "lists": "These are the {0.voters}' own rankings, so groups of opinion, experts, one "
    "population and pure chance were tried against each other.",
    "gene-lists": "These are a few long lists, so robust rank aggregation looked for {0.items} "
    "that are high in more of them than chance explains.",
    "tasks": "The rows answer several tasks, which share no order, so each task was looked at for "
    "an order of its own (the crowd model).",
    "judges-by-task": "Each judge answered several tasks, which share no order, so the judges were "
    "weighed together with an order for each task (the crowd model).",
}


def _why(found: Analysis) -> str | None:
    why = METHOD if isinstance(found.fit, Ratings) else WHY.get(found.method)
    return why and why.format(found.data._nouns)


def _faint_agreement(found: Analysis) -> bool:
    """Say whether the test passes at the usual level, though not at that of the verdict."""
    test = Findings(found._evidence).get(AgreementTest)
    return test is not None and test.agreement.p_value <= SIGNIFICANCE


def _verdict(found: Analysis) -> str:
    data, nouns = found.data, found.data._nouns
    if found.method == "nothing":
        lack = (
            "only one contest has a winner"
            if data._is_contests() and len(data) > 1
            else "there is only one voter"
        )
        lack = "there is only one item" if data.n_items < 2 else lack
        lack = lack if data._profile.voters or data.n_items < 2 else "no row orders any two items"
        return f"Nothing to conclude: {lack}."
    if isinstance(found.fit, Ratings):
        return answer(found.fit)
    match found.verdict:
        case "no-agreement" if _faint_agreement(found):
            return (
                "No agreement to rely on: there is a faint sign of an order, which among so many "
                f"{nouns.voters} is too little to name a winner."
            )
        case "no-agreement" if found._has_note("divided"):
            return (
                f"No agreement: the {nouns.voters} hold different views, so there is no "
                "winner to name."
            )
        case "no-agreement":
            return (
                "No agreement: answers given at random would agree as much, so no winner is "
                "named, and the order shown could be chance."
            )
        case "groups":
            return (
                f"Groups: the {nouns.voters} fall into {found.groups.height} groups of different "
                "opinion."
            )
        case "experts":
            share = percent(found.fit.expert_share)
            return (
                f"Experts: about {share} of the {nouns.voters} follow one order more closely than "
                "the rest."
            )
        case "judges":
            better = int((found.voters["trust_low"] > 0).sum())
            return (
                f"Rated judges: of {counted(found.voters.height, 'judge')}, {better:,} "
                f"{'agrees' if better == 1 else 'agree'} with the result more than chance explains."
            )
    subject = {
        "gene-lists": "the lists share one order",
        "tasks": f"within each {nouns.task}, the {nouns.voters} share an order",
    }
    if found.method in subject:
        return f"One population: {subject[found.method]} more than chance explains."
    return f"One population: the {nouns.voters} share one order, and do not split into camps."


def _leader(found: Analysis) -> str:
    """Say in one sentence what leads among single lists, if anything does."""
    if found.method != "lists" or isinstance(found.fit, Ratings):
        return ""
    nouns, winner, first = found.data._nouns, found.condorcet_winner, found.order["item"][0]
    if found.verdict == "groups":
        if winner is None:
            return f"{shortened(first, 80)} comes first overall."
        return f"{shortened(winner, 80)} beats every other {nouns.item} head to head."
    # Where a majority prefers another item to the first, the order's own section tells of both.
    is_plain = found.verdict in ("one-population", "experts") and winner in (None, first)
    return headline(found.order, nouns) if is_plain else ""


@lines.register
def _analysis_lines(found: Analysis, _: Findings) -> Iterator[str]:
    if found.as_subsets:
        yield from (in_nouns(found.notes[0], found.data._nouns), "")
    yield f"{_verdict(found)} {_leader(found)}".strip()
    yield from (f"Data: {found.data.describe()}.", "")
    if why := _why(found):
        yield from (Closing(), Closing(f"Method: {why}"))


@fields.register
def _analysis_fields(found: Analysis, _: Findings) -> dict[str, Any]:
    said = {"conclusion": _verdict(found), "reason": _why(found)}
    names = ("order", "groups", "group_items", "condorcet_winner", "as_subsets", "cautions")
    document = attributes(found, "verdict", "method") | said | attributes(found, *names)
    return document | {"counts": with_counts(found.order, found.data)}


@sections.register
def _analysis_sections(found: Analysis, findings: Findings) -> Iterator[Part]:
    yield Subtitle(f"{found.data.describe()}.")
    if found.as_subsets:
        yield Caution("Each voter seems to have seen only some of the items. " + found.notes[0])
    if isinstance(found.fit, Ratings):
        yield from opening(found.fit, findings)
        return
    yield Section("verdict", _verdict(found))
    if why := _why(found):
        yield Section("method", blocks=[Text(why)])
    if found.method != "lists":
        return
    if said := _leader(found):
        if found.verdict == "groups":
            camps = f"{findings.nouns.voters} fall into {found.groups.height} groups of opinion"
            said = f"{said.removesuffix('.')}, but the {camps}."
        yield Headline(said)
    if found.verdict == "one-population" and not found.data.is_survey:
        yield Section("trust", f"All the {findings.nouns.voters} count alike.")


@lines.register
def _test_lines(test: AgreementTest, found: Findings) -> Iterable[str]:
    return lines(test.agreement, found)


@fields.register
def _test_fields(test: AgreementTest, found: Findings) -> dict[str, Any]:
    return fields(test.agreement, found)


@sections.register
def _test_sections(test: AgreementTest, found: Findings) -> list[Part]:
    """Keep the test's figures off the first screen."""
    return [Section("method", blocks=list(map(Text, lines(test.agreement, found))))]


def _sureness(table: pl.DataFrame, nouns: Nouns) -> str:
    return discoveries(table, nouns) if "q_value" in table.columns else certainty(table, nouns)


@lines.register
def _certainty_lines(sure: Certainty, found: Findings) -> list[str]:
    return ["", _sureness(sure.table, found.nouns), ""]


@sections.register
def _certainty_sections(sure: Certainty, found: Findings) -> list[Part]:
    picture = place_chart(sure.table, found.nouns)
    doubt = [] if "q_value" in sure.table.columns else first_doubt(sure.table)
    return [Section("sure", _sureness(sure.table, found.nouns), [picture, *doubt])]

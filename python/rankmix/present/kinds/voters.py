"""Whom to trust: experts and noise, groups with different views, or one population."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankmix import plot
from rankmix._base.text import counted, number, ordering, percent
from rankmix.data.nouns import Nouns
from rankmix.data.rankings import Rankings
from rankmix.errors import Message, either
from rankmix.fitting.findings import Spread
from rankmix.fitting.fit import Fit
from rankmix.models.mixture.findings import Component, Experts, OpinionGroups
from rankmix.plot.spread import disagreements, group_names
from rankmix.present.blocks import Block, Part, Picture, Section, Text, TextTable
from rankmix.present.kinds.fit import arguments
from rankmix.present.naming import in_nouns
from rankmix.present.wording import Findings, fields, lines, sections

VOTERS = 8
EVIDENCE = {
    "rival": "{} of Mallows voters, but one population of another simple kind fits better.",
    "no gain": "{}, so one population explains the data as well.",
    "chance": "{}, which chance alone can produce.",
    "near": "{}, which is near the line of what chance can produce.",
    "simulated": "good. {}, more than in any simulation without experts.",
    "strong": "strong. {}, far beyond chance.",
    "halves": "good. {}, and who is right on half of the items is right on the other half too.",
}


@lines.register
def _expert_lines(experts: Experts, found: Findings) -> Iterator[str]:
    if experts.evidence == "no data":
        return
    if found.get(OpinionGroups):
        if not (experts.are_found or experts.doubts):
            yield "None follow it more closely than the rest, so this fit's shares mean nothing."
    elif experts.doubts:
        yield from ("", _not_singled_out(experts, found.nouns))
    else:
        yield from ("", *(in_nouns(line, found.nouns) for line in _shares(experts)))


def _shares(experts: Experts) -> Iterator[str]:
    parts = experts.components
    if experts.evidence == "unanimous":
        yield "Experts: none stand out. No voter disagrees with the consensus (theta = inf)."
        return
    if experts.are_found:
        yield (
            f"Experts: about {percent(parts[0].weight, 1)} of the voters follow the consensus "
            "more closely than the rest."
        )
        names = ["experts", *(f"group {c}" for c in range(1, len(parts) - 1)), "others"]
        for name, part in zip(names, parts, strict=True):
            size = f"{percent(part.weight, 1):>6} of voters{_theta(part)}"
            yield f"  {name:<8} {size}: {_agreement(part)}"
    else:
        yield (
            "Experts: none found. No group follows the consensus more closely than the rest, so no "
            "voter is marked as more trustworthy, and the shares mean nothing."
        )
        yield f"  theta = {', '.join(f'{part.theta:.3g}' for part in parts)}"
    gain = f"BIC gain {experts.bic_gain:,.1f} over one population"
    split = "{}; whether there are experts at all was judged by maximum likelihood."
    yield f"Evidence: {(split if experts.is_split else EVIDENCE[experts.evidence]).format(gain)}"


def _not_singled_out(experts: Experts, nouns: Nouns) -> str:
    said = ["No voter is singled out.", *experts.doubts]
    return Message(" ").join(in_nouns(sentence, nouns) for sentence in said)


def _trust(nouns: Nouns, answer: str, *blocks: Block, question: str = "") -> Section:
    """Word a section in the data's nouns. Only the cells of its tables hold labels, which stay."""

    def worded(block: Block) -> Block:
        if isinstance(block, Text):
            return Text(in_nouns(block.text, nouns))
        if isinstance(block, TextTable):
            columns = {str(in_nouns(name, nouns)): own for name, own in block.columns.items()}
            block = replace(block, columns=columns)
        return replace(block, caption=in_nouns(block.caption, nouns))

    return Section("trust", in_nouns(answer, nouns), list(map(worded, blocks)), question)


def _theta(part: Component) -> str:
    return "" if part.theta is None else f", theta = {part.theta:.3g}"


def _agreement(part: Component) -> str:
    if (part.agreement or 0) < 0.505:
        return "no better than chance"
    return f"agree with it on {part.agreement:.0%} of pairs (chance is 50%)"


@fields.register
def _expert_fields(experts: Experts, found: Findings) -> dict[str, Any]:
    groups = found.get(OpinionGroups)
    return {
        "has_experts": experts.are_found,
        "expert_share": experts.components[0].weight if experts.are_found else 0.0,
        "bic_gain": experts.bic_gain,
        "second_opinion": groups
        and arguments(groups.model) | {"log_likelihood": groups.log_likelihood},
    }


@sections.register
def _expert_sections(experts: Experts, found: Findings) -> Iterator[Part]:
    if found.get(OpinionGroups):
        return
    if experts.doubts:
        yield Section("trust", _not_singled_out(experts, found.nouns))
        return
    if not experts.are_found:
        evidence = (
            "The voters differ no more than those of one population do by chance, so no experts "
            "are named, and the mixture's weights mean nothing."
        )
        if experts.evidence == "rival":
            evidence = (
                "One population explains the data better than experts and others do, once some "
                "items or places may stand out more than the rest. So no experts are named."
            )
        answer = "No group of voters stands out as more reliable than the rest."
        yield _trust(found.nouns, answer, Text(evidence))
        return
    answer = (
        f"About {percent(experts.components[0].weight)} of the voters are experts: they follow "
        "the consensus more closely than the rest."
    )
    evidence = (
        "Allowing for experts and others around one order improves BIC by "
        f"{number(experts.bic_gain)}, which is more than chance gives. “Expert” means close to "
        "the consensus, and nothing more."
    )
    yield _trust(found.nouns, answer, Text(evidence), _components(experts))
    if isinstance(data := experts.fit.data, Rankings):
        yield _trust(found.nouns, "", *_voter_tables(experts.fit, data))


def _components(experts: Experts) -> TextTable:
    parts = experts.components
    columns = {
        "Group": group_names(experts.fit),
        "Share of voters": [percent(part.weight) for part in parts],
    }
    thetas = [part.theta for part in parts if part.theta is not None]
    if thetas:
        columns["Agreement θ"] = list(map(number, thetas))
        # Under a Mallows law, neighbours in the consensus keep their order at odds of e^θ to 1.
        columns["Neighbours in order"] = [percent(1 / (1 + math.exp(-theta))) for theta in thetas]
        caption = (
            "θ is 0 for random rankings, and grows with agreement. The last column is how often "
            "such a voter orders two neighbouring items as the consensus does; guessing scores 50%."
        )
    else:
        columns["Pairs in order"] = [percent(part.agreement or 0.0) for part in parts]
        caption = (
            "How often such a voter orders two items as the consensus does; guessing scores 50%."
        )
    return TextTable("Around one shared order", columns, ("Group",), caption)


def _voter_tables(fit: Fit[Any], data: Rankings) -> list[Block]:
    against, pairs = disagreements(data, fit.model.consensus)
    chances = fit.voters["p_expert"].to_numpy()
    rows = np.flatnonzero((pairs > 0) & (data.weights > 0))
    rows = rows[np.lexsort((against[rows] / pairs[rows], -chances[rows]))]
    experts = int((chances[rows] >= 0.5).sum())
    count, others = min(VOTERS, experts), min(VOTERS, len(rows) - experts)

    def table(title: str, chosen: Any, caption: str) -> TextTable:
        some = data.take(chosen)
        columns = {
            "Ranking": [ordering(ranking, 3) for ranking in some.to_lists()],
            "Pairs against": [f"{against[row]:,.0f} of {pairs[row]:,.0f}" for row in chosen],
            "Chance of expert": list(map(percent, chances[chosen])),
        }
        return TextTable(title, columns, ("Ranking",), caption)

    where = either("fit.voters.", "the file that --voters writes.")
    caption = f"This page names no voter. All {counted(len(data), 'row')} are in " + where
    ends = {"Most surely experts": rows[:count], "Furthest from the experts": rows[::-1][:others]}
    shown = [title for title, chosen in ends.items() if len(chosen)]
    return [table(title, ends[title], caption if title == shown[-1] else "") for title in shown]


@lines.register
def _group_lines(groups: OpinionGroups, found: Findings) -> Iterator[str]:
    indent, voters = "", found.nouns.voters
    if groups.rival is not None:
        indent, gain = "  ", groups.log_likelihood - groups.rival
        yield (
            f"Second opinion: the {voters} are divided. Those far from the consensus are a group "
            "with another view, and an order for each group fits far better than one for all "
            f"(log-likelihood {gain:+,.0f})."
        )
    for c, part in enumerate(groups.components):
        size = f"{percent(part.weight, 1)} of {voters}{_theta(part)}"
        yield f"{indent}Group {c}, {size}: {ordering(part.model.consensus, 30)}"
    if groups.rival is not None:
        yield ""
        yield "One order for all is a compromise, or one group's view."


@sections.register
def _group_sections(groups: OpinionGroups, found: Findings) -> Iterator[Part]:
    parts = groups.components
    answer = "The voters are one group."
    if groups.rival is not None:
        answer = "The voters disagree: those far from the consensus are a group with another view."
        evidence = (
            "This is a second opinion. Giving each group its own order explains the data far "
            f"better than one shared order does (log-likelihood {groups.log_likelihood:,.0f} "
            f"against {groups.rival:,.0f})."
        )
        yield Section("trust", blocks=[Text(evidence)])
    elif len(parts) > 1:
        answer = f"The voters fall into {len(parts)} groups, each with its own view."
    columns = {
        "Group": [str(index) for index in range(len(parts))],
        "Share": [percent(part.weight) for part in parts],
        "Its order, best first": [ordering(part.model.consensus, 20) for part in parts],
    }
    views = TextTable("The views", columns, ("Its order, best first",))
    yield _trust(found.nouns, answer, views, question="Who disagrees?" if len(parts) > 1 else "")


@sections.register
def _spread_sections(spread: Spread, found: Findings) -> Iterator[Part]:
    if not (found.get(Experts) or found.get(OpinionGroups)):
        answer = "This model treats all voters alike, so it singles nobody out."
        advice = "To look for a group of reliable voters, fit the concentric model."
        yield _trust(found.nouns, answer, Text(advice))
    if spread.fit.n_voters:
        caption = (
            "Bars are the voters, and lines are what the model expects. Voters on the left agree "
            "with the consensus; a random ranking gets half of its pairs wrong."
        )
        picture = Picture.of(partial(plot.distances, spread.fit), 3.6, caption)
        yield _trust(found.nouns, "", picture)

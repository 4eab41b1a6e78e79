"""Whom to trust: experts and noise, groups with different views, or one population."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

import rankmix as rx
from rankmix._base.text import cell, counted, number, ordering, percent, shortened
from rankmix.plot import scores
from rankmix.present.report.blocks import Block, Picture, Section, Table, Text

VOTERS = 8


def trust(fit: rx.Fit[rx.Model]) -> Section:
    """Say which voters follow the consensus, and whether the others are careless or disagree."""
    if isinstance(fit, rx.ConcentricFit):
        answer, blocks = _concentric(fit)
    elif isinstance(fit.model, rx.Mixture) and len(fit.model.components) > 1:
        answer = f"The voters fall into {len(fit.model.components)} groups, each with its own view."
        blocks = [_views(fit.model)]
    else:
        answer = "This model treats all voters alike, so it singles nobody out."
        blocks = [Text("To look for a group of reliable voters, fit the concentric model.")]
    if fit.n_voters:
        caption = (
            "Bars are the voters, and lines are what the model expects. Voters on the left agree "
            "with the consensus; a random ranking gets half of its pairs wrong."
        )
        blocks.append(Picture.of(partial(rx.plot.distances, fit), 3.6, caption))
    is_trusted = isinstance(fit, rx.ConcentricFit) and fit.has_experts and not fit.second_opinion
    if is_trusted and isinstance(fit.data, rx.Rankings):
        blocks += _voter_tables(fit, fit.data)
    return Section("trust", "Whom to trust?", answer, blocks)


def _concentric(fit: rx.ConcentricFit) -> tuple[str, list[Block]]:
    blocks: list[Block] = []
    if fit.has_experts:
        answer = (
            f"About {percent(fit.expert_share)} of the voters are experts: they follow the "
            "consensus more closely than the rest."
        )
        evidence = (
            "Allowing for experts and others around one order improves BIC by "
            f"{number(fit.bic_gain)}, which is more than chance gives. “Expert” means close to "
            "the consensus, and nothing more."
        )
        blocks += [Text(evidence), _components(fit)]
    else:
        answer = "No group of voters stands out as more reliable than the rest."
        evidence = (
            "The voters differ no more than those of one population do by chance, so no experts "
            "are named, and the mixture's weights mean nothing."
        )
        blocks.append(Text(evidence))
    if (other := fit.second_opinion) is not None:
        answer = (
            "The voters disagree: those far from the consensus are a group with another view, and "
            "not merely careless. " + _favourites(other.model)
        )
        evidence = (
            "This is a second opinion. Giving each group its own order explains the data far "
            f"better than one shared order does (log-likelihood {other.log_likelihood:,.0f} "
            f"against {fit.log_likelihood:,.0f}), so do not discard anyone as noise."
        )
        blocks = [Text(evidence), _views(other.model), *(blocks if fit.has_experts else [])]
    return answer, blocks


def _favourites(mixture: rx.Mixture) -> str:
    firsts = [shortened(component.consensus[0], 60) for component in mixture.components]
    if len(set(firsts)) < len(firsts):
        return ""
    shares = zip(map(percent, mixture.weights), firsts, strict=True)
    return "; ".join(f"{share} lean to {item}" for share, item in shares) + "."


def _components(fit: rx.ConcentricFit) -> Table:
    thetas = fit.model.thetas
    columns = {
        "Group": scores.group_names(fit),
        "Share of voters": list(map(percent, fit.model.weights)),
        "Agreement θ": list(map(number, thetas)),
        # Under a Mallows law, neighbours in the consensus keep their order at odds of e^θ to 1.
        "Neighbours in order": [percent(1 / (1 + math.exp(-theta))) for theta in thetas],
    }
    caption = (
        "θ is 0 for random rankings, and grows with agreement. The last column is how often such a "
        "voter orders two neighbouring items as the consensus does; guessing scores 50%."
    )
    return Table("Around one shared order", columns, ("Group",), caption)


def _views(mixture: rx.Mixture) -> Table:
    columns = {
        "Group": [str(index) for index in range(len(mixture.components))],
        "Share": list(map(percent, mixture.weights)),
        "Its order, best first": [ordering(part.consensus, 20) for part in mixture.components],
    }
    return Table("The views", columns, ("Its order, best first",))


def _voter_tables(fit: rx.Fit[rx.Model], data: rx.Rankings) -> list[Block]:
    against, pairs = scores.disagreements(data, fit.model.consensus)
    chances = fit.voters["p_expert"].to_numpy()
    rows = np.flatnonzero((pairs > 0) & (data.weights > 0))
    rows = rows[np.lexsort((against[rows] / pairs[rows], -chances[rows]))]
    experts = int((chances[rows] >= 0.5).sum())
    count, others = min(VOTERS, experts), min(VOTERS, len(rows) - experts)

    def table(title: str, chosen: Any, caption: str = "") -> Table:
        some = data.take(chosen)
        columns = {
            "Voter": list(map(cell, some.voters)),
            "Ranking": [ordering(ranking, 3) for ranking in some.to_lists()],
            "Pairs against": [f"{against[row]:,.0f} of {pairs[row]:,.0f}" for row in chosen],
            "Chance of expert": list(map(percent, chances[chosen])),
        }
        return Table(title, columns, ("Ranking",), caption)

    caption = (
        f"All {counted(len(data), 'row')} are in fit.voters, or the file that --voters writes. A "
        "voter without an id is named by its row, from 0."
    )
    ends = {"Most surely experts": rows[:count], "Furthest from the experts": rows[::-1][:others]}
    shown = [title for title, chosen in ends.items() if len(chosen)]
    return [table(title, ends[title], caption * (title == shown[-1])) for title in shown]

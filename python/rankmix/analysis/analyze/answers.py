"""The analysis of each kind of data."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.progress import Bar
from rankmix._base.text import percent
from rankmix.analysis.analyze import orders
from rankmix.analysis.analyze.result import (
    LEVEL,
    PLACES,
    AgreementTest,
    Analysis,
    Certainty,
    ExpertChances,
    GroupOrders,
    Kind,
    Method,
    Places,
)
from rankmix.analysis.groups.agreement import agreement
from rankmix.analysis.verdict import decide
from rankmix.consensus.rra import rra
from rankmix.data.rankings import Rankings
from rankmix.errors import either
from rankmix.models.judges.crowd.fit import fit_crowd
from rankmix.models.judges.crowd.result import CrowdOrder, RatedJudges
from rankmix.models.mixture.findings import Experts
from rankmix.models.worth.findings import Leaderboard
from rankmix.models.worth.model import PlackettLuce

#: The level of the tests of agreement, and the false discovery rate of gene lists.
SIGNIFICANCE = 0.05
#: The first side is said to be favoured if its wins lie this many standard errors from a half.
LEAN = 3.0

REJECTED = (
    "The data has patterns that the model of experts misses, so the order counts what the voters "
    "did, and the model's parameters are not shown."
)
#: Fewer experts than this may be no more than copies of one list.
FEW_EXPERTS = 3.5
FEW = "The experts are few. Voters who copy each other, or one source, would look the same."
BLOC = (
    "About {} of the ballots keep closer to one order than the rest do. In a vote that is no "
    "expertise, so all the ballots count alike."
)


def without_order(data: Rankings, method: Method, *evidence: object, fit: Any = None) -> Analysis:
    """Conclude that there is no agreement."""
    order = orders.undetermined(data)
    return Analysis("no-agreement", method, data, order, _names(data), fit, _evidence=evidence)


def _with_order(verdict: Kind, method: Method, places: Places, fit: Any, *more: object) -> Analysis:
    data, evidence = places.data, (places, Certainty(places.table), *more)
    found = Analysis(verdict, method, data, places.table, _names(data), fit, _evidence=evidence)
    return replace(found, cautions=places.notes)


def _names(data: Rankings) -> pl.DataFrame:
    return data.voters.unique(maintain_order=True).to_frame()


def of_lists(data: Rankings, seed: int, bar: Bar, *, are_ballots: bool = False) -> Analysis:
    """Ask whether the voters are groups, experts and others, one population, or noise."""
    found = decide(data, seed=seed, progress=bar.part(0, 60))
    fit: Any = found.fit
    rest = bar.part(60, 100)
    if found.kind == "no-agreement":
        return without_order(data, "lists", AgreementTest(found.agreement), fit=fit)
    if found.kind == "one-population":
        places = orders.of_one_population(data, seed, rest)
        return _with_order(found.kind, "lists", places, fit, AgreementTest(found.agreement))
    if found.kind == "groups":
        return _of_groups(data, fit, seed, rest)
    if are_ballots:
        answer = without_order(data, "lists", AgreementTest(found.agreement), fit=fit)
        if found.agreement.p_value <= SIGNIFICANCE:
            places = orders.by_counting(data, seed)
            answer = _with_order(
                "one-population", "lists", places, fit, AgreementTest(found.agreement)
            )
        return replace(answer, cautions=(BLOC.format(percent(fit.expert_share)), *answer.cautions))
    return _of_experts(data, fit, seed, rest)


def _of_experts(data: Rankings, fit: Any, seed: int, bar: Bar) -> Analysis:
    """Take the order from the model of experts, unless the data rejects it."""
    chances, model = fit.voters["p_expert"].to_numpy(), None
    if orders.is_rejected(fit, seed, bar.part(0, 30)):
        places, why = orders.of_experts(data, seed, chances), [REJECTED]
    else:
        places, why = orders.of_model(fit, data, seed, bar.part(30, 100)), []
        model = next((part for part in fit._particulars() if isinstance(part, Experts)), None)
    if data.weights @ chances < FEW_EXPERTS:
        why.append(FEW)
    answer = _with_order("experts", "lists", places, fit, ExpertChances(chances, model))
    voters = fit.voters.select("voter", "p_expert").unique(maintain_order=True)
    return replace(answer, voters=voters, cautions=(*why, *answer.cautions))


def _of_groups(data: Rankings, fit: Any, seed: int, bar: Bar) -> Analysis:
    """Give each group's order by its own voters' counts, each voter by their chance of it."""
    groups = GroupOrders(list(map(float, fit.model.weights)), [])
    for chances in fit.model.posteriors(data).T:
        groups.orders.append(orders.by_counting(data, seed, chances).table)
        bar(len(groups.orders), len(groups.shares) + 1)
    found = _with_order("groups", "lists", orders.by_counting(data, seed), fit)
    voters = fit.voters.select("voter", group="component", p_group="p_component")
    return replace(
        found,
        voters=voters.unique(maintain_order=True),
        cautions=(*fit.notes, *found.cautions),
        _evidence=(groups, *found._evidence),
    )


def of_gene_lists(data: Rankings, seed: int, bar: Bar) -> Analysis:
    """Find the items that are high in more of a few long lists than chance explains."""
    merged, agreed = rra(data), agreement(data, seed=seed)
    if agreed.p_value > SIGNIFICANCE and merged.table["q_value"][0] > SIGNIFICANCE:
        return replace(
            without_order(data, "gene-lists", AgreementTest(agreed), fit=merged),
            cautions=merged.notes,
        )
    draws = merged.bootstrap(orders.resamples(data), seed=seed, level=LEVEL, progress=bar)
    table = draws.items.select(PLACES).hstack(merged.table.select("p_value", "q_value"))
    places = Places(table, "rra", data, (*merged.notes, *draws.notes))
    return _with_order("one-population", "gene-lists", places, merged)


def of_contests(data: Rankings, seed: int, bar: Bar) -> Analysis:
    """Rate the items of contests whose judges are unknown, or judged too few to be rated."""
    fit = PlackettLuce.fit(data, ties=orders.likely_ties(data), seed=seed)
    bar(1, 2)
    if (agreed := agreement(data, seed=seed)).p_value > SIGNIFICANCE:
        return replace(
            without_order(data, "contests", AgreementTest(agreed), fit=fit), cautions=_lean(data)
        )
    places = orders.of_leaderboard(fit, data, seed)
    found = _with_order("one-population", "contests", places, fit)
    boards = [finding for finding in fit._particulars() if isinstance(finding, Leaderboard)]
    boards = [board for board in boards if not board.ratings["low"].has_nulls()]
    evidence = (boards[0] if boards else places, Certainty(places.table))
    return replace(found, cautions=(*found.cautions, *_lean(data)), _evidence=evidence)


def _lean(data: Rankings) -> tuple[str, ...]:
    """Say so if the side that is named first wins more often, or less, than chance explains."""
    if not data._has_sides or data._profile.shortest != 2:
        return ()
    weights = data.weights * data._core.informative()
    total, wins = weights.sum(), weights @ data._feature("first")[::2]
    # A first side that always wins is a column of winners.
    if np.isclose(wins, total) or abs(2 * wins - total) <= LEAN * np.sqrt(total):
        return ()
    how = either("PlackettLuce.fit(data, effects=['first'])", "rankmix fit --effects first")
    return (
        f"The side named first wins {wins / total:.0%} of the decided contests. If that is the "
        "home side or the one shown first, " + how + " adjusts the ratings for it.",
    )


def of_crowd(data: Rankings, method: Method, bar: Bar) -> Analysis:
    """Rate voters who each gave many rows, give each task its own order, or do both."""
    per_task, are_rated = method != "judges", method != "tasks"
    crowd = fit_crowd(data, per_task=per_task, level=LEVEL, progress=bar)
    order = crowd.items.select(*(["task"] if per_task else []), *PLACES)
    voters = crowd.voters if are_rated else _names(data)
    found = Analysis("no-agreement", method, data, order, voters, crowd, crowd.notes)
    if not crowd.has_consensus:
        return found
    evidence = (
        CrowdOrder(crowd),
        *([] if per_task else [Certainty(order)]),
        *([RatedJudges(crowd)] if are_rated else []),
    )
    return replace(found, verdict="judges" if are_rated else "one-population", _evidence=evidence)

"""The analysis of each kind of data."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.progress import Bar
from rankmix.analysis.analyze import orders
from rankmix.analysis.analyze.result import LEVEL, PLACES, Analysis, Camps, Kind, Method, Places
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
    "The data has patterns that the model of experts misses, so the order comes from the mean "
    "places among the likely experts, and the model's parameters are not shown."
)


def without_order(data: Rankings, method: Method, *evidence: object, fit: Any = None) -> Analysis:
    """Conclude that there is no agreement."""
    order = orders.undetermined(data)
    return Analysis("no-agreement", method, data, order, _names(data), fit, _evidence=evidence)


def _with_order(verdict: Kind, method: Method, places: Places, fit: Any, *more: object) -> Analysis:
    data, evidence = places.data, (places, *more)
    found = Analysis(verdict, method, data, places.table, _names(data), fit, _evidence=evidence)
    return replace(found, cautions=places.notes)


def _names(data: Rankings) -> pl.DataFrame:
    return data.voters.unique(maintain_order=True).to_frame()


def of_lists(data: Rankings, seed: int, bar: Bar) -> Analysis:
    """Ask whether the voters are groups, experts and others, one population, or noise."""
    found = decide(data, seed=seed, progress=bar.part(0, 60))
    fit, rest = found.fit, bar.part(60, 100)
    if found.kind == "no-agreement":
        return without_order(data, "lists", found.agreement, fit=fit)
    if found.kind == "one-population":
        places = orders.of_one_population(data, seed, rest)
        return _with_order(found.kind, "lists", places, fit, found.agreement)
    if found.kind == "groups":
        return _of_groups(data, fit, seed, rest)
    voters = fit.voters.select("voter", "p_expert")
    if orders.is_rejected(fit, seed, rest.part(0, 30)):
        places = orders.by_counting(data, seed, voters["p_expert"].to_numpy())
        basis: Any = "experts-borda" if places.basis == "borda" else places.basis
        places = replace(places, basis=basis, notes=(REJECTED, *places.notes))
        evidence = []
    else:
        places = orders.of_model(fit, data, seed, rest.part(30, 100))
        evidence = [finding for finding in fit._particulars() if isinstance(finding, Experts)]
    return replace(_with_order("experts", "lists", places, fit, *evidence), voters=voters)


def _of_groups(data: Rankings, fit: Any, seed: int, bar: Bar) -> Analysis:
    """Give each group's order by its own voters' counts, each voter by their chance of it."""
    tables = []
    for group, shares in enumerate(fit.model.posteriors(data).T):
        table = orders.by_counting(data, seed, shares).table
        tables.append(table.select(pl.lit(group, pl.Int64).alias("group"), *PLACES))
        bar(group + 1, len(fit.model.weights) + 1)
    items = pl.concat(tables)
    groups = items.group_by("group", maintain_order=True).agg(order="item")
    groups = groups.insert_column(1, pl.Series("share", fit.model.weights))
    found = _with_order("groups", "lists", orders.by_counting(data, seed), fit)
    return replace(
        found,
        voters=fit.voters.select("voter", group="component", p_group="p_component"),
        groups=groups,
        group_items=items,
        cautions=(*fit.notes, *found.cautions),
        _evidence=(Camps(groups, items), *found._evidence),
    )


def of_gene_lists(data: Rankings, seed: int, bar: Bar) -> Analysis:
    """Find the items that are high in more of a few long lists than chance explains."""
    merged, agreed = rra(data), agreement(data, seed=seed)
    if agreed.p_value > SIGNIFICANCE and merged.table["q_value"][0] > SIGNIFICANCE:
        return replace(without_order(data, "gene-lists", agreed, fit=merged), cautions=merged.notes)
    draws = merged.bootstrap(orders.resamples(data), seed=seed, level=LEVEL, progress=bar)
    table = draws.items.select(PLACES).hstack(merged.table.select("p_value", "q_value"))
    places = Places(table, "rra", data, (*merged.notes, *draws.notes))
    return _with_order("one-population", "gene-lists", places, merged)


def of_contests(data: Rankings, seed: int, bar: Bar) -> Analysis:
    """Rate the items of contests whose judges are unknown, or judged too few to be rated."""
    fit = PlackettLuce.fit(data, ties=orders.likely_ties(data), seed=seed)
    bar(1, 2)
    if agreement(data, seed=seed).p_value > SIGNIFICANCE:
        return replace(without_order(data, "contests", fit=fit), cautions=_lean(data))
    places = orders.of_leaderboard(fit, data)
    found = _with_order("one-population", "contests", places, fit)
    boards = [finding for finding in fit._particulars() if isinstance(finding, Leaderboard)]
    evidence = tuple(boards) or (places,)
    return replace(found, cautions=(*found.cautions, *_lean(data)), _evidence=evidence)


def _lean(data: Rankings) -> tuple[str, ...]:
    """Say so if the side that is named first wins more often, or less, than chance explains."""
    if not data._has_sides or data._profile.shortest != 2:
        return ()
    weights = data.weights * data._core.informative()
    total, wins = weights.sum(), weights @ data._feature("first")[::2]
    if abs(2 * wins - total) <= LEAN * np.sqrt(total):
        return ()
    how = either("PlackettLuce.fit(data, effects=['first'])", "rankmix fit --effects first")
    return (
        f"The side named first wins {wins / total:.0%} of the decided contests. If that is the "
        "home side or the one shown first, " + how + " adjusts the ratings for it.",
    )


def of_judges(data: Rankings, seed: int, bar: Bar) -> Analysis:
    """Rate voters who each gave many rows."""
    per_task = _has_orders_by_task(data, seed)
    method: Method = "judges-by-task" if per_task else "judges"
    crowd = fit_crowd(data, per_task=per_task, level=LEVEL, progress=bar)
    order = crowd.items.select(*(["task"] if per_task else []), *PLACES)
    evidence = (CrowdOrder(crowd), RatedJudges(crowd)) if crowd.has_consensus else ()
    verdict: Kind = "judges" if crowd.has_consensus else "no-agreement"
    found = Analysis(verdict, method, data, order, crowd.voters, crowd, _evidence=evidence)
    return replace(found, cautions=crowd.notes)


def _has_orders_by_task(data: Rankings, seed: int) -> bool:
    """Say whether the tasks share no order: they have their own items, or disagree on the same."""
    if data._facts.by_task is None or data._facts.by_task.size == 1:
        return False
    by_task = Rankings._wrap(data._core, data._items, data.tasks)
    return agreement(by_task, seed=seed).p_value > SIGNIFICANCE / 5

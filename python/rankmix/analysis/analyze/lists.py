"""The analysis of lists that come one to a voter."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import polars as pl

from rankmix._base.notes import Note
from rankmix._base.progress import Bar
from rankmix.analysis.analyze import answers, orders
from rankmix.analysis.analyze.answers import SIGNIFICANCE, without_order
from rankmix.analysis.analyze.group_orders import group_orders
from rankmix.analysis.analyze.result import AgreementTest, Analysis, ExpertChances, Kind, Places
from rankmix.analysis.verdict import Conclusion
from rankmix.data.rankings import Rankings
from rankmix.inference.juries import within_the_votes
from rankmix.models.mixture.findings import Experts

#: Fewer experts than this may be no more than copies of one list.
FEW_EXPERTS = 3.5


def of_lists(verdict: Conclusion, seed: int, bar: Bar, *, are_ballots: bool = False) -> Analysis:
    """Give the order that goes with a verdict of groups, experts, one population, or noise."""
    found = _answer(verdict, seed, bar, are_ballots)
    found = replace(found, cautions=(*verdict.notes, *found.cautions))
    if (untouched := verdict.untouched) is None:
        return found
    chances = pl.DataFrame([untouched.data.voters, pl.Series("p_untouched", untouched.chances())])
    each = chances.group_by("voter").mean()
    voters = found.voters.join(each, "voter", "left", nulls_equal=True, maintain_order="left")
    if "p_expert" in voters.columns:
        voters = voters.with_columns(pl.col("p_expert") * (1 - pl.col("p_untouched")))
    return replace(found, voters=voters)


def _answer(found: Conclusion, seed: int, bar: Bar, are_ballots: bool) -> Analysis:
    fit: Any = found.fit
    data, test = fit.data, AgreementTest(found.agreement)
    if found.kind == "no-agreement":
        return without_order(data, "lists", test, fit=fit)
    if found.kind == "one-population":
        return _with_order(found.kind, orders.of_one_population(data, seed, bar), fit, test)
    if found.kind == "groups":
        return _of_groups(data, fit, seed, bar)
    if not (are_ballots or data._are_ballots):
        return _of_experts(data, fit, seed, bar)
    answer = without_order(data, "lists", test, fit=fit)
    if found.agreement.p_value <= SIGNIFICANCE:
        answer = _with_order("one-population", orders.by_counting(data, seed), fit, test)
    return replace(answer, cautions=(Note("bloc", share=fit.model.weights[0]), *answer.cautions))


def _with_order(kind: Kind, places: Places, fit: Any, *more: object) -> Analysis:
    table, notes = within_the_votes(places.table, places.data)
    places = replace(places, table=table, notes=(*places.notes, *notes))
    return answers.with_order(kind, "lists", places, fit, *more)


def _of_experts(data: Rankings, fit: Any, seed: int, bar: Bar) -> Analysis:
    """Take the order from the model of experts, unless the data rejects it."""
    chances, model = fit.voters["p_expert"].to_numpy(), None
    if orders.is_rejected(fit, seed, bar.part(0, 30)):
        places, why = orders.of_experts(data, seed, chances), [Note("experts-model-rejected")]
    else:
        places, why = orders.of_model(fit, data, seed, bar.part(30, 100)), []
        model = next((part for part in fit._particulars() if isinstance(part, Experts)), None)
    if data.weights @ chances < FEW_EXPERTS:
        why.append(Note("few-experts"))
    answer = _with_order("experts", places, fit, ExpertChances(chances, model))
    voters = fit.voters.select("voter", "p_expert").unique(maintain_order=True)
    return replace(answer, voters=voters, cautions=(*why, *answer.cautions))


def _of_groups(data: Rankings, fit: Any, seed: int, bar: Bar) -> Analysis:
    found = _with_order("groups", orders.by_counting(data, seed), fit)
    groups = group_orders(fit, data, seed, bar)
    voters = fit.voters.select("voter", group="component", p_group="p_component")
    return replace(
        found,
        voters=voters.unique(maintain_order=True),
        cautions=(*fit.notes, *found.cautions),
        _evidence=(groups, *found._evidence),
    )

"""A posterior: how sure the places are, how well the chains mixed, and the likely experts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rankmix._base.text import cell, counted, number, percent, shortened
from rankmix.errors import either
from rankmix.fitting.findings import FitScores, Order
from rankmix.models.mallows.posterior.concentric import LikelyExperts
from rankmix.models.mallows.posterior.result import Posterior
from rankmix.present.blocks import Caution, Part, Section, Text, TextTable
from rankmix.present.kinds.uncertainty import certainty, interval_lines
from rankmix.present.wording import Findings, attributes, fields, interval, lines, sections

VOTERS = 8
NO_EXPERTS = (
    "No group follows the consensus more closely than the rest, so no voter is named, and the "
    "mixture's weights mean nothing."
)


def _draws(posterior: Posterior) -> str:
    return counted(len(posterior._places), "draw")


def _mixing(posterior: Posterior) -> str:
    return (
        f"{len(posterior._values)} chains, with at least {posterior.min_ess:,.0f} effective draws "
        f"and R-hat at most {posterior.max_r_hat:.2f}"
    )


def _prior(posterior: Posterior) -> str:
    shape, rate = posterior.prior
    return f"every order alike, and theta from Gamma(shape {shape:g}, rate {rate:g})"


@lines.register
def _posterior_lines(posterior: Posterior, found: Findings) -> Iterator[str]:
    yield from interval_lines(posterior, f"{_draws(posterior)} of the posterior", found.nouns)
    if (order := found.get(Order)) and list(order.items) != list(posterior.model.consensus):
        yield "These are in order of mean place, which differs from the likeliest order above."
    yield f"Prior: {_prior(posterior)}."
    yield f"Mixing: {_mixing(posterior)}."


@fields.register
def _posterior_fields(posterior: Posterior, _: Findings) -> dict[str, Any]:
    names = ("prior", "level", "converged", "min_ess", "max_r_hat", "items", "parameters", "notes")
    return {"posterior": {"draws": len(posterior._places), **attributes(posterior, *names)}}


@sections.register
def _posterior_sections(posterior: Posterior, found: Findings) -> Iterator[Part]:
    method = (
        f"The intervals come from {_draws(posterior)} of the Bayesian posterior "
        f"({_mixing(posterior)}). The prior takes {_prior(posterior)}."
    )
    # A fit's order may start with another item than the posterior's.
    order = found.get(Order)
    first = (order.items if order else posterior.model.consensus)[0]
    # No number of draws shows that an item is certainly first.
    chance = min(dict(posterior.top(1).iter_rows())[first], 1 - 1 / len(posterior._places))
    answer = f"By the model, the probability that it is truly first is {percent(chance)}."
    yield replace(certainty(posterior, method, "the draws"), answer=answer)
    if not posterior.converged:
        yield Caution(posterior.notes[0])
    if not found.get(FitScores):
        table, level = posterior.parameters, interval(posterior.level)
        columns = {
            "Parameter": table["name"].to_list(),
            "Mean": list(map(number, table["estimate"])),
            level: [f"{cell(low)} to {cell(high)}" for low, high in table["low", "high"].rows()],
        }
        caption = "θ is 0 for random rankings, and grows with agreement."
        yield Section("order", blocks=[TextTable("Parameters", columns, ("Parameter",), caption)])


def _share(experts: LikelyExperts) -> str:
    mean, low, high = map(percent, experts.share)
    return f"{mean} of the voters ({low} to {high}) follow the consensus more closely than the rest"


def _likeliest(experts: LikelyExperts) -> list[tuple[Any, float]]:
    return experts.voters.sort("p_expert", descending=True, maintain_order=True).head(VOTERS).rows()


@lines.register
def _expert_lines(experts: LikelyExperts, _: Findings) -> list[str]:
    if not experts.are_found:
        return ["", f"Experts: none found. {NO_EXPERTS}"]
    named = ", ".join(f"{shortened(voter, 40)} ({percent(p)})" for voter, p in _likeliest(experts))
    where = either(" All are in .voters.", " --voters writes all.")
    return ["", f"Experts: about {_share(experts)}.", f"The likeliest are {named}." + where]


@fields.register
def _expert_fields(experts: LikelyExperts, _: Findings) -> dict[str, Any]:
    share = experts.share[0] if experts.are_found else 0.0
    return {"has_experts": experts.are_found, "expert_share": share}


@sections.register
def _expert_sections(experts: LikelyExperts, _: Findings) -> list[Part]:
    if not experts.are_found:
        return [Section("trust", "No voters stand out as experts.", [Text(NO_EXPERTS)])]
    voters, chances = zip(*_likeliest(experts), strict=True)
    columns = {"Voter": list(map(cell, voters)), "Chance of expert": list(map(percent, chances))}
    caption = "These chances allow for doubt about the consensus."
    table = TextTable("Most surely experts", columns, ("Voter",), caption)
    return [Section("trust", f"About {_share(experts)}.", [table])]

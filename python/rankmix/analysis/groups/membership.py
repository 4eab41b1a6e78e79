"""`group_traits`: who the voters of a mixture's groups are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.presented import Reported
from rankmix.analysis.groups.compare import compare_groups
from rankmix.analysis.groups.traits import traits_of
from rankmix.analysis.groups.voters import answered
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings, as_rankings
from rankmix.errors import RankmixError
from rankmix.fitting.fit import Fit


@dataclass(frozen=True, eq=False)
class GroupTraits(Reported):
    """The result of `group_traits`.

    Attributes
    ----------
    tests : polars.DataFrame
        Whether each ``trait`` goes with the component, in the columns of `compare_groups`.
    shares : polars.DataFrame
        For each ``trait``, ``value`` and ``component``: the weighted ``share`` of the component's
        voters who have the value, and that share ``overall``.
    differing : list of str
        The traits that go with the component at an adjusted 5%, the largest effect first.
    notes : tuple of str
        How traits were binned.
    """

    tests: pl.DataFrame
    shares: pl.DataFrame
    differing: list[str]
    notes: tuple[str, ...]


def group_traits(
    fit: Fit[Any], by: str | Sequence[str] | None = None, *, seed: int = 0
) -> GroupTraits:
    """Describe the groups of a mixture by their voters' traits, and test each trait.

    A voter counts in their likeliest component. Where that is in doubt, the groups look more alike
    than they are.

    Parameters
    ----------
    fit : Fit
        Of a mixture or of `ConcentricMallows`, to rankings with ``traits``.
    by, seed
        As in `compare_groups`.
    """
    if not isinstance(fit, Fit) or "component" not in fit.voters.columns:
        raise RankmixError(f"fit is {fit!r:.80}; give the fit of a mixture, such as Mixture.fit's")
    data, components = as_rankings(fit.data), fit.voters["component"].to_numpy().astype(np.uint32)
    if (by_voter := data._facts.by_voter) is not None and len(components) < len(data):
        components = components[by_voter.index]
    if components.min() == components.max():
        raise RankmixError("the fit has all the voters in one group; give a fit that has several")
    rows, is_answered = answered(data)
    firsts = np.arange(len(rows)) if rows._facts.by_voter is None else rows._facts.by_voter.firsts
    voters, own = rows._take(firsts), components[is_answered][firsts]
    weights = voters.weights if data.is_survey or by_voter is None else None

    # A component is a choice of one among several, and so is tested as any ranking is.
    count = int(components.max()) + 1
    choices = _core.Rankings(count, own, np.ones(len(own), np.uint32), weights=weights)
    members = Rankings._wrap(choices, Items.of(range(count)), voters._facts)
    found, (traits, notes) = compare_groups(members, by, seed=seed), traits_of(members, by)
    shares = []
    for trait in traits:
        table = np.zeros((len(trait.groups), count))
        np.add.at(table, (trait.index, own), members.weights)
        shares += [
            (trait.name, value, c, row[c] / total, row.sum() / table.sum())
            for c, total in enumerate(table.sum(axis=0))
            for value, row in zip(trait.groups, table, strict=True)
            if total
        ]
    frame = pl.DataFrame(shares, ["trait", "value", "component", "share", "overall"], orient="row")
    return GroupTraits(found.tests, frame, found.differing, tuple(notes))

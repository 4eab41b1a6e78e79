"""Telling experts from the rest, and the consensus that trusts them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rankmix._base import checks
from rankmix._base.types import Data, Mask
from rankmix.consensus.borda import Tail, borda
from rankmix.consensus.result import Consensus
from rankmix.data.rankings import Rankings, as_rankings
from rankmix.errors import RankmixError, either, quietly, warn
from rankmix.models.mallows.concentric import split
from rankmix.models.mallows.concentric.model import ConcentricMallows
from rankmix.models.mixture.differences import LEAST_STRENGTH, contrast
from rankmix.models.mixture.trial import Trial
from rankmix.models.mixture.voter_rows import VoterRows

Method = Literal["likelihood", "2-means", "single-linkage"]
#: Sides whose mean places correlate above this hold the same view.
_SAME_VIEW = 0.9
#: The mean places of m random voters spread less than this over √m, as a share of the experts'.
_CHANCE_LEAN = 2.0


def separate(data: Data, method: Method = "likelihood", *, seed: int = 0) -> Mask:
    """Return True for each row that is an expert's. A row that ranks nothing never is.

    ``"likelihood"`` fits `ConcentricMallows`, and marks nobody unless that fit ``has_experts``.
    ``"2-means"`` and ``"single-linkage"`` cut the voters in two by `mean_distances`, as Collas &
    Irurozki (2021) do, whether or not there are two kinds. If the marked voters are one camp of a
    divided electorate, there is a warning.

    Examples
    --------
    >>> separate([list("abcd"), list("abcd"), list("abdc"), list("dcba")], "2-means")
    array([ True,  True,  True, False])
    """
    rows = as_rankings(data)
    if checks.choice(method, "method", split.METHODS) == "likelihood":
        marked = ConcentricMallows.fit(rows, seed=seed).voters["p_expert"].to_numpy() > 0.5
    else:
        marked = split.split_by_mean_distance(rows, method)
    if _are_one_camp(rows, marked, seed):
        warn(
            "the voters are divided in opinion, and those marked as experts are one camp, not the "
            "more careful; see the groups with " + either("rankmix.analyze", "rankmix analyze")
        )
    return marked


def _are_one_camp(data: Rankings, marked: Mask, seed: int) -> bool:
    """Look for groups of opinion, but only if the unmarked voters lean another way.

    Their lean may be faint, since it is the sum of all the other camps.
    """
    if not marked.any():
        return False
    alike, weaker = contrast(VoterRows(data), marked.astype(float), (~marked).astype(float))
    by_chance = _CHANCE_LEAN / max(data.weights[~marked].sum(), 1.0) ** 0.5
    if alike > _SAME_VIEW or weaker < min(LEAST_STRENGTH, by_chance):
        return False
    trial = Trial(data, seed)
    with quietly():
        rows = trial.voters.rows
        one_order = ConcentricMallows.fit(rows, seed=seed) if trial.rivals.mallows else None
        return any(trial.groups(family, one_order, 2) for family in trial.families)


def expert_borda(
    data: Data,
    *,
    experts: Method | Any = "likelihood",
    k: int | None = None,
    tail: Tail = "mean",
    seed: int = 0,
) -> Consensus:
    """Order the top `k` by the experts' Borda scores, and the rest by everyone's.

    Everyone's scores also break the experts' ties. With no experts this is `borda`, and says so.
    It warns, as `separate` does, if the experts that it finds are one camp of several.

    Parameters
    ----------
    data : Rankings or lists
    experts : a method of `separate`, or one bool a row
    k : int, optional
        By default, the length of the longest list.
    tail : {"mean", "next"}
        As in `borda`.
    """
    rows = as_rankings(data)
    k = rows._profile.longest if k is None else checks.list_length(k, rows.n_items)
    is_method = isinstance(experts, str)
    mask = separate(rows, experts, seed=seed) if is_method else _mask(experts, len(rows))
    chosen = split.only(rows, mask & rows._core.informative())
    if not chosen._core.total_weight:
        note = "No experts were found, so this is plain Borda."
        return replace(borda(rows, tail=tail), notes=(note,))
    order, theirs, everyone = split.expert_order(rows, chosen, k, tail)
    note = f"The top {k:,} follows the experts, {chosen._core.total_weight:,g} of the voters."
    figures = {"expert_mean_place": theirs, "mean_place": everyone}
    return Consensus._of("expert Borda", rows, order, figures, notes=(note,))


def _mask(experts: object, rows: int) -> Mask:
    mask = np.array(checks.sequence(experts, "experts", "True or False"), dtype=object)
    if mask.shape != (rows,) or not set(map(type, mask)) <= {bool, np.bool_}:
        raise RankmixError(
            f"experts must be True or False for each of the {rows:,} rows, or one of "
            f"{', '.join(map(repr, split.METHODS))}"
        )
    return mask.astype(np.bool_)

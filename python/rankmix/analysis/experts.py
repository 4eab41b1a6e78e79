"""Telling experts from the rest, and the consensus that trusts them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.types import Data, Mask
from rankmix.consensus.borda import Tail, borda
from rankmix.consensus.result import Consensus
from rankmix.data.rankings import Rankings, as_rankings
from rankmix.errors import Message, RankmixError, quietly, warn
from rankmix.models.mallows.concentric import split
from rankmix.models.mallows.concentric.model import ConcentricMallows
from rankmix.models.mallows.concentric.untouched import untouched_in
from rankmix.models.mixture.rivals import SEED
from rankmix.models.mixture.trial import Trial, may_be_a_camp
from rankmix.models.mixture.voter_rows import VoterRows

Method = Literal["likelihood", "2-means", "single-linkage"]


def separate(data: Data, method: Method = "likelihood", *, seed: int = 0) -> Mask:
    """Return True for each row that is an expert's. A row that ranks nothing never is.

    ``"likelihood"`` fits `ConcentricMallows`, and marks nobody unless that fit ``has_experts``.
    ``"2-means"`` and ``"single-linkage"`` cut the voters in two by `mean_distances`, as Collas &
    Irurozki (2021) do, whether or not there are two kinds. No method marks one camp of a divided
    poll, or any ballot: it marks nobody, and a warning says why. Lists that were left as shown are
    set aside first, with a warning.

    Examples
    --------
    >>> separate([list("abcd"), list("abcd"), list("abdc"), list("dcba")], "2-means")
    array([ True,  True,  True, False])
    """
    rows, aside = _without_untouched(given := as_rankings(data))
    for note in aside:
        warn(note)
    is_kept: Mask = (rows.weights > 0) | (given.weights == 0)
    return _separated(rows, method, seed)[0] & is_kept


def _without_untouched(data: Rankings) -> tuple[Rankings, tuple[Note, ...]]:
    found = untouched_in(data)
    return (data, ()) if found is None else (found.others(), (found.note(),))


def _separated(rows: Rankings, method: Method, seed: int) -> tuple[Mask, tuple[Note, ...]]:
    """Return the marks, and why there are none although some voters keep close together."""
    if checks.choice(method, "method", split.METHODS) == "likelihood":
        fit = ConcentricMallows.fit(rows, seed=seed)
        marked = fit.voters["p_expert"].to_numpy() > 0.5
        doubts = fit._doubts if fit._has_closer_voters else ()
    else:
        marked = split.split_by_mean_distance(rows, method)
        doubts = _doubts(rows, marked) if marked.any() else ()
    if doubts:
        warn(Message(" ").join(doubts))
    return marked & (not doubts), doubts


def _doubts(data: Rankings, marked: Mask) -> tuple[Note, ...]:
    if data._are_ballots:
        return (Note("ballots"),)
    trial = Trial(data)
    if not (may_be_a_camp(VoterRows(data), marked.astype(float)) and trial.families):
        return ()
    with quietly():
        rows = trial.voters.rows
        one_order = ConcentricMallows.fit(rows, seed=SEED) if trial.rivals.mallows else None
        return (Note("camps"),) if trial.division(trial.families, one_order, 2).fit else ()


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
    So it is for ballots and for divided voters, with the warning of `separate`. Unless the experts
    are given, lists that were left as shown are set aside.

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
    if isinstance(experts, str):
        rows, aside = _without_untouched(rows)
        mask, doubts = _separated(rows, experts, seed)  # type: ignore[arg-type]
    else:
        mask, doubts, aside = _mask(experts, len(rows)), (), ()
    chosen = split.only(rows, mask & rows._core.informative())
    if not chosen._core.total_weight:
        return replace(borda(rows, tail=tail), notes=(*aside, *(doubts or [Note("no-experts")])))
    order, theirs, everyone = split.expert_order(rows, chosen, k, tail)
    note = Note("follows-experts", k=k, voters=chosen._core.total_weight)
    figures = {"expert_mean_place": theirs, "mean_place": everyone}
    return Consensus._of("expert Borda", rows, order, figures, notes=(*aside, note))


def _mask(experts: object, rows: int) -> Mask:
    mask = np.array(checks.sequence(experts, "experts", "True or False"), dtype=object)
    if mask.shape != (rows,) or not set(map(type, mask)) <= {bool, np.bool_}:
        raise RankmixError(
            f"experts must be True or False for each of the {rows:,} rows, or one of "
            f"{', '.join(map(repr, split.METHODS))}"
        )
    return mask.astype(np.bool_)

"""Each group's share and order, with intervals that include the doubt about who is in which.

The voters are resampled, and each resample moves the groups by one step of Newton's method, in
place of a refit. The step tilts every voter's chances along their scores for each item's worth.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.random import Generator

from rankmix._base.progress import Bar
from rankmix._base.types import Floats
from rankmix.analysis.analyze import orders
from rankmix.analysis.analyze.result import LEVEL, GroupOrders
from rankmix.consensus.borda import borda
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.fitting.draws import central, place_columns
from rankmix.inference.juries import widened
from rankmix.models.mixture.differences import memberships
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.rivals import worth_options
from rankmix.models.mixture.smooth import item_slopes
from rankmix.models.mixture.trial import some_voters
from rankmix.models.mixture.voter_rows import VoterRows
from rankmix.models.worth.model import PlackettLuce

#: More rows than this are resampled through a sample, whose errors are scaled down.
_RESAMPLED_ROWS, _RESAMPLES = 4_000, 200
#: The chances are tilted along this many items: those on which the groups differ most.
_TILTED_ITEMS = 30
#: In no direction is less than this share of the information left by not knowing the groups.
_LEAST_INFORMATION = 0.03


def group_orders(fit: MixtureFit, data: Rankings, seed: int, bar: Bar) -> GroupOrders:
    """Count what each group's voters did, each voter by their chance of being in it."""
    data = data._aligned(fit.model._items)
    members = [data._weighted(data.weights * own) for own in fit.model.posteriors(data).T]
    voters = some_voters(data, _RESAMPLED_ROWS).with_narrow_ties(seed)
    chances = memberships(fit, voters)
    options = worth_options(data)
    worths = [PlackettLuce.fit(voters.weighted(own), **options).model for own in chances]
    tilt, rng = _tilt(voters, chances, worths), np.random.default_rng(seed)

    def figures(weights: Floats) -> Floats:
        """Return each group's share and its scores, where each voter counts `weights` times."""
        own = tilt(weights) * weights
        scores = (_scores(voters.weighted(w), model) for w, model in zip(own, worths, strict=True))
        return np.column_stack([own @ voters.weights / (weights @ voters.weights), list(scores)])

    scale = np.sqrt(min(voters.total / fit.n_voters, 1.0))
    at_fit, moves = figures(np.ones(len(voters.weights))), []
    for _ in range(_RESAMPLES):
        moves.append(figures(1 + scale * (_resampled(voters, rng) - 1)) - at_fit)
        bar(len(moves), _RESAMPLES)
    moved, shares = np.array(moves), np.array(fit.model.weights)
    lows, highs = central(np.sort(shares + moved[:, :, 0], axis=0).clip(0, 1), LEVEL)
    tables = [_table(rows, moved[:, c, 1:], seed, rng) for c, rows in enumerate(members)]
    return GroupOrders(shares.tolist(), tables, lows.tolist(), highs.tolist(), members)


def _resampled(voters: VoterRows, rng: Generator) -> Floats:
    """Draw how many times each voter counts, by the Bayesian bootstrap."""
    people = np.ones(len(voters.weights)) if voters.rows.is_survey else voters.weights
    return np.asarray(rng.gamma(people) / np.maximum(people, 1e-300))


def _scores(rows: Rankings, worths: PlackettLuce) -> Floats:
    """Return each item's net wins a voter; for subsets, its worth after a step from `worths`."""
    if rows._are_subsets:
        return worths._improve(rows)._log_worth
    return rows._tally.net_wins / (rows._core.total_weight or 1.0)


def _tilt(
    voters: VoterRows, chances: Floats, worths: Sequence[PlackettLuce]
) -> Callable[[Floats], Floats]:
    """Return the chances at ``[group, voter]`` as a function of how often each voter counts."""
    spread = np.std(
        [_scores(voters.weighted(c), w) for c, w in zip(chances, worths, strict=True)], 0
    )
    items, weights, bases = np.argsort(-spread)[:_TILTED_ITEMS], voters.weights, []
    for own, model in zip(chances, worths, strict=True):
        scores = np.vstack([np.ones(len(own)), 1e4 * item_slopes(voters, model, items, 1e-4)])
        # Scaled so that the information would be the identity, if the groups were known.
        values, vectors = np.linalg.eigh(scores * (own * weights) @ scores.T)
        is_kept = values > 1e-4 * (own @ weights)
        bases.append((vectors[:, is_kept] / np.sqrt(values[is_kept])).T @ scores)
    scores = np.vstack([basis * own for basis, own in zip(bases, chances, strict=True)])
    values, vectors = np.linalg.eigh(scores * weights @ scores.T)
    inverse = vectors / values.clip(_LEAST_INFORMATION) @ vectors.T
    ends = np.cumsum(list(map(len, bases)))[:-1]

    def tilted(times: Floats) -> Floats:
        # Not by BLAS, whose threads wait for each other far longer than such products take.
        steps = np.split(inverse @ np.einsum("sv,v", scores, weights * (times - 1)), ends)
        lifts = np.array([np.einsum("s,sv", *both) for both in zip(steps, bases, strict=True)])
        moved = chances * np.exp(lifts.clip(-3.0, 3.0))
        return np.asarray(moved / np.maximum(moved.sum(axis=0), 1e-300))

    return tilted


def _table(rows: Rankings, moves: Floats, seed: int, rng: Generator) -> pl.DataFrame:
    """Return a group's order, given at ``[resample, item]`` how far each of its scores moved."""
    if rows._are_subsets:
        fit = PlackettLuce.fit(rows, **worth_options(rows))
        given = orders.of_leaderboard(fit, rows, seed).table
        scores = fit.model._log_worth
    else:
        given = borda(rows).table.select("item", "place", place_low="place", place_high="place")
        scores = rows._tally.net_wins / rows._core.total_weight
    order = rows._items.codes_of(Items(given["item"]))
    drawn = np.round(scores + moves, 9)[:, order]
    found = place_columns(np.lexsort([rng.random(drawn.shape), -drawn]).argsort(), LEVEL)
    return widened(given, found["place_low"], found["place_high"])

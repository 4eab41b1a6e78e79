"""From rankings by voters to a `Crowd`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankmix._base import checks
from rankmix._base.progress import Bar
from rankmix._base.text import NOT_CONVERGED
from rankmix._base.types import Data, Floats
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings, as_rankings
from rankmix.errors import RankmixError, cure, warn
from rankmix.inference.places import linked_ranges, place_ranges
from rankmix.models.judges.crowd import blocs, cautions
from rankmix.models.judges.crowd.estimate import (
    CrowdEstimate,
    ItemScores,
    against,
    estimate,
    rate,
    weighted_scores,
)
from rankmix.models.judges.crowd.leans import leans
from rankmix.models.judges.crowd.result import Crowd
from rankmix.models.judges.crowd.sharpness import COARSE, CONTRARY, FINE, RANDOM, Sharpness
from rankmix.models.judges.gold import Gold, GoldCheck
from rankmix.models.judges.judgements import Judgements
from rankmix.models.worth.ratings.effects import knows_sides
from rankmix.models.worth.ratings.fit import rate_rows
from rankmix.models.worth.ratings.result import Ratings

#: From this many rows by this many voters, counted as if equally busy, `rate` is not needed.
VAST_ROWS, VAST_VOTERS = 100_000, 1_000


def fit_crowd(
    data: Data,
    *,
    per_task: bool = False,
    gold: Data | None = None,
    shared_error: float | None = None,
    level: float = 0.95,
    progress: Callable[[int, int], object] | None = None,
) -> Crowd:
    """Find the order of the items, and how far to trust each voter, from any shape of rankings.

    Each voter has one sharpness in all their rows: they are careful, random or contrary. An order
    that all the rows share is that of `rate`, in which nobody counts in reverse unless the `gold`
    shows it. Orders by task weigh each voter by their sharpness. No result depends on a seed.

    Parameters
    ----------
    data : Rankings
        Pairs, subsets, top-k or complete lists, with or without ties. Without voter ids, each row
        is a voter. A weight counts voters; where voters have several rows, it repeats the row.
    per_task : bool
        Give each task its own order, of the items that its rows list.
    gold : Rankings, optional
        Answers that are known to be right, with the data's tasks and labels. The result obeys
        them, and they rate the voters where agreement misleads.
    shared_error : float, optional
        The standard deviation, in units of score, of an error that all the voters share. It widens
        ``truth_low`` to ``truth_high``. No fit can learn it: the default, 0.5, suited tests of
        general knowledge. Summaries show that range only if this or `gold` is given.
    level : float
        The coverage of the intervals.
    progress : callable, optional
        Called now and then with the work done and its total.

    Examples
    --------
    >>> from rankmix import Rankings
    >>> good, bad = ["w", "x", "y", "z"], ["z", "y", "x", "w"]
    >>> rows = [bad if voter == "e" else good for voter in "abcde" * 3]
    >>> crowd = fit_crowd(Rankings.from_lists(rows, voter=list("abcde" * 3)))
    >>> crowd.items["item"].to_list()
    ['w', 'x', 'y', 'z']
    >>> crowd.voters.filter(pl.col("p_contrary") > 0.5)["voter"].to_list()
    ['e']
    """
    level = checks.number(level, "level", 0.5, 0.999999)
    has_truth = gold is not None or shared_error is not None
    shared_error = checks.number(
        0.5 if shared_error is None else shared_error, "shared_error", 0.0, 1e6
    )
    rankings, bar = as_rankings(data), Bar(progress)
    if checks.choice(per_task, "per_task", (False, True)) and rankings.tasks is None:
        raise RankmixError(
            cure("{per_task} needs each row's task; read the data with {task}", per_task=True)
        )
    rows, by_voter = Judgements.of(rankings, per_task=per_task)
    names = by_voter.voters.filter(np.diff(rows.voters, prepend=-1) > 0)
    if not (rankings._core.informative() & (rankings.weights > 0)).any() or rows.sizes.max() < 2:
        raise RankmixError("no row orders any pair of items; give at least one that does")
    known = None if gold is None else Gold(as_rankings(gold), rows, rankings.tasks)

    found = estimate(rows, bar.part(0, 70))
    # Where something else says which way is up, or nobody could disagree, any clear order will do.
    # Camps that cancel in a shared order are left to the ratings' own test.
    is_vast = not per_task and _is_vast(rankings, rows)
    is_settled = found.is_one_sided or gold is not None or len(names) == 1
    is_agreed = found.is_decisive and (is_settled or not (per_task or is_vast))
    is_agreed = is_agreed or rows.is_beyond_chance()
    in_bloc, check = np.zeros(len(rows.counts), bool), None
    if is_agreed:
        found, in_bloc = blocs.with_bloc(found, bar.part(70, 90))
    doubt = None
    if is_vast:
        found = _unreversed(found)
        doubt = found.scores.variances / found.scores.prior
    elif not per_task:
        kept = by_voter._take(np.flatnonzero(~in_bloc[rows.voters]))
        ratings = rate_rows(kept, "auto", level, 0, bar.part(90, 90))
        found, doubt = _as_rated(found, ratings)
        is_agreed &= ratings.has_order
    if known is not None:
        check = known.check(found.scores.means, is_toss_up=found.is_toss_up)
        found = _held_to(known, check, found)
        is_agreed |= check._shows_skill
        in_bloc &= check.basis == "agreement"
    bar(0.9)

    voters, leaning = _voter_table(found, names, level, is_agreed=is_agreed), ()
    if knows_sides(rankings):
        shares, is_leaning = leans(found, by_voter)
        voters = voters.with_columns(first_share=pl.Series(shares, nan_to_null=True))
        leaning = tuple(names.filter(is_leaning))
    items = _item_table(found, doubt, known, level, shared_error, is_agreed=is_agreed)
    bloc = tuple(names.filter(in_bloc))
    crowd = Crowd(
        items,
        voters,
        is_agreed,
        bloc,
        leaning,
        check,
        level,
        shared_error,
        found.converged,
        (),
        rankings,
    )
    if not found.converged:
        warn(NOT_CONVERGED)
    bar(1)
    return replace(crowd, notes=tuple(cautions.notes(crowd, found)), _has_truth=has_truth)


def _is_vast(data: Rankings, rows: Judgements) -> bool:
    """Say whether the voters are so many that their tastes cancel, and nothing else is shared."""
    loads = np.bincount(rows.voters)
    is_plain = data._facts.by_task is None and data.times is None and not data.features
    is_many = len(rows.voters) >= VAST_ROWS and loads.sum() ** 2 >= VAST_VOTERS * (loads @ loads)
    return bool(is_plain and is_many and not knows_sides(data))


def _unreversed(found: CrowdEstimate) -> CrowdEstimate:
    """Fit the scores again, with each voter's chance of being contrary as that of guessing."""
    grid, chances = COARSE, rate(found.data, found.scores, COARSE, found.sharpness.shares).chances
    chances[:, grid.values == 0] += chances[:, grid.values < 0].sum(axis=1, keepdims=True)
    chances[:, grid.values < 0] = 0.0
    scores, converged = weighted_scores(found.data, grid.sizes, chances, start=found.scores)
    return replace(found, scores=scores, converged=found.converged and converged)


def _by_code(data: Judgements, ratings: Ratings) -> tuple[ItemScores, Floats]:
    """Return the ratings as scores, and their covariance in units of the scores' variance."""
    places = Items(ratings.items["item"]).codes_of(Items(data.items["item"]))
    means, errors = ratings.items["rating", "standard_error"].to_numpy()[places].T
    covariance, prior = ratings._forecast.covariance, float(np.mean(means**2 + errors**2))
    covariance = covariance[np.ix_(places, places)] if covariance.ndim == 2 else covariance[places]
    return ItemScores(means, errors**2, prior), covariance / prior


def _as_rated(found: CrowdEstimate, ratings: Ratings) -> tuple[CrowdEstimate, Floats]:
    """Put the ratings in place of the scores, on their scale and with the voters facing them."""
    scores, doubt = _by_code(found.data, ratings)
    if scores.means @ found.scores.means < 0 and ratings.has_order:
        found = found.mirrored()
    size = np.mean(found.scores.means**2 + found.scores.variances)
    scores = scores.stretched(float(np.sqrt(size / scores.prior)))
    return replace(found, scores=scores, converged=found.converged and ratings.converged), doubt


def kinds_of_voters(data: Rankings, ratings: Ratings) -> pl.DataFrame:
    """Return each voter's chances of guessing and of reversing the ratings, as in a `Crowd`."""
    rows, by_voter = Judgements.of(data, per_task=False)
    trust = ratings.voters["trust"].to_numpy()
    # The crowd's unit is the sharpness of a careful voter, and not of the average one.
    found = against(rows, _by_code(rows, ratings)[0].stretched(float(trust @ trust / trust.sum())))
    columns = {
        "p_random": found.sharpness.kinds[RANDOM],
        "p_contrary": found.sharpness.kinds[CONTRARY],
    }
    if knows_sides(data):
        columns["first_share"] = leans(found, by_voter)[0]
    return pl.DataFrame(columns, nan_to_null=True)


def _held_to(gold: Gold, check: GoldCheck, found: CrowdEstimate) -> CrowdEstimate:
    """Rest the estimate on the basis that the check chose, and make its scores obey the gold."""
    data, found = found.data, found.mirrored() if check.basis == "reversed" else found
    if check.basis != "gold":
        scores = found.scores._replace(means=gold.imposed(found.scores.means))
        return replace(
            found, scores=scores, sharpness=rate(data, scores, FINE, found.sharpness.shares)
        )
    log_odds, errors = gold.log_odds(found.sharpness.trust)
    # The unit of sharpness is that of a typical voter, in whichever direction.
    unit = np.sqrt(np.average(log_odds**2 + errors**2, weights=data.counts))
    logs = -0.5 * ((unit * FINE.values - log_odds[:, None]) / errors[:, None]) ** 2
    sharpness = Sharpness.given(FINE, logs, data.counts, np.full(3, 1 / 3))
    scores, converged = weighted_scores(data, FINE.sizes, sharpness.chances)
    return CrowdEstimate(
        data, scores._replace(means=gold.imposed(scores.means)), sharpness, converged
    )


def _voter_table(
    found: CrowdEstimate, names: pl.Series, level: float, *, is_agreed: bool
) -> pl.DataFrame:
    data, sharpness = found.data, found.sharpness
    low, high = sharpness.interval(data.counts, level)
    columns = {
        "voter": names,
        "trust": sharpness.trust,
        "trust_low": low if is_agreed else np.minimum(low, 0.0),
        "trust_high": high if is_agreed else np.maximum(high, 0.0),
        "p_random": sharpness.kinds[RANDOM],
        "p_contrary": sharpness.kinds[CONTRARY],
        "n_rows": np.bincount(data.voters),
    }
    return pl.DataFrame(columns)


def _item_table(
    found: CrowdEstimate,
    doubt: Floats | None,
    gold: Gold | None,
    level: float,
    shared_error: float,
    *,
    is_agreed: bool,
) -> pl.DataFrame:
    """`doubt` is the covariance of a shared order's scores, in units of their prior variance."""
    data, (means, variances, prior) = found.data, found.scores
    # Rounding keeps true ties in the order of their labels, whatever the order of the sums.
    order = np.lexsort([-means.round(12), data.task_of])
    places = np.arange(1, len(order) + 1) - np.searchsorted(data.task_of, data.task_of)
    best, worst = (np.ones_like(places), data.size_of) if gold is None else gold.bounds
    columns = {"score": means[order], "place": places}
    low = high = places
    for name, shared in ("place", 0.0), ("truth", shared_error):
        ends: Any = np.ones_like(places), data.size_of
        if is_agreed and doubt is None:
            ends = place_ranges(
                means[order], variances[order] + shared**2, level, sets=data.task_of
            )
        elif is_agreed and doubt is not None:
            own = prior * (doubt[np.ix_(order, order)] if doubt.ndim == 2 else doubt[order])
            own += shared**2 * (np.eye(len(order)) if doubt.ndim == 2 else 1)
            ends = linked_ranges(means[order], own, level, data.lists.linked()[order])
        low = np.minimum(low, np.maximum(ends[0], best[order]))
        high = np.maximum(high, np.minimum(ends[1], worst[order]))
        columns |= {f"{name}_low": low, f"{name}_high": high}
    return data.items[order].with_columns(**columns)

"""Means over the voters: shares of preference, and the reach of sets of items."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Array, Floats, Integers, Mask
from rankmix.errors import RankmixError, cure, some
from rankmix.models.worth.people import voters
from rankmix.models.worth.people.panel import Respondents
from rankmix.models.worth.people.sampler import UNIT
from rankmix.models.worth.traits.coding import GRID

if TYPE_CHECKING:
    from rankmix.models.worth.ratings.result import Ratings

#: The draws of the ratings, where the voters have no scores of their own.
DRAWS = 1_000
#: The steps of the search for the widest reach, which take about a second.
STEPS = 1_000_000_000
#: A number with many values is cut into this many groups of about one size.
BINS = 4


def softmax(utilities: Array) -> Floats:
    """Return the chance that each along the last axis is picked."""
    worths = np.exp(utilities - utilities.max(axis=-1, keepdims=True))
    return np.asarray(worths / worths.sum(axis=-1, keepdims=True))


def _averaged(
    draws: Iterable[Array], weights: Floats, is_survey: bool, level: float
) -> tuple[Floats, Floats, Floats]:
    """Average shares at ``[voter, figure]`` over the voters and the draws, with intervals.

    The variance adds the doubt about these voters to that of sampling them. The interval is
    Wilson's, at the number of plain answers that has this variance.
    """
    shares = weights / weights.sum()
    squares = shares**2 if is_survey else shares / weights.sum()
    means, variances = [], []
    for values in draws:
        means.append(np.einsum("v,vf->f", shares, values))
        variances.append(np.einsum("v,vf->f", squares, np.square(values - means[-1])))
    mean, variance = np.mean(means, 0).clip(0, 1), np.var(means, 0) + np.mean(variances, 0)
    is_known = variance > 1e-18
    inverse = np.where(is_known, variance / np.maximum(mean * (1 - mean), 1e-18), squares.sum())
    pull = NormalDist().inv_cdf((1 + level) / 2) ** 2 * inverse
    margin = np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    low, high = ((mean + pull / 2 + sign * margin) / (1 + pull) for sign in (-1, 1))
    return mean, low.clip(0, mean), high.clip(mean, 1)


def _table(items: pl.Series, figures: Iterable[Floats]) -> pl.DataFrame:
    table = pl.DataFrame(
        {"item": items, **dict(zip(("share", "low", "high"), figures, strict=True))}
    )
    return table.sort("share", descending=True, maintain_order=True)


def _firsts(ratings: Ratings, among: Integers, who: Any) -> Iterator[Array]:
    """Yield draws of the chance that each of some voters puts each item first."""
    panel, n = ratings._panel, ratings.items.height
    if panel is not None and panel.places is not None and panel.states(1 if len(among) == n else n):
        yield np.eye(len(among))[panel.places[who][:, among].argmin(axis=1)]
    else:
        for draw in voters.required(ratings)[1].draws:
            yield softmax(UNIT * draw[who][:, among])


def shares(ratings: Ratings, items: Any, by: str | None) -> pl.DataFrame:
    """See `Ratings.shares`."""
    among, panel = voters.places_of(ratings, items, "items"), ratings._panel
    if items is None:
        among = among[ratings.items["place"].is_not_null().to_numpy()]
    labels, groups = ratings.items["item"].gather(among), None if by is None else _groups(panel, by)
    is_stated = panel is not None and panel.states(1 if items is None else ratings.items.height)
    if by is None and not (is_stated or voters.have_tastes(ratings)):
        return _table(labels, _of_one_population(ratings, among))
    assert panel is not None

    def of(who: Any) -> pl.DataFrame:
        draws = _firsts(ratings, among, who)
        return _table(labels, _averaged(draws, panel.weights[who], panel.is_survey, ratings.level))

    if groups is None:
        return of(slice(None))
    return pl.concat(
        voters.beside(value.new_from_index(0, len(among)).to_frame(), of(who))
        for value, who in groups
    )


def _of_one_population(ratings: Ratings, among: Integers) -> tuple[Floats, Floats, Floats]:
    covariance, means = ratings._forecast.covariance, ratings.items["rating"].to_numpy()[among]
    noise = np.random.default_rng(ratings._seed).normal(size=(DRAWS, len(among)))
    if covariance.ndim == 2:
        variances, axes = np.linalg.eigh(covariance[np.ix_(among, among)])
        noise = _core.product(noise, (axes * np.sqrt(np.maximum(variances, 0.0))) @ axes.T)
    else:
        noise *= np.sqrt(covariance[among])
    low, high = np.quantile(softmax(means + noise), (1 + np.array([-1, 1]) * ratings.level) / 2, 0)
    share = softmax(means)
    return share, np.minimum(low, share), np.maximum(high, share)


def _groups(panel: Respondents | None, name: str) -> list[tuple[pl.Series, Mask]]:
    """Return each value of a trait, or each range of a number, and who has it."""
    if panel is None:
        raise RankmixError(
            "these rows have no voters to average over; use the ratings by the trait"
        )
    if panel.traits is None:
        raise RankmixError("the voters have no traits; " + cure("read the rows with {traits}"))
    if name not in panel.traits.columns:
        raise RankmixError(f"by is {name!r:.80}; give one of {some(panel.traits.columns, 20)}")
    values = keys = panel.traits[name]
    if is_binned := values.dtype.is_numeric() and values.n_unique() > GRID:
        keys = (values.rank("min") - 1).cast(pl.Int64) * BINS // values.count()
    found = []
    for key in keys.filter(pl.Series(panel.weights > 0)).unique().sort(nulls_last=True):
        who = keys.is_null() if key is None else keys.eq_missing(key)
        own = values.filter(who).sort()
        span = [None if key is None or not is_binned else f"{own[0]:g} to {own[-1]:g}"]
        found.append((pl.Series(name, span, pl.String) if is_binned else own[:1], who.to_numpy()))
    return found


def turf(
    ratings: Ratings, size: int, top: int, count: int, items: Any, anchor: Any
) -> pl.DataFrame:
    """See `Ratings.turf`."""
    n, among, panel = (
        ratings.items.height,
        voters.places_of(ratings, items, "items"),
        ratings._panel,
    )
    zero = None if anchor is None else voters.places_of(ratings, [anchor], "anchor")
    among = among if zero is None else np.setdiff1d(among, zero)
    size, top = checks.integer(size, "size", 1, len(among)), checks.integer(top, "top", 1, n)
    plan = size, checks.integer(count, "count", 1, 10_000), STEPS

    def liked(utilities: Array) -> Mask:
        if zero is not None:
            return np.asarray(utilities[:, among] > utilities[:, zero])
        return np.asarray(np.argsort(-utilities, 1, kind="stable").argsort(1)[:, among] < top)

    if panel is not None and panel.places is not None and panel.states(top if zero is None else n):
        means, draws = -panel.places, -panel.places[None]
    else:
        panel, scores = voters.required(ratings)
        means, draws = scores.means, scores.draws
    likes = np.array([liked(draw) for draw in draws])
    packed = np.packbits(likes.reshape(-1, len(among)), axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, firsts, index = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(index, np.tile(panel.weights, len(draws))).astype(np.float64)
    found, is_exact = _core.widest_reach(likes.reshape(-1, len(among))[firsts], weights, plan)
    sets = np.sort(found.reshape(-1, size), axis=1)
    reached = (own[:, sets].any(axis=2) * 1.0 for own in likes)
    reach, low, high = _averaged(reached, panel.weights, panel.is_survey, ratings.level)
    labels = ratings.items["item"].gather(among[sets].ravel()).reshape(sets.shape).arr.to_list()
    table = pl.DataFrame({"items": labels, "reach": reach, "low": low, "high": high})
    by_scores = np.average(liked(means)[:, sets].any(axis=2), axis=0, weights=panel.weights)
    return table.with_columns(by_scores=by_scores, is_exact=is_exact).sort(
        "reach", descending=True, maintain_order=True
    )

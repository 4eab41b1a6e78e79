"""Ratings with their errors and ranges of places, and the table of effects."""

from __future__ import annotations

import math
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Codes, Floats, Integers
from rankmix.fitting.draws import place_columns
from rankmix.models.worth import linear
from rankmix.models.worth.connectivity import in_largest
from rankmix.models.worth.covariance import Covariance, Precision, centred

Scale: TypeAlias = Literal["log", "elo"]
#: The mean rating on each scale, and the points for a unit of log-worth.
SCALES: dict[Scale, tuple[float, float]] = {"log": (0.0, 1.0), "elo": (1000.0, 400 / math.log(10))}
#: Draws of the ratings, from which the ranges of places come.
DRAWS = 1_000


def ratings(
    precision: Precision,
    order: Codes,
    log_worth: Floats,
    covariance: Covariance | None,
    scale: Scale,
    level: float,
) -> pl.DataFrame:
    """Return the leaderboard of the items in `order`. Without a covariance, intervals are null."""
    design, n = precision.design, len(order)
    errors, margins, ranges = np.full(n, np.nan), np.full(n, np.nan), np.full((2, n), np.nan)
    if covariance is not None:
        matrix, critical = _of_items(precision, covariance, level)
        weak = design.links.weak
        by_group = order[np.argsort(weak[order], kind="stable")].astype(np.int64)
        for members in np.split(by_group, np.flatnonzero(np.diff(weak[by_group])) + 1):
            block = centred(matrix, members)
            errors[members] = np.sqrt(np.maximum(block.diagonal(), 0.0))
            stretch = critical[members] / Covariance(block).critical_values(level)
            ranges[:, members] = _place_range(log_worth[members], block, stretch, level)
            # Every item of another group may be better, or worse.
            ranges[1, members] += n - len(members)
        errors[~in_largest(weak)] = np.inf
        margins = errors * critical
    (mean, points), place = SCALES[scale], np.arange(1, n + 1)
    columns = {
        "item": design.source._items.series.gather(order),
        "rating": mean + points * log_worth[order],
        "standard_error": points * errors[order],
        "low": mean + points * (log_worth - margins)[order],
        "high": mean + points * (log_worth + margins)[order],
        "place": place,
        "place_low": pl.Series(np.minimum(ranges[0, order], place)).cast(pl.Int64, strict=False),
        "place_high": pl.Series(np.maximum(ranges[1, order], place)).cast(pl.Int64, strict=False),
        "n_rows": _rows_listing(precision)[order],
    }
    return pl.DataFrame(columns, nan_to_null=True)


def item_covariance(precision: Precision, covariance: Covariance) -> Floats:
    """Return the covariance of the items' log-worths, which may be those that effects give."""
    n, effects = len(precision.law.log_worth), len(precision.law.effects)
    if n:
        return covariance.matrix[:n, :n]
    features = precision.design.typical_features
    return linear.product(features.T @ covariance.matrix[-effects:, -effects:], features)


def _of_items(precision: Precision, covariance: Covariance, level: float) -> tuple[Floats, Floats]:
    """Return the items' covariance, and the critical value of each."""
    matrix, critical = item_covariance(precision, covariance), covariance.critical_values(level)
    n = len(matrix)
    return matrix, critical[:n] if precision.design.item_worths else np.full(n, critical[-1])


def _place_range(
    log_worth: Floats, covariance: Floats, stretch: Floats, level: float
) -> tuple[Integers, Integers]:
    """Draw ratings that are sorted best first, and return the ends of each one's places."""
    n, variances = len(log_worth), np.abs(covariance.diagonal())
    if n == 1:
        return np.ones(1, np.int64), np.ones(1, np.int64)
    # The matrix is singular: centred, and with few clusters or effects of low rank besides.
    jitter = 1e-8 * variances + 1e-10 * variances.max() + 1e-100
    factor = linear.cholesky(covariance + np.diag(jitter)) * stretch[:, None]
    noise = linear.product(np.random.default_rng(0).standard_normal((DRAWS // 2, n)), factor.T)
    places = np.empty((DRAWS, n), np.int32)
    for half, sign in zip(np.split(places, 2), (1.0, -1.0), strict=True):
        orders = np.argsort(sign * noise - log_worth, axis=1)
        np.put_along_axis(half, orders, np.arange(n, dtype=np.int32), axis=1)
    columns = place_columns(places, level)
    return columns["place_low"], columns["place_high"]


def _rows_listing(precision: Precision) -> Floats | Integers:
    """Count the rows that list each item. A weight counts rows, unless it is a survey's."""
    design = precision.design
    counts = design.source._fold(_unweighted) if design.source.is_survey else design.counts.listed
    is_whole = counts.max() < 2**53 and (counts == np.rint(counts)).all()
    return counts.astype(np.int64) if is_whole else counts


def _unweighted(batch: _core.Rankings) -> Floats:
    return np.bincount(batch.codes(), minlength=batch.n_items).astype(np.float64)


def coefficients(precision: Precision, covariance: Covariance | None, level: float) -> pl.DataFrame:
    """Return the log-odds of ties and the effects. Without a covariance, intervals are null."""
    law = precision.law
    shared = slice(len(law.log_worth), None)
    estimates = law.vector[shared]
    errors = margins = np.full(len(estimates), np.nan)
    if covariance is not None:
        errors = np.sqrt(np.maximum(covariance.matrix.diagonal()[shared], 0.0))
        margins = errors * covariance.critical_values(level)[shared]
    columns = {
        "name": pl.Series(law.shared_names, dtype=pl.String),
        "estimate": estimates,
        "standard_error": errors,
        "low": estimates - margins,
        "high": estimates + margins,
    }
    return pl.DataFrame(columns, nan_to_null=True)

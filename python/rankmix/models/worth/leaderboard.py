"""Ratings with their errors and ranges of places, and the table of effects."""

from __future__ import annotations

import math
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Array, Codes, Floats
from rankmix.inference.clusters import Covariance, centred, half_width
from rankmix.inference.places import linked_ranges
from rankmix.models.worth.connectivity import in_largest
from rankmix.models.worth.covariance import FitCovariance

Scale: TypeAlias = Literal["log", "elo"]
#: The mean rating on each scale, and the points for a unit of log-worth.
SCALES: dict[Scale, tuple[float, float]] = {"log": (0.0, 1.0), "elo": (1000.0, 400 / math.log(10))}
#: The least share of the fitted worths' variance that is taken to be real.
LEAST_RELIABLE = 0.25


def ratings(
    precision: FitCovariance,
    order: Codes,
    log_worth: Floats,
    covariance: Covariance | Floats | None,
    scale: Scale,
    level: float,
) -> pl.DataFrame:
    """Return the leaderboard of the items in `order`. It takes a covariance, variances or none."""
    design, n = precision.design, len(order)
    errors, margins, ranges = np.full(n, np.nan), np.full(n, np.nan), np.full((2, n), np.nan)
    if isinstance(covariance, Covariance):
        of_items, weak = item_covariance(precision, covariance), design.links.weak
        matrix, errors, stretch = np.zeros((n, n)), np.zeros(n), of_items.stretch(level)
        for group in np.flatnonzero(np.bincount(weak) > 1):
            members = np.flatnonzero(weak == group)
            matrix[np.ix_(members, members)] = centred(of_items.matrix, members)
            errors[members] = centred(of_items.for_errors, members).diagonal()
        matrix *= stretch * stretch[:, None]
        variances = np.where(in_largest(weak), [errors, matrix.diagonal()], np.inf)
        errors, margins = np.sqrt(np.maximum(variances, 0.0)) * [[1.0], [half_width(level)]]
        ranges = _ranges(log_worth[order], matrix[np.ix_(order, order)], level, weak[order])
    elif covariance is not None:
        errors, weak = np.sqrt(covariance), design.links.weak
        margins = errors * half_width(level)
        ranges = _ranges(log_worth[order], covariance[order].clip(max=1e12), level, weak[order])
    (mean, points), place = SCALES[scale], np.arange(1, n + 1)
    columns = {
        "item": design.source._items.series.gather(order),
        "rating": mean + points * log_worth[order],
        "standard_error": points * errors[order],
        "low": mean + points * (log_worth - margins)[order],
        "high": mean + points * (log_worth + margins)[order],
        "place": place,
        "place_low": pl.Series(np.minimum(ranges[0], place)).cast(pl.Int64, strict=False),
        "place_high": pl.Series(np.maximum(ranges[1], place)).cast(pl.Int64, strict=False),
        "n_rows": precision.design.rows_listing()[order],
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _ranges(means: Floats, doubt: Floats, level: float, linked: Array) -> Floats:
    """Return the lowest and the highest places, allowing for the luck in the worths' spread.

    Errors set the fitted worths further apart than the true ones. Shrinking them back, as James
    and Stein do, gives the same places as widening the doubt.
    """
    noise = np.median(doubt.diagonal() if doubt.ndim == 2 else doubt) * max(len(means) - 3, 0)
    reliability = 1 - noise / max(means.var() * len(means), 1e-300)
    return np.array(
        linked_ranges(means, doubt / max(reliability, LEAST_RELIABLE), level, linked)[:2]
    )


def item_covariance(precision: FitCovariance, covariance: Covariance) -> Covariance:
    """Return the covariance of the items' log-worths, which may be those that effects give."""
    (matrix, freedom, plain), n = covariance, len(precision.law.log_worth)
    if n:
        freedom = None if freedom is None else freedom[:n]
        return Covariance(matrix[:n, :n], freedom, None if plain is None else plain[:n, :n])
    features, effects = precision.design.typical_features, slice(len(precision.law.tie_sizes), None)

    def of_items(whole: Floats) -> Floats:
        return _core.product(features.T @ whole[effects, effects], features)

    freedom = None if freedom is None else np.full(features.shape[1], freedom[effects].min())
    return Covariance(of_items(matrix), freedom, None if plain is None else of_items(plain))


def coefficients(
    precision: FitCovariance, covariance: Covariance | None, level: float
) -> pl.DataFrame:
    """Return the log-odds of ties and the effects. Without a covariance, intervals are null."""
    law = precision.law
    shared = slice(len(law.log_worth), None)
    estimates = law.vector[shared]
    errors = margins = np.full(len(estimates), np.nan)
    if covariance is not None:
        variances = covariance.for_errors.diagonal()[shared], covariance.matrix.diagonal()[shared]
        errors, margins = np.sqrt(np.maximum(variances, 0.0))
        margins *= covariance.stretch(level)[shared] * half_width(level)
    columns = {
        "name": pl.Series(law.shared_names, dtype=pl.String),
        "estimate": estimates,
        "standard_error": errors,
        "low": estimates - margins,
        "high": estimates + margins,
    }
    return pl.DataFrame(columns, nan_to_null=True)

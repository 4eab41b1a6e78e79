"""An order with intervals, from the voters' own counts or from a model that the data bears out."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.types import Floats
from rankmix.analysis.analyze.result import LEVEL, PLACES, Basis, Places
from rankmix.consensus.borda import borda
from rankmix.data.rankings import Rankings
from rankmix.fitting.draws import Draws
from rankmix.fitting.fit import Fit
from rankmix.fitting.replicates import Progress
from rankmix.inference.juries import JURY, widened
from rankmix.models.mallows.model import Mallows
from rankmix.models.worth.covariance import MAX_ERROR_ITEMS
from rankmix.models.worth.model import PlackettLuce
from rankmix.models.worth.result import PlackettLuceFit

#: Resamples of counts, and the fewer that large data gets so that they list this many items in all.
RESAMPLES, FEWEST_RESAMPLES, RESAMPLED_CELLS = 400, 100, 2e7
#: A model is fitted again to this many resamples, if the data lists no more items than this.
REFITS, REFITTED_CELLS = 100, 4_000
#: A model is rejected if the data strays further from it than every one of this many samples.
SIMULATIONS = 39
#: Up to this many items, a jury's posterior is quick.
JURY_ITEMS = 200
#: Experts stand clearly apart if their mean chance of being taken for one is this high.
DISTINCT = 0.75


def undetermined(data: Rankings) -> pl.DataFrame:
    """Return Borda's order, with intervals that span every place."""
    table = borda(data).table.select("item", "place")
    ends = {"place_low": 1, "place_high": data.n_items}
    return table.with_columns(pl.lit(end, pl.Int64).alias(name) for name, end in ends.items())


def resamples(data: Rankings) -> int:
    """Choose how many times to count again. It goes by size, so that a seed fixes the result."""
    cells = data._core.n_cells * min(data._profile.longest, 50) / 8 + 2 * data.n_items
    return int(np.clip(RESAMPLED_CELLS / cells, FEWEST_RESAMPLES, RESAMPLES))


def of_draws(draws: Draws, basis: Basis, data: Rankings) -> Places:
    """Take the order of a bootstrap or a posterior."""
    return Places(draws.items.select(PLACES), basis, data, draws.notes)


def of_leaderboard(fit: PlackettLuceFit[Any], data: Rankings, seed: int) -> Places:
    """Take the order of a fit of worths, and resample it if it has too many items for errors."""
    if data.n_items > MAX_ERROR_ITEMS:
        draws = fit.bootstrap(resamples(data), seed=seed, level=LEVEL, refit=False)
        found = of_draws(draws, "leaderboard", data)
        return replace(found, notes=(*fit.notes, *found.notes))
    table = fit.leaderboard(level=LEVEL).select(PLACES)
    return Places(table, "leaderboard", data, fit.notes)


def by_counting(data: Rankings, seed: int, shares: Floats | None = None) -> Places:
    """Order by mean place, or subsets by worth, with each row counted by its `shares`."""
    rows = data if shares is None else data._with(data._core.with_weights(data.weights * shares))
    if data._are_subsets:
        return of_leaderboard(PlackettLuce.fit(rows), data, seed)
    return of_draws(borda(rows).bootstrap(resamples(data), seed=seed, level=LEVEL), "borda", data)


def of_experts(data: Rankings, seed: int, chances: Floats) -> Places:
    """Count the likely experts if they stand clearly apart, and else all the voters.

    Doubtful or few experts were picked for following one order, and would only confirm it. Even
    clear ones confirm its close pairs, so each interval holds that of all the voters too.
    """
    experts, everyone = data.weights @ chances, by_counting(data, seed)
    if experts < JURY or data.weights @ chances**2 < DISTINCT * experts:
        return everyone
    found = by_counting(data, seed, chances)
    ends = found.table.select("item").join(everyone.table, "item", maintain_order="left")
    table = widened(found.table, ends["place_low"].to_numpy(), ends["place_high"].to_numpy())
    return replace(found, table=table, is_of_experts=True)


def of_one_population(data: Rankings, seed: int, progress: Progress) -> Places:
    """Use a posterior for a small jury, and else the mean places."""
    is_jury = data._profile.voters < JURY and data.n_items <= JURY_ITEMS and not data._are_subsets
    if is_jury and not is_rejected(Mallows.fit(data), seed, progress):
        return of_draws(Mallows.posterior(data, seed=seed), "posterior", data)
    return by_counting(data, seed)


def of_model(fit: Fit[Any], data: Rankings, seed: int, progress: Progress) -> Places:
    """Take a fit's consensus, with intervals from refits if those are quick."""
    is_quick = data._core.n_cells <= REFITTED_CELLS and data.n_items <= JURY_ITEMS
    count = REFITS if is_quick else resamples(data)
    draws = fit.bootstrap(count, seed=seed, level=LEVEL, refit=is_quick, progress=progress)
    return of_draws(draws, "model", data)


def is_rejected(fit: Fit[Any], seed: int, progress: Progress) -> bool:
    """Check a model, before it may supply an order."""
    return fit.check(SIMULATIONS, seed=seed, progress=progress).p_value <= 1 / (SIMULATIONS + 1)

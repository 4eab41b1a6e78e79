"""The bootstrap: refit on resampled voters, and see how far the answer moves."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Floats
from rankmix.data.rankings import Rankings
from rankmix.data.units import Units
from rankmix.errors import RankmixError, warn
from rankmix.fitting import replicates as replication
from rankmix.fitting.draws import Draws, central

if TYPE_CHECKING:
    from rankmix.fitting.fit import Fit
    from rankmix.fitting.model import Model

#: With fewer voters than this, resamples are too much alike for the stated level to hold.
_FEW_VOTERS = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bootstrap(Draws):
    """The result of `Fit.bootstrap`. Its `parameters` have percentile intervals, less their bias.

    Attributes
    ----------
    replicates : int
        How many resamples were drawn, the failed ones included.
    failures : dict
        How many failed, for each reason.
    """

    replicates: int
    failures: dict[str, int]

    @property
    def n_failed(self) -> int:
        """How many resamples could not be fitted."""
        return sum(self.failures.values())

    def __repr__(self) -> str:
        counts = f"{self.replicates:,} replicates, {self.n_failed:,} failed"
        return f"<Bootstrap of {self.model!r}: {counts}>"


def bootstrap(
    fit: Fit[Any], count: int, seed: int, level: float, progress: replication.Progress | None
) -> Bootstrap:
    """See `Fit.bootstrap`."""
    if not 0 < checks.number(level, "level", 0.0, 1.0) < 1:
        raise RankmixError(f"level is {level!r}; give a share between 0 and 1, such as 0.95")
    data = fit.data
    if not isinstance(data, Rankings):
        raise RankmixError(
            "a fit on a scan has no bootstrap; fit rankings in memory, such as scan.sample(100_000)"
        )
    units, estimates, centres = Units.of(data), fit.model.parameters(), fit.model._centres()
    is_few = units.count < _FEW_VOTERS
    size = 8.0 * len(estimates) + 4.0 * len(centres) * data.n_items
    _core.ensure_memory(3 * size * checks.integer(count, "replicates", 1), "the bootstrap")

    def replicate(rng: np.random.Generator) -> tuple[list[Codes], Floats]:
        resample = units.resample(rng)
        refit = fit._refit(resample, int(rng.integers(2**63)))
        if not refit.converged:
            raise RankmixError("the fit did not converge")
        values = refit.model.parameters()
        pairs = zip(centres, refit.model._centres(), strict=True)
        places = [_places(ours, theirs, resample, rng) for ours, theirs in pairs]
        return places, np.array([values.get(name, math.nan) for name in estimates])

    done = replication.run(replicate, count, seed, progress)
    notes = []
    if done.failures:
        notes.append(replication.failure_note(done.failures, count))
        warn(notes[0])
    if is_few:
        notes.append(f"With only {units.count} voters, the intervals are likely to be too narrow.")
    if len(done.results) * (1 - level) < 1.9:
        notes.append(f"{len(done.results)} replicates are too few for intervals at this level.")
    places, values = map(np.array, zip(*done.results, strict=True))
    intervals = [
        (name, estimate, *_interval(estimate, column, level))
        for (name, estimate), column in zip(estimates.items(), values.T, strict=True)
    ]
    schema = {"name": pl.String, "estimate": pl.Float64, "low": pl.Float64, "high": pl.Float64}
    table = pl.DataFrame(intervals, schema=schema, orient="row")
    return Bootstrap(
        model=fit.model,
        parameters=table,
        level=float(level),
        notes=tuple(notes),
        replicates=count,
        failures=done.failures,
        _places=places,
        _fit=fit,
    )


def _places(ours: Model, theirs: Model, resample: Rankings, rng: np.random.Generator) -> Codes:
    """Return the place in `theirs` of each item of our consensus."""
    places = np.argsort(theirs._order).astype(np.uint32)
    # A fixed tie-break among items that nobody lists would pass for certainty about them.
    never = theirs._items.codes_of(resample._items)[resample._pairs.named() == 0]
    places[never] = rng.permutation(places[never])
    return places[theirs._items.codes_of(ours._items)[ours._order]]


def _interval(estimate: float, values: Floats, level: float) -> tuple[float | None, float | None]:
    """Return the percentile interval, moved back by twice the resamples' bias.

    A fitted θ is too high when the consensus is uncertain, and as much higher again in a resample.
    In simulation, plain and Efron's bias-corrected percentiles then cover as little as 50% and 65%.
    """
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        return None, None
    low, high = map(float, central(values, level))
    if math.isfinite(high - low + estimate):
        bias = float(values.clip(low, high).mean()) - estimate
        # The bias is itself an estimate, so the trailing end moves a little less.
        down, up = max(2 * bias, 1.5 * bias), min(2 * bias, 1.5 * bias)
        # A bound at 0 or 1 that no resample crosses may be the parameter's own.
        low = max(low - down, 0.0 if values[0] >= 0 else -math.inf)
        high = min(high - up, 1.0 if values[-1] <= 1 else math.inf)
    return min(low, estimate), max(high, estimate)

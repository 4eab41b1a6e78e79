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
from rankmix.data.units import informative_distinct
from rankmix.errors import RankmixError, warn
from rankmix.fitting import replicates as replication

if TYPE_CHECKING:
    from rankmix.fitting.fit import Fit
    from rankmix.fitting.model import Model

#: With fewer voters than this, resamples are too much alike for the stated level to hold.
_FEW_VOTERS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of `Fit.bootstrap`.

    Attributes
    ----------
    model : Model
        The estimate that the intervals surround.
    parameters : polars.DataFrame
        ``name``, ``estimate``, ``low`` and ``high``: percentile intervals, corrected for bias.
    level : float
        The intervals' nominal coverage.
    replicates : int
        How many resamples were drawn, the failed ones included.
    failures : dict
        How many failed, for each reason.
    notes : tuple of str
        Reasons for caution.
    """

    model: Model
    parameters: pl.DataFrame
    level: float
    replicates: int
    failures: dict[str, int]
    notes: tuple[str, ...]
    #: At ``[replicate, centre, i]``, the place from 0 of the i-th item of that centre's consensus.
    _places: Codes

    @property
    def n_failed(self) -> int:
        """How many resamples could not be fitted."""
        return sum(self.failures.values())

    @property
    def items(self) -> pl.DataFrame:
        """``item``, ``place``, ``place_low`` and ``place_high``, from 1, in consensus order."""
        return self.places()

    def _of(self, component: int) -> tuple[pl.Series, Codes]:
        centres = self.model._centres()
        centre = centres[checks.integer(component, "component", 0, len(centres) - 1)]
        return centre._items.series.gather(centre._order), self._places[:, component]

    def places(self, *, component: int = 0) -> pl.DataFrame:
        """Return the table of `items`, for any `component` of a mixture with free centres."""
        items, places = self._of(component)
        tail, estimate = (1 - self.level) / 2, np.arange(len(items))
        ordered = np.sort(places, axis=0)
        low, high = (ordered[_rank(share, len(places))] for share in (tail, 1 - tail))
        return pl.DataFrame(
            {
                "item": items,
                "place": estimate + 1,
                "place_low": np.minimum(low, estimate) + 1,
                "place_high": np.maximum(high, estimate) + 1,
            }
        )

    def precedence(self, *, component: int = 0) -> Floats:
        """Return how often item i comes before item j, at ``[i, j]`` in consensus order."""
        _, places = self._of(component)
        count, n = places.shape
        codes, lengths = np.tile(np.arange(n, dtype=np.uint32), count), np.full(count, n, np.uint32)
        orders = _core.Rankings(n, codes, lengths, places.astype(np.float64).ravel())
        return np.asarray(_core.pair_counts(orders).dense() / count)

    def top(self, t: int, *, component: int = 0) -> pl.DataFrame:
        """Return each ``item`` with the ``probability`` that it is among the first `t`."""
        items, places = self._of(component)
        t = checks.integer(t, "t", 1, len(items))
        return pl.DataFrame({"item": items, "probability": (places < t).mean(axis=0)})

    def summary(self) -> str:
        """Give the intervals of the first places and parameters as text."""
        lines = [
            f"{100 * self.level:g}% intervals from {self.replicates:,} resamples of the voters:"
        ]
        for component in range(self._places.shape[1]):
            table = self.places(component=component)
            lines += [f"  Group {component}"] * (self._places.shape[1] > 1)
            width = min(max(len(str(item)) for item in table["item"].head(15)), 40)
            for item, place, low, high in table.head(15).iter_rows():
                span = f"place {low}" if low == high else f"places {low} to {high}"
                lines.append(f"  {place:>3}. {item!s:<{width}}  {span}")
            lines += [f"       and {table.height - 15:,} more"] * (table.height > 15)
        for name, estimate, low, high in self.parameters.head(8).iter_rows():
            span = "no interval" if low is None else f"{low:.3g} to {high:.3g}"
            lines.append(f"  {name} = {estimate:.3g} ({span})")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def __str__(self) -> str:
        return self.summary()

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
    rows = Rankings._wrap(informative_distinct(data._core), data._items)
    voters, estimates = round(fit.n_voters), fit.model.parameters()
    if not 1 <= voters < 2**63:
        raise RankmixError(
            f"the weights of the rows that rank anything sum to {fit.n_voters:g}, but the "
            "bootstrap draws that many voters; scale them to sum to the number of voters"
        )
    chances, centres = rows.weights / rows.weights.sum(), fit.model._centres()
    size = 8.0 * len(estimates) + 4.0 * len(centres) * data.n_items
    _core.ensure_memory(3 * size * checks.integer(count, "replicates", 1), "the bootstrap")

    def replicate(rng: np.random.Generator) -> tuple[list[Codes], Floats]:
        resample = rows._with(
            rows._core.with_weights(rng.multinomial(voters, chances).astype(np.float64))
        )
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
    if voters < _FEW_VOTERS:
        notes.append(f"With only {voters} voters, the intervals are likely to be too narrow.")
    if len(done.results) * (1 - level) < 1.9:
        notes.append(f"{len(done.results)} replicates are too few for intervals at this level.")
    places, values = map(np.array, zip(*done.results, strict=True))
    intervals = [
        (name, estimate, *_interval(estimate, column, level))
        for (name, estimate), column in zip(estimates.items(), values.T, strict=True)
    ]
    schema = {"name": pl.String, "estimate": pl.Float64, "low": pl.Float64, "high": pl.Float64}
    table = pl.DataFrame(intervals, schema=schema, orient="row")
    return Bootstrap(fit.model, table, float(level), count, done.failures, tuple(notes), places)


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
    low, high = (float(values[_rank((1 + end) / 2, len(values))]) for end in (-level, level))
    if math.isfinite(high - low + estimate):
        bias = float(values.clip(low, high).mean()) - estimate
        # The bias is itself an estimate, so the trailing end moves a little less.
        down, up = max(2 * bias, 1.5 * bias), min(2 * bias, 1.5 * bias)
        # A bound at 0 or 1 that no resample crosses may be the parameter's own.
        low = max(low - down, 0.0 if values[0] >= 0 else -math.inf)
        high = min(high - up, 1.0 if values[-1] <= 1 else math.inf)
    return min(low, estimate), max(high, estimate)


def _rank(share: float, count: int) -> int:
    """Return the index of a quantile among sorted values, rounded away from the middle."""
    position = share * (count + 1) - 1
    index = math.floor(position + 1e-9) if share < 0.5 else math.ceil(position - 1e-9)
    return min(max(index, 0), count - 1)

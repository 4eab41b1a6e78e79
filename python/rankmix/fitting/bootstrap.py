"""The bootstrap: refit on resampled voters, and see how far the answer moves."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.types import Codes, Floats
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.data.units import FEW_UNITS, Clusters, counted_once, in_memory, unit_of
from rankmix.errors import RankmixError, warn
from rankmix.fitting import replicates as replication
from rankmix.fitting.draws import PARAMETERS, Draws, central, checked_level
from rankmix.fitting.placing import Placer, ordered_at_random, recoded_at_random
from rankmix.inference.clusters import BOTH, Cluster, cluster_of, units_of

if TYPE_CHECKING:
    from rankmix.fitting.fit import Fit
    from rankmix.fitting.model import Model

#: Without refits, more independent rows than this are subsampled.
_QUICK_ROWS = 200_000
#: Resamples of fewer units than this vary too little, even for ranges of places.
_FEWEST_VARIED = 5

#: From a resample: each centre's standings of the items by code, lowest first, and other figures.
Estimator = Callable[[Rankings, np.random.Generator], tuple[Sequence[Floats], Floats]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bootstrap(Draws):
    """The result of `Fit.bootstrap`. Its `parameters` have percentile intervals, less their bias.

    Attributes
    ----------
    replicates : int
        How many resamples were drawn, the failed ones included.
    failures : dict
        How many failed, for each reason.
    cluster : {"row", "voter", "task", ("voter", "task")}
        What was resampled.
    refitted : bool
        False if the places are approximate, from ``refit=False``.
    """

    replicates: int
    failures: dict[str, int]
    cluster: Cluster = "row"
    refitted: bool = True
    #: What was resampled, in a sentence.
    _noun: str = "voter"

    @property
    def n_failed(self) -> int:
        """How many resamples could not be fitted."""
        return sum(self.failures.values())

    def __repr__(self) -> str:
        subject = "a consensus" if self.model is None else repr(self.model)
        counts = f"{self.replicates:,} replicates by {self.cluster}, {self.n_failed:,} failed"
        return f"<Bootstrap of {subject}: {counts}>"


class BootstrapOptions(NamedTuple):
    """The arguments of `Fit.bootstrap`, as given."""

    replicates: int
    seed: int
    level: float
    cluster: object
    progress: replication.Progress | None

    def cluster_in(self, data: Source) -> Cluster:
        """Return the units that were asked for, or else the first kind with enough to resample."""
        return unit_of(data) if self.cluster is None else cluster_of(data, self.cluster)


def bootstrap(fit: Fit[Any], plan: BootstrapOptions) -> Bootstrap:
    """See `Fit.bootstrap`."""
    model = fit.model
    data, estimates = _held(fit.data, "a fit")._aligned(model._items), model.parameters()
    at_uniform = fit._at_uniform()

    def estimate(resample: Rankings, rng: np.random.Generator) -> tuple[list[Floats], Floats]:
        seed = int(rng.integers(2**63))
        refit = fit._refit(recoded_at_random(resample, rng), seed)
        if not refit.converged:
            raise RankmixError("the fit did not converge")
        values = refit.model.parameters()
        figures = [values.get(name, math.nan) for name in estimates]
        if at_uniform:
            figures.append(np.square(resample._tally.net_wins - data._tally.net_wins).sum())
        centres = refit.model._centres()
        return [c._standings()[c._items.codes_of(data._items)] for c in centres], np.array(figures)

    orders = _orders(model, data)
    _core.ensure_memory(24.0 * len(estimates) * _checked(plan), "the bootstrap")
    result, units, figures = _run(data, orders, estimate, plan, needs_links=model._needs_links)
    if at_uniform and _agrees(data, units, figures[:, -1], plan.level):
        at_uniform = {}
    level = plan.level if units.unit_of is None else _expanded(plan.level, units.effective_count)
    intervals = [
        (name, value, *_interval(value, column, level, at_uniform.get(name, value)))
        for (name, value), column in zip(estimates.items(), figures.T, strict=False)
    ]
    table = pl.DataFrame(intervals, schema=PARAMETERS, orient="row")
    return replace(result, model=model, parameters=table, _fit=fit)


def bootstrap_rule(
    source: Source | None,
    order: pl.Series,
    rule: Callable[[Rankings], Codes],
    plan: BootstrapOptions,
) -> Bootstrap:
    """Bootstrap the `order` that a consensus `rule` gave."""
    data = _held(source, "a consensus")

    def estimate(resample: Rankings, rng: np.random.Generator) -> tuple[list[Floats], Floats]:
        return [ordered_at_random(rule, resample, rng).astype(np.float64)], np.empty(0)

    return _run(data, [data._items.codes_of(Items(order))], estimate, plan)[0]


def bootstrap_scores(fit: Fit[Any], plan: BootstrapOptions) -> Bootstrap:
    """Resample Borda's scores about the fit's order, in place of refitting.

    Where the scores contradict that order they are levelled, so that such items count as tied.
    """
    from scipy.optimize import isotonic_regression

    model, data = fit.model, fit.data
    notes = [Note("not-refitted")]
    data = in_memory(data)[0]
    if data._facts.by_voter is None and not data.is_survey and plan.cluster_in(data) == "row":
        data = counted_once(data, _QUICK_ROWS, checks.seed(plan.seed))
    if len(data) < len(fit.data):
        notes.append(Note("resampled-a-sample"))
    data = data._aligned(model._items)
    orders, rows = _orders(model, data), units_of(data, plan.cluster_in(data)).rows
    shares = model.posteriors(rows).T if len(orders) > 1 else [None]

    def scores(sample: Rankings, share: Floats | None) -> Floats:
        if share is not None:
            sample = sample._with(sample._core.with_weights(sample.weights * share))
        wins = sample._tally.net_wins
        return wins / np.maximum(sample._tally.listed, 1e-300) if data._core.unseen else wins

    shifts = [scores(rows, share).copy() for share in shares]
    for shift, order in zip(shifts, orders, strict=True):
        shift[order] -= isotonic_regression(shift[order], increasing=False).x

    def estimate(resample: Rankings, _: np.random.Generator) -> tuple[list[Floats], Floats]:
        pairs = zip(shifts, shares, strict=True)
        return [np.round(shift - scores(resample, share), 9) for shift, share in pairs], np.empty(0)

    result = _run(data, orders, estimate, plan, needs_links=model._needs_links)[0]
    return replace(result, model=model, notes=(*notes, *result.notes), refitted=False, _fit=fit)


def _held(data: Source | None, subject: str) -> Rankings:
    if not isinstance(data, Rankings):
        raise RankmixError(
            f"{subject} on a scan has no bootstrap; use rankings in memory, such as "
            "scan.sample(100_000)"
        )
    return data


def _orders(model: Model, data: Rankings) -> list[Codes]:
    """Return each centre's consensus, as codes of the data."""
    return [data._items.codes_of(centre._items)[centre._order] for centre in model._centres()]


def _checked(plan: BootstrapOptions) -> int:
    """Check the level, and return the number of replicates."""
    checked_level(plan.level)
    return checks.integer(plan.replicates, "replicates", 1, replication.MAX_REPLICATES)


def _run(
    data: Rankings,
    orders: list[Codes],
    estimate: Estimator,
    plan: BootstrapOptions,
    *,
    needs_links: bool = True,
) -> tuple[Bootstrap, Clusters, Floats]:
    """Resample. Return the places about `orders`, the units, and a row of figures a resample."""
    count, unit = _checked(plan), plan.cluster_in(data)
    _core.ensure_memory(12.0 * len(orders) * data.n_items * count, "the bootstrap")
    units, noun = units_of(data, unit), _noun(data, unit)
    notes = _unit_notes(data, units, noun, is_chosen=plan.cluster is not None)
    placer = Placer.of(units.rows, needs_links=needs_links)

    def replicate(rng: np.random.Generator) -> tuple[list[Codes], Floats]:
        resample = units.resample(rng)
        standings, figures = estimate(resample, rng)
        pairs = zip(standings, orders, strict=True)
        return [placer.places(own, resample, rng)[order] for own, order in pairs], figures

    done = replication.run(replicate, count, plan.seed, plan.progress)
    if done.failures:
        notes.insert(0, Note("replicates-failed", failures=done.failures, count=count))
        warn(notes[0])
    if len(done.results) * (1 - plan.level) < 1.9:
        notes.append(Note("few-replicates", count=len(done.results)))
    if (linked := placer.linked(units.rows)) is not None:
        notes.append(Note("unlinked-sets", sets=len(np.unique(linked))))
    places, figures = map(np.array, zip(*done.results, strict=True))
    result = Bootstrap(
        model=None,
        parameters=pl.DataFrame(schema=PARAMETERS),
        level=float(plan.level),
        notes=tuple(notes),
        replicates=count,
        failures=done.failures,
        cluster=unit,
        _noun=noun,
        _places=places,
        _jury=data if units.count < _FEWEST_VARIED and len(orders) == 1 else None,
        _orders=tuple(data._items.series.gather(order) for order in orders),
        _linked=None if linked is None else linked[np.array(orders)],
    )
    return result, units, figures


def _noun(data: Rankings, unit: Cluster) -> str:
    """Name what is resampled."""
    if unit in ("task", BOTH):
        return "task" if unit == "task" else "voters and the task"
    if data._is_contests():
        return "judge" if unit == "voter" else "comparison"
    return "ranking" if unit == "row" and data._facts.by_voter is not None else "voter"


def _unit_notes(data: Rankings, units: Clusters, noun: str, *, is_chosen: bool) -> list[Note]:
    notes = []
    if units.count < FEW_UNITS:
        notes.append(Note("few-units", count=units.count, noun=noun))
    voters, repeats = data._ids("voter")
    if repeats and 1 < voters < FEW_UNITS and not is_chosen:
        notes.append(Note("for-these-voters", voters=voters))
    return notes


def _agrees(data: Rankings, units: Clusters, moves: Floats, level: float) -> bool:
    """Test whether the net wins lie further from 0 than the resamples' `moves` from them.

    A consensus fitted to noise has some agreement, and so has that of every resample, so the
    resampled θ alone would never reach 0.
    """
    size = np.square(data._tally.net_wins).sum() * (1 - 1 / units.effective_count)
    return bool((moves >= size).mean() <= 1 - level)


def _expanded(level: float, units: float) -> float:
    """Return the level at which percentiles are as wide as Student's interval on so few units."""
    from scipy.special import ndtr, stdtrit

    freedom = max(units - 1, 1.0)
    return float(2 * ndtr(math.sqrt(1 + 1 / freedom) * stdtrit(freedom, (1 + level) / 2)) - 1)


def _interval(
    estimate: float, values: Floats, level: float, held: float
) -> tuple[float | None, float | None]:
    """Return the percentile interval, moved back by twice the resamples' bias, with `held` in it.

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
    return min(low, estimate, held), max(high, estimate, held)

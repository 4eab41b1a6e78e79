"""The check of fit: whether data from the fitted model looks like the real data.

Every sample, real or simulated, is treated alike: it is fitted, and its shares are set against
those of draws from its own fit. So the p-value allows for the fitting and for the draws' noise.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.notes import Note
from rankmix._base.text import span
from rankmix._base.types import Codes, Floats, Integers
from rankmix.data.items import MISSING
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.data.units import Clusters, unit_of, unweighted
from rankmix.errors import RankmixError, quietly, warn
from rankmix.fitting import replicates as replication
from rankmix.fitting.draws import FitEvidence

if TYPE_CHECKING:
    from rankmix.fitting.fit import Fit
    from rankmix.fitting.model import Model

KINDS = ("pair", "first place", "distance")
#: More voters than this are checked on a subsample, and more items on those listed most.
_VOTERS, _ITEMS = 20_000, 40
_DISTANCE_BINS = 6
#: How many random halvings of the voters or tasks measure the likeness of their rows.
_SPLITS = 40
_TINY = 1e-100


@dataclass(frozen=True, eq=False, repr=False)
class FitCheck(FitEvidence):
    """The result of `Fit.check`.

    Attributes
    ----------
    p_value : float
        How often data from the fitted model strays as far from its own fit. Low is a misfit.
    p_values : dict
        The same for each kind of share alone: "pair", "first place" and "distance".
    discrepancies : polars.DataFrame
        Worst first: ``kind``, ``what``, the ``observed`` and ``expected`` shares of voters, and
        ``z``, their difference in standard errors. Expected shares come from simulation. Under
        ``unlisted="unseen"``, a share is among the rows that order the pair, or show the item.
    replicates : int
        How many samples were simulated, the failed ones included.
    failures : dict
        How many could not be fitted, for each reason.
    notes : tuple of str
        What the check left out.
    """

    p_value: float
    p_values: dict[str, float]
    discrepancies: pl.DataFrame
    replicates: int
    failures: dict[str, int]
    notes: tuple[str, ...]

    @property
    def n_failed(self) -> int:
        """How many simulated samples could not be fitted."""
        return sum(self.failures.values())

    def __repr__(self) -> str:
        return f"<FitCheck: p = {self.p_value:.3g} from {self.replicates:,} simulations>"


class _Shares(NamedTuple):
    """Observed and expected shares of voters, and their difference in standard errors."""

    observed: Floats
    expected: Floats
    z: Floats


def check(fit: Fit[Any], count: int, seed: int, progress: replication.Progress | None) -> FitCheck:
    """See `Fit.check`."""
    if not fit.n_voters:
        raise RankmixError("no row orders any pair of items, so there is nothing to check")
    (voters, is_part), model, notes = _pattern(fit.data, seed), fit.model, []
    if is_part:
        noun = "row" if voters._facts.by_voter or voters._is_contests() else "voter"
        notes.append(Note("checked-a-sample", count=len(voters), noun=noun))
        with quietly():
            model = _refit(fit, voters, seed)
    voters = voters._aligned(model._items)
    named = voters._tally.listed[model._order]
    items = model._order[np.sort(np.argsort(-named, kind="stable")[:_ITEMS])]
    if len(items) < voters.n_items:
        notes.append(Note("checked-some-items", items=_ITEMS))

    def replicate(rng: np.random.Generator) -> Floats:
        sample = model.sample_like(voters, seed=int(rng.integers(2**63)))
        refitted = _refit(fit, sample, int(rng.integers(2**63)))
        return _misfits(_Comparison(sample, refitted, items, rng).shares())

    done = replication.run(replicate, count, seed, progress)
    if done.failures:
        notes.append(Note("replicates-failed", failures=done.failures, count=count))
        warn(notes[-1])
    rng = np.random.default_rng([seed, count])
    real = _Comparison(voters, model, items, rng)
    shares, edges = real.shares(), real.edges
    if (unit := unit_of(voters)) != "row":
        effects = _design_effects(real, model, Clusters.by(voters, unit), rng)
        shares = [s._replace(z=s.z / np.sqrt(e)) for s, e in zip(shares, effects, strict=True)]
        notes.append(Note("checked-by-unit", unit=unit))
    misfits = np.array([_misfits(shares), *done.results])
    # The kinds are put on one scale, and the worst of them is the statistic.
    worst = ((misfits - misfits.mean(axis=0)) / np.maximum(misfits.std(axis=0), 1e-12)).max(axis=1)
    by_kind = dict(zip(KINDS, (misfits >= misfits[0]).mean(axis=0).tolist(), strict=True))
    table = _table(shares, model._items.labels(items), edges)
    return FitCheck(
        float((worst >= worst[0]).mean()),
        by_kind,
        table,
        count,
        done.failures,
        tuple(notes),
        _fit=fit,
    )


def _pattern(source: Source, seed: int) -> tuple[Rankings, bool]:
    """Return the rows to imitate, each one answer, and whether they are only some of the data."""
    is_whole = isinstance(source, Rankings) and (source.is_survey or unit_of(source) != "row")
    data = (
        source
        if isinstance(source, Rankings) and is_whole
        else source._subsample(20 * _VOTERS, seed)
    )
    rows = Clusters.by(data).rows
    if not data.is_survey:
        return unweighted(rows, _VOTERS, seed), round(rows._core.total_weight) > _VOTERS
    drawn = np.random.default_rng(seed).permutation(len(rows))[:_VOTERS]
    return rows.take(np.sort(drawn)), len(rows) > _VOTERS


def _refit(fit: Fit[Any], sample: Rankings, seed: int) -> Model:
    """Fit again. Stopping short of the optimum only adds to a sample's misfit, so it is allowed."""
    model: Model = fit._refit_alike(Clusters.by(sample, "row").rows, seed)
    return model


class _Comparison:
    """A sample, and several copies of it whose answers are drawn from a model."""

    def __init__(
        self, sample: Rankings, model: Model, items: Codes, rng: np.random.Generator
    ) -> None:
        self.sample, self.items = sample, items
        # A pair is in few of the rows that rank subsets, so its expected share needs more draws.
        draws = 5 * _VOTERS if sample.unlisted == "unseen" else _VOTERS
        self.copies = min(max(draws // len(sample), 2), 20)
        drawn = model.sample_like(_tiled(sample, self.copies), seed=int(rng.integers(2**63)))
        self.rows = [sample._core, drawn._aligned(sample._items)._core]
        order = model._order_in(sample._items)
        distances = [_core.distances(rows, order) for rows in self.rows]
        places, ascending = np.arange(len(distances[1])), np.sort(distances[1])
        quantiles = np.arange(1, _DISTANCE_BINS) / _DISTANCE_BINS * places[-1]
        #: The upper ends of the bins of distance.
        self.edges: Floats = np.unique(np.floor(np.interp(quantiles, places, ascending)))
        self.bins = [
            (own > self.edges.astype(np.int64)[:, None]).sum(0, np.int8) for own in distances
        ]
        #: The rows whose pairs are counted, and where the `items` are among theirs.
        self.kept, self.kept_items = self.rows, items
        if sample.n_items > 3 * _ITEMS:
            codes = np.full(sample.n_items, MISSING, np.uint32)
            codes[items] = self.kept_items = np.arange(len(items), dtype=np.uint32)
            self.kept = [rows.relabel(codes, len(items)) for rows in self.rows]

    def _tally(self, side: int, weights: Floats) -> list[Floats]:
        """Count each kind in the sample (side 0) or in a mean copy, with a weight for each row."""
        copies = self.copies if side else 1
        own = None if (weights == 1).all() else np.tile(weights, copies)
        pairs = _core.pair_counts(self.kept[side].with_weights(own)).dense()
        firsts = self.rows[side].with_weights(own).place_counts(1)[self.items, 0]
        bins = np.bincount(self.bins[side], own, len(self.edges) + 1)
        among = pairs[np.ix_(self.kept_items, self.kept_items)].ravel()
        return [counts / copies for counts in (among, firsts, bins)]

    def shares(self) -> list[_Shares]:
        """Return the shares of each kind. Of subsets, they are among the rows that could count."""
        weights, copies = self.sample.weights, self.copies
        total, n = weights.sum(), len(self.items)
        # Under survey weights, each share is as precise as that of fewer rows.
        precision = total / np.square(weights).sum()
        tallies = [self._tally(side, weights) for side in (0, 1)]
        bases: list[list[Any]] = [[total] * len(KINDS) for _ in tallies]
        if self.sample.unlisted == "unseen":
            shown = self.sample._tally.listed[self.items]
            for base, (pairs, *_) in zip(bases, tallies, strict=True):
                base[:2] = pairs + pairs.reshape(n, n).T.ravel(), shown
        shares = []
        for seen, drawn, size, drawn_size in zip(*tallies, *bases, strict=True):
            ours, theirs = seen / np.maximum(size, _TINY), drawn / np.maximum(drawn_size, _TINY)
            pooled = (seen + copies * drawn) / np.maximum(size + copies * drawn_size, _TINY)
            inverse = 1 / np.maximum(size, _TINY) + 1 / np.maximum(copies * drawn_size, _TINY)
            error = np.sqrt(np.maximum(pooled * (1 - pooled), 1e-12) * inverse / precision)
            shares.append(_Shares(ours, theirs, (ours - theirs) / error))
        return shares

    def scatter(self, unit_of_row: Integers, rng: np.random.Generator) -> Floats:
        """Return each kind's mean squared gap, when each unit's part in it gets a random sign."""
        weights, total = self.sample.weights, np.zeros(len(KINDS))
        whole = [self._tally(side, weights) for side in (0, 1)]
        for _ in range(_SPLITS):
            is_in = rng.random(len(weights))[unit_of_row] < 0.5
            half = [self._tally(side, weights * is_in) for side in (0, 1)]
            for kind, (a, b, all_a, all_b) in enumerate(zip(*half, *whole, strict=True)):
                gaps = 2 * (a - b) - (all_a - all_b)
                total[kind] += (gaps**2 / np.maximum(all_a + all_b, _TINY)).sum()
        return total / _SPLITS


def _tiled(sample: Rankings, copies: int) -> Rankings:
    """Repeat the rows, as those of other voters each time."""
    core, voters = (
        sample._core.take(np.tile(np.arange(len(sample)), copies)),
        sample._facts.by_voter,
    )
    if voters is None:
        return Rankings._wrap(core, sample._items)
    ids = voters.index + voters.size * np.arange(copies)[:, None]
    return Rankings._wrap(core, sample._items, pl.Series(ids.ravel()))


def _design_effects(
    real: _Comparison, model: Model, units: Clusters, rng: np.random.Generator
) -> Floats:
    """Return how much more each kind varies from unit to unit than the model has it vary.

    Dividing the squared gaps by this is Rao and Scott's first-order correction.
    """
    sample = model.sample_like(real.sample, seed=int(rng.integers(2**63)))
    imitation, index = _Comparison(sample, model, real.items, rng), np.asarray(units.unit_of)
    ours, theirs = real.scatter(index, rng), imitation.scatter(index, rng)
    return np.maximum(ours / np.maximum(theirs, _TINY), 1.0)


def _misfits(shares: list[_Shares]) -> Floats:
    return np.log1p([np.square(kind.z).sum() for kind in shares])


def _table(shares: list[_Shares], labels: list[Any], edges: Floats) -> pl.DataFrame:
    # Each pair is listed once, in the direction in which it strays more.
    size = np.abs(shares[0].z).reshape(len(labels), -1).round(6)
    is_listed = (size > size.T) | np.triu(size == size.T, 1)
    lows, highs = [0, *(int(edge) + 1 for edge in edges)], [*map(int, edges), None]
    names: list[list[str | None]] = [
        [
            f"{a} before {b}" if is_listed[i, j] else None
            for i, a in enumerate(labels)
            for j, b in enumerate(labels)
        ],
        [f"{label} first" for label in labels],
        [
            f"distance {f'{low} or more' if high is None else span(low, high)} from the consensus"
            for low, high in zip(lows, highs, strict=True)
        ],
    ]
    tables = [
        pl.DataFrame({"kind": kind, "what": pl.Series(what, dtype=pl.String), **values._asdict()})
        for kind, what, values in zip(KINDS, names, shares, strict=True)
    ]
    return pl.concat(tables).drop_nulls("what").sort(-pl.col("z").abs(), maintain_order=True)

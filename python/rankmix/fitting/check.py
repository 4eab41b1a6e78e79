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
from rankmix._base.text import span
from rankmix._base.types import Codes, Floats
from rankmix.data.items import MISSING
from rankmix.data.rankings import Rankings
from rankmix.data.units import informative_distinct, one_row_a_voter
from rankmix.errors import RankmixError, quietly, warn
from rankmix.fitting import replicates as replication
from rankmix.fitting.draws import Evidence

if TYPE_CHECKING:
    from rankmix.fitting.fit import Fit
    from rankmix.fitting.model import Model

KINDS = ("pair", "first place", "distance")
#: More voters than this are checked on a subsample, and more items on those listed most.
_VOTERS, _ITEMS = 20_000, 40
_DISTANCE_BINS = 6


@dataclass(frozen=True, eq=False, repr=False)
class FitCheck(Evidence):
    """The result of `Fit.check`.

    Attributes
    ----------
    p_value : float
        How often data from the fitted model strays as far from its own fit. Low is a misfit.
    p_values : dict
        The same for each kind of share alone: "pair", "first place" and "distance".
    discrepancies : polars.DataFrame
        Worst first: ``kind``, ``what``, the ``observed`` and ``expected`` shares of voters, and
        ``z``, their difference in standard errors. Expected shares come from simulation.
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
    voters, model, notes = one_row_a_voter(fit.data, _VOTERS, seed), fit.model, []
    if len(voters) < round(fit.n_voters):
        notes.append(f"The check used a subsample of {len(voters):,} voters.")
        with quietly():
            model = _refit(fit, voters, seed)
    voters = voters._aligned(model._items)
    named = voters._pairs.named()[model._order]
    items = model._order[np.sort(np.argsort(-named, kind="stable")[:_ITEMS])]
    if len(items) < voters.n_items:
        notes.append(f"Pairs and first places were checked for the {_ITEMS} items listed most.")

    def replicate(rng: np.random.Generator) -> Floats:
        sample = model.sample_like(voters, seed=int(rng.integers(2**63)))
        return _misfits(
            _compare(sample, _refit(fit, sample, int(rng.integers(2**63))), items, rng)[0]
        )

    done = replication.run(replicate, count, seed, progress)
    if done.failures:
        notes.append(replication.failure_note(done.failures, count))
        warn(notes[-1])
    shares, edges = _compare(voters, model, items, np.random.default_rng([seed, count]))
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


def _refit(fit: Fit[Any], sample: Rankings, seed: int) -> Model:
    """Fit again. Stopping short of the optimum only adds to a sample's misfit, so it is allowed."""
    rows = Rankings._wrap(informative_distinct(sample._core), sample._items)
    model: Model = fit._refit(rows, seed).model
    return model


def _compare(
    sample: Rankings, model: Model, items: Codes, rng: np.random.Generator
) -> tuple[list[_Shares], Floats]:
    """Return the shares of each kind, and the upper ends of the bins of distance."""
    m = len(sample)
    copies = min(max(_VOTERS // m, 2), 20)
    pattern = Rankings._wrap(sample._core.take(np.tile(np.arange(m), copies)), sample._items)
    drawn = model.sample_like(pattern, seed=int(rng.integers(2**63)))
    drawn, order = drawn._aligned(sample._items), sample._items.codes_of(model._items)[model._order]
    distances = [_core.distances(rows._core, order) for rows in (sample, drawn)]
    edges = np.unique(
        np.floor(np.quantile(distances[1], np.arange(1, _DISTANCE_BINS) / _DISTANCE_BINS))
    )
    codes = np.full(sample.n_items, MISSING, np.uint32)
    codes[items] = np.arange(len(items))

    def tally(rows: _core.Rankings, distances: Any) -> list[Floats]:
        kept = rows.relabel(codes, len(items))
        bins = np.bincount(np.searchsorted(edges, distances), minlength=len(edges) + 1)
        counts = [_core.pair_counts(kept).dense().ravel(), rows.place_counts(1)[items, 0], bins]
        return [count / len(rows) for count in counts]

    shares = []
    for ours, theirs in zip(
        tally(sample._core, distances[0]), tally(drawn._core, distances[1]), strict=True
    ):
        pooled = (ours + copies * theirs) / (1 + copies)
        error = np.sqrt(np.maximum(pooled * (1 - pooled), 1e-12) * (1 + 1 / copies) / m)
        shares.append(_Shares(ours, theirs, (ours - theirs) / error))
    return shares, edges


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

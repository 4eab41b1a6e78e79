"""Worths that move with time. Each is a Wiener process, kept at knots and straight between them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankmix._base.caching import cached_property
from rankmix._base.types import Floats, Integers
from rankmix.data.times import elapsed
from rankmix.errors import RowError
from rankmix.models.worth.ratings.likelihood import Likelihood
from rankmix.models.worth.ratings.priors import Prior
from rankmix.models.worth.ratings.sample import Sample, rivals
from rankmix.models.worth.ratings.solve import Solver
from rankmix.models.worth.ratings.terms import MOST_OF_ITEMS, Cells, Term

#: The intervals between knots for the test of drift, and the numbers that a fit chooses among.
TESTED, INTERVALS = 6, (512, 384, 256, 192, 128, 96, 64, 48, 32, 24)
#: How often a fit halves its last interval.
HALVINGS = 3
#: The operations that a factorization may take for each cell, and whatever their number.
WORK_A_CELL, LEAST_WORK = 5e3, 2e8
#: The most that a worth's variance may grow over the whole history.
MOST = 1e4
#: The level at which some step is taken for a jump, and the prior variance of one.
JUMPS, JUMP = 0.01, 2.0
#: One item's jump moves its rivals' steps too, so only those this near the plainest are taken.
NEAR = 0.7
#: A date is mistyped if it is this many years from the rest, and so many times their span.
STRAY, SPANS_AFTER, SPANS_BEFORE = 10, 3, 100


def with_jumps(solver: Solver) -> Likelihood | None:
    """Free the steps that the drift cannot explain, such as a model's update, if there are any.

    Each step is set against its own standard error under the drift (Harvey & Koopman 1992).
    """
    from scipy.special import ndtri

    likelihood, posterior = solver.likelihood, solver.posterior.finest
    worths, drift, *rest = (term := likelihood.terms[0]).priors
    assert drift.minus is not None
    ends, prior = np.array([drift.plus, drift.minus]), solver.variances["time"] / drift.weights
    left = np.einsum("ab,abp->p", [[1, -1], [-1, 1]], posterior.between(ends[:, None], ends))
    sizes = np.abs(drift.values(solver.x)) / np.sqrt(np.maximum(prior - left, 1e-6 * prior))
    is_jump = (sizes > max(-ndtri(JUMPS / 2 / len(sizes)), NEAR * sizes.max())) & (prior < JUMP / 2)
    if not is_jump.any() or is_jump.all():
        return None
    plus, minus = np.hstack([ends[:, is_jump], *(np.array([p.plus, p.minus]) for p in rest)])
    (later, earlier), weights = ends[:, ~is_jump], np.asarray(drift.weights)[~is_jump]
    drift = replace(drift, plus=later, minus=earlier, weights=weights)
    term = replace(term, priors=(worths, drift, Prior("jumps", plus, JUMP, minus=minus)))
    return likelihood.but(terms=[term, *likelihood.terms[1:]])


def _refuse_strays(sample: Sample, given: pl.Series, years: Floats) -> None:
    """Refuse a mistyped year, which would become the present, or crowd all the others together."""
    first, last = np.quantile(years, [0.02, 0.98], method="nearest")
    are_years = given.dtype.is_integer() and given.is_between(1800, 2999).sum() > len(given) / 2
    for at, spans in (years.argmax(), SPANS_AFTER), (years.argmin(), SPANS_BEFORE):
        gap = max(years[at] - last, first - years[at])
        if (given.dtype.is_temporal() or are_years) and gap > max(STRAY, spans * (last - first)):
            problem = f"has the time {given[int(at)]}, which is {gap:,.0f} years from nearly all "
            advice = "the others; correct it, drop the row, or leave the times out"
            raise RowError(int(sample.kept[at]), problem + advice)


def spaced(times: Floats, intervals: int, halvings: int, rows: Floats | None = None) -> Floats:
    """Choose among times from 0 to 1, evenly half by time and half by the `rows` at each.

    The last interval is halved again and again, since the present matters most.
    """
    distinct, index = np.unique(times, return_inverse=True)
    if len(distinct) <= intervals + 1:
        return distinct
    counts = np.cumsum(np.bincount(index, rows))
    shares = (distinct + counts / counts[-1]) / 2
    steps = np.append(np.arange(1, intervals), intervals - 0.5 ** np.arange(1, halvings + 1))
    at = np.searchsorted(shares, steps / intervals).clip(max=len(distinct) - 1)
    return np.asarray(distinct[np.unique([0, *at, len(distinct) - 1])])


def _around(grid: Floats, origins: Integers, times: Floats) -> tuple[Integers, Floats]:
    """See `Knots.around`. An item's origin is the knot that it would have at the first time."""
    place, gaps = np.searchsorted(grid, times, "right") - 1, np.append(np.diff(grid), 1.0)
    share, before = (times - grid[place]) / gaps[place], origins + place
    after = before + ((share > 0) & (place < len(grid) - 1))
    return np.c_[before, after], np.c_[1 - share, share]


@dataclass(frozen=True, eq=False)
class _Locator:
    """Finds the knots of other rows, whose times are held to those of their items' own knots."""

    now: pl.Series
    span: float
    grid: Floats
    origins: Integers
    ends: tuple[Floats, Floats]
    parameter: Integers

    def __call__(self, sample: Sample) -> Cells:
        assert sample.data.times is not None
        times = sample.per_cell(1 + elapsed(sample.data.times, self.now)[sample.kept] / self.span)
        times = times.clip(*(end[sample.item] for end in self.ends))
        knots, shares = _around(self.grid, self.origins[sample.item], times)
        return self.parameter[knots], shares


@dataclass(frozen=True, eq=False)
class Knots:
    """The knots of each item, from before its first row to after its last, and at the last time.

    They are listed by item, and then by time. As parameters, those at the last time come first.
    """

    sample: Sample
    #: Each row's time, as a share of the whole history.
    times: Floats
    #: The last time, alone in a column.
    now: pl.Series
    #: The length of the history, in years or in the units of the times.
    span: float
    grid: Floats
    #: If the rows are a scan's outline, the most intervals in which they can stand for it.
    most: int | None = None

    @classmethod
    def of(cls, sample: Sample, most: int | None = None) -> Knots | None:
        """Return the knots for the test of drift, or None if all the rows have one time."""
        given = sample.data.times
        if given is None:
            return None
        given = given.gather(sample.kept)
        times = elapsed(given, now := given.top_k(1))
        if not (span := -float(times.min())):
            return None
        _refuse_strays(sample, given, times)
        return cls(sample, 1 + times / span, now, span, np.empty(0), most)._on(TESTED, halvings=5)

    def _on(self, intervals: int, halvings: int) -> Knots:
        rows = self.sample.weights if self.most else None
        intervals = min(intervals, self.most or intervals)
        return replace(self, grid=spaced(self.times, intervals, halvings, rows))

    @cached_property
    def bulk(self) -> float:
        """1, or less where a few rows stretch the history far beyond the time of all the others."""
        return float(np.clip(4 * np.ptp(np.quantile(self.times, [0.05, 0.95])), 0.01, 1.0))

    def shuffled(self, seed: int) -> Knots:
        """Deal the times out afresh, in a way that does not depend on the order of the rows."""
        order, times = np.lexsort([rivals(self.sample.rows), self.times]), self.times.copy()
        times[order] = np.random.default_rng(seed).permutation(self.times[order])
        return replace(self, times=times)

    def finest(self, is_crossed: bool) -> Knots:
        """Return as many knots as the rows repay. Judges, tasks or traits join them in a factor."""
        cells = len(self.sample.item)
        for intervals in INTERVALS:
            knots = self._on(intervals, HALVINGS)
            active = np.bincount(knots.at[~knots.is_last]).astype(float)
            work = active.sum() ** 3 / 3 if is_crossed else 2 * (active**3).sum()
            if work <= max(WORK_A_CELL * cells, LEAST_WORK) and active.sum() <= max(cells, 2_000):
                break
        return knots

    @cached_property
    def ends(self) -> tuple[Floats, Floats]:
        """The times of each item's first and last rows. One with no row begins at the last time."""
        n, times = self.sample.rows.n_items, self.sample.per_cell(self.times)
        first, last = np.ones(n), np.zeros(n)
        np.minimum.at(first, self.sample.item, times)
        np.maximum.at(last, self.sample.item, times)
        return first, np.maximum(first, last)

    @cached_property
    def _runs(self) -> tuple[Integers, Integers, Integers]:
        """Each item's first place on the grid, its number of knots, and where they begin."""
        first = np.searchsorted(self.grid, self.ends[0], "right") - 1
        last = np.searchsorted(self.grid, self.ends[1])
        counts = last - first + 1 + (last < len(self.grid) - 1)
        return first, counts, np.cumsum(counts) - counts

    @cached_property
    def item(self) -> Integers:
        """Each knot's item."""
        return np.repeat(np.arange(self.sample.rows.n_items), self._runs[1])

    @cached_property
    def is_last(self) -> np.ndarray:
        """Whether each knot is at the last time."""
        return np.append(np.diff(self.item) > 0, True)

    @cached_property
    def at(self) -> Integers:
        """Each knot's place on the grid."""
        first, _, starts = self._runs
        at = np.arange(len(self.item)) + (first - starts)[self.item]
        return np.where(self.is_last, len(self.grid) - 1, at)

    @cached_property
    def parameter(self) -> Integers:
        """Each knot's parameter."""
        earlier = self.sample.rows.n_items + np.cumsum(~self.is_last) - 1
        return np.where(self.is_last, self.item, earlier)

    def around(self, items: np.ndarray, times: Floats) -> tuple[Integers, Floats]:
        """Return the knots before and after each time of an item's span, and their shares in it."""
        first, _, starts = self._runs
        return _around(self.grid, (starts - first)[items], times)

    def term(self, variance: float) -> Term:
        """Give the first knots the prior of worths, and each step to the next that of the drift."""
        steps, parameter = np.flatnonzero(~self.is_last), self.parameter
        lengths = self.grid[self.at[steps + 1]] - self.grid[self.at[steps]]
        priors = (
            Prior("item", parameter[self._runs[2]], 1.0, MOST_OF_ITEMS),
            Prior("time", parameter[steps + 1], variance, MOST, parameter[steps], 0.0, 1 / lengths),
        )
        knots, shares = self.around(self.sample.item, self.sample.per_cell(self.times))
        items = self.item[np.argsort(parameter)]
        (first, _, starts), grid = self._runs, self.grid
        ends = grid[first], grid[np.searchsorted(grid, self.ends[1])]
        locate = _Locator(self.now, self.span, grid, starts - first, ends, parameter)
        # At each time, those that go on from the time before are last, so that they form one block.
        # The present of an item that is gone hangs on its last knot alone.
        gaps = np.diff(self.at, prepend=len(grid))
        stages = (2 * (self.at - gaps * (gaps > 1)) + (gaps == 1))[np.argsort(parameter)]
        slots = parameter[knots]
        return Term("item", priors, items, slots, shares, True, locate=locate, stages=stages)

    def solver(self, still: Solver, worths: Floats, variance: float) -> Solver:
        """Go on from a fit without time, with these worths at the knots."""
        before, n = still.likelihood, self.sample.rows.n_items
        likelihood = replace(before, terms=[self.term(variance), *before.terms[1:]])
        x = np.append(worths[np.argsort(self.parameter)], still.x[n:])
        variances = still.variances | {"time": variance, "jumps": JUMP}
        return Solver(likelihood, x, variances, still.blur, set(still.held), still.floors)

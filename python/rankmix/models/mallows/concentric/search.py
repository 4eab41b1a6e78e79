"""The maximum-likelihood search for a concentric mixture.

The likelihood has many local optima in the consensus. They are explored on the distinct rankings
or on a subsample, and only the best few are polished on all of the data. With many items, exploring
moves the consensus by Borda's rule, which is linear in the lists, and only polishing by Kemeny's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats, Integers
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.data.tally import Tally
from rankmix.data.units import counted_once, informative_distinct
from rankmix.fitting.em import FEWEST_VOTERS, MANY_ITEMS, Run, climb
from rankmix.models.mallows.model import histogram

#: Distinct rankings on which the starts are explored, and on which their optima are compared.
_EXPLORED_ROWS, _COMPARED_ROWS = 2_000, 40_000
#: Up to this many rows, optima are compared on all of them.
_WHOLE_ROWS = 100_000
#: Up to this many items, every consensus is a candidate.
_ALL_ORDERS_ITEMS = 6
_MOVE_BUDGET = 20_000_000
#: Stands in for θ = ∞ where a θ weighs a ranking.
_LARGE_THETA = 40.0
#: A swap that gains on all the data seems to lose this many standard errors once in 30,000 fits.
_SURE_ERRORS = 4.0
_SCALE_ROUNDS, _MAX_STEPS, _ROUGH_STEPS = 300, 200, 8


class ConcentricPoint(NamedTuple):
    """A consensus with its scales."""

    order: Codes
    thetas: Sequence[float]
    weights: Sequence[float]
    converged: bool = True


Step = Callable[[list[ConcentricPoint]], list[tuple[ConcentricPoint, float]]]


@dataclass(frozen=True)
class ConcentricSearch:
    """Fits of growing numbers of components to one data set, each starting from the one before."""

    data: Source
    seed: int
    starts: int
    #: Whether to leave out the costly last steps, as the samples of a simulation do.
    quick: bool = False
    _histograms: dict[bytes, _core.Histogram] = field(default_factory=dict)

    @cached_property
    def stages(self) -> list[_core.Rankings | None]:
        """The data at growing sizes. The last is all of it, or None if that is too much to hold."""
        data = self.data
        if len(data) <= _WHOLE_ROWS and len(held := data._subsample(_WHOLE_ROWS, 0)) == len(data):
            rows = Rankings._wrap(informative_distinct(held._core), data._items)
            stages: list[_core.Rankings | None] = [rows._core]
        else:
            rows = counted_once(data, _COMPARED_ROWS, self.seed)
            stages = [rows._core, None]
        if len(rows) > 1.5 * _EXPLORED_ROWS:
            few = counted_once(rows, _EXPLORED_ROWS, self.seed)
            stages.insert(0, informative_distinct(few._core))
        return stages

    @property
    def has_many_items(self) -> bool:
        """Whether a Kemeny step is dear."""
        return self.data.n_items > MANY_ITEMS

    @cached_property
    def fewest_voters(self) -> float:
        """The least weight of experts. In a survey, one heavy respondent must not reach it."""
        if isinstance(self.data, Rankings) and self.data.is_survey:
            return FEWEST_VOTERS * float(self.data.weights.max())
        return FEWEST_VOTERS

    def histogram(self, order: Codes) -> _core.Histogram:
        """Return all the data's histogram about `order`, at the cost of one pass for each order."""
        if order.tobytes() not in self._histograms:
            self._histograms[order.tobytes()] = histogram(self.data, order)
        return self._histograms[order.tobytes()]

    def single(self) -> Run[ConcentricPoint]:
        """Return the optimum with one component, as `Mallows.fit` finds it unless `quick`."""
        if not self.quick:
            order, _ = _core.kemeny_bounded(self.data._pairs)
        elif self.has_many_items:
            order = _by_net_wins(self.data._tally.net_wins, np.arange(self.data.n_items))
        else:
            order, _ = _core.kemeny_search(self.data._pairs, None, 12)
        theta, log_likelihood = self.histogram(order).fit_single()
        return Run(ConcentricPoint(order, [theta], [1.0]), [log_likelihood], converged=True)

    def grow(self, smaller: Sequence[Run[ConcentricPoint]]) -> list[Run[ConcentricPoint]]:
        """Return the optima with one more component than those of `smaller`, best first."""
        best = smaller[0]
        # Two equal components are always available, and are the answer if there is no other.
        order, thetas, weights, _ = best.state
        halves = ConcentricPoint(
            order, [*thetas, thetas[-1]], [*weights[:-1], *[weights[-1] / 2] * 2]
        )
        fallback = Run(halves, [best.objective], best.converged)
        explored = self.stages[0]
        if explored is None or not len(explored) or best.objective == 0:
            return [fallback]
        points = [point for run in smaller[:4] for point in _splits(run.state)]
        if len(thetas) == 1:
            points += self._other_consensuses(explored, best.state)
        runs = self._optima(explored, points)
        for rows in self.stages[1:]:
            carried = 8 if rows and not self.has_many_items else 2
            points = [run.state for run in _contenders(runs)[:carried]]
            # A subsample says little about a weak component, so try the splits again.
            points += _splits(best.state) if rows else []
            runs = (
                self._polished(points or [halves], order)
                if rows is None
                else self._optima(rows, points or [halves])
            )
        gains = [run for run in runs if run.objective > fallback.objective * (1 - 1e-12)]
        return gains or [fallback]

    def _polished(self, points: list[ConcentricPoint], kemeny: Codes) -> list[Run[ConcentricPoint]]:
        """Climb on all the data from the best of these points.

        A pass to move the consensus costs as much as all the rest. It is spared if the consensus
        is also `kemeny`, that of all the pairs, and the subsample leaves no doubt of it.
        """
        best, *_ = climb(map(Run, points), partial(self._refit, move=False), max_steps=1)
        sample = self.stages[-2]
        if sample and not self.has_many_items and np.array_equal(best.state.order, kemeny):
            best.converged = _every_swap_loses(best.state, sample, self.data._pairs)
        runs = climb([best], partial(self._refit, move=True), max_steps=_MAX_STEPS)
        return self._populated(runs, self.data._profile.voters)

    def _optima(
        self, rows: _core.Rankings, points: list[ConcentricPoint]
    ) -> list[Run[ConcentricPoint]]:
        """Climb from each point, and keep the different optima that have enough experts."""
        step = partial(_step, rows, moves=0, rounds=_SCALE_ROUNDS)
        runs = _different(climb(map(Run, points), step, max_steps=1))
        if self.has_many_items and rows is self.stages[0]:
            runs = climb(runs, partial(_rough_step, rows), max_steps=_ROUGH_STEPS, tolerance=1e-6)
            runs = self._populated(runs, rows.total_weight)
            if self.quick or len(self.stages) > 1:
                return runs
            runs = [Run(run.state, run.history) for run in runs[:2]]
        elif rows is not self.stages[0]:
            # Moving a consensus takes k² a list, so with much data only the best few move.
            runs = runs[: max(_MOVE_BUDGET // (rows.n_cells * rows.length_range()[1]), 2)]
            runs = _contenders(runs) if self.has_many_items else runs
        runs = sorted(_merging(runs, partial(step, moves=1)), key=lambda run: -run.objective)
        return self._populated(runs, rows.total_weight)

    def _populated(
        self, runs: list[Run[ConcentricPoint]], voters: float
    ) -> list[Run[ConcentricPoint]]:
        least = self.fewest_voters
        return _different(run for run in runs if min(run.state.weights[:-1]) * voters >= least)

    def _refit(
        self, points: list[ConcentricPoint], *, move: bool
    ) -> list[tuple[ConcentricPoint, float]]:
        """Step on all the data: a pass to `move` the consensus, and a pass for its scales."""
        return [self._refit_one(point, move) for point in points]

    def _refit_one(self, point: ConcentricPoint, move: bool) -> tuple[ConcentricPoint, float]:
        order = point.order
        if move:
            moves = partial(
                _core.consensus_moves, consensus=order, thetas=point.thetas, weights=point.weights
            )
            order = self.data._fold(moves).propose(order)
            if np.array_equal(order, point.order):
                return point, -np.inf
        counts = self.histogram(order)
        starts = [point, *_spread(point)]
        fits = [_core.fit_scales(counts, s.thetas, s.weights, _SCALE_ROUNDS) for s in starts]
        thetas, weights, value, converged = max(fits, key=lambda fit: fit[2])
        return ConcentricPoint(order, thetas, weights, converged), value

    def _other_consensuses(
        self, rows: _core.Rankings, single: ConcentricPoint
    ) -> list[ConcentricPoint]:
        """Return starts for a few experts who agree on something other than the crowd's order.

        The candidates are all orderings, or voters' own lists. Those under which the data is most
        likely are kept, and a few at random. Each moves three times with its scales held, or θ
        would rush to infinity on that one voter.
        """
        n, rng = rows.n_items, np.random.default_rng(self.seed)
        if n <= _ALL_ORDERS_ITEMS:
            orders = np.array(list(permutations(single.order)), np.uint32)
        else:
            affordable = max(2 * self.starts, 4_000_000 // (rows.n_cells + 4 * n))
            chosen = rng.permutation(len(rows))[:affordable]
            orders = _core.complete_lists(rows.take(chosen), single.order)
        theta = min(single.thetas[0], 3.0)
        # 0.3 suits 30 items; θ that is as telling scales with the spread of distances.
        extra = 0.3 * (30 / n) ** 0.5
        points = [ConcentricPoint(order, (theta + extra, theta), (0.1, 0.9)) for order in orders]
        scored = _step(rows, points, moves=0, rounds=3 * (n <= _ALL_ORDERS_ITEMS))
        ranked = np.argsort([-value for _, value in scored], kind="stable")
        likeliest = self.starts - self.starts // 3
        picked = [*ranked[:likeliest], *rng.permutation(ranked[likeliest:])[: self.starts // 3]]
        if n <= _ALL_ORDERS_ITEMS:
            return [start for i in picked for start in (scored[i][0], *_spread(scored[i][0]))]
        move = _rough_step if self.has_many_items else partial(_step, moves=1)
        points = [points[i] for i in picked]
        for _ in range(3):
            moved = move(rows, points, rounds=0)
            points = list({point.order.tobytes(): point for point, _ in moved}.values())
        return points


def settled(rows: _core.Rankings, starts: list[ConcentricPoint]) -> Run[ConcentricPoint]:
    """Return the best optimum that the `starts` climb to, and of equal ones the first."""
    step = partial(_step, rows, moves=1, rounds=_SCALE_ROUNDS)
    runs = _merging([Run(start) for start in starts], step)
    best = max(run.objective for run in runs)
    return next(run for run in runs if not run.objective < best - 1e-9 * abs(best))


def _merging(runs: list[Run[ConcentricPoint]], step: Step) -> list[Run[ConcentricPoint]]:
    """Climb to the end, and of the runs that meet on the way go on with the first alone."""
    for _ in range(_MAX_STEPS):
        if all(run.converged for run in runs):
            break
        climb(runs, step, max_steps=1)
        runs = _different(runs)
    return runs


def _step(
    rows: _core.Rankings, points: list[ConcentricPoint], *, moves: int, rounds: int
) -> list[tuple[ConcentricPoint, float]]:
    scales = [(point.thetas, point.weights) for point in points]
    orders = np.array([point.order for point in points], np.uint32).reshape(-1, rows.n_items)
    orders, fits = _core.concentric_step(rows, orders, scales, moves, rounds)
    return [
        (ConcentricPoint(order, thetas, weights, converged), value)
        for order, (thetas, weights, value, converged) in zip(orders, fits, strict=True)
    ]


def _rough_step(
    rows: _core.Rankings, points: list[ConcentricPoint], rounds: int = _SCALE_ROUNDS
) -> list[tuple[ConcentricPoint, float]]:
    """Step as EM does, with each ranking weighted by its posterior mean θ, but by Borda's rule."""

    def moved(point: ConcentricPoint) -> ConcentricPoint:
        thetas = np.minimum(point.thetas, _LARGE_THETA)
        shares = _core.mallows_posteriors(rows, point.order, thetas.tolist(), point.weights)
        weights = (shares * thetas).sum(axis=1) * np.asarray(rows.weights())
        wins = Tally.of(rows.with_weights(weights)).net_wins
        return point._replace(order=_by_net_wins(wins, point.order))

    return _step(rows, list(map(moved, points)), moves=0, rounds=rounds)


def _every_swap_loses(
    point: ConcentricPoint, sample: _core.Rankings, whole: _core.PairCounts
) -> bool:
    """Say whether swapping any two neighbours lowers the likelihood of all the data, beyond doubt.

    The loss is estimated from a `sample`, by regression on the pair's margin in the `whole`.
    """
    order = point.order
    sums = _core.swap_sums(sample, order, point.thetas, point.weights)
    weight, own_margin, change, size, squares = sums.T
    counts = whole.dense()
    margin = counts[order[:-1], order[1:]] - counts[order[1:], order[:-1]]
    margin *= sample.total_weight / whole.total_weight
    slope = size / np.maximum(weight, 1e-300)
    estimate = slope * (margin - own_margin) - change
    variance = squares - slope * size
    return bool((estimate > _SURE_ERRORS * np.sqrt(np.maximum(variance, 0.0))).all())


def _by_net_wins(wins: Floats, ties: Codes | Integers) -> Codes:
    """Order the items by their net wins, and equal ones as in `ties`."""
    return ties[np.argsort(-wins[ties], kind="stable")].astype(np.uint32)


def _splits(point: ConcentricPoint) -> Iterator[ConcentricPoint]:
    """Yield ways to split a component: a sharp few, two halves, a careless few."""
    order, thetas, weights, _ = point
    for c, (theta, weight) in enumerate(zip(thetas, weights, strict=True)):
        theta = min(theta, 5.0)
        for up, down, share in ((4.0, 0.8, 0.05), (1.8, 0.5, 0.5), (1.2, 0.1, 0.9)):
            yield ConcentricPoint(
                order,
                [*thetas[:c], up * (theta + 1 / len(order)), down * theta, *thetas[c + 1 :]],
                [*weights[:c], weight * share, weight * (1 - share), *weights[c + 1 :]],
            )


def _spread(point: ConcentricPoint) -> Iterator[ConcentricPoint]:
    """Yield other scales for the same consensus: the last two components merged and split anew."""
    order, thetas, weights, _ = point
    weight = weights[-2] + weights[-1]
    theta = (min(thetas[-2], 3.0) * weights[-2] + min(thetas[-1], 3.0) * weights[-1]) / (
        weight or 1
    )
    merged = ConcentricPoint(order, [*thetas[:-2], theta], [*weights[:-2], min(weight, 1.0)])
    yield from list(_splits(merged))[-3::2]


def _different(runs: Iterable[Run[ConcentricPoint]]) -> list[Run[ConcentricPoint]]:
    """Keep the first of the runs that have met."""
    kept: dict[tuple[bytes, str], Run[ConcentricPoint]] = {}
    for run in runs:
        kept.setdefault((run.state.order.tobytes(), f"{run.objective:.8g}"), run)
    return list(kept.values())


def _contenders(runs: list[Run[ConcentricPoint]]) -> list[Run[ConcentricPoint]]:
    """Return the optima of a subsample that could be the best on more data."""
    return [run for run in runs if run.objective > runs[0].objective * 1.002 - 15]

"""The maximum-likelihood search for a concentric mixture.

The likelihood has many local optima in the consensus. They are explored on the distinct rankings
or on a subsample, and only the best few are polished on all of the data.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.data.units import counted_once, informative_distinct
from rankmix.fitting.em import FEWEST_VOTERS, Run, climb
from rankmix.models.mallows.model import histogram

#: Distinct rankings on which the starts are explored, and on which their optima are compared.
_EXPLORED_ROWS, _COMPARED_ROWS = 2_000, 40_000
#: Up to this many rows, optima are compared on all of them.
_WHOLE_ROWS = 100_000
#: Up to this many items, every consensus is a candidate.
_ALL_ORDERS_ITEMS = 6
_MOVE_BUDGET = 20_000_000
_SCALE_ROUNDS, _MAX_STEPS = 300, 200


class Point(NamedTuple):
    """A consensus with its scales."""

    order: Codes
    thetas: Sequence[float]
    weights: Sequence[float]
    converged: bool = True


@dataclass(frozen=True)
class Search:
    """Fits of growing numbers of components to one data set, each starting from the one before."""

    data: Source
    seed: int
    starts: int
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

    def histogram(self, order: Codes) -> _core.Histogram:
        """Return all the data's histogram about `order`, at the cost of one pass for each order."""
        if order.tobytes() not in self._histograms:
            self._histograms[order.tobytes()] = histogram(self.data, order)
        return self._histograms[order.tobytes()]

    def single(self, *, quick: bool = False) -> Run[Point]:
        """Return the optimum with one component, as `Mallows.fit` finds it unless `quick`."""
        pairs = self.data._pairs
        order, _ = _core.kemeny_search(pairs, None, 12) if quick else _core.kemeny_bounded(pairs)
        theta, log_likelihood = self.histogram(order).fit_single()
        return Run(Point(order, [theta], [1.0]), [log_likelihood], converged=True)

    def grow(self, smaller: Sequence[Run[Point]]) -> list[Run[Point]]:
        """Return the optima with one more component than those of `smaller`, best first."""
        best = smaller[0]
        # Two equal components are always available, and are the answer if there is no other.
        order, thetas, weights, _ = best.state
        halves = Point(order, [*thetas, thetas[-1]], [*weights[:-1], *[weights[-1] / 2] * 2])
        fallback = Run(halves, [best.objective], best.converged)
        explored = self.stages[0]
        if explored is None or not len(explored) or best.objective == 0:
            return [fallback]
        points = [point for run in smaller[:4] for point in _splits(run.state)]
        if len(thetas) == 1:
            points += self._other_consensuses(explored, best.state)
        runs = self._optima(explored, points)
        for rows in self.stages[1:]:
            points = [run.state for run in _contenders(runs)[: 8 if rows else 2]]
            # A subsample says little about a weak component, so try the splits again.
            points += _splits(best.state) if rows else []
            runs = self._optima(rows, points or [halves])
        gains = [run for run in runs if run.objective > fallback.objective * (1 - 1e-12)]
        return gains or [fallback]

    def _optima(self, rows: _core.Rankings | None, points: list[Point]) -> list[Run[Point]]:
        """Climb from each point, and keep the different optima that have enough experts."""
        if rows is None:
            runs = climb(map(Run, points), partial(self._refit, move=False), max_steps=1)
            runs = climb(runs[:1], partial(self._refit, move=True), max_steps=_MAX_STEPS)
        else:
            step = partial(_step, rows, moves=0, rounds=_SCALE_ROUNDS)
            runs = _different(climb(map(Run, points), step, max_steps=1))
            # Moving a consensus takes k² a list, so with much data only the best few move.
            affordable = max(_MOVE_BUDGET // (rows.n_cells * rows.length_range()[1]), 2)
            runs = runs if rows is self.stages[0] else runs[:affordable]
            runs = climb(runs, partial(step, moves=1), max_steps=_MAX_STEPS)
        voters = self.data._profile.voters if rows is None else rows.total_weight
        return _different(
            run for run in runs if min(run.state.weights[:-1]) * voters >= FEWEST_VOTERS
        )

    def _refit(self, points: list[Point], *, move: bool) -> list[tuple[Point, float]]:
        """Step on all the data: a pass to `move` the consensus, and a pass for its scales."""
        return [self._refit_one(point, move) for point in points]

    def _refit_one(self, point: Point, move: bool) -> tuple[Point, float]:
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
        return Point(order, thetas, weights, converged), value

    def _other_consensuses(self, rows: _core.Rankings, single: Point) -> list[Point]:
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
        points = [Point(order, (theta + extra, theta), (0.1, 0.9)) for order in orders]
        scored = _step(rows, points, moves=0, rounds=3 * (n <= _ALL_ORDERS_ITEMS))
        ranked = np.argsort([-value for _, value in scored], kind="stable")
        likeliest = self.starts - self.starts // 3
        picked = [*ranked[:likeliest], *rng.permutation(ranked[likeliest:])[: self.starts // 3]]
        if n <= _ALL_ORDERS_ITEMS:
            return [start for i in picked for start in (scored[i][0], *_spread(scored[i][0]))]
        moved = _step(rows, [points[i] for i in picked], moves=3, rounds=0)
        return list({point.order.tobytes(): point for point, _ in moved}.values())


def _step(
    rows: _core.Rankings, points: list[Point], *, moves: int, rounds: int
) -> list[tuple[Point, float]]:
    scales = [(point.thetas, point.weights) for point in points]
    orders = np.array([point.order for point in points], np.uint32).reshape(-1, rows.n_items)
    orders, fits = _core.concentric_step(rows, orders, scales, moves, rounds)
    return [
        (Point(order, thetas, weights, converged), value)
        for order, (thetas, weights, value, converged) in zip(orders, fits, strict=True)
    ]


def _splits(point: Point) -> Iterator[Point]:
    """Yield ways to split a component: a sharp few, two halves, a careless few."""
    order, thetas, weights, _ = point
    for c, (theta, weight) in enumerate(zip(thetas, weights, strict=True)):
        theta = min(theta, 5.0)
        for up, down, share in ((4.0, 0.8, 0.05), (1.8, 0.5, 0.5), (1.2, 0.1, 0.9)):
            yield Point(
                order,
                [*thetas[:c], up * (theta + 1 / len(order)), down * theta, *thetas[c + 1 :]],
                [*weights[:c], weight * share, weight * (1 - share), *weights[c + 1 :]],
            )


def _spread(point: Point) -> Iterator[Point]:
    """Yield other scales for the same consensus: the last two components merged and split anew."""
    order, thetas, weights, _ = point
    weight = weights[-2] + weights[-1]
    theta = (min(thetas[-2], 3.0) * weights[-2] + min(thetas[-1], 3.0) * weights[-1]) / (
        weight or 1
    )
    merged = Point(order, [*thetas[:-2], theta], [*weights[:-2], min(weight, 1.0)])
    yield from list(_splits(merged))[-3::2]


def _different(runs: Iterable[Run[Point]]) -> list[Run[Point]]:
    """Keep the first of the runs that have met."""
    kept: dict[tuple[bytes, str], Run[Point]] = {}
    for run in runs:
        kept.setdefault((run.state.order.tobytes(), f"{run.objective:.8g}"), run)
    return list(kept.values())


def _contenders(runs: list[Run[Point]]) -> list[Run[Point]]:
    """Return the optima of a subsample that could be the best on more data."""
    return [run for run in runs if run.objective > runs[0].objective * 1.002 - 15]

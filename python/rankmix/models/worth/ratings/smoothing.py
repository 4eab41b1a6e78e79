"""From a posterior at the knots to each item's history, and to who is long gone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.caching import cached_property
from rankmix._base.types import Floats
from rankmix.models.worth.ratings.doubt import Doubt
from rankmix.models.worth.ratings.drift import Knots
from rankmix.models.worth.ratings.history import History
from rankmix.models.worth.ratings.solve import Solver

#: The times whose fields are solved for together.
BLOCK = 32
#: An item's history has at most one row for each of this many periods.
PERIODS = 2_000
#: A straight line between knots misses a Wiener process at them by this share of a step's variance.
MISSED = 3**0.5 / 12
#: An item is gone if, at its usual pace, it has missed this many rows, and its variance has grown
#: by this share since.
MISSED_ROWS, GROWN = 20, 0.5


@dataclass(frozen=True, eq=False)
class Smoother:
    """A finished fit of rows with times. It may have found no drift."""

    knots: Knots
    solver: Solver

    @cached_property
    def present(self) -> np.ndarray:
        """Which items have had a row, and are not long gone."""
        knots, solver = self.knots, self.solver
        (first, last), sample, times = knots.ends, knots.sample, np.sort(knots.times)
        until = np.searchsorted(times, last, "right")
        rows = np.bincount(sample.item, minlength=len(last))
        pace = rows / np.maximum(until - np.searchsorted(times, first), 1)
        missed = np.minimum(pace, np.median(pace[last > first] if (last > first).any() else pace))
        own = knots.around(np.arange(len(last)), last)[0][:, 0]
        grown = solver.variances["time"] * (1 - last) / self._variances[0][own]
        is_near = (missed * (len(times) - until) < MISSED_ROWS) | (grown < GROWN)
        return np.asarray(is_near & (rows > 0))

    @cached_property
    def _variances(self) -> tuple[Floats, Floats]:
        """Each knot's variance, and its covariance with the next, about the field of the day.

        The rows say nothing of how the whole field moves, so that is left out of the doubt.
        """
        knots, solver = self.knots, self.solver
        posterior, own, at, count = solver.posterior, knots.parameter, knots.at, len(knots.grid)
        later = np.arange(len(own)) + ~knots.is_last
        pairs = np.array([np.arange(len(own)), later])
        found = posterior.between(own, own[pairs])
        if not posterior.is_exact:
            return found[0], found[1]
        around, shares = knots.around(knots.sample.item, knots.sample.per_cell(knots.times))
        rows = np.bincount(around.ravel(), shares.ravel(), len(own))
        shares = np.minimum(rows, 1.0) / np.bincount(at, np.minimum(rows, 1.0))[at]
        for start in range(0, count, BLOCK):
            is_here = (start <= at) & (at < start + BLOCK)
            sides = np.zeros((min(BLOCK, count - start), len(solver.x)))
            sides[at[is_here] - start, own[is_here]] = shares[is_here]
            with_field = posterior.solve(sides)[:, own]
            fields = np.array([np.bincount(at, shares * row) for row in with_field])
            half = with_field - fields[:, at] / 2
            for values, other in zip(found, pairs, strict=True):
                values[is_here] -= half[at[is_here] - start, other[is_here]]
                is_there = is_here[other]
                values[is_there] -= half[at[other[is_there]] - start, is_there]
        return np.maximum(found[0], 1e-12), found[1]

    @property
    def missed(self) -> Floats:
        """The variance at each time of the grid that the knots are too far apart to show."""
        knots, solver = self.knots, self.solver
        inside = np.diff(np.searchsorted(np.unique(knots.times), knots.grid))
        steps = np.diff(knots.grid) * (1 - 1 / inside)
        return np.asarray(MISSED * solver.variances["time"] * np.append(steps[0], steps))

    def tabulate(self, doubt: Doubt, variances: Floats, level: float) -> History:
        """Give each item a row whenever it had one, and now. `variances` are of its rating now."""
        knots, sample, solver, n = self.knots, self.knots.sample, self.solver, len(variances)
        distinct, row, rank = np.unique(knots.times, return_index=True, return_inverse=True)
        cells = np.sort(sample.item.astype(np.int64) << 32 | sample.per_cell(rank))
        items, rank = cells >> 32, cells & 0xFFFFFFFF
        period = rank * min(PERIODS / len(distinct), 1.0) // 1
        is_kept = np.append(np.diff(items) | (np.diff(period) != 0), True) & (
            rank < len(distinct) - 1
        )
        # With no drift, a change is as doubtful as a comparison of the earlier and later rows.
        before = (np.arange(len(items)) + 1 - np.searchsorted(items, items)) / np.bincount(items)[
            items
        ]
        items, rank, before = (values[is_kept > 0] for values in (items, rank, before))
        ratings, errors = doubt.means[items], variances[items]
        changes = np.minimum(errors / (before * (1 - before) + 1e-12), 2 * solver.variances["item"])
        if "time" in solver.variances:
            (own, onward), (around, shares) = (
                self._variances,
                knots.around(items, distinct[rank]),
            )
            ends = np.flatnonzero(knots.is_last)[knots.item]
            # Each knot is taken to depend on the present only through the next.
            logs = np.log(np.clip(onward / own[np.arange(len(own)) + ~knots.is_last], 1e-9, 2.0))
            sums = np.cumsum(logs)
            with_now = own[ends] * np.exp(sums[ends] - sums + logs)
            unseen = self.missed[knots.at]
            apart = (
                own + own[ends] - 2 * with_now + (unseen + unseen[ends]) * ~knots.is_last
            ).clip(0)
            worths = solver.x[knots.parameter] + (doubt.means[0] - solver.x[0])
            stretch = doubt.stretch(level)
            ratings, errors, changes = (
                (values[around] * shares).sum(axis=1)
                for values in (worths, (own + unseen) * stretch, apart * stretch)
            )
        present = np.flatnonzero(np.broadcast_to(doubt.present, n))
        rank = np.append(rank, np.full(len(present), len(distinct) - 1))
        times: Any = sample.data.times
        table = {
            "time": times.gather(sample.kept[row[rank]]),
            "item": sample.data._items.series.gather(np.append(items, present)),
            "rating": np.append(ratings, doubt.means[present]),
            "standard_error": np.sqrt(np.append(errors, variances[present])),
            "change_error": np.sqrt(np.append(changes, np.zeros(len(present)))),
        }
        return History(
            pl.DataFrame(table).sort("time", -pl.col("rating").round(9), maintain_order=True)
        )

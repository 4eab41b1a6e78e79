"""The covariance of estimates from rows that share a voter, a task, or both.

The sandwich over units, ``H⁻¹ (Σ g gᵀ) H⁻¹``, is far too small where the units are few or unevenly
busy. So it serves only to measure how far one unit's own estimate strays from the rest. The
variance that this adds to the rows' is freed of its bias, and gets Satterthwaite's degrees of
freedom (Bell & McCaffrey 2002). Where those are few, an item borrows from the others (Smyth 2004).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Codes, Floats, Integers, Mask
from rankmix.data.rankings import Rankings
from rankmix.data.rows import Grouping
from rankmix.data.source import Source
from rankmix.data.units import FEW_UNITS, Clusters, Unit, unit_of
from rankmix.errors import RankmixError, cure

Cluster: TypeAlias = Unit | tuple[Literal["voter"], Literal["task"]]
#: Each entry's unit, its index and its value. Indices run over the gradient, then over the diagonal
#: of the information.
Table: TypeAlias = tuple[Codes, Codes, Floats]

BOTH: Cluster = ("voter", "task")
#: The most degrees of freedom that an item borrows from the others.
BORROWED = 5.0
#: With this many degrees of freedom, no few busy units dominate a sandwich.
AMPLE = 50.0


def cluster_of(data: Source, given: object = None) -> Cluster:
    """Check a choice of independent units. None takes voters and tasks, where their ids repeat."""
    if given is None:
        ways: tuple[Literal["voter", "task"], ...] = ("voter", "task")
        given = [way for way in ways if (ids := data._ids(way))[1] and ids[0] > 1] or "row"
    names = given if isinstance(given, list | tuple) and given else [given]
    units = {unit_of(data, str(name)) for name in names}
    if len(units) > 1 and "row" in units:
        raise RankmixError(
            f"cluster is {given!r}; " + cure("for two ways, pass {cluster}", cluster=BOTH)
        )
    return units.pop() if len(units) == 1 else BOTH


def ways_of(cluster: Cluster) -> tuple[Unit, ...]:
    """Return the one kind of unit, or the two."""
    return cluster if isinstance(cluster, tuple) else (cluster,)


@dataclass(frozen=True, kw_only=True)
class Crossed(Clusters):
    """Voters and tasks that are drawn apart, and weigh a row by their product (Owen 2007)."""

    tasks: Clusters

    def resample(self, rng: np.random.Generator) -> Rankings:
        """Draw the voters, and the tasks."""
        times = self.tasks.resample(rng).weights / self.rows.weights
        return self.rows._weighted(super().resample(rng).weights * times)


def units_of(data: Rankings, cluster: Cluster) -> Clusters:
    """Return what to resample."""
    if cluster != BOTH:
        return Clusters.by(data, cluster)
    voters = Clusters.of(data, data.voters)
    return Crossed(voters.rows, voters.unit_of, tasks=Clusters.by(data, "task"))


class Covariance(NamedTuple):
    """A covariance matrix, and the degrees of freedom of each variance in it."""

    matrix: Floats
    freedom: Floats | None = None
    #: The plain sandwich, where the errors are to be those that other packages give.
    plain: Floats | None = None

    @property
    def for_errors(self) -> Floats:
        """The matrix whose standard errors are shown."""
        return self.matrix if self.plain is None else self.plain

    def stretch(self, level: float) -> Floats:
        """Return how much wider than a normal one each interval must be."""
        if self.freedom is None:
            return np.ones(len(self.matrix))
        from scipy.special import stdtrit

        return np.asarray(stdtrit(self.freedom, (1 + level) / 2) / half_width(level), np.float64)


def half_width(level: float) -> float:
    """Return half of a normal interval's width, in standard errors."""
    return -NormalDist().inv_cdf((1 - level) / 2)


@dataclass(frozen=True)
class Scores:
    """Each unit's gradient and information, as a sparse table. It adds over batches."""

    ids: pl.Series
    table: Table
    size: int

    @classmethod
    def of(
        cls, batch: Rankings, cluster: Cluster, score: Callable[[Rankings, Codes], Table], size: int
    ) -> Scores:
        """Summarise a batch by `score`. With two ways, a unit is one voter on one task."""
        ids = batch.voters if cluster == "voter" or batch.tasks is None else batch.tasks
        if cluster == BOTH:
            ids = pl.DataFrame([batch.voters, ids]).to_struct()
        groups = Grouping.of(ids)
        return cls(ids.gather(groups.firsts), score(batch, groups.index.astype(np.uint32)), size)

    def __add__(self, other: Scores) -> Scores:
        ids = pl.concat([self.ids.to_frame(), other.ids.to_frame()], how="vertical_relaxed")[:, 0]
        groups = Grouping.of(ids)
        ours, theirs = self.table, other.table
        units = groups.index[np.append(ours[0], theirs[0] + len(self.ids))].astype(np.uint32)
        table = (units, np.append(ours[1], theirs[1]), np.append(ours[2], theirs[2]))
        return Scores(
            ids.gather(groups.firsts), _core.merge_scores(table, 2 * self.size), self.size
        )

    def squares(self) -> Floats:
        """Return ``Σ g gᵀ``."""
        units, indices, values = self.table
        is_kept = indices < self.size
        return _core.score_squares((units[is_kept], indices[is_kept], values[is_kept]), self.size)

    def shares(self) -> tuple[Floats, list[Floats]]:
        """Return each parameter's information, and its units' shares summed at several powers."""
        _, indices, values = self.table
        is_kept = (indices >= self.size) & (values > 0)
        parameters, values = indices[is_kept] - self.size, values[is_kept]
        totals = np.bincount(parameters, values, self.size).astype(np.float64)
        shares = values / totals[parameters]
        sums = [np.bincount(parameters, shares**power, self.size) for power in (0, 2, 3, 4, 5)]
        return totals, [np.asarray(powers, np.float64) for powers in sums]

    def strays(self, at: Mask, observed: Floats, by_rows: Floats, guess: float) -> Floats:
        """Return the variance of the units' own estimates, for the parameters `at`.

        A sandwich weighs a unit by the square of its rows, and so all but misses a camp of less
        busy judges. Here each counts by its precision if they vary by `guess`: about alike.
        """
        units, indices, values = (own[at[self.table[1] % self.size]] for own in self.table)
        keys, cell = np.unique(
            units.astype(np.int64) * self.size + indices % self.size, return_inverse=True
        )
        is_gradient = indices < self.size
        both = np.array([np.bincount(cell, values * own) for own in (is_gradient, ~is_gradient)])
        of, (pull, weight) = keys[both[1] > 0] % self.size, both[:, both[1] > 0]

        def sums(parts: Floats) -> Floats:
            return np.bincount(of, parts, self.size).astype(np.float64) + 1e-300

        share = np.maximum(weight / sums(weight)[of], 1e-50)
        squares = pull**2 / sums(pull**2)[of] * observed[of] / share**2
        noise, slope = by_rows[of] / share, 1 - 2 * share + sums(share**2)[of]
        says = (guess / (guess + noise)) ** 2
        return (sums(says * (squares - noise * (1 - share))) / sums(says * slope))[at]


def sandwich(inverse: Floats, squares: Floats) -> Floats:
    """Return ``inverse @ squares @ inverse``."""
    return _core.product(_core.product(inverse, squares), inverse)


def centred(matrix: Floats, members: Integers) -> Floats:
    """Return the covariance of some scores, measured from their own mean."""
    block = matrix[np.ix_(members, members)]
    block -= block.mean(axis=0)
    block -= block.mean(axis=1, keepdims=True)
    return block


class Excess(NamedTuple):
    """The variance that one kind of unit adds to each estimate."""

    variances: Floats
    freedom: Floats
    #: A covariance matrix with about those variances.
    matrix: Floats
    #: How many units bear on each estimate.
    n_units: Floats

    @classmethod
    def of(
        cls,
        scores: Scores,
        plain: Floats,
        rows: Floats,
        sets: Sequence[Integers],
        *,
        is_survey: bool,
    ) -> Excess:
        """Set the units' `plain` sandwich against the covariance by `rows`.

        `sets` holds the scores that have an origin in common. It is put at their mean, weighted by
        information, so that an item of which little is known does not hide the others' spread.
        """
        information, (count, s2, s3, s4, s5) = scores.shares()
        matrix, own = plain.copy(), rows.diagonal().copy()
        reach = np.ones(scores.size)
        for members in sets:
            weights = (information[members] + 1e-300) / (information[members] + 1e-300).sum()
            matrix[members] -= weights @ matrix[members]
            matrix[:, members] -= (matrix[:, members] @ weights)[:, None]
            shared = rows[np.ix_(members, members)] @ weights
            own[members] += weights @ shared - 2 * shared
            reach[members] = np.maximum(1 - 2 * weights + weights @ weights, 1e-12)
        # If a unit strays with the variance v, the sandwich is expected to be slope * v + by_rows.
        slope, by_rows = s2 + s2**2 - 2 * s3, own * (1 - s2)
        squares = s4 * (1 + 4 * s2) - 4 * s5 + 2 * s3**2 - 4 * s2**2 * s3 + s2**4
        is_told = (s2 > 0) & (s2 < 1 - 1e-3)
        slope, squares = np.where(is_told, slope, 1.0), np.where(is_told, squares, 1.0)
        freedom = is_told * np.maximum(slope**2 / np.maximum(squares, 1e-300), 1.0)
        observed, slope = np.maximum(matrix.diagonal(), 0.0), slope * reach
        strays, borrowed = (observed - by_rows) / slope, np.zeros(scores.size)
        pooled = 0.0
        if len(items := np.concatenate([np.empty(0, np.int64), *sets])) and freedom[items].any():
            noise = np.maximum(by_rows / slope, 1e-100)[items]
            for _ in range(5):
                weights = freedom[items] / (noise + pooled) ** 2
                pooled = max(float(np.average(strays[items], weights=weights)), 0.0)
            is_few = is_told & (freedom < AMPLE) & np.isin(np.arange(scores.size), items)
            # A survey's weights say nothing of how precise a unit is.
            if pooled and is_few.any() and not is_survey:
                strays[is_few] = scores.strays(is_few, observed / reach, own / reach, pooled)
                weights = freedom[items] / (noise + pooled) ** 2
                pooled = max(float(np.average(strays[items], weights=weights)), 0.0)
            lent = np.minimum((freedom[items].sum() - freedom[items].max()) / 2, BORROWED)
            borrowed[items] = np.clip(FEW_UNITS - freedom[items], 0.0, lent)
        total = freedom + borrowed
        kept = freedom / np.maximum(total, 1.0)
        variances = s2 * np.maximum(kept * strays + borrowed / np.maximum(total, 1.0) * pooled, 0.0)
        scale = np.sqrt(kept * reach * variances / np.maximum(observed, 1e-300))
        scale[observed <= 1e-12 * own] = 0.0
        matrix *= scale * scale[:, None]
        matrix[np.diag_indices(scores.size)] += np.maximum(variances - matrix.diagonal() / reach, 0)
        return cls(reach * variances, np.where(total > 0, total, np.inf), matrix, count)

    def crossed(self, other: Excess, cells: Excess) -> Excess:
        """Add another kind of unit, less what both count: the excess of one voter on one task."""
        both = self.variances + other.variances + 1e-300
        variances = both - np.minimum(cells.variances, np.minimum(self.variances, other.variances))
        scale = np.sqrt(variances / both)
        # A way with few units may hide some excess, so it keeps a say even where it shows none.
        shares = (0.25 + 0.75 * (way.variances + 1e-300) / both for way in (self, other))
        ways = zip(shares, (self.freedom, other.freedom), strict=True)
        with np.errstate(divide="ignore"):
            freedom = 1 / sum(share**2 / freedom for share, freedom in ways)
        freedom = np.maximum(freedom, np.minimum(self.freedom, other.freedom))
        matrix = (self.matrix + other.matrix) * scale * scale[:, None]
        return Excess(variances, freedom, matrix, cells.n_units)

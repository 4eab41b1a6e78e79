"""What is believed about each voter's sharpness β, on a grid.

A voter is careful (log β is normal), random (β = 0) or contrary (careful, negated). The shares of
the three kinds are learned.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankmix._base.caching import cached_property
from rankmix._base.types import Floats

CAREFUL, RANDOM, CONTRARY = range(3)
#: The standard deviation of log β among careful voters, and how far the grid reaches in log β.
SPREAD, REACH = 0.6, 2.0
#: Imaginary voters of each kind. Reversing every score and every β changes no likelihood, so it
#: takes these to say that voters are right more often than wrong.
IMAGINED = np.array([8.0, 1.5, 0.5])


class Grid(NamedTuple):
    """Rising sharpnesses, with 0 on both sides, and their chances under each kind of voter."""

    step: float
    values: Floats
    kinds: Floats

    @classmethod
    def of(cls, step: float) -> Grid:
        """Space the sharpnesses evenly in log β."""
        logs = np.arange(-REACH, REACH + step / 2, step)
        sizes, density = np.r_[0.0, np.exp(logs)], np.exp(-0.5 * (logs / SPREAD) ** 2)
        values = np.r_[-sizes[::-1], sizes]
        careful = np.r_[np.zeros(len(sizes) + 1), density / density.sum()]
        return cls(step, values, np.array([careful, (values == 0) / 2, careful[::-1]]))

    @property
    def logs(self) -> Floats:
        """The log of each value's size, and 0 for 0."""
        logs: Floats = np.log(np.abs(self.values) + (self.values == 0))
        return logs

    @property
    def sizes(self) -> Floats:
        """The sharpnesses from 0 up, as the kernels take them."""
        return self.values[len(self.values) // 2 :]


#: The scores are fitted on the first. On the second, voters with many rows land on no steps.
COARSE, FINE = Grid.of(0.5), Grid.of(0.125)


@dataclass(frozen=True, eq=False)
class Sharpness:
    """Each voter's posterior, as a table of voters by the grid's values."""

    grid: Grid
    chances: Floats
    #: The share of each kind of voter.
    shares: Floats
    #: The log of how much likelier each voter's rows are than a random voter's.
    gains: Floats

    @classmethod
    def given(cls, grid: Grid, logs: Floats, counts: Floats, shares: Floats) -> Sharpness:
        """Weigh log-likelihoods, which it overwrites, after ten EM steps on the `shares`."""
        logs -= logs.max(axis=1, keepdims=True)
        random = logs[:, len(grid.sizes)].copy()
        likelihoods = np.exp(np.maximum(logs, -600, out=logs), out=logs)
        by_kind = np.einsum("vg,kg->kv", likelihoods, grid.kinds)
        for _ in range(10):
            members = shares * (by_kind * (counts / np.einsum("k,kv->v", shares, by_kind))).sum(1)
            shares = (members + IMAGINED) / (counts.sum() + IMAGINED.sum())
        totals = np.einsum("k,kv->v", shares, by_kind)
        likelihoods *= shares @ grid.kinds
        likelihoods /= totals[:, None]
        return cls(grid, likelihoods, shares, np.log(totals) - random)

    def mirrored(self) -> Sharpness:
        """Return the beliefs that go with reversed scores."""
        return replace(self, chances=self.chances[:, ::-1], shares=self.shares[::-1])

    @cached_property
    def trust(self) -> Floats:
        """Each voter's mean sharpness."""
        trust: Floats = np.einsum("vg,g->v", self.chances, self.grid.values)
        return trust

    @cached_property
    def kinds(self) -> Floats:
        """For each kind, each voter's chance of being of it."""
        kinds: Floats = np.einsum("vg,kg->kv", self.chances, self.grid.kinds > 0)
        return np.minimum(kinds, 1.0)

    def unit(self, counts: Floats) -> tuple[float, float]:
        """Return the mean log size of β, which the prior puts at 0, and its standard error.

        Only the products βs are seen, so the unit of β is that of the typical voter who does not
        guess. A few voters fix it loosely, however many rows they have.
        """
        weights = np.einsum("v,vg->g", counts, self.chances) * (self.grid.values != 0)
        serious = max(float(weights.sum()), 1.0)
        return float(weights @ self.grid.logs) / serious, SPREAD / serious**0.5

    def interval(self, counts: Floats, level: float) -> tuple[Floats, Floats]:
        """Return the ends of each voter's central interval, with the `unit`'s error added."""
        grid, (offset, error) = self.grid, self.unit(counts)
        variance = offset**2 + error**2 + grid.step**2 / 2
        signs, logs = np.sign(grid.values), grid.logs
        blur = np.exp(-((logs[:, None] - logs) ** 2) / (2 * variance)) * (signs[:, None] == signs)
        reached = np.cumsum(self.chances @ (blur / blur.sum(axis=1, keepdims=True)), axis=1)
        low, high = (grid.values[(reached < (1 + end) / 2).sum(axis=1)] for end in (-level, level))
        return np.minimum(low, self.trust) + 0.0, np.maximum(high, self.trust) + 0.0

"""The shape of one voter's likelihood away from the estimate.

It is no parabola: the better a voter is, the less the others can tell how good, and it levels off
as θ grows. A symmetric interval would end too low for the best voters. So a voter is likened to one
who orders pairs rightly with the odds e^θ, and is checked against an imperfect key.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rankmix._base.types import Floats
from rankmix.models.judges.panel.estimate import FREEDOM

#: Posteriors are summed at the sinh of these, in standard errors: finely near the middle, and far.
NODES = np.linspace(-5.0, 5.0, 129)
#: Voters whose posteriors are in memory at a time.
BLOCK = 1024


class Agreements(NamedTuple):
    """For each voter, the log-likelihood ``agreed ln(1 + key t) + differed ln(1 − key t)``.

    Here t = tanh(θ/2), and `key` is 1 for a key that is always right and 0 for one that guesses.
    """

    agreed: Floats
    differed: Floats
    key: Floats

    @classmethod
    def matching(
        cls, thetas: Floats, slope: Floats, information: Floats, complete: Floats
    ) -> Agreements:
        """Match a log-likelihood's two derivatives at `thetas`.

        The key is such that it keeps the same share of the `complete` information, which is what
        known orders would give.
        """
        t, flatness = np.tanh(thetas / 2), np.cosh(np.minimum(np.abs(thetas), 60) / 2) ** -2
        kept = np.clip(information / np.maximum(complete, 1e-300), 1e-6, 1.0)
        key = np.minimum(np.sqrt(kept / (flatness + kept * t**2)), 1 - 1e-15)
        # The derivatives in x = key t, by the chain rule.
        x, rate = key * t, key * flatness / 2
        first, second = slope / rate, np.maximum(information - t * slope, 0.0) / rate**2
        # No count may be negative; where one would be, the slope alone is matched.
        second = np.maximum(second, np.maximum(first / (1 + x), -first / (1 - x)))
        agreed = (1 + x) ** 2 * (second * (1 - x) + first) / 2
        differed = (1 - x) ** 2 * (second * (1 + x) - first) / 2
        return cls(agreed, differed, key)

    def central_interval(
        self, prior: tuple[float, float], middle: Floats, error: Floats, level: float
    ) -> tuple[Floats, Floats]:
        """Return the ends under a Student t prior of this centre and squared scale.

        `middle` and `error` say roughly where each posterior lies.
        """
        (centre, variance), ends = prior, np.empty((2, len(middle)))
        for start in range(0, len(middle), BLOCK):
            block = slice(start, start + BLOCK)
            thetas = middle[block] + error[block] * np.sinh(NODES)[:, None]
            x = self.key[block] * np.tanh(thetas / 2)
            logs = self.agreed[block] * np.log1p(x) + self.differed[block] * np.log1p(-x)
            logs -= (FREEDOM + 1) / 2 * np.log1p((thetas - centre) ** 2 / (FREEDOM * variance))
            masses = np.exp(logs - logs.max(axis=0)) * np.cosh(NODES)[:, None]
            ends[:, block] = _quantile(masses, 0.5 - level / 2), _quantile(masses, 0.5 + level / 2)
        low, high = middle + error * np.sinh(ends)
        return low, high


def _quantile(masses: Floats, share: float) -> Floats:
    """Return where `share` of each column is reached, with each node's mass spread evenly."""
    reached, step = masses.cumsum(axis=0), NODES[1] - NODES[0]
    excess = reached - share * reached[-1]
    at = np.argmax(excess >= 0, axis=0), np.arange(masses.shape[1])
    found: Floats = NODES[at[0]] + step * (0.5 - excess[at] / masses[at])
    return found

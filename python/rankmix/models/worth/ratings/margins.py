"""What the margin of a win adds to the win itself.

Given who won, the log of the margin is normal about a line in the winner's lead. So a margin
sharpens the ratings, and leaves the model of wins, ties and losses as it is.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rankmix._base.types import Floats, Integers
from rankmix.models.worth.ratings.sample import Sample

#: Margins are used if there are this many, and their slope is this many standard errors above 0.
FEWEST, PLAINLY = 30, 3.0


def _wins(sample: Sample) -> tuple[Integers, Floats]:
    """Return the contests that were won by a margin, and its log."""
    margins = sample.data._facts.columns["margin"].to_numpy()[sample.kept]
    won = np.flatnonzero((margins > 0) & np.isfinite(margins))
    return won, np.log(margins[won])


def moments(sample: Sample, utilities: Floats) -> Floats:
    """Sum the products of 1, a winner's lead and the log of the margin. Last, count the wins."""
    won, logs = _wins(sample)
    own = np.array([np.ones(len(won)), utilities[2 * won] - utilities[2 * won + 1], logs])
    return np.append(np.einsum("ar,br", own, own * sample.weights[won]), len(won))


class Line(NamedTuple):
    """The log of a margin by the lead, and the precision of the lead that it implies."""

    intercept: float
    slope: float
    precision: float

    @classmethod
    def of(cls, sums: Floats) -> Line | None:
        """Learn the line, if margins tell, from the `moments` of a fit that did not see them."""
        if (count := sums[-1]) < FEWEST:
            return None
        products = sums[:-1].reshape(3, 3) / sums[0]
        lead, log = means = products[0, 1:]
        (spread, shared), (_, total) = products[1:, 1:] - np.outer(means, means)
        if min(shared, total - 1e-12) <= 0 or shared**2 * count <= PLAINLY**2 * spread * total:
            return None
        slope = shared / spread
        return cls(log - slope * lead, slope, slope**2 / max(total - slope * shared, total / 100))

    def leads(self, sample: Sample) -> Floats:
        """Return the lead that each contest's margin implies, and its precision."""
        (won, logs), found = _wins(sample), np.zeros((len(sample.kept), 2))
        found[won, 0], found[won, 1] = (logs - self.intercept) / self.slope, self.precision
        return found

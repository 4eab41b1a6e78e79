"""How often each voter picks the item that was shown first, and who does so unduly."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

from rankmix._base.types import Floats, Mask
from rankmix.data.rankings import Rankings
from rankmix.models.judges.crowd.estimate import CrowdEstimate

#: A lean is at least this far both from an even hand and from what the items' scores explain.
LEAST_LEAN = 0.1
#: The chance of flagging anyone in a crowd with no lean is below this.
SIGNIFICANCE = 0.05


def leans(found: CrowdEstimate, shown: Rankings) -> tuple[Floats, Mask]:
    """Return each voter's share of picks of the first shown, and whether that is a lean.

    `shown` holds the estimate's rows with their sides. Rows that order nothing do not count.
    A first place that is tied is shared.
    """
    data, lengths = found.data, shown.lengths
    rows, first = np.repeat(np.arange(len(lengths)), lengths), shown._feature("first")

    def per_row(values: Floats) -> Floats:
        return np.bincount(rows, values, len(lengths)).astype(np.float64)

    counts = shown._core.informative() & (per_row(first) > 0)

    def picks(worths: Floats) -> Floats:
        """Return each row's chance of picking the first shown, in proportion to worths."""
        return counts * per_row(first * worths) / np.maximum(per_row(worths), 1e-300)

    ranks = data.lists.ranks()
    is_top = np.diff(rows, prepend=-1) > 0 if ranks is None else ranks == 0
    utilities = found.sharpness.trust[data.voters[rows]] * found.scores.means[data.lists.codes()]
    chances = picks(np.exp(np.clip(utilities, -300, 300)))
    observed = data.per_voter(picks(is_top.astype(np.float64)))
    even, expected = data.per_voter(picks(np.ones(len(rows)))), data.per_voter(chances)
    variance, total = data.per_voter(chances * (1 - chances)), data.per_voter(counts)
    z = -NormalDist().inv_cdf(SIGNIFICANCE / 2 / len(total))
    side = np.sign(observed - even)
    excess = np.minimum(side * (observed - even), side * (observed - expected))
    is_leaning = (excess > LEAST_LEAN * total) & (excess > z * np.sqrt(variance) + 0.5)
    return observed / np.where(total > 0, total, np.nan), is_leaning

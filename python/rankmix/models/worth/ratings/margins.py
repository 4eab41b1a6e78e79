"""What the margin of a win adds to the win itself.

Given who won, the log of the margin is normal about a line in the winner's lead. So a margin
sharpens the ratings, and leaves the model of wins, ties and losses as it is.
"""

from __future__ import annotations

import numpy as np

from rankmix._base.types import Floats
from rankmix.models.worth.ratings.likelihood import Likelihood

#: Margins are used if there are this many, and their slope is this many standard errors above 0.
FEWEST, PLAINLY = 30, 3.0


def implied_leads(likelihood: Likelihood, x: Floats) -> Floats | None:
    """Return the lead that each contest's margin implies, and its precision, if margins tell.

    The line is learned from a fit that did not see the margins, so that it foretells them.
    """
    sample, given = likelihood.sample, likelihood.sample.data._facts["margin"]
    if given is None or likelihood.get("sharpness") or (sample.contests.lengths() != 2).any():
        return None
    margins = given.to_numpy()[sample.kept]
    if len(won := np.flatnonzero((margins > 0) & np.isfinite(margins))) < FEWEST:
        return None
    slots, coefficients, _ = likelihood.cells
    utilities = np.einsum("cs,cs->c", x[slots], coefficients)
    logs, lead = np.log(margins[won]), utilities[2 * won] - utilities[2 * won + 1]
    (spread, shared), (_, total) = np.cov(lead, logs, aweights=sample.weights[won], ddof=0)
    if min(shared, total - 1e-12) <= 0 or shared**2 * len(won) <= PLAINLY**2 * spread * total:
        return None
    slope, found = shared / spread, np.zeros((len(margins), 2))
    found[won, 0] = (logs - np.average(logs - slope * lead, weights=sample.weights[won])) / slope
    found[won, 1] = slope**2 / max(total - slope * shared, total / 100)
    return found

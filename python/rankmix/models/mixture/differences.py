"""Whether the components of a mixture are groups that differ in opinion."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from rankmix._base.types import Floats
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.rivals import Rivals
from rankmix.models.mixture.search import posteriors
from rankmix.models.mixture.voter_rows import VoterRows

#: Two groups differ if their mean places correlate below this.
_MOST_CORRELATION = 0.7
#: A group whose mean places spread less than this share of another's has no opinion: it is noise.
LEAST_STRENGTH = 0.2
#: Mixtures also gain by mending the shape of one population's law: up to 3% of its own gain over
#: noise, on Thurstone's. Groups must gain more.
_LEAST_SHARE_OF_SIGNAL = 0.04


def contrast(voters: VoterRows, first: Floats, second: Floats) -> tuple[float, float]:
    """Return how two groups' mean places correlate, and the lesser spread over the greater.

    A group is each voter's share in it. One that orders nothing gives (1, 0).
    """
    groups = [voters.weighted(shares) for shares in (first, second)]
    a, b = (rows._tally.net_wins / (rows._core.total_weight or 1.0) for rows in groups)
    low, high = sorted(float(np.sqrt((wins**2).sum())) for wins in (a, b))
    return (float((a * b).sum()) / (low * high), low / high) if low else (1.0, 0.0)


def memberships(fit: MixtureFit, voters: VoterRows) -> Floats:
    """Return the posteriors at ``[component, voter]``."""
    return posteriors(fit.model._parts, voters)[1]


def groups_differ(
    fit: MixtureFit, voters: VoterRows, options: Mapping[str, Any] | None = None
) -> bool:
    """Say whether every two components hold different opinions, which no one population explains.

    `options` are those of `Rivals.of`.
    """
    shares = memberships(fit, voters)
    pairs = list(combinations(range(len(shares)), 2))
    contrasts = (contrast(voters, shares[a], shares[b]) for a, b in pairs)
    if any(alike >= _MOST_CORRELATION or weaker < LEAST_STRENGTH for alike, weaker in contrasts):
        return False

    def are_two(a: int, b: int) -> bool:
        pooled = voters.weighted(np.round(shares[a] + shares[b], 2))
        theirs = VoterRows.of_every_row(pooled._take(np.flatnonzero(pooled.weights)))
        parts, weights = fit.model.components, np.take(fit.model.weights, [a, b])
        both = type(fit.model)([parts[a], parts[b]], weights / weights.sum())
        log_probs, _ = posteriors(both._parts, theirs)
        value, rivals = float((log_probs * theirs.weights).sum()), Rivals.of(theirs, options)
        gain = value - rivals.fits[0].log_likelihood
        pair = MixtureFit(both, theirs.rows, value)
        return rivals.lose_to(pair) and gain >= _LEAST_SHARE_OF_SIGNAL * rivals.signal()

    return all(are_two(a, b) for a, b in pairs)

"""How sure each voter's θ is."""

from __future__ import annotations

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats, Integers
from rankmix.models.judges.panel.agreements import Agreements
from rankmix.models.judges.panel.estimate import SWEEPS, Curvature, PanelEstimate

#: The least variance of the prior under which intervals are taken.
WIDE_VARIANCE = 1.0
#: Up to this many voters the information matrix is inverted whole.
DENSE_VOTERS = 1000
#: Two voters whose θs have a partial correlation beyond this are known mostly through each other.
CONFOUNDED = 0.5


class Intervals(NamedTuple):
    """The ends of each voter's interval, and in rows of two the voters who may change places."""

    low: Floats
    high: Floats
    exchangeable: Integers


def intervals(panel: _core.PanelLikelihood, found: PanelEstimate, level: float) -> Intervals:
    """Return posterior intervals, for which the population's law is swapped for a wide one.

    An interval thus rests on the rankings, and covers an unusual voter as often as a typical one.
    It is stretched, where need be, to hold the shrunken estimate and a second mode.
    """
    thetas, z = found.thetas, NormalDist().inv_cdf(0.5 + level / 2)
    own, centre = found.population.precisions, found.population.centre(thetas)
    wide = np.minimum(own, 1 / WIDE_VARIANCE)
    shift, variances = _unshrunk(found.curvature, own, wide, (own - wide) * (thetas - centre))
    # Less the wide prior's part, these are the likelihood's with the other voters summed out.
    slope, information = shift / variances + wide * (thetas - centre), 1 / variances - wide
    likelihood = Agreements.matching(thetas, slope, information, found.curvature.complete)
    prior = centre, max(found.population.variance, WIDE_VARIANCE)
    low, high = likelihood.central_interval(prior, thetas + shift, np.sqrt(variances), level)
    low, high = np.minimum(low, thetas), np.maximum(high, thetas)
    pairs = _confounded(found.curvature, wide)
    # Twice the likelihood-ratio test's margin, as the exchange lands only near the other mode.
    pairs = pairs[_gains_from_exchange(panel, thetas, pairs) > -(z**2)]
    # Each takes in the other's interval, mirrored if one of them is contrary.
    others, signs = pairs[:, ::-1], np.copysign(1.0, thetas[pairs].prod(axis=1, keepdims=True))
    ends = np.array([low[pairs], high[pairs], signs * low[others], signs * high[others]])
    low[pairs], high[pairs] = ends.min(axis=0), ends.max(axis=0)
    # Two voters who are known to be about equal are no news.
    is_open = high - low > np.maximum(np.abs(low), np.abs(high)) / 2
    return Intervals(low, high, pairs[is_open[pairs[:, 0]]])


def _unshrunk(at: Curvature, own: Floats, wide: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """Return how far each θ moves once the population's `pull` is gone, and its variance then."""
    if len(own) > DENSE_VOTERS:
        # The first terms of a series for the inverse; so many voters overlap little pair by pair.
        shared = at.off_diagonal.power(2) @ (1 / (np.maximum(at.diagonal, 0.0) + own))
        variances = 1 / (np.maximum(at.diagonal - shared, 0.0) + wide)
        return variances * (pull - at.off_diagonal @ (variances * pull)), variances
    # Where the likelihood is not concave, it is taken to say nothing.
    values, vectors = np.linalg.eigh(at.off_diagonal.toarray() + np.diag(at.diagonal))
    covariance = np.linalg.inv(vectors * np.maximum(values, 0.0) @ vectors.T + np.diag(wide))
    return covariance @ pull, np.diag(covariance)


def _confounded(at: Curvature, prior: Floats) -> Integers:
    """Return pairs of voters whose θs can make up for one another. No voter is in two."""
    entries, scale = at.off_diagonal.tocoo(), np.sqrt(np.maximum(at.diagonal, 0.0) + prior)
    strength = np.abs(entries.data) / (scale[entries.row] * scale[entries.col])
    strong = np.flatnonzero((strength > CONFOUNDED) & (entries.row < entries.col))
    pairs, taken = [], set[int]()
    for entry in strong[np.argsort(-strength[strong])]:
        pair = int(entries.row[entry]), int(entries.col[entry])
        if taken.isdisjoint(pair):
            pairs.append(pair)
            taken.update(pair)
    return np.array(pairs, np.int64).reshape(-1, 2)


def _gains_from_exchange(panel: _core.PanelLikelihood, thetas: Floats, pairs: Integers) -> Floats:
    """Return what the log-likelihood gains if each pair's voters exchange the sizes of their θs.

    Two voters alone show how often they disagree, but not whose fault it is: a second mode, of
    which the curvature at the first knows nothing. The gain is the integral of the gradient on the
    way there, since a sampled task has no likelihood to evaluate.
    """
    gains, path = np.zeros(len(pairs)), np.zeros_like(thetas)
    path[pairs] = np.copysign(thetas[pairs[:, ::-1]], thetas[pairs]) - thetas[pairs]
    if len(pairs):
        for node, weight in zip(*np.polynomial.legendre.leggauss(6), strict=True):
            gradient = panel.derivatives(thetas + (node + 1) / 2 * path, SWEEPS)[0]
            gains += weight / 2 * (gradient * path)[pairs].sum(axis=1)
    return gains

"""The items' scores, by variational EM over the voters' sharpnesses.

Scores are normal beforehand, with a variance that is learned. Afterwards each is taken as normal
and independent of the rest. Voters are judged by the log-likelihood expected under that doubt.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankmix._base.progress import Bar
from rankmix._base.types import Floats
from rankmix.fitting.fixed_point import fixed_point
from rankmix.models.judges.crowd.sharpness import (
    CAREFUL,
    COARSE,
    CONTRARY,
    FINE,
    IMAGINED,
    Grid,
    Sharpness,
)
from rankmix.models.judges.judgements import Judgements

#: Before any data, the scores' variance is as if this many had been seen with this one.
PRIOR_SCORES, PRIOR_VARIANCE = 2.0, 4.0
#: Every score takes its Newton step at once, so each takes only this much of it, and at most 1.
DAMPING = 0.7
#: The search with all voters alike only supplies a start.
START_TOLERANCE, TOLERANCE = 1e-2, 1e-3
#: A scale that is off by less than this, in logs, is left as it is.
LEAST_OFFSET = 0.15
#: The log of the Bayes factor against random voters that shows order without further test.
DECISIVE = 3.0


class ItemScores(NamedTuple):
    """The normal posterior of each item's score, and the variance of their prior."""

    means: Floats
    variances: Floats
    prior: float

    def stretched(self, factor: float) -> ItemScores:
        """Return the same beliefs in another unit."""
        return ItemScores(self.means * factor, self.variances * factor**2, self.prior * factor**2)


@dataclass(frozen=True, eq=False)
class CrowdEstimate:
    """Where the search ended."""

    data: Judgements
    scores: ItemScores
    sharpness: Sharpness
    converged: bool

    @property
    def divergence(self) -> float:
        """The Kullback-Leibler divergence of the scores' posterior from their prior."""
        (means, variances, prior), free = self.scores, _free(self.data)
        ratios = variances / prior
        return float((means**2 / prior + free * (ratios - 1 - np.log(ratios))).sum() / 2)

    @property
    def is_decisive(self) -> bool:
        """Whether a lower bound on the Bayes factor rules out that every voter is random."""
        return bool((self.data.counts * self.sharpness.gains).sum() - self.divergence > DECISIVE)

    @property
    def is_one_sided(self) -> bool:
        """Whether several voters are careful, and few beside them contrary."""
        careful, _, contrary = (self.sharpness.kinds * self.data.counts).sum(axis=1)
        return bool(careful > max(1.5, 3 * contrary))

    @property
    def is_toss_up(self) -> bool:
        """Whether so many voters are contrary that they might well be the careful ones."""
        careful, _, contrary = (self.sharpness.kinds * self.data.counts).sum(axis=1)
        return bool(contrary > careful / 2)

    def mirrored(self) -> CrowdEstimate:
        """Reverse every order and every voter, which fits as well."""
        scores = self.scores._replace(means=-self.scores.means)
        return replace(self, scores=scores, sharpness=self.sharpness.mirrored())


def estimate(data: Judgements, bar: Bar) -> CrowdEstimate:
    """Fit scores and sharpnesses together, from the scores that equal voters give."""
    equal = np.ones((len(data.counts), 2)) * [0.0, 1.0]
    start, _ = weighted_scores(data, np.ones(1), equal, START_TOLERANCE)
    shares = IMAGINED / IMAGINED.sum()

    def step(state: Floats) -> Floats:
        nonlocal shares
        scores = _unpacked(state)
        sharpness = rate(data, scores, COARSE, shares)
        shares = sharpness.shares
        return _packed(_improved(data, scores, COARSE.sizes, sharpness.chances))

    state, converged = fixed_point(step, _packed(start), TOLERANCE, bar)
    scores = _unpacked(state)
    if shares[CONTRARY] > shares[CAREFUL]:
        scores, shares = scores._replace(means=-scores.means), shares[::-1]
    return CrowdEstimate(data, *_in_unit(data, scores, shares), converged)


def against(data: Judgements, scores: ItemScores) -> CrowdEstimate:
    """Judge the voters by scores that another model gave."""
    shares = rate(data, scores, COARSE, IMAGINED / IMAGINED.sum()).shares
    return CrowdEstimate(data, *_in_unit(data, scores, shares), converged=True)


def _in_unit(data: Judgements, scores: ItemScores, shares: Floats) -> tuple[ItemScores, Sharpness]:
    """Rate the voters finely, on a scale where the typical one's sharpness is 1.

    Voters with many rows cannot leave their step of the coarse grid, so the search stays at the
    scale of its start. If the prior rejects that scale, the scores are stretched.
    """
    sharpness = rate(data, scores, FINE, shares)
    offset, error = sharpness.unit(data.counts)
    if abs(offset) < max(2 * error, LEAST_OFFSET):
        return scores, sharpness
    scores = scores.stretched(float(np.exp(offset)))
    return scores, rate(data, scores, FINE, shares)


def rate(data: Judgements, scores: ItemScores, grid: Grid, shares: Floats) -> Sharpness:
    """Judge each voter against the scores."""
    logs = data.core.log_likelihoods(scores.means, scores.variances, grid.sizes)
    return Sharpness.given(grid, logs, data.counts, shares)


def weighted_scores(
    data: Judgements,
    sizes: Floats,
    chances: Floats,
    tolerance: float = TOLERANCE,
    start: ItemScores | None = None,
) -> tuple[ItemScores, bool]:
    """Fit the scores for fixed `chances` of each voter's sharpness; tell whether they converged."""
    n = len(data.task_of)
    start = start or ItemScores(np.zeros(n), np.ones(n), PRIOR_VARIANCE)

    def step(state: Floats) -> Floats:
        return _packed(_improved(data, _unpacked(state), sizes, chances))

    state, converged = fixed_point(step, _packed(start), tolerance, Bar(None))
    return _unpacked(state), converged


def _improved(data: Judgements, scores: ItemScores, sizes: Floats, chances: Floats) -> ItemScores:
    (means, _, prior), free = scores, _free(data)
    slopes, curvatures = data.core.derivatives(means, sizes, chances * data.counts[:, None]).T
    variances = 1 / (np.maximum(curvatures, 0.0) / free + 1 / prior)
    means = data.centred(means + np.clip(DAMPING * variances * (slopes - means / prior), -1, 1))
    squares = (means**2 + free * variances).sum() + PRIOR_SCORES * PRIOR_VARIANCE
    return ItemScores(means, variances, float(squares / (free.sum() + PRIOR_SCORES)))


def _free(data: Judgements) -> Floats:
    """Return each score's share of a degree of freedom, since a task's scores sum to 0."""
    return np.maximum(data.size_of - 1, 1) / data.size_of


def _packed(scores: ItemScores) -> Floats:
    return np.concatenate([scores.means, np.log(scores.variances) / 2, [np.log(scores.prior) / 2]])


def _unpacked(state: Floats) -> ItemScores:
    means, logs = np.split(state[:-1], 2)
    return ItemScores(means, np.exp(2 * logs), float(np.exp(2 * state[-1])))

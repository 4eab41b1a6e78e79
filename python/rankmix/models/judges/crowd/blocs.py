"""Voters who disagree with the result, and agree with each other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rankmix._base.progress import Bar
from rankmix._base.types import Floats, Mask
from rankmix.models.judges.crowd.estimate import DECISIVE, CrowdEstimate, estimate, rate
from rankmix.models.judges.crowd.sharpness import CAREFUL, COARSE, FINE
from rankmix.models.judges.judgements import SHUFFLES, Judgements

#: A voter dissents whose trust is smaller than this share of that of the voters who count most.
DISSENT = 0.4
#: A bloc has at least this share of the people, and this many.
LEAST_SHARE, FEWEST = 0.05, 1.5
#: A bloc's net wins spread this many times as far as by chance. Picking for dissent adds less.
LEAST_EXCESS = 1.2
#: Scores that correlate more than this, net of their errors, are one opinion.
ALIKE = 0.7


def with_bloc(found: CrowdEstimate, bar: Bar) -> tuple[CrowdEstimate, Mask]:
    """Return the larger camp's estimate, and who is in the other camp, if there is one.

    A bloc that copies one answer is sharper than honest voters are, so a small one can capture the
    fit. Then it is they who dissent, and the scores are fitted again without the bloc.
    """
    data, trust, nobody = found.data, found.sharpness.trust, np.zeros(len(found.data.counts), bool)
    weights, least = (
        data.counts * np.maximum(trust, 0.0),
        max(LEAST_SHARE * data.counts.sum(), FEWEST),
    )
    dissents = np.abs(trust) * weights.sum() < DISSENT * (weights * trust).sum()
    if data.counts[dissents].sum() < least or not _may_agree(rest := data.among(dissents)):
        return found, nobody
    rival = estimate(rest, bar)
    if not rival.is_decisive or _likeness(found, rival) > ALIKE:
        return found, nobody
    # Everyone is weighed, since any voters who are picked for dissent agree in that at least.
    ours, theirs = (rate(data, fit.scores, COARSE, fit.sharpness.shares) for fit in (found, rival))
    chances, gain = _mixed(theirs.gains - ours.gains, data.counts)
    stays, leaves = (1 - chances) * ours.kinds[CAREFUL] > 0.5, chances * theirs.kinds[CAREFUL] > 0.5
    if (
        gain - rival.divergence < DECISIVE
        or min(data.counts[stays].sum(), data.counts[leaves].sum()) < least
    ):
        return found, nobody
    if data.counts[leaves].sum() <= data.counts[stays].sum():
        return found, leaves
    freed = estimate(data.among(~stays), bar)
    everyone = rate(data, freed.scores, FINE, freed.sharpness.shares)
    return replace(freed, data=data, sharpness=everyone), stays


def _may_agree(data: Judgements) -> bool:
    """Screen voters cheaply before they are fitted, which is slow on noise and is the real test."""
    observed, shuffled = data.spreads(SHUFFLES[0])
    return bool(observed >= max(shuffled.max() * (1 - 1e-9), LEAST_EXCESS * shuffled.mean()))


def _likeness(first: CrowdEstimate, second: CrowdEstimate) -> float:
    """Return the correlation of two sets of scores, over its greatest value given their errors."""
    a, b = first.scores, second.scores
    reliabilities = [np.mean(1 - scores.variances / scores.prior) for scores in (a, b)]
    sizes = np.square(a.means).sum() * np.square(b.means).sum() * np.prod(reliabilities)
    return float((a.means * b.means).sum() / np.sqrt(max(sizes, 1e-300)))


def _mixed(log_ratios: Floats, counts: Floats) -> tuple[Floats, float]:
    """Fit the share who follow a rival; return each one's chance, and the log-likelihood gained."""
    ratios, share = np.exp(np.clip(log_ratios, -300, 300)), 0.5
    for _ in range(50):
        chances = share * ratios / (1 - share + share * ratios)
        share = float(np.clip(np.average(chances, weights=counts), 1e-9, 1 - 1e-9))
    gains = np.logaddexp(np.log1p(-share), np.log(share) + log_ratios)
    return chances, float((counts * gains).sum())

"""Noise or a second opinion: whether voters far from the consensus agree on something else."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rankmix.errors import quietly
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.trial import Trial

if TYPE_CHECKING:
    from rankmix.models.mallows.concentric.fit import ConcentricFit


def second_opinion(fit: ConcentricFit) -> MixtureFit | None:
    """Return the fit with free centres, if it has groups that no one order explains."""
    trial = Trial(fit.data, fit.options["seed"])
    if not (fit.log_likelihood and trial.families):
        return None
    with quietly():
        # The concentric model at its best is the rival, whichever method made `fit`.
        rival, most = fit._by_likelihood(trial.voters.rows), max(len(fit.model.thetas), 2)
        groups = next(filter(None, (trial.groups(f, rival, most) for f in trial.families)), None)
    return None if groups is None else trial.on_all(groups)

"""`MixtureFit`: the groups, and who belongs to which."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rankmix._base.caching import cached_property
from rankmix._base.notes import Note
from rankmix.data.rankings import Rankings
from rankmix.fitting.em import FEWEST_VOTERS, Run
from rankmix.fitting.fit import Fit
from rankmix.models.mixture import findings
from rankmix.models.mixture.search import (
    THOROUGH,
    Components,
    Effort,
    OtherOptimum,
    Search,
    posteriors,
)
from rankmix.models.mixture.voter_rows import VoterRows

if TYPE_CHECKING:
    from rankmix.models.mixture.model import Mixture


class MixtureFit(Fit["Mixture"]):
    """The result of `Mixture.fit`.

    Beside ``voter`` and ``log_prob``, its `voters` has the likeliest ``component``, and
    ``p_component``, the probability of that. A voter with several rows is in one group: the
    likelihood, the shares and BIC's sample size then go by voters, while ``log_prob`` still scores
    each row alone.
    """

    @classmethod
    def _of(
        cls,
        model: Mixture,
        data: Rankings,
        run: Run[Components],
        options: dict[str, Any],
        other: OtherOptimum | None = None,
    ) -> MixtureFit:
        notes = []
        if len(set(model.components)) < len(model.components):
            notes.append(Note("equal-components", fewest=FEWEST_VOTERS))
        if other is not None:
            notes.append(Note("restarts-disagree", **other._asdict()))
        return cls(
            model, data, run.objective, run.converged, options, tuple(notes), tuple(run.history)
        )

    @cached_property
    def n_voters(self) -> float:
        """The weight of the voters who order at least one pair, however many rows each has."""
        if isinstance(self.data, Rankings) and self.data._facts.by_voter:
            return VoterRows.of(self.data).total
        return self.data._profile.voters

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with 2 ln n! for each consensus after the first.

        A freely chosen consensus is worth that much. Without the charge, two groups beat one on
        data from a single population.
        """
        centres = sum(model._has_free_consensus for model in self.model.components[1:])
        return super().bic + 2 * centres * math.lgamma(self.data.n_items + 1)

    def _settled(self, data: Rankings, effort: Effort = THOROUGH) -> MixtureFit:
        """Climb on other data from this fit's own groups. Its notes go with it."""
        ours = self.model
        run = Search.of(ours._align(data), ours.components[0], 0, effort).settle(ours._parts)
        fit = self._of(type(ours)(*run.state), data, run, dict(self.options))
        return replace(fit, notes=tuple(dict.fromkeys(self.notes + fit.notes)))

    def _refit(self, data: Rankings, seed: int) -> Fit[Mixture]:
        """Climb from this fit's own groups, and match the components that result to them."""
        from scipy.optimize import linear_sum_assignment

        fit, voters = self._settled(data), VoterRows.of(self.model._align(data))
        ours, theirs = (posteriors(one.model._parts, voters)[1] for one in (self, fit))
        match = linear_sum_assignment(ours @ (theirs * voters.weights).T, maximize=True)[1].tolist()
        parts, weights = fit.model._parts
        model = type(self.model)([parts[c] for c in match], [weights[c] for c in match])
        return MixtureFit(model, data, fit.log_likelihood, fit.converged, fit.options)

    def _voter_columns(self, rows: Rankings) -> dict[str, Any]:
        shares = self.model.posteriors(rows)
        return {
            **super()._voter_columns(rows),
            "component": shares.argmax(axis=1).astype(np.int64),
            "p_component": shares.max(axis=1),
        }

    def _groups(self) -> findings.OpinionGroups:
        parts = [
            findings.Component(model, weight, model.parameters().get("theta"))
            for model, weight in zip(self.model.components, self.model.weights, strict=True)
        ]
        return findings.OpinionGroups(parts, self.model, self.log_likelihood)

    def _particulars(self) -> Iterator[object]:
        yield self._groups()

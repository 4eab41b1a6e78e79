"""`MixtureFit`: the groups, and who belongs to which."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from rankmix.data.rankings import Rankings
from rankmix.fitting.em import FEWEST_VOTERS, Run
from rankmix.fitting.fit import Fit
from rankmix.models.mixture import findings
from rankmix.models.mixture.search import Groups, Search

if TYPE_CHECKING:
    from rankmix.models.mixture.model import Mixture


class MixtureFit(Fit["Mixture"]):
    """The result of `Mixture.fit`.

    Beside ``voter`` and ``log_prob``, its `voters` has the likeliest ``component``, and
    ``p_component``, the probability of that.
    """

    @classmethod
    def _of(
        cls, model: Mixture, data: Rankings, run: Run[Groups], options: dict[str, Any]
    ) -> MixtureFit:
        notes = []
        if len(set(model.components)) < len(model.components):
            notes.append(
                f"No further group of at least {FEWEST_VOTERS} voters was found, so some "
                "components are equal, and their shares mean nothing. Ask for fewer."
            )
        return cls(
            model, data, run.objective, run.converged, options, tuple(notes), tuple(run.history)
        )

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with 2 ln n! for each consensus after the first.

        A freely chosen consensus is worth that much. Without the charge, two groups beat one on
        data from a single population.
        """
        centres = sum(model._has_free_consensus for model in self.model.components[1:])
        return super().bic + 2 * centres * math.lgamma(self.data.n_items + 1)

    def _refit(self, data: Rankings, seed: int) -> Fit[Mixture]:
        """Climb from this fit's own groups, and match the components that result to them."""
        from scipy.optimize import linear_sum_assignment

        ours = self.model
        search = Search.of(ours._align(data), seed)
        run = search.settle(Groups(ours.components, ours.weights))
        theirs = type(ours)(*run.state)
        rows = search.rows
        overlap = ours.posteriors(rows).T @ (theirs.posteriors(rows) * rows.weights[:, None])
        match = linear_sum_assignment(overlap, maximize=True)[1]
        model = type(ours)(
            [theirs.components[c] for c in match], [theirs.weights[c] for c in match]
        )
        return self._of(model, data, run, dict(self.options))

    def _voter_columns(self, rows: Rankings) -> dict[str, Any]:
        shares = self.model.posteriors(rows)
        return {
            **super()._voter_columns(rows),
            "component": shares.argmax(axis=1).astype(np.int64),
            "p_component": shares.max(axis=1),
        }

    def _groups(self) -> findings.Groups:
        parts = [
            findings.Component(model, weight, model.parameters().get("theta"))
            for model, weight in zip(self.model.components, self.model.weights, strict=True)
        ]
        return findings.Groups(parts, self.model, self.log_likelihood)

    def _particulars(self) -> Iterator[object]:
        yield self._groups()

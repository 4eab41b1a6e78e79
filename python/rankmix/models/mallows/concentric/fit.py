"""`ConcentricFit`: who the experts are, and the evidence that there are any."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Mask
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.fitting.fit import Fit
from rankmix.models.mallows.concentric import evidence, opinions
from rankmix.models.mixture.findings import Component, Experts
from rankmix.models.mixture.fit import MixtureFit

if TYPE_CHECKING:
    from rankmix.models.mallows.concentric.model import ConcentricMallows  # noqa: F401


@dataclass(frozen=True, eq=False, repr=False)
class ConcentricFit(Fit["ConcentricMallows"]):
    """The result of `ConcentricMallows.fit`.

    Beside ``voter`` and ``log_prob``, its `voters` has ``component``, ``distance`` from the
    consensus and ``p_expert``. Unless the fit `has_experts`, it names none: every voter is in the
    last component, with ``p_expert`` 0. So is a voter who ranks nothing.

    Attributes
    ----------
    single_log_likelihood : float
        That of one Mallows model on the same data.
    split : array of bool or None
        The experts' side, for the methods that split voters by δ.
    """

    single_log_likelihood: float = math.nan
    split: Mask | None = None

    @property
    def bic_gain(self) -> float:
        """The BIC of one Mallows model less this mixture's. Above 0 favours the mixture."""
        price = (self.n_parameters - 1) * math.log(max(self.n_voters, 1.0))
        return 2 * self._gain - price

    @property
    def _gain(self) -> float:
        return self.log_likelihood - self.single_log_likelihood

    @cached_property
    def has_experts(self) -> bool:
        """Whether `bic_gain` is more than chance. Computed on first use.

        It is false if the gain is not above 0, and true above 2 ln n!. In between, it must beat
        that of up to 39 samples from one Mallows population, whose θ comes from held-out voters.
        """
        if self.split is not None:
            return self._by_likelihood(self.data).has_experts
        if self.model.thetas[0] == self.model.thetas[-1]:
            return False

        def refit(sample: Rankings) -> float:
            # A rougher single fit can only raise the gain to beat.
            return self._by_likelihood(sample, quick=True)._gain

        seed = self.options["seed"]
        return evidence.is_more_than_chance(self.data, self.bic_gain, self._gain, refit, seed)

    def _by_likelihood(self, data: Source, *, quick: bool = False) -> ConcentricFit:
        options = {**self.options, "method": "likelihood"}
        return type(self.model)._fit_by_likelihood(data, options, quick=quick)

    @cached_property
    def second_opinion(self) -> MixtureFit | None:
        """The fit of a `Mixture` with free centres, if it explains the data far better; else None.

        If there is one, the voters far from the consensus are not careless: they hold another
        view. "Far better" is a BIC lower by 10, after charging 2 ln n! for each further consensus.
        Computed on first use.
        """
        return opinions.second_opinion(self)

    @property
    def expert_share(self) -> float:
        """The share of voters who are experts, or 0 unless the fit `has_experts`."""
        return self.model.weights[0] if self.has_experts else 0.0

    def _voter_columns(self, rows: Rankings) -> dict[str, Any]:
        model, last = self.model, len(self.model.thetas) - 1
        component, p_expert = np.full(len(rows), last), np.zeros(len(rows))
        if self.has_experts:
            posteriors, informative = model.posteriors(rows), rows._core.informative()
            likeliest = posteriors.argmax(axis=1) if self.split is None else ~self.split
            component = np.where(informative, likeliest, last)
            p_expert = informative * (posteriors[:, 0] if self.split is None else 1.0 * self.split)
        return {
            **super()._voter_columns(rows),
            "component": component.astype(np.int64),
            "distance": _core.distances(model._align(rows)._core, model._order),
            "p_expert": p_expert,
        }

    def _particulars(self) -> Iterator[object]:
        n, model = self.data.n_items, self.model
        parts = [
            Component(
                part, weight, part.theta, 1 - part.expected_distance() / (math.comb(n, 2) or 1)
            )
            for part, weight in zip(model.components, model.weights, strict=True)
        ]
        yield Experts(self.has_experts, parts, self.bic_gain, self._evidence(), self)
        if (other := self.second_opinion) is not None:
            yield replace(other._groups(), rival=self.log_likelihood)

    def _evidence(self) -> Any:
        if self.log_likelihood == 0:
            return "unanimous" if self.n_voters else "no data"
        if self.split is not None:
            return "split"
        if not self.has_experts:
            return "no gain" if self.bic_gain <= 0 else "chance"
        return "strong" if self.bic_gain > 2 * math.lgamma(self.data.n_items + 1) else "simulated"

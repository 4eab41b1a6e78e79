"""`ConcentricFit`: who the experts are, and the evidence that there are any."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.notes import Note
from rankmix._base.types import Codes, Mask
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import quietly
from rankmix.fitting.em import MANY_ITEMS
from rankmix.fitting.findings import Cautions
from rankmix.fitting.fit import Fit
from rankmix.models.mallows.concentric import evidence
from rankmix.models.mallows.concentric.search import ConcentricPoint, settled
from rankmix.models.mallows.concentric.untouched import Untouched, untouched_in
from rankmix.models.mixture.findings import Component, Evidence, Experts
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.rivals import SEED
from rankmix.models.mixture.trial import Division, Trial, may_be_a_camp

if TYPE_CHECKING:
    from rankmix.models.mallows.concentric.model import ConcentricMallows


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
        penalty = (self.n_parameters - 1) * math.log(max(self.n_voters, 1.0))
        return 2 * self._gain - penalty

    @property
    def _gain(self) -> float:
        return self.log_likelihood - self.single_log_likelihood

    @property
    def has_experts(self) -> bool:
        """Whether some voters follow the consensus more closely than chance explains.

        It is false unless `bic_gain` is above 0, and false if one Plackett-Luce or generalized
        Mallows population fits better. A gain above 2 ln n! then settles it. A smaller one must
        beat that of up to 39 samples from one Mallows population, whose θ comes from held-out
        voters. Each voter counts once, whatever their rows or survey weight. Computed on first use.

        It is also false for ballots, and where those voters are one camp (see `second_opinion`),
        one end of a range of tastes, or only left their lists as shown.
        """
        return self._has_closer_voters and not self._doubts

    @cached_property
    def _doubts(self) -> tuple[Note, ...]:
        """Why the voters who keep closer to the consensus are no experts, if they are not."""
        if isinstance(self.data, Rankings) and self.data._are_ballots:
            return (Note("ballots"),)
        if (found := self._untouched) is not None:
            theirs = self.model.p_expert(found.data._take(np.flatnonzero(found.rows)))
            if theirs.mean() > 0.5:
                return (Note("fit-follows-untouched"),)
        voters = self._trial.voters
        chances = voters.summed(self.model.p_expert(voters.rows))
        if not may_be_a_camp(voters, chances / voters.summed(np.ones(len(voters.rows)))):
            return ()
        if self._division.fit is not None:
            return (Note("camps"),)
        return (Note("smooth-tastes"),) if self._division.is_smooth else ()

    @property
    def _has_closer_voters(self) -> bool:
        return self._evidence in ("simulated", "strong")

    @cached_property
    def _evidence(self) -> Evidence:
        data, seed = self.data, SEED
        if self.log_likelihood == 0:
            return "unanimous" if self.n_voters else "no data"
        if self.split is not None:
            return self._by_likelihood(data)._evidence
        if self.bic_gain <= 0 or self.model.thetas[0] == self.model.thetas[-1]:
            return "no gain"
        if isinstance(data, Rankings) and (once := evidence.respondents(data, seed)) is not data:
            found = self._by_likelihood(once)._evidence
            return found if found in ("rival", "near", "simulated", "strong") else "chance"
        if evidence.is_beaten(self):
            return "rival"
        if self.bic_gain > 2 * math.lgamma(data.n_items + 1):
            return "strong"

        def gain_in(rows: Source) -> float:
            return self._by_likelihood(rows, quick=True)._gain

        # With many items the samples' quick search finds less, so the data must have the same.
        gain = gain_in(data) if data.n_items > MANY_ITEMS else self._gain
        outcomes: tuple[Evidence, ...] = ("chance", "near", "simulated")
        return outcomes[evidence.against_chance(data, gain, gain_in, seed)]

    def _by_likelihood(self, data: Source, *, quick: bool = False) -> ConcentricFit:
        options = {**self.options, "method": "likelihood", "seed": SEED}
        return type(self.model)._fit_by_likelihood(data, options, quick=quick)

    @cached_property
    def second_opinion(self) -> MixtureFit | None:
        """The fit of a `Mixture` with free centres, if it explains the data far better; else None.

        If there is one, the voters far from the consensus are not careless: they hold another
        view. "Far better" is the rule for groups of `rankmix.analyze`: a BIC lower by 10 than this
        fit's and every simple population's, with groups that are large and differ. Its components
        are Mallows models where those pass, else Plackett-Luce. Computed on first use.
        """
        groups = self._division.fit
        return None if groups is None else self._trial.on_all(groups)

    @cached_property
    def _untouched(self) -> Untouched | None:
        return untouched_in(self.data)

    @cached_property
    def _trial(self) -> Trial:
        return Trial(self.data if self._untouched is None else self._untouched.others())

    @cached_property
    def _division(self) -> Division:
        trial = self._trial
        if not (self.log_likelihood and trial.families):
            return Division()
        with quietly():
            # The concentric model at its best is the rival, whichever method made this fit.
            rival, most = self._by_likelihood(trial.voters.rows), max(len(self.model.thetas), 2)
            return trial.division(trial.families, rival, most)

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

    def _refit(self, data: Rankings, seed: int) -> Fit[ConcentricMallows]:
        """Strong experts are in every resample too, and need no search for other consensuses."""
        if self.split is not None or self._evidence != "strong" or self._doubts:
            return super()._refit(data, seed)
        # Borda's order comes first, so that this fit's own does not settle the resample's ties.
        return self._climbed(data, data._pairs.borda(), self.model._order_in(data._items))

    def _refit_alike(self, data: Rankings, seed: int) -> ConcentricMallows:
        if self.split is not None:
            return super()._refit_alike(data, seed)
        return self._climbed(data, self.model._order_in(data._items)).model

    def _climbed(self, data: Rankings, *orders: Codes) -> Fit[ConcentricMallows]:
        """Climb on other data from this fit's scales, about each of these orders."""
        own = self.model
        rows = data._core.take(np.flatnonzero(data.weights))
        run = settled(rows, [ConcentricPoint(o, own.thetas, own.weights) for o in orders])
        order, thetas, weights, converged = run.state
        model = type(own)(data._items.labels(order), thetas, weights)
        return Fit(model, data, run.objective, run.converged and converged, self.options)

    def _at_uniform(self) -> dict[str, float]:
        return {} if self._has_closer_voters else super()._at_uniform()

    def _findings(self) -> Iterator[object]:
        fitted, *others = super()._findings()
        yield fitted
        found, rival = self._untouched, self.log_likelihood
        if (other := self.second_opinion) is not None:
            rival = rival if found is None else self.model._log_likelihood(found.others())
            yield replace(other._groups(), rival=rival)
        for finding in others:
            if found is not None and isinstance(finding, Cautions):
                finding = replace(finding, notes=(*finding.notes, found.note(is_set_aside=False)))
            yield finding

    def _particulars(self) -> Iterator[object]:
        n, model = self.data.n_items, self.model
        parts = [
            Component(
                part, weight, part.theta, 1 - part.expected_distance() / (math.comb(n, 2) or 1)
            )
            for part, weight in zip(model.components, model.weights, strict=True)
        ]
        is_split = self.split is not None and self.log_likelihood != 0
        doubts = self._doubts if self._has_closer_voters else ()
        yield Experts(
            self.has_experts, parts, self.bic_gain, self._evidence, self, is_split, doubts
        )

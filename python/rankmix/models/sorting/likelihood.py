"""The data of a fit, reduced to what the likelihood needs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats
from rankmix.data.rankings import Rankings
from rankmix.models.sorting.engine import empty_list
from rankmix.models.sorting.families import Family
from rankmix.models.sorting.sorters import Sorter, gap_weights


class SortingOptimum(NamedTuple):
    """Where a search ended, and its penalised total log-likelihood after each step, if known."""

    parameters: Floats
    converged: bool
    history: tuple[float, ...] = ()
    #: Whether the parameters kept moving after the likelihood had all but stopped rising.
    is_unbounded: bool = False


class SortingLikelihood:
    """The penalised log-likelihood, divided by `scale` so that weights of any size work alike.

    Complete rankings enter by their counts alone. Top-k lists enter by their marginal likelihood,
    whose gradient is the mean counts of their completions less those of all orderings.
    """

    def __init__(self, data: Rankings, sorter: Sorter | None, penalty: float = 0.0) -> None:
        self.n = n = data.n_items
        self.gaps = gap_weights(sorter, n)
        self.voters = data._profile.voters
        self.scale = self.voters + penalty or 1.0
        self.share, self.ridge = self.voters / self.scale, penalty / self.scale

        shares = np.where(data._core.informative(), data.weights, 0.0) / self.scale
        rows, left = data._core.with_weights(shares), n - data.lengths
        complete, short = (np.flatnonzero(kind & (shares > 0)) for kind in (left < 2, left >= 2))
        self.counts = self.law(np.zeros((n, n))).sums(rows.take(complete))[1]
        lists, slots = rows.take(short).distinct()
        #: The distinct lists that have several completions, if there are any.
        self.lists = lists if len(lists) else None
        self._shares = np.bincount(slots, shares[short])
        #: The share of the pairs whose order the data does not show.
        self.missing = float((shares * left * (left - 1)).sum()) / max(n * (n - 1), 1)

    def law(self, scores: Floats) -> _core.SortingDistribution:
        """Return the engine's law for these scores."""
        return _core.SortingDistribution(scores, self.gaps)

    def observed(self, scores: Floats) -> tuple[float, Floats]:
        """Return the data's log-mass and mean counts, exactly."""
        log_mass = float((self.counts * scores).sum())
        if self.lists is None:
            return log_mass, self.counts
        log_masses, counts = self.law(scores).sums(self.lists)
        return log_mass + float((log_masses * self._shares).sum()), self.counts + counts

    def expected(self, scores: Floats) -> tuple[float, Floats]:
        """Return the normaliser's part in the log-likelihood and in the counts, exactly."""
        log_masses, counts = self.law(scores).sums(empty_list(self.n))
        return self.share * float(log_masses[0]), self.share * counts

    def penalty(self, parameters: Floats) -> float:
        """Return what the ridge takes off."""
        return self.ridge * float((parameters * parameters).sum()) / 2

    def evaluate(self, family: Family, parameters: Floats) -> tuple[float, Floats]:
        """Return the objective and its gradient, exactly."""
        scores = family.scores(parameters)
        (log_mass, observed), (log_z, expected) = self.observed(scores), self.expected(scores)
        gradient = family.gradient(parameters, observed - expected) - self.ridge * parameters
        return log_mass - log_z - self.penalty(parameters), gradient

    def curvature(
        self, family: Family, law: _core.SortingDistribution, draws: _core.Rankings
    ) -> Floats:
        """Estimate, from draws of the law, minus the objective's Hessian for complete rankings.

        A pair that no draw reverses gets the variance of one that a single draw does.
        """
        features = family.features(law.signed_gaps(draws))
        features -= features.mean(axis=0, dtype=np.float64).astype(np.float32)
        # On a small product, BLAS's threads cost far more than they save when the cores are busy.
        if family.size**2 * len(draws) > 1e9:
            curvature: Floats = (features.T @ features).astype(np.float64)
        else:
            curvature = _core.product(features.T.astype(np.float64), features.astype(np.float64))
        curvature *= self.share / len(draws)
        curvature[np.diag_indices(family.size)] += self.ridge + 1 / len(draws)
        return curvature

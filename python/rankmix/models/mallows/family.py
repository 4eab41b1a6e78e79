"""What a Mallows model and a concentric mixture share: one consensus, and θs with weights."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Data, Floats
from rankmix.data.rankings import Rankings
from rankmix.distance.metrics import DISTANCES, Metric
from rankmix.errors import RankmixError, cure
from rankmix.fitting.model import Model


class MallowsFamily(Model):
    """A mixture of Mallows models about one consensus. A single one has one component.

    Its quantities are exact. Wherever a method takes `k`, it is about top-k lists, and None means
    complete rankings. Under another distance than Kendall's, only `expected_distance` and
    `distance_variance` are known, for complete rankings.
    """

    _thetas: tuple[float, ...]
    _weights: tuple[float, ...]
    _metric: Metric = "kendall"

    @property
    def metric(self) -> Metric:
        """The distance by which rankings stray from the consensus."""
        return self._metric

    def _require_kendall(self, what: str) -> None:
        """Refuse `what`, which is known only under Kendall's distance."""
        if self._metric != "kendall":
            raise RankmixError(
                f"{what} needs Kendall's distance, and this model has "
                f"{DISTANCES[self._metric].title}; "
                + cure("use a model with {metric}, or simulate by model.sample", metric="kendall")
            )

    def _log_prob(self, data: _core.Rankings) -> Floats:
        return _core.mallows_log_prob(data, self._order, self._thetas, self._weights)

    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        return _core.mallows_sample(self._order, self._thetas, self._weights, m, k, seed)

    def _components(self) -> list[tuple[float, float]]:
        """Return θ and the weight of each component that has any."""
        return [(t, w) for t, w in zip(self._thetas, self._weights, strict=True) if w > 0]

    def _size(self, k: int | None) -> tuple[int, int]:
        """Return the number of items and the checked length of a list."""
        return len(self._items), checks.list_length(k, len(self._items))

    def _mixed(self, kernel: Callable[[int, int, float], Floats], k: int | None) -> Floats:
        """Average over the components the table that ``kernel(n, k, theta)`` makes."""
        self._require_kendall("this exact table")
        (theta, weight), *others = self._components()
        total = kernel(*self._size(k), theta)
        total *= weight
        for theta, weight in others:
            table = kernel(*self._size(k), theta)
            table *= weight
            total += table
        return total

    def _moments(self, k: int | None) -> list[tuple[float, float, float]]:
        """Return each component's weight, and the mean and the variance of its distance."""
        return [(w, *self._law_at(theta, k)[1:]) for theta, w in self._components()]

    def _law_at(self, theta: float, k: int | None) -> tuple[float, float, float]:
        """Return the log of the normaliser, and the mean and the variance of the distance."""
        return _core.mallows_moments(*self._size(k), theta)

    def extend(self, data: Data, *, seed: int | None = None) -> Rankings:
        """Complete each row at random, by the model's law given what the row says.

        Ties are broken and the unlisted items appended. In a mixture, a row close to the consensus
        is more likely to be completed as an expert would. Voters and weights are kept: a row gets
        one extension, whatever its weight.

        Examples
        --------
        >>> from rankmix import Mallows
        >>> Mallows(["a", "b", "c", "d"], 50.0).extend([["c"], [{"d", "b"}]], seed=0).to_lists()
        [['c', 'a', 'b', 'd'], ['b', 'd', 'a', 'c']]
        """
        self._require_kendall("completing lists")
        rows, (thetas, weights) = self._align(data), zip(*self._components(), strict=True)
        core = _core.mallows_extend(rows._core, self._order, thetas, weights, checks.seed(seed))
        return rows._with(core)

    def expected_distance(self, k: int | None = None) -> float:
        """Return the mean distance from a ranking to the consensus.

        Examples
        --------
        >>> from rankmix import Mallows
        >>> Mallows(range(30), 0.0).expected_distance()
        217.5
        """
        return math.fsum(weight * mean for weight, mean, _ in self._moments(k))

    def distance_variance(self, k: int | None = None) -> float:
        """Return the variance of that distance, within and between the components."""
        overall = self.expected_distance(k)
        return math.fsum(w * (var + (mean - overall) ** 2) for w, mean, var in self._moments(k))

    def pairwise_marginals(self, k: int | None = None) -> Floats:
        """Return the chance that a ranking puts item i strictly before item j, at ``[i, j]``.

        Rows and columns are in consensus order, and the diagonal is 0. A top-k list orders neither
        way two items that it leaves out, so ``[i, j]`` and ``[j, i]`` may sum to less than 1.

        Examples
        --------
        >>> from rankmix import Mallows
        >>> Mallows(["a", "b", "c"], 1.0).pairwise_marginals().round(2)
        array([[0.  , 0.73, 0.84],
               [0.27, 0.  , 0.73],
               [0.16, 0.27, 0.  ]])
        """
        return self._mixed(_core.mallows_pairwise, k)

    def rank_marginals(self, *, k: int | None = None) -> Floats:
        """Return the chance that each item takes each place, at ``[item, place]``.

        Items are in consensus order. With `k`, only the first k places are computed.

        Examples
        --------
        >>> from rankmix import Mallows
        >>> Mallows(["a", "b", "c"], 1.0).rank_marginals().round(2)
        array([[0.67, 0.24, 0.09],
               [0.24, 0.51, 0.24],
               [0.09, 0.24, 0.67]])
        """
        return self._mixed(_core.mallows_places, k).T

    def inclusion_gaps(self, k: int) -> Floats:
        """Return Δ: how much likelier each item is than the next to be in the top `k`.

        Entry ``i - 1`` is Δ^{ik} of Collas & Irurozki (2021), Definition 5.
        """
        included = self.rank_marginals(k=k).sum(axis=1)
        gaps: Floats = np.maximum(included[:-1] - included[1:], 0.0)
        return gaps

    def expected_mean_distances(self, k: int | None = None) -> Floats:
        """Return each component's expected δ, the mean distance from its voter to all the others.

        Two independent voters disagree on a pair when one puts i before j and the other j before
        i, so this sums products of pairwise marginals. `rankmix.mean_distances` estimates it.
        """
        (n, k), anyone = self._size(k), self.pairwise_marginals(k)
        totals = [
            np.einsum("ij,ji->", _core.mallows_pairwise(n, k, theta), anyone)
            for theta in self._thetas
        ]
        return np.array(totals)

    def distance_probabilities(self, k: int | None = None) -> Floats:
        """Return the chance of each distance to the consensus, from 0 to the greatest."""
        self._require_kendall("the law of the distance")
        log_counts = _core.distance_counts(*self._size(k), True)
        # The counts, their distances, and three tables for the sum over the components.
        _core.ensure_memory(4.0 * log_counts.nbytes, "the law of the distance")
        distances = np.arange(len(log_counts))

        def law(n: int, k: int, theta: float) -> Floats:
            # Past 1e4 all the mass is at distance 0 in floats, and ∞ × 0 has no value.
            masses = log_counts - min(theta, 1e4) * distances
            masses -= masses.max()
            np.exp(masses, out=masses)
            masses /= masses.sum()
            return masses

        return self._mixed(law, k)

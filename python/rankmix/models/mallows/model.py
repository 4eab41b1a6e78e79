"""The Mallows model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Self

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Data, Floats, Label
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings, as_rankings, as_source
from rankmix.data.source import Source
from rankmix.distance.metrics import DISTANCES, Metric, checked_metric
from rankmix.errors import RankmixError, quietly, warn
from rankmix.fitting.fit import Fit, consensus_notes
from rankmix.fitting.replicates import Progress
from rankmix.fitting.support import Support
from rankmix.models.mallows import metrics
from rankmix.models.mallows.family import MallowsFamily
from rankmix.models.mallows.posterior.chains import DEFAULT_PRIOR, Settings
from rankmix.models.mallows.posterior.result import Posterior
from rankmix.models.mallows.posterior.single import posterior


class Mallows(MallowsFamily):
    """Voters agree on one ordering, and each pair that they reverse costs a factor ``exp(-theta)``.

    A complete ranking at Kendall distance d from the consensus has probability
    ``exp(-theta * d) / psi(n)``. A top-k or tied ranking has the total of the complete ones that
    agree with it (Collas & Irurozki 2021, Lemma 1).

    Parameters
    ----------
    consensus : sequence of str or int
        All the items, best first.
    theta : float
        From 0 (every ranking is equally likely) to infinity (all equal the consensus).
    metric : {"kendall", "footrule", "spearman", "cayley", "hamming", "ulam"}
        The distance d. Only Kendall's takes ties, and Ulam's takes only complete rankings, of up to
        80 items. Spearman's is exact to 20 items, and estimated, with a warning, to 100.

    Examples
    --------
    >>> Mallows(["a", "b", "c"], 1.0).log_prob([["a"], ["c", "b"]]).round(3)
    array([-0.408, -3.721])
    >>> Mallows.fit([["a", "b", "c"], ["b", "a"], ["a"]]).model
    Mallows(consensus=['a', 'b', 'c'], theta=1.62)
    """

    _title = "Mallows model"
    support = metrics.SUPPORTS["kendall"]

    def __init__(
        self, consensus: Iterable[Label], theta: float, *, metric: Metric = "kendall"
    ) -> None:
        self._set_consensus(consensus)
        self._set(_thetas=(checks.theta(theta),), _weights=(1.0,), _metric=checked_metric(metric))
        metrics.require_size(self._metric, len(self._items))

    @classmethod
    def _of(cls, items: Items, order: Codes, theta: float, metric: Metric = "kendall") -> Self:
        """Build from a consensus by code, with no loop over the labels."""
        ascending, codes = items.sorted()
        model = object.__new__(cls)
        model._set(_items=ascending, _order=codes[order], _metric=metric)
        model._set(_thetas=(theta,), _weights=(1.0,))
        return model

    @classmethod
    def from_expected_distance(
        cls,
        consensus: Iterable[Label],
        distance: float,
        k: int | None = None,
        *,
        metric: Metric = "kendall",
    ) -> Self:
        """Return the model whose rankings, or top-`k` lists, are this far from it on average.

        Examples
        --------
        >>> round(Mallows.from_expected_distance(range(30), 75).theta, 3)
        0.274
        """
        noise = cls(consensus, 0.0, metric=metric)
        n, k = noise._size(k)
        uniform = k * (2 * n - k - 1) / 4 if metric == "kendall" else noise.expected_distance(k)
        try:
            # What `expected_distance` returns near θ = 0 may be a rounding error too large.
            distance = checks.number(distance, "distance", 0.0, uniform * (1 + 1e-12))
        except RankmixError:
            kind = "complete rankings" if k == n else f"top-{k} lists"
            raise RankmixError(
                f"distance is {distance!r}, which no theta gives for {kind} of {n:,} items; give a "
                f"number from 0 (all voters agree) to {uniform:.15g} (uniform noise)"
            ) from None
        if metric == "kendall":
            return cls(noise.consensus, _core.mallows_theta(n, k, distance))
        return cls(noise.consensus, noise._law.theta(distance), metric=metric)

    @classmethod
    def from_phi(
        cls, consensus: Iterable[Label], phi: float, *, metric: Metric = "kendall"
    ) -> Self:
        """Return the model with ``phi = exp(-theta)``: from 0 (no noise) to 1 (uniform noise)."""
        phi = checks.number(phi, "phi", 0.0, 1.0)
        return cls(consensus, -math.log(phi) if phi else math.inf, metric=metric)

    @property
    def phi(self) -> float:
        """``exp(-theta)``, the factor that each unit of distance costs."""
        return math.exp(-self.theta)

    def log_normaliser(self, k: int | None = None) -> float:
        """Return ln ψ(n), or ln ψ(n) − ln ψ(n − k): `log_prob` is ``-theta * d`` less this."""
        return self._law_at(self.theta, k)[0]

    @property
    def theta(self) -> float:
        """The dispersion: higher means closer agreement."""
        return self._thetas[0]

    @property
    def n_parameters(self) -> int:
        """One, θ."""
        return 1

    def parameters(self) -> dict[str, float]:
        """Return θ by name."""
        return {"theta": self.theta}

    @property
    def title(self) -> str:
        """The model's name in a sentence, with its distance unless that is Kendall's."""
        if self._metric == "kendall":
            return self._title
        return f"{self._title} under {DISTANCES[self._metric].title}"

    def _state(self) -> dict[str, Any]:
        state = {"consensus": self.consensus, "theta": self.theta}
        return state if self._metric == "kendall" else state | {"metric": self._metric}

    @property
    def _law(self) -> _core.MetricDistribution:
        return metrics.law(self._metric, len(self._items))

    def _law_at(self, theta: float, k: int | None) -> tuple[float, float, float]:
        n, length = self._size(k)
        if length < n - 1:
            self._require_kendall("the distance of a top-k list")
        if self._metric == "kendall":
            return super()._law_at(theta, k)
        log_z, mean, variance, error = self._law.moments(theta)
        if error > 1e-9:
            warn(
                f"the normaliser of Spearman's distance for {n} items is estimated by importance "
                f"sampling; its logarithm has a standard error of {error:.2g}"
            )
        return log_z, mean, variance

    def _check_scorable(self, data: Rankings) -> None:
        if self._metric == "kendall":
            super()._check_scorable(data)
        else:
            metrics.require_data(self._metric, data)

    def _log_prob(self, data: _core.Rankings) -> Floats:
        if self._metric == "kendall":
            return super()._log_prob(data)
        return self._law.log_prob(data, self._order, self.theta, self.log_normaliser())

    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        if self._metric == "kendall":
            return super()._sample(m, k, seed)
        if not self._law.is_exact:
            warn(
                "beyond 20 items, Spearman's law is sampled by MCMC, with a chain for each ranking"
            )
        return self._law.sample(self._order, self.theta, m, k, seed)

    @classmethod
    def _support_for(cls, options: Mapping[str, Any]) -> Support:
        return metrics.SUPPORTS[checked_metric(options.get("metric", "kendall"))]

    @classmethod
    def fit(cls, data: Data, *, metric: Metric = "kendall", seed: int = 0) -> Fit[Self]:
        """Estimate by maximum likelihood: the likeliest ordering, and the θ that goes with it.

        Under Kendall's distance that is a Kemeny ordering, and the data may be complete, top-k or
        tied rankings, in memory or in a scan. Under the footrule, Spearman's or Hamming's, on
        complete rankings, it is an assignment. Otherwise it comes from a search that `seed` steers.

        A search does a bounded amount of work. If that ends without a proof, ``fit.notes`` says so.
        For Kendall's distance, `rankmix.kemeny` can search for longer.
        """
        if (metric := checked_metric(metric)) != "kendall":
            metrics.require_data(metric, source := as_source(data))
            return cls._fit_under(metric, as_rankings(source), seed)
        source = cls._accept(data)
        order, optimal = _core.kemeny_bounded(source._pairs)
        theta, log_likelihood = histogram(source, order).fit_single()
        notes = consensus_notes(source, optimal)
        model = cls._of(source._items, order, theta)
        return Fit(model, source, log_likelihood, options={"seed": seed}, notes=tuple(notes))

    @classmethod
    def _fit_under(cls, metric: Metric, data: Rankings, seed: int) -> Fit[Self]:
        found = metrics.estimate(metric, data, checks.seed(seed))
        if not found.converged:
            warn(f"the search under {DISTANCES[metric].title} reached its limit of work")
        model = cls._of(data._items, found.order, found.theta, metric)
        error = 0.0 if model._law.is_exact else model._law.moments(found.theta)[3]
        return Fit(
            model,
            data,
            found.log_likelihood,
            converged=found.converged,
            options={"metric": metric, "seed": seed},
            notes=(*consensus_notes(data, found.is_proven), *metrics.notes(metric, data)),
            log_likelihood_error=error * data._profile.voters,
        )

    def _improve(self, data: Rankings) -> Self:
        if self._metric != "kendall":
            found = metrics.estimate(self._metric, data, 0, start=self._order)
            return self._of(self._items, found.order, found.theta, self._metric)
        order, _ = _core.kemeny_search(data._pairs, self._order, 10)
        return self._of(self._items, order, histogram(data, order).fit_single()[0])

    @classmethod
    def posterior(
        cls,
        data: Data,
        *,
        metric: Metric = "kendall",
        prior: tuple[float, float] = DEFAULT_PRIOR,
        draws: int = 4000,
        chains: int = 4,
        seed: int = 0,
        level: float = 0.95,
        progress: Progress | None = None,
    ) -> Posterior:
        """Draw the consensus and θ from their Bayesian posterior, by MCMC on all cores.

        Unlike a bootstrap, it says how sure the order is for a jury of any size. Chains that mix
        slowly are run again, tempered or with more sweeps a draw, up to a limit of work. If they
        still disagree, it warns, and the result is not `converged`.

        Parameters
        ----------
        data : Rankings, a scan, or lists
            Whatever `fit` takes under this `metric`.
        metric : {"kendall", "footrule", "spearman", "cayley", "hamming", "ulam"}
        prior : pair of float
            The shape and the rate of a Gamma prior on θ. The prior on the consensus is uniform.
        draws : int
            From all the chains together, after the warm-up. It is rounded up to share evenly.
        chains : int
            One starts at the likeliest consensus, and the others at random.
        seed : int
        level : float
            The probability in each interval.
        progress : callable, optional
            Called with the percentage done, and 100.

        Examples
        --------
        >>> jury = [list("abcd"), list("abdc"), list("bacd"), list("abcd"), list("acbd")]
        >>> Mallows.posterior(jury).items.select("item", "place_low", "place_high").row(0)
        ('a', 1, 1)
        """
        settings = Settings.of(prior, draws, chains, seed, level, progress)
        with quietly():
            fit = cls.fit(data, metric=metric, seed=settings.seed)
        return posterior(fit, settings)


def histogram(data: Source, order: Codes) -> _core.Histogram:
    """Return the weight at each list shape and distance from `order`, in one pass."""
    return data._fold(partial(_core.histogram, consensus=order))

"""`ConcentricMallows`: the model, and the ways to fit it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

from rankmix import _core
from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.types import Data, Floats, Label
from rankmix.data.rankings import Rankings, as_rankings
from rankmix.data.source import Source
from rankmix.errors import RankmixError, cure, warn
from rankmix.fitting.em import MAX_COMPONENTS, Run, require_distinct
from rankmix.fitting.fit import consensus_notes
from rankmix.fitting.replicates import Progress
from rankmix.fitting.support import Support
from rankmix.models.mallows.concentric import split
from rankmix.models.mallows.concentric.fit import ConcentricFit
from rankmix.models.mallows.concentric.search import ConcentricPoint, ConcentricSearch
from rankmix.models.mallows.family import MallowsFamily
from rankmix.models.mallows.model import Mallows, histogram
from rankmix.models.mallows.posterior.chains import DEFAULT_PRIOR, Settings
from rankmix.models.mallows.posterior.concentric import ConcentricPosterior, posterior

_LEAST_RATIO = 1.25


class ConcentricMallows(MallowsFamily):
    """Voters share one consensus, and fall into groups that follow it more or less closely.

    This is the concentric mixture of Collas & Irurozki (2021):
    ``P = sum(weights[c] * Mallows(consensus, thetas[c]))``.

    Parameters
    ----------
    consensus : sequence of str or int
        All the items, best first.
    thetas : sequence of float
        Descending, so component 0 is the experts.
    weights : sequence of float
        Each component's share of the voters. They sum to 1.

    Examples
    --------
    >>> truth = ConcentricMallows(list("abcdefgh"), thetas=[1.5, 0.1], weights=[0.3, 0.7])
    >>> fit = ConcentricMallows.fit(truth.sample(5000, k=4, seed=0))
    >>> fit.has_experts, round(fit.expert_share, 1), fit.model.consensus[:4]
    (True, 0.3, ['a', 'b', 'c', 'd'])
    """

    _title = "Concentric Mallows mixture"
    support = Support(ties=True, scans=True, options=("components", "method", "starts"))

    def __init__(
        self, consensus: Iterable[Label], thetas: Iterable[float], weights: Iterable[float]
    ) -> None:
        self._set_consensus(consensus)
        given = checks.sequence(thetas, "thetas")
        checked = tuple(checks.theta(theta, f"thetas[{c}]") for c, theta in enumerate(given))
        checks.integer(len(checked), "the number of thetas", 1, MAX_COMPONENTS)
        if list(checked) != sorted(checked, reverse=True):
            raise RankmixError(
                f"thetas {list(checked)} are not descending; put the experts' first, and order "
                "the weights to match"
            )
        self._set(_thetas=checked, _weights=checks.shares(weights, len(checked)))

    @property
    def thetas(self) -> tuple[float, ...]:
        """Each component's dispersion, the experts' first."""
        return self._thetas

    @property
    def weights(self) -> tuple[float, ...]:
        """Each component's share of the voters."""
        return self._weights

    @property
    def components(self) -> tuple[Mallows, ...]:
        """Each component as a model of its own."""
        return tuple(Mallows(self.consensus, theta) for theta in self._thetas)

    @property
    def n_parameters(self) -> int:
        """A θ for each component, and all the weights but one."""
        return 2 * len(self._thetas) - 1

    def parameters(self) -> dict[str, float]:
        """Return ``theta_0``, ``theta_1``, …, then ``weight_0``, ``weight_1``, …."""
        groups = (("theta", self._thetas), ("weight", self._weights))
        return {f"{name}_{c}": value for name, values in groups for c, value in enumerate(values)}

    def _state(self) -> dict[str, Any]:
        thetas, weights = list(self._thetas), list(self._weights)
        return {"consensus": self.consensus, "thetas": thetas, "weights": weights}

    def posteriors(self, data: Data) -> Floats:
        """Return the chance that each row came from each component, at ``[row, component]``."""
        rows = self._align(data)._core
        return _core.mallows_posteriors(rows, self._order, self._thetas, self._weights)

    def p_expert(self, data: Data) -> Floats:
        """Return the probability that each row came from component 0; 0 if it ranks nothing.

        This takes the model at its word. A fit's own ``p_expert`` first asks if there are experts.
        """
        rows = self._align(data)
        return self.posteriors(rows)[:, 0] * rows._core.informative()

    @classmethod
    def _support_for(cls, options: Mapping[str, Any]) -> Support:
        return replace(cls.support, scans=options.get("method", "likelihood") == "likelihood")

    @classmethod
    def fit(
        cls,
        data: Data,
        *,
        components: int | Literal["auto"] = 2,
        method: Literal["likelihood", "2-means", "single-linkage"] = "likelihood",
        starts: int = 24,
        seed: int = 0,
    ) -> ConcentricFit:
        """Estimate the consensus, and who follows it closely.

        Parameters
        ----------
        data : Rankings, a scan, or lists
            Complete, top-k or tied rankings.
        components : int or "auto"
            ``"auto"`` takes a second if the fit `has_experts`, and more while BIC improves and
            each θ is at least 1.25 times the next.
        method : {"likelihood", "2-means", "single-linkage"}
            Maximum likelihood, among optima with at least 1.5 expert voters. Or one of the paper's
            splits on δ, with expert Borda as the consensus and a θ for each side.
        starts : int
            Consensuses to climb from, besides Kemeny's. The best is not proven the global optimum.
        seed : int
            Chooses the starts and subsamples.
        """
        source = cls._accept(data, method=checks.choice(method, "method", split.METHODS))
        is_auto = isinstance(components, str) and checks.choice(components, "components", ["auto"])
        options = {
            "components": components if is_auto else _count(components, source),
            "method": method,
            "starts": checks.integer(starts, "starts", 0, 10_000),
            "seed": checks.seed(seed),
        }
        if method == "likelihood":
            fit = cls._fit_by_likelihood(source, options)
        elif components == 2:
            fit = cls._fit_by_split(source, options)
        else:
            advice = cure("for others use {method}", method="likelihood")
            raise RankmixError(f"{method} makes two components; " + advice)
        if not fit.converged:
            warn("the concentric fit did not converge; try fewer components")
        return fit

    @classmethod
    def posterior(
        cls,
        data: Data,
        *,
        components: int = 2,
        prior: tuple[float, float] = DEFAULT_PRIOR,
        draws: int = 4000,
        chains: int = 4,
        seed: int = 0,
        level: float = 0.95,
        progress: Progress | None = None,
    ) -> ConcentricPosterior:
        """Draw the consensus, the θs and the weights from their Bayesian posterior.

        The result's ``voters`` has each voter's chance of being an expert, which allows for doubt
        about all three. Each θ has the Gamma `prior`, and the weights a uniform one. The data must
        be in memory, and the other arguments are as in `Mallows.posterior`.
        """
        settings = Settings.of(prior, draws, chains, seed, level, progress)
        count = checks.integer(components, "components", 2, MAX_COMPONENTS)
        return posterior(cls, as_rankings(data), count, settings)

    @classmethod
    def _fit_by_likelihood(
        cls, data: Source, options: dict[str, Any], *, quick: bool = False
    ) -> ConcentricFit:
        search = ConcentricSearch(data, options["seed"], options["starts"], quick)
        runs = [search.single()]
        baseline, wanted = runs[0].objective, options["components"]

        def result(run: Run[ConcentricPoint]) -> ConcentricFit:
            order, thetas, weights, scales_converged = run.state
            return ConcentricFit(
                cls(data._items.labels(order), thetas, weights),
                data,
                run.objective,
                converged=run.converged and scales_converged,
                options=options | {"components": len(thetas)},
                notes=tuple(consensus_notes(data)),
                history=tuple(run.history),
                single_log_likelihood=baseline,
            )

        fit = result(runs[0])
        for count in range(2, (MAX_COMPONENTS if wanted == "auto" else wanted) + 1):
            runs = search.grow(runs)
            larger = result(runs[0])
            if wanted == "auto" and not (
                larger._has_closer_voters
                if count == 2
                else larger.bic < fit.bic and _differ(larger.model)
            ):
                break
            fit = larger
        return fit

    @classmethod
    def _fit_by_split(cls, data: Rankings, options: dict[str, Any]) -> ConcentricFit:
        experts = split.split_by_mean_distance(data, options["method"])
        single = ConcentricSearch(data, options["seed"], starts=0).single()
        order, thetas, weights = single.state.order, [*single.state.thetas] * 2, [0.5, 0.5]
        if experts.any():
            sides = split.only(data, experts), split.only(data, ~experts)
            order, _, _ = split.expert_order(data, sides[0], data._profile.longest, "mean")
            counts = [histogram(side, order) for side in sides]
            thetas = [count.fit_single()[0] for count in counts]
            weights = [count.total_weight / data._profile.voters for count in counts]
            if thetas[0] < thetas[1]:
                thetas, weights, experts = thetas[::-1], weights[::-1], ~experts
        model = cls(data._items.labels(order), thetas, [min(weight, 1.0) for weight in weights])
        note = Note("split-by-distance", method=options["method"])
        return ConcentricFit(
            model,
            data,
            model._log_likelihood(data),
            options=options,
            notes=(note, *consensus_notes(data)),
            single_log_likelihood=single.objective,
            split=experts & data._core.informative(),
        )


def _differ(model: ConcentricMallows) -> bool:
    """Say whether the components are kinds of voter, and not slices of one kind."""
    return all(sharp > _LEAST_RATIO * vague for sharp, vague in pairwise(model.thetas))


def _count(components: object, data: Source) -> int:
    """Check a number of components. Two always pass, so that unanimous voters get an answer."""
    count = checks.integer(components, "components", 1, MAX_COMPONENTS)
    if count > 2:
        require_distinct(data, count)
    return count

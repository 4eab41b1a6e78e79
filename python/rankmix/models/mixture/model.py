"""`Mixture`: the model, and its fit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.text import listed
from rankmix._base.types import Data, Floats
from rankmix.data.items import MISSING
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure, either, quietly, warn
from rankmix.fitting.em import MAX_COMPONENTS, Run, require_distinct
from rankmix.fitting.model import Model
from rankmix.fitting.support import Support, models_that
from rankmix.models.mallows.model import Mallows
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.search import Groups, Search, posteriors


class Mixture(Model):
    """Each voter belongs to one of several groups, and each group has a model of its own.

    Parameters
    ----------
    components : sequence of models
        Over the same items. The mixture's `consensus` is the first one's; a fit puts the largest
        group first.
    weights : sequence of float
        Each component's share of the voters. They sum to 1.

    Examples
    --------
    >>> truth = Mixture([Mallows(list("abcde"), 1.5), Mallows(list("edcba"), 1.0)], [0.7, 0.3])
    >>> fit = Mixture.fit(truth.sample(2000, k=3, seed=0), Mallows, components="auto")
    >>> ["".join(component.consensus) for component in fit.model.components]
    ['abcde', 'edcba']
    """

    _title = "Mixture of opinions"
    support = Support(ties=True, options=("family", "components", "starts"))

    _components: tuple[Model, ...]
    _weights: tuple[float, ...]

    def __init__(self, components: Iterable[Model], weights: Iterable[float]) -> None:
        models = tuple(checks.sequence(components, "components", "models"))
        checks.integer(len(models), "the number of components", 1, MAX_COMPONENTS)
        for c, model in enumerate(models):
            if not isinstance(model, Model) or isinstance(model, Mixture):
                raise RankmixError(
                    f"components[{c}] is {model!r:.80}; give a model that is not itself a Mixture, "
                    "such as Mallows(consensus, theta)"
                )
            items = models[0]._items
            if len(model._items) != len(items) or (items.codes_of(model._items) == MISSING).any():
                raise RankmixError(
                    f"components 0 and {c} have different items; give them all the same"
                )
        shares = checks.shares(weights, len(models))
        self._set(_components=models, _weights=shares, _items=items, _order=models[0]._order)

    @property
    def components(self) -> tuple[Model, ...]:
        """Each group's model."""
        return self._components

    @property
    def weights(self) -> tuple[float, ...]:
        """Each group's share of the voters."""
        return self._weights

    @property
    def n_parameters(self) -> int:
        """Those of the components, and all the weights but one."""
        return sum(model.n_parameters + 1 for model in self._components) - 1

    def parameters(self) -> dict[str, float]:
        """Return ``weight_0``, ``weight_1``, …, then each component's, as in ``theta_0``."""
        return {f"weight_{c}": weight for c, weight in enumerate(self._weights)} | {
            f"{name}_{c}": value
            for c, model in enumerate(self._components)
            for name, value in model.parameters().items()
        }

    def _state(self) -> dict[str, Any]:
        return {"components": list(self._components), "weights": list(self._weights)}

    def _centres(self) -> tuple[Model, ...]:
        return self._components

    def _check_scorable(self, data: Rankings) -> None:
        for model in self._components:
            model._check_scorable(data)

    def _scores(self, data: Rankings) -> tuple[Floats, Floats]:
        """Return each row's log-probability, and the posteriors at ``[component, row]``."""
        log_probs, shares = posteriors(Groups(self._components, self._weights), data)
        return np.where(data._core.informative(), log_probs, 0.0), shares

    def _log_prob(self, data: _core.Rankings) -> Floats:
        return self._scores(Rankings._wrap(data, self._items))[0]

    def posteriors(self, data: Data) -> Floats:
        """Return the chance that each row came from each component, at ``[row, component]``."""
        return self._scores(self._align(data))[1].T

    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        _core.ensure_memory(m * (16.0 * k + 24), f"a sample of {m} lists of {k} items")
        rng = np.random.default_rng(seed)
        group = rng.choice(len(self._weights), m, p=self._weights)
        codes = np.empty((m, k), np.uint32)
        for c, model in enumerate(self._components):
            if count := int((group == c).sum()):
                drawn = model._sample(count, k, int(rng.integers(2**63))).codes()
                codes[group == c] = self._items.codes_of(model._items)[drawn].reshape(count, k)
        return _core.Rankings(len(self._items), codes.ravel(), np.full(m, k, np.uint32))

    @classmethod
    def _support_for(cls, options: Mapping[str, Any]) -> Support:
        family = options.get("family", Mallows)
        if not (isinstance(family, type) and issubclass(family, Model) and family.support.mixing):
            names = listed(models_that(lambda support: support.mixing, "family"), "or")
            problem = f"cannot fit a mixture of {getattr(family, '__name__', family)!r:.80}; "
            raise RankmixError(problem + either("give the class ", "give ") + names)
        own = family._support_for(options)
        return replace(own, scans=False, mixing=False, options=cls.support.options + own.options)

    @classmethod
    def fit(
        cls,
        data: Data,
        family: type[Model] = Mallows,
        *,
        components: int | Literal["auto"] = 2,
        starts: int = 16,
        seed: int = 0,
        **options: Any,
    ) -> MixtureFit:
        """Estimate the groups and their opinions by EM, from several starts.

        Parameters
        ----------
        data : Rankings or lists
            Of any kind that `family` takes.
        family : Mallows, GeneralizedMallows or PlackettLuce
        components : int or "auto"
            ``"auto"`` adds components while BIC improves, charging 2 ln n! for each consensus.
        starts : int
            Restarts for each number of components. The best is not proven the global optimum.
        seed : int
            Chooses the starts.
        **options
            For the family's own fit, such as ``by="item"``. Components have no penalty.
        """
        rows = cls._accept(data, family=family, **options)
        family.support.require_options(options, family.__name__)
        if options.get("penalty"):
            raise RankmixError(
                cure("the components of a mixture have no penalty; leave {penalty} out")
            )
        is_auto = isinstance(components, str) and checks.choice(components, "components", ["auto"])
        most = (
            MAX_COMPONENTS
            if is_auto
            else checks.integer(components, "components", 1, MAX_COMPONENTS)
        )
        options = {"seed": checks.seed(seed), **options}
        starts = checks.integer(starts, "starts", 1, 10_000)
        with quietly():
            single = family.fit(rows, **options).model
        if not is_auto and most > 1:
            require_distinct(rows, most)
        search = Search.of(rows._aligned(single._items), seed)

        def result(run: Run[Groups]) -> MixtureFit:
            count = len(run.state.weights)
            repeat = {"family": family, "components": count, "starts": starts, **options}
            return MixtureFit._of(cls(*run.state), rows, run, repeat)

        run = search.settle(Groups([single], [1.0]))
        fit = result(run)
        for _ in range(1, min(most, len(search.rows))):
            run = search.grow(run, starts)
            larger = result(run)
            if is_auto and not larger.bic < fit.bic:
                break
            fit = larger
        if not fit.converged:
            warn("the mixture's fit did not converge; try fewer components")
        return fit

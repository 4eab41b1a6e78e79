"""`Mixture`: the model, and its fit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, Literal

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.text import listed
from rankmix._base.types import Data, Floats, Integers
from rankmix.data.ballots import is_a_vote
from rankmix.data.items import MISSING
from rankmix.data.rankings import Rankings, as_rankings, joined
from rankmix.errors import RankmixError, cure, either, quietly, warn
from rankmix.fitting.em import MAX_COMPONENTS, Run, require_distinct
from rankmix.fitting.model import Model
from rankmix.fitting.support import Support, models_that
from rankmix.models.mallows.model import Mallows
from rankmix.models.mixture.differences import groups_differ, groups_stand_apart
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.rivals import SEED, Case
from rankmix.models.mixture.search import (
    THOROUGH,
    Components,
    Effort,
    OtherOptimum,
    Search,
    posteriors,
)
from rankmix.models.mixture.voter_rows import VoterRows

#: Whether groups differ is judged on this many rows.
_JUDGED_ROWS = 20_000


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
        self._set(_counts_ties=any(model._counts_ties for model in models))

    @property
    def components(self) -> tuple[Model, ...]:
        """Each group's model."""
        return self._components

    @property
    def weights(self) -> tuple[float, ...]:
        """Each group's share of the voters."""
        return self._weights

    @property
    def title(self) -> str:
        """The model's name in a sentence, with the distance that its components share, if any."""
        distance, *others = {model.title.removeprefix(model._title) for model in self._components}
        return self._title if others else self._title + distance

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

    @property
    def _parts(self) -> Components:
        return Components(self._components, self._weights)

    def _log_prob(self, data: _core.Rankings) -> Floats:
        log_probs, _ = posteriors(self._parts, VoterRows(Rankings._wrap(data, self._items)))
        return log_probs if self._counts_ties else np.where(data.informative(), log_probs, 0.0)

    def _row_scores(self, data: Rankings) -> Floats:
        """Spread each voter's log-probability over their rows, since they share one group."""
        if not data._facts.by_voter:
            return self.log_prob(data)
        voters = VoterRows.of_every_row(self._align(data))
        rows = voters.summed(np.ones(len(data)))
        return voters.by_row(posteriors(self._parts, voters)[0] / np.maximum(rows, 1.0))

    def posteriors(self, data: Data) -> Floats:
        """Return the chance that each row came from each component, at ``[row, component]``.

        Rows with one voter's id came from one component, so each has the chances given them all.
        """
        voters = VoterRows.of_every_row(self._align(data))
        return voters.by_row(posteriors(self._parts, voters)[1]).T

    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        _core.ensure_memory(m * (32.0 * k + 48), f"a sample of {m} lists of {k} items")
        rng = np.random.default_rng(seed)
        group = rng.choice(len(self._weights), m, p=self._weights)
        parts = [
            Rankings._wrap(model._sample(count, k, int(rng.integers(2**63))), model._items)
            for model, count in zip(self._components, np.bincount(group).tolist(), strict=False)
            if count
        ]
        return self._dealt(parts, group)

    def sample_like(self, data: Data, *, seed: int | None = None) -> Rankings:
        """Draw a ranking for each row, as its component would. A voter keeps to one component."""
        rows = as_rankings(data, self._items)
        if not (rows._facts.by_voter or rows.features or self._counts_ties):
            return super().sample_like(rows, seed=seed)
        rng, voters = np.random.default_rng(checks.seed(seed)), VoterRows.of_every_row(rows)
        drawn = rng.choice(len(self._weights), len(voters.weights), p=self._weights)
        group = drawn if voters.voter_of is None else drawn[voters.voter_of]
        parts = [
            model.sample_like(rows._take(own), seed=int(rng.integers(2**63)))
            for c, model in enumerate(self._components)
            if len(own := np.flatnonzero(group == c))
        ]
        core = self._dealt(parts, group)
        if rows.unlisted == "unseen" or rows._profile.shortest == rows.n_items:
            return rows._reordered(core)
        return rows._with(core.with_weights(rows._core.weights()))

    def _dealt(self, parts: list[Rankings], group: Integers) -> _core.Rankings:
        """Give each row the next ranking of its `group`. `parts` leaves out the empty groups."""
        cores = [part._aligned(self._items)._core.select_features([]) for part in parts]
        return joined(cores).take(np.argsort(np.argsort(group, kind="stable")))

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
            Of any kind that `family` takes. All the rows of one voter fall in one group.
        family : Mallows, GeneralizedMallows or PlackettLuce
        components : int or "auto"
            ``"auto"`` adds components while BIC improves, charging 2 ln n! for each consensus, and
            while every two differ: their mean places correlate below 0.7, and no one population,
            simple or of smoothly varying tastes, explains them both.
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
        if not is_auto and most > 1:
            require_distinct(rows, most)
        fits = cls._growing(rows, family, starts, options)
        fit = next(fits)
        for larger in islice(fits, most - 1):
            if is_auto and not (larger.bic < fit.bic and _differ(larger, rows)):
                break
            fit = larger
        if not fit.converged:
            warn("the mixture's fit did not converge; try fewer components")
        return fit

    @classmethod
    def _growing(
        cls,
        rows: Rankings,
        family: type[Model],
        starts: int,
        options: dict[str, Any],
        effort: Effort = THOROUGH,
    ) -> Iterator[MixtureFit]:
        """Yield the fits of 1, 2, … components, each found from the one before."""
        with quietly():
            single = family.fit(rows, **options).model
        search = Search.of(rows, single, options["seed"], effort)

        def result(run: Run[Components], other: OtherOptimum | None = None) -> MixtureFit:
            count = len(run.state.weights)
            repeat = {"family": family, "components": count, "starts": starts, **options}
            return MixtureFit._of(cls(*run.state), rows, run, repeat, other)

        run = search.settle(Components([single], [1.0]))
        yield result(run)
        for _ in range(1, len(search.voters.rows)):
            run, other = search.grow(run, starts)
            yield result(run, other)


def _differ(fit: MixtureFit, rows: Rankings) -> bool:
    """Judge the groups against rivals whose likelihood takes ties and effects as theirs does."""
    model = fit.model
    own = {name: fit.options[name] for name in ("ties", "effects") if name in fit.options}
    voters = VoterRows.of(model._align(rows), with_draws=model._counts_ties)
    if model._counts_ties and rows.has_ties:
        own.setdefault("ties", "davidson")
    tests = [groups_differ] if is_a_vote(rows) else [groups_differ, groups_stand_apart]
    voters = voters.subsample(_JUDGED_ROWS, SEED)
    return all(test(fit, voters, own) is Case.HOLDS for test in tests)

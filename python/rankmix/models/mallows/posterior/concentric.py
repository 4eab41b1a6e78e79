"""The posterior of a concentric mixture, and who the experts are when the consensus is in doubt."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Floats, Label
from rankmix.data.rankings import Rankings
from rankmix.data.units import informative_distinct
from rankmix.errors import quietly
from rankmix.models.mallows.posterior.chains import Settings, sample
from rankmix.models.mallows.posterior.result import Posterior, discounted

if TYPE_CHECKING:
    from rankmix.models.mallows.concentric.fit import ConcentricFit
    from rankmix.models.mallows.concentric.model import ConcentricMallows

#: A search that ends this far below the best log-likelihood has found no mode worth a chain.
FAR_BELOW = 10.0
#: Memberships average over all the draws, or as many as score this many listed items, or the least.
SCORED_CELLS, FEWEST_SCORED = 2e8, 200


@dataclass(frozen=True)
class LikelyExperts:
    """Each voter's chance of being an expert, if any voters are."""

    are_found: bool
    share: tuple[float, float, float]
    voters: pl.DataFrame


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConcentricPosterior(Posterior):
    """The result of `ConcentricMallows.posterior`. In each draw, component 0 has the highest θ."""

    _fit: ConcentricFit

    @property
    def has_experts(self) -> bool:
        """Whether the data shows experts at all, by the test of `ConcentricFit.has_experts`.

        The posterior cannot say so itself, since it takes the number of components as given.
        """
        return self._fit.has_experts

    def memberships(self) -> Floats:
        """Return the chance that each row came from each component, at ``[row, component]``.

        It is a mean over the draws, so it allows for doubt about the consensus, θs and weights.
        """
        data = self._fit._rows("memberships")
        rows, row_of = data._core.distinct()
        codes = self.model._order_in(data._items)
        values = self._values.reshape(len(self._places), 2, -1)
        count = min(max(int(SCORED_CELLS / max(rows.n_cells, 1)), FEWEST_SCORED), len(values))
        total = np.zeros((len(rows), values.shape[2]))
        for draw in np.arange(count) * len(values) // count:
            order = codes[np.argsort(self._places[draw, 0])]
            total += _core.mallows_posteriors(rows, order, *values[draw].tolist())
        return total[row_of] / count

    @cached_property
    def voters(self) -> pl.DataFrame:
        """A row for each input row: ``voter`` and ``p_expert``.

        That is 0 for a row that ranks nothing, and for all unless the data `has_experts`.
        """
        data = self._fit._rows("voters")
        chances = self.memberships()[:, 0] if self.has_experts else np.zeros(len(data))
        return pl.DataFrame({"voter": data.voters, "p_expert": chances * data._core.informative()})

    def _findings(self) -> Iterator[object]:
        yield from super()._findings()
        weight = self.parameters.filter(name="weight_0").select("estimate", "low", "high").row(0)
        yield LikelyExperts(self.has_experts, weight, self.voters)


def posterior(
    family: type[ConcentricMallows], data: Rankings, components: int, settings: Settings
) -> ConcentricPosterior:
    """See `ConcentricMallows.posterior`."""
    # From a random ordering, a chain would never find a few experts among many others. So each
    # starts where a search of its own ends, and those begin far apart.
    with quietly():
        seeds = [(settings.seed + chain) % 2**64 for chain in range(settings.chains)]
        fits = [family.fit(data, components=components, seed=seed) for seed in seeds]
    best = max(fits, key=lambda fit: fit.log_likelihood)
    starts = [
        _start(data, fit if fit.log_likelihood > best.log_likelihood - FAR_BELOW else best)
        for fit in fits
    ]
    if not best._has_closer_voters:
        # The likeliest experts are then chance neighbours, where every chain could linger.
        order, (theta,), _ = _start(data, family.fit(data, components=1, seed=settings.seed))
        for chain in range(1, settings.chains, 2):
            starts[chain] = order, [theta] * components, [1 / components] * components
    rows = informative_distinct(discounted(data)._core)

    def start(_: bool) -> _core.PosteriorChains:
        return _core.PosteriorChains.concentric(rows, settings.prior, starts, settings.seed)

    def build(consensus: list[Label], means: list[float]) -> ConcentricMallows:
        return family(consensus, means[:components], means[components:])

    run = sample(start, settings, data.n_items, tempered=None)
    return ConcentricPosterior._of_run(run, best, settings, build)


def _start(data: Rankings, fit: ConcentricFit) -> tuple[list[int], list[float], list[float]]:
    model = fit.model
    return model._order_in(data._items).tolist(), list(model.thetas), list(model.weights)

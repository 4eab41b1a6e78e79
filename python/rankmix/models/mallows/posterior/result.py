"""`Posterior`: draws of the consensus and the parameters, and how far to trust them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from rankmix._base.notes import Note
from rankmix._base.presented import Reported
from rankmix._base.types import Floats, Label
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import warn
from rankmix.fitting import findings
from rankmix.fitting.draws import Draws, central
from rankmix.fitting.fit import Fit
from rankmix.fitting.model import Model
from rankmix.models.mallows.posterior.chains import MAX_R_HAT, ChainDraws, Settings

SourceT = TypeVar("SourceT", bound=Source)

#: Fewer effective draws than this, or than a quarter of the draws, do not count as converged.
FEWEST_DRAWS = 100
#: The chains keep θ above 1e-130. A draw below this shows that they have cut off part of its law.
NEAR_FLOOR = 1e-120


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior(Draws, Reported):
    """The result of `Mallows.posterior`.

    Its `model` has the items in order of their mean place, and the parameters' means. Its
    `parameters` has ``name``, ``estimate`` (the mean), the central interval from ``low`` to
    ``high``, the effective sample size ``ess``, and the split ``r_hat``. It can stand wherever a
    bootstrap of its `fit` can: in ``summary``, ``report`` and ``plot.consensus``.

    Attributes
    ----------
    prior : tuple of float
        The shape and the rate of the Gamma prior on θ.
    converged : bool
        Whether every R-hat is at most 1.05, and every effective size at least 100, or a quarter of
        the draws if that is less.
    min_ess, max_r_hat : float
        The worst figures, of the parameters and every item's place.
    thinning : int
        How many sweeps each draw took.
    tempered : bool
        Whether the chains used parallel tempering.
    """

    model: Model
    prior: tuple[float, float]
    converged: bool
    min_ess: float
    max_r_hat: float
    thinning: int
    tempered: bool
    #: The parameters, at ``[chain, draw, parameter]``.
    _values: Floats
    _fit: Fit[Any]

    @classmethod
    def _of_run(
        cls,
        run: ChainDraws,
        fit: Fit[Any],
        settings: Settings,
        build: Callable[[list[Label], list[float]], Model],
        notes: Sequence[str] = (),
    ) -> Self:
        """Summarise draws that are coded by the data's items. `build` makes a model of means."""
        places = run.places.reshape(settings.draws, -1)
        order = np.argsort(places.sum(axis=0), kind="stable").astype(np.uint32)
        values = run.parameters.reshape(settings.draws, -1)
        model = build(fit.data._items.labels(order), values.mean(axis=0).tolist())
        low, high = central(np.sort(values, axis=0), settings.level)
        parameters = {
            "name": list(model.parameters()),
            "estimate": values.mean(axis=0),
            "low": low,
            "high": high,
            "ess": run.ess[: len(low)],
            "r_hat": run.r_hat[: len(low)],
        }
        min_ess, max_r_hat = float(run.ess.min()), float(run.r_hat.max())
        converged = max_r_hat <= MAX_R_HAT and min_ess >= min(FEWEST_DRAWS, settings.draws / 4)
        notes = [*notes, *_data_notes(fit)]
        thetas = values[:, [name.startswith("theta") for name in model.parameters()]]
        if thetas.min() < NEAR_FLOOR:
            notes.append(Note("prior-holds-theta", shape=settings.prior[0]))
            warn(notes[-1])
        if not converged:
            figures = {"r_hat": max_r_hat, "effective": min_ess, "draws": settings.draws}
            notes.insert(0, Note("chains-unmixed", disagree=max_r_hat > MAX_R_HAT, **figures))
            warn(notes[0])
        return cls(
            model=model,
            parameters=pl.DataFrame(parameters),
            level=settings.level,
            notes=tuple(notes),
            prior=settings.prior,
            converged=converged,
            min_ess=min_ess,
            max_r_hat=max_r_hat,
            thinning=run.thinning,
            tempered=run.is_tempered,
            _places=places[:, None, order],
            _values=run.parameters,
            _fit=fit,
        )

    @property
    def fit(self) -> Fit[Any]:
        """The maximum-likelihood fit to the same data."""
        return self._fit

    def places(self, *, component: int = 0) -> pl.DataFrame:
        """Return the table of `items`, which here has each item's ``mean_place`` too."""
        means = pl.Series("mean_place", self._of(component)[1].mean(axis=0) + 1)
        return super().places(component=component).insert_column(1, means)

    @property
    def draws(self) -> dict[str, Any]:
        """Each parameter at ``[chain, draw]``, and ``"place"`` at ``[chain, draw, item]``.

        Places count from 1, and items are in the order of `items`. ArviZ opens this as it is.
        """
        chains, length, _ = self._values.shape
        values = dict(zip(self.parameters["name"], np.moveaxis(self._values, 2, 0), strict=True))
        places = self._places.reshape(chains, length, -1).astype(np.int64) + 1
        return {name: value.copy() for name, value in values.items()} | {"place": places}

    def _findings(self) -> Iterator[object]:
        yield findings.Fitted(self.model, self._fit.data)
        # The order's plots draw a fit's model, which here is the mean and not the likeliest.
        yield findings.Order(self.model.consensus, replace(self._fit, model=self.model))
        yield self
        yield findings.DataRead(self._fit.data)

    def __repr__(self) -> str:
        state = "" if self.converged else ", not converged"
        return f"<Posterior about {self.model!r}: {len(self._places):,} draws{state}>"


def discounted(data: SourceT) -> SourceT | Rankings:
    """Divide the weights by the design effect of voters who give several rows.

    That is the variance of the items' total places over voters, against that over rows.
    """
    if not isinstance(data, Rankings) or (ids := data._facts.by_voter) is None or ids.size < 2:
        return data
    places, weights = data._core.rank_table().astype(np.float64), data.weights
    places = np.where(places > 0, places, (data.lengths[:, None] + 1 + data.n_items) / 2)
    places -= np.average(places, axis=0, weights=weights)
    totals = np.zeros((ids.size, data.n_items))
    np.add.at(totals, ids.index, weights[:, None] * places)
    over_rows = np.square(weights) @ np.square(places).sum(axis=1)
    effect = np.square(totals).sum() * ids.size / (ids.size - 1) / (over_rows or np.inf)
    return data._weighted(weights / max(effect, 1.0))


def _data_notes(fit: Fit[Any]) -> Iterator[str]:
    """Say where the data is not what the posterior takes it for: independent voters, counted."""
    data = fit.data
    if not fit.n_voters:
        yield Note("only-the-prior")
    if not isinstance(data, Rankings):
        return
    if data.is_survey:
        yield Note("survey-as-counts")
    if data._facts.by_voter is not None:
        yield Note("rows-discounted")

"""The posterior of one Mallows model, under any distance."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from rankmix import _core
from rankmix._base.types import Label
from rankmix.data.rankings import as_rankings
from rankmix.fitting.fit import Fit
from rankmix.models.mallows import metrics
from rankmix.models.mallows.posterior.chains import RUNGS, Settings, sample
from rankmix.models.mallows.posterior.result import Posterior, discounted

if TYPE_CHECKING:
    from rankmix.models.mallows.model import Mallows

#: Under these, far-apart orders can fit well with nothing good between them.
HAS_MODES = ("cayley", "hamming", "ulam")


def posterior(fit: Fit[Mallows], settings: Settings) -> Posterior:
    """See `Mallows.posterior`."""
    data, model, n = discounted(fit.data), fit.model, fit.data.n_items
    order = model._order_in(data._items)
    notes, tempered = [], False
    if model.metric == "kendall":
        shapes = data._fold(partial(_core.histogram, consensus=order))
        target = _core.Target.kendall(data._pairs, shapes)
    else:
        rows = as_rankings(data)
        likelihood = metrics.likelihood(model.metric, rows)
        target, notes = _core.Target.of(likelihood), list(metrics.notes(model.metric, rows))
        sweep = 2 * n * likelihood.cost(model.theta)
        tempered = model.metric in HAS_MODES and settings.can_afford(RUNGS * sweep * settings.draws)

    def start(is_tempered: bool) -> _core.PosteriorChains:
        best = order.tolist(), model.theta
        return _core.PosteriorChains.single(
            target, settings.prior, best, is_tempered, settings.chains, settings.seed
        )

    def build(consensus: list[Label], means: list[float]) -> Mallows:
        return type(model)(consensus, means[0], metric=model.metric)

    run = sample(start, settings, n, tempered=tempered)
    return Posterior._of_run(run, fit, settings, build, notes)

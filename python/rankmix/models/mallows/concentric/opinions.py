"""Noise or a second opinion: whether voters far from the consensus agree on something else."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rankmix import _core
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.data.units import counted_once
from rankmix.errors import quietly
from rankmix.fitting.em import FEWEST_VOTERS, count_distinct
from rankmix.fitting.model import Model
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.model import Mixture

if TYPE_CHECKING:
    from rankmix.models.mallows.concentric.fit import ConcentricFit

#: "Far better" is a BIC lower by this much, after the charge for each further consensus.
_MARGIN = 10.0
#: More rows than this are judged on a subsample of this many.
_ROWS = 50_000


def second_opinion(fit: ConcentricFit) -> MixtureFit | None:
    """Return the fit with free centres, if it explains the data far better than `fit`."""
    data, seed, count = fit.data, fit.options["seed"], max(len(fit.model.thetas), 2)
    # Even a perfect fit could not pay for another consensus of so many items.
    if -fit.single_log_likelihood < math.lgamma(data.n_items + 1):
        return None
    is_whole = isinstance(data, Rankings) and len(data) <= _ROWS
    rows = data if isinstance(data, Rankings) and is_whole else counted_once(data, _ROWS, seed)
    if fit.n_voters < FEWEST_VOTERS * count or count_distinct(rows, count)[0] < count:
        return None
    with quietly():
        free = Mixture.fit(rows, components=count, starts=8, seed=seed)
    if len({tuple(model.consensus) for model in free.model.components}) == 1:
        return None
    # The concentric model at its best is the rival, whichever method made `fit`.
    rival = fit if is_whole and fit.split is None else fit._by_likelihood(rows)
    if rival.bic - free.bic < _MARGIN:
        return None
    if is_whole:
        return free
    total = data._fold(partial(_log_likelihood, model=free.model, items=data._items))
    note = f"The groups were estimated from a subsample of {_ROWS:,} voters."
    return replace(free, data=data, log_likelihood=total, notes=(*free.notes, note), history=())


def _log_likelihood(batch: _core.Rankings, model: Model, items: Items) -> float:
    return model._log_likelihood(Rankings._wrap(batch, items))

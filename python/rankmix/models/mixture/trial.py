"""`Trial`: every explanation of some rankings, fitted to the same voters so that they compare."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.data.units import counted_once
from rankmix.fitting.em import MANY_ITEMS
from rankmix.fitting.fit import Fit
from rankmix.fitting.model import Model
from rankmix.models.mallows.model import Mallows
from rankmix.models.mixture.differences import groups_differ, memberships
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.model import Mixture
from rankmix.models.mixture.rivals import MARGIN, Rivals, worth_options
from rankmix.models.mixture.search import QUICK
from rankmix.models.mixture.unequal_noise import UnequalNoiseFit
from rankmix.models.mixture.voter_rows import VoterRows, are_mergeable
from rankmix.models.worth.model import PlackettLuce

#: Explanations are compared on this many rows. What so many cannot show is too small to matter.
_JUDGED_ROWS = 4_000
#: Groups are estimated again on all the rows, or on this many of a great many.
_WHOLE_ROWS = 100_000
_STARTS = 6
#: A group has at least this share of the voters, and this many.
_LEAST_SHARE, _LEAST_VOTERS = 0.05, 10


def some_voters(data: Source, rows: int, seed: int) -> VoterRows:
    """Return about this many rows of the data, each voter whole."""
    if not isinstance(data, Rankings) or (len(data) > _WHOLE_ROWS and are_mergeable(data)):
        data = counted_once(data, rows, seed)
    return VoterRows.of(data).subsample(rows, seed)


@dataclass(frozen=True)
class Trial:
    """The fits are made when they are first asked for."""

    data: Source
    seed: int
    #: The two-group fit of each family that has been tried, and the larger ones still to come.
    _two: dict[type[Model], MixtureFit | None] = field(default_factory=dict)
    _larger: dict[type[Model], Iterator[MixtureFit]] = field(default_factory=dict)

    @cached_property
    def voters(self) -> VoterRows:
        """Those on whom everything is judged."""
        return some_voters(self.data, _JUDGED_ROWS, self.seed)

    @cached_property
    def rivals(self) -> Rivals:
        """The simple populations."""
        return Rivals.of(self.voters)

    @cached_property
    def unequal_noise(self) -> UnequalNoiseFit:
        """One opinion, held at two strengths."""
        return UnequalNoiseFit.of(self.rivals.worths, self.voters.rows)

    @property
    def families(self) -> list[type[Model]]:
        """Those whose mixtures are worth a try."""
        if self.voters.total < 2 * _LEAST_VOTERS:
            return []
        # Each step of a Mallows mixture solves a Kemeny problem for each group.
        is_slow = self.data.n_items > MANY_ITEMS
        return [PlackettLuce] if is_slow or not self.rivals.mallows else [Mallows, PlackettLuce]

    def two_groups(self, family: type[Model]) -> MixtureFit | None:
        """Return the best mixture of two, or None if all the voters give one ranking."""
        if family not in self._two:
            rows = self.voters.rows
            options = {"seed": self.seed} | (worth_options(rows) if family is PlackettLuce else {})
            fits = Mixture._growing(rows, family, _STARTS, options, QUICK)
            self._two[family], self._larger[family] = next(islice(fits, 1, None), None), fits
        return self._two[family]

    def groups(
        self, family: type[Model], one_order: Fit[Any] | None, most: int
    ) -> MixtureFit | None:
        """Return up to `most` groups that differ, if they beat all that has one opinion.

        `one_order` is the concentric fit to these voters, where there can be one.
        """
        bic, fit = self.rivals.bic, self.two_groups(family)
        if fit is None or not self._are_groups(fit):
            return None
        if any(
            bic(rival) - bic(fit) < MARGIN for rival in (one_order, self.unequal_noise) if rival
        ):
            return None
        for larger in islice(self._larger[family], most - 2):
            if bic(fit) - bic(larger) < MARGIN or not self._are_groups(larger):
                break
            fit = larger
        return fit

    def _are_groups(self, fit: MixtureFit) -> bool:
        sizes = self.voters.sizes(memberships(fit, self.voters))
        # Soft memberships leave a group of exactly 10 a little short of it.
        is_large = min(fit.model.weights) >= _LEAST_SHARE and round(sizes.min()) >= _LEAST_VOTERS
        return is_large and groups_differ(fit, self.voters)

    def on_all(self, fit: MixtureFit) -> MixtureFit:
        """Carry groups over from the judged voters to all of the data."""
        data = self.data
        if isinstance(data, Rankings) and len(data) <= _WHOLE_ROWS:
            return fit._settled(data)
        fit = fit._settled(some_voters(data, _WHOLE_ROWS, self.seed).rows)
        if isinstance(data, Rankings):
            total = fit.model._log_likelihood(data)
        else:
            total = data._fold(partial(_log_likelihood, model=fit.model, items=data._items))
        note = f"The groups were estimated from a subsample of about {_WHOLE_ROWS:,} rows."
        return replace(fit, data=data, log_likelihood=total, notes=(*fit.notes, note), history=())


def _log_likelihood(batch: _core.Rankings, model: Model, items: Items) -> float:
    return model._log_likelihood(Rankings._wrap(batch, items))

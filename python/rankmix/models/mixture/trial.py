"""`Trial`: every explanation of some rankings, fitted to the same voters so that they compare."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.notes import Note
from rankmix._base.types import Floats
from rankmix.data.ballots import is_a_vote
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.data.units import counted_once
from rankmix.fitting.em import MANY_ITEMS
from rankmix.fitting.fit import Fit
from rankmix.fitting.model import Model
from rankmix.models.mallows.model import Mallows
from rankmix.models.mixture.differences import (
    contrast,
    groups_differ,
    groups_stand_apart,
    memberships,
)
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.model import Mixture
from rankmix.models.mixture.rivals import SEED, Case, Rivals, rescaled, worth_options
from rankmix.models.mixture.search import QUICK
from rankmix.models.mixture.unequal_noise import UnequalNoiseFit
from rankmix.models.mixture.voter_rows import VoterRows, are_mergeable
from rankmix.models.worth.model import PlackettLuce

#: Explanations are compared on this many rows. What so many cannot show is too small to matter.
JUDGED_ROWS = 4_000
#: Groups are estimated again on all the rows, or on this many of a great many.
_WHOLE_ROWS = 100_000
_STARTS = 6
#: Voters whose mean places correlate above this hold the same view.
_SAME_VIEW = 0.9
#: A group has at least this share of the voters, and this many.
_LEAST_SHARE, _LEAST_VOTERS = 0.05, 10


def some_voters(data: Source, rows: int) -> VoterRows:
    """Return about this many rows of the data, each voter whole."""
    if not isinstance(data, Rankings) or (len(data) > _WHOLE_ROWS and are_mergeable(data)):
        data = counted_once(data, rows, SEED)
    return VoterRows.of(data).subsample(rows, SEED)


def may_be_a_camp(voters: VoterRows, shares: Floats) -> bool:
    """Say whether the voters with these `shares` are enough for a group, and differ in view."""
    alike, weaker = contrast(voters, shares, 1 - shares)
    size = float(shares @ voters.weights)
    return (alike < _SAME_VIEW or not weaker) and round(size) >= _LEAST_VOTERS


class Division(NamedTuple):
    """What the search for groups found."""

    case: Case = Case.FAILS
    #: The groups, where the case holds.
    fit: MixtureFit | None = None
    #: The case for one more group than that.
    more: Case = Case.FAILS
    #: Whether two groups beat every simple population, and are only the ends of a range of tastes.
    is_smooth: bool = False


@dataclass(frozen=True)
class Trial:
    """The fits are made when they are first asked for."""

    data: Source
    #: The two-group fit of each family that has been tried, and the larger ones still to come.
    _two: dict[type[Model], MixtureFit | None] = field(default_factory=dict)
    _larger: dict[type[Model], Iterator[MixtureFit]] = field(default_factory=dict)

    @cached_property
    def voters(self) -> VoterRows:
        """Those on whom everything is judged."""
        return some_voters(self.data, JUDGED_ROWS).with_narrow_ties(SEED)

    @property
    def is_whole(self) -> bool:
        """Whether those are all the voters, as they answered."""
        is_small = isinstance(self.data, Rankings) and len(self.data) <= JUDGED_ROWS
        return is_small and not self.voters.had_ties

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
            own = worth_options(rows, self.voters.had_ties) if family is PlackettLuce else {}
            options = {"seed": SEED} | own
            fits = Mixture._growing(rows, family, _STARTS, options, QUICK)
            self._two[family], self._larger[family] = next(islice(fits, 1, None), None), fits
        return self._two[family]

    def division(
        self, families: list[type[Model]], one_order: Fit[Any] | None, most: int
    ) -> Division:
        """Find up to `most` groups that beat every single opinion, trying `families` in turn.

        `one_order` is the concentric fit to these voters, where there can be one.
        """
        found = Division()
        for family in families:
            if (fit := self.two_groups(family)) is None:
                continue
            rivals = filter(None, (one_order, self.unequal_noise))
            case = min(self.rivals.prefer(fit, rival) for rival in rivals)
            if not (case := case and min(case, self._differ(fit))):
                continue
            apart = self._stand_apart(fit)
            if min(case, apart) is Case.HOLDS:
                return self._grown(family, fit, most)
            is_smooth = found.is_smooth or case is Case.HOLDS
            found = Division(max(found.case, min(case, apart)), is_smooth=is_smooth)
        return found

    def _grown(self, family: type[Model], fit: MixtureFit, most: int) -> Division:
        for larger in islice(self._larger[family], most - 2):
            case = self.rivals.prefer(larger, fit)
            for test in (self._differ, self._stand_apart):
                case = case and min(case, test(larger))
            if case is not Case.HOLDS:
                return Division(Case.HOLDS, fit, case)
            fit = larger
        return Division(Case.HOLDS, fit)

    def _differ(self, fit: MixtureFit) -> Case:
        shares = memberships(fit, self.voters)
        sizes = self.voters.sizes(shares)
        # Soft memberships leave a group of exactly 10 a little short of it.
        is_large = min(fit.model.weights) >= _LEAST_SHARE and round(sizes.min()) >= _LEAST_VOTERS
        is_held = is_large and all(map(self._has_a_view, fit.model.components, shares))
        return groups_differ(fit, self.voters) if is_held else Case.FAILS

    def _has_a_view(self, model: Model, shares: Floats) -> bool:
        """Say whether a group's model gains twice as much over noise as one fitted to guesses."""
        voters, noise = self.voters, rescaled(self.rivals.worths.model, 0.0)
        gains = np.where(shares > 0, voters.log_probs(model) - voters.log_probs(noise), 0.0)
        listed = np.count_nonzero(voters.weighted(shares)._tally.listed >= 1)
        return bool(gains @ (shares * voters.weights) >= listed + 3)

    def _stand_apart(self, fit: MixtureFit) -> Case:
        # An electorate's blocs shade into each other, and are worth describing all the same.
        return Case.HOLDS if is_a_vote(self.data) else groups_stand_apart(fit, self.voters)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)

    def on_all(self, fit: MixtureFit) -> MixtureFit:
        """Carry groups over from the judged voters to all of the data."""
        data = self.data
        if isinstance(data, Rankings) and len(data) <= _WHOLE_ROWS:
            return fit._settled(data, QUICK)
        fit = fit._settled(some_voters(data, _WHOLE_ROWS).rows, QUICK)
        if isinstance(data, Rankings):
            total = fit.model._log_likelihood(data)
        else:
            total = data._fold(partial(_log_likelihood, model=fit.model, items=data._items))
        note = Note("groups-from-subsample", rows=_WHOLE_ROWS)
        return replace(fit, data=data, log_likelihood=total, notes=(*fit.notes, note), history=())


def _log_likelihood(batch: _core.Rankings, model: Model, items: Items) -> float:
    return model._log_likelihood(Rankings._wrap(batch, items))

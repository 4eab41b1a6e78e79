"""The data as a fit of worths sees it, and the requests that it cannot meet."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.types import Floats, Integers
from rankmix.data.features import FIRST
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import RankmixError, cure, either, some
from rankmix.models.worth.connectivity import Links
from rankmix.models.worth.counts import Counts, tallied
from rankmix.models.worth.law import Coefficients, Ties
from rankmix.models.worth.likelihood import width

#: A search starts from a log of tie odds no higher than this, where no sum overflows.
MAX_START = 30.0
#: Ties keep to one spot if this share do. It takes this many tied rows, or half of all, to tell.
ALIKE, TELLING = 0.9, 10
#: The untied places at each end of a row are counted up to this many.
ENDS = 6
#: A row costs Davidson's model its length times the sum of the sizes of tie. This sum is too dear.
DEAR_SIZES = 30


@dataclass(frozen=True, eq=False)
class Design:
    """Data, with the meaning of its ties and the terms to fit. Each summary is made once."""

    source: Source
    ties: Ties
    features: tuple[str, ...]
    item_worths: bool

    @cached_property
    def rows(self) -> Source:
        """Rows with the likelihood of the source's, which are quicker to pass over."""
        if not self.features:
            return tallied(self.source)
        if isinstance(self.source, Rankings):
            return self.source._with(self.source._core.select_features(list(self.features)))
        return self.source

    @cached_property
    def counts(self) -> Counts:
        """The counts of the items and the ties."""
        return self.rows._fold(partial(Counts.of, features=self.features))

    @cached_property
    def links(self) -> Links:
        """Which worths the data relates. Effects alone relate all the items that are listed."""
        if self.item_worths:
            return Links.of(self.rows, self.ties)
        labels = np.where(self.counts.listed > 0, 0, np.arange(1, self.source.n_items + 1))
        return Links(labels, labels)

    @cached_property
    def spreads(self) -> Floats:
        """How much each feature varies in a row."""
        if not self.features:
            return np.empty(0)
        return self.counts.feature_spreads(self.source._profile.total_weight)

    @property
    def null_law(self) -> Coefficients:
        """Equal worths and no effects, with odds that give about as many ties as the data has."""
        has_odds = self.ties == "davidson" and self.source._profile.has_ties
        groups, k = self.counts.groups if has_odds else {}, width(self.source)
        singles = groups.pop(1, 0.0) or sum(groups.values())
        log_odds = (
            math.log(count) - math.log(singles) + math.log(k) - math.log(math.comb(k, size))
            for size, count in groups.items()
        )
        held = tuple(min(log, MAX_START) for log in log_odds)
        log_worth = np.zeros(self.source.n_items if self.item_worths else 0)
        effects = (0.0,) * len(self.features)
        return Coefficients(log_worth, self.ties, tuple(groups), held, self.features, effects)

    def rows_listing(self) -> Floats | Integers:
        """Count the rows that list each item. A weight counts rows, unless it is a survey's."""
        counts = self.source._fold(_unweighted) if self.source.is_survey else self.counts.listed
        is_whole = counts.max() < 2**53 and (counts == np.rint(counts)).all()
        return counts.astype(np.int64) if is_whole else counts

    def log_worth(self, law: Coefficients) -> Floats:
        """Return each item's log-worth: its own, or else that of its typical features."""
        return law.log_worth if self.item_worths else law.effects @ self.typical_features

    @property
    def typical_features(self) -> Floats:
        """At ``[feature, item]``, the item's mean less the items' mean. Order is no item's own."""
        means, is_listed = self.counts.feature_means, self.counts.listed > 0
        is_own = np.array([name != FIRST for name in self.features])[:, None]
        return np.where(is_listed & is_own, means - means[:, is_listed].mean(1, keepdims=True), 0.0)


def default_ties(data: Source) -> Ties:
    """Say what the data's ties mean: outcomes (Davidson's), or orders that went unrecorded.

    A tie that is an outcome can fall anywhere in a row. One that the question made keeps to one
    spot: between the best and the worst of a screen, or after those who finished a race. Large
    ties, as among ratings on a short scale, are taken as unrecorded too.
    """
    profile = data._profile
    if not profile.has_ties or profile.longest < 3:
        return "davidson"
    spots = data._fold(partial(_core.tie_spots, size=ENDS + 1)).reshape(ENDS + 1, -1)
    tied, rows = spots.sum(), max(profile.voters, spots.sum())
    is_fixed = spots.ravel()[:-1].max() >= ALIKE * rows
    is_rest = spots[1:, :2].sum() >= ALIKE * tied and tied >= min(TELLING, rows / 2)
    if is_fixed or is_rest:
        return "unordered"
    sizes = data._fold(partial(Counts.of, features=())).groups
    return "unordered" if sum(sizes) > DEAR_SIZES else "davidson"


def _unweighted(batch: _core.Rankings) -> Floats:
    return np.bincount(batch.codes(), minlength=batch.n_items).astype(np.float64)


def feature_names(effects: object) -> tuple[str, ...]:
    """Check the names of the effects to fit. One may stand alone."""
    names = [effects] if isinstance(effects, str) else checks.sequence(effects, "effects", "names")
    for index, name in enumerate(names):
        if not isinstance(name, str):
            raise RankmixError(f"effects has {name!r:.80}; give the name of a feature, or 'first'")
        if name in names[:index]:
            raise RankmixError(cure("{effects} ") + f"names {name!r} twice; keep one of the two")
    return tuple(map(str, names))


def require_scorable(data: Source, ties: Ties, features: tuple[str, ...]) -> None:
    """Refuse rows to which these ties and effects give no meaning."""
    if ties == "half" and width(data) > 2:
        is_held = isinstance(data, Rankings) and data.unlisted == "unseen"
        row = f" (as in row {np.argmax(data.lengths > 2)})" if is_held else ""  # type: ignore[attr-defined]
        raise RankmixError(
            cure("{ties} is for pairs, ", ties="half")
            + f"but a row chooses among up to {width(data):,} items{row}; pass "
            + cure("{ties} or ", ties="davidson")
            + cure("{ties}", ties="unordered")
        )
    known = [*data.features, FIRST] if data._has_sides else data.features
    for name in features:
        if name == FIRST and name not in known:
            raise RankmixError(
                "the effect 'first' needs the order in which the items were shown; "
                + either("build the data with from_pairs or from_shown", "give a file of contests")
                + ", or leave the effect out"
            )
        if name not in known:
            offer = f"choose among {some(known, 10)}, or " if known else ""
            raise RankmixError(
                f"the data has no feature {name!r}; {offer}name its columns in "
                + cure("{features} when the data is read")
            )
    if features and data.unlisted == "below" and data._profile.shortest < data.n_items:
        raise RankmixError(
            f"the unlisted items of a top-k list have no {features[0]!r}; "
            + cure("list every item, or pass {unlisted} if they were not shown", unlisted="unseen")
        )

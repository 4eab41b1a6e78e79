"""Places and parameters, a row a draw, and the tables that follow from them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.presented import Presented
from rankmix._base.types import Codes, Floats
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import RankmixError
from rankmix.inference.juries import within_the_votes

if TYPE_CHECKING:
    from rankmix.fitting.fit import Fit
    from rankmix.fitting.model import Model

PARAMETERS = {"name": pl.String, "estimate": pl.Float64, "low": pl.Float64, "high": pl.Float64}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitEvidence(Presented):
    """What was worked out for one fit, and says nothing about another."""

    _fit: Fit[Any] | None = None

    @classmethod
    def _require(cls, given: object, fit: Fit[Any], name: str) -> None:
        """Refuse, as the argument `name`, anything but evidence on this model and this data."""
        if not isinstance(given, cls):
            raise RankmixError(f"{name} is {given!r:.80}; give the result of fit.{name}(...)")
        own = given._fit or fit
        models = (getattr(given, "model", own.model), given._fit and given._fit.model)
        if not is_same_data(own.data, fit.data) or fit.model not in models:
            raise RankmixError(f"{name} is of another fit; give the result of this fit.{name}(...)")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Draws(FitEvidence):
    """Orders and parameters that the data makes plausible.

    Attributes
    ----------
    model : Model or None
        The estimate that the intervals surround. A consensus rule has none.
    parameters : polars.DataFrame
        ``name``, ``estimate``, and the interval from ``low`` to ``high``.
    level : float
        The intervals' nominal coverage.
    notes : tuple of str
        Reasons for caution.
    """

    model: Model | None
    parameters: pl.DataFrame
    level: float
    notes: tuple[str, ...]
    #: At ``[draw, centre, i]``, the place from 0 of the i-th item of that centre's consensus.
    _places: Codes
    #: Each centre's consensus, where there is no model to give it.
    _orders: tuple[pl.Series, ...] = ()
    #: At ``[centre, i]``, that item's set, where no comparisons link one set with another.
    _linked: Codes | None = None
    #: The rankings, where they are too few for their resamples to show the doubt.
    _jury: Rankings | None = None

    @property
    def items(self) -> pl.DataFrame:
        """``item``, ``place``, ``place_low`` and ``place_high``, from 1, in consensus order."""
        return self.places()

    @property
    def order(self) -> pl.DataFrame:
        """The same table as `items`."""
        return self.places()

    def _of(self, component: int) -> tuple[pl.Series, Codes]:
        places = self._places[
            :, checks.integer(component, "component", 0, self._places.shape[1] - 1)
        ]
        if self.model is None:
            return self._orders[component], places
        centre = self.model._centres()[component]
        return centre._items.series.gather(centre._order), places

    def places(self, *, component: int = 0) -> pl.DataFrame:
        """Return the table of `items`, for any `component` of a mixture with free centres."""
        items, places = self._of(component)
        linked = None if self._linked is None else self._linked[component]
        table = pl.DataFrame({"item": items, **place_columns(places, self.level, linked)})
        return table if self._jury is None else within_the_votes(table, self._jury)[0]

    def precedence(self, *, component: int = 0) -> Floats:
        """Return how often item i comes before item j, at ``[i, j]`` in consensus order."""
        _, places = self._of(component)
        count, n = places.shape
        codes, lengths = np.tile(np.arange(n, dtype=np.uint32), count), np.full(count, n, np.uint32)
        orders = _core.Rankings(n, codes, lengths, places.astype(np.float64).ravel())
        return np.asarray(_core.pair_counts(orders).dense() / count)

    def top(self, t: int, *, component: int = 0) -> pl.DataFrame:
        """Return each ``item`` with the ``probability`` that it is among the first `t`."""
        items, places = self._of(component)
        t = checks.integer(t, "t", 1, len(items))
        return pl.DataFrame({"item": items, "probability": (places < t).mean(axis=0)})


def is_same_data(ours: Source, theirs: Source) -> bool:
    """Compare rankings by value. Of a scan, only the description can be compared."""
    are_held = isinstance(ours, Rankings) and isinstance(theirs, Rankings)
    return ours is theirs or (ours == theirs if are_held else ours.describe() == theirs.describe())


def checked_level(level: object) -> float:
    """Return the coverage of an interval, as given by a user."""
    if not 0 < (share := checks.number(level, "level", 0.0, 1.0)) < 1:
        raise RankmixError(f"level is {level!r}; give a share between 0 and 1, such as 0.95")
    return share


def place_columns(places: Any, level: float, linked: Any = None) -> dict[str, Any]:
    """Return ``place``, ``place_low`` and ``place_high``, from 1.

    `places` holds at ``[draw, i]`` the place from 0 of the item that is estimated to come i-th.
    With the number of each item's `linked` set, the items of the other sets may all come before
    it, or all after.
    """
    n, others = places.shape[1], 0
    estimate = np.arange(n)
    if linked is not None:
        _, sets, sizes = np.unique(linked, return_inverse=True, return_counts=True)
        by_set = np.argsort(np.argsort(sets * n + places, axis=1), axis=1)
        places, others = by_set - (np.cumsum(sizes) - sizes)[sets], n - sizes[sets]
    low, high = central(np.sort(places, axis=0), level)
    return {
        "place": estimate + 1,
        "place_low": np.minimum(low, estimate) + 1,
        "place_high": np.maximum(high + others, estimate) + 1,
    }


def central(ordered: Any, level: float) -> tuple[Any, Any]:
    """Return the ends of the middle `level` of sorted draws, rounded away from the middle."""
    outside = max(math.floor((1 - level) / 2 * (len(ordered) + 1) - 1 + 1e-9), 0)
    return ordered[outside], ordered[-1 - outside]

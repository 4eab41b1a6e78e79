"""`PlackettLuceFit`: fitted worths, effects and tie odds, with their errors."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import polars as pl

from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.types import Floats, Label
from rankmix.data.items import kind_of
from rankmix.errors import RankmixError, some, warn
from rankmix.fitting.draws import checked_level
from rankmix.fitting.findings import Order, Spread
from rankmix.fitting.fit import Fit
from rankmix.inference.clusters import Cluster, Covariance, cluster_of
from rankmix.models.worth import leaderboard as tables
from rankmix.models.worth.covariance import MAX_ERROR_ITEMS, FitCovariance
from rankmix.models.worth.design import Design
from rankmix.models.worth.findings import FirstChances, Leaderboard
from rankmix.models.worth.leaderboard import SCALES, Scale
from rankmix.models.worth.likelihood import width
from rankmix.models.worth.variances import worth_variances

if TYPE_CHECKING:
    from rankmix.models.worth.model import PlackettLuce

P_co = TypeVar("P_co", bound="PlackettLuce", covariant=True)

#: A summary gives errors unasked for up to this many items, and this many pairs of them in rows.
SUMMARY_ITEMS, SUMMARY_PAIRS = 2_000, 2e9


class PlackettLuceFit(Fit[P_co]):
    """The result of ``PlackettLuce.fit``: a `Fit` with a leaderboard, effects and their errors."""

    #: The scale and the unit in which the summary and the report give the leaderboard.
    _view: tuple[Scale, Cluster | None] = ("log", None)

    def leaderboard(
        self, *, scale: Scale = "log", cluster: Cluster | None = None, level: float = 0.95
    ) -> pl.DataFrame:
        """Return a row an item, best first, with its rating and its place and how sure they are.

        The columns are ``item``, ``rating``, ``standard_error``, the interval from ``low`` to
        ``high``, ``place``, its range from ``place_low`` to ``place_high``, and ``n_rows``, the
        rows that list the item. Ratings are adjusted for the effects. An item that no chain of
        comparisons links to the largest group has an infinite error, and no order against it.

        Parameters
        ----------
        scale : {"log", "elo"}
            Log-worths with mean 0, or 1000 + 400 / ln 10 times those.
        cluster : {"row", "voter", "task", ("voter", "task")}, optional
            The units that are independent. By default it is the fit's `cluster`.
        level : float
            The coverage of each interval and each range.

        Examples
        --------
        >>> from rankmix import PlackettLuce
        >>> fit = PlackettLuce.fit([["a", "b"]] * 30 + [["b", "a"]] * 10)
        >>> [round(value) for value in fit.leaderboard(scale="elo").row(0)[1:]]
        [1095, 32, 1033, 1157, 1, 1, 1, 40]
        """
        scale, level = checks.choice(scale, "scale", list(SCALES)), checked_level(level)
        if self.data.n_items <= MAX_ERROR_ITEMS:
            return self._ratings(self._covariance_by(cluster), scale, level)
        variances = worth_variances(self._precision, cluster_of(self.data, cluster))
        if variances is None:
            warn(
                f"errors of a scan or of top-k lists are limited to {MAX_ERROR_ITEMS:,} items, so "
                "the intervals are null"
            )
        order = self.model._order_in(self.data._items)
        return tables.ratings(self._precision, order, self._log_worth, variances, scale, level)

    def coefficients(self, *, cluster: Cluster | None = None, level: float = 0.95) -> pl.DataFrame:
        """Return the table of `effects`, after a row ``log_tie_odds[k]`` for each size of tie.

        `cluster` and `level` are as in `leaderboard`.
        """
        covariance = None if self._precision.law.is_plain else self._covariance_by(cluster)
        return tables.coefficients(self._precision, covariance, checked_level(level))

    @property
    def effects(self) -> pl.DataFrame:
        """A row an effect: ``name``, ``estimate``, ``standard_error``, ``low`` and ``high`` (95%).

        An estimate is the log-worth that one unit of the feature adds.
        """
        return self.coefficients().slice(len(self._precision.law.tie_sizes))

    @property
    def cluster(self) -> Cluster:
        """The default units: voters, tasks or both, as far as their ids repeat; else rows."""
        return cluster_of(self.data)

    @property
    def n_voters(self) -> float:
        """The weight of the rows that say anything, a drawn contest included: the size of `bic`."""
        tied = self._precision.design.counts.all_tied if self.model._counts_ties else 0.0
        return super().n_voters + tied

    def worths(
        self, reference: Label | None = None, *, cluster: Cluster | None = None
    ) -> pl.DataFrame:
        """Return a row an item, best first: ``item``, ``log_worth``, ``standard_error``, ``worth``.

        ``worth`` is the chance, under the model, that one voter who saw all the items and tied none
        would put the item first. The errors include the penalty, and take a pass over the data.
        By default they allow for few voters or tasks, so that 1.96 of them make a 95% interval.

        Parameters
        ----------
        reference : str or int, optional
            Measure the log-worths from this item's, so that each error is that of a difference.
            By default they are measured from their mean.
        cluster : str or tuple, optional
            As in `leaderboard`. With survey weights, a voter's rows are always one unit.

        Examples
        --------
        >>> from rankmix import PlackettLuce
        >>> fit = PlackettLuce.fit([["a", "b"], ["a", "b"], ["b", "a"]], penalty=0)
        >>> [round(value, 3) for value in fit.worths(reference="b").row(0)[1:]]
        [0.693, 1.225, 0.667]
        """
        log_worth, items = self._log_worth, self.data.items
        if reference is not None and (kind_of(reference) is None or reference not in items):
            raise RankmixError(f"reference is {reference!r}; give an item, such as {some(items)}")
        found = self._covariance(None if cluster == "row" and self.data.is_survey else cluster)
        of_items = tables.item_covariance(self._precision, found)
        covariance = of_items.for_errors
        stretch = of_items.stretch(0.95) if found.plain is None else np.ones(len(items))
        if reference is None:
            origin, own, shared = log_worth.mean(), covariance.mean(), covariance.mean(axis=0)
        else:
            code = items.index(reference)
            origin, own, shared = log_worth[code], covariance[code, code], covariance[code]
            stretch = np.maximum(stretch, stretch[code])
        variance = covariance.diagonal() + own - 2.0 * shared
        worth = np.exp(log_worth - log_worth.max())
        columns = {
            "item": self.data._items.series,
            "log_worth": log_worth - origin,
            "standard_error": np.sqrt(np.maximum(variance, 0.0)) * stretch,
            "worth": worth / worth.sum(),
        }
        return pl.DataFrame(columns).sort("log_worth", "item", descending=[True, False])

    def standard_errors(self, reference: Label | None = None) -> dict[Label, float]:
        """Return the standard error of each item's log-worth, measured as in `worths`."""
        return dict(self.worths(reference).select("item", "standard_error").iter_rows())

    @property
    def _log_worth(self) -> Floats:
        """The log-worths, by the data's codes."""
        return self.model._log_worth[self.model._items.codes_of(self.data._items)]

    @cached_property
    def _precision(self) -> FitCovariance:
        law, item_worths = self.model._law, self.model.item_worths
        design = Design(self.data, law.ties, law.features, item_worths)
        law = replace(law, log_worth=self._log_worth) if item_worths else law
        return FitCovariance(design, law, self.options["penalty"])

    def _covariance(self, cluster: Cluster | None) -> Covariance:
        found = self._precision.covariance(cluster_of(self.data, cluster))
        return found._replace(plain=None) if cluster is None else found

    def _covariance_by(self, cluster: Cluster | None) -> Covariance | None:
        cluster_of(self.data, cluster)
        is_within = len(self._precision.law.log_worth) <= MAX_ERROR_ITEMS
        return self._covariance(cluster) if is_within else None

    def _ratings(self, covariance: Covariance | None, scale: Scale, level: float) -> pl.DataFrame:
        covariance = covariance if self.data.n_items <= MAX_ERROR_ITEMS else None
        order = self.model._order_in(self.data._items)
        return tables.ratings(self._precision, order, self._log_worth, covariance, scale, level)

    def _viewed(self, scale: Scale, cluster: Cluster | None) -> Self:
        """Return the same fit, whose findings are on this scale and by this unit."""
        viewed = copy.copy(self)
        view = checks.choice(scale, "scale", list(SCALES)), cluster_of(self.data, cluster)
        vars(viewed).update(_view=view, _precision=self._precision)
        return viewed

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_precision"}

    @property
    def _is_contests(self) -> bool:
        """Whether the leaderboard stands in for the consensus and the voters' distances."""
        return self.data._profile.has_ties or bool(self.model.effects) or self.data._has_sides

    def _findings(self) -> Iterator[object]:
        replaced = (Order, Spread, FirstChances) if self._is_contests else ()
        return (finding for finding in super()._findings() if not isinstance(finding, replaced))

    def _particulars(self) -> Iterator[object]:
        worth = np.exp(self.model._log_worth - self.model._log_worth.max())
        best = self.model._order[:8]
        shares = zip(self.model._items.labels(best), worth[best] / worth.sum(), strict=True)
        yield FirstChances(dict(shares), len(worth))
        data, (scale, cluster) = self.data, self._view
        if not (self._is_contests or data._are_subsets or cluster):
            return
        unit, covariance = cluster_of(data, cluster), None
        pairs = len(data) * width(data) ** 2
        if cluster or (data.n_items <= SUMMARY_ITEMS and pairs <= SUMMARY_PAIRS):
            with suppress(RankmixError):  # The ratings stand, and `leaderboard` gives the reason.
                covariance = self._covariance_by(cluster)
        shared = tables.coefficients(self._precision, covariance, 0.95)
        yield Leaderboard(self, self._ratings(covariance, scale, 0.95), shared, scale, unit, 0.95)

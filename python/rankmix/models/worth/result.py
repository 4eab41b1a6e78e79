"""`PlackettLuceFit`: fitted worths with their standard errors."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Floats, Label
from rankmix.data.items import kind_of
from rankmix.errors import RankmixError, some
from rankmix.fitting.findings import FirstChances
from rankmix.fitting.fit import Fit
from rankmix.models.worth.likelihood import slope

if TYPE_CHECKING:
    from rankmix.models.worth.model import PlackettLuce

P_co = TypeVar("P_co", bound="PlackettLuce", covariant=True)

#: Standard errors invert a dense matrix, in a call that Ctrl-C cannot stop.
MAX_ERROR_ITEMS = 5_000


class PlackettLuceFit(Fit[P_co]):
    """The result of ``PlackettLuce.fit``: a `Fit` that also gives standard errors."""

    def worths(self, reference: Label | None = None) -> pl.DataFrame:
        """Return a row an item, best first: ``item``, ``log_worth``, ``standard_error``, ``worth``.

        ``worth`` is the chance of being ranked first. The errors come from the curvature of the
        objective, penalty included, and take one pass over the data.

        Parameters
        ----------
        reference : str or int, optional
            Measure the log-worths from this item's, so that each error is that of a difference.
            By default they are measured from their mean.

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
        covariance = self._covariance
        if reference is None:
            origin, own, shared = log_worth.mean(), covariance.mean(), covariance.mean(axis=0)
        else:
            code = items.index(reference)
            origin, own, shared = log_worth[code], covariance[code, code], covariance[code]
        variance = covariance.diagonal() + own - 2.0 * shared
        worth = np.exp(log_worth - log_worth.max())
        columns = {
            "item": self.data._items.series,
            "log_worth": log_worth - origin,
            "standard_error": np.sqrt(np.maximum(variance, 0.0)),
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
    def _covariance(self) -> Floats:
        """The covariance of the log-worths, measured from that of the best-known item."""
        n = self.data.n_items
        if n > MAX_ERROR_ITEMS:
            raise RankmixError(
                f"standard errors are limited to {MAX_ERROR_ITEMS:,} items, and there are {n:,}; "
                "use fit.bootstrap, or fit.model.log_worth for the worths alone"
            )
        _core.ensure_memory(40.0 * n * n, "the covariance of the log-worths")
        matrix = self.data._fold(partial(slope, log_worth=self._log_worth, full=True)).curvature
        if matrix.ndim == 1:
            raise RankmixError(
                "the log-worths are too far apart for standard errors; fit with a larger penalty"
            )
        matrix = matrix + self.options["penalty"] * (np.eye(n) - 1.0 / n)
        is_free = np.arange(n) != matrix.diagonal().argmax()
        free, covariance = np.ix_(is_free, is_free), np.zeros((n, n))
        try:
            covariance[free] = np.linalg.inv(matrix[free])
        except np.linalg.LinAlgError:
            raise RankmixError(
                "some worths are too loosely fixed for standard errors; fit with a larger penalty"
            ) from None
        return covariance

    def _particulars(self) -> Iterator[object]:
        worth = np.exp(self.model._log_worth - self.model._log_worth.max())
        best = self.model._order[:8]
        shares = zip(self.model._items.labels(best), worth[best] / worth.sum(), strict=True)
        yield FirstChances(dict(shares), len(worth))

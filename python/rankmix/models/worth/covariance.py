"""The covariance of the estimates: the inverse information, or a sandwich over independent units.

The sandwich is ``H⁻¹ (Σ g gᵀ) H⁻¹``, for the information H and each unit's summed gradient g.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats, Integers, Mask
from rankmix.data.facts import Grouping
from rankmix.data.rankings import Rankings
from rankmix.data.units import Unit
from rankmix.errors import RankmixError, cure
from rankmix.models.worth import linear
from rankmix.models.worth.connectivity import in_largest
from rankmix.models.worth.design import Design
from rankmix.models.worth.law import Law
from rankmix.models.worth.likelihood import ridge

#: Standard errors invert a dense matrix.
MAX_ERROR_ITEMS = 5_000
#: A parameter's gradients sum to 0 at the estimate, so those of fewer units show too little spread.
FEWEST_UNITS = 5
#: A unit whose gradient is under this, for rows of weight 1, does not bear on the parameter.
NEGLIGIBLE = 1e-9
#: An estimate rests on the penalty if that is this share of its information.
PENALTY_SHARE = 0.05


class Covariance(NamedTuple):
    """The covariance of a law's parameters, with the log-worths measured from any one origin."""

    matrix: Floats
    #: For each parameter, the clusters that bear on it. None if rows are the units.
    clusters: Floats | None = None

    def critical_values(self, level: float) -> Floats:
        """Return each interval's half-width in standard errors: Student's, if it has clusters."""
        if self.clusters is None:
            return np.full(len(self.matrix), -NormalDist().inv_cdf((1 - level) / 2))
        from scipy.special import stdtrit

        return np.asarray(-stdtrit(self.clusters - 1, (1 - level) / 2), np.float64)


@dataclass(frozen=True)
class Scores:
    """Each cluster's gradient, as a sparse table. It adds over batches."""

    ids: pl.Series
    #: Each entry's index in `ids`, its parameter and its value.
    table: tuple[Codes, Codes, Floats]
    size: int

    @classmethod
    def of(cls, batch: Rankings, law: Law, unit: Unit) -> Scores:
        """Summarise a batch."""
        ids = batch.voters if unit == "voter" or batch.tasks is None else batch.tasks
        groups = Grouping.of(ids)
        table = _core.unit_scores(law.select(batch._core), law, groups.index.astype(np.uint32))
        return cls(ids.gather(groups.firsts), table, len(law.vector))

    def __add__(self, other: Scores) -> Scores:
        ids = pl.concat([self.ids.to_frame(), other.ids.to_frame()], how="vertical_relaxed")[:, 0]
        groups = Grouping.of(ids)
        ours, theirs = self.table, other.table
        units = groups.index[np.append(ours[0], theirs[0] + len(self.ids))].astype(np.uint32)
        table = (units, np.append(ours[1], theirs[1]), np.append(ours[2], theirs[2]))
        return Scores(ids.gather(groups.firsts), _core.merge_scores(table, self.size), self.size)


def _row_squares(batch: _core.Rankings, law: Law, *, is_survey: bool) -> Floats:
    return _core.row_score_squares(law.select(batch), law, is_survey)


@dataclass(frozen=True, eq=False)
class Precision:
    """How well a design fixes the law that was fitted to it. Each pass is made once."""

    design: Design
    law: Law
    penalty: float
    _by_unit: dict[Unit, Covariance] = field(default_factory=dict)

    @cached_property
    def inverse(self) -> Floats:
        """The inverse of the penalised information, with the best-known item as the origin."""
        n = len(self.law.log_worth)
        if n > MAX_ERROR_ITEMS:
            raise RankmixError(
                f"standard errors are limited to {MAX_ERROR_ITEMS:,} items, and there are {n:,}; "
                "use fit.bootstrap, or fit.model.log_worth for the worths alone"
            )
        _core.ensure_memory(40.0 * n * n, "the covariance of the log-worths")
        matrix = self.design.rows._fold(partial(self.law.derivatives, full=True)).curvature
        advice = cure("for standard errors; fit with a larger {penalty}")
        if matrix.ndim == 1:
            raise RankmixError("the log-worths are too far apart " + advice)
        matrix[:n, :n] -= self.penalty / max(n, 1)
        matrix[np.diag_indices_from(matrix)] += ridge(self.law, self.penalty, self.design.spreads)
        origin = [matrix.diagonal()[:n].argmax()] if n else []
        matrix[origin], matrix[:, origin], matrix[origin, origin] = 0.0, 0.0, 1.0
        try:
            with np.errstate(all="ignore"):
                linear.invert(matrix)
        except np.linalg.LinAlgError:
            matrix[:] = np.nan
        if not (np.isfinite(matrix).all() and (matrix.diagonal() > 0).all()):
            raise RankmixError("some worths are too loosely fixed " + advice)
        matrix[origin, origin] = 0.0
        return matrix

    @property
    def scales(self) -> Floats:
        """The log-worth that a unit of each parameter is: for an effect, its feature's spread."""
        others = len(self.law.log_worth) + len(self.law.tie_sizes)
        return np.append(np.ones(others), self.design.spreads)

    def rests_on_penalty(self, variances: Floats) -> Mask:
        """Mark the parameters, with these variances in log-worths, that the data hardly fixes."""
        return variances > (max(1.0, PENALTY_SHARE / self.penalty) if self.penalty else np.inf)

    def covariance(self, unit: Unit) -> Covariance:
        """Return the covariance when these units are independent."""
        if unit not in self._by_unit:
            self._by_unit[unit] = self._of_rows() if unit == "row" else self._of_clusters(unit)
        return self._by_unit[unit]

    def _of_rows(self) -> Covariance:
        source, inverse = self.design.source, self.inverse
        is_likelihood = self.law.ties != "half" or not source._profile.has_ties
        if is_likelihood and not source.is_survey:
            return Covariance(inverse)
        rows = source if source.is_survey else self.design.rows
        squares = rows._fold(partial(_row_squares, law=self.law, is_survey=source.is_survey))
        is_rare, n = squares.diagonal() == 0, len(self.law.log_worth)
        is_rare[:n] |= self.design.counts.listed[:n] < FEWEST_UNITS
        return Covariance(self._sandwich(squares, is_rare))

    def _of_clusters(self, unit: Unit) -> Covariance:
        self.inverse  # noqa: B018 (it refuses too many items, before the pass)
        source = self.design.source
        scores = source._fold_rows(partial(Scores.of, law=self.law, unit=unit))
        _, parameters, gradients = scores.table
        fewest = min(FEWEST_UNITS, np.bincount(parameters, minlength=scores.size).max())
        if fewest < 2:
            raise RankmixError(
                f"errors by {unit} need items that several {unit}s compare, and there are none; "
                + cure("pass {cluster}", cluster="row")
            )
        floors = NEGLIGIBLE * source._profile.total_weight / len(source) * self.scales
        bearing = parameters[np.abs(gradients) > floors[parameters]]
        clusters = np.bincount(bearing, minlength=scores.size).astype(np.float64)
        matrix = self._sandwich(_core.score_squares(scores.table, scores.size), clusters < fewest)
        return Covariance(matrix, np.maximum(clusters, fewest))

    def _sandwich(self, squares: Floats, is_rare: Mask) -> Floats:
        """Wrap the squares, but leave nothing surer than the model where they cannot tell."""
        matrix = linear.product(linear.product(self.inverse, squares), self.inverse)
        ours, models = matrix.diagonal().copy(), self.inverse.diagonal().copy()
        is_doubtful = is_rare.copy()
        if len(self.law.log_worth):
            strong, weak = self.design.links
            for group in np.flatnonzero(np.bincount(weak) > 1):
                members = np.flatnonzero(weak == group)
                ours[members] = centred(matrix, members).diagonal()
                models[members] = centred(self.inverse, members).diagonal()
                is_doubtful[members] |= ~in_largest(strong[members])
        is_doubtful |= self.rests_on_penalty(models * self.scales**2)
        matrix[np.diag_indices_from(matrix)] += np.maximum(models - ours, 0.0) * is_doubtful
        return matrix


def centred(matrix: Floats, members: Integers) -> Floats:
    """Return the covariance of some log-worths, measured from their own mean."""
    block = matrix[np.ix_(members, members)]
    block -= block.mean(axis=0)
    block -= block.mean(axis=1, keepdims=True)
    return block

"""The covariance of fitted worths: the inverse information, and what shared units add to it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats, Integers, Mask
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure
from rankmix.inference.clusters import (
    BOTH,
    Cluster,
    Covariance,
    Excess,
    Scores,
    Table,
    centred,
    sandwich,
    ways_of,
)
from rankmix.models.worth.connectivity import in_largest
from rankmix.models.worth.design import Design
from rankmix.models.worth.law import Coefficients
from rankmix.models.worth.likelihood import ridge

#: Standard errors invert a dense matrix.
MAX_ERROR_ITEMS = 5_000
#: A parameter's gradients sum to 0 at the estimate, so those of fewer units show too little spread.
FEWEST_UNITS = 5
#: An estimate rests on the penalty if that is this share of its information.
PENALTY_SHARE = 0.05


def unit_scores(batch: Rankings, units: Codes, law: Coefficients) -> Table:
    """Return each unit's gradient, and about the diagonal of its information."""
    return _core.unit_scores(law.select(batch._core), law, units)


def _row_squares(batch: _core.Rankings, law: Coefficients, *, is_survey: bool) -> Floats:
    return _core.row_score_squares(law.select(batch), law, is_survey)


@dataclass(frozen=True, eq=False)
class FitCovariance:
    """How well a design fixes the law that was fitted to it. Each pass is made once."""

    design: Design
    law: Coefficients
    penalty: float
    _by_cluster: dict[Cluster, Covariance] = field(default_factory=dict)

    @cached_property
    def inverse(self) -> Floats:
        """The inverse of the penalised information, with the best-known item as the origin."""
        n = len(self.law.log_worth)
        if n > MAX_ERROR_ITEMS:
            raise RankmixError(
                f"standard errors are limited to {MAX_ERROR_ITEMS:,} items, and there are {n:,}; "
                "use fit.leaderboard, or fit.model.log_worth for the worths alone"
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
        inverse = _core.invert(matrix)
        if inverse is None or not np.isfinite(inverse).all():
            raise RankmixError("some worths are too loosely fixed " + advice)
        inverse[origin, origin] = 0.0
        return inverse

    @property
    def scales(self) -> Floats:
        """The log-worth that a unit of each parameter is: for an effect, its feature's spread."""
        others = len(self.law.log_worth) + len(self.law.tie_sizes)
        return np.append(np.ones(others), self.design.spreads)

    def rests_on_penalty(self, variances: Floats) -> Mask:
        """Mark the parameters, with these variances in log-worths, that the data hardly fixes."""
        return variances > (max(1.0, PENALTY_SHARE / self.penalty) if self.penalty else np.inf)

    def covariance(self, cluster: Cluster) -> Covariance:
        """Return the covariance when these units are independent."""
        if cluster not in self._by_cluster:
            found = self._of_rows() if cluster == "row" else self._of_units(cluster)
            self._by_cluster[cluster] = found
        return self._by_cluster[cluster]

    @cached_property
    def _linked(self) -> list[Integers]:
        """The sets of two or more items whose worths comparisons link."""
        weak = self.design.links.weak if len(self.law.log_worth) else np.empty(0, np.int64)
        return [np.flatnonzero(weak == group) for group in np.flatnonzero(np.bincount(weak) > 1)]

    def _of_rows(self) -> Covariance:
        """Take the sandwich only where the rows are no likelihood."""
        source, inverse = self.design.source, self.inverse
        is_likelihood = self.law.ties != "half" or not source._profile.has_ties
        if is_likelihood and not source.is_survey:
            return Covariance(inverse)
        rows = source if source.is_survey else self.design.rows
        squares = rows._fold(partial(_row_squares, law=self.law, is_survey=source.is_survey))
        is_rare, n = squares.diagonal() == 0, len(self.law.log_worth)
        is_rare[:n] |= self.design.counts.listed[:n] < FEWEST_UNITS
        return Covariance(self._floored(sandwich(inverse, squares), is_rare))

    def _floored(self, matrix: Floats, is_doubtful: Mask) -> Floats:
        """Leave nothing in a sandwich surer than the model, where its units cannot tell."""
        inverse = self.inverse
        ours, models = matrix.diagonal().copy(), inverse.diagonal().copy()
        for members in self._linked:
            ours[members] = centred(matrix, members).diagonal()
            models[members] = centred(inverse, members).diagonal()
            is_doubtful[members] |= ~in_largest(self.design.links.strong[members])
        is_doubtful |= self.rests_on_penalty(models * self.scales**2)
        matrix[np.diag_indices_from(matrix)] += np.maximum(models - ours, 0.0) * is_doubtful
        return matrix

    def _of_units(self, cluster: Cluster) -> Covariance:
        rows, score = self.covariance("row").matrix, partial(unit_scores, law=self.law)

        def measured(way: Cluster) -> tuple[Excess, Floats]:
            summarise = partial(Scores.of, cluster=way, score=score, size=len(rows))
            scores = self.design.source._fold_rows(summarise)
            plain = sandwich(self.inverse, scores.squares())
            is_survey = self.design.source.is_survey
            return Excess.of(scores, plain, rows, self._linked, is_survey=is_survey), plain

        if cluster == BOTH:
            excess = Excess.crossed(*(measured(way)[0] for way in (*ways_of(BOTH), BOTH)))
            return Covariance(rows + excess.matrix, excess.freedom)
        excess, plain = measured(cluster)
        plain = self._floored(plain, excess.n_units < FEWEST_UNITS)
        return Covariance(rows + excess.matrix, excess.freedom, plain)

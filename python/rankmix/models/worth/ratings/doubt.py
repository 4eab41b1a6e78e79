"""How sure the ratings and the effects are."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rankmix._base.caching import cached_property
from rankmix._base.types import Floats, Integers
from rankmix.inference.precision import ROUGH
from rankmix.models.worth.ratings.solve import Solver

#: An item helps to fix the origin in full unless its variance is this many times the median.
LOOSE = 4.0
FEWEST_DEGREES = 2.0


@dataclass(frozen=True, eq=False)
class Doubt:
    """The posterior of the *head*: each item's worth, and then the effects."""

    solver: Solver
    #: Which items fix the origin.
    present: np.ndarray | bool = True
    #: A variance of every worth that the parameters are too few to show.
    unseen: float = 0.0
    #: What a wider prior on the levels of barely linked groups adds to the worths, and a root of
    #: what it adds to their covariance.
    shift: Floats | float = 0.0
    levels: Floats | None = None

    @cached_property
    def _n(self) -> int:
        return self.solver.likelihood.sample.rows.n_items

    @cached_property
    def head(self) -> Integers:
        """The head's parameters."""
        likelihood = self.solver.likelihood
        return np.append(likelihood.parameters("item")[: self._n], likelihood.parameters("effects"))

    @cached_property
    def means(self) -> Floats:
        """The estimates, with the worths about 0."""
        means = self.solver.x[self.head]
        means[: self._n] -= means[: self._n].mean(where=self.present)
        means[: self._n] += self.shift
        return means

    @cached_property
    def _given_spreads(self) -> Floats:
        """The covariance matrix if the priors' variances were known, or else its diagonal."""
        present = np.broadcast_to(self.present, self._n)
        return self.solver.posterior.covariance(self.head, present / present.sum())

    @cached_property
    def _degrees(self) -> tuple[float, float]:
        """Satterthwaite's degrees of freedom of the ratings' variance, which few units make few.

        The second leaves out the doubt about the worths' own spread, as a test of them must.
        """
        solver, contrast = self.solver, np.zeros(len(self.solver.x))
        contrast[self.head[: self._n]] = self.means[: self._n] * self.present
        (moves,) = solver.posterior.solve(contrast[None], ROUGH)
        slopes = np.array(
            [replace(p, mean=0.0).squares(moves) / solver.variances[p.name] for p in solver.learned]
        )

        def degrees(variance: float, slopes: Floats) -> float:
            spread = slopes @ np.linalg.solve(solver.information, slopes)
            found = 2 * variance**2 / spread if spread > 0 else np.inf
            return float(np.clip(found, FEWEST_DEGREES, 1e9))

        variance, is_own = (moves * contrast).sum(), np.arange(len(slopes)) == 0
        return degrees(variance, slopes), degrees(variance - slopes[0], slopes * ~is_own)

    def stretch(self, level: float) -> float:
        """Return the factor on variances that makes a normal interval as wide as Student's."""
        from scipy.special import ndtri, stdtrit

        return float((stdtrit(self._degrees[0], (1 + level) / 2) / ndtri((1 + level) / 2)) ** 2)

    def covariance(self, level: float) -> Floats:
        """Return the covariance, or its diagonal, with the doubt about the priors' variances.

        Worths are measured from their mean, in which an item that is barely known counts little,
        or it would widen every other item's interval.
        """
        solver, n = self.solver, self._n
        moves = solver.moves(self.head)
        through = np.linalg.solve(solver.information, moves)
        unseen = self.unseen * (np.arange(len(self.head)) < n)
        if self._given_spreads.ndim == 1:
            variances: Floats = self._given_spreads + unseen + (moves * through).sum(axis=0)
            return variances * self.stretch(level)
        matrix = self._given_spreads + np.einsum("ai,aj", moves, through) + np.diag(unseen)
        if self.levels is not None:
            matrix[:n, :n] += np.einsum("ik,jk", self.levels, self.levels)
        present = np.broadcast_to(self.present, n)
        variances = _centred(matrix, present * 1.0).diagonal()[:n] + 1e-300
        shares = np.minimum(LOOSE * np.median(variances[present]) / variances, 1.0) * present
        return _centred(matrix, shares) * self.stretch(level)

    def without_effects(self) -> Floats:
        """Return about the worths that a fit with no effects would give."""
        n, sides = self._n, np.zeros((len(self.head) - self._n, len(self.solver.x)))
        sides[range(len(sides)), self.head[n:]] = 1.0
        columns = self.solver.posterior.solve(sides, ROUGH)[:, self.head].T
        return np.asarray(
            self.means[:n] - columns[:n] @ np.linalg.solve(columns[n:], self.means[n:])
        )


def _centred(matrix: Floats, shares: Floats) -> Floats:
    """Measure the leading parameters from their mean, in which each counts by its share."""
    n, shares, matrix = len(shares), shares / shares.sum(), matrix.copy()
    matrix[:n] -= np.einsum("i,ij->j", shares, matrix[:n])
    matrix[:, :n] -= np.einsum("ji,i->j", matrix[:, :n], shares)[:, None]
    return matrix

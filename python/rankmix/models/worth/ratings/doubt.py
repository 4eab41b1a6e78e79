"""How sure the ratings and the effects are, and whether the items differ at all."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rankmix._base.caching import cached_property
from rankmix._base.types import Floats, Integers
from rankmix.inference.precision import ROUGH, signs
from rankmix.models.worth.ratings.solve import PROBES, Solver

#: An item helps to fix the origin in full unless its variance is this many times the median.
LOOSE = 4.0
FEWEST_DEGREES = 2.0
#: The standard errors by which a voter plainly follows the worths, or reverses them.
PLAINLY = 2.5
#: A variance that few sets of worths exceed, and the level at which a learned one is rejected.
WIDE, MISFIT = 9.0, 0.002
#: So many items can show any misfit, so the variance must also be this many times that learned.
HIDDEN = 2.0
#: Only near rivals meet if a factor takes less than this share of the cube of the items.
CHAIN = 3e-3
#: The level at which gaps are smaller than chance leaves them, and the fewest that can show it.
SWISS, FEWEST_GAPS = 0.01, 8


@dataclass(frozen=True, eq=False)
class Doubt:
    """The posterior of the *head*: each item's worth, and then the effects."""

    solver: Solver
    #: Which items fix the origin.
    present: np.ndarray | bool = True
    #: A variance of every worth that the parameters are too few to show.
    unseen: float = 0.0
    #: Whether the rows look like a ladder's, and yet are too few to fix the gaps in one.
    is_false_ladder: bool = False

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
        moves = solver.moves()[:, self.head]
        through = np.linalg.solve(solver.information, moves)
        unseen = self.unseen * (np.arange(len(self.head)) < n)
        if self._given_spreads.ndim == 1:
            variances: Floats = self._given_spreads + unseen + (moves * through).sum(axis=0)
            return variances * self.stretch(level)
        matrix = self._given_spreads + np.einsum("ai,aj", moves, through) + np.diag(unseen)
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

    @cached_property
    def _directions(self) -> tuple[Floats, Floats]:
        """Along independent contrasts of the worths, the rows' own information and gradient."""
        n, matrix = self._n, self._given_spreads
        variances, worths = matrix[:n], self.solver.x[self.head[:n]]
        if matrix.ndim == 2:
            variances, axes = np.linalg.eigh(matrix[:n, :n])
            worths = np.einsum("i,ij->j", worths, axes)
        variances = np.maximum(variances, 1e-14 * variances.max())
        return np.maximum(
            1 / variances - 1 / self.solver.variances["item"], 0.0
        ), worths / variances

    def _tail(self, weights: Floats, spread: float) -> float:
        """Return the chance of as great a weighted sum of squared gradients, at this variance."""
        from scipy.special import fdtrc

        information, gradient = self._directions
        expected = weights * information * (1 + spread * information)
        if expected.sum() < 1e-9:
            return 1.0
        degrees = expected.sum() ** 2 / np.square(expected).sum()
        return float(
            fdtrc(degrees, self._degrees[1], (weights * gradient**2).sum() / expected.sum())
        )

    @cached_property
    def p_value(self) -> float:
        """The chance of such a gain in likelihood from the worths, if all the items were equal.

        Net wins would not do: where near rivals meet, every item wins about half of its rows.
        """
        weights = 1 / (self._directions[0] + 1 / self.solver.variances["item"])
        p_value = self._tail(self._alike if "item" in self.solver.floors else weights, 0.0)
        if not self.is_swiss:
            return p_value
        # However the pairs were chosen, luck gives a Bayes factor of k at most once in k times.
        return max(p_value, float(np.exp(-max(self._log_bayes_factor, 0.0))))

    @property
    def _log_bayes_factor(self) -> float:
        """Laplace's approximation, for the worths against equal items."""
        solver, own = self.solver, self.head[: self._n]
        level, variance = solver.x.copy(), solver.variances["item"]
        level[own] = 0.0
        fits = [solver.likelihood.gradient(x, 0 * solver.blur, x)[0] for x in (solver.x, level)]
        costs = solver.x[own] ** 2 / variance + np.log1p(variance * self._directions[0])
        return fits[0] - fits[1] - float(costs.sum()) / 2

    @cached_property
    def is_swiss(self) -> bool:
        """Whether the results so far chose the pairs, which makes a ladder of luck alone.

        It shows in gaps between rivals that are smaller than chance would leave or, after
        only a few rounds, in a false ladder.
        """
        from scipy.special import chdtr

        if self._is_long_chain:
            return False
        information, gradient = self._directions
        is_gap = information >= max(np.quantile(information, 0.2), 1e-9)
        sizes = gradient[is_gap] ** 2 / information[is_gap]
        are_pairs = int(self.solver.likelihood.sample.widths.max()) == 2
        are_small = len(sizes) >= FEWEST_GAPS and bool(chdtr(len(sizes), sizes.sum()) < SWISS)
        return are_pairs and (are_small or self.is_false_ladder)

    @property
    def _alike(self) -> Floats:
        """Weights under which every contrast counts alike, unless the rows say little of it."""
        return (self._directions[0] + 1 / WIDE) ** -2

    @cached_property
    def sides(self) -> tuple[float, float]:
        """How many voters plainly follow the worths, and how many plainly reverse them."""
        likelihood, x = self.solver.likelihood, self.solver.x.copy()
        own, voters = likelihood.parameters("sharpness"), likelihood.sample.voters
        if not len(own):
            return 0.0, 0.0
        x[own] = x[likelihood.parameters("voter")] = 0.0
        gradient = likelihood.gradient(x, self.solver.blur, x)[1]
        pattern, values, *_ = likelihood.information(x, self.solver.blur)
        margin = PLAINLY * np.sqrt(values[pattern.diagonal[own]] * voters.copies)
        following, reversing = np.array([gradient[own], -gradient[own]]) > margin
        return float(voters.copies[following].sum()), float(voters.copies[reversing].sum())

    def hidden_variance(self) -> float:
        """Return the worths' variance if it is plainly more than was learned, and else 0.

        Where only near rivals meet, what the rows measure best is the small gaps between them. The
        learned variance is then that of those gaps, and would flatten the ladder.
        """
        if self._is_long_chain:
            return self._hidden_in_a_chain()
        (information, gradient), weights = self._directions, self._alike
        if self.is_swiss or self._tail(weights, self.solver.variances["item"]) > MISFIT:
            return 0.0
        found = float(weights @ (gradient**2 - information) / (weights @ information**2))
        return found if found > HIDDEN * self.solver.variances["item"] else 0.0

    @property
    def _is_long_chain(self) -> bool:
        """Whether the items are too many for a covariance matrix, and only near rivals meet."""
        if self._given_spreads.ndim == 2 or self.solver.posterior.precision.roots:
            return False
        plan = self.solver.posterior.pattern.elimination
        return plan is not None and plan.work < CHAIN * self._n**3

    def _hidden_in_a_chain(self) -> float:
        """Estimate the same sums from a fit under a wide prior, and from random signs."""
        solver, own = self.solver, self.head[: self._n]
        learned, precision = solver.variances["item"], solver.posterior.precision
        if learned >= WIDE:
            return 0.0
        values, sides = precision.values.copy(), np.zeros((1 + PROBES, len(solver.x)))
        values[precision.pattern.diagonal[own]] -= 1 / learned - 1 / WIDE
        sides[:, own] = np.vstack(
            [(1 / learned - 1 / WIDE) * solver.x[own], signs(PROBES, len(own))]
        )
        solved = (
            precision._replace(values=values).normal(solver.posterior.fixed).solve(sides)[:, own]
        )
        shares, squares = (
            sides[1:, own] - solved[1:] / WIDE,
            np.square(solver.x[own] + solved[0]).sum(),
        )
        noise, scale = (shares * solved[1:]).sum() / PROBES, np.square(shares).sum() / PROBES
        # No direction adds more than a quarter of the wide variance to the noise.
        is_plain = squares - noise - HIDDEN * learned * scale > PLAINLY * np.sqrt(noise * WIDE / 2)
        return float((squares - noise) / scale) if is_plain else 0.0


def _centred(matrix: Floats, shares: Floats) -> Floats:
    """Measure the leading parameters from their mean, in which each counts by its share."""
    n, shares, matrix = len(shares), shares / shares.sum(), matrix.copy()
    matrix[:n] -= np.einsum("i,ij->j", shares, matrix[:n])
    matrix[:, :n] -= np.einsum("ji,i->j", matrix[:, :n], shares)[:, None]
    return matrix

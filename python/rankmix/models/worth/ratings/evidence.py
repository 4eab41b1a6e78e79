"""Whether the items differ at all, and whether the pairing hides or fakes an order."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rankmix._base.caching import cached_property
from rankmix._base.types import Floats
from rankmix.inference.precision import signs
from rankmix.models.worth.ratings.doubt import Doubt
from rankmix.models.worth.ratings.solve import PROBES

#: The standard errors by which a voter plainly follows the worths, or reverses them.
PLAINLY = 2.5
#: A variance that few sets of worths exceed, and the level at which a learned one is rejected.
WIDE, MISFIT = 9.0, 0.002
#: So many items can show any misfit, so the variance must also be this many times that learned.
HIDDEN = 2.0
#: Only near rivals meet if a factor takes less than this share of the cube of the items.
CHAIN = 3e-3
#: Groups seldom meet if a contrast keeps this share of what most keep of their items' information.
FAR = 0.15
#: The least information on each of their items, number of those, and variance of a level.
KNOWN, FEWEST_IN_GROUP, LEVEL = 2.0, 5, 1.0
#: The χ² of a level that luck can build on a ladder: at any size, and for each item.
LUCK, LUCK_AN_ITEM = 30.0, 0.3
#: The level at which gaps are smaller than chance leaves them, and the fewest that can show it.
SWISS, FEWEST_GAPS = 0.01, 8


@dataclass(frozen=True, eq=False)
class Evidence(Doubt):
    """A posterior, with the tests of its worths."""

    #: Whether the rows look like a ladder's, and yet are too few to fix the gaps in one.
    is_false_ladder: bool = False

    @cached_property
    def _axes(self) -> tuple[Floats, Floats | None]:
        """The variances of independent contrasts of the worths, and those if they are known."""
        n, matrix = self._n, self._given_spreads
        variances, axes = np.linalg.eigh(matrix[:n, :n]) if matrix.ndim == 2 else (matrix[:n], None)
        return np.maximum(variances, 1e-14 * variances.max()), axes

    @cached_property
    def _directions(self) -> tuple[Floats, Floats]:
        """Along those contrasts, the rows' own information and gradient."""
        (variances, axes), worths = self._axes, self.solver.x[self.head[: self._n]]
        worths = worths if axes is None else np.einsum("i,ij->j", worths, axes)
        information = np.maximum(1 / variances - 1 / self.solver.variances["item"], 0.0)
        return information, worths / variances

    def with_free_levels(self, *, is_plain: bool) -> Evidence:
        """Give a wide prior to the levels of groups that seldom meet, such as divisions.

        The learned variance is mostly that within the groups, and would pull their levels together.
        One Newton step undoes that. But results can build such groups too, as on a challenge
        ladder. So the step only widens the intervals, unless the levels are further apart than luck
        could build, or the order `is_plain` and rivals differ little.
        """
        (variances, axes), (information, gradient) = self._axes, self._directions
        if axes is None or self.solver.floors or self.is_swiss:
            return self
        prior = self.solver.variances["item"]
        own = self.solver.posterior.precision.diagonal(self.head[: self._n])
        own, sizes = np.einsum("i,ij", own - 1 / prior, axes**2), 1 / (axes**4).sum(axis=0)
        kept = information / np.maximum(own, 1e-9)
        is_far = (kept < FAR * np.median(kept)) & (own > KNOWN) & (sizes > FEWEST_IN_GROUP)
        is_far &= (information > 1e-6) & (information * prior < 1 / FAR)
        if not is_far.any():
            return self
        information, gradient, variances = (v[is_far] for v in (information, gradient, variances))
        shown = (gradient**2 - information) / information**2
        wide = 1 / (information + 1 / (prior + np.maximum(LEVEL * sizes[is_far], shown)))
        shift = np.einsum("ik,k", axes[:, is_far], gradient * (wide - variances))
        levels, shift = axes[:, is_far] * np.sqrt(wide - variances), shift - shift.mean()
        plainest = (gradient**2 / (information * (1 + prior * information))).max()
        if plainest > max(LUCK, LUCK_AN_ITEM * self._n) or (is_plain and prior < LEVEL / 2):
            return replace(self, shift=shift, levels=levels)
        return replace(self, levels=np.c_[levels, shift])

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
        is_gap = information >= max(
            min(np.quantile(information, 0.2), np.median(information) / 2), 1e-9
        )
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
        information = likelihood.information(x, self.solver.blur).diagonal(own)
        margin = PLAINLY * np.sqrt(information * voters.copies)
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

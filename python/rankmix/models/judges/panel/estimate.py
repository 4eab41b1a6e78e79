"""Each voter's θ: the posterior mode with the tasks' orders summed out.

The θs are drawn from a Student t law whose centre and scale are estimated with them. That shrinks
voters with few tasks towards the rest, and its tails leave a well-attested outlier alone.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np

from rankmix import _core
from rankmix._base.progress import Bar
from rankmix._base.types import Floats

MAX_STEPS = 200
#: Sweeps of a sampled task's chain for a step. Rough ones do while a step is `FAR` standard errors.
SWEEPS, ROUGH_SWEEPS, FAR = 200, 30, 3.0
#: The degrees of freedom of the population's law.
FREEDOM = 4.0
#: Before any data, the centre is normal with this mean and variance. Reversing every order and
#: every θ changes no likelihood, so it takes this to say that voters are right more than wrong.
CENTRE, CENTRE_VARIANCE = 0.5, 1.0
#: Before any data, the scale is as if this many voters had been seen at this distance.
SCALE_VOTERS, SCALE = 2.0, 0.5


class Curvature:
    """The log-likelihood's gradient and information matrix at one θ."""

    def __init__(self, panel: _core.PanelLikelihood, thetas: Floats, sweeps: int = SWEEPS) -> None:
        from scipy.sparse import csr_array

        self.gradient, self.complete, missing, shared = panel.derivatives(thetas, sweeps)
        half = csr_array(shared, shape=(len(thetas), len(thetas)))
        self.diagonal = self.complete - missing
        self.off_diagonal = -(half + half.T)

    def steadied(self, sweeps: Floats) -> Curvature:
        """Raise each voter's information to the error of an estimate from so many `sweeps`.

        Where the others can hardly check a voter, as beside large ties or on long lists, it is a
        small difference of two large numbers. Noise would take it to 0, and the step far away.
        """
        steady = copy(self)
        steady.diagonal = np.maximum(self.diagonal, 2 * self.complete / np.sqrt(sweeps))
        return steady


@dataclass
class Population:
    """The voters' law, as the normal prior that it amounts to for each of them."""

    variance: float
    precisions: Floats

    def centre(self, thetas: Floats) -> float:
        """Return the most probable centre."""
        return float(((self.precisions * thetas).sum() + CENTRE / CENTRE_VARIANCE) / self.total)

    @property
    def total(self) -> float:
        """The precision of the centre."""
        return float(self.precisions.sum() + 1 / CENTRE_VARIANCE)

    def is_upright(self, thetas: Floats) -> bool:
        """Whether the typical voter beats chance or, if they are at chance, the sharpest do."""
        centre = self.centre(thetas)
        return bool((centre if centre**2 * self.total > 4 else (thetas**3).sum()) >= 0)

    def refit(self, thetas: Floats, at: Curvature) -> Population:
        """Update the scale by EM, taking each voter's log-likelihood as a parabola."""
        centre, information = self.centre(thetas), np.maximum(at.diagonal, 0.0)
        pull = information * (thetas - centre) + at.gradient
        variance, precisions = self.variance, self.precisions
        for _ in range(20):
            uncertainty = 1 / (information + precisions)
            # A parabola is trusted only near where it was taken, or a flat one would run away.
            move = _within(
                pull * uncertainty - (thetas - centre), (at.complete + precisions) ** -0.5
            )
            squares = (thetas - centre + move) ** 2 + uncertainty
            weights = (FREEDOM + 1) / (FREEDOM + squares / variance)
            spread = float((weights * squares).sum()) + SCALE_VOTERS * SCALE**2
            variance = spread / (len(thetas) + SCALE_VOTERS)
            precisions = weights / variance
        return Population(variance, precisions)


def _within(values: Floats, size: Floats) -> Floats:
    return np.clip(values, -size, size)


@dataclass
class PanelEstimate:
    """Where the search ended."""

    thetas: Floats
    population: Population
    curvature: Curvature
    converged: bool

    @property
    def variances(self) -> Floats:
        """Each θ's posterior variance, were the others known."""
        return 1 / (np.maximum(self.curvature.diagonal, 0.0) + self.population.precisions)


def _newton_step(thetas: Floats, at: Curvature, population: Population) -> Floats:
    """Solve for Newton's step by conjugate gradients, whose first direction is EM's step.

    Where the posterior is not concave, the search stops short (Steihaug 1983).
    """
    prior = population.precisions
    residual = at.gradient - prior * (thetas - population.centre(thetas))
    step, direction = np.zeros_like(thetas), residual / (at.complete + prior)
    size = first = float((residual * direction).sum())
    for _ in range(100):
        if size <= 1e-10 * first:
            break
        image = (at.diagonal + prior) * direction + at.off_diagonal @ direction
        image -= prior * (prior * direction).sum() / population.total
        bend = float((direction * image).sum())
        if bend <= 0:
            return step + 4 * direction
        step, residual = step + size / bend * direction, residual - size / bend * image
        scaled = residual / (at.complete + prior)
        size, last = float((residual * scaled).sum()), size
        direction = scaled + size / last * direction
    return step


def estimate(
    panel: _core.PanelLikelihood, typical_items: float, bar: Bar, *, is_exact: bool
) -> PanelEstimate:
    """Find the θs by Newton's method, within limits that tighten where a step turns back."""
    tasks = np.maximum(panel.shared_tasks(), 1.0)
    count, sweeps = len(tasks), SWEEPS if is_exact else ROUGH_SWEEPS
    unit = min(CENTRE, 2.5 / typical_items)
    thetas, trust, last = np.full(count, unit), np.ones(count), np.zeros(count)
    population = Population(SCALE**2, np.full(count, SCALE**-2))
    is_mirrored = False
    for steps in range(MAX_STEPS):
        bar(steps, steps + 5)
        at = Curvature(panel, thetas, sweeps)
        steady = at if is_exact else at.steadied(SWEEPS * tasks)
        population = population.refit(thetas, steady)
        step = _newton_step(thetas, steady, population)
        in_errors = np.abs(step) * np.sqrt(np.maximum(steady.diagonal, 0.0) + population.precisions)
        # A chain's noise keeps steps at a tenth of a standard error or so.
        is_near = in_errors.max() < (1e-3 if is_exact else 1.0) and np.mean(in_errors**2) < 0.2**2
        if sweeps < SWEEPS:
            sweeps = sweeps if in_errors.max() > FAR and steps < MAX_STEPS // 10 else SWEEPS
        elif is_near:
            if is_mirrored or population.is_upright(thetas):
                return PanelEstimate(thetas + step, population, at, converged=True)
            # The mirror image is as likely, and the prior prefers it.
            thetas, is_mirrored = -thetas, True
            continue
        trust = np.where(step * last < 0, trust / 2, np.minimum(trust * 1.5, 1.0))
        last = _within(step, trust * np.minimum(np.abs(thetas) + unit, 2.0) / 2)
        thetas = thetas + last
    return PanelEstimate(thetas, population, at, converged=False)

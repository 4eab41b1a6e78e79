"""Maximum likelihood with gradients from MCMC: damped Newton steps, and then their average.

Averaging the iterates (Polyak & Juditsky 1992) pools every draw of a round, so the noise that is
left does not depend on how well the curvature was estimated.
"""

from __future__ import annotations

import math

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats
from rankmix.models.sorting.families import Family
from rankmix.models.sorting.likelihood import SortingLikelihood, SortingOptimum

FEWEST_CHAINS, MOST_CHAINS = 4, 16
WARMUP = 15
#: The longest step, in standard deviations of the change that it makes to a log-probability.
RADIUS = 2.0
MAX_APPROACH_STEPS = 80
STEPS_IN_ROUND = 12
MAX_ROUNDS = 6
#: In a round the law hardly moves, so only one step in this many estimates its curvature anew.
LEARNING_EVERY = 4
#: The most independent draws that one sweep's counts are taken to be worth.
MAX_WORTH = 12


class Simulation:
    """Noisy counts of the data and of a law. The chains that complete top-k lists live on."""

    def __init__(self, likelihood: SortingLikelihood, seed: int) -> None:
        self.likelihood = likelihood
        self.rng = np.random.default_rng(seed)
        self.states: _core.Rankings | None = None

    def _seed(self) -> int:
        return int(self.rng.integers(2**63))

    def observed(self, law: _core.SortingDistribution, sweeps: int) -> Floats:
        """Estimate the data's mean counts."""
        lists = self.likelihood.lists
        if lists is None:
            return self.likelihood.counts
        self.states, counts = law.complete(lists, self.states, sweeps, self._seed())
        return self.likelihood.counts + counts

    def expected(self, law: _core.SortingDistribution, count: int) -> tuple[_core.Rankings, Floats]:
        """Draw about `count` rankings, and estimate the law's mean counts on the way."""
        chains = min(max(count // (8 * WARMUP), FEWEST_CHAINS), MOST_CHAINS)
        return law.mean_counts(chains, count // chains, WARMUP, self._seed())


class Climber:
    """The state of a search."""

    def __init__(self, simulation: Simulation, family: Family, start: Floats) -> None:
        self.simulation, self.family, self.parameters = simulation, family, start
        self.velocity = np.zeros(family.size)
        self.curvature = np.zeros((0, 0))
        #: The draws that give a usable curvature. Steps on fewer pool theirs for longer.
        self.few = max(1024, 4 * family.size)

    def solve(self, gradient: Floats) -> Floats:
        """Return Newton's step.

        Adding the gradient's size to the curvature keeps the step of a rarely reversed pair, whose
        likelihood is far from quadratic, at about 1. The products avoid BLAS, whose threads
        would fight the chains' for the cores.
        """
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import LinearOperator, cg

        def times(vector: Floats) -> Floats:
            return _core.product(self.curvature, vector[:, None])[:, 0] + damping * vector

        damping = abs(gradient)
        damped = LinearOperator(self.curvature.shape, times, dtype=np.float64)
        scaling = diags_array(1 / (self.curvature.diagonal() + damping))
        return np.array(cg(damped, gradient, rtol=1e-3, maxiter=300, M=scaling)[0], np.float64)

    def step(self, count: int, gain: float, *, learns: bool = True) -> tuple[Floats, float]:
        """Take a step on `count` draws. Return the gradient, and the full step's squared length."""
        likelihood, family = self.simulation.likelihood, self.family
        law = likelihood.law(family.scores(self.parameters))
        draws, expected = self.simulation.expected(law, count)
        excess = self.simulation.observed(law, count) - likelihood.share * expected
        gradient = family.gradient(self.parameters, excess) - likelihood.ridge * self.parameters

        if not self.curvature.size:
            self.curvature = likelihood.curvature(family, law, draws)
        elif learns:
            fresh = likelihood.curvature(family, law, draws)
            self.curvature += min(count / self.few, 1) / 2 * (fresh - self.curvature)
        step = self.solve(gradient)
        length = float(gradient @ step)
        # The curvature is that of complete rankings, which makes steps on top-k lists too short.
        momentum = 0.93 * math.sqrt(likelihood.missing)
        self.velocity = momentum * self.velocity + gain * step / max(math.sqrt(length) / RADIUS, 1)
        self.parameters = self.parameters + self.velocity
        return gradient, length


def maximise(simulation: Simulation, family: Family, start: Floats) -> SortingOptimum:
    """Climb until the gradient is mere noise, then average rounds until one shows no drift."""
    climber, likelihood = Climber(simulation, family, start), simulation.likelihood
    few, lengths = climber.few, []
    # The completions of top-k lists add their own noise, which longer rounds make up for.
    steps = round(STEPS_IN_ROUND * (1 + 2 * likelihood.missing))
    for _ in range(MAX_APPROACH_STEPS):
        if climber.step(few // 2, 0.8)[1] < 4 * family.size / few + 0.05:
            break
    for _ in range(steps - STEPS_IN_ROUND + 4):
        lengths.append(climber.step(few // 4, 0.6)[1] * (few // 4))
    # Steps on independent draws would have at least the numerator's length.
    worth = family.size * (1 + likelihood.missing) / (np.mean(lengths[-3:]) + 10)
    count = max(few, draws_for_a_step(likelihood, family.size))
    sweeps = int(count / np.clip(worth, 1, MAX_WORTH))
    for _ in range(MAX_ROUNDS):
        gradient, mean = np.zeros((2, family.size))
        for step in range(steps):
            gradient += climber.step(sweeps, 0.6, learns=step % LEARNING_EVERY == 0)[0] / steps
            mean += climber.parameters / steps
        # What the draws and the completions alone would put into the mean gradient of a round.
        noise = (family.size + 2) / (count * STEPS_IN_ROUND)
        if gradient @ climber.solve(gradient) < noise:
            return SortingOptimum(mean, True)
    return SortingOptimum(mean, False)


def draws_for_a_step(likelihood: SortingLikelihood, size: int) -> int:
    """Return enough draws to lose under ½ in log-likelihood, if they take under 0.1 s or so.

    A round of M draws in all loses about ``voters * size / (2 M)``.
    """
    wanted = likelihood.voters * (size + 20) * (1 + 4 * likelihood.missing) / STEPS_IN_ROUND
    return int(min(wanted, 32_768, 2e8 / likelihood.n**3))

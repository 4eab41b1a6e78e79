"""Draws by MCMC, with the figures that say whether to trust them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rankmix import _core
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.errors import warn

Moves: TypeAlias = Literal["insertion", "adjacent", "mallows"]

#: Fewer draws from a chain than this say too little about how it mixes.
MIN_DRAWS = 200
PILOT_CHAINS = 8
#: The correlation between successive draws that the default thinning aims for, and its limit.
TARGET_CORRELATION = 0.05
MAX_THIN = 100

MAX_R_HAT = 1.05
MIN_EFFICIENCY = 0.25
MIN_ACCEPTANCE = 0.01


@dataclass(frozen=True, repr=False)
class Chains:
    """Draws by MCMC, from ``model.mcmc``, and their diagnostics.

    The effective size and R-hat are the worst among those of each item's place and of the
    ranking's log-probability.

    Attributes
    ----------
    rankings : Rankings
        The draws. Row i comes from chain ``i % chains``.
    acceptance_rate : float
        The share of moves that changed the ranking.
    effective_size : float
        How many independent draws would be worth as much. It is at most the number of draws.
    r_hat : float
        The spread across the chains' halves over the spread within them: near 1 if they agree.
    chains, warmup, thin : int
        The number of chains, and the sweeps that each made before its first draw and for each draw.
    problems : tuple of str
        Each diagnostic that is poor.
    """

    rankings: Rankings
    acceptance_rate: float
    effective_size: float
    r_hat: float
    chains: int
    warmup: int
    thin: int
    problems: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Chains: {' '.join(self.rankings.notes)}>"


class Kernel(NamedTuple):
    """A law and the moves that explore it."""

    law: _core.SortingDistribution
    moves: Moves
    proposal_theta: float

    def run(
        self, chains: int, draws: int, warmup: int, thin: int, seed: int
    ) -> tuple[_core.Rankings, float]:
        """Return each chain's draws in turn, and the acceptance rate."""
        return self.law.run_chains(
            chains, draws, warmup, thin, seed, self.moves, self.proposal_theta
        )

    def thinning(self, seed: int) -> int:
        """Return the sweeps after which a pilot run has all but forgotten its state."""
        thin = 1
        while True:
            pilot, _ = self.run(PILOT_CHAINS, MIN_DRAWS // 2, 20 * thin, thin, seed ^ 2**63)
            efficiency, _ = self.law.diagnose(pilot, PILOT_CHAINS)
            # The correlation of an autoregressive series with that efficiency.
            correlation = max((1 - efficiency) / (1 + efficiency), TARGET_CORRELATION)
            needed = math.ceil(thin * math.log(TARGET_CORRELATION) / math.log(correlation))
            # A short pilot cannot measure a long memory, so a slow chain gets a longer one.
            if efficiency > 0.1 or needed >= MAX_THIN:
                return min(needed, MAX_THIN)
            thin *= 4


def draw(
    kernel: Kernel,
    items: Items,
    shape: tuple[int, int],
    seed: int,
    chains: int | None = None,
    warmup: int | None = None,
    thin: int | None = None,
) -> Chains:
    """Run chains for `shape` = (m, k) top-k lists, and warn if they have not mixed."""
    m, k = shape
    chains = chains or min(max(m // 4096, 8), 64)
    thin = thin or kernel.thinning(seed)
    warmup = 25 * thin if warmup is None else warmup
    length = max(-(-m // chains), MIN_DRAWS)
    draws, acceptance = kernel.run(chains, length, warmup, thin, seed)
    efficiency, r_hat = kernel.law.diagnose(draws, chains)
    step, chain = np.divmod(np.arange(m), chains)
    lists = draws.take(chain * length + step)

    # An insertion is drawn from its exact law, so one that changes nothing has not failed.
    is_stuck = kernel.moves == "mallows" and acceptance < MIN_ACCEPTANCE
    checks = {
        f"R-hat is {r_hat:.3g}": r_hat > MAX_R_HAT,
        f"the effective sample size is {efficiency:.1%} of the draws": efficiency < MIN_EFFICIENCY,
        f"the acceptance rate is {acceptance:.2%}": is_stuck,
    }
    problems = tuple(problem for problem, is_poor in checks.items() if is_poor)
    notes = [
        f"{m:,} drawn by MCMC in {chains} chains: effective sample size {efficiency * m:,.0f}, "
        f"R-hat {r_hat:.3f}, acceptance rate {acceptance:.2f}."
    ]
    if problems:
        cure = "raise thin= and warmup= in model.mcmc"
        if kernel.moves != "insertion":
            cure += ', or use moves="insertion"'
        notes.append(f"The chains have not mixed well: {', and '.join(problems)}; {cure}.")
        warn(notes[-1])
    rankings = Rankings._wrap(lists.top(k) if k < len(items) else lists, items, notes=notes)
    return Chains(rankings, acceptance, efficiency * m, r_hat, chains, warmup, thin, problems)

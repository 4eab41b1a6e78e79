"""Whether there really are experts, or one population could have produced the mixture's gain.

BIC alone is fooled by chance neighbours, because the mixture also chooses its consensus freely.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from operator import add

import numpy as np

from rankmix import _core
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.data.units import one_row_a_voter

#: The observed gain must beat up to this many from one population: a test at the 2.5% level.
_SIMULATIONS = 39
#: More voters than this are simulated by this many. Fewer voters are easier to overfit, so the
#: test errs towards finding no experts.
_SIMULATED_VOTERS = 5_000
_FOLDS = 5


def is_more_than_chance(
    data: Source, bic_gain: float, gain: float, refit: Callable[[Rankings], float], seed: int
) -> bool:
    """Judge a mixture's `gain` in log-likelihood over one Mallows model.

    A BIC gain above 2 ln n!, the price of a freely chosen consensus, settles it. Below that, the
    gain must beat what `refit` finds in every sample from one population with the data's shapes.
    """
    if bic_gain <= 0:
        return False
    if bic_gain > 2 * math.lgamma(data.n_items + 1):
        return True
    rng = np.random.default_rng(seed)
    voters = one_row_a_voter(data, _SIMULATED_VOTERS, seed)._core
    theta = _held_out_theta(voters, rng)
    order, longest = _core.pair_counts(voters).borda(), voters.length_range()[1]
    gains: list[float] = []
    for draw in rng.integers(2**63, size=_SIMULATIONS).tolist():
        sample = _core.mallows_sample(order, [theta], [1.0], len(voters), longest, draw)
        gains.append(refit(Rankings._wrap(sample.shaped_like(voters), data._items)))
        if gains[-1] >= gain:
            return False
        # Chance gains have an exponential tail, and clear this margin about once in a thousand.
        if len(gains) >= 9 and gain > max(gains) + 4 + 3 * np.std(gains):
            break
    return True


def _held_out_theta(voters: _core.Rankings, rng: np.random.Generator) -> float:
    """Estimate θ from each voter's distance to a consensus found without that voter.

    The fitted θ is too high on weak data, and simulating with it invents experts.
    """
    folds = min(_FOLDS, len(voters))
    fold = rng.permutation(len(voters)) % folds

    def held_out(index: int) -> _core.Histogram:
        others = _core.pair_counts(voters.take(np.flatnonzero(fold != index)))
        order, _ = _core.kemeny_search(others, None, 10)
        return _core.histogram(voters.take(np.flatnonzero(fold == index)), order)

    return reduce(add, map(held_out, range(folds))).fit_single()[0]

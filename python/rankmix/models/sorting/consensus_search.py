"""The search for the consensus and β of conjunctive noisy sorting.

The normaliser depends on β alone. So for complete rankings the best consensus, at any β, is the
one that goes against the least of the data's gap-weighted counts: a Kemeny problem.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from rankmix._base.types import Codes
from rankmix.models.sorting import stochastic
from rankmix.models.sorting.engine import kemeny_order
from rankmix.models.sorting.families import BetaFamily
from rankmix.models.sorting.likelihood import SortingLikelihood

#: Past this, the chance of any inversion is too small for a float.
MAX_BETA = 1024.0
#: How many places an item may move in a step of the climb on top-k lists.
REACH = 3
MAX_ALTERNATIONS = 4
#: The sweeps that complete top-k lists for each Kemeny problem.
COUNTING_SWEEPS = 30_000


class Solution(NamedTuple):
    """A consensus and its β, with the total log-likelihood after each step if that is known."""

    order: Codes
    beta: float
    is_proven: bool
    converged: bool = True
    history: tuple[float, ...] = ()


def by_kemeny(likelihood: SortingLikelihood) -> Solution:
    """Solve the Kemeny problem. Top-k lists count by uniform completions, and need a climb too."""
    order, is_optimal = kemeny_order(likelihood.observed(np.zeros_like(likelihood.counts))[1])
    if likelihood.lists is None:
        return Solution(order, _beta_by_root(likelihood, order), is_optimal)
    return _alternate(likelihood, order, REACH, _beta_by_root)


def by_hill_climbing(likelihood: SortingLikelihood, borda: Codes) -> Solution:
    """Alternate adjacent swaps with golden-section search (El Mesaoudi-Paul et al. 2018)."""
    return _alternate(likelihood, _climb(likelihood, borda, 1.0, 1), 1, _beta_by_golden_section)


def by_simulation(likelihood: SortingLikelihood, seed: int) -> Solution:
    """Alternate the Kemeny problem on simulated counts with stochastic steps in β."""
    simulation = stochastic.Simulation(likelihood, seed)
    uniform = likelihood.law(np.zeros_like(likelihood.counts))
    order, is_optimal = kemeny_order(simulation.observed(uniform, COUNTING_SWEEPS))
    beta = np.zeros(1)
    for left in reversed(range(MAX_ALTERNATIONS)):
        family = BetaFamily(order)
        beta, converged, *_ = stochastic.maximise(simulation, family, beta)
        if likelihood.lists is None or not left:
            break
        law = likelihood.law(family.scores(beta))
        better, _ = kemeny_order(simulation.observed(law, COUNTING_SWEEPS))
        if np.array_equal(better, order):
            break
        order = better
    is_proven = is_optimal and likelihood.lists is None
    return Solution(order, max(float(beta[0]), 0.0), is_proven, converged)


def _alternate(
    likelihood: SortingLikelihood,
    order: Codes,
    reach: int,
    best_beta: Callable[[SortingLikelihood, Codes], float],
) -> Solution:
    """Improve β and the consensus in turn, until the consensus stays."""
    history = []
    while True:
        beta = best_beta(likelihood, order)
        history.append(_evaluate(likelihood, order, beta)[0] * likelihood.scale)
        # At β = 0 all orderings are equally good, which would end the climb where it stands.
        better = _climb(likelihood, order, max(beta, 1e-3), reach)
        is_stalled = len(history) > 1 and history[-1] <= history[-2]
        if is_stalled or np.array_equal(better, order):
            return Solution(order, beta, False, True, tuple(history))
        order = better


def _climb(likelihood: SortingLikelihood, order: Codes, beta: float, reach: int) -> Codes:
    """Move items by up to `reach` places, at a fixed β, until no move raises the likelihood."""

    def log_mass(order: Codes) -> float:
        return likelihood.observed(BetaFamily(order).scores(np.array([beta])))[0]

    best, has_moved = log_mass(order), True
    while has_moved:
        has_moved = False
        for source, target in _moves(len(order), reach):
            moved = np.insert(np.delete(order, source), target, order[source])
            if (value := log_mass(moved)) > best + 1e-12 * abs(best):
                order, best, has_moved = moved, value, True
    return order


def _moves(n: int, reach: int) -> Iterator[tuple[int, int]]:
    """Yield the places from and to which an item may move. An adjacent swap comes once."""
    for source in range(n):
        targets = range(max(source - reach, 0), min(source + reach + 1, n))
        yield from ((source, target) for target in targets if target - source not in (-1, 0))


def _evaluate(likelihood: SortingLikelihood, order: Codes, beta: float) -> tuple[float, float]:
    """Return the log-likelihood for each voter, and its slope in β."""
    value, gradient = likelihood.evaluate(BetaFamily(order), np.array([beta]))
    return value, float(gradient[0])


def _bracket(slope: Callable[[float], float]) -> tuple[float, float]:
    """Return an interval that holds the maximum; it is one point if that is at an end."""
    if slope(0.0) <= 1e-14:
        return 0.0, 0.0
    low, high = 0.0, 0.5
    while low < MAX_BETA and slope(high) > 0:
        low, high = high, 2 * high
    return low, min(high, MAX_BETA)


def _beta_by_root(likelihood: SortingLikelihood, order: Codes) -> float:
    from scipy.optimize import brentq

    slope = cache(lambda beta: _evaluate(likelihood, order, beta)[1])
    low, high = _bracket(slope)
    return low if low == high else float(brentq(slope, low, high, xtol=1e-11))


def _beta_by_golden_section(likelihood: SortingLikelihood, order: Codes) -> float:
    """Search a closed interval, which scipy's golden section cannot be kept within."""
    evaluate = cache(lambda beta: _evaluate(likelihood, order, beta))
    low, high = _bracket(lambda beta: evaluate(beta)[1])
    ratio = (math.sqrt(5) - 1) / 2
    left, right = high - ratio * (high - low), low + ratio * (high - low)
    while high - low > 1e-8:
        if evaluate(left)[0] >= evaluate(right)[0]:
            high, right, left = right, left, right - ratio * (right - low)
        else:
            low, left, right = left, right, left + ratio * (high - left)
    return (low + high) / 2

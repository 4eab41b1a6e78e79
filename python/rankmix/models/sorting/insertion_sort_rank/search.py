"""The search for the insertion sort rank model's consensus and p."""

from __future__ import annotations

import math
from itertools import permutations
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.types import Codes
from rankmix.data.rankings import Rankings

#: The most items for the subset recursion, and for trying every consensus.
EXACT_ITEMS, ALL_ORDERS_ITEMS = 16, 6
#: For any number of consensuses, the core can tabulate as many lists as these items have orderings.
TABLE_ITEMS = 10
#: The steps that scoring the neighbours of a consensus may take. Adjacent swaps are always tried.
ROUND_STEPS = 5e8
#: The most neighbours that get a p of their own in a round.
RIVALS = 4
#: The sets that a particle filter keeps for an estimate, and in the rounds of a search.
PARTICLES, SEARCH_PARTICLES = 256, 64
ROUNDS = 60
#: The greatest log-odds of p short of p = 1.
MAX_LOGIT = 36.0


class ScoredConsensus(NamedTuple):
    """A consensus with its best p."""

    order: Codes
    p: float
    log_likelihood: float


def distinct_voters(data: Rankings) -> Rankings:
    """Merge equal rankings, and leave out those of no weight."""
    rows = Rankings._wrap(data._core.distinct()[0], data._items)
    return rows.take(rows.weights > 0)


def exact_steps(n: int, lengths: Codes, consensuses: int = 1) -> float:
    """Return the steps of the subset recursion for lists of these lengths."""
    listed = lengths[lengths > 0].astype(np.int64)
    left = n - listed
    steps = np.where(left < 2, n, left * (listed // 2 + left)) * 2.0 ** (n - 1)
    total = consensuses * float(steps.sum())
    if total and (table := math.perm(n, listed.max())) <= math.factorial(TABLE_ITEMS):
        return min(total, table * float(steps[listed.argmax()]))
    return total


def exact_fit(rows: Rankings, seed: int) -> ScoredConsensus:
    """Climb from Kemeny's ordering, scoring every move exactly."""
    n, lengths = rows.n_items, rows._core.lengths()
    order = _core.kemeny_search(rows._pairs)[0]
    if n == 1 or not rows._profile.voters:
        return ScoredConsensus(order, 0.5, 0.0)
    if not _core.distances(rows._core, order).any():
        return ScoredConsensus(order, 1.0, 0.0)
    limit = max(ROUND_STEPS, 2 * exact_steps(n, lengths))
    reach = next((r for r in (n, 3, 2) if exact_steps(n, lengths, len(moves(n, r))) <= limit), 1)
    if reach < n and n > TABLE_ITEMS and np.isin(lengths, (0, n - 1, n)).all():
        order = sampled_fit(rows, seed)[0]
    return climb(rows, order, moves(n, reach))


def climb(rows: Rankings, order: Codes, shuffles: Codes) -> ScoredConsensus:
    """Apply the best of `shuffles`, and retune p, until that gains nothing."""
    best, margin = with_best_p(rows, order), 2.0 * rows.weights.mean()
    while True:
        # At p = 1/2 every consensus is equally likely, so look from a little above it.
        orders = best.order[shuffles]
        scores = _core.isr_log_likelihoods(rows._core, orders, max(best.p, 0.501))
        leaders = np.argsort(-scores, kind="stable")[:RIVALS]
        # A rival just behind may do better with a p of its own.
        leaders = leaders[scores[leaders] > max(scores.max(), best.log_likelihood) - margin]
        rivals = (with_best_p(rows, order) for order in orders[leaders])
        floor = best.log_likelihood * (1 - 1e-12)
        if (found := next((r for r in rivals if r.log_likelihood > floor), None)) is None:
            return best
        best = found


def moves(n: int, reach: int) -> Codes:
    """Return the shuffles that move one item by up to `reach` places, or for few items all."""
    if n <= ALL_ORDERS_ITEMS:
        return np.array(list(permutations(range(n)))[1:], np.uint32)
    shuffles = []
    for start in range(n):
        rest = [place for place in range(n) if place != start]
        ends = (end for end in range(n) if abs(end - start) <= reach and start - end not in (0, 1))
        shuffles += [[*rest[:end], start, *rest[end:]] for end in ends]
    return np.array(shuffles, np.uint32)


def with_best_p(rows: Rankings, order: Codes) -> ScoredConsensus:
    """Maximise the exact likelihood over p, by Brent's method on its log-odds."""
    from scipy.optimize import minimize_scalar

    def p_of(squashed: float) -> float:
        return chance(math.sinh(squashed))

    def loss(squashed: float) -> float:
        return -float(_core.isr_log_likelihoods(rows._core, order[None], p_of(squashed))[0])

    scale, bounds = rows._profile.voters, (0.0, math.asinh(MAX_LOGIT))
    found = minimize_scalar(lambda x: loss(x) / scale, bounds=bounds, options={"xatol": 1e-6})
    if found.x < 1e-3 and loss(0.0) <= found.fun * scale:
        return ScoredConsensus(order, 0.5, -loss(0.0))
    return ScoredConsensus(order, p_of(found.x), float(-found.fun * scale))


def sampled_fit(rows: Rankings, seed: int) -> tuple[Codes, float, bool]:
    """Return a consensus and p for complete rankings, and whether they settled.

    Each round infers which pairs were compared. Then p is the share of right comparisons, as in EM,
    and the consensus is a Kemeny ordering of what reversing each pair would cost.
    """
    order = _core.kemeny_search(rows._pairs)[0]
    if not rows._profile.voters or not _core.distances(rows._core, order).any():
        return order, 1.0 if rows._profile.voters else 0.5, True
    p, best, stale = 0.7, ScoredConsensus(order, 0.7, -math.inf), 0
    for _ in range(ROUNDS):
        total, right, wrong, support = _core.isr_evidence(
            rows._core, order, p, SEARCH_PARTICLES, seed
        )
        p = min(max(right / (right + wrong), 0.5), 1.0 - 1e-15)
        stale = 0 if total > best.log_likelihood + 0.1 * rows.weights.mean() else stale + 1
        if total > best.log_likelihood:
            best = ScoredConsensus(order, p, total)
        if stale == 3:
            break
        pairs = _core.pair_counts_from_matrix(np.maximum(support - support.T, 0.0))
        order = _core.kemeny_search(pairs, order, 12)[0]
    return best.order, best.p, stale == 3


def refined_p(rows: Rankings, order: Codes, p: float, seed: int) -> float:
    """Solve for EM's fixed point by a secant on the log-odds: its own steps fade into noise."""
    if p in (0.5, 1.0):
        return p

    def drift(logit: float) -> float:
        _, right, wrong, _ = _core.isr_evidence(rows._core, order, chance(logit), PARTICLES, seed)
        return math.log(right / max(wrong, right * math.exp(-MAX_LOGIT))) - logit

    here = math.log(p / (1.0 - p))
    pull = drift(here)
    for _ in range(ROUNDS):
        there = min(max(here + math.copysign(max(0.05, 3 * abs(pull)), pull), 0.0), MAX_LOGIT)
        if there == here:
            break
        if (further := drift(there)) * pull < 0:
            return chance(here + (there - here) * pull / (pull - further))
        here, pull = there, further
    return chance(here)


def chance(logit: float) -> float:
    """Return the probability with these log-odds."""
    return 1.0 / (1.0 + math.exp(-logit))

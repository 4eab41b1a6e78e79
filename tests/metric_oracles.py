"""The six distances, their laws and their posteriors, straight from the definitions."""

from functools import cache
from itertools import combinations, permutations

import numpy as np
from scipy.special import logsumexp

METRICS = ["kendall", "footrule", "spearman", "cayley", "hamming", "ulam"]
OTHERS = METRICS[1:]


def distance(metric, a, b):
    return _from_identity(metric, tuple(map(list(b).index, a)))


@cache
def _from_identity(metric, places):
    gaps = [abs(at - place) for at, place in enumerate(places)]
    match metric:
        case "kendall":
            return sum(a > b for a, b in combinations(places, 2))
        case "footrule":
            return sum(gaps)
        case "spearman":
            return sum(gap * gap for gap in gaps)
        case "hamming":
            return sum(gap > 0 for gap in gaps)
        case "cayley":
            order, swaps = list(places), 0
            for at in range(len(order)):
                if (found := order.index(at)) != at:
                    order[at], order[found], swaps = at, order[at], swaps + 1
            return swaps
    longest = []
    for place in places:
        earlier = zip(longest, places, strict=False)
        longest.append(1 + max((run for run, last in earlier if last < place), default=0))
    return len(places) - max(longest)


def law(metric, consensus, theta):
    """Map each complete ordering to its probability."""
    distances = {o: distance(metric, o, consensus) for o in permutations(consensus)}
    masses = {o: np.exp(-theta * d) if d else 1.0 for o, d in distances.items()}
    total = sum(masses.values())
    return {o: mass / total for o, mass in masses.items()}


def log_probs(metric, items, lists, thetas):
    """Return all the orders, and each list's log-probability at [order, list, theta]."""
    orders = list(permutations(items))
    table = np.empty((len(orders), len(lists), len(thetas)))
    all_distances = [distance(metric, order, items) for order in orders]
    log_z = logsumexp(-np.outer(all_distances, thetas), axis=0)
    for row, ranking in enumerate(lists):
        groups = [entry if isinstance(entry, set) else {entry} for entry in ranking]
        rank = dict.fromkeys(items, len(items)) | {
            i: g for g, tie in enumerate(groups) for i in tie
        }
        agreeing = [o for o in orders if [rank[i] for i in o] == sorted(rank.values())]
        distances = np.array([[distance(metric, o, order) for o in agreeing] for order in orders])
        table[:, row] = logsumexp(-distances[:, :, None] * thetas, axis=1) - log_z
    return orders, table


def posterior(metric, items, lists, prior):
    """Return the chance of each [item, place], and the mean of theta, by a grid in ln theta."""
    thetas = np.geomspace(1e-4, 40, 80)
    orders, table = log_probs(metric, items, lists, thetas)
    joint = table.sum(axis=1) + prior[0] * np.log(thetas) - prior[1] * thetas
    joint = np.exp(joint - logsumexp(joint))
    return place_chances(items, orders, joint.sum(axis=1)), joint.sum(axis=0) @ thetas


def place_chances(items, orders, chances):
    is_there = np.array(orders)[:, None, :] == np.array(items)[None, :, None]
    return np.tensordot(chances, is_there, axes=1)

"""The noisy-sorting laws from their definitions: the sorters really run, on every initial order."""

from functools import cache
from itertools import combinations, permutations
from math import factorial

import numpy as np
from scipy.special import log_expit, softmax

import rankmix as rx

SORTERS = ["insertion", "quicksort"]
KINDS = ["babington-smith"] + [f"{m} {s}" for m in ("cns", "gcns", "affinity") for s in SORTERS]


def insertion(items, beats):
    done = []
    for item in items:
        place = 0
        while place < len(done) and not beats(item, done[place]):
            place += 1
        done.insert(place, item)
    return done


def quicksort(items, beats):
    if len(items) < 2:
        return list(items)
    pivot = items[len(items) // 2]
    above = [item for item in items if item != pivot and beats(item, pivot)]
    below = [item for item in items if item != pivot and item not in above]
    return [*quicksort(above, beats), pivot, *quicksort(below, beats)]


def comparisons(ordering, sorter):
    """Count who beat whom on the way to an ordering of range(n), over all initial orders."""
    counts = np.zeros((len(ordering), len(ordering)), int)

    def beats(x, y):
        wins = ordering.index(x) < ordering.index(y)
        counts[(x, y) if wins else (y, x)] += 1
        return wins

    for start in permutations(ordering):
        assert {"insertion": insertion, "quicksort": quicksort}[sorter](start, beats) == [*ordering]
    return counts


@cache
def comparisons_by_place(n, sorter):
    """Return D for the identity. A sorter does not look at labels, so it serves every ordering."""
    return comparisons(tuple(range(n)), sorter) if sorter else np.triu(np.ones((n, n)), 1)


def law(model):
    """Map each complete ordering to its probability."""
    items, sorter = model.items, getattr(model, "sorter", None)
    n = len(items)
    runs = factorial(n) if sorter else 1
    if isinstance(model, rx.NoisySort):
        places = np.array([model.consensus.index(item) for item in items])
        log_p = log_expit(model.beta * np.sign(places - places[:, None]) / runs)
    elif getattr(model, "affinity", None) is None:
        log_p = log_expit(model.logits / runs)
    else:
        log_p = (model.logits / 2 + model.affinity) / runs
    counts, orders = comparisons_by_place(n, sorter), np.array(list(permutations(range(n))))
    logs = np.zeros(len(orders))
    for a, b in combinations(range(n), 2):
        logs += counts[a, b] * log_p[orders[:, a], orders[:, b]]
    return dict(zip(permutations(items), softmax(logs), strict=True))


def random_model(kind, n, spread=1.0, seed=0):
    """Return a model of one of `KINDS`, over labels in no particular order."""
    rng = np.random.default_rng(seed)
    items = [f"i{label}" for label in rng.permutation(n)]
    upper = np.triu(rng.normal(0, spread, (2, n, n)), 1)
    logits, affinity = upper[0] - upper[0].T, upper[1] + upper[1].T
    name, _, sorter = kind.partition(" ")
    if name == "cns":
        return rx.NoisySort(items, 0.7 * spread, sorter)
    if name == "babington-smith":
        return rx.BabingtonSmith(items, logits)
    return rx.GeneralizedNoisySort(items, logits, sorter, affinity if name == "affinity" else None)


def fit_options(kind):
    name, _, sorter = kind.partition(" ")
    return ({"sorter": sorter} if sorter else {}) | (
        {"affinity": True} if name == "affinity" else {}
    )

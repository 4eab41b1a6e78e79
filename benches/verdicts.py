"""How often the verdict is right on laws that rankmix does not fit: the table of docs/verdicts.md.

Run `python benches/verdicts.py [TRIALS]`. Each voter orders the items by a utility plus noise.
Every trial has its own number of items and length of list. The largest size gets half the trials.
"""

import sys
from collections import Counter

import numpy as np

import rankmix as rx
from rankmix.analysis.verdict import decide

VOTERS = (100, 1_000, 10_000)
#: The number of items, and how many of them each voter lists.
SHAPES = ((6, 6), (10, 10), (12, 5), (20, 20), (30, 10))


def spaced(rng, n):
    """Return unevenly spaced utilities, with mean 0 and variance 1."""
    values = rng.normal(size=n)
    return (values - values.mean()) / values.std()


def thurstone(rng, m, n):
    return spaced(rng, n) + rng.uniform(0.5, 2) * rng.normal(size=(m, n))


def zipf_worths(rng, m, n):
    return -rng.uniform(1, 2) * np.log(np.arange(1, n + 1)) + rng.gumbel(size=(m, n))


def one_favourite(rng, m, n):
    utilities = rng.normal(size=(m, n))
    utilities[:, 0] += 100 * (rng.random(m) < rng.choice([0.6, 0.8, 1.0]))
    return utilities


def divisive_item(rng, m, n):
    utilities, noise = spaced(rng, n), rng.normal(size=(m, n))
    # A contender, so that short lists have it too.
    noise[:, np.argsort(-utilities)[rng.integers(min(n, 8))]] *= rng.choice([2, 3])
    return rng.uniform(0.5, 1) * utilities + noise


def related_tastes(rng, m, n):
    factors = rng.integers(1, 4)
    shared = rng.normal(size=(m, factors)) @ rng.normal(size=(factors, n))
    return spaced(rng, n) + rng.uniform(0.5, 1) * shared + rng.normal(size=(m, n))


def left_as_shown(rng, m, n):
    return untouched(rng, thurstone(rng, m, n))


def noise_left_as_shown(rng, m, n):
    return untouched(rng, pure_noise(rng, m, n))


def experts_on_the_order_shown(rng, m, n):
    noise = np.where(rng.random(m) < rng.uniform(0.25, 0.6), 0.3, 3.0)
    return -np.sort(-spaced(rng, n)) + noise[:, None] * rng.normal(size=(m, n))


def untouched(rng, utilities):
    utilities[rng.random(len(utilities)) < rng.uniform(0.05, 0.2)] = -np.arange(utilities.shape[1])
    return utilities


def unequal_noise(rng, m, n):
    noise = np.where(rng.random(m) < rng.uniform(0.25, 0.6), 0.3, 3.0)
    return spaced(rng, n) + noise[:, None] * rng.normal(size=(m, n))


def two_tastes(rng, m, n, noise=0.7):
    one, other = spaced(rng, n), spaced(rng, n)
    other -= one * np.mean(one * other)
    tastes = np.where(rng.random((m, 1)) < rng.uniform(0.3, 0.5), one, other / other.std())
    return tastes + noise * rng.normal(size=(m, n))


def overlapping_tastes(rng, m, n):
    return two_tastes(rng, m, n, noise=1.0)


def three_tastes(rng, m, n):
    draws = rng.normal(size=(n, 3))
    tastes = np.linalg.qr(draws - draws.mean(axis=0))[0].T * n**0.5
    return tastes[rng.integers(3, size=m)] + 0.7 * rng.normal(size=(m, n))


def opposite_camps(rng, m, n):
    return spaced(rng, n) * rng.choice([-1, 1], (m, 1)) + rng.normal(size=(m, n))


def pure_noise(rng, m, n):
    return rng.normal(size=(m, n))


LAWS = {
    thurstone: "one-population",
    zipf_worths: "one-population",
    one_favourite: "one-population",
    divisive_item: "one-population",
    related_tastes: "one-population",
    left_as_shown: "one-population",
    unequal_noise: "experts",
    experts_on_the_order_shown: "experts",
    two_tastes: "groups",
    overlapping_tastes: "groups",
    three_tastes: "groups",
    opposite_camps: "groups",
    pure_noise: "no-agreement",
    noise_left_as_shown: "no-agreement",
}
#: Under these laws the items are shown in the order of their columns. Under the rest, shuffled.
AS_SHOWN = (left_as_shown, noise_left_as_shown, experts_on_the_order_shown)


def draw(law, voters, trial):
    rng, (n, k) = np.random.default_rng([voters, trial]), SHAPES[trial % len(SHAPES)]
    utilities = law(rng, voters, n)
    utilities = utilities if law in AS_SHOWN else utilities[:, rng.permutation(n)]
    return rx.Rankings.from_places(np.argsort(-utilities)[:, :k], items=range(n))


def main(trials=10):
    print("| Law | Right verdict |", " | ".join(f"{voters:,} voters" for voters in VOTERS), "|")
    print("|---" * (len(VOTERS) + 2) + "|")
    for law, right in LAWS.items():
        cells = []
        for voters in VOTERS:
            count = trials // 2 if voters == VOTERS[-1] else trials
            kinds = Counter(decide(draw(law, voters, trial)).kind for trial in range(count))
            score = f"{kinds.pop(right, 0)} of {count}"
            cells.append(", ".join([score, *(f"{times} {kind}" for kind, times in kinds.items())]))
        name = law.__name__.replace("_", " ").capitalize()
        print(f"| {name} | {right} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

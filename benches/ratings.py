"""Ratings: how often their intervals hold, and their speed.

`python benches/ratings.py [TRIALS]` prints the accuracy. The speed table has the rest.
"""

import sys
from pathlib import Path

import numpy as np

import rankmix as rx
from harness import DATA, print_table, row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from arenas import CARELESS, LAWS, arena, held, ladder, swiss
from crowds import pairs_wrong


@row("Ratings of LLMFAO's 8,931 contests, with every term", limit=15)
def llmfao_ratings():
    data = rx.read(DATA / "judges" / "llmfao_crowd.csv")
    assert rx.rate(data).spreads.height == 4
    return lambda: rx.rate(data)


@row(
    "Ratings of 10⁶ contests of 100 items, by 10,000 judges on 10,000 prompts", limit=200, slow=True
)
def arena_ratings():
    data = arena(0, items=100, rows=10**6, judges=10_000, tasks=10_000, tie_odds=0.5).rankings()
    return lambda: rx.rate(data)


def coverage(name, law, trials):
    arenas = [law(seed) for seed in range(trials)]
    tables = [rx.rate(found.rankings()).items for found in arenas]
    places, ratings, wrong = np.mean(
        [held(t, a.worths) for t, a in zip(tables, arenas, strict=True)], 0
    )
    width = np.mean([(table["place_high"] - table["place_low"]).mean() + 1 for table in tables])
    on_scale = "another scale" if "broken" in name else f"{ratings:.1%}"
    return name, f"{places:.1%}", on_scale, f"{wrong:.0%}", f"{width:.2f}"


def careless(trials):
    errors = []
    for seed in range(trials):
        found = arena(seed, items=30, spread=1.0, sharpness=CARELESS)
        data = found.rankings()
        orders = rx.rate(data).items["item"], rx.PlackettLuce.fit(data).model.consensus
        errors.append([pairs_wrong(order, found.worths) for order in orders])
    return np.mean(errors, axis=0)


def orders_found(law, trials):
    return np.mean([rx.rate(law(seed).rankings()).has_order for seed in range(trials)])


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 100
    header = ["Votes share", "Ranges of places hold", "Intervals of ratings hold"]
    header += ["A wrong item is clearly first", "Places in a range"]
    print_table(header, (coverage(name, law, trials) for name, law in LAWS.items()))
    ours, theirs = careless(trials)
    print(f"Careless judges: {ours:.1%} of pairs wrong, where Bradley-Terry has {theirs:.1%}")
    for name, law in {
        "A ladder": ladder,
        "Equal items": lambda seed: arena(seed, spread=0),
        "Equal items, Swiss pairing": swiss,
        "Equal items, 12 judges with tastes": lambda seed: arena(seed, spread=0, judges=12),
        "Two equal camps": lambda seed: arena(seed, sharpness=[1, -1] * 6),
    }.items():
        print(f"{name}: an order in {orders_found(law, trials):.0%} of trials")

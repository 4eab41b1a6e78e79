"""Plackett-Luce beside choix, the insertion sort rank and recursive inversion models."""

import choix
import numpy as np

import rankmix as rx
from harness import best_time, show


def worths(n, spread=1.0):
    return rx.PlackettLuce(dict(enumerate(np.random.default_rng(0).normal(0, spread, n))))


def fit_time(family, data, repeats=5, **options):
    """Time a fit to a new copy of the data, which has none of its summaries cached."""
    copies = [data.take(slice(None)) for _ in range(repeats)]
    return best_time(lambda: family.fit(copies.pop(), **options), repeats, budget=2.0)


def beside_choix(data):
    lists = data.to_lists()
    theirs = choix.ilsr_rankings(data.n_items, lists)
    ours = list(rx.PlackettLuce.fit(data, penalty=0).model.log_worth.values())
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    peer = best_time(lambda: choix.ilsr_rankings(data.n_items, lists), repeats=2)
    for name, seconds in [
        ("", fit_time(rx.PlackettLuce, data, 20, penalty=0)),
        (", from Python lists", best_time(lambda: rx.PlackettLuce.fit(lists, penalty=0), 20)),
    ]:
        target = f"{peer / seconds:.0f} times choix (must 50, aim 200)"
        show(f"Plackett-Luce fit, 5,000 rankings of 10{name}", seconds, target)


def main():
    data = worths(10).sample(5_000, seed=0)
    beside_choix(data)
    show("ISR fit, the same data", fit_time(rx.InsertionSortRank, data), "must 150, aim 20")
    show(
        "Recursive inversion fit, the same data", fit_time(rx.RecursiveInversion, data), "must 500"
    )
    for n in (30, 5_000, 1_000_000):
        lists = worths(n).sample(10**6 if n == 30 else 10**5, k=10, seed=0)
        work = f"Plackett-Luce fit, {len(lists):,} top-10 lists of {n:,}"
        show(work, fit_time(rx.PlackettLuce, lists))
    for family in (rx.PlackettLuce, rx.InsertionSortRank, rx.RecursiveInversion):
        model = family.fit(data).model
        seconds = best_time(lambda model=model: model.sample(10**6, seed=0), repeats=2)
        show(f"{family.__name__}: 1,000,000 draws of 10 items", seconds)


if __name__ == "__main__":
    main()

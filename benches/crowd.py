"""`fit_crowd`: its speed, and its accuracy in simulation and on real crowds with a known truth."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rankmix as rx
from harness import DATA, row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import crowds


def scores(n, seed=0):
    return np.random.default_rng([1, seed]).normal(size=n)


@row("Crowd of 10⁶ pairs of 2,000 items by 10,000 judges", limit=40)
def crowd_million_pairs():
    data = crowds.simulate(crowds.kinds(6000, 3000, 1000), 100, scores(2000))
    assert crowds.pairs_wrong(rx.fit_crowd(data).items["item"], scores(2000)) < 0.05
    return partial(rx.fit_crowd, data)


@row("Crowd of 6,000 pairs of 30 items by 100 judges", against="crowd-kit")
def crowd_beside_crowd_kit():
    from crowdkit.aggregation import NoisyBradleyTerry

    data = crowds.simulate(crowds.kinds(35, 50, 15), 60, scores(30))
    winner, loser = (pl.col("ranking").list.get(place) for place in (0, 1))
    sides = {"left": pl.min_horizontal(winner, loser), "right": pl.max_horizontal(winner, loser)}
    frame = data.to_polars().select(worker="voter", label=winner, **sides).to_pandas()
    return partial(rx.fit_crowd, data), lambda: NoisyBradleyTerry().fit(frame)


def mixed_crowd(trials=20):
    rows = []
    for seed in range(trials):
        sharpness, truth = crowds.kinds(35, 50, 15, seed), 1.5 * scores(30, seed)
        data = crowds.simulate(sharpness, 60, truth, seed=seed)
        crowd, plain = rx.fit_crowd(data), rx.PlackettLuce.fit(data).model.consensus
        errors = [crowds.pairs_wrong(order, truth) for order in (crowd.items["item"], plain)]
        noise = rx.fit_crowd(crowds.simulate(np.zeros(100), 60, truth, seed=seed))
        fooled = [(noise.voters["trust_low"] > 0).mean(), noise.has_consensus]
        rows.append([*errors, crowds.kinds_wrong(crowd, sharpness), bool(crowd.bloc), *fooled])
    ours, plain, kinds, blocs, better, agreed = np.mean(rows, axis=0)
    print(
        f"35 careful, 50 random, 15 contrary: {ours:.1%} of pairs wrong, {ours / plain:.2f} of "
        f"Bradley-Terry's {plain:.1%}; {kinds:.1%} of judges in the wrong kind; a bloc in "
        f"{blocs:.0%}\nAll random: {better:.1%} better than chance; a consensus in {agreed:.0%}"
    )


def trust_coverage(trials=20):
    shapes = {"60 pairs": (60, 30, 2), "4 lists of 10": (4, 30, 10), "a list of 100": (1, 100, 100)}
    for name, (rows, n, length) in shapes.items():
        for noise in "gumbel", "normal":
            hits = []
            for seed in range(trials):
                sharpness = crowds.kinds(24, 4, 2, seed)
                shape = {"length": length, "noise": noise, "seed": seed}
                data = crowds.simulate(sharpness, rows, 1.5 * scores(n, seed), **shape)
                hits.append(crowds.trust_covered(rx.fit_crowd(data), sharpness))
            print(f"Trust intervals, {name} each, {noise} noise: {np.mean(hits):.1%} cover")


def copying_bloc(trials=20):
    rows = []
    for seed in range(trials):
        truth, theirs = scores(20, seed), scores(20, seed + trials)
        views = np.repeat([truth, theirs], [35, 15], axis=0)
        data = crowds.simulate(np.repeat([1, 1000], [35, 15]), 1, views, length=20, seed=seed)
        crowd = rx.fit_crowd(data)
        orders = crowd.items["item"], rx.borda(data).ordering
        rows.append([*(crowds.pairs_wrong(order, truth) for order in orders), bool(crowd.bloc)])
    ours, borda, flagged = np.mean(rows, axis=0)
    print(f"30% copy one order: {ours:.1%} wrong (Borda {borda:.1%}); flagged in {flagged:.0%}")


def real_crowds():
    for name in "countries_population", "cities_cost_of_living":
        data, crowd, places = crowds.against_truth(name)
        orders = crowd.items["item"], rx.borda(data).ordering
        ours, borda = (
            crowds.pairs_wrong([places[item] - 1 for item in order], -np.arange(len(places)))
            for order in orders
        )
        true = pl.col("item").replace_strict(places)
        held = (
            true.is_between(f"{k}_low", f"{k}_high").mean().alias(k) for k in ("place", "truth")
        )
        opinion, truth = crowd.items.select(held).row(0)
        print(
            f"{name}: {ours:.1%} of pairs wrong (Borda {borda:.1%}); the true place lies in the "
            f"opinion's interval for {opinion:.0%} of items, and in the truth's for {truth:.0%}"
        )
    data, gold = crowds.llmbar()
    right = [crowds.right_beyond(data, gold, gold.sample(50, seed=seed))[1] for seed in range(20)]
    print(
        f"LLMBar, 50 gold tasks: {np.mean(right):.1%} of the rest right "
        f"({min(right):.1%} to {max(right):.1%} in 20 draws)"
    )


def main():
    mixed_crowd()
    trust_coverage()
    copying_bloc()
    if DATA.is_dir():
        real_crowds()


if __name__ == "__main__":
    main()

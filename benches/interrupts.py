"""How long each kind of long call takes to answer Ctrl-C. The promise is one second."""

import os
import signal
import threading
import time
import warnings
from functools import partial

import numpy as np
import polars as pl

import growth
import rankmix as rx


def noise(n, m, k=None):
    return rx.Mallows(range(n), 1 / n).sample(m, k=k, seed=0)


def panel(tasks, n):
    lists = noise(n, 3 * tasks).to_polars()["ranking"]
    rows = np.arange(len(lists))
    return pl.DataFrame({"task": rows // 3, "voter": rows % 50, "ranking": lists})


def jobs():
    by_task = {"by": "task", "ranking": "ranking"}
    yield "distance_matrix", partial(rx.distance_matrix, noise(5000, 2000))
    yield "mean_distances", partial(rx.mean_distances, noise(2000, 10_000))
    yield "kemeny, 200 items", partial(rx.kemeny, noise(200, 7), time_limit=None)
    yield "kemeny, 4,000 items", partial(rx.kemeny, noise(4000, 5), time_limit=100)
    many = growth.survey(200_000, 100, 20)
    yield "compare_groups", partial(rx.compare_groups, many, "region", permutations=10**6)
    yield "group_traits", partial(rx.group_traits, rx.ConcentricMallows.fit(many))
    yield "agreement", partial(rx.agreement, noise(5000, 2000, 2500))
    yield "rra", partial(rx.rra, noise(100_000, 300))
    yield "expert_borda", partial(rx.expert_borda, noise(1500, 2000))
    yield "extend", partial(rx.Mallows(range(3000), 0.001).extend, noise(3000, 20_000, 10))
    yield "compare", partial(rx.compare, noise(100, 20_000))
    yield "check", partial(rx.Mallows.fit(noise(30, 50_000)).check, 10**5)
    yield "posterior", partial(rx.Mallows.posterior, noise(300, 50), draws=50_000)
    yield "concentric posterior", partial(rx.ConcentricMallows.posterior, noise(100, 5000))
    for metric, n in (("footrule", 3000), ("spearman", 100), ("cayley", 100), ("ulam", 40)):
        yield f"{metric} fit", partial(rx.Mallows.fit, noise(n, 3000), metric=metric)
    yield "fit_crowd", partial(rx.fit_crowd, growth.subsets(10_000, 3000, 3))
    yield "consensus_by", partial(rx.consensus_by, panel(3000, 100), **by_task, method="kemeny")
    yield (
        "fit_panel",
        partial(rx.fit_panel, panel(5000, 30), task="task", voter="voter", ranking="ranking"),
    )
    yield "concentric fit", partial(rx.ConcentricMallows.fit, noise(1500, 2000), starts=2000)
    yield "mixture fit", partial(rx.Mixture.fit, noise(50, 50_000), components=8)
    yield (
        "generalized Mallows fit",
        partial(rx.GeneralizedMallows.fit, noise(1500, 2000), by="item"),
    )
    yield "Plackett-Luce fit", partial(rx.PlackettLuce.fit, noise(140, 200_000))
    yield "errors of 5,000 worths", rx.PlackettLuce.fit(noise(5000, 20_000, 10)).worths
    yield "GCNS fit", partial(rx.GeneralizedNoisySort.fit, noise(45, 2000))
    yield "Babington Smith fit", partial(rx.BabingtonSmith.fit, noise(20, 2000, 8))
    yield "ISR fit", partial(rx.InsertionSortRank.fit, noise(16, 3000))
    yield "recursive inversion fit", partial(rx.RecursiveInversion.fit, noise(150, 500))
    yield "CNS fit", partial(rx.NoisySort.fit, noise(60, 500, 10))
    yield "annealing", rx.NoisySort(range(200), 0.3).log_normaliser
    yield "CNS draws", partial(rx.NoisySort(range(60), 0.3).sample, 10**6)
    yield "bootstrap", partial(rx.Mallows.fit(noise(30, 50_000)).bootstrap, 10**6)
    yield "plan_voters", partial(rx.plan_voters, rx.Mallows(range(60), 0.005), top=20)
    yield "rank_marginals", rx.Mallows(range(9000), 0.001).rank_marginals
    contests, people = growth.dated_contests(5000, 300), growth.screens(3000, 30)
    yield "rate", partial(rx.rate, growth.subsets(5000, 500, 3))
    yield "rate over time", partial(rx.rate, contests)
    yield "backtest", partial(rx.backtest, contests)
    yield "audit", partial(rx.audit, growth.tasks_of_a_crowd(voters=20, items=10, tasks=2000))
    yield "standing", partial(rx.standing, growth.subsets(10_000, 3000, 2))
    yield "next_pairs", partial(rx.next_pairs, growth.subsets(10_000, 3000, 2), 100_000)
    yield "design", partial(growth.design, {"voters": 4000, "items": 300, "length": 5})
    yield "tournament", partial(growth.tournament, {"voters": 10**6, "items": 3000})
    yield "trait_tree", partial(rx.trait_tree, people)
    ratings = rx.rate(people)
    yield "scores", ratings.scores
    yield "shares", ratings.shares
    yield "turf", partial(ratings.turf, 10)
    yield "analyze", partial(rx.analyze, noise(120, 20_000))
    yield "Davidson fit", partial(rx.PlackettLuce.fit, growth.stars(1000, 100), ties="davidson")
    yield "report", partial(growth.report, rx.Mallows.fit(noise(1000, 5000, 100)))
    yield "distance_counts", partial(rx.distance_counts, 2000, log=True)
    yield "total_variation", partial(rx.total_variation, *growth.model_of(2000).components)
    sizes = {"voters": 4 * 10**6, "items": 100, "length": 10}
    for suffix in (".csv", ".jsonl", ".soi"):
        yield f"write, {suffix}", partial(growth.write, suffix, growth.poll(**sizes))
        yield f"read, {suffix}", partial(rx.read, growth.poll_file(suffix, **sizes))
    yield "scan", partial(rx.ConcentricMallows.fit, rx.scan(growth.poll_file(".parquet", **sizes)))


def main():
    warnings.simplefilter("ignore", rx.RankmixWarning)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name, job in jobs():
        timer = threading.Timer(1.0, os.kill, (os.getpid(), signal.SIGINT))
        start = time.perf_counter()
        timer.start()
        try:
            job()
            timer.cancel()
            print(f"{name:<28} finished first", flush=True)
        except KeyboardInterrupt:
            print(f"{name:<28} {time.perf_counter() - start - 1:.2f} s", flush=True)


if __name__ == "__main__":
    main()

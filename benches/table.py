"""The table of docs/performance.md: each kernel beside its peer, on the same data, in one process.

Run with `make bench`. Name sections to run only those: kernels, matrices, fits, start-up, scaling.
"""

import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl

import rankmix as rx
from harness import best_time, fresh, peak_megabytes, yardstick

N, K, M = 30, 10, 10**6
LABELS = [f"item {i:02}" for i in np.random.default_rng(0).permutation(N)]
MIXTURE = rx.ConcentricMallows(LABELS, [0.8, 0.15], [0.4, 0.6])


def row(work, job, target, peer=None, repeats=7):
    """Print a job's time and memory, in yardsticks or against a peer."""
    memory, ours = peak_megabytes(job), best_time(job, repeats)
    ratio = f"{ours / yardstick():.2f} Y"
    if peer is not None:
        # In turns, so that both sides meet the same spells of the machine.
        turns = [(best_time(peer, 1), best_time(job, 1)) for _ in range(repeats)]
        theirs, ours = map(min, zip(*turns, strict=True))
        ratio = (
            f"{theirs / ours:.1f} times faster"
            if theirs > 2 * ours
            else f"{ours / theirs:.2f} times its time"
        )
    print(f"| {work} | {ours * 1e3:,.1f} | {memory:,.0f} | {ratio} | {target} |", flush=True)


def pair_indicators(data):
    """Return float32 indicators of "i before j" and of "j before i", for each pair i < j."""
    ranks = data.to_ranks().fill_null(data.n_items + 1).to_numpy()
    i, j = np.triu_indices(data.n_items, 1)
    return (ranks[:, i] < ranks[:, j]).astype(np.float32), (ranks[:, i] > ranks[:, j]).astype(
        np.float32
    )


def kernels():
    for items, theta, name, target in (
        (LABELS, 0.2, "Sample 10⁶ lists", "1.5 Y"),
        (range(10**6), 0.001, "The same from 10⁶ items, θ = 0.001", "3 Y"),
    ):
        model = rx.Mallows(items, theta)
        sample = partial(model.sample, M, k=K, seed=0)
        mean = rx.distances(sample(), model.consensus).mean()
        assert abs(mean - model.expected_distance(K)) < 5 * (model.distance_variance(K) / M) ** 0.5
        row(name, sample, target)

    data = MIXTURE.sample(M, k=K, seed=0)
    by_matrix = rx.distance_matrix(data.take(slice(20)), data).sum(axis=1) / (M - 1)
    assert np.allclose(rx.mean_distances(data)[:20], by_matrix)
    row("δ of 10⁶ lists", lambda: rx.mean_distances(fresh(data)), "2 Y")

    frame = data.to_polars().select("ranking")

    def sum_of_places():
        places = pl.int_ranges(pl.col("ranking").list.len())
        cells = (
            frame.lazy().with_columns(place=places).explode("ranking", "place", empty_as_null=False)
        )
        return cells.group_by("ranking").agg(pl.col("place").sum()).collect()

    assert rx.ConcentricMallows.fit(frame).model.consensus[:K] == LABELS[:K]
    work = "Concentric fit of 10⁶ lists of strings, against polars' explode, group_by and sum"
    row(work, lambda: rx.ConcentricMallows.fit(frame), "3 times its time", sum_of_places)


def matrices():
    for k, kind, target in ((K, "lists", "5 times"), (N, "complete rankings", "4 times")):
        data = MIXTURE.sample(10_000, k=k, seed=0)
        before, after = pair_indicators(data)
        left, right = np.hstack([before, after]), np.hstack([after, before])
        if k == N:
            # One sign a pair is enough, which halves the product.
            left, right = (before - after) / 2, after - before
        product = partial(np.matmul, left, right.T)
        assert (rx.distance_matrix(data) == product() + (k == N) * N * (N - 1) / 4).all()
        work = f"10,000 × 10,000 distances of {kind}, against a float32 BLAS product"
        row(work, partial(rx.distance_matrix, data), target, product)


def fits():
    import choix

    data = rx.Mallows(range(10), 0.4).sample(5000, seed=0)
    theirs = partial(choix.ilsr_rankings, 10, data.to_lists())
    ours = rx.PlackettLuce.fit(data, penalty=0).model.log_worth
    assert np.allclose(list(ours.values()), theirs(), atol=1e-5)
    work = "Plackett-Luce fit, 5,000 rankings of 10, against choix's `ilsr_rankings`"
    row(work, lambda: rx.PlackettLuce.fit(fresh(data), penalty=0), "50 times", theirs)
    for name, model in (("ISR", rx.InsertionSortRank), ("GCNS", rx.GeneralizedNoisySort)):
        assert model.fit(data).converged
        row(f"{name} fit on the same data", lambda m=model: m.fit(fresh(data)), "150 Y", repeats=3)
    draw = partial(rx.NoisySort(LABELS, 0.5).mcmc, 10_000, seed=0)
    assert draw().effective_size >= 5000
    row("10,000 CNS draws of 30 items, effective size over half", draw, "50 Y", repeats=3)


def start_up():
    def importing(modules):
        return partial(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)

    work = "`import rankmix`, against numpy and polars"
    row(work, importing("rankmix"), "1.3 times its time", importing("numpy, polars"), repeats=11)
    script = (
        "import time, rankmix as rx; start = time.perf_counter()\n"
        "rx.Mallows.fit([[1, 2, 3], [2, 1]] * 5); print(time.perf_counter() - start)"
    )
    first = min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(3))
    print(f"| First call of a process: a Mallows fit of ten lists | {first * 1e3:.1f} | | | |")


def scaling():
    """Print each kernel's time and memory relative to 10⁵ top-10 lists of 100 items."""
    sizes = {
        "base": (10**5, 100, 10),
        "rows": (10**6, 100, 10),
        "items": (10**5, 1000, 10),
        "length": (10**5, 100, 100),
    }
    jobs = {
        "Sample": lambda model, data, k: model.sample(len(data), k=k, seed=0),
        "log_prob": lambda model, data, k: model.log_prob(data),
        "δ": lambda model, data, k: rx.mean_distances(fresh(data)),
        "Mallows fit": lambda model, data, k: rx.Mallows.fit(fresh(data)),
        "Concentric fit": lambda model, data, k: rx.ConcentricMallows.fit(fresh(data)),
        "Plackett-Luce fit": lambda model, data, k: rx.PlackettLuce.fit(fresh(data)),
    }
    cases = {}
    for name, (m, n, k) in sizes.items():
        model = rx.ConcentricMallows(range(n), [24 / n, 4 / n], [0.4, 0.6])
        cases[name] = (model, model.sample(m, k=k, seed=0), k)
    print("\n| Work | 10⁵ top-10 of 100 | 10 × rows | 10 × items | 10 × length | Threads' gain |")
    print("|---|---|---|---|---|---|")
    for work, job in jobs.items():
        runs = {name: partial(job, *case) for name, case in cases.items()}
        memory = {name: peak_megabytes(run) for name, run in runs.items()}
        times = {name: best_time(run, 3, budget=1.0) for name, run in runs.items()}
        rx.set_threads(1)
        alone = best_time(runs["rows"], 3, budget=1.0)
        rx.set_threads(None)
        cells = [f"{times[name] * 1e3:,.1f} ms, {memory[name]:,.0f} MB" for name in sizes]
        print(f"| {work} | {' | '.join(cells)} | {alone / times['rows']:.1f} times |", flush=True)


SECTIONS = {
    "kernels": kernels,
    "matrices": matrices,
    "fits": fits,
    "start-up": start_up,
    "scaling": scaling,
}


def main():
    print("| Work | ms | Peak MB | Ratio | Must reach |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
    print(f"\nY = {yardstick() * 1e3:.1f} ms, on {rx.get_threads()} threads.")


if __name__ == "__main__":
    main()

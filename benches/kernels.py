"""Sampling, distances, the main fits and start-up, on top-10 lists of 30 items unless stated."""

import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl

import rankmix as rx
from harness import fresh, row

N, K, M = 30, 10, 10**6
LABELS = [f"item {i:02}" for i in np.random.default_rng(0).permutation(N)]
MIXTURE = rx.ConcentricMallows(LABELS, [0.8, 0.15], [0.4, 0.6])
BLAS = "a float32 BLAS product"


def sampling(model):
    sample = partial(model.sample, M, k=K, seed=0)
    mean = rx.distances(sample(), model.consensus).mean()
    assert abs(mean - model.expected_distance(K)) < 5 * (model.distance_variance(K) / M) ** 0.5
    return sample


@row("Sample 10⁶ lists", limit=0.5)
def sample():
    return sampling(rx.Mallows(LABELS, 0.2))


@row("Sample 10⁶ lists of 10⁶ items, θ = 0.001", limit=3)
def sample_many_items():
    return sampling(rx.Mallows(range(10**6), 0.001))


@row("`mean_distances` of 10⁶ lists", limit=2)
def mean_distances():
    data = MIXTURE.sample(M, k=K, seed=0)
    by_matrix = rx.distance_matrix(data.take(slice(20)), data).sum(axis=1) / (M - 1)
    assert np.allclose(rx.mean_distances(data)[:20], by_matrix)
    return lambda: rx.mean_distances(fresh(data))


@row("Concentric fit of 10⁶ lists of strings", against="polars' sum of their places", limit=0.8)
def concentric_fit():
    frame = MIXTURE.sample(M, k=K, seed=0).to_polars().select("ranking")
    places = frame.lazy().with_columns(place=pl.int_ranges(pl.col("ranking").list.len()))
    cells = places.explode("ranking", "place", empty_as_null=False)
    assert rx.ConcentricMallows.fit(frame).model.consensus[:K] == LABELS[:K]
    query = cells.group_by("ranking").agg(pl.col("place").sum())
    return partial(rx.ConcentricMallows.fit, frame), query.collect


def matrix_beside_blas(k):
    """Return both ways to the matrix. BLAS multiplies indicators of "i before j"."""
    data = MIXTURE.sample(10_000, k=k, seed=0)
    ranks = data.to_ranks().fill_null(N + 1).to_numpy()
    i, j = np.triu_indices(N, 1)
    before, after = ((ranks[:, a] < ranks[:, b]).astype(np.float32) for a, b in ((i, j), (j, i)))
    left, right, shift = np.hstack([before, after]), np.hstack([after, before]), 0.0
    if k == N:
        # One sign a pair is enough, which halves the product.
        left, right, shift = (before - after) / 2, after - before, len(i) / 2
    product = partial(np.matmul, left, right.T)
    assert (rx.distance_matrix(data) == product() + shift).all()
    return partial(rx.distance_matrix, data), product


@row("10,000 × 10,000 distances of lists", against=BLAS, limit=1 / 5)
def matrix_of_lists():
    return matrix_beside_blas(K)


@row("10,000 × 10,000 distances of complete rankings", against=BLAS, limit=1 / 8)
def matrix_of_complete_rankings():
    return matrix_beside_blas(N)


@row("Plackett-Luce fit, 5,000 rankings of 10", against="choix's `ilsr_rankings`", limit=1 / 50)
def plackett_luce_fit():
    import choix

    data = rx.Mallows(range(10), 0.4).sample(5000, seed=0)
    theirs = partial(choix.ilsr_rankings, 10, data.to_lists())
    ours = rx.PlackettLuce.fit(data, penalty=0).model.log_worth
    assert np.allclose(list(ours.values()), theirs(), atol=1e-5)
    return lambda: rx.PlackettLuce.fit(fresh(data), penalty=0), theirs


@row("Plackett-Luce fit, 10⁵ top-10 lists of 10⁶ items")
def plackett_luce_many_items():
    truth = rx.PlackettLuce(dict(enumerate(np.random.default_rng(0).normal(size=10**6))))
    data = truth.sample(10**5, k=K, seed=0)
    return lambda: rx.PlackettLuce.fit(fresh(data))


@row("`import rankmix`", against="importing numpy and polars", limit=1.3)
def start_up():
    return [
        partial(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)
        for modules in ("rankmix", "numpy, polars")
    ]


@row("First call of a process: a Mallows fit of ten lists")
def first_call():
    script = (
        "import time, rankmix as rx; start = time.perf_counter()\n"
        "rx.Mallows.fit([[1, 2, 3], [2, 1]] * 5); print(time.perf_counter() - start)"
    )
    first = min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(3))
    return f"{first * 1e3:.1f} ms"

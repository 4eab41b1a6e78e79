"""Fits on Parquet files that are larger than memory, and on Dask: `python benches/table.py scan`.

A few files are written to a temporary folder, and listed as often as the size needs. A fit whose
memory is measured runs in a process of its own, so that the peak is that fit's alone.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import polars as pl

import rankmix as rx
from harness import best_time, row

FILES, FILE_ROWS = 2, 1_000_000
TRUTH = rx.ConcentricMallows([f"item {7 * i % 30}" for i in range(30)], [0.8, 0.1], [0.3, 0.7])
MODELS, WORTHS = pl.Series([f"model {i}" for i in range(100)]), np.linspace(1, -1, 100)
FIRST, LENGTH, TIE_ODDS = 0.2, 0.3, 0.8


def lists(seed):
    return TRUTH.sample(FILE_ROWS, k=10, seed=seed).to_polars().select("ranking")


def contests(seed):
    """Draw from Davidson's model, with an advantage for the first side and for length."""
    rng = np.random.default_rng(seed)
    a, sizes = rng.integers(100, size=FILE_ROWS), rng.normal(size=(2, FILE_ROWS))
    b = (a + rng.integers(1, 100, FILE_ROWS)) % 100
    half = (WORTHS[a] - WORTHS[b] + FIRST + LENGTH * (sizes[0] - sizes[1])) / 2
    logits = np.stack([half, -half, np.full(FILE_ROWS, np.log(TIE_ODDS))])
    winner = pl.Series(["a", "b", "tie"]).gather((logits + rng.gumbel(size=logits.shape)).argmax(0))
    columns = {"a": MODELS.gather(a), "b": MODELS.gather(b), "winner": winner}
    return pl.DataFrame(columns | {"size_a": sizes[0], "size_b": sizes[1]})


def judged_contests(seed):
    ids = np.random.default_rng([seed, 1]).integers(300, size=(2, FILE_ROWS))
    return contests(seed).with_columns(judge=ids[0], prompt=ids[1])


def fit_lists(paths, executor=None):
    data = rx.scan(paths, executor=executor)
    assert rx.ConcentricMallows.fit(data).model.consensus == TRUTH.consensus
    return data.passes


def fit_contests(paths, executor=None):
    sizes = {"length": ("size_a", "size_b")}
    data = rx.scan(paths, a="a", b="b", winner="winner", features=sizes, executor=executor)
    fit = rx.PlackettLuce.fit(data, effects=["first", "length"])
    found = [*fit.effects["estimate"], fit.model.tie_odds[2]]
    assert np.allclose(found, [FIRST, LENGTH, TIE_ODDS], atol=0.02)
    assert fit.leaderboard().height == len(MODELS)
    return data.passes


def rate_contests(paths, **roles):
    sizes = {"length": ("size_a", "size_b")}
    data = rx.scan(paths, a="a", b="b", winner="winner", features=sizes, **roles)
    ratings = rx.rate(data)
    table = ratings.items.sort(pl.col("item").cast(pl.Enum(MODELS)))
    assert table["n_rows"].sum() == 2 * len(data)
    assert np.allclose(table["rating"], WORTHS, atol=0.1 if roles else 0.05)
    assert np.allclose(ratings.effects["estimate"], [FIRST, LENGTH], atol=0.02)
    return data.passes


@contextmanager
def written(table, rows):
    """Give the paths of about this many rows."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{index}.parquet" for index in range(FILES)]
        for seed, path in enumerate(paths):
            table(seed).write_parquet(path)
        yield paths * (rows // (FILES * FILE_ROWS))


def measured(fit, paths):
    start = time.perf_counter()
    passes = fit(paths)
    return f"{time.perf_counter() - start:.0f} s, {passes} passes, peak {peak_gigabytes():.2f} GB"


def peak_gigabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def apart(table, fit, rows=10**8):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        # The process starts first, since a child's peak begins at its parent's.
        pool.submit(peak_gigabytes).result()
        with written(table, rows) as paths:
            return pool.submit(measured, fit, paths).result()


@row("Concentric fit of 10⁸ lists from Parquet", slow=True)
def scan_lists():
    return apart(lists, fit_lists)


@row("Leaderboard of 10⁸ contests from Parquet, with ties and two effects", slow=True)
def scan_contests():
    return apart(contests, fit_contests)


@row("Ratings of those 10⁸ contests, with ties and two effects", slow=True)
def scan_ratings():
    return apart(contests, rate_contests)


@row("Ratings of 6·10⁶ such contests, and of 2.4·10⁷, by 300 judges on 300 prompts", slow=True)
def scan_judges():
    fit = partial(rate_contests, voter="judge", task="prompt")
    return "; ".join(apart(judged_contests, fit, rows * 10**6) for rows in (6, 24))


@row("The leaderboard of 8·10⁶ contests, on two Dask workers against one", slow=True)
def scan_on_dask():
    from distributed import Client

    seconds, one_core = [], {"POLARS_MAX_THREADS": "1", "RANKMIX_THREADS": "1"}
    with written(contests, 8 * 10**6) as paths:
        for workers in (1, 2):
            options = {"threads_per_worker": 1, "env": one_core, "dashboard_address": None}
            with Client(n_workers=workers, **options) as client:
                client.run(rx.get_threads)  # Imports the package.
                seconds.append(best_time(lambda: fit_contests(paths, client), 1))
    return f"{seconds[0]:.1f} s on one, {seconds[1]:.1f} s on two"

"""A concentric fit from Parquet files, in bounded memory: `python benches/scan.py 1e8`.

The files are written to a temporary directory (1.5 GB for 10⁸ lists) and removed afterwards. The
fit runs in a process of its own, so that the peak memory is the fit's alone.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import polars as pl

import rankmix as rx
from harness import show

TRUTH = rx.ConcentricMallows([f"item {7 * i % 30}" for i in range(30)], [0.8, 0.1], [0.3, 0.7])
FILE_ROWS = 5_000_000


def write(directory, index, rows):
    data = TRUTH.sample(rows, k=10, seed=index)
    lists = data.to_polars().select(pl.col("ranking").cast(pl.List(pl.String)))
    lists.write_parquet(f"{directory}/{index:04}.parquet")


def fit(directory, lazily):
    files = f"{directory}/*.parquet"
    data = rx.scan(pl.scan_parquet(files) if lazily else files, "ranking", progress=True)
    start = time.perf_counter()
    model = rx.ConcentricMallows.fit(data).model
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return model, seconds, data.passes, peak * (1 if sys.platform == "darwin" else 1024)


def apart(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def main(rows=2_000_000):
    with tempfile.TemporaryDirectory() as directory:
        for index, start in enumerate(range(0, rows, FILE_ROWS)):
            apart(write, directory, index, min(FILE_ROWS, rows - start))
        for source in ("glob", "LazyFrame"):
            model, seconds, passes, peak = apart(fit, directory, source == "LazyFrame")
            assert model.consensus == TRUTH.consensus
            thetas = ", ".join(f"{theta:.4f}" for theta in model.thetas)
            facts = f"{passes} passes, peak {peak / 1e9:.2f} GB (target 1), thetas {thetas}"
            show(f"Concentric fit of {rows:,} lists of strings, from a {source}", seconds, facts)


if __name__ == "__main__":
    main(*(int(float(size)) for size in sys.argv[1:]))

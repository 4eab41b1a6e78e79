"""Reading a million rows in each layout, against `polars.read_csv` on the same file."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import rankmix as rx
from harness import best_time, show

ROWS = 10**6


def tables():
    """Yield each layout's name and frame: top-10 lists of 30 items, or ranks of 10."""
    items = [f"item {number}" for number in range(30)]
    lists = rx.Mallows(items, 0.1).sample(ROWS, k=10, seed=0).to_polars().select("voter", "ranking")
    ranking = pl.col("ranking")
    places = [ranking.list.get(j).alias(f"place_{j + 1}") for j in range(10)]
    yield "places", lists.select("voter", *places)
    lengths = np.random.default_rng(0).integers(1, 11, ROWS)
    short = [pl.when(pl.Series(lengths > j)).then(place) for j, place in enumerate(places)]
    yield "uneven places", lists.select("voter", *short)
    yield "ranks", rx.Mallows(items[:10], 0.1).sample(ROWS, seed=0).to_ranks().with_row_index("id")
    yield "lists", lists.with_columns(ranking.list.join(" > "))
    long = lists.head(ROWS // 10).explode("ranking", empty_as_null=False)
    yield "long", long.select("voter", item=ranking, rank=pl.int_range(pl.len()) % 10 + 1)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rankings.csv"
        for name, frame in tables():
            if name in sys.argv[1:] or len(sys.argv) == 1:
                frame.write_csv(path)
                theirs = best_time(lambda: pl.read_csv(path), budget=1)
                ours = best_time(lambda: rx.read(path), budget=2)
                ratio = f"{ours / theirs:.1f} times polars.read_csv (at most 4)"
                show(f"Read a CSV of 10⁶ rows: {name}", ours, ratio)


if __name__ == "__main__":
    main()

"""Reading a million rows in each layout, against `polars.read_csv`; and a very wide table."""

import io
import tempfile

import numpy as np
import polars as pl

import rankmix as rx
from harness import row

ROWS = 10**6
ITEMS = [f"item {number}" for number in range(30)]
PLACES = [pl.col("ranking").list.get(j).alias(f"place_{j + 1}") for j in range(10)]


def top_tens(rows=ROWS):
    return rx.Mallows(ITEMS, 0.1).sample(rows, k=10, seed=0).to_polars().select("voter", "ranking")


def against_polars(frame, rankings=ROWS):
    text = frame.write_csv().encode()
    file = tempfile.NamedTemporaryFile(suffix=".csv")  # noqa: SIM115, as the jobs keep it open
    file.write(text)
    file.flush()
    assert len(rx.read(file.name)) == rankings
    return lambda: rx.read(file.name), lambda: pl.read_csv(file.name)


def csv_row(layout, *, slow=True):
    return row(f"Read a CSV of 10⁶ rows: {layout}", against="polars.read_csv", limit=1.5, slow=slow)


@csv_row("places", slow=False)
def read_places():
    return against_polars(top_tens().select("voter", *PLACES))


@csv_row("uneven places")
def read_uneven_places():
    lengths = np.random.default_rng(0).integers(1, 11, ROWS)
    short = [pl.when(pl.Series(lengths > j)).then(place) for j, place in enumerate(PLACES)]
    return against_polars(top_tens().select("voter", *short))


@csv_row("ranks")
def read_ranks():
    ranks = rx.Mallows(ITEMS[:10], 0.1).sample(ROWS, seed=0).to_ranks()
    return against_polars(ranks.with_row_index("id"))


@csv_row("lists")
def read_lists():
    return against_polars(top_tens().with_columns(pl.col("ranking").list.join(" > ")))


@csv_row("long")
def read_long():
    long = top_tens(ROWS // 10).explode("ranking", empty_as_null=False)
    frame = long.select("voter", item="ranking", rank=pl.int_range(pl.len()) % 10 + 1)
    return against_polars(frame, ROWS // 10)


@row("Read 10 rows of 20,000 rank columns", limit=20)
def read_wide():
    ranks = np.random.default_rng(0).random((10, 20_000)).argsort(axis=1) + 1
    header = ",".join(f"GENE{number}" for number in range(20_000))
    text = "\n".join([header, *(",".join(map(str, cells)) for cells in ranks)]).encode()
    assert rx.read(io.BytesIO(text)).to_lists()[0][0] == f"GENE{ranks[0].argmin()}"
    return lambda: rx.read(io.BytesIO(text))

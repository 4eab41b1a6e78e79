"""One answer, and one page, from start to finish."""

import tempfile
from pathlib import Path

import numpy as np

import rankmix as rx
from harness import DATA, fresh, row


@row("`analyze` of 64,081 Meath ballots, with intervals", limit=40)
def analyze_meath():
    data = rx.read(DATA / "classic" / "meath_2002.csv")
    assert rx.analyze(data).verdict == "groups"
    return lambda: rx.analyze(fresh(data))


@row("`analyze` of 1,000 five-point ratings of 100 items", limit=100)
def analyze_stars():
    rng = np.random.default_rng(0)
    stars = np.rint(3 + 0.7 * rng.normal(size=100) + rng.normal(size=(1000, 100))).clip(1, 5)
    data = rx.Rankings.from_ranks(stars, range(100), best="high")
    return lambda: rx.analyze(fresh(data))


@row("`analyze` of 2,000 top-5 lists of 50", limit=20)
def analyze_short_lists():
    data = rx.ConcentricMallows(range(50), [12 / 50, 2 / 50], [0.4, 0.6]).sample(2000, k=5, seed=0)
    assert rx.analyze(data).verdict == "experts"
    return lambda: rx.analyze(fresh(data))


@row("Default report on a concentric fit of 1,000 lists", limit=40)
def default_report():
    data = rx.ConcentricMallows(range(30), [1.0, 0.1], [0.4, 0.6]).sample(1000, k=10, seed=0)

    def write():
        with tempfile.TemporaryDirectory() as folder:
            rx.ConcentricMallows.fit(fresh(data)).report(Path(folder, "report.html"))

    # The first report of a process also imports matplotlib.
    write()
    return write

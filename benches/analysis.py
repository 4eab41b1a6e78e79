"""One answer, and one page, from start to finish."""

import tempfile
from pathlib import Path

import rankmix as rx
from harness import DATA, fresh, row


@row("`analyze` of 64,081 Meath ballots, with intervals", limit=150)
def analyze_meath():
    data = rx.read(DATA / "classic" / "meath_2002.csv")
    return lambda: rx.analyze(fresh(data))


@row("Default report on a concentric fit of 1,000 lists", limit=120)
def default_report():
    data = rx.ConcentricMallows(range(30), [1.0, 0.1], [0.4, 0.6]).sample(1000, k=10, seed=0)

    def write():
        with tempfile.TemporaryDirectory() as folder:
            rx.ConcentricMallows.fit(fresh(data)).report(Path(folder, "report.html"))

    return write

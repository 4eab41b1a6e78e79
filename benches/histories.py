"""Ratings through time: their forecasts, their intervals, and their speed.

`python benches/histories.py [simulated] [football] [formula1]` prints the accuracy.
"""

import sys
from pathlib import Path

import numpy as np

import rankmix as rx
from harness import DATA, row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from arenas import held_through_time, league

FILES = {"football": "football_international.parquet", "formula1": "formula1.parquet"}
TRIALS = 100


@row("Ratings through time of 49,520 football matches since 1872", limit=30)
def football_history():
    data = rx.read(DATA / "contests" / FILES["football"])
    assert dict(rx.rate(data).spreads.rows())["time"] > 0
    return lambda: rx.rate(data)


def simulated():
    for drift in (0.03, 0.1, 0.3):
        leagues = (league(seed, drift=drift) for seed in range(TRIALS))
        held = np.mean(
            [held_through_time(rx.rate(own.rankings()), own.worths) for own in leagues], 0
        )
        print(f"Drift {drift}: histories hold {held[0]:.1%}, and their last time {held[1]:.1%}")
    for jump in (0.0, 1.5):
        fits = [rx.rate(league(seed, drift=0.0, jump=jump).rankings()) for seed in range(TRIALS)]
        moved = [set(fit.changes(15).filter("is_clear")["item"]) for fit in fits]
        found, others = np.mean([(0 in own, bool(own - {0})) for own in moved], axis=0)
        drifts = np.mean([dict(fit.spreads.rows())["time"] > 0 for fit in fits])
        print(
            f"Item 0 jumps {jump}: drift in {drifts:.0%}; "
            f"it is named in {found:.0%}, and another in {others:.0%}"
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["simulated", *FILES]:
        if name == "simulated":
            simulated()
        else:
            print(rx.backtest(DATA / "contests" / FILES[name]).summary(), flush=True)

"""`fit_panel` and `consensus_by`: speed on 100,000 tasks, and accuracy beside Borda."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rankmix as rx
from harness import DATA, best_time, row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from panels import errors, simulate

THETAS = np.array([1.5, 0.6, 0.02] * 20)
fit_panel = partial(rx.fit_panel, task="task", voter="voter", ranking="ranking")
consensus_by = partial(rx.consensus_by, by="task", ranking="ranking")


def with_own_labels(frame):
    """Give every task, voter and item a name of its own."""
    names = [pl.format("task{}-item{}", "task", pl.col("ranking").list.get(i)) for i in range(5)]
    ids = pl.col("task", "voter").cast(pl.String)
    return frame.with_columns(ids, ranking=pl.concat_list(names)).rechunk()


@row("Panel of 100,000 tasks of 5 items and 3 voters", limit=400, slow=True)
def panel_many_tasks():
    return partial(fit_panel, with_own_labels(simulate(THETAS, 100_000)[0]))


@row("Borda for each of 100,000 tasks, with 500,000 labels", limit=5)
def borda_by_task():
    return partial(consensus_by, with_own_labels(simulate(THETAS, 100_000)[0]))


@row("Reciprocal rank fusion, 50 topics of 20 runs of 1,000")
def fusion_by_topic():
    runs, _ = simulate([0.002] * 20, 50, items=5000, voters=20, k=1000)
    return partial(consensus_by, runs, method="rrf")


@row("Panel whose tasks grow from 50 items to 500", slow=True)
def panel_growth():
    frames = (simulate([0.5, 0.2, 0.1, 0.02], 2, items=n, voters=4)[0] for n in (50, 500))
    small, large = (best_time(partial(fit_panel, frame), 2) for frame in frames)
    return f"{large / small:.0f} times slower; the square is 100"


def accuracy(trials=10):
    rows = []
    for seed in range(trials):
        frame, truth = simulate(THETAS, 2000, seed=seed)
        panel = fit_panel(frame)
        theta, low, high = panel.voters.sort("voter")[:, 1:4].to_numpy().T
        found = (panel.tasks["consensus"], consensus_by(frame)["consensus"])
        covered = np.mean((low <= THETAS) & (high >= THETAS))
        error = np.mean((theta - THETAS) ** 2)
        rows.append([*(errors(orders, truth).mean() for orders in found), error, covered])
    ours, borda, error, covered = np.mean(rows, axis=0)
    print(
        f"2,000 tasks: distance to the truth {ours:.2f}, Borda's {borda:.2f}; "
        f"theta's error {error**0.5:.3f}; intervals cover {covered:.1%}"
    )


def quizzes():
    names = ["literature", "football", "mathematics", "cinema"]

    def read(name):
        return rx.Rankings.from_places(pl.read_csv(DATA / f"classic/{name}.csv"), weight="count")

    frame = pl.concat(read(f"quiz_{n}").to_polars().with_columns(task=pl.lit(n)) for n in names)
    found = zip(names, fit_panel(frame).tasks.rows(), consensus_by(frame).rows(), strict=True)
    for name, (_, ours, expected, *_), (_, borda) in found:
        off = rx.distances([ours, borda], read(f"truth/quiz_{name}").to_lists()[0])
        print(f"Quiz on {name}: panel {off[0]} off (expects {expected:.2g}), Borda {off[1]} off")


def main():
    accuracy()
    if DATA.is_dir():
        quizzes()


if __name__ == "__main__":
    main()

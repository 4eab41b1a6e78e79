"""Leaderboards: speed beside evalica, agreement with it, and the coverage of the intervals.

`python benches/leaderboard.py` prints the agreement and the coverage. The speed table has the rest.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import rankmix as rx
from harness import DATA, row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from arenas import arena, held
from worth_oracles import contests, crowd_of, pairs


def evalica_job(frame, container):
    """Return evalica's fit alone, on columns in a `container`, with winners as it wants them."""
    import evalica

    sides = {"a": evalica.Winner.X, "b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    columns = frame["a"].to_list(), frame["b"].to_list(), [sides[w] for w in frame["winner"]]
    columns = list(map(container, columns))
    return lambda: evalica.bradley_terry(*columns, tolerance=1e-9, limit=1000).scores


def half_wins(frame):
    data = rx.Rankings.from_pairs(frame, a="a", b="b", winner="winner")
    return rx.PlackettLuce.fit(data, ties="half", penalty=0).leaderboard()


def largest_gap(board, scores):
    theirs = np.log(scores[board["item"].to_list()].to_numpy())
    return np.abs(theirs - theirs.mean() - board["rating"].to_numpy()).max()


def beside_evalica(container):
    frame, _ = contests(10**6, 100, 0)
    theirs = evalica_job(frame, container)
    assert largest_gap(half_wins(frame), theirs()) < 1e-6
    return lambda: half_wins(frame), theirs


@row("Leaderboard with intervals from a frame of 10⁶ contests", against="evalica", limit=1 / 15)
def million_contests():
    import pandas as pd

    return beside_evalica(pd.Series)


@row("The same, where evalica is handed Python lists", against="evalica", limit=1 / 20)
def million_contests_in_lists():
    return beside_evalica(list)


@row("The same with tie odds, two effects and errors by 10,000 judges")
def million_contests_with_effects():
    frame, _ = contests(10**6, 100, 0, judges=10_000)

    def job():
        data = pairs(frame, voter="judge")
        return rx.PlackettLuce.fit(data, effects=["first", "length"]).leaderboard()

    return job


@row("Leaderboard with intervals of 10⁶ pairs of 50,000 items", limit=300)
def many_items():
    found = arena(0, items=50_000, rows=10**6)
    data = found.rankings()
    assert held(rx.PlackettLuce.fit(data).leaderboard(), found.worths)[1] > 0.93
    return lambda: rx.PlackettLuce.fit(data).leaderboard()


def coverage(runs=300, **design):
    """Return how often intervals by row, default ones, and ranges of places hold the truth.

    Judges have tastes, so the model is wrong, and the truth is its fit to an endless crowd.
    """

    def fit(seed, **changes):
        frame, sides = crowd_of(seed, **design | changes), {"a": "a", "b": "b", "winner": "winner"}
        data = rx.Rankings.from_pairs(frame, **sides, voter="judge", task="prompt")
        return rx.PlackettLuce.fit(data)

    endless = fit(runs, rows=10**6, judges=300_000, prompts=300_000, uneven=0.0)
    truth, hits = endless.leaderboard(cluster="row").sort("item"), []
    for found in map(fit, range(runs)):
        boards = [found.leaderboard(cluster=unit).sort("item") for unit in ("row", None)]
        places = truth["place"].is_between(boards[1]["place_low"], boards[1]["place_high"])
        hits.append([*(truth["rating"].is_between(b["low"], b["high"]) for b in boards), places])
    return np.mean(hits, axis=(0, 2))


if __name__ == "__main__":
    if (path := DATA / "judges" / "llmfao_crowd.csv").exists():
        winner = pl.col("winner").str.strip_prefix("model_")
        llmfao = pl.read_csv(path).select(winner, a="model_a", b="model_b")
        gap = largest_gap(half_wins(llmfao), evalica_job(llmfao, list)())
        print(f"llmfao: half-win ratings are within {gap:.1e} of evalica's")
    for judges, prompts in ((2, 1), (6, 1), (12, 1), (100, 1), (4, 30), (15, 30)):
        found = coverage(judges=judges, prompts=prompts, taste=0.5, luck=0.5 * (prompts > 1))
        print(
            f"{judges} judges, {prompts} prompts: 95% intervals cover {found[0]:.1%} by row and "
            f"{found[1]:.1%} by default; ranges of places, {found[2]:.1%}"
        )

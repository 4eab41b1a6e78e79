"""Intervals and checks under survey weights, repeated judges and noise, for docs/uncertainty.md.

`python benches/designs.py [SECTION...]`. It takes some minutes.
"""

import sys

import numpy as np
import polars as pl

import rankmix as rx
from harness import DATA

TRUTH = rx.Mallows(list("cadb"), 0.5)
WORTHS = np.linspace(-0.8, 0.8, 6)


def surveys(trials):
    """Yield fits to simulated answers, with the weights of a real survey."""
    weights = pl.read_csv(DATA / "surveys" / "identity_yougov.csv")["weight"]
    for seed in range(trials):
        answers = TRUTH.sample(len(weights), seed=seed).to_polars()["ranking"]
        yield rx.Mallows.fit(rx.Rankings.from_lists(answers, survey_weight=weights))


def contests(seed, unit, units=40, rows=30, taste=0.7):
    """Return contests of six items, whose worths each judge or task sees in a way of its own."""
    rng = np.random.default_rng(seed)
    ids, a = np.repeat(np.arange(units), rows), rng.integers(6, size=units * rows)
    b, own = (a + rng.integers(1, 6, len(a))) % 6, WORTHS + rng.normal(0, taste, (units, 6))
    won = np.where(own[ids, a] - own[ids, b] > rng.logistic(size=len(a)), a, b)
    frame = pl.DataFrame({"a": a, "b": b, "won": won, "id": ids})
    return rx.Rankings.from_pairs(frame, a="a", b="b", winner="won", **{unit: "id"})


def covers(result, truth):
    return [low <= truth[name] <= high for name, _, low, high in result.parameters.rows()]


def survey_intervals():
    results = (fit.bootstrap(99, seed=seed) for seed, fit in enumerate(surveys(300)))
    hits = [covers(result, TRUTH.parameters()) for result in results]
    print(f"Survey weights: 95% intervals cover {np.mean(hits):.1%}")


def survey_check():
    p_values = np.array([fit.check(19, seed=i).p_value for i, fit in enumerate(surveys(200))])
    print(f"Survey weights: the check rejects {np.mean(p_values <= 0.05):.1%} at the 5% level")


def judge_intervals():
    truth = rx.PlackettLuce.fit(contests(10**6, "voter", units=100_000, rows=10)).model.parameters()
    for cluster in ("voter", "row"):
        fits = (rx.PlackettLuce.fit(contests(seed, "voter")) for seed in range(60))
        hits = [covers(fit.bootstrap(99, cluster=cluster), truth) for fit in fits]
        print(f"Judges with tastes: 95% intervals by {cluster} cover {np.mean(hits):.1%}")


def task_check():
    fits = (rx.PlackettLuce.fit(contests(seed, "task", 200, 6, 1.0)) for seed in range(60))
    p_values = np.array([fit.check(19).p_value for fit in fits])
    print(f"Tasks with quirks: the check rejects {np.mean(p_values <= 0.05):.1%} at the 5% level")


def noise():
    uniform = rx.Mallows(range(8), 0.0)
    results = (rx.Mallows.fit(uniform.sample(100, seed=seed)).bootstrap(99) for seed in range(200))
    hits = [covers(result, uniform.parameters()) for result in results]
    print(f"Uniform data: the 95% interval of θ holds 0 in {np.mean(hits):.1%}")


def quick_places():
    truth = rx.Mallows(range(12), 0.12)
    for refit in (True, False):
        fits = (rx.Mallows.fit(truth.sample(100, k=6, seed=seed)) for seed in range(50))
        table = pl.concat(fit.bootstrap(99, refit=refit).items for fit in fits)
        is_held = (table["item"] + 1).is_between(table["place_low"], table["place_high"])
        width = (table["place_high"] - table["place_low"] + 1).mean()
        print(f"Places, refit={refit}: {is_held.mean():.1%} covered, {width:.1f} places wide")


def main():
    every = (survey_intervals, survey_check, judge_intervals, task_check, noise, quick_places)
    sections = {section.__name__: section for section in every}
    for name in sys.argv[1:] or sections:
        sections[name]()


if __name__ == "__main__":
    main()

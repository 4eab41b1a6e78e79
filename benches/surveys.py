"""Surveys and gene lists: speed rows, and, run alone, the tests' levels and intervals' coverage.

Usage: python benches/surveys.py [TRIALS] [groups] [agreement] [genes]
"""

import sys
import warnings

import numpy as np
import polars as pl

import rankmix as rx
from harness import DATA, fresh, row

ITEMS = ["party", "religion", "gender", "race"]
TRAITS = ["party_id", "partisan", "sex", "ethnicity", "age_group", "education", "region"]


def survey():
    return pl.read_csv(DATA / "surveys" / "identity_yougov.csv")


def long_lists(count):
    scores = np.linspace(0, 1, 20_000) + np.random.default_rng(0).normal(size=(count, 20_000))
    return rx.Rankings.from_lists(pl.Series(scores.argsort().tolist()))


@row("7 traits with 999 permutations, on 1,082 respondents", limit=10)
def compare_groups():
    data = rx.Rankings.from_ranks(survey(), ITEMS, survey_weight="weight", traits=TRAITS)
    assert "ethnicity" in rx.compare_groups(data, TRAITS).differing
    return lambda: rx.compare_groups(data, TRAITS)


@row("Agreement of Meath's 64,081 ballots")
def agreement_of_meath():
    data = rx.read(DATA / "preflib" / "soi" / "00001-00000003.soi")
    assert rx.agreement(data).p_value < 1e-10
    return lambda: rx.agreement(data)


@row("Robust rank aggregation of 50 lists of 20,000", limit=10)
def rra_long_lists():
    data = long_lists(50)
    assert np.mean(rx.rra(data).ordering[:100]) < 2_000
    return lambda: rx.rra(fresh(data))


@row("Borda of 10 complete lists of 20,000", limit=4)
def borda_long_lists():
    data = long_lists(10)
    assert np.mean(rx.borda(data).ordering[:100]) < 4_000
    return lambda: rx.borda(fresh(data))


@row("Kemeny of the same with time_limit=1")
def kemeny_time_limit():
    data = long_lists(10)

    def job():
        with warnings.catch_warnings(action="ignore", category=rx.RankmixWarning):
            rx.kemeny(fresh(data), time_limit=1)

    return job


def groups(trials):
    """Give the real survey's weights and traits answers that have nothing to do with them."""
    frame, rng, taste = survey(), np.random.default_rng(0), np.array([0.6, 0.4, 0.2, 0.0])
    options = {"survey_weight": frame["weight"], "traits": frame[TRAITS]}
    alarms, adjusted, places, differences = [], [], [], []
    for trial in range(trials):
        scores = taste + rng.normal(size=(frame.height, 4))
        data = rx.Rankings.from_ranks(scores, best="high", **options)
        found = rx.compare_groups(data, TRAITS, seed=trial, permutations=199)
        alarms.append(found.tests["p_value"] <= 0.05)
        adjusted.append(bool(found.differing))
        is_true = (pl.col("item") + 1).is_between("place_low", "place_high")
        places.append(found.items.select(is_true.mean()).item())
        is_near = pl.col("difference").abs() <= 1.96 * pl.col("standard_error")
        differences.append(found.differences.select(is_near.mean()).item())
    rates = np.mean(alarms, axis=0)
    print(f"Groups: false alarms {rates.mean():.1%} ({rates.min():.1%} to {rates.max():.1%})")
    print(f"  any of 7 after the adjustment {np.mean(adjusted):.1%}")
    print(f"  coverage of places {np.mean(places):.1%}, of differences {np.mean(differences):.1%}")


def agreement(trials):
    weights, rng = survey()["weight"], np.random.default_rng(0)
    judges = np.repeat(np.arange(30), 10)

    def own_tastes():
        scores = 3 * rng.normal(size=(30, 6))[judges] + rng.normal(size=(300, 6))
        scores[rng.random((300, 6)) < 0.5] = np.nan
        return rx.Rankings.from_ranks(scores, voter=judges, unlisted="unseen")

    def short_lists():
        return rx.Mallows(range(20_000), 0.0).sample(60, k=100, seed=rng)

    def weighted():
        return rx.Rankings.from_ranks(rng.random((len(weights), 4)), survey_weight=weights)

    for name, draw in {
        "the survey's weights": weighted,
        "30 judges with their own tastes, on subsets": own_tastes,
        "60 top-100 lists of 20,000": short_lists,
    }.items():
        alarms = [rx.agreement(draw(), seed=trial).p_value <= 0.05 for trial in range(trials)]
        print(f"Agreement: false alarms {np.mean(alarms):.1%} with {name}")


def genes(_):
    frame = pl.read_csv(DATA / "genes" / "yeast_cellcycle_lists.csv")
    known = set(pl.read_csv(DATA / "genes" / "yeast_cellcycle_truth.csv")["gene"])
    data = rx.Rankings.from_long(frame, voter="study", item="gene", rank="rank", n_items=6206)
    found = rx.rra(data).table.filter(pl.col("q_value") <= 0.05)["item"]
    print(f"Yeast: {len(found)} genes at 5%, {len(known & set(found))} of them known")


if __name__ == "__main__":
    count = next((int(word) for word in sys.argv[1:] if word.isdigit()), 400)
    studies = [groups, agreement, genes]
    for study in [study for study in studies if study.__name__ in sys.argv] or studies:
        study(count)

from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest

import rankmix as rx
from arenas import decided, held, ladder


def matches(seed, *, items=20, rows=600):
    """Goals are Poisson, which is not the model's law."""
    rng = np.random.default_rng(seed)
    worths, (a, b) = (
        rng.normal(0, 0.5, items),
        np.cumsum(rng.integers([0, 1], items, (rows, 2)), 1).T % items,
    )
    goals = {
        side: rng.poisson(2 * np.exp(sign * (worths[a] - worths[b]) / 2))
        for side, sign in (("x", 1), ("y", -1))
    }
    return pl.DataFrame({"a": a, "b": b} | goals), worths


def rated(frame):
    return rx.rate(rx.Rankings.from_pairs(frame, a="a", b="b", scores=["x", "y"]))


def test_margins_sharpen_the_ratings_unless_they_are_noise():
    errors, ranges = [], []
    for seed in range(8):
        frame, worths = matches(seed)
        noise = np.random.default_rng(seed).integers(1, 5, frame.height)
        shuffled = frame.with_columns(x=(pl.col("x") - pl.col("y")).sign() * noise, y=0)
        fits = rated(frame), rated(shuffled)
        assert ["margins" in (note.code for note in fit.notes) for fit in fits] == [True, False]
        errors.append([1 - np.corrcoef(f.items.sort("item")["rating"], worths)[0, 1] for f in fits])
        ranges.append(held(fits[0].items, worths)[0])
    assert np.divide(*np.mean(errors, axis=0)) < 0.85
    assert np.mean(ranges) >= 0.95


def test_a_team_is_worth_the_sum_of_its_players(tmp_path):
    rng = np.random.default_rng(0)
    worths = rng.normal(0, 0.7, 10)
    players = rng.permuted(np.tile(range(10), (3000, 1)), axis=1)
    sides = [(row[:2], row[2 : 3 + n % 2]) for n, row in enumerate(players)]
    lead = np.array([worths[a].sum() - worths[b].sum() + 0.8 for a, b in sides])
    names = [[" + ".join(map(str, side[n])) for side in sides] for n in (0, 1)]
    games = rx.Rankings.from_pairs(decided(rng, *names, lead, 0.5), a="a", b="b", winner="winner")
    rx.rate(games, teams="+").save(tmp_path / "players.json")
    ratings = rx.load(tmp_path / "players.json")
    assert ratings.items.sort("item")["rating"].to_numpy() == pytest.approx(
        worths - worths.mean(), abs=0.25
    )
    assert ratings.effects["estimate"][0] == pytest.approx(0.8, abs=0.2)
    (chances,) = ratings.predict({"x": ["0+1"], "y": ["2"]}, a="x", b="y").rows(named=True)
    assert np.log(chances["p_a"] / chances["p_b"]) == pytest.approx(
        worths[:3] @ [1, 1, -1] + 0.8, abs=0.35
    )
    assert "Ratings" in rx.rate(games, teams="+").summary()


def test_a_player_cannot_be_on_both_sides():
    games = rx.Rankings.from_pairs({"a": ["x+y", "x+y"], "b": ["z", "y+z"]}, a="a", b="b")
    with pytest.raises(rx.RankmixError, match="row 1 has the player 'y' twice"):
        rx.rate(games, teams="+")


LUCKS = {
    "gumbel": lambda rng, size: rng.gumbel(size=size),
    "mishaps": lambda rng, size: -rng.gumbel(size=size),
    "normal": lambda rng, size: rng.normal(0, 1.3, size),
    "heavy tails": lambda rng, size: rng.standard_t(2, size),
}
WORTHS = np.linspace(2, -2, 12)


def raced(luck):
    """Return the ratings from 600 races, and the utilities in many more."""
    utilities = WORTHS + LUCKS[luck](np.random.default_rng(0), (20_000, 12))
    races = rx.Rankings.from_ranks(utilities[:600], best="high", time=range(600))
    return rx.rate(races), utilities[600:]


@pytest.mark.parametrize("luck", ["gumbel", "mishaps"])
def test_races_are_forecast_honestly_whichever_end_their_luck_is_at(luck, tmp_path):
    fitted, later = raced(luck)
    fitted.save(tmp_path / "races.json")
    ratings = rx.load(tmp_path / "races.json")
    slope = np.polyfit(WORTHS, ratings.items.sort("item")["rating"], 1)[0]
    assert slope == pytest.approx(1, abs=0.05)
    chances = ratings.predict_field({"item": range(12)}, item="item")["p_win"].to_numpy()
    assert chances == pytest.approx(np.bincount(later.argmax(1), minlength=12) / 19_400, abs=0.04)


@pytest.mark.parametrize("luck", ["normal", "heavy tails"])
def test_pairs_within_races_are_calibrated_under_luck_of_another_shape(luck):
    (ratings, later), (a, b) = raced(luck), np.triu_indices(12, 1)
    chances = ratings.predict({"a": a, "b": b}, a="a", b="b")["p_a"]
    assert chances.mean() == pytest.approx((later[:, a] > later[:, b]).mean(), abs=0.012)


def rare_starts(seed, runners, races, field):
    rng = np.random.default_rng(seed)
    worths = rng.normal(size=runners)
    fields = [rng.choice(runners, field, replace=False) for _ in range(races)]
    orders = [own[np.argsort(-worths[own] - rng.gumbel(size=field))].tolist() for own in fields]
    return rx.Rankings.from_lists(orders, unlisted="unseen", time=range(races)), worths


@pytest.mark.parametrize("shape", [(300, 10, 100), (600, 150, 8), (200, 20, 30)])
def test_runners_with_two_or_three_starts_stay_on_the_true_scale(shape):
    races, worths = rare_starts(0, *shape)
    ratings = rx.rate(races)
    truth = worths[ratings.items["item"]]
    assert dict(ratings.spreads.rows()) == {"item": pytest.approx(1, abs=0.3), "time": 0}
    assert (
        ratings.items.select(pl.lit(truth - truth.mean()).is_between("low", "high").mean()).item()
        > 0.93
    )


def test_a_shared_last_place_leaves_the_scale_as_it_is():
    utilities = WORTHS + np.random.default_rng(0).gumbel(size=(300, 12))
    places = (-utilities).argsort(1).argsort(1).clip(max=3) + 1
    ratings = rx.rate(rx.Rankings.from_ranks(places, time=range(300)))
    assert np.polyfit(WORTHS, ratings.items.sort("item")["rating"], 1)[0] == pytest.approx(
        1, abs=0.15
    )


def test_weights_of_dated_results_are_counts_only_if_rivals_ever_differ():
    frame = matches(0)[0].with_columns(day=pl.int_range(600), weight=3)
    read = partial(rx.Rankings.from_pairs, a="a", b="b", scores=["x", "y"])
    plain, weighted = (rx.rate(read(frame, time="day", weight=w)) for w in (None, "weight"))
    assert weighted.items["rating"].to_list() == pytest.approx(plain.items["rating"].to_list())
    tally = (
        matches(0, items=6)[0]
        .group_by("a", "b", "x", "y", day=pl.int_range(600) // 200)
        .len("weight")
    )
    counted = rx.rate(read(tally, time="day", weight="weight"))
    notes = [[note.code for note in fit.notes] for fit in (weighted, counted)]
    assert ["weights-of-importance" in own for own in notes] == [True, False]


def test_a_backtest_gains_from_a_trait_that_matters():
    rng = np.random.default_rng(0)
    worths, on_clay = rng.normal(size=(2, 10)), rng.integers(2, size=2000)
    a, b = np.cumsum(rng.integers([0, 1], 10, (2000, 2)), 1).T % 10
    frame = decided(rng, a, b, worths[on_clay, a] - worths[on_clay, b], 0.0)
    facts = {"time": range(2000), "traits": {"surface": np.array(["grass", "clay"])[on_clay]}}
    games = rx.Rankings.from_pairs(frame, a="a", b="b", winner="winner", **facts)
    plain, aware = (rx.backtest(games, periods=4, traits=t).scores for t in ((), ["surface"]))
    assert aware["log_loss"][0] < plain["log_loss"][0] - 0.05


def test_dated_ballots_for_one_item_are_true_repeats():
    picks = np.random.default_rng(0).integers(5, size=(600, 1)).tolist()
    ratings = rx.rate(rx.Rankings.from_lists(picks, time=np.arange(600) % 10))
    assert "weights-of-importance" not in [note.code for note in ratings.notes]


@pytest.mark.parametrize("year", [2203, 1023])
def test_a_mistyped_year_is_named(year):
    days = [date(year if row == 7 else 2023, 1, 1) + timedelta(row) for row in range(600)]
    games = rx.Rankings.from_pairs(matches(0)[0], a="a", b="b", scores=["x", "y"], time=days)
    with pytest.raises(rx.RankmixError, match=f"row 7 has the time {year}-01-08"):
        rx.rate(games)


def test_divisions_that_meet_only_in_a_cup_keep_their_levels():
    found = []
    for rng in map(np.random.default_rng, range(6)):
        worths = np.repeat(np.arange(4.0), 12) + rng.normal(0, 0.5, 48)
        a, b = np.cumsum(rng.integers([0, 1], 12, (1000, 2)), 1).T % 12 + 12 * rng.integers(
            4, size=1000
        )
        a[:50], b[:50] = np.cumsum(rng.integers([0, 1], 48, (50, 2)), 1).T % 48
        games = decided(rng, a, b, worths[a] - worths[b], 0.7)
        items = rx.rate(rx.Rankings.from_pairs(games, a="a", b="b", winner="winner")).items
        found.append([held(items, worths - worths.mean())[1], items["rating"].std() / worths.std()])
    assert np.mean(found, axis=0) == pytest.approx([0.95, 0.9], abs=0.15)


def test_a_sparse_ladder_neither_runs_away_nor_claims_too_much():
    ladders = [ladder(seed, items=50, rows=500, step=0.14, reach=10) for seed in range(6)]
    tables = [rx.rate(own.rankings()).items for own in ladders]
    assert max(table["rating"].abs().max() for table in tables) < 7
    assert np.mean([held(t, own.worths)[1] for t, own in zip(tables, ladders, strict=True)]) > 0.88

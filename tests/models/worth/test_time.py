import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankmix as rx
from arenas import held_through_time, league
from rankmix.inference import precision

LEAGUE = league(0)


def drift(ratings):
    return dict(ratings.spreads.rows())["time"]


@pytest.fixture(scope="module")
def rated():
    return rx.rate(LEAGUE.rankings())


def test_histories_hold_the_true_ratings_and_learn_the_drift():
    leagues = [league(seed) for seed in range(8)]
    fits = [rx.rate(own.rankings()) for own in leagues]
    held = [held_through_time(fit, own.worths) for fit, own in zip(fits, leagues, strict=True)]
    assert np.mean(held, axis=0)[0] >= 0.93
    assert np.mean(list(map(drift, fits))) == pytest.approx(0.1, rel=0.15)


def test_a_still_league_has_no_drift_and_no_changes():
    leagues = [league(seed, drift=0.0, rows=1500) for seed in range(10)]
    fits = [rx.rate(own.rankings()) for own in leagues]
    assert sum(drift(fit) > 0 for fit in fits) <= 1
    assert not any(fit.changes(30)["is_clear"].any() for fit in fits)
    assert all((fit.changes(30)["high"] > 0.1).all() for fit in fits)
    timeless = rx.rate(leagues[0].rankings(time=None))
    assert_frame_equal(fits[0].items[:, :2], timeless.items[:, :2], abs_tol=0.01)


def test_only_the_item_that_jumped_has_changed():
    changes = rx.rate(league(1, drift=0.0, jump=2.0, items=5, rows=6000).rankings()).changes(15)
    assert changes.filter("is_clear")["item"].to_list() == [0]
    assert changes["low"][0] < 2.0 < changes["high"][0]


def test_a_fall_on_the_last_day_is_seen_at_once():
    frame = league(3, drift=0.0, rows=30_000, times=40).frame
    leader = rx.rate(LEAGUE._replace(frame=frame).rankings()).order["item"][0]
    loses = pl.when(a=leader).then(pl.lit("b")).when(b=leader).then(pl.lit("a"))
    is_hit = (pl.col("time") == 39) & (pl.int_range(pl.len()) % 2 == 0)
    frame = frame.with_columns(winner=pl.coalesce(pl.when(is_hit).then(loses), "winner"))
    ratings = rx.rate(LEAGUE._replace(frame=frame).rankings())
    assert ratings.changes(38).filter("is_clear")["item"].to_list() == [leader]
    assert ratings.order["item"][0] != leader


@pytest.mark.parametrize(
    "times",
    [
        ["11.2023", "12.2023", "01.2024"],
        [
            f"23-{month}-{day:02}"
            for month, day in zip([10] * 4 + [11], [5, 12, 19, 26, 2], strict=True)
        ],
        [9899, 9900, 1, 102],
        ["Spring 2020", "Fall 2020", "Spring 2021"],
    ],
)
def test_times_run_from_the_earliest_however_they_are_spelt(times):
    data = rx.Rankings.from_lists([["a", "b"]] * len(times), time=times)
    assert data.times.is_sorted()
    assert data.times.n_unique() == len(times)


def test_the_order_of_the_rows_and_the_unit_of_time_do_not_matter(rated):
    days = pl.lit(dt.date(2020, 1, 1)) + pl.duration(days=7 * pl.col("time"))
    frame = LEAGUE.frame.sample(fraction=1, shuffle=True, seed=0).with_columns(time=days)
    dated = rx.rate(LEAGUE._replace(frame=frame).rankings())
    assert_frame_equal(dated.items[:, :5], rated.items[:, :5], abs_tol=1e-6)
    assert drift(dated) == pytest.approx(drift(rated) * (365.25 / 7) ** 0.5)
    assert_frame_equal(dated.changes("2020-05-20"), rated.changes(20), abs_tol=1e-6)
    with pytest.raises(rx.RankmixError, match="is not a date; give one like 2021-02-17"):
        dated.changes(20)


def test_an_idle_item_is_less_sure_and_at_last_gone(rated):
    def without(since):
        rows = LEAGUE.frame.filter((pl.col("time") < since) | (pl.col("a") * pl.col("b") != 0))
        return rx.rate(LEAGUE._replace(frame=rows).rankings())

    fits = rated, without(58), without(20)
    errors = [fit.items.filter(item=0)["standard_error"][0] for fit in fits]
    assert errors == sorted(errors)
    assert [fit.order.height for fit in fits] == [12, 12, 11]
    assert (fits[2].items["item"][-1], fits[2].items["p_best"].sum()) == (0, pytest.approx(1))
    assert "Long gone, and so given no place (last seen): 0 (19)." in fits[2].summary()


def test_forecasts_fade_with_distance_and_know_neutral_ground(rated):
    best, worst = rated.items["item"].gather([0, -1])
    games = pl.DataFrame({"x": [best] * 3 + [99], "y": [worst] * 3 + [98], "at": [59, 500, 0, 59]})
    chances = rated.predict(games, a="x", b="y", time="at")
    assert chances["p_a"][0] > chances["p_a"][1] > 0.5
    assert chances["p_a"][2] != chances["p_a"][0]
    assert chances["p_a"][3] > chances["p_b"][3]
    level = rated.predict(games.with_columns(neutral=True), a="x", b="y")
    assert level["p_a"][3] == pytest.approx(level["p_b"][3])


def test_a_field_of_two_is_a_contest_with_no_ties():
    ratings = rx.rate([["tea", "milk", "cola"]] * 30 + [["milk", "cola", "tea"]] * 20)
    field = pl.DataFrame({"race": [1, 1, 2, 2, 2], "who": ["tea", "cola", "tea", "milk", "new"]})
    chances = ratings.predict_field(field, item="who", event="race")["p_win"]
    pair = ratings.predict({"x": ["tea"], "y": ["cola"]}, a="x", b="y")
    assert (chances[0], chances.sum()) == pytest.approx((pair["p_a"][0], 2), abs=0.005)
    with pytest.raises(rx.RankmixError, match="'tea' a second time"):
        ratings.predict_field(field, item="who")


def test_saved_ratings_keep_their_history_and_start_the_next_fit(rated, tmp_path):
    rated.save(tmp_path / "ratings.json")
    for opened in rx.load(tmp_path / "ratings.json"), pickle.loads(pickle.dumps(rated)):
        assert_frame_equal(opened.changes(10), rated.changes(10))
        assert_frame_equal(opened.by("time"), rated.by("time"))
    warm = rx.rate(LEAGUE.rankings(), start=opened)
    assert_frame_equal(*(r.items.sort("item")[:, :3] for r in (warm, rated)), abs_tol=0.02)


def test_a_history_too_large_to_factor_still_holds(monkeypatch):
    monkeypatch.setattr(precision, "MOST_WORK", 0.0)
    rough = rx.rate(LEAGUE.rankings())
    assert held_through_time(rough, LEAGUE.worths)[0] >= 0.9
    assert drift(rough) == pytest.approx(0.1, rel=0.3)


def test_a_backtest_scores_what_predict_gives():
    own = league(2, drift=0.25, times=20, rows=2000)
    tested = rx.backtest(own.rankings(), periods=3)
    losses = []
    for time in 17, 18, 19:
        earlier = own._replace(frame=own.frame.filter(pl.col("time") < time)).rankings()
        due = rx.rate(earlier).predict(own.frame.filter(time=time), a="a", b="b", time="time")
        losses += [-np.log(row[f"p_{row['winner']}"]) for row in due.rows(named=True)]
    scores = dict(tested.scores["method", "log_loss"].rows())
    assert (scores["rankmix"], tested.n_rows) == (pytest.approx(np.mean(losses), abs=0.002), 300)
    assert max(scores["rankmix"], scores["elo"]) < scores["static"]
    assert "Over the last 3 periods (300 comparisons)" in tested.summary()


def test_elo_follows_its_definition():
    found = rx._core.elo(2, np.uint32([0, 1, 0, 1]), np.array([1.0, 0, 1, 0, 0, 1]), [1.0])
    expected = 1 / (1 + np.exp(-1))
    assert found == pytest.approx([0.5 - expected, expected - 0.5, 0.25 + expected**2])


def test_analyze_answers_as_of_now():
    games = {"won": ["ada"] * 90 + ["bo"] * 40, "lost": ["bo"] * 90 + ["ada"] * 40}
    found = rx.analyze(rx.Rankings.from_pairs(games, a="won", b="lost", time=range(130)))
    assert found.summary().startswith("As of 129, bo comes first")

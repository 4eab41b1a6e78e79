"""`rate` against known truths, on laws that are not its own, and on noise."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rankmix as rx
from arenas import CARELESS, FULL, LAWS, Arena, arena, codes, decided, held
from crowds import pairs_wrong
from public_data import ROOT, needs_data


@pytest.mark.parametrize("name", LAWS)
def test_intervals_hold_whatever_the_votes_share(name):
    arenas = [LAWS[name](seed) for seed in range(12)]
    places, ratings, wrong = np.mean(
        [held(rx.rate(a.rankings()).items, a.worths) for a in arenas], 0
    )
    assert places >= 0.94
    assert ratings >= 0.87 or "broken" in name  # Three standard errors under 95%.
    assert not wrong


def test_careless_judges_count_for_little_and_nobody_in_reverse():
    errors = []
    for seed in range(4):
        found = arena(seed, items=20, spread=1.0, sharpness=CARELESS)
        ratings, plain = rx.rate(found.rankings()), rx.PlackettLuce.fit(found.rankings())
        errors.append(
            [pairs_wrong(o, found.worths) for o in (ratings.items["item"], plain.model.consensus)]
        )
        trust = ratings.voters.sort("voter")["trust"]
        assert trust[:18].mean() > 1.5 > 1 > trust[18:43].mean() > trust[43:].mean()
        assert ratings.voters["trust_low"].min() == 0
    ours, theirs = np.mean(errors, axis=0)
    assert ours <= theirs / 2


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.integers(0, 4), min_size=5, max_size=5), min_size=2, max_size=12),
    st.integers(1, 12),
)
def test_an_item_that_every_judge_prefers_is_never_rated_lower(rows, judges):
    ranks = np.array(rows)
    ranks[:, :2].sort(axis=1)
    ranks[0, 0] = -1
    data = rx.Rankings.from_ranks(ranks, voter=np.arange(len(rows)) % judges)
    order = rx.rate(data).items["item"].to_list()
    assert order.index(0) < order.index(1)


def test_one_won_battle_is_shrunk_and_widens_no_other_interval():
    frame = arena(0).frame
    before = rx.rate(frame).items.sort("item")
    battle = pl.DataFrame({"a": [8], "b": [0], "winner": ["a"]})
    after = rx.rate(pl.concat([frame, battle])).items.sort("item")
    assert 1 < after["place"][8] < 8
    assert (after["standard_error"][:8] < 1.05 * before["standard_error"]).all()


def test_a_busy_judge_does_not_count_as_many():
    frame = arena(0, judges=10, taste=0.3).frame
    order = rx.rate(frame).items["item"]
    fan = pl.DataFrame({"a": order[-1], "b": [*order[:-1]] * 400, "winner": "a", "voter": 99})
    both = pl.concat([frame, fan], how="vertical_relaxed")
    assert rx.PlackettLuce.fit(rx.read(both)).model.consensus[0] == order[-1]
    assert rx.rate(both, effects=[]).items.filter(item=order[-1])["place"].item() > 3


def test_both_orders_are_given_where_an_effect_changes_the_leader():
    rng = np.random.default_rng(0)
    a, b = rng.permuted(np.tile([0, 1, 2], (3000, 1)), axis=1).T[:2]
    chars = np.exp(rng.normal(np.array([5, 6.5, 5])[[a, b]], 0.5)).round()
    lead = 0.6 * (b - a) + np.log(chars[0] / chars[1]) + rng.logistic(size=3000)
    names = np.array(["terse", "wordy", "poor"])
    sides = {"model_a": names[a], "model_b": names[b], "chars_a": chars[0], "chars_b": chars[1]}
    ratings = rx.rate(pl.DataFrame(sides | {"winner": np.where(lead > 0, "model_a", "model_b")}))
    assert ratings.effects.filter(name="log_length")["estimate"].item() == pytest.approx(
        1, abs=0.15
    )
    assert codes(ratings) == ["effects-change-the-leader"]
    assert "terse > wordy > poor" in ratings.summary()
    assert "wordy > terse > poor" in ratings.summary()


def test_what_the_rows_cannot_show_is_dropped_with_a_note():
    frame = arena(0, rows=400).frame.with_columns(voter=pl.int_range(400), task=pl.int_range(400))
    sugar = {"sugar": {item: item % 3 for item in range(8)}}
    data = FULL._replace(frame=frame).rankings(features=sugar)
    ratings = rx.rate(data)
    assert codes(ratings) == ["effect-unknowable", "too-sparse", "too-sparse", "too-sparse"]
    assert (ratings.spreads["term"].to_list(), ratings.effects["name"].to_list()) == (
        ["item"],
        ["first"],
    )
    with pytest.raises(rx.RankmixError, match=r"'sugar'.*leave it out"):
        rx.rate(data, effects="sugar")


def test_a_side_is_no_effect_if_it_is_the_winners_or_one_items():
    always = pl.DataFrame({"a": "new", "b": "old", "winner": ["a"] * 70 + ["b"] * 30})
    winners = rx.Rankings.from_pairs({"w": [0, 0, 1, 2] * 9, "l": [1, 2, 2, 1] * 9}, a="w", b="l")
    for data in (always, winners):
        ratings = rx.rate(data)
        assert (ratings.effects.height, ratings.items["place_high"][0]) == (0, 1)


def test_the_order_of_rows_labels_and_threads_change_nothing(full, on_threads):
    frame = FULL.frame.sample(fraction=1, shuffle=True, seed=0).with_columns(pl.col("a", "b") * -1)
    one, three = on_threads(lambda: rx.rate(FULL._replace(frame=frame).rankings()))
    assert one == three
    assert_frame_equal(one.items.with_columns(pl.col("item") * -1), full.items)


def test_a_count_is_so_many_rows_and_a_survey_weight_is_not():
    lists = rx.PlackettLuce(dict(enumerate([1, 0.5, 0, -0.5, -1]))).sample(60, seed=0).to_lists()
    plain, counted = rx.rate(lists * 3), rx.rate(rx.Rankings.from_lists(lists, weight=[3] * 60))
    assert_frame_equal(plain.items, counted.items)
    surveyed = rx.rate(rx.Rankings.from_lists(lists, survey_weight=[300] * 60))
    assert_frame_equal(surveyed.items, rx.rate(lists).items)


def test_survey_weights_give_the_populations_ratings():
    rng, covered = np.random.default_rng(0), []
    for _ in range(15):
        is_rare = rng.random(400) < 0.2  # A fifth of the sample, and half of the population.
        utilities = np.where(is_rare[:, None], [0, 1.0, 0], [1.0, 0, 0]) + rng.gumbel(size=(400, 3))
        data = rx.Rankings.from_ranks(utilities, best="high", survey_weight=np.where(is_rare, 4, 1))
        first, second = rx.rate(data).items.sort("item").head(2).rows(named=True)
        covered.append(first["low"] < (first["rating"] + second["rating"]) / 2 < first["high"])
    assert sum(covered) >= 13


def test_a_few_human_votes_borrow_from_biased_models_and_keep_their_own_scale():
    rng, n, found = np.random.default_rng(0), 6000, []
    for _ in range(3):
        worths, bias = rng.normal(size=(2, 10)) * [[1.0], [0.3]]
        a, b = np.cumsum(rng.integers([0, 1], 10, (n, 2)), axis=1).T % 10
        lead, prompt = worths[a] - worths[b] + 1.5 * rng.normal(size=n), np.arange(n)
        votes = [
            decided(rng, a, b, own, odds, task=prompt, voter=np.full(n, voter))
            for voter, own, odds in [
                (0, lead, 1.0),
                *((v, lead + bias[a] - bias[b], 0.1) for v in (1, 2)),
            ]
        ]
        truth, alone, both = (
            rx.rate(Arena(pl.concat(own), worths).rankings())
            for own in (votes[:1], [votes[0][:400]], [votes[0][:400], *votes[1:]])
        )
        truth, alone = (own.items.sort("item")["rating"] for own in (truth, alone))
        ours = both.by("voter").filter(voter=0).sort("item")
        errors = ((own - truth).pow(2).mean() for own in (ours["rating"], alone))
        found.append([*errors, truth.is_between(ours["low"], ours["high"]).mean()])
    error, of_alone, holding = np.mean(found, axis=0)
    assert error < 0.8 * of_alone
    assert holding >= 0.85


def test_a_voters_own_ratings_hold_their_tastes():
    rng, covered = np.random.default_rng(0), []
    for _ in range(4):
        own = rng.normal(size=8) + 0.6 * rng.standard_t(5, (20, 8))
        own -= own.mean(axis=1, keepdims=True)
        voter, (a, b) = (
            rng.integers(20, size=1500),
            np.cumsum(rng.integers([0, 1], 8, (1500, 2)), 1).T % 8,
        )
        wins = own[voter, a] - own[voter, b] > rng.logistic(size=1500)
        frame = pl.DataFrame({"a": a, "b": b, "winner": np.where(wins, "a", "b"), "judge": voter})
        table = rx.rate(frame).by("voter")
        covered += list(
            pl.Series(own[table["voter"], table["item"]]).is_between(table["low"], table["high"])
        )
    assert 0.92 <= np.mean(covered) <= 0.98


@needs_data
@pytest.mark.parametrize(
    ("name", "leaders", "is_clear"),
    [
        ("judges/rankme_quality", {"slug2slug"}, False),
        ("judges/vicuna80_judges", {"gpt4", "claude"}, False),
        ("judges/crowdrag25_overall", {"llm-bullet"}, True),
        ("surveys/beans_tricot", {"Local", "INTA Sequia"}, False),
    ],
)
def test_real_files_get_the_right_leaders(name, leaders, is_clear):
    order = rx.analyze(ROOT / f"{name}.csv").order
    assert set(order["item"].head(len(leaders))) == leaders
    assert (order["place_high"][0] == 1) == is_clear
    assert (order["place_low"] < order["place_high"]).mean() >= 4 / 6


@pytest.mark.parametrize(("shown", "listed"), [(12, 3), (8, 8)])
def test_tastes_in_long_lists_are_on_the_true_scale(shown, listed):
    rng, worths = np.random.default_rng(0), np.linspace(-2, 2, 12)
    views = np.repeat(worths + 1.5 * rng.normal(size=(200, 12)), 4, axis=0)
    sets = rng.permuted(np.tile(range(12), (800, 1)), axis=1)[:, :shown]
    places = np.argsort(-np.take_along_axis(views, sets, 1) - rng.gumbel(size=sets.shape), axis=1)
    lists = np.take_along_axis(sets, places, 1)[:, :listed].tolist()
    unlisted = "below" if shown == 12 else "unseen"
    ratings = rx.rate(rx.Rankings.from_lists(lists, voter=np.arange(800) // 4, unlisted=unlisted))
    assert dict(ratings.spreads.rows())["voter"] == pytest.approx(1.5, rel=0.15)
    assert np.polyfit(worths, ratings.items.sort("item")["rating"], 1)[0] == pytest.approx(
        1, abs=0.15
    )

"""`rate` against known truths, on laws that are not its own, and on noise."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import glmm_model
import rankmix as rx
from arenas import CARELESS, LAWS, Arena, arena, decided, held, ladder, swiss
from crowds import pairs_wrong
from public_data import ROOT, needs_data
from rankmix.cli import main
from rankmix.inference import precision
from rankmix.models.worth.design import Design
from rankmix.models.worth.ratings import fit
from rankmix.models.worth.ratings.margins import Line
from rankmix.models.worth.ratings.sample import Sample

FULL = arena(0, judges=12, tasks=10, tie_odds=0.7, first=0.4, rows=2000)


def codes(ratings):
    return [note.code for note in ratings.notes]


@pytest.fixture(scope="module")
def full():
    return rx.rate(FULL.rankings())


def test_the_tables_have_their_columns(full):
    ends, places = ["standard_error", "low", "high"], ["place", "place_low", "place_high"]
    assert full.items.columns == ["item", "rating", *ends, *places, "p_best", "n_rows"]
    assert full.effects.columns == ["name", "estimate", *ends]
    assert full.voters.columns == ["voter", "trust", "trust_low", "trust_high", "n_rows"]
    assert full.by("task").columns == ["task", "item", "rating", "low", "high"]
    assert full.spreads["term"].to_list() == ["item", "task", "voter", "sharpness"]
    assert full.items.select(pl.sum("rating", "p_best", "n_rows")).row(0) == pytest.approx(
        (0, 1, 4000)
    )
    assert (full.voters["trust"].mean(), full.by("voter").height) == (pytest.approx(1), 12 * 8)


@pytest.mark.parametrize("ties", ["davidson", "unordered"])
@pytest.mark.parametrize("unlisted", ["below", "unseen"])
def test_the_derivatives_are_those_of_the_likelihood(ties, unlisted):
    rng = np.random.default_rng(0)
    ranks = np.where(rng.random((60, 5)) < 0.8, rng.integers(4, size=(60, 5)), np.nan)
    ids = {"voter": np.arange(60) % 4, "task": np.arange(60) % 3, "weight": rng.integers(1, 4, 60)}
    data = rx.Rankings.from_ranks(ranks, unlisted=unlisted, **ids)
    likelihood = fit._likelihood(Sample.of(data, ()), Design(data, ties, (), True))
    x, blur = rng.normal(0, 0.5, likelihood.size), rng.random(len(likelihood.sample.rows))
    _check_derivatives(likelihood, x, blur)


def test_the_derivatives_of_contests_are_those_of_the_likelihood():
    data = arena(0, items=5, rows=300, judges=4, tasks=3, tie_odds=0.7).rankings()
    design, rng = Design(data, "davidson", ("first",), True), np.random.default_rng(0)
    data._facts = data._facts.but(margin=pl.Series(rng.integers(4, size=300) * 1.0))
    likelihood = fit._likelihood(Sample.of(data, design.features), design)
    assert len(likelihood.terms) == 8
    likelihood = likelihood.but(margins=Line(0.2, 0.7, 0.5))
    _check_derivatives(likelihood, rng.normal(0, 0.5, likelihood.size), rng.random(300))


def _check_derivatives(likelihood, x, blur):
    steps, gradient = 1e-5 * np.eye(likelihood.size), likelihood.gradient(x, blur, x)[1]
    ups, downs = ([likelihood.gradient(x + s * h, blur, x) for h in steps] for s in (1, -1))
    values = [(up[0] - down[0]) / 2e-5 for up, down in zip(ups, downs, strict=True)]
    assert gradient == pytest.approx(values, abs=1e-5)
    slopes = np.array([gradient - up[1] for up in ups]) / 1e-5
    pattern, information, *_ = likelihood.information(x, blur)
    # Gauss-Newton leaves out the curvature of the product of a sharpness and a worth.
    is_linear = (pattern.rows >= 5) | (pattern.columns < likelihood.parameters("sharpness")[0])
    expected = slopes[pattern.rows, pattern.columns]
    assert information[is_linear] == pytest.approx(expected[is_linear], abs=2e-3)

    # The root of the information, which conjugate gradients use, gives the same solutions.
    information[pattern.diagonal] += 1.0
    exact = precision.Information(pattern, information).normal()
    vars(likelihood)["_full"] = None
    thin = likelihood.information(x, blur)
    thin.values[:] += 1.0
    assert thin.normal().solve(x[None], 1e-9) == pytest.approx(exact.solve(x[None]), abs=1e-5)
    variances = np.abs(x)
    diagonal = np.where(pattern.rows == pattern.columns, variances[pattern.rows], 0.0)
    for a, b in zip(
        *(likelihood.doubts(x, blur, own) for own in (variances, diagonal)), strict=True
    ):
        assert a == pytest.approx(b)


@pytest.mark.parametrize("name", LAWS)
def test_intervals_hold_whatever_the_votes_share(name):
    arenas = [LAWS[name](seed) for seed in range(12)]
    places, ratings, wrong = np.mean(
        [held(rx.rate(a.rankings()).items, a.worths) for a in arenas], 0
    )
    assert places >= 0.94
    assert ratings >= 0.87 or "broken" in name  # Three standard errors under 95%.
    assert not wrong


def test_plain_contests_get_the_maximum_likelihood_and_its_errors():
    data = arena(0, rows=30_000, tie_odds=0.5, first=0.4).rankings()
    ours, theirs = rx.rate(data), rx.PlackettLuce.fit(data, effects="first", penalty=0)
    columns = ["item", "rating", "standard_error"]
    assert_frame_equal(ours.items[columns], theirs.leaderboard()[columns], abs_tol=3e-3)
    assert_frame_equal(ours.effects, theirs.effects, abs_tol=3e-3)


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


@pytest.mark.parametrize("options", [{}, {"judges": 12}, {"tasks": 10}, {"sharpness": [1, -1] * 6}])
def test_noise_and_equal_camps_seldom_get_an_order(options):
    spread = 0.6 * ("sharpness" in options)
    found = [
        rx.rate(arena(seed, spread=spread, rows=600, **options).rankings()) for seed in range(20)
    ]
    none = [ratings for ratings in found if not ratings.has_order]
    assert len(none) >= 17
    assert set(none[0].order.select("place_low", "place_high").rows()) == {(1, 8)}
    assert "no-order" in codes(none[0])


def test_a_ladder_of_near_rivals_has_an_order():
    for seed in range(5):
        found = ladder(seed)
        analysis = rx.analyze(found.rankings())
        assert analysis.verdict == "one-population"
        assert pairs_wrong(analysis.order["item"], found.worths) < 0.03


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


def test_long_top_k_lists_are_pooled_to_the_same_ratings(monkeypatch):
    data = rx.PlackettLuce(dict(enumerate(np.linspace(2, 0, 12)))).sample(3000, k=3, seed=0)
    whole = rx.rate(data).items
    monkeypatch.setattr(fit, "MOST_PAIRS", 0)
    assert_frame_equal(rx.rate(data).items[:, :5], whole[:, :5], abs_tol=0.01)


def test_a_model_too_large_to_factor_says_so_and_agrees(full, monkeypatch):
    monkeypatch.setattr(precision, "MOST_WORK", 0.0)
    rough = rx.rate(FULL.rankings())
    assert "approximate-ratings" in codes(rough)
    ours, exact = (ratings.items.sort("item") for ratings in (rough, full))
    assert ((ours["rating"] - exact["rating"]).abs() < exact["standard_error"] / 2).all()
    assert (ours["standard_error"] / exact["standard_error"]).is_between(0.85, 1.15).all()
    for term in ("voter", "task"):
        ours, exact = (ratings.by(term).sort(term, "item") for ratings in (rough, full))
        assert ((ours["high"] - ours["low"]) / (exact["high"] - exact["low"])).min() > 0.75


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


@needs_data
@pytest.mark.parametrize("name", glmm_model.FILES)
def test_estimates_are_those_of_lme4_and_glmmtmb(name):
    stored = json.loads(Path(__file__).with_name("mixed_models.json").read_text())[name]
    data = glmm_model.decided(ROOT / "judges" / f"{name}.csv")
    ours, errors = glmm_model.shared_model(data)
    assert stored.keys() == {"lme4", "glmmTMB"}
    for theirs in stored.values():
        modes = glmm_model.likeliest_worths(data, theirs["effects"], theirs["spreads"])
        assert modes == pytest.approx(theirs["worths"], abs=1e-3)
        assert np.corrcoef(ours["worths"], theirs["worths"])[0, 1] > 0.99
        if name == "vicuna80_judges":
            gaps = [ours[part] - theirs[part] for part in ("effects", "worths")]
            assert (np.abs(np.concatenate(gaps)) < errors / 2).all()
            assert ours["spreads"][1:] == pytest.approx(theirs["spreads"][1:], rel=0.05)
        else:
            # Laplace's method finds too little spread where a taste rests on few votes.
            assert (ours["spreads"] > theirs["spreads"]).all()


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


def test_forecasts_are_calibrated_on_new_judges_and_tasks():
    found = arena(0, judges=200, tasks=100, tie_odds=0.7, first=0.4, rows=16_000)
    is_old, is_new = (
        (pl.col("voter") < 100) & (pl.col("task") < 50),
        (pl.col("voter") >= 100) & (pl.col("task") >= 50),
    )
    ratings = rx.rate(found._replace(frame=found.frame.filter(is_old)).rankings())
    table = ratings.predict(found.frame.filter(is_new), a="a", b="b")
    assert table.select(pl.sum_horizontal("p_a", "p_tie", "p_b")).to_numpy() == pytest.approx(1)
    for _, third in table.group_by(pl.col("p_a").rank("ordinal") * 3 // (pl.len() + 1)):
        for end in ("a", "tie", "b"):
            assert third[f"p_{end}"].mean() == pytest.approx(
                (third["winner"] == end).mean(), abs=0.05
            )


def test_a_newcomer_gets_the_prior_and_neutral_ground_no_advantage(full):
    fixtures = {"x": [98, 99], "y": [99, 98]}
    assert full.predict(fixtures, a="x", b="y").select(pl.col("p_a") > pl.col("p_b"))["p_a"].all()
    level = full.predict(fixtures, a="x", b="y", features={"first": (0, 0)})
    assert level["p_a"].to_numpy() == pytest.approx(level["p_b"].to_numpy())
    with pytest.raises(rx.RankmixError, match="no effect 'size'"):
        full.predict(fixtures, a="x", b="y", features={"size": (1, 2)})


@pytest.mark.parametrize(("name", "chance"), [("judges", 0.326100804), ("league", 0.142577741)])
def test_ratings_that_an_earlier_release_saved_still_predict(name, chance):
    ratings = rx.load(Path(__file__).parents[2] / "saved_models" / "ratings_1" / f"{name}.json")
    assert ratings.predict({"a": [0], "b": [1]}, a="a", b="b")["p_a"][0] == pytest.approx(chance)
    assert ratings.by("voter" if name == "judges" else "time").height == 12


def test_saved_and_pickled_ratings_are_whole(full, tmp_path):
    full.save(tmp_path / "ratings.json")
    for again in (rx.load(tmp_path / "ratings.json"), pickle.loads(pickle.dumps(full))):
        assert (again, codes(again)) == (full, codes(full))
        # Who beats whom is counted from the rows, which a file does not hold.
        assert again.summary() == (full if again.data else replace(full, data=None)).summary()
        assert again.by("voter").equals(full.by("voter"))
        assert again.predict(FULL.frame, a="a", b="b").equals(
            full.predict(FULL.frame, a="a", b="b")
        )
    document = json.loads((tmp_path / "ratings.json").read_text())
    for field in document.keys() - {"format", "version", "backward"}:
        (tmp_path / "cut.json").write_text(
            json.dumps({k: v for k, v in document.items() if k != field})
        )
        with pytest.raises(rx.RankmixError, match="save them again"):
            rx.load(tmp_path / "cut.json")


def test_the_command_writes_what_the_function_finds(full, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FULL.frame.write_csv("votes.csv")
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "rate",
                "votes.csv",
                "--out",
                "out.csv",
                "--save",
                "saved.json",
                "--report",
                "page.html",
            ]
        )
    assert_frame_equal(pl.read_csv("out.csv").drop("wins", "losses", "ties"), full.items)
    assert_frame_equal(rx.load("saved.json").effects, full.effects)
    assert full.summary().splitlines()[0] in capsys.readouterr().out
    assert f'"headline">{full.items["item"][0]} ' in (tmp_path / "page.html").read_text()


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


@pytest.mark.parametrize("size", [{}, {"items": 40, "rounds": 7}])
def test_luck_under_swiss_pairing_is_no_order(size):
    fits = [rx.rate(swiss(seed, **size).rankings()) for seed in range(6)]
    assert not any(fit.has_order for fit in fits)
    assert any("paired-by-results" in codes(fit) for fit in fits)
    assert max(fit.items["rating"].abs().max() for fit in fits) < 3


def test_a_ladder_too_long_for_a_covariance_matrix_is_found_and_not_invented(monkeypatch):
    monkeypatch.setattr(precision, "MANY", 100)
    found = ladder(0, items=1000, rows=100_000, step=0.01, reach=15)
    ratings = rx.rate(found.rankings())
    assert ratings.has_order
    assert np.corrcoef(ratings.items["rating"], found.worths[ratings.items["item"]])[0, 1] > 0.9
    level = (ladder(seed, items=1000, rows=30_000, step=0.0, reach=15) for seed in range(5))
    assert sum(rx.rate(own.rankings()).has_order for own in level) <= 1


def test_a_long_swiss_tournament_shows_skill():
    assert rx.rate(swiss(0, rounds=60, spread=1.5).rankings()).has_order


def test_pairing_by_results_is_not_taken_for_a_ladder():
    arenas = [swiss(seed) for seed in range(6)]
    assert np.mean([held(rx.rate(own.rankings()).items, own.worths)[1] for own in arenas]) >= 0.92

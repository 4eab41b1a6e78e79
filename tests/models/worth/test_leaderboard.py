import pickle
from concurrent.futures import ThreadPoolExecutor
from math import log

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from polars.testing import assert_frame_equal

import rankmix as rx
from arenas import arena, held
from public_data import ROOT, needs_data
from rankmix.inference import precision
from rankmix.models.worth import result
from worth_oracles import COLUMNS, contests, crowd_of, pairs

HEADINGS = "item rating standard_error low high place place_low place_high n_rows"


def half_win_errors(frame, ratings, units, weights=1.0):
    """Return the errors of a logistic regression's sandwich, on a design of +1 and -1."""
    items = np.array(list(ratings))
    x = (frame["a"].to_numpy()[:, None] == items) * 1.0 - (frame["b"].to_numpy()[:, None] == items)
    score = frame["winner"].replace_strict({"a": 1.0, "tie": 0.5, "b": 0.0}).to_numpy()
    chance = 1 / (1 + np.exp(-x @ list(ratings.values())))
    inverse = np.linalg.pinv(x.T * (weights * chance * (1 - chance)) @ x, rcond=1e-10)
    sums = np.zeros((len(frame), len(items)))
    np.add.at(sums, np.unique(units, return_inverse=True)[1], (x.T * weights * (score - chance)).T)
    assert np.abs(sums.sum(0)).max() < 1e-5 * np.mean(weights)
    return np.sqrt((inverse @ sums.T @ sums @ inverse).diagonal())


def rated(frame):
    sides = {"a": "a", "b": "b", "winner": "winner"}
    data = rx.Rankings.from_pairs(frame, **sides, voter="judge", task="prompt")
    return rx.PlackettLuce.fit(data, penalty=0)


def llmfao():
    frame = pl.read_csv(ROOT / "judges" / "llmfao_crowd.csv").rename(
        {"model_a": "a", "model_b": "b"}
    )
    return frame.with_columns(pl.col("winner").str.strip_prefix("model_"))


@pytest.mark.parametrize(
    "read", [lambda: contests(3000, 7, 0, taste=0.5)[0], pytest.param(llmfao, marks=needs_data)]
)
def test_half_wins_have_the_sandwichs_errors_by_each_unit(read):
    frame = read()
    fit = rx.PlackettLuce.fit(pairs(frame, voter="judge", task="prompt"), ties="half", penalty=0)
    units = {"row": np.arange(len(frame)), "voter": frame["judge"], "task": frame["prompt"]}
    for cluster, ids in units.items():
        board = fit.leaderboard(cluster=cluster)
        expected = half_win_errors(frame, dict(board["item", "rating"].rows()), ids)
        assert board["standard_error"].to_numpy() == pytest.approx(expected, rel=1e-6)
        assert (board["high"] >= fit.leaderboard(cluster="row")["high"]).all()
    assert fit.cluster == ("voter", "task")
    assert_frame_equal(fit.leaderboard(), fit.leaderboard(cluster=["task", "voter"]))


def test_many_units_have_the_sandwichs_errors_one_way_and_two():
    frame = crowd_of(0, judges=400, prompts=400, rows=40_000, uneven=0.0, taste=1.0, luck=1.0)
    fit = rated(frame)
    ratings = dict(fit.leaderboard()["item", "rating"].rows())
    ids = frame["judge"], frame["prompt"], frame["judge"] * 1000 + frame["prompt"]
    voter, task, cell = (half_win_errors(frame, ratings, units) ** 2 for units in ids)
    for cluster, variances in (("voter", voter), ("task", task), (None, voter + task - cell)):
        board = fit.leaderboard(cluster=cluster)
        margins = (board["high"] - board["rating"]).to_numpy()
        assert margins == pytest.approx(1.96 * np.sqrt(variances), rel=0.02)
    assert fit.bootstrap(40, cluster=("voter", "task"), refit=False).cluster == fit.cluster


@pytest.mark.parametrize(
    "design",
    [
        {"judges": 2, "taste": 0.5},
        {"judges": 12, "taste": 0.5},
        {"judges": 15, "prompts": 30, "taste": 0.5, "luck": 0.5},
        {"judges": 4},
    ],
)
def test_default_intervals_hold_with_few_uneven_judges_and_shared_prompts(design):
    endless = design | {"judges": 50_000, "prompts": 50_000, "uneven": 0.0}
    truth = rated(crowd_of(99, **endless, rows=200_000)).leaderboard(cluster="row").sort("item")
    hits, widths, misses = [], [], []
    for seed in range(50):
        fit = rated(crowd_of(seed, **design))
        board, worths = fit.leaderboard().sort("item"), fit.worths().sort("item")
        misses += list(worths["log_worth"] - truth["rating"])
        widths += list(board["high"] - board["low"])
        hits.append(
            [
                truth["rating"].is_between(board["low"], board["high"]),
                np.abs(misses[-8:]) < 1.96 * worths["standard_error"].to_numpy(),
                truth["place"].is_between(board["place_low"], board["place_high"]),
            ]
        )
    assert (np.mean(hits, axis=(0, 2)) > [0.93, 0.93, 0.95]).all()
    assert np.mean(widths) < 1.5 * 3.92 * np.std(misses)


@pytest.mark.parametrize("voter", [None, "judge"])
def test_survey_weights_give_the_designs_errors(voter):
    frame = contests(900, 5, 0, odds=0.0)[0].with_columns(w=(pl.col("judge") + 1.0) ** 2)
    fit = rx.PlackettLuce.fit(pairs(frame, survey_weight="w", voter=voter), penalty=0)
    board, units = fit.leaderboard(), frame[voter] if voter else np.arange(900)
    expected = half_win_errors(
        frame, dict(board["item", "rating"].rows()), units, frame["w"].to_numpy()
    )
    for errors in (board["standard_error"], fit.worths()["standard_error"]):
        if voter:
            assert (errors.to_numpy() >= expected).all()
        else:
            assert errors.to_numpy() == pytest.approx(expected, rel=1e-6)
    assert board["n_rows"].sum() == 1800


@pytest.mark.parametrize("ties", ["davidson", "half"])
def test_counts_labels_and_row_order_change_nothing(ties):
    frame = contests(1500, 6, 0)[0].select("a", "b", "winner")
    counted = frame.group_by(frame.columns).len().sort("len", *frame.columns)
    renamed = counted.with_columns(
        pl.col("a", "b").str.replace("m000", "z").str.replace("m004", "a0")
    )
    ours, theirs = (
        rx.PlackettLuce.fit(data, ties=ties).leaderboard().drop("item")
        for data in (
            rx.Rankings.from_pairs(frame, a="a", b="b", winner="winner"),
            rx.Rankings.from_pairs(renamed, a="a", b="b", winner="winner", weight="len"),
        )
    )
    assert_frame_equal(ours, theirs)


def test_the_table_has_its_columns_on_both_scales():
    fit = rx.PlackettLuce.fit(pairs(contests(500, 6, 0)[0]))
    board, elo, narrow = fit.leaderboard(), fit.leaderboard(scale="elo"), fit.leaderboard(level=0.5)
    assert board.columns == elo.columns == HEADINGS.split()
    assert board["item"].to_list() == fit.model.consensus
    assert board["rating"].sum() == pytest.approx(0, abs=1e-12)
    assert elo["low"].to_numpy() == pytest.approx(1000 + 400 / log(10) * board["low"].to_numpy())
    assert ((elo["high"] - elo["rating"]) / elo["standard_error"]).to_list() == pytest.approx(
        [1.959964] * 6
    )
    assert (narrow["place_low"] >= board["place_low"]).all()
    assert (narrow["place_high"] - narrow["place_low"]).sum() < (
        board["place_high"] - board["place_low"]
    ).sum()
    assert_frame_equal(pickle.loads(pickle.dumps(fit)).leaderboard(), board)


def test_intervals_by_voter_cover_where_those_by_row_do_not():
    options = {"taste": 0.8, "first": 0.0, "length": 0.0}
    crowd = contests(200_000, 6, 999, judges=100_000, **options)[0]
    truth = rx.PlackettLuce.fit(pairs(crowd)).leaderboard().sort("item")
    covered = {"voter": [], "row": [], "place": []}
    for seed in range(60):
        fit = rx.PlackettLuce.fit(pairs(contests(2000, 6, seed, **options)[0], voter="judge"))
        for cluster in ("row", "voter"):
            board = fit.leaderboard(cluster=cluster).sort("item")
            covered[cluster] += list(truth["rating"].is_between(board["low"], board["high"]))
        covered["place"] += list(truth["place"].is_between(board["place_low"], board["place_high"]))
    assert 0.925 <= np.mean(covered["voter"]) <= 0.975
    assert np.mean(covered["place"]) >= 0.95
    assert np.mean(covered["row"]) < 0.85


def test_an_item_that_nobody_compared_can_have_any_place():
    frame = contests(4000, 4, 0)[0]
    alone = rx.PlackettLuce.fit(pairs(frame)).leaderboard()
    fit = rx.PlackettLuce.fit(pairs(frame, items=[*alone["item"], "new"]))
    board = fit.leaderboard()
    assert board.filter(item="new").row(0)[2:] == (np.inf, -np.inf, np.inf, 3, 1, 5, 0)
    others = board.filter(pl.col("item") != "new")
    assert others["standard_error"].to_numpy() == pytest.approx(alone["standard_error"].to_numpy())
    assert others["place_low", "place_high"].rows() == [(1, 2), (2, 3), (3, 4), (4, 5)]
    assert "No row compares 'new' with another item" in fit.summary()


@pytest.mark.parametrize("voter", [None, "judge"])
def test_groups_that_nothing_links_have_no_order_between_them(voter):
    small = contests(3000, 2, 1)[0].with_columns(pl.col("a", "b").str.to_uppercase())
    fit = rx.PlackettLuce.fit(pairs(pl.concat([contests(3000, 3, 0)[0], small]), voter=voter))
    board = fit.leaderboard().sort("item")
    assert board["place_low", "place_high"].rows() == [(1, 4), (2, 5), (1, 3), (2, 4), (3, 5)]
    assert board["standard_error"].is_finite().to_list() == [False, False, True, True, True]
    assert "2 groups that no comparison links" in fit.summary()


@pytest.mark.parametrize("winners", [["a", "b", "a", "tie"], ["a"] * 4])
def test_an_item_that_one_judge_saw_is_not_rated_surely(winners):
    frame = contests(2000, 4, 0)[0]
    rare = frame.head(4).with_columns(
        a=pl.lit("new"), judge=pl.lit(0, pl.Int64), winner=pl.Series(winners)
    )
    fit = rx.PlackettLuce.fit(pairs(pl.concat([frame, rare]), voter="judge"))
    by_voter, by_row = (fit.leaderboard(cluster=c).filter(item="new") for c in ("voter", "row"))
    assert by_voter["standard_error"][0] > 0.7 * by_row["standard_error"][0]
    assert by_voter["place_high"][0] == 5


@pytest.mark.parametrize("penalty", [0, 0.01])
def test_an_effect_that_one_judge_shows_is_not_estimated_surely(penalty):
    frame = contests(1500, 5, 0)[0]
    is_one = pl.col("judge") == frame["judge"][0]
    frame = frame.with_columns(own=pl.when(is_one).then(pl.int_range(pl.len()) % 3).otherwise(1))
    data = rx.Rankings.from_pairs(
        frame, **COLUMNS | {"features": {"own": ("own", 1)}}, voter="judge"
    )
    fit = rx.PlackettLuce.fit(data, effects="own", penalty=penalty)
    by_voter, by_row = (fit.coefficients(cluster=unit)[-1] for unit in ("voter", "row"))
    assert by_voter["standard_error"].item() == pytest.approx(by_row["standard_error"].item())


@pytest.mark.parametrize("voter", [None, "judge"])
@pytest.mark.parametrize(
    ("winner", "options"), [("tie", {}), ("tie", {"ties": "half"}), ("a", {"effects": "first"})]
)
def test_one_outcome_in_every_row_gives_no_sure_rating(winner, options, voter):
    frame = contests(1500, 5, 0)[0].with_columns(pl.lit(winner).alias(COLUMNS["winner"]))
    fit = rx.PlackettLuce.fit(pairs(frame, voter=voter), **options)
    assert fit.leaderboard()["standard_error"].min() > (0.05 if "ties" in options else 1)
    assert (fit.coefficients()["standard_error"] > 1).all()


def test_a_tie_that_outweighs_every_win_beyond_a_float_is_still_fitted():
    data = rx.Rankings.from_lists([["q", "b"], [{"q", "b"}]], weight=[1e-300, 1e12])
    fit = rx.PlackettLuce.fit(data)
    assert fit.converged
    assert fit.model.log_worth == pytest.approx({"b": 0, "q": 0})


@pytest.mark.parametrize("options", [{"ties": "half"}, {"effects": ["first", "length"]}])
def test_a_scan_gives_the_same_leaderboard(options, tmp_path):
    frame, ids = contests(4000, 6, 0)[0], {"voter": "judge", "task": "prompt"}
    frame.write_parquet(tmp_path / "contests.parquet")
    expected = rx.PlackettLuce.fit(pairs(frame, **ids), **options)
    with ThreadPoolExecutor(2) as executor:
        scan = rx.scan(tmp_path, **COLUMNS, **ids, batch_size=1500, executor=executor)
        fit = rx.PlackettLuce.fit(scan, **options)
        for cluster in (None, "row", "task"):
            assert_frame_equal(
                fit.leaderboard(cluster=cluster), expected.leaderboard(cluster=cluster)
            )
        assert_frame_equal(fit.coefficients(), expected.coefficients())
    assert fit.bic == pytest.approx(expected.bic)


def test_many_items_have_the_errors_of_one_dense_inverse():
    frame = contests(5000, 140, 0, first=0.0, length=0.0)[0]
    fit = rx.PlackettLuce.fit(pairs(frame, voter="judge"), ties="half", penalty=0)
    board = fit.leaderboard(cluster="voter")
    expected = half_win_errors(frame, dict(board["item", "rating"].rows()), frame["judge"])
    assert board["standard_error"].to_numpy() == pytest.approx(expected, rel=1e-5)
    assert (board["place_high"] - board["place_low"]).median() > 25


def test_too_many_items_for_errors_are_still_rated():
    lists = np.arange(5100).reshape(-1, 2).tolist() * 3
    fit = rx.PlackettLuce.fit(rx.Rankings.from_lists(lists, unlisted="below"), penalty=1)
    with pytest.warns(rx.RankmixWarning, match="limited to 5,000 items"):
        board = fit.leaderboard()
    assert board["item"].to_list() == fit.model.consensus
    assert board["place_low"].null_count() == board.height


def test_the_places_of_many_loosely_known_items_hold():
    arenas = [arena(seed, items=300, rows=6000) for seed in range(4)]
    boards = [rx.PlackettLuce.fit(own.rankings()).leaderboard() for own in arenas]
    assert (
        np.mean([held(*own)[0] for own in zip(boards, (a.worths for a in arenas), strict=True)])
        > 0.94
    )


def test_the_summary_the_plots_and_the_report_tell_the_leaderboard(tmp_path):
    frame = contests(3000, 4, 0)[0].with_columns(pl.col("a", "b").replace("m000", "<b>$x$"))
    fit = rx.PlackettLuce.fit(pairs(frame, voter="judge"), effects=["first", "length"])
    summary, board = fit.summary(), fit.leaderboard(scale="elo")
    first, tie = fit.model.effects["first"], 1 / (1 + 2 / fit.model.tie_odds[2])
    for part in ("95% intervals by voter", f"Being first adds {first:.3f}", f"items tie {tie:.0%}"):
        assert part in summary
    ax = rx.plot.ratings(fit, scale="elo", ax=Figure().subplots())
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    assert np.array(ends) == pytest.approx(board["low", "high"].to_numpy())
    ax = rx.plot.pairwise(fit, ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_xticklabels()] == fit.model.consensus
    fit.report(tmp_path / "page.html", bootstrap=False, check=False)
    page = (tmp_path / "page.html").read_text()
    assert "Each unit of length adds" in page
    assert "<b>$x$" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": "glicko"}, "scale is 'glicko'"),
        ({"level": 95}, "level is 95"),
        ({"cluster": "judge"}, "cluster is 'judge'"),
        ({"cluster": "task"}, "task="),
    ],
)
def test_bad_arguments_name_the_cause(options, message):
    with pytest.raises(rx.RankmixError, match=message):
        rx.PlackettLuce.fit(pairs(contests(50, 3, 0)[0])).leaderboard(**options)


@pytest.mark.parametrize("judges", [0, 40])
def test_many_items_get_the_errors_that_a_dense_inverse_gives(judges, monkeypatch):
    data = arena(0, items=150, rows=12_000, judges=judges, tie_odds=0.5, first=0.3).rankings()
    fit = rx.PlackettLuce.fit(data, effects=["first"])
    exact = fit.leaderboard()
    monkeypatch.setattr(result, "MAX_ERROR_ITEMS", 100)
    monkeypatch.setattr(precision, "MOST_WORK", 0.0)
    monkeypatch.setattr(precision, "BUDGET", 2e6)
    ratios = fit.leaderboard()["standard_error"] / exact["standard_error"]
    assert ratios.mean() == pytest.approx(1, abs=0.08 if judges else 0.01)
    assert judges or ratios.is_between(0.95, 1.05).all()


def test_a_camp_of_less_busy_judges_widens_the_intervals():
    # Three busy judges put a first, and three others b, so judges like these may favour either.
    counts = [(300, 100)] * 3 + [(10, 30)] * 3
    frame = pl.DataFrame(counts, ["won", "lost"], orient="row").with_row_index("judge")
    frame = frame.with_columns(a=pl.lit("a"), b=pl.lit("b"))
    data = rx.Rankings.from_pairs(frame, a="a", b="b", counts=["won", "lost"], voter="judge")
    assert rx.PlackettLuce.fit(data).leaderboard()["low"][0] < -0.2

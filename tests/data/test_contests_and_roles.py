"""Pairs and screens, and what rows carry besides rankings: tasks, traits, weights, features."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import public_data
import rankmix as rx
from rankmix import Rankings

GAMES = pl.DataFrame(
    {
        "home_team": ["x", "z", "y", "z"],
        "away_team": ["y", "x", "z", "y"],
        "goals_h": [2, 0, 1, 1],
        "goals_a": [1, 3, 1, 1],
        "judge": ["p", "q", "p", "r"],
        "round": [1, 1, 2, 2],
        "party": ["red", None, "red", "blue"],
        "w": [1.0, 2.0, 1.0, 5.0],
    }
)
SIDES = {"a": "home_team", "b": "away_team"}
RESULTS = [["x", "y"], ["x", "z"], [{"y", "z"}], [{"y", "z"}]]
FACTS = {"voter": "judge", "task": "round", "traits": ["party"], "survey_weight": "w"}


def games(frame=GAMES, **options):
    return Rankings.from_pairs(frame, **SIDES, **options)


def full():
    scores = ("goals_h", "goals_a")
    return games(
        scores=scores, features={"goals": scores, "age": {"x": 7, "y": 8, "z": 9}}, **FACTS
    )


def values_of(data, name):
    """Return a dict from item to the feature's value, for each row."""
    rows = data.to_polars().select("ranking", pl.col("features").struct.field(name)).rows()
    return [dict(zip(*row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    "winners",
    [
        ["x", "x", "tie", "draw"],
        ["a", "b", "both_bad", "tie (bothbad)"],
        ["model_a", "Model B", "TIE", "tie"],
        ["home_team", "away_team", "draw", "draw"],
        ["home", "away", "draw", "draw"],
        ["x", "b", "tie", "tie"],
    ],
)
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_winner_is_a_label_a_side_or_a_tie(winners, dtype):
    data = games(GAMES.with_columns(won=pl.Series(winners, dtype=dtype)), winner="won")
    assert data.to_lists() == RESULTS
    assert data == games(scores=("goals_h", "goals_a"))
    assert (data.unlisted, data.notes) == ("unseen", [])
    shown = [{"x": 1, "y": 2}, {"z": 1, "x": 2}, {"y": 1, "z": 2}, {"z": 1, "y": 2}]
    assert values_of(data, "shown_at") == shown


def test_items_called_a_and_b_are_not_mistaken_for_sides():
    def winners(a, b, won):
        data = Rankings.from_pairs({"l": [*a], "r": [*b], "w": [*won]}, a="l", b="r", winner="w")
        return "".join(row[0] for row in data.to_lists()), len(data.notes)

    assert winners("bcb", "aac", "acb") == ("acb", 0)
    assert winners("bcb", "aac", "aba") == ("bab", 0)
    assert winners("ab", "ba", "aa") == ("aa", 1)
    with pytest.raises(rx.RankmixError, match="row 1 holds 'a'"):
        winners("ab", "cc", "ca")


def test_integer_winners_are_labels():
    frame = pd.DataFrame({"a": [1, 2], "b": [2, 3], "w": [2.0, 2.0]})
    assert Rankings.from_pairs(frame, a="a", b="b", winner="w").to_lists() == [[2, 1], [2, 3]]
    with pytest.raises(rx.RankmixError, match="row 1 holds 1"):
        Rankings.from_pairs(frame.assign(w=1), a="a", b="b", winner="w")


def test_counts_of_wins_and_ties_are_weighted_contests():
    data = games(counts=("goals_h", "goals_a", "round"), features={"home": (1, 0)}, voter="judge")
    assert data.pairwise().tolist() == [[0, 2, 3], [1, 0, 2], [0, 2, 0]]
    assert data.describe() == "16 comparisons by 3 judges, 3 items, with ties"
    for home, slot in zip(values_of(data, "home"), values_of(data, "shown_at"), strict=True):
        assert home == {item: 2 - place for item, place in slot.items()}


SCREENS = pl.DataFrame({"i": ["p", "s"], "j": ["q", "p"], "k": ["r", "q"], "l": ["s", None]})


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"top": ["C", "a"], "low": ["A", "B"]}, {"best": "top", "worst": "low"}),
        ({"top": ["r", "s"], "low": ["p", "p"]}, {"best": "top", "worst": "low"}),
        ({"1": [9, 3], "2": [2, None], "3": [1, 4], "4": [2, None]}, {"ranks": [*"1234"]}),
    ],
)
def test_screens_give_subsets_in_the_order_shown(columns, options):
    data = Rankings.from_shown(SCREENS.hstack(pl.DataFrame(columns)), shown=[*"ijkl"], **options)
    assert data.to_lists() == [["r", {"q", "s"}, "p"], ["s", "q", "p"]]
    assert values_of(data, "shown_at") == [
        {"p": 1, "q": 2, "r": 3, "s": 4},
        {"s": 1, "p": 2, "q": 3},
    ]


def test_a_screen_may_lack_its_worst_or_any_verdict():
    frame = SCREENS.with_columns(top=pl.Series(["q", None]))
    data = Rankings.from_shown(frame, shown=[*"ijkl"], best="top")
    assert data.to_lists() == [["q", {"p", "r", "s"}], []]
    assert "No verdict in 1 row" in data.notes[0]


def test_every_layout_takes_the_same_facts_and_features():
    facts = GAMES.select("judge", "round", "party", "w").head(3)
    orders, sizes = [["x", "y"], ["y", "x"], ["y", "x"]], [[1, 2], [3, 4], [5, 6]]
    lists = facts.with_columns(r=pl.Series(orders), size=pl.Series(sizes))
    expected = Rankings.from_lists(lists, "r", features=["size"], **FACTS)
    assert values_of(expected, "size") == [{"x": 1, "y": 2}, {"y": 3, "x": 4}, {"y": 5, "x": 6}]
    assert expected.traits.equals(facts.select("party"))
    assert expected.tasks.to_list() == [1, 1, 2]
    assert expected.features == ["size"]
    ranks = facts.hstack(
        pl.DataFrame({"x": [1, 2, 2], "y": [2, 1, 1], "u": [1, 4, 6], "v": [2, 3, 5]})
    )
    assert Rankings.from_ranks(ranks, features={"size": ("u", "v")}, **FACTS) == expected
    places = facts.hstack(pl.DataFrame(orders, [*"12"], orient="row"))
    assert Rankings.from_places(places, features={"size": np.array(sizes)}, **FACTS) == expected
    long = (
        lists.with_columns(rank=[1, 2])
        .explode("r", "size", "rank", empty_as_null=False)
        .sort("r", maintain_order=True)
    )
    assert Rankings.from_long(long, item="r", rank="rank", features=["size"], **FACTS) == expected


def test_a_task_of_several_columns_names_the_rows_of_a_long_table():
    long = pl.DataFrame({"year": [1, 1, 2, 2], "race": 7, "car": [*"xyyx"], "at": [1, 2, 1, 2]})
    data = Rankings.from_long(long, task=["year", "race"], item="car", rank="at")
    assert data.to_lists() == [["x", "y"], ["y", "x"]]
    assert data.tasks.to_list() == [{"year": 1, "race": 7}, {"year": 2, "race": 7}]
    assert Rankings.from_lists(data.to_polars()) == data


def test_copies_keep_everything(tmp_path):
    data = full()
    data.to_polars().write_parquet(tmp_path / "games.parquet")
    assert Rankings.from_lists(pl.read_parquet(tmp_path / "games.parquet")) == data
    assert pickle.loads(pickle.dumps(data)) == data
    scores = {"scores": ("goals_h", "goals_a")}
    assert data != games(**scores, **FACTS)
    for left_out in FACTS:
        assert games(**scores, **FACTS) != games(**scores, **FACTS | {left_out: None})


def test_features_follow_their_items():
    data = full()
    goals = [{"x": 2, "y": 1}, {"z": 0, "x": 3}, {"y": 1, "z": 1}, {"y": 1, "z": 1}]
    assert values_of(data, "goals") == goals
    assert values_of(data.take([3, 1]), "goals") == [goals[3], goals[1]]
    assert values_of(data.top(1), "age") == [{"x": 7}, {"x": 7}, *[{"y": 8, "z": 9}] * 2]
    for seed in range(4):
        for other in (
            data.break_ties(seed),
            rx.Mallows([*"zwyx"], 0.1).sample_like(data, seed=seed),
        ):
            assert values_of(other, "shown_at") == values_of(data, "shown_at")
    assert data.take([3, 1]).traits["party"].to_list() == ["blue", None]
    assert data.top(1).tasks.to_list() == [1, 1, 2, 2]


def test_survey_weights_sum_to_the_effective_size_of_the_voters():
    data = full()
    assert data.effective_size == pytest.approx(8**2 / (1 + 4 + 25))
    assert data.weights == pytest.approx(np.array([1, 2, 1, 5]) * 8 / 30)
    assert data.take([0, 1]).effective_size == pytest.approx(9 / 5)
    assert data.describe().startswith(
        "4 comparisons by 3 respondents (effective size 2) on 2 tasks"
    )
    tiny = games(GAMES.with_columns(pl.col("w") * 1e-200), survey_weight="w")
    assert tiny.effective_size == pytest.approx(81 / 31)


def test_fractional_counts_point_to_survey_weights():
    assert "survey_weight=" in Rankings.from_lists([["a"], ["b"]], weight=[0.8, 1.2]).notes[0]
    assert Rankings.from_lists([["a"], ["b"]], weight=[1.0, 3.0]).notes == []


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"v": ["x", "y", "y", "y"]}, {"winner": "v"}, "row 1 holds 'y'.*neither 'z' nor"),
        ({"v": ["x", None, "y", "y"]}, {"winner": "v"}, "row 1 has no winner in column 'v'"),
        ({"v": [True] * 4}, {"winner": "v"}, "row 0 holds True.*scores="),
        ({"v": [1.0, 0.5, 0.0, 1.0]}, {"winner": "v"}, "row 0 holds 1.0.*scores="),
        ({"away_team": ["y", "x", "y", "y"]}, {}, "row 2 has 'y' against itself"),
        ({"away_team": ["y", "", "z", "y"]}, {}, "row 1 has no item in column 'away_team'"),
        ({"v": [1, None, 2, 3]}, {"scores": ("w", "v")}, "row 1 has no score in column 'v'"),
        ({"v": [1, 2, None, 3]}, {"features": {"f": ("w", "v")}}, "row 2 has a null.*column 'v'"),
        ({}, {"features": {"f": ("w", "judge")}}, "row 0 holds 'p' in column 'judge'"),
        ({}, {"features": {"f": {"x": 1, "y": 2}}}, "row 1 has a null for the feature 'f' of 'z'"),
        ({}, {"features": ["w"]}, "each of a row's 2 items"),
        ({}, {"features": {"first": ("w", "w")}}, "another name"),
        ({}, {"winner": "judge", "scores": ("w", "w")}, "only one of winner="),
        ({}, {"weight": "w", "survey_weight": "w"}, "only one of the two"),
        ({"w": [1, -1, 1, 1]}, {"survey_weight": "w"}, "row 1 has the survey weight -1"),
        ({"w": [1, 1, None, 1]}, {"survey_weight": "w"}, "row 2 has the survey weight None"),
        ({"w": [0, 0, 0, 0]}, {"survey_weight": "w"}, "every row has the weight 0"),
        ({"w": [1, 1, 2, 1]}, FACTS, "row 2 gives voter 'p' the survey weight 2.0, but row 0"),
        ({"party": [*"ab", None, "c"]}, FACTS, "row 2 gives voter 'p' the 'party' None"),
        ({}, {"task": ["round", "party"]}, "row 1 has a null task"),
        ({}, {"traits": ["age"]}, "traits='age' is not a column"),
    ],
)
def test_bad_contests_are_named(change, options, message):
    with pytest.raises(rx.RankmixError, match=message):
        games(GAMES.with_columns(**{k: pl.Series(v) for k, v in change.items()}), **options)


@pytest.mark.parametrize(
    ("top", "message"),
    [(["p", "r"], "row 1 has 'r'.*not among"), (["A", "D"], "row 1 has 'D'"), (["q", "s"], "both")],
)
def test_bad_screens_are_named(top, message):
    frame = SCREENS.with_columns(top=pl.Series(top), low=pl.lit("q"))
    with pytest.raises(rx.RankmixError, match=message):
        Rankings.from_shown(frame, shown=[*"ijkl"], best="top", worst="low")


@public_data.needs_data
def test_public_files_are_described_and_a_respondent_is_in_one_group():
    def frame(name):
        return pl.read_csv(public_data.ROOT / f"{name}.csv")

    sides = {"a": "model_a", "b": "model_b", "winner": "winner"}
    arena = Rankings.from_pairs(frame("judges/llmfao_crowd"), **sides, voter="judge")
    assert arena.describe() == "8,931 comparisons by 124 judges, 59 items, with ties"
    hockey, sides = frame("contests/icehockey"), {"a": "host", "b": "visitor"}
    by_goals = Rankings.from_pairs(hockey, **sides, scores=("host_goals", "visitor_goals"))
    assert by_goals == Rankings.from_pairs(hockey, **sides, winner="result")
    items = ["party", "religion", "gender", "race"]
    survey = Rankings.from_ranks(frame("surveys/identity_yougov"), items, survey_weight="weight")
    assert survey.describe().startswith("1,082 respondents (effective size 595), 4 items")
    names = {"voter": "id", "task": "block", "item": "issue", "score": "value"}
    screens = Rankings.from_long(frame("surveys/issues_maxdiff"), **names, unlisted="unseen")
    assert screens.describe().startswith("4,550 rankings by 350 respondents on 13 screens")
    options = {"family": rx.PlackettLuce, "components": 2, "ties": "unordered", "starts": 1}
    fit = rx.Mixture.fit(screens, **options)
    groups = fit.voters["voter", "component"].unique()
    assert (groups.height, groups["component"].n_unique()) == (350, 2)
    # Scored screen by screen, as `log_prob` does, the mixture would lose what a group tells.
    held_out = rx.compare(screens, (rx.Mixture, options), folds=2)["cv_log_likelihood"].item()
    assert fit.model.log_prob(screens).sum() < held_out < fit.log_likelihood


@pytest.mark.parametrize("unlisted", ["below", "unseen"])
def test_a_missing_score_is_not_counted_as_last_in_silence(unlisted):
    wide = pl.DataFrame({"x": [0.9, None], "y": [0.5, 0.6], "z": [0.1, 0.2]})
    long = wide.with_row_index("test").unpivot(index="test").drop_nulls()
    for data in (
        rx.Rankings.from_ranks(wide, best="high", unlisted=unlisted),
        rx.Rankings.from_long(
            long, voter="test", item="variable", score="value", unlisted=unlisted
        ),
    ):
        assert any("counts as last" in note for note in data.notes) == (unlisted == "below")
    assert not rx.Rankings.from_ranks(wide[:1], best="high").notes

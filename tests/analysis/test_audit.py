import json
from itertools import permutations

import numpy as np
import polars as pl
import pytest

import rankmix as rx
from public_data import ROOT, needs_data
from rankmix.cli import main

MODELS = np.array(["m-a", "m-b", "m-c"])


def votes(care, tasks=60, seed=0, *, lean=0.0, vanity=0.0, hardness=1.0, ties=0.0):
    """Have judges, of whom the first is the model m-c, see each pair in both orders."""
    rng, rows = np.random.default_rng(seed), []
    for task in range(tasks):
        noise, chars = rng.normal(0, hardness, 3), rng.integers(10, 999, 3)
        for judge, sharpness in enumerate(care):
            worth = sharpness * (np.array([1, 0, -1]) + noise) + [0, 0, vanity * (judge == 0)]
            for a, b in permutations(range(3), 2):
                lead = worth[a] - worth[b] + lean * (judge == 1) + rng.logistic()
                winner = "tie" if abs(lead) < ties else MODELS[a if lead > 0 else b]
                name = f"j{judge}" if judge else "M_C"
                rows.append((task, name, MODELS[a], MODELS[b], winner, chars[a], chars[b]))
    names = ["task", "judge", "model_a", "model_b", "winner", "chars_a", "chars_b"]
    return pl.DataFrame(rows, names, orient="row")


def counted(frame, judge):
    """Count one judge's shares directly. `frame` has the winner's label, or "tie"."""
    a, b, won = pl.col("model_a"), pl.col("model_b"), pl.col("winner")
    frame = frame.with_columns(pair=pl.concat_list(a, b).list.sort().list.join("|"))
    frame = frame.with_columns(
        sign=pl.when(won == "tie")
        .then(0)
        .when(won == pl.min_horizontal(a, b))
        .then(1)
        .otherwise(-1)
    )
    own, key = frame.filter(judge=judge), ["task", "pair"]
    views = frame.filter(pl.col("judge") != judge).group_by(*key, "judge").agg(pl.mean("sign"))
    own = own.join(views.group_by(key).agg(rest=pl.mean("sign").round(9)), on=key)
    decided, me = own.filter(won != "tie"), judge.lower().replace("_", "-")
    towards = pl.when(pl.min_horizontal(a, b) == me).then(1).otherwise(-1)
    both = own.filter(a < b).join(own.filter(a > b), on=key)
    found = {
        "first_share": (decided["winner"] == decided["model_a"]).mean(),
        "tie_share": (own["winner"] == "tie").mean(),
        "flip_rate": (both["winner"] != both["winner_right"]).mean(),
        "agreement": decided.filter(pl.col("rest") != 0)
        .select((pl.col("sign") * pl.col("rest") > 0).mean())
        .item(),
        "self_preference": own.filter((a == me) | (b == me))
        .select((towards * (pl.col("sign") - pl.col("rest")) / 2).mean())
        .item(),
    }
    if "chars_a" in frame.columns:
        uneven = decided.filter(pl.col("chars_a") != pl.col("chars_b"))
        is_longer = (won == a) == (pl.col("chars_a") > pl.col("chars_b"))
        found["longer_share"] = uneven.select(is_longer.mean()).item()
    return found


def assert_as_counted(found, frame, judges):
    for judge in judges:
        expected, row = counted(frame, judge), found.voters.filter(voter=judge).row(0, named=True)
        assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_the_shares_equal_direct_counts_and_habits_are_flagged():
    frame = votes([1.0, 1.0, 1.0, 1.0, -1.0], lean=3.0, vanity=2.0, ties=0.3)
    found = rx.audit(frame, gold=[MODELS.tolist()])
    assert_as_counted(found, frame, ["M_C", "j1", "j4"])
    flags = ["favours itself", "picks the first", "", "", "mostly wrong, opposes the others"]
    assert found.voters["flags"].list.join(", ").to_list() == flags
    renamed = frame.with_columns(pl.col("model_a", "model_b", "winner").replace("m-a", "z"))
    again = rx.audit(renamed, gold=[["z", "m-b", "m-c"]])
    assert again.alpha == pytest.approx(found.alpha)
    assert again.voters["accuracy_low"].to_list() == pytest.approx(found.voters["accuracy_low"])


@needs_data
def test_vicuna_equals_direct_counts_and_bard_picks_the_first():
    frame = pl.read_csv(path := ROOT / "judges/vicuna80_judges.csv").rename({"question": "task"})
    won = pl.col("winner")
    sides = pl.when(won == "model_a").then("model_a").when(won == "model_b").then("model_b")
    found = rx.audit(path)
    assert_as_counted(found, frame.with_columns(winner=sides.otherwise(won)), ["bard", "gpt4"])
    assert "picks the first" in found.voters.filter(voter="bard")["flags"][0]
    assert "than chance" not in found.summary()


@needs_data
def test_llmbar_equals_direct_counts_and_the_accurate_judges_are_chosen():
    paths = [ROOT / f"judges/llmbar_{name}.csv" for name in ("votes", "gold")]
    found, frame = rx.audit(paths[0], gold=paths[1]), pl.read_csv(paths[0])
    expected = frame.join(pl.read_csv(paths[1]), on="task").group_by("judge", maintain_order=True)
    expected = expected.agg(
        accuracy=(pl.col("chosen") == pl.col("gold")).mean(),
        first_share=(pl.col("chosen") == pl.col("shown_first")).mean(),
        missing_share=pl.col("chosen").is_null().mean(),
    ).sort("judge")[:, 1:]
    assert found.voters.sort("voter")[expected.columns].to_numpy() == pytest.approx(
        expected.to_numpy()
    )
    assert found.recommendation.jury.voters == ("GPT-4/Metrics_Reference",)


def test_alpha_and_the_pairs_follow_their_definitions():
    frame = votes([1.0] * 4, 20, ties=0.5).filter(pl.col("model_a") < pl.col("model_b"))
    frame = frame.sample(fraction=0.7, seed=0)
    signs = frame.with_columns(
        sign=(pl.col("winner") == pl.col("model_a")).cast(int)
        - (pl.col("winner") == pl.col("model_b"))
    )
    units = signs.group_by("task", "model_a", "model_b").agg("sign")["sign"].to_list()
    coincidences = np.zeros((3, 3))
    for unit in units:
        for first, second in permutations(unit, 2):
            for way in (1, -1):
                coincidences[way * first, way * second] += 0.5 / (len(unit) - 1)
    n, margins = coincidences.sum(), coincidences.sum(axis=0)
    found = rx.audit(frame)
    assert found.alpha == pytest.approx(
        1 - (n - 1) * (n - coincidences.trace()) / (n**2 - margins @ margins)
    )
    both = signs.filter(judge="j1").join(
        signs.filter(judge="j2"), on=["task", "model_a", "model_b"]
    )
    pair = found.pairs.filter(voter="j1", other="j2").row(0)[2:]
    assert pair == pytest.approx(((both["sign"] == both["sign_right"]).mean(), len(both)))


def test_intervals_hold_where_tasks_differ_in_hardness():
    frame = votes([2.0], 3000, hardness=2.0).with_columns(judge=pl.col("task") // 15)
    found = rx.audit(frame, gold=[MODELS.tolist()]).voters
    truth = found["accuracy"].mean()
    assert ((found["accuracy_low"] <= truth) & (truth <= found["accuracy_high"])).mean() >= 0.92
    assert (found["accuracy_high"] - found["accuracy_low"]).mean() < 1.4 * 3.92 * found[
        "accuracy"
    ].std()


def test_the_best_of_many_guessers_is_scored_at_chance_and_equals_need_a_jury():
    gold = [MODELS.tolist()]
    noise = [rx.audit(votes([0.0] * 30, 12, seed), gold=gold) for seed in range(8)]
    assert np.mean([found.voters["accuracy"].max() for found in noise]) > 0.59
    assert np.mean([found.recommendation.best.accuracy for found in noise]) < 0.54
    assert sum(found.voters["flags"].list.len().sum() for found in noise) <= 1
    chosen = rx.audit(votes([0.8] * 5 + [0.0] * 6, 150, hardness=0.0), gold=gold).recommendation
    assert 2 <= len(chosen.jury.voters) <= 5
    assert chosen.jury.accuracy > max(chosen.everyone.accuracy - 0.02, chosen.best.accuracy)


def test_a_judge_of_three_rows_gets_wide_intervals_and_no_flag():
    frame = votes([1.0] * 3)
    few = frame.filter(judge="j1").gather_every(60).head(3)
    few = few.with_columns(judge=pl.lit("new"), winner="model_a")
    row = rx.audit(pl.concat([frame, few])).voters.filter(voter="new").row(0, named=True)
    assert (row["first_share"], row["flags"], row["accuracy"], row["flip_rate"]) == (
        1,
        [],
        None,
        None,
    )
    assert row["first_share_low"] < 0.3


def test_a_top_list_counts_as_its_pairs():
    lists = [["a"], ["a", "b", "c"], ["b", "a"]]
    found = rx.audit(rx.Rankings.from_lists(lists, voter=list("xyz")), gold=[list("abc")])
    assert found.voters["accuracy"].to_list() == pytest.approx([1, 1, 2 / 3])
    assert [note.code for note in found.notes] == ["little-gold"]


def test_the_command_and_its_refusals(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (frame := votes([1.0, 3.0, 2.0], 20)).write_csv("votes.csv")
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "audit",
                "votes.csv",
                "--gold-judge",
                "j1",
                "--json",
                "-o",
                "j.csv",
                "--report",
                "j.html",
            ]
        )
    assert json.loads(capsys.readouterr().out)["recommendation"]["best"]["voters"] == ["j2"]
    assert pl.read_csv("j.csv")["accuracy"].is_null().to_list() == [False, True, False]
    assert "Use j2" in (tmp_path / "j.html").read_text(encoding="utf-8")
    with pytest.raises(rx.RankmixError, match="one of the judges, such as 'M_C'"):
        rx.audit(frame, gold_judge="human")
    with pytest.raises(rx.RankmixError, match="needs each row's judge"):
        rx.audit(frame.drop("judge"))


def test_one_long_list_is_as_sure_as_kendalls_variance_makes_it():
    lists = rx.Mallows(range(20), 0.0).sample(200, seed=0).to_lists()
    found = rx.audit(rx.Rankings.from_lists(lists, voter=range(200)), gold=[list(range(20))]).voters
    assert 0.93 < ((found["accuracy_low"] < 0.5) & (found["accuracy_high"] > 0.5)).mean() < 0.99


def test_analyze_gives_the_shares_after_the_winner_and_rate_one_judges_view(tmp_path, capsys):
    (frame := votes([1.0, 1.0, 1.0, -2.0], 30, lean=3.0)).write_csv(path := tmp_path / "votes.csv")
    summary = rx.analyze(frame).summary()
    assert summary.index("Rating") < summary.index("picks the first")
    assert "Trust" not in summary
    with pytest.raises(SystemExit, match="0"):
        main(["rate", str(path), "--as-judged-by", "j3", "--json"])
    view = json.loads(capsys.readouterr().out)["as_judged_by"]["items"]
    assert [row["item"] for row in view] == MODELS[::-1].tolist()


@pytest.mark.parametrize(
    ("judges", "items", "selves"),
    [
        (["GPT_4o", "ann"], ["gpt-4o", "bard", "o1"], ["GPT_4o"]),
        (["o1", "o3"], ["gpt-4o", "bard", "O1"], ["o1"]),
        (["v4.1", "V41!", "ann"], ["v4.1", "v41", "bard", "elm", "oak"], ["v4.1"]),
        (["J1", "J2", "J3"], ["H1", "J1", "H2", "J2", "I1"], []),
        (["P1", "P2", "P3"], ["p1", "p2", "p3"], ["P1", "P2", "P3"]),
    ],
)
def test_a_judge_is_an_item_by_name_and_not_by_an_accident_of_ids(judges, items, selves):
    data = rx.Rankings.from_lists([items] * len(judges), voter=judges)
    assert rx.audit(data).voters.drop_nulls("self_preference")["voter"].to_list() == selves


def test_analyze_audits_the_busy_judges_though_more_others_share_no_task():
    frame = votes([2, 2, -2], tasks=20)
    lone = frame.head(4).with_columns(task=pl.arange(100, 104), judge=pl.Series(list("wxyz")))
    assert "opposes the others" in rx.analyze(pl.concat([frame, lone])).summary()

"""`analyze` on laws with a known answer, on real files, and on data with nothing in it."""

import html
import json
import pickle
import re

import numpy as np
import polars as pl
import pytest

import rankmix as rx
from public_data import ROOT, needs_data
from rankmix.cli import main

ITEMS = ["ramen", "tacos", "pizza", "curry", "sushi", "salad"]
MEANS = np.linspace(2.5, 0, len(ITEMS))
TRUST_OR_NOISE = re.compile(r"trust|noise|careless|reliab", re.IGNORECASE)


def thurstone(means, voters, seed=0, k=None):
    scores = np.asarray(means) + np.random.default_rng(seed).standard_normal((voters, len(ITEMS)))
    return [[ITEMS[item] for item in row[:k]] for row in np.argsort(-scores)]


def contests(count, judges, seed=0, first=0.0):
    """Judges whose number is a multiple of 4 toss a coin."""
    rng = np.random.default_rng(seed)
    a, b = np.argsort(rng.random((count, len(ITEMS))))[:, :2].T
    judge = np.arange(count) % judges
    gap = (MEANS[a] - MEANS[b]) * (judge % 4 > 0) + first + rng.standard_normal(count)
    names = np.array(ITEMS)
    winner = np.where(gap > 0, names[a], names[b])
    return pl.DataFrame({"a": names[a], "b": names[b], "winner": winner, "judge": judge})


def page_of(found, tmp_path):
    found.report(tmp_path / "page.html")
    body = (tmp_path / "page.html").read_text("utf-8").partition("<body>")[2]
    return html.unescape(re.sub(r"<[^>]*>", " ", body))


def test_one_population_gets_an_order_with_intervals():
    calls = []
    found = rx.analyze(thurstone(MEANS, 300), progress=lambda done, _: calls.append(done))
    assert (found.verdict, found.order["item"].to_list()) == ("one-population", ITEMS)
    assert found.order.columns == ["item", "place", "place_low", "place_high"]
    assert found.summary().startswith("One population")
    assert (found.condorcet_winner, found.groups.height, found.voters.height) == ("ramen", 0, 300)
    assert calls == sorted(calls)
    assert calls[-1] == 100
    assert found.group_items.columns == ["group", *found.order.columns]
    assert pickle.loads(pickle.dumps(found)).summary() == found.summary()


def test_noise_gets_no_winner(tmp_path):
    found = rx.analyze(thurstone(0 * MEANS, 200))
    assert found.verdict == "no-agreement"
    assert set(found.order.select("place_low", "place_high").rows()) == {(1, len(ITEMS))}
    assert all(item in found.summary() for item in ITEMS)
    page = page_of(found, tmp_path)
    assert not re.search("comes first|Well enough|Parameter", page)
    assert page.index("Kendall's W") > page.index("How was the data read?")  # the last card


def test_groups_of_opinion_get_no_word_of_trust_and_no_parameters(tmp_path):
    lists = thurstone(MEANS, 300, k=4) + thurstone(MEANS[::-1], 200, seed=1, k=3)
    side = ["left"] * 300 + ["right"] * 200
    found = rx.analyze(rx.Rankings.from_lists(lists, traits={"side": side}))
    assert found.verdict == "groups"
    assert found.groups["share"].to_list() == pytest.approx([0.6, 0.4], abs=0.05)
    assert found.groups["order"].to_list() == [ITEMS, ITEMS[::-1]]
    assert (found.voters["group"] == pl.Series([0] * 300 + [1] * 200)).mean() > 0.9
    assert found.traits.differing == ["side"]
    for words in (found.summary(), page_of(found, tmp_path)):
        assert not TRUST_OR_NOISE.search(words)
        assert "theta" not in words
        assert "not an election count" in words


def test_experts_are_told_from_those_who_guess():
    found = rx.analyze(thurstone(3 * MEANS, 100) + thurstone(0 * MEANS, 200, seed=1))
    assert (found.verdict, found.order["item"].to_list()) == ("experts", ITEMS)
    chances = found.voters["p_expert"]
    assert chances[:100].mean() > 0.8 > 0.15 > chances[100:].mean()
    assert found.summary().count("follow") == 1


def test_a_bloc_of_ballots_is_not_called_experts(tmp_path):
    lists = [ITEMS[::-1]] * 30 + thurstone(0 * MEANS, 100)
    (tmp_path / "mayor.abif").write_text("".join(f"1: {' > '.join(row)}\n" for row in lists))
    found = rx.analyze(tmp_path / "mayor.abif")
    assert found.verdict == "one-population"
    assert found.order["item"].to_list() == rx.borda(lists).ordering
    assert "all the ballots count alike" in found.cautions[0]


@pytest.mark.parametrize("is_padded", [False, True])
def test_counted_lists_that_stop_where_they_please_are_ballots(is_padded, tmp_path):
    lists = thurstone(3 * MEANS, 100) + thurstone(0 * MEANS, 200, seed=1)
    lists = [
        [*row[:3], *([set(row[3:])] if is_padded else [])] if voter % 3 == 0 else row
        for voter, row in enumerate(lists)
    ]
    rx.write(lists, path := tmp_path / ("poll.toc" if is_padded else "poll.soi"))
    found = rx.analyze(path)
    assert (rx.analyze(lists).verdict, found.verdict) == ("experts", "one-population")
    assert "not an election count" in found.summary()


def test_top_two_lists_with_a_common_favourite_are_not_subsets():
    lists = [["tea", "milk"]] * 25 + [["cola", "tea"]] * 15 + [["tea", "cola"]] * 15
    assert not rx.analyze(lists + [["juice", "tea"]] * 14).as_subsets


def test_no_groups_have_the_type_of_the_labels():
    groups = rx.analyze([[1, 2, 3]]).groups
    assert (groups.height, groups.schema["order"]) == (0, pl.List(pl.Int64))


def test_a_small_jury_gets_a_posterior():
    found = rx.analyze(rx.Mallows(ITEMS, 1.0).sample(7, seed=1))
    assert "credible intervals" in found.summary()
    truth = pl.col("item").replace_strict(ITEMS, range(1, 7))
    assert found.order.select(truth.is_between("place_low", "place_high").all()).item()


def test_dealt_out_subsets_are_treated_so_and_that_is_said_first():
    rng, items = np.random.default_rng(0), [f"city {number}" for number in range(20)]
    hands = np.argsort(rng.random((300, 20)))[:, :5]
    lists = [
        [items[i] for i in hand[np.argsort(hand + 3 * rng.standard_normal(5))]] for hand in hands
    ]
    found = rx.analyze(lists)
    assert found.as_subsets
    assert found.summary().startswith(found.cautions[0])
    assert rx.kendall(found.order["item"].to_list(), items) < 15
    assert not rx.analyze(lists, unlisted="below").as_subsets


def test_judges_with_many_rows_are_rated():
    data = rx.Rankings.from_pairs(contests(2400, 12), a="a", b="b", winner="winner", voter="judge")
    found = rx.analyze(data)
    assert (found.verdict, found.method) == ("judges", "judges")
    assert found.order["item"].to_list() == ITEMS
    assert found.voters.filter(pl.col("trust_low") <= 0)["voter"].to_list() == [0, 4, 8]


@pytest.mark.parametrize(
    ("voter", "method"), [("judge", "judges-by-task"), ("row", "tasks"), (None, "tasks")]
)
def test_tasks_that_share_labels_but_no_order_each_get_their_own(voter, method):
    rng = np.random.default_rng(0)
    truths = [rng.permutation(["A", "B", "C"]).tolist() for _ in range(40)]
    rows = [(task, judge, truth) for task, truth in enumerate(truths) for judge in range(4)]
    frame = pl.DataFrame(rows, ["task", "judge", "answers"], orient="row").with_row_index("row")
    found = rx.analyze(rx.Rankings.from_lists(frame, "answers", voter=voter, task="task"))
    assert found.order.group_by("task", maintain_order=True).agg("item")["item"].to_list() == truths
    assert (found.method, found.verdict == "judges") == (method, voter == "judge")


def test_a_few_tasks_are_pooled_only_if_they_agree():
    def method(*orders):
        lists = [order for order in orders for _ in range(8)]
        tasks = np.repeat(range(len(orders)), 8).tolist()
        data = rx.Rankings.from_lists(lists, task=tasks, voter=range(len(lists)), unlisted="unseen")
        return rx.analyze(data).method

    assert method(ITEMS[:3], ITEMS[3:]) == "tasks"
    assert method(ITEMS, ITEMS, ITEMS) == "lists"


@pytest.mark.parametrize("tasks", [2, 3])
def test_waves_of_a_short_survey_are_pooled(tasks):
    lists = rx.Mallows(list("abc"), 1.0).sample(100 * tasks, seed=0).to_lists()
    found = rx.analyze(rx.Rankings.from_lists(lists, task=np.arange(len(lists)) % tasks))
    assert (found.method, found.order["item"].to_list()) == ("lists", list("abc"))


def opposed(judges, contrary):
    frame = contests(60 * judges, 1).with_columns(judge=pl.int_range(pl.len()) % judges)
    gap = MEANS[[ITEMS.index(a) for a in frame["a"]]] - MEANS[[ITEMS.index(b) for b in frame["b"]]]
    is_a = 3 * gap + np.random.default_rng(0).logistic(size=len(gap)) > 0
    is_a ^= frame["judge"].to_numpy() < contrary
    return frame.with_columns(winner=pl.Series(np.where(is_a, frame["a"], frame["b"])))


COLUMNS = {"a": "a", "b": "b", "winner": "winner", "voter": "judge"}


@pytest.mark.parametrize(("judges", "verdict"), [(12, "no-agreement"), (40, "groups")])
def test_opposite_camps_of_judges_are_not_called_random(judges, verdict):
    data = rx.Rankings.from_pairs(opposed(judges, judges // 2), **COLUMNS)
    found, crowd = rx.analyze(data), rx.fit_crowd(data)
    assert (found.verdict, crowd.has_consensus) == (verdict, False)
    assert "like a bloc. Either may be right" in crowd.summary()
    assert not re.search("given at random|told from a random", found.summary() + crowd.summary())


def test_a_scan_is_analysed_with_its_judges():
    frame = opposed(12, 4)
    held, scan = rx.Rankings.from_pairs(frame, **COLUMNS), rx.scan(frame.lazy(), **COLUMNS)
    assert rx.agreement(scan).p_value == rx.agreement(held).p_value > 0.05
    assert rx.analyze(scan).voters.equals(rx.analyze(held).voters)
    draws = rx.PlackettLuce.fit(scan).bootstrap(20, refit=False, cluster="voter")
    assert draws.cluster == "voter"


def test_contests_get_a_leaderboard_and_the_side_is_an_effect():
    data = rx.Rankings.from_pairs(contests(2000, 2000, first=0.5), a="a", b="b", winner="winner")
    found = rx.analyze(data)
    assert (found.method, found.order["item"][0]) == ("contests", "ramen")
    assert found.fit.effects["low"][0] > 0.5
    assert "ramen is clearly first" in found.summary()


def test_contests_of_too_many_items_for_errors_still_get_intervals():
    rng = np.random.default_rng(0)
    a = rng.integers(5001, size=40_000)
    b = (a + rng.integers(1, 5001, size=len(a))) % 5001
    frame = pl.DataFrame({"a": np.minimum(a, b), "b": np.maximum(a, b)})
    found = rx.analyze(rx.Rankings.from_pairs(frame, a="a", b="b"))
    assert found.order["place_low"].null_count() == 0
    assert found.order["item"].head(100).mean() < 1000
    assert "approximate" in found.summary()


def test_a_column_of_winners_is_no_lean():
    pairs = pl.DataFrame(thurstone(MEANS, 200, k=2), ["won", "lost"], orient="row")
    assert (
        "Being first" not in rx.analyze(rx.Rankings.from_pairs(pairs, a="won", b="lost")).summary()
    )


@pytest.mark.parametrize("shared", [0, 3])
def test_gene_lists_get_a_cut_off_or_no_agreement(shared):
    rng = np.random.default_rng(shared)
    lists = [
        [*range(shared), *(3 + rng.choice(4997, 10, replace=False)).tolist()] for _ in range(8)
    ]
    found = rx.analyze(rx.Rankings.from_lists(lists, items=range(5000)))
    assert found.method == "gene-lists"
    assert found.verdict == ("one-population" if shared else "no-agreement")
    assert ("the first 3 items rank higher" in found.summary()) == bool(shared)


@pytest.mark.parametrize(
    ("lists", "lack"),
    [([ITEMS], "one voter"), ([["a"], ["a"]], "one item"), ([[{"a", "b"}]] * 3, "no row orders")],
)
def test_too_little_gets_a_plain_statement(lists, lack, tmp_path):
    found = rx.analyze(lists)
    for words in (found.summary(), page_of(found, tmp_path)):
        assert re.search(f"Nothing to conclude: .*{lack}", words)


def test_the_command_writes_what_the_function_finds(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rx.write(rx.Rankings.from_lists(thurstone(MEANS, 100)), "poll.csv")
    with pytest.raises(SystemExit, match="0"):
        main(["analyze", "poll.csv", "--json", "--out", "order.csv", "--voters", "voters.csv"])
    document, found = json.loads(capsys.readouterr().out), rx.analyze("poll.csv")
    assert (document["verdict"], document["order"]) == (found.verdict, found.order.to_dicts())
    assert pl.read_csv("order.csv").drop("firsts", "mean_place").rows() == found.order.rows()
    assert pl.read_csv("voters.csv").height == 100


@needs_data
@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("classic/meath_2002", "groups"),
        ("classic/apa_1980", "groups"),
        ("judges/llmfao_crowd", "judges"),
    ],
)
def test_real_files_get_the_right_kind_of_answer(name, verdict):
    assert rx.analyze(ROOT / f"{name}.csv").verdict == verdict


@needs_data
def test_the_white_wines_have_no_winner():
    wines = pl.read_csv(ROOT / "judges" / "wines_princeton_2012.csv").filter(flight="white")
    data = rx.Rankings.from_long(wines, voter="judge", item="wine", score="score")
    assert rx.analyze(data).verdict == "no-agreement"


@needs_data
def test_the_countries_are_ordered_unaided():
    found = rx.analyze(ROOT / "classic" / "countries_population.csv")
    _, *truth = pl.read_csv(ROOT / "classic" / "truth" / "countries_population.csv").row(0)
    wrong = rx.kendall(found.order["item"].to_list(), truth)
    assert wrong <= 0.205 * 48 * 47 / 2

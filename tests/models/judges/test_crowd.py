import importlib.util
import json
import pickle
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crowds
import oracles
import panels
import public_data
import rankmix as rx
from crowds import kinds, pairs_wrong, simulate
from rankmix import _core
from rankmix.cli import main

SCORES = 1.5 * np.random.default_rng(1).normal(size=30)
REFERENCE = public_data.ROOT.parent / "crowd_reference.py"


def efron(groups, utilities):
    """Return the log-likelihood of choosing all but the last group, and its two derivatives."""
    log, slopes, curvatures = 0.0, np.zeros(len(utilities)), np.zeros(len(utilities))
    for at, group in enumerate(groups[:-1]):
        items = [item for later in groups[at:] for item in later]
        for gone in range(len(group)):
            kept = [1 - gone / len(group) if item in group else 1 for item in items]
            logs = utilities[items] + np.log(kept)
            total = np.logaddexp.reduce(logs)
            chances = np.exp(logs - total)
            log += utilities[group[gone]] - total
            slopes[group[gone]] += 1
            slopes[items] -= chances
            curvatures[items] += chances * (1 - chances)
    return np.r_[log, slopes, curvatures]


@settings(max_examples=25)
@given(oracles.polls(max_items=6), st.sampled_from(["below", "unseen"]), st.sampled_from([1, 200]))
def test_the_kernels_equal_the_definition_however_far_apart_the_scores(poll, unlisted, spread):
    items, lists, _ = poll
    data, n = rx.Rankings.from_lists(lists, items=items, unlisted=unlisted), len(items)
    rng, sizes = np.random.default_rng(n), np.linspace(0, 3, 12)
    scores, variances, weights = spread * rng.normal(size=n), rng.random(n), rng.random((1, 24))
    logs, derivatives = np.zeros(24), np.zeros((2, n))
    for row in data.to_lists():
        groups = [[data.items.index(i) for i in (g if isinstance(g, set) else [g])] for g in row]
        rest = [item for item in range(n) if all(item not in group for group in groups)]
        both = [(groups, 1, 0.5), (groups[::-1], -1, 0.5)]
        for order, sign, weight in (
            [([*groups, rest], 1, 1)] if rest and unlisted == "below" else both
        ):
            for at, beta in enumerate(sign * np.r_[-sizes[::-1], sizes]):
                (log,), slopes, curvatures = np.split(
                    weight * efron(order, beta * scores), [1, n + 1]
                )
                logs[at] += log - beta**2 * variances @ curvatures / 2
                derivatives += weights[0, at] * np.array([beta * slopes, beta**2 * curvatures])
    core = _core.CrowdLikelihood(
        data._core, np.zeros(len(data), np.uint32), np.array([n], np.uint32)
    )
    assert core.log_likelihoods(scores, variances, sizes)[0] == pytest.approx(logs, abs=1e-8)
    assert pytest.approx(derivatives, abs=1e-8) == core.derivatives(scores, sizes, weights).T


@pytest.mark.skipif(not REFERENCE.is_file(), reason="the reference is absent")
@pytest.mark.parametrize(("rows", "length", "k"), [(30, 2, 2), (4, 6, 6), (3, 10, 3)])
def test_scores_and_trust_agree_with_the_reference(rows, length, k):
    spec = importlib.util.spec_from_file_location("reference", REFERENCE)
    spec.loader.exec_module(reference := importlib.util.module_from_spec(spec))
    data = simulate(kinds(14, 4, 2), rows, SCORES[:10], length=length)
    ranks = np.minimum(range(length), k)
    lists = [(*row, ranks, k < length) for row in zip(data.voters, data.to_lists(), strict=True)]
    expected = reference.fit(lists, np.zeros(10, int), tol=1e-4)
    options = {"task": [0] * len(data), "unlisted": "below" if k < length else "unseen"}
    data = rx.Rankings.from_lists(data.top(k).to_lists(), voter=data.voters, **options)
    crowd = rx.fit_crowd(data, per_task=True)
    assert crowd.items.sort("item")["score"].to_numpy() == pytest.approx(expected["s"], abs=0.01)
    assert crowd.voters["trust"].to_numpy() == pytest.approx(expected["trust"], abs=0.01)


def test_it_tells_the_kinds_apart_and_beats_bradley_terry():
    found = []
    for seed in range(4):
        sharpness = kinds(35, 50, 15, seed)
        crowd = rx.fit_crowd(data := simulate(sharpness, 60, SCORES, seed=seed))
        orders = crowd.items["item"], rx.PlackettLuce.fit(data).model.consensus
        found.append(
            [*(pairs_wrong(o, SCORES) for o in orders), crowds.kinds_wrong(crowd, sharpness)]
        )
        assert (crowd.has_consensus, crowd.bloc) == (True, ())
    ours, plain, misjudged = np.mean(found, axis=0)
    assert ours < 0.4 * plain
    assert misjudged <= 0.05


@pytest.mark.parametrize("tastes", [False, True], ids=["random", "each their own taste"])
def test_voters_who_share_nothing_have_no_consensus(tastes):
    views = (np.random.default_rng([1, seed]).normal(size=(60, 12)) for seed in range(6))
    sharpness = np.full(60, 3.0 * tastes)
    fits = [rx.fit_crowd(simulate(sharpness, 40, own, seed=seed)) for seed, own in enumerate(views)]
    assert sum(crowd.has_consensus for crowd in fits) <= 1  # The test's level is 1%.
    for crowd in (crowd for crowd in fits if not crowd.has_consensus):
        assert "No consensus" in crowd.summary()
        assert "best first" not in crowd.summary()
        assert crowd.items.select("place_low", "place_high").unique().rows() == [(1, 12)]
        assert (crowd.voters["trust_low"] <= 0).all()


@pytest.mark.parametrize(("rows", "n", "length"), [(60, 30, 2), (1, 100, 100)])
@pytest.mark.parametrize("noise", ["gumbel", "normal"])
def test_trust_intervals_cover(rows, n, length, noise):
    hits = []
    for seed in range(5):
        sharpness, scores = (
            kinds(24, 4, 2, seed),
            1.5 * np.random.default_rng([1, seed]).normal(size=n),
        )
        data = simulate(sharpness, rows, scores, length=length, noise=noise, seed=seed)
        hits.append(crowds.trust_covered(rx.fit_crowd(data), sharpness))
    assert np.mean(hits) >= 0.88


def test_the_crowds_opinion_covers_its_own_order_and_the_truth_is_wider():
    items = rx.fit_crowd(simulate(kinds(30, 10, 0), 40, SCORES)).items
    true = pl.Series((-SCORES).argsort().argsort()[items["item"]] + 1)
    assert true.is_between(items["place_low"], items["place_high"]).mean() >= 0.9
    ends = items.select("truth_low", "place_low", "place", "place_high", "truth_high").to_numpy()
    assert (np.diff(ends) >= 0).all()
    assert np.ptp(ends, axis=1).mean() > 1.3 * np.ptp(ends[:, 1:4], axis=1).mean()


@pytest.mark.parametrize("theta", [2.0, np.inf])
@pytest.mark.parametrize(("n", "voters"), [(2, 30), (5, 3), (20, 12), (60, 5)])
def test_it_converges_on_unanimous_voters(n, voters, theta):
    crowd = rx.fit_crowd(rx.Mallows(range(n), theta).sample(voters, seed=0))
    assert crowd.converged
    assert crowd.has_consensus
    assert pairs_wrong(crowd.items["item"], -np.arange(n)) <= (0.1 if theta == 2 else 0)


def test_a_bloc_that_copies_one_order_is_flagged_and_does_not_capture_the_fit():
    truth, theirs = np.random.default_rng(0).normal(size=(2, 20))
    views = np.repeat([truth, theirs], [35, 15], axis=0)
    crowd = rx.fit_crowd(simulate(np.repeat([1, 1000], [35, 15]), 1, views, length=20))
    assert crowd.bloc == tuple(range(35, 50))
    assert pairs_wrong(crowd.items["item"], truth) < 0.1
    assert "bloc of 30%" in crowd.summary()
    assert not rx.fit_crowd(simulate(kinds(35, 15, 0), 1, truth, length=20, noise="normal")).bloc


def test_a_bloc_is_found_among_random_judges_of_pairs():
    ours, theirs = 1.5 * np.random.default_rng(3).normal(size=(2, 20))
    views = np.repeat([ours, theirs], [70, 20], axis=0)
    crowd = rx.fit_crowd(simulate(np.repeat([1, 0, 1.5], [40, 30, 20]), 60, views))
    assert len(set(crowd.bloc) ^ set(range(70, 90))) <= 3


def test_weights_count_voters_and_labels_and_threads_change_nothing(on_threads):
    lists = simulate(kinds(1500, 500, 0), 1, SCORES[:12], length=12).top(3).to_lists()
    weights = np.arange(len(lists)) % 3
    told = []
    data = rx.Rankings.from_lists(lists, weight=weights)
    crowd, again = on_threads(
        lambda: rx.fit_crowd(data, progress=lambda done, _: told.append(done))
    )
    assert crowd == again == pickle.loads(pickle.dumps(crowd))
    assert told[-1] == 100
    assert "no voter ids" in crowd.summary()
    plain = rx.fit_crowd((-np.repeat(lists, weights, axis=0)).tolist()).items
    assert plain["score"].to_numpy() == pytest.approx(crowd.items["score"].to_numpy(), abs=1e-3)
    assert plain.with_columns(-pl.col("item")).drop("score").equals(crowd.items.drop("score"))


def test_a_lean_is_flagged_but_not_a_better_item_that_is_shown_first():
    rng, judges = np.random.default_rng(0), np.repeat(range(8), 200)
    a, b = np.cumsum(rng.integers([0, 1], 30, (1600, 2)), axis=1).T % 30
    a, b = np.where((SCORES[a] < SCORES[b]) & (rng.random(1600) < 0.6), [b, a], [a, b])
    wins = SCORES[a] - SCORES[b] + 4 * (judges == 3) > rng.logistic(size=1600)
    frame = {"x": a, "y": b, "won": np.where(wins, "a", "b"), "judge": judges}
    crowd = rx.fit_crowd(rx.Rankings.from_pairs(frame, a="x", b="y", winner="won", voter="judge"))
    assert crowd.voters["first_share"].to_numpy() == pytest.approx(wins.reshape(8, -1).mean(axis=1))
    assert crowd.leaning == (3,)
    winners = rx.fit_crowd(rx.Rankings.from_pairs(frame, a="x", b="y", voter="judge"))
    assert not winners.leaning
    assert "first_share" not in winners.voters.columns


def fit_tasks(model, frame, gold):
    """Return either model's fit, and each task's order."""
    if model == "panel":
        found = rx.fit_panel(frame, task="task", voter="voter", ranking="ranking", gold=gold)
        return found, found.tasks["consensus"]
    data = rx.Rankings.from_lists(frame, "ranking", voter="voter", task="task")
    found = rx.fit_crowd(data, per_task=True, gold=gold)
    return found, found.items.group_by("task", maintain_order=True).agg("item")["item"]


def answers(truth, count=20):
    return rx.Rankings.from_lists(truth[:count].tolist(), task=range(count))


@pytest.mark.parametrize("model", ["crowd", "panel"])
class TestGold:
    def test_it_does_an_honest_crowd_no_harm(self, model):
        frame, truth = panels.simulate([1.5, 0.8, 0.4] * 3, 100, items=4, voters=5)
        (found, orders), (_, plain) = (fit_tasks(model, frame, g) for g in (answers(truth), None))
        assert orders[:20].to_list() == truth[:20].tolist()
        assert orders[20:].equals(plain[20:])
        assert found.gold.error == pytest.approx(panels.errors(plain, truth)[:20].mean() / 6)
        assert "majority is wrong" not in found.summary()

    def test_it_overrules_a_contrary_majority(self, model):
        frame, truth = panels.simulate([1.5] * 3 + [-1.5] * 6, 100, items=4, voters=5)
        found, orders = fit_tasks(model, frame, answers(truth, 5))
        assert panels.errors(orders, truth).mean() < 0.3
        assert np.sign(found.voters.sort("voter")[:, 1]).to_list() == [1] * 3 + [-1] * 6
        assert "majority is wrong" in found.summary()

    def test_it_overrules_a_shared_bias(self, model):
        honest, truth = panels.simulate([1.2] * 3, 100, items=4)
        biased, _ = panels.simulate([2.5] * 7, 100, items=4, voters=7, seed=1)
        frame = pl.concat([honest, biased.with_columns(pl.col("voter") + 3)])
        assert panels.errors(fit_tasks(model, frame, None)[1], truth).mean() > 2.5
        found, orders = fit_tasks(model, frame, answers(truth))
        assert found.gold.basis == "gold"
        assert panels.errors(orders, truth)[20:].mean() < 1.1
        assert set(found.voters.top_k(3, by=found.voters.columns[1])["voter"]) == {0, 1, 2}

    def test_it_finds_no_consensus_in_noise(self, model):
        frame, truth = panels.simulate([0.0] * 30, 200, items=3, voters=4, seed=1)
        assert not fit_tasks(model, frame, answers(truth, 30))[0].has_consensus

    @pytest.mark.parametrize(
        ("lists", "task", "message"),
        [
            ([[0, 1], [0, 1]], [0, 77], "row 1 of the gold has the task 77"),
            ([[0, 9]], [1], "row 0 of the gold lists 9, which is not among that task's"),
            ([[0, 1], [1, 0]], [2, 2], "contradicts itself at or above 0 of task 2"),
            ([[0, 1]], None, "does not say which task"),
            ([[{0, 1, 2}]], [0], "orders no pair"),
        ],
    )
    def test_bad_gold_is_named(self, model, lists, task, message):
        frame, _ = panels.simulate([1.0] * 3, 4, items=3)
        with pytest.raises(rx.RankmixError, match=message):
            fit_tasks(model, frame, rx.Rankings.from_lists(lists, task=task))


def test_gold_for_some_items_turns_one_order_round():
    gold = np.argsort(-SCORES)[[2, 9, 14, 20, 27]].tolist()
    crowd = rx.fit_crowd(simulate(kinds(10, 5, 25), 60, SCORES), gold=[gold])
    assert [item for item in crowd.items["item"] if item in gold] == gold
    assert pairs_wrong(crowd.items["item"], SCORES) < 0.1


def test_what_the_rows_cannot_tell_is_noted_or_refused():
    lone = rx.Rankings.from_lists([["a", "b", "c"]] * 9, voter=["ann"] * 9)
    assert "single voter" in rx.fit_crowd(lone).summary()
    assert rx.fit_crowd(simulate([1.0], 200, np.arange(6))).has_consensus
    assert not rx.fit_crowd(simulate([0.0], 200, np.arange(6))).has_consensus
    apart = rx.Rankings.from_lists([[1, 2], [3, 4]] * 9, task=[0, 1] * 9, unlisted="unseen")
    assert "pass per_task=True" in rx.fit_crowd(apart).summary()
    slots = rx.Rankings.from_lists([["A", "B"]] * 20, task=[0, 1] * 10)
    assert "pass per_task=True" in rx.fit_crowd(slots).summary()
    assert "No chain" not in rx.fit_crowd(apart, per_task=True).summary()
    with pytest.raises(rx.RankmixError, match="needs each row's task"):
        rx.fit_crowd(lone, per_task=True)
    with pytest.raises(rx.RankmixError, match="no row orders any pair"):
        rx.fit_crowd([[{"a", "b"}]])
    with pytest.raises(rx.RankmixError, match="shared_error is -1"):
        rx.fit_crowd(lone, shared_error=-1)


def test_the_command_writes_its_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame, truth = panels.simulate([1.5, 1.5, -1.5, -1.5, -1.5], 30, items=3, voters=5)
    names = pl.col("ranking").list.eval(pl.format("a&b {}", pl.element())).list.join(";")
    frame.with_columns(names).write_csv("votes.csv")
    pl.DataFrame({"task": range(8), "best": [f"a&b {i}" for i in truth[:8, 0]]}).write_csv(
        "gold.csv"
    )
    flags = "--gold gold.csv --gold-column best --voters v.csv --out o.csv --report r.html --json"
    with pytest.raises(SystemExit, match="0"):
        main(f"crowd votes.csv --per-task {flags}".split())
    found = json.loads(capsys.readouterr().out)
    assert (found["gold"]["n_pairs"], found["gold"]["basis"]) == (16, "reversed")
    assert (pl.read_csv("v.csv").sort("voter")["trust"] > 0).to_list() == [True] * 2 + [False] * 3
    assert pl.read_csv("o.csv").height == len(found["items"]) == 90
    page = (tmp_path / "r.html").read_text()
    assert "a&amp;b 0" in page
    assert "majority is wrong" in page
    with pytest.raises(SystemExit, match="0"):
        main(["panel", "votes.csv", "--gold", "gold.csv", "--gold-column", "best"])
    assert "Gold: Read as CSV" in capsys.readouterr().out


@public_data.needs_data
@pytest.mark.parametrize(
    ("name", "pairs"), [("countries_population", 219), ("cities_cost_of_living", 119)]
)
def test_real_crowds_beat_borda(name, pairs):
    _, crowd, places = crowds.against_truth(name)
    assert oracles.kendall(crowd.items["item"].to_list(), list(places), places) < pairs
    assert not crowd.bloc


@public_data.needs_data
def test_fifty_gold_tasks_find_the_good_judges_of_llmbar():
    data, gold = crowds.llmbar()
    for known in gold.head(50), gold.sample(50, seed=1), gold.sample(50, seed=9):
        crowd, right = crowds.right_beyond(data, gold, known)
        assert right >= 0.8
        assert crowd.voters.top_k(1, by="trust")["voter"][0].startswith("GPT-4")


@public_data.needs_data
def test_bard_leans_and_the_white_wines_have_no_consensus():
    crowd = rx.fit_crowd(rx.read(public_data.ROOT / "judges/vicuna80_judges.csv"))
    assert "'bard' (81%)" in crowd.summary()
    wines = rx.read(public_data.ROOT / "judges/wines_princeton_2012.csv", question="white")
    assert not rx.fit_crowd(wines).has_consensus


def test_truth_and_skill_are_spoken_of_only_where_there_is_a_truth():
    data = simulate(kinds(8, 2, 0), 30, SCORES[:6])
    plain = rx.fit_crowd(data)
    assert not re.search("Truth|etter than chance", plain.summary())
    assert "truth_low" in plain.order.columns
    assert "Truth" in rx.fit_crowd(data, shared_error=0.5).summary()
    gold = [np.argsort(-SCORES[:6])[[0, 5]].tolist()]
    assert re.search("(?s)Truth.*Better than chance", rx.fit_crowd(data, gold=gold).summary())

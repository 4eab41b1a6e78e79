import pickle
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

import oracles
import public_data
import rankmix as rx
from panels import errors, simulate
from rankmix import _core
from rankmix.data.grouped import Grouped
from rankmix.models.judges.panel import estimate, intervals

THETAS = np.array([1.5, 0.6, 0.02] * 20)


def fit(frame, **options):
    return rx.fit_panel(frame, task="task", voter="voter", ranking="ranking", **options)


def by_voter(panel, column):
    return panel.voters.sort("voter")[column].to_numpy()


def covered(panel, thetas):
    truth = pl.Series(np.asarray(thetas)[panel.voters["voter"]])
    return truth.is_between(panel.voters["theta_low"], panel.voters["theta_high"]).to_list()


def one_task(items, lists, unlisted, exact_items):
    frame = rx.Rankings.from_lists(lists, items=items).to_polars().with_columns(task=0)
    groups = Grouped(frame, "task", "task", "ranking", None, unlisted)
    voters, sizes = np.arange(len(lists), dtype=np.uint32), np.array([len(items)], np.uint32)
    return _core.PanelLikelihood(groups.core, voters, sizes, exact_items, 0)


def enumerated(items, lists, unlisted, thetas):
    """Return the log-likelihood's gradient and information, by summing over every true order."""
    orders = list(permutations(items))
    table = np.array(
        [[oracles.kendall(r, o, items, unlisted=unlisted) for r in lists] for o in orders], float
    )
    # By symmetry, a ranking's distance over random orders has the law of the model's distance.
    own = np.exp(-table * thetas - logsumexp(-table * thetas, axis=0))
    means = (own * table).sum(axis=0)
    posterior = softmax(-table @ thetas)
    deviations = table - posterior @ table
    information = np.diag((own * (table - means) ** 2).sum(axis=0))
    return means - posterior @ table, information - deviations.T * posterior @ deviations


@given(oracles.polls(max_items=5), st.sampled_from(["below", "unseen"]), st.integers(0, 99))
def test_derivatives_equal_enumeration(poll, unlisted, seed):
    items, lists, _ = poll
    thetas = np.random.default_rng(seed).choice([-2, -0.3, 0, 0.4, 1.5, 30], len(lists))
    at = estimate.Curvature(one_task(items, lists, unlisted, 12), thetas)
    gradient, information = enumerated(items, lists, unlisted, thetas)
    assert at.gradient == pytest.approx(gradient, abs=1e-9)
    assert at.off_diagonal.toarray() + np.diag(at.diagonal) == pytest.approx(information, abs=1e-9)


@pytest.mark.parametrize(("exact_items", "tolerance"), [(12, 1e-9), (0, 0.03)])
def test_a_consensus_has_the_least_expected_distance(exact_items, tolerance, monkeypatch):
    monkeypatch.setattr(estimate.PanelEstimate, "variances", np.zeros(4))
    items = list("abcde")
    lists = [["b", {"a", "e"}], ["e", "b", "c", "a", "d"], ["d"], [{"a", "b", "c"}, "d"]]
    frame = {"task": np.repeat(range(30), 4), "voter": list(range(4)) * 30, "ranking": lists * 30}
    panel = fit(frame, exact_items=exact_items)
    orders, thetas = list(permutations(items)), by_voter(panel, "theta")
    posterior = softmax([-thetas @ [oracles.kendall(r, o, items) for r in lists] for o in orders])
    risk = {a: posterior @ [oracles.kendall(a, b, items) for b in orders] for a in orders}
    found = [risk[tuple(order)] for order in panel.tasks["consensus"].to_list()]
    assert np.mean(found) == pytest.approx(min(risk.values()), abs=tolerance)
    assert panel.tasks["expected_distance"].mean() == pytest.approx(np.mean(found), abs=tolerance)
    assert panel.exact == (exact_items > 0) == ("MCMC" not in panel.summary())


def test_the_panel_beats_borda_and_knows_its_error():
    frame, truth = simulate(THETAS, 2000)
    panel = fit(frame)
    ours = errors(panel.tasks["consensus"], truth).mean()
    borda = rx.consensus_by(frame, by="task", ranking="ranking")["consensus"]
    assert ours <= 0.7 * errors(borda, truth).mean()
    assert panel.tasks["expected_distance"].mean() == pytest.approx(ours, rel=0.08)
    assert np.sqrt(np.mean((by_voter(panel, "theta") - THETAS) ** 2)) <= 0.2
    assert panel.converged
    assert panel.voters["n_tasks"].sum() == 6000


def test_the_expected_error_counts_the_doubt_about_voters_with_five_tasks():
    trials = [simulate([0.8] * 60, 100, seed=seed) for seed in range(40)]
    found = [(fit(frame).tasks, truth) for frame, truth in trials]
    actual = np.mean([errors(tasks["consensus"], truth) for tasks, truth in found])
    expected = np.mean([tasks["expected_distance"] for tasks, _ in found])
    assert expected == pytest.approx(actual, rel=0.06)


@pytest.mark.parametrize(
    ("thetas", "tasks", "trials", "shape", "options"),
    [
        (THETAS, 2000, 5, {}, {}),
        (THETAS, 100, 8, {}, {}),
        ([0.8] * 60, 400, 8, {}, {}),
        ([1.5, 0.6, 0.3], 300, 120, {}, {}),
        ([9, 0.6, 0.02] * 20, 2000, 8, {}, {}),
        (THETAS, 600, 8, {"k": 2}, {"n_items": 5}),
        (THETAS[:30], 100, 6, {}, {"exact_items": 0}),
    ],
    ids=["many tasks", "few tasks", "equal voters", "three judges", "flawless", "top-2", "MCMC"],
)
def test_intervals_cover_the_truth(thetas, tasks, trials, shape, options):
    frames = (simulate(thetas, tasks, seed=seed, **shape)[0] for seed in range(trials))
    hits = [hit for frame in frames for hit in covered(fit(frame, **options), thetas)]
    assert 0.90 <= np.mean(hits) <= 0.98


@pytest.mark.parametrize("thetas", [[1.5, 0.6], [1.5, 0.6, 0.0]])
def test_two_voters_with_no_one_to_judge_between_them_get_honest_intervals(thetas):
    frames = (simulate(thetas, 400, voters=len(thetas), seed=seed)[0] for seed in range(20))
    panels = [fit(frame) for frame in frames]
    assert np.mean([covered(panel, thetas) for panel in panels]) >= 0.9
    assert np.mean(["cannot tell which of" in panel.summary() for panel in panels]) >= 0.7


def test_the_intervals_of_very_many_voters_match_the_whole_inverse(monkeypatch):
    frame, _ = simulate(THETAS, 600)
    whole = fit(frame)
    monkeypatch.setattr(intervals, "DENSE_VOTERS", 0)
    assert by_voter(fit(frame), "theta_low") == pytest.approx(
        by_voter(whole, "theta_low"), abs=0.02
    )


def test_large_tasks_are_sampled_and_the_same_on_any_threads(on_threads):
    thetas = [0.5, 0.2, 0.12, 0.0, 0.3, -0.2]
    frame, truth = simulate(thetas, 72, items=20, voters=4)
    panel, again = on_threads(lambda: fit(frame))
    assert panel == again == pickle.loads(pickle.dumps(panel))
    assert by_voter(panel, "theta") == pytest.approx(thetas, rel=0.25, abs=0.03)
    actual = errors(panel.tasks["consensus"], truth).mean()
    assert panel.tasks["expected_distance"].mean() == pytest.approx(actual, rel=0.25)
    assert not panel.tasks["exact"].any()


def test_a_contrary_voter_is_flagged_and_a_newcomer_is_shrunk():
    frame, truth = simulate([1.0] * 9 + [-1.0], 300)
    extra = {"task": [0, 300, 301], "voter": [10, 0, 11], "ranking": truth[:3].tolist()}
    panel = fit(pl.concat([frame, pl.DataFrame(extra)]))
    assert panel.voters.filter("worse_than_chance")["voter"].to_list() == [9]
    assert by_voter(panel, "theta")[9:] == pytest.approx([-1, 1, 1], abs=0.35)
    widths = by_voter(panel, "theta_high") - by_voter(panel, "theta_low")
    assert widths[10:].min() > 3 * widths[:10].max()
    lone = panel.tasks.row(300, named=True)
    assert (lone["consensus"], lone["n_voters"]) == (truth[1].tolist(), 1)
    law = oracles.mallows_law(range(5), [by_voter(panel, "theta")[0]])
    expected = sum(p * oracles.kendall(o, range(5), range(5)) for o, p in law.items())
    assert lone["expected_distance"] == pytest.approx(expected, rel=0.01)
    assert lone["expected_distance"] > expected  # The voter's θ is in some doubt.
    assert "says nothing about 1 voter " in panel.summary()


def test_unanimous_voters_one_item_and_empty_rows_are_valid():
    lists = [["a", "b", "c"]] * 400 + [["z"], [], None]
    tasks, voters = [*sorted([*range(10)] * 40), 10, 10, 11], [*range(40)] * 10 + [0, 1, 0]
    panel = fit({"task": tasks, "voter": voters, "ranking": lists})
    assert panel.converged
    assert (panel.voters["theta"] > 2).all()
    assert panel.tasks["consensus"].to_list()[-3:] == [["a", "b", "c"], ["z"], []]
    assert panel.tasks["expected_distance"].max() < 1e-9


def test_voters_who_always_disagree_do_not_run_away():
    voters = np.random.default_rng(0).random((500, 20)).argsort(axis=1)[:, :2].ravel()
    frame = {"task": np.arange(1000) // 2, "voter": voters, "ranking": [[0, 1], [1, 0]] * 500}
    panel = fit(frame)
    assert panel.converged
    assert panel.typical_theta >= 0
    assert (panel.voters["theta_high"] - panel.voters["theta_low"]).max() < 10


@public_data.needs_data
def test_the_four_quizzes_as_one_panel():
    names = ["literature", "football", "mathematics", "cinema"]
    frames = [
        public_data.classic(f"quiz_{n}").to_polars().with_columns(task=pl.lit(n)) for n in names
    ]
    panel = fit(pl.concat(frames))
    truths = [public_data.classic(f"truth/quiz_{n}").to_lists()[0] for n in names]
    orders = zip(panel.tasks["consensus"].to_list(), truths, strict=True)
    assert [oracles.kendall(a, b, a) for a, b in orders] == [0, 0, 0, 2]
    assert panel.voters["n_tasks"].to_list() == [4] * 70


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"voter": list("aba")}, {}, r"row 2 has voter 'a' rank task 7 twice \(also in row 0\)"),
        ({"voter": ["a", None, None]}, {}, r"row 1 has a null in the voter .*rows 2"),
        ({"task": [7, 7, None]}, {}, "row 2 has a null in the task"),
        ({"ranking": [[1], [2, 2], [1]]}, {}, "row 1 lists 2 twice"),
        ({"ranking": [[1], [2], list(range(5001))]}, {}, "the limit is 5,000"),
        ({}, {"n_items": 2}, "list 3 different items, but n_items is 2"),
        ({"n": [4, 4, 5]}, {"n_items": "n"}, "row 2 has 5 in column 'n'"),
        ({}, {"level": 95}, "level is 95"),
        ({}, {"exact_items": 30}, "from 0 to 16"),
    ],
)
def test_bad_input_is_named(change, options, message):
    frame = {"task": [7, 7, 7], "voter": list("abc"), "ranking": [[1, 2], [2, 3], [1]]} | change
    with pytest.raises(rx.RankmixError, match=message):
        fit(frame, **options)


def test_the_summary_spells_out_control_characters():
    panel = fit({"task": [0, 0], "voter": ["a\x1b[2J", "b\nc"], "ranking": [[1, 2]] * 2})
    assert "a\\x1b[2J" in panel.summary()
    assert "b\\nc" in panel.summary()


@pytest.mark.parametrize(("tasks", "voters"), [(100, 5), (10, 100)])
def test_random_workers_have_no_consensus(tasks, voters):
    panel = fit(simulate([0.0] * 100, tasks, items=4, voters=voters)[0])
    assert not panel.has_consensus
    assert all(covered(panel, [0.0] * 100))
    assert panel.tasks["expected_distance"].mean() == 3
    assert "no consensus" in panel.summary()
    assert "independent mistakes" in panel.summary()


def test_a_few_good_workers_among_many_are_found_the_right_way_up():
    frame, truth = simulate([0.0] * 95 + [1.5] * 5, 30, items=4, voters=100)
    panel = fit(frame)
    assert panel.has_consensus
    assert errors(panel.tasks["consensus"], truth).mean() < 0.5


def test_long_lists_with_large_ties_keep_theta_in_bounds_and_report_progress():
    thetas, told = np.array([0.5, 0.2, 0.1, 0.05]), []
    frame, _ = simulate(thetas, 3, items=100, voters=4)
    blocks = pl.lit([1 + place // 25 * 25 for place in range(100)])
    panel = fit(frame.with_columns(ranks=blocks), progress=lambda done, _: told.append(done))
    assert panel.converged
    assert by_voter(panel, "theta") == pytest.approx(thetas, rel=0.6)
    assert told == sorted(told)
    assert len(set(told)) > 4


@pytest.mark.parametrize("items", [6, 10])
def test_top_lists_without_n_items_rate_the_voters_as_with_it(items):
    frame, _ = simulate([0.3] * 6 + [0.0], 300, items=items, k=3)
    data = rx.Rankings.from_lists(frame, "ranking", task="task", voter="voter")
    found, told = rx.fit_panel(data), fit(frame, n_items=items)
    assert found.voters["theta"].to_numpy() == pytest.approx(told.voters["theta"], abs=0.05)
    errors = (panel.tasks["expected_distance"].mean() for panel in (found, told))
    assert next(errors) == pytest.approx(next(errors), rel=0.05)
    assert "task-size-inferred" in [note.code for note in found.notes]
    assert found.order.filter(task=0)["item"].to_list() == found.tasks["consensus"][0].to_list()

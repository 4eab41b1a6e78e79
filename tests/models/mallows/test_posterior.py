"""The Bayesian posterior, against enumeration, exact values on real data, and its own prior."""

import math
import pickle

import numpy as np
import pytest
from scipy.special import logsumexp

import metric_oracles as oracles
import rankmix as rx
from metric_oracles import METRICS
from public_data import classic, needs_data, peers
from rankmix.errors import for_shell

ITEMS = list("cfedab")
PRIOR = (2.0, 2.0)
JURY = rx.Mallows(ITEMS, 0.7).sample(5, seed=4).to_lists()
#: Under Hamming's distance these two orders tie, and every path between them is far worse.
CAMPS = rx.Rankings.from_lists([list("abcdef"), list("bcdefa")], weight=[999, 999])


def place_chances(post, items):
    """Return the share of the draws at [item, place]."""
    places, listed = post.draws["place"].reshape(-1, len(items)), post.items["item"].to_list()
    places = places[:, [listed.index(item) for item in items]]
    return (places[:, :, None] == np.arange(1, len(items) + 1)).mean(axis=0)


def assert_equals_enumeration(metric, items, lists):
    chances, theta = oracles.posterior(metric, items, lists, PRIOR)
    post = rx.Mallows.posterior(lists, metric=metric, prior=PRIOR, draws=8000)
    assert post.converged
    # A share's standard error is at most 0.5 over the root of the effective size.
    assert place_chances(post, items) == pytest.approx(chances, abs=2 / math.sqrt(post.min_ess))
    assert post.model.theta == pytest.approx(theta, rel=0.04)


@pytest.mark.parametrize("metric", METRICS)
def test_the_posterior_equals_enumeration(metric):
    assert_equals_enumeration(metric, ITEMS, JURY)


@pytest.mark.parametrize("metric", METRICS[:-1])
def test_the_posterior_of_top_k_lists_equals_enumeration(metric):
    lists = [list("ced"), list("c"), list("ecdba"), list("ce"), list("dc"), []]
    if metric == "kendall":
        lists += [[{"e", "d"}, "c"], ["c", {"a", "b", "e"}]]
    assert_equals_enumeration(metric, list("cedab"), lists)


@needs_data
@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("exact_posterior_kendall", 0.15),
        ("exact_posterior_footrule", 0.15),
        ("exact_posterior_hamming", 0.15),
        ("tempered_posterior_cayley", 0.5),
    ],
)
def test_the_posterior_of_the_potatoes(name, tolerance):
    peer = peers(f"potato_visual/{name}")
    metric = name.rpartition("_")[2]
    data, draws = classic("potato_visual"), 1600 if metric == "cayley" else 4000
    post = rx.Mallows.posterior(data, metric=metric, prior=(1, 0.02), draws=draws)
    means = dict(post.items.select("item", "mean_place").iter_rows())
    assert means == pytest.approx(peer["mean_rank"], abs=tolerance)
    _, estimate, low, high, *_ = post.parameters.row(0)
    assert 20 * estimate == pytest.approx(peer["alpha_mean"], rel=0.02)
    assert [20 * low, 20 * high] == pytest.approx(peer["alpha_95_central"], rel=0.02)


def test_intervals_cover_parameters_drawn_from_the_prior():
    rng, thetas, places = np.random.default_rng(0), [], []
    for seed in range(120):
        truth = rx.Mallows(rng.permutation(7).tolist(), rng.gamma(PRIOR[0], 1 / PRIOR[1]))
        post = rx.Mallows.posterior(truth.sample(4, seed=seed), prior=PRIOR, draws=1200, seed=seed)
        thetas.append(post.parameters["low"][0] <= truth.theta <= post.parameters["high"][0])
        rows = post.items.select("item", "place_low", "place_high").rows()
        places += [low <= truth.consensus.index(item) + 1 <= high for item, low, high in rows]
    assert 0.89 <= np.mean(thetas) < 1
    assert np.mean(places) >= 0.95


def test_tempering_crosses_between_equal_modes():
    post = rx.Mallows.posterior(CAMPS, metric="hamming")
    assert (post.converged, post.tempered) == (True, True)
    first = dict(post.top(1).iter_rows())
    assert [first["a"], first["b"]] == pytest.approx([0.5, 0.5], abs=0.06)


def test_chains_that_disagree_are_reported(monkeypatch):
    monkeypatch.setattr("rankmix.models.mallows.posterior.chains.STEPS_A_DRAW", 0)
    with pytest.warns(rx.RankmixWarning, match="chains disagree"):
        post = rx.Mallows.posterior(CAMPS, metric="hamming", chains=8)
    assert not post.converged
    assert "chains disagree" in post.summary()


def test_the_tables_agree_with_the_draws():
    post = pickle.loads(pickle.dumps(rx.Mallows.posterior(JURY, draws=2002, chains=3, level=0.5)))
    places, thetas = post.draws["place"], post.draws["theta"]
    assert (places.shape, thetas.shape) == ((3, 668, 6), (3, 668))
    assert post.items.columns == ["item", "mean_place", "place", "place_low", "place_high"]
    assert post.items["mean_place"].to_list() == pytest.approx(sorted(places.mean(axis=(0, 1))))
    assert post.top(2)["probability"].to_list() == pytest.approx((places <= 2).mean(axis=(0, 1)))
    assert post.precedence()[1, 2] == pytest.approx((places[..., 1] < places[..., 2]).mean())
    assert post.parameters.columns == ["name", "estimate", "low", "high", "ess", "r_hat"]
    expected = thetas.mean(), *np.quantile(thetas, [0.25, 0.75])
    assert post.parameters.row(0)[1:4] == pytest.approx(expected, rel=0.01)


def test_a_seed_fixes_the_draws_whatever_the_threads_rows_or_source():
    def thetas(data, **options):
        return rx.Mallows.posterior(data, draws=800, **options).draws["theta"].tolist()

    twice = rx.Rankings.from_lists(JURY, weight=[2] * 5)
    expected, tempered, threads = thetas(twice), thetas(JURY, metric="ulam"), rx.get_threads()
    assert thetas(JURY * 2) == thetas(rx.scan(twice.to_polars().lazy())) == expected
    assert thetas(twice, seed=1) != expected
    try:
        rx.set_threads(1)
        assert (thetas(twice), thetas(JURY, metric="ulam")) == (expected, tempered)
    finally:
        rx.set_threads(threads)


def test_progress_reaches_its_total_and_can_stop_the_chains():
    calls = []
    rx.Mallows.posterior(JURY, progress=lambda *counts: calls.append(counts))
    assert (calls, calls[-1]) == (sorted(calls), (100, 100))
    assert len(set(calls)) > 10
    with pytest.raises(ZeroDivisionError):
        rx.Mallows.posterior(JURY, progress=lambda *_: 1 / 0)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("lists", [[["a"]], [[], []]], ids=["one item", "empty lists"])
def test_data_that_says_nothing_leaves_the_prior(metric, lists):
    data = rx.Rankings.from_lists(lists, items=["a"] if lists[0] else list("abc"))
    post = rx.Mallows.posterior(data, metric=metric, prior=(3, 2))
    assert post.model.theta == pytest.approx(1.5, rel=0.05)
    assert post.items["mean_place"].to_numpy() == pytest.approx((data.n_items + 1) / 2, abs=0.1)
    assert "this is the prior" in post.summary()


@pytest.mark.parametrize(
    "prior", [(0, 1), (1, 0), (-1, 1), (1, math.inf), (math.nan, 1), (1,), (1, 1, 1), 1, "flat"]
)
def test_an_improper_prior_is_refused(prior):
    for family in (rx.Mallows, rx.ConcentricMallows):
        with pytest.raises(
            rx.RankmixError, match=r"no proper Gamma prior.*prior=\(1, 0.1\)"
        ) as refusal:
            family.posterior(JURY, prior=prior)
        assert for_shell(refusal.value.message).endswith("--prior 1,0.1")


def test_a_prior_that_holds_theta_at_zero_gets_advice_that_works():
    lists = [list("abc"), list("cba")]
    with pytest.warns(rx.RankmixWarning, match="shape 0.001 holds theta at about 0"):
        (note,) = rx.Mallows.posterior(lists, prior=(0.001, 0.001)).notes
    assert "--prior 1,0.1" in for_shell(note)
    assert not rx.Mallows.posterior(lists, prior=(1, 0.1)).notes


def test_a_report_never_calls_the_winner_certain(tmp_path):
    rx.Mallows.posterior([["a", "b"]] * 50).report(tmp_path / "page.html")
    assert "truly first is &gt;99%" in (tmp_path / "page.html").read_text("utf-8")


def test_a_posterior_stands_where_a_bootstrap_does(tmp_path):
    jury = [list("abcd"), list("abcd"), list("dbca"), list("bcda"), list("bdca")]
    post, fit = rx.Mallows.posterior(jury, metric="hamming"), rx.Mallows.fit(jury, metric="hamming")
    assert post.model.consensus != fit.model.consensus
    assert "differs from the likeliest order" in fit.summary(bootstrap=post)
    assert "differs from the likeliest order" not in post.summary()
    fit.report(tmp_path / "page.html", bootstrap=post, check=False)
    assert "Bayesian posterior" in (tmp_path / "page.html").read_text("utf-8")
    with pytest.raises(rx.RankmixError, match="of another fit"):
        rx.Mallows.fit(jury).summary(bootstrap=post)


def test_the_concentric_posterior_equals_enumeration():
    items = list("cadb")
    lists = [items] * 3 + [list("acdb"), list("bdac"), list("db"), [{"b", "a"}], list("cd")]
    thetas, weights = np.geomspace(2e-3, 12, 40), (np.arange(12) + 0.5) / 12
    orders, table = oracles.log_probs("kendall", items, lists, thetas)
    # At [order, list, the experts' theta, the others' theta, the experts' weight].
    expert = np.exp(table)[:, :, :, None, None] * weights
    either = expert + np.exp(table)[:, :, None, :, None] * (1 - weights)
    prior = PRIOR[0] * np.log(thetas) - PRIOR[1] * thetas
    joint = np.log(either).sum(axis=1) + np.add.outer(prior, prior)[:, :, None]
    joint = (
        np.exp(joint - logsumexp(joint))
        * (1 + np.sign(np.subtract.outer(thetas, thetas)))[..., None]
    )
    post = rx.ConcentricMallows.posterior(lists, prior=PRIOR, draws=8000)
    chances = oracles.place_chances(items, orders, joint.sum(axis=(1, 2, 3)))
    assert place_chances(post, items) == pytest.approx(chances, abs=0.03)
    memberships = (joint[:, None] * expert / either).sum(axis=(0, 2, 3, 4))
    assert post.memberships()[:, 0] == pytest.approx(memberships, abs=0.02)
    means = [joint.sum(axis=(0, 2, 3)) @ thetas, joint.sum(axis=(0, 1, 3)) @ thetas]
    assert post.model.thetas == pytest.approx(means, rel=0.05)


def test_the_concentric_posterior_names_experts_only_where_there_are_some(tmp_path, monkeypatch):
    order = list(range(12))
    noise = rx.Mallows(order, 0.02).sample(40, seed=1).to_lists()
    experts = rx.Mallows(order, 1.2).sample(6, seed=2).to_lists()
    post = rx.ConcentricMallows.posterior([*experts, *noise, []], draws=1000)
    chances = post.voters["p_expert"].to_numpy()
    assert (chances[:6].min() > 0.9, chances[6:].max() < 0.5, chances[-1]) == (True, True, 0)
    monkeypatch.setattr("rankmix.present.blocks._svgs", lambda *_: ["", ""])
    post.report(tmp_path / "page.html")
    assert "Most surely experts" in (tmp_path / "page.html").read_text("utf-8")
    alike = rx.ConcentricMallows.posterior(rx.Mallows(order, 0.3).sample(40, seed=3), draws=1000)
    assert alike.voters["p_expert"].max() == 0
    assert "Experts: none found" in alike.summary()


def test_a_voter_who_repeats_one_list_makes_the_posterior_no_surer():
    lists = rx.Mallows(list("abcde"), 0.5).sample(30, seed=0).to_lists()
    repeated = rx.Rankings.from_lists(lists * 10, voter=list(range(30)) * 10)
    once, often = (
        rx.Mallows.posterior(data).parameters["low", "high"].row(0) for data in (lists, repeated)
    )
    assert often == pytest.approx(once, abs=0.03)

"""MCMC and annealed importance sampling, against enumeration and closed forms."""

import pickle
from math import exp, log

import numpy as np
import pytest

import rankmix as rx
from oracles import chi_square_p, top_law
from sorting_oracles import law, random_model

KINDS = ["babington-smith", "cns insertion", "affinity quicksort"]
MOVES = ["insertion", "adjacent", "mallows"]


@pytest.fixture(scope="module")
def forty():
    """Babington Smith on 40 items with equal logits, which is Mallows with θ = 0.2."""
    return rx.BabingtonSmith(range(40), 0.2 * np.sign(np.arange(40) - np.arange(40)[:, None]))


def stages(n, theta):
    """Return the masses of the independent stages of a Mallows model."""
    return [np.exp(-theta * np.arange(choices)) for choices in range(1, n + 1)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("moves", MOVES)
@pytest.mark.parametrize("n", [2, 5])
def test_draws_follow_the_law(kind, moves, n):
    model = random_model(kind, n, 0.7)
    run = model.mcmc(10_000, seed=1, moves=moves)
    assert chi_square_p(run.rankings.to_lists(), law(model)) > 1e-3
    assert run.effective_size > 5000
    assert run.r_hat < 1.01
    assert 0 < run.acceptance_rate < 1


@pytest.mark.parametrize("moves", MOVES)
def test_the_uniform_law_is_not_periodic(moves):
    model = rx.NoisySort(range(4), 0.0)
    draws = model.mcmc(4000, seed=0, moves=moves, chains=1).rankings.to_lists()
    assert chi_square_p(draws, law(model)) > 1e-3


def test_insertions_are_right_across_several_vectors_of_places():
    model = random_model("affinity insertion", 10, 0.5)
    firsts = np.exp(model.log_prob([[item] for item in model.items]))
    draws = model.sample(10_000, k=1, seed=0, engine="mcmc")
    expected = {(item,): p for item, p in zip(model.items, firsts, strict=True)}
    assert chi_square_p(draws.to_lists(), expected) > 1e-3


def test_reversal_joins_the_two_modes_of_a_strong_affinity():
    neighbours = np.eye(6, k=1) + np.eye(6, k=-1)
    model = rx.GeneralizedNoisySort(range(6), np.zeros((6, 6)), affinity=25 * neighbours)
    draws = model.sample(2000, k=1, seed=0, engine="mcmc").to_lists()
    assert chi_square_p(draws, top_law(law(model), 1)) > 1e-3


def test_mean_distance_at_forty_items_is_that_of_mallows(forty):
    run = forty.mcmc(4000, seed=0)
    distances = rx.distances(run.rankings, range(40))
    expected = sum(np.average(np.arange(len(mass)), weights=mass) for mass in stages(40, 0.2))
    assert abs(distances.mean() - expected) < 3 * distances.std() / run.effective_size**0.5


def test_normaliser_at_forty_items_is_that_of_mallows(forty):
    expected = sum(log(mass.sum()) for mass in stages(40, 0.2)) - 780 * log(1 + exp(-0.2))
    value, error = forty.log_normaliser()
    assert abs(value - expected) < 3 * error < 0.25


def test_top_k_estimates_at_forty_items_are_those_of_mallows(forty):
    mallows = rx.Mallows(range(40), 0.2)
    lists = [mallows.sample(1, k=k, seed=k).to_lists()[0] for k in (0, 1, 20, 33, 40)]
    estimates = forty.estimate_log_prob(lists)
    values, errors = estimates["log_prob"].to_numpy(), estimates["standard_error"].to_numpy()
    assert (abs(values - mallows.log_prob(lists)) <= 4 * errors).all()
    with pytest.warns(rx.RankmixWarning, match="estimated.*standard errors of up to"):
        assert forty.log_prob(lists[:1:-1]).tolist() == values[:1:-1].tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_the_stated_error_of_the_normaliser_is_its_real_error(kind):
    model = random_model(kind, 9, 1.5)
    exact = model.log_normaliser()
    runs = np.array([model.log_normaliser(engine="mcmc", sweeps=1500, seed=s) for s in range(60)])
    deviations = (runs[:, 0] - exact.value) / runs[:, 1]
    assert exact.standard_error == 0
    assert abs(deviations.mean()) < 0.45
    assert 0.7 < deviations.std() < 1.4


@pytest.mark.parametrize("kind", KINDS)
def test_the_counts_that_chains_estimate_are_the_exact_ones(kind):
    model = random_model(kind, 7, 1.5)
    rows = [model.items[start:end] for start, end in ((0, 0), (3, 4), (5, 7), (1, 6))]
    lists = rx.Rankings.from_lists(rows, items=model.items)._core
    law, anything = model._law, lists.take(np.array([0]))
    assert law.mean_counts(4, 10_000, 20, 0)[1] == pytest.approx(law.sums(anything)[1], abs=0.01)
    assert law.complete(lists, None, 160_000, 0)[1] == pytest.approx(law.sums(lists)[1], abs=0.02)


def test_the_effective_size_is_the_real_one():
    model = rx.NoisySort(range(12), 0.2)
    options = {"moves": "mallows", "thin": 4, "warmup": 200, "chains": 4}
    with pytest.warns(rx.RankmixWarning, match="effective sample size is"):
        runs = [model.mcmc(1600, seed=seed, **options) for seed in range(30)]
    places = np.array([run.rankings.to_ranks().to_numpy() for run in runs])
    real = places.var(axis=(0, 1)) / places.mean(axis=1).var(axis=0, ddof=1)
    assert 0.5 < np.median([run.effective_size for run in runs]) / np.median(real) < 1.2


def test_annealing_refuses_scores_that_are_all_rounding_error():
    with pytest.raises(rx.RankmixError, match="smaller parameters"):
        random_model("gcns insertion", 11, 1e60).log_normaliser()


def test_chains_that_are_stuck_say_so():
    model = rx.NoisySort(range(30), 3.0)
    with pytest.warns(rx.RankmixWarning, match='R-hat.*acceptance rate.*moves="insertion"'):
        run = model.mcmc(100, seed=0, moves="mallows", proposal_theta=0, thin=1)
    assert len(run.problems) == 3
    assert "not mixed" in run.rankings.notes[-1]


def test_a_sample_past_the_exact_limit_carries_its_diagnostics():
    model = rx.NoisySort(range(11), 1.0)
    run, sample = model.mcmc(3, k=4, seed=7), model.sample(3, k=4, seed=7)
    assert sample == run.rankings == pickle.loads(pickle.dumps(run)).rankings
    assert sample.lengths.tolist() == [4, 4, 4]
    assert "R-hat" in sample.notes[0]


def test_threads_change_nothing(on_threads):
    def job():
        model = random_model("gcns quicksort", 12)
        draws = model.sample(20, k=2, seed=0)
        return draws, model.estimate_log_prob(draws, sweeps=20_000).rows()

    one, three = on_threads(job)
    assert one == three

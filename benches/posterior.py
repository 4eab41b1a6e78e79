"""The posterior's speed, as rows of the table; and when run alone, its accuracy and coverage."""

import json
import sys

import numpy as np
import polars as pl

import rankmix as rx
from harness import DATA, fresh, row

METRICS = ["kendall", "footrule", "spearman", "cayley", "hamming", "ulam"]
EFFECTIVE = 10_000


def potatoes():
    frame = pl.read_csv(DATA / "classic" / "potato_visual.csv", infer_schema=False)
    return rx.Rankings.from_places(frame, weight="count")


def effective_draws(data):
    """Return a job that gives 10,000 effective draws of θ and of every place."""
    draws = int(1.1 * EFFECTIVE * 20_000 / rx.Mallows.posterior(data, draws=20_000).min_ess)
    assert rx.Mallows.posterior(data, draws=draws).min_ess >= EFFECTIVE
    return lambda: rx.Mallows.posterior(fresh(data), draws=draws)


@row("Posterior: 10,000 effective draws, 12 rankings of 20 potatoes", limit=7)
def posterior_of_potatoes():
    return effective_draws(potatoes())


@row("The same, from 100,000 voters", limit=14)
def posterior_of_many_voters():
    return effective_draws(rx.Mallows.fit(potatoes()).model.sample(100_000, seed=0))


@row("δ of 10 complete lists of 20,000")
def mean_distances_of_long_lists():
    data = rx.Mallows(range(20_000), 0.001).sample(10, seed=0)
    assert np.allclose(rx.mean_distances(data), rx.distance_matrix(data).sum(axis=1) / 9)
    return lambda: rx.mean_distances(fresh(data))


def accuracy():
    """Compare the potatoes' posteriors with exact sums, and with long tempered runs for Cayley."""
    for name, known in json.loads((DATA / "peers.json").read_text()).items():
        if name.startswith("potato_visual/"):
            metric = name.rpartition("_")[2]
            post = rx.Mallows.posterior(potatoes(), metric=metric, prior=(1, 0.02))
            means = post.items.select("item", "mean_place").rows()
            gap = max(abs(mean - known["mean_rank"][item]) for item, mean in means)
            error = abs(20 * post.model.theta / known["alpha_mean"] - 1)
            print(f"{metric:<9} mean places within {gap:.3f}, theta within {error:.2%}")


def coverage(metric, trials, prior=(4.0, 4.0), n=8, voters=5):
    """Draw the consensus and θ from the prior, and count the 95% intervals that hold them."""
    rng, thetas, places, converged = np.random.default_rng(0), [], [], []
    prior = (prior[0], 5 * prior[1]) if metric == "spearman" else prior
    for seed in range(trials):
        truth = rx.Mallows(rng.permutation(n), rng.gamma(prior[0], 1 / prior[1]), metric=metric)
        data = truth.sample(voters, seed=seed)
        post = rx.Mallows.posterior(data, metric=metric, prior=prior, draws=1000, seed=seed)
        thetas.append(post.parameters["low"][0] <= truth.theta <= post.parameters["high"][0])
        ends = post.items.select("item", "place_low", "place_high").rows()
        places += [low <= truth.consensus.index(item) + 1 <= high for item, low, high in ends]
        converged.append(post.converged)
    shares = f"theta {np.mean(thetas):.1%}, places {np.mean(places):.1%}"
    print(f"{metric:<9} covers {shares}; {np.mean(converged):.1%} of {trials} trials converged")


if __name__ == "__main__":
    accuracy()
    for metric in METRICS:
        coverage(metric, int(sys.argv[1]) if len(sys.argv) > 1 else 400)

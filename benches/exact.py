"""Extensions beside sampling, the exact quantities, and the generalized Mallows fit."""

from functools import partial

import numpy as np

import rankmix as rx
from harness import best_time, show

M, N, K = 10**6, 30, 10


def main():
    for model in rx.Mallows(range(N), 0.3), rx.ConcentricMallows(range(N), (1, 0.1), (0.3, 0.7)):
        name, lists = type(model).__name__, model.sample(M, k=K, seed=0)
        sampling = best_time(partial(model.sample, M, seed=1))
        extending = best_time(partial(model.extend, lists, seed=1))
        show(f"{name}: sample 10⁶ complete rankings of 30", sampling)
        ratio = f"{extending / sampling:.2f} times sampling, target 2"
        show(f"{name}: extend 10⁶ top-10 lists of 30", extending, ratio)
    large = rx.Mallows(range(1000), 0.01)
    stages = rx.GeneralizedMallows(range(N), np.linspace(1.0, 0.1, N - 1))
    jobs = {
        "Pairwise marginals of top-10 lists, 1,000 items": partial(large.pairwise_marginals, K),
        "Rank marginals, 1,000 items": large.rank_marginals,
        "The law of the distance, 1,000 items": large.distance_probabilities,
        "Plan the voters for the top 5 of 30": partial(rx.plan_voters, model, top=5, k=K),
        "Generalized Mallows fit, 10⁶ top-10 lists of 30": partial(
            rx.GeneralizedMallows.fit, stages.sample(M, k=K, seed=0)
        ),
    }
    for work, job in jobs.items():
        show(work, best_time(job, repeats=2))


if __name__ == "__main__":
    main()

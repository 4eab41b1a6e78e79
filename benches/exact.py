"""Extensions beside sampling, the exact quantities, and the generalized Mallows fit."""

from functools import partial

import numpy as np

import rankmix as rx
from harness import row

M, N, K = 10**6, 30, 10


def mixture():
    return rx.ConcentricMallows(range(N), (1, 0.1), (0.3, 0.7))


@row("Extend 10⁶ lists of a mixture to complete rankings", against="sampling those", limit=2)
def extend():
    model = mixture()
    lists = model.sample(M, k=K, seed=0)
    return partial(model.extend, lists, seed=1), partial(model.sample, M, seed=1)


@row("Exact rank marginals, 1,000 items")
def rank_marginals():
    return rx.Mallows(range(1000), 0.01).rank_marginals


@row("Plan the voters for the top 5 of 30")
def plan_voters():
    return partial(rx.plan_voters, mixture(), top=5, k=K)


@row("Generalized Mallows fit of 10⁶ lists")
def generalized_mallows_fit():
    truth = rx.GeneralizedMallows(range(N), np.linspace(1.0, 0.1, N - 1))
    return partial(rx.GeneralizedMallows.fit, truth.sample(M, k=K, seed=0))

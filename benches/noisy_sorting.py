"""Fits and samplers of the sorting models, and of recursive inversion."""

from functools import partial

import numpy as np

import rankmix as rx
from harness import fresh, row


def fitting(model, data, **options):
    def job():
        assert model.fit(fresh(data), **options).converged

    return job


def complete_rankings(n=10):
    return rx.Mallows(range(n), 0.4).sample(5000, seed=0)


def pairwise_model(n):
    """Return a GCNS model whose logits are those of one ordering, plus noise."""
    upper = np.triu(np.random.default_rng(0).normal(0.5, 0.3, (n, n)), 1)
    return rx.GeneralizedNoisySort(range(n), upper - upper.T)


@row("Insertion sort rank fit, 5,000 rankings of 10", limit=150)
def isr_fit():
    return fitting(rx.InsertionSortRank, complete_rankings())


@row("Insertion sort rank fit, 200 top-3 lists of 10", limit=50)
def isr_fit_short_lists():
    data = rx.InsertionSortRank(range(10), 0.7).sample(200, k=3, seed=0)
    return fitting(rx.InsertionSortRank, data)


@row("Recursive inversion fit, 5,000 rankings of 10", limit=500)
def recursive_inversion_fit():
    return fitting(rx.RecursiveInversion, complete_rankings())


@row("Recursive inversion fit, 500 rankings of 100", limit=150)
def recursive_inversion_many_items():
    data = rx.ConcentricMallows(range(100), [0.12, 0.02], [0.4, 0.6]).sample(500, seed=0)
    return lambda: rx.RecursiveInversion.fit(fresh(data))


@row("GCNS fit, 5,000 rankings of 10", limit=150)
def gcns_fit():
    return fitting(rx.GeneralizedNoisySort, complete_rankings())


@row("GCNS fit by MCMC, 5,000 rankings of 30", slow=True)
def gcns_fit_by_mcmc():
    return fitting(rx.GeneralizedNoisySort, pairwise_model(30).sample(5000, seed=0))


@row("GCNS fit by MCMC, 200 top-10 lists of 35", limit=100)
def gcns_fit_short_lists():
    return fitting(rx.GeneralizedNoisySort, rx.Mallows(range(35), 0.2).sample(200, k=10, seed=0))


@row("10,000 CNS draws of 30 items, effective size over half", limit=50)
def cns_draws():
    draw = partial(rx.NoisySort(range(30), 0.5).mcmc, 10_000, seed=0)
    assert draw().effective_size >= 5000
    return draw


@row("10⁶ exact GCNS draws of 10 items")
def gcns_draws():
    return partial(pairwise_model(10).sample, 10**6, seed=0)


@row("Normaliser of GCNS by annealing, 30 items", slow=True)
def gcns_normaliser():
    return lambda: pairwise_model(30).log_normaliser()

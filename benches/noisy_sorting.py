"""Fits and samplers of Babington Smith and the noisy-sorting models."""

from functools import partial

import numpy as np

import rankmix as rx
from harness import best_time, show


def pairwise_model(n):
    """Return a GCNS model whose logits are those of one ordering, plus noise."""
    upper = np.triu(np.random.default_rng(0).normal(0.5, 0.3, (n, n)), 1)
    return rx.GeneralizedNoisySort(range(n), upper - upper.T)


def fits():
    data, small = (pairwise_model(n).sample(5000, seed=0) for n in (10, 4))
    gcns = rx.GeneralizedNoisySort.fit
    for name, fit, target in [
        ("GCNS", gcns, "must reach 150 Y, aim 20 Y"),
        ("GCNS with affinity", partial(gcns, affinity=True), ""),
        ("CNS", rx.NoisySort.fit, ""),
        ("Babington Smith", rx.BabingtonSmith.fit, ""),
    ]:
        assert fit(small).converged
        show(f"{name} fit, 5,000 rankings of 10", best_time(partial(fit, data), 3), target)
        show(f"{name} fit, 5,000 rankings of 4", best_time(partial(fit, small)))
    show("GCNS fit, 5,000 top-3 lists of 10", best_time(partial(gcns, data.top(3)), 1))
    large = pairwise_model(30).sample(5000, seed=0)
    show("GCNS fit by MCMC, 5,000 rankings of 30", best_time(partial(gcns, large), 1))


def samplers():
    for beta in (0.1, 0.5, 2.0):
        draw = partial(rx.NoisySort(range(30), beta).mcmc, 10_000, seed=0)
        size = draw().effective_size
        assert size >= 5000
        work = f"10,000 CNS draws of 30, beta {beta}, effective size {size:,.0f}"
        show(work, best_time(draw, 3), "must reach 50 Y, aim 10 Y")
    for name, model in [
        ("GCNS draws of 10", pairwise_model(10)),
        ("Babington Smith draws of 20", rx.BabingtonSmith(range(20), pairwise_model(20).logits)),
    ]:
        show(f"1,000,000 exact {name}", best_time(partial(model.sample, 10**6, seed=0), 2))
    show("Estimated normaliser of 30", best_time(lambda: pairwise_model(30).log_normaliser(), 1))


def main():
    fits()
    samplers()


if __name__ == "__main__":
    main()

"""Simulated crowds with a known truth. Items are numbered, and scores say which is better."""

import numpy as np
import polars as pl

import rankmix as rx


def simulate(sharpness, rows, scores, *, length=2, noise="gumbel", seed=0):
    """Return `rows` rankings by each voter, each of `length` random items.

    With Gumbel noise a list is Plackett-Luce, and with normal noise Thurstone's. `scores` holds one
    score for each item, or a row of them for each voter.
    """
    rng, n = np.random.default_rng(seed), np.shape(scores)[-1]
    voters = np.repeat(np.arange(len(sharpness)), rows)
    if length == 2:
        shown = np.cumsum(rng.integers([0, 1], n, (len(voters), 2)), axis=1) % n
    else:
        shown = rng.random((len(voters), n)).argsort(axis=1)[:, :length]
    seen = np.broadcast_to(scores, (len(sharpness), n))[voters[:, None], shown]
    errors = rng.gumbel(size=shown.shape) if noise == "gumbel" else rng.normal(0, 1.2, shown.shape)
    order = np.argsort(-np.asarray(sharpness)[voters, None] * seen - errors, axis=1)
    lists = pl.Series(np.take_along_axis(shown, order, axis=1)).arr.to_list()
    return rx.Rankings.from_lists(lists, voter=voters, items=range(n), unlisted="unseen")


def kinds(careful, random, contrary, seed=0):
    """Return the sharpness of voters of each kind, in that order."""
    sizes = np.random.default_rng(seed).lognormal(0, 0.4, careful + random + contrary)
    return sizes * np.repeat([1, 0, -1], [careful, random, contrary])


def pairs_wrong(ordering, scores):
    """Return the share of pairs that an ordering has the wrong way round."""
    ordered = np.asarray(scores)[list(ordering)]
    return np.triu(ordered[:, None] < ordered).sum() / (len(ordered) * (len(ordered) - 1) / 2)

"""Simulated crowds with a known truth. Items are numbered, and scores say which is better."""

import numpy as np
import polars as pl

import public_data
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


def kinds_wrong(crowd, sharpness):
    """Return the share of voters whose likeliest kind is not their own."""
    random, contrary = crowd.voters.select("p_random", "p_contrary").to_numpy().T
    found = np.argmax([contrary, random, 1 - random - contrary], axis=0) - 1
    return np.mean(found != np.sign(sharpness))


def trust_covered(crowd, sharpness):
    """Return whether each interval holds the voter's true sharpness, on the simulation's scale."""
    low, high = crowd.voters.select("trust_low", "trust_high").to_numpy().T
    return (low <= sharpness) & (sharpness <= high)


def against_truth(name):
    """Return a classic crowd of subsets, its fit, and each item's true place."""
    data = public_data.classic(name, unlisted="unseen")
    crowd, truth = rx.fit_crowd(data), public_data.classic(f"truth/{name}").to_lists()[0]
    return data, crowd, {item: place for place, item in enumerate(truth, 1)}


def llmbar():
    """Return LLMBar's votes, and a frame of each task's ``gold`` answer and the ``other``."""
    votes = pl.read_csv(public_data.ROOT / "judges/llmbar_votes.csv").drop_nulls()
    gold = pl.read_csv(public_data.ROOT / "judges/llmbar_gold.csv")
    columns = {"winner": "chosen", "voter": "judge", "task": "task"}
    votes = votes.with_columns(second=3 - pl.col("shown_first"))
    data = rx.Rankings.from_pairs(votes, a="shown_first", b="second", **columns)
    return data, gold.with_columns(other=3 - pl.col("gold"))


def right_beyond(data, gold, known):
    """Fit LLMBar with the `known` answers; return the fit, and its share of the rest right."""
    answers = rx.Rankings.from_pairs(known, a="gold", b="other", task="task")
    crowd = rx.fit_crowd(data, per_task=True, gold=answers)
    rest = crowd.items.filter(place=1).join(gold, on="task").join(known, on="task", how="anti")
    return crowd, (rest["item"] == rest["gold"]).mean()

"""Simulated panels with a known truth."""

import numpy as np
import polars as pl

import rankmix as rx


def simulate(thetas, tasks, *, items=5, voters=3, k=None, seed=0):
    """Return a frame of task, voter and ranking, and each task's true order as a row of labels.

    A negative θ reverses a Mallows draw. Labels are shuffled, so that their order is no clue.
    """
    rng = np.random.default_rng(seed)
    truth = rng.random((tasks, items)).argsort(axis=1)
    who = rng.random((tasks, len(thetas))).argsort(axis=1)[:, :voters].ravel()
    places = np.empty((len(who), items), np.int64)
    for voter in np.unique(who):
        rows, theta = who == voter, thetas[voter]
        drawn = rx.Mallows(range(items), abs(theta)).sample(rows.sum(), seed=rng.integers(2**32))
        places[rows] = np.array(drawn.to_lists())[:, :: -1 if theta < 0 else 1]
    task = np.repeat(np.arange(tasks), voters)
    lists = pl.Series(truth[task[:, None], places][:, :k]).arr.to_list()
    return pl.DataFrame({"task": task, "voter": who, "ranking": lists}), truth


def errors(consensus, truth):
    """Return the Kendall distance of each complete ordering from its task's truth."""
    places = np.take_along_axis(truth.argsort(axis=1), np.array(consensus.to_list()), axis=1)
    return np.triu(places[:, :, None] > places[:, None, :]).sum(axis=(1, 2))

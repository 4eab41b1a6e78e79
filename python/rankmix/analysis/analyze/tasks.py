"""Whether the rows of several tasks may be pooled into one order."""

from __future__ import annotations

import numpy as np
import polars as pl

from rankmix.analysis.groups.agreement import FEWEST_REVERSED, agreement
from rankmix.data.rankings import Rankings

#: Tasks are pooled if they agree with each other at this level.
LEVEL = 0.01


def have_own_orders(data: Rankings, seed: int) -> bool:
    """Say whether the tasks share no order: they have their own items, or disagree on the same."""
    tasks = data._facts.by_task
    if tasks is None or tasks.size == 1:
        return False
    if tasks.size >= FEWEST_REVERSED:
        as_voters = Rankings._wrap(data._core, data._items, data.tasks)
        return agreement(as_voters, seed=seed).p_value > LEVEL
    # The test would count the rows of so few voters one by one, so each task casts a single vote.
    votes = []
    for task in range(tasks.size):
        tally = data.take(np.flatnonzero(tasks.index == task))._tally
        items = np.flatnonzero(tally.listed)
        votes.append(pl.DataFrame({"task": task, "item": items, "wins": tally.net_wins[items]}))
    as_voters = Rankings.from_long(
        pl.concat(votes), voter="task", item="item", score="wins", unlisted="unseen"
    )
    return agreement(as_voters, seed=seed).p_value > LEVEL

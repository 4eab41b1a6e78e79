"""What a reader must know before believing a crowd."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from rankmix._base.notes import Note
from rankmix.data.rankings import Rankings
from rankmix.models.judges.crowd.estimate import CrowdEstimate
from rankmix.models.judges.crowd.result import Crowd
from rankmix.models.judges.crowd.sharpness import CONTRARY
from rankmix.models.judges.judgements import Judgements
from rankmix.models.judges.names import may_be_named

#: From this length, how a list's errors arise matters more to trust than chance does.
LONG_LIST = 30
#: Sure contrary voters are worth a note from this share of the people.
CONTRARY_SHARE = 0.1


def notes(crowd: Crowd, found: CrowdEstimate) -> Iterator[Note]:
    """Yield the cautions, gravest first."""
    if not crowd.converged:
        yield Note("not-converged")
    if not crowd.has_consensus:
        yield Note("divided" if found.is_decisive else "no-consensus")
    if crowd.gold is not None:
        yield from crowd.gold._notes()
    yield from _camps(crowd, found)
    if crowd.leaning:
        leaning = crowd.voters.filter(pl.col("voter").is_in(crowd.leaning))
        leaning = leaning.sort(-(pl.col("first_share") - 0.5).abs(), maintain_order=True)
        named = leaning["voter", "first_share"].rows() if may_be_named(crowd.data) else []
        remedy = "both orders" if _in_both_orders(crowd.data) else "none"
        remedy = remedy if crowd.per_task or remedy != "none" else "adjusted"
        yield Note("leaning", count=len(leaning), named=named, remedy=remedy)
    yield from _design(crowd, found.data)


def _in_both_orders(data: Rankings) -> bool:
    """Say whether most rows show items that their task also showed with another one first."""
    rows, codes = np.repeat(np.arange(len(data)), data.lengths), data._core.codes()
    cells = pl.DataFrame({"row": rows, "item": codes, "first": data._feature("first")})
    shown = cells.group_by("row").agg(pl.col("item").sort(), first=pl.col("item").dot("first"))
    tasks = data._facts.by_task
    shown = shown.with_columns(task=shown["row"] if tasks is None else tasks.index[shown["row"]])
    return bool(shown.select(pl.col("first").n_unique().over("task", "item").median()).item() > 1)


def _camps(crowd: Crowd, found: CrowdEstimate) -> Iterator[Note]:
    counts, has_gold = found.data.counts, crowd.gold is not None
    if crowd.bloc:
        share = counts[crowd.voters["voter"].is_in(crowd.bloc).to_numpy()].sum() / counts.sum()
        named = crowd.bloc if may_be_named(crowd.data) else ()
        yield Note("dissenting-bloc", share=share, named=named, has_gold=has_gold)
    contrary = counts[found.sharpness.kinds[CONTRARY] > 0.9].sum()
    if not has_gold and found.is_decisive and contrary >= max(CONTRARY_SHARE * counts.sum(), 2):
        share = contrary / counts.sum()
        yield Note("contrary-voters", share=share, has_consensus=crowd.has_consensus)


def _design(crowd: Crowd, data: Judgements) -> Iterator[Note]:
    """Say what the rows cannot tell, whatever they hold."""
    rankings = crowd.data
    if data.counts.sum() <= 1 and len(data.counts) == 1:
        yield Note("single-voter")
    elif rankings._voters is None:
        yield Note("no-voter-ids")
    if idle := int((~rankings._core.informative()).sum()):
        yield Note("idle-rows", count=idle, rows=len(rankings))
    is_pooled = not crowd.per_task and rankings._ids("task")[0] > 1
    if _unlinked(data):
        yield Note("unlinked-items", may_be_tasks=is_pooled)
    elif is_pooled and crowd.has_consensus:
        yield Note("tasks-pooled")
    if data.lists.length_range()[1] >= LONG_LIST and crowd.has_consensus:
        yield Note("long-lists")


def _unlinked(data: Judgements) -> bool:
    """Say whether some task's items fall into parts that no row spans."""
    ordered = data.lists.with_weights(data.lists.informative().astype(np.float64))
    return bool(len(np.unique(ordered.linked())) > np.count_nonzero(data.sizes))

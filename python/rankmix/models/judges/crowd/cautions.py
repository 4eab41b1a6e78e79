"""What a reader must know before believing a crowd."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from rankmix._base.text import NOT_CONVERGED, percent
from rankmix.errors import cure, either, some
from rankmix.models.judges.crowd.estimate import Estimate
from rankmix.models.judges.crowd.result import Crowd
from rankmix.models.judges.crowd.sharpness import CONTRARY
from rankmix.models.judges.judgements import NO_CONSENSUS, Judgements

#: From this length, how a list's errors arise matters more to trust than chance does.
LONG_LIST = 30
#: Sure contrary voters are worth a note from this share of the people.
CONTRARY_SHARE = 0.1
NAMED_LEANS = 5
SETTLE = either("gold= would settle", "--gold would settle")
DIVIDED = (
    "There is no consensus: the voters do not answer at random, but their views differ, and none "
    "has so many followers that it can be named the crowd's."
)


def notes(crowd: Crowd, found: Estimate) -> Iterator[str]:
    """Yield the cautions, gravest first."""
    if not crowd.converged:
        yield NOT_CONVERGED
    if not crowd.has_consensus:
        yield DIVIDED if found.is_decisive else NO_CONSENSUS
    if crowd.gold is not None:
        yield from crowd.gold._notes()
    yield from _camps(crowd, found)
    if crowd.leaning:
        leaning = crowd.voters.filter(pl.col("voter").is_in(crowd.leaning))
        leaning = leaning.sort(
            (pl.col("first_share") - 0.5).abs(), descending=True, maintain_order=True
        )
        named = leaning.head(NAMED_LEANS).select("voter", "first_share").rows()
        more = f", and {leaning.height - len(named):,} more" if leaning.height > len(named) else ""
        yield (
            "Some voters lean to one side, picking what was shown first more or less often than "
            "the items explain: "
            + ", ".join(f"{voter!r} ({percent(share)})" for voter, share in named)
            + f"{more}. Show each pair in both orders to cancel that."
        )
    yield from _design(crowd, found.data)


def _camps(crowd: Crowd, found: Estimate) -> Iterator[str]:
    counts = found.data.counts
    if crowd.bloc:
        share = counts[crowd.voters["voter"].is_in(crowd.bloc).to_numpy()].sum() / counts.sum()
        yield (
            f"A bloc of {percent(share)} of the voters ({some(crowd.bloc)}) disagree with the "
            "result and agree with each other. The order is that of the larger camp"
        ) + ("." if crowd.gold else "; " + SETTLE + " which is right.")
    contrary = counts[found.sharpness.kinds[CONTRARY] > 0.9].sum()
    if (
        crowd.gold is None
        and found.is_decisive
        and contrary >= max(CONTRARY_SHARE * counts.sum(), 2)
    ):
        side = (
            "The larger camp is taken to be right" if crowd.has_consensus else "Either may be right"
        )
        yield (
            f"The contrary voters, {percent(contrary / counts.sum())} of all, agree with each "
            f"other on the reverse order, like a bloc. {side}; " + SETTLE + " that."
        )


def _design(crowd: Crowd, data: Judgements) -> Iterator[str]:
    """Say what the rows cannot tell, whatever they hold."""
    rankings = crowd.data
    if data.counts.sum() <= 1 and len(data.counts) == 1:
        yield (
            "There is a single voter, so there is no agreement to judge by: the order is that "
            "voter's own, and trust says nothing about whether it is right."
        )
    elif rankings._voters is None:
        yield cure(
            "There are no voter ids, so each row is taken as a different voter, whose trust rests "
            "on that row alone. If voters have several rows, pass {voter}."
        )
    if idle := int((~rankings._core.informative()).sum()):
        yield f"Rows that order no pair, such as ties, do not count: {idle:,} of {len(rankings):,}."
    if _unlinked(data):
        advice = cure(" If each task has its own items, pass {per_task}.", per_task=True)
        yield (
            "No chain of comparisons links some items to the rest, so their relative places are "
            "guesses."
        ) + ("" if crowd.per_task or rankings.tasks is None else advice)
    if data.lists.length_range()[1] >= LONG_LIST and crowd.has_consensus:
        yield (
            "On lists this long, the trust intervals mostly show doubt about the unit of trust. "
            "They cannot allow for mistakes unlike the model's, and may then be too narrow."
        )


def _unlinked(data: Judgements) -> bool:
    """Say whether some task's items fall into parts that no row spans."""
    ordered = data.lists.with_weights(data.lists.informative().astype(np.float64))
    return bool(len(np.unique(ordered.linked())) > np.count_nonzero(data.sizes))

"""What `fit_crowd` returns, and what it finds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from rankmix._base.presented import Reported
from rankmix._base.text import counted
from rankmix.data.rankings import Rankings
from rankmix.fitting.findings import Cautions, DataRead
from rankmix.models.judges.gold import GoldCheck


@dataclass(frozen=True, eq=False, repr=False)
class Crowd(Reported):
    """The items' order and each voter's trust, from `fit_crowd`.

    Attributes
    ----------
    items : polars.DataFrame
        Best first, one task after another: ``task`` (if each has its own order), ``item``,
        ``score`` and ``place``. The crowd's opinion, were it asked without end, puts the item from
        ``place_low`` to ``place_high``. The truth, allowing for an error that the whole crowd
        shares, puts it from ``truth_low`` to ``truth_high``; that rests on `shared_error`.
    voters : polars.DataFrame
        In order of first appearance: ``voter``; ``trust``, which is about 1 for a typical careful
        voter, 0 for chance and negative for worse; its interval ``trust_low`` to ``trust_high``;
        the chances ``p_random`` and ``p_contrary``; and ``n_rows``. Where the order shown is known,
        ``first_share`` is how often the voter picked what was shown first, ties aside.
    has_consensus : bool
        False if the voters agree no more than chance explains. The places then mean nothing, and
        their intervals span every place.
    bloc : tuple
        The voters who agree with each other on a different order.
    leaning : tuple
        The voters who favour or shun what is shown first.
    gold : GoldCheck or None
        The crowd's measured error: ``n_pairs``, ``error``, ``majority_error``, ``basis`` and
        ``final_error``.
    level, shared_error : float
        As given.
    converged : bool
        Whether the search ended at an optimum, and not at a limit on its steps.
    notes : tuple of str
        Reasons for caution, each with a ``code``.
    data : Rankings
    """

    items: pl.DataFrame
    voters: pl.DataFrame
    has_consensus: bool
    bloc: tuple[Any, ...]
    leaning: tuple[Any, ...]
    gold: GoldCheck | None
    level: float
    shared_error: float
    converged: bool
    notes: tuple[str, ...]
    data: Rankings
    #: Whether the user said that there is a truth, by giving gold or a shared error.
    _has_truth: bool = False

    @property
    def order(self) -> pl.DataFrame:
        """The `items`, with ``item`` and ``place`` first, after any ``task``."""
        first = ["task", "item", "place"] if self.per_task else ["item", "place"]
        return self.items.select(*first, pl.exclude(first))

    @property
    def per_task(self) -> bool:
        """Whether each task has its own order."""
        return "task" in self.items.columns

    def _findings(self) -> Iterator[object]:
        yield from (self, CrowdOrder(self), RatedJudges(self))
        if self.gold is not None:
            yield self.gold
        yield from (Cautions(self.converged, self.notes), DataRead(self.data))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Crowd):
            return NotImplemented
        return self.items.equals(other.items) and self.voters.equals(other.voters)

    def __hash__(self) -> int:
        return hash((self.items.height, self.voters.height))

    def __repr__(self) -> str:
        size = f"{counted(self.voters.height, 'voter')} and {counted(self.items.height, 'item')}"
        agreement = "" if self.has_consensus else ", no consensus"
        state = "" if self.converged else ", not converged"
        return f"<Crowd of {size}{agreement}{state}>"


@dataclass(frozen=True)
class CrowdOrder:
    """A crowd's order with its two intervals, or that it has none."""

    crowd: Crowd


@dataclass(frozen=True)
class RatedJudges:
    """Each voter's trust and kind."""

    crowd: Crowd

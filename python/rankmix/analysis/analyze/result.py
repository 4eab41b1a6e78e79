"""What `analyze` returns, and what it finds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from rankmix._base.presented import Reported
from rankmix._base.types import Floats, Label
from rankmix.analysis.groups.agreement import Agreement
from rankmix.data.rankings import Rankings
from rankmix.fitting.findings import Cautions, DataRead
from rankmix.models.mixture.findings import Experts

Kind = Literal["no-agreement", "one-population", "experts", "groups", "judges"]
#: "nothing" is for one voter, one item, or no pair ordered.
Method = Literal["nothing", "lists", "gene-lists", "contests", "tasks", "judges", "judges-by-task"]
Basis = Literal["borda", "leaderboard", "model", "posterior", "rra", "none"]

#: The coverage of every interval.
LEVEL = 0.95
PLACES = ("item", "place", "place_low", "place_high")


@dataclass(frozen=True, eq=False)
class Places:
    """An order with the intervals of its places, and what they rest on."""

    table: pl.DataFrame
    basis: Basis
    data: Rankings
    notes: tuple[str, ...] = ()
    #: Whether each voter was counted by their chance of being an expert.
    is_of_experts: bool = False


@dataclass(frozen=True, eq=False)
class Certainty:
    """How far the intervals of an order settle it."""

    table: pl.DataFrame


@dataclass(frozen=True, eq=False)
class ExpertChances:
    """Each row's chance of being an expert, and the `model` behind it if the data bears it out."""

    chances: Floats
    model: Experts | None


@dataclass(frozen=True, eq=False)
class GroupOrders:
    """Groups of opinion: each one's share of the voters, and its order, with intervals."""

    shares: list[float]
    orders: list[pl.DataFrame]
    lows: Sequence[float] = ()
    highs: Sequence[float] = ()
    #: For each group, the rows weighted by their chance of being in it.
    members: Sequence[Rankings] = ()


@dataclass(frozen=True)
class AgreementTest:
    """The test of agreement, as evidence for the verdict."""

    agreement: Agreement


@dataclass(frozen=True)
class Condorcet:
    """The Condorcet winner, if there is one."""

    winner: Label | None
    are_ballots: bool


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Reported):
    """The result of `analyze`.

    Attributes
    ----------
    verdict : {"no-agreement", "one-population", "experts", "groups", "judges"}
    method : {"lists", "gene-lists", "contests", "tasks", "judges", "judges-by-task", "nothing"}
        What the data was taken to be. The summary says why.
    order : polars.DataFrame
        ``item``, ``place``, and its 95% interval from ``place_low`` to ``place_high``, best first;
        after ``task``, if each task has its own order. With no agreement, every interval spans
        every place. With groups, this is the order over all the voters.
    voters : polars.DataFrame
        ``voter``, and what the verdict says of each: ``p_expert``; ``group`` and ``p_group``; or
        ``trust`` with its interval, ``p_random`` and ``p_contrary``.
    cautions : tuple of str
        The same as `notes`.
    fit : Ratings, Fit, Crowd, Consensus or None
        The result behind the verdict.
    traits : GroupComparison or None
        Whether the voters' traits go with different orders.
    condorcet_winner : str, int or None
        Of single lists, the item that beats every other head to head.
    as_subsets : bool
        Whether lists that were given as top-k lists were taken for rankings of subsets.
    data : Rankings
        As analysed.
    """

    verdict: Kind
    method: Method
    data: Rankings
    order: pl.DataFrame
    voters: pl.DataFrame
    fit: Any = None
    cautions: tuple[str, ...] = ()
    traits: Any = None
    condorcet_winner: Label | None = None
    as_subsets: bool = False
    #: The findings between the verdict and the cautions.
    _evidence: tuple[object, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before believing the rest. Each has a ``code``."""
        return self.cautions

    def _has_note(self, code: str) -> bool:
        return any(getattr(note, "code", None) == code for note in self.notes)

    @property
    def groups(self) -> pl.DataFrame:
        """A row a ``group`` of opinion, largest first, with its ``share`` and its ``order``.

        The share's 95% interval runs from ``share_low`` to ``share_high``. The frame is empty
        unless the verdict is groups.
        """
        groups = self.group_items.group_by("group", maintain_order=True).agg(order="item")
        found = self._group_orders
        shares = {"share": found.shares, "share_low": found.lows, "share_high": found.highs}
        groups = groups.with_columns(pl.Series(k, v, pl.Float64) for k, v in shares.items())
        return groups.select("group", "share", "order", "share_low", "share_high")

    @property
    def group_items(self) -> pl.DataFrame:
        """The columns of `order` for each ``group``."""
        tables = self._group_orders.orders or [self.order.clear()]
        return pl.concat(
            table.select(pl.repeat(group, table.height, dtype=pl.Int64).alias("group"), *PLACES)
            for group, table in enumerate(tables)
        )

    @property
    def _group_orders(self) -> GroupOrders:
        return next(
            (found for found in self._evidence if isinstance(found, GroupOrders)),
            GroupOrders([], []),
        )

    def _findings(self) -> Iterator[object]:
        # The caution about subsets comes first, and is told with the verdict.
        notes = self.cautions[1:] if self.as_subsets else self.cautions
        cautions = Cautions(not self._has_note("not-converged"), notes)
        yield from (self, *self._evidence, cautions, DataRead(self.data))

    def __repr__(self) -> str:
        return f"<Analysis of {self.data.describe()}: {self.verdict}>"

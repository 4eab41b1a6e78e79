"""What a consensus rule returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix._base import text
from rankmix._base.presented import Reported
from rankmix._base.text import counted
from rankmix._base.types import Codes, Label
from rankmix.data.items import Items
from rankmix.data.nouns import Nouns
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.distance.measure import distances
from rankmix.errors import RankmixError

if TYPE_CHECKING:
    from rankmix.fitting.bootstrap import Bootstrap


@dataclass(frozen=True, eq=False, repr=False)
class Consensus(Reported):
    """An ordering of all the items, and how it was found.

    Attributes
    ----------
    method : str
        The rule.
    table : polars.DataFrame
        A row for each item, best first: ``place`` from 1, ``item``, ``listed`` (the weight of the
        rows that list it) and the rule's own figures.
    n_ranked : int
        How many leading places the data supports. The rest are items that nobody listed.
    notes : tuple of str
        What a reader of the result should know.
    cost, lower_bound : float or None
        For Kemeny: the total distance from the data, and a proven bound under the best possible.
    optimal : bool or None
        For Kemeny: whether it is proven that no ordering has a lower cost.
    unique : bool or None
        For an optimal Kemeny ordering: whether no other has the same cost, or None if that is not
        known. The items that nobody listed do not count.
    """

    method: str
    table: pl.DataFrame
    n_ranked: int
    notes: tuple[str, ...] = ()
    cost: float | None = None
    lower_bound: float | None = None
    optimal: bool | None = None
    unique: bool | None = None
    _description: str = "rankings"
    _nouns: Nouns = field(default_factory=Nouns)
    #: What a bootstrap needs: the rankings, if they are in memory, and how to order others.
    _data: Rankings | None = None
    _rule: Callable[[Rankings], Codes] | None = None

    @classmethod
    def _of(
        cls, method: str, data: Source, order: Codes, figures: dict[str, Any], **rest: Any
    ) -> Consensus:
        """Tabulate an ordering of codes; each of `figures` is an array by code."""
        listed = data._tally.listed[order]
        table = pl.DataFrame(
            {
                "place": np.arange(1, len(order) + 1),
                "item": data._items.series.gather(order),
                **{name: pl.Series(v[order], nan_to_null=True) for name, v in figures.items()},
                "listed": listed,
            }
        )
        n_ranked = rest.pop("n_ranked", int(np.count_nonzero(listed)))
        held = data if isinstance(data, Rankings) and "_rule" in rest else None
        rest |= {"_description": data.describe(), "_nouns": data._nouns, "_data": held}
        return cls(method, table, n_ranked, **rest)

    @property
    def order(self) -> pl.DataFrame:
        """The `table`, with ``item`` and ``place`` as its first columns."""
        return self.table.select("item", pl.exclude("item"))

    @property
    def ordering(self) -> list[Label]:
        """The items, best first."""
        return self.table["item"].to_list()

    def distance_bounds(self, ordering: list[Label]) -> tuple[int, int]:
        """Return the least and the greatest distance to a complete `ordering`.

        The items after the first `n_ranked` could be in any order: at best they agree with
        `ordering`, and at worst they reverse it (Collas & Irurozki 2021, section 5.2).
        """
        items = Items(self.table["item"])
        complete = items.labels(items.ordering(ordering))
        least = int(distances([self.ordering[: self.n_ranked]], complete)[0])
        free = len(items) - self.n_ranked
        return least, least + free * (free - 1) // 2

    def bootstrap(
        self,
        replicates: int = 1000,
        *,
        seed: int = 0,
        level: float = 0.95,
        cluster: str | tuple[str, str] | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Bootstrap:
        """Apply the rule to resampled voters, and see how far each place moves.

        The arguments are those of `Fit.bootstrap`. Ties in a resample fall at random.
        """
        from rankmix.fitting.bootstrap import BootstrapOptions, bootstrap_rule

        if self._rule is None:
            raise RankmixError(
                f"a consensus by {self.method} has no bootstrap; use borda, kemeny or rra"
            )
        plan = BootstrapOptions(replicates, seed, level, cluster, progress)
        return bootstrap_rule(self._data, self.table["item"], self._rule, plan)

    def _findings(self, shown: int = 30) -> Iterator[object]:
        yield Merged(self, shown)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Consensus):
            return NotImplemented
        names = [own.name for own in fields(self) if not own.name.startswith(("_", "table"))]
        return self.table.equals(other.table) and all(
            getattr(self, name) == getattr(other, name) for name in names
        )

    def __hash__(self) -> int:
        return hash((self.method, self.n_ranked))

    def __repr__(self) -> str:
        facts = [text.ordering(self.table["item"].head(self.n_ranked).to_list())]
        if self.n_ranked < self.table.height:
            facts.append(f"{counted(self.table.height - self.n_ranked, 'item')} unranked")
        if self.cost is not None:
            proof = "optimal" if self.optimal else f"not proven optimal, bound {self.lower_bound:g}"
            facts.append(f"cost {self.cost:g}, {proof}")
        return f"<Consensus by {self.method}: {'; '.join([*facts, *self.notes])}>"

    __str__ = __repr__


@dataclass(frozen=True)
class Merged:
    """A consensus, and how many of its places to tell."""

    consensus: Consensus
    shown: int

    @property
    def _nouns(self) -> Nouns:
        return self.consensus._nouns

"""Each item's totals, in time and memory linear in the lists."""

from __future__ import annotations

from dataclasses import dataclass

from rankmix import _core
from rankmix._base.types import Floats


@dataclass(frozen=True, eq=False)
class Tally:
    """Arrays by code, which add over batches."""

    #: The weight of the rows that list each item.
    listed: Floats
    #: The comparisons that it won, less those that it lost.
    net_wins: Floats

    @classmethod
    def of(cls, batch: _core.Rankings) -> Tally:
        """Count one batch."""
        listed, net_wins, _ = _core.tally(batch).T.copy()
        if not batch.unseen and batch.length_range()[0] < batch.n_items:
            # A list of k gives each of its items n - k more wins, and each other item k losses.
            net_wins += batch.n_items * listed - listed.sum()
        return cls(listed, net_wins)

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.listed + other.listed, self.net_wins + other.net_wins)


def rivals(batch: _core.Rankings) -> Floats:
    """Return, for each item, the weight of the other items in the rows that list it."""
    return _core.tally(batch)[:, 2]

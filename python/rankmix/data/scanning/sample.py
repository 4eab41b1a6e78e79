"""A weighted sample of bounded size that is drawn in one pass, and adds over batches.

This is priority sampling (Duffield, Lund & Thorup 2007). A row of weight w has the priority w/u,
with u uniform. The highest are kept, and each then stands for at least the highest priority that
was dropped, which makes every weighted sum unbiased.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats, Integers
from rankmix.data.construct import Parts
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings, joined, weights_of
from rankmix.data.rows import Rows
from rankmix.data.scanning.pieces import Piece


class Part(NamedTuple):
    """The rows that are kept from one batch, coded by its own items."""

    core: _core.Rankings
    items: Items
    priorities: Floats
    facts: Rows

    def above(self, floor: float) -> Part:
        """Keep the rows whose priority is over `floor`."""
        if floor < 0:
            return self
        kept: Integers = np.flatnonzero(self.priorities > floor)
        core = self.core.take(kept)
        weights = np.maximum(weights_of(core), floor)
        return Part(
            core.with_weights(weights), self.items, self.priorities[kept], self.facts.take(kept)
        )


@dataclass(frozen=True)
class Reservoir:
    """About `size` rows, or all the rows in their order if there are no more than that."""

    size: int
    parts: tuple[Part, ...]
    #: No row of this priority or less can be among the highest `size`.
    floor: float = -1.0

    @classmethod
    def of(cls, batch: Parts, piece: Piece, size: int, total_rows: int | None) -> Reservoir:
        """Sample one batch of a scan."""
        core = batch.core
        share = len(core) / total_rows if total_rows and total_rows > size else 1.0
        draws = piece.draws(len(core))
        whole = Part(core, batch.items, weights_of(core) / (1 - draws), batch.facts)
        # Twice its share is nearly surely enough, and keeps what a worker sends back small.
        quota = min(size, int(2 * share * size) + 64)
        return cls(size, (whole.above(_highest_dropped(whole.priorities, quota)),))

    def __add__(self, other: Reservoir) -> Reservoir:
        added = (part.above(self.floor) for part in other.parts)
        total = Reservoir(self.size, (*self.parts, *(p for p in added if len(p.core))), self.floor)
        is_full = sum(len(part.core) for part in total.parts) > 2 * self.size
        return total._trimmed() if is_full else total

    def _trimmed(self) -> Reservoir:
        priorities = np.concatenate([part.priorities for part in self.parts])
        floor = max(self.floor, _highest_dropped(priorities, self.size))
        parts = (part.above(floor) for part in self.parts)
        return Reservoir(self.size, tuple(part for part in parts if len(part.core)), floor)

    def rankings(self, items: Items) -> Rankings:
        """Join the rows, coded by `items`, with any ids that were read."""
        parts = self._trimmed().parts
        core = joined([part.core.relabel(items.codes_of(part.items), len(items)) for part in parts])
        return Rankings._wrap(core, items, Rows.joined([part.facts for part in parts]))


def _highest_dropped(priorities: Floats, kept: int) -> float:
    dropped = len(priorities) - kept
    return float(np.partition(priorities, dropped - 1)[dropped - 1]) if dropped > 0 else -1.0

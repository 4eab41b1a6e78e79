"""All of a scan's rows in memory, with equal ones merged into a count."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankmix import _core
from rankmix.data.rankings import Rankings, joined, weights_of
from rankmix.data.rows import Grouping, Rows

#: The most cells that the merged rows may have, and the fewest that are worth merging again.
MOST_CELLS, FEWEST_CELLS = 2_000_000, 1_000_000


class TooVariedError(Exception):
    """The distinct rows would not fit. It ends the pass."""


@dataclass(frozen=True)
class MergedRows:
    """Parts with no two equal rows in any. The first holds all that were merged so far."""

    parts: tuple[tuple[_core.Rankings, Rows], ...]

    @classmethod
    def of(cls, unused: tuple[str, ...], batch: Rankings) -> MergedRows:
        """Merge one batch, in which the `unused` roles tell no rows apart."""
        return cls((_merged(batch._core, batch._facts.but(**dict.fromkeys(unused))),))

    def __add__(self, other: MergedRows) -> MergedRows:
        total = MergedRows(self.parts + other.parts)
        first, *later = (core.n_cells for core, _ in total.parts)
        return MergedRows((total.whole(),)) if sum(later) > max(first, FEWEST_CELLS) else total

    def whole(self) -> tuple[_core.Rankings, Rows]:
        """Return the distinct rows, and their facts."""
        cores, facts = zip(*self.parts, strict=True)
        found = _merged(joined(list(cores)), Rows.joined(facts))
        if found[0].n_cells > MOST_CELLS:
            raise TooVariedError
        return found


def _merged(core: _core.Rankings, facts: Rows) -> tuple[_core.Rankings, Rows]:
    distinct, index = core.distinct()
    if facts.frame is None:
        return distinct, facts
    groups = Grouping.of(facts.frame.with_columns(ranking=pl.Series(index)).to_struct())
    weights = np.bincount(groups.index, weights_of(core)).astype(np.float64)
    return core.take(groups.firsts).with_weights(weights), facts.take(groups.firsts)

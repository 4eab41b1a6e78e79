"""Kemeny's rule: the ordering at the least total distance from the data."""

from __future__ import annotations

import numpy as np

from rankmix import _core
from rankmix._types import Data
from rankmix.consensus.result import Consensus
from rankmix.data.rankings import as_source


def kemeny(data: Data) -> Consensus:
    """Find the ordering at the least total Kendall distance from the data."""
    source = as_source(data)
    order, optimal = _core.kemeny_search(source._pairs, None, 20)
    cost = source._pairs.cost(order)
    counts = source._pairs.dense()
    bound = cost if optimal else float(np.minimum(counts, counts.T).sum() / 2)
    return Consensus._of("Kemeny", source, order, {}, cost=cost, lower_bound=bound, optimal=optimal)

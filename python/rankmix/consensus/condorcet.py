"""The item that wins every contest head to head."""

from __future__ import annotations

from rankmix._base.types import Data, Label
from rankmix.data.rankings import as_source


def condorcet_winner(data: Data) -> Label | None:
    """Return the item that more voters put before each other item than after it, or None.

    There is none where majorities go in a circle, or where the best item draws with another. In
    rankings of subsets, two items that never meet draw. Items that nobody lists do not count.

    Examples
    --------
    >>> condorcet_winner([["a", "b", "c"], ["b", "a", "c"], ["c", "b", "a"]])
    'b'
    """
    source = as_source(data)
    code = source._pairs.condorcet_winner()
    return None if code is None else source.items[code]

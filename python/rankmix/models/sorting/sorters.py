"""How often a sorter compares two items, given how far apart it leaves them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np

from rankmix._base import checks
from rankmix._base.types import Floats, Label
from rankmix.data.items import Items
from rankmix.errors import RankmixError

Sorter: TypeAlias = Literal["insertion", "quicksort"]

#: A sweep of MCMC costs n³, and the normaliser of this many items takes about a minute.
MAX_ITEMS = 200


def check_sorter(sorter: Sorter) -> Sorter:
    """Return the name of a known sorter."""
    return checks.choice(sorter, "sorter", ("insertion", "quicksort"))


def check_size(n: int, limit: int, subject: str) -> None:
    """Refuse more than `limit` items. `subject` completes "… takes at most 50 items"."""
    if n > limit:
        raise RankmixError(
            f"{subject} takes at most {limit} items, and there are {n:,}; use Mallows, "
            "GeneralizedMallows or PlackettLuce"
        )


def gap_weight(sorter: Sorter | None, gap: int) -> Fraction:
    """Return the share of initial orders in which two items that end `gap` apart are compared.

    Insertion sort, scanning from the top, compares them if the lower arrives later, or else if it
    arrives first and the upper second of the gap + 1 items that they span. Quicksort does if one of
    them is the first pivot among those items. Babington Smith, with no sorter, compares every pair.
    """
    if sorter == "insertion":
        return Fraction(1, 2) + Fraction(1, gap * (gap + 1))
    return Fraction(2, gap + 1) if sorter == "quicksort" else Fraction(1)


@cache
def gap_weights(sorter: Sorter | None, n: int) -> Floats:
    """Return the weights of the gaps from 1 to `n`."""
    return checks.frozen(np.array([float(gap_weight(sorter, gap)) for gap in range(1, n + 1)]))


def runs(sorter: Sorter | None, n: int) -> float:
    """Return how many runs the model multiplies together: n! for a sorter, and else one.

    Past 100 items, n! changes no score by as much as a float can show, so it stays at 100!.
    """
    return float(math.factorial(min(n, 100))) if sorter else 1.0


def comparison_counts(
    ordering: Iterable[Label],
    sorter: Sorter = "insertion",
    *,
    items: Iterable[Label] | None = None,
) -> np.ndarray[Any, Any]:
    """Count, over all n! initial orders, the comparisons by which a sorter reaches `ordering`.

    This is the matrix D of El Mesaoudi-Paul, Hüllermeier & Busa-Fekete (2018).

    Parameters
    ----------
    ordering : sequence of str or int
        The sorter's output, best first.
    sorter : {"insertion", "quicksort"}
    items : sequence of str or int, optional
        The order of the rows and columns. By default the labels ascend.

    Returns
    -------
    array
        At ``[i, j]``, how often item i was seen to beat item j. It is int64 up to 20 items, and
        holds Python's integers beyond.

    Examples
    --------
    >>> comparison_counts(["b", "a", "c"])
    array([[0, 0, 6],
           [6, 0, 4],
           [0, 0, 0]])
    """
    sorter, ordered = check_sorter(sorter), Items.of(ordering, "ordering")
    n = len(ordered)
    check_size(n, MAX_ITEMS, "comparison_counts")
    index = ordered.sorted()[0] if items is None else Items.of(items)
    places = np.argsort(index.ordering(ordered.labels()))
    counts = [0, *(int(math.factorial(n) * gap_weight(sorter, gap)) for gap in range(1, n))]
    by_gap = np.array(counts, np.int64 if n <= 20 else object)
    matrix: np.ndarray[Any, Any] = by_gap[np.maximum(places - places[:, None], 0)]
    return matrix

"""The six distances by name, and the rankings on which they are defined."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from rankmix._base import checks
from rankmix.data.flat import row_of_cell
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure

Metric = Literal["kendall", "footrule", "spearman", "cayley", "hamming", "ulam"]


class Distance(NamedTuple):
    """What Python needs to know of a distance. Its kernel is in the core."""

    #: Its name in a sentence.
    title: str
    #: The greatest distance between two rankings of n items.
    largest: Callable[[int], int]
    #: Whether it is a sum over the items of a cost that depends on their two places.
    adds_over_items: bool = False


DISTANCES: dict[Metric, Distance] = {
    "kendall": Distance("Kendall's distance", lambda n: n * (n - 1) // 2),
    "footrule": Distance("the footrule", lambda n: n * n // 2, adds_over_items=True),
    "spearman": Distance("Spearman's distance", lambda n: (n**3 - n) // 3, adds_over_items=True),
    "cayley": Distance("Cayley's distance", lambda n: n - 1),
    "hamming": Distance("Hamming's distance", lambda n: n, adds_over_items=True),
    "ulam": Distance("Ulam's distance", lambda n: n - 1),
}


def checked_metric(metric: Metric) -> Metric:
    """Return one of the six names."""
    return checks.choice(metric, "metric", list(DISTANCES))


def require_measurable(data: Rankings, metric: Metric) -> None:
    """Refuse rows that do not say where each item is, unless the distance is Kendall's."""
    if metric == "kendall":
        return
    # One item short, a top-k list still places every item.
    needed = data.n_items - (data.unlisted == "below")
    if data._profile.shortest < needed:
        row = int(np.argmax(data.lengths < needed))
        fault = f"row {row} lists {data.lengths[row]:,} of the {data.n_items:,} items"
    elif (tied := first_tied_row(data)) is not None:
        fault = f"row {tied} has a tie"
    else:
        return
    raise RankmixError(
        f"{DISTANCES[metric].title} needs complete rankings without ties, but {fault}; "
        + cure("{metric} takes top-k lists, ties and subsets", metric="kendall")
    )


def first_tied_row(data: Rankings) -> int | None:
    """Find the first row that ties two items."""
    if not data.has_ties:
        return None
    lengths, ranks = data.lengths, np.asarray(data._core.ranks())
    places = np.arange(len(ranks)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return row_of_cell(data._core.lengths(), int(np.argmax(ranks != places)))

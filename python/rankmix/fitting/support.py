"""What a model accepts. Refusals, their advice and the command's checks all derive from it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from rankmix._base.checks import MAX_ITEMS
from rankmix._base.text import listed
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.distance.metrics import first_tied_row
from rankmix.errors import RankmixError, cure, either

TIES, SUBSETS, TOP_K, SCAN = "ties", "rankings of subsets", "top-k lists", "a scan"
#: What removes each obstacle and leaves the model as it is.
_REMEDIES = {
    TIES: either("data.break_ties(seed=0)", "--break-ties", break_ties=True),
    SUBSETS: cure("{unlisted} if these are top-k lists", unlisted="below"),
    SCAN: either("the rankings in memory, from rankmix.read", "--no-stream", stream=False),
}


@dataclass(frozen=True)
class Support:
    """The data and the options that a model's ``fit`` takes.

    Attributes
    ----------
    top_k, ties, subsets : bool
        Whether it takes lists that stop early, tied items, and ``unlisted="unseen"``.
    scans : bool
        Whether it runs on a `Scan`.
    mixing : bool
        Whether it can be the family of a `Mixture`.
    max_items : int
    options : tuple of str
        Its keyword arguments, besides ``seed``.
    """

    top_k: bool = True
    ties: bool = False
    subsets: bool = False
    scans: bool = False
    mixing: bool = False
    max_items: int = MAX_ITEMS
    options: tuple[str, ...] = ()

    def obstacles(self, data: Source) -> list[str]:
        """Name whatever about the data stands in the way of a fit."""
        is_unseen = data.unlisted == "unseen"
        found = {
            SUBSETS: not self.subsets and data._are_subsets,
            TOP_K: not (self.top_k or is_unseen) and _first_row(TOP_K, data) is not None,
            TIES: not self.ties and data._profile.has_ties,
            SCAN: not self.scans and not isinstance(data, Rankings),
            f"over {self.max_items:,} items": data.n_items > self.max_items,
        }
        return [obstacle for obstacle, is_present in found.items() if is_present]

    def require(self, data: Source, name: str, advice: str = "") -> None:
        """Refuse data that the model `name` cannot take, and advise only what takes all of it."""
        if not (obstacles := self.obstacles(data)):
            return
        row = _first_row(obstacles[0], data) if isinstance(data, Rankings) else None
        where = "" if row is None else f" (as in row {row})"
        advice += "use " + instead(data)
        has_remedy = obstacles[0] in _REMEDIES and not (
            SUBSETS in obstacles and data._is_contests()
        )
        if len(obstacles) == 1 and has_remedy and self.top_k:
            advice += ", or " + _REMEDIES[obstacles[0]]
        raise RankmixError(name + f" cannot take {listed(obstacles, 'or')}{where}; " + advice)

    def require_options(self, given: Iterable[str], name: str) -> None:
        """Refuse a keyword that the model `name` does not have."""
        for option in given:
            if option not in (*self.options, "seed"):
                raise RankmixError(f"{name}.fit has no option {option}=; leave it out")


def models_that(accept: Callable[[Support], bool], flag: str = "model") -> list[str]:
    """Name the models whose support passes a test, the basic families first."""
    from rankmix.models.catalog import CATALOG

    return [
        either(entry.model.__name__, f"--{flag} {name}", **{flag: name})
        for name, entry in sorted(CATALOG.items(), key=lambda named: not named[1].support.mixing)
        if not entry.options and accept(entry.support)
    ]


def instead(data: Source) -> str:
    """Name what takes all of this data: a few models, or else the rules that take anything."""
    names = models_that(lambda support: not support.obstacles(data))[:3]
    return (
        (either("", "rankmix fit ") + listed(names, "or"))
        if names
        else either("borda or kemeny", "rankmix consensus")
    )


def _first_row(obstacle: str, data: Source) -> int | None:
    """Find a row that shows the obstacle. A scan has only its shortest list to show."""
    if not isinstance(data, Rankings):
        return 0 if data._profile.shortest < data.n_items - 1 else None
    if obstacle == TIES:
        return first_tied_row(data)
    lengths = data.lengths
    # One item short, a top-k list orders every pair; an empty one says nothing.
    is_top = (lengths > 0) & (lengths < data.n_items - 1) & (data.weights > 0)
    rows = np.flatnonzero({TOP_K: is_top, SUBSETS: lengths < data.n_items}.get(obstacle, []))
    return int(rows[0]) if len(rows) else None

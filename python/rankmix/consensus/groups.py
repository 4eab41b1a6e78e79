"""A consensus for each group of a frame's rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Floats, Unlisted
from rankmix.consensus.exposure import ratings
from rankmix.consensus.result import Consensus
from rankmix.data import frames
from rankmix.data.grouped import Grouped
from rankmix.data.items import Items
from rankmix.data.nouns import Nouns
from rankmix.data.rankings import Rankings, nest
from rankmix.errors import RankmixError, RowError, either, some, warn

#: The constant of Cormack, Clarke & Büttcher (2009).
RRF_K = 60


def consensus_by(
    frame: Any,
    *,
    by: str | Sequence[str],
    ranking: str,
    method: Literal["borda", "kemeny", "rrf"] = "borda",
    weight: str | Iterable[float] | None = None,
    unlisted: Unlisted | None = None,
    rrf_k: float = RRF_K,
    details: bool = False,
) -> pl.DataFrame:
    """Merge the rankings of each group of rows. A group's items are those that its rows list.

    Parameters
    ----------
    frame : polars, pandas or Arrow table
        A ranking a row.
    by : str or list of str
        The columns that tell the groups apart.
    ranking : str
        A column of lists, best first. Ties are given as to `Rankings.from_lists`.
    method : {"borda", "kemeny", "rrf"}
        Mean place; least total Kendall distance; or reciprocal rank fusion, in which an item
        scores ``1 / (rrf_k + place)`` in each list that names it. Equal items go by label.
        With ``unlisted="unseen"``, neither Borda's rule nor fusion rewards being shown often.
    weight, unlisted
        As in `Rankings.from_lists`.
    details : bool
        Add ``score``, a list beside the consensus, and for subsets `borda`'s ``rating``; for
        Kemeny, ``cost`` and ``optimal``. Without it, a Kemeny ordering that is not proven the best
        gives a warning.

    Returns
    -------
    polars.DataFrame
        The `by` columns and ``consensus``, with the groups in order of first appearance.

    Examples
    --------
    >>> frame = pl.DataFrame({"q": [1, 1, 2], "r": [["a", "b", "c"], ["b", "c"], ["y", "x"]]})
    >>> consensus_by(frame, by="q", ranking="r").rows()
    [(1, ['b', 'a', 'c']), (2, ['y', 'x'])]
    """
    checks.choice(method, "method", ("borda", "kemeny", "rrf"))
    offset = checks.number(rrf_k, "rrf_k", 0.0, 1e6)
    groups = Grouped(frames.to_frame(frame), by, "by", ranking, weight, unlisted)
    totals = np.add.reduceat(groups.weights[groups.rows], groups.starts)
    if not totals.all():
        raise RowError(
            int(groups.first_rows[np.argmin(totals)]),
            "starts a group whose weights are all 0; give one a positive weight, or drop the group",
        )
    cells, figures, optimal = groups.core.consensus(groups.weights, method, offset)
    rated = None
    if groups.unseen and method == "borda" and len(cells):
        cells, figures, rated = _by_ratings(groups, totals / groups.sizes)
    columns = [groups.orderings(cells)]
    if details and method == "kemeny":
        columns += [pl.Series("cost", figures), pl.Series("optimal", optimal)]
    elif details:
        columns.append(nest(pl.Series(figures), groups.n_items).alias("score"))
        if rated is not None:
            columns.append(nest(pl.Series(rated), groups.n_items).alias("rating"))
    elif not optimal.all():
        warn(
            f"the orderings of {(~optimal).sum():,} of {len(optimal):,} groups come from local "
            "search, and are not proven the best"
            + either("; details=True says which, and rankmix.kemeny can prove one group's", "")
        )
    if taken := [column.name for column in columns if column.name in groups.keys.columns]:
        raise RankmixError(f"by holds {some(taken)}, a column of the result; rename it")
    return groups.keys.with_columns(columns)


def _by_ratings(groups: Grouped, row_weights: Floats) -> tuple[Codes, Floats, Floats]:
    """Order each group's items as `borda` does subsets. Return their cells, scores and ratings."""
    lists, cells = groups.core.lists(groups.n_items.astype(np.uint32))
    weighted = lists.with_weights(groups.weights[groups.rows])
    data = Rankings._wrap(weighted, Items(pl.int_range(len(cells), eager=True)))
    sets = np.repeat(np.arange(len(groups.sizes)), groups.n_items)
    rated = ratings(data, sets, row_weights)
    order = np.lexsort([-rated, data._tally.listed == 0, sets])
    return cells[order], data._tally.net_wins[order], rated[order]


def reciprocal_rank_fusion(data: Rankings) -> Consensus:
    """Fuse all the rows as one group. An item that nobody lists scores 0."""
    core, codes = data._core, data._core.codes()
    rows, sizes = np.arange(len(data), dtype=np.uint32), np.array([len(data)], np.uint32)
    group = _core.Groups(
        codes.astype(np.int64), core.lengths(), core.ranks(), rows, sizes, core.unseen
    )
    cells, figures, _ = group.consensus(data.weights, "rrf", RRF_K)
    listed, scores = codes[cells], np.zeros(data.n_items)
    scores[listed] = figures
    order = np.append(listed, np.setdiff1d(np.arange(data.n_items, dtype=np.uint32), listed))
    return Consensus._of("Reciprocal rank fusion", data, order, {"score": scores})


@dataclass(frozen=True)
class MergedTasks:
    """The result of `consensus_by`, as a finding, and how many of its rows to tell."""

    method: str
    table: pl.DataFrame
    notes: Sequence[str]
    shown: int
    _nouns: Nouns

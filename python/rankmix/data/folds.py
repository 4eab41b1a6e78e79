"""Splitting voters, not rows, into folds for cross-validation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Floats, Integers, Mask
from rankmix.data.rankings import Rankings, nest
from rankmix.data.rows import Grouping
from rankmix.data.units import Clusters, is_evidence, unit_of
from rankmix.errors import RankmixError

#: numpy deals out no more voters than this exactly. Beyond it, folds differ in size by chance.
MAX_DEALT = 10**9 - 1
#: Beyond this many voters a ranking, chance makes no difference to a fold's share.
MAX_DRAWN = 2.0**53


class Fold(NamedTuple):
    """The voters to fit to, and the others."""

    training: Rankings
    held_out: Rankings


def split(data: Rankings, folds: int, seed: int) -> Iterator[Fold]:
    """Deal the voters into `folds` folds of equal size, at random, each with all their rows.

    Where no voter has several rows, or there are too few voters, a task's rows stay together.
    """
    unit = unit_of(data, fewest=folds)
    if unit == "row" and not data.is_survey:
        return _split_counts(data, folds, seed)
    units = Clusters.by(data, unit)
    _require_enough(units.count if len(units.rows) else 0, folds)
    fold_of = np.random.default_rng(seed).permutation(units.count)[units.unit_of] % folds

    def rows_where(is_kept: Mask) -> Rankings:
        return units.rows._take(np.flatnonzero(is_kept))

    return (Fold(rows_where(fold_of != k), rows_where(fold_of == k)) for k in range(folds))


def held_units(data: Rankings, fold: Fold, folds: int) -> Integers | None:
    """Return the unit from 0 of each row that `split` held out, unless its weight counts units."""
    unit, rows = unit_of(data, fewest=folds), fold.held_out
    ids = {"voter": rows._voters, "task": rows.tasks}.get(unit)
    if ids is not None:
        return Grouping.of(ids).index
    return np.arange(len(rows)) if data.is_survey else None


def _require_enough(voters: float, folds: int) -> None:
    if voters < folds:
        raise RankmixError(
            f"folds is {folds:,}, but the voters who order any pair of items number {voters:,.0f}; "
            "give at least 2 folds, and at least as many voters"
        )


def _split_counts(data: Rankings, folds: int, seed: int) -> Iterator[Fold]:
    """Split rows whose weights count voters.

    Equal rankings are merged and sorted first, so neither the order of the rows nor the choice
    between weight 2 and two rows changes the split. What is left of a weight after its whole
    voters stays together.
    """
    core, row_of = data._core.distinct()
    table = contents(core)
    ascending = table.with_row_index("row").sort(table.columns, maintain_order=True)
    order = ascending["row"].to_numpy().astype(np.int64)
    core, row_of = core.take(order), np.argsort(order)[row_of]
    parts, wholes = np.modf(data.weights * is_evidence(data))
    counts = np.bincount(row_of, wholes, len(core)).astype(np.float64)
    _require_enough(counts.sum() + np.count_nonzero(parts), folds)
    _core.ensure_memory(16.0 * folds * len(core), f"splitting the voters into {folds:,} folds")
    rng = np.random.default_rng(seed)
    held = deal(counts, folds, rng)
    rows = np.flatnonzero(parts)
    rows = rng.permutation(rows[np.lexsort([parts[rows], row_of[rows]])])
    np.add.at(held, (folds - 1 - np.arange(len(rows)) % folds, row_of[rows]), parts[rows])

    def voters_with(weights: Floats) -> Rankings:
        kept = np.flatnonzero(weights).astype(np.int64)
        return Rankings._wrap(core.take(kept).with_weights(weights[kept]), data._items)

    return (
        Fold(voters_with(held[:fold].sum(0) + held[fold + 1 :].sum(0)), voters_with(held[fold]))
        for fold in range(folds)
    )


def deal(counts: Floats, folds: int, rng: np.random.Generator) -> Floats:
    """Return each fold's share of whole `counts`. The first folds take the odd voters."""
    total = counts.sum()
    if total > MAX_DEALT:
        drawn = np.minimum(counts, MAX_DRAWN)
        shares = rng.multinomial(drawn.astype(np.int64), np.full(folds, 1 / folds)).T
        return shares + (counts - drawn) / folds
    left, held = counts.astype(np.int64), np.empty((folds, len(counts)))
    for fold in range(folds):
        size = int(total) // folds + (fold < total % folds)
        held[fold] = share = rng.multivariate_hypergeometric(left, size)
        left -= share
    return held


def contents(rows: _core.Rankings) -> pl.DataFrame:
    """Return each row's ``codes``, and with ties its ``ranks``, as lists."""
    lengths, ranks = rows.lengths().astype(np.int64), rows.ranks()
    columns = {"codes": rows.codes()} | ({} if ranks is None else {"ranks": ranks})
    return pl.DataFrame({name: nest(pl.Series(flat), lengths) for name, flat in columns.items()})


def empirical_log_probs(data: Rankings) -> Floats:
    """Return the log of the share of each row's ranking among the rows of its shape.

    Models take a row's length, its ties and, for a subset, the items shown as given.
    """
    distinct, row_of = data._core.select_features([]).distinct()
    table, codes, weights = contents(distinct), pl.col("codes"), np.asarray(distinct.weights())
    shown = codes.list.sort() if data.unlisted == "unseen" else codes.list.len()
    shapes = table.with_columns(shown).with_row_index("row")
    groups: Integers = shapes.select(pl.col("row").min().over(table.columns)).to_series().to_numpy()
    shares: Floats = np.log(weights) - np.log(np.bincount(groups, weights)[groups])
    return shares[row_of]

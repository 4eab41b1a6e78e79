"""The one place that merges, resamples and splits rows, by the units that are independent."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Floats, Integers
from rankmix.data.rankings import Rankings, nest, subsample
from rankmix.data.source import Source
from rankmix.errors import RankmixError

#: numpy deals out no more voters than this exactly. Beyond it, folds differ in size by chance.
MAX_DEALT = 10**9 - 1
#: Beyond this many voters a ranking, chance makes no difference to a fold's share.
MAX_DRAWN = 2.0**53


def informative_distinct(rows: _core.Rankings) -> _core.Rankings:
    """Return each informative ranking once, so that row order and repeats change nothing."""
    distinct, _ = rows.distinct()
    return distinct.take(
        np.flatnonzero(distinct.informative() & (np.asarray(distinct.weights()) > 0))
    )


def counted_once(data: Source, draws: int, seed: int) -> Rankings:
    """Subsample, counting each draw as one voter, so that it looks no surer than it is."""
    sample = data._subsample(draws, seed)
    total = sample._core.total_weight
    if sample is data or total <= draws:
        return sample
    return sample._with(sample._core.with_weights(sample.weights * (draws / total)))


def one_row_a_voter(data: Source, limit: int, seed: int) -> Rankings:
    """Return the informative voters unweighted, a row each; or a subsample of `limit` of them."""
    rows = informative_distinct(data._subsample(20 * limit, seed)._core)
    count = min(max(round(rows.total_weight), 2), limit)
    drawn = subsample(rows, count, seed)
    repeats = np.rint(np.asarray(drawn.weights()) / drawn.total_weight * count).astype(np.int64)
    voters = drawn.take(np.repeat(np.arange(len(drawn)), repeats)).with_weights(None)
    return Rankings._wrap(voters, data._items)


@dataclass(frozen=True)
class Units:
    """Informative rows, and which of them stand or fall together: a voter's, or a task's.

    Where each voter has one row, equal rows are merged, and a row of weight 2 is two units.
    """

    rows: Rankings
    #: Each row's unit from 0, or None if the rows are merged.
    unit_of: Integers | None = None

    @classmethod
    def of(cls, data: Rankings, ids: pl.Series | None = None) -> Units:
        """Take as a unit the rows that share one of `ids`, or without them each voter of a row."""
        if ids is None:
            return cls(Rankings._wrap(informative_distinct(data._core), data._items))
        kept = np.flatnonzero(data._core.informative() & (data.weights > 0))
        return cls(data.take(kept), ids.gather(kept).rank("dense").to_numpy().astype(np.int64) - 1)

    @cached_property
    def count(self) -> int:
        """How many units there are."""
        if self.unit_of is not None:
            return int(self.unit_of.max()) + 1
        if not 1 <= round(total := self.rows._core.total_weight) < 2**63:
            raise RankmixError(
                f"the weights of the rows that rank anything sum to {total:g}, but the bootstrap "
                "draws that many voters; scale them to sum to the number of voters"
            )
        return round(total)

    def resample(self, rng: np.random.Generator) -> Rankings:
        """Draw as many units as there are, with replacement. The rows keep their ids."""
        weights = self.rows.weights
        if self.unit_of is None:
            weights = rng.multinomial(self.count, weights / weights.sum()).astype(np.float64)
        else:
            drawn = rng.multinomial(self.count, np.full(self.count, 1 / self.count))
            weights = weights * drawn[self.unit_of]
        return self.rows._with(self.rows._core.with_weights(weights))


class Fold(NamedTuple):
    """The voters to fit to, and the others."""

    training: Rankings
    held_out: Rankings


def split(data: Rankings, folds: int, seed: int) -> Iterator[Fold]:
    """Deal the voters who order some pair into `folds` folds of equal size, at random.

    Equal rankings are merged and sorted first, so neither the order of the rows nor the choice
    between weight 2 and two rows changes the split. What is left of a weight after its whole
    voters stays together.
    """
    core, row_of = data._core.distinct()
    table = contents(core)
    order = table.with_row_index("row").sort(table.columns)["row"].to_numpy().astype(np.int64)
    core, row_of = core.take(order), np.argsort(order)[row_of]
    parts, wholes = np.modf(data.weights * data._core.informative())
    counts = np.bincount(row_of, wholes, len(core)).astype(np.float64)
    if (voters := counts.sum() + np.count_nonzero(parts)) < folds:
        raise RankmixError(
            f"folds is {folds:,}, but the voters who order any pair of items number {voters:,.0f}; "
            "give at least 2 folds, and at least as many voters"
        )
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
    """Return the log of each distinct row's share among the rows of its shape.

    Models take a row's length, its ties and, for a subset, the items shown as given.
    """
    table, codes = contents(data._core), pl.col("codes")
    shown = codes.list.sort() if data.unlisted == "unseen" else codes.list.len()
    shapes = table.with_columns(shown).with_row_index("row")
    groups: Integers = shapes.select(pl.col("row").min().over(table.columns)).to_series().to_numpy()
    return np.log(data.weights) - np.log(np.bincount(groups, data.weights)[groups])

"""The one place that merges and resamples rows, by the units that are independent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, cast

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.notes import Note
from rankmix._base.types import Integers, Mask
from rankmix.data.rankings import Rankings, systematic_draws
from rankmix.data.rows import Grouping
from rankmix.data.source import Source
from rankmix.errors import RankmixError, cure

Unit: TypeAlias = Literal["row", "voter", "task"]

#: With fewer units than this, resamples are too much alike for a stated level to hold.
FEW_UNITS = 20


def unit_of(data: Source, cluster: object = None, fewest: int = FEW_UNITS) -> Unit:
    """Check a choice of unit. None takes voters, else tasks, if they repeat and are not few."""
    if cluster is None:
        units: tuple[Literal["voter", "task"], ...] = ("voter", "task")
        counts = ((unit, *data._ids(unit)) for unit in units)
        return next((unit for unit, count, repeats in counts if repeats and count >= fewest), "row")
    chosen = cast("Unit", checks.choice(cluster, "cluster", ("row", "voter", "task")))
    if chosen != "row" and (count := data._ids(chosen)[0]) < 2:
        found = f"only one {chosen}" if count else f"no {chosen} ids"
        naming = "" if count else cure(f"name their column with {{{chosen}}}, or ")
        raise RankmixError(
            cure("{cluster} ", cluster=chosen)
            + f"needs several {chosen}s, but the data has {found}; "
            + naming
            + cure("pass {cluster}", cluster="row")
        )
    return chosen


def informative_distinct(rows: _core.Rankings) -> _core.Rankings:
    """Return each informative ranking once, so that row order and repeats change nothing."""
    distinct, _ = rows.distinct()
    return distinct.take(
        np.flatnonzero(distinct.informative() & (np.asarray(distinct.weights()) > 0))
    )


def is_evidence(data: Rankings) -> Mask:
    """Mark the rows that weigh anything and order a pair, or tie one, as a drawn contest does."""
    return (data._core.informative() | (data._core.lengths() > 1)) & (data.weights > 0)


def counted_once(data: Source, draws: int, seed: int) -> Rankings:
    """Subsample, counting each draw as one voter, so that it looks no surer than it is."""
    sample = data._subsample(draws, seed)
    total = sample._core.total_weight
    if sample is data or total <= draws:
        return sample
    return sample._weighted(sample.weights * (draws / total))


def in_memory(data: Any) -> tuple[Rankings, list[str]]:
    """Return rankings as they are, or a scan's sample with its ids; and a note if it is a part."""
    sample = data if isinstance(data, Rankings) else data._sample_with_ids
    if len(sample) == len(data):
        return sample, []
    note = Note("sample-of-scan", sample=len(sample), rows=len(data))
    scale = min(len(sample) / sample._core.total_weight, 1.0)
    return sample._weighted(sample.weights * scale), [note]


def one_row_a_voter(data: Source, limit: int, seed: int) -> Rankings:
    """Return the informative voters unweighted, a row each; or a subsample of `limit` of them."""
    rows = informative_distinct(data._subsample(20 * limit, seed)._core)
    return unweighted(Rankings._wrap(rows, data._items), limit, seed)


def unweighted(data: Rankings, limit: int, seed: int) -> Rankings:
    """Repeat each row as often as it counts, or in proportion if that would be over `limit`."""
    count = min(max(round(data._core.total_weight), 2), limit)
    return data._take(systematic_draws(data._core, count, seed))._weighted(None)


@dataclass(frozen=True)
class Clusters:
    """The rows that are evidence, and which stand or fall together: a voter's, or a task's."""

    rows: Rankings
    #: Each row's unit from 0. Without it, a row of weight 2 is two units.
    unit_of: Integers | None = None

    @classmethod
    def of(cls, data: Rankings, ids: pl.Series | None = None) -> Clusters:
        """Take as a unit the rows that share one of `ids`. Without them, merge equal rows."""
        if ids is None:
            return cls(_evidence(Rankings._wrap(data._core.distinct()[0], data._items)))
        return cls(_evidence(data), Grouping.of(ids.filter(is_evidence(data))).index)

    @classmethod
    def by(cls, data: Rankings, cluster: object = None) -> Clusters:
        """Take the units that `unit_of` names. A survey's row is one, whatever its weight."""
        unit, has_repeats = unit_of(data, cluster), data._facts.by_voter is not None
        if unit == "task" or (unit == "voter" and has_repeats):
            return cls.of(data, data.tasks if unit == "task" else data._voters)
        if data.is_survey:
            rows = _evidence(data)
            return cls(rows, np.arange(len(rows)))
        # A mixture needs to know whose each row is, whatever is resampled.
        return cls(_evidence(data)) if has_repeats else cls.of(data)

    @cached_property
    def count(self) -> int:
        """How many units there are."""
        if not len(self.rows):
            raise RankmixError("no row compares any two items, so there is nothing to resample")
        if self.unit_of is not None:
            return int(self.unit_of.max()) + 1
        if not 1 <= round(total := self.rows._core.total_weight) < 2**63:
            raise RankmixError(
                f"the weights of the rows that rank anything sum to {total:g}, but the bootstrap "
                "draws that many voters; scale them to sum to the number of voters, or "
                + cure("pass them as {survey_weight}")
            )
        return round(total)

    @property
    def effective_count(self) -> float:
        """How many units of equal weight would be as informative: Kish's size."""
        if self.unit_of is None:
            return self.count
        weights = np.bincount(self.unit_of, self.rows.weights)
        return float(1 / np.square(weights / weights.sum()).sum())

    def resample(self, rng: np.random.Generator) -> Rankings:
        """Draw as many units as there are, with replacement. The rows keep their ids."""
        weights = self.rows.weights
        if self.unit_of is not None:
            drawn = rng.multinomial(self.count, np.full(self.count, 1 / self.count))
            return self.rows._weighted(weights * drawn[self.unit_of])
        if (rows := self._row_of_unit) is None:
            drawn = rng.multinomial(self.count, weights / weights.sum())
        else:
            drawn = np.bincount(rows[rng.integers(self.count, size=self.count)], None, len(weights))
        return self.rows._weighted(drawn.astype(np.float64))

    @cached_property
    def _row_of_unit(self) -> Integers | None:
        """Where many rows count a few voters each, drawing those beats a binomial a row."""
        weights = self.rows.weights
        if len(weights) <= 1_000 or self.count > 8 * len(weights) or (weights % 1).any():
            return None
        return np.repeat(np.arange(len(weights)), weights.astype(np.int64))


def _evidence(data: Rankings) -> Rankings:
    is_kept = is_evidence(data)
    return data if is_kept.all() else data._take(np.flatnonzero(is_kept))

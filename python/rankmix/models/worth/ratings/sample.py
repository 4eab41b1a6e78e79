"""The rows as the model takes them: those that say something, with their voters and tasks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Array, Codes, Floats, Integers
from rankmix.data.rankings import Rankings, weights_of
from rankmix.data.rows import Grouping, Rows
from rankmix.data.units import is_evidence
from rankmix.models.worth.ratings.teams import Teams

#: Doubt blurs a choice among k items as it does a pair, with (2/k) to this power of its variance.
#: Theory gives 1 for a small doubt and about a half for a great one. This best suits simulations.
DILUTION = 0.4
#: Repeats are not independent if this many meetings, and this share of all, end one way several
#: times, and under this share of the repeated ones end two ways.
REPEATED, COMMON, CONTRADICTED = 10, 0.02, 0.2
#: Past this many rows, the voters are swept several times, each for a share of the tasks.
CACHED, SWEEPS = 250_000, 4
NO_EVIDENCE = "no row compares any two items; give at least one that does"


def distinct(keys: Integers) -> tuple[Integers, Integers]:
    """Return the distinct keys, which are not negative, and each key's index among them."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_used = np.bincount(keys) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[keys]


@dataclass(frozen=True, eq=False)
class Units:
    """The voters of the rows, or their tasks."""

    #: Each row's unit, from 0.
    index: Integers
    #: How many people each unit stands for.
    copies: Floats

    @classmethod
    def of(cls, groups: Integers, weights: Floats | None = None) -> Units:
        """Take the groups that have rows. Each stands for the weight of its first row, or for 1."""
        own, index = distinct(groups)
        copies = np.ones(len(own))
        if weights is not None:
            copies[index[::-1]] = weights[::-1]
        return cls(index, copies)

    def __len__(self) -> int:
        return len(self.copies)


@dataclass(frozen=True, eq=False)
class Sample:
    """A *cell* is one item of a row's choice set."""

    data: Rankings
    rows: _core.Rankings
    #: The data's rows that say something: by voter, which keeps their parameters in the cache.
    kept: Integers
    #: For each row of the data, its row here, or −1.
    row_of: Integers
    voters: Units
    tasks: Units | None
    teams: Teams | None
    #: The factor on the data's weights.
    discount: float

    @classmethod
    def of(
        cls,
        data: Rankings,
        features: tuple[str, ...],
        teams: Teams | None = None,
        *,
        apart: bool = False,
        discount: float | None = None,
    ) -> Sample:
        """Keep these features. Equal rows are merged, unless something else tells them apart.

        Dated rows' weights may be taken for their importance, unless a `discount` is given.
        """
        kept, row_of = np.flatnonzero(is_evidence(data)), np.full(len(data), -1)
        by_voter, by_task = data._facts.by_voter, data._facts.by_task
        is_plain = teams is None and data.times is None and data._facts["margin"] is None
        data = data if teams is None else teams.players
        rows = data._core.select_features(list(features))
        if by_voter is not None:
            keys = by_voter.index
            if by_task is not None and len(kept) > CACHED:
                keys = by_task.index * SWEEPS // by_task.size << 32 | keys
            kept = kept[np.argsort(keys[kept], kind="stable")]
        if by_voter is not None or len(kept) < len(data):
            rows = rows.take(kept)
        row_of[kept] = np.arange(len(kept))
        if not apart and by_voter is None and by_task is None and is_plain:
            rows, row_of[kept] = rows.distinct()
        if discount is None:
            is_dated = data.times is not None and not data.is_survey
            discount = discount_of(rows, data._facts.take(kept)) if is_dated else 1.0
        weights = weights_of(rows := scaled(rows, discount))
        if by_voter is None:
            voters = Units(np.arange(len(rows)), weights)
        else:
            voters = Units.of(by_voter.index[kept], weights if data.is_survey else None)
        tasks = None if by_task is None else Units.of(by_task.index[kept])
        return cls(data, rows, kept, row_of, voters, tasks, teams, discount)

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight."""
        return weights_of(self.rows)

    @cached_property
    def widths(self) -> Integers:
        """The size of each row's choice set."""
        return _widths(self.rows)

    @cached_property
    def dilution(self) -> Floats | float:
        """The share of the doubt that blurs each contest: a mean over its choices."""
        lengths, widths = self.contests.lengths(), _widths(self.contests)
        if widths.max() <= 2:
            return 1.0
        sizes = np.arange(widths.max() + 1).clip(1)
        sums = np.cumsum((1 - 1 / sizes) * [(2 / sizes) ** DILUTION, sizes**0], axis=1)
        return np.asarray(np.divide(*(sums[:, widths] - sums[:, widths - lengths] + 1e-300)))

    @cached_property
    def typical_choices(self) -> float:
        """How many choices were made by the voter behind a typical choice."""
        stages = np.minimum(self.rows.lengths(), self.widths - 1) * self.weights
        totals = np.bincount(self.voters.index, stages)
        return float(np.average(totals / self.voters.copies, weights=totals))

    @cached_property
    def item(self) -> Codes:
        """Each cell's item."""
        return _core.choice_sets(self.rows)

    @cached_property
    def contests(self) -> _core.Rankings:
        """The rows that the likelihood scores. With teams, `rows` are those of their players."""
        if self.teams is None:
            return self.rows
        return scaled(self.teams.data._core.take(self.kept), self.discount)

    @cached_property
    def backward(self) -> tuple[_core.Rankings, Integers]:
        """The contests from their last place up, and the cell that each of their cells is."""
        rows, lengths = self.contests, self.contests.lengths().astype(np.int64)
        cells = np.repeat(2 * np.cumsum(lengths) - lengths - 1, lengths) - np.arange(rows.n_cells)
        keys = None if (ranks := rows.ranks()) is None else -1.0 * ranks[cells]
        turned = rows.n_items, rows.codes()[cells], rows.lengths(), keys, rows.weights()
        return _core.Rankings(*turned, rows.unseen), cells

    def per_cell(self, values: Floats | Integers) -> np.ndarray:
        """Repeat each row's value for its cells."""
        return np.repeat(values, self.widths)

    def unit_of(self, groups: Grouping, units: Units) -> Integers:
        """Return the unit of each group of the data's rows, or −1 if none of them says anything."""
        found = np.full(groups.size, -1)
        found[groups.index[self.kept]] = units.index[self.row_of[self.kept]]
        return found


def rivals(rows: _core.Rankings) -> Array:
    """Return a key for each row, which is equal where the rows list the same items."""
    keys = np.random.default_rng(0).integers(2**63, size=rows.n_items, dtype=np.uint64)
    return _core.set_keys(rows, keys)


def _widths(rows: _core.Rankings) -> Integers:
    lengths = rows.lengths().astype(np.int64)
    return lengths if rows.unseen else np.full_like(lengths, rows.n_items)


def scaled(rows: _core.Rankings, factor: float) -> _core.Rankings:
    """Multiply the rows' weights."""
    return rows if factor == 1 else rows.with_weights(factor * weights_of(rows))


def meetings(rows: _core.Rankings, facts: Rows) -> pl.DataFrame:
    """Return each row's time and a key for its rivals. Top-k lists all choose among the same."""
    keys = rivals(rows) if rows.unseen else np.zeros(len(rows))
    return pl.DataFrame({"time": facts["time"], "rivals": keys})


def discount_of(rows: _core.Rankings, facts: Rows) -> float:
    """Return 1 if dated results were truly repeated, and else scale their weights to Kish's size.

    Rivals who met several times at once would not always get the same result. Taken for repeats, a
    match's importance would show the worths swinging wildly.
    """
    ids = {name: own for name in ("voter", "task", "margin") if (own := facts[name]) is not None}
    table = meetings(rows, facts)
    # Only a row that weighs over 1, or whose meeting is not its own, can be a repeat.
    count = table.hash_rows().n_unique()
    if len(rows) - count + (weights_of(rows) > 1).sum() < COMMON * count:
        return 1.0
    table = table.with_columns(result=rows.distinct()[1], w=weights_of(rows), **ids)
    results = table.group_by(pl.exclude("w")).agg(pl.sum("w"))
    met = results.group_by("time", "rivals").agg(pl.col("result").n_unique(), pl.max("w"))
    is_mixed = met["result"].to_numpy() > 1
    mixed, alike = is_mixed.sum(), (~is_mixed & (met["w"].to_numpy() > 1)).sum()
    if alike < max(REPEATED, COMMON * len(met)) or mixed >= CONTRADICTED * (mixed + alike):
        return 1.0
    weights = results["w"].sort().to_numpy()
    return min(float(weights.sum() / np.square(weights).sum()), 1.0)

"""The rows as the model takes them: those that say something, with their voters and tasks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats, Integers
from rankmix.data.rankings import Rankings, weights_of
from rankmix.data.rows import Grouping
from rankmix.data.units import is_evidence
from rankmix.models.worth.ratings.teams import Teams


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
    #: The data's rows that say something: by voter, which keeps a voter's parameters in the cache.
    kept: Integers
    #: For each row of the data, its row here, or −1.
    row_of: Integers
    voters: Units
    tasks: Units | None
    teams: Teams | None

    @classmethod
    def of(
        cls,
        data: Rankings,
        features: tuple[str, ...],
        teams: Teams | None = None,
        *,
        apart: bool = False,
    ) -> Sample:
        """Keep these features. Equal rows are merged, unless something else tells them apart."""
        kept, row_of = np.flatnonzero(is_evidence(data)), np.full(len(data), -1)
        by_voter, by_task = data._facts.by_voter, data._facts.by_task
        is_plain = teams is None and data.times is None and data._facts["margin"] is None
        data = data if teams is None else teams.players
        rows = data._core.select_features(list(features))
        if by_voter is not None:
            kept = kept[np.argsort(by_voter.index[kept], kind="stable")]
        if by_voter is not None or len(kept) < len(data):
            rows = rows.take(kept)
        row_of[kept] = np.arange(len(kept))
        if not apart and by_voter is None and by_task is None and is_plain:
            rows, row_of[kept] = rows.distinct()
        weights = weights_of(rows)
        if by_voter is None:
            voters = Units(np.arange(len(rows)), weights)
        else:
            voters = Units.of(by_voter.index[kept], weights if data.is_survey else None)
        tasks = None if by_task is None else Units.of(by_task.index[kept])
        return cls(data, rows, kept, row_of, voters, tasks, teams)

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight."""
        return weights_of(self.rows)

    @cached_property
    def widths(self) -> Integers:
        """The size of each row's choice set."""
        lengths = self.rows.lengths().astype(np.int64)
        return lengths if self.rows.unseen else np.full_like(lengths, self.rows.n_items)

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
        return self.teams.data._core.take(self.kept)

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

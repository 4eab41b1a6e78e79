"""The gradient of all a scan's rows, where only an outline of them is in memory.

Each step takes its curvature from the outline, and its gradient from a pass over the scan. So the
search ends where that of all the rows would (Jordan, Lee & Yang 2019). The blur is left out of both
the pass and the outline's part in it: it is slight in rows that are so many as to be thinned.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.notes import Note
from rankmix._base.types import Array, Floats, Integers
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.data.scanning.ids import hashed
from rankmix.errors import RankmixError
from rankmix.models.worth.ratings.likelihood import Likelihood, PooledLikelihood
from rankmix.models.worth.ratings.outline import Outline, Plan
from rankmix.models.worth.ratings.result import Ratings
from rankmix.models.worth.ratings.sample import Sample, Units, scaled
from rankmix.models.worth.ratings.teams import Teams

#: The cells that are scored at a time.
CELLS = 2**18

Sums = Callable[[Likelihood], Floats]


@dataclass(frozen=True, eq=False)
class Roll:
    """The outline's voters or tasks: the hashes of their ids, ascending, and the unit of each."""

    hashes: Array
    index: Integers
    size: int

    @classmethod
    def of(cls, ids: pl.Series, units: Units) -> Roll:
        """Take the id of each row of a sample."""
        hashes, firsts = np.unique(hashed(ids), return_index=True)
        return cls(hashes, units.index[firsts], len(units))

    def units(self, ids: pl.Series) -> Units:
        """Find the units of other rows."""
        at = np.searchsorted(self.hashes[:-1], hashes := hashed(ids))
        if (self.hashes[at] != hashes).any():
            raise RankmixError("its rows changed during the scan; scan it anew")
        return Units(self.index[at], np.ones(self.size))


@dataclass(frozen=True, eq=False)
class Scorer:
    """What a worker needs to score any rows in the outline's parameters. It holds no rows."""

    plan: Plan
    unseen: bool
    rolls: dict[str, Roll]
    #: The separator in teams, and the players.
    teams: tuple[str, Items] | None
    discount: float

    def sums(self, model: partial[Likelihood], of: Sums, batch: Rankings) -> Floats:
        """Add up what is summed `of` the likelihood of some rows."""
        rows = self.plan.evidence(batch._with(batch._core.with_unseen(self.unseen)))
        named, total = np.arange(len(rows)), np.zeros(1)
        if "voter" in self.rolls:
            # A row with no voter has parameters of its own, so the outline has it as it is.
            named = named[rows.voters.is_not_null().to_numpy()]
        is_narrow = self.unseen or model.func is PooledLikelihood
        step = CELLS // (rows.lengths.max(initial=1) if is_narrow else rows.n_items) + 1
        for start in range(0, len(named), step):
            sample = self._sample(rows._take(named[start : start + step]), model)
            terms = [term.on(sample) for term in model.keywords["terms"]]
            total = total + of(model(sample, terms=terms))
        return total

    def _sample(self, rows: Rankings, model: partial[Likelihood]) -> Sample:
        teams, facts, own = None, rows._facts, np.arange(len(rows))
        if self.teams is not None:
            teams = Teams.of(rows, self.teams[0])
            teams = replace(teams, players=(rows := teams.players._aligned(self.teams[1])))
        units: Any = {role: roll.units(facts.columns[role]) for role, roll in self.rolls.items()}
        core = rows._core.select_features(list(model.keywords["law"].features))
        voters = units.get("voter", Units(own, rows.weights * self.discount))
        core = scaled(core, self.discount)
        return Sample(rows, core, own, own, voters, units.get("task"), teams, self.discount)


@dataclass(frozen=True, eq=False)
class Rest:
    """The rows of a scan that an outline leaves out."""

    outline: Outline
    scorer: Scorer

    @classmethod
    def of(cls, outline: Outline, sample: Sample) -> Rest:
        """Take the sample that was made of the outline's rows."""
        facts, teams, rolls = sample.data._facts, sample.teams, {}
        voters = None if facts.by_voter is None else sample.voters
        for role, units in ("voter", voters), ("task", sample.tasks):
            if units is not None:
                rolls[role] = Roll.of(facts.columns[role].gather(sample.kept), units)
        players = None if teams is None else (teams.separator, teams.players._items)
        unseen = outline.rows._core.unseen
        return cls(outline, Scorer(outline.plan, unseen, rolls, players, sample.discount))

    def __call__(self, likelihood: Likelihood, of: Sums) -> Floats:
        """Return what a sum over the scan's rows has over that of the outline's."""
        sums = partial(self.scorer.sums, likelihood.without_rows(), of)
        return np.asarray(self.outline.scan._fold_rows(sums) - sums(self.outline.rows))


def of_scan(ratings: Ratings, outline: Outline) -> Ratings:
    """Replace what the ratings say of the outline's rows by what is true of the scan's."""
    scan, units = outline.scan, dict(ratings._units)
    for role, table in units.items():
        counts = pl.Series(outline.rows_of(role, table[role]).round().astype(np.int64))
        units[role] = table.with_columns(
            n_rows=pl.when(pl.col(role).is_null()).then("n_rows").otherwise(counts)
        )
    note = Note("outline-of-scan", outline=len(outline.rows), rows=len(scan))
    return replace(
        ratings,
        notes=(*ratings.notes, note),
        data=None,
        _description=scan.describe(),
        _counts=None,
        _units=units,
    )

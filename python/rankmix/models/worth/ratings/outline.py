"""Rows that fit in memory, and stand for a scan's: some of every kind that has a parameter.

A *stratum* is the rows of an item in a period, of an item and a voter or a task, of two rivals, or
of a voter's with a feature. A row is kept with the chance that fills the quota of its rarest one.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Array, Floats, Integers
from rankmix.data.rankings import Rankings, joined
from rankmix.data.rows import Rows
from rankmix.data.scanning.ids import hashed
from rankmix.data.scanning.merging import MergedRows, TooVariedError
from rankmix.data.scanning.scan import Scan
from rankmix.data.times import elapsed
from rankmix.data.units import is_evidence
from rankmix.errors import RankmixError
from rankmix.models.worth.likelihood import width
from rankmix.models.worth.ratings.drift import HALVINGS, INTERVALS, spaced
from rankmix.models.worth.ratings.sample import NO_EVIDENCE, discount_of, distinct, meetings

#: The rows that are kept of each stratum, and the cells that are kept whatever their strata.
QUOTA, CELLS = 32, 1_000_000
#: The rows that are kept for an effect that all the voters share.
OF_FEATURE = 16 * QUOTA
#: The sweeps that fit the weights to the strata's totals.
SWEEPS = 4


class Strata(NamedTuple):
    """One way to divide the rows, or their cells."""

    keys: Array
    #: For each row or each cell, its index among the keys, and how much of it there is.
    slots: Integers
    masses: Floats
    quota: int = QUOTA
    #: Whether the masses are the rows' weights.
    are_counts: bool = True

    def sums(self, factors: Floats | float = 1.0) -> Floats:
        """Return each stratum's mass, with a factor on each of its parts."""
        return np.asarray(np.bincount(self.slots, self.masses * factors, len(self.keys)))


@dataclass(frozen=True)
class Totals:
    """The mass of each stratum, by ascending keys. It adds over batches."""

    keys: Array
    masses: Floats

    @classmethod
    def of(cls, keys: list[Array], masses: list[Floats]) -> Totals:
        """Sum the masses that have the same key."""
        order = np.argsort(every := np.concatenate(keys), kind="stable")
        starts = np.flatnonzero(np.append(True, np.diff(every[order]) != 0))
        return cls(every[order[starts]], np.add.reduceat(np.concatenate(masses)[order], starts))

    def __add__(self, other: Totals) -> Totals:
        return Totals.of([self.keys, other.keys], [self.masses, other.masses])

    def __getitem__(self, keys: Array) -> Floats:
        at = np.searchsorted(self.keys[:-1], keys)
        return np.where(self.keys[at] == keys, self.masses[at], 0.0)


def _keys(kind: str, owners: Array | int, codes: Array | int = 0) -> Array:
    """Name strata by a hash of their kind, their voter or task, and their code."""
    return np.asarray(owners, np.uint64) + hashed(pl.Series([kind])) + np.asarray(codes, np.uint64)


@dataclass(frozen=True)
class Plan:
    """How a scan's rows are divided."""

    #: Those of "voter" and "task" whose ids repeat.
    roles: tuple[str, ...]
    #: A time, and how long after it each period begins.
    origin: pl.Series | None
    periods: Floats
    #: The most intervals between knots: each has two periods.
    intervals: int

    def evidence(self, batch: Rankings) -> Rankings:
        """Keep the rows that say something, and the ids that tell rows apart."""
        facts = batch._facts.but(**{r: None for r in ("voter", "task") if r not in self.roles})
        batch, is_kept = Rankings._wrap(batch._core, batch._items, facts), is_evidence(batch)
        return batch if is_kept.all() else batch._take(np.flatnonzero(is_kept))

    def strata(self, rows: Rankings) -> Iterator[Strata]:
        """Yield each way to divide rows that are `evidence`."""
        n, lengths, weights = rows.n_items, rows.lengths, rows.weights
        items, of_cells = rows._core.codes().astype(np.int64), np.repeat(weights, lengths)
        starts, period = np.cumsum(lengths) - lengths, np.zeros(1, np.int64)
        if rows.times is not None and self.origin is not None:
            times = elapsed(rows.times, self.origin)
            period = np.repeat(np.searchsorted(self.periods[1:-1], times), lengths)
        codes, slots = distinct(period * n + items)
        yield Strata(_keys("item", 0, codes), slots, of_cells)
        if QUOTA * n * n <= 2 * CELLS:
            first, second = items[starts], items[starts + (lengths > 1)]
            codes, slots = distinct(np.minimum(first, second) * n + np.maximum(first, second))
            yield Strata(_keys("rivals", 0, codes), slots, weights)
        groups = [(np.zeros(1, np.uint64), np.zeros(len(rows), np.int64), OF_FEATURE)]
        for role in self.roles:
            if (ids := rows._facts[role]) is not None:
                own, index = np.unique(hashed(ids), return_inverse=True)
                codes, slots = distinct(np.repeat(index, lengths) * n + items)
                yield Strata(_keys(f"item of {role}", own[codes // n], codes % n), slots, of_cells)
                yield Strata(_keys(role, own), index, weights)
                groups += [(own, index, QUOTA)] if role == "voter" else []
        for name, values in zip(
            rows._core.feature_names, rows._core.feature_values().T, strict=True
        ):
            gaps = np.add.reduceat(np.square(values - np.repeat(values[starts], lengths)), starts)
            for own, index, quota in groups:
                keys = _keys(f"feature {name}", own)
                yield Strata(keys, index, weights * gaps, quota, are_counts=False)

    def totals(self, batch: Rankings) -> Totals:
        """Count one batch."""
        if not len(rows := self.evidence(batch)):
            return Totals(np.zeros(1, np.uint64), np.zeros(1))
        found = list(self.strata(rows))
        return Totals.of([own.keys for own in found], [own.sums() for own in found])

    def drawn(
        self, totals: Totals, least: float, batch: Rankings, draws: Floats
    ) -> list[tuple[_core.Rankings, Rows, Floats]]:
        """Return the rows that are kept of one batch, and the chance that each had."""
        if not len(rows := self.evidence(batch)):
            return []
        chances, starts = least * rows.weights, np.cumsum(rows.lengths) - rows.lengths
        for own in self.strata(rows):
            shares = own.masses * (own.quota / np.maximum(totals[own.keys], 1e-300))[own.slots]
            shares = shares if len(shares) == len(rows) else np.maximum.reduceat(shares, starts)
            chances = np.maximum(chances, shares)
        if rows._voters is not None:
            chances[rows._voters.is_null().to_numpy()] = 1.0
        if rows.times is not None:
            chances[[rows.times.arg_min() or 0, rows.times.arg_max() or 0]] = 1.0
        kept = np.flatnonzero(draws[is_evidence(batch)] < chances)
        part = rows._core.take(kept), rows._facts.take(kept), np.minimum(chances[kept], 1.0)
        return [part] if len(kept) else []

    def met(self, share: float, batch: Rankings) -> MergedRows:
        """Return all of a batch's rows in a share of the meetings, and its first."""
        keys = meetings(batch._core, batch._facts).hash_rows().to_numpy()
        is_kept = (keys < share * 2.0**64) | (np.arange(len(keys)) == 0)
        unused = tuple(role for role in ("voter", "task") if role not in self.roles)
        return MergedRows.of(unused, batch._take(np.flatnonzero(is_kept)))

    def raked(self, rows: Rankings, chances: Floats, totals: Totals) -> Floats:
        """Weigh the kept rows to about each stratum's true total (Deming & Stephan 1940).

        Only what a row stands for besides itself is changed.
        """
        others, lengths = 1 / chances - 1, rows.lengths
        found = [own for own in self.strata(rows) if own.are_counts]
        wanted = [totals[own.keys] - own.sums() for own in found]
        for own, missing in SWEEPS * list(zip(found, wanted, strict=True)):
            is_by_row = len(own.slots) == len(rows)
            given = own.sums(others if is_by_row else np.repeat(others, lengths))
            ratios = (missing / np.maximum(given, 1e-300)).clip(0.25, 4.0)[own.slots]
            if not is_by_row:
                ratios = np.add.reduceat(ratios, np.cumsum(lengths) - lengths) / lengths
            others = others * ratios
        return rows.weights * (1 + others)


@dataclass(frozen=True, eq=False)
class Outline:
    """A scan, and the weighted `rows` that stand for it."""

    scan: Scan
    plan: Plan
    totals: Totals
    rows: Rankings

    @classmethod
    def of(cls, scan: Scan) -> Outline:
        """Count the strata in one pass, and draw from them in another."""
        roles = tuple(role for role in ("voter", "task") if scan._ids(role)[1])
        intervals = int(np.clip(CELLS / QUOTA / scan.n_items, INTERVALS[-1], INTERVALS[0]))
        plan = Plan(roles, None, np.empty(0), intervals)
        if scan._has("time") and (times := scan._sample_with_ids.times) is not None:
            ago = elapsed(times, origin := times.top_k(1))
            span = -float(ago.min()) or 1.0
            shares = spaced(1 + ago / span, 2 * intervals, HALVINGS)
            plan = Plan(roles, origin, span * (shares - 1), intervals)
        if not (totals := scan._fold_rows(plan.totals)).masses.any():
            raise RankmixError(NO_EVIDENCE)
        least = CELLS / width(scan) / scan._profile.total_weight
        cores, facts, chances = zip(
            *scan._fold_drawn(partial(plan.drawn, totals, least)), strict=True
        )
        rows = Rankings._wrap(joined(list(cores)), scan._items, Rows.joined(facts), scan._notes)
        return cls(
            scan, plan, totals, rows._weighted(plan.raked(rows, np.concatenate(chances), totals))
        )

    def discount(self) -> float:
        """Judge the weights of dated rows by whole meetings, not by the outline's parts of them."""
        with suppress(TooVariedError):  # Then a few meetings have very many results.
            if self.rows.times is not None:
                share = min(CELLS / 4 / width(self.scan) / len(self.scan), 1.0)
                return discount_of(*self.scan._fold_rows(partial(self.plan.met, share)).whole())
        return 1.0

    def rows_of(self, role: str, ids: pl.Series) -> Floats:
        """Count all the rows of some voters or tasks."""
        return self.totals[_keys(role, hashed(ids))]

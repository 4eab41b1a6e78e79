"""A normal law that is given by a sparse precision matrix: solves, variances and traces."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Array, Codes, Floats, Integers
from rankmix.errors import RankmixError

#: The most operations, and the most entries of the matrix, for which it is factored.
MOST_WORK, MOST_ENTRIES = 8e9, 4_000_000
#: Conjugate gradients stop once this share of the right-hand side is left. A guess takes no step.
GUESS, LOOSE, ROUGH, FINE = 1.0, 2e-2, 3e-3, 1e-4
#: A factor gives the covariance matrix of up to this many worths.
MANY = 3_000
#: The entries that all the solves for a covariance may read in one step, and the fewest solves.
BUDGET, FEWEST_SOLVES = 3e7, 4


@dataclass(frozen=True, eq=False)
class Pattern:
    """The entries of a symmetric matrix: its upper triangle, by columns."""

    starts: Codes
    rows: Codes
    #: Each parameter's block, where blocks meet only through those whose block is `MISSING`.
    owners: Codes | None = None
    #: Each parameter's place in time, which may give a cheaper order of elimination.
    stages: Integers | None = None

    @classmethod
    def of(cls, size: int, links: Array) -> Pattern:
        """Take the diagonal, and the distinct pairs in the rows of `links`."""
        own, links = np.arange(size), links.astype(np.int64)
        keys = np.append(own << 32 | own, links.max(axis=1) << 32 | links.min(axis=1))
        keys.sort(kind="stable")
        starts = np.append(0, np.bincount(keys >> 32).cumsum())
        return cls(starts.astype(np.uint32), keys.astype(np.uint32))

    @cached_property
    def columns(self) -> Codes:
        """Each entry's column."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.uint32), np.diff(self.starts))

    @cached_property
    def diagonal(self) -> Integers:
        """The index of each parameter's own entry."""
        return self.starts[1:].astype(np.int64) - 1

    def own(self, parameters: Integers | slice = slice(None)) -> Integers | slice:
        """Return `diagonal` at some parameters: a slice if it can be, which is faster."""
        return parameters if len(self.rows) == len(self.diagonal) else self.diagonal[parameters]

    @cached_property
    def _keys(self) -> Integers:
        return self.columns.astype(np.int64) << 32 | self.rows

    def find(self, first: Array, second: Array) -> Integers:
        """Return the index of each pair's entry, or −1 if it has none."""
        if len(self.rows) == len(self.diagonal):
            return np.where(first == second, first, -1)
        keys = np.maximum(first, second).astype(np.int64) << 32 | np.minimum(first, second)
        found = np.searchsorted(self._keys, keys)
        return np.where(self._keys[found] == keys, found, -1)

    @cached_property
    def elimination(self) -> _core.Elimination | None:
        """The plan of a Cholesky factor, unless that would take too long."""
        if len(self.rows) > MOST_ENTRIES:
            return None
        order = None
        if self.stages is not None:
            degrees = np.bincount(self.rows) + np.diff(self.starts)
            order = np.lexsort([degrees, self.stages]).astype(np.uint32)
        return _core.Elimination.within(MOST_WORK, self.starts, self.rows, self.owners, order)


class Information(NamedTuple):
    """A matrix: `values` on a pattern and, off its diagonal, RᵀR for each R of `roots`."""

    pattern: Pattern
    values: Floats
    roots: Sequence[_core.Root] = ()
    #: About how many entries the roots have.
    cost: float = 0.0

    def diagonal(self, parameters: Integers) -> Floats:
        """Return the own entries of some parameters."""
        return self.values[self.pattern.diagonal[parameters]]

    def normal(self, fixed: Floats | None = None, *, is_sketch: bool = False) -> Normal:
        """Return the law with this precision, given the sum of the parameters times `fixed`.

        A sketch does without the inverse's entries, which cost twice as much as the factor.
        """
        if self.roots or self.pattern.elimination is None:
            return _Iterated(self, fixed)
        return (_Sketched if is_sketch else _Factored)(self, fixed)


class Contrasts(NamedTuple):
    """The values ``x[plus] − x[minus]``, each with a weight."""

    plus: Integers | slice
    minus: Integers | None
    weights: Floats | float

    def of(self, x: Floats) -> Floats:
        """Return the values in each row of `x`, times the roots of their weights."""
        values = x[..., self.plus] - (0.0 if self.minus is None else x[..., self.minus])
        return np.asarray(values * np.sqrt(self.weights))

    def add(self, values: Floats, to: Floats) -> None:
        """Apply the transpose of `of`."""
        values = values * np.sqrt(self.weights)
        to[..., self.plus] += values
        if self.minus is not None:
            to[..., self.minus] -= values


def signs(*shape: int) -> Floats:
    """Return random signs, which are the same in every call."""
    return np.random.default_rng(0).integers(2, size=shape, dtype=np.int8) * 2.0 - 1.0


@dataclass(frozen=True, eq=False)
class Normal(ABC):
    """See `Information.normal`."""

    precision: Information
    fixed: Floats | None

    @property
    def pattern(self) -> Pattern:
        """Where `entries` are."""
        return self.precision.pattern

    @property
    def is_exact(self) -> bool:
        """Whether `entries` and `traces` are exact."""
        return type(self) is _Factored

    @property
    def finest(self) -> Normal:
        """The same law, but not as a sketch."""
        return self

    @abstractmethod
    def solve(self, sides: Floats, share: float = FINE) -> Floats:
        """Multiply each row of `sides` by the covariance."""

    @property
    @abstractmethod
    def entries(self) -> Floats:
        """The covariance on the pattern."""

    def traces(self, parts: Sequence[Contrasts]) -> Floats:
        """Return the weighted sum of the variances in each part.

        These are Hutchinson's (1990) estimates. The more values, the fewer probes they need.
        """
        ends = np.cumsum([len(self.pattern.diagonal[part.plus]) for part in parts])
        count = int(np.clip(2e4 // ends[-1], 1, 8))
        sides, drawn = np.zeros((count, len(self.pattern.diagonal))), signs(count, ends[-1])
        pairs = list(zip(parts, np.split(drawn, ends[:-1], axis=1), strict=True))
        for part, own in pairs:
            part.add(own, sides)
        solved = self.solve(sides, ROUGH)
        return np.array([(own * part.of(solved)).sum() / count for part, own in pairs])

    def between(self, first: Array, second: Array, entries: Floats | None = None) -> Floats:
        """Return the `entries` of pairs of parameters, or 0 for those that are off the pattern."""
        found = self.pattern.find(first, second)
        return np.where(found < 0, 0.0, (self.entries if entries is None else entries)[found])

    def covariance(self, parameters: Integers, origin: Floats | None = None) -> Floats:
        """Return the covariance matrix of some parameters, or their variances if they are many.

        The leading ones are then measured from their mean, with the weights in `origin`.
        """
        origin = np.empty(0) if origin is None else origin
        variances = self._variances(parameters, origin)
        return self._matrix(parameters) if variances is None else variances

    @abstractmethod
    def _matrix(self, parameters: Integers) -> Floats:
        """Return the covariance matrix."""

    @abstractmethod
    def _variances(self, parameters: Integers, origin: Floats) -> Floats | None:
        """Return the variances, unless the whole matrix is worth its cost."""

    def _through(self, given: Floats, parameters: Integers, share: float) -> Floats:
        """Replace each row by its product with the covariance of some parameters."""
        step = max(2**22 // len(self.pattern.diagonal), 2)
        for rows in np.split(given, range(step, len(given), step)):
            sides = np.zeros((len(rows), len(self.pattern.diagonal)))
            sides[:, parameters] = rows
            rows[:] = self.solve(sides, share)[:, parameters]
        return given


class _Factored(Normal):
    @cached_property
    def _factor(self) -> tuple[_core.Elimination, Floats]:
        elimination = self.pattern.elimination
        if elimination is None or (factor := elimination.factor(self.precision.values)) is None:
            raise RankmixError("the rows' weights differ too widely for a float; rescale them")
        return elimination, factor

    @cached_property
    def _lost(self) -> list[Floats]:
        """The vector whose square the fixed sum takes away, once a solve has carried it along."""
        return []

    def solve(self, sides: Floats, share: float = FINE) -> Floats:
        elimination, factor = self._factor
        if self.fixed is None or self._lost:
            solved = elimination.solve(factor, sides)
        else:
            solved = elimination.solve(factor, np.vstack([sides, self.fixed]))
            solved, own = solved[:-1], solved[-1]
            self._lost.append(own / np.sqrt(np.einsum("p,p", own, self.fixed)))
        for lost in self._lost:
            solved -= np.einsum("kp,p->k", sides, lost)[:, None] * lost
        return solved

    def _less_lost(self, values: Floats, first: Array, second: Array) -> Floats:
        """Take from the covariances of these pairs what the fixed sum takes."""
        if self.fixed is not None:
            if not self._lost:
                self.solve(np.empty((0, len(self.fixed))))
            values -= self._lost[0][first] * self._lost[0][second]
        return values

    @cached_property
    def entries(self) -> Floats:
        entries = self._factor[0].selected_inverse(self._factor[1])
        return self._less_lost(entries, self.pattern.rows, self.pattern.columns)

    def _matrix(self, parameters: Integers) -> Floats:
        matrix = self._factor[0].covariance(self._factor[1], parameters.astype(np.uint32))
        return self._less_lost(matrix, parameters[:, None], parameters)

    def _variances(self, parameters: Integers, origin: Floats) -> Floats | None:
        if (n := len(origin)) <= MANY:
            return None
        own = self.pattern.diagonal[parameters]
        (shared,) = self._through(origin[None].copy(), parameters[:n], FINE)
        variances = self.entries[own]
        variances[:n] += (origin * shared).sum() - 2 * shared
        return variances

    def traces(self, parts: Sequence[Contrasts]) -> Floats:
        found, own = [], self.entries[self.pattern.diagonal]
        for plus, minus, weights in parts:
            variances = own[plus]
            if minus is not None:
                shared = self.between(np.arange(len(own))[plus], minus)
                variances = variances + own[minus] - 2 * shared
            found.append((weights * variances).sum())
        return np.array(found)


class _Iterated(Normal):
    @cached_property
    def _system(self) -> _core.System:
        pattern, values, roots, _ = self.precision
        fixed = np.empty(0) if self.fixed is None else self.fixed
        return _core.System(pattern.starts, pattern.rows, values, list(roots), fixed)

    def solve(self, sides: Floats, share: float = FINE) -> Floats:
        return self._system.solve(sides, share)

    @cached_property
    def entries(self) -> Floats:
        """The covariance of each parameter, or chain of them in time, given all the others."""
        variances, entries = self._system.inverse()
        entries[self.pattern.own()] = variances
        return entries

    def _matrix(self, parameters: Integers) -> Floats:
        matrix = self._through(np.eye(len(parameters)), parameters, FINE)
        return (matrix + matrix.T) / 2

    def _variances(self, parameters: Integers, origin: Floats) -> Floats | None:
        """Each solve serves many, with signs that cancel their covariances (Bekas et al. 2007)."""
        solves = max(int(BUDGET / (self.precision.cost + len(self.pattern.rows))), FEWEST_SOLVES)
        if (count := len(parameters)) <= solves:
            return None
        least, own, solves = self.between(parameters, parameters), np.arange(count), min(solves, 64)
        probes, drawn = np.zeros((solves, count)), signs(count) / np.sqrt(least)
        probes[own % solves, own] = drawn
        leading = probes[:, : len(origin)]
        leading -= leading.sum(axis=1, keepdims=True) * origin
        self._through(probes, parameters, ROUGH)
        leading -= np.einsum("kp,p->k", leading, origin)[:, None]
        found = probes[own % solves, own] / drawn
        return np.asarray(np.maximum(found, least / 2))


class _Sketched(_Factored):
    """Exact solves, with the variances that conjugate gradients would give."""

    traces = Normal.traces

    @cached_property
    def entries(self) -> Floats:
        own, entries = self.pattern.diagonal, np.zeros(len(self.precision.values))
        entries[own] = 1 / self.precision.values[own]
        return entries

    @property
    def finest(self) -> Normal:
        found = _Factored(self.precision, self.fixed)
        vars(found)["_factor"] = self._factor
        return found

    def _variances(self, parameters: Integers, origin: Floats) -> Floats | None:
        return self.finest._variances(parameters, origin)

"""The terms laid end to end, and the likelihood of the rows in their parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Array, Floats, Integers
from rankmix.inference.precision import Pattern
from rankmix.models.worth.law import Coefficients
from rankmix.models.worth.ratings.margins import Margins
from rankmix.models.worth.ratings.priors import Prior
from rankmix.models.worth.ratings.sample import Sample
from rankmix.models.worth.ratings.terms import Term


@dataclass(frozen=True, eq=False)
class Likelihood:
    """`law` says what ties mean. A row's `blur` is the variance of a gap between its utilities."""

    sample: Sample
    law: Coefficients
    terms: Sequence[Term]
    #: The share of each row that is read from its last place up, as the choice of the worst.
    backward: float = 0.0
    margins: Margins | None = None

    @cached_property
    def _starts(self) -> dict[str, int]:
        ends = np.cumsum([len(term) for term in self.terms])
        return {t.name: int(end) - len(t) for t, end in zip(self.terms, ends, strict=True)}

    def get(self, name: str) -> Term | None:
        """Return a term, if the model has it."""
        return next((term for term in self.terms if term.name == name), None)

    def parameters(self, name: str) -> Integers:
        """Return the indices of a term's parameters, which are none if the model lacks it."""
        return np.arange(len(self.get(name) or ())) + self._starts.get(name, 0)

    @cached_property
    def size(self) -> int:
        """The number of parameters."""
        return sum(map(len, self.terms))

    @cached_property
    def priors(self) -> list[Prior]:
        """The priors of all the terms."""
        return [prior.shifted(self._starts[t.name]) for t in self.terms for prior in t.priors]

    @cached_property
    def pattern(self) -> Pattern:
        """The pairs of parameters that meet in a row, or in a prior."""
        kinds = np.repeat(np.arange(len(self.terms)), [len(term) for term in self.terms])
        keys = kinds << 32 | np.concatenate([term.items for term in self.terms])
        return Pattern(*self._entries(), np.unique(keys, return_inverse=True)[1])

    def _entries(self) -> tuple[np.ndarray, np.ndarray]:
        return self._designs[0][1].pattern()

    @cached_property
    def _designs(self) -> list[tuple[float, _core.SparseDesign]]:
        shares = ((1 - self.backward, False), (self.backward, True))
        return [(share, self._design(is_backward)) for share, is_backward in shares if share]

    @property
    def cells(self) -> tuple[Array, Floats, int]:
        """The slots of each cell, their coefficients, and how many of them are of its worth."""
        terms = sorted(self.terms, key=lambda term: not term.is_worth)
        filled = [(term, term.slots) for term in terms if term.slots is not None]
        slots = np.hstack([own.astype(np.uint32) + self._starts[t.name] for t, own in filled])
        coefficients = np.hstack([np.broadcast_to(t.coefficients, own.shape) for t, own in filled])
        owners = [term for term, own in filled for _ in range(own.shape[1])]
        if teams := self.sample.teams:
            is_shared = np.array([term.name == "effects" for term in owners])
            slots, coefficients = teams.summed(self.sample.contests, slots, coefficients, is_shared)
        return slots, coefficients, sum(t.is_worth for t in owners) * slots.shape[1] // len(owners)

    def _design(self, is_backward: bool) -> _core.SparseDesign:
        (slots, coefficients, worths), rows = self.cells, self.sample.contests
        sharpness = self.parameters("sharpness").astype(np.uint32)
        links = [np.c_[p.plus, p.minus] for p in self.priors if p.minus is not None]
        if is_backward:
            rows, cells = self.sample.backward
            slots, coefficients = slots[cells], -coefficients[cells]
        return _core.SparseDesign(
            rows,
            (self.law.ties, self.law.tie_sizes, self.parameters("ties").astype(np.uint32)),
            (slots, coefficients, worths),
            sharpness[self.sample.voters.index] if len(sharpness) else sharpness,
            self.size,
            np.concatenate([np.empty((0, 2)), *links]).astype(np.uint32),
        )

    def refined(self, x: Floats, blur: Floats) -> Likelihood:
        """Read races from their winners alone if that fits better, or add margins if they tell."""
        margins = Margins.of(self, x)
        if margins is None and not self.backward:
            return self
        designs = self._designs
        if self.backward:
            fits = [own.log_likelihood((x, blur, self.decided(x))) for _, own in designs]
            designs = [(1.0, designs[0][1])] if fits[0] > fits[1] else designs
        if margins is None and designs is self._designs:
            return self
        found = self.but(backward=1 - designs[0][0], margins=margins)
        vars(found)["_designs"] = designs
        return found

    def but(self, **changes: Any) -> Likelihood:
        """Make changes that leave the cells and the pattern as they are."""
        found = replace(self, **changes)
        vars(found).update(_designs=self._designs, pattern=self.pattern)
        return found

    def _mean(self, of: Callable[[_core.SparseDesign], Floats]) -> Floats:
        return reduce(
            np.add, (share * of(own) if share < 1 else of(own) for share, own in self._designs)
        )

    def decided(self, x: Floats) -> float:
        """Return the share of contests between equals that are no tie."""
        log_odds = x[self._starts["ties"]] if 2 in self.law.tie_sizes else -np.inf
        return float(2 / (2 + np.exp(min(log_odds, 300.0))))

    def value(self, x: Floats, blur: Floats, decided: float) -> float:
        """Return the log-likelihood."""
        value = sum(share * own.log_likelihood((x, blur, decided)) for share, own in self._designs)
        return value + (self.margins.derivatives(x)[0] if self.margins else 0.0)

    def derivatives(self, x: Floats, blur: Floats, decided: float) -> tuple[float, Floats, Floats]:
        """Return the log-likelihood, its gradient, and the information on the pattern."""
        sums = self._mean(lambda own: own.derivatives((x, blur, decided)))
        if self.margins:
            value, gradient = self.margins.derivatives(x)
            sums += np.r_[self.margins.information, gradient, value]
        return float(sums[-1]), sums[-1 - self.size : -1], sums[: -1 - self.size]

    def doubts(self, x: Floats, blur: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Return the rows' blur under a covariance, and what that takes from the gradient."""
        sums = self._mean(lambda own: own.doubts((x, blur, self.decided(x)), covariance))
        return sums[: len(blur)], sums[len(blur) :]


class PooledLikelihood(Likelihood):
    """Worths and ties alone, by the kernels that never visit a top-k list's unlisted items."""

    def _entries(self) -> tuple[np.ndarray, np.ndarray]:
        starts = np.cumsum(np.arange(self.size + 1)).astype(np.uint32)
        return starts, np.tril_indices(self.size)[1].astype(np.uint32)

    def value(self, x: Floats, blur: Floats, decided: float) -> float:
        """Return the log-likelihood."""
        return self.law.at(x).derivatives(self.sample.rows, full=False).log_likelihood

    def derivatives(self, x: Floats, blur: Floats, decided: float) -> tuple[float, Floats, Floats]:
        """Return the log-likelihood, its gradient, and the information on the pattern."""
        at = self.law.at(x).derivatives(self.sample.rows, full=True)
        matrix = at.curvature if at.curvature.ndim == 2 else np.diag(at.curvature)
        return at.log_likelihood, at.gradient, matrix[self.pattern.columns, self.pattern.rows]

    def doubts(self, x: Floats, blur: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Return no doubts: so many rows leave little about the worths that matter in them."""
        return blur, np.zeros(self.size)

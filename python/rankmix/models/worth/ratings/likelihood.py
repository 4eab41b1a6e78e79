"""The terms laid end to end, and the likelihood of the rows in their parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Array, Codes, Floats, Integers
from rankmix.data.items import MISSING
from rankmix.inference.precision import MOST_ENTRIES, Information, Pattern
from rankmix.models.worth.law import Coefficients
from rankmix.models.worth.ratings.margins import Line, moments
from rankmix.models.worth.ratings.priors import Prior
from rankmix.models.worth.ratings.sample import Sample
from rankmix.models.worth.ratings.terms import OWN_EFFECTS, OWN_TIES, Term

#: Tastes and luck on tasks join each other in a factor. None is tried if each has this many.
MOST_CROSSED = 10_000
#: A voter's block is inverted outright, which rounds too much where the rows weigh more than this.
MOST_BORDERED = 1e6
#: A step takes as long as this many of a factor's operations, for each entry of the root.
#: A history gains more from a sketch, which adds no rounds to its search.
STEP, STEP_IN_TIME = 600, 300


@dataclass(frozen=True, eq=False)
class Likelihood:
    """`law` says what ties mean. A row's `blur` is the variance of a gap between its utilities."""

    sample: Sample
    law: Coefficients
    terms: Sequence[Term]
    #: The share of each row that is read from its last place up, as the choice of the worst.
    backward: float = 0.0
    #: The parameters are this many times their part in the utilities.
    scale: float = 1.0
    #: What margins say of the contests' leads.
    margins: Line | None = None
    #: If the sample is a scan's outline: what a sum over all the rows has over its own.
    rest: Callable[[Likelihood, Callable[[Likelihood], Floats]], Floats] | None = None
    #: False for a likelihood whose information is never wanted.
    is_laid: bool = True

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

    def span(self, prior: Prior) -> slice:
        """Return the parameters of a prior's term."""
        term = next(t for t in self.terms if any(own.name == prior.name for own in t.priors))
        return slice(start := self._starts[term.name], start + len(term))

    @cached_property
    def size(self) -> int:
        """The number of parameters."""
        return sum(map(len, self.terms))

    @cached_property
    def priors(self) -> list[Prior]:
        """The priors of all the terms."""
        return [prior.shifted(self._starts[t.name]) for t in self.terms for prior in t.priors]

    @cached_property
    def _links(self) -> Array:
        """The pairs of parameters that a prior joins."""
        links = [np.c_[p.plus, p.minus] for p in self.priors if p.minus is not None]
        return np.concatenate([np.empty((0, 2)), *links]).astype(np.uint32)

    @cached_property
    def _thin(self) -> Pattern:
        """The entries of the priors, which are all that conjugate gradients need stored."""
        return Pattern.of(self.size, self._links)

    @cached_property
    def _full(self) -> Pattern | None:
        """The pairs of parameters that meet in a row or in a prior, if they can be factored."""
        if (entries := self._designs[0][1].pattern()) is None:
            return None
        if (stages := self.terms[0].stages) is not None:
            stages = np.pad(stages, (0, self.size - len(stages)), constant_values=stages.max() + 1)
        full = Pattern(*entries, self._owners(), stages)
        return None if full.elimination is None else full

    def _owners(self) -> Codes | None:
        """Return each parameter's voter, or else its task if those have more parameters."""
        if len(self._links) or self.sample.weights.sum() > MOST_BORDERED:
            return None
        owners = np.full((2, self.size), MISSING, np.uint32)
        for term in self.terms:
            if term.units is not None:
                owners[int(term.name == "task"), self.parameters(term.name)] = term.units
        return np.asarray(owners[np.argmin((owners == MISSING).sum(axis=1))])

    @cached_property
    def _cost(self) -> float:
        """About how many entries the root of the information has."""
        slots = sum(term.slots.shape[1] for term in self.terms if term.slots is not None)
        return float(np.square(self.sample.widths).sum() * (slots + 1) / 2)

    @cached_property
    def steps(self) -> int:
        """How many steps in the parameters are worth taking with one factor."""
        plan = None if self._full is None else self._full.elimination
        if plan is None or self.rest is not None:
            return 1
        step = STEP if self.terms[0].stages is None else STEP_IN_TIME
        return int(np.clip(plan.work / (step * self._cost), 1, 3))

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
            is_shared = np.array([term.name in ("effects", OWN_EFFECTS) for term in owners])
            slots, coefficients = teams.summed(self.sample.contests, slots, coefficients, is_shared)
        coefficients /= self.scale
        return slots, coefficients, sum(t.is_worth for t in owners) * slots.shape[1] // len(owners)

    def _design(self, is_backward: bool) -> _core.SparseDesign:
        (slots, coefficients, worths), rows = self.cells, self.sample.contests
        if is_backward:
            rows, cells = self.sample.backward
            slots, coefficients = slots[cells], -coefficients[cells]
        ties, sharpness = (self._by_row(name).astype(np.uint32) for name in (OWN_TIES, "sharpness"))
        crossed = min(len(self.get(name) or ()) for name in ("task", "voter"))
        return _core.SparseDesign(
            rows,
            (self.law.ties, self.law.tie_sizes, self.parameters("ties").tolist()),
            (slots, coefficients, worths),
            (ties, sharpness),
            (
                self.size,
                self._links,
                MOST_ENTRIES if self.is_laid and crossed <= MOST_CROSSED else 0,
            ),
        )

    def _by_row(self, name: str) -> Integers:
        """Return each row's parameter in a term that has one for each voter, or none."""
        own = self.parameters(name)
        return own[self.sample.voters.index] if len(own) else own

    def from_one_end(self, x: Floats, blur: Floats) -> Likelihood:
        """Of races that are read from both ends, keep the reading that fits better."""
        designs = [own for _, own in self._designs]
        end = int(np.argmax([own.gradient(self._point(x, blur))[-1] for own in designs]))
        found = self.but(backward=float(end))
        vars(found)["_designs"] = [(1.0, designs[end])]
        return found

    def _of_rest(self, method: str, x: Floats, *more: object) -> Floats | float:
        """Return what the rows that an outline leaves out add to a method's sums, with no blur."""
        return 0.0 if self.rest is None else self.rest(self, partial(_unblurred, method, x, more))

    def pair_score(self, x: Floats, blur: Floats, scale: float) -> Floats:
        """Differentiate the fit of the pairs within races, in a factor on their leads."""
        own = self._designs[0][1].pair_score(self._point(x, blur), scale)
        return np.add(own, self._of_rest("pair_score", x, scale))

    def margin_moments(self, x: Floats, blur: Floats) -> Floats:
        """Return the sums from which a `Line` is learned."""
        slots, coefficients, _ = self.cells
        own = moments(self.sample, np.einsum("cs,cs->c", x[slots], coefficients))
        return own + self._of_rest("margin_moments", x)

    def but(self, **changes: Any) -> Likelihood:
        """Make changes that leave the cells and the pattern as they are."""
        found = replace(self, **changes)
        vars(found).update(_designs=self._designs, _full=self._full)
        return found

    def without_rows(self) -> partial[Likelihood]:
        """Return what makes the same likelihood of another sample, given the terms `on` it."""
        terms = [replace(t, priors=(), slots=None, coefficients=1.0) for t in self.terms]
        kept = {name: getattr(self, name) for name in ("law", "backward", "scale", "margins")}
        return partial(type(self), terms=terms, is_laid=False, **kept)

    def _mean(self, of: Callable[[_core.SparseDesign], Any]) -> Any:
        return reduce(
            np.add, (share * of(own) if share < 1 else of(own) for share, own in self._designs)
        )

    def decided(self, x: Floats) -> Floats:
        """Return the share of contests between equals that are no tie: by voter, or for all."""
        log_odds = x[self._starts["ties"]] if 2 in self.law.tie_sizes else -np.inf
        own = x[self.parameters(OWN_TIES)] if self.get(OWN_TIES) else np.zeros(1)
        return np.asarray(2 / (2 + np.exp(np.minimum(log_odds + own, 300.0))))

    def _point(self, x: Floats, blur: Floats, start: Floats | None = None) -> _core._Point:
        decided = self.decided(x if start is None else start)
        decided = decided[self.sample.voters.index] if len(decided) > 1 else decided
        return x, blur, decided * self.sample.dilution, self._leads

    @cached_property
    def _leads(self) -> Floats:
        return np.empty(0) if self.margins is None else self.margins.leads(self.sample).ravel()

    def sums(self, x: Floats, blur: Floats, start: Floats) -> Floats:
        """Return the sample's gradient, and after it the log-likelihood."""
        return np.asarray(self._mean(lambda own: own.gradient(self._point(x, blur, start))))

    def gradient(self, x: Floats, blur: Floats, start: Floats) -> tuple[float, Floats]:
        """Return the log-likelihood and its gradient, with the blur counting as at `start`."""
        sums = self.sums(x, blur, start)
        if self.rest is not None:
            if vars(self).get("_start") is not start:
                vars(self).update(_start=start, _rest=self._of_rest("sums", start, start))
            sums += (rest := vars(self)["_rest"])
            sums[-1] += np.einsum("p,p", rest[:-1], x - start)
        return float(sums[-1]), sums[:-1]

    def information(self, x: Floats, blur: Floats) -> Information:
        """Return the information: to factor if that is feasible, and else by its root."""
        point = self._point(x, blur)
        if self._full is not None:
            return Information(self._full, self._mean(lambda own: own.information(point)))
        roots = [own.root(point, share) for share, own in self._designs]
        values = np.zeros(len(self._thin.rows))
        values[self._thin.own()] = reduce(np.add, (root.squares() for root in roots))
        return Information(self._thin, values, roots, self._cost)

    def doubts(self, x: Floats, blur: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Return the rows' blur under a covariance or variances, and the gradient's loss by it."""
        found = {own: own.doubts(self._point(x, blur), covariance) for _, own in self._designs}
        return self._mean(lambda own: found[own][0]), self._mean(lambda own: found[own][1])


def _unblurred(method: str, x: Floats, more: tuple[object, ...], part: Likelihood) -> Floats:
    return np.asarray(getattr(part, method)(x, np.zeros(len(part.sample.rows)), *more))


class PooledLikelihood(Likelihood):
    """Worths and ties alone, by the kernels that never visit a top-k list's unlisted items."""

    steps = 1

    @cached_property
    def _triangle(self) -> Pattern:
        starts = np.cumsum(np.arange(self.size + 1)).astype(np.uint32)
        return Pattern(starts, np.tril_indices(self.size)[1].astype(np.uint32))

    def sums(self, x: Floats, blur: Floats, start: Floats) -> Floats:
        """Return the sample's gradient, and after it the log-likelihood."""
        at = self.law.at(x).derivatives(self.sample.rows, full=False)
        return np.append(at.gradient, at.log_likelihood)

    def information(self, x: Floats, blur: Floats) -> Information:
        """Return the information."""
        own, pattern = (
            self.law.at(x).derivatives(self.sample.rows, full=True).curvature,
            self._triangle,
        )
        matrix = own if own.ndim == 2 else np.diag(own)
        return Information(pattern, matrix[pattern.columns, pattern.rows])

    def doubts(self, x: Floats, blur: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Return no doubts: so many rows leave little about the worths that matter in them."""
        return blur, np.zeros(self.size)

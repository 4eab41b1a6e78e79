"""EM for a mixture of any family that has an M-step, with its restarts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats
from rankmix.data.rankings import Rankings
from rankmix.data.units import counted_once, informative_distinct
from rankmix.fitting.em import FEWEST_VOTERS, Run, climb
from rankmix.fitting.model import Model

#: Distinct rankings on which the starts are explored.
_EXPLORED_ROWS = 3_000
_MAX_STEPS = 400


class Groups(NamedTuple):
    """A mixture's components and weights."""

    components: Sequence[Model]
    weights: Sequence[float]


def posteriors(groups: Groups, data: Rankings) -> tuple[Floats, Floats]:
    """Return each row's log-probability, and the posteriors at ``[component, row]``."""
    table = np.array(
        [model._log_prob(data._aligned(model._items)._core) for model in groups.components]
    )
    table += np.array([math.log(w) if w else -math.inf for w in groups.weights])[:, None]
    top = table.max(axis=0)
    is_possible = top > -np.inf
    table = np.exp(table - np.where(is_possible, top, 0.0))
    total = np.where(is_possible, table.sum(axis=0), 1.0)
    return top + np.log(total), table / total


class _State(NamedTuple):
    groups: Groups
    posteriors: Floats


def _update(rows: Rankings, components: Sequence[Model], shares: Floats) -> tuple[_State, float]:
    """Take an M-step from these posteriors, then an E-step. An empty component keeps its model."""
    counts = rows.weights
    weights = shares * counts
    masses = weights.sum(axis=1)
    improved = [
        model._improve(rows._with(rows._core.with_weights(own)))
        if mass > 1e-12 * masses.sum()
        else model
        for model, own, mass in zip(components, weights, masses, strict=True)
    ]
    groups = Groups(improved, (masses / masses.sum()).tolist())
    log_probs, shares = posteriors(groups, rows)
    return _State(groups, shares), float((log_probs * counts).sum())


def _leap(rows: Rankings, state: _State) -> tuple[_State, float]:
    """Take two EM steps, then one from where their path leads, if that gains.

    This is SQUAREM (Varadhan & Roland 2008) on the posteriors, so it serves every family.
    """
    first, _ = _update(rows, state.groups.components, state.posteriors)
    second, value = _update(rows, first.groups.components, first.posteriors)
    pace = first.posteriors - state.posteriors
    bend = second.posteriors - first.posteriors - pace
    length = math.sqrt(
        (pace**2 * rows.weights).sum() / ((bend**2 * rows.weights).sum() or math.inf)
    )
    for _ in range(3):
        if length < 1.5:
            break
        ahead = np.maximum(state.posteriors + 2 * length * pace + length**2 * bend, 1e-12)
        leapt, _ = _update(rows, second.groups.components, ahead / ahead.sum(axis=0))
        leapt, further = _update(rows, leapt.groups.components, leapt.posteriors)
        if further >= value:
            return leapt, further
        length /= 3
    return second, value


def _climb(
    rows: Rankings, runs: list[Run[_State]], steps: int, tolerance: float = 1e-10
) -> list[Run[_State]]:
    step = partial(map, partial(_leap, rows))
    return climb(runs, lambda states: list(step(states)), max_steps=steps, tolerance=tolerance)


@dataclass(frozen=True)
class Search:
    """Fits of growing numbers of components to one data set, each starting from the one before."""

    #: Each informative ranking once, and the part of them on which starts are explored.
    rows: Rankings
    explored: Rankings
    rng: np.random.Generator

    @classmethod
    def of(cls, data: Rankings, seed: int) -> Search:
        """Prepare data that is coded as the components are."""
        rows = explored = Rankings._wrap(informative_distinct(data._core), data._items)
        if len(rows) > 1.5 * _EXPLORED_ROWS:
            explored = counted_once(rows, _EXPLORED_ROWS, seed)
        return cls(rows, explored, np.random.default_rng(seed))

    def settle(self, groups: Groups) -> Run[Groups]:
        """Climb to the optimum near `groups` on all the data, and put the largest group first."""
        if not len(self.rows):
            return Run(groups, [0.0], converged=True)
        log_probs, shares = posteriors(groups, self.rows)
        start = Run(_State(groups, shares), [float((log_probs * self.rows.weights).sum())])
        (run,) = _climb(self.rows, [start], _MAX_STEPS)
        return Run(_largest_first(run.state.groups), run.history, run.converged)

    def grow(self, smaller: Run[Groups], starts: int) -> Run[Groups]:
        """Return the best optimum found with one more component than `smaller`."""
        rows, (components, weights) = self.explored, smaller.state
        known = posteriors(smaller.state, rows)[1]
        runs = []
        for start in range(starts):
            shares = self._fresh(len(weights) + 1) if start % 2 else self._one_more(known)
            state, value = _update(rows, [*components, components[0]], shares)
            runs.append(Run(state, [value]))
        # Short runs from every start, and longer ones from the more promising.
        for steps, kept in ((3, max(starts // 2, 1)), (6, 4), (30, 2)):
            runs = [
                run
                for run in _climb(rows, runs, steps, 1e-8)
                if _is_populated(run.state.groups, rows)
            ]
            runs = list({f"{run.objective:.7g}": run for run in runs}.values())[:kept]
        settled = [self.settle(run.state.groups) for run in runs]
        settled = [run for run in settled if _is_populated(run.state, self.rows)]
        # Two equal components are always available, and are the answer if there is no other.
        halves = Groups([components[0], *components], [*[weights[0] / 2] * 2, *weights[1:]])
        fallback = Run(_largest_first(halves), [smaller.objective], smaller.converged)
        return max([fallback, *settled], key=lambda run: run.objective)

    def _near_a_voter(self, appeal: Floats) -> Floats:
        """Draw a voter in proportion to `appeal`, and return each row's distance to that list."""
        rows, chances = self.explored, self.explored.weights * (appeal + 1e-9)
        voter = rows._core.take(self.rng.choice(len(rows), 1, p=chances / chances.sum()))
        rest = self.rng.permutation(rows.n_items).astype(np.uint32)
        centre = _core.complete_lists(voter, rest)[0]
        # Against its distance to the reverse, so that short lists are not near everything.
        return (_core.distances(rows._core, centre) - _core.distances(rows._core, centre[::-1])) / 2

    def _fresh(self, count: int) -> Floats:
        """Return posteriors about voters who are far apart, as k-means++ chooses its centres."""
        distances = [self._near_a_voter(np.ones(len(self.explored)))]
        while len(distances) < count:
            nearest = np.min(distances, axis=0)
            distances.append(self._near_a_voter((nearest - nearest.min()) ** 2))
        table = np.array(distances)
        shares = np.exp(-(table - table.min(axis=0)) * self.rng.uniform(1, 5) / (table.std() or 1))
        return np.asarray(shares / shares.sum(axis=0))

    def _one_more(self, known: Floats) -> Floats:
        """Return the `known` posteriors, with the rows near one voter given to a new component."""
        distances = self._near_a_voter(np.ones(len(self.explored)))
        radius = np.quantile(distances, self.rng.uniform(0.02, 0.5))
        new = np.where(distances <= radius, 0.9, 0.001)
        return np.vstack([known * (1 - new), new])


def _is_populated(groups: Groups, rows: Rankings) -> bool:
    return min(groups.weights) * rows._core.total_weight >= FEWEST_VOTERS


def _largest_first(groups: Groups) -> Groups:
    def key(c: int) -> tuple[float, list[int]]:
        return -round(groups.weights[c], 9), groups.components[c]._order.tolist()

    order = sorted(range(len(groups.weights)), key=key)
    return Groups([groups.components[c] for c in order], [groups.weights[c] for c in order])

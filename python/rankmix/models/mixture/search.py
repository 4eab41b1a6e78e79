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
from rankmix.fitting.em import FEWEST_VOTERS, Run, climb
from rankmix.fitting.model import Model
from rankmix.models.mixture.voter_rows import VoterRows

_MAX_STEPS = 400
#: Another optimum is reported if it moves this share of the voters, and has this much of the gain.
_MOVED_SHARE, _CLOSE_GAIN = 0.1, 0.8


class Effort(NamedTuple):
    """How hard to search."""

    #: Starts are explored on this many distinct rankings, or on ten for each item if that is more.
    explored_rows: int
    #: A climb on all the voters ends when a step gains less than this share of the likelihood.
    tolerance: float


#: The quick search tells whether there are groups, long before their last digits settle.
THOROUGH, QUICK = Effort(3_000, 1e-10), Effort(1_000, 1e-7)


class Components(NamedTuple):
    """A mixture's components and weights."""

    components: Sequence[Model]
    weights: Sequence[float]


class OtherOptimum(NamedTuple):
    """Another optimum, at which some restarts ended: how much less likely, and how different."""

    loss: float
    moved_share: float


def posteriors(groups: Components, voters: VoterRows) -> tuple[Floats, Floats]:
    """Return each voter's log-probability, and the posteriors at ``[component, voter]``."""
    log_probs = [voters.log_probs(model) for model in groups.components]
    return _core.mixture_posteriors(log_probs, groups.weights)


class _State(NamedTuple):
    groups: Components
    posteriors: Floats


def _update(voters: VoterRows, components: Sequence[Model], shares: Floats) -> tuple[_State, float]:
    """Take an M-step from these posteriors, then an E-step. An empty component keeps its model."""
    masses = (shares * voters.weights).sum(axis=1)
    improved = [
        model._improve(voters.weighted(own)) if mass > 1e-12 * masses.sum() else model
        for model, own, mass in zip(components, shares, masses, strict=True)
    ]
    groups = Components(improved, (masses / masses.sum()).tolist())
    log_probs, shares = posteriors(groups, voters)
    return _State(groups, shares), float((log_probs * voters.weights).sum())


def _squarem_step(voters: VoterRows, state: _State) -> tuple[_State, float]:
    """Take two EM steps, then one from where their path leads, if that gains.

    This is SQUAREM (Varadhan & Roland 2008) on the posteriors, so it serves every family.
    """
    first, _ = _update(voters, state.groups.components, state.posteriors)
    second, value = _update(voters, first.groups.components, first.posteriors)
    pace = first.posteriors - state.posteriors
    bend = second.posteriors - first.posteriors - pace
    length = math.sqrt(
        (pace**2 * voters.weights).sum() / ((bend**2 * voters.weights).sum() or math.inf)
    )
    for _ in range(3):
        if length < 1.5:
            break
        ahead = np.maximum(state.posteriors + 2 * length * pace + length**2 * bend, 1e-12)
        leapt, _ = _update(voters, second.groups.components, ahead / ahead.sum(axis=0))
        leapt, further = _update(voters, leapt.groups.components, leapt.posteriors)
        if further >= value:
            return leapt, further
        length /= 3
    return second, value


def _climb(
    voters: VoterRows, runs: list[Run[_State]], steps: int, tolerance: float
) -> list[Run[_State]]:
    step = partial(map, partial(_squarem_step, voters))
    return climb(runs, lambda states: list(step(states)), max_steps=steps, tolerance=tolerance)


def from_shares(voters: VoterRows, model: Model, shares: Floats) -> tuple[Components, float]:
    """Fit components like `model` to the groups that `shares` suggests; give the log-likelihood."""
    parts = [model] * len(shares)
    for _ in range(3):
        state, value = _update(voters, parts, shares)
        parts = list(state.groups.components)
    (run,) = _climb(voters, [Run(state, [value])], 10, 1e-5)
    return run.state.groups, run.objective


@dataclass(frozen=True)
class Search:
    """Fits of growing numbers of components to one data set, each starting from the one before."""

    #: All the voters, and the part of them on which starts are explored.
    voters: VoterRows
    explored: VoterRows
    rng: np.random.Generator
    tolerance: float

    @classmethod
    def of(cls, data: Rankings, model: Model, seed: int, effort: Effort = THOROUGH) -> Search:
        """Prepare data for components like `model`."""
        voters = explored = VoterRows.of(data._aligned(model._items), with_draws=model._counts_ties)
        if len(voters.rows) > 1.5 * (rows := max(effort.explored_rows, 10 * data.n_items)):
            explored = voters.subsample(rows, seed)
        return cls(voters, explored, np.random.default_rng(seed), effort.tolerance)

    def settle(self, groups: Components) -> Run[Components]:
        """Climb to the optimum near `groups` on all the data, and put the largest group first."""
        if not len(self.voters.rows):
            return Run(groups, [0.0], converged=True)
        log_probs, shares = posteriors(groups, self.voters)
        start = Run(_State(groups, shares), [float((log_probs * self.voters.weights).sum())])
        (run,) = _climb(self.voters, [start], _MAX_STEPS, self.tolerance)
        return Run(_largest_first(run.state.groups), run.history, run.converged)

    def grow(
        self, smaller: Run[Components], starts: int
    ) -> tuple[Run[Components], OtherOptimum | None]:
        """Return the best optimum found with one more component than `smaller`, and any rival."""
        voters, (components, weights) = self.explored, smaller.state
        known = posteriors(smaller.state, voters)[1]
        runs = []
        for start in range(starts):
            shares = self._fresh(len(weights) + 1) if start % 2 else self._one_more(known)
            state, value = _update(voters, [*components, components[0]], shares)
            runs.append(Run(state, [value]))
        # Short runs from every start, and longer ones from the more promising.
        for steps, kept in ((3, max(starts // 2, 1)), (6, 4), (30, 2)):
            runs = _climb(voters, runs, steps, 100 * self.tolerance)
            runs = [run for run in runs if _is_populated(run.state.posteriors, voters)]
            runs = list({f"{run.objective:.7g}": run for run in runs}.values())[:kept]
        settled = [self.settle(run.state.groups) for run in runs]
        settled = [run for run in settled if _is_populated(self._shares(run), self.voters)]
        # Two equal components are always available, and are the answer if there is no other.
        halves = Components([components[0], *components], [*[weights[0] / 2] * 2, *weights[1:]])
        fallback = Run(_largest_first(halves), [smaller.objective], smaller.converged)
        best, *others = sorted([fallback, *settled], key=lambda run: -run.objective)
        is_contested = len(settled) > 1 and fallback is others[-1]
        return best, self._other_optimum(best, others[0], smaller) if is_contested else None

    def _shares(self, run: Run[Components]) -> Floats:
        return posteriors(run.state, self.voters)[1]

    def _other_optimum(
        self, best: Run[Components], other: Run[Components], smaller: Run[Components]
    ) -> OtherOptimum | None:
        """Describe the `other` optimum, if it is nearly as likely and groups voters otherwise."""
        loss = best.objective - other.objective
        if loss > max((1 - _CLOSE_GAIN) * (best.objective - smaller.objective), 5.0):
            return None
        ours, theirs = self._shares(best), self._shares(other)
        kept = np.minimum(ours[:, None], theirs) * self.voters.weights
        moved = 1 - float(kept.sum(axis=2).max(axis=1).sum()) / self.voters.total
        return OtherOptimum(loss, moved) if moved >= _MOVED_SHARE else None

    def _near_a_voter(self, appeal: Floats) -> Floats:
        """Draw a voter in proportion to `appeal`, and return how far each is from them."""
        voters, rows = self.explored, self.explored.rows._core
        chances = voters.by_row(voters.weights * (appeal + 1e-9))
        chosen = rows.take(self.rng.choice(len(rows), 1, p=chances / chances.sum()))
        rest = self.rng.permutation(rows.n_items).astype(np.uint32)
        centre = _core.complete_lists(chosen, rest)[0]
        # Against its distance to the reverse, so that short lists are not near everything.
        near, far = (_core.distances(rows, order) for order in (centre, centre[::-1]))
        return voters.summed((near - far) / 2)

    def _fresh(self, count: int) -> Floats:
        """Return posteriors about voters who are far apart, as k-means++ chooses its centres."""
        distances = [self._near_a_voter(np.ones(len(self.explored.weights)))]
        while len(distances) < count:
            nearest = np.min(distances, axis=0)
            distances.append(self._near_a_voter((nearest - nearest.min()) ** 2))
        table = np.array(distances)
        shares = np.exp(-(table - table.min(axis=0)) * self.rng.uniform(1, 5) / (table.std() or 1))
        return np.asarray(shares / shares.sum(axis=0))

    def _one_more(self, known: Floats) -> Floats:
        """Return the `known` posteriors, with those near one voter given to a new component."""
        distances = self._near_a_voter(np.ones(len(self.explored.weights)))
        radius = np.quantile(distances, self.rng.uniform(0.02, 0.5))
        new = np.where(distances <= radius, 0.9, 0.001)
        return np.vstack([known * (1 - new), new])


def _is_populated(shares: Floats, voters: VoterRows) -> bool:
    return bool(voters.sizes(shares).min() >= FEWEST_VOTERS)


def _largest_first(groups: Components) -> Components:
    def key(c: int) -> tuple[float, list[int]]:
        return -round(groups.weights[c], 9), groups.components[c]._order.tolist()

    order = sorted(range(len(groups.weights)), key=key)
    return Components([groups.components[c] for c in order], [groups.weights[c] for c in order])

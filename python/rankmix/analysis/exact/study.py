"""The question behind a plan: what Borda must get right, and from which lists."""

from __future__ import annotations

import numbers
from dataclasses import dataclass

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Floats, Integers
from rankmix.consensus.borda import Tail
from rankmix.errors import RankmixError
from rankmix.models.mallows.family import MallowsFamily


def failure_rate(epsilon: object) -> float:
    """Return ε, the accepted chance of a wrong answer."""
    if isinstance(epsilon, numbers.Real) and 0 < float(epsilon) < 1:
        return float(epsilon)
    raise RankmixError(
        f"epsilon is {epsilon!r}; give the accepted chance of failure, in (0, 1): above 0 and "
        "below 1"
    )


def family(model: object) -> MallowsFamily:
    """Return a model whose voters can be planned for."""
    if not isinstance(model, MallowsFamily):
        raise RankmixError(f"model is {model!r:.80}; give a Mallows or a ConcentricMallows model")
    model._require_kendall("planning a poll")
    if len(model._items) < 2:
        raise RankmixError("the model has one item, so there is nothing to order; give two or more")
    return model


def poll_length(k: int | None, n: int) -> int:
    """Return the length of lists that say something; None is a complete ranking."""
    return n if k is None else checks.integer(k, "k", 1, n)


@dataclass(frozen=True, eq=False)
class Study:
    """Top-k lists from `model`, on which Borda must put each of `pairs` strictly in order."""

    model: MallowsFamily
    #: What each of the k places earns over an unlisted item.
    points: Floats
    #: A row for each pair, of places in the consensus from 0, the better first.
    pairs: Integers
    goal: str

    @classmethod
    def of(
        cls, model: MallowsFamily, pair: int | None, top: int | None, k: int | None, tail: Tail
    ) -> Study:
        """Check a user's question."""
        n = len(family(model)._items)
        k = poll_length(k, n)
        unlisted = {"mean": (n + k + 1) / 2, "next": k + 1.0}
        points = unlisted[checks.choice(tail, "tail", ("mean", "next"))] - np.arange(1.0, k + 1)
        if pair is not None and top is not None:
            raise RankmixError(
                "both pair and top are given; give one, or neither for all the items"
            )
        if pair is not None:
            pair = checks.integer(pair, "pair", 1, n - 1)
            return cls(model, points, np.array([[pair - 1, pair]]), f"places {pair} and {pair + 1}")
        top = n if top is None else checks.integer(top, "top", 1, n)
        # Each of the top beats the next, and the last of them beats all the rest.
        worse = np.arange(1, n)
        pairs = np.column_stack([np.minimum(worse, top) - 1, worse])
        return cls(model, points, pairs, "the whole order" if top == n else f"the top {top}")

    def gaps(self) -> Floats:
        """Return how many more points each pair's better item expects from a voter."""
        expected = self.model.rank_marginals(k=len(self.points)) @ self.points
        better, worse = expected[self.pairs.T]
        gaps: Floats = better - worse
        if (lost := np.flatnonzero(gaps <= 1e-12 * better + 1e-150)).size:
            i, j = self.pairs[lost[0]] + 1
            raise RankmixError(
                f"the items at places {i} and {j} expect the same Borda score, to rounding, so no "
                "feasible number of voters orders them; use a theta above 0, longer lists, or a "
                "goal nearer the top"
            )
        return gaps

    def successes(self, sizes: list[int], trials: int, seed: int) -> Integers:
        """Count the simulated polls that are right at each of the ascending numbers of voters."""
        n, pairs = len(self.model._items), [(i, j) for i, j in self.pairs.tolist()]
        thetas, weights = zip(*self.model._components(), strict=True)
        points = self.points.tolist()
        hits = _core.borda_successes(n, thetas, weights, points, pairs, sizes, trials, seed)
        return np.array(hits)

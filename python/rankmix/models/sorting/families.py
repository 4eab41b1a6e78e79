"""How each model's parameters give the engine's score matrix, and the derivatives of that."""

from __future__ import annotations

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rankmix._base.types import Codes, Floats
from rankmix.models.sorting.sorters import Sorter, runs


class Family(Protocol):
    """A map from a vector of parameters to scores."""

    size: int

    def scores(self, parameters: Floats) -> Floats:
        """Return S."""

    def gradient(self, parameters: Floats, counts: Floats) -> Floats:
        """Return the gradient of ``(counts * S).sum()``."""

    def features(self, signed_gaps: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return each draw's gradient, up to a constant and closely enough to scale a step."""


def sigmoid(logits: Floats) -> Floats:
    """Return the probabilities that have these logits."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


def conjunctive_scores(logits: Floats, count: float) -> Floats:
    """Return ``count * log(2 p)``, where p has the logit ``logits / count``.

    That is ``L/2 - count * log cosh(L / (2 count))``, in a form that neither loses a tiny
    ``L / count`` nor cancels for a huge one.
    """
    scores: Floats = np.minimum(logits, 0) - count * np.log1p(np.expm1(-abs(logits) / count) / 2)
    return scores


class PairFamily:
    """A logit for each pair i < j, and then with `affinity` an affinity for each."""

    def __init__(self, n: int, sorter: Sorter | None, affinity: bool) -> None:
        self.n, self.sorter, self.has_affinity = n, sorter, affinity
        self.runs = runs(sorter, n)
        self.upper = np.nonzero(np.arange(n)[:, None] < np.arange(n))
        self.lower = self.upper[::-1]
        self.pairs = n * (n - 1) // 2
        self.size = self.pairs * (1 + affinity)

    def _matrix(self, values: Floats, sign: int) -> Floats:
        matrix = np.zeros((self.n, self.n))
        matrix[self.upper], matrix[self.lower] = values, sign * values
        return matrix

    def matrices(self, parameters: Floats) -> tuple[Floats, Floats | None]:
        """Return the logits and the affinities, if any, as full matrices."""
        logits = self._matrix(parameters[: self.pairs], -1)
        return logits, self._matrix(parameters[self.pairs :], 1) if self.has_affinity else None

    def centred(self, parameters: Floats) -> Floats:
        """Return the same law with affinities whose mean is 0, which has the least penalty."""
        logits, affinities = parameters[: self.pairs], parameters[self.pairs :]
        return np.concatenate([logits, affinities - affinities.sum() / max(self.pairs, 1)])

    def scores_of(self, logits: Floats, affinity: Floats | None) -> Floats:
        """Return S from full matrices. For Babington Smith it is log p."""
        if affinity is not None:
            return logits / 2 + affinity
        scores = conjunctive_scores(logits, self.runs)
        return scores if self.sorter else scores - math.log(2)

    def scores(self, parameters: Floats) -> Floats:
        """Return S."""
        return self.scores_of(*self.matrices(parameters))

    def loss_chances(self, parameters: Floats) -> Floats:
        """Return the slope of ``S[i, j]`` in the pair's logit. That of ``S[j, i]`` is 1 less."""
        if self.has_affinity:
            return np.full(self.pairs, 0.5)
        return sigmoid(-parameters / self.runs)

    def gradient(self, parameters: Floats, counts: Floats) -> Floats:
        """Return the gradient of ``(counts * S).sum()``."""
        wins, losses = counts[self.upper], counts[self.lower]
        by_logit = self.loss_chances(parameters) * (wins + losses) - losses
        return np.concatenate([by_logit, wins + losses]) if self.has_affinity else by_logit

    def features(self, signed_gaps: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return each draw's gradient, without the small part that comes from ``log cosh``."""
        by_logit = signed_gaps * np.float32(0.5)
        return np.hstack([by_logit, abs(signed_gaps)]) if self.has_affinity else by_logit


class BetaFamily:
    """One parameter, β, which each pair pays that goes against the ordering `order`."""

    size = 1

    def __init__(self, order: Codes) -> None:
        places = np.argsort(order)
        self.is_inverted = places[:, None] > places

    def scores(self, parameters: Floats) -> Floats:
        """Return S."""
        return np.where(self.is_inverted, -parameters[0], 0.0)

    def gradient(self, parameters: Floats, counts: Floats) -> Floats:
        """Return the gradient of ``(counts * S).sum()``."""
        return np.array([-counts[self.is_inverted].sum()])

    def features(self, signed_gaps: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return each draw's gradient, up to a constant."""
        is_inverted = self.is_inverted[np.triu_indices(len(self.is_inverted), 1)]
        halves = np.where(is_inverted, -0.5, 0.5).astype(np.float32)
        return (signed_gaps @ halves)[:, None]

"""Tastes that vary smoothly: one population, which a mixture would cut in two.

Each voter has the log-worths ``centre + z * direction``, with a normal z. That is a normal
population with a covariance of rank one, which is all that two groups can be mistaken for. It is
set against groups of the same family too, so that they do not lose by the shape of their noise.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from rankmix import _core
from rankmix._base.types import Floats, Integers, Label
from rankmix.consensus.borda import win_shares
from rankmix.fitting.em import MANY_ITEMS
from rankmix.models.mixture.rivals import Case, graded
from rankmix.models.mixture.search import from_shares
from rankmix.models.mixture.voter_rows import VoterRows
from rankmix.models.worth.law import Coefficients
from rankmix.models.worth.model import PlackettLuce

#: The values of z, and their normal weights.
_NODES = np.linspace(-3.0, 3.0, 13)
_NORMAL = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
#: The climb ends when a step gains less than this a voter. No log-worth moves further in one.
_STEPS, _TOLERANCE, _STRIDE, _RIDGE = 12, 5e-4, 2.0, 0.05
#: Groups must gain this much in log-likelihood, and more for each voter. The large gain is asked
#: of groups whose members vary too, and a middling one of groups that differ on one item alone.
_MARGIN, _SMALL_GAIN, _ONE_ITEM_GAIN, _LARGE_GAIN = 2.0, 0.001, 0.01, 0.025
#: That is so if the other items' squared gaps sum to less than this share of that item's.
_ONE_ITEM = 0.35
#: A direction that spreads further leaves nobody in the middle: to fit, it has become two camps.
_STRETCH = 2.5
#: An item is divisive if its utility spreads this many times as far as a typical item's.
_DIVISIVE, _CANDIDATES = 1.45, 3
#: It also wins half of its pairs, to within this: all may agree on an item whose lead varies.
_DISPUTED = 0.4
#: The variance of a Plackett-Luce voter's own noise.
_NOISE = np.pi**2 / 6


def _shifted(model: PlackettLuce, shift: Floats) -> Coefficients:
    return replace(model._law, log_worth=model._log_worth + shift)


def _log_probs(voters: VoterRows, laws: Sequence[Coefficients]) -> Floats:
    """Return the log-probabilities at ``[law, voter]``."""
    return np.array([voters.summed(law.log_prob(voters.rows._core)) for law in laws])


def item_slopes(voters: VoterRows, model: PlackettLuce, items: Integers, step: float) -> Floats:
    """Return at ``[item, voter]`` what raising that item's log-worth adds to a log-probability."""
    codes = np.arange(len(model._items))
    laws = [_shifted(model, step * (codes == item)) for item in items]
    return np.asarray(_log_probs(voters, laws) - _log_probs(voters, [model._law]))


@dataclass(frozen=True)
class Line:
    """How likely each voter's rows are at each z."""

    #: At ``[node, voter]``, over the voter's greatest.
    likelihoods: Floats
    weights: Floats
    #: The weighted sum of the logarithms of those greatest.
    offset: float

    @classmethod
    def of(cls, voters: VoterRows, laws: Sequence[Coefficients]) -> Line:
        """Score the voters under the law of each node."""
        table = _log_probs(voters, laws)
        top = table.max(axis=0)
        return cls(np.exp(table - top), voters.weights, float(top @ voters.weights))

    def log_likelihood(self, shares: Floats) -> float:
        """Return that of a law of z, or the greatest of several at ``[law, node]``."""
        logs = np.log(_core.product(np.atleast_2d(shares), self.likelihoods) + 1e-300)
        return float(np.einsum("lv,v", logs, self.weights).max()) + self.offset

    def at_best(self, parts: Floats) -> float:
        """Return the log-likelihood of the best blend of the laws at ``[law, node]``, by EM."""
        shares, table = np.full(len(parts), 1 / len(parts)), parts @ self.likelihoods + 1e-300
        for _ in range(60):
            shares *= table @ (self.weights / (shares @ table)) / self.weights.sum()
        return self.log_likelihood(shares @ parts)

    def gain_of_peaks(self) -> float:
        """Return what any law of z gains over the best that has one peak.

        Those are the blends of even laws on stretches that all hold one node (Khintchine).
        """
        count = len(_NODES)
        index = np.arange(count)

        def around(peak: int) -> Floats:
            ends = [(a, b) for a in range(peak + 1) for b in range(peak, count)]
            return np.array([((a <= index) & (index <= b)) / (b - a + 1) for a, b in ends])

        one_peak = max(self.at_best(around(peak)) for peak in range(3, count - 3))
        return self.at_best(np.eye(count)) - one_peak


def _spectrum(voters: VoterRows, model: PlackettLuce, direction: Floats) -> tuple[Line, float]:
    """Climb by EM with Newton's steps, from the centre `model` and a `direction`.

    Return also the standard deviation of the direction reached.
    """
    n, best = len(direction), None
    shifts = np.array([np.zeros(n), direction])
    for _ in range(_STEPS):
        laws = [_shifted(model, shifts[0] + z * shifts[1]) for z in _NODES]
        line = Line.of(voters, laws)
        if best is not None:
            gain = line.log_likelihood(_NORMAL) - best.log_likelihood(_NORMAL)
            if gain < _TOLERANCE * voters.total:
                line = line if gain > 0 else best
                break
        best, shares = line, _NORMAL[:, None] * line.likelihoods
        step = _newton_step(voters, laws, shares / shares.sum(axis=0))
        shifts += step / max(1.0, np.abs(step).max() / _STRIDE)
    return line, float(shifts[1].std())


def _newton_step(voters: VoterRows, laws: Sequence[Coefficients], shares: Floats) -> Floats:
    """Return how to move the centre and the direction, given the posteriors of z."""
    n = voters.rows.n_items
    slopes = [
        law.derivatives(voters.weighted(own)._core, full=n <= MANY_ITEMS)
        for law, own in zip(laws, shares, strict=True)
    ]
    powers, size = np.array([_NODES**0, _NODES]), len(slopes[0].gradient)
    gradient = powers @ np.array([slope.gradient[:n] for slope in slopes])
    curvature = np.einsum("ag,bg,gi->iab", powers, powers, [s.curvature.ravel() for s in slopes])
    if len(curvature) == size:
        blocks = curvature[:n] + _RIDGE * np.eye(2)
        return np.linalg.solve(blocks, gradient.T[..., None])[..., 0].T
    matrix = curvature.reshape(size, size, 2, 2)[:n, :n].transpose(2, 0, 3, 1).reshape(2 * n, -1)
    return _core.solve(matrix + _RIDGE * np.eye(2 * n), gradient.ravel()).reshape(2, n)


def stand_apart(voters: VoterRows, shares: Floats, value: float, pooled: PlackettLuce) -> Case:
    """Say whether two groups are more than the two ends of one population.

    They have the posteriors `shares` and the log-likelihood `value`. `pooled` is the fit to both.
    """
    (parts, weights), of_points = from_shares(voters, pooled, shares)
    first, second = (part._log_worth for part in parts)  # type: ignore[attr-defined]
    # An item that one group never lists has no finite worth there.
    gaps = np.clip(first - second - np.median(first - second), -6.0, 6.0)
    line, stretch = _spectrum(voters, pooled, gaps * np.sqrt(weights[0] * weights[1]))
    # Two worths mend the shape of one item's law a little, even where its utility is normal.
    farthest = np.abs(gaps).argmax()
    is_one_item = np.delete(gaps, farthest).var() * len(gaps) < _ONE_ITEM * gaps[farthest] ** 2
    # Groups of another family gain too by how well it suits the other items.
    gain = (of_points if is_one_item else max(value, of_points)) - line.log_likelihood(_NORMAL)
    needed = _MARGIN + (_ONE_ITEM_GAIN if is_one_item else _SMALL_GAIN) * voters.total
    found = graded(gain, -_MARGIN if stretch > _STRETCH else needed, needed / 2)
    if found is Case.HOLDS:
        return found
    needed = _MARGIN + _LARGE_GAIN * voters.total
    return max(found, graded(line.gain_of_peaks(), needed, needed / 3))


@cache
def _normals() -> tuple[Floats, Floats]:
    """Return normal laws of z at ``[spread, mean, node]``, and the spreads."""
    spreads, means = np.geomspace(0.06, 2.0, 24), np.linspace(-1.5, 1.5, 31)
    laws = np.exp(-(((_NODES - means[:, None]) / spreads[:, None, None]) ** 2) / 2) + 1e-300
    return laws / laws.sum(axis=2, keepdims=True), spreads


def divisive_items(voters: VoterRows, model: PlackettLuce) -> list[Label]:
    """Return the items on which the voters differ far more than on the others, the most first."""
    n, scale = len(model._items), 2.0
    if not 3 < n <= MANY_ITEMS:
        return []
    codes = np.arange(n)
    up, down = (item_slopes(voters, model, codes, step) for step in (1.0, -1.0))
    ranked = np.argsort(-(np.logaddexp(up, down) * voters.weights).sum(axis=1), kind="stable")

    def spread(item: int) -> tuple[float, float]:
        """Return the spread of the item's utility, and what it gains over no taste for it."""
        line = Line.of(voters, [_shifted(model, scale * z * (codes == item)) for z in _NODES])
        laws, spreads = _normals()
        best, value = 0, -np.inf
        for index in range(len(spreads) - 1, -1, -1):
            if (own := line.log_likelihood(laws[index])) < value:
                break
            best, value = index, own
        gain = value - line.log_likelihood(1.0 * (_NODES == 0))
        return float(np.sqrt(_NOISE + (scale * spreads[best]) ** 2)), gain

    least = _DIVISIVE * spread(ranked[n // 2])[0]
    found = [(*spread(item), item) for item in ranked[: min(_CANDIDATES, n // 3)]]
    needed = _MARGIN + np.log(n) + 0.01 * voters.total
    is_disputed = np.abs(win_shares(voters.rows) - 0.5) < _DISPUTED
    items = [item for own, gain, item in sorted(found)[::-1] if own > least and gain > needed]
    items = [item for item in items if is_disputed[item]]
    return model._items.labels(np.array(items, np.uint32))

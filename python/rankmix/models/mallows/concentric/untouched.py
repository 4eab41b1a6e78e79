"""Lists that were handed in as they were shown: a spike at one order, with nothing around it.

Voters who believe in an order also miss it narrowly, by a swap of two neighbours. So the lists
that differ from it tell how many should equal it, and only the excess was left untouched.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankmix import _core
from rankmix._base.notes import Note
from rankmix._base.types import Codes, Floats, Mask
from rankmix.data.ballots import is_a_vote
from rankmix.data.features import SHOWN_AT
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.data.tally import Tally
from rankmix.fitting.em import MANY_ITEMS

#: Shorter lists, or fewer different ones, are too few to tell a spike from an opinion.
_FEWEST_PLACES, _FEWEST_LISTS = 3, 10
#: A spike holds between these shares of the lists, and at least this many.
_LEAST_SHARE, _MOST_SHARE, _FEWEST_VOTERS = 0.01, 0.5, 3
#: It gains this much in log-likelihood, and is this many times as high as expected.
_MARGIN, _HEIGHT = 7.0, 2.0
#: It is judged among the lists within this distance, or as far as it takes to find this many.
_NEAR, _NEAR_VOTERS = 4, 150
#: Its rival is a group that believes in the order, with a θ of up to this.
_SHARPEST = 4.0
#: The rival must be likelier by this. If the other voters share the order, the spike must.
_BURDEN = 2.5
#: They share it if their net wins correlate with it this well.
_SHARED = 0.8
#: A spike at an order that is not known to be the one shown is this many times any other list.
_UNRIVALLED = 4.0


@dataclass(frozen=True, eq=False)
class Untouched:
    """Rows that are all one list, of which `excess` voters are more than the others explain."""

    data: Rankings
    rows: Mask
    excess: float
    #: False if the order shown is unknown, and the list is merely the commonest.
    is_as_shown: bool

    def chances(self) -> Floats:
        """Return each row's chance of having been left untouched."""
        return np.asarray(self.rows * self.excess / (self.data.weights @ self.rows))

    def others(self) -> Rankings:
        """Give the excess no weight. Counts stay whole."""
        own = self.data.weights * self.rows
        kept = np.clip(np.rint(own.sum() - self.excess) - (np.cumsum(own) - own), 0.0, own)
        return self.data._weighted(np.where(self.rows, kept, self.data.weights))

    def note(self, *, is_set_aside: bool = True) -> Note:
        """Say how many they are, and what they hold unless each had an order of its own."""
        share = self.excess / self.data._core.total_weight
        (order,) = self.data._take(np.flatnonzero(self.rows)[:1]).to_lists()
        if not self.is_as_shown:
            return Note("same-list", share=share, order=order, is_set_aside=is_set_aside)
        order = [] if SHOWN_AT in self.data._core.feature_names else order
        return Note("left-as-shown", share=share, order=order, is_set_aside=is_set_aside)


def untouched_in(data: Source) -> Untouched | None:
    """Find the lists that were left as shown. A ballot counts however it was filled in."""
    if not isinstance(data, Rankings) or is_a_vote(data):
        return None
    return _left_as_shown(data) or _same_list(data)


def _left_as_shown(data: Rankings) -> Untouched | None:
    """Look for a spike at each row's ``shown_at``, or else at the order of the items."""
    lists = _by_slot(data) if SHOWN_AT in data._core.feature_names else _by_item(data)
    return None if lists is None else _spike(data, lists, np.arange(lists.n_items, dtype=np.uint32))


def _same_list(data: Rankings) -> Untouched | None:
    """Where the items are merely sorted, look for a spike that the other voters do not lean to."""
    lists = _by_item(data)
    if lists is None or _depth(lists) < data.n_items - 1 or data._items.sorted()[0] != data._items:
        return None
    distinct = lists.take(np.flatnonzero(_are_whole(lists))).distinct()[0]
    if len(distinct) < _FEWEST_LISTS:
        return None
    counts = np.asarray(distinct.weights())
    second, first = np.argsort(counts)[-2:]
    if counts[first] < _UNRIVALLED * counts[second]:
        return None
    identity = np.arange(data.n_items, dtype=np.uint32)
    order = _core.complete_lists(distinct.take(np.array([first])), identity)[0]
    return _spike(data, lists, order, is_as_shown=False)


def _by_item(data: Rankings) -> _core.Rankings | None:
    """Return the lists, unless one voter could give the same many times."""
    return data._core if data._facts.by_voter is None and data.n_items <= MANY_ITEMS else None


def _by_slot(data: Rankings) -> _core.Rankings | None:
    """Return the lists with each item named by its turn among those shown in its row."""
    core, longest = data._core, data._profile.longest
    if longest > MANY_ITEMS or (longest < data.n_items and not core.unseen):
        return None
    lengths = data.lengths
    order = np.lexsort([data._feature(SHOWN_AT), np.repeat(np.arange(len(data)), lengths)])
    turns = (np.argsort(order) - np.repeat(np.cumsum(lengths) - lengths, lengths)).astype(np.uint32)
    ranks = core.ranks()
    keys = None if ranks is None else ranks.astype(np.float64)
    return _core.Rankings(longest, turns, core.lengths(), keys, core.weights(), True)


def _depth(lists: _core.Rankings) -> int:
    """Return how many places the longest list decides."""
    return min(lists.length_range()[1], lists.n_items - 1)


def _pairs(lists: _core.Rankings) -> int:
    """Return how many pairs a list of that depth orders."""
    return _depth(lists) * (2 * lists.n_items - _depth(lists) - 1) // 2


def _are_whole(lists: _core.Rankings) -> Mask:
    """Mark the rows of the full depth that have no tie."""
    order = np.arange(lists.n_items, dtype=np.uint32)
    pairs = _core.distances(lists, order) + _core.distances(lists, order[::-1])
    return np.asarray(pairs == _pairs(lists))


def _spike(
    data: Rankings, lists: _core.Rankings, order: Codes, *, is_as_shown: bool = True
) -> Untouched | None:
    if _depth(lists) < _FEWEST_PLACES:
        return None
    is_whole, distances = _are_whole(lists), _core.distances(lists, order)
    counts = np.bincount(distances, data.weights * is_whole, _pairs(lists) + 1)
    least, most = max(_LEAST_SHARE * counts.sum(), _FEWEST_VOTERS), _MOST_SHARE * counts.sum()
    if not least <= counts[0] <= most:
        return None
    if len(lists.take(np.flatnonzero(is_whole)).distinct()[0]) < _FEWEST_LISTS:
        return None
    rows = is_whole & (distances == 0)
    expected, over_one, over_two = _weighed(counts.astype(np.float64), lists.n_items, _depth(lists))
    needed = max((_HEIGHT - 1) * expected, np.sqrt(2 * _MARGIN * expected), least)
    if over_one < _MARGIN or counts[0] - expected < needed - 0.5:
        return None
    if _is_shared(lists.with_weights(data.weights * ~rows), order):
        # Those who know an answer exactly give one list too, and the rest lean their way.
        if not is_as_shown or over_two < _BURDEN:
            return None
    elif over_two < -_BURDEN:
        return None
    return Untouched(data, rows, float(counts[0] - expected), is_as_shown)


def _is_shared(others: _core.Rankings, order: Codes) -> bool:
    """Say whether these lists follow the order, closely on average and beyond chance."""
    wins, weights = Tally.of(others).net_wins, np.asarray(others.weights())
    merits = (len(order) - 1) / 2 - np.argsort(order)
    lean = _core.distances(others, order[::-1]) - _core.distances(others, order)
    is_close = wins @ merits > _SHARED * np.sqrt((wins @ wins) * (merits @ merits))
    return bool(is_close and weights @ lean > 1.5 * np.sqrt(weights @ lean**2.0))


def _weighed(counts: Floats, n: int, k: int) -> tuple[float, float, float]:
    """Return how many lists the other distances imply at 0, and what a spike there gains.

    The gains are over one Mallows law about the order, and over two. Only the nearest distances
    count, since far from an order the voters' own opinion shapes the law.
    """
    from scipy.special import softmax, xlogy

    reach = max(int(np.searchsorted(counts[1:].cumsum(), _NEAR_VOTERS)) + 1, _NEAR)
    sizes, counts = _core.distance_counts(n, k, True)[: reach + 1], counts[: reach + 1]
    thetas = np.geomspace(0.02 / n, _SHARPEST, 60)
    thetas = np.concatenate([-thetas[::-2], [0.0], thetas, [1.5 * _SHARPEST]])
    laws = softmax(sizes - thetas[:, None] * np.arange(len(counts)), axis=1)
    seen, total, others = np.flatnonzero(counts), counts.sum(), counts[1:].sum()

    def log_likelihoods(laws: Floats) -> Floats:
        return np.asarray(np.log(laws + 1e-300) @ counts[seen])

    at_order, laws = laws[:, 0], laws[:, seen]
    of_one = log_likelihoods(laws)
    of_others = of_one - counts[0] * np.log(at_order + 1e-300) - others * np.log1p(-at_order)
    of_spike = of_others.max() + xlogy(counts[0], counts[0] / total) + xlogy(others, others / total)
    shares = np.minimum(counts[0] / total * np.geomspace(0.8, 12, 40), 1.0)
    of_two = max(log_likelihoods(s * laws[-16:-1, None] + (1 - s) * laws).max() for s in shares)
    chance = at_order[of_others.argmax()]
    # No fewer than of each of its neighbours, however the law slopes.
    expected = max(others * chance / (1 - chance), counts[1] / np.exp(sizes[1]))
    return expected, of_spike - of_one.max(), of_spike - of_two

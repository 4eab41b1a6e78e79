"""A panel's ratings and orders, once they are tested against chance and held to the gold."""

from __future__ import annotations

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.progress import Bar
from rankmix._base.types import Codes, Floats, Integers
from rankmix.data.items import MISSING
from rankmix.models.judges.crowd import estimate as crowd
from rankmix.models.judges.gold import Gold, GoldCheck
from rankmix.models.judges.judgements import SIGNIFICANCE, Judgements
from rankmix.models.judges.panel.estimate import SWEEPS, PanelEstimate
from rankmix.models.judges.panel.intervals import intervals
from rankmix.models.mallows.model import Mallows

#: With fewer rankings beside others than this, chance could not be ruled out in any case.
FEWEST_TESTED = 8
NO_PAIRS = np.empty((0, 2), np.int64)


class Reliabilities(NamedTuple):
    """Each voter's θ with its variance and interval, and the pairs who may change places."""

    thetas: Floats
    variances: Floats
    low: Floats
    high: Floats
    typical: float
    exchangeable: Integers = NO_PAIRS
    is_agreed: bool = True

    @classmethod
    def of(
        cls,
        panel: _core.PanelLikelihood,
        found: PanelEstimate,
        level: float,
        data: Judgements,
        bar: Bar,
    ) -> Reliabilities:
        """Take the estimate, with every interval about 0 if random voters would agree as much.

        The joint mode of many θs finds a pattern in any noise, and is sure of it. A few good voters
        among many, or two camps, leave net wins even; two more tests find those.
        """
        thetas, typical = found.thetas, found.population.centre(found.thetas)
        low, high, exchangeable = intervals(panel, found, level)
        if (
            panel.shared_tasks().sum() < FEWEST_TESTED
            or data.is_beyond_chance()
            or _has_close_pair(panel, len(thetas))
            or crowd.estimate(data, bar).is_decisive
        ):
            return cls(thetas, found.variances, low, high, typical, exchangeable)
        return cls(thetas, found.variances, low, high, typical).at_chance()

    def at_chance(self) -> Reliabilities:
        """Return the ratings of voters who show no agreement, with every interval about 0."""
        reach = np.maximum(np.abs(self.low), np.abs(self.high))
        return self._replace(low=-reach, high=reach, is_agreed=False)

    def mirrored(self) -> Reliabilities:
        """Return the ratings that go with reversed orders."""
        return self._replace(
            thetas=-self.thetas, low=-self.high, high=-self.low, typical=-self.typical
        )


def _has_close_pair(panel: _core.PanelLikelihood, n_voters: int) -> bool:
    """Test whether some two voters agree over their tasks, by Hoeffding's and Bonferroni's bounds.

    At θ = 0, the covariance of two voters' distances in a task measures how alike their lists are.
    """
    terms, voters = panel.derivatives(np.zeros(n_voters), SWEEPS)[3]
    low, high = np.sort(voters, axis=0).astype(np.int64)
    pairs, pair = np.unique(low * n_voters + high, return_inverse=True)
    sums, squares = np.bincount(pair, terms), np.bincount(pair, terms**2)
    bound = 2 * np.log(max(len(pairs), 1) / SIGNIFICANCE)
    return bool((sums > np.sqrt(bound * squares) + 1e-9).any())


class Orders(NamedTuple):
    """The listed items, one task after another and best first, and each task's expected error."""

    items: Integers
    errors: Floats

    @classmethod
    def of(
        cls, panel: _core.PanelLikelihood, rated: Reliabilities, cells: Codes, data: Judgements
    ) -> Orders:
        """Find each consensus. `cells` holds the cell by which the panel names each item."""
        ordered, errors = panel.consensus(rated.thetas, rated.variances)
        by_cell = np.argsort(cells)
        listed = np.bincount(data.task_of, cells != MISSING, len(errors))
        items = by_cell[np.searchsorted(cells[by_cell], ordered)]
        return cls(items, errors if rated.is_agreed else listed * np.maximum(listed - 1, 0) / 4)

    def scores(self, n_items: int) -> Floats:
        """Return numbers that fall with the place, and are least for what nobody lists."""
        scores = np.zeros(n_items)
        scores[self.items] = np.arange(len(self.items), 0, -1)
        return scores


def held_to(
    gold: Gold, panel: _core.PanelLikelihood, rated: Reliabilities, cells: Codes, level: float
) -> tuple[Reliabilities, Orders, GoldCheck]:
    """Rest the ratings on the basis that the gold chooses, and make the orders obey it."""
    data = gold.data
    orders, is_toss_up = (
        Orders.of(panel, rated, cells, data),
        2 * sum(rated.high < 0) > sum(rated.low > 0),
    )
    check = gold.check(orders.scores(len(cells)), is_toss_up=is_toss_up and rated.is_agreed)
    if check.basis != "agreement":
        rated = rated.mirrored() if check.basis == "reversed" else _by_gold(gold, rated, level)
        if check._shows_skill:
            rated = rated._replace(is_agreed=True)
        rated = rated if rated.is_agreed else rated.at_chance()
        orders = Orders.of(panel, rated, cells, data)
    scores, tasks = gold.imposed(orders.scores(len(cells))), data.task_of[orders.items]
    listed = np.bincount(tasks, minlength=len(data.sizes))
    settled = np.bincount(data.task_of[gold.better], cells[gold.worse] != MISSING, len(listed))
    open_share = 1 - settled / np.maximum(listed * (listed - 1) / 2, 1)
    items = orders.items[np.lexsort([-scores[orders.items], tasks])]
    return rated, Orders(items, orders.errors * open_share), check


def _by_gold(gold: Gold, rated: Reliabilities, level: float) -> Reliabilities:
    """Give each voter the θ at which a ranking of the usual length has their accuracy."""
    log_odds, errors = gold.log_odds(rated.thetas)
    data, z = gold.data, NormalDist().inv_cdf(0.5 + level / 2)
    n = max(2, round(float(np.mean(data.lists.lengths() if data.lists.unseen else data.sizes))))
    grid = np.r_[0.0, np.geomspace(0.01 / n, 20, 100)]
    wrong = np.array([Mallows(range(n), theta).expected_distance() for theta in grid])
    odds = np.log(n * (n - 1) / 2 / wrong - 1)
    ends = log_odds + np.outer([0, -z, z], errors)
    thetas, low, high = np.sign(ends) * np.interp(np.abs(ends), odds, grid)
    variances, typical = ((high - low) / (2 * z)) ** 2, float(np.median(thetas))
    return Reliabilities(thetas, variances, low, high, typical, is_agreed=rated.is_agreed)

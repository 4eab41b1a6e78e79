"""How many voters Borda's rule needs: a guarantee, and a closer answer by simulation."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankmix._base import checks
from rankmix._base.text import counted
from rankmix._base.types import Floats, Integers
from rankmix.analysis.exact.study import Study, failure_rate
from rankmix.consensus.borda import Tail
from rankmix.errors import RankmixError
from rankmix.models.mallows.family import MallowsFamily

#: A plan's success rate must pass 1 − ε by this many standard errors: 99% confidence, one-sided.
CONFIDENCE_Z = 2.326
#: Listed items that one simulation may draw: about a minute on one core.
MAX_DRAWS = 1e10
PILOT_TRIALS = 100


def hoeffding_voters(
    model: MallowsFamily,
    *,
    epsilon: float = 0.05,
    pair: int | None = None,
    top: int | None = None,
    k: int | None = None,
    tail: Tail = "mean",
) -> int:
    """Return a number of voters with which Borda is sure to be right with probability 1 − ε.

    A voter changes the score difference of two items by at most R either way, and by a known gap
    on average. By Hoeffding's inequality, m voters fail to order them with a chance of at most
    ``exp(-m * gap**2 / (2 * R**2))``. This is the least m for which those chances sum to ε. It is
    a guarantee, and often many times what `plan_voters` finds to be enough.

    Parameters
    ----------
    model : Mallows or ConcentricMallows
        What the voters are like.
    epsilon : float
        The accepted chance of failure, in (0, 1). A tie in Borda's scores counts as a failure.
    pair : int, optional
        Ask only that the consensus's items at places `pair` and ``pair + 1``, from 1, are in order.
    top : int, optional
        Ask that the first `top` items are the right ones, in order. By default, all the items.
    k : int, optional
        The length of the voters' lists. By default they rank everything.
    tail : {"mean", "next"}
        As in `borda`. With ``"next"``, R is k and a pair's gap is the sum of its Δ up to k.

    Examples
    --------
    >>> from rankmix import Mallows
    >>> hoeffding_voters(Mallows(range(10), 0.5), top=3, k=5)
    861
    """
    epsilon, study = failure_rate(epsilon), Study.of(model, pair, top, k, tail)
    # In a complete ranking every item earns at least the last place's points.
    spread = study.points[0] - study.points[-1] * (len(study.points) == len(model._items))
    rates = (study.gaps() / spread) ** 2 / 2
    slowest, target = float(rates.min()), math.log(epsilon)
    # The slowest pair alone needs `low`, and all the pairs at its rate would need `high`.
    low, high = -target / slowest, (math.log(len(rates)) - target) / slowest
    for _ in range(64):
        middle = (low + high) / 2
        with np.errstate(over="ignore"):
            log_failure = np.logaddexp.reduce(-middle * rates)
        low, high = (middle, high) if log_failure > target else (low, middle)
    return max(math.ceil(high), 1)


@dataclass(frozen=True, repr=False)
class Plan:
    """The answer of `plan_voters`.

    Attributes
    ----------
    voters : int
        How many to ask: from here on, the simulated rate passes 1 − ε with 99% confidence.
    voters_low : int
        Fewer than this fall short with 99% confidence. More `trials` bring the two together.
    success_rate, standard_error : float
        How often `voters` were right in a second, independent simulation.
    epsilon : float
    goal : str
    trials : int
        Simulated polls behind each rate.
    """

    voters: int
    voters_low: int
    success_rate: float
    standard_error: float
    epsilon: float
    goal: str
    trials: int
    _curve: tuple[tuple[int, float], ...]

    @property
    def curve(self) -> pl.DataFrame:
        """The simulated ``success_rate`` at each number of ``voters`` tried."""
        return pl.DataFrame(list(self._curve), ["voters", "success_rate"], orient="row")

    def __repr__(self) -> str:
        digits = max(1, math.ceil(-math.log10(self.epsilon)) - 1)
        return (
            f"<Plan: with {counted(self.voters, 'voter')} Borda gets {self.goal} "
            f"right in {self.success_rate:.{digits}%} of polls "
            f"(standard error {self.standard_error:.{digits}%})>"
        )


def plan_voters(
    model: MallowsFamily,
    *,
    epsilon: float = 0.05,
    pair: int | None = None,
    top: int | None = None,
    k: int | None = None,
    tail: Tail = "mean",
    trials: int | None = None,
    seed: int = 0,
) -> Plan:
    """Find by simulation how many voters Borda needs to be right with probability 1 − ε.

    The arguments are those of `hoeffding_voters`. `trials` is the number of simulated polls: by
    default 200 / ε, and at least 2,000. The answer errs on the safe side of the simulation's error.
    A question that would draw over 10¹⁰ listed items is refused.

    Examples
    --------
    >>> from rankmix import Mallows
    >>> plan_voters(Mallows(range(10), 0.5), top=3, k=5)
    <Plan: with 123 voters Borda gets the top 3 right in 96.5% of polls (standard error 0.3%)>
    """
    epsilon, study = failure_rate(epsilon), Study.of(model, pair, top, k, tail)
    if trials is None:
        trials = max(2000, math.ceil(min(200 / epsilon, 1e18)))
    else:
        trials = checks.integer(trials, "trials", math.ceil(min(10 / epsilon, 1e18)))
    seeds = np.random.SeedSequence(checks.seed(seed)).generate_state(3, np.uint64).tolist()
    study.gaps()  # Refuses a goal that no number of voters reaches.
    sizes, hits = _simulate(study, epsilon, trials, seeds[0], seeds[1])
    low, high = _wilson(hits, trials)
    voters = sizes[np.flatnonzero(low < 1 - epsilon).max(initial=-1) + 1]
    too_few = np.array(sizes)[high < 1 - epsilon].max(initial=0)
    rate = int(study.successes([voters], trials, seeds[2])[0]) / trials
    error = math.sqrt(rate * (1 - rate) / trials)
    curve = tuple(zip(sizes, (hits / trials).tolist(), strict=True))
    return Plan(voters, int(too_few) + 1, rate, error, epsilon, study.goal, trials, curve)


def _simulate(
    study: Study, epsilon: float, trials: int, pilot_seed: int, seed: int
) -> tuple[list[int], Integers]:
    """Return numbers of voters, up to one that is surely enough, and the successes at each."""
    k, n = len(study.points), len(study.model._items)
    limit = int((MAX_DRAWS / trials - n) / k)
    # No fewer will do: an item must be listed to win its pair.
    listed = study.model.rank_marginals(k=k).sum(axis=1)[study.pairs[:, 0]]
    most = math.ceil((1 - epsilon) / listed.min())
    enough = (1 - epsilon) * PILOT_TRIALS
    while most <= limit and study.successes([most], PILOT_TRIALS, pilot_seed)[0] < enough:
        most *= 2
    while most <= limit:
        most = min(most + most // 2 + 2, limit)
        # Every number up to about 100, then steps of 1%.
        steps = math.ceil(100 * math.log(most)) + 2
        sizes = np.unique(np.geomspace(1, most, steps).round()).astype(int).tolist()
        hits = study.successes(sizes, trials, seed)
        if _wilson(hits, trials)[0][-1] >= 1 - epsilon:
            return sizes, hits
        most += 1
    raise RankmixError(
        f"with {trials:,} trials only polls of up to {max(limit, 0):,} voters can be simulated, "
        "and that is too few; give fewer trials, a larger epsilon or an easier goal, or use "
        "hoeffding_voters"
    )


def _wilson(hits: Integers, trials: int) -> tuple[Floats, Floats]:
    """Return Wilson's confidence limits for success rates."""
    centre = hits + CONFIDENCE_Z**2 / 2
    spread = CONFIDENCE_Z * np.sqrt(hits * (1 - hits / trials) + CONFIDENCE_Z**2 / 4)
    total = trials + CONFIDENCE_Z**2
    return (centre - spread) / total, (centre + spread) / total

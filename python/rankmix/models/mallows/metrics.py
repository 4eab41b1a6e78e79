"""Mallows models under the distances other than Kendall's: what they take, and their fit."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rankmix import _core
from rankmix._base.notes import Note
from rankmix._base.text import listed
from rankmix._base.types import Codes, Floats
from rankmix._base.waiting import aside
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.data.units import informative_distinct
from rankmix.distance.metrics import DISTANCES, Metric
from rankmix.errors import RankmixError, cure, either
from rankmix.fitting.support import Support

_OPTIONS = ("metric",)
SUPPORTS: dict[Metric, Support] = {
    "kendall": Support(ties=True, scans=True, mixing=True, options=_OPTIONS),
    "footrule": Support(mixing=True, options=_OPTIONS),
    "spearman": Support(mixing=True, max_items=100, options=_OPTIONS),
    "cayley": Support(mixing=True, options=_OPTIONS),
    "hamming": Support(mixing=True, options=_OPTIONS),
    "ulam": Support(top_k=False, mixing=True, max_items=80, options=_OPTIONS),
}
#: Spearman's law sums over the subsets of the items that a list leaves out, and takes this many.
MOST_UNLISTED = 20
#: Steps, of about a nanosecond each: for a search, for EM's, and for one likelihood under Spearman.
SEARCH_STEPS, EM_STEPS, LIKELIHOOD_STEPS = 4e9, 2e7, 2e9
#: A search climbs from this many voters' own lists, and from an assignment up to this many items.
VOTER_STARTS, ASSIGNED_ITEMS = 12, 2000


@lru_cache(maxsize=32)
def law(metric: Metric, n: int) -> _core.MetricDistribution:
    """Return the laws of `n` items. They are kept, since some take a second to prepare."""
    require_size(metric, n)
    return _core.MetricDistribution(metric, n)


def require_size(metric: Metric, n: int) -> None:
    """Refuse more items than the distance's normaliser can be found for."""
    if n > (most := SUPPORTS[metric].max_items):
        others = [name for name, support in SUPPORTS.items() if n <= support.max_items]
        raise RankmixError(
            _named(metric) + f" takes at most {most} items, and there are {n:,}; " + _pass(others)
        )


def require_data(metric: Metric, data: Source) -> None:
    """Refuse data that the distance cannot take, and name the distances that can."""
    if not SUPPORTS[metric].top_k and isinstance(data, Rankings) and not data.weights.all():
        # A row of no weight is scored all the same.
        data = data._weighted(None)
    if SUPPORTS[metric].obstacles(data):
        others = [name for name in SUPPORTS if _takes(name, data)]
        SUPPORTS[metric].require(data, _named(metric), _pass(others) + ", or " if others else "")
    if not _takes(metric, data):
        raise _too_many_unlisted(data, f"a list may leave out at most {MOST_UNLISTED}")


def _takes(metric: Metric, data: Source) -> bool:
    if SUPPORTS[metric].obstacles(data):
        return False
    if metric != "spearman" or not isinstance(data, Rankings):
        return True
    lengths = data.lengths
    return not ((lengths > 0) & (lengths < data.n_items - MOST_UNLISTED)).any()


def _too_many_unlisted(data: Source, limit: str) -> RankmixError:
    others: list[Metric] = ["kendall", "footrule", "cayley", "hamming"]
    return RankmixError(
        _named("spearman") + f" cannot take top-k lists this short of {data.n_items} items: it "
        f"sums over the subsets of the unlisted ones, and {limit}; " + _pass(others)
    )


def _named(metric: Metric) -> str:
    return "Mallows with " + either(f"metric={metric!r}", f"--metric {metric}")


def _pass(metrics: list[Metric]) -> str:
    return "pass " + listed([cure("{metric}", metric=name) for name in metrics], "or")


def likelihood(metric: Metric, data: Rankings) -> _core.MetricLikelihood:
    """Prepare the likelihood of data that the distance takes."""
    # Under "unseen" the rows are complete, but if none is left the core would see subsets.
    rows = informative_distinct(data._core).with_unseen(False)
    prepared = law(metric, data.n_items).likelihood(rows)
    if metric == "spearman" and prepared.cost(0.0) > LIKELIHOOD_STEPS:
        raise _too_many_unlisted(data, "that takes too long for so many different lists")
    return prepared


class MetricEstimate(NamedTuple):
    """The likeliest consensus and θ that were found."""

    order: Codes
    theta: float
    log_likelihood: float
    converged: bool
    is_proven: bool


def estimate(
    metric: Metric, data: Rankings, seed: int, *, start: Codes | None = None
) -> MetricEstimate:
    """Maximise the likelihood: by an assignment where that is exact, and else by a search.

    With a `start` the search is a short climb from it, for EM.
    """
    prepared, n, lengths = likelihood(metric, data), data.n_items, _lengths(data)
    if DISTANCES[metric].adds_over_items and lengths.min(initial=n) >= n - 1:
        order, converged, is_proven = _assignment(prepared.table()), True, True
    elif start is not None:
        order, converged, is_proven = prepared.maximise([start.tolist()], EM_STEPS, None)
    else:
        majority, _ = _core.kemeny_search(data._pairs, None, 10)
        starts = [start.tolist() for start in _starts(metric, data, majority)]
        order, converged, is_proven = prepared.maximise(starts, SEARCH_STEPS, seed)
        # Where the likelihood is silent, the majorities are a better guess than the search's own.
        rest = order[_decided_places(metric, data) :]
        rest[:] = majority[np.isin(majority, rest)]
    return MetricEstimate(order, *prepared.fit_theta(order.tolist()), converged, is_proven)


def _lengths(data: Rankings) -> Codes:
    """Return the lengths of the lists that say anything."""
    lengths = data._core.lengths()
    return lengths[(lengths > 0) & (data.weights > 0)]


def _assignment(costs: Floats) -> Codes:
    """Return the ordering of least cost, from a table of items by places."""
    from scipy.optimize import linear_sum_assignment

    return np.argsort(aside(lambda: linear_sum_assignment(costs))[1]).astype(np.uint32)


def _starts(metric: Metric, data: Rankings, majority: Codes) -> Iterator[Codes]:
    """Yield orderings to climb from, the most promising first."""
    if metric != "ulam" and data.n_items <= ASSIGNED_ITEMS:
        # Each item at the place where most voters put it.
        modal = _assignment(-data._core.place_counts(data.n_items))
        yield from (modal, majority) if metric in ("cayley", "hamming") else (majority, modal)
    else:
        yield majority
    rows = informative_distinct(data._core)
    commonest = np.argsort(-np.asarray(rows.weights()), kind="stable")[:VOTER_STARTS]
    yield from _core.complete_lists(rows.take(commonest), majority)


def _decided_places(metric: Metric, data: Rankings) -> int:
    """Return how many leading places of the consensus the likelihood depends on."""
    longest = int(_lengths(data).max(initial=0))
    is_blind = metric in ("cayley", "hamming") and longest < data.n_items - 1
    return longest if is_blind else data.n_items


def notes(metric: Metric, data: Rankings) -> Iterator[str]:
    """Say what is undetermined or estimated under this distance."""
    if 0 < (decided := _decided_places(metric, data)) < data.n_items:
        yield Note("places-undecided", distance=DISTANCES[metric].title, decided=decided)
    if not law(metric, data.n_items).is_exact:
        yield Note("normaliser-estimated", n_items=data.n_items)

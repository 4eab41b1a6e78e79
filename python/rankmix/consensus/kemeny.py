"""Kemeny's rule: the ordering at the least total distance from the data."""

from __future__ import annotations

import math
import time

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Data
from rankmix.consensus.result import Consensus
from rankmix.data.rankings import as_source
from rankmix.errors import either, warn

#: The most items in a component that gets a lower bound, and in one that HiGHS is given when time
#: is limited. A larger one is better served by more annealing.
RELAXED_ITEMS = 1500
PROGRAM_ITEMS = 300


def kemeny(data: Data, *, time_limit: float | None = 10.0) -> Consensus:
    """Find the ordering at the least total Kendall distance from the data, and prove it the best.

    The items are split along the strong components of the majority graph. A small component is
    solved by a recursion over subsets. A larger one is annealed, and bounded from below by a linear
    relaxation; a gap between the two goes to an integer program on scipy's HiGHS.

    Parameters
    ----------
    data : Rankings, a scan, or lists
        Complete, top-k or subset rankings, with any ties and weights.
    time_limit : float or None
        Seconds for the search, which starts once the pairs are counted and ends early at a proof.
        Splitting the items always runs to its end, in a few passes over the pair counts, and so
        does the step under way. With None the search waits for a proof, however long, unless a
        component has over 1,500 items. Ctrl-C stops it at any point; HiGHS runs in a child
        process for that reason.

    Returns
    -------
    Consensus
        With its ``cost``, a ``lower_bound`` on every ordering's, and ``optimal`` if the two meet
        (up to rounding, which matters only with fractional or huge weights). The same call always
        proves the same ordering. An unproven one comes with a warning, and can differ between runs.

    Examples
    --------
    >>> kemeny([["a", "b", "c"], ["b", "c", "a"], ["a", "c", "b"]])
    <Consensus by Kemeny: a > b > c; cost 3, optimal>
    """
    seconds = math.inf if time_limit is None else checks.number(time_limit, "time_limit", 0.0)
    source = as_source(data)
    search, obstacle = _search(source._pairs, seconds)
    order, optimal = search.ordering(), not search.unproven()
    cost = source._pairs.cost(order)
    bound = max(cost - search.gap(), 0.0)
    notes = (obstacle,) if obstacle and not optimal else ()
    if not optimal:
        longer = "a longer " + either("time_limit", "--time-limit") + " may close the gap"
        warn(
            f"the Kemeny ordering is not proven optimal: it costs {cost:,.12g}, and the best costs "
            f"at least {bound:,.12g}; " + (obstacle or longer)
        )
    return Consensus._of(
        "Kemeny", source, order, {}, notes=notes, cost=cost, lower_bound=bound, optimal=optimal
    )


def bounded_search(pairs: _core.PairCounts) -> tuple[Codes, bool]:
    """Return the best ordering that a fixed amount of work finds, and whether it is proven."""
    return _core.kemeny_bounded(pairs)


def _search(pairs: _core.PairCounts, seconds: float) -> tuple[_core.KemenySearch, str]:
    """Run the stages in turn, and name any obstacle to a proof other than time.

    Counted work decides between the stages, never the clock, so that a proof can be repeated.
    """
    end = time.monotonic() + seconds
    search = _core.KemenySearch(pairs, RELAXED_ITEMS, seconds)
    search.advance(8, 2e8, end - time.monotonic())
    largest = max((size for _, size in search.unproven()), default=0)
    obstacle = ""
    if largest and time.monotonic() < end and (largest <= PROGRAM_ITEMS or seconds == math.inf):
        from rankmix.consensus.solver_process import close_gaps

        obstacle = close_gaps(search, end)
    if seconds < math.inf and (obstacle or largest > PROGRAM_ITEMS):
        search.advance(2**31, math.inf, end - time.monotonic())
    if largest > RELAXED_ITEMS:
        obstacle = f"{largest:,} items are linked by cycles of majorities, too many for a proof"
    return search, obstacle

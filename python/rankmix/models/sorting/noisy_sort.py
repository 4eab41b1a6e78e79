"""Conjunctive noisy sorting: one consensus, and one level of noise."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Data, Floats, Label
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure, warn
from rankmix.fitting.fit import Fit, consensus_notes
from rankmix.fitting.support import Support
from rankmix.models.sorting import consensus_search
from rankmix.models.sorting.base import MAX_PARAMETER, SortingModel
from rankmix.models.sorting.consensus_search import Solution
from rankmix.models.sorting.engine import Engine, exact_limit, is_exact
from rankmix.models.sorting.families import BetaFamily, sigmoid
from rankmix.models.sorting.likelihood import SortingLikelihood
from rankmix.models.sorting.sorters import MAX_ITEMS, Sorter, check_size, check_sorter, runs


class NoisySort(SortingModel):
    """A sorter that errs at random reaches the same ranking from every initial order.

    This is the conjunctive noisy sorting model (CNS) of El Mesaoudi-Paul, Hüllermeier & Busa-Fekete
    (2018). Each pair that a ranking reverses costs a factor ``exp(-beta * w)``, where w is the
    share of initial orders in which the sorter compares two items that end so far apart.

    Parameters
    ----------
    consensus : sequence of str or int
        All the items, best first.
    beta : float
        ``n! * log(p / (1 - p))``, where p is the chance that a comparison is right. From 0 (every
        ranking is equally likely) to infinity (all equal the consensus).
    sorter : {"insertion", "quicksort"}

    Examples
    --------
    >>> model = NoisySort(["a", "b", "c"], 1.0)
    >>> model.log_prob([["a", "b", "c"], ["c"]]).round(3)
    array([-0.781, -2.134])
    >>> round(model.p, 3)
    0.542
    >>> NoisySort.fit(model.sample(2000, seed=0)).model.consensus
    ['a', 'b', 'c']
    """

    _title = "Noisy-sorting model"
    support = Support(max_items=100, options=("sorter", "method", "engine"))
    _sorter: Sorter
    _beta: float

    def __init__(
        self, consensus: Iterable[Label], beta: float, sorter: Sorter = "insertion"
    ) -> None:
        self._set_consensus(consensus)
        check_size(len(self._items), MAX_ITEMS, "NoisySort")
        beta = checks.theta(beta, "beta")
        if MAX_PARAMETER < beta < math.inf:
            raise RankmixError(f"beta is {beta:g}; give at most {MAX_PARAMETER:g}, or infinity")
        self._set(_beta=beta, _sorter=check_sorter(sorter))

    @classmethod
    def from_p(cls, consensus: Iterable[Label], p: float, sorter: Sorter = "insertion") -> Self:
        """Build the model from the chance, from 0.5 to 1, that one comparison is right."""
        p, ordering = checks.number(p, "p", 0.5, 1.0), cls(consensus, 0.0, sorter).consensus
        beta = math.inf if p == 1 else runs(sorter, len(ordering)) * 2 * math.atanh(2 * p - 1)
        return cls(ordering, beta, sorter)

    @property
    def beta(self) -> float:
        """The concentration: higher means closer agreement."""
        return self._beta

    @property
    def p(self) -> float:
        """The chance that one comparison is right. It rounds to 0.5 from about 19 items."""
        return float(sigmoid(np.array(self._beta / runs(self._sorter, len(self._items)))))

    @property
    def sorter(self) -> Sorter:
        """The sorting algorithm."""
        return self._sorter

    @property
    def n_parameters(self) -> int:
        """One, β."""
        return 1

    def parameters(self) -> dict[str, float]:
        """Return β by name, and beside it the p that it implies."""
        return {"beta": self._beta, "p": self.p}

    def _state(self) -> dict[str, Any]:
        return {"consensus": self.consensus, "beta": self._beta, "sorter": self._sorter}

    def _scores(self) -> Floats:
        return BetaFamily(self._order).scores(np.array([min(self._beta, MAX_PARAMETER)]))

    def _log_masses(
        self, data: _core.Rankings, annealing: tuple[int, int] | None
    ) -> tuple[Floats, Floats]:
        if self._beta < math.inf:
            return super()._log_masses(data, annealing)
        return np.where(_core.distances(data, self._order), -math.inf, 0.0), np.zeros(len(data))

    @classmethod
    def fit(
        cls,
        data: Data,
        *,
        seed: int = 0,
        sorter: Sorter = "insertion",
        method: Literal["kemeny", "hill-climbing"] = "kemeny",
        engine: Engine = "auto",
    ) -> Fit[Self]:
        """Estimate from complete or top-k rankings: exactly to 10 items, and by MCMC to 100.

        Parameters
        ----------
        data : Rankings or lists
        seed : int
            For MCMC. An exact fit does not depend on it.
        sorter : {"insertion", "quicksort"}
        method : {"kemeny", "hill-climbing"}
            Find the consensus as Kemeny's for the gap-weighted pair counts, which for complete
            rankings is the best there is. Or, as published, swap neighbours from Borda's ordering
            and find β by golden-section search; that needs exact sums, and can stop short.
        engine : {"auto", "exact", "mcmc"}
        """
        rows = cls._accept(data)
        options = {"seed": seed, "sorter": sorter, "method": method, "engine": engine}
        method = checks.choice(method, "method", ("kemeny", "hill-climbing"))
        exact = is_exact(engine, check_sorter(sorter), rows.n_items)
        if method == "hill-climbing" and not exact:
            raise RankmixError(
                f"hill climbing needs exact sums, which take at most {exact_limit(sorter)} items; "
                + cure("use {method}, which finds beta by MCMC", method="kemeny")
            )
        found = _search(rows, sorter, method, exact, checks.seed(seed))
        notes = consensus_notes(rows, found.is_proven)
        if not found.converged:
            warn("the search for beta did not settle; try another seed")
        model = cls(rows._items.labels(found.order), found.beta, sorter)
        return model._as_fit(rows, found.converged, found.history, options, notes)


def _search(data: Rankings, sorter: Sorter, method: str, exact: bool, seed: int) -> Solution:
    likelihood, borda = SortingLikelihood(data, sorter), data._pairs.borda()
    if not likelihood.voters:
        return Solution(borda, 0.0, True)
    if not _core.distances(data._core, borda)[data.weights > 0].any():
        return Solution(borda, math.inf, True)
    if method == "hill-climbing":
        return consensus_search.by_hill_climbing(likelihood, borda)
    if exact:
        return consensus_search.by_kemeny(likelihood)
    return consensus_search.by_simulation(likelihood, seed)

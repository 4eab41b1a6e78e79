"""The models with a parameter for each pair: Babington Smith and generalized noisy sorting."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Data, Floats, Label
from rankmix.data.items import Items
from rankmix.errors import RankmixError
from rankmix.fitting.fit import Fit
from rankmix.fitting.support import Support
from rankmix.models.sorting.base import MAX_PARAMETER, SortingModel
from rankmix.models.sorting.engine import Engine, empty_list, kemeny_order
from rankmix.models.sorting.families import PairFamily, sigmoid
from rankmix.models.sorting.pair_search import Method, search
from rankmix.models.sorting.sorters import MAX_ITEMS, Sorter, check_size, check_sorter

DEFAULT_PENALTY = 0.1
#: A step of a stochastic fit costs n⁶.
MAX_FIT_ITEMS = 50


class PairwiseModel(SortingModel):
    """A logit for each pair of items, and perhaps an affinity."""

    _has_free_consensus = False

    _logits: Floats
    _affinity: Floats | None
    _family: PairFamily

    def _set_pairs(self, items: Any, logits: Any, sorter: Sorter | None, affinity: Any) -> None:
        items = Items.of(items)
        check_size(len(items), MAX_ITEMS, type(self).__name__)
        self._set(
            _items=items,
            _sorter=sorter,
            _logits=pair_matrix(logits, "logits", items, -1),
            _affinity=None if affinity is None else pair_matrix(affinity, "affinity", items, 1),
            _family=PairFamily(len(items), sorter, affinity is not None),
        )

    @property
    def logits(self) -> Floats:
        """At ``[i, j]``, how strongly ``items[i]`` beats ``items[j]``."""
        return self._logits

    @property
    def p(self) -> Floats:
        """At ``[i, j]``, the chance that ``items[i]`` wins one comparison with ``items[j]``."""
        return sigmoid(self._logits / self._family.runs)

    @property
    def n_parameters(self) -> int:
        """One for each pair; with affinities, twice that less the constant that changes nothing."""
        return max(self._family.size - self._family.has_affinity, 0)

    def parameters(self) -> dict[str, float]:
        """Return the pairs' values, named as in ``logit[a, b]`` and ``affinity[a, b]``."""
        items, (first, second) = self.items, self._family.upper
        return {
            f"{name}[{items[i]}, {items[j]}]": float(matrix[i, j])
            for name, matrix in [("logit", self._logits), ("affinity", self._affinity)]
            if matrix is not None
            for i, j in zip(first, second, strict=True)
        }

    def _scores(self) -> Floats:
        return self._family.scores_of(self._logits, self._affinity)

    @cached_property
    def _order(self) -> Codes:  # type: ignore[override]
        """Find the ordering that all logits agree with, or else Kemeny's for the mean counts."""
        n, wins = len(self._items), (self._logits > 0).sum(axis=1)
        if self._affinity is None and len(set(wins)) == n:
            return np.argsort(-wins).astype(np.uint32)
        rows = empty_list(n) if self._is_exact() else self._law.run_chains(8, 1000, 20, 1, 0)[0]
        return kemeny_order(self._law.sums(rows)[1].round(12))[0]


class BabingtonSmith(PairwiseModel):
    """Every pair is compared once, independently, until the outcomes form a ranking.

    A ranking's probability is proportional to the product of ``p[i, j]`` over the pairs that it
    puts i before j. With logits of equal size that agree with one ordering, it is Mallows.

    Parameters
    ----------
    items : sequence of str or int
    logits : square array
        ``log(p[i, j] / p[j, i])``, for ``items[i]`` beating ``items[j]``. Antisymmetric and finite.

    Examples
    --------
    >>> model = BabingtonSmith(["a", "b", "c"], [[0, 1, 2], [-1, 0, 0], [-2, 0, 0]])
    >>> model.log_prob([["a", "b", "c"], ["c"]]).round(3)
    array([-0.957, -2.643])
    >>> BabingtonSmith.fit([["b", "a", "c"], ["b", "c"], ["a"]]).model.consensus
    ['b', 'a', 'c']
    """

    _title = "Babington Smith model"
    support = Support(max_items=MAX_FIT_ITEMS, options=("penalty", "method", "engine"))

    def __init__(self, items: Iterable[Label], logits: Any) -> None:
        self._set_pairs(items, logits, None, None)

    def _state(self) -> dict[str, Any]:
        return {"items": self.items, "logits": self._logits.tolist()}

    @classmethod
    def fit(
        cls,
        data: Data,
        *,
        seed: int = 0,
        penalty: float = DEFAULT_PENALTY,
        method: Method = "quasi-newton",
        engine: Engine = "auto",
    ) -> Fit[Self]:
        """Estimate the logits from complete or top-k rankings: exactly to 20 items, by MCMC to 50.

        The arguments are those of `GeneralizedNoisySort.fit`.
        """
        rows = cls._accept(data)
        options = {"seed": seed, "penalty": penalty, "method": method, "engine": engine}
        family = PairFamily(rows.n_items, None, False)
        optimum, notes = search(rows, family, seed, penalty, method, engine)
        model = cls(rows.items, family.matrices(optimum.parameters)[0])
        return model._as_fit(rows, optimum.converged, optimum.history, options, notes)


class GeneralizedNoisySort(PairwiseModel):
    """A sorter reaches the same ranking from every initial order, each pair with its own noise.

    This is the generalized conjunctive noisy sorting model (GCNS) of El Mesaoudi-Paul, Hüllermeier
    & Busa-Fekete (2018). A ranking's probability is proportional to the product of
    ``p[i, j] ** D[i, j]``, where D is its `comparison_counts`.

    Parameters
    ----------
    items : sequence of str or int
    logits : square array
        ``n! * log(p[i, j] / p[j, i])``, for ``items[i]`` beating ``items[j]``. Antisymmetric and
        finite. The factor n! gives values of the same size for any number of items.
    sorter : {"insertion", "quicksort"}
    affinity : square array, optional
        Symmetric: how much two items tend to be ranked near each other. With it a pair's score is
        ``logits / 2 + affinity``. A constant added to it changes nothing; its diagonal is unused.

    Examples
    --------
    >>> model = GeneralizedNoisySort(["a", "b", "c"], [[0, 1, 2], [-1, 0, 0], [-2, 0, 0]])
    >>> model.log_prob([["a", "b", "c"], ["c"]]).round(3)
    array([-1.104, -2.375])
    >>> fit = GeneralizedNoisySort.fit(model.sample(500, seed=0), affinity=True)
    >>> fit.n_parameters, fit.model.consensus[0]
    (5, 'a')
    """

    _title = "Generalized noisy-sorting model"
    support = Support(
        max_items=MAX_FIT_ITEMS, options=("sorter", "affinity", "penalty", "method", "engine")
    )
    _sorter: Sorter

    def __init__(
        self,
        items: Iterable[Label],
        logits: Any,
        sorter: Sorter = "insertion",
        affinity: Any = None,
    ) -> None:
        self._set_pairs(items, logits, check_sorter(sorter), affinity)

    @property
    def sorter(self) -> Sorter:
        """The sorting algorithm."""
        return self._sorter

    @property
    def affinity(self) -> Floats | None:
        """At ``[i, j]``, how much two items tend to be ranked near each other; or None."""
        return self._affinity

    def _state(self) -> dict[str, Any]:
        return {
            "items": self.items,
            "logits": self._logits.tolist(),
            "sorter": self._sorter,
            "affinity": None if self._affinity is None else self._affinity.tolist(),
        }

    @classmethod
    def fit(
        cls,
        data: Data,
        *,
        seed: int = 0,
        sorter: Sorter = "insertion",
        affinity: bool = False,
        penalty: float = DEFAULT_PENALTY,
        method: Method = "quasi-newton",
        engine: Engine = "auto",
    ) -> Fit[Self]:
        """Estimate the logits from complete or top-k rankings: exactly to 10 items, by MCMC to 50.

        Parameters
        ----------
        data : Rankings or lists
        seed : int
            For MCMC. An exact fit does not depend on it.
        sorter : {"insertion", "quicksort"}
        affinity : bool
            Whether to estimate affinities too.
        penalty : float
            Half of this times the sum of the squared parameters, one of each kind for each pair,
            comes off the total log-likelihood. With 0 there may be no finite maximum: the fit then
            approaches the supremum, and warns.
        method : {"quasi-newton", "iterative-scaling"}
            Iterative scaling is the published method. It reaches the same optimum in hundreds of
            times as many steps, and needs exact sums.
        engine : {"auto", "exact", "mcmc"}
        """
        rows = cls._accept(data)
        shared = {"seed": seed, "penalty": penalty, "method": method, "engine": engine}
        options = {**shared, "sorter": sorter, "affinity": affinity}
        has_affinity = checks.choice(affinity, "affinity", (False, True))
        family = PairFamily(rows.n_items, check_sorter(sorter), has_affinity)
        optimum, notes = search(rows, family, seed, penalty, method, engine)
        logits, affinities = family.matrices(family.centred(optimum.parameters))
        model = cls(rows.items, logits, sorter, affinities)
        return model._as_fit(rows, optimum.converged, optimum.history, options, notes)


def pair_matrix(values: Any, name: str, items: Items, sign: int) -> Floats:
    """Return a finite matrix that equals `sign` times its transpose, give or take rounding."""
    n, labels = len(items), items.labels()
    wanted = f"give a {n} by {n} array of numbers, a row and a column for each item"
    try:
        given = np.asarray(values)
        if given.dtype.kind not in "iufO":
            raise TypeError
        matrix = given.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise RankmixError(f"{name} is {values!r:.80}; {wanted}") from None
    if matrix.shape != (n, n):
        raise RankmixError(f"{name} has the shape {matrix.shape}; {wanted}")

    def entry(i: int, j: int) -> str:
        return f"{name}[{i}][{j}] (for {labels[i]!r} and {labels[j]!r}) is {matrix[i, j]:.10g}"

    for i, j in np.argwhere(~(abs(matrix) <= MAX_PARAMETER))[:1]:
        raise RankmixError(f"{entry(i, j)}; give finite numbers, of size {MAX_PARAMETER:g} at most")
    for i, j in np.argwhere(~np.isclose(matrix, sign * matrix.T, rtol=1e-9, atol=1e-9))[:1]:
        rule = "symmetric" if sign > 0 else "antisymmetric, with [j][i] = -[i][j] and a 0 diagonal"
        other = "" if i == j else f", but [{j}][{i}] is {matrix[j, i]:.10g}"
        raise RankmixError(f"{entry(i, j)}{other}; make {name} {rule}")
    matrix = (matrix + sign * matrix.T) / 2
    np.fill_diagonal(matrix, 0.0)
    return checks.frozen(matrix)

"""The Mallows model under Kendall's distance."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from typing import Any, Self

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Codes, Data, Label
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import RankmixError
from rankmix.fitting.fit import Fit, consensus_notes
from rankmix.fitting.support import Support
from rankmix.models.mallows.family import MallowsFamily


class Mallows(MallowsFamily):
    """Voters agree on one ordering, and each pair that they reverse costs a factor ``exp(-theta)``.

    A complete ranking at Kendall distance d from the consensus has probability
    ``exp(-theta * d) / psi(n)``. A top-k or tied ranking has the total of the complete ones that
    agree with it (Collas & Irurozki 2021, Lemma 1).

    Parameters
    ----------
    consensus : sequence of str or int
        All the items, best first.
    theta : float
        From 0 (every ranking is equally likely) to infinity (all equal the consensus).

    Examples
    --------
    >>> Mallows(["a", "b", "c"], 1.0).log_prob([["a"], ["c", "b"]]).round(3)
    array([-0.408, -3.721])
    >>> Mallows.fit([["a", "b", "c"], ["b", "a"], ["a"]]).model
    Mallows(consensus=['a', 'b', 'c'], theta=1.62)
    """

    _title = "Mallows model"
    support = Support(ties=True, scans=True, mixing=True)

    def __init__(self, consensus: Iterable[Label], theta: float) -> None:
        self._set_consensus(consensus)
        self._set(_thetas=(checks.theta(theta),), _weights=(1.0,))

    @classmethod
    def _of(cls, items: Items, order: Codes, theta: float) -> Self:
        """Build from a consensus by code, with no loop over the labels."""
        ascending, codes = items.sorted()
        model = object.__new__(cls)
        model._set(_items=ascending, _order=codes[order], _thetas=(theta,), _weights=(1.0,))
        return model

    @classmethod
    def from_expected_distance(
        cls, consensus: Iterable[Label], distance: float, k: int | None = None
    ) -> Self:
        """Return the model whose rankings, or top-`k` lists, are this far from it on average.

        Examples
        --------
        >>> round(Mallows.from_expected_distance(range(30), 75).theta, 3)
        0.274
        """
        items = Items.of(consensus, "consensus")
        n, k = len(items), checks.list_length(k, len(items))
        uniform = k * (2 * n - k - 1) / 4
        try:
            # What `expected_distance` returns near θ = 0 may be a rounding error too large.
            distance = checks.number(distance, "distance", 0.0, uniform * (1 + 1e-12))
        except RankmixError:
            kind = "complete rankings" if k == n else f"top-{k} lists"
            raise RankmixError(
                f"distance is {distance!r}, which no theta gives for {kind} of {n:,} items; give a "
                f"number from 0 (all voters agree) to {uniform:.15g} (uniform noise)"
            ) from None
        return cls(items.labels(), _core.mallows_theta(n, k, distance))

    @classmethod
    def from_phi(cls, consensus: Iterable[Label], phi: float) -> Self:
        """Return the model with ``phi = exp(-theta)``: from 0 (no noise) to 1 (uniform noise)."""
        phi = checks.number(phi, "phi", 0.0, 1.0)
        return cls(consensus, -math.log(phi) if phi else math.inf)

    @property
    def phi(self) -> float:
        """``exp(-theta)``, the factor that each reversed pair costs."""
        return math.exp(-self.theta)

    def log_normaliser(self, k: int | None = None) -> float:
        """Return ln ψ(n), or ln ψ(n) − ln ψ(n − k): `log_prob` is ``-theta * d`` less this."""
        return _core.mallows_moments(*self._size(k), self.theta)[0]

    @property
    def theta(self) -> float:
        """The dispersion: higher means closer agreement."""
        return self._thetas[0]

    @property
    def n_parameters(self) -> int:
        """One, θ."""
        return 1

    def parameters(self) -> dict[str, float]:
        """Return θ by name."""
        return {"theta": self.theta}

    def _state(self) -> dict[str, Any]:
        return {"consensus": self.consensus, "theta": self.theta}

    @classmethod
    def fit(cls, data: Data, *, seed: int = 0) -> Fit[Self]:
        """Estimate by maximum likelihood: a Kemeny ordering, and the θ that expects its distance.

        Takes complete, top-k and tied rankings, in memory or in a scan. Nothing here is random, so
        `seed` changes nothing. The search for the ordering does a bounded amount of work; if that
        ends without a proof, ``fit.notes`` says so, and `rankmix.kemeny` can search for longer.
        """
        source = cls._accept(data)
        order, optimal = _core.kemeny_bounded(source._pairs)
        theta, log_likelihood = histogram(source, order).fit_single()
        notes = consensus_notes(source, optimal)
        model = cls._of(source._items, order, theta)
        return Fit(model, source, log_likelihood, options={"seed": seed}, notes=tuple(notes))

    def _improve(self, data: Rankings) -> Self:
        order, _ = _core.kemeny_search(data._pairs, self._order, 10)
        return self._of(self._items, order, histogram(data, order).fit_single()[0])


def histogram(data: Source, order: Codes) -> _core.Histogram:
    """Return the weight at each list shape and distance from `order`, in one pass."""
    return data._fold(partial(_core.histogram, consensus=order))

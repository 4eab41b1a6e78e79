"""The sample sizes of Collas & Irurozki (2021), as printed. None of them is a guarantee.

They are here to rerun the paper. To plan a study, use `rankmix.plan_voters` or
`rankmix.hoeffding_voters`.
"""

from __future__ import annotations

import math

from rankmix._base import checks
from rankmix.analysis.exact.study import failure_rate, family, poll_length
from rankmix.errors import RankmixError
from rankmix.models.mallows.family import MallowsFamily
from rankmix.models.mallows.model import Mallows

__all__ = ["corollary_8", "theorem_4", "theorem_7"]


def theorem_4(model: MallowsFamily, *, epsilon: float = 0.05, k: int | None = None) -> int:
    """Return the voters said to let single linkage separate two components (Eq. 9). No guarantee.

    The proof rests on Eq. 6 and Lemma 2, which both fail for short lists. The others must
    expect over twice the experts' distance, for top-`k` lists.
    """
    epsilon, n = failure_rate(epsilon), len(family(model)._items)
    if len(model._thetas) != 2:
        raise RankmixError("Theorem 4 is about two components; give a ConcentricMallows with two")
    good, bad = (Mallows(range(n), t).expected_distance(poll_length(k, n)) for t in model._thetas)
    if bad <= 2 * good:
        raise RankmixError(
            f"the experts expect the distance {good:.4g} and the others {bad:.4g}; Theorem 4 needs "
            "a ratio c above 2"
        )
    # (c − 2)·E[d] of the experts is written without the ratio, which is infinite at θ = ∞.
    separation = (bad - 2 * good) * model._weights[0]
    return math.floor(_voters(n * (n - 1), separation, (math.log(2) - math.log(epsilon)) / 2)) + 1


def theorem_7(model: Mallows, *, pair: int, epsilon: float = 0.05, k: int | None = None) -> int:
    """Return the voters said to let Borda order places `pair` and ``pair + 1``. No guarantee.

    This is Eq. 17, with the constant of the supplement's Eq. 32. The proof puts an upper bound in
    a denominator, so the answer can be far too small.

    Examples
    --------
    These 4 voters succeed about 7% of the time, not 95%:

    >>> theorem_7(Mallows(range(30), 1.0), pair=14, k=10)
    4
    """
    n = len(family(model)._items)
    if len(model._thetas) != 1:
        raise RankmixError("Theorem 7 is about one Mallows model; for a mixture use corollary_8")
    pair = checks.integer(pair, "pair", 1, n - 1)
    return _equation_17(n, poll_length(k, n), model._thetas[0], pair, failure_rate(epsilon))


def corollary_8(model: MallowsFamily, *, epsilon: float = 0.05, k: int | None = None) -> int:
    """Return the voters of each component said to let Borda find the whole order. No guarantee.

    It is `theorem_7` at i = n and the lowest θ, and shares its fault.
    """
    n = len(family(model)._items)
    return _equation_17(n, poll_length(k, n), min(model._thetas), n, failure_rate(epsilon))


def _equation_17(n: int, k: int, theta: float, i: int, epsilon: float) -> int:
    first = k**2 * math.expm1(-theta) ** 2 / -math.expm1(-theta * n) if theta else 0.0
    delta = float(Mallows(range(n), theta).inclusion_gaps(k)[0]) if theta else 0.0
    return max(math.ceil(_voters(n, first - i * delta, -2 * math.log(epsilon))), 1)


def _voters(scale: float, denominator: float, factor: float) -> float:
    """Return ``factor * (scale / denominator)**2``, the form of all three."""
    if abs(denominator) < 1e-100:
        raise RankmixError(
            "the printed formula divides by 0 for this model; give a theta and a share of experts "
            "above 0"
        )
    return factor * (scale / denominator) ** 2

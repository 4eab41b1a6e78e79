"""The total variation distance between two models."""

from __future__ import annotations

import math

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix.data.items import MISSING
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, some
from rankmix.fitting.model import Model
from rankmix.models.mallows.family import MallowsFamily

#: The most lists that are enumerated: all the rankings of 10 items, or the top 5 of 23.
MAX_LISTS = 5_000_000


def total_variation(a: Model, b: Model, *, k: int | None = None) -> float:
    """Return the most by which two models can differ on the chance of an event: from 0 to 1.

    It is half the sum of ``|a(x) - b(x)|`` over all rankings x, or all top-`k` lists. For Mallows
    models and concentric mixtures about one consensus, that is a sum over distances, which serves
    thousands of items. Any other pair of models is enumerated, up to 5 million lists.

    Examples
    --------
    >>> from rankmix import Mallows
    >>> round(total_variation(Mallows(["a", "b"], 0.0), Mallows(["a", "b"], float("inf"))), 3)
    0.5
    """
    for name, model in (("a", a), ("b", b)):
        if not isinstance(model, Model):
            raise RankmixError(f"{name} is {model!r:.80}; give a model, such as fit.model")
    _require_same_items(a, b)
    k = checks.list_length(k, len(a._items))
    if a == b or not k:
        return 0.0
    if isinstance(a, MallowsFamily) and isinstance(b, MallowsFamily) and _are_concentric(a, b):
        total = np.abs(a.distance_probabilities(k) - b.distance_probabilities(k)).sum()
    else:
        total = _enumerated(a, b, k)
    return min(float(total) / 2, 1.0)


def _require_same_items(a: Model, b: Model) -> None:
    for name, one, other in (("a", a, b), ("b", b, a)):
        extra = np.flatnonzero(other._items.codes_of(one._items) == MISSING).astype(np.uint32)
        if len(extra):
            raise RankmixError(
                f"the models are over different items: only {name} has "
                f"{some(one._items.labels(extra))}; give two models over the same items"
            )


def _are_concentric(a: MallowsFamily, b: MallowsFamily) -> bool:
    """Say if both laws are functions of one Kendall distance. Uniform noise is, of any."""
    if a.metric != "kendall" or b.metric != "kendall":
        return False
    is_noise = (all(theta == 0 for theta, _ in model._components()) for model in (a, b))
    return a.consensus == b.consensus or any(is_noise)


def _enumerated(a: Model, b: Model, k: int) -> float:
    """Sum ``|a(x) - b(x)|`` over every top-k list, in batches of consecutive inversion vectors."""
    n, batch = len(a._items), 2**18
    count = math.perm(n, min(k, 20))
    if count > MAX_LISTS:
        raise RankmixError(
            f"these models would be compared on every top-{k} list of {n:,} items, and the limit "
            f"is {MAX_LISTS:,} lists; give a smaller k, or Mallows models about one consensus"
        )
    total, order = 0.0, np.arange(n, dtype=np.uint32)
    for start in range(0, count, batch):
        digits = np.unravel_index(np.arange(start, min(start + batch, count)), range(n, n - k, -1))
        entries, lengths = np.column_stack(digits).astype(np.int64), np.full(len(digits[0]), k)
        lists = _core.decode_stages(entries.ravel(), lengths.astype(np.uint32), order)
        rows = Rankings._wrap(lists, a._items)
        total += np.abs(np.exp(a.log_prob(rows)) - np.exp(b.log_prob(rows))).sum()
    return total

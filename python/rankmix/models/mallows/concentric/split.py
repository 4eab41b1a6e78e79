"""The paper's splits of voters by δ, and the consensus of the experts among them."""

from __future__ import annotations

import numpy as np

from rankmix._base.types import Codes, Floats, Mask
from rankmix.consensus.borda import Tail, mean_places, order_by
from rankmix.data.rankings import Rankings
from rankmix.distance.measure import mean_distances
from rankmix.errors import cure, warn

METHODS = ("likelihood", "2-means", "single-linkage")


def split_by_mean_distance(data: Rankings, method: str) -> Mask:
    """Cut the voters in two by δ, and mark the lower side (Collas & Irurozki 2021, section 3).

    In one dimension both methods are exact after a sort: 2-means takes the cut with the greatest
    variance between the sides, and single linkage the widest gap.
    """
    informative = data._core.informative()
    counted = informative & (data.weights > 0)
    if not counted.any():
        return counted
    lengths = data.lengths[counted]
    if data.unlisted == "below":
        lengths = np.minimum(lengths, data.n_items - 1)
    if lengths.min() != lengths.max():
        warn(
            f"the lists have {lengths.min()} to {lengths.max()} items, and δ grows with length, so "
            f"{method} takes short lists for experts; " + cure("use {method}", method="likelihood")
        )
    delta = mean_distances(data)
    # Values that differ only by rounding must fall on one side.
    delta /= delta.max() or 1
    delta = delta.round(12)
    values, index = np.unique(delta[counted], return_inverse=True)
    if len(values) < 2:
        return np.zeros(len(data), np.bool_)
    if method == "single-linkage":
        merit = np.diff(values)
    else:
        weights = np.bincount(index, data.weights[counted] / data.weights[counted].sum())
        below, above = np.cumsum(weights)[:-1], np.cumsum(weights[::-1])[-2::-1]
        excess = np.cumsum(weights * (values - weights @ values))[:-1]
        merit = excess**2 / np.maximum(below * above, np.finfo(float).tiny)
    return informative & (delta <= float(values[np.argmax(merit)]))


def only(data: Rankings, rows: Mask) -> Rankings:
    """Return the data with weight 0 outside `rows`."""
    return data._weighted(data.weights * rows)


def expert_order(
    data: Rankings, experts: Rankings, k: int, tail: Tail
) -> tuple[Codes, Floats, Floats]:
    """Return expert Borda's ordering, the experts' mean places and everyone's.

    The first `k` places go by the experts, with everyone breaking ties; the rest go by everyone.
    """
    everyone, theirs = mean_places(data, tail), mean_places(experts, tail)
    top = order_by(data, theirs, everyone)[:k]
    rest = order_by(data, everyone)
    return np.concatenate([top, rest[~np.isin(rest, top)]]), theirs, everyone

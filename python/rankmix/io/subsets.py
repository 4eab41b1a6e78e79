"""Telling rankings of subsets from top-k lists, which no file format does."""

from __future__ import annotations

import numpy as np

from rankmix.data.rankings import Rankings

#: Rows that are looked at.
_SAMPLE = 5000


def look_like_subsets(data: Rankings) -> bool:
    """Tell whether voters seem to have been shown only the items that they list.

    In top-k lists, the items that are placed high are also those that are listed most. Two things
    are taken as signs against that, and only where voters clearly agree on an order.
    """
    shortest, longest = data._core.length_range()
    if shortest == data.n_items or longest < 2:
        return False
    rows = data._subsample(_SAMPLE, 0)
    lengths, codes = rows.lengths, rows._core.codes()
    length = np.repeat(lengths, lengths)
    place = np.arange(len(codes)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    is_partial = (lengths > 1) & (lengths < data.n_items - 1)
    weights = np.minimum(rows.weights, 50) * is_partial
    if weights.sum() < 15 or weights.sum() < 0.3 * np.minimum(rows.weights, 50).sum():
        return False
    weight = np.repeat(weights, lengths)
    height = 0.5 - place / np.maximum(length - 1, 1)
    listed = np.bincount(codes, weight, data.n_items)
    is_common = listed >= 5
    if is_common.sum() < 4:
        return False
    listed = listed[is_common]
    mean = np.bincount(codes, weight * height, data.n_items)[is_common] / listed
    # Without agreement, each item's mean height would have this variance.
    chance = np.average(height**2, weights=weight) / listed
    if np.mean(mean**2 / chance) < 3:
        return False
    # The items that are placed low are listed as often as those that are placed high.
    high, low = listed[mean > np.median(mean)].mean(), listed[mean <= np.median(mean)].mean()
    if high < 1.15 * low:
        return True
    # Items that are nearly always listed, and often high, also often come near the very end.
    ends = np.bincount(codes, weight * (height < -0.3), data.n_items)[is_common]
    tops = np.bincount(codes, weight * (height > 0), data.n_items)[is_common]
    is_steady = (listed > 0.9 * weights.sum()) & (tops > 0.3 * listed)
    missed = (weights.sum() - listed)[is_steady].sum()
    spare = data.n_items - np.average(lengths, weights=weights)
    is_open = spare >= 0.5 * np.average(lengths, weights=weights)
    return bool(is_open and ends[is_steady].sum() > 20 + 3 * missed)

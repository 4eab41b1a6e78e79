"""Telling rankings of subsets from top-k lists, which no file format does."""

import numpy as np

from rankmix._base.types import Codes, Floats, Integers
from rankmix.data.rankings import Rankings
from rankmix.errors import cure, warn

NOTE = (
    "These lists look like rankings of subsets, but were read as top-k lists, which put every "
    "unlisted item last. If voters saw only the items that they list, "
    + cure("pass {unlisted}; ", unlisted="unseen")
    + cure("if not, {unlisted}.", unlisted="below")
)
#: Rows that are looked at, fewer if they are long, and the most that one row's weight counts for.
_ROWS, _CELLS, _MAX_WEIGHT = 3000, 100_000, 50


def flagged(data: Rankings, stated: str | None, name: str) -> Rankings:
    """Warn and add `NOTE` if lists look like subsets, unless their meaning was `stated`."""
    if stated or data.unlisted == "unseen" or not look_like_subsets(data, plainly=True):
        return data
    warn(f"{name}: " + NOTE)
    return data._with(data._core, NOTE)


def look_like_subsets(data: Rankings, *, plainly: bool = False) -> bool:
    """Tell whether voters seem to have been shown only the items that they list.

    The signs need voters who agree on an order, and some of them who leave several items out.
    Subsets that voters choose for themselves, by liking, cannot be told from top-k lists. With
    `plainly`, the faint sign in lists of uneven length does not count.
    """
    shortest, longest = data._core.length_range()
    if shortest >= data.n_items - 1 or longest < 2:
        return False
    step = max(len(data) // _ROWS, data._core.n_cells // _CELLS, 1)
    rows = data._core.take(np.arange(0, len(data), step))
    lengths, codes, weights = rows.lengths().astype(np.int64), rows.codes(), rows.weights()
    weights = np.ones(len(rows)) if weights is None else np.minimum(weights, _MAX_WEIGHT)
    everyone = weights.sum()
    weights = weights * ((lengths > 1) & (lengths < data.n_items - 1))
    if weights.sum() < max(15, 0.3 * everyone):
        return False
    place = np.arange(len(codes)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    # From a half at the top of a list to minus a half at its end.
    height = 0.5 - place / np.maximum(np.repeat(lengths, lengths) - 1, 1)
    weight = np.repeat(weights, lengths)

    def total(values: Floats | np.ndarray | float) -> Floats:
        return np.bincount(codes, weight * values, data.n_items).astype(np.float64)

    listed, tops, ends = total(1.0), total(height > 0), total(height < -0.3)
    is_common = listed >= 5
    if is_common.sum() < 4:
        return False
    mean = total(height)[is_common] / listed[is_common]
    by_chance = np.average(height**2, weights=weight) / listed[is_common]
    if np.mean(mean**2 / by_chance) < 3:
        return False
    # Subsets that were dealt out are of one size, or show each item about as often.
    is_dealt = np.bincount(lengths, weights).max() > 0.8 * weights.sum()
    is_dealt |= listed[is_common].var() < 2 * listed[is_common].mean()
    if is_dealt and _favourites_are_left_out(mean, listed[is_common], lengths, weights):
        return True
    is_uneven = not (plainly or is_dealt) and weights.sum() > 0.7 * everyone
    if is_uneven and _ends_lie_below_the_rest(codes, height, lengths, weights, data.n_items):
        return True
    # An item that is often high, yet no rarer at the very end of a list than just before it, would
    # often fall off a top-k list.
    is_steady = (listed > 0.9 * weights.sum()) & (tops > 0.3 * listed)
    missed = (weights.sum() - listed)[is_steady].sum()
    has_room = data.n_items >= 1.5 * np.average(lengths, weights=weights)
    before = total((height >= -0.3) & (height < -0.1))[is_steady].sum()
    return bool(has_room and ends[is_steady].sum() > max(20 + 3 * missed, 0.7 * before))


def _ends_lie_below_the_rest(
    codes: Codes, height: Floats, lengths: Integers, weights: Floats, n_items: int
) -> bool:
    """Tell whether a list's last item is worse than those left out, which in a top-k list it beats.

    An item is as good as its mean height in the other lists.
    """
    weight, rows = np.repeat(weights, lengths), np.repeat(np.arange(len(lengths)), lengths)
    sums, counts = (np.bincount(codes, weight * x, n_items) for x in (height, 1.0))
    means, own = sums / (counts + 3), (sums[codes] - height) / (counts[codes] + 2)
    listed = np.bincount(rows, means[codes], len(lengths))
    left_out = (means.sum() - listed) / np.maximum(n_items - lengths, 1)
    is_used = (weights > 0) & (lengths > 2)
    if not is_used.any():
        return False
    ends, weights = np.cumsum(lengths)[is_used], weights[is_used]
    gaps, spans = left_out[is_used] - own[ends - 1], own[ends - lengths[is_used]] - own[ends - 1]
    gap, span = np.average(gaps, weights=weights), np.average(spans, weights=weights)
    return bool(gap > max(0.2 * span, 1.5 * gaps.std() / np.sqrt(weights.sum())))


def _favourites_are_left_out(
    heights: Floats, listed: Floats, lengths: Integers, weights: Floats
) -> bool:
    """Tell whether items that are placed high are listed hardly more often than the others.

    The yardstick is how much more often top-k lists would hold them, if each item's odds of being
    listed went as its odds of beating another item in the same list.
    """
    is_high = heights > np.median(heights)
    if not is_high.any():
        return False
    wins = np.clip(heights + 0.5, 0.02, 0.98)
    odds, size = wins / (1 - wins), np.average(lengths, weights=weights)
    scales = np.geomspace(1e-6, 1e3, 60)[:, None]
    shares = scales * odds / (1 + scales * odds)
    expected = shares[np.abs(shares.sum(axis=1) - size).argmin()]
    due, seen = (np.log(n[is_high].mean() / n[~is_high].mean()) for n in (expected, listed))
    error = 2 / np.sqrt(listed.sum())
    return bool(seen < 0.3 * due and due - seen > 4 * error)

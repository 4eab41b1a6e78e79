"""Effects that cannot be estimated, because other terms of the model already explain them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rankmix.errors import cure, some
from rankmix.models.worth.design import Design

#: The most worths for which the information matrix is cheap enough to check every fit by.
CHECKED_ITEMS = 1_000
#: An effect is explained when other terms leave it less than this share of its information.
EXPLAINED = 1e-9

_DROP = cure("leave it out of {effects}")


def redundancy(design: Design) -> str | None:
    """Describe the first effect that cannot be told from the worths or from the effects before."""
    is_small = len(design.null_law.log_worth) <= CHECKED_ITEMS
    return next(_by_information(design) if is_small else _by_item_means(design), None)


def _by_worths(name: str) -> str:
    return (
        f"the items' worths already explain the effect of {name!r}, as they do when each item "
        "always has the same value; "
        + _DROP
        + cure(", or pass {item_worths} to rate the items by their features", item_worths=False)
    )


def _by_information(design: Design) -> Iterator[str]:
    """Eliminate the worths from the information matrix, and then each effect in turn."""
    null, count = design.null_law, len(design.features)
    matrix = design.rows._fold(partial(null.derivatives, full=True)).curvature
    left = matrix[-count:, -count:]
    floors = EXPLAINED * left.diagonal()
    if design.item_worths:
        anchors = np.unique(design.links.weak, return_index=True)[1]
        free = np.delete(np.arange(len(null.log_worth)), anchors)
        shared = matrix[free, -count:]
        left = left - shared.T @ np.linalg.solve(matrix[np.ix_(free, free)], shared)
    beside_worths = left.diagonal()
    for index, name in enumerate(design.features):
        if not floors[index] > 0:
            yield f"no row orders items that differ in the feature {name!r}; " + _DROP
        if beside_worths[index] <= floors[index]:
            yield _by_worths(name)
        if left[index, index] <= floors[index]:
            others = some(design.features[:index])
            yield f"the effect of {name!r} cannot be told from that of {others}; " + _DROP
        left = left - np.outer(left[index], left[index]) / left[index, index]


def _by_item_means(design: Design) -> Iterator[str]:
    """Find an effect that is undone by taking each item's mean feature from its log-worth."""
    null, means = design.null_law, design.counts.feature_means
    before = design.rows._fold(partial(null.derivatives, full=False))
    for index, effects in enumerate(np.diag(1.0 / design.spreads)):
        undone = replace(null, log_worth=-effects @ means, effects=tuple(effects.tolist()))
        after = design.rows._fold(partial(undone.derivatives, full=False))
        change = np.abs(after.gradient - before.gradient)[: len(null.log_worth)]
        if (change <= 1e-6 * design.counts.listed).all():
            yield _by_worths(design.features[index])

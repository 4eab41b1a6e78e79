"""The places of one resample. Whatever the data leaves open is drawn at random.

A fixed rule, such as the order of the labels, would pass for certainty.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankmix._base.types import Codes, Floats, Integers
from rankmix.data.rankings import Rankings

#: The spread of the offsets between unlinked sets of items, each of which spans up to 1. Most
#: draws then put one set wholly before another.
_OFFSET = 3.0


@dataclass(frozen=True)
class Placer:
    """Turns standings into places, for resamples of some rankings. Arrays are by their codes."""

    #: Equal for items that every row ties, or leaves out together.
    signatures: Floats
    #: Whether only a chain of comparisons can put two items in order.
    needs_links: bool

    @classmethod
    def of(cls, data: Rankings, *, needs_links: bool = True) -> Placer:
        """Sign the items, by giving each tied group a random number and adding up each item's."""
        ranks, lengths = data._core.ranks(), data.lengths
        if ranks is None:
            return cls(np.arange(1.0, data.n_items + 1), needs_links)
        groups = np.repeat(np.cumsum(lengths) - lengths, lengths) + ranks
        marks = np.random.default_rng(0).random(len(groups))[groups]
        sums = np.bincount(data._core.codes(), marks, data.n_items).astype(np.float64)
        return cls(sums, needs_links)

    def places(self, standings: Floats, resample: Rankings, rng: np.random.Generator) -> Codes:
        """Return each item's place from 0, given standings in which lower is better."""
        n = len(standings)
        places = _inverse(_sorted(standings, rng))
        kinds = np.where(resample._tally.listed > 0, self.signatures, 0.0)
        places[np.argsort(kinds, kind="stable")] = places[_sorted(kinds, rng)]
        if (linked := self.linked(resample)) is not None:
            places = _inverse(np.argsort(places / n + rng.normal(0, _OFFSET, n)[linked]))
        return places

    def linked(self, data: Rankings) -> Codes | None:
        """Name each item's set of linked items, if there are several sets and that matters."""
        linked = data._core.linked()
        return linked if self.needs_links and linked.any() else None


def recoded_at_random(data: Rankings, rng: np.random.Generator) -> Rankings:
    """Shuffle the codes of the items, by which a search settles its ties."""
    order = rng.permutation(data.n_items).astype(np.uint32)
    items = data._items.take(order)
    return Rankings._wrap(data._core.relabel(_inverse(order), len(items)), items, data._facts)


def ordered_at_random(
    rule: Callable[[Rankings], Codes], data: Rankings, rng: np.random.Generator
) -> Codes:
    """Return each item's place by a rule that ignores labels, with its ties settled at random."""
    codes = _inverse(rng.permutation(data.n_items))
    recoded = Rankings._wrap(data._core.relabel(codes, len(codes)), data._items, data._facts)
    return _inverse(rule(recoded))[codes]


def _sorted(keys: Floats, rng: np.random.Generator) -> Integers:
    """Return the order of the keys, with equal ones shuffled."""
    shuffled = np.argsort(rng.random(len(keys)))
    return shuffled[np.argsort(keys[shuffled], kind="stable")]


def _inverse(order: Integers | Codes) -> Codes:
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order))
    return places

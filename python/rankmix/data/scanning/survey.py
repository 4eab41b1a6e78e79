"""What a scan's first pass finds. It adds over batches that each know only their own items."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankmix import _core
from rankmix.data.construct import Parts
from rankmix.data.items import Items
from rankmix.data.scanning.pieces import Piece
from rankmix.data.scanning.sample import Reservoir
from rankmix.data.source import Profile
from rankmix.errors import RankmixError, cure

#: Beyond this many items the pair counts are large, and get a pass of their own if asked for.
PAIR_ITEMS = 2048


@dataclass(frozen=True)
class Survey:
    """The items, the profile, the pair counts and a sample of some batches."""

    items: Items
    unseen: bool
    profile: Profile
    #: The weight of the rows that tie all of `items`. They order a pair once there is another item.
    level: float
    pairs: _core.PairCounts | None
    sample: Reservoir
    #: For errors: the first source that listed an item.
    origin: str
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, batch: Parts, piece: Piece, sample_size: int, total_rows: int | None) -> Survey:
        """Survey one batch of a scan."""
        core, items = batch.core, batch.items
        profile, level = Profile(core), 0.0
        if profile.longest == len(items) and (profile.has_ties or len(items) == 1):
            widened = core.relabel(np.arange(len(items), dtype=np.uint32), len(items) + 1)
            level = Profile(widened).voters - profile.voters
        pairs = _core.pair_counts(core) if len(items) <= PAIR_ITEMS else None
        sample = Reservoir.of(batch, piece, sample_size, total_rows)
        return cls(items, core.unseen, profile, level, pairs, sample, piece.name, batch.notes)

    def over(self, items: Items) -> Survey:
        """Recode onto a set that holds all these items."""
        if items == self.items:
            return self
        profile, level, pairs = copy.copy(self.profile), self.level, None
        if len(items) > len(self.items):
            profile.voters, level = profile.voters + level, 0.0
        if self.pairs is not None and len(items) <= PAIR_ITEMS:
            unseen, total, own_named, rows, columns, counts = self.pairs.__getnewargs__()
            codes, named = items.codes_of(self.items), np.zeros(len(items))
            named[codes] = own_named
            pairs = _core.PairCounts(unseen, total, named, codes[rows], codes[columns], counts)
        return replace(self, items=items, profile=profile, level=level, pairs=pairs)

    def __add__(self, other: Survey) -> Survey:
        if self.unseen != other.unseen:
            raise RankmixError(
                f"{other.origin} and {self.origin} disagree on what an unlisted item means (the "
                "column 'unlisted'); " + cure("choose one meaning with {unlisted}")
            )
        if self.profile.features != other.profile.features:
            raise RankmixError(
                f"{other.origin} has the features {list(other.profile.features)}, but "
                f"{self.origin} has {list(self.profile.features)}; give every file the same ones"
            )
        items = self._union(other)
        a, b = self.over(items), other.over(items)
        return Survey(
            items,
            self.unseen,
            a.profile + b.profile,
            a.level + b.level,
            None if a.pairs is None or b.pairs is None else a.pairs + b.pairs,
            a.sample + b.sample,
            self.origin if len(self.items) else other.origin,
            tuple(dict.fromkeys(self.notes + other.notes)),
        )

    def _union(self, other: Survey) -> Items:
        """Keep a declared or an Enum's order where all batches share it; else sort."""
        ours, theirs = self.items.series, other.items.series
        if self.items == other.items or not len(ours) or not len(theirs):
            return self.items if len(ours) else other.items
        if ours.dtype.is_integer() != theirs.dtype.is_integer():
            raise RankmixError(
                f"{other.origin} has labels such as {theirs[0]!r}, but {self.origin} has "
                f"{ours[0]!r}; make the labels all strings or all integers"
            )
        both = pl.concat([ours.to_frame(), theirs.to_frame()], how="vertical_relaxed")
        return Items(both.to_series().unique().sort())

"""Counting a scan's voters or tasks in bounded memory. It adds over batches."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankmix._base.types import Array

if TYPE_CHECKING:
    from rankmix.data.rankings import Rankings

KEPT = 2**14


@dataclass(frozen=True)
class Census:
    """The ids whose hashes are lowest: a sample of the ids that every batch agrees on."""

    hashes: Array
    #: Whether an id was seen twice: within any batch, or among the sample.
    repeats: bool

    @classmethod
    def of(cls, ids: pl.Series | None) -> Census:
        """Count one batch."""
        if ids is None:
            return cls(np.empty(0, np.uint64), repeats=False)
        ids = ids.drop_nulls()
        is_coded = isinstance(ids.dtype, pl.Categorical | pl.Enum)
        hashes = np.unique((ids.cast(pl.String) if is_coded else ids).hash())
        return cls(hashes[:KEPT].copy(), len(hashes) < len(ids))

    def __add__(self, other: Census) -> Census:
        hashes = np.union1d(self.hashes, other.hashes)
        is_shared = len(hashes) < len(self.hashes) + len(other.hashes)
        return Census(hashes[:KEPT], self.repeats or other.repeats or is_shared)


@dataclass(frozen=True)
class Censuses:
    """Those of the voters and of the tasks."""

    voters: Census
    tasks: Census

    @classmethod
    def of(cls, batch: Rankings) -> Censuses:
        """Count one batch."""
        return cls(Census.of(batch._voters), Census.of(batch.tasks))

    def __add__(self, other: Censuses) -> Censuses:
        return Censuses(self.voters + other.voters, self.tasks + other.tasks)

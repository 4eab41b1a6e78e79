"""Counting a scan's voters or tasks in bounded memory. It adds over batches."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import polars.selectors as cs

from rankmix._base.types import Array

if TYPE_CHECKING:
    from rankmix.data.rankings import Rankings

KEPT = 2**14


def hashed(ids: pl.Series) -> Array:
    """Hash ids by their text, so that files of different types and other processes agree."""
    parts = ids.struct.unnest() if ids.dtype == pl.Struct else ids.to_frame()
    coded = cs.numeric() | cs.categorical() | cs.enum()
    return parts.cast({coded: pl.String}).hash_rows().to_numpy()


@dataclass(frozen=True)
class IdSketch:
    """A bottom-k sketch: the ids whose hashes are lowest, a sample that every batch agrees on."""

    hashes: Array
    #: Whether an id was seen twice: within any batch, or among the sample.
    repeats: bool

    @classmethod
    def of(cls, ids: pl.Series | None) -> IdSketch:
        """Count one batch."""
        if ids is None:
            return cls(np.empty(0, np.uint64), repeats=False)
        ids = ids.drop_nulls()
        hashes = np.unique(hashed(ids))
        return cls(hashes[:KEPT].copy(), len(hashes) < len(ids))

    def __add__(self, other: IdSketch) -> IdSketch:
        hashes = np.union1d(self.hashes, other.hashes)
        is_shared = len(hashes) < len(self.hashes) + len(other.hashes)
        return IdSketch(hashes[:KEPT], self.repeats or other.repeats or is_shared)


@dataclass(frozen=True)
class IdSketches:
    """Those of the voters and of the tasks."""

    voters: IdSketch
    tasks: IdSketch

    @classmethod
    def of(cls, batch: Rankings) -> IdSketches:
        """Count one batch."""
        return cls(IdSketch.of(batch._voters), IdSketch.of(batch.tasks))

    def __add__(self, other: IdSketches) -> IdSketches:
        return IdSketches(self.voters + other.voters, self.tasks + other.tasks)

"""The ratings at each time, and which of them really changed."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.types import Floats
from rankmix.data.times import elapsed
from rankmix.errors import RankmixError, some


@dataclass(frozen=True, eq=False)
class History:
    """``time``, ``item``, ``rating``, ``standard_error``, and ``change_error`` from then to now."""

    table: pl.DataFrame

    @property
    def now(self) -> pl.Series:
        """The last time, alone in a column."""
        return self.table["time"].tail(1)

    def at(self, items: pl.Series, ago: Floats) -> pl.DataFrame:
        """Return each item's last row at or before a time from now, or else its first."""
        table = self.table.with_columns(
            pl.col("item").cast(pl.String), ago=elapsed(self.table["time"], self.now)
        )
        firsts = table.unique("item", keep="first").with_columns(ago=-np.inf)
        asked = pl.DataFrame({"item": items.cast(pl.String), "ago": ago + 1e-12}).with_row_index()
        return (
            asked.sort("ago")
            .join_asof(pl.concat([firsts, table]), on="ago", by="item", check_sortedness=False)
            .sort("index")
        )

    def changes(self, items: pl.DataFrame, since: Any, level: float) -> pl.DataFrame:
        """See `Ratings.changes`."""
        kind = self.now.dtype
        if isinstance(kind, pl.Enum) and str(since) not in kind.categories:
            known = some(kind.categories.to_list()[::-1], 10)
            raise RankmixError(f"no row has the time {since!r:.60}; give one of {known}")
        (ago,) = elapsed(pl.Series("since", [since]), self.now)
        if ago > 0:
            raise RankmixError(f"the last row is of {self.now[0]}; give a time before that")
        then = self.at(items["item"], np.full(items.height, ago))
        change = (items["rating"] - then["rating"]).fill_null(0.0).to_numpy()
        error = then["change_error"].fill_null(0.0).to_numpy()
        if (moved := np.abs(change) > 1e-9).any():
            change = np.where(moved, change - np.median(change[moved]), 0.0)
        margin = error * NormalDist().inv_cdf(1 - (1 - level) / 2 / items.height)
        return (
            items.select("item", change=change, low=change - margin, high=change + margin)
            .with_columns(is_clear=moved & (np.abs(change) > margin))
            .sort("is_clear", pl.col("change").abs().round(9), descending=True, maintain_order=True)
        )

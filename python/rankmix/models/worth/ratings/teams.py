"""Teams of several players, whose worth is the sum of their players'."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Array, Floats, Integers
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, RowError, cure


def players_of(labels: pl.Series, separator: str) -> pl.Series:
    """Split each team's label into a list of its players."""
    named = pl.element().str.strip_chars()
    return labels.cast(pl.String).str.split(separator).list.eval(named.filter(named != ""))


@dataclass(frozen=True, eq=False)
class Teams:
    """The rows as contests of teams, and as rows of `players` in which teammates tie."""

    data: Rankings
    players: Rankings
    separator: str
    #: The number of players in each team.
    sizes: Integers

    @classmethod
    def of(cls, data: Rankings, separator: object) -> Teams:
        """Find the players in the items' labels."""
        if not isinstance(separator, str) or not separator:
            advice = cure("pass what stands between players, as in {teams}", teams="+")
            raise RankmixError(f"teams is {separator!r:.80}; " + advice)
        if data.unlisted == "below" and data._profile.shortest < data.n_items:
            raise RankmixError(
                "teams that are left out of a row did not lose; "
                + cure("pass {unlisted}", unlisted="unseen")
            )
        core, lists = data._core, players_of(data._items.series, separator)
        sizes = lists.list.len().to_numpy().astype(np.int64)
        counts, row = sizes[core.codes()], np.repeat(np.arange(len(data)), data.lengths)
        if not counts.all():
            raise RowError(int(row[counts.argmin()]), "has a team with no player; name one")
        cell = np.repeat(np.arange(len(counts)), counts)
        names = lists.gather(core.codes()).explode()
        if (is_again := pl.DataFrame({"row": row[cell], "name": names}).is_duplicated()).any():
            at = is_again.arg_true()[0]
            raise RowError(int(row[cell[at]]), f"has the player {names[at]!r} twice; correct one")
        labels, ranks = names.unique(maintain_order=True), core.ranks()
        rows = _core.Rankings(
            len(labels),
            names.cast(pl.Enum(labels)).to_physical().to_numpy().astype(np.uint32),
            np.bincount(row, counts, len(data)).astype(np.uint32),
            (cell if ranks is None else ranks[cell]).astype(np.float64),
            core.weights(),
            True,
            (core.feature_names, core.feature_values()[cell].ravel()),
        )
        players = Rankings._wrap(rows, Items(labels), data._facts, data._notes)
        return cls(data, players, separator, sizes)

    def per_player(self, counts: Array) -> Array:
        """Add up, for each player, what is counted for each team."""
        names = players_of(self.data._items.series, self.separator).explode().drop_nulls()
        players, found = self.players._items.series, np.zeros(self.players.n_items, counts.dtype)
        codes = names.cast(pl.Enum(players), strict=False).to_physical().fill_null(0)
        np.add.at(found, codes.to_numpy(), np.repeat(counts, self.sizes))
        return found

    def summed(
        self, rows: _core.Rankings, slots: Array, coefficients: Floats, is_shared: Array
    ) -> tuple[Array, Floats]:
        """Give each team of these rows its players' slots. A slot that `is_shared` counts once."""
        sizes = self.sizes[rows.codes()][:, None]
        member = np.arange(sizes.max())
        cells = np.cumsum(sizes)[:, None] - sizes + np.minimum(member, sizes - 1)
        counts = np.where(is_shared, (member == 0)[:, None], (member < sizes)[:, :, None])
        # A cell's slots stay in order of their terms.
        slots, coefficients = (
            np.swapaxes(values, 1, 2).reshape(len(sizes), -1)
            for values in (slots[cells], coefficients[cells] * counts)
        )
        return slots, coefficients

"""From a user's table and options to checked rankings: the bodies of the four constructors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Floats
from rankmix.data import flat, frames
from rankmix.data.items import Items
from rankmix.errors import RankmixError, RowError, cure

NO_ROWS = "the data has no rows; give at least one ranking"


class Parts(NamedTuple):
    """The arguments of `Rankings._wrap`."""

    core: _core.Rankings
    items: Items
    voters: pl.Series | None
    notes: tuple[str, ...]


@dataclass
class Options:
    """The arguments that every constructor takes."""

    items: Any
    n_items: int | None
    voter: Any
    weight: Any
    unlisted: str | None

    @property
    def declared(self) -> Items | None:
        """The item set, if it was given."""
        if self.items is not None:
            self.items = Items.of(
                sorted(self.items, key=_natural)
                if isinstance(self.items, set | frozenset)
                else self.items
            )
        return self.items


def _natural(label: Any) -> tuple[bool, Any]:
    return (True, label) if isinstance(label, int) else (False, str(label))


def from_lists(source: object, column: str | None, options: Options) -> Parts:
    """See `Rankings.from_lists`."""
    table = frames.to_polars(source)
    frame = table if isinstance(table, pl.DataFrame) else None
    ranks = None
    if frame is not None or column is not None:
        name = flat.list_column(frame.schema) if frame is not None and column is None else column
        table = frames.column(frame, name)
        if frame is not None and name == "ranking":
            ranks = _adopt_own_columns(frame, options)
    if isinstance(table, pl.Series):
        if table.is_empty():
            raise RankmixError(NO_ROWS)
        return _finish(flat.list_series(table, ranks, options.declared), frame, options)
    return _finish(flat.python_lists(source, options.declared), None, options)


def _adopt_own_columns(frame: pl.DataFrame, options: Options) -> pl.Series | None:
    """Use the columns that `to_polars` writes beside ``ranking``; return its ``ranks``."""
    schema = frame.schema
    if options.voter is None and "voter" in schema:
        options.voter = "voter"
    if options.weight is None and "weight" in schema:
        options.weight = "weight"
    if options.unlisted is None and "unlisted" in schema and frame.height:
        if frame["unlisted"].n_unique() > 1:
            raise RankmixError(
                cure("column 'unlisted' has several values; choose one with {unlisted}")
            )
        options.unlisted = frame["unlisted"][0]
    return frame["ranks"] if "ranks" in schema and flat.is_list(schema["ranks"]) else None


def from_ranks(source: object, columns: object, best: str, options: Options) -> Parts:
    """See `Rankings.from_ranks`."""
    checks.choice(best, "best", ("low", "high"))
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        keys = dict.fromkeys(chain.from_iterable(source))
        source = {key: [row.get(key) for row in source] for key in keys}
    is_table = (
        frames.to_polars(source) is not None if not isinstance(source, pl.LazyFrame) else True
    )
    frame, names = flat.wide_frame(source)
    if frame.is_empty():
        raise RankmixError(NO_ROWS)
    if is_table:
        names = flat.chosen_columns(names, columns, options.voter, options.weight)
        labels = Items.of(names, "columns")
    else:
        labels = Items.of(columns, "columns") if columns is not None else options.declared  # type: ignore[arg-type, assignment]
        labels = labels or Items.of(names)
        if len(labels) != len(names):
            raise RankmixError(
                f"there are {len(labels):,} labels for {len(names):,} columns of ranks; give "
                + cure("{columns} one label for each")
            )
    cells = flat.ranks(frame, names, labels, options.declared)
    if best == "high" and cells.keys is not None:
        np.negative(cells.keys, out=cells.keys)
    return _finish(cells, frame if is_table else None, options)


def from_places(source: object, columns: object, options: Options) -> Parts:
    """See `Rankings.from_places`."""
    frame, names = flat.wide_frame(source)
    if frame.is_empty():
        raise RankmixError(NO_ROWS)
    names = flat.chosen_columns(names, columns, options.voter, options.weight)
    return _finish(flat.places(frame, names, options.declared), frame, options)


def from_long(
    source: object, item: str, rank: str | None, score: str | None, options: Options
) -> Parts:
    """See `Rankings.from_long`."""
    frame = frames.to_frame(source)
    if (rank is None) == (score is None):
        raise RankmixError(
            cure("give exactly one of {rank} (low is best) and {score} (high is best)")
        )
    voters = frames.per_row(frame, options.voter, "voter", frame.height)
    labels = frames.column(frame, item, "item")
    keys = (
        frames.column(frame, rank, "rank")
        if score is None
        else frames.column(frame, score, "score")
    )
    if frame.is_empty():
        raise RankmixError(NO_ROWS)
    if voters.has_nulls():
        raise RowError(
            voters.is_null().arg_true()[0], "has a null voter; name one, or drop the row"
        )
    order, lengths = flat.group_rows(voters)
    cells = flat.long(labels, keys, order, lengths, options.declared)
    if score is not None and cells.keys is not None:
        np.negative(cells.keys, out=cells.keys)
    starts = np.cumsum(lengths, dtype=np.int64) - lengths
    options.voter = voters.gather(order[starts])
    given = options.weight
    if isinstance(given, str) or (hasattr(given, "__len__") and len(given) == frame.height):
        weights = frames.weights(frames.per_row(frame, given, "weight", frame.height))[order]
        options.weight = weights[starts]
        differing = np.flatnonzero(weights != np.repeat(options.weight, lengths))
        if len(differing):
            row = int(order[differing[0]])
            raise RowError(row, f"gives voter {voters[row]!r} a second weight; give each voter one")
    try:
        return _finish(cells, None, options)
    except _RepeatedError as error:
        own = slice(starts[error.row], starts[error.row] + lengths[error.row])
        first, second = map(int, order[own][cells.codes[own] == error.code][:2])
        raise RowError(
            second,
            f"has voter {voters[second]!r} rank {labels[second]!r} twice (also in row {first}); "
            "keep one of the two",
        ) from None


class _RepeatedError(RowError):
    code: int


def _finish(cells: flat.Cells, frame: pl.DataFrame | None, options: Options) -> Parts:
    rows, items = len(cells.lengths), cells.items
    if not rows:
        raise RankmixError(NO_ROWS)
    unlisted = "below" if options.unlisted is None else options.unlisted
    unseen = checks.choice(unlisted, "unlisted", ("below", "unseen")) == "unseen"
    if options.n_items is not None:
        n_items = checks.integer(options.n_items, "n_items", 1, checks.MAX_ITEMS)
        if n_items < len(items):
            raise RankmixError(
                f"n_items is {n_items:,}, but there are {len(items):,} different items; "
                + cure("give at least that, or leave out {n_items}")
            )
        if n_items > len(items):
            cells.notes.append(f"{n_items - len(items):,} unnamed items were given placeholders.")
            items = items.padded(n_items)
    voters = None if options.voter is None else frames.per_row(frame, options.voter, "voter", rows)
    weights: Floats | None = None
    if options.weight is not None:
        weights = frames.weights(frames.per_row(frame, options.weight, "weight", rows))
        weights = None if (weights == 1).all() else weights
    try:
        core = _core.Rankings(len(items), cells.codes, cells.lengths, cells.keys, weights, unseen)
    except _core.RepeatedItemError as repeated:
        row, code = repeated.args
        error = _RepeatedError(row, f"lists {items.series[code]!r} twice; keep one of the two")
        error.code = code
        raise error from None
    return Parts(core, items, voters, tuple(cells.notes))

"""From a user's table and options to checked rankings: lists, ranks, places and long tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sized
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Floats
from rankmix.data import features, flat, frames
from rankmix.data.encode import encode, onto
from rankmix.data.items import Items
from rankmix.data.options import Options
from rankmix.data.rows import Grouping, Rows, read_weights, weight_notes
from rankmix.errors import RankmixError, RowError, cure

NO_ROWS = "the data has no rows; give at least one ranking"


class Parts(NamedTuple):
    """The arguments of `Rankings._wrap`."""

    core: _core.Rankings
    items: Items
    facts: Rows
    notes: tuple[str, ...]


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
    if not isinstance(table, pl.Series):
        cells = flat.python_lists(source, options.declared)
    elif table.is_empty():
        raise RankmixError(NO_ROWS)
    else:
        cells = flat.list_series(table, ranks, options.declared)
    if frame is not None and options.items is None and "never_listed" in frame.columns:
        _add_items(cells, frame["never_listed"])
    has_sets = cells.keys is not None and (
        not isinstance(table, pl.Series) or table.dtype == pl.Object
    )
    sources = features.specifications(options.features).values()
    if has_sets and not all(isinstance(given, Mapping) for given in sources):
        raise RankmixError(
            "a set has no order in which to take its features; use Rankings.from_long, or give "
            "each feature as a dict from item to number"
        )
    return finish(cells, frame, options)


def from_any(source: object) -> Parts:
    """Take lists that came with no options."""
    table = frames.to_polars(source)
    options = _roles_in(table) if isinstance(table, pl.DataFrame) else Options()
    return from_lists(source if table is None else table, None, options)


def _roles_in(frame: pl.DataFrame) -> Options:
    """Take the counts, weights and judges that `rankmix.read` would find beside a frame's lists."""
    if frame.width < 2 or set(frame.columns) <= {"ranking", *own_columns(frame.schema)}:
        return Options()
    from rankmix.io.reader import find_columns

    try:
        found = find_columns(frame.head(1_000)) or {}
    except RankmixError:
        found = {}
    voter = found.get("voter")
    return Options(
        voter=voter if voter and frame[voter].is_duplicated().any() else None,
        weight=found.get("weight"),
        survey_weight=found.get("survey_weight"),
    )


def own_columns(schema: Mapping[str, pl.DataType]) -> list[str]:
    """Return the columns beside ``ranking`` that mean what `Rankings.to_polars` means by them."""
    plain = ["voter", "weight", "survey_weight", "task", "unlisted"]
    lists = [
        name for name in ("ranks", "never_listed") if flat.is_list(schema.get(name, pl.Null()))
    ]
    time = schema.get("time", pl.Null())
    if list(schema)[:1] == ["voter"] and (
        time.is_numeric() or time in (pl.Date, pl.Datetime, pl.Enum)
    ):
        plain.append("time")
    structs = ["traits"] if schema.get("traits") == pl.Struct else []
    fields = getattr(schema.get("features"), "fields", [])
    if fields and all(flat.is_list(field.dtype) for field in fields):
        structs.append("features")
    return [name for name in plain if name in schema] + lists + structs


def _adopt_own_columns(frame: pl.DataFrame, options: Options) -> pl.Series | None:
    """Use the columns that `to_polars` writes beside ``ranking``; return its ``ranks``."""
    own = own_columns(frame.schema)
    if options.voter is None and "voter" in own:
        options.voter = "voter"
    if options.weight is None and options.survey_weight is None:
        if "weight" in own:
            options.weight = "weight"
        elif "survey_weight" in own:
            options.survey_weight = "survey_weight"
    for name in ("task", "time"):
        if getattr(options, name) is None and name in own and not frame[name].has_nulls():
            setattr(options, name, name)
    for name in ("traits", "features"):
        if getattr(options, name) is None and name in own:
            setattr(options, name, frame[name].struct.unnest().to_dict())
    if options.unlisted is None and "unlisted" in own and frame.height:
        if frame["unlisted"].n_unique() > 1:
            raise RankmixError(
                cure("column 'unlisted' has several values; choose one with {unlisted}")
            )
        options.unlisted = frame["unlisted"][0]
    return frame["ranks"] if "ranks" in own else None


def _add_items(cells: flat.Cells, lists: pl.Series) -> None:
    """Widen a set of integer items by those in a column of lists."""
    labels = flat.flatten(lists)[0] if flat.is_list(lists.dtype) else lists.clear()
    if (
        labels.dtype.is_integer()
        and len(labels)
        and (cells.items.series.dtype.is_integer() or not len(cells.items))
    ):
        both = pl.concat([labels.cast(pl.Int128), cells.items.series.cast(pl.Int128)])
        cells.items, cells.codes = onto(encode(both, None, int)[0], cells.items, cells.codes, int)


def from_ranks(source: object, columns: object, best: str, options: Options) -> Parts:
    """See `Rankings.from_ranks`."""
    checks.choice(best, "best", ("low", "high"))
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        keys = dict.fromkeys(chain.from_iterable(source))
        source = {key: [row.get(key) for row in source] for key in keys}
    frame, own_names = flat.wide_frame(source)
    if frame.is_empty():
        raise RankmixError(NO_ROWS)
    if own_names is not None:
        names = flat.chosen_columns(columns, options.other_columns(own_names))
        labels = Items.of(names, "columns")
    else:
        names = list(range(frame.width))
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
    parts = finish(cells, None if own_names is None else frame, options)
    return _noting_gaps(parts) if best == "high" else parts


def _noting_gaps(parts: Parts) -> Parts:
    """Say what a missing score means. Unlike a missing rank, it was seldom meant as last."""
    if parts.core.unseen or parts.core.length_range()[0] == len(parts.items):
        return parts
    note = "An item with no score counts as last; " + cure(
        "if it was only not measured, pass {unlisted}.", unlisted="unseen"
    )
    return parts._replace(notes=(*parts.notes, note))


def from_places(source: object, columns: object, options: Options) -> Parts:
    """See `Rankings.from_places`."""
    frame, names = flat.wide_frame(source)
    if frame.is_empty():
        raise RankmixError(NO_ROWS)
    names = flat.chosen_columns(columns, options.other_columns(names or list(range(frame.width))))
    return finish(flat.places(frame, names, options.declared), frame, options)


def from_long(
    source: object, item: str, rank: str | None, score: str | None, options: Options
) -> Parts:
    """See `Rankings.from_long`."""
    frame = frames.to_frame(source)
    if (rank is None) == (score is None):
        raise RankmixError(
            cure("give exactly one of {rank} (low is best) and {score} (high is best)")
        )
    labels = frames.column(frame, item, "item")
    keys = frames.column(frame, *((rank, "rank") if score is None else (score, "score")))
    ids, noun = _ranking_ids(frame, options)
    order, lengths = flat.group_rows(ids)
    groups = Grouping.of_runs(order, lengths)
    cells = flat.long(labels, keys, order, lengths, options.declared)
    if score is not None and cells.keys is not None:
        np.negative(cells.keys, out=cells.keys)
    facts, weights = _long_facts(frame, options, groups, ids, noun)

    def of_cells(name: str, given: object) -> Floats:
        return features.as_numbers(name, frames.per_row(frame, given, "features", len(order)))[
            order
        ]

    def twice(ranking: int, code: int) -> RowError:
        first, second = map(
            int, order[(cells.codes == code) & (groups.index[order] == ranking)][:2]
        )
        advice = (
            ", or pass {task} if they belong to different rankings" if facts.tasks is None else ""
        )
        return RowError(
            second,
            f"has {noun} {ids[second]!r} rank {labels[second]!r} twice (also in row {first}); "
            + cure("keep one of the two" + advice),
        )

    found = features.read(options.features, cells, of_cells, lambda cell: int(order[cell]))
    parts = weighted(_coded(cells, options, facts, found, twice), weights)
    return parts if score is None else _noting_gaps(parts)


def _ranking_ids(frame: pl.DataFrame, options: Options) -> tuple[pl.Series, str]:
    """Return what tells the rankings of a long table apart, and the word for it."""
    if frame.is_empty():
        raise RankmixError(NO_ROWS)
    named = Rows.read(frame, Options(voter=options.voter, task=options.task), frame.height)
    if named.voters is None:
        if named.tasks is None:
            raise RankmixError(cure("give {voter}, {task} or both, to tell the rankings apart"))
        return named.tasks, "task"
    if named.voters.has_nulls():
        row = named.voters.is_null().arg_true()[0]
        raise RowError(row, "has a null voter; name one, or drop the row")
    if named.tasks is None:
        return named.voters, "voter"
    return pl.DataFrame({"voter": named.voters, "task": named.tasks}).to_struct(), "ranking"


def _long_facts(
    frame: pl.DataFrame, options: Options, groups: Grouping, ids: pl.Series, noun: str
) -> tuple[Rows, Floats | None]:
    """Return each ranking's facts and weight, which all its rows must agree on."""
    for name in ("weight", "survey_weight"):
        given = getattr(options, name)
        is_for_rows = isinstance(given, Sized) and len(given) == frame.height
        if given is not None and not isinstance(given, str) and not is_for_rows:
            setattr(options, name, frames.per_row(None, given, name, groups.size)[groups.index])
    facts = Rows.read(frame, options, frame.height)
    if facts.voters is None:
        facts.check_constant(groups, ids, noun)
    weights = read_weights(frame, options, frame.height)
    if weights is not None and (found := groups.first_differing(pl.Series(weights))):
        row = found[0]
        raise RowError(row, f"gives {noun} {ids[row]!r} a second weight; give each {noun} one")
    return facts.take(groups.firsts), None if weights is None else weights[groups.firsts]


def finish(cells: flat.Cells, frame: pl.DataFrame | None, options: Options) -> Parts:
    """Apply the options to the cells of a table that has a ranking a row."""
    rows = len(cells.lengths)
    if not rows:
        raise RankmixError(NO_ROWS)

    def twice(row: int, code: int) -> RowError:
        return RowError(row, f"lists {cells.items.series[code]!r} twice; keep one of the two")

    facts, weights = Rows.read(frame, options, rows), read_weights(frame, options, rows)
    found = features_in_rows(cells, frame, options)
    return weighted(_coded(cells, options, facts, found, twice), weights)


def features_in_rows(
    cells: flat.Cells, frame: pl.DataFrame | None, options: Options
) -> features.Features:
    """Read the features of a table that has a ranking a row."""
    of_cells = partial(features.in_rows, frame, cells.lengths)
    return features.read(
        options.features, cells, of_cells, partial(flat.row_of_cell, cells.lengths)
    )


def _coded(
    cells: flat.Cells,
    options: Options,
    facts: Rows,
    found: features.Features,
    twice: Callable[[int, int], RowError],
) -> Parts:
    """Hand the cells to the core. `twice(row, code)` is the error for a repeated item."""
    unseen, items = options.is_unseen, padded(cells.items, options.n_items, cells.notes)
    try:
        core = _core.Rankings(
            len(items), cells.codes, cells.lengths, cells.keys, None, unseen, found
        )
    except _core.RepeatedItemError as repeated:
        raise twice(*repeated.args) from None
    return Parts(core, items, facts, tuple(cells.notes))


def padded(items: Items, n_items: int | None, notes: list[str]) -> Items:
    """Give placeholders to the items that `n_items` counts and no row names, and note it."""
    if n_items is None or checks.integer(n_items, "n_items", 1, checks.MAX_ITEMS) == len(items):
        return items
    if n_items < len(items):
        raise RankmixError(
            f"n_items is {n_items:,}, but there are {len(items):,} different items; "
            + cure("give at least that, or leave out {n_items}")
        )
    notes.append(f"{n_items - len(items):,} unnamed items were given placeholders.")
    return items.padded(int(n_items))


def weighted(parts: Parts, counts: Floats | None) -> Parts:
    """Give the rows their counts of voters, or the survey weights among their facts."""
    surveyed = parts.facts["survey_weight"]
    if surveyed is not None:
        weights = parts.facts.to_effective_size(surveyed.to_numpy())
        return parts._replace(core=parts.core.with_weights(weights))
    if counts is None or (counts == 1).all():
        return parts
    notes = (*parts.notes, *weight_notes(counts))
    return parts._replace(core=parts.core.with_weights(counts), notes=notes)

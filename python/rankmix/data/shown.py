"""Tables of the items that were shown together, and the verdict on them: pairs and screens."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.text import counted
from rankmix._base.types import Array, Codes, Floats, Mask
from rankmix.data import choices, construct, features, flat, frames
from rankmix.data.construct import Parts
from rankmix.data.items import MISSING, Items
from rankmix.data.options import Options
from rankmix.data.rows import Rows, read_weights
from rankmix.errors import RankmixError, RowError, cure, some

#: A contest's outcome, as the core takes it.
A_WINS, B_WINS, TIE = range(3)


def from_pairs(
    source: object, sides: list[Any], winner: Any, scores: Any, counts: Any, options: Options
) -> Parts:
    """See `Rankings.from_pairs`."""
    if sum(verdict is not None for verdict in (winner, scores, counts)) > 1:
        raise RankmixError(cure("give only one of {winner}, {scores} and {counts}"))
    frame = frames.to_frame(source)
    columns = [frames.column(frame, name, role) for name, role in zip(sides, "ab", strict=True)]
    items, table = _shown(columns, options)
    _check_sides(columns, items, table)
    outcomes, notes = np.full(frame.height, A_WINS, np.uint8), list[str]()
    if winner is not None:
        outcomes, notes = _winners(frames.column(frame, winner, "winner"), columns, items, table)
    facts = Rows.read(frame, options, frame.height)
    if scores is not None:
        outcomes, margins = _higher(_several(frame, scores, "scores", 2))
        facts = facts.but(margin=pl.Series(margins))
    weights = read_weights(frame, options, frame.height)
    names, values = _features(frame, items, table, options)
    if counts is not None:
        if facts["survey_weight"] is not None:
            raise RankmixError(
                cure("{counts} counts voters, and {survey_weight} weighs one; give only one")
            )
        tallies = np.column_stack(
            list(map(frames.weights, _several(frame, counts, "counts", 2, 3)))
        )
        if not tallies.any():
            raise RankmixError("every count is 0; give at least one contest")
        rows, kinds = np.nonzero(tallies)
        weights = tallies[rows, kinds] * (1 if weights is None else weights[rows])
        table, outcomes, facts = table[:, rows], kinds.astype(np.uint8), facts.take(rows)
        values = values.reshape(frame.height, -1)[rows].ravel() if names else values
    items = construct.padded(items, options.n_items, notes)
    core = _core.Rankings.from_contests(len(items), table.ravel(), outcomes, (names, values))
    return construct.weighted(Parts(core, items, facts, tuple(notes)), weights)


def _shown(columns: list[pl.Series], options: Options) -> tuple[Items, Codes]:
    """Code the columns of items, a row a slot."""
    if columns[0].is_empty():
        raise RankmixError(construct.NO_ROWS)
    features.refuse_reserved(options.features)
    return flat.label_table(columns, options.declared)


def _several(frame: pl.DataFrame, names: object, role: str, *sizes: int) -> list[pl.Series]:
    listed = checks.sequence(names, role, "column names")
    if sizes and len(listed) not in sizes:
        wanted = " or ".join(map(str, sizes))
        raise RankmixError(f"{role} has {counted(len(listed), 'column')}; give {wanted}")
    return [frames.column(frame, name, role) for name in listed]


def _check_sides(columns: list[pl.Series], items: Items, table: Codes) -> None:
    for column, codes in zip(columns, table, strict=True):
        if codes.max() == MISSING:
            raise RowError(
                int(np.argmax(codes)),
                f"has no item in column {column.name!r}; name one, or drop the row",
            )
    if (is_same := table[0] == table[1]).any():
        row = int(np.argmax(is_same))
        raise RowError(
            row,
            f"has {items.series[int(table[0, row])]!r} against itself, in the columns "
            f"{columns[0].name!r} and {columns[1].name!r}; correct one side, or drop the row",
        )


def _winners(
    winners: pl.Series, sides: list[pl.Series], items: Items, table: Codes
) -> tuple[Array, list[str]]:
    a, b = (column.name for column in sides)
    words = choices.slot_words([a, b], items, ties=True)
    (slots,), notes = choices.chosen_slots([winners], table, items, words)
    if slots.min() >= 0:
        return slots.astype(np.uint8), notes
    row = int(np.argmax(slots < 0))
    if slots[row] == choices.EMPTY:
        raise RowError(
            row, f"has no winner in column {winners.name!r}; write 'tie', or drop the row"
        )
    first, second = items.labels(table[:, row])
    raise RowError(
        row,
        f"holds {winners[row]!r:.80} in column {winners.name!r}, which is neither "
        f"{first!r} nor {second!r}; write one of those, {a!r}, {b!r} or 'tie', or "
        + cure("give two columns of {scores}"),
    )


def _higher(scores: list[pl.Series]) -> tuple[Array, Floats]:
    """Return the outcomes and their margins."""
    keys = flat.key_table(scores, _not_a_score)
    if np.isnan(keys).any():
        row, side = map(int, np.argwhere(np.isnan(keys))[0])
        raise RowError(
            row, f"has no score in column {scores[side].name!r}; give one, or drop the row"
        )
    a, b = keys.T
    margins = np.abs(np.subtract(a, b, out=np.zeros(len(a)), where=a != b))
    return np.select([a > b, a < b], [A_WINS, B_WINS], TIE).astype(np.uint8), margins


def _not_a_score(name: str, value: object) -> str:
    return f"holds {value!r:.80} in column {name!r}; give a number"


def _features(
    frame: pl.DataFrame, items: Items, table: Codes, options: Options
) -> features.Features:
    if options.features is None:
        return [], np.empty(0)
    return construct.features_in_rows(flat.cells_of(items, table), frame, options)


def from_shown(
    source: object, shown: Any, ranks: Any, best: Any, worst: Any, options: Options
) -> Parts:
    """See `Rankings.from_shown`."""
    if (ranks is None) == (best is None and worst is None):
        raise RankmixError(cure("give either {ranks}, or one or both of {best} and {worst}"))
    frame = frames.to_frame(source)
    columns = _several(frame, shown, "shown")
    if len(columns) < 2:
        raise RankmixError("shown needs two or more columns of items; name them in the order shown")
    items, table = _shown(columns, options)
    cells, is_shown = flat.cells_of(items, table), table.T != MISSING
    if ranks is not None:
        keys = _ranked(
            _several(frame, ranks, "ranks", len(columns)), columns, is_shown, cells.notes
        )
    else:
        ends = {"best": best, "worst": worst}
        picks = {
            end: frames.column(frame, name, end) for end, name in ends.items() if name is not None
        }
        keys = _picked(picks, columns, items, table, cells.notes)
    if silent := int(np.isnan(keys).all(axis=1).sum()):
        cells.notes.append(
            f"No verdict in {counted(silent, 'row')}; such rows are kept, and say nothing."
        )
    cells.keys = keys.ravel()
    slots = np.broadcast_to(np.arange(1.0, len(columns) + 1), keys.shape)
    options.features = features.specifications(options.features) | {features.SHOWN_AT: slots}
    options.unlisted = "unseen"
    return construct.finish(cells, frame, options)


def _ranked(
    ranks: list[pl.Series], shown: list[pl.Series], is_shown: Mask, notes: list[str]
) -> Floats:
    """Return the cells' keys. An item that was shown and not ranked is below the ranked ones."""
    keys = flat.key_table(ranks, _not_a_score)
    is_ranked = ~np.isnan(keys)
    if (is_ranked & ~is_shown).any():
        row, slot = map(int, np.argwhere(is_ranked & ~is_shown)[0])
        raise RowError(
            row,
            f"has a rank in column {ranks[slot].name!r}, but no item in {shown[slot].name!r}; name "
            "the item, or clear the rank",
        )
    is_left = is_shown & ~is_ranked & is_ranked.any(axis=1, keepdims=True)
    if partial_rows := int(is_left.any(axis=1).sum()):
        notes.append(f"Items shown but not ranked, in {counted(partial_rows, 'row')}, come last.")
    return np.where(is_left, np.inf, keys)


def _picked(
    picks: dict[str, pl.Series],
    shown: list[pl.Series],
    items: Items,
    table: Codes,
    notes: list[str],
) -> Floats:
    """Return the cells' keys: the best, then all that were not picked, then the worst."""
    words = choices.slot_words([column.name for column in shown], items)
    slots, doubts = choices.chosen_slots(list(picks.values()), table, items, words)
    notes += doubts
    keys = (
        np.where((slots >= 0).any(axis=0), 0.0, np.nan).repeat(len(shown)).reshape(-1, len(shown))
    )
    for (end, column), chosen in zip(picks.items(), slots, strict=True):
        rows = np.flatnonzero(chosen != choices.EMPTY)
        is_bad = (chosen[rows] == choices.UNKNOWN) | (table[chosen[rows], rows] == MISSING)
        if is_bad.any():
            row = int(rows[np.argmax(is_bad)])
            offered = items.labels(table[table[:, row] != MISSING, row])
            raise RowError(
                row,
                f"has {column[row]!r:.80} in column {column.name!r}, which is not among the items "
                f"shown ({some(offered)}); write one of those, or its slot as A, B, C and so on",
            )
        if (is_both := keys[rows, chosen[rows]] != 0).any():
            row = int(rows[np.argmax(is_both)])
            raise RowError(
                row, f"has {column[row]!r} as both best and worst; correct one, or drop the row"
            )
        keys[rows, chosen[rows]] = -1 if end == "best" else 1
    return keys

"""Columns of the items that were shown together, and others that hold the verdict on them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.text import counted
from rankmix._base.types import Codes
from rankmix.data import choices, shown
from rankmix.data.construct import Parts
from rankmix.data.items import Items
from rankmix.data.options import Options as Given
from rankmix.errors import RankmixError, cure
from rankmix.io import labels, words
from rankmix.io.layouts import places
from rankmix.io.layouts.question import Question, sampled_rows
from rankmix.io.marks import Ballots
from rankmix.io.options import VERDICTS, Options
from rankmix.io.table import Column, Table, span

TIE = re.compile(
    r"(?i)(?:tied?|drawn?|both(?:bad|good)?|neither|equal|same|no.(?:preference|difference))"
    r"(?![a-z])|(?:1/2|½)\W(?:1/2|½)"
)
SCORE = re.compile(r"(\d{1,3}) ?[-–—:x] ?(\d{1,3})(?: *\(.*\)| +a\.?e\.?t\.?| +(?:OT|SO))?")


def slot_words(column: Column, slots: list[Column]) -> Callable[[str], int | None]:
    """Return what slot a word of this column names. In a contest, a tie is one slot more."""
    names, is_pair = [slot.name for slot in slots], len(slots) == 2
    known = choices.slot_words([" ".join(s.tokens) for s in slots], Items([""]), ties=is_pair)
    known |= {"_".join(words.bare(name).split()): slot for slot, name in enumerate(names)}
    cells = {cell.lower() for cell in column.filled}
    flagged = [known[t] for t in column.tokens if t in known and known[t] < 2] if is_pair else []
    if flagged and cells <= {*words.YES, *words.NO}:
        known = dict.fromkeys(words.YES, flagged[0]) | dict.fromkeys(words.NO, 1 - flagged[0])
    elif is_pair and cells.isdisjoint(cell.lower() for slot in slots for cell in slot.filled):
        # H, A and D, where A is not the first side; or how the first side fared.
        known |= {word[0]: known[word] for word in ("home", "away") if word in known}
        known = {"d": 2, "x": 2, "t": 2} | known
        known |= dict.fromkeys(("w", "win", "won"), 0) | dict.fromkeys(("l", "loss", "lost"), 1)

    def slot_of(cell: str) -> int | None:
        if is_pair and TIE.match(cell):
            return 2
        if is_pair and (score := SCORE.fullmatch(cell)):
            return [2, 0, 1][int(np.sign(int(score[1]) - int(score[2])))]
        whole = "_".join(re.findall(r"^-|[^\W_]+", cell.lower().removesuffix(".0")))
        is_phrase = re.fullmatch(r"[a-z]+_[a-h]|[a-z]+_(?:wins?|won|better|is_better)", whole)
        named = {known[part] for part in whole.split("_") if part in known} - {2}
        return known.get(whole, named.pop() if is_phrase and len(named) == 1 else None)

    return slot_of


def slot_ranks(cell: str, slot_of: Callable[[str], int | None]) -> dict[int | None, int]:
    """Read a cell such as ``B > A = C`` as each slot's rank."""
    groups = enumerate(re.split(r"[>,;]", cell.strip("[] ")))
    return {slot_of(part.strip()): rank for rank, group in groups for part in group.split("=")}


def given(table: Table, options: Options) -> Question:
    """Return the question whose items and verdict the options name."""
    verdict = {
        name: table.named(getattr(options, name), name)
        for name in VERDICTS
        if getattr(options, name) is not None
    }
    slots = table.named(options.shown, "shown") or [
        column for side in "ab" for column in table.named(getattr(options, side), side)
    ]
    used = [*slots, *(column for columns in verdict.values() for column in columns)]
    if len(verdict.keys() - {"worst"}) > 1 or (len(slots) != 2 and "counts" in verdict):
        raise RankmixError(cure("give one verdict, such as {winner}, or {scores} for each item"))
    if not verdict and (options.a is None or options.b is None):
        raise RankmixError(cure("give {a} and {b}, or {shown} with {ranks}, {best} or {worst}"))
    return Question(span(used), "shown", used, read=partial(_read, table, slots, verdict, options))


def _both_sides(first: list[Column], winner: Column) -> list[Column]:
    """Return the two sides of contests that are all between the same two labels."""
    cells = {cell for column in (*first, winner) for cell in column.filled if not TIE.match(cell)}
    if len(cells) != 2:
        raise RankmixError(f"{winner.title!r} is among over two items; " + cure("pass {a} and {b}"))
    low, high = sorted(cells)
    is_high = np.zeros(len(winner.codes), np.uint32)
    if first:
        is_high += (first[0].stripped() == high).to_numpy()
    packed = f"\0{low}\0{high}\0".encode()
    return [*(first or [Column(1 + is_high, packed, low)]), Column(2 - is_high, packed, "other")]


def _read(
    table: Table, slots: list[Column], verdict: dict[str, list[Column]], options: Options
) -> Ballots:
    sides = slots if len(slots) > 1 else _both_sides(slots, next(iter(verdict.values()))[0])
    ballots = places.read(table, sides)
    ballots.may_tie, ballots.unlisted = False, "unseen"
    ballots.verdict = partial(_judge, table, sides, verdict, options, ballots, bool(slots))
    how = " and ".join(f"{VERDICTS[name]} in {span(columns)}" for name, columns in verdict.items())
    how = how or f"{sides[0].title!r} as the winner"
    where = f" ({span(slots)})" if slots else ""
    ballots.notes = [
        f"a row for each {'pair' if len(sides) == 2 else 'set'} of items{where}, and {how}"
    ]
    return ballots


def _judge(
    table: Table,
    slots: list[Column],
    verdict: dict[str, list[Column]],
    options: Options,
    ballots: Ballots,
    has_sides: bool,
    items: Items,
    codes: Codes,
) -> Parts:
    """Hand the tidied columns to the constructors. The result's voters are the table's rows."""
    meant = items.series.extend_constant(None, 1).gather(np.minimum(codes, len(items)))
    names = [c.name if table.name_of(c) == c.name else f"column {table.name_of(c)}" for c in slots]
    sides = [meant.gather(marks.labels).gather(marks.values) for marks in ballots.columns]
    frame = dict(zip(names, sides, strict=True))
    spelt = labels.tidy(ballots.labels)
    known = dict(zip([*labels.fold(spelt), *spelt], [*meant.cast(pl.String)] * 2, strict=True))
    named: dict[str, list[str]] = {}
    for kind, columns in verdict.items():
        kind = "ranks" if kind == "column" else kind
        for series in _verdicts(table, kind, columns, slots, names, known, options):
            frame[series.name] = series
            named.setdefault(kind, []).append(series.name)
    rows = pl.DataFrame(frame).with_row_index("row of the table")
    if judged := [name for group in named.values() for name in group]:
        rows = rows.filter(pl.any_horizontal(pl.nth(range(-len(judged), 0)).is_not_null()))
    if silent := len(table) - len(rows):
        ballots.notes.append(f"Left out {counted(silent, 'row')} with no verdict.")
    stated = Given(items=items, voter="row of the table")
    with table.locating(rows["row of the table"]):
        parts = _construct(rows, names, named, stated)
    return parts if has_sides else parts._replace(core=parts.core.select_features([]))


def _verdicts(
    table: Table,
    kind: str,
    columns: list[Column],
    slots: list[Column],
    names: list[str],
    known: dict[str, str | None],
    options: Options,
) -> Iterator[pl.Series]:
    """Yield the verdict's columns as the constructors take them."""
    column, slot_of = columns[0], slot_words(columns[0], slots)
    if kind == "ranks" and len(columns) == 1:
        ranks = [slot_ranks(cell, slot_of) for cell in column.values]
        for slot, name in enumerate(names):
            own = pl.Series(f"rank of {name}", [cell.get(slot) for cell in ranks], pl.Float64)
            yield own.gather(column.codes)
    elif kind in ("winner", "best", "worst") or len(columns) == 1:
        targets = [*names, "tie"]

        # Items may be called 1 or B, so words for slots are labels only if they always can be.
        rows = zip(column.sample, sampled_rows(slots), strict=True)
        are_labels = all(cell.lower() in row or slot_of(cell) in (None, 2) for cell, row in rows)
        are_slots = None not in map(slot_of, column.filled)
        are_slots &= not are_labels or known.keys().isdisjoint(column.filled)

        def spell(cell: str) -> str | None:
            if not are_slots and (label := known.get(cell) or known.get(words.fold(cell))):
                return label
            slot = slot_of(cell)
            return targets[slot] if slot is not None else None if words.is_blank(cell) else cell

        cells = [spell(cell) for cell in labels.tidy(column.values)]
        yield pl.Series(column.name, cells, pl.String).gather(column.codes)
    else:
        for column in columns:
            numbers = table.numbers(column, "a number", options.missing)[column.codes]
            yield pl.Series(table.name_of(column), numbers).fill_nan(None)


def _construct(rows: pl.DataFrame, slots: list[str], named: dict[str, Any], given: Given) -> Parts:
    if len(named.get("scores", ())) == 1:
        named = {"winner": named["scores"]}
    best, worst = (named.get("winner") or named.get("best") or [None])[0], named.get("worst")
    if len(slots) == 2 and not worst and "ranks" not in named:
        return shown.from_pairs(rows, slots, best, named.get("scores"), named.get("counts"), given)
    rows = rows.with_columns(-rows[name] for name in named.get("scores", ()))
    ranks = named.get("ranks") or named.get("scores")
    return shown.from_shown(rows, slots, ranks, best, worst and worst[0], given)

"""Finding the items shown and the verdict on them, by what the cells hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from rankmix.io import words
from rankmix.io.layouts import grids, shown
from rankmix.io.layouts.question import Question, Reading, sampled_rows, share_distinct, without
from rankmix.io.options import VERDICTS, Options
from rankmix.io.table import Column, Table, sampled, span

_WON = r"winn(?:er|ing)|chosen|preferred|better|selected|picked|accepted"
_LOST = r"los(?:er|ing|t)|rejected|worse|beaten|defeated|dispreferred|unchosen"
#: Words that tell the loser and the winner only beside each other.
_BELOW = rf"{_LOST}|l|los[es]s?|other|opponent|no[nt]|negative"
_ABOVE = rf"{_WON}|w|win|won|positive"
_HOME, _AWAY = r"home|hosts?", r"away|visitors?|guests?"
#: The word in which the headings of the items shown differ.
_TAG = re.compile(rf"[a-h]|\d|left|right|{_HOME}|{_AWAY}|{_WON}|{_LOST}")
#: By option, the words over a column that is plainly such a verdict.
_HEADINGS = {
    "worst": rf"{_LOST}|worst|least|last|bottom",
    "winner": rf"{_WON}|wins?|won|best|most|top|favou?rite|choice|pick|result|outcome|verdict|ftr"
    r"|decision|vote|preference|judge?ment|gold|truth|score",
    "counts": r"wins?|winner|won|votes|count|chosen|selected|preferred",
    "ranks": r"ranks?|ranking",
    "scores": r"scores?|goals|points|pts|runs",
}


class Verdict(NamedTuple):
    """Columns whose cells could decide among the items shown."""

    option: str
    columns: list[Column]
    #: Their headings say so too.
    is_plain: bool
    #: Their cells would hardly be so by chance, whatever the headings.
    is_telling: bool = False


def _says(column: Column, pattern: str) -> bool:
    return any(re.fullmatch(pattern, token) for token in column.tokens)


def find(table: Table, columns: list[Column], options: Options) -> list[Question]:
    """Return the question of a table of contests or of screens, if this is one."""
    if options.shown or options.b is not None:
        return [shown.given(table, options)]
    columns = [column for column in columns[:300] if column.filled]
    if options.is_shown:
        stated = [c for name in VERDICTS for c in table.named(getattr(options, name), name)]
        slots = next(_slots(without(columns, stated)), None) if options.a is None else None
        return [shown.given(table, options.but(**_naming(table, slots) if slots else {}))]
    found = (_question(table, slots, columns, options) for slots in _slots(columns))
    questions = [question for question in found if question is not None]
    # Two columns that are the verdict on other items are no contest of their own.
    questions = [q for q in questions if not any({*q.columns} < {*o.columns} for o in questions)]
    questions = questions or _between_two(table, columns, options)
    return [max(questions, key=_merit)] if questions else []


def _merit(question: Question) -> tuple[int, float, bool]:
    """Prefer the items to a fact about them, such as their maker, which two sides may share."""
    sides = question.columns[:2]
    is_named = _says(sides[0], "name|model|system|item|player|team")
    return question.evidence, share_distinct(sampled_rows(sides)), is_named


def _slots(columns: list[Column]) -> Iterator[list[Column]]:
    """Yield columns that may hold the items shown: they share labels, or their headings match."""
    texts = [c for c in columns if not c.is_numeric and c.role not in ("voter", "task")]
    groups: list[list[Column]] = []
    for column in texts:
        near = [group for group in groups if any(_overlap(column, other) for other in group)]
        groups = [g for g in groups if g not in near] + [[*(c for g in near for c in g), column]]
    for group in groups:
        group = [column for column in texts if column in group]
        for column in sorted(group, key=lambda c: _says(c, "|".join(_HEADINGS.values())))[::-1]:
            needed = 0.5 if _says(column, f"{_WON}|result|outcome") else 0.9
            is_free = len(group) > 2 and words.place(column.name) is None
            if is_free and _share_naming(column, without(group, [column])) >= needed:
                group = without(group, [column])
        if share_distinct(sampled_rows(group)) >= 0.8:
            yield group
    for stem, group in _families(columns).items():
        are_ids = re.fullmatch(r"(?:(?:item|model|player|team|option|image) ?)?(?:id)? ?", stem)
        are_apart = share_distinct(sampled_rows(group)) >= 0.8
        if are_apart and (are_ids or not any(column.is_numeric for column in group)):
            yield group


def _overlap(column: Column, other: Column) -> bool:
    own, others = set(column.filled), set(other.filled)
    return len(own & others) >= 0.3 * min(len(own), len(others))


def _families(columns: list[Column], tags: set[str] | None = None) -> dict[str, list[Column]]:
    """Group the columns whose headings differ only in a tag, by the rest of their words."""
    groups: dict[str, list[Column]] = {}
    for column in columns:
        own = [t for t in column.tokens if (t in tags if tags else _TAG.fullmatch(t))]
        if own:
            stem = " ".join(token for token in column.tokens if token != own[-1])
            if not tags and re.fullmatch(f"{_WON}|{_LOST}", own[-1]):
                stem += " "  # Keeps "winner" out of the family of "a" and "b".
            groups.setdefault(stem, []).append(column)
    return {stem: group for stem, group in groups.items() if len(group) > 1}


def _share_naming(column: Column, slots: list[Column], *, by_word: bool = False) -> float:
    """Return the share of cells that name one of their row's items."""
    slot_of = shown.slot_words(column, slots) if by_word else shown.TIE.match
    rows = zip(column.sample, sampled_rows(slots), strict=True)
    names = [c.lower() in row or slot_of(c) is not None for c, row in rows if not words.is_blank(c)]
    return sum(names) / len(names)


def _verdicts(slots: list[Column], others: list[Column]) -> Iterator[Verdict]:
    """Yield each of the other columns, or group of them, that could be the verdict."""
    for column in sorted(others, key=lambda column: len(column.tokens)):
        option = next((end for end in ("worst", "winner") if _says(column, _HEADINGS[end])), None)
        share = _share_naming(column, slots, by_word=True)
        is_choice = not column.is_numeric and len(set(column.filled)) >= len(slots)
        if share >= (0.5 if option and not column.is_numeric else 0.9) and (option or is_choice):
            # Unlike bands such as 18-24, scores go both ways.
            scores = filter(None, map(shown.SCORE.fullmatch, column.filled))
            signs = {np.sign(int(score[1]) - int(score[2])) for score in scores}
            yield Verdict(option or "winner", [column], option is not None, signs >= {-1, 1})
        elif not column.is_numeric:
            slot_of = shown.slot_words(column, slots)
            orders = [shown.slot_ranks(cell, slot_of) for cell in column.filled]
            if all(None not in order for order in orders) and max(map(len, orders)) > 1:
                yield Verdict("column", [column], not re.search(r"\d", column.filled[0]))
    numeric = [column for column in others if column.is_numeric and column.role != "voter"]
    tags = [set(s.tokens).difference(*(o.tokens for o in without(slots, [s]))) for s in slots]
    for stem, group in _families(numeric, set().union(*tags)).items():
        group = [column for own in tags for column in group if own & set(column.tokens)]
        if len(group) == len(set(group)) == len(slots):
            yield _numbers(stem, group, numeric)
    for start in range(len(numeric) - len(slots) + 1):
        run = numeric[start : start + len(slots)]
        if len(slots) == 2 or grids.fit(sampled(run)) >= grids.SURE:
            yield _numbers("", run, [])


def _best_and_worst(slots: list[Column], others: list[Column]) -> list[tuple[Verdict, ...]]:
    """Return both readings of the two columns that each name an item shown, but never the same."""
    naming = [c for c in others if _share_naming(c, slots, by_word=True) >= 0.9]
    opposed = [
        pair
        for pair in combinations(naming, 2)
        if len(rows := [row for row in sampled_rows(pair) if len(row) > 1]) >= 8
        if share_distinct(rows) == 1 and len({cell for row in rows for cell in row}) > 2
    ]
    if len(opposed) != 1 or len(slots) < 3:
        return []
    return [
        (Verdict("winner", [best], False), Verdict("worst", [worst], False))
        for best, worst in (opposed[0], opposed[0][::-1])
    ]


def _numbers(stem: str, group: list[Column], numeric: list[Column]) -> Verdict:
    grid = sampled(group)
    said = {name for name, heading in _HEADINGS.items() if re.search(rf"\b(?:{heading})\b", stem)}
    ties = [column for column in numeric if _says(column, "ties?|tied|draws?")][:1]
    are_flags = bool(np.isin(grid[~np.isnan(grid)], (0, 1)).all())
    if "counts" in said and len(group) == 2 and (ties or not are_flags):
        return Verdict("counts", [*group, *ties], True)
    if "scores" not in said and not are_flags and grids.fit(grid) >= (0.6 if stem else 0.75):
        return Verdict("ranks", group, "ranks" in said, bool(numeric))
    return Verdict("scores", group, "scores" in said or (are_flags and "counts" in said))


def _naming(table: Table, slots: list[Column], *verdicts: Verdict) -> dict[str, Any]:
    """Return the options that name the items shown and their verdict."""
    names = [table.name_of(slot) for slot in slots]
    named: dict[str, Any] = {"shown": names}
    if len(slots) == 2:
        named = dict(zip("ab", names, strict=True))
    for option, columns, *_ in verdicts:
        names = [table.name_of(column) for column in columns]
        option = "best" if option == "winner" and len(slots) > 2 else option
        named[option] = names if len(names) > 1 else names[0]
    return named


def _question(
    table: Table, slots: list[Column], columns: list[Column], options: Options
) -> Question | None:
    is_pair = len(slots) == 2
    for won, lost in (slots, slots[::-1]) if is_pair else ():
        is_beaten = _says(won, _ABOVE) and _says(lost, _BELOW) and not _says(won, _BELOW)
        if is_beaten or _says(lost, _LOST):
            return shown.given(table, options.but(**_naming(table, [won, lost])))
    if len({" ".join(t for t in slot.tokens if len(t) > 1) for slot in slots}) == 1:
        slots = sorted(slots, key=lambda slot: slot.tokens)  # By their letters or numbers.
    if is_pair:
        slots = sorted(slots, key=lambda slot: _says(slot, _AWAY) - _says(slot, _HOME))
    are_places = all(map(_is_place, slots))
    verdicts = list(_verdicts(slots, without(columns, slots)))
    plain = [v for v in verdicts if v.is_plain and not (are_places and _agrees(v, slots))]
    grouped = {column for v in plain if len(v.columns) > 1 for column in v.columns}
    plain = [v for v in plain if len(v.columns) > 1 or v.columns[0] not in grouped]
    ends = [[v for v in plain if v.option == end] for end in ("winner", "worst")]
    # Beside a column that is called just "winner", a "toss winner" is no rival.
    ends = [[v for v in end if len(v.columns[0].tokens) == 1] or end for end in ends if end]
    rivals = list(product(*ends[: 1 if is_pair else 2])) if ends else [(v,) for v in plain]
    if len(rivals) == 1 and not are_places:
        return shown.given(table, options.but(**_naming(table, slots, *rivals[0])))
    if not rivals and options.question is None:
        rivals = _best_and_worst(slots, without(columns, slots)) or [
            (v,) for v in verdicts if v.is_telling and not _agrees(v, slots)
        ]
    labels = {cell for slot in slots for cell in slot.filled}
    are_sides = all(_says(slot, r"[a-h]|left|right") for slot in slots) or is_pair
    is_shared = not any(slot.is_numeric for slot in slots) and _overlap(*slots[:2])
    if not table.has_header:
        verdicts = [v for v in verdicts if v.option == "winner"]
    elif not verdicts and len(labels) > len(slots):
        after = columns[max(map(columns.index, slots)) + 1 :][:1]
        numbers = {str(slot + 1) for slot in range(len(slots))}
        picks = [c for c in after if c.role is None and set(c.filled) <= numbers]
        picks = [c for c in picks if set(c.filled) > {str(len(slots))}]
        verdicts = [Verdict("winner", [column], False) for column in picks]
    is_open = table.has_header and are_sides and len(labels) > len(slots)
    if not rivals and (are_places or not is_shared or not (verdicts or is_open)):
        return None
    rivals = rivals or [(verdict,) for verdict in verdicts[:2]]
    readings: list[Reading] = [
        (f"it gives {VERDICTS[rival[0].option]}", _naming(table, slots, *rival)) for rival in rivals
    ]
    in_order = {"columns": [table.name_of(slot) for slot in slots], "layout": "places"}
    if is_pair and not are_places:
        readings.append(("the first always won", _naming(table, slots)))
        readings.append(("the second always won", _naming(table, slots[::-1])))
    else:
        readings.append(("the columns are places", in_order))
    left = [column for rival in rivals for verdict in rival for column in verdict.columns]
    doubt = f"{span(slots)} hold items, but perhaps not from the best down"
    if left:
        doubt += f", since {span(list(dict.fromkeys(left)))} could hold a verdict on them"
    # Numbers that merely lie beside them may belong to another question.
    left = [
        c
        for rival in rivals
        for v in rival
        if v.is_plain or v.option != "scores"
        for c in v.columns
    ]
    return Question(span(slots), "shown", [*slots, *left]).doubted(doubt, *readings)


def _is_place(column: Column) -> bool:
    is_worded = (place := words.place(column.name)) is not None and place.kind != "number"
    return is_worded or not column.name or bool(words.ASKS_FOR_ORDER.search(column.name))


def _agrees(verdict: Verdict, slots: list[Column]) -> bool:
    """Tell a verdict that only repeats the order of the columns."""
    if len(verdict.columns) > 1:
        steps = np.diff(sampled(verdict.columns), axis=1)
        return not (steps < 0 if verdict.option == "ranks" else steps > 0).any()
    end = slots[-1 if verdict.option == "worst" else 0]
    return _share_naming(verdict.columns[0], [end]) >= 0.9


def _between_two(table: Table, columns: list[Column], options: Options) -> list[Question]:
    """Return the question of tasks that each have the same two answers, such as 1 and 2."""
    has_tasks = table.named(options.task, "task") or any(c.role == "task" for c in columns)
    for winner in columns if has_tasks else []:
        labels = {cell for cell in winner.filled if not shown.TIE.match(cell)}
        if len(labels) == 2 and re.fullmatch(rf"{_WON}|gold|truth", winner.name.lower()):
            firsts = [c for c in columns if _says(c, "first|left") and set(c.filled) == labels]
            first = table.name_of(firsts[0]) if firsts else None
            return [shown.given(table, options.but(winner=winner.name, a=first)).sure_if(False)]
    return []

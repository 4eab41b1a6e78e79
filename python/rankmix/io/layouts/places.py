"""A column for each place, whose cells are items."""

from __future__ import annotations

import re
from collections import Counter
from functools import partial
from itertools import groupby

import numpy as np
import polars as pl

from rankmix import _core
from rankmix.errors import cure
from rankmix.io import marks, words
from rankmix.io.layouts import ranks
from rankmix.io.layouts.question import (
    ASKS_FOR_ORDER,
    Evidence,
    Question,
    is_aside,
    sampled_rows,
    share_distinct,
    stem_above,
)
from rankmix.io.marks import Ballots, Marks
from rankmix.io.options import Options
from rankmix.io.table import Column, Table, span, unpack

Group = dict[Column, words.Place]

#: The stems of numbered headings that say nothing of what is numbered.
_NEUTRAL = re.compile(r"|[a-z]|col(umn)?|var|field|unnamed|[a-z]{1,2}\d+\w*", re.IGNORECASE)


def find(table: Table, columns: list[Column], options: Options) -> list[Question]:
    """Return a question for each run of places."""
    columns = [column for column in columns if not is_aside(column)]
    questions = []
    for title, group in _numbered(columns):
        if not table.has_header:
            group = _without_ids(group)
            if len(group) < 2:
                continue
        if question := _judged(table, title, _with_unnamed(table, group), options):
            questions.append(question)
    taken = {column for question in questions for column in question.columns}
    for run in _unnumbered(table, [column for column in columns if column not in taken]):
        evidence = Evidence.SURE if run[0].role in ("rank", "list") else Evidence.LIKELY
        if evidence == Evidence.SURE:
            run = list(_with_unnamed(table, dict.fromkeys(run, words.Place(1, "", "number"))))
        question = given(table, run)._replace(evidence=evidence)
        if options.layout is None and _may_not_be_places(run):
            doubt = (
                f"{span(run)} hold items, but perhaps not from the best down; if they are places, "
                + cure("pass {columns}, best first, with {unlisted} for subsets", unlisted="unseen")
            )
            question = question._replace(evidence=Evidence.DOUBTFUL, doubt=doubt)
        questions.append(question)
    return questions


def _may_not_be_places(run: list[Column]) -> bool:
    """Tell a run from worst to best, the best and worst of many, or the sides of a contest."""
    is_low = [re.search(r"(?i)worst|least|last|bottom|loser|reject", c.name) for c in run]
    has_others = len({cell for column in run for cell in column.filled}) > len(run)
    are_sides = len(run) == 2 and all(words.side(c.name) not in (None, "1", "2") for c in run)
    return bool(is_low[0] or (is_low[-1] and has_others) or are_sides)


def given(table: Table, columns: list[Column]) -> Question:
    """Return the question whose places are these columns, in order."""
    read = partial(_read, table, columns, list(range(1, len(columns) + 1)))
    return Question(columns[0].above or columns[0].name, "places", columns, Evidence.SURE, read)


def _numbered(columns: list[Column]) -> list[tuple[str, Group]]:
    """Group the columns whose headings differ only in a number."""
    groups: dict[tuple[str, bool], list[Group]] = {}
    for column in columns:
        if (place := words.place(column.name)) is not None:
            stem = stem_above(column) or place.stem
            alike = groups.setdefault((words.fold(stem), place.kind == "number"), [{}])
            numbers = (other.number for other in alike[-1].values())
            if len(alike[-1]) < 200 and place.number in numbers:
                alike.append({})
            alike[-1][column] = place._replace(stem=stem)
    found = [group for alike in groups.values() for group in alike]
    # "What is your first choice?", "And your second?"
    worded = {c: p for group in found for c, p in group.items() if p.kind != "number"}
    is_choice = len(worded) > 1 or any(re.search(r"(?i)choice|pref|rank", c.name) for c in worded)
    found = [group for group in found if len(group) > 1]
    if is_choice and sorted(p.number for p in worded.values()) == list(range(1, len(worded) + 1)):
        found = [group for group in found if worded.keys().isdisjoint(group)] + [worded]
    ordered = [dict(sorted(group.items(), key=lambda pair: pair[1].number)) for group in found]
    return [(next(iter(g.values())).stem or next(iter(g)).name, g) for g in ordered]


def _without_ids(group: Group) -> Group:
    """Leave out the first columns of a file with no header, where they hold ids or counts."""
    columns = list(group)
    while len(columns) > 1:
        first, rest = columns[0], columns[1:]
        shared = {cell for column in rest for cell in column.filled}
        is_id = len(set(first.filled)) == len(first.sample) > 2
        is_foreign = sum(cell in shared for cell in first.filled) < len(first.filled) / 2
        is_count = first.is_numeric and not any(column.is_numeric for column in rest)
        repeats = share_distinct(sampled_rows(columns)) < share_distinct(sampled_rows(rest)) - 0.15
        if not (is_count or (is_id and is_foreign) or (first.is_numeric and repeats)):
            break
        columns = rest
    return {column: group[column] for column in columns}


def _with_unnamed(table: Table, group: Group) -> Group:
    """Add as further places the columns with no heading that follow the last or hold its items."""
    last = list(group)[-1]
    items = {cell for column in group for cell in column.filled}
    for before, column in zip([None, *table.columns], table.columns, strict=False):
        if column in group or (column.name and not column.name.startswith("Unnamed:")):
            continue
        is_id = len(set(column.filled)) == len(column.sample)
        is_shared = not is_id and not items.isdisjoint(column.filled)
        is_next = before is last and (column.is_numeric == last.is_numeric or not column.filled)
        if is_next or (is_shared and not column.is_numeric):
            group[column] = group[last]._replace(number=group[last].number + 1)
            last = column
    return group


def _judged(table: Table, title: str, group: Group, options: Options) -> Question | None:
    columns, place = list(group), next(iter(group.values()))
    rows = sampled_rows(columns)
    numbers = [other.number for other in group.values()]
    numbers = [number - numbers[0] + 1 for number in numbers]
    if place.kind == "number":
        numbers = list(range(1, len(columns) + 1))
    question = Question(
        title, "places", columns, Evidence.SURE, partial(_read, table, columns, numbers)
    )
    filled = [column for column in columns if column.filled]
    if filled and all(column.is_numeric for column in filled):
        return _judged_numbers(question, place, options)
    if place.kind != "number":
        if any(column.is_numeric for column in filled) and _holds_ranks(filled):
            return None
        is_scale = len(rows) > 1 and len(columns) > 2 and share_distinct(rows) < 0.3
        is_scale &= any(len(row) > 1 for row in rows)
        is_sure = len(columns) > 1 and bool(filled) and not is_scale
        return (
            question if is_sure else question._replace(evidence=Evidence.LIKELY) if filled else None
        )
    if 0 < sum(column.is_numeric for column in filled) < len(filled) and options.layout is None:
        return None
    if share_distinct(rows) < 0.8 or not (_share_items(columns) or not table.has_header):
        return None
    if options.layout is None and _run_down(columns):
        return _transposed(question)
    is_sure = bool(ASKS_FOR_ORDER.search(title)) or not table.has_header
    return question if is_sure else question._replace(evidence=Evidence.LIKELY)


def _holds_ranks(columns: list[Column]) -> bool:
    return sum(column.is_numeric for column in columns) > len(columns) / 2


def _judged_numbers(question: Question, place: words.Place, options: Options) -> Question | None:
    """Judge numbered columns of numbers, which may be places that hold items or the reverse."""
    columns = list(question.columns)
    if options.layout == "places":
        return question
    cells = {cell for column in columns for cell in column.filled}
    if options.layout or options.best or not all(re.fullmatch(r"[-\d.,]+", c) for c in cells):
        return None
    grid = ranks.sampled(columns)
    is_blank = np.isnan(grid)
    has_gaps = (is_blank[:, :-1] & ~is_blank[:, 1:]).any(axis=1).mean() > 0.15
    rows = [[cell for cell in row if cell not in ("0", "-1")] for row in sampled_rows(columns)]
    may_be_places = not has_gaps and share_distinct(rows) >= 0.8 and not (grid % 1 > 0).any()
    may_be_ranks = ranks.fit(grid) >= 0.75
    # Survey tools call the items of a new question "Choice 1" and so on.
    is_part = bool(words.split_heading(columns[0].name)[0] or columns[0].above)
    is_option = is_part and bool(re.search(r"(?i)choice \d", columns[0].name))
    if place.kind == "place" and not (may_be_ranks and (is_option or not may_be_places)):
        return question
    if not may_be_places:
        return question if place.kind == "rank" and not may_be_ranks else None
    is_named = columns[0].above or place.number > 100 or not _NEUTRAL.fullmatch(place.stem)
    if place.kind == "number" and is_named:
        return None
    if not may_be_ranks and place.kind == "rank":
        return question
    if not may_be_ranks and is_blank.any():
        return question._replace(evidence=Evidence.LIKELY)
    return question._replace(evidence=Evidence.DOUBTFUL, doubt=ambiguity(columns))


def ambiguity(columns: list[Column]) -> str:
    """Ask whether numbers are ranks or items."""
    return (
        f"{span(columns)} hold numbers that could be ranks or items, and rankmix never guesses; "
        + cure("pass {layout} if each column is an item and its cells are ranks, ", layout="ranks")
        + cure("or {layout} if each column is a place and its cells are items", layout="places")
    )


def _share_items(columns: list[Column]) -> bool:
    counts = Counter(cell for column in columns for cell in set(column.filled))
    return any(count > 1 for count in counts.values())


def _run_down(columns: list[Column]) -> bool:
    """Tell whether each column, and not each row, is a ranking: they hardly repeat an item."""
    rows = max(len(column.filled) for column in columns)
    are_lists = all(len(set(column.filled)) > 0.9 * len(column.filled) - 0.1 for column in columns)
    return are_lists and rows > min(max(len(columns), 3), 9) and _share_items(columns)


def _transposed(question: Question) -> Question:
    doubt = (
        f"each of {span(question.columns)} looks like one voter's list, running down the column; "
        + cure("if so pass {transpose}, or else {layout}", transpose=True, layout="places")
    )
    return question._replace(evidence=Evidence.DOUBTFUL, doubt=doubt)


def lists_down(table: Table, columns: list[Column]) -> list[Question]:
    """Return a doubt about a table in which each column seems to be a ranking."""
    texts = [column for column in columns if column.filled and not column.is_numeric]
    return [_transposed(given(table, texts))] if len(texts) > 1 and _run_down(texts) else []


def _unnumbered(table: Table, columns: list[Column]) -> list[list[Column]]:
    """Find adjacent columns of text that share their items, as gold, silver and bronze do."""
    free = {
        c
        for c in columns
        if c.filled
        and c.role not in ("voter", "weight")
        and (not c.is_numeric or not c.name or c.role in ("rank", "list"))
    }
    counts = Counter(cell for column in free for cell in set(column.filled))

    def shares(column: Column) -> bool:
        return column in free and (
            sum(counts[cell] > 1 for cell in column.filled) >= len(column.filled) / 2
        )

    runs = [list(run) for is_shared, run in groupby(table.columns, shares) if is_shared]
    return [
        run
        for run in runs
        if len(run) > 1 and share_distinct(sampled_rows(run)) >= 0.9 and not _run_down(run)
        if not any(words.split_heading(column.name)[0] for column in run)
    ]


def _read(table: Table, columns: list[Column], places: list[int]) -> Ballots:
    codes, packed = _core.distinct_texts(b"".join(column.packed for column in columns))
    sizes = [column.packed.count(b"\0") for column in columns]
    parts = np.split(codes, np.cumsum(sizes)[:-1])
    read = [
        Marks(column.codes, part, place=float(place))
        for column, part, place in zip(columns, parts, places, strict=True)
    ]
    note = f"a column for each place, holding items: {span(columns)}"
    are_text = any(
        c.typed is not None and not c.typed.dtype.is_numeric() and c.filled for c in columns
    )
    return _with_ties(Ballots(read, unpack(packed), table.where, [note], are_text=are_text))


def _with_ties(ballots: Ballots) -> Ballots:
    """Split cells such as ``A|B``, in which a voter gave several items one place."""
    labels = ballots.labels
    known = labels.str.strip_chars()
    parts = known.str.replace_all(r"\s*[|;=]\s*", "|").str.split("|")
    if parts.list.len().max() == 1:
        return ballots
    is_known = parts.list.eval(pl.element().is_in(known.implode()) & (pl.element() != ""))
    is_tie = (parts.list.len() > 1) & is_known.list.all()
    if not is_tie.any():
        return ballots
    parts = parts.zip_with(is_tie, labels.reshape((-1, 1)).arr.to_list())
    ballots.labels = parts.explode(empty_as_null=False).unique(maintain_order=True)
    enum = pl.Enum(ballots.labels)
    for index, old in enumerate(ballots.columns):
        own = parts.gather(old.labels)
        codes = own.explode(empty_as_null=False).cast(enum).to_physical().cast(pl.UInt32)
        starts = marks.starts_of(own.list.len().to_numpy())
        ballots.columns[index] = Marks(
            old.values, codes.to_numpy(), starts, np.full(len(codes), old.place)
        )
    return ballots

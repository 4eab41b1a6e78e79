"""A column for each item, whose cells are ranks or scores."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from rankmix._base.text import counted
from rankmix._base.types import Floats
from rankmix.errors import RankmixError, cure, some
from rankmix.io import marks, words
from rankmix.io.layouts.question import (
    ASKS_FOR_ORDER,
    RUNS_UPWARD,
    Evidence,
    Question,
    is_aside,
    stem_above,
    without,
)
from rankmix.io.marks import Ballots, Marks
from rankmix.io.options import Options
from rankmix.io.table import Column, Table, span

#: The `fit` from which columns surely hold ranks, and the gain for which one is left out.
_SURE, _GAIN = 0.75, 0.04
#: Among more columns than this, no search is made for those that are not items.
_MAX_SEARCHED = 60
_WHICH_END = cure("pass {best} for scores, ", best="high") + cure("or {best} for ranks", best="low")
_PREFIX = re.compile(r"(?i)(rank of |(?:q\d+[a-z]?|\w*?rank(?:ing)?s?\d*)(?:[_.:]+ ?| ))(?=\S)")
_SUFFIX = re.compile(r"(?i)(?:[_. ]| - )\(?rank(?:ing)?\)?$")
_SCORES = re.compile(r"(?i)(?<![a-z])(scores?|ratings?|rate|points|stars)(?![a-z])")


def sampled(columns: list[Column]) -> Floats:
    """Return the sampled cells as numbers, a row a voter, with NaN for the rest."""
    cells = [[words.number(cell) for cell in column.sample] for column in columns]
    return np.array(cells, dtype=np.float64).T


def _unranked_codes(grid: Floats) -> list[float]:
    """Return the numbers that stand for "not ranked": 0 beside ranks from 1, -99, 999."""
    found = [v for v in np.unique(grid[(grid < 0) | (grid > grid.shape[1])]).tolist() if v % 1 == 0]
    codes = [value for value in found if re.fullmatch(r"-1|-?9+|-?9+[78]|-77", f"{value:.0f}")]
    codes = [value for value in codes if value < 0 or value > 2 * grid.shape[1]]
    zeros = (grid == 0).sum(axis=1)[~np.isnan(grid).all(axis=1)]
    return [*codes, 0.0] if zeros.any() and not _from_zero(grid) else codes


def _from_zero(grid: Floats) -> bool:
    zeros = (grid == 0).sum(axis=1)[(grid >= 0).any(axis=1)]
    return len(zeros) > 0 and bool((zeros == 1).mean() >= 0.9)


def fit(grid: Floats) -> float:
    """Score from 0 to 1 how much rows look like ranks: 1 to k, or less surely with ties or gaps."""
    grid = np.where(np.isin(grid, _unranked_codes(grid)), np.nan, grid) + _from_zero(grid)
    grid = np.sort(grid[~np.isnan(grid).all(axis=1)], axis=1)
    is_blank, places = np.isnan(grid), np.arange(1, grid.shape[1] + 1)
    if grid.shape[1] < 2 or is_blank[:, 1].all():
        return 0.0
    counts = (~is_blank).sum(axis=1)
    steps = np.diff(np.clip(grid, -1e9, 1e9), axis=1, prepend=0)
    is_strict = ((grid == places) | is_blank).all(axis=1)
    is_dense = (grid[:, 0] == 1) & ((steps == 0) | (steps == 1) | is_blank).all(axis=1)
    is_standard = (grid[:, 0] == 1) & ((steps == 0) | (grid == places) | is_blank).all(axis=1)
    is_within = ((grid >= 1) & (grid <= len(places)) & (grid * 2 % 1 == 0) | is_blank).all(axis=1)
    total = np.nansum(np.where(is_within[:, None], grid, 0), axis=1)
    is_mean = is_within & (total == counts * (counts + 1) / 2) & (grid % 1 == 0.5).any(axis=1)
    has_gaps = is_within & ((steps > 0) | is_blank).all(axis=1)
    scores = np.select([is_strict, is_dense | is_standard | is_mean, has_gaps], [1, 0.8, 0.6], 0)
    return float(scores.mean())


def _stem(column: Column) -> str:
    if stem := stem_above(column) or words.split_heading(column.name)[0]:
        return stem
    match = _PREFIX.match(column.name) or _SUFFIX.search(column.name)
    return match[0].strip("_.: ()-") if match else ""


def _is_candidate(column: Column) -> bool:
    if column.typed is not None and column.typed.dtype.is_nested():
        return False
    cells = column.filled
    several = sum(_several(cell) is not None for cell in cells) if not column.is_numeric else 0
    is_ticked = several and several + sum(words.number(c) is not None for c in cells) == len(cells)
    return not is_aside(column) and bool(column.is_numeric or not cells or is_ticked)


def find(table: Table, columns: list[Column], options: Options) -> list[Question]:
    """Return a question for each group of columns that hold ranks."""
    groups: dict[str, list[Column]] = {}
    for column in filter(_is_candidate, columns):
        groups.setdefault(_stem(column), []).append(column)
    questions = []
    loose = groups.pop("", [])
    for stem, group in groups.items():
        question = _judged(table, stem, group, options) if len(group) > 1 else None
        if question is not None:
            questions.append(question)
        is_dashed = not group[0].above and " - " in group[0].name
        if (len(group) == 1 or is_dashed) and (question is None or not question.evidence):
            loose += group
    loose.sort(key={column: index for index, column in enumerate(table.columns)}.__getitem__)
    while len(group := _best_among(loose, options)) > 1:
        question = _judged(table, "", group, options)
        if question is None:
            break
        questions.append(question)
        loose = without(loose, group)
        if not question.evidence:
            break
    return questions


def _best_among(columns: list[Column], options: Options) -> list[Column]:
    """Choose the items among columns of numbers that share no heading, such as age and an id."""
    named = [column for column in columns if column.role is None]
    chosen = [column for column in named if column.filled]
    if len(columns) < 2 or options.best == "high":
        return named
    grid = dict(zip(columns, sampled(columns).T, strict=True))

    def score(group: list[Column]) -> float:
        return fit(np.column_stack([grid[column] for column in group])) if len(group) > 1 else 0.0

    def with_roles(group: list[Column]) -> list[Column]:
        """Take back an item whose name, such as "weight", made it seem something else."""
        extras = [c for c in columns if c.role and c.name and len(set(c.filled)) > 1][:20]
        for extra in [*([c] for c in extras), [c for c in extras if c.role != "voter"]]:
            wider = without(columns, without(columns, [*group, *extra]))
            if score(wider) >= max(score(group) + _GAIN, _SURE):
                group = wider
        return group

    chosen = with_roles(chosen)
    if score(chosen) < 1 - _GAIN:
        narrowed = [
            c for c in chosen if np.nanmedian(grid[c]) <= len(columns) or _is_coded(grid[c])
        ]
        narrowed = with_roles(_narrowed(narrowed, score))
        # Ranks with ties always have a few columns that fit better, so ask for more then.
        is_clear = len(narrowed) > 2 and len(grid[columns[0]]) >= 8 and score(narrowed) > 0.97
        needed = _SURE if is_clear or score(chosen) < _SURE else np.inf
        if score(narrowed) >= max(score(chosen) + _GAIN, needed):
            chosen = narrowed
    if len(chosen) < 2:
        return chosen
    is_complete = not any(np.isnan(grid[column]).any() for column in chosen)
    inside = columns[columns.index(chosen[0]) : columns.index(chosen[-1])]
    unranked = [c for c in named if not c.filled and (c in inside or not is_complete)]
    unranked = [column for column in unranked if not column.name.endswith(("?", ":"))]
    kept = {*chosen, *unranked}
    return [column for column in columns if column in kept]


def _is_coded(values: Floats) -> bool:
    return bool(np.isin(values, (99, 999, 9999)).any())


def _narrowed(columns: list[Column], score: Callable[[list[Column]], float]) -> list[Column]:
    """Return the best run of adjacent columns, less any others whose removal clearly helps."""
    if not 2 < len(columns) <= _MAX_SEARCHED:
        return columns
    best, best_score = columns, score(columns)
    for size in range(len(columns) - 1, 1, -1):
        runs = [columns[start : start + size] for start in range(len(columns) - size + 1)]
        if size == len(best) - 1:
            runs += [[column for column in best if column is not out] for out in best]
        top, run = max(((score(run), run) for run in runs), key=lambda pair: pair[0])
        if top >= best_score + _GAIN:
            best, best_score = run, top
        if best_score > 1 - _GAIN:
            break
    return best


def _judged(table: Table, title: str, columns: list[Column], options: Options) -> Question | None:
    if not any(column.filled for column in columns):
        return None
    question = given(table, columns, options)._replace(title=title or span(columns))
    grid = sampled(columns)
    score = fit(grid)
    text = f"{title} {_common_start([column.name for column in columns])}"
    asks_order = bool(ASKS_FOR_ORDER.search(text))
    asks_scores = not asks_order and all(_SCORES.search(f"{title} {c.name}") for c in columns)
    is_worded = any(re.search(r"(?i)\d(st|nd|rd)|first|choice|rank", c) for c in columns[0].filled)
    is_stated = options.best is not None or options.layout == "ranks"
    if options.layout is None and _runs_down(grid):
        doubt = (
            f"the ranks in {span(columns)} run down each column, as if it were a voter; "
            + cure("if so pass {transpose}, or else {layout}", transpose=True, layout="ranks")
        )
        return question._replace(evidence=Evidence.DOUBTFUL, doubt=doubt)
    wording = {f"{text} {columns[0].above}", *columns[0].filled, *columns[-1].filled}
    if options.best is None and any(map(RUNS_UPWARD.search, wording)):
        doubt = (
            f"the wording of {span(columns)} suggests that the highest number is best; "
            + _WHICH_END
        )
        return question._replace(evidence=Evidence.DOUBTFUL, doubt=doubt)
    if (is_worded or score >= (0.4 if asks_order else _SURE)) and (is_stated or not asks_scores):
        is_sure = asks_order or is_worded or (score > 0.85 and len(columns) > 2)
        return question if is_sure else question._replace(evidence=Evidence.LIKELY)
    if is_stated or (score >= 0.58 and not asks_scores and _are_distinct(grid)):
        return question._replace(evidence=Evidence.LIKELY)
    doubt = (
        f"{span(columns)} hold numbers, but not plainly ranks from 1; "
        + _WHICH_END
        + cure(", with {columns} if only some are items")
    )
    return question._replace(evidence=Evidence.DOUBTFUL, doubt=doubt)


def _are_distinct(grid: Floats) -> bool:
    return bool((np.diff(np.sort(grid, axis=1), axis=1) == 0).any(axis=1).mean() < 0.05)


def _runs_down(grid: Floats) -> bool:
    return len(grid) > 2 and fit(grid.T) > max(0.95, fit(grid) + _GAIN)


def given(table: Table, columns: list[Column], options: Options) -> Question:
    """Return the question whose items are these columns."""
    read = partial(_read, table, columns, options)
    return Question(span(columns), "ranks", columns, Evidence.SURE, read)


def _item_names(columns: list[Column]) -> list[str]:
    """Return the headings, less the question that they share."""
    names = [column.name for column in columns]
    if all(name.startswith("rank of ") for name in names):
        return [name.removeprefix("rank of ") for name in names]
    if all(_SUFFIX.search(name) for name in names):
        names = [_SUFFIX.sub("", name) for name in names]
    parts = [words.split_heading(name) for name in names]
    if all(name.endswith("]") for name in names) and len({words.fold(q) for q, _ in parts}) == 1:
        return [part for _, part in parts]
    shared = _common_start(names) if len(names) > 1 else ""
    is_qualtrics = stem_above(columns[0]) != columns[0].above
    if " - " in shared:
        cut = shared.rindex(" - ") + 3
    elif is_qualtrics and "-" in shared:
        cut = shared.rindex("-") + 1
    else:
        cut = match.end() if (match := _PREFIX.match(shared + "x")) else 0
        cut = 0 if all(name[cut:].isdecimal() for name in names) else cut
    return [name[cut:] or name for name in names]


def _common_start(names: list[str]) -> str:
    low, high = min(names), max(names)
    return low[: next((i for i, (a, b) in enumerate(zip(low, high, strict=False)) if a != b), None)]


def _several(cell: str) -> list[float] | None:
    """Read a cell such as ``1st choice, 3rd choice``, in which an item has several ranks."""
    if words.number(cell) is not None or len(cell) > 500:
        return None
    ranks = [words.number(part.strip()) for part in re.split("[;,|]", cell)]
    is_worded = any(map(str.isalpha, cell))
    return [r for r in ranks if r is not None] if is_worded and None not in ranks else None


def _what(options: Options) -> str:
    return "a rank" if options.best is None else "a score"


def _marks(table: Table, column: Column, label: int, options: Options) -> Marks:
    if not re.search(rb"[a-z] ?[;,|]", column.packed):
        ranks = table.numbers(column, _what(options), options.missing)
        return Marks(column.codes, np.full(len(ranks), label, np.uint32), ranks=ranks)
    several = [_several(cell.strip()) for cell in column.values]
    single = column.values.set(pl.Series([ranks is not None for ranks in several]), "")
    plain = Column(column.codes, "".join(f"{cell}\0" for cell in single).encode(), column.name)
    numbers = table.numbers(plain, _what(options), options.missing)
    lists = [ranks or [number] for ranks, number in zip(several, numbers, strict=True)]
    starts = marks.starts_of(np.array([len(ranks) for ranks in lists]))
    return Marks(column.codes, np.full(starts[-1], label, np.uint32), starts, np.concatenate(lists))


def _read(table: Table, columns: list[Column], options: Options) -> Ballots:
    names = _item_names(columns)
    if "" in names:
        number = table.columns.index(columns[names.index("")]) + 1
        raise RankmixError(f"column {number} has no heading; " + cure("name it, or pass {columns}"))
    read = [_marks(table, column, label, options) for label, column in enumerate(columns)]
    grid, is_high = sampled(columns), options.best == "high"
    holding = "scores (highest is best)" if is_high else "ranks (lowest is best)"
    notes = [f"a column for each item, holding {holding}: {span(columns)}"]
    are_scores = is_high or fit(grid) < 0.4
    shift, unranked = not are_scores and _from_zero(grid), 0
    codes = set() if are_scores else set(_unranked_codes(grid))
    for own in read:
        assert own.ranks is not None
        if not are_scores:
            codes.update(own.ranks[np.isfinite(own.ranks) & (own.ranks + shift <= 0)].tolist())
        if (is_code := np.isin(own.ranks, list(codes))).any():
            unranked += int(own.weights()[is_code].sum())
            own.ranks[is_code] = np.nan
        np.add(-own.ranks if is_high else own.ranks, shift, out=own.ranks)
    if unranked:
        shown = some([int(code) for code in sorted(codes)])
        notes.append(f"Read {shown} as not ranked: {counted(unranked, 'cell')}.")
    labels = pl.Series(names, dtype=pl.String)
    return Ballots(read, labels, table.where, notes, are_items=True, are_scores=are_scores)

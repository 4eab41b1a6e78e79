"""Detecting contests and screens: the columns of the items shown, and the verdict on them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, permutations
from typing import Any

import numpy as np

from rankmix.data.choices import TIE
from rankmix.io import words
from rankmix.io.column import (
    Column,
    apart,
    levels,
    sampled,
    sampled_rows,
    share_distinct,
    span,
    titles,
    without,
)
from rankmix.io.layouts import grids, lists, shown
from rankmix.io.layouts.question import CERTAIN, LIKELY, POSSIBLE, SURE, Question, Way
from rankmix.io.layouts.sides import by_slot
from rankmix.io.options import VERDICTS, ReadOptions
from rankmix.io.sheet import Sheet
from rankmix.io.words import AWAY, HOME

_WON = r"winn(?:er|ing)|chosen|preferred|better|selected|picked|accepted"
_LOST = r"los(?:er|ing|t)|rejected|worse|beaten|defeated|dispreferred|unchosen"
#: Words that tell the loser and the winner only beside each other.
_BELOW = rf"{_LOST}|l|los[es]s?|other|opponent|no[nt]|neg(?:ative)?|less|bad|(?:dis|un)\w+ed"
_ABOVE = rf"{_WON}|w|win|won|pos(?:itive)?|more|good|liked|kept"
_THINGS = r"(?:item|model|player|team|option|image|candidate|script|essay|object|stimulus|system) ?"
_MEASURES = r"score|rank|rat[ei]|point|pts|goal|vote|count|time|age|seed|len|token|reward|prob|odds"
#: The word in which the headings of the items shown differ.
_TAG = rf"[a-h]|\d|left|right|{HOME}|{AWAY}|{_WON}|{_LOST}"
#: By option, the words over a column that is plainly such a verdict.
_HEADINGS = {
    "worst": rf"{_LOST}|worst|least|last|bottom",
    "winner": rf"{_WON}|wins?|won|best|most|top|favou?rite|choice|pick|result|outcome|verdict|ftr"
    r"|decision|vote|preference|judge?ment|gold|truth|score",
    "counts": r"wins?|winner|won|votes|count|chosen|selected|preferred",
    "ranks": r"ranks?|ranking",
    "scores": r"scores?|goals|points|pts|runs|ft",
}
#: In a heading, a sign that a result is not the final one.
_INTERIM = r"ht|half|halftime|45|toss|time|date"
_BOUT = r"(?i)^(.+?)\s+(?:vs?\.?|versus|[-–])\s+(.+)$"
#: The most items shown, the most sets of them that are tried, and the most possible verdicts.
_MOST_SHOWN, _MOST_TRIED, _MOST_OTHERS = 30, 12, 60


def _proposal(
    slots: list[Column], sure: object = True, likely: object = False, **verdict: Any
) -> Question:
    """Propose a verdict: sure by its headings, or likely by cells that are hardly so by chance."""
    sides = {"shown": slots} if len(slots) != 2 else {"a": slots[0], "b": slots[1]}
    named = {"best" if k == "winner" and slots[2:] else k: own for k, own in verdict.items()}
    score = SURE if sure else LIKELY if likely else POSSIBLE
    return Question(span(slots) if slots else "", sides | named, score)


def _said(verdict: Question) -> list[Column]:
    """Return the columns of a verdict, less those of the items shown."""
    return verdict.columns[len(verdict.options.get("shown", "ab")) :]


def detect(sheet: Sheet, columns: list[Column], options: ReadOptions) -> list[Question]:
    """Return the question of a table of contests or of screens, if this is one."""
    columns = [column for column in columns[:300] if column.filled or column.is_list]
    if options.is_shown:
        named = {k: sheet.named(getattr(options, k), k) for k in ("a", "b", "shown", *VERDICTS)}
        stated = Question("contests", {name: own for name, own in named.items() if own})
        is_open = not (named["a"] or named["b"] or named["shown"])
        slots = next(_slots(without(columns, stated.columns)), None) if is_open else None
        found = [
            stated._replace(options=_proposal(_in_order(slots)).options | stated.options)
            if slots
            else stated
        ]
    else:
        if len(columns) > _MOST_OTHERS:  # A long run of places is one list.
            columns = [column for column in columns if not words.worded_place(column.name)]
        found = _teams(columns) or _best(sheet, columns, options)
        if not found or found[0].doubt:
            found = (
                _bouts(sheet, columns, options) or found or _between_two(sheet, columns, options)
            )
    return [
        question._replace(options={**question.options, "layout": "shown"}) for question in found
    ]


def _best(sheet: Sheet, columns: list[Column], options: ReadOptions) -> list[Question]:
    tried = islice(_slots(columns), _MOST_TRIED)
    found = [own for slots in tried if (own := _question(sheet, slots, columns, options))]
    # Two columns that are the verdict on other items are no contest of their own.
    found = [q for q in found if not any({*q.columns} < {*other.columns} for other in found)]

    def merit(question: Question) -> tuple[int, float, bool]:
        """Prefer the items to a fact about them, such as their maker, which two sides may share."""
        sides, score = question.columns[:2], POSSIBLE if question.doubt else question.score
        return score, apart(sides), sides[0].says("name|model|system|item|player|team")

    if (best := max(found, key=merit, default=None)) is None or best.doubt:
        return [best] if best else []
    sides = best.columns[:2]
    alike = [
        c for c in without(columns, best.columns) if not c.is_numeric and _overlap(c, sides[0])
    ]
    mates = [column for column in alike if apart([*sides, column]) >= 0.9]
    return [_of_teams([*sides, *mates]) if mates[1:] and len(sheet) >= 5 else best]


def _of_teams(players: list[Column]) -> Question:
    doubt = f"{titles(players)} seem to hold two teams, which are read under headings such as "
    doubt += "'winner 1', 'winner 2', 'loser 1' and 'loser 2'"
    return _proposal(players).doubted(doubt, score=CERTAIN)


def _teams(columns: list[Column]) -> list[Question]:
    """Read several winners and as many losers a row as two ties, the winners above."""
    for won, lost in _won_and_lost(columns[:100]).values():
        if won[1:] and not any(c.is_numeric for c in won + lost) and apart(won + lost) > 0.9:
            places = {c: np.where(c.ids, 1 + (c in lost), np.nan) for c in won + lost}
            ranks = [
                Column.made(f"place of the team of {c.name}", own) for c, own in places.items()
            ]
            return [_proposal(won + lost, ranks=ranks, is_unordered=True)]
    return []


def _bouts(sheet: Sheet, columns: list[Column], options: ReadOptions) -> list[Question]:
    """Try as the two sides the halves of cells such as ``Ann vs. Bo``."""
    for column in columns[:50]:
        if len(column.levels) > 2 and all(re.match(_BOUT, cell[:200]) for cell in column.levels):
            halves = column.stripped().str.extract_groups(_BOUT).struct.unnest()
            sides = [Column.made(f"side {tag}", own) for tag, own in zip("ab", halves, strict=True)]
            for question in _best(sheet, [*sides, *without(columns, [column])], options):
                if not question.doubt:
                    return [question._replace(options=question.options | {"halved": column})]
    return []


def _between_two(sheet: Sheet, columns: list[Column], options: ReadOptions) -> list[Question]:
    """Return the question of tasks that each have the same two answers, such as 1 and 2."""
    has_tasks = sheet.named(options.task, "task") or any(c.role == "task" for c in columns)
    for winner in columns if has_tasks else []:
        labels = {cell for cell in winner.levels if not TIE.match(cell)}
        if len(labels) == 2 and re.fullmatch(rf"{_WON}|gold|truth", winner.name.lower()):
            firsts = [c for c in columns if c.says("first|left") and c.levels == labels]
            return [Question(winner.name, {"a": firsts[:1] or None, "winner": winner}, LIKELY)]
    return []


def of_judges(sheet: Sheet, options: ReadOptions) -> dict[str, Any]:
    """Return the options for contests with a column of verdicts for each judge, if these are."""
    columns, named = (
        [c for c in sheet.columns[:300] if c.filled],
        sheet.named(options.judges, "judges"),
    )
    headed = [c for c in columns if c.is_called(words.JUDGE) and c.role is None]
    for slots in _slots(without(columns, named or headed)) if named or headed else ():
        others = [c for c in without(columns, slots) if c.role is None or c.name.lower() == "vote"]
        picks = named or [c for c in others if len(c.levels) > 1 and _is_pick(c, slots)]
        is_led = any(_end(column) and len(column.tokens) == 1 for column in picks)
        if len(slots) == 2 and (named or (picks[1:] and {*picks} & {*headed} and not is_led)):
            return _proposal(_in_order(slots), judges=picks).options
    return {}


def _slots(columns: list[Column]) -> Iterator[list[Column]]:
    """Yield columns that may hold the items shown: they share labels, or their headings match."""
    columns = [column for column in columns if column.filled]
    texts = [c for c in columns if not c.is_numeric and c.role not in ("voter", "task")]
    groups: list[list[Column]] = []
    for column in texts:
        near = [group for group in groups if any(_overlap(column, other) for other in group)]
        groups = [g for g in groups if g not in near] + [[*(c for g in near for c in g), column]]
    for group in ([c for c in texts if c in own] for own in groups if 1 < len(own) <= _MOST_SHOWN):
        for column in sorted(group, key=lambda c: c.says("|".join(_HEADINGS.values())))[::-1]:
            needed, rest = (
                0.5 if column.says(f"{_WON}|result|outcome") else 0.9,
                without(group, [column]),
            )
            is_free = rest[1:] and words.place(column.name) is None
            group = rest if is_free and _share_of_labels(column, rest) >= needed else group
        yield from [group] * (apart(group) >= 0.8)
    for stem, ((won, *_), (lost, *_)) in (outcomes := _won_and_lost(columns)).items():
        are_ids = re.fullmatch(rf"(?:{_THINGS})?(?:id|no|number|code|name)?", stem)
        are_records = won.is_called("won|wins?|w") and any(not c.repeats for c in texts)
        is_only = (
            len(outcomes) == 1
            and not re.search(_MEASURES, stem)
            and not (won.numbers % 1 > 0).any()
        )
        if (are_ids or is_only) and not are_records and apart([won, lost]) >= 0.8:
            yield [won, lost]
    for stem, group in _families(columns, _TAG).items():
        are_ids = re.fullmatch(rf"(?:{_THINGS})?(?:id)? ?", stem)
        if (are_ids or not any(column.is_numeric for column in group)) and apart(group) >= 0.8:
            yield group


def _won_and_lost(columns: list[Column]) -> dict[str, tuple[list[Column], list[Column]]]:
    """Group the columns of winners and of losers by the rest of their words, less any number."""
    found: dict[str, tuple[list[Column], list[Column]]] = {}
    patterns = {1: rf"(?:no[nt]|un) ?(?:{_WON})|{_LOST}|lose|other|l", 0: rf"{_WON}|w[io]n|w"}
    for column in columns:
        heading = " ".join(token for token in column.tokens if not token.isdecimal())
        for side, said in patterns.items():
            if (stem := re.sub(rf"\b(?:{said})\b", "", heading)) != heading:
                found.setdefault(" ".join(stem.split()), ([], []))[side].append(column)
                break
    return {stem: sides for stem, sides in found.items() if len(sides[0]) == len(sides[1])}


def _families(columns: list[Column], tag: str) -> dict[str, list[Column]]:
    """Group the columns whose headings differ only in a tag, by the rest of their words."""
    groups: dict[str, list[Column]] = {}
    for column in columns:
        for own in [*filter(words.compiled(tag).fullmatch, column.tokens)][-1:]:
            # The space keeps "winner" out of the family of "a" and "b".
            space = " " * bool(tag == _TAG and re.fullmatch(f"{_WON}|{_LOST}", own))
            groups.setdefault(" ".join(t for t in column.tokens if t != own) + space, []).append(
                column
            )
    return {stem: group for stem, group in groups.items() if len(group) > 1}


def tags(slots: list[Column]) -> list[set[str]]:
    """Return the words that each slot's heading alone has."""
    return [set(s.tokens).difference(*(o.tokens for o in without(slots, [s]))) for s in slots]


def _overlap(one: Column, other: Column) -> bool:
    return len(one.levels & other.levels) >= 0.3 * min(len(one.levels), len(other.levels))


def _share_of_labels(column: Column, slots: list[Column]) -> float:
    return shown.share_naming(sampled_rows([column]), slots, TIE.match)


def _in_order(slots: list[Column]) -> list[Column]:
    """Put the items shown in the order of their headings' letters or numbers, or home first."""
    if len({" ".join(t for t in slot.tokens if len(t) > 1) for slot in slots}) == 1:
        slots = sorted(slots, key=lambda slot: slot.tokens)
    return sorted(slots, key=lambda s: len(slots) == 2 and s.says(f"{AWAY}|right") - s.says(HOME))


def _question(
    sheet: Sheet, slots: list[Column], columns: list[Column], options: ReadOptions
) -> Question | None:
    is_pair, after = len(slots) == 2, max(map(columns.index, slots))
    placed = [
        not s.name or words.worded_place(s.name) or words.ASKS_FOR_ORDER.search(s.name)
        for s in slots
    ]
    # Headings such as "red 1", "red 2", "blue 1" and "blue 2" make two sides.
    varied = [
        Counter(own) for own in zip(*(s.tokens for s in slots), strict=False) if len({*own}) > 1
    ]
    if (
        slots[3:]
        and len(varied) == 2
        and [*varied[0].values()] == [len(slots) / 2] * 2
        and not any(placed)
    ):
        return _of_teams(slots)
    others = without(columns[after:] + columns[:after], slots)
    others = [c for n, c in enumerate(others) if n < _MOST_OTHERS or _end(c)]
    for won, lost in (slots, slots[::-1]) if is_pair else ():
        if (won.says(_ABOVE) and lost.says(_BELOW) and not won.says(_BELOW)) or lost.says(_LOST):
            draws = list(filter(_has_draws, _numbers([won, lost], others)))
            return _doubted(sheet, [won, lost], draws, options) if draws else _proposal([won, lost])
    written = sorted(slots, key=columns.index)
    # Each number of a score between them is beside its side.
    is_split = is_pair and any(map(_is_score, columns[columns.index(written[0]) + 1 : after]))
    slots = written if is_split and not written[0].says(AWAY) else _in_order(written)
    found = [
        v for v in _verdicts(slots, others, options) if not (all(placed) and _agrees(v, slots))
    ]
    is_sided = written[0].says(AWAY) or written[1].says(HOME)
    for verdict in found[:] if slots != written and is_pair else ():
        # A score such as 2-0 may begin with either side's, though a result of chess cannot.
        cells = "".join(_said(verdict)[0].levels).replace("/2", "")
        if _is_score(_said(verdict)[0]) and (is_sided or re.search("[2-9]", cells)):
            found.append(verdict._replace(options=verdict.options | _proposal(written).options))
    surest = max((verdict.score for verdict in found), default=POSSIBLE)
    rivals = [verdict for verdict in found if verdict.score == surest]
    if surest == SURE and len(rivals) == 1 and not all(placed):
        said = [c for c in others if shown.AGAINST_LOCAL.keys() & set(map(str.lower, c.levels))]
        is_trial = said and slots[2:] and options.local is None and not options.features
        local = {"local": by_slot(said, slots)} if is_trial else {}
        return rivals[0]._replace(options=rivals[0].options | local)
    is_shared = not any(slot.is_numeric for slot in slots) and _overlap(*slots[:2])
    are_sides = is_pair or all(slot.says(r"[a-h]|left|right") for slot in slots)
    is_open = rivals or (sheet.has_header and are_sides and len(levels(slots)) > len(slots))
    is_faint = surest < (LIKELY if options.question is None else SURE)
    if is_faint and (all(placed) or not is_shared or not is_open):
        return None
    return _doubted(sheet, slots, rivals, options, are_sides=is_pair and not all(placed))


def _doubted(
    sheet: Sheet,
    slots: list[Column],
    rivals: list[Question],
    options: ReadOptions,
    are_sides: bool = True,
) -> Question:
    rivals = list({(*rival.options, *rival.columns): rival for rival in rivals}.values())
    ways: list[Way] = []
    for rival in rivals[:3]:
        meaning = "it gives " + " and ".join(VERDICTS[k] for k in rival.options if k in VERDICTS)
        is_one_sided = len(rival.options.get("scores", ())) == 1
        ways.append(
            (
                f"it says how {rival.columns[0].title!r} fared" if is_one_sided else meaning,
                rival.options,
            )
        )
    picks = [*dict.fromkeys(_said(rival)[0] for rival in rivals if "winner" in rival.options)]
    if are_sides and picks[1:]:
        ways.append(("each of those columns is a judge", _proposal(slots, judges=picks).options))
    if are_sides and not any(v.score == SURE and not _has_draws(v) for v in rivals):
        ways.append(("the first always won", _proposal(slots).options))
        ways.append(("the second always won", _proposal(slots[::-1]).options))
    else:
        ways.append(("the columns are places", {"columns": slots, "layout": "places"}))
    left = [c for c in sheet.columns if any(c in _said(rival) for rival in rivals[:3])]
    why = f"since {span(left)} could hold a verdict on them" if left else "and no verdict was found"
    # Numbers that merely lie beside them may belong to another question.
    left = [c for v in rivals if v.score > POSSIBLE or "scores" not in v.options for c in _said(v)]
    are_tagged = all(slot.says(_TAG) for slot in slots) and len(slots[0].levels) > 3
    asks_order = any(words.ASKS_FOR_ORDER.search(f"{c.above} {c.name}") for c in sheet.columns)
    is_headed = any(verdict.score == SURE for verdict in rivals) or (are_tagged and not asks_order)
    score = CERTAIN if are_sides and is_headed and options.question is None else POSSIBLE
    doubt = f"{span(slots)} hold items, but perhaps not from the best down, {why}"
    return _proposal(slots, columns=left).doubted(doubt, *ways, score=score)


def _end(column: Column) -> str | None:
    return next((end for end in ("worst", "winner") if column.says(_HEADINGS[end])), None)


def _is_pick(column: Column, slots: list[Column]) -> bool:
    """Tell a column whose cells each name one of their row's items, by its label or its slot."""
    share = shown.share_naming(sampled_rows([column]), slots, shown.slot_words([column], slots))
    needed = (
        1 if shown.is_result(column) else 0.5 if _end(column) and not column.is_numeric else 0.9
    )
    return share >= needed


def _is_score(column: Column) -> bool:
    """Tell scores such as 2-0, which go both ways, from bands such as 18-24."""
    return {0, 1} <= set(map(shown.by_score, column.levels))


def _verdicts(slots: list[Column], others: list[Column], options: ReadOptions) -> list[Question]:
    """Return each of the other columns, or group of them, that could be the verdict."""
    others = [c for c in others if not c.says(_INTERIM) or c.says("full")]
    picks = [column for column in others if _is_pick(column, slots)]
    found = [*_orders(slots, picks, others, options), *_numbers(slots, others)]
    picks = without(
        picks, [c for v in found if v.score > POSSIBLE and _said(v)[1:] for c in _said(v)]
    )
    # Beside a column that is called just "winner", a "toss winner" is no rival.
    plain = {_end(column) for column in picks if len(column.tokens) == 1} - {None}
    picks, ends = [c for c in picks if len(c.tokens) == 1 or _end(c) not in plain], []
    for best, worst in permutations(picks[:10], 2) if slots[2:] else ():
        high, low, rows = _end(best), _end(worst), [r for r in sampled_rows([best, worst]) if r[1:]]
        never_agree = share_distinct(rows) == 1 and len(set().union(*rows)) > 2
        is_headed, is_telling = (
            (high, low) == ("winner", "worst"),
            len(rows) >= 8 or bool(high or low),
        )
        if is_headed or (never_agree and high != "worst" and low != "winner"):
            ends.append(_proposal(slots, is_headed, is_telling, winner=[best], worst=[worst]))
    paired = [column for verdict in ends for column in verdict.columns]
    for column in picks:
        end, cells = _end(column), column.levels
        is_headed = end == "winner" or bool(end and (slots[2:] or not picks[1:]))
        is_number = column.role is None and column is others[0] and cells > {str(len(slots))}
        if (is_telling := is_headed or _is_score(column)) or (
            is_number if column.is_numeric else len(cells) >= len(slots)
        ):
            is_sure = is_headed and column not in paired
            ends.append(_proposal(slots, is_sure, is_telling, **{end or "winner": [column]}))
    # A column that names the winner outranks any scores.
    return ends if any(verdict.score == SURE for verdict in ends) else ends + found


def _orders(
    slots: list[Column], picks: list[Column], others: list[Column], options: ReadOptions
) -> Iterator[Question]:
    """Yield the columns that list the slots or their items in order: in a cell, or one a place."""
    are_subsets = len(levels(slots)) > len(slots)
    groups = [[column] for column in without(others, picks) if column.role != "voter"]
    for group in [*groups, picks] if len(picks) >= max(len(slots), 3) else groups:
        rows = sampled_rows(group) if group[1:] else lists.sampled_lists(group[0], options)
        if share_distinct(rows) < 0.9:
            continue
        slot_of, cells = shown.slot_words(group, slots), set().union(*rows)
        # Lists that hold every item say the same without the items shown.
        if shown.share_naming(rows, slots, slot_of) >= 0.9 and (
            are_subsets or None not in map(slot_of, cells)
        ):
            are_numbers = all(map(str.isdecimal, cells))
            is_ordered = ">" in group[0].sample[0] or words.ASKS_FOR_ORDER.search(group[0].name)
            is_sure = is_ordered and not group[1:] and not are_numbers
            # Columns of ranks beside all the items may be another question.
            is_telling = not group[1:] or are_subsets or not are_numbers
            for kind in ["columns" if group[1:] else "column", *["ranks"] * are_numbers]:
                yield _proposal(slots, is_sure, is_telling, **{kind: group})


def _numbers(slots: list[Column], others: list[Column]) -> Iterator[Question]:
    """Yield the columns that have a number for each slot, or for one side of a contest."""
    numeric, own = [c for c in others if c.is_numeric and c.role != "voter"], tags(slots)
    for stem, group in _families(numeric, "|".join(set().union(*own))).items():
        group = [column for tag in own for column in group if tag & set(column.tokens)]
        if len(group) == len(set(group)) == len(slots):
            yield _kind_of_numbers(slots, stem, group, numeric)
    for start in range(len(numeric) - len(slots) + 1):
        run = numeric[start : start + len(slots)]
        if len(slots) == 2 or grids.fit(sampled(run)) >= grids.GOOD:
            yield _kind_of_numbers(slots, "", run, [])
    for column in others if len(slots) == 2 else []:
        if len(column.levels) > 1 and shown.is_result(column):
            is_telling = _end(column) or (len(column.levels) == 3 and "0.5" in column.levels)
            yield from (
                _proposal(s, False, is_telling, scores=[column]) for s in (slots, slots[::-1])
            )


def _kind_of_numbers(
    slots: list[Column], stem: str, group: list[Column], numeric: list[Column]
) -> Question:
    said = {name for name, heading in _HEADINGS.items() if re.search(rf"\b(?:{heading})\b", stem)}
    grid, ties = sampled(group), [c for c in numeric if c.says("ties?|tied|draws?")][:1]
    are_flags = bool(np.isin(grid[~np.isnan(grid)], (0, 1)).all())
    if "counts" in said and len(group) == 2 and (ties or not are_flags):
        return _proposal(slots, counts=[*group, *ties])
    # Pairs may be cut from a ranking of a few more. Seedings, though, belong to the items.
    are_fixed = len({*zip(slots[0].sample, group[0].sample, strict=True)}) == len(
        {*slots[0].sample}
    )
    is_cut = "ranks" in said and not (grid > 5).any() and not are_fixed
    if not ("scores" in said or are_flags) and (
        is_cut or grids.fit(grid) >= (0.6 if stem else 0.75)
    ):
        return _proposal(slots, "ranks" in said, numeric, ranks=group)
    if all(column.says(_HEADINGS["ranks"]) for column in group):
        return _proposal(slots, False, ranks=group)
    return _proposal(slots, "scores" in said or (are_flags and "counts" in said), scores=group)


def _agrees(verdict: Question, slots: list[Column]) -> bool:
    """Tell a verdict that only repeats the order of the columns."""
    option = next(name for name in verdict.options if name in VERDICTS)
    columns = verdict.options[option]
    if option in ("winner", "best", "worst"):
        return _share_of_labels(columns[0], [slots[-(option == "worst")]]) >= 0.9
    if len(columns) == 1 or not columns[0].is_numeric:
        rows = zip(sampled_rows(columns), sampled_rows(slots), strict=True)
        return all(words.entries(own) == words.entries(items) for own, items in rows)
    steps = np.diff(sampled(columns), axis=1)
    return not (steps < 0 if option in ("ranks", "columns") else steps > 0).any()


def _has_draws(verdict: Question) -> bool:
    """Tell a flag for draws, or scores that put the winner ahead except where they are level."""
    margins = -np.diff(sampled(columns := _said(verdict)))
    are_scores = all(column.says(_HEADINGS["scores"]) for column in columns)
    are_level = are_scores and (margins == 0).any() and not (margins < 0).any()
    return bool(are_level or all(shown.DRAWN.fullmatch(column.name) for column in columns))

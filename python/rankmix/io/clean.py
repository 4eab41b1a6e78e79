"""From marks to rankings, by the rules for skipped ranks, overvotes and repeats."""

from __future__ import annotations

import numpy as np

from rankmix import _core
from rankmix._base.text import counted
from rankmix.data.items import MISSING, Items
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure, some
from rankmix.io import labels
from rankmix.io.marks import Ballots
from rankmix.io.options import SKIP_RULES, Options

#: The bits that src/formats/ballots.rs sets for a row.
_SKIPS, _TIES, _OVERVOTES, _REPEATS = 1, 2, 4, 8
#: For each: its option, what it is, and what each rule does about it.
_FINDINGS = {
    _SKIPS: (
        "skipped",
        "a skipped rank",
        {
            "close": "later choices moved up",
            "stop": "the ranking ends there",
            "stop-at-two": "the ranking ends at two in a row",
        },
    ),
    _TIES: (
        "overvotes",
        "several items at one rank",
        {
            "tie": "they are tied",
            "skip": "that rank was passed over",
            "stop": "the ranking ends there",
        },
    ),
    _OVERVOTES: (
        "overvotes",
        "an overvote that names no items",
        {
            "tie": "that rank was passed over",
            "skip": "that rank was passed over",
            "stop": "the ranking ends there",
        },
    ),
    _REPEATS: ("repeats", "an item ranked twice", {"first": "it keeps its best rank"}),
}


def rankings(ballots: Ballots, options: Options) -> Rankings:
    """Clean the ballots, and count in the notes all that this changed."""
    items, codes = labels.resolve(ballots, options)
    if not len(items):
        raise RankmixError(cure("no row ranks any item; give some rankings, or declare {items}"))
    items = _padded(items, options.n_items, ballots.notes)
    stop = np.inf if ballots.are_scores else SKIP_RULES[options.skipped]
    core, found = _core.clean_ballots(ballots.columns, codes, len(items), stop, options.overvotes)
    for bit, (option, what, outcomes) in _FINDINGS.items():
        rule, count = getattr(options, option), int(np.count_nonzero(found & bit))
        if not count or (bit == _SKIPS and ballots.are_scores):
            continue
        is_forbidden = bit == _REPEATS and ballots.forbids_repeats
        if rule == "error" or is_forbidden:
            row = int(np.argmax(found & bit))
            if bit == _REPEATS:
                what = f"{items.series[_repeated(ballots, codes, row)]!r} ranked twice"
            others = cure(f", or pass {{{option}}} with one of {some(list(outcomes))}")
            problem = f"{ballots.where(row)} has {what}; mend it"
            raise RankmixError(problem if is_forbidden else problem + others)
        stated = cure(f" ({{{option}}}).", **{option: rule})
        ballots.notes.append(f"{_have(count)} {what}; {outcomes[rule]}" + stated)
        if bit in (_REPEATS, _OVERVOTES):
            ballots.losses.append(ballots.notes[-1])
    if core.length_range()[0] == 0:
        empty = int(np.count_nonzero(core.lengths() == 0))
        ballots.notes.append(f"{_have(empty)} no ranking; such rows are kept, and say nothing.")
    if ballots.weights is not None and (ballots.weights != 1).any():
        core = core.with_weights(ballots.weights)
        if core.total_weight == 0:
            raise RankmixError("every row has the weight 0; give at least one a positive weight")
    core = core.with_unseen((options.unlisted or ballots.unlisted) == "unseen")
    return Rankings._wrap(core, items, ballots.voters, ballots.notes)


def _have(rows: int) -> str:
    return f"{counted(rows, 'row')} {'has' if rows == 1 else 'have'}"


def _repeated(ballots: Ballots, codes: np.ndarray, row: int) -> int:
    """Return the code of an item that a row marks twice."""
    marked = []
    for marks in ballots.columns:
        value = int(marks.values[row])
        own = slice(*((value, value + 1) if marks.starts is None else marks.starts[value:][:2]))
        is_mark = slice(None) if marks.ranks is None else ~np.isnan(marks.ranks[own])
        marked.append(codes[marks.labels[own][is_mark]])
    items, counts = np.unique(np.concatenate(marked), return_counts=True)
    return int(items[np.argmax(counts * (items < MISSING - 2))])


def _padded(items: Items, n_items: int | None, notes: list[str]) -> Items:
    if n_items is None or n_items == len(items):
        return items
    if n_items < len(items):
        raise RankmixError(
            f"n_items is {n_items:,}, but there are {len(items):,} different items; give at "
            + cure("least that, or leave out {n_items}")
        )
    notes.append(f"{n_items - len(items):,} unnamed items were given placeholders.")
    return items.padded(n_items)

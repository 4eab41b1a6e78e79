"""From marks to rankings, by the rules for skipped ranks, overvotes and repeats."""

import numpy as np

from rankmix import _core
from rankmix._base.text import counted
from rankmix.data import construct
from rankmix.data.rankings import Rankings
from rankmix.data.rows import Rows
from rankmix.errors import RankmixError, cure, some
from rankmix.io import labels
from rankmix.io.marks import Ballots
from rankmix.io.options import ReadOptions

#: The bits that src/formats/ballots.rs sets for a row.
_SKIPS, _TIES, _OVERVOTES, _REPEATS = 1, 2, 4, 8
_PASSED, _ENDS = "that rank was passed over", "the ranking ends there"
_AT_SKIPS = {"close": "later choices moved up", "stop": _ENDS}
_AT_SKIPS["stop-at-two"] = "the ranking ends at two in a row"
#: The run of skipped ranks at which a rule ends a ballot.
_STOPS = {"stop": 1, "stop-at-two": 2}
_AT_OVERVOTES = {"tie": _PASSED, "skip": _PASSED, "stop": _ENDS}
#: For each: its option, what it is, and what each rule does about it.
_FINDINGS = {
    _SKIPS: ("skipped", "a skipped rank", _AT_SKIPS),
    _TIES: ("overvotes", "several items at one rank", _AT_OVERVOTES | {"tie": "they are tied"}),
    _OVERVOTES: ("overvotes", "an overvote that names no items", _AT_OVERVOTES),
    _REPEATS: ("repeats", "an item ranked twice", {"first": "it keeps its best rank"}),
}


def rankings(ballots: Ballots, options: ReadOptions) -> Rankings:
    """Clean the ballots of a format that gives its own voters and weights."""
    cleaned = parts(ballots, options)
    cleaned = cleaned._replace(facts=Rows.of(voter=ballots.voters), notes=(*ballots.notes,))
    return Rankings._from_parts(construct.weighted(cleaned, ballots.weights))


def parts(ballots: Ballots, options: ReadOptions) -> construct.Parts:
    """Clean the ballots, and count in their notes all that this changed."""
    items = labels.resolve(ballots, options)
    stop = np.inf if ballots.are_scores else _STOPS.get(options.skipped, np.inf)
    marks, rule = ballots.columns, str(options.overvotes)
    core, found = _core.clean_ballots(marks, ballots.codes, len(items), stop, rule)
    for bit, (option, what, outcomes) in _FINDINGS.items():
        rule, count = getattr(options, option), int(np.count_nonzero(found & bit))
        if not count or (bit == _SKIPS and ballots.are_scores):
            continue
        if rule == "error" or (bit == _REPEATS and ballots.forbids_repeats):
            row = int(np.argmax(found & bit))
            if bit == _REPEATS:
                own = ballots.listed().filter(row=row)["item"]
                what = f"{items.series[own.filter(own.is_duplicated())[0]]!r} ranked twice"
            others = cure(f", or pass {{{option}}} with one of {some(list(outcomes))}")
            problem = f"{ballots.where(row)} has {what}; mend it"
            raise RankmixError(problem + others if rule == "error" else problem)
        stated = cure(f" ({{{option}}}).", **{option: rule})
        ballots.notes.append(f"{_have(count)} {what}; {outcomes[rule]}" + stated)
        if bit in (_REPEATS, _OVERVOTES):
            ballots.losses[ballots.notes[-1]] = count
    if (shortest := core.length_range()[0]) == 0:
        empty = int(np.count_nonzero(core.lengths() == 0))
        ballots.notes.append(f"{_have(empty)} no ranking; such rows are kept, and say nothing.")
    if ballots.are_scores and shortest < len(items) and not (options.unlisted or ballots.unlisted):
        ballots.unlisted = "unseen"
        advice = cure("to rank it last, pass {unlisted}.", unlisted="below")
        ballots.notes.append("An item with no score was taken as unseen; " + advice)
    core = core.with_unseen((options.unlisted or ballots.unlisted) == "unseen")
    return construct.Parts(core, items, Rows(), ())


def _have(rows: int) -> str:
    return f"{counted(rows, 'row')} {'has' if rows == 1 else 'have'}"

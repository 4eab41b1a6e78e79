"""Ratings: the answer, the table, what else decides a row, and how sharp the voters are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import polars as pl

from rankmix._base.text import counted, percent, plural, shortened
from rankmix.analysis.audit.result import AuditedJudges
from rankmix.data.rankings import Rankings
from rankmix.models.worth.ratings.result import RatedItems, RatedVoters, Ratings
from rankmix.models.worth.ratings.terms import MOST_OF_OTHERS
from rankmix.present.blocks import (
    TABLE_ROWS,
    Block,
    Headline,
    Part,
    Section,
    Subtitle,
    Text,
    TextTable,
)
from rankmix.present.counts import meeting_lines, meeting_sections, meetings, with_counts
from rankmix.present.kinds.calibrated import InTheEyesOf
from rankmix.present.kinds.order import (
    certainty,
    effect_words,
    first_doubt,
    headline,
    leaders,
    rating_chart,
    rating_table,
    scale_of,
)
from rankmix.present.kinds.panel import best_and_worst, rating_lines
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, attributes, fields, interval, lines, more, sections

#: The items that a summary lists, and the letters that it gives a label.
ITEMS, LETTERS = 30, 40
#: These take the data's nouns.
NO_ORDER = "No agreement: the {0.items} cannot be told apart, so there is no winner to name."
TRUST = (
    "Trust is how closely one {0.voter} follows the ratings: 1 on average, and near 0 for one who "
    "guesses or holds another view. It measures agreement, not accuracy."
)
METHOD = (
    "Each {0.item} was rated by whom it beat, allowing for ties, sides, time and each "
    "{0.voter}'s taste wherever the {0.rows} show them."
)
VARIES = {"task": "from {0.task} to {0.task}", "voter": "from {0.voter} to {0.voter}"}


def answer(ratings: Ratings) -> str:
    """Say who leads, and how surely."""
    if not ratings.has_order:
        return NO_ORDER.format(ratings._nouns)
    first = leaders(ratings.order["item"].head(3).to_list())
    return _dated(ratings, f"{first} {certainty(ratings.order, ratings._nouns)}")


def opening(ratings: Ratings, found: Findings) -> Iterator[Part]:
    """Yield a page's answer, how sure it is, and the method."""
    nouns = ratings._nouns
    said = _dated(ratings, headline(ratings.order, nouns)) if ratings.has_order else answer(ratings)
    if found.get(InTheEyesOf):
        yield Section("order", said, question=f"What do all the {nouns.voters} together say?")
    else:
        yield Headline(said)
        if ratings.has_order:
            yield Section("sure", certainty(ratings.order, nouns), first_doubt(ratings.order))
    yield Section("method", blocks=[Text(METHOD.format(nouns)), Text(_scale(ratings))])


def _dated(ratings: Ratings, said: str) -> str:
    if ratings._spread("time"):
        said = f"As of {ratings._past.now[0]}, {said}"
    is_divided = any(note.code == "reversing-voters" for note in ratings.notes)
    divided = f"The {ratings._nouns.voters} are divided, and this is the larger camp's view. "
    return divided * is_divided + said


@lines.register
def _ratings_lines(ratings: Ratings, _: Findings) -> list[str]:
    return [answer(ratings), f"Data: {ratings._description}.", ""]


@sections.register
def _ratings_sections(ratings: Ratings, found: Findings) -> list[Part]:
    return [Subtitle(f"{ratings._description}."), *opening(ratings, found)]


def _varying(ratings: Ratings) -> dict[str, float]:
    return {term: spread for term in VARIES if (spread := ratings._spread(term))}


def _scale(ratings: Ratings) -> str:
    return scale_of(ratings._nouns, _varying(ratings))


def _heading(ratings: Ratings) -> str:
    names = ratings.effects["name"].to_list()
    adjusted = f", adjusted for {effect_words(names)}" if names else ""
    return f"Ratings{adjusted}, with {interval(ratings.level)}s"


def _influences(ratings: Ratings) -> Iterator[str]:
    nouns = ratings._nouns
    first = "Being shown first" if ratings._units else "Being first (shown first, or at home)"
    first = "The home advantage, or that of being named first," if nouns.row == "game" else first
    for name, estimate, _, low, high in ratings.effects.rows():
        causes = {
            "first": first,
            "home": "The home advantage",
        }
        cause, unit = causes.get(name, f"Each unit of {name}"), 1.0
        if name == "log_length":
            cause, unit = "Twice the length", 0.693147
        verb = "adds"
        if high < 0:
            verb, estimate, low, high = "costs", -estimate, -high, -low
        size, ends = f"{unit * estimate:z.3g}", f"{unit * low:z.2g} to {unit * high:z.2g}"
        yield f"{cause} {verb} {size} ({ends})" + (
            ", which could be chance." if low < 0 < high else "."
        )
    if odds := ratings._forecast.tie_odds:
        yield f"Two equal {nouns.items} tie {percent(odds / (2 + odds))} of the time."
    yield from _variation(ratings)


def _variation(ratings: Ratings) -> Iterator[str]:
    """Say how far one item's rating varies. A spread that stopped at its cap is no estimate."""
    nouns, spreads = ratings._nouns, _varying(ratings)
    capped = [term for term, spread in spreads.items() if spread**2 > 0.999 * MOST_OF_OTHERS]
    if measured := [
        f"by {spread:.2f} {VARIES[term].format(nouns)}"
        for term, spread in spreads.items()
        if term not in capped
    ]:
        yield (
            f"The {nouns.items} differ by a standard deviation of {ratings._spread('item'):.2f}. "
            f"One {nouns.item}'s rating varies {', and '.join(measured)}; the intervals allow for "
            "that."
        )
    for term in capped:
        yield (
            f"How far a rating varies {VARIES[term].format(nouns)} could not be measured, as when "
            f"one {getattr(nouns, term)}'s {nouns.rows} never contradict each other. It is held at "
            f"its cap of {spreads[term]:.0f}, which sets the scale of the ratings."
        )


@lines.register
def _item_lines(rated: RatedItems, _: Findings) -> Iterator[str]:
    ratings, items = rated.ratings, rated.ratings.items.drop_nulls("place")
    yield from ("", f"{_heading(ratings)}:")
    shown, nouns = with_counts(items.head(ITEMS), ratings), ratings._nouns
    yield from aligned(rating_table(shown, "rating", nouns, letters=LETTERS), [nouns.heading])
    yield from more(items.height - ITEMS, ".order")
    yield from (_scale(ratings), *_influences(ratings), "")
    if (data := _rows(ratings)) is not None:
        yield from meeting_lines(data, items["item"].to_list())


def _rows(ratings: Ratings) -> Rankings | None:
    """Return the rows in which the rated items met, as players in teams did not."""
    return None if ratings._forecast.teams else ratings.data


@fields.register
def _item_fields(rated: RatedItems, _: Findings) -> dict[str, Any]:
    ratings = rated.ratings
    document = attributes(ratings, "level", "p_value", "items", "effects", "spreads")
    if (data := _rows(ratings)) is not None:
        document["head_to_head"] = meetings(data, ratings.order["item"].to_list())
    return document | {"items": with_counts(ratings.items, ratings)}


@sections.register
def _item_sections(rated: RatedItems, _: Findings) -> Iterator[Part]:
    ratings, items = rated.ratings, rated.ratings.items.drop_nulls("place")
    shown, nouns = with_counts(items.head(TABLE_ROWS), ratings), ratings._nouns
    caption = "“Places” spans the places that the data allows."
    if shown.width > items.width:
        caption += (
            f" The counts are of all the {nouns.rows}. A rating also allows for whom the "
            f"{nouns.item} met, so it need not follow them."
        )
    if items.height > TABLE_ROWS:
        caption += f" The other {counted(items.height - TABLE_ROWS, nouns.item)} are not shown."
    columns = rating_table(shown, "rating", nouns)
    blocks: list[Block] = [
        rating_chart(items, ratings.level, _scale(ratings)),
        TextTable(_heading(ratings), columns, (nouns.heading,), caption),
    ]
    if (data := _rows(ratings)) is not None:
        yield from meeting_sections(data, items["item"].to_list())
    first = items.row(0, named=True)
    said = (
        f"The chance that {shortened(first['item'], 80)} is the best is {percent(first['p_best'])}."
    )
    yield Section("order", said if ratings.has_order else "Any order is possible.", blocks)
    if influences := list(_influences(ratings)):
        rest = list(map(Text, influences[1:]))
        yield Section("effects", influences[0], rest, f"What else decides a {nouns.row}?")


def _judges(rated: RatedVoters) -> pl.DataFrame:
    """Return the voters whose trust is known and who gave several rows, as judges do."""
    voters = rated.ratings.voters.drop_nulls("trust_low")
    return voters if len(voters) < voters["n_rows"].sum() else voters.clear()


def _tally(voters: pl.DataFrame, noun: str) -> str:
    more, less = int((voters["trust_low"] > 1).sum()), int((voters["trust_high"] < 1).sum())
    if not more + less:
        return f"None of the {voters.height:,} {plural(noun)} clearly stands out from the rest."
    return (
        f"Of {counted(voters.height, noun)}, {more:,} clearly follow{'s' * (more == 1)} the "
        f"ratings more closely than the average one, and {less:,} less closely."
    )


def _voter_columns(voters: pl.DataFrame, ratings: Ratings) -> dict[str, list[str]]:
    nouns = ratings._nouns
    ends = voters["trust_low", "trust_high"].rows()
    return {
        nouns.voter.capitalize(): [shortened(voter, LETTERS) for voter in voters["voter"]],
        "Trust": [f"{trust:.2f}" for trust in voters["trust"]],
        interval(ratings.level): [f"{low:.2f} to {high:.2f}" for low, high in ends],
        nouns.rows.capitalize(): [f"{count:,}" for count in voters["n_rows"]],
    }


@lines.register
def _voter_lines(rated: RatedVoters, found: Findings) -> Iterator[str]:
    if len(voters := _judges(rated)) and not found.get(AuditedJudges):
        yield _tally(voters, rated.ratings._nouns.voter)
        if ((voters["trust_low"] > 1) | (voters["trust_high"] < 1)).any():
            columns = _voter_columns(best_and_worst(voters, "trust"), rated.ratings)
            yield from (*rating_lines(columns, voters.height), TRUST.format(found.nouns))
        yield ""


@fields.register
def _voter_fields(rated: RatedVoters, _: Findings) -> dict[str, Any]:
    return attributes(rated.ratings, "voters")


@sections.register
def _voter_sections(rated: RatedVoters, found: Findings) -> Iterator[Part]:
    if len(voters := _judges(rated)) and not found.get(AuditedJudges):
        shown = best_and_worst(voters, "trust", TABLE_ROWS // 10)
        rest, noun = voters.height - shown.height, rated.ratings._nouns.voter
        caption = TRUST.format(found.nouns) + (
            f" The {counted(rest, noun)} in the middle are not shown." if rest else ""
        )
        columns = _voter_columns(shown, rated.ratings)
        table = TextTable(f"The {plural(noun)}", columns, (noun.capitalize(),), caption)
        yield Section("trust", _tally(voters, noun), [table])

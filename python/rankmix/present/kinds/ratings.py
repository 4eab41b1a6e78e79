"""Ratings: the answer, the table, what else decides a row, and how sharp the voters are."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from rankmix._base.text import counted, percent, shortened
from rankmix.analysis.audit.result import AuditedJudges
from rankmix.models.worth.ratings.result import RatedItems, RatedVoters, Ratings
from rankmix.plot import canvas, leaderboard
from rankmix.present.blocks import (
    PLOT_ROWS,
    TABLE_ROWS,
    Block,
    Headline,
    Part,
    Picture,
    Section,
    Subtitle,
    Text,
    TextTable,
)
from rankmix.present.counts import with_counts
from rankmix.present.kinds.order import (
    certainty,
    effect_words,
    head_to_head,
    headline,
    leaders,
    rating_table,
)
from rankmix.present.kinds.panel import best_and_worst, rating_lines
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, attributes, fields, interval, lines, more, sections

#: The items that a summary lists, and the letters that it gives a label.
ITEMS, LETTERS = 30, 40
NO_ORDER = "No agreement: the items cannot be told apart, so there is no winner to name."
SCALE = "Ratings are log-odds: an item 0.69 ahead of another wins twice for each loss."
CHART = "Each dot is a rating, best first, and its line spans where the true one may lie."
TRUST = (
    "Trust is how closely a voter follows the ratings: 1 on average, and near 0 for one who "
    "guesses or holds another view. It measures agreement, not accuracy."
)
METHOD = (
    "Each item was rated by whom it beat, in one model that allows for ties, sides, judges and "
    "tasks wherever the rows show them."
)
VARIES = {"task": "from task to task", "voter": "from voter to voter"}


def answer(ratings: Ratings) -> str:
    """Say who leads, and how surely."""
    if not ratings.has_order:
        return NO_ORDER
    first = leaders(ratings.order["item"].head(3).to_list())
    return _dated(ratings, f"{first} {certainty(ratings.order)}")


def opening(ratings: Ratings) -> Iterator[Part]:
    """Yield a page's answer, how sure it is, and the method."""
    yield Headline(_dated(ratings, headline(ratings.order)) if ratings.has_order else NO_ORDER)
    if ratings.has_order:
        yield Section("sure", certainty(ratings.order))
    yield Section("method", blocks=[Text(METHOD), Text(SCALE)])


def _dated(ratings: Ratings, said: str) -> str:
    if ratings._spread("time"):
        said = f"As of {ratings._past.now[0]}, {said}"
    is_divided = any(note.code == "reversing-voters" for note in ratings.notes)
    return "The voters are divided, and this is the larger camp's view. " * is_divided + said


@lines.register
def _ratings_lines(ratings: Ratings, _: Findings) -> list[str]:
    return [answer(ratings), f"Data: {ratings._description}.", ""]


@sections.register
def _ratings_sections(ratings: Ratings, _: Findings) -> list[Part]:
    return [Subtitle(f"{ratings._description}."), *opening(ratings)]


def _heading(ratings: Ratings) -> str:
    names = ratings.effects["name"].to_list()
    adjusted = f", adjusted for {effect_words(names)}" if names else ""
    return f"Ratings{adjusted}, with {interval(ratings.level)}s"


def _influences(ratings: Ratings) -> Iterator[str]:
    first = "Being shown first" if ratings._units else "The home advantage (or that of being first)"
    for name, estimate, _, low, high in ratings.effects.rows():
        causes = {
            "first": first,
            "home": "The home advantage",
        }
        cause, unit = causes.get(name, f"Each unit of {name}"), 1.0
        if name == "log_length":
            cause, unit = "Twice the length", 0.693147
        size, ends = f"{unit * estimate:z.3g}", f"{unit * low:z.2g} to {unit * high:z.2g}"
        yield f"{cause} adds {size} ({ends})" + (
            ", which could be chance." if low < 0 < high else "."
        )
    if odds := ratings._forecast.tie_odds:
        yield f"Two equal items tie {percent(odds / (2 + odds))} of the time."
    spreads = dict(ratings.spreads.rows())
    if others := [
        f"by {spreads[term]:.2f} {how}" for term, how in VARIES.items() if term in spreads
    ]:
        yield (
            f"Items differ by a standard deviation of {spreads['item']:.2f}. One item's rating "
            f"varies {', and '.join(others)}; the intervals allow for that."
        )


@lines.register
def _item_lines(rated: RatedItems, _: Findings) -> Iterator[str]:
    ratings, items = rated.ratings, rated.ratings.items.drop_nulls("place")
    yield from ("", f"{_heading(ratings)}:")
    shown = with_counts(items.head(ITEMS), ratings)
    yield from aligned(rating_table(shown, "rating", letters=LETTERS), ["Item"])
    yield from more(items.height - ITEMS, ".order")
    yield from (SCALE, *_influences(ratings), "")


@fields.register
def _item_fields(rated: RatedItems, _: Findings) -> dict[str, Any]:
    return attributes(rated.ratings, "level", "p_value", "items", "effects", "spreads")


@sections.register
def _item_sections(rated: RatedItems, _: Findings) -> Iterator[Part]:
    ratings, items = rated.ratings, rated.ratings.items.drop_nulls("place")
    shown, row = with_counts(items.head(TABLE_ROWS), ratings), ratings._nouns.row
    caption = "“Places” spans the places that the data allows. " + (
        f"The counts are of all the {row}s. A rating also allows for whom the item met, so it "
        "need not follow them."
        if shown.width > items.width
        else "“Rows” counts those with the item."
    )
    if items.height > TABLE_ROWS:
        caption += f" The other {counted(items.height - TABLE_ROWS, 'item')} are not shown."
    draw = partial(leaderboard.draw, items, None, f"{interval(ratings.level)}s", PLOT_ROWS)
    blocks: list[Block] = [
        Picture.of(draw, canvas.height_for(min(items.height, PLOT_ROWS)), f"{CHART} {SCALE}"),
        TextTable(_heading(ratings), rating_table(shown, "rating"), ("Item",), caption),
    ]
    is_plain = not (ratings._spread("time") or ratings._forecast.teams)
    if ratings.data is not None and is_plain:
        blocks += head_to_head(ratings.data, items["item"].to_list())
    first = items.row(0, named=True)
    said = (
        f"The chance that {shortened(first['item'], 80)} is the best is {percent(first['p_best'])}."
    )
    yield Section("order", said if ratings.has_order else "Any order is possible.", blocks)
    if influences := list(_influences(ratings)):
        rest = list(map(Text, influences[1:]))
        yield Section("effects", influences[0], rest, f"What else decides a {row}?")


def _judges(rated: RatedVoters) -> pl.DataFrame:
    """Return the voters whose trust is known and who gave several rows, as judges do."""
    voters = rated.ratings.voters.drop_nulls("trust_low")
    return voters if len(voters) < voters["n_rows"].sum() else voters.clear()


def _tally(voters: pl.DataFrame, noun: str) -> str:
    more, less = int((voters["trust_low"] > 1).sum()), int((voters["trust_high"] < 1).sum())
    if not more + less:
        return f"None of the {voters.height:,} {noun}s clearly stands out from the rest."
    return (
        f"Of {counted(voters.height, noun)}, {more:,} clearly follow the ratings more closely "
        f"than the average one, and {less:,} less closely."
    )


def _voter_columns(voters: pl.DataFrame, ratings: Ratings) -> dict[str, list[str]]:
    nouns = ratings._nouns
    ends = voters["trust_low", "trust_high"].rows()
    return {
        nouns.voter.capitalize(): [shortened(voter, LETTERS) for voter in voters["voter"]],
        "Trust": [f"{trust:.2f}" for trust in voters["trust"]],
        interval(ratings.level): [f"{low:.2f} to {high:.2f}" for low, high in ends],
        f"{nouns.row.capitalize()}s": [f"{count:,}" for count in voters["n_rows"]],
    }


@lines.register
def _voter_lines(rated: RatedVoters, found: Findings) -> Iterator[str]:
    if len(voters := _judges(rated)) and not found.get(AuditedJudges):
        yield _tally(voters, rated.ratings._nouns.voter)
        if ((voters["trust_low"] > 1) | (voters["trust_high"] < 1)).any():
            columns = _voter_columns(best_and_worst(voters, "trust"), rated.ratings)
            yield from (*rating_lines(columns, voters.height), TRUST)
        yield ""


@fields.register
def _voter_fields(rated: RatedVoters, _: Findings) -> dict[str, Any]:
    return attributes(rated.ratings, "voters")


@sections.register
def _voter_sections(rated: RatedVoters, found: Findings) -> Iterator[Part]:
    if len(voters := _judges(rated)) and not found.get(AuditedJudges):
        shown = best_and_worst(voters, "trust", TABLE_ROWS // 10)
        rest, noun = voters.height - shown.height, rated.ratings._nouns.voter
        caption = TRUST + (f" The {rest:,} {noun}s in the middle are not shown." if rest else "")
        columns = _voter_columns(shown, rated.ratings)
        table = TextTable(f"The {noun}s", columns, (noun.capitalize(),), caption)
        yield Section("trust", _tally(voters, noun), [table])

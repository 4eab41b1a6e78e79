"""Ratings, effects and the odds of ties."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from rankmix._base.text import listed, number, percent, span, visible
from rankmix.data.features import FIRST
from rankmix.fitting.draws import Draws
from rankmix.fitting.findings import Order
from rankmix.inference.clusters import ways_of
from rankmix.models.worth.findings import FirstChances, Leaderboard
from rankmix.models.worth.leaderboard import SCALES
from rankmix.plot import canvas, leaderboard
from rankmix.present.blocks import (
    PLOT_ROWS,
    TABLE_ROWS,
    Block,
    Part,
    Picture,
    Section,
    Text,
    TextTable,
)
from rankmix.present.counts import meeting_sections, with_counts
from rankmix.present.kinds.order import leaders, rating_table
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, attributes, fields, interval, lines, more, sections

#: The items and the sizes of tie that a summary lists, and the letters that it gives a label.
ITEMS, SIZES, LETTERS = 30, 5, 40
TIES = {
    "half": "A tie counts as half a win for each side.",
    "unordered": "Tied items are taken to have an order that was not recorded.",
}


@lines.register
def _chance_lines(first: FirstChances, _: Findings) -> list[str]:
    shown = [f"{item} {share:.1%}" for item, share in first.chances.items()]
    if first.n_items > len(shown):
        shown.append("...")
    return [f"Chance of being ranked first by one voter, under the model: {', '.join(shown)}"]


@lines.register
def _board_lines(board: Leaderboard, _: Findings) -> Iterator[str]:
    yield from ("", f"{_heading(board)}:")
    yield from aligned(_columns(board, ITEMS, LETTERS), [board.fit.data._nouns.heading])
    yield from more(board.ratings.height - ITEMS, "fit.leaderboard()")
    yield from ("", *_effect_sentences(board), *_tie_sentences(board))


@fields.register
def _board_fields(board: Leaderboard, _: Findings) -> dict[str, Any]:
    document = attributes(board, "scale", "cluster", "level", "ratings", "coefficients")
    return {"leaderboard": document | {"ratings": with_counts(board.ratings, board.fit.data)}}


@sections.register
def _board_sections(board: Leaderboard, found: Findings) -> Iterator[Part]:
    count, columns = board.ratings.height, _columns(board, TABLE_ROWS)
    captions = ["“Places” spans the places that the data allows."]
    if count > TABLE_ROWS:
        captions.append(f"The other {count - TABLE_ROWS:,} are not shown.")
    is_alone = not found.get(Order)
    if is_alone and (draws := found.get(Draws)):
        ends = {item: pair for item, *pair in draws.items["item", "place_low", "place_high"].rows()}
        items = board.ratings["item"].head(TABLE_ROWS)
        columns["In resamples"] = [span(*ends[item]) for item in items]
    height = canvas.height_for(min(count, PLOT_ROWS))
    draw = partial(leaderboard.draw, board.ratings, board.scale, _intervals(board), PLOT_ROWS)
    blocks: list[Block] = [
        TextTable(_heading(board), columns, (found.nouns.heading,), " ".join(captions)),
        Picture.of(draw, height, _reading(board)),
    ]
    if is_alone:
        yield from meeting_sections(board.fit.data, board.ratings["item"].to_list())
    yield Section("order", _answer(board) if is_alone else "", blocks)
    if said := [*_effect_sentences(board), *_tie_sentences(board)]:
        first, *others = map(visible, said)
        question = f"What else decides a {found.nouns.row}?"
        yield Section("effects", first, list(map(Text, others)), question)


def _answer(board: Leaderboard) -> str:
    if not board.fit.n_voters:
        return "The data does not say: no row orders any two items."
    answer = leaders(board.ratings["item"].head(3).to_list())
    if (rivals := board.ratings["place_low"].eq(1).sum() - 1) > 0:
        answer += f" The data leaves room for {rivals:,} more in first place."
    return answer


def _intervals(board: Leaderboard) -> str:
    return f"{interval(board.level)}s by {listed(ways_of(board.cluster))}"


def _heading(board: Leaderboard) -> str:
    model, parts = board.fit.model, [f"{leaderboard.NAMES[board.scale]}s"]
    if effects := list(map(_effect_name, model.effects)):
        parts.append(f"{'adjusted for' if model.item_worths else 'from'} {listed(effects)}")
    if _has_errors(board):
        parts.append(f"with {_intervals(board)}")
    return ", ".join(parts)


def _has_errors(board: Leaderboard) -> bool:
    return not board.ratings["standard_error"].has_nulls()


def _reading(board: Leaderboard) -> str:
    gap = number(float(f"{SCALES[board.scale][1] * math.log(2):.3g}"))
    return (
        f"An item that is {gap} ahead of another wins twice for each loss, in a pair with no tie."
    )


def _columns(board: Leaderboard, limit: int, letters: int = 10_000) -> dict[str, list[str]]:
    digits = 0 if board.scale == "elo" else 2
    shown = with_counts(board.ratings.head(limit), board.fit.data)
    return rating_table(shown, "rating", board.fit.data._nouns, digits=digits, letters=letters)


def _effect_name(name: str) -> str:
    return "being first (shown first, or at home)" if name == FIRST else name


def _effect_sentences(board: Leaderboard) -> Iterator[str]:
    points = SCALES[board.scale][1]
    unit = "Elo points" if board.scale == "elo" else "to the log-worth"
    for name, estimate, _, low, high in board.coefficients.tail(
        len(board.fit.model.effects)
    ).rows():
        cause = "Being first" if name == FIRST else f"Each unit of {name}"
        said = f"{cause} adds {number(points * estimate)} {unit}"
        if low is None:
            yield f"{said}."
            continue
        said += f" ({number(points * low)} to {number(points * high)})"
        yield f"{said}, which could be chance." if low <= 0 <= high else f"{said}."


def _tie_sentences(board: Leaderboard) -> Iterator[str]:
    model = board.fit.model
    if model.ties in TIES and board.fit.data._profile.has_ties:
        yield TIES[model.ties]
    for (size, odds), row in zip(model.tie_odds.items(), board.coefficients.head(SIZES).rows()):  # noqa: B905
        said = f"The odds of a tie of {size:,} are {number(odds)}"
        if row[-1] is not None and row[-1] < 700:
            said += f" ({number(math.exp(row[-2]))} to {number(math.exp(row[-1]))})"
        if size == 2:
            said += f": two equal items tie {percent(odds / (2 + odds))} of the time"
        yield f"{said}."
    if (rest := len(model.tie_odds) - SIZES) > 0:
        yield f"Larger ties have odds too, in {rest:,} more sizes."

"""Who prefers what: shares of preference, traits, the local variety, and a tree of traits."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from rankmix._base.text import counted, listed, number, ordering, percent, shortened
from rankmix.analysis.groups.compare import GroupComparison
from rankmix.errors import either
from rankmix.io.layouts.shown import LOCAL
from rankmix.models.worth.people.preferences import AgainstLocal, Shares, WhoSuitsWhom
from rankmix.models.worth.ratings.result import Ratings
from rankmix.models.worth.traits.tree import TraitTree
from rankmix.plot import slopes
from rankmix.present.blocks import TABLE_ROWS, Block, Part, Picture, Section, Text, TextTable
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, fields, interval, lines, more, sections

#: The items that a summary lists, the levels that a sentence names, and the letters of a label.
ITEMS, LEVELS, LETTERS = 30, 6, 40
#: The size of the set whose reach is told.
SET = 3


def _columns(
    table: pl.DataFrame, name: str, ratings: Ratings, decimals: int
) -> dict[str, list[str]]:
    items, values, lows, highs = table
    say = partial(percent, decimals=decimals)
    return {
        ratings._nouns.heading: [shortened(item, LETTERS) for item in items],
        name: list(map(say, values)),
        interval(ratings.level): [
            f"{say(a)} to {say(b)}" for a, b in zip(lows, highs, strict=True)
        ],
    }


def _reach(ratings: Ratings) -> pl.DataFrame:
    return ratings.turf(min(SET, ratings.items.height - 2), count=1)


def _about_people(ratings: Ratings) -> Iterator[str]:
    items, reach, low, high, *_ = _reach(ratings).row(0)
    yield (
        f"The widest reach of {counted(len(items), ratings._nouns.item)} is that of "
        f"{listed([shortened(item, LETTERS) for item in items])}: {percent(reach)} of the "
        f"respondents ({percent(low)} to {percent(high)}) have one of their top two there."
    )
    flags = ratings.scores()["may_guess"]
    yield (
        f"Of {counted(len(flags), 'respondent')}, {int(flags.sum()):,} answered no more "
        "consistently than a guesser might. They are kept"
        + either(".", "; in the file of --voters, their p_random is above 0.")
    )


@lines.register
def _share_lines(found: Shares, _: Findings) -> Iterator[str]:
    ratings, shares = found.ratings, found.ratings.shares()
    yield from ("", "Shares of preference, or how often each would be picked first of all:")
    yield from aligned(_columns(shares.head(ITEMS), "Share", ratings, 1), [ratings._nouns.heading])
    yield from more(shares.height - ITEMS, ".fit.shares()", "--json")
    yield from (*_about_people(ratings), "")


@fields.register
def _share_fields(found: Shares, _: Findings) -> dict[str, Any]:
    return {"shares": found.ratings.shares(), "turf": _reach(found.ratings)}


@sections.register
def _share_sections(found: Shares, _: Findings) -> list[Part]:
    ratings, shares = found.ratings, found.ratings.shares().head(TABLE_ROWS)
    columns, (item, share, *_rest) = _columns(shares, "Share", ratings, 1), shares.row(0)
    caption = "A share is how often each would be picked first, if all were on offer."
    table = TextTable(
        "Shares of preference",
        columns,
        (found.ratings._nouns.heading,),
        caption,
        {"Share": list(shares["share"])},
    )
    said = f"{shortened(item, 80)} has the largest share of preference, {percent(share)}."
    blocks: list[Block] = [table, *map(Text, _about_people(ratings))]
    return [Section("shares", said, blocks)]


def _beating(chances: pl.DataFrame) -> str:
    better = [shortened(item, LETTERS) for item in chances.filter(pl.col("low") > 0.5)["item"]]
    worse = int((chances["high"] < 0.5).sum())
    return (
        f"Clearly better than the local variety: {listed(better) or 'none'}. Clearly worse: "
        f"{worse:,} of the {chances.height:,}."
    )


@lines.register
def _local_lines(found: AgainstLocal, _: Findings) -> Iterator[str]:
    chances = found.ratings.against(LOCAL)
    yield from ("", "The chance of beating the local variety on one more farm:")
    yield from aligned(
        _columns(chances.head(ITEMS), "Chance", found.ratings, 0), [found.ratings._nouns.heading]
    )
    yield from (
        *more(chances.height - ITEMS, f".against({LOCAL!r})", "--json"),
        _beating(chances),
        "",
    )


@fields.register
def _local_fields(found: AgainstLocal, _: Findings) -> dict[str, Any]:
    return {"against_local": found.ratings.against(LOCAL)}


@sections.register
def _local_sections(found: AgainstLocal, _: Findings) -> list[Part]:
    chances = found.ratings.against(LOCAL)
    columns = _columns(chances.head(TABLE_ROWS), "Chance", found.ratings, 0)
    table = TextTable(
        "The chance of beating the local variety on one more farm",
        columns,
        (found.ratings._nouns.heading,),
    )
    return [Section("local", _beating(chances), [table])]


def _mattering(ratings: Ratings) -> list[str]:
    return ratings.traits.filter("matters").sort("p_value", maintain_order=True)["trait"].to_list()


def _subject(ratings: Ratings) -> str:
    """Say what a trait decides. Contests with no judge have settings, and no voters to suit."""
    data, noun = ratings.data, ratings._nouns.item
    are_settings = data is not None and data._is_contests() and data._voters is None
    return f"Which {noun} " + ("does best" if are_settings else "suits whom")


def _verdict(ratings: Ratings, found: Findings) -> str:
    if found.get(GroupComparison):
        # Its tests chose these traits, and are the ones to quote.
        return f"{_subject(ratings)} depends on {listed(_mattering(ratings))}."

    def named(tests: pl.DataFrame, last: str) -> str:
        rows = tests.sort("p_value", maintain_order=True)["trait", "p_adjusted"].rows()
        said = (f"{name} (p {f'= {p:.2g}' if p >= 0.001 else '< 0.001'})" for name, p in rows)
        return listed(list(said), last)

    tests = ratings.traits
    some, rest = named(tests.filter("matters"), "and"), named(tests.filter(matters=False), "or")
    said = [f"{_subject(ratings)} depends on {some}."] if some else []
    return " ".join([*said, *([f"No sign that it depends on {rest}."] if rest else [])])


def _suits(ratings: Ratings, trait: str) -> str:
    """Say which item leads where, and which moves furthest."""
    table = ratings.by(trait).rename({trait: "level"})
    say = (lambda x: f"{x:.4g}") if (is_number := table["level"].dtype.is_numeric()) else str
    leaders = table.unique("level", keep="first", maintain_order=True)
    places = []
    for own in leaders.partition_by("item"):
        values = [shortened(say(value), LETTERS) for value in own["level"]]
        where = listed([*values[:LEVELS], *(["others"] if values[LEVELS:] else [])], "or")
        where = f"{values[0]} to {values[-1]}" if is_number and len(values) > 2 else where
        places.append(f"{shortened(own['item'][0], LETTERS)} leads where {trait} is {where}")
    said = f"{'; '.join(places[:LEVELS])}."
    if len(places) == 1:
        said = f"{shortened(leaders['item'][0], LETTERS)} leads for every value of {trait}."
    gaps = table.select(pl.col("rating").max().over("item") - pl.col("rating").min().over("item"))
    item = table["item"][gaps.to_series().arg_max() or 0]
    low, *_, high = table.filter(pl.col("item") == item).sort("rating").iter_rows(named=True)
    return (
        f"{said} The rating of {shortened(item, LETTERS)} moves most, from {low['rating']:z.2f} at "
        f"{say(low['level'])} to {high['rating']:z.2f} at {say(high['level'])}."
    )


@lines.register
def _trait_lines(found: WhoSuitsWhom, others: Findings) -> list[str]:
    said = [f"  {_suits(found.ratings, trait)}" for trait in _mattering(found.ratings)]
    return ["", _verdict(found.ratings, others), *said, ""]


@fields.register
def _trait_fields(found: WhoSuitsWhom, _: Findings) -> dict[str, Any]:
    by = {trait: found.ratings.by(trait) for trait in found.ratings.traits["trait"]}
    return {"trait_tests": found.ratings.traits, "by_trait": by}


@sections.register
def _trait_sections(found: WhoSuitsWhom, others: Findings) -> list[Part]:
    ratings = found.ratings
    pictures = [
        Picture.of(
            partial(slopes.by_trait, ratings, name), slopes.HEIGHT_INCHES, _suits(ratings, name)
        )
        for name in _mattering(ratings)[:LEVELS]
    ]
    return [Section("suits", _verdict(ratings, others), pictures, f"{_subject(ratings)}?")]


@lines.register
def _tree_lines(tree: TraitTree, _: Findings) -> Iterator[str]:
    if len(tree.ratings) == 1:
        yield "No split by a trait predicts held-out voters better than one order for everyone."
    else:
        yield f"The traits split the voters into {len(tree.ratings)} kinds."
    for (_leaf, rule, size, _best), ratings in zip(tree.leaves.rows(), tree.ratings, strict=True):
        order = ordering(ratings.order["item"], LEVELS) if ratings.has_order else "no clear order"
        yield f"  {rule} (n = {number(size)}): {order}"

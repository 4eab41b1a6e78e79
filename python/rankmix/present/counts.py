"""The plain counts that stand beside an estimate: each item's record, and who beats whom."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from rankmix._base.text import counted, number, percent, shortened
from rankmix._base.types import Label
from rankmix.data.counts import plain_counts
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.models.judges.judgements import Judgements
from rankmix.models.worth.ratings.result import Ratings
from rankmix.models.worth.ratings.teams import players_of
from rankmix.plot import canvas, matrices
from rankmix.present.blocks import PLOT_ROWS, Part, Picture, Section, TextTable
from rankmix.present.tables import aligned

#: The heading of each count in a table.
HEADINGS = {
    "wins": "Wins",
    "losses": "Losses",
    "ties": "Ties",
    "firsts": "Times first",
    "mean_place": "Mean place",
}
#: The leaders that a summary sets against each other, and the letters that it gives a label.
LEADERS, LETTERS = 5, 40


def with_counts(table: pl.DataFrame, source: object) -> pl.DataFrame:
    """Add each ``item``'s plain counts, within its ``task`` if the table has tasks.

    They come from ratings, or from rankings in memory.
    """
    counts = None
    if isinstance(source, Ratings):
        counts = source._counts
        if source._forecast.teams and source.data is not None:
            counts = _of_players(source.data, source._forecast.teams)
    elif isinstance(source, Rankings):
        counts = _within_tasks(source) if "task" in table.columns else plain_counts(source)
    if counts is None:
        return table
    keys = [name for name in ("task", "item") if name in counts.columns]
    return table.join(counts, keys, "left", maintain_order="left")


def _of_players(data: Rankings, separator: str) -> pl.DataFrame:
    """Give each player the record of all the teams that they were in."""
    teams = plain_counts(data).with_columns(
        item=players_of(data._items.series, separator), rows=data._tally.listed
    )
    totals = [
        (pl.col(name).dot("rows") / pl.sum("rows") if name == "mean_place" else pl.sum(name))
        for name in HEADINGS
        if name in teams.columns
    ]
    return teams.explode("item", empty_as_null=False).group_by("item").agg(totals)


def _within_tasks(data: Rankings) -> pl.DataFrame:
    coded, rows = Judgements.of(data, per_task=True)
    codes = Items(pl.int_range(coded.items.height, eager=True))
    counts = plain_counts(Rankings._wrap(coded.filled.with_weights(rows.weights), codes))
    return coded.items.hstack(counts.drop("item"))


def with_firsts(orders: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Add to each ``task``'s ``consensus`` its number of `rows`, and how many put its leader first.

    Rows count by any ``weight``, and a tie is shared.
    """
    weight = pl.col("weight") if "weight" in rows.columns else pl.col("ranking").is_not_null()
    tied = pl.lit(1)
    if "ranks" in rows.columns:
        tied = pl.col("ranks").list.filter(pl.element() == pl.element().first()).list.len()
    tops = rows.select("task", top=pl.col("ranking").list.head(tied.fill_null(1)), weight=weight)
    top, leader = pl.col("top").list, pl.col("consensus").list.first()
    share = (pl.col("weight") / top.len()).filter(top.contains(pl.col("leader")))
    counts = (
        tops.join(orders.select("task", leader=leader), "task")
        .group_by("task")
        .agg(n_rankings=pl.sum("weight"), firsts=share.sum().round(6))
    )
    return orders.join(counts, "task", "left", maintain_order="left")


def _is_countable(data: Source, items: Sequence[Label]) -> bool:
    return 1 < len(items) <= data.n_items <= matrices.DENSE_ITEMS


def meetings(data: Source, items: Sequence[Label]) -> pl.DataFrame:
    """Return the ``wins`` and ``losses`` of each leading ``item`` against each lower ``rival``."""
    leaders = list(items[:PLOT_ROWS]) if _is_countable(data, items) else []
    wins = matrices.win_counts(data, leaders).round(6) if leaders else np.zeros((0, 0))
    lower, higher = np.nonzero(np.tril(wins + wins.T))
    names = pl.Series(leaders, dtype=data._items.series.dtype)
    counts = {"wins": wins[higher, lower], "losses": wins[lower, higher]}
    return pl.DataFrame({"item": names.gather(higher), "rival": names.gather(lower), **counts})


def _written(counts: Iterable[float], data: Source) -> list[str]:
    """Write counts or, under survey weights, which count nobody, their shares of the sample."""
    if isinstance(data, Rankings) and data.is_survey:
        return [percent(count / data._profile.total_weight) for count in counts]
    return list(map(number, counts))


def meeting_lines(data: Source, items: Sequence[Label]) -> Iterator[str]:
    """Set the first few items against each other."""
    if not _is_countable(data, items):
        return
    leaders, nouns = list(items[:LEADERS]), data._nouns
    wins = matrices.win_counts(data, leaders)
    n_met, n_pairs = np.count_nonzero(np.tril(wins + wins.T)), math.comb(len(leaders), 2)
    if 2 * n_met < n_pairs:
        said = (
            f"Who beats whom: among the first {len(leaders)} {nouns.items}, {n_met or 'none'} of "
            f"the {counted(n_pairs, 'pair')} met and had a winner, which is too few for a table."
        )
        yield from ("", said, "")
        return
    columns = {"": [f"{at}. {shortened(item, LETTERS)}" for at, item in enumerate(leaders, 1)]}
    for rival, (won, lost) in enumerate(zip(wins.T, wins, strict=True), 1):
        records = zip(_written(won, data), _written(lost, data), won + lost > 0, strict=True)
        columns[f"vs {rival}"] = [f"{w}-{n}" if have_met else "" for w, n, have_met in records]
    yield from ("", f"Who beats whom, as the wins and losses of each row's {nouns.item}:")
    yield from (*aligned(columns, [""]), "")


def meeting_sections(data: Source, items: Sequence[Label]) -> Iterator[Part]:
    """Draw and tabulate what happened between each two of the leading items."""
    if (met := meetings(data, items)).is_empty():
        return
    nouns, count = data._nouns, min(len(items), PLOT_ROWS)
    caption = (
        f"How often the row's {nouns.item} beat the column's, in percent. Blue is more often than "
        "not, so red above the diagonal goes against the order. Grey: the two were never ordered."
    )
    height = canvas.height_for(count) + matrices.NAME_INCHES
    picture = Picture.of(partial(matrices.in_order, data, list(items), PLOT_ROWS), height, caption)
    columns = {
        nouns.heading: [shortened(item, 200) for item in met["item"]],
        "Against": [shortened(item, 200) for item in met["rival"]],
        "Won": _written(met["wins"], data),
        "Lost": _written(met["losses"], data),
    }
    among = f"the first {count}" if count < len(items) else "the"
    caption = f"Each two of {among} {nouns.items} that met, with the higher placed one first."
    table = TextTable("Wins and losses", columns, (nouns.heading, "Against"), caption)
    said = f"This is what happened in all the {nouns.rows}, as plain counts, ties aside."
    yield Section("pairs", said, [picture, table])

"""Ratings through time: their drift, those gone, what changed, and a backtest."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from rankmix._base.text import counted, listed, percent, shortened
from rankmix.analysis.backtest import Backtest
from rankmix.data.times import elapsed
from rankmix.models.worth.ratings.result import RatedTimes, Ratings
from rankmix.plot import time
from rankmix.present.blocks import (
    TABLE_ROWS,
    Block,
    Part,
    Picture,
    Section,
    Subtitle,
    Text,
    TextTable,
)
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, attributes, fields, lines, more, sections

#: The items that a summary names as gone, or lists as changed.
NAMED, CHANGED = 8, 20
LOG_LOSS = "Log loss is the mean surprise at the results, so lower is better."


def _drift(ratings: Ratings) -> Iterator[str]:
    if ratings._history is None:
        return
    times, drift = ratings._history.table["time"], ratings._spread("time")
    nouns = ratings._nouns
    if not drift:
        yield (
            f"The ratings show no drift from {times[0]} to {times[-1]}, so all "
            f"{nouns.rows} count alike."
        )
        return
    unit = "from one time to the next" if times.dtype == pl.Enum else "in one unit of time"
    if times.dtype.is_temporal():
        is_short = elapsed(times.tail(1), times.head(1))[0] < 0.25
        drift, unit = (drift / 365.25**0.5, "in a day") if is_short else (drift, "in a year")
    yield (
        f"A rating drifts by about {drift:.2g} {unit}, so recent {nouns.rows} count most, and an "
        f"idle {nouns.item}'s interval widens."
    )
    gone = ratings.items.filter(pl.col("place").is_null()).select("item")
    last = ratings._history.table.unique("item", keep="last")
    gone = gone.join(last, "item", maintain_order="left").sort(
        "time", descending=True, maintain_order=True
    )
    if gone.height:
        names = [
            f"{shortened(item, 40)} ({at})" for item, at in gone["item", "time"].rows()[:NAMED]
        ]
        names += [f"{gone.height - NAMED:,} more"] * (gone.height > NAMED)
        yield f"Long gone, and so given no place (last seen): {listed(names)}."


def _changes(rated: RatedTimes, count: int) -> tuple[str, dict[str, list[str]], int]:
    table = rated.ratings.changes(rated.since)
    clear = table.filter("is_clear")
    nouns = rated.ratings._nouns
    among = counted(table.height, nouns.item)
    said = f"Since {rated.since}, {clear.height or 'none'} of {among} clearly moved."
    shown = clear.head(count)
    columns = {
        nouns.heading: [shortened(item, 40) for item in shown["item"]],
        "Change": [f"{change:+.2f}" for change in shown["change"]],
        "Interval": [f"{low:+.2f} to {high:+.2f}" for low, high in shown["low", "high"].rows()],
    }
    return said, columns, clear.height


@lines.register
def _time_lines(rated: RatedTimes, found: Findings) -> Iterator[str]:
    yield from (*_drift(rated.ratings), "")
    if rated.since is not None:
        said, columns, count = _changes(rated, CHANGED)
        table = aligned(columns, [found.nouns.heading]) if count else []
        yield from (said, *table, *more(count - CHANGED, ".changes"), "")


@fields.register
def _time_fields(rated: RatedTimes, _: Findings) -> dict[str, Any]:
    return {} if rated.since is None else {"changes": rated.ratings.changes(rated.since)}


@sections.register
def _time_sections(rated: RatedTimes, found: Findings) -> Iterator[Part]:
    ratings, question = rated.ratings, "What has changed?"
    if rated.since is not None:
        said, columns, count = _changes(rated, TABLE_ROWS)
        table = TextTable(
            "Clear changes", columns, (found.nouns.heading,), "The intervals hold all at once."
        )
        yield Section("time", said, [table] * (count > 0), question)
    if told := list(_drift(ratings)):
        yield Section("time", told[0], list(map(Text, told[1:])), question)
    if ratings._spread("time"):
        caption = f"The present leaders. Each rating is judged by the later {found.nouns.rows} too."
        picture = Picture.of(partial(time.history, ratings), time.HEIGHT, caption)
        yield Section("time", "", [picture], question)


def _gaps(backtest: Backtest) -> list[tuple[str, float, float]]:
    """Return how much worse each rival is, with a 95% margin, which one period leaves unknown."""
    from scipy.special import stdtrit

    rivals = backtest.scores.select("method", "worse", pl.col("standard_error").fill_null(0.0))[1:]
    reach = stdtrit(backtest.n_periods - 1, 0.975)
    return [(method, worse, reach * error) for method, worse, error in rivals.rows()]


def _verdict(backtest: Backtest) -> str:
    def against(method: str, worse: float, margin: float) -> str:
        how = "better than" if worse > margin else "worse than" if -worse > margin else None
        return f"{how or 'about as well as'} {time.METHODS[method].replace('A ', 'a ')}"

    rows = counted(backtest.n_rows, backtest.data._nouns.row)
    return (
        f"Over the last {counted(backtest.n_periods, 'period')} ({rows}), "
        f"rankmix forecast {', and '.join(against(*row) for row in _gaps(backtest))}."
    )


def _scores(backtest: Backtest) -> dict[str, list[str]]:
    scores = backtest.scores
    gaps = [f"{w:z.4f}" + (f" ± {m:.4f}" if m > 0 else "") for _, w, m in _gaps(backtest)]
    return {
        "Method": [time.METHODS[method] for method in scores["method"]],
        "Log loss": [f"{loss:.4f}" for loss in scores["log_loss"]],
        "Worse by": ["", *gaps],
        "Right": list(map(percent, scores["accuracy"])),
    }


@lines.register
def _backtest_lines(backtest: Backtest, _: Findings) -> list[str]:
    return [_verdict(backtest), *aligned(_scores(backtest), ["Method"]), LOG_LOSS, ""]


@fields.register
def _backtest_fields(backtest: Backtest, _: Findings) -> dict[str, Any]:
    return {"backtest": attributes(backtest, "n_periods", "n_rows", "scores", "calibration")}


@sections.register
def _backtest_sections(backtest: Backtest, found: Findings) -> Iterator[Part]:
    if not found.get(Ratings):
        yield Subtitle(f"{backtest.data.describe()}.")
    caption = "Each period was forecast from the rows before it. True chances lie on the diagonal."
    blocks: list[Block] = [
        TextTable("The forecasts", _scores(backtest), ("Method",), LOG_LOSS),
        Picture.of(partial(time.calibration, backtest), time.HEIGHT, caption),
    ]
    yield Section("backtest", _verdict(backtest), blocks, "How good are the forecasts?")

"""Forecasts of each period from the rows before it, beside those of simpler ratings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.presented import Reported
from rankmix._base.progress import Bar
from rankmix._base.types import Data, Floats, Integers
from rankmix.data.rankings import Rankings
from rankmix.data.times import elapsed
from rankmix.errors import RankmixError, cure
from rankmix.fitting.findings import DataRead
from rankmix.models.worth.ratings import forecast
from rankmix.models.worth.ratings.fit import rate_rows
from rankmix.models.worth.ratings.result import Ratings
from rankmix.models.worth.traits.fit import with_named

METHODS = ("rankmix", "elo", "static")
#: Elo's step sizes, in log-odds: his K from 2 to 256. The best on the earlier rows is taken.
STEPS = 2 ** np.arange(1, 8.5, 0.5) * np.log(10) / 400
#: Dates are cut into calendar quarters if there are this many. Else there are at most `BLOCKS`.
QUARTERS, BLOCKS = 12, 10
#: The most pairs of items within rows, and the bins of the table of calibration.
MAX_PAIRS, BINS = 20_000_000, 10


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Reported):
    """The result of `backtest`.

    Attributes
    ----------
    scores : polars.DataFrame
        A row a ``method``: its mean ``log_loss``; how much that is ``worse`` than rankmix's, with
        the ``standard_error`` over the periods; and the ``accuracy`` of its likeliest outcome.
    calibration : polars.DataFrame
        For each ``method``, bins of the chances that it gave: their mean ``forecast``, the share
        that was ``observed``, and their number ``n``.
    n_periods, n_rows : int
        How many were forecast.
    data : Rankings
    """

    scores: pl.DataFrame
    calibration: pl.DataFrame
    n_periods: int
    n_rows: int
    data: Rankings

    def _findings(self) -> Iterator[object]:
        yield from (self, DataRead(self.data))

    def __repr__(self) -> str:
        return f"<Backtest of {self.n_rows:,} rows in {self.n_periods:,} periods>"


def backtest(
    data: Data,
    *,
    periods: int = 40,
    effects: str | Iterable[str] = "auto",
    traits: Iterable[str] = (),
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> Backtest:
    """Forecast each of the last periods from the rows before it: by `rate`, Elo, and a static fit.

    A period is a calendar quarter if there are 12 or more, and else a twentieth of the rows. At
    most the later half are forecast. Items not seen before are left out. A race is scored by the
    mean over its pairs of finishers. Elo's K is tuned on the earlier rows, and it takes the odds of
    a tie and the effects from the static fit.

    Parameters
    ----------
    data : path, frame or Rankings
        With times.
    periods : int
        The most that are forecast. Each takes two fits.
    effects, traits, progress, **options
        As in `rate`. Elo and the static fit use no traits.
    """
    (rows, names), bar = with_named(data, traits, options), Bar(progress)
    if rows.times is None:
        raise RankmixError("a backtest needs the time of each row; " + cure("pass {time}"))
    period, pairs = _periods(rows.times), _pairs(rows)
    pairs = pairs.with_columns(period=period[pairs["row"]]).sort("period", maintain_order=True)
    last = int(period.max())
    tested = range(
        max(last - checks.integer(periods, "periods", 1), (last - 1) // 2, 0) + 1, last + 1
    )
    parts, fits = list[pl.DataFrame](), dict[str, Ratings]()
    for step, now in enumerate(tested):
        earlier, before = rows.take(period < now), pairs.filter(pl.col("period") < now)
        seen = pl.concat([before["a"], before["b"]]).unique().implode()
        due = pairs.filter(
            pl.col("a").is_in(seen), pl.col("b").is_in(seen), "is_scored", period=now
        )
        if due.height:
            timeless = Rankings._wrap(
                earlier._core, earlier._items, earlier._facts.but(time=None, margin=None)
            )
            for name, own, used in (("rankmix", earlier, names), ("static", timeless, [])):
                start = fits.get(name)
                fits[name] = rate_rows(own, effects, 0.95, 0, Bar(None), start=start, traits=used)
            parts += _forecasts(rows, fits, before, due)
        bar((step + 1) / len(tested))
    if not parts:
        raise RankmixError(
            "no later row compares items that earlier ones did; give a longer history"
        )
    return _scored(pl.concat(parts), rows)


def _periods(times: pl.Series) -> Integers:
    """Return each row's period, from 0."""
    if not times.dtype.is_temporal() or (keys := times.dt.truncate("1q")).n_unique() < QUARTERS:
        keys = (times.to_physical().rank("min").cast(pl.Int64) - 1) * 2 * BLOCKS // len(times)
    return np.unique(keys.to_physical().to_numpy(), return_inverse=True)[1]


def _pairs(data: Rankings) -> pl.DataFrame:
    """Return the pairs of cells within rows, by time. Of two, ``a`` is the better or they tie."""
    core, lengths, times = data._core, data.lengths, data._facts["time"]
    if (count := int((lengths * (lengths - 1) // 2).sum())) > MAX_PAIRS:
        raise RankmixError(
            f"the rows hold {count:,} pairs, and a backtest takes {MAX_PAIRS:,}; give fewer rows"
        )
    row, ranks, cell = np.repeat(np.arange(len(data)), lengths), core.ranks(), pl.col("cell")
    cells = pl.DataFrame({"row": row, "a": core.codes()}).with_row_index("cell")
    cells = cells.with_columns(rank=cell if ranks is None else ranks, weight=data.weights[row])
    is_last, sharing = pl.col("rank") == pl.max("rank").over("row"), pl.len().over("row", "rank")
    cells = cells.with_columns(
        size=lengths[row], is_out=is_last & (sharing > 1) & pl.lit(lengths[row] > 2)
    )
    others = cells.select("row", "is_out", other="cell", b="a", below="rank")
    assert times is not None
    return (
        cells.join(others, "row")
        .filter(cell < pl.col("other"), ~pl.col("is_out"), pl.col("weight") > 0)
        .with_columns(is_tie=pl.col("rank") == pl.col("below"), is_scored=~pl.col("is_out_right"))
        .filter(~pl.col("is_tie") | (pl.col("size") == 2))
        .join(
            times.to_physical()
            .rename("time")
            .to_frame()
            .with_row_index("row")
            .cast({"row": pl.Int64}),
            "row",
        )
        .sort("time", "cell", "other")
    )


def _forecasts(
    data: Rankings, fits: dict[str, Ratings], before: pl.DataFrame, due: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    def gaps(ratings: Ratings, pairs: pl.DataFrame) -> list[Floats]:
        values = map(data._feature, ratings.effects["name"])
        return [own[pairs["cell"]] - own[pairs["other"]] for own in values]

    def advantage(pairs: pl.DataFrame) -> Floats:
        effects = map(np.multiply, static.effects["estimate"], gaps(static, pairs))
        return sum(effects, np.zeros(pairs.height))

    static, sides = fits["static"], [data._items.series.gather(due[side]) for side in "ab"]
    past, times, ahead = fits["rankmix"]._history, data.times, np.zeros(due.height)
    if past is not None and times is not None:
        ahead = elapsed(times.gather(due["row"]), past.now)
    traits = None if data.traits is None else data.traits[due["row"]]
    chances = {
        name: forecast.of_pairs(fit, sides, gaps(fit, due), ahead, traits)
        for name, fit in fits.items()
    }
    # Elo's ratings are of the mean score, whose slope ties flatten.
    odds = static._forecast.tie_odds
    stretch, weights = 1 + odds / 2, before["weight"] / (before["size"] - 1)
    facts = np.c_[1 - before["is_tie"] / 2, advantage(before) / stretch, weights].ravel()
    found = _core.elo(data.n_items, np.c_[before["a"], before["b"]].ravel(), facts, STEPS.tolist())
    elo = min(found.reshape(len(STEPS), -1), key=lambda own: own[-1])
    lead = stretch * (elo[due["a"]] - elo[due["b"]]) + advantage(due)
    chances["elo"] = forecast.outcomes(lead, 0 * lead, odds)
    for name in METHODS:
        own = dict(zip(("win", "tie", "loss"), chances[name], strict=True))
        share = pl.col("weight") / pl.len().over("row")
        yield due.select("period", "row", "is_tie", share, method=pl.lit(name), **own)


def _scored(forecasts: pl.DataFrame, data: Rankings) -> Backtest:
    weight, chance = pl.col("weight"), pl.when("is_tie").then("tie").otherwise("win")

    def mean(values: pl.Expr) -> pl.Expr:
        return (values * weight).sum() / weight.sum()

    # A tie that the earlier rows never showed would cost every method without limit.
    forecasts = forecasts.with_columns(log_loss=-chance.clip(1e-3 * pl.col("is_tie"), 1).log())
    ours = np.tile(forecasts.filter(method=METHODS[0])["log_loss"], len(METHODS))
    by_period = (
        forecasts.cast({"method": pl.Enum(METHODS)})
        .sort("method", maintain_order=True)
        .with_columns(worse=pl.col("log_loss") - ours)
        .group_by("method", "period", maintain_order=True)
        .agg(
            mean(pl.col("log_loss")),
            mean(pl.col("worse")),
            weight.sum(),
            accuracy=mean(chance >= pl.max_horizontal("win", "tie", "loss")),
        )
    )
    periods, strays = forecasts["period"].n_unique(), pl.col("worse") - mean(pl.col("worse"))
    variance = (strays * weight / weight.sum()).pow(2).sum() * periods / (periods - 1 or np.nan)
    scores = by_period.group_by("method", maintain_order=True).agg(
        mean(pl.col("log_loss")),
        mean(pl.col("worse")),
        standard_error=variance.sqrt(),
        accuracy=mean(pl.col("accuracy")),
    )
    ends = (
        forecasts.select("method", weight, forecast=name, observed=is_so)
        for name, is_so in (("win", ~pl.col("is_tie")), ("tie", "is_tie"), ("loss", False))
    )
    calibration = (
        pl.concat(ends)
        .cast({"method": pl.Enum(METHODS)})
        .filter(pl.col("forecast") > 0)
        .group_by("method", bin=(pl.col("forecast") * BINS).floor().clip(0, BINS - 1))
        .agg(mean(pl.col("forecast")), mean(pl.col("observed")), n=pl.len().cast(pl.Int64))
        .sort("method", "bin")
        .drop("bin")
    )
    tables = (table.cast({"method": pl.String}) for table in (scores.fill_nan(None), calibration))
    return Backtest(next(tables), next(tables), periods, forecasts["row"].n_unique(), data)

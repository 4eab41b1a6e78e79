"""The chances of a contest's outcomes, averaged over all that is in doubt."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix._base.types import Floats, Integers
from rankmix.data import features as given_features
from rankmix.data import frames
from rankmix.data.features import FIRST
from rankmix.data.times import elapsed
from rankmix.errors import RankmixError, RowError, cure, some
from rankmix.io.column import Column
from rankmix.io.layouts.sides import log_lengths, on_home_ground
from rankmix.models.worth.ratings.effects import HOME
from rankmix.models.worth.ratings.teams import players_of

if TYPE_CHECKING:
    from rankmix.models.worth.ratings.result import Ratings

#: The nodes of the quadrature for a pair, and the draws for a field.
NODES, DRAWS = 41, 10_000
#: Read from the last place, a race has no lucky outsiders. So this share is decided from the first.
UPSETS = 0.25


@dataclass(frozen=True, eq=False)
class Forecast:
    """What a forecast needs beside the tables."""

    #: Of the ratings, best first, and then the effects; or its diagonal.
    covariance: Floats
    #: Two equal items win, lose and tie as 1 : 1 : odds.
    tie_odds: float
    #: The mean rating of an item when it enters.
    newcomer: float
    #: What stands between the players of a team.
    teams: str | None
    #: Whether races were read from their last place up.
    is_backward: bool

    def between(self, first: Integers, second: Integers) -> Floats:
        """Return the covariances of pairs of parameters. A newcomer, at −1, has none."""
        matrix, is_known = self.covariance, (first >= 0) & (second >= 0)
        found = matrix[first, second] if matrix.ndim == 2 else matrix[first] * (first == second)
        return np.where(is_known, found, 0.0)


def predict(
    ratings: Ratings, frame: pl.DataFrame, a: str, b: str, time: Any, features: Any
) -> pl.DataFrame:
    """See `Ratings.predict`."""
    sides = [frames.column(frame, *named) for named in ((a, "a"), (b, "b"))]
    if (is_same := sides[0].cast(pl.String) == sides[1].cast(pl.String)).any():
        row = is_same.arg_true()[0]
        raise RowError(
            row, f"has {frame[a][row]!r} against itself; correct one side, or drop the row"
        )
    gaps = _feature_gaps(ratings.effects["name"].to_list(), frame, (a, b), features)
    chances = of_pairs(ratings, sides, gaps, _ahead(ratings, frame, time), frame)
    return frame.with_columns(**dict(zip(("p_a", "p_tie", "p_b"), chances, strict=True)))


def of_pairs(
    ratings: Ratings,
    sides: list[pl.Series],
    gaps: list[Floats],
    ahead: Floats,
    frame: pl.DataFrame | None = None,
) -> Floats:
    """Return the chances of a win, a tie and a loss, for each effect's gaps, so long from now."""
    n, forecast = ratings.items.height, ratings._forecast
    (a, mean_a, own_a), (b, mean_b, own_b) = (
        _worths(ratings, side, ahead, frame) for side in sides
    )
    terms: list[tuple[Integers, Any]] = [*((at, 1.0) for at in a), *((at, -1.0) for at in b)]
    terms += [(np.full(len(ahead), n + index), gap) for index, gap in enumerate(gaps)]
    lead = mean_a - mean_b + sum(map(np.multiply, ratings.effects["estimate"], gaps))
    variance = sum(x * y * forecast.between(i, j) for i, x in terms for j, y in terms)
    variance += own_a + own_b + (ratings._spread("sharpness") * (mean_a - mean_b)) ** 2
    return outcomes(lead, np.asarray(variance), forecast.tie_odds)


def of_fields(
    ratings: Ratings, frame: pl.DataFrame, item: str, event: str | None, time: Any
) -> pl.DataFrame:
    """See `Ratings.predict_field`."""
    labels = frames.column(frame, item, "item")
    events = (
        pl.zeros(frame.height, eager=True)
        if event is None
        else frames.column(frame, event, "event")
    )
    table = pl.DataFrame({"event": events, "item": labels})
    if (is_again := table.select(~pl.struct(pl.all()).is_first_distinct()).to_series()).any():
        row = is_again.arg_true()[0]
        problem = f"has {labels[row]!r} a second time in one field; drop it, or "
        raise RowError(row, problem + cure("pass {event}"))
    places, means, own = _worths(ratings, labels, _ahead(ratings, frame, time), frame)
    chances, fields = np.empty(frame.height), table.with_row_index().sort("item").group_by("event")
    for rows in map(pl.Series.to_numpy, fields.agg("index")["index"]):
        at, rng = places[:, rows], np.random.default_rng(0)
        shared = ratings._forecast.between(at[:, None, :, None], at[:, None]).sum(axis=(0, 1))
        covariance = shared + np.diag(own[rows])
        doubt = rng.multivariate_normal(0 * own[rows], covariance, DRAWS // 2, method="eigh")
        factors = (1 + ratings._spread("sharpness") * rng.normal(size=(DRAWS, 1))).clip(0)
        utilities = factors * means[rows] + np.r_[doubt, -doubt]
        odds = np.exp(utilities - utilities.max(axis=1, keepdims=True))
        wins = (odds / odds.sum(axis=1, keepdims=True)).sum(axis=0)
        if ratings._forecast.is_backward and len(rows) > 2:
            wins = UPSETS * wins + (1 - UPSETS) * _outlasting(utilities, rng).sum(axis=0)
        chances[rows] = wins / wins.sum()
    return frame.with_columns(p_win=chances)


def _outlasting(utilities: Floats, rng: np.random.Generator) -> Floats:
    """Return each item's chance of outlasting a draw of its rivals, where the worst drop out."""
    drawn = utilities - rng.gumbel(size=utilities.shape)
    second, best = np.hsplit(np.sort(drawn, axis=1)[:, -2:], 2)
    gaps = np.where(drawn == best, second, best) - utilities
    return np.asarray(np.exp(-np.exp(gaps.clip(max=6.0))))


def _ahead(ratings: Ratings, frame: pl.DataFrame, time: Any) -> Floats:
    """Return how long after the last row each contest is. Without drift, that does not matter."""
    if time is None or frame.is_empty() or not ratings._spread("time"):
        return np.zeros(frame.height)
    if isinstance(time, str) and time in frame.columns:
        return elapsed(frame[time], ratings._past.now)
    if isinstance(time, str) or not isinstance(time, Sized):
        return np.repeat(elapsed(pl.Series("time", [time]), ratings._past.now), frame.height)
    return elapsed(frames.per_row(frame, time, "time", frame.height), ratings._past.now)


def _worths(
    ratings: Ratings, labels: pl.Series, ahead: Floats, frame: pl.DataFrame | None
) -> tuple[Integers, Floats, Floats]:
    """Return the sides' rows in the table of items, their means, and their unshared variances.

    The rows are listed for each player of a team in turn, and are −1 for a newcomer or nobody.
    """
    if labels.has_nulls():
        problem = f"has no item in column {labels.name!r}; name one, or drop the row"
        raise RowError(labels.is_null().arg_true()[0], problem)
    forecast, known, members = ratings._forecast, ratings.items["item"].cast(pl.String), [labels]
    if forecast.teams and len(labels):
        lists = players_of(labels, forecast.teams).list
        members = [lists.get(n, null_on_oob=True) for n in range(max(*lists.len(), 1))]
    item, time, task, voter = (ratings._spread(t) ** 2 for t in ("item", "time", "task", "voter"))
    # A team's worth is a sum on the scale of the fit, on which a newcomer has none.
    above, places = np.append(ratings.items["rating"] - forecast.newcomer, 0.0), []
    means, variances = np.zeros((2, len(labels)))
    for member in (as_known(member, known) for member in members):
        at = member.replace_strict(known, range(len(known)), default=-1).cast(pl.Int64).to_numpy()
        own = above[at]
        if (ahead < 0).any():
            then = ratings._past.at(member, ahead)["rating"].to_numpy() - forecast.newcomer
            own = np.where((ahead < 0) & ~np.isnan(then), then, own)
        if frame is not None and ratings._traits is not None:
            shifts, more = ratings._traits.moves(frame, at)
            own, variances = own + shifts, variances + more
        places.append(at)
        means += own
        variances += member.is_not_null().to_numpy() * (
            np.where(at < 0, item, time * ahead.clip(0)) + task + voter
        )
    return np.array(places), means, variances


def as_known(labels: pl.Series, known: pl.Series) -> pl.Series:
    """Return labels as text, without the spaces, case or ".0" that would hide a known one."""
    texts, lower = labels.cast(pl.String), known.str.to_lowercase()
    bare = texts.str.strip_chars().str.replace(r"^(-?\d+)\.0$", "$1")
    lower, spelt = (own.filter(lower.is_unique()) for own in (lower, known))
    bare = bare.str.to_lowercase().replace_strict(lower, spelt, default=bare)
    return texts.zip_with(texts.is_in(known.implode()).fill_null(True), bare)


def outcomes(lead: Floats, variance: Floats, tie_odds: float) -> Floats:
    """Return the chances of a win, a tie and a loss for a normal lead, by Gauss-Hermite."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(NODES)
    chances, error = np.zeros((3, len(lead))), np.sqrt(np.maximum(variance, 0.0))
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        odds = np.exp(np.clip(lead + error * node, -600, 600) / 2)
        shares = np.array([odds, np.full(len(lead), tie_odds), 1 / odds])
        chances += weight * shares / shares.sum(axis=0)
    return chances


def _feature_gaps(
    names: list[str], frame: pl.DataFrame, sides: tuple[str, str], features: Any
) -> list[Floats]:
    """Return a's value less b's for each effect. Unless told, a is first and else equal."""
    given = given_features.specifications(features)
    for name in given.keys() - {*names, FIRST}:
        known = f"choose among {some(names, 10)}" if names else "leave features out"
        raise RankmixError(f"the ratings have no effect {name!r}; {known}")
    gaps, lengths = [], np.full(frame.height, 2, np.uint32)
    plain = [c for c in frame if len(c) and not c.dtype.is_nested() and c.dtype != pl.Object]
    columns = {column.name: Column.of(column) for column in plain}
    grounds = (own for own in map(on_home_ground, columns.values()) if own is not None)
    found = {HOME if HOME in names else FIRST: next(grounds, np.ones(frame.height))}
    slots = [columns.pop(side) for side in sides if side in columns]
    if len(slots) == 2 and len(logs := log_lengths(list(columns.values()), slots)[0]):
        found["log_length"] = np.nan_to_num(logs[0] - logs[1])
    for name in names:
        if name in found and name not in given:
            gaps.append(found[name])
            continue
        source = given.get(name, (1, 0) if name == FIRST else (0, 0))
        if isinstance(source, Mapping):
            raise RankmixError(f"give the feature {name!r} as two columns, or two numbers")
        values = (
            given_features.in_rows(frame, lengths, name, source) if frame.height else np.empty(0)
        )
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values))) // 2
            raise RowError(
                row, f"has no finite value of the feature {name!r}; give one, or drop the row"
            )
        gaps.append(values[::2] - values[1::2])
    return gaps

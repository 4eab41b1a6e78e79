"""What `rate` returns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import polars as pl

from rankmix._base.notes import Note
from rankmix._base.presented import Reported
from rankmix._base.text import counted
from rankmix.data import frames
from rankmix.data.nouns import Nouns
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure
from rankmix.fitting.findings import Cautions, DataRead
from rankmix.models.worth.people.preferences import Preferences
from rankmix.models.worth.ratings import forecast
from rankmix.models.worth.ratings.history import History

#: The items are taken to differ if chance would set them as far apart less often than this.
SIGNIFICANCE = 0.05


def with_interval(table: pl.DataFrame, estimate: str, level: float) -> pl.DataFrame:
    """Add ``low`` and ``high`` about a column, by the ``standard_error``."""
    margin = NormalDist().inv_cdf((1 + level) / 2) * pl.col("standard_error")
    return table.with_columns(low=pl.col(estimate) - margin, high=pl.col(estimate) + margin)


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(Preferences, Reported):
    """The result of `rate`.

    Attributes
    ----------
    items : polars.DataFrame
        Best first: ``item``; its ``rating``, in log-odds with mean 0; the ``standard_error`` and
        the interval from ``low`` to ``high``; its ``place``, with the range from ``place_low`` to
        ``place_high``; ``p_best``, its chance of being the best; and ``n_rows``. With
        times they are as of the last row, and items that are long gone come last, with no place.
    effects : polars.DataFrame
        ``name``, and the log-odds that one unit of the feature adds: ``estimate``,
        ``standard_error``, ``low`` and ``high``.
    spreads : polars.DataFrame
        Each ``term`` that was learned, and its standard deviation ``sd``: of the items' worths
        (``"item"``), their luck on a ``"task"``, a ``"voter"``'s taste, and ``"sharpness"``.
        For ``"time"`` it is the drift in a year, or in one unit or label; 0 if none shows.
    p_value : float
        The chance that equal items would seem as far apart. Above 0.05, every range of places spans
        every place.
    level : float
    converged : bool
    notes : tuple
        What a reader must know. Each prints as a sentence, and has a ``code``.
    data : Rankings or None
        What was rated. Saved ratings do not hold it.
    """

    items: pl.DataFrame
    effects: pl.DataFrame
    spreads: pl.DataFrame
    p_value: float
    level: float
    converged: bool
    notes: tuple[Note, ...]
    data: Rankings | None
    _description: str
    _nouns: Nouns
    _counts: pl.DataFrame | None
    _forecast: forecast.Forecast
    _history: History | None
    #: By term: a row for each unit, such as a voter, with the factor on its worths.
    _units: Mapping[str, pl.DataFrame]
    #: By term: the rating of each item that a unit saw.
    _cells: Mapping[str, pl.DataFrame]

    def _spread(self, term: str) -> float:
        """Return a term's standard deviation, or 0 if the model lacks it."""
        return float(dict(self.spreads.rows()).get(term, 0.0))

    @property
    def has_order(self) -> bool:
        """Whether the items differ more than chance explains."""
        return self.p_value <= SIGNIFICANCE

    @property
    def order(self) -> pl.DataFrame:
        """``item``, ``place``, ``place_low`` and ``place_high``, best first, but for those gone."""
        return self.items.select("item", "place", "place_low", "place_high").drop_nulls("place")

    @property
    def voters(self) -> pl.DataFrame:
        """A row a ``voter``: ``trust``, from ``trust_low`` to ``trust_high``, and ``n_rows``.

        Trust is the factor on the ratings in a voter's rows. It is 1 on average, near 0 for one who
        ignores them, and never negative. Its interval is null where the data cannot tell.
        """
        schema = {
            "voter": int,
            "trust": float,
            "trust_low": float,
            "trust_high": float,
            "n_rows": int,
        }
        return self._units.get("voter", pl.DataFrame(schema=schema)).select(*schema)

    def by(self, term: str) -> pl.DataFrame:
        """Return the ratings by ``"voter"``, by ``"task"``, by ``"time"``, or by a trait.

        The columns are `term`, ``item``, ``rating``, ``low`` and ``high``, with each unit's best
        item first. A unit borrows from the others, so it has a rating for every item. A time has
        one for each item that had a row then, judged by the later rows too.
        """
        if term == "time":
            table = with_interval(self._past.table, "rating", self.level)
            return table.select(term, "item", "rating", "low", "high")
        if (found := self._by_trait_or_person(term)) is not None:
            return with_interval(found, "rating", self.level).drop("standard_error")
        if term not in list(self._units):
            advice = cure(f"read it with {{{term}}}") if term in ("voter", "task") else ""
            if self.data is not None and self.data.traits is not None and term in self.data.traits:
                advice = cure("rate with {traits}", traits=term)
            known = " or ".join(map(repr, [*self._units, *self.traits["trait"]]))
            raise RankmixError(
                f"the ratings have no term {term!r:.80}; " + (advice or f"give {known or 'none'}")
            )
        own = self._spread(term) ** 2 * (1 - 1 / self.items.height)
        trust, worth = pl.col("trust"), pl.col("worth")
        scale = pl.col("scale") if "scale" in self._units[term].columns else 1.0
        unseen = (
            (trust * pl.col("error")) ** 2 + (worth * pl.col("trust_error").fill_null(0)) ** 2 + own
        )
        table = (
            self._units[term]
            .with_row_index("unit")
            .cast({"unit": pl.Int64})
            .rename({"standard_error": "trust_error"})
            .join(
                self.items.select("item", "place", worth="rating", error="standard_error"),
                how="cross",
            )
            .join(self._cells[term], on=["unit", "item"], how="left")
            .with_columns(
                pl.col("rating").fill_null(trust * worth) * scale,
                pl.col("standard_error").fill_null(unseen.sqrt()) * scale,
            )
            .sort("unit", -pl.col("rating").round(9), "place")
        )
        return with_interval(table, "rating", self.level).select(
            term, "item", "rating", "low", "high"
        )

    @property
    def _past(self) -> History:
        if self._history is None:
            raise RankmixError(
                "the rows have no times, or only one; " + cure("read them with {time}")
            )
        return self._history

    def changes(self, since: Any) -> pl.DataFrame:
        """Say which items really moved, from their last row at or before the time `since` to now.

        The columns are ``item``; its ``change``, less the median one, since ratings are relative;
        ``low`` and ``high``, which hold for all the items at once; and ``is_clear``, where those
        leave out 0. Clear changes come first.
        """
        return self._past.changes(self.items.drop_nulls("place"), since, self.level)

    def predict(
        self, frame: Any, *, a: str, b: str, time: Any = None, features: Any = None
    ) -> pl.DataFrame:
        """Return a table of contests with ``p_a``, ``p_tie`` and ``p_b``, the chances of each end.

        They are for a new judge on a new task, and allow for the doubt about the ratings. An item
        that was never rated is taken to be like the others.

        Parameters
        ----------
        frame : table
        a, b : str
            The columns of the item shown first or playing at home, and of the other.
        time : optional
            When each contest is: a column, or one time for all. By default, that of the last row.
        features : dict, optional
            By effect, the columns or numbers for `a` and `b`, as in ``{"first": (0, 0)}`` for
            neutral ground. Otherwise `a` is first, and the two are equal in every other feature,
            unless columns such as ``neutral``, or ``chars_a`` and ``chars_b``, say otherwise.

        Examples
        --------
        >>> from rankmix import rate
        >>> ratings = rate([["tea", "milk"]] * 300 + [["milk", "tea"]] * 100)
        >>> round(ratings.predict({"x": ["tea"], "y": ["milk"]}, a="x", b="y")["p_a"][0], 2)
        0.75
        """
        return forecast.predict(self, frames.to_frame(frame), a, b, time, features)

    def predict_field(
        self, frame: Any, *, item: str, event: str | None = None, time: Any = None
    ) -> pl.DataFrame:
        """Return a table of starters with ``p_win``, each one's chance of coming first.

        `item` is the column of starters, and `event` that of their races, if there are several.
        `time` is as in `predict`. The chances are means of 10,000 fixed draws, and ignore effects.
        """
        return forecast.of_fields(self, frames.to_frame(frame), item, event, time)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the ratings as JSON, atomically. `rankmix.load` opens them, and they predict."""
        from rankmix.models.saving import save

        save(self, path)

    def _findings(self) -> Iterator[object]:
        yield from (
            self,
            RatedItems(self),
            RatedTimes(self),
            *self._preferences(),
            RatedVoters(self),
            Cautions(self.converged, self.notes),
        )
        if self.data is not None:
            yield DataRead(self.data)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ratings):
            return NotImplemented
        names = ("items", "effects", "spreads", "voters")
        return all(getattr(self, name).equals(getattr(other, name)) for name in names)

    def __hash__(self) -> int:
        return hash(self.items.height)

    def __repr__(self) -> str:
        state = "" if self.converged else ", not converged"
        return f"<Ratings of {counted(self.items.height, 'item')}{state}>"


@dataclass(frozen=True)
class RatedItems:
    """The ratings with their ranges of places, and what else decides a row."""

    ratings: Ratings


@dataclass(frozen=True)
class RatedVoters:
    """How closely each voter follows the ratings."""

    ratings: Ratings


@dataclass(frozen=True)
class RatedTimes:
    """How the ratings drift, who is gone, and what has changed `since` a time, if one is given."""

    ratings: Ratings
    since: Any = None

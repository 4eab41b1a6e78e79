"""Ratings as values that JSON can hold. docs/command-line.md describes the format."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from rankmix._base.notes import Note
from rankmix.data.nouns import Nouns
from rankmix.errors import RankmixError
from rankmix.models.worth.people import saving as of_people
from rankmix.models.worth.ratings.forecast import Forecast
from rankmix.models.worth.ratings.history import History
from rankmix.models.worth.ratings.result import Ratings

TYPES: dict[str, Any] = {
    "text": pl.String,
    "integer": pl.Int64,
    "unsigned": pl.UInt64,
    "number": pl.Float64,
    "flag": pl.Boolean,
    "date": pl.Date,
    "microseconds": pl.Datetime("us"),
}
TABLES, PLAIN = ("items", "effects", "spreads"), ("p_value", "level", "converged")


def encode(ratings: Ratings) -> dict[str, Any]:
    """Return all but the rows that were rated."""
    return {
        "description": ratings._description,
        "nouns": ratings._nouns._asdict(),
        "counts": None if ratings._counts is None else _columns(ratings._counts),
        **{name: _columns(getattr(ratings, name)) for name in TABLES},
        **{name: getattr(ratings, name) for name in PLAIN},
        "notes": [[note.code, str(note)] for note in ratings.notes],
        "tie_odds": ratings._forecast.tie_odds,
        "newcomer": ratings._forecast.newcomer,
        "teams": ratings._forecast.teams,
        "backward": ratings._forecast.is_backward,
        "history": ratings._history and _columns(ratings._history.table),
        "covariance": ratings._forecast.covariance.tolist(),
        "units": {term: _columns(table) for term, table in ratings._units.items()},
        "cells": {term: _columns(table) for term, table in ratings._cells.items()},
        **of_people.encode(ratings, _columns),
    }


def decode(fields: dict[str, Any]) -> Ratings:
    """Undo `encode`, and try the result, so that damage shows at once."""
    try:
        covariance = np.array(fields["covariance"], np.float64)
        tables: dict[str, Any] = {name: _frame(fields[name]) for name in TABLES}
        ratings = Ratings(
            **tables | of_people.decode(fields, _frame),
            p_value=float(fields["p_value"]),
            level=float(fields["level"]),
            converged=bool(fields["converged"]),
            notes=tuple(Note._of(str(code), str(text)) for code, text in fields["notes"]),
            data=None,
            _description=str(fields["description"]),
            _nouns=Nouns(**fields["nouns"]),
            _counts=fields["counts"] and _frame(fields["counts"]),
            _forecast=Forecast(
                covariance,
                float(fields["tie_odds"]),
                float(fields["newcomer"]),
                fields["teams"] and str(fields["teams"]),
                bool(fields.get("backward")),
            ),
            _history=fields["history"] and History(_frame(fields["history"])),
            _units={term: _frame(table) for term, table in fields["units"].items()},
            _cells={term: _frame(fields["cells"][term]) for term in fields["units"]},
        )
        if set(covariance.shape) != {ratings.items.height + ratings.effects.height}:
            raise ValueError("the covariance does not fit the items")
        ratings.summary()
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        pl.exceptions.PolarsError,
    ) as error:
        reason = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise RankmixError(f"the fields do not make ratings ({reason}); save them again") from None
    return ratings


def _columns(table: pl.DataFrame) -> list[dict[str, Any]]:
    return [{"name": column.name, **_values(column)} for column in table]


def _values(column: pl.Series) -> dict[str, Any]:
    if column.dtype == pl.Struct:
        return {"type": "struct", "values": _columns(column.struct.unnest())}
    if isinstance(column.dtype, pl.Enum):
        labels = column.dtype.categories.to_list()
        return {"type": "ordered", "values": [labels, column.cast(pl.String).to_list()]}
    kind = next((name for name, dtype in TYPES.items() if column.dtype == dtype), None)
    if kind is None and column.dtype.is_numeric():
        kind = "integer" if column.dtype.is_integer() and column.dtype != pl.Int128 else "number"
    kind = kind or ("microseconds" if column.dtype == pl.Datetime else "text")
    if column.dtype == pl.Object:
        return {"type": kind, "values": list(map(str, column))}
    return {"type": kind, "values": column.cast(TYPES[kind]).to_physical().to_list()}


def _frame(columns: list[dict[str, Any]]) -> pl.DataFrame:
    def series(name: str, type: str, values: list[Any]) -> pl.Series:
        if type == "struct":
            return _frame(values).to_struct(name)
        if type == "ordered":
            return pl.Series(name, values[1], pl.Enum(values[0]))
        stored = pl.Series(dtype=TYPES[type]).to_physical().dtype
        return pl.Series(name, values, stored).cast(TYPES[type])

    return pl.DataFrame([series(**column) for column in columns])

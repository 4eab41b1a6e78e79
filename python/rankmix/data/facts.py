"""What is known of each row besides its ranking: its voter, task, traits and weight."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import polars as pl

from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats, Integers
from rankmix.data import frames
from rankmix.data.options import Options
from rankmix.errors import RankmixError, RowError, cure

FRACTIONAL = cure(
    "Some weights are fractions, but {weight} counts voters. If they are a survey's weights, pass "
    "{survey_weight} in its place, or intervals and tests will be too sure."
)


@dataclass(frozen=True, eq=False)
class Grouping:
    """Rows that share an id. Groups are numbered in order of first appearance."""

    #: Each row's group.
    index: Integers
    #: Each group's first row.
    firsts: Integers

    @classmethod
    def of(cls, ids: pl.Series) -> Grouping:
        """Group rows by their ids. A null id is nobody else's."""
        if ids.dtype == pl.Object:
            ids = pl.Series([None if value is None else repr(value) for value in ids])
        row, key = pl.col("row"), pl.col("id")
        first = pl.when(key.is_null()).then(row).otherwise(row.first().over(key))
        leaders = ids.to_frame("id").with_row_index("row").select(first).to_series().to_numpy()
        is_first = leaders == np.arange(len(ids))
        return cls(np.take(np.cumsum(is_first) - 1, leaders), np.flatnonzero(is_first))

    @classmethod
    def of_runs(cls, rows: Integers, sizes: Codes) -> Grouping:
        """Take the rows one group after another, as `flat.group_rows` gives them."""
        index = np.empty_like(rows)
        index[rows] = np.repeat(np.arange(len(sizes)), sizes)
        return cls(index, rows[np.cumsum(sizes, dtype=np.int64) - sizes])

    @property
    def size(self) -> int:
        """The number of groups."""
        return len(self.firsts)

    @property
    def repeats(self) -> bool:
        """Whether some group has several rows."""
        return len(self.firsts) < len(self.index)

    def first_differing(self, values: pl.Series) -> tuple[int, int] | None:
        """Find a row whose value is not that of its group's first row; return the two rows."""
        leaders = self.firsts[self.index]
        differing = values.ne_missing(values.gather(leaders)).arg_true()
        return (differing[0], int(leaders[differing[0]])) if len(differing) else None


@dataclass(frozen=True, eq=False)
class Facts:
    """Columns with a value for each row. Each is None unless it was given."""

    voters: pl.Series | None = None
    tasks: pl.Series | None = None
    traits: pl.DataFrame | None = None
    #: As given. The rankings hold them rescaled by `to_effective_size`.
    survey_weights: pl.Series | None = None
    #: Where rows without ids were taken from other rankings: their indices there.
    origins: pl.Series | None = None

    @classmethod
    def read(cls, frame: pl.DataFrame | None, options: Options, rows: int) -> Facts:
        """Take the columns that the options name or give, and check them."""
        voters = surveyed = None
        if options.voter is not None:
            voters = frames.per_row(frame, options.voter, "voter", rows)
        if options.survey_weight is not None:
            if options.weight is not None:
                raise RankmixError(
                    cure("{weight} counts voters, and {survey_weight} weighs one respondent; ")
                    + "give only one of the two"
                )
            given = frames.per_row(frame, options.survey_weight, "survey_weight", rows)
            surveyed = pl.Series("survey_weight", frames.weights(given, is_survey=True))
        tasks, traits = _tasks(frame, options.task, rows), _traits(frame, options.traits, rows)
        facts = cls(voters, tasks, traits, surveyed)
        if voters is not None and facts.of_voters() and facts.by_voter is not None:
            facts.check_constant(facts.by_voter, voters, "voter")
        return facts

    def of_voters(self) -> list[pl.Series]:
        """Return the columns that describe a voter, and not a row."""
        traits = [] if self.traits is None else self.traits.get_columns()
        return traits if self.survey_weights is None else [*traits, self.survey_weights]

    def check_constant(self, groups: Grouping, ids: pl.Series, noun: str) -> None:
        """Refuse a trait or a survey weight that varies among the rows of one of the `ids`."""
        for column in self.of_voters():
            if found := groups.first_differing(column):
                row, first = found
                what = "survey weight" if column is self.survey_weights else repr(column.name)
                raise RowError(
                    row,
                    f"gives {noun} {ids[row]!r} the {what} {column[row]!r}, but row {first} gives "
                    f"{column[first]!r}; it describes the {noun}, so make it the same in all their "
                    "rows, or leave it out",
                )

    @cached_property
    def by_voter(self) -> Grouping | None:
        """The rows of each voter, if some voter has several."""
        return _shared(self.voters)

    @cached_property
    def by_task(self) -> Grouping | None:
        """The rows of each task, if some task has several."""
        return _shared(self.tasks)

    def take(self, rows: Integers) -> Facts:
        """Return the facts of some rows."""
        return Facts(*(None if column is None else column[rows] for column in self._columns()))

    def once_a_voter(self, values: Floats) -> Floats:
        """Keep the value of each voter's first row."""
        return values if self.by_voter is None else values[self.by_voter.firsts]

    def to_effective_size(self, weights: Floats) -> Floats:
        """Scale survey weights so that the voters' sum to Kish's effective size, (Σw)²/Σw²."""
        if not weights.any():
            return weights
        weights = weights / weights.max()
        own = self.once_a_voter(weights)
        scaled: Floats = weights * (own.sum() / np.square(own).sum())
        return scaled

    def agrees_with(self, other: Facts) -> bool:
        """Compare the tasks, traits and survey weights, by value."""
        names = ("tasks", "traits", "survey_weights")
        return all(_values(getattr(self, name)) == _values(getattr(other, name)) for name in names)

    def _columns(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._columns())


def read_weights(frame: pl.DataFrame | None, options: Options, rows: int) -> Floats | None:
    """Return how many voters each row stands for, if that was given."""
    if options.weight is None:
        return None
    return frames.weights(frames.per_row(frame, options.weight, "weight", rows))


def weight_notes(weights: Floats | None) -> list[str]:
    """Point to survey weights, where counts of voters are not whole."""
    return [FRACTIONAL] if weights is not None and (weights != np.rint(weights)).any() else []


def _shared(ids: pl.Series | None) -> Grouping | None:
    groups = None if ids is None else Grouping.of(ids)
    return groups if groups is not None and groups.repeats else None


def _values(column: pl.Series | pl.DataFrame | None) -> object:
    if isinstance(column, pl.DataFrame):
        return column.to_dict(as_series=False)
    return None if column is None else column.to_list()


def _tasks(frame: pl.DataFrame | None, given: Any, rows: int) -> pl.Series | None:
    """Read a column, several that name a task together, or a task for each row."""
    if given is None:
        return None
    columns = [] if frame is None else frame.columns
    is_text = isinstance(given, list | tuple) and given and set(map(type, given)) == {str}
    if is_text and columns and (len(given) != rows or set(given) <= set(columns)):
        parts = [frames.column(frame, name, "task") for name in dict.fromkeys(given)]
    else:
        parts = [frames.per_row(frame, given, "task", rows)]
    for part in parts:
        _require_plain(part, "task")
        if part.has_nulls():
            raise RowError(
                part.is_null().arg_true()[0], "has a null task; name one, or drop the row"
            )
    return (parts[0] if len(parts) == 1 else pl.DataFrame(parts).to_struct()).alias("task")


def _traits(frame: pl.DataFrame | None, given: Any, rows: int) -> pl.DataFrame | None:
    """Read the columns that are named, or a table of its own."""
    if given is None:
        return None
    table = None if isinstance(given, Mapping) else frames.to_polars(given)
    if isinstance(table, pl.DataFrame):
        given = table.to_dict()
    if not isinstance(given, Mapping):
        names = [given] if isinstance(given, str) else checks.sequence(given, "traits", "columns")
        given = {name: frames.column(frame, name, "traits") for name in names}
    traits = []
    for name, values in given.items():
        trait = frames.per_row(frame, values, "traits", rows).alias(str(name))
        _require_plain(trait, "trait")
        traits.append(trait.fill_nan(None) if trait.dtype.is_float() else trait)
    return pl.DataFrame(traits) if traits else None


def _require_plain(column: pl.Series, role: str) -> None:
    if column.dtype == pl.Object:
        raise RankmixError(
            f"the {role} column {column.name!r} holds values of several types; make them all text "
            "or all numbers"
        )

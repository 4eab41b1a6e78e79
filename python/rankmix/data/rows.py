"""What is known of each row besides its ranking: one frame, with a column for each role."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats, Integers
from rankmix.data import frames
from rankmix.data.options import Options
from rankmix.data.roles import ROLES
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
class Rows:
    """A frame whose columns are named for their `ROLES`. A role of several columns is a struct.

    Survey weights are as given. Where rows without ids were taken from other rankings, the column
    ``origin`` has their indices there. Contests that scores decided have their ``margin``.
    """

    frame: pl.DataFrame | None = None
    #: The rows seem to be an election's ballots.
    are_ballots: bool = False
    #: The name of the voters' column, which may tell judges from respondents.
    voter_heading: str = ""
    #: The voter of each row that reading left out for want of a verdict.
    silent: pl.Series | None = None
    #: The fields of `Nouns` that a file's headings gave.
    nouns: Mapping[str, str] | None = None

    @classmethod
    def of(cls, **columns: pl.Series | None) -> Rows:
        """Take checked columns by their roles."""
        return cls().but(**columns)

    @classmethod
    def read(cls, frame: pl.DataFrame | None, options: Options, rows: int) -> Rows:
        """Take the columns that the options name or give, and check them."""
        if options.survey_weight is not None and options.weight is not None:
            raise RankmixError(
                cure("{weight} counts voters, and {survey_weight} weighs one respondent; ")
                + "give only one of the two"
            )
        given = {name: getattr(options, name) for name in ROLES}
        columns = {
            name: role.read(frame, given[name], rows)
            for name, role in ROLES.items()
            if role.read is not None and given[name] is not None
        }
        heading = getattr(columns.get("voter"), "name", "")
        read = replace(cls.of(**columns), voter_heading=heading)
        if read.voters is not None and read._of_voters() and read.by_voter is not None:
            read.check_constant(read.by_voter, read.voters, "voter")
        return read

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        """Lay the rows of several batches end to end, with the roles that all of them have."""
        columns = {}
        for name in parts[0].columns:
            found = [part[name] for part in parts]
            if any(column is None for column in found):
                continue
            own = [pl.DataFrame(column) for column in found]
            if is_mixed := len({frame.dtypes[0] for frame in own}) > 1:
                own = [frame.cast({pl.selectors.enum(): pl.String}) for frame in own]
            whole = pl.concat(own, how="vertical_relaxed").to_series()
            read = ROLES[name].read if is_mixed and name in ROLES else None
            columns[name] = read(None, whole, len(whole)) if read else whole
        return cls.of(**columns)

    @cached_property
    def columns(self) -> Mapping[str, pl.Series]:
        """The columns, by role."""
        return {} if self.frame is None else self.frame.to_dict()

    def __getitem__(self, role: str) -> pl.Series | None:
        return self.columns.get(role)

    def but(self, **columns: pl.Series | None) -> Rows:
        """Return the rows with some roles added, replaced, or by None removed."""
        kept = [c.alias(role) for role, c in {**self.columns, **columns}.items() if c is not None]
        return replace(self, frame=pl.DataFrame(kept) if kept else None)

    @property
    def voters(self) -> pl.Series | None:
        """Each row's voter, if given."""
        return self["voter"]

    @property
    def tasks(self) -> pl.Series | None:
        """Each row's task, if given."""
        return self["task"]

    def _of_voters(self) -> list[pl.Series]:
        """Return the columns that describe a voter, and not a row."""
        own = [c for name, c in self.columns.items() if name in ROLES and ROLES[name].is_of_voter]
        return [part for c in own for part in (c.struct.unnest() if c.dtype == pl.Struct else [c])]

    def check_constant(self, groups: Grouping, ids: pl.Series, noun: str) -> None:
        """Refuse a trait or a survey weight that varies among the rows of one of the `ids`."""
        for column in self._of_voters():
            if found := groups.first_differing(column):
                row, first = found
                what = "survey weight" if column.name == "survey_weight" else repr(column.name)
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

    def take(self, rows: Integers) -> Rows:
        """Return some rows."""
        return self if self.frame is None else replace(self, frame=self.frame[rows], silent=None)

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

    def agrees_with(self, other: Rows) -> bool:
        """Compare by value all but the voters, for whom the rows' indices may stand."""
        pairs = ((self[role], other[role]) for role in ROLES if role != "voter")
        return all(_values(ours) == _values(theirs) for ours, theirs in pairs)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (
            self.frame,
            self.are_ballots,
            self.voter_heading,
            self.silent,
            self.nouns,
        )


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


def _values(column: pl.Series | None) -> object:
    return None if column is None else column.to_list()

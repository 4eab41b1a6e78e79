"""`Rankings`: labelled rankings in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import groupby, pairwise
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.presented import present
from rankmix._base.text import counted
from rankmix._base.types import Data, Floats, Integers, Label, Unlisted
from rankmix._core import Rankings as CodedRankings
from rankmix.data import construct
from rankmix.data.constructors import Constructors
from rankmix.data.flat import row_of_cell
from rankmix.data.items import MISSING, Items
from rankmix.data.nouns import Nouns
from rankmix.data.roles import ROLES
from rankmix.data.rows import Rows
from rankmix.data.source import Profile, Source, Summary
from rankmix.errors import RankmixError, RowError, cure


class Rankings(Constructors, Source):
    """One ranking a row: complete, top-k or of a subset, with or without ties. It never changes.

    Build it with `from_lists`, `from_ranks`, `from_places`, `from_long`, `from_pairs`, `from_shown`
    or `rankmix.read`. The constructors share these options:

    items : sequence of str or int, optional
        The full item set. By default it is the labels found, ascending (or an Enum's categories).
    n_items : int, optional
        The size of the full set, where the items that nobody lists have no names.
    voter, weight : column name or sequence, optional
        Each row's id, and how many voters it stands for: weight 2 equals two rows. A voter may
        have many rows, which intervals, folds and mixtures then keep together.
    task : column name, list of column names or sequence, optional
        What each row answers, such as a prompt or a screen. Several columns name one together.
    time : column name or sequence, optional
        When each row happened: dates, datetimes, numbers, or labels such as ``"2012-13"``, which
        go by their numbers. An Enum keeps its own order.
    traits : column names, or a table, optional
        Rows about each row's voter, such as party or age, for `rankmix.compare_groups`.
    survey_weight : column name or sequence, optional
        The sampling weight of one respondent, in place of `weight`. Only the ratios matter, and
        intervals and tests follow the `effective_size`.
    features : dict, optional
        By name, a number for each item in each row, for a model's effects. Each is a column for
        each of a row's items, as in ``{"length": ("chars_a", "chars_b")}``, where a number stands
        for a constant column; or a column of lists; or a dict from item to number. The feature
        ``shown_at`` is the slot, from 1, in which the item was shown, or 0 if that is unknown.
    unlisted : {"below", "unseen"}
        An item that a row leaves out is below all that it lists (a top-k list), or was not shown
        to the voter (a ranking of a subset).

    Rows keep their order, and errors count them from 0.

    Examples
    --------
    >>> data = Rankings.from_lists([["tea", "milk"], ["milk", {"tea", "cola"}]], weight=[2, 1])
    >>> data.items
    ['cola', 'milk', 'tea']
    >>> data.pairwise()
    array([[0., 0., 0.],
           [3., 0., 1.],
           [2., 2., 0.]])
    """

    _core: CodedRankings
    _facts: Rows

    def __init__(self, *_: object, **__: object) -> None:
        raise RankmixError(
            "say how the data is laid out: use Rankings.from_lists, from_ranks, from_places, "
            "from_long, from_pairs or from_shown"
        )

    @classmethod
    def _wrap(
        cls,
        core: CodedRankings,
        items: Items,
        facts: Rows | pl.Series | None = None,
        notes: Iterable[str] = (),
    ) -> Self:
        """Join checked parts. The voters' ids alone may stand for the `facts`."""
        data = object.__new__(cls)
        data._core, data._items, data._notes = core, items, tuple(notes)
        data._facts = facts if isinstance(facts, Rows) else Rows.of(voter=facts)
        return data

    @classmethod
    def _from_parts(cls, parts: construct.Parts) -> Self:
        if not len(parts.items):
            raise RankmixError(
                cure("no row ranks any item; give some rankings, or declare {items}")
            )
        if parts.core.total_weight == 0:
            raise RankmixError("every row has the weight 0; give at least one a positive weight")
        return cls._wrap(*parts)

    def _with(self, core: CodedRankings, *notes: str) -> Rankings:
        """Return the same voters and items with other lists or weights."""
        return self._wrap(core, self._items, self._facts, self._notes + notes)

    def _weighted(self, weights: Floats | None) -> Rankings:
        """Return the same rows with other weights, or with none."""
        return self._with(self._core.with_weights(weights))

    def _reordered(self, core: CodedRankings) -> Rankings:
        """Return other orders of each row's own items, with these facts, weights and features."""
        return self._wrap(core.reordering(self._core), self._items, self._facts)

    def __len__(self) -> int:
        return len(self._core)

    @property
    def unlisted(self) -> Unlisted:
        """What leaving an item out means: ``"below"`` the listed ones, or ``"unseen"``."""
        return "unseen" if self._core.unseen else "below"

    @property
    def weights(self) -> Floats:
        """How many voters each row stands for. A survey's are scaled to its `effective_size`."""
        return weights_of(self._core)

    @property
    def voters(self) -> pl.Series:
        """Each row's voter id: as given, or else its index."""
        ids = self._facts["origin"] if self._voters is None else self._voters
        return (pl.int_range(len(self), eager=True) if ids is None else ids).alias("voter")

    @property
    def _voters(self) -> pl.Series | None:
        return self._facts.voters

    @property
    def tasks(self) -> pl.Series | None:
        """Each row's task, if given. A task of several columns is a struct."""
        return self._facts.tasks

    @property
    def traits(self) -> pl.DataFrame | None:
        """The traits of each row's voter, if given: a row for each row, and a column a trait."""
        traits = self._facts["traits"]
        return None if traits is None else traits.struct.unnest()

    @property
    def times(self) -> pl.Series | None:
        """Each row's time, if given: dates, datetimes in UTC, numbers, or an Enum in order."""
        return self._facts["time"]

    @property
    def _are_ballots(self) -> bool:
        return self._facts.are_ballots

    @property
    def is_survey(self) -> bool:
        """Whether the weights are a survey's, and not counts of voters."""
        return self._facts["survey_weight"] is not None

    @property
    def effective_size(self) -> float:
        """The number of voters. Under survey weights it is Kish's effective size, (Σw)²/Σw²."""
        by_voter = self._facts.by_voter
        if by_voter is not None and not self.is_survey:
            return float(by_voter.size)
        return float(self._facts.once_a_voter(self.weights).sum())

    def _feature(self, name: str) -> Floats:
        """Return a feature's value for each of the core's cells."""
        return self._core.select_features([name]).feature_values().ravel()

    @property
    def _nouns(self) -> Nouns:
        return Nouns.of(self._facts, self._profile, is_contests=self._is_contests())

    def _who(self) -> str:
        facts, rows = self._facts, len(self)
        voters = rows if facts.by_voter is None else facts.by_voter.size
        size = rows if self.is_survey else self._profile.total_weight
        nouns = self._nouns
        answers = counted(size, nouns.row)
        if self.is_survey:
            who = f"{counted(voters, nouns.voter)} (effective size {self.effective_size:,.0f})"
            who = who if voters == rows else f"{answers} by {who}"
        elif voters < rows:
            who = f"{answers} by {counted(voters, nouns.voter)}"
        else:
            who = super()._who() if facts.tasks is None else answers
        tasks = facts.tasks
        return who if tasks is None else f"{who} on {counted(tasks.n_unique(), nouns.task)}"

    @property
    def lengths(self) -> Integers:
        """How many items each row lists."""
        return self._core.lengths().astype(np.int64)

    @property
    def has_ties(self) -> bool:
        """Whether any row ties two of the items that it lists."""
        return self._core.has_ties

    def to_lists(self) -> list[list[Any]]:
        """Return Python lists, best first, with each tie as a set."""
        labels, ranks = self._items.labels(self._core.codes()), self._core.ranks()
        spans = pairwise([0, *np.cumsum(self.lengths).tolist()])
        if ranks is None:
            return [labels[start:end] for start, end in spans]
        rank_of = ranks.tolist().__getitem__

        def entry(cells: list[int]) -> Label | set[Label]:
            return labels[cells[0]] if len(cells) == 1 else {labels[cell] for cell in cells}

        return [[entry(list(g)) for _, g in groupby(range(*span), rank_of)] for span in spans]

    def to_polars(self) -> pl.DataFrame:
        """Return the columns ``voter``, ``weight`` and ``ranking``, which `from_lists` reads back.

        The other columns are there where they are needed:

        - ``ranks``, with ties: each listed item's rank from 1.
        - ``unlisted``, for rankings of subsets.
        - ``task`` and ``time``, and ``survey_weight`` in place of ``weight``.
        - ``traits``, a struct; and ``features``, a struct of lists that run beside ``ranking``.
        - ``never_listed``: in the first row, the integer items that no row lists. String labels
          are an Enum of all the items instead.
        """
        core, facts, lengths = self._core, self._facts, self.lengths
        codes, ranks, labels = core.codes(), core.ranks(), self._items.series
        never_listed = labels.filter(np.bincount(codes, minlength=len(labels)) == 0)
        if labels.dtype == pl.String and len(never_listed):
            labels = labels.cast(pl.Enum(labels))
        columns = [
            self.voters,
            facts.columns.get("survey_weight", pl.Series("weight", self.weights)),
            nest(labels.gather(codes), lengths).alias("ranking"),
        ]
        if ranks is not None:
            columns.append(nest(pl.Series(ranks + 1), lengths).alias("ranks"))
        if core.unseen:
            columns.append(pl.repeat("unseen", len(self), eager=True).alias("unlisted"))
        beside = [facts[role] for role in ROLES if role not in ("voter", "survey_weight")]
        columns += [column for column in beside if column is not None]
        if names := core.feature_names:
            lists = {name: nest(pl.Series(self._feature(name)), lengths) for name in names}
            columns.append(pl.DataFrame(lists).to_struct("features"))
        if labels.dtype.is_integer() and len(never_listed):
            first = never_listed.implode().alias("never_listed")
            columns.append(first.extend_constant(None, len(self) - 1))
        return pl.DataFrame(columns)

    def to_ranks(self) -> pl.DataFrame:
        """Return a column per item that holds its rank from 1, or null where it is unlisted.

        Tied items share the best of their places, as in 1, 2, 2, 4.
        """
        _core.ensure_memory(16.0 * len(self) * self.n_items, "a column of ranks for each item")
        table = self._core.rank_table()
        frame = pl.DataFrame({str(label): table[:, code] for code, label in enumerate(self.items)})
        return frame.select(pl.all().cast(pl.Int32).replace(0, None))

    def top(self, k: int) -> Rankings:
        """Keep each row's first `k` places, and the whole of a tie that starts within them."""
        return self._with(self._core.top(checks.list_length(k, self.n_items)))

    def break_ties(self, seed: int | None = None) -> Rankings:
        """Put each tie among listed items in a random order."""
        return self._with(self._core.break_ties(checks.seed(seed)))

    def take(self, rows: Any) -> Rankings:
        """Return some rows, over the same items: by a boolean mask, indices or a slice."""
        try:
            index = np.arange(len(self))[rows if isinstance(rows, slice) else np.asarray(rows)]
        except (IndexError, ValueError) as error:
            raise RankmixError(f"cannot take these of {len(self):,} rows: {error}") from None
        index = np.atleast_1d(index).ravel().astype(np.int64)
        if not len(index):
            raise RankmixError("that takes no rows; choose at least one")
        taken = self._take(index)
        if self._voters is None:
            taken._facts = taken._facts.but(origin=self.voters.gather(index))
        if not self.is_survey:
            return taken
        return taken._weighted(taken._facts.to_effective_size(taken.weights))

    def _take(self, rows: Integers) -> Rankings:
        """Return rows with their facts, and with their weights as they are."""
        return self._wrap(self._core.take(rows), self._items, self._facts.take(rows), self._notes)

    def _aligned(self, items: Items, owner: str = "the model") -> Rankings:
        """Recode by label onto `items`, which must hold every item that a row lists."""
        if items == self._items:
            return self
        codes = items.codes_of(self._items)
        if (codes == MISSING).any():
            unknown = np.flatnonzero(codes[self._core.codes()] == MISSING)
            if len(unknown):
                label = self._items.series[int(self._core.codes()[unknown[0]])]
                raise RowError(
                    row_of_cell(self._core.lengths(), int(unknown[0])),
                    f"lists {label!r}, which is not among the items of {owner} (such as "
                    f"{items.series[0]!r}); correct the label, or add the item to {owner}",
                )
        return self._wrap(self._core.relabel(codes, len(items)), items, self._facts, self._notes)

    def _fold(self, summarise: Callable[[CodedRankings], Summary]) -> Summary:
        return summarise(self._core)

    def _fold_rows(self, summarise: Callable[[Rankings], Summary]) -> Summary:
        return summarise(self)

    def _ids(self, unit: Literal["voter", "task"]) -> tuple[int, bool]:
        facts = self._facts
        ids, groups = (
            (facts.voters, facts.by_voter) if unit == "voter" else (facts.tasks, facts.by_task)
        )
        return (0 if ids is None else len(ids), False) if groups is None else (groups.size, True)

    def _subsample(self, rows: int, seed: int) -> Rankings:
        if len(self) <= rows:
            return self
        return self._wrap(subsample(self._core, rows, seed), self._items)

    @cached_property
    def _profile(self) -> Profile:
        return Profile(self._core)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rankings):
            return NotImplemented
        if (self._items.codes_of(other._items) == MISSING).any() or self.n_items != other.n_items:
            return False
        ours, theirs = self._core, other._aligned(self._items)._core
        return (
            ours.unseen == theirs.unseen
            and np.array_equal(ours.lengths(), theirs.lengths())
            and np.array_equal(ours.codes(), theirs.codes())
            and np.array_equal(ours.ranks(), theirs.ranks())  # type: ignore[arg-type]
            and (self.is_survey or np.array_equal(self.weights, other.weights))
            and self._facts.agrees_with(other._facts)
            and sorted(names := ours.feature_names) == sorted(theirs.feature_names)
            and np.array_equal(
                ours.feature_values(), theirs.select_features(names).feature_values()
            )
            and self.voters.to_list() == other.voters.to_list()
        )

    def __hash__(self) -> int:
        return hash((len(self), self.n_items))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._wrap, (self._core, self._items, self._facts, self._notes)

    def __repr__(self) -> str:
        return f"<Rankings: {self.describe()}>"

    def _repr_html_(self) -> str:
        return str(present().html(self))


def nest(flat: pl.Series, lengths: Integers) -> pl.Series:
    """Cut a column into lists of the given lengths."""
    if len(flat) and (lengths == lengths[0]).all():
        return flat.reshape((len(lengths), int(lengths[0]))).arr.to_list()
    rows = pl.Series("row", np.repeat(np.arange(len(lengths)), lengths)).set_sorted()
    groups = pl.DataFrame([rows, flat.alias("v")]).group_by("row", maintain_order=True).agg("v")
    lists = pl.concat([groups["v"], flat.clear().implode().alias("v")])
    return lists.gather(np.where(lengths > 0, np.cumsum(lengths > 0) - 1, len(groups)))


def weights_of(rows: CodedRankings) -> Floats:
    """Return each row's weight, which is 1 where the core holds none."""
    weights = rows.weights()
    return np.ones(len(rows)) if weights is None else weights


def joined(parts: list[CodedRankings]) -> CodedRankings:
    """Lay end to end the rows of parts that have the same items and features."""

    def keys(part: CodedRankings) -> Floats:
        ranks = part.ranks()
        return (np.arange(part.n_cells) if ranks is None else ranks).astype(np.float64)

    first, weights = parts[0], np.concatenate(list(map(weights_of, parts)))
    return CodedRankings(
        first.n_items,
        np.concatenate([part.codes() for part in parts]),
        np.concatenate([part.lengths() for part in parts]),
        np.concatenate(list(map(keys, parts))) if any(part.has_ties for part in parts) else None,
        None if (weights == 1).all() else weights,
        first.unseen,
        (first.feature_names, np.concatenate([part.feature_values().ravel() for part in parts])),
    )


def systematic_draws(data: CodedRankings, count: int, seed: int) -> Integers:
    """Draw a row from each of `count` equal slices of the total weight."""
    weights, step = data.weights(), data.total_weight / count
    points = (np.arange(count) + np.random.default_rng(seed).random(count)) * step
    drawn = points if weights is None else np.searchsorted(np.cumsum(weights), points, "right")
    return np.minimum(drawn.astype(np.int64), len(data) - 1)


def subsample(data: CodedRankings, rows: int, seed: int) -> CodedRankings:
    """Return `systematic_draws`, each weighted to stand for its slice."""
    index, counts = np.unique(systematic_draws(data, rows, seed), return_counts=True)
    return data.take(index).with_weights(counts.astype(np.float64) * (data.total_weight / rows))


def as_source(data: Data, items: Items | None = None) -> Source:
    """Accept whatever may be given as `data`, a scan included.

    `items` stands in when plain lists name no item at all.
    """
    if isinstance(data, Source):
        return data
    parts = construct.from_any(data)
    if items is not None and not len(parts.items):
        core = parts.core.relabel(np.empty(0, np.uint32), len(items))
        parts = parts._replace(core=core, items=items)
    return Rankings._from_parts(parts)


def as_rankings(
    data: Data, items: Items | None = None, owner: str = "the model", *, align: bool = True
) -> Rankings:
    """Accept any `data` where all rows are needed, and `align` it to `items`."""
    source = as_source(data, items)
    if not isinstance(source, Rankings):
        raise RankmixError(
            "this needs the rankings in memory, not a scan; load them with rankmix.read, or "
            "score each row of a LazyFrame with the pl.col(...).ranking expressions"
        )
    return source._aligned(items, owner) if items is not None and align else source

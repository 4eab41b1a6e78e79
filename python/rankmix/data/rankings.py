"""`Rankings`: labelled rankings in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise
from typing import Any, Literal

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.presented import present
from rankmix._base.types import Data, Floats, Integers, Label, Unlisted
from rankmix._core import Rankings as CodedRankings
from rankmix.data import construct
from rankmix.data.construct import Options
from rankmix.data.flat import row_of_cell
from rankmix.data.items import MISSING, Items
from rankmix.data.source import Profile, Source, Summary
from rankmix.errors import RankmixError, RowError, cure


class Rankings(Source):
    """One ranking a voter: complete, top-k or of a subset, with or without ties. It never changes.

    Build it with `from_lists`, `from_ranks`, `from_places`, `from_long` or `rankmix.read`. All four
    constructors take these options:

    items : sequence of str or int, optional
        The full item set. By default it is the labels found, ascending (or an Enum's categories).
    n_items : int, optional
        The size of the full set, where the items that nobody lists have no names.
    voter, weight : column name or sequence, optional
        Each row's id, and how many voters it stands for: weight 2 equals two rows.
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
    _voters: pl.Series | None

    def __init__(self, *_: object, **__: object) -> None:
        raise RankmixError(
            "say how the data is laid out: use Rankings.from_lists, from_ranks, from_places or "
            "from_long"
        )

    @classmethod
    def _wrap(
        cls,
        core: CodedRankings,
        items: Items,
        voters: pl.Series | None = None,
        notes: Iterable[str] = (),
    ) -> Rankings:
        data = object.__new__(cls)
        data._core, data._items, data._voters, data._notes = core, items, voters, tuple(notes)
        return data

    @classmethod
    def _from_parts(cls, parts: construct.Parts) -> Rankings:
        if not len(parts.items):
            raise RankmixError(
                cure("no row ranks any item; give some rankings, or declare {items}")
            )
        if parts.core.total_weight == 0:
            raise RankmixError("every row has the weight 0; give at least one a positive weight")
        return cls._wrap(*parts)

    def _with(self, core: CodedRankings, *notes: str) -> Rankings:
        """Return the same voters and items with other lists or weights."""
        return self._wrap(core, self._items, self._voters, self._notes + notes)

    @classmethod
    def from_lists(
        cls,
        source: Data,
        column: str | None = None,
        *,
        items: Iterable[Label] | None = None,
        n_items: int | None = None,
        voter: str | Iterable[Any] | None = None,
        weight: str | Iterable[float] | None = None,
        unlisted: Unlisted | None = None,
    ) -> Rankings:
        """Read lists of items, best first: Python lists, a list Series or a table's list column.

        In Python lists a set is a tie, as in ``["a", {"b", "c"}, "d"]``. A null list ranks nothing.
        Beside a column named ``ranking``, the columns ``voter``, ``weight``, ``ranks`` and
        ``unlisted`` mean what `to_polars` means by them. Otherwise `unlisted` is ``"below"``.
        """
        options = Options(items, n_items, voter, weight, unlisted)
        return cls._from_parts(construct.from_lists(source, column, options))

    @classmethod
    def from_ranks(
        cls,
        source: Any,
        columns: Sequence[Label] | None = None,
        *,
        best: Literal["low", "high"] = "low",
        items: Iterable[Label] | None = None,
        n_items: int | None = None,
        voter: str | Iterable[Any] | None = None,
        weight: str | Iterable[float] | None = None,
        unlisted: Unlisted = "below",
    ) -> Rankings:
        """Read a column per item, whose cells are ranks, or scores with ``best="high"``.

        Equal cells tie, and a null or NaN leaves the item unlisted. `columns` chooses a table's
        columns; for a 2-D array it names them (by default `items`, else 0, 1, …). A list of
        dicts from item to rank works too.
        """
        options = Options(items, n_items, voter, weight, unlisted)
        return cls._from_parts(construct.from_ranks(source, columns, best, options))

    @classmethod
    def from_places(
        cls,
        source: Any,
        columns: Sequence[Label] | None = None,
        *,
        items: Iterable[Label] | None = None,
        n_items: int | None = None,
        voter: str | Iterable[Any] | None = None,
        weight: str | Iterable[float] | None = None,
        unlisted: Unlisted = "below",
    ) -> Rankings:
        """Read a column per place, best first, whose cells are items. A table or a 2-D array.

        Null and empty cells are passed over; `notes` counts the rows in which they left a gap.
        """
        options = Options(items, n_items, voter, weight, unlisted)
        return cls._from_parts(construct.from_places(source, columns, options))

    @classmethod
    def from_long(
        cls,
        frame: Any,
        *,
        voter: str | Iterable[Any],
        item: str,
        rank: str | None = None,
        score: str | None = None,
        items: Iterable[Label] | None = None,
        n_items: int | None = None,
        weight: str | Iterable[float] | None = None,
        unlisted: Unlisted = "below",
    ) -> Rankings:
        """Read a row for each voter and item, with a `rank` (low is best) or a `score` (high is).

        Voters come in order of first appearance. Equal values tie, and a null leaves the item
        unlisted. A sequence of weights has one for each row of the frame, or for each voter.
        """
        options = Options(items, n_items, voter, weight, unlisted)
        return cls._from_parts(construct.from_long(frame, item, rank, score, options))

    def __len__(self) -> int:
        return len(self._core)

    @property
    def unlisted(self) -> Unlisted:
        """What leaving an item out means: ``"below"`` the listed ones, or ``"unseen"``."""
        return "unseen" if self._core.unseen else "below"

    @property
    def weights(self) -> Floats:
        """How many voters each row stands for."""
        weights = self._core.weights()
        return np.ones(len(self)) if weights is None else weights

    @property
    def voters(self) -> pl.Series:
        """Each row's voter id: as given, or else its index."""
        if self._voters is None:
            return pl.int_range(len(self), eager=True).alias("voter")
        return self._voters.alias("voter")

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

        With ties, ``ranks`` gives each listed item's rank from 1. Rankings of subsets have a column
        ``unlisted``. String labels are an Enum of all the items if some are never listed, so that
        those survive; for integer labels, pass `items` again.
        """
        codes, lengths, ranks = self._core.codes(), self.lengths, self._core.ranks()
        labels = self._items.series
        if labels.dtype == pl.String and not np.bincount(codes, minlength=len(labels)).all():
            labels = labels.cast(pl.Enum(labels))
        columns = [
            self.voters,
            pl.Series("weight", self.weights),
            nest(labels.gather(codes), lengths).alias("ranking"),
        ]
        if ranks is not None:
            columns.append(nest(pl.Series(ranks + 1), lengths).alias("ranks"))
        if self._core.unseen:
            columns.append(pl.repeat("unseen", len(self), eager=True).alias("unlisted"))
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
        voters = self.voters.gather(index)
        return self._wrap(self._core.take(index), self._items, voters, self._notes)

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
        return self._wrap(self._core.relabel(codes, len(items)), items, self._voters, self._notes)

    def _fold(self, summarise: Callable[[CodedRankings], Summary]) -> Summary:
        return summarise(self._core)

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
            and np.array_equal(self.weights, other.weights)
            and self.voters.to_list() == other.voters.to_list()
        )

    def __hash__(self) -> int:
        return hash((len(self), self.n_items))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._wrap, (self._core, self._items, self._voters, self._notes)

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


def subsample(data: CodedRankings, rows: int, seed: int) -> CodedRankings:
    """Draw a row from each of `rows` equal slices of the total weight, to stand for that slice."""
    weights, step = data.weights(), data.total_weight / rows
    points = (np.arange(rows) + np.random.default_rng(seed).random(rows)) * step
    drawn = points if weights is None else np.searchsorted(np.cumsum(weights), points, "right")
    index, counts = np.unique(np.minimum(drawn.astype(np.int64), len(data) - 1), return_counts=True)
    return data.take(index).with_weights(counts.astype(np.float64) * step)


def as_source(data: Data, items: Items | None = None) -> Source:
    """Accept whatever may be given as `data`, a scan included.

    `items` stands in when plain lists name no item at all.
    """
    if isinstance(data, Source):
        return data
    parts = construct.from_lists(data, None, Options(None, None, None, None, None))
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

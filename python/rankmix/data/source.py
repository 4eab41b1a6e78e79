"""What rankings in memory and rankings in a stream have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeVar

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.text import counted, plural
from rankmix._base.types import Label, Unlisted
from rankmix.data.features import SHOWN_AT
from rankmix.data.items import Items
from rankmix.data.nouns import Nouns
from rankmix.data.tally import Tally

if TYPE_CHECKING:
    from rankmix.data.rankings import Rankings


class Additive(Protocol):
    """A summary of a batch of rankings, such that the summaries of batches add up."""

    def __add__(self, other: Self, /) -> Self: ...


Summary = TypeVar("Summary", bound=Additive)


class Source(ABC):
    """Rankings that can be summarised. Whatever needs only `_fold` works on any amount of data."""

    _items: Items
    _notes: tuple[str, ...]

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def unlisted(self) -> Unlisted:
        """What leaving an item out means: ``"below"`` the listed ones, or ``"unseen"``."""

    @abstractmethod
    def _fold(self, summarise: Callable[[_core.Rankings], Summary]) -> Summary:
        """Sum `summarise` over the batches, in order. It must pickle, to go to a worker."""

    @abstractmethod
    def _fold_rows(self, summarise: Callable[[Rankings], Summary]) -> Summary:
        """Fold batches that have their voters and tasks too."""

    @abstractmethod
    def _ids(self, unit: Literal["voter", "task"]) -> tuple[int, bool]:
        """Return the number of ids, of which a scan counts only thousands, and if any repeats."""

    @abstractmethod
    def _subsample(self, rows: int, seed: int) -> Rankings:
        """Return about `rows` rankings in memory, weighted to stand for all of them."""

    @property
    @abstractmethod
    def _profile(self) -> Profile:
        """What kind of rankings these are."""

    @property
    def items(self) -> list[Label]:
        """The labels of all the items."""
        return self._items.labels()

    @property
    def n_items(self) -> int:
        """The number of items, listed or not."""
        return len(self._items)

    @property
    def notes(self) -> list[str]:
        """What reading changed, with counts."""
        return list(self._notes)

    @property
    def features(self) -> list[str]:
        """The names of the features that the listed items have."""
        return [name for name in self._profile.features if name != SHOWN_AT]

    @property
    def _has_sides(self) -> bool:
        """Whether the order in which the items were shown is known."""
        return SHOWN_AT in self._profile.features

    @property
    def _are_subsets(self) -> bool:
        """Whether some row leaves out an item that its voter was not shown."""
        return self.unlisted == "unseen" and self._profile.shortest < self.n_items

    @property
    def is_survey(self) -> bool:
        """Whether the weights are a survey's, and not counts of voters."""
        return False

    def _merged(self) -> Source:
        """Return all the rows in memory if they fit, with equal ones as a count; else itself."""
        return self

    def describe(self) -> str:
        """Say what the data is, as in "64,081 voters, 14 items, top-k lists of 1 to 14"."""
        low, high = self._profile.shortest, self._profile.longest
        span = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        parts = [self._who(), counted(self.n_items, self._nouns.item)]
        if not self._is_contests():
            kind = "top-k lists" if self.unlisted == "below" else "rankings of subsets"
            parts.append("complete rankings" if low == self.n_items else f"{kind} of {span}")
        if self._profile.has_ties:
            parts.append("with ties")
        return ", ".join(parts)

    def _is_contests(self) -> bool:
        """Tell whether the rows are comparisons of two items."""
        is_pairs = self.unlisted == "unseen" and self._profile.longest == 2
        return is_pairs and (self.n_items > 2 or self._has_sides)

    @property
    def _nouns(self) -> Nouns:
        return Nouns("comparison" if self._is_contests() else "ranking")

    def _who(self) -> str:
        """Count the voters, or the rows where those are not voters."""
        total, rows = self._profile.total_weight, self._profile.rows
        noun = self._nouns.row if self._is_contests() else self._nouns.voter
        is_whole = total.is_integer() and total < 1e15
        who = counted(total, noun) if is_whole else f"{total:,.6g} {plural(noun)}"
        return who if total == rows else f"{who} in {counted(rows, 'row')}"

    def sample(self, rows: int, *, seed: int = 0) -> Rankings:
        """Return about `rows` of the rankings, or all if fewer, weighted to stand for the whole."""
        return self._subsample(checks.integer(rows, "rows", 1, checks.MAX_ROWS), checks.seed(seed))

    @cached_property
    def _pairs(self) -> _core.PairCounts:
        return self._fold(_core.pair_counts)

    @cached_property
    def _tally(self) -> Tally:
        return self._fold(Tally.of)

    def pairwise(self, *, sparse: bool = False) -> Any:
        """Return the weight of the rankings that put item i strictly before item j, at ``[i, j]``.

        Rows and columns are in the order of `items`. The result is a numpy array, or with `sparse`
        a ``scipy.sparse.csr_array``.
        """
        if not sparse:
            return self._pairs.dense()
        from scipy.sparse import csr_array

        return csr_array(self._pairs.sparse(), shape=(self.n_items, self.n_items))


class Profile:
    """The facts about rankings that decide which models can take them. It adds over batches."""

    def __init__(self, batch: _core.Rankings) -> None:
        self.features = tuple(batch.feature_names)
        weights, informative = batch.weights(), batch.informative()
        self.rows = len(batch)
        self.shortest, self.longest = batch.length_range()
        self.has_ties = batch.has_ties
        self.total_weight = batch.total_weight
        #: The weight of the rows that order at least one pair: the sample size of BIC.
        self.voters = float(
            np.count_nonzero(informative) if weights is None else weights[informative].sum()
        )

    def __add__(self, other: Profile) -> Profile:
        total = object.__new__(Profile)
        total.features = self.features
        total.rows = self.rows + other.rows
        total.shortest = min(self.shortest, other.shortest)
        total.longest = max(self.longest, other.longest)
        total.has_ties = self.has_ties or other.has_ties
        total.total_weight = self.total_weight + other.total_weight
        total.voters = self.voters + other.voters
        return total

"""Rankings as the models of judges see them: by voter, with each task's items its own."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats, Integers, Mask
from rankmix.data.facts import Grouping
from rankmix.data.rankings import Rankings

#: Voters agree if chance would spread the net wins as far less often than this.
SIGNIFICANCE = 0.01
#: Rounds of shuffles. An early one settles a spread that is ordinary, or that lies `CLEAR` standard
#: deviations above theirs.
SHUFFLES, CLEAR = (20, 100, 1000), 12.0

NO_CONSENSUS = (
    "There is no consensus: the voters agree no more than chance could explain, so the data shows "
    "no order, and nobody can be told from a random voter."
)


@dataclass(frozen=True, eq=False)
class Judgements:
    """Rows sorted by voter. Voters and tasks are numbered in order of first appearance."""

    #: The items are coded one task after another.
    lists: _core.Rankings
    #: Each row's voter, and how many people each voter stands for.
    voters: Codes
    counts: Floats
    #: Each coded item's ``item`` label, after its ``task`` if tasks have their own items.
    items: pl.DataFrame
    #: Each task's number of items.
    sizes: Codes

    @classmethod
    def of(cls, data: Rankings, *, per_task: bool) -> tuple[Judgements, Rankings]:
        """Code the rows, and return them as sorted too. A task's items are those that it lists.

        A weight counts people, unless voters have several rows; then it counts repeats of a row.
        """
        tasks = data.tasks if per_task else None
        by_voter, by_task = data._facts.by_voter, None if tasks is None else Grouping.of(tasks)
        rows = np.arange(len(data)) if by_voter is None else by_voter.index.argsort(kind="stable")
        voters = (rows if by_voter is None else by_voter.index[rows]).astype(np.uint32)
        counts, repeats = data._facts.once_a_voter(data.weights), None
        if by_voter is not None:
            data = data._take(rows)
            if not data.is_survey:
                counts, repeats = np.ones(by_voter.size), data._core.weights()
        core, labels = data._core, data._items.series
        if tasks is None or by_task is None:
            sizes = np.array([len(labels)], np.uint32)
            return cls(core.with_weights(repeats), voters, counts, labels.to_frame(), sizes), data
        keys = np.repeat(by_task.index[rows], data.lengths) * len(labels) + core.codes()
        keys, codes = np.unique(keys, return_inverse=True)
        task_of, label_of = np.divmod(keys, len(labels))
        ranks = core.ranks()
        places = None if ranks is None else ranks.astype(np.float64)
        lists = _core.Rankings(
            len(keys), codes.astype(np.uint32), core.lengths(), places, repeats, core.unseen
        )
        items = {"task": tasks.gather(by_task.firsts[task_of]), "item": labels.gather(label_of)}
        sizes = np.bincount(task_of, minlength=by_task.size).astype(np.uint32)
        return cls(lists, voters, counts, pl.DataFrame(items), sizes), data

    def among(self, is_kept: Mask) -> Judgements:
        """Keep some of the voters, and all the items."""
        rows = np.flatnonzero(is_kept[self.voters])
        voters = (np.cumsum(is_kept) - 1)[self.voters[rows]].astype(np.uint32)
        return replace(
            self, lists=self.lists.take(rows), voters=voters, counts=self.counts[is_kept]
        )

    @cached_property
    def core(self) -> _core.Judgements:
        """The kernels."""
        return _core.Judgements(self.lists, self.voters, self.sizes)

    @cached_property
    def task_of(self) -> Integers:
        """Each item's task."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def size_of(self) -> Integers:
        """The number of items in each item's task."""
        return np.repeat(self.sizes, self.sizes).astype(np.int64)

    @cached_property
    def repeats(self) -> Floats:
        """How often each row's voter gave it."""
        weights = self.lists.weights()
        return np.ones(len(self.voters)) if weights is None else weights

    def per_voter(self, values: Floats | Mask) -> Floats:
        """Sum a value of each row over each voter's rows."""
        return np.bincount(self.voters, values * self.repeats).astype(np.float64)

    def centred(self, scores: Floats) -> Floats:
        """Make each task's scores sum to 0."""
        centred: Floats = scores - np.bincount(self.task_of, scores)[self.task_of] / self.size_of
        return centred

    def spreads(self, draws: int) -> tuple[float, Floats]:
        """Return the spread of the items' net wins, and its values when every row is shuffled.

        Voters who agree only with their own other rows raise the spread too, so it is divided by
        that design effect.
        """
        observed, own, shuffled = self.core.spreads(self.counts, draws, 0)
        return float(observed / (1 + max(own, 0.0) / (shuffled.mean() or 1.0))), shuffled

    def is_beyond_chance(self) -> bool:
        """Test the spread against its shuffles. Unanimous voters always pass, however few."""
        for draws in SHUFFLES:
            observed, shuffled = self.spreads(draws)
            beyond = np.count_nonzero(shuffled > observed * (1 + 1e-9))
            if (
                beyond > SIGNIFICANCE * draws + 2
                or observed - shuffled.mean() > CLEAR * shuffled.std()
            ):
                break
        return bool(beyond <= SIGNIFICANCE * draws)

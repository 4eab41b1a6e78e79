"""Rankings as the models of judges see them: by voter, with each task's items its own."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.caching import cached_property
from rankmix._base.types import Codes, Floats, Integers, Mask
from rankmix.data.rankings import Rankings
from rankmix.data.rows import Grouping

#: Voters agree if chance would spread the net wins as far less often than this.
SIGNIFICANCE = 0.01
#: Rounds of shuffles. An early one settles a spread that is ordinary, or that lies `CLEAR` standard
#: deviations above theirs.
SHUFFLES, CLEAR = (20, 100, 1000), 12.0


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
        order = by_task.index[rows].argsort(kind="stable").astype(np.uint32)
        layout = core.lengths(), core.ranks(), order, np.bincount(by_task.index).astype(np.uint32)
        groups = _core.Groups(core.codes().astype(np.int64), *layout, core.unseen)
        sizes = groups.n_items().astype(np.uint32)
        lists, cells = groups.lists(sizes)
        lists = lists.take(order.argsort()).with_weights(repeats)
        items = task_items(tasks.gather(by_task.firsts), sizes, labels.gather(core.codes()[cells]))
        return cls(lists, voters, counts, items, sizes), data

    def among(self, is_kept: Mask) -> Judgements:
        """Keep some of the voters, and all the items."""
        rows = np.flatnonzero(is_kept[self.voters])
        voters = (np.cumsum(is_kept) - 1)[self.voters[rows]].astype(np.uint32)
        return replace(
            self, lists=self.lists.take(rows), voters=voters, counts=self.counts[is_kept]
        )

    @cached_property
    def core(self) -> _core.CrowdLikelihood:
        """The kernels."""
        return _core.CrowdLikelihood(self.lists, self.voters, self.sizes)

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

    @cached_property
    def filled(self) -> _core.Rankings:
        """The lists as subsets: a top-k list ends with the rest of its task's items, tied."""
        lists, lengths = self.lists, self.lists.lengths().astype(np.int64)
        codes, starts = lists.codes(), np.cumsum(lengths) - lengths
        tasks, sizes = np.zeros_like(lengths), np.zeros_like(lengths)
        tasks[lengths > 0] = self.task_of[codes[starts[lengths > 0]]]
        sizes[lengths > 0] = self.sizes[tasks[lengths > 0]]
        if lists.unseen or (sizes == lengths).all():
            return lists.with_unseen(True)
        _core.ensure_memory(48.0 * sizes.sum(), "a place for each item of each top-k list")
        # A row's cells start here, less the code of its task's first item.
        origins = np.cumsum(sizes) - sizes - np.searchsorted(self.task_of, tasks)
        keys, ranks = np.repeat(lengths, sizes).astype(np.float64), lists.ranks()
        places = np.arange(len(codes)) - np.repeat(starts, lengths) if ranks is None else ranks
        keys[np.repeat(origins, lengths) + codes] = places
        whole = (np.arange(len(keys)) - np.repeat(origins, sizes)).astype(np.uint32)
        return _core.Rankings(lists.n_items, whole, sizes.astype(np.uint32), keys, None, True)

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


def task_items(tasks: pl.Series, sizes: Codes, labels: pl.Series) -> pl.DataFrame:
    """Return the ``task`` and the ``item`` of items that are coded one task after another."""
    return pl.DataFrame(
        {"task": tasks.gather(np.repeat(np.arange(len(sizes)), sizes)), "item": labels}
    )

"""`scan`: rankings that stay on disk, and are summarised batch by batch."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.text import counted
from rankmix._base.types import Floats, Label, Unlisted
from rankmix.data import construct, flat, frames
from rankmix.data.constructors import Features
from rankmix.data.items import Items
from rankmix.data.options import Options
from rankmix.data.rankings import Rankings
from rankmix.data.scanning import running
from rankmix.data.scanning.files import find_files
from rankmix.data.scanning.ids import IdSketch, IdSketches
from rankmix.data.scanning.merging import MergedRows, TooVariedError
from rankmix.data.scanning.pieces import BATCH_CELLS, BATCH_ROWS, Piece
from rankmix.data.scanning.reading import Reading
from rankmix.data.scanning.sample import Reservoir
from rankmix.data.scanning.survey import Survey
from rankmix.data.source import Profile, Source, Summary
from rankmix.data.tally import Tally
from rankmix.errors import RankmixError, cure

#: Pieces that an executor is handed at a time: of files, and of a query, which carry their rows.
FILE_PIECES_AHEAD, QUERY_PIECES_AHEAD = 1024, 4


def scan(
    source: pl.LazyFrame | str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    column: str | None = None,
    *,
    a: str | None = None,
    b: str | None = None,
    winner: str | None = None,
    scores: Sequence[str] | None = None,
    executor: Any = None,
    items: Iterable[Label] | None = None,
    n_items: int | None = None,
    voter: str | None = None,
    weight: str | None = None,
    task: str | Sequence[str] | None = None,
    time: str | None = None,
    features: Features = None,
    unlisted: Unlisted | None = None,
    batch_size: int | None = None,
    progress: bool | running.Callback = False,
) -> Scan:
    """Open rankings that are larger than memory. Nothing is read until a result needs it.

    `rate`, `pairwise`, `borda`, `kemeny`, and the Mallows, concentric and Plackett-Luce fits take a
    scan wherever they take `Rankings`. To score each row, use the ``pl.col(...).ranking``
    expressions.

    Parameters
    ----------
    source : LazyFrame, path, glob, directory, or a list of paths and globs
        Files are Parquet, Arrow IPC or JSON Lines. Folders such as ``year=2024`` are columns of
        text. A query must give the same rows on each run.
    column : str, optional
        The column of lists, best first, where there are several. Beside one named ``ranking``, the
        columns that `Rankings.to_polars` writes mean what it means by them.
    a, b, winner, scores : optional
        In place of lists, the columns of contests, as in `Rankings.from_pairs`.
    executor : concurrent.futures.Executor or Dask client, optional
        Its workers read the files themselves. The result has the same bits with or without it.
    items, n_items, voter, weight, task, time, features, unlisted
        As in `Rankings`, with columns given by name.
    batch_size : int, optional
        Rows in memory at a time, on each worker. By default they hold a few million items.
    progress : bool or callable
        True shows a bar for each pass. A callable gets the rows done in this pass, and all the
        rows (None while that is not known).

    Examples
    --------
    >>> import rankmix as rx
    >>> query = pl.LazyFrame({"r": [["a", "b"], ["b"], ["b", "c"]]})
    >>> rx.borda(scan(query, "r", batch_size=2)).ordering
    ['b', 'a', 'c']
    """
    table = source if isinstance(source, pl.LazyFrame) else frames.to_polars(source)
    if isinstance(table, pl.LazyFrame | pl.DataFrame):
        sources = [Piece(table.lazy())]
    else:
        sources = [Piece(path, file) for file, path in enumerate(find_files(source))]
    for name, given in (("weight", weight), ("voter", voter), ("time", time)):
        if not isinstance(given, str | None):
            raise RankmixError(f"{name} is {given!r:.80}; for a scan, give the name of a column")
    contest = {"a": a, "b": b, "winner": winner, "scores": scores}
    is_contests = any(name is not None for name in contest.values())
    if is_contests and (a is None or b is None or column is not None or unlisted == "below"):
        raise RankmixError(cure("contests need both {a} and {b}, and no {column} or {unlisted}"))
    if not (isinstance(progress, bool) or callable(progress)):
        raise RankmixError(f"progress is {progress!r:.80}; give True, False or a function")
    if unlisted is not None:
        checks.choice(unlisted, "unlisted", ("below", "unseen"))
    options = replace(Options.among(locals()), items=Options(items).declared, n_items=None)
    return Scan(
        sources,
        Reading(options, column, contest if is_contests else None),
        None if n_items is None else checks.integer(n_items, "n_items", 1, checks.MAX_ITEMS),
        None if batch_size is None else checks.integer(batch_size, "batch_size", 1, 2**31),
        running.as_executor(executor),
        progress,
    )


class Batching(NamedTuple):
    """How a scan is cut. It depends on the data and `batch_size` alone, and so do the sums."""

    pieces: list[Piece]
    batch_size: int
    sample_size: int
    rows: int | None


class Scan(Source):
    """Rankings on disk, made by `scan`. A pickled one leaves its executor and progress behind.

    Attributes
    ----------
    passes : int
        How many times the data has been read. The first pass finds the items, the pair counts and
        a sample, and keeps them.
    """

    def __init__(
        self,
        sources: list[Piece],
        reading: Reading,
        n_items: int | None,
        batch_size: int | None,
        executor: Any,
        progress: bool | running.Callback,
    ) -> None:
        self._sources, self._reading, self._n_items = sources, reading, n_items
        self._batch_size, self._executor, self._progress = batch_size, executor, progress
        self._is_query = isinstance(sources[0].source, pl.LazyFrame)
        self.passes = 0

    @cached_property
    def _plan(self) -> Batching:
        sources = [source for source in map(Piece.counted, self._sources) if source.rows != 0]
        if not sources:
            raise RankmixError(construct.NO_ROWS)
        fitting = BATCH_CELLS / sources[0].mean_length(self._reading)
        # A power of two, as the row groups that Parquet writers make often are.
        natural = min(BATCH_ROWS, 1 << max(0, int(fitting).bit_length() - 1))
        # polars keeps several of a query's batches ready, so those are smaller.
        size = self._batch_size or (max(natural // 4, 1) if self._is_query else natural)
        pieces = [piece for source in sources for piece in source.cut(size)]
        is_counted = all(piece.rows is not None for piece in pieces)
        rows = sum(piece.rows or 0 for piece in pieces) if is_counted else None
        return Batching(pieces, size, max(natural // 4, 256), rows)

    def _tasks(self, reading: Reading) -> Iterator[Piece]:
        """Yield what workers are given. A query is run here, since it cannot be cut beforehand."""
        for piece in self._plan.pieces:
            if self._is_query:
                batches = piece.batches(reading, self._plan.batch_size)
                yield from (replace(part, source=batch) for part, batch in batches)
            else:
                yield piece

    def _pass(
        self,
        summarise: Callable[[construct.Parts, Piece], Summary],
        reading: Reading,
        rows: int | None,
    ) -> Summary:
        """Add up `summarise` over all the batches, which have `rows` rows if that is known."""
        work = partial(_summarise_piece, summarise, reading, self._plan.batch_size)
        ahead = QUERY_PIECES_AHEAD if self._is_query else FILE_PIECES_AHEAD
        self.passes += 1
        total: Summary | None = None
        done = 0
        with (
            running.reporter(self._progress, f"Pass {self.passes}") as report,
            closing(running.in_order(work, self._tasks(reading), self._executor, ahead)) as results,
        ):
            report(done, rows)
            for summary, count in results:
                total, done = _plus(total, summary), done + count
                report(done, rows)
            if rows is None:
                report(done, done)
        if rows is not None and done != rows:
            raise RankmixError(
                f"the data had {rows:,} rows, and has {done:,} in this pass; a scan needs the "
                "same rows each time, so write them to a file first"
            )
        if total is None:
            raise RankmixError(construct.NO_ROWS)
        return total

    @cached_property
    def _first_pass(self) -> tuple[Survey, tuple[str, ...]]:
        plan = self._plan
        of_batch = partial(Survey.of, sample_size=plan.sample_size, total_rows=plan.rows)
        survey = self._pass(of_batch, self._reading, plan.rows)
        # One empty row stands for the data in the constructors' checks and padding of the items.
        cells = flat.Cells(survey.items, np.empty(0, np.uint32), np.zeros(1, np.uint32))
        weight = [float(survey.profile.total_weight > 0)]
        options = Options(n_items=self._n_items, weight=weight)
        checked = Rankings._from_parts(construct.finish(cells, None, options))
        return survey.over(checked._items), checked._notes + survey.notes

    @property
    def _survey(self) -> Survey:
        return self._first_pass[0]

    @property
    def _notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._first_pass[1]

    @property
    def _items(self) -> Items:  # type: ignore[override]
        return self._survey.items

    @property
    def _profile(self) -> Profile:
        return self._survey.profile

    @cached_property
    def _pairs(self) -> _core.PairCounts:
        pairs = self._survey.pairs
        return self._fold(_core.pair_counts) if pairs is None else pairs

    @cached_property
    def _tally(self) -> Tally:
        pairs = self._survey.pairs
        return self._fold(Tally.of) if pairs is None else Tally(pairs.named(), pairs.net_wins())

    @cached_property
    def _sample(self) -> Rankings:
        return self._to_scale(self._survey.sample)

    @cached_property
    def _sample_with_ids(self) -> Rankings:
        """The same rows with their voters and tasks, which take a pass if any of those repeats."""
        if not (self._ids("voter")[1] or self._ids("task")[1] or self._has("time")):
            return self._sample
        of_batch = partial(Reservoir.of, size=self._plan.sample_size, total_rows=self._plan.rows)
        return self._to_scale(self._pass(of_batch, self._coded(has_ids=True), len(self)))

    def _merged(self) -> Source:
        unused = tuple(unit for unit in ("voter", "task") if not self._ids(unit)[1])
        try:
            core, facts = self._fold_rows(partial(MergedRows.of, unused)).whole()
        except TooVariedError:
            return self
        return Rankings._wrap(core, self._items, facts, self._notes)

    def _to_scale(self, drawn: Reservoir) -> Rankings:
        sample = drawn.rankings(self._items)
        if len(sample) == len(self):
            return sample
        scale = self._profile.total_weight / sample._core.total_weight
        return sample._weighted(sample.weights * scale)

    def _subsample(self, rows: int, seed: int) -> Rankings:
        return self._sample._subsample(rows, seed)

    def _fold(self, summarise: Callable[[_core.Rankings], Summary]) -> Summary:
        return self._pass(partial(_of_core, summarise), self._coded(has_ids=False), len(self))

    def _fold_rows(self, summarise: Callable[[Rankings], Summary]) -> Summary:
        return self._pass(partial(_of_rows, summarise), self._coded(has_ids=True), len(self))

    def _fold_drawn(self, summarise: Callable[[Rankings, Floats], Summary]) -> Summary:
        """Fold batches with their ids, and with a uniform number for each row."""
        return self._pass(partial(_of_drawn, summarise), self._coded(has_ids=True), len(self))

    def _coded(self, *, has_ids: bool) -> Reading:
        """Return the reading that codes every batch by all the items."""
        options = replace(self._reading.options, items=self._items)
        return replace(self._reading, options=options, has_ids=has_ids)

    def _has(self, role: str) -> bool:
        """Say whether the rows have a voter, a task or a time."""
        reading, first = self._coded(has_ids=True), self._plan.pieces[0]
        with first.named_in_errors():
            columns = reading.select(first.query()).collect_schema().names()
        return getattr(reading.options, role) is not None or role in columns

    @cached_property
    def _sketches(self) -> IdSketches:
        if not (self._has("voter") or self._has("task")):
            return IdSketches(IdSketch.of(None), IdSketch.of(None))
        return self._fold_rows(IdSketches.of)

    def _ids(self, unit: Literal["voter", "task"]) -> tuple[int, bool]:
        sketch = self._sketches.voters if unit == "voter" else self._sketches.tasks
        return len(sketch.hashes), sketch.repeats

    def _who(self) -> str:
        if self._reading.options.voter is None or self._is_contests():
            return super()._who()
        return counted(self._profile.total_weight, "ranking")

    def __len__(self) -> int:
        return self._profile.rows

    @property
    def unlisted(self) -> Unlisted:
        """What leaving an item out means: ``"below"`` the listed ones, or ``"unseen"``."""
        return "unseen" if self._survey.unseen else "below"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_executor": None, "_progress": False}

    def __repr__(self) -> str:
        first, others = self._sources[0].name, len(self._sources) - 1
        state = self.describe() if "_first_pass" in vars(self) else "not read yet"
        more = f" and {others:,} more" if others else ""
        return f"<Scan of {first}{more}: {state}>"


def _summarise_piece(
    summarise: Callable[[construct.Parts, Piece], Summary],
    reading: Reading,
    size: int,
    piece: Piece,
) -> tuple[Summary | None, int]:
    """Read a piece, on a worker; return its summary and its number of rows."""
    total: Summary | None = None
    rows = 0
    for part, batch in piece.batches(reading, size):
        with part.named_in_errors():
            summary = summarise(reading.parse(batch), part)
        total, rows = _plus(total, summary), rows + batch.height
    return total, rows


def _of_core(
    summarise: Callable[[_core.Rankings], Summary], batch: construct.Parts, _: Piece
) -> Summary:
    return summarise(batch.core)


def _of_rows(summarise: Callable[[Rankings], Summary], batch: construct.Parts, _: Piece) -> Summary:
    return summarise(Rankings._wrap(*batch))


def _of_drawn(
    summarise: Callable[[Rankings, Floats], Summary], batch: construct.Parts, piece: Piece
) -> Summary:
    return summarise(Rankings._wrap(*batch), piece.draws(len(batch.core)))


def _plus(a: Summary | None, b: Summary | None) -> Summary | None:
    return b if a is None else a if b is None else a + b

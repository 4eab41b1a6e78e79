"""From a frame of tasks, voters and rankings to a `Panel`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.progress import Bar
from rankmix._base.text import counted
from rankmix._base.types import Codes, Unlisted
from rankmix.data import frames
from rankmix.data.grouped import Grouped, id_column
from rankmix.data.items import MISSING
from rankmix.data.nouns import Nouns
from rankmix.data.rankings import Rankings
from rankmix.data.rows import Grouping
from rankmix.errors import RankmixError, RowError, cure, either, warn
from rankmix.models.judges.gold import Gold
from rankmix.models.judges.judgements import Judgements, task_items
from rankmix.models.judges.panel.estimate import estimate
from rankmix.models.judges.panel.ratings import Orders, Reliabilities, held_to
from rankmix.models.judges.panel.result import Panel
from rankmix.models.judges.panel.sizes import top_k_sizes

#: A sweep of a task's chain takes time and memory in the square of this.
MAX_TASK_ITEMS = 5000
MAX_EXACT_ITEMS = 16


def fit_panel(
    frame: Any,
    *,
    task: str | Sequence[str] = "task",
    voter: str = "voter",
    ranking: str = "ranking",
    n_items: int | str | None = None,
    unlisted: Unlisted | None = None,
    level: float = 0.95,
    exact_items: int = 12,
    seed: int = 0,
    gold: Any = None,
    progress: Callable[[int, int], object] | None = None,
) -> Panel:
    """Estimate each voter's reliability, and each task's true order, from many small tasks.

    Each task has its own items and an unknown order, and each voter ranks by a Mallows model
    about that order, with one θ in all their tasks. No task needs a known answer.

    Parameters
    ----------
    frame : Rankings with voters and tasks, or a polars, pandas or Arrow table
        A row for each task and voter.
    task, voter : str
        The columns of ids. Several columns may name a task; ``task`` is then a struct of them.
    ranking : str
        A column of lists, best first: complete, top-k, or with ties as in `Rankings.from_lists`.
    n_items : int or column name, optional
        How many items each task has, where top-k lists leave some that nobody names. By default
        a task's items are those that its voters list; or for top-k lists, as many as their overlap
        shows that there must be.
    unlisted : {"below", "unseen"}
        An item that a row leaves out is below all that it lists (the default), or was not shown.
    level : float
        The coverage of the intervals.
    exact_items : int
        Tasks of up to this many items, at most 16, are computed exactly, and the rest by MCMC.
    seed : int
        For MCMC.
    gold : Rankings with tasks, or a table with the `task` and `ranking` columns, optional
        Answers that are known to be right. The result obeys them, and they rate the voters where
        agreement misleads.
    progress : callable, optional
        Called now and then with the work done and its total.

    Examples
    --------
    >>> good, bad = ["x", "y", "z"], ["z", "y", "x"]
    >>> rows = [(t, v, bad if v == "d" else good) for t in range(9) for v in "abcd"]
    >>> frame = pl.DataFrame(rows, ["prompt", "judge", "answers"], orient="row")
    >>> panel = fit_panel(frame, task="prompt", voter="judge", ranking="answers")
    >>> panel.voters.filter("worse_than_chance")["voter"].to_list()
    ['d']
    >>> panel.tasks["consensus"].to_list()[0]
    ['x', 'y', 'z']
    """
    level = checks.number(level, "level", 0.5, 0.999999)
    exact_items = max(1, checks.integer(exact_items, "exact_items", 0, MAX_EXACT_ITEMS))
    nouns = frame._nouns if isinstance(frame, Rankings) else Nouns.headed(voter=voter, task=task)
    frame, bar = _table(frame), Bar(progress)
    ids = id_column(frame, voter, "voter")
    groups = Grouped(frame, task, "task", ranking, None, unlisted)
    tasks = groups.keys.to_series() if groups.keys.width == 1 else groups.keys.to_struct()
    by_voter, by_task = Grouping.of(ids), Grouping.of_runs(groups.rows, groups.sizes)
    voters, task_of = by_voter.index.astype(np.uint32), by_task.index.astype(np.uint32)
    _check_one_ranking_each(ids, voters, tasks, task_of)
    sizes = _task_sizes(frame, n_items, groups, task_of)
    if n_items is None and not groups.unseen:
        sizes = np.minimum(top_k_sizes(groups, voters), MAX_TASK_ITEMS).astype(np.uint32)
    is_exact = sizes <= exact_items
    core = _core.PanelLikelihood(groups.core, voters, sizes, exact_items, checks.seed(seed))
    judgements, cell_of = _judgements(groups, tasks, voters, sizes)
    known = None if gold is None else Gold(_gold(gold, task, ranking, groups), judgements)
    found = estimate(
        core, max(1.0, float(sizes.mean())), bar.part(0, 60), is_exact=bool(is_exact.all())
    )
    rated = Reliabilities.of(core, found, level, judgements, bar.part(60, 70))
    bar(0.7)
    if known is None:
        orders, check = Orders.of(core, rated, cell_of, judgements), None
    else:
        rated, orders, check = held_to(known, core, rated, cell_of, level)
    bar(1)
    names = ids.gather(by_voter.firsts)
    voter_table = {
        "voter": names,
        "theta": rated.thetas,
        "theta_low": rated.low,
        "theta_high": rated.high,
        "n_tasks": np.bincount(by_voter.index),
        "worse_than_chance": rated.high < 0,
    }
    task_table = {
        "task": tasks,
        "consensus": groups.orderings(cell_of[orders.items]),
        "expected_distance": orders.errors,
        "n_voters": groups.sizes.astype(np.int64),
        "exact": is_exact,
    }
    notes = [] if rated.is_agreed else [Note("no-consensus")]
    notes += [] if check is None else check._notes()
    notes += _notes(core, groups, int((~is_exact).sum()))
    if n_items is None and (sizes > groups.n_items).any():
        notes.append(Note("task-size-inferred", size=int(np.median(sizes))))
    if len(pairs := rated.exchangeable):
        first, second = names.gather(pairs[0])
        notes.append(Note("exchangeable-voters", first=first, second=second, pairs=len(pairs)))
    if not (converged := found.converged or not rated.is_agreed):
        notes.insert(0, Note("not-converged"))
        warn(notes[0])
    tables = pl.DataFrame(voter_table), pl.DataFrame(task_table)
    return Panel(
        *tables, rated.typical, level, converged, tuple(notes), rated.is_agreed, check, nouns
    )


def _table(data: Any) -> pl.DataFrame:
    if not isinstance(data, Rankings):
        return frames.to_frame(data)
    if data.tasks is None or data._voters is None:
        raise RankmixError(
            cure("a panel needs each row's ids; read the data with {task} and {voter}")
        )
    return data.to_polars().drop("never_listed", "features", "traits", strict=False)


def _judgements(
    groups: Grouped, tasks: pl.Series, voters: Codes, sizes: Codes
) -> tuple[Judgements, Codes]:
    """Return the rows as other models of judges take them, and a cell for each item's label."""
    lists, cells = groups.core.lists(sizes)
    order = np.argsort(voters[groups.rows], kind="stable")
    lists, voters = lists.take(order), voters[groups.rows[order]]
    items = task_items(tasks, sizes, groups._labels.gather(pl.Series(cells).replace(MISSING, None)))
    counts = np.ones(int(voters[-1]) + 1)
    return Judgements(lists, voters, counts, items, sizes), cells


def _gold(gold: Any, task: str | Sequence[str], ranking: str, groups: Grouped) -> Rankings:
    """Accept known answers as rankings with tasks, or in the columns that the data has."""
    if isinstance(gold, Rankings):
        return gold
    unlisted: Unlisted | None = "unseen" if groups.unseen else None
    return Rankings.from_lists(frames.to_frame(gold), ranking, task=task, unlisted=unlisted)


def _check_one_ranking_each(
    ids: pl.Series, voters: Codes, tasks: pl.Series, task_of: Codes
) -> None:
    pairs = task_of.astype(np.uint64) << np.uint64(32) | voters
    repeats = (~pl.Series(pairs).is_first_distinct()).arg_true()
    if len(repeats):
        row, later = repeats[0], len(repeats) - 1
        more = f", and likewise for {counted(later, 'later row')}" if later else ""
        raise RowError(
            row,
            f"has voter {ids[row]!r} rank task {tasks[int(task_of[row])]!r} twice (also in row "
            f"{np.argmax(pairs == pairs[row])}); keep one of the two{more}. To count them all, "
            "use "
            + either("fit_crowd with per_task=True", "rankmix crowd --per-task", per_task=True),
        )


def _task_sizes(frame: pl.DataFrame, n_items: object, groups: Grouped, task_of: Codes) -> Codes:
    """Return each task's number of items, with those that nobody lists."""
    sizes = groups.n_items.astype(np.float64)
    if isinstance(n_items, str):
        column = frames.column(frame, n_items, "n_items")
        given = frames.numbers(column, lambda value: f"has {value!r} items; give a whole number")
        sizes = given[groups.first_rows]
        if len(bad := np.flatnonzero((given != sizes[task_of]) | (given != np.floor(given)))):
            raise RowError(
                int(bad[0]),
                f"has {column[int(bad[0])]!r} in column {n_items!r}; give all the rows of a task "
                "the same whole number",
            )
    elif n_items is not None:
        sizes.fill(checks.integer(n_items, "n_items", 1, MAX_TASK_ITEMS))
    if len(bad := np.flatnonzero(sizes < groups.n_items)):
        raise RowError(
            int(groups.first_rows[bad[0]]),
            f"starts a task whose voters list {groups.n_items[bad[0]]:,} different items, but "
            f"n_items is {sizes[bad[0]]:g}; give at least that, or leave n_items out",
        )
    if sizes.max() > MAX_TASK_ITEMS:
        raise RowError(
            int(groups.first_rows[sizes.argmax()]),
            f"starts a task of {sizes.max():,.0f} items, and the limit is {MAX_TASK_ITEMS:,}; "
            "shorten its lists with list.head, or use consensus_by",
        )
    return sizes.astype(np.uint32)


def _notes(core: _core.PanelLikelihood, groups: Grouped, sampled: int) -> Iterator[Note]:
    if sampled:
        yield Note("sampled-tasks", count=sampled)
    if alone := int((core.shared_tasks() == 0).sum()):
        yield Note("lone-voters", count=alone)
    if (groups.weights != 1).any():
        yield Note("weights-unused")

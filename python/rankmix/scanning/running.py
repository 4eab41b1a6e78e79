"""Running a pass: here or on an executor, in a fixed order, with its progress shown."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from rankmix.errors import RankmixError, warn

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Called with the rows done in this pass, and all the rows if that is known.
Callback: TypeAlias = Callable[[int, int | None], object]


def as_executor(executor: Any) -> Executor | None:
    """Accept an executor or a Dask client."""
    if executor is None:
        return None
    if hasattr(executor, "get_executor"):
        # Dask would otherwise hash each task, and take one on a changed file for a repeat.
        executor = executor.get_executor(pure=False)
    if isinstance(executor, type) or not callable(getattr(executor, "submit", None)):
        raise RankmixError(
            f"executor is {executor!r:.80}; give a concurrent.futures.Executor or a Dask client"
        )
    context = getattr(executor, "_mp_context", None)
    if context is not None and context.get_start_method() == "fork":
        warn(
            "polars can hang in a forked process, so this scan runs without the executor; make "
            'the pool with mp_context=multiprocessing.get_context("spawn")'
        )
        return None
    accepted: Executor = executor
    return accepted


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], executor: Executor | None, ahead: int
) -> Generator[Result]:
    """Yield each task's result in turn, with at most `ahead` tasks handed out at a time."""
    if executor is None:
        yield from map(work, tasks)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(work, task))
            while pending and (len(pending) >= ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def reporter(progress: bool | Callback, title: str) -> Iterator[Callback]:
    """Give the function to call as a pass goes on."""
    if progress is not True:
        yield progress or (lambda _done, _total: None)
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn("{task.completed:,.0f} rows"))
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

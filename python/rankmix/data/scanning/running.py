"""Running a pass: here or on an executor, in a fixed order, with its progress shown."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from rankmix._base.waiting import result_of
from rankmix.errors import RankmixError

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
    accepted: Executor = executor
    return accepted


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], executor: Executor | None, ahead: int
) -> Generator[Result]:
    """Yield each task's result in turn, with at most `ahead` tasks handed out at a time."""
    if executor is None:
        yield from map(work, tasks)
        return
    pending: deque[Future[Any]] = deque()
    try:
        for task in tasks:
            pending.append(_submit(executor, work, task))
            while pending and (len(pending) >= ahead or pending[0].done()):
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def _submit(executor: Executor, work: Callable[[Task], object], task: Task) -> Future[Any]:
    context = getattr(executor, "_mp_context", None)
    if context is None or context.get_start_method() != "fork":
        return executor.submit(work, task)
    from rankmix.data.scanning import relay

    return executor.submit(relay.call, pickle.dumps(partial(work, task)))


def _result(future: Future[Result | Exception]) -> Result:
    """Wait for a result. An exception that was relayed comes as one."""
    result = result_of(future)
    if isinstance(result, Exception):
        raise result
    return result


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

"""Putting pairs to a judge, several at once, so that no verdict that was paid for is lost."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from typing import Any

from rankmix._base.caching import cached_property
from rankmix._base.waiting import result_of
from rankmix.analysis.collecting.journal import Judgement
from rankmix.data.items import Items, kind_of
from rankmix.errors import RankmixError


class Asker(ExitStack):
    """Hands each verdict to `keep` before its worker asks again. Leaving waits for those due."""

    def __init__(
        self,
        judge: Callable[[Any, Any], Any],
        items: Items,
        workers: int,
        keep: Callable[[Judgement], None],
    ) -> None:
        super().__init__()
        self._judge, self._labels, self._keep = judge, items.labels(), keep
        self._lock, self._has_failed = threading.Lock(), threading.Event()
        self._loops = self.enter_context(ExitStack())
        self._pool = self.enter_context(ThreadPoolExecutor(workers)) if workers > 1 else None
        self.callback(self._has_failed.set)

    def ask(self, pairs: Sequence[tuple[int, int]], after_each: Callable[[], object]) -> None:
        """Get a verdict on each pair. One worker is this thread itself."""
        if self._pool is None:
            for pair in pairs:
                self._ask(*pair)
                after_each()
            return
        calls = [self._pool.submit(copy_context().run, self._ask, a, b) for a, b in pairs]
        for call in calls:
            result_of(call)
            after_each()

    def _ask(self, a: int, b: int) -> None:
        if self._has_failed.is_set():
            return
        try:
            answer = self._judge(self._labels[a], self._labels[b])
            if inspect.isawaitable(answer):
                answer = self._awaited(answer)
            verdict = Judgement(a, b, self._winner(a, b, answer))
            with self._lock:
                self._keep(verdict)
        except BaseException:
            self._has_failed.set()
            raise

    def _winner(self, a: int, b: int, answer: object) -> int:
        for code in (a, b):
            if kind_of(answer) and answer == self._labels[code]:
                return code
        if answer is None or (isinstance(answer, str) and answer == "tie"):
            return -1
        raise RankmixError(
            f"the judge was given {self._labels[a]!r:.80} and {self._labels[b]!r:.80}, and "
            f"answered {answer!r:.80}; have it return one of the two, or None for a tie"
        )

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        """One loop for all the calls. It has its own thread, since a notebook's is running."""
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        self._loops.callback(loop.close)
        self._loops.callback(thread.join)
        self._loops.callback(loop.call_soon_threadsafe, loop.stop)
        return loop

    def _awaited(self, pending: Awaitable[object]) -> object:
        async def outcome() -> tuple[object, BaseException | None]:
            try:
                return await pending, None
            except (KeyboardInterrupt, SystemExit) as error:  # These would stop the loop.
                return None, error

        with self._lock:
            loop = self._loop
        answer, error = result_of(asyncio.run_coroutine_threadsafe(outcome(), loop))
        if error is not None:
            raise error
        return answer

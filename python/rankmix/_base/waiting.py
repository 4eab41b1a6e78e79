"""Waiting for other threads in a way that Ctrl-C can end."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")


def result_of(future: Future[Result]) -> Result:
    """Wait in short spells, since under polars' handler of Ctrl-C an untimed wait sleeps on."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(0.05)
    return future.result()


def aside(work: Callable[[], Result]) -> Result:
    """Wait for a library call that never looks for Ctrl-C. If that comes, it runs on unheeded."""
    future = Future[Result]()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return result_of(future)

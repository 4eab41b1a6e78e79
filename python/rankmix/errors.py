"""What rankmix raises and warns with."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path


class RankmixError(ValueError):
    """Bad input, or a request past a limit. The message names the cause and the cure."""


class RowError(RankmixError):
    """A fault in one row.

    Attributes
    ----------
    row : int
        The row's index, from 0. A reader turns it into a line of its file.
    problem : str
        The rest of the message, such as ``"lists 'tea' twice; keep one of the two"``.
    """

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem

    def __str__(self) -> str:
        return f"row {self.row} {self.problem}"


class RankmixWarning(UserWarning):
    """A result that may not be what it seems: unconverged, approximate, or from doubtful data."""


_is_quiet = ContextVar("is_quiet", default=False)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence `warn` on this thread alone, for inner fits that the caller judges itself."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def warn(message: str) -> None:
    """Issue a `RankmixWarning` that points at the user's line, however deep the call."""
    if _is_quiet.get():
        return
    package, frame, level = str(Path(__file__).parent), inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RankmixWarning, stacklevel=level)


def some(values: Sequence[object], limit: int = 5) -> str:
    """Quote the first few values for a message, and count the rest."""
    shown = ", ".join(map(repr, values[:limit]))
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"

"""What rankmix raises and warns with, and the cures that its messages offer."""

from __future__ import annotations

import inspect
import shlex
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple, Self


class Cure(NamedTuple):
    """One thing to do, as Python and as the command spell it, with the options that it sets."""

    python: str
    shell: str
    options: Mapping[str, Any]


class Message(str):
    """Text with cures in it. As a string it is for Python, and `for_shell` gives the command's.

    ``+`` and `join` keep the cures. An f-string does not.
    """

    parts: tuple[str | Cure, ...]

    def __new__(cls, *parts: str | Cure) -> Self:
        """Lay text, cures and other messages end to end."""
        flat = tuple(piece for part in parts for piece in getattr(part, "parts", [part]))
        self = super().__new__(cls, "".join(getattr(part, "python", part) for part in flat))
        self.parts = flat
        return self

    def __add__(self, other: str) -> Message:
        return Message(self, other)

    def __radd__(self, other: str) -> Message:
        return Message(other, self)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.parts

    def join(self, texts: Iterable[str], /) -> Message:
        """Put this between the texts."""
        return Message(*[part for text in texts for part in (self, text)][1:])

    def map(self, change: Callable[[str], str]) -> Message:
        """Change the text around the cures."""
        return Message(*(part if isinstance(part, Cure) else change(part) for part in self.parts))


def cure(template: str, /, **values: object) -> Message:
    """Name options in a literal `template`. A field without a value names the bare option.

    Examples
    --------
    >>> advice = cure("pass {layout}, or set {n_items}", layout="ranks")
    >>> print(advice, for_shell(advice), sep=" / ")
    pass layout='ranks', or set n_items= / pass --layout ranks, or set --n-items
    """
    parts: list[str | Cure] = []
    for text, name, _, _ in Formatter().parse(template):
        parts += [text] if name is None else [text, _option(name, values.get(name))]
    return Message(*parts)


def _option(name: str, value: object) -> Cure:
    flag = name.replace("_", "-")
    if value is None:
        return Cure(f"{name}=", f"--{flag}", {})
    if isinstance(value, bool):
        shell = f"--{flag}" if value else f"--no-{flag}"
    elif isinstance(value, list | tuple):
        # A flag's list is a line of CSV.
        cells = [str(cell).replace('"', '""') for cell in value]
        line = ",".join(f'"{c}"' if c != c.strip() or {",", '"'} & set(c) else c for c in cells)
        shell = f"--{flag} {shlex.quote(line)}"
    else:
        shell = f"--{flag} {shlex.quote(str(value))}"
    return Cure(f"{name}={value!r}", shell, {name: value})


def either(python: str, shell: str, **options: object) -> Message:
    """Offer a cure that Python and the command word differently."""
    return Message(Cure(python, shell, options))


#: How the running command words a cure, whose flags it may lack.
wording_of_cures: ContextVar[Callable[[Cure], str]] = ContextVar(
    "wording_of_cures", default=lambda cure: cure.shell
)


def for_shell(text: str) -> str:
    """Spell a message's cures as the command's flags. Any other text stays as it is."""
    word = wording_of_cures.get()
    return "".join(word(part) if isinstance(part, Cure) else part for part in Message(text).parts)


#: Whether a page that is being written was asked for by the command.
is_for_shell = ContextVar("is_for_shell", default=False)


def for_reader(text: str) -> str:
    """Spell a message's cures as flags or as keywords, for whoever asked for the page."""
    return for_shell(text) if is_for_shell.get() else text


class RankmixError(ValueError):
    """Bad input, or a request past a limit. The message names the cause and the cure."""

    @property
    def message(self) -> Message:
        """The text, with its cures."""
        return Message(*(part if isinstance(part, str) else str(part) for part in self.args))

    @property
    def cures(self) -> list[Mapping[str, Any]]:
        """The options that the message proposes, in its order, such as ``{"layout": "ranks"}``."""
        return [p.options for p in self.message.parts if isinstance(p, Cure) and p.options]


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

    @property
    def message(self) -> Message:
        """The text, with its cures."""
        return Message(f"row {self.row} ", self.problem)

    def __str__(self) -> str:
        return str(self.message)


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

"""The three renderings of a finding. A kind registers those in which it has something to say.

Each is given all the findings too, so that an order can be told with its intervals.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, singledispatch
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

import rankmix.present.kinds as kinds
from rankmix._base.text import visible
from rankmix.data.nouns import Nouns
from rankmix.errors import Message, either
from rankmix.present.blocks import Part
from rankmix.present.naming import in_nouns

T = TypeVar("T")


class Closing(str):
    """A line of the summary that comes after the rest, as the method does."""


class Findings(tuple[object, ...]):
    """All that a result found, in the order in which to tell it."""

    def __init__(self, _: Iterable[object]) -> None:
        """Have every kind register its renderings."""
        for module in iter_modules(kinds.__path__):
            import_module(f"{kinds.__name__}.{module.name}")

    def get(self, kind: type[T]) -> T | None:
        """Return the first finding of a kind."""
        return next((finding for finding in self if isinstance(finding, kind)), None)

    @cached_property
    def nouns(self) -> Nouns:
        """The words of the data behind the findings. Saved ratings keep theirs without the data."""
        owners = (owner for finding in self for owner in (finding, getattr(finding, "data", None)))
        return next((owner._nouns for owner in owners if hasattr(owner, "_nouns")), Nouns())


@singledispatch
def lines(finding: object, found: Findings) -> Iterable[str]:
    """Return a finding's lines of the summary. An empty one starts a paragraph."""
    return ()


@singledispatch
def fields(finding: object, found: Findings) -> dict[str, Any]:
    """Return a finding's fields of the JSON."""
    return {}


@singledispatch
def sections(finding: object, found: Findings) -> Iterable[Part]:
    """Return a finding's parts of the report."""
    return ()


def text(findings: Iterable[object]) -> Message:
    """Write the summary. Whatever a label holds, it stays within its line."""
    found = Findings(findings)
    said = [line for finding in found for line in lines(finding, found)]
    said.sort(key=lambda line: isinstance(line, Closing))
    kept = [line for line, before in zip(said, ["", *said], strict=False) if line or before]
    return Message("\n").join(Message(line).map(visible) for line in kept)


def document(findings: Iterable[object]) -> dict[str, Any]:
    """Gather the fields of the JSON."""
    found = Findings(findings)
    return {name: value for finding in found for name, value in fields(finding, found).items()}


def attributes(source: object, *names: str) -> dict[str, Any]:
    """Return attributes as fields of the same names."""
    return {name: getattr(source, name) for name in names}


def noted(notes: Iterable[str], nouns: Nouns) -> list[str]:
    """Return a line of the summary for each note."""
    return ["Note: " + in_nouns(note, nouns) for note in notes]


def more(rest: int, where: str, flag: str = "--out") -> list[str]:
    """Return the line that counts what a table leaves out, and says `where` all of it is."""
    whole = either(f" in {where}", f"; {flag} writes all")
    return [f"  ... and {rest:,} more" + whole] if rest > 0 else []


def interval(level: float) -> str:
    """Write "95% interval"."""
    return f"{100 * level:g}% interval"

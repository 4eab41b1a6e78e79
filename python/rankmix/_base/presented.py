"""The one way up from a result to the layer that words it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any


def present() -> Any:
    """Return `rankmix.present`, which imports every other layer and so loads on first use."""
    from rankmix import present

    return present


class Presented:
    """A result that hands out findings: frozen records, which `rankmix.present` puts in words."""

    def _findings(self) -> Iterable[object]:
        """Yield what was found, in the order in which to tell it. By default, the result itself."""
        yield self

    def summary(self) -> str:
        """Say in plain words what was found."""
        return str(present().text(self._findings()))

    def __str__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return str(present().html(self))


class Reported(Presented):
    """A result with enough to say for a page."""

    def report(self, path: str | os.PathLike[str], *, title: str | None = None) -> None:
        """Write one self-contained HTML page about the result. Needs the ``plot`` extra."""
        present().write_report(self._findings(), path, title)

"""One bar for work of several stages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from rankmix.errors import RankmixError


@dataclass(frozen=True)
class Bar:
    """Tells a user's callback a percentage, which never falls."""

    callback: Callable[[int, int], object] | None
    start: float = 0.0
    end: float = 100.0
    #: The highest percentage so far, which the parts share.
    _told: list[int] = field(default_factory=lambda: [0])

    def __post_init__(self) -> None:
        if self.callback is not None and not callable(self.callback):
            raise RankmixError(
                f"progress is {self.callback!r:.80}; give a function of (done, total)"
            )

    def part(self, start: float, end: float) -> Bar:
        """Return the bar of the work between two percentages of this one's."""
        step = (self.end - self.start) / 100
        return replace(self, start=self.start + start * step, end=self.start + end * step)

    def __call__(self, done: float, total: float = 1.0) -> None:
        """Report how much of this part is done."""
        reached = self.start + (self.end - self.start) * min(done / total, 1.0)
        self._told[0] = max(self._told[0], round(reached))
        if self.callback is not None:
            self.callback(self._told[0], 100)

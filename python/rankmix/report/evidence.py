"""The intervals and the check of fit that a report computes for itself, when they are quick."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError

if TYPE_CHECKING:
    from rankmix import Fit, Model

#: The first of these counts that takes under `SECONDS` is used. The last is the least that can
#: give a 95% interval, or a p-value of 0.05.
BOOTSTRAP_REPLICATES = (200, 100, 40)
CHECK_REPLICATES = (99, 39, 19)
SECONDS = 12.0


@dataclass(frozen=True)
class LeftOut:
    """Stands in for a result that the report lacks. `why` ends a sentence."""

    why: str


class TooSlowError(Exception):
    """Stops a simulation from inside its progress callback. Its argument is seconds a replicate."""


def bootstrap(fit: Fit[Model], given: Any) -> Any:
    """Return the bootstrap that was given, a modest one, or `LeftOut`."""
    return _obtain(fit, "bootstrap", given, BOOTSTRAP_REPLICATES)


def check(fit: Fit[Model], given: Any) -> Any:
    """Return the check of fit that was given, a modest one, or `LeftOut`."""
    return _obtain(fit, "check", given, CHECK_REPLICATES)


def _obtain(fit: Fit[Model], name: str, given: Any, counts: tuple[int, ...]) -> Any:
    if given is False:
        return LeftOut("at the author's request")
    if given is not None:
        if not hasattr(given, "summary"):
            raise RankmixError(f"{name} is {given!r:.80}; give the result of fit.{name}(...)")
        return given
    if not isinstance(fit.data, Rankings):
        return LeftOut("because the data was streamed, and never held in memory")
    pace = 0.0
    for count in counts:
        try:
            if pace * count <= SECONDS:
                return getattr(fit, name)(count, seed=0, progress=_impatient())
        except TooSlowError as error:
            (pace,) = error.args
        except RankmixError as error:
            return LeftOut(f"because {error}")
    return LeftOut(
        f"to save time. To add that, pass --{name} {counts[0]} to the command, or "
        f"{name}=fit.{name}({counts[0]}) to fit.report"
    )


def _impatient() -> Callable[[int, int], None]:
    start = time.monotonic()

    def progress(done: int, total: int) -> None:
        spent = time.monotonic() - start
        # The first replicates bear the cost of imports, so they predict nothing.
        if done < total and spent > SECONDS / 6 and spent * total > 1.25 * SECONDS * done:
            raise TooSlowError(spent / done)

    return progress

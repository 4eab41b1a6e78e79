"""The intervals and the check of fit that a report computes for itself, when they are quick."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

from rankmix import Bootstrap, Fit, FitCheck, Model, Rankings, RankmixError

T = TypeVar("T", Bootstrap, FitCheck)

#: The method of `Fit`, and counts of replicates, of which the first that takes under `SECONDS` is
#: used. The last is the least that can give a 95% interval, or a p-value of 0.05, and so may take
#: `LAST_SECONDS`.
PLANS: dict[type, tuple[str, tuple[int, ...]]] = {
    Bootstrap: ("bootstrap", (200, 100, 40)),
    FitCheck: ("check", (99, 39, 19)),
}
SECONDS, LAST_SECONDS = 12.0, 60.0


@dataclass(frozen=True)
class LeftOut:
    """Stands in for a result that the report lacks. `why` ends a sentence."""

    why: str


class TooSlowError(Exception):
    """Stops a simulation from inside its progress callback. Its argument is seconds a replicate."""


def obtain(fit: Fit[Model], kind: type[T], given: object) -> T | LeftOut:
    """Return the `Bootstrap` or `FitCheck` that was given, a modest one, or why there is none."""
    name, counts = PLANS[kind]
    if given is False:
        return LeftOut("at the author's request")
    if isinstance(given, kind):
        if getattr(given, "model", fit.model) != fit.model:
            raise RankmixError(f"{name} is of another fit; give the result of this fit.{name}(...)")
        return given
    if given is not None:
        raise RankmixError(f"{name} is {given!r:.80}; give the result of fit.{name}(...)")
    if not fit.n_voters:
        return LeftOut("because no voter orders any two items")
    if not isinstance(fit.data, Rankings):
        return LeftOut("because the data was streamed, and never held in memory")
    pace = 0.0
    for count in counts:
        seconds = LAST_SECONDS if count == counts[-1] else SECONDS
        try:
            if pace * count <= seconds:
                return cast("T", getattr(fit, name)(count, seed=0, progress=_impatient(seconds)))
        except TooSlowError as error:
            (pace,) = error.args
        except RankmixError as error:
            return LeftOut(f"because {error}")
    return LeftOut(
        f"to save time. To add that, pass --{name} {counts[0]} to the command, or "
        f"{name}=fit.{name}({counts[0]}) to fit.report"
    )


def _impatient(seconds: float) -> Callable[[int, int], None]:
    start = time.monotonic()

    def progress(done: int, total: int) -> None:
        spent = time.monotonic() - start
        # The first replicates bear the cost of imports, so they predict nothing.
        if done < total and spent > seconds / 6 and spent * total > 1.25 * seconds * done:
            raise TooSlowError(spent / done)

    return progress

"""The intervals and the check of fit that a report computes for itself, when they are quick."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError
from rankmix.fitting.bootstrap import Bootstrap
from rankmix.fitting.check import FitCheck
from rankmix.fitting.draws import Draws
from rankmix.fitting.fit import Fit
from rankmix.present.blocks import Part, Section, Text
from rankmix.present.kinds.comparison import Comparison
from rankmix.present.wording import Findings, sections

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
    """Stands in for a result of some `kind` that the report lacks. `why` ends a sentence."""

    kind: type
    why: str


@sections.register
def _left_out_sections(left: LeftOut, _: Findings) -> list[Part]:
    if left.kind is Bootstrap:
        said = Text(f"The intervals for the places were left out {left.why}.")
        return [Section("order", blocks=[said])]
    said = Text(f"The check of fit was left out {left.why}.")
    return [Section("fit", "This was not checked.", [said])]


class TooSlowError(Exception):
    """Stops a simulation from inside its progress callback. Its argument is seconds a replicate."""


def with_evidence(
    fit: Fit[Any], bootstrap: object, check: object, comparison: object
) -> Iterator[object]:
    """Yield the findings of `Fit.report`: those given, and modest ones for any that are None."""
    if not isinstance(comparison, pl.DataFrame | None):
        raise RankmixError(f"comparison is {comparison!r:.80}; give the result of rx.compare")
    for kind, given, name in ((Draws, bootstrap, "bootstrap"), (FitCheck, check, "check")):
        if given is not None and given is not False:
            kind._require(given, fit, name)
    yield _obtain(fit, FitCheck, check)
    yield from fit._findings()
    yield _obtain(fit, Bootstrap, bootstrap)
    if comparison is not None:
        yield Comparison(comparison, fit.data)


def _obtain(fit: Fit[Any], kind: type, given: object) -> object:
    name, counts = PLANS[kind]
    if given is False:
        return LeftOut(kind, "at the author's request")
    if given is not None:
        return given
    if not fit.n_voters:
        return LeftOut(kind, "because no voter orders any two items")
    if not isinstance(fit.data, Rankings):
        return LeftOut(kind, "because the data was streamed, and never held in memory")
    pace = 0.0
    for count in counts:
        seconds = LAST_SECONDS if count == counts[-1] else SECONDS
        try:
            if pace * count <= seconds:
                return getattr(fit, name)(count, seed=0, progress=_impatient(seconds))
        except TooSlowError as error:
            (pace,) = error.args
        except RankmixError as error:
            return LeftOut(kind, f"because {error}")
    return LeftOut(
        kind,
        f"to save time. To add that, pass --{name} {counts[0]} to the command, or "
        f"{name}=fit.{name}({counts[0]}) to fit.report",
    )


def _impatient(seconds: float) -> Callable[[int, int], None]:
    start = time.monotonic()

    def progress(done: int, total: int) -> None:
        spent = time.monotonic() - start
        # The first replicates bear the cost of imports, so they predict nothing.
        if done < total and spent > seconds / 6 and spent * total > 1.25 * seconds * done:
            raise TooSlowError(spent / done)

    return progress

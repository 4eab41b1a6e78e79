"""The intervals and the check of fit that a report computes for itself, when they are quick."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, either
from rankmix.fitting.bootstrap import Bootstrap
from rankmix.fitting.check import FitCheck
from rankmix.fitting.draws import Draws, is_same_data
from rankmix.fitting.fit import Fit
from rankmix.models.worth.findings import Leaderboard
from rankmix.present.blocks import Part, Section, Text
from rankmix.present.kinds.comparison import Comparison
from rankmix.present.wording import Findings, sections

#: Counts of replicates, of which the first that takes under `SECONDS` is used.
RESAMPLES, SIMULATIONS = (200, 100), (99, 39)
#: Failing those, the intervals come without refits, and the check has the fewest simulations that
#: can give a p-value of 0.05, if they take no longer than `LAST_SECONDS`.
FEWEST_SIMULATIONS = 19
SECONDS, LAST_SECONDS = 1.0, 60.0


@dataclass(frozen=True)
class LeftOut:
    """Stands in for a result of some `kind` that the report lacks. `why` ends a sentence."""

    kind: type
    why: str


@sections.register
def _left_out_sections(left: LeftOut, _: Findings) -> list[Part]:
    if left.kind is Bootstrap:
        said = Text("The intervals for the places were left out " + left.why + ".")
        return [Section("order", blocks=[said])]
    said = Text("The check of fit was left out " + left.why + ".")
    return [Section("fit", "This was not checked.", [said])]


class TooSlowError(Exception):
    """Stops a simulation from inside its progress callback. Its argument is seconds a replicate."""


def with_evidence(
    fit: Fit[Any], bootstrap: object, check: object, comparison: object
) -> Iterator[object]:
    """Yield the findings of `Fit.report`: those given, and modest ones for any that are None."""
    if not isinstance(comparison, pl.DataFrame | None):
        raise RankmixError(f"comparison is {comparison!r:.80}; give the result of rx.compare")
    if comparison is not None:
        _require_same_data(comparison, fit)
    for kind, given, name in ((Draws, bootstrap, "bootstrap"), (FitCheck, check, "check")):
        if given is not None and given is not False:
            kind._require(given, fit, name)
    yield _obtain(fit, FitCheck, check)
    yield from (found := Findings(fit._findings()))
    # A leaderboard has its own ranges, which allow for voters and tasks that resamples may not.
    board = found.get(Leaderboard)
    if bootstrap is not None or board is None or board.ratings["low"].has_nulls():
        yield _obtain(fit, Bootstrap, bootstrap)
    if comparison is not None:
        yield Comparison(comparison, fit.data)


def _require_same_data(comparison: pl.DataFrame, fit: Fit[Any]) -> None:
    """Refuse a comparison of other data. A copy of the table has only its BIC's size to tell."""
    is_same = True
    if (compared := vars(comparison).get("_compared")) is not None:
        is_same = is_same_data(compared, fit.data)
    elif {"bic", "log_likelihood", "n_parameters"} <= set(comparison.columns):
        log_size = (pl.col("bic") + 2 * pl.col("log_likelihood")) / pl.col("n_parameters")
        sizes = comparison.select(log_size.exp()).to_series().drop_nulls().drop_nans()
        low, high = fit.data._profile.voters, max(fit.data._profile.total_weight, 1.0)
        is_same = not len(sizes) or sizes.is_between(0.999 * low, 1.001 * high).any()
    if not is_same:
        raise RankmixError("comparison is of other data; give rx.compare(fit.data)")


def _obtain(fit: Fit[Any], kind: type, given: object) -> object:
    if given is not None:
        return given or LeftOut(kind, "at the author's request")
    if not fit.n_voters:
        return LeftOut(kind, "because no voter orders any two items")
    is_held = isinstance(fit.data, Rankings)
    try:
        if kind is Bootstrap:
            refitted = is_held and quickest(fit.bootstrap, RESAMPLES, SECONDS)
            return refitted or fit.bootstrap(RESAMPLES[0], refit=False)
        if not is_held:
            return LeftOut(kind, "because the data was streamed, and never held in memory")
        check = quickest(fit.check, SIMULATIONS, SECONDS)
        check = check or quickest(fit.check, [FEWEST_SIMULATIONS], LAST_SECONDS)
    except RankmixError as error:
        return LeftOut(kind, "because " + error.message)
    advice = either("check=fit.check(99) to fit.report", "--check 99")
    return check or LeftOut(kind, "to save time. To add that, pass " + advice)


def quickest(simulate: Callable[..., object], counts: Sequence[int], seconds: float) -> object:
    """Return the result of the first count that takes no longer than `seconds`, or None."""
    pace = 0.0
    for count in counts:
        try:
            if pace * count <= seconds:
                return simulate(count, seed=0, progress=_impatient(seconds))
        except TooSlowError as error:
            (pace,) = error.args
    return None


def _impatient(seconds: float) -> Callable[[int, int], None]:
    start = time.monotonic()

    def progress(done: int, total: int) -> None:
        spent = time.monotonic() - start
        # The first replicates bear the cost of imports, so they predict nothing.
        if done < total and spent > seconds / 6 and spent * total > 1.25 * seconds * done:
            raise TooSlowError(spent / done)

    return progress

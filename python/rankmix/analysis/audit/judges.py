"""From judgments to an `Audit`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.types import Floats, Integers
from rankmix.analysis.audit import concord
from rankmix.analysis.audit.jury import FEWEST, recommend
from rankmix.analysis.audit.result import Audit
from rankmix.analysis.audit.shares import Share, values_of
from rankmix.analysis.audit.votes import QUESTION, answers, views_of, votes_of
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure, some
from rankmix.io import opened
from rankmix.models.judges.judgements import Judgements

SHARES = (
    "agreement",
    "accuracy",
    "first_share",
    "flip_rate",
    "longer_share",
    "self_preference",
    "tie_share",
    "missing_share",
)
#: A share's flag, and the side of a half on which it must lie.
FLAGS = (
    ("accuracy", -1, "mostly wrong"),
    ("agreement", -1, "opposes the others"),
    ("first_share", 1, "picks the first"),
    ("first_share", -1, "picks the second"),
    ("longer_share", 1, "picks the longer"),
    ("longer_share", -1, "picks the shorter"),
    ("self_preference", 1, "favours itself"),
)
#: A flag needs this much more than a half, or this much self-preference; and this many tasks.
LEAST_LEAN, LEAST_SELF, FEWEST_UNITS = 0.1, 0.05, 5
#: Only the busiest judges, up to this many, are set against each other or put in a jury.
COMPARED = 500
_ID = re.compile(r"[a-z]?\d+")


def audit(
    data: Any, *, gold: Any = None, gold_judge: Any = None, level: float = 0.95, **options: Any
) -> Audit:
    """Give each judge's accuracy, agreement and habits as plain shares, and say whom to use.

    A ranking of several items counts as its pairs. Intervals take the tasks as independent, or
    without them the rows.

    Parameters
    ----------
    data : path, frame or Rankings
        Judgments with their judges' ids, and their tasks if they have any.
    gold : path, frame or Rankings, optional
        Answers that are known to be right, with the data's tasks and labels.
    gold_judge : str or int, optional
        In place of `gold`, the judge whose verdicts are taken to be right, such as ``"human"``.
    level : float
        The coverage of the intervals.
    **options
        For a path or a frame, those of `read`.

    Examples
    --------
    >>> votes = pl.DataFrame({"task": [1, 2, 1, 2], "judge": ["ann", "ann", "bo", "bo"]})
    >>> votes = votes.with_columns(a=pl.lit("x"), b=pl.lit("y"), winner=pl.Series(list("xxxy")))
    >>> audit(votes, gold=[["x", "y"]]).voters["voter", "accuracy", "first_share"].rows()
    [('ann', 1.0, 1.0), ('bo', 0.5, 0.5)]
    """
    level, rankings = checks.number(level, "level", 0.5, 0.999999), opened(data, **options).data
    if rankings._voters is None:
        raise RankmixError(cure("an audit needs each row's judge; name their column with {voter}"))
    if gold is not None and gold_judge is not None:
        raise RankmixError(cure("give {gold} or {gold_judge}, but not both"))
    rows, by_voter = Judgements.of(rankings, per_task=rankings.tasks is not None)
    names = by_voter.voters.filter(np.diff(rows.voters, prepend=-1) > 0)
    votes = votes_of(rows, by_voter)
    if votes.is_empty():
        raise RankmixError("no row compares any two items; give at least one that does")
    views, n_rows = views_of(votes), rows.per_voter(np.ones(len(rows.voters)))
    if gold is not None:
        truth = answers(opened(gold).data, votes, rows, by_voter)
        votes = votes.join(truth, on=QUESTION, how="left", maintain_order="left")
    elif gold_judge is not None:
        votes = _judged_by(_index(names, gold_judge), votes, views)
    found = {
        name: Share.of(values, len(names), are_rows=len(rows.sizes) == 1, most=_most(name))
        for name, values in values_of(votes, views, _selves(names, rankings)).items()
    }
    found["missing_share"] = _missing(rankings, names, rows)
    busiest = np.sort(np.argsort(-n_rows, kind="stable")[:COMPARED])
    pairs = concord.by_pairs(views, busiest)
    pairs = pairs.with_columns(names.gather(pairs[side]).alias(side) for side in ("voter", "other"))
    if len(rows.sizes) == 1:
        votes = votes.with_columns(unit=pl.struct(QUESTION).rank("dense"))
    chosen = recommend(votes, names, busiest, level) if "truth" in votes.columns else None
    table = _table(names, n_rows, found, level)
    notes = [*_notes(table, rankings)]
    if chosen is None and "truth" in votes.columns:
        notes.append(Note("little-gold", fewest=FEWEST))
    return Audit(table, pairs, concord.alpha(views), chosen, level, tuple(notes), rankings)


def _most(name: str) -> float:
    """Say how many independent votes one may be worth. Half a difference varies less."""
    return 4.0 if name == "self_preference" else 1.0


def _index(names: pl.Series, judge: object) -> int:
    spelt = list(map(str, names))
    if str(judge) not in spelt:
        raise RankmixError(
            cure("{gold_judge} ") + f"is {judge!r}; give one of the judges, such as {some(spelt)}"
        )
    return spelt.index(str(judge))


def _judged_by(judge: int, votes: pl.DataFrame, views: pl.DataFrame) -> pl.DataFrame:
    """Give the other judges' votes the ``truth`` of the questions that one judge decided."""
    decided = views.filter(pl.col("voter") == judge, pl.col("view") != 0)
    truth = decided.select(*QUESTION, truth=pl.col("view").sign())
    votes = votes.join(truth, on=QUESTION, how="left", maintain_order="left")
    return votes.with_columns(pl.when(pl.col("voter") != judge).then("truth").alias("truth"))


def _selves(names: pl.Series, data: Rankings) -> Integers:
    """Return the code of the item that has each judge's name, or -1. A number is no name.

    Letter case and punctuation count only where they alone tell two items apart.
    """
    spelt = [list(map(str, labels)) for labels in (names, data.items)]
    judges, items = ([re.sub(r"[\W_]+", "", name.casefold()) for name in own] for own in spelt)
    # Judges J1 to J9 and wines A1 to J2 are two series of ids, unless they are mostly the same.
    shared = len({*judges} & {*items})
    are_coded = all(
        sum(map(bool, map(_ID.fullmatch, own))) > len(own) / 2 for own in (judges, items)
    )
    if are_coded and 2 * shared <= max(len(judges), len(items)):
        return np.full(len(names), -1)
    counts, exact = Counter(items), {name: code for code, name in enumerate(spelt[1])}
    codes = {key: code for code, key in enumerate(items) if counts[key] == 1}
    found = [
        exact.get(name, codes.get(key, -1)) if len(key) > 1 and not key.isdigit() else -1
        for name, key in zip(spelt[0], judges, strict=True)
    ]
    return np.array(found, np.int64)


def _missing(data: Rankings, names: pl.Series, rows: Judgements) -> Share:
    """Count the rows that are empty, and those that reading left out for want of a verdict."""
    is_empty = rows.lists.lengths() == 0
    given, missing = rows.per_voter(~is_empty), rows.per_voter(is_empty)
    if (silent := data._facts.silent) is not None:
        counts = dict(silent.value_counts().rows())
        missing += [counts.get(name, 0) for name in names]
    total = np.where(given + missing > 0, given + missing, np.nan)
    tasks = total if len(rows.sizes) == 1 else np.minimum(total, len(rows.sizes))
    return Share(missing / total, tasks, tasks)


def _table(names: pl.Series, n_rows: Floats, found: dict[str, Share], level: float) -> pl.DataFrame:
    unknown = Share(*np.full((3, len(names)), np.nan))
    columns: dict[str, Any] = {"voter": names, "n_rows": np.rint(n_rows).astype(np.int64)}
    for name in SHARES:
        share = found.get(name, unknown)
        figures = np.array([share.means, *share.interval(level)])
        figures = 2 * figures - 1 if name == "self_preference" else figures
        columns |= dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))
    flags: list[list[str]] = [[] for _ in names]
    for name, side, flag in FLAGS:
        # Among many judges, some would stand out by chance at the plain level.
        share = found.get(name, unknown)
        least = LEAST_SELF / 2 if name == "self_preference" else LEAST_LEAN
        nearest = share.interval(1 - (1 - level) / len(names))[side < 0]
        is_large = (side * (share.means - 0.5) >= least) & (share.units >= FEWEST_UNITS)
        for voter in np.flatnonzero(is_large & (side * (nearest - 0.5) > 0)):
            flags[voter].append(flag)
    table = pl.DataFrame(columns, nan_to_null=True)
    return table.with_columns(flags=pl.Series(flags, dtype=pl.List(pl.String)))


def _notes(table: pl.DataFrame, data: Rankings) -> Iterator[Note]:
    if table["agreement"].is_null().all():
        yield Note("no-overlap")
    if data.tasks is None and table["flip_rate"].is_not_null().any():
        yield Note("flips-without-tasks")
    if table.height > COMPARED:
        yield Note("busiest-compared", count=COMPARED)
    silent = data._facts.silent
    if silent is not None and (lost := set(silent.drop_nulls()) - set(table["voter"])):
        yield Note("silent-judges", count=len(lost))

"""The steps of a fit of worths: what the data can fix, where to start, and what to doubt."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from rankmix._base.notes import Note
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure, some
from rankmix.models.worth.covariance import FitCovariance
from rankmix.models.worth.design import Design
from rankmix.models.worth.likelihood import NEWTON_WIDTH, Maximum, ascend, rough_estimate, width
from rankmix.models.worth.redundancy import CHECKED_ITEMS, redundancy

#: A fit to many more rows than this starts from a fit to this many.
START_ROWS = 50_000
#: Tie odds are kept as floats.
MAX_LOG_ODDS = 690.0
#: An estimate is running off to infinity if its variance, for one row's worth of data, is this.
INFINITE = 1e10


def estimate(design: Design, penalty: float, seed: int) -> tuple[Maximum, FitCovariance, list[str]]:
    """Return the maximum and its precision, with notes on what the data leaves open."""
    rows = design.rows
    in_full = isinstance(rows, Rankings) and len(rows) <= 4 * START_ROWS
    part = design if in_full else replace(design, source=rows._subsample(START_ROWS, seed))
    _require_estimable(design, part, penalty)
    in_part = design.item_worths and part.links.disconnection(rows)
    gap = in_part and design.links.disconnection(rows)
    if gap and not penalty:
        raise RankmixError(
            f"the likelihood has no single finite maximum, because {gap}; leave those items "
            + cure("out, or give a positive {penalty} such as the default")
        )
    if design.item_worths and not in_part:
        vars(design)["links"] = part.links
    start = design.null_law
    if in_full:
        start = rough_estimate(rows, start, penalty)
    else:
        # A row of the subsample stands for many, so whatever it misses needs holding back.
        is_loose = in_part or design.features
        held = penalty + (rows._profile.total_weight / len(part.source) if is_loose else 0.0)
        near = ascend(
            part.rows, rough_estimate(part.rows, part.null_law, held), held, part.spreads
        ).law
        known = dict(zip(near.tie_sizes, near.log_tie_odds, strict=True))
        log_odds = tuple(map(known.get, start.tie_sizes, start.log_tie_odds))
        start = replace(near, tie_sizes=start.tie_sizes, log_tie_odds=log_odds)
    top = ascend(rows, start, penalty, design.spreads)
    for size, log in zip(top.law.tie_sizes, top.law.log_tie_odds, strict=True):
        if abs(log) > MAX_LOG_ODDS:
            raise RankmixError(
                f"the odds of a tie of {size:,} items are beyond the range of a float; "
                + cure("pass {ties}", ties="unordered")
            )
    notes = [*_gap_notes(design, gap)] if gap else []
    precision = FitCovariance(design, top.law, penalty)
    return top, precision, [*notes, *_loose_notes(precision), *_tie_notes(design)]


def _require_estimable(design: Design, part: Design, penalty: float) -> None:
    """Refuse tie odds and effects that no amount of such data could fix."""
    profile = design.source._profile
    if not penalty and design.ties == "davidson" and not profile.voters and design.counts.all_tied:
        raise RankmixError(
            "every row is one tie, so the odds of a tie are infinite; check the column of "
            + cure("outcomes, or give a positive {penalty} such as the default")
        )
    for name, spread in zip(design.features, design.spreads, strict=True):
        if not spread:
            raise RankmixError(
                f"the feature {name!r} is the same for all the items of each row, so it can have "
                + cure("no effect; leave it out of {effects}")
            )
        if not 1e-100 < spread < 1e100:
            raise RankmixError(f"the feature {name!r} varies by {spread:.3g} in a row; rescale it")
    in_part = design.features and redundancy(part)
    if problem := in_part and (in_part if part is design else redundancy(design)):
        raise RankmixError(problem)


def _gap_notes(design: Design, gap: str) -> Iterator[str]:
    yield Note("worths-not-fixed", gap=gap)
    weak, labels = design.links.weak, design.source._items.labels
    if not design.source._profile.voters or not weak.any():
        return
    is_alone = np.bincount(weak)[weak] == 1
    if is_alone.any():
        yield Note("never-compared", items=labels(np.flatnonzero(is_alone).astype(np.uint32)))
    if (groups := len(np.unique(weak[~is_alone]))) > 1:
        yield Note("unlinked-groups", groups=groups)


def _loose_notes(precision: FitCovariance) -> Iterator[str]:
    """Find tie odds and effects that run off to infinity, but for the penalty or the tolerance."""
    design, law, penalty = precision.design, precision.law, precision.penalty
    n = len(law.log_worth)
    if law.is_plain or n > CHECKED_ITEMS or width(design.source) > NEWTON_WIDTH:
        return
    try:
        variances = precision.inverse.diagonal()[n:]
    except RankmixError:
        variances = np.full(len(law.shared_names), np.inf)
    variances = variances * precision.scales[n:] ** 2
    is_loose = variances > INFINITE / design.source._profile.total_weight
    is_loose |= precision.rests_on_penalty(variances)
    if names := list(compress(law.shared_names, is_loose)):
        cause = "as when a feature or a kind of tie decides every row that it is in"
        if not penalty:
            raise RankmixError(
                f"the likelihood has no finite maximum in {some(names)}, {cause}; "
                + cure("give a positive {penalty} such as the default")
            )
        yield Note("hardly-fixed", names=names, cause=cause)


def _tie_notes(design: Design) -> Iterator[str]:
    if design.ties == "half" and design.source._profile.has_ties:
        yield Note("half-wins")

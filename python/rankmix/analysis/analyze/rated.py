"""The analysis of contests, judges, subsets and tasks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rankmix._base.progress import Bar
from rankmix.analysis.analyze import lists
from rankmix.analysis.analyze.answers import voter_names
from rankmix.analysis.analyze.result import LEVEL, PLACES, Analysis, Method
from rankmix.analysis.audit.judges import audit
from rankmix.analysis.audit.result import AuditedJudges
from rankmix.analysis.verdict import decide
from rankmix.data.rankings import Rankings
from rankmix.models.judges.crowd.fit import fit_crowd, kinds_of_voters
from rankmix.models.judges.crowd.result import CrowdOrder, RatedJudges
from rankmix.models.worth.ratings.result import RatedItems, RatedTimes, RatedVoters, Ratings

#: Judges may be camps if their tastes spread this far, as a share of the ratings' spread. They are
#: if a judge's mean chance of being in the likeliest one is this high.
TASTES, DISTINCT = 1 / 3, 0.85
#: Judges are audited unasked if the rows hold about this many pairs of items at most.
AUDITED_PAIRS = 2e6


def of_ratings(data: Rankings, ratings: Ratings) -> Analysis:
    """Answer with one order for all the rows."""
    are_judges = data._facts.by_voter is not None and bool(
        ratings.spreads["term"].is_in(["voter", "sharpness"]).any()
    )
    method: Method = "judges" if are_judges else "contests" if data._is_contests() else "lists"
    voters = voter_names(data) if ratings.voters.is_empty() else ratings.voters
    if are_judges:
        voters = voters.hstack(kinds_of_voters(data, ratings))
    evidence = (RatedItems(ratings), RatedTimes(ratings), RatedVoters(ratings), *_audited(data))
    found = Analysis(
        "no-agreement",
        method,
        data,
        ratings.order,
        voters,
        ratings,
        ratings.notes,
        _evidence=evidence,
    )
    if not ratings.has_order:
        return found
    return replace(found, verdict="judges" if are_judges else "one-population")


def _audited(data: Rankings) -> list[AuditedJudges]:
    """Give the judges' shares in place of their trust, if those of most rows can be compared."""
    voters, width = data._facts.by_voter, data.lengths if data._are_subsets else data.n_items
    if voters is None or data.is_survey or np.mean(width**2) * len(data) / 2 > AUDITED_PAIRS:
        return []
    found = audit(data, level=LEVEL)
    rows, is_compared = found.voters["n_rows"], found.voters["agreement"].is_not_null()
    return [AuditedJudges(found)] if 2 * rows.filter(is_compared).sum() > rows.sum() else []


def with_camps(found: Analysis, seed: int, bar: Bar) -> Analysis:
    """Say so if the judges' tastes are a few groups of opinion. The order stays that of all."""
    spreads = dict(found.fit.spreads.rows())
    if spreads.get("voter", 0.0) < TASTES * spreads["item"]:
        return found
    verdict = decide(found.data, seed=seed, progress=bar.part(0, 60))
    if verdict.kind != "groups":
        return found
    camps = lists.of_lists(verdict, seed, bar.part(60, 100))
    if camps.voters["p_group"].to_numpy().mean() < DISTINCT:
        return found
    evidence = (camps._group_orders, RatedItems(found.fit))
    return replace(camps, order=found.order, cautions=found.cautions, _evidence=evidence)


def of_tasks(data: Rankings, bar: Bar) -> Analysis:
    """Give each task its own order, and rate the voters if they gave several rows."""
    voters = data._facts.by_voter
    are_rated = voters is not None and voters.size > 1
    crowd = fit_crowd(data, per_task=True, level=LEVEL, progress=bar)
    method: Method = "judges-by-task" if are_rated else "tasks"
    order, rated = (
        crowd.items.select("task", *PLACES),
        crowd.voters if are_rated else voter_names(data),
    )
    found = Analysis("no-agreement", method, data, order, rated, crowd, crowd.notes)
    if not crowd.has_consensus:
        return replace(found, _evidence=(CrowdOrder(crowd),))
    evidence = (CrowdOrder(crowd), *([RatedJudges(crowd), *_audited(data)] if are_rated else []))
    return replace(found, verdict="judges" if are_rated else "one-population", _evidence=evidence)


def tasks_own_their_items(data: Rankings) -> bool:
    """Say whether most items are on one task alone, on which several rows compare them."""
    tasks = data._facts.by_task
    if tasks is None or tasks.size == 1:
        return False
    cells = np.repeat(tasks.index, data.lengths) * data.n_items + data._core.codes()
    distinct = np.unique(cells)
    on = np.bincount(distinct % data.n_items)
    return bool(np.median(on[on > 0]) == 1 and len(cells) >= 1.5 * len(distinct))

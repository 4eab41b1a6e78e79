"""Choosing the analysis that suits the data."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.progress import Bar
from rankmix._base.types import Data
from rankmix.analysis.analyze import answers, genes, lists, people, rated
from rankmix.analysis.analyze.dealt import are_dealt
from rankmix.analysis.analyze.result import LEVEL, Analysis, Condorcet
from rankmix.analysis.groups.compare import compare_groups
from rankmix.analysis.groups.membership import group_traits
from rankmix.analysis.verdict import decide
from rankmix.consensus.condorcet import condorcet_winner
from rankmix.data.ballots import stop_unevenly
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import RankmixError, quietly
from rankmix.inference.juries import JURY
from rankmix.io import opened, subsets
from rankmix.models.worth.ratings.fit import rate_rows

#: Gene lists have this many items for each list, and this many in all if partial or if complete.
ITEMS_A_LIST, PARTIAL_ITEMS, COMPLETE_ITEMS = 10, 40, 200


def analyze(
    data: Data,
    *,
    seed: int = 0,
    keep_untouched: bool = False,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> Analysis:
    """Say what the order is, whom to trust and how sure that is, by the method that suits the data.

    Contests, judges, subsets and tables of benchmarks go to `rate`, and a few long lists to `rra`.
    Single lists are tested for groups of opinion, for experts, and for any agreement at all. Traits
    are compared by `compare_groups`.

    Parameters
    ----------
    data : path, frame, Rankings, a scan, or lists
    seed : int
        Fixes everything that is random.
    keep_untouched : bool
        Whether to count lists that seem to have been left as shown.
    progress : callable, optional
        Called now and then with the work done and its total.
    **options
        For a path or a frame, those of `read`. ``unlisted`` applies to any data, and stops lists
        that look like dealt-out subsets from being treated so.

    Examples
    --------
    >>> from rankmix import Mallows
    >>> found = analyze(Mallows(["tea", "coffee", "milk"], 1.0).sample(300, seed=0))
    >>> found.verdict, found.order.row(0)
    ('one-population', ('tea', 1, 1, 1))
    """
    seed, bar = checks.seed(seed), Bar(progress)
    rows, are_ballots = opened(data, **options)
    cautions = [note for note in rows.notes if getattr(note, "code", "") == "sample-of-scan"]
    unlisted = options.get("unlisted")
    # Whatever the parts would warn of is among the cautions.
    with quietly():
        as_subsets = unlisted is None and are_dealt(rows)
        rows = _meaning(rows, "unseen" if as_subsets else unlisted or rows.unlisted)
        found = _answered(rows, are_ballots, keep_untouched, seed, bar.part(0, 90))
        if found.method == "lists" and not rows._are_subsets and rows._facts.by_voter is None:
            found = _with_condorcet(found, are_ballots)
        if found.method != "nothing" and rows.traits is not None:
            are_settings = found.method == "contests" and rows._voters is None
            if not are_settings or isinstance(data, Source) or options.get("traits"):
                found = _with_traits(found, seed)
            found = people.with_suits(found, seed, are_settings=are_settings)
    bar(1, 1)
    if found.method != "lists" and not getattr(found.fit, "converged", True):
        cautions.append(Note("not-converged"))
    cautions = [*([Note("as-subsets")] if as_subsets else []), *cautions, *found.cautions]
    return replace(found, cautions=tuple(dict.fromkeys(cautions)), as_subsets=as_subsets)


def _meaning(rows: Rankings, unlisted: str) -> Rankings:
    """Settle what leaving an item out means, which answers the reader's doubt about it."""
    is_unseen = checks.choice(unlisted, "unlisted", ("below", "unseen")) == "unseen"
    settled = rows._with(rows._core.with_unseen(is_unseen))
    settled._notes = tuple(note for note in rows._notes if note != subsets.NOTE)
    return settled


def _answered(
    data: Rankings, are_ballots: bool, keep_untouched: bool, seed: int, bar: Bar
) -> Analysis:
    ordered = data._core.informative() * data.weights
    ids = data._facts.by_voter
    voters = ordered.sum() if ids is None else len(np.unique(ids.index[ordered > 0]))
    is_lone = np.count_nonzero(ordered) < 2 and ordered.sum() < 2
    if data.n_items < 2 or is_lone or (voters == 1 and not data._is_contests()):
        return answers.without_order(data, "nothing")
    if rated.tasks_own_their_items(data):
        return rated.of_tasks(data, bar)
    are_single, ratings = (ids is None or voters == 1) and not data._is_contests(), None
    if not are_single or data._facts.by_task is not None or data.times is not None:
        ratings = rate_rows(data, "auto", LEVEL, seed, bar.part(0, 50))
        if not ratings.has_order and "task" in ratings.spreads["term"]:
            by_task = rated.of_tasks(data, bar.part(50, 100))
            if by_task.verdict != "no-agreement":
                return by_task
        if ratings._spread("time"):
            return rated.of_ratings(data, ratings)
        if not are_single:
            plain = rated.of_ratings(data, ratings)
            found = rated.with_camps(plain, seed, bar.part(50, 100))
            return people.with_people(found, ratings, plain, seed)
    if _are_gene_lists(data, ordered.sum()):
        return genes.of_gene_lists(data, seed, bar)
    verdict = decide(data, seed=seed, progress=bar.part(0, 55), keep_untouched=keep_untouched)
    is_table = data._profile.shortest == data.n_items > voters >= JURY
    is_rated = data._are_subsets or (is_table and verdict.kind == "one-population")
    if verdict.kind == "groups" or not is_rated:
        return lists.of_lists(verdict, seed, bar.part(55, 100), are_ballots=are_ballots)
    if (untouched := verdict.untouched) is not None:
        data, ratings = untouched.others(), None
    found = rated.of_ratings(
        data, ratings or rate_rows(data, "auto", LEVEL, seed, bar.part(55, 100))
    )
    return replace(found, cautions=(untouched.note(), *found.cautions)) if untouched else found


def _are_gene_lists(data: Rankings, count: float) -> bool:
    is_counted = not data.is_survey and (data.weights == np.rint(data.weights)).all()
    fewest = PARTIAL_ITEMS if data._profile.shortest < data.n_items else COMPLETE_ITEMS
    return bool(is_counted and data.n_items >= max(ITEMS_A_LIST * count, fewest))


def _with_condorcet(found: Analysis, are_ballots: bool) -> Analysis:
    if found.verdict == "no-agreement" and not are_ballots:
        return found
    winner = condorcet_winner(found.data)
    evidence = (*found._evidence, Condorcet(winner, are_ballots or stop_unevenly(found.data)))
    return replace(found, condorcet_winner=winner, _evidence=evidence)


def _with_traits(found: Analysis, seed: int) -> Analysis:
    try:
        compared = compare_groups(found.data, seed=seed)
    except RankmixError as error:
        return replace(
            found, cautions=(*found.cautions, Note("traits-untested", why=error.message))
        )
    evidence = list(found._evidence)
    if found.verdict == "groups":
        # Who is in each group is told straight after the groups.
        with suppress(RankmixError):
            evidence.insert(1, group_traits(found.fit, seed=seed))
    return replace(found, traits=compared, _evidence=(*evidence, compared))

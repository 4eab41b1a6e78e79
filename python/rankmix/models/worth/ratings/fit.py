"""`rate`: from rows to `Ratings`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.progress import Bar
from rankmix._base.types import Data
from rankmix.data.rankings import Rankings
from rankmix.data.scanning.scan import Scan
from rankmix.data.source import Source
from rankmix.data.units import is_evidence
from rankmix.errors import RankmixError, cure, warn
from rankmix.fitting.draws import checked_level
from rankmix.models.worth.design import Design, default_ties
from rankmix.models.worth.ratings import races, tables, terms, warm
from rankmix.models.worth.ratings.drift import Knots, with_jumps
from rankmix.models.worth.ratings.effects import chosen_effects
from rankmix.models.worth.ratings.evidence import Evidence
from rankmix.models.worth.ratings.likelihood import Likelihood, PooledLikelihood
from rankmix.models.worth.ratings.margins import Line
from rankmix.models.worth.ratings.outline import Outline
from rankmix.models.worth.ratings.result import SIGNIFICANCE, Ratings
from rankmix.models.worth.ratings.sample import NO_EVIDENCE, Sample
from rankmix.models.worth.ratings.smoothing import Smoother
from rankmix.models.worth.ratings.solve import Solver
from rankmix.models.worth.ratings.streaming import Rest, of_scan
from rankmix.models.worth.ratings.teams import Teams
from rankmix.models.worth.traits.fit import with_named, with_traits

#: A search ends when a round moves nothing by the last of these. The others are earlier looks at
#: whether there is an order, which end in a yes only for a p-value under `PLAIN`.
TOLERANCES, PLAIN = (1.5, 0.3, 0.05), 1e-12
#: The level of the test of an order that only the sharper voters show.
STRICT = 1e-4
#: The level of the test that the worths move with time, and the most searches for jumps.
DRIFTS, SEARCHES = 0.02, 3
#: In races, a p-value of drift above this is set against those of so many shuffles of the times.
SURE, SHUFFLES = 1e-9, 6
#: Voters who reverse the ratings get a note from this share of those who follow them.
REVERSING = 0.1
#: The worths of a ladder all lie along one contrast, so its prior is this much wider than they are.
LOOSENED = 9.0
#: It is widened again while that multiplies the worths' variance by this.
GROWTH = 1.5
#: That needs gaps between rivals with a variance under the first. Past the second, luck fakes one.
FIRM, LOOSE = 0.08, 0.4
#: Anonymous lists with more pairs of items than this, in all, are pooled as by one voter.
MOST_PAIRS = 2e7
#: Events of this many items are races, and may be read from their last place up.
RACE = 4
#: The most items in a choice set.
MAX_WIDTH = 5_000


def rate(
    data: Data,
    *,
    effects: str | Iterable[str] = "auto",
    traits: Iterable[str] = (),
    level: float = 0.95,
    seed: int = 0,
    teams: str | None = None,
    start: Ratings | None = None,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> Ratings:
    """Rate the items by one model of all that the rows hold: ties, sides, judges, tasks, features.

    In a row, an item's utility is its worth times the voter's sharpness, plus its luck on that
    task, the voter's taste for it, and the effects of its features. How much each of these varies
    is learned. So the ratings speak of judges like these on tasks like these, and a judge who votes
    ten times as often does not count ten times.

    Parameters
    ----------
    data : path, frame, Rankings, a scan, or lists
        Pairs, subsets, top-k lists or best-worst screens, with any ties and weights.
    effects : "auto" or list of str
        The features to adjust for, and ``"first"`` for being shown first or playing at home.
        ``"auto"`` takes every one that the data can show, and ``[]`` none.
    traits : list of str
        Facts about the voters, as categories or numbers, on which each item's worth may depend.
    level : float
        The coverage of each interval and each range of places.
    seed : int
        Fixes the draws behind the ranges of places. The ratings do not depend on it.
    teams : str, optional
        What stands between the players in a team's label, as in ``"+"``. The players are then
        rated, and a team's worth is the sum of theirs.
    start : Ratings, optional
        Earlier ratings of much the same rows, from which the search is shorter.
    progress : callable, optional
        Called now and then with the work done and its total.
    **options
        For a path or a frame, those of `read`.

    Examples
    --------
    >>> ratings = rate([["tea", "milk", "cola"]] * 30 + [["milk", "tea", "cola"]] * 10)
    >>> ratings.order.row(0)
    ('tea', 1, 1, 1)
    """
    level, seed, bar = checked_level(level), checks.seed(seed), Bar(progress)
    data = data._merged() if isinstance(data, Source) else data
    outline = Outline.of(data) if isinstance(data, Scan) else None
    rows, names = with_named(outline.rows if outline else data, traits, options)
    outline = replace(outline, rows=rows) if outline and len(rows) < len(outline.scan) else None
    ratings = rate_rows(
        rows, effects, level, seed, bar, start=start, teams=teams, traits=names, outline=outline
    )
    if not ratings.converged:
        warn(Note("not-converged"))
    return ratings


def rate_rows(
    data: Rankings,
    effects: object,
    level: float,
    seed: int,
    bar: Bar,
    *,
    start: Ratings | None = None,
    teams: str | None = None,
    traits: Sequence[str] = (),
    outline: Outline | None = None,
) -> Ratings:
    """See `rate`. The data may be the rows of a scan's `outline`."""
    if data.n_items < 2 or not is_evidence(data).any():
        raise RankmixError(NO_EVIDENCE)
    if not isinstance(start, Ratings | None):
        raise RankmixError(f"start is a {type(start).__name__}; give Ratings, as from rate or load")
    design, notes = chosen_effects(data, effects, default_ties(outline.scan if outline else data))
    design = replace(design, source=outline.scan) if outline else design
    players = None if teams is None else Teams.of(data, teams)
    discount = outline.discount() if outline else None
    sample = Sample.of(data, design.features, players, apart=bool(traits), discount=discount)
    likelihood = _likelihood(sample, design, Rest.of(outline, sample) if outline else None)
    past: Smoother | None
    most = outline.plan.intervals if outline else None
    knots = None if isinstance(likelihood, PooledLikelihood) else Knots.of(sample, most)
    solver = Solver.start(likelihood)
    if start is not None:
        warm.begin(solver, start, design)
    elif outline and len(solver.learned) == 1:
        # Passes are saved by starting from the outline alone, in which any taste would be noise.
        solver.likelihood = replace(likelihood, rest=None)
        solver.run(TOLERANCES[-1], bar.part(0, 0))
        solver.likelihood = likelihood
    doubt, p_value = _fitted(solver, bar.part(0, 30) if knots else bar)
    p_drift, drift = _test_of_drift(doubt, knots) if knots else (1.0, 0.0)
    if knots and p_drift <= DRIFTS:
        knots = knots.finest(is_crossed=any([*traits, *map(likelihood.get, ("task", "voter"))]))
        past = Smoother(knots, _drifting(doubt, knots, start, bar.part(30, 90)))
        doubt = Evidence(past.solver, past.present, past.missed[-1])
        p_value = min(p_value, p_drift / SIGNIFICANCE)
    else:
        doubt = Evidence(doubt.solver) if _refined(doubt.solver, bar.part(90, 90)) else doubt
        past = Smoother(knots, doubt.solver) if knots else None
        if not traits:
            doubt = doubt.with_free_levels(is_plain=p_value <= STRICT)
        # A drift too faint to fit still sets a worth's end apart from its mean.
        doubt = replace(doubt, unseen=drift / 3) if drift else doubt
    notes += _notes(doubt, p_value)
    ratings = tables.ratings(doubt, design, past, p_value, notes, level, seed)
    if traits:
        ratings = with_traits(ratings, doubt, traits, bar.part(90, 100))
    bar(1)
    return of_scan(ratings, outline) if outline else ratings


def _fitted(solver: Solver, bar: Bar) -> tuple[Evidence, float]:
    """Fit with all the voters equally sharp, and then free. Return too the p-value of an order.

    Free sharpness finds an order in one of two equal camps, and a faint one in noise. So where
    equal voters show none, it must be plain, and most of those who take a side must be for it.
    """
    for tolerance in TOLERANCES[0 if solver.held else -1 :]:
        solver.run(tolerance, bar.part(0, 30 if solver.held else 90))
        if hidden := (equal := Evidence(copy(solver))).hidden_variance():
            if tolerance == TOLERANCES[0]:
                continue
            if (gaps := _gaps_in_doubt(solver)) < FIRM:
                equal = _loosened(solver, LOOSENED * hidden, tolerance, bar.part(30, 30))
            elif gaps > LOOSE:
                equal = replace(equal, is_false_ladder=True)
        if equal.p_value < PLAIN:
            break
    if not solver.held:
        return equal, equal.p_value
    # The first fit takes much memory, so it is kept only if it may yet be the answer.
    p_value, kept = equal.p_value, None if equal.p_value <= SIGNIFICANCE else equal
    del equal
    solver.release()
    solver.run(TOLERANCES[-1], bar.part(30, 90))
    free = Evidence(solver)
    if kept is None:
        return free, p_value
    is_found = free.p_value <= STRICT and free.sides[0] >= 2 * free.sides[1] + 2
    return (free, free.p_value) if is_found else (kept, p_value)


def _gaps_in_doubt(solver: Solver) -> float:
    """Return about the variance of the gap between two rivals' worths."""
    own = solver.posterior.precision.diagonal(solver.likelihood.parameters("item"))
    return 2 / float(np.median(own))


def _loosened(solver: Solver, floor: float, tolerance: float, bar: Bar) -> Evidence:
    """Widen a ladder's prior until it no longer holds the ladder's ends in."""
    before, own = 0.0, solver.likelihood.parameters("item")
    while True:
        solver.floors = {"item": floor}
        solver.run(tolerance, bar)
        if (spread := float(solver.x[own].var())) < GROWTH * before or floor >= terms.MOST_OF_ITEMS:
            return Evidence(copy(solver))
        before, floor = spread, LOOSENED * floor


def _least_drift(still: Evidence, knots: Knots) -> float:
    """Return a drift over the whole history that the rows could barely show."""
    return 1.5 * _gaps_in_doubt(still.solver) / knots.bulk


def _test_of_drift(still: Evidence, knots: Knots) -> tuple[float, float]:
    """Return the p-value of a drift, and its estimate over the bulk of the history."""
    from scipy.special import ndtr, ndtri

    def at(own: Knots) -> Solver:
        return own.solver(still.solver, still.solver.x[own.item], _least_drift(still, knots))

    p_value, drift = (tested := at(knots)).test("time")
    if SURE < p_value <= DRIFTS and knots.sample.widths.max() > 2 and not tested.likelihood.rest:
        # A few places in long lists are far from normal, and seem to drift at any times.
        lean = float(
            np.mean([ndtri(at(knots.shuffled(n)).test("time")[0]) for n in range(SHUFFLES)])
        )
        p_value = ndtr((ndtri(p_value) - min(lean, 0.0)) / (1 + 1 / SHUFFLES) ** 0.5)
    return min(p_value, DRIFTS) if with_jumps(tested) else p_value, drift * knots.bulk


def _drifting(still: Evidence, knots: Knots, start: Ratings | None, bar: Bar) -> Solver:
    solver = knots.solver(still.solver, still.solver.x[knots.item], _least_drift(still, knots))
    solver.variances["time"] = max(solver.variances["time"], solver.variances["item"])
    if start is not None:
        warm.begin_history(solver, start, knots)
    solver.run(TOLERANCES[1], bar.part(0, 50))
    for _ in range(SEARCHES):
        if (freer := with_jumps(solver)) is None:
            break
        solver.likelihood = freer
        solver.run(TOLERANCES[1], bar.part(50, 50))
    if not _refined(solver, bar.part(50, 100)):
        solver.run(TOLERANCES[-1], bar.part(50, 100))
    return solver


def _refined(solver: Solver, bar: Bar) -> bool:
    """Fit again if the likelihood gains from what a first fit shows."""
    run, likelihood = partial(solver.run, TOLERANCES[-1], bar), solver.likelihood
    sample = likelihood.sample
    has_margins = sample.data._facts["margin"] is not None and not likelihood.get("sharpness")
    if likelihood.backward:
        races.refit(solver, run)
    elif (
        has_margins
        and (sample.contests.lengths() == 2).all()
        and (line := Line.of(likelihood.margin_moments(solver.x, solver.blur)))
    ):
        solver.likelihood = likelihood.but(margins=line)
        run()
    else:
        return False
    return True


def _likelihood(sample: Sample, design: Design, rest: Rest | None = None) -> Likelihood:
    """Give the rows every term that they can show."""
    if (widest := int(sample.widths.max())) > MAX_WIDTH:
        raise RankmixError(
            f"a row chooses among {widest:,} items, and the limit for ratings is {MAX_WIDTH:,}; "
            + cure(
                "use rra or borda, or pass {unlisted} if so many were not shown", unlisted="unseen"
            )
        )
    law, rows = design.null_law, sample.data._facts
    is_anonymous = rows.by_voter is None and rows.by_task is None and not design.features
    is_anonymous &= sample.teams is None and rows["margin"] is None
    pairs = np.square(sample.widths).sum() / 2
    is_vast = pairs > MOST_PAIRS if rest is None else sample.data.times is None
    if is_anonymous and is_vast and sample.rows.n_items <= MAX_WIDTH:
        pooled = [terms.worths(sample, pooled=True), terms.ties(law)]
        return PooledLikelihood(sample, law, pooled, rest=rest)
    voters, tasks = sample.voters, sample.tasks
    if tasks is not None and len(tasks) == len(voters):
        (voter_of := np.empty(len(tasks), np.int64))[tasks.index] = voters.index
        tasks = None if (voter_of[tasks.index] == voters.index).all() else tasks
    # Rows with times and no voters are events, such as races. Nobody's sharpness is in them.
    are_events = rows.by_voter is None and sample.data.times is not None
    found = [
        terms.worths(sample),
        terms.ties(law),
        terms.effects(sample, design.spreads),
        None if tasks is None else terms.deviations("task", sample, tasks),
        None if rows.by_voter is None else terms.deviations("voter", sample, voters),
        None if rows.by_voter is None else terms.own_ties(sample, law),
        None if rows.by_voter is None else terms.own_effects(sample, design.spreads),
        None if rows.by_voter is None and (are_events or rest) else terms.sharpness(sample),
    ]
    is_whole = sample.rows.unseen or sample.data._profile.shortest == sample.rows.n_items
    are_races = are_events and is_whole and np.median(sample.contests.lengths()) >= RACE
    own = [term for term in found if term is not None]
    return Likelihood(sample, law, own, backward=0.5 * bool(are_races), rest=rest)


def _notes(doubt: Evidence, p_value: float) -> Iterator[Note]:
    solver, (following, reversing) = doubt.solver, doubt.sides
    likelihood, data = solver.likelihood, solver.likelihood.sample.data
    voters = likelihood.sample.voters.copies.sum()
    if not solver.converged:
        yield Note("not-converged")
    if p_value > SIGNIFICANCE:
        yield Note("no-order", p_value=p_value)
        if doubt.is_swiss:
            yield Note("paired-by-results")
    # In one population too some go against the order, but more lie between.
    elif following and reversing > max(REVERSING * following, voters - following - reversing):
        yield Note("reversing-voters", following=following, reversing=reversing)
    # A voter's one list has no taste beside its own noise, and nobody would expect one.
    judges = data._voters if data._is_contests() or data._facts.by_voter is not None else None
    named = {
        "task": data.tasks if data._facts.by_task or data._is_contests() else None,
        "voter": judges,
        "sharpness": judges,
    }
    for name, ids in named.items():
        if ids is not None and likelihood.get(name) is None:
            yield Note("too-sparse", term=name)
    is_vast = likelihood.rest or isinstance(likelihood, PooledLikelihood)
    are_lists = likelihood.sample.teams is None and not data._is_contests()
    if is_vast and are_lists and judges is None and data.times is None:
        yield Note("lists-pooled")
    if likelihood.sample.discount != 1:
        yield Note("weights-of-importance")
    if likelihood.margins is not None:
        yield Note("margins")
    if not solver.posterior.is_exact:
        yield Note("approximate-ratings")

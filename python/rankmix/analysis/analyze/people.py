"""The analysis of best-worst screens, and of which item suits whom."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from rankmix._base.notes import Note
from rankmix._base.progress import Bar
from rankmix._base.types import Floats
from rankmix.analysis.analyze.result import LEVEL, Analysis
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError
from rankmix.models.judges.names import may_be_named
from rankmix.models.mixture.model import Mixture
from rankmix.models.worth.model import PlackettLuce
from rankmix.models.worth.people import sampler, voters
from rankmix.models.worth.people.anchors import is_trial
from rankmix.models.worth.people.panel import Respondents, codes_of, grouped
from rankmix.models.worth.people.preferences import AgainstLocal, Shares, WhoSuitsWhom
from rankmix.models.worth.people.shares import softmax
from rankmix.models.worth.ratings.fit import rate_rows
from rankmix.models.worth.ratings.result import RatedItems, Ratings
from rankmix.models.worth.ratings.sample import Sample
from rankmix.models.worth.traits.evidence import Pulls, of_voters, plain_fit
from rankmix.models.worth.traits.fit import MOST_PARAMETERS, TAKEN, codings_of, tested, work

#: Traits are rated unasked up to this many, and up to so many pairs of slots in all the rows.
MOST_TRAITS, MOST_PAIRS = 4, 3e7
#: To judge segments, one in this many of each voter's screens is held out.
HELD_OUT = 4
#: A typical respondent of a best-worst survey answers at least this many screens.
SCREENS = 3


def are_screens(ratings: Ratings) -> bool:
    """Say whether respondents each picked among a few items, on screen after screen."""
    data = ratings.data
    if data is None or not data._are_subsets or data._facts.by_voter is None or is_trial(ratings):
        return False
    sizes = np.bincount(data._facts.by_voter.index, data.lengths > 2)
    return bool(
        np.median(sizes) >= SCREENS and not may_be_named(data) and voters.are_sampled(ratings)
    )


def with_people(found: Analysis, ratings: Ratings, plain: Analysis, seed: int) -> Analysis:
    """Lead with shares, or the local variety. `plain` is what was `found` but for any groups."""
    if is_trial(ratings):
        kept = found._evidence if found is not plain else (RatedItems(ratings),)
        return replace(found, _evidence=(*kept, AgainstLocal(ratings)))
    if not are_screens(ratings) or (scores := ratings._scores) is None:
        return found
    if found is plain or not _segments_predict_better(ratings, found.groups.height, seed):
        found = replace(plain, _evidence=(RatedItems(ratings),))
    table = voters.beside(ratings.scores(), found.voters.drop("voter"))
    if "p_random" in table.columns:
        # Tastes of one's own stray from the ratings as guesses do, but they are consistent.
        cleared = pl.col("p_random") * pl.col("may_guess").fill_null(value=True)
        table = table.with_columns(cleared).drop("may_guess")
    unsettled = [] if scores.converged else [Note("tastes-unsettled", r_hat=scores.r_hat)]
    evidence, cautions = (Shares(ratings), *found._evidence), (*found.cautions, *unsettled)
    return replace(found, voters=table, cautions=cautions, _evidence=evidence)


def _segments_predict_better(ratings: Ratings, count: int, seed: int) -> bool:
    """Set groups against one smooth population, on the best picks of held-out screens."""
    data, items = ratings.data, ratings.items
    assert data is not None
    groups = grouped(data)
    order, sizes = np.argsort(groups.index, kind="stable"), np.bincount(groups.index)
    turn = np.empty(len(data), np.int64)
    turn[order] = np.arange(len(data)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    is_held = turn % HELD_OUT == HELD_OUT - 2
    known, held, owners = data.take(~is_held), data.take(is_held), groups.index[is_held]
    panel = Respondents.of(known, items["item"])
    assert panel is not None
    back = np.argsort(codes_of(data, items["item"]))
    draws = sampler.sample(known, panel, items, 1.0, seed).draws[..., back]
    smooth = np.mean([_of_firsts(held, sampler.UNIT * draw, owners) for draw in draws], axis=0)
    model = Mixture.fit(known, PlackettLuce, components=count, seed=seed, ties="unordered").model
    members = model.posteriors(known)[grouped(known).firsts][owners]
    worths = np.array([part._log_worth for part in model.components])  # type: ignore[attr-defined]
    mixed = sum(members[:, at] * _of_firsts(held, worths, 0 * owners + at) for at in range(count))
    return bool(held.weights @ (np.log(mixed + 1e-12) - np.log(smooth + 1e-12)) > 0)


def _of_firsts(rows: Rankings, utilities: Floats, owners: np.ndarray) -> Floats:
    """Return the chance of each row's first item, under the utilities of its owner."""
    starts = np.cumsum(rows.lengths) - rows.lengths
    worths = softmax(utilities)[owners.repeat(rows.lengths), rows._core.codes()] + 1e-300
    starts = starts.clip(max=len(worths) - 1)
    return np.asarray(worths[starts] / np.add.reduceat(worths, starts))


def with_suits(found: Analysis, seed: int, *, are_settings: bool) -> Analysis:
    """Rate the items by the traits that go with different orders: of voters, or of contests."""
    data, differing = found.data, [] if found.traits is None else found.traits.differing
    if are_settings:
        differing, notes = _telling_settings(data)
        found = replace(found, cautions=(*found.cautions, *notes))
    names = [name for name in differing if name not in TAKEN][:MOST_TRAITS]
    if not names or "task" in found.order.columns or found.method == "gene-lists":
        return found
    if work(Sample.of(data, (), apart=True), len(names)) > MOST_PAIRS:
        return found
    try:
        ratings = rate_rows(data, "auto", LEVEL, seed, Bar(None), traits=names)
    except RankmixError:
        return found
    if not ratings.traits["matters"].any():
        return found
    evidence = list(found._evidence)
    evidence.insert(len(evidence) - (found.traits is not None), WhoSuitsWhom(ratings))
    fit = ratings if isinstance(found.fit, Ratings) else found.fit
    return replace(found, fit=fit, _evidence=tuple(evidence))


def _telling_settings(data: Rankings) -> tuple[list[str], list[Note]]:
    """Return the traits of contests that a quick fit finds to matter, as many as can be rated."""
    assert data.traits is not None
    sample, codings, notes = Sample.of(data, (), apart=True), [], []
    for name in data.traits.columns:
        try:
            codings += codings_of(sample, [name])[0]
        except RankmixError as error:
            notes.append(Note("trait-not-tested", why=error.message.rpartition("; ")[0]))
    if not codings or work(sample, 1) > MOST_PAIRS:
        return [], notes
    tests = tested(Pulls.of(plain_fit(data)), codings, of_voters(sample, data.traits))
    tests = tests.with_columns(size=pl.Series([own.width * data.n_items for own in codings]))
    telling = tests.filter("matters").sort("p_value", maintain_order=True)
    return telling.filter(pl.col("size").cum_sum() <= MOST_PARAMETERS)["trait"].to_list(), notes

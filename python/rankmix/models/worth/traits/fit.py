"""Traits as terms of the ratings: a worth for each item at each level, or a slope for each item."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.progress import Bar
from rankmix._base.types import Floats
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import RankmixError, cure, some
from rankmix.inference.tests import holm
from rankmix.io import opened
from rankmix.io.contents import is_file
from rankmix.models.worth.people.panel import codes_of
from rankmix.models.worth.ratings.doubt import Doubt
from rankmix.models.worth.ratings.likelihood import PooledLikelihood
from rankmix.models.worth.ratings.priors import Prior
from rankmix.models.worth.ratings.result import SIGNIFICANCE, Ratings
from rankmix.models.worth.ratings.sample import Sample
from rankmix.models.worth.ratings.solve import Solver
from rankmix.models.worth.ratings.terms import MOST_OF_OTHERS, Term
from rankmix.models.worth.traits.coding import Coding
from rankmix.models.worth.traits.effects import TESTS, TraitEffects
from rankmix.models.worth.traits.evidence import Pulls, of_voters, widened

#: The made-up observation of a trait's variance, and where the search for it starts.
LEAST, START = 0.001, 0.05
#: The most parameters that the traits may have, and the most pairs of slots in all the rows.
MOST_PARAMETERS, MOST_PAIRS = 4_000, 5e8
#: The names of other terms, and of the columns beside a trait's.
TAKEN = ("item", "task", "voter", "sharpness", "time", "rating", "low", "high", "standard_error")


def with_named(data: Any, traits: object, options: Mapping[str, Any]) -> tuple[Rankings, list[str]]:
    """Open the data with the traits that are named, and check the names."""
    given = [] if traits is None else [traits] if isinstance(traits, str) else traits
    names = [n for n in dict.fromkeys(checks.sequence(given, "traits", "columns")) if n != ""]
    are_lists = isinstance(data, list | tuple) and not all(map(is_file, data))
    if is_read := bool(names) and not (are_lists or isinstance(data, Source)):
        options = {**options, "traits": names}
    rows = opened(data, **options).data
    known = [] if rows.traits is None else rows.traits.columns
    if is_read:
        return rows, known
    if unknown := [name for name in names if name not in known]:
        advice = f"give some of {some(known, 20)}" if known else cure("read it with {traits}")
        raise RankmixError(f"the data has no trait {some(unknown)}; " + advice)
    return rows, names


def work(sample: Sample, count: int) -> float:
    """Return about the pairs of slots in all the rows, with `count` traits."""
    return float(np.square(sample.widths * (2.0 + count)).sum() / 2)


def codings_of(sample: Sample, names: Sequence[str]) -> tuple[list[Coding], pl.DataFrame]:
    """Return the traits' codings and each voter's values, unless they are past a limit."""
    assert sample.data.traits is not None
    for name in set(names) & set(TAKEN):
        raise RankmixError(f"the ratings have their own {name!r}; rename the trait of that name")
    values = of_voters(sample, sample.data.traits.select(pl.selectors.by_name(names)))
    codings = list(map(Coding.of, values))
    if (size := sample.rows.n_items * sum(coding.width for coding in codings)) > MOST_PARAMETERS:
        raise RankmixError(
            f"{some(names)} would take {size:,} worths, one for each item and level, and the limit "
            f"is {MOST_PARAMETERS:,}; name fewer traits, or merge their levels"
        )
    if work(sample, len(codings)) > MOST_PAIRS:
        raise RankmixError("the rows are too many or too long for traits; rate a sample of them")
    return codings, values


def tested(pulls: Pulls, codings: Sequence[Coding], values: pl.DataFrame) -> pl.DataFrame:
    """Test each trait alone, at a fit that has none."""
    p_values = np.array([pulls.p_value(coding.columns(values[coding.name])) for coding in codings])
    tests = {
        "trait": [coding.name for coding in codings],
        "p_value": p_values,
        "p_adjusted": holm(p_values),
    }
    return pl.DataFrame(tests).with_columns(matters=pl.col("p_adjusted") <= SIGNIFICANCE)


def term_of(sample: Sample, coding: Coding, values: pl.Series) -> Term:
    """Give each item a parameter for each column of a trait, which has a value for each voter."""
    name, n, voters = f"trait {coding.name}", sample.rows.n_items, sample.voters.index
    column, size = (sample.per_cell(own[voters]) for own in coding.entries(values))
    own = np.arange(n * coding.width)
    slots, prior = column * n + sample.item, Prior(name, own, LEAST, MOST_OF_OTHERS)
    return Term(name, (prior,), own % n, slots[:, None], size[:, None], is_worth=True)


def with_traits(ratings: Ratings, plain: Doubt, names: Sequence[str], bar: Bar) -> Ratings:
    """Go on from the fit behind `ratings` with a term for each trait."""
    before, sample = plain.solver, plain.solver.likelihood.sample
    if isinstance(before.likelihood, PooledLikelihood):
        raise RankmixError("the rows are too many or too long for traits; rate a sample of them")
    if sample.teams is not None:
        raise RankmixError(cure("the players of teams have no traits; give {traits} or {teams}"))
    codings, values = codings_of(sample, names)
    terms = [term_of(sample, coding, values[coding.name]) for coding in codings]
    likelihood = widened(before.likelihood, *terms)
    x = np.append(before.x, np.zeros(likelihood.size - len(before.x)))
    variances = before.variances | {term.name: START for term in terms}
    solver = Solver(likelihood, x, variances, before.blur, set(before.held), before.floors)
    solver.run(0.02, bar)

    n = sample.rows.n_items
    order = codes_of(sample.data, ratings.items["item"])
    own = np.concatenate([plain.head[:n], *(likelihood.parameters(term.name) for term in terms)])
    slopes, covariances = _centred(solver.x[own], solver.posterior.covariance(own), n)
    spreads = pl.Series("sd", [solver.variances[term.name] ** 0.5 for term in terms])
    tests = tested(Pulls.of(before), codings, values).with_columns(spreads).select(*TESTS)
    effects = TraitEffects(
        tuple(codings),
        tests,
        slopes[order],
        covariances[order] * plain.stretch(ratings.level),
        _profiles(codings, values, sample.voters.copies),
        ratings.items["rating"].to_numpy(),
        before.variances.get("voter", 0.0) - solver.variances.get("voter", 0.0),
    )
    unsettled = [] if solver.converged or not ratings.converged else [Note("not-converged")]
    return replace(
        ratings,
        spreads=ratings.spreads.vstack(tests.select(term="trait", sd="sd")),
        converged=ratings.converged and solver.converged,
        notes=(*unsettled, *ratings.notes),
        _traits=effects,
    )


def _centred(x: Floats, covariance: Floats, n: int) -> tuple[Floats, Floats]:
    """Measure the slopes from the items' mean, and keep each item's own covariance."""
    slopes = x.reshape(-1, n).T
    q, slopes = slopes.shape[1], slopes - slopes.mean(axis=0)
    if covariance.ndim == 1:
        return slopes, covariance.reshape(q, n).T[..., None] * np.eye(q)
    blocks = covariance.reshape(q, n, q, n)
    blocks -= blocks.mean(axis=1, keepdims=True)
    blocks -= blocks.mean(axis=3, keepdims=True)
    return slopes, np.einsum("aibi->iab", blocks)


def _profiles(codings: Sequence[Coding], values: pl.DataFrame, copies: Floats) -> Floats:
    """At each level, put the other traits where they are on average among such voters."""
    columns = [coding.columns(values[coding.name]) for coding in codings]
    everyone = np.hstack([np.ones((len(copies), 1)), *columns])
    found = [np.average(everyone, axis=0, weights=copies)[None]]
    for coding, own in zip(codings, columns, strict=True):
        grid = coding.columns(coding.levels)
        if coding.scale:
            own, grid = (np.c_[np.ones(len(part)), part] for part in (own, grid))
        weighted = own.T * copies
        found.append(grid @ np.linalg.solve(weighted @ own, weighted @ everyone))
    return np.vstack(found)

"""The ratings of each voter and each task, and how far to trust the voters."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from rankmix._base.types import Floats
from rankmix.data.rows import Grouping
from rankmix.models.worth.ratings.doubt import Doubt
from rankmix.models.worth.ratings.result import with_interval
from rankmix.models.worth.ratings.sample import Sample, Units, distinct
from rankmix.models.worth.ratings.solve import Solver, barrier
from rankmix.models.worth.ratings.terms import are_shared


def unit_tables(
    doubt: Doubt, variances: Floats, level: float
) -> Iterator[tuple[str, tuple[pl.DataFrame, pl.DataFrame]]]:
    """Yield the tables of voters and of tasks. Rows without ids are voters if each has a trust."""
    likelihood = doubt.solver.likelihood
    sample, data = likelihood.sample, likelihood.sample.data
    voters = data.voters if likelihood.get("sharpness") or data._voters is not None else None
    for name, ids, own in (("voter", voters, sample.voters), ("task", data.tasks, sample.tasks)):
        if ids is not None:
            yield name, _by_unit(name, ids, own, doubt, variances, level)


def _by_unit(
    name: str, ids: pl.Series, units: Units | None, doubt: Doubt, variances: Floats, level: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return a row for each voter or task, and one for each item that has a parameter for it."""
    solver, groups = doubt.solver, Grouping.of(ids)
    likelihood, x = solver.likelihood, solver.x
    sample: Sample = likelihood.sample
    unit = np.full(groups.size, -1) if units is None else sample.unit_of(groups, units)

    covariance = partial(solver.posterior.between, entries=solver.per_person())
    is_sharp = name == "voter" and "sharpness" in (prior.name for prior in solver.learned)
    betas = likelihood.parameters("sharpness")
    trust, error = np.ones(groups.size), np.full(groups.size, np.nan)
    if is_sharp:
        trust = np.where(unit < 0, 1.0, x[betas][unit])
        error = np.sqrt(
            np.where(unit < 0, solver.variances["sharpness"], covariance(betas, betas)[unit])
        )
    counts = None if sample.data.is_survey or not groups.repeats else sample.data.weights
    table = {
        name: ids.gather(groups.firsts),
        "trust": trust,
        "standard_error": pl.Series(error, nan_to_null=True),
        "n_rows": np.bincount(groups.index, counts).round().astype(np.int64),
    }
    units_table = _with_trust_interval(
        pl.DataFrame(table), solver.variances.get("sharpness", 1.0), level
    )
    if name == "voter" and (scales := _over_tasks(solver)) is not None:
        units_table = units_table.with_columns(scale=scales[unit.clip(0, len(scales) - 1)])
    term, n = likelihood.get(name), len(variances)
    own, items = likelihood.parameters(name), np.empty(0, np.int64) if term is None else term.items
    owners = items if term is None or term.units is None else term.units
    worth, rating = doubt.head[items], doubt.means[items]
    beta = x[betas[owners]] if is_sharp else 1.0
    # The mean of a unit's parameters moves no row, and keeps the variance of its prior.
    of_mean = solver.variances.get(name, 0.0) / n if solver.posterior.is_exact else 0.0
    variance = covariance(own, own) - of_mean + 2 * beta * covariance(worth, own)
    if is_sharp:
        with_beta = (covariance(other, betas[owners]) for other in (betas[owners], worth, own))
        variance += rating * np.einsum(
            "ap,ap->p", [rating, 2 * beta, np.full(len(own), 2.0)], list(with_beta)
        )
    variance = np.maximum(variance * doubt.stretch(level) + beta**2 * variances[items], 0.0)
    group_of = np.zeros(len(units or ()), np.int64)
    group_of[unit[unit >= 0]] = np.flatnonzero(unit >= 0)
    cells = {
        "unit": group_of[owners],
        "item": sample.data._items.series.gather(items),
        "rating": beta * rating + x[own],
        "standard_error": np.sqrt(variance),
    }
    return units_table, pl.DataFrame(cells)


def _over_tasks(solver: Solver) -> Floats | None:
    """Return the factors that average the voters' ratings over the tasks, if their own rows do.

    Luck on a task that only other voters reveal is part of the noise in one voter's rows.
    """
    likelihood, sample = solver.likelihood, solver.likelihood.sample
    if (luck := likelihood.get("task")) is None or luck.slots is None:
        return None
    voters = sample.voters
    _, slots = distinct(sample.per_cell(voters.index) * len(luck) + luck.slots[:, 0])
    if are_shared(slots, sample.per_cell(sample.weights / voters.copies[voters.index])):
        return None
    return (1 + np.pi / 4 * likelihood.decided(solver.x) * solver.variances["task"]) ** -0.5


def _with_trust_interval(units: pl.DataFrame, prior: float, level: float) -> pl.DataFrame:
    """Add the interval that a voter's own rows give, without the prior or the barrier, cut at 0."""
    trust, variance = units["trust"].to_numpy(), units["standard_error"].to_numpy() ** 2
    slope, curvature = barrier(trust)
    slope, curvature = slope + (1 - trust) / prior, curvature + 1 / prior
    variance /= np.maximum(1 - variance * curvature, 0.01)
    free = {"trust": trust - variance * slope, "standard_error": np.sqrt(variance)}
    ends = with_interval(pl.DataFrame(free, nan_to_null=True), "trust", level)
    return units.with_columns(
        trust_low=ends["low"].clip(0.0, units["trust"]),
        trust_high=ends["high"].clip(units["trust"]),
    )

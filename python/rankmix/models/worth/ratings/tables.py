"""From a posterior to tables with the user's labels."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from rankmix._base.notes import Note
from rankmix._base.types import Codes, Floats, Integers
from rankmix.data.counts import plain_counts
from rankmix.data.rows import Grouping
from rankmix.inference.juries import within_the_votes
from rankmix.inference.places import linked_ranges
from rankmix.models.worth.design import Design
from rankmix.models.worth.ratings import history
from rankmix.models.worth.ratings.doubt import Doubt
from rankmix.models.worth.ratings.drift import Knots
from rankmix.models.worth.ratings.forecast import Forecast
from rankmix.models.worth.ratings.result import SIGNIFICANCE, Ratings, with_interval
from rankmix.models.worth.ratings.sample import Sample, Units
from rankmix.models.worth.ratings.solve import Solver, barrier
from rankmix.models.worth.ratings.terms import OWN_EFFECTS, OWN_TIES


def ratings(
    doubt: Doubt,
    design: Design,
    knots: Knots | None,
    p_value: float,
    notes: list[Note],
    level: float,
    seed: int,
) -> Ratings:
    """Tabulate a fit."""
    solver, sample = doubt.solver, doubt.solver.likelihood.sample
    data, n = sample.data, sample.rows.n_items
    # Rounding keeps true ties in the order of their labels, whatever the order of the sums.
    is_gone = ~np.broadcast_to(doubt.present, n)
    order, m = np.lexsort([-doubt.means[:n].round(9), is_gone]), n - int(is_gone.sum())
    head, scales = (
        np.append(order, np.arange(n, len(doubt.head))),
        np.append(np.ones(n), 1 / design.spreads),
    )
    means, covariance = doubt.means[head] * scales, doubt.covariance(level)
    if covariance.ndim == 2:
        covariance = covariance[np.ix_(head, head)] * scales * scales[:, None]
        variances, of_items = covariance.diagonal(), covariance[:m, :m]
    else:
        variances = covariance = covariance[head] * scales**2
        of_items = covariance[:m]
    errors, labels = np.sqrt(np.maximum(variances, 0.0)), data._items.series.gather(order)
    linked = sample.rows.linked()[order[:m]]
    ranges = linked_ranges(means[:m].round(9), of_items, level, linked, seed=seed)
    places = pl.DataFrame({"item": labels[:m]}).with_columns(
        place=np.arange(1, m + 1),
        place_low=ranges.low if p_value <= SIGNIFICANCE else np.ones(m, np.int64),
        place_high=ranges.high if p_value <= SIGNIFICANCE else np.full(m, m),
        p_best=ranges.p_best,
    )
    places, few = (places, []) if sample.teams else within_the_votes(places, data)
    items = pl.DataFrame({"item": labels, "rating": means[:n], "standard_error": errors[:n]})
    items = (
        with_interval(items, "rating", level)
        .join(places, "item", "left", maintain_order="left")
        .with_columns(
            pl.col("p_best").fill_null(0.0),
            n_rows=(Design(data, design.ties, (), True) if sample.teams else design).rows_listing()[
                order
            ],
        )
    )
    names = pl.Series(design.features, dtype=pl.String)
    effects = pl.DataFrame({"name": names, "estimate": means[n:], "standard_error": errors[n:]})
    spreads = {prior.name: solver.variances[prior.name] ** 0.5 for prior in solver.learned}
    spreads.pop(OWN_TIES, None)
    leans = np.append(
        np.zeros(n), [spreads.pop(f"{OWN_EFFECTS} {i}", 0) for i in range(len(names))]
    )
    of_new_voter = np.square(leans * scales)
    if knots is not None:
        spreads["time"] = spreads.get("time", 0.0) / knots.span**0.5
    if "item" in solver.floors:
        spreads["item"] = float(np.mean(means[:m] ** 2 + variances[:m]) ** 0.5)
    tie_odds = float(2 / solver.likelihood.decided(solver.x).mean() - 2)
    worth_variances = np.empty(n)
    worth_variances[order] = variances[:n]
    units, cells = {}, {}
    for name, ids, own in (
        ("voter", _voter_ids(solver), sample.voters),
        ("task", data.tasks, sample.tasks),
    ):
        if ids is not None:
            units[name], cells[name] = _by_unit(name, ids, own, doubt, worth_variances, level)
    given = sample.teams.data if sample.teams else data
    return Ratings(
        items=items,
        effects=with_interval(effects, "estimate", level),
        spreads=pl.DataFrame({"term": list(spreads), "sd": list(spreads.values())}),
        p_value=p_value,
        level=level,
        converged=solver.converged,
        notes=(*notes, *few, *_order_notes(doubt, design, order[:m], linked)),
        data=given,
        _description=given.describe(),
        _nouns=given._nouns,
        _counts=None if sample.teams else plain_counts(data),
        _forecast=Forecast(
            covariance + (np.diag(of_new_voter) if covariance.ndim == 2 else of_new_voter),
            tie_odds,
            float(doubt.means[0] - solver.x[0]),
            sample.teams.separator if sample.teams else None,
        ),
        _history=history.tabulate(knots, doubt, worth_variances, level) if knots else None,
        _units=units,
        _cells=cells,
        _seed=seed,
    )


def _order_notes(doubt: Doubt, design: Design, order: Integers, linked: Codes) -> Iterator[Note]:
    labels = doubt.solver.likelihood.sample.data._items.series
    sets, sizes = np.unique(linked, return_counts=True)
    if len(sets) > 1:
        apart = labels.gather(order[linked != sets[sizes.argmax()]])
        yield Note("unlinked-ratings", sets=len(sets), apart=apart.to_list())
    if design.features:
        plain = order[np.argsort(-doubt.without_effects()[order].round(9), kind="stable")]
        if plain[0] != order[0]:
            orders = {
                "adjusted": labels.gather(order).to_list(),
                "plain": labels.gather(plain).to_list(),
            }
            yield Note("effects-change-the-leader", names=design.features, **orders)


def _voter_ids(solver: Solver) -> pl.Series | None:
    """Return each row's voter. Rows without ids are voters if each has a sharpness."""
    data = solver.likelihood.sample.data
    is_rated = solver.likelihood.get("sharpness") is not None
    return data.voters if is_rated or data._voters is not None else None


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
    term, n = likelihood.get(name), len(variances)
    own, items = likelihood.parameters(name), np.empty(0, np.int64) if term is None else term.items
    owners = items if term is None or term.units is None else term.units
    worth, rating = doubt.head[items], doubt.means[items]
    beta = x[betas[owners]] if is_sharp else 1.0
    # The mean of a unit's parameters moves no row, and keeps the variance of its prior.
    variance = (
        covariance(own, own)
        - solver.variances.get(name, 0.0) / n
        + 2 * beta * covariance(worth, own)
    )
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

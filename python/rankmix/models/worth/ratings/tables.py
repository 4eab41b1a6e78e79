"""From a posterior to tables with the user's labels."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from rankmix._base.notes import Note
from rankmix._base.types import Codes, Integers
from rankmix.data.counts import plain_counts
from rankmix.inference.juries import within_the_votes
from rankmix.inference.places import linked_ranges
from rankmix.models.worth.design import Design
from rankmix.models.worth.ratings.doubt import Doubt
from rankmix.models.worth.ratings.forecast import Forecast
from rankmix.models.worth.ratings.result import SIGNIFICANCE, Ratings, with_interval
from rankmix.models.worth.ratings.smoothing import Smoother
from rankmix.models.worth.ratings.terms import OWN_EFFECTS, OWN_TIES
from rankmix.models.worth.ratings.units import unit_tables


def ratings(
    doubt: Doubt,
    design: Design,
    past: Smoother | None,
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
    listing = design.rows_listing()
    items = (
        with_interval(items, "rating", level)
        .join(places, "item", "left", maintain_order="left")
        .with_columns(
            pl.col("p_best").fill_null(0.0),
            n_rows=(sample.teams.per_player(listing) if sample.teams else listing)[order],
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
    if past is not None:
        spreads["time"] = spreads.get("time", 0.0) / past.knots.span**0.5
    if "item" in solver.floors or doubt.levels is not None:
        spreads["item"] = float(np.mean(means[:m] ** 2 + variances[:m]) ** 0.5)
    tie_odds = float(2 / solver.likelihood.decided(solver.x).mean() - 2)
    worth_variances = np.empty(n)
    worth_variances[order] = variances[:n]
    units = dict(unit_tables(doubt, worth_variances, level))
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
            float((doubt.means[:n] - doubt.shift)[0] - solver.x[0]),
            sample.teams.separator if sample.teams else None,
            solver.likelihood.backward == 1,
        ),
        _history=past.tabulate(doubt, worth_variances, level) if past else None,
        _units={term: tables[0] for term, tables in units.items()},
        _cells={term: tables[1] for term, tables in units.items()},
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

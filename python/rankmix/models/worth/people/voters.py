"""The ratings in each voter's eyes: sampled for a survey, else by the normal approximation."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.types import Floats, Integers
from rankmix.errors import RankmixError, cure, some, warn
from rankmix.models.worth.people import sampler
from rankmix.models.worth.people.panel import Respondents
from rankmix.models.worth.people.sampler import Utilities

if TYPE_CHECKING:
    from rankmix.models.worth.ratings.result import Ratings

#: A covariance of tastes needs this many people, and is sampled up to these sizes.
FEWEST_PEOPLE, MOST_ITEMS, MOST_CELLS = 20, 100, 2_000_000
#: The sampler knows no tasks, so they must move an item less than this share of what tastes do.
TASKS = 0.5


@dataclass(frozen=True, eq=False)
class People:
    """All that is saved of the voters beside the ratings' own tables."""

    panel: Respondents | None
    is_sampled: bool
    #: None too if the panel's places are enough to sample them again.
    scores: Utilities | None


def are_sampled(ratings: Ratings) -> bool:
    """Say whether the rows are like a survey's: many people, on few items, of their own taste."""
    if (data := ratings.data) is None:
        return ratings._saved is not None and ratings._saved.is_sampled
    spreads, panel = dict(ratings.spreads.rows()), ratings._panel
    is_arena = data._is_contests() and not data.is_survey and data.traits is None
    if panel is None or is_arena or "time" in spreads or data.n_items > MOST_ITEMS:
        return False
    return bool(
        panel.weights.sum() >= FEWEST_PEOPLE
        and len(panel.weights) * data.n_items <= MOST_CELLS
        and spreads.get("task", 0.0) <= TASKS * spreads.get("voter", 0.0)
    )


def sampled(ratings: Ratings) -> Utilities | None:
    """Run the sampler if the rows suit it."""
    if ratings._saved is not None and ratings._saved.scores is not None:
        return ratings._saved.scores
    if ratings._panel is None or not are_sampled(ratings):
        return None
    spread = max(dict(ratings.spreads.rows()).get("voter", 1.0), 0.3)
    found = sampler.sample(ratings.data, ratings._panel, ratings.items, spread, ratings._seed)
    if not found.converged:
        warn(Note("tastes-unsettled", r_hat=found.r_hat))
    return found


def have_tastes(ratings: Ratings) -> bool:
    """Say whether the voters have scores of their own."""
    return are_sampled(ratings) or (
        ratings._panel is not None and "voter" in ratings.spreads["term"]
    )


def required(ratings: Ratings) -> tuple[Respondents, Utilities]:
    """Return the voters and their scores."""
    if ratings._panel is None or not have_tastes(ratings):
        raise RankmixError(
            f"the rows do not show each voter's own tastes; give lists by {FEWEST_PEOPLE} voters "
            "or more, or several rows a voter and " + cure("read them with {voter}")
        )
    return ratings._panel, ratings._scores or _approximated(ratings)


def _approximated(ratings: Ratings) -> Utilities:
    items, table = ratings.items["item"], ratings.by("voter")
    places = table["item"].replace_strict(items, range(len(items)), return_dtype=pl.Int64)
    order = places.to_numpy().reshape(-1, len(items)).argsort(axis=1)
    means, highs = (
        np.take_along_axis(table[name].to_numpy().reshape(order.shape), order, 1)
        for name in ("rating", "high")
    )
    errors = (highs - means) / NormalDist().inv_cdf((1 + ratings.level) / 2)
    rng, count = np.random.default_rng(ratings._seed), sampler.draws_for(means.size)
    draws = [sampler.in_units(rng.normal(means, errors)) for _ in range(count)]
    return Utilities(means, errors, np.array(draws))


def long_table(ratings: Ratings) -> pl.DataFrame:
    """Return ``voter``, ``item``, ``rating`` and ``standard_error``, each voter's best first."""
    (panel, scores), items = required(ratings), ratings.items["item"]
    order = np.argsort(-scores.means, axis=1, kind="stable").ravel()
    voter = np.repeat(np.arange(len(panel.voters)), len(items))
    columns = {
        "voter": panel.voters.gather(voter),
        "item": items.gather(order),
        "rating": scores.means[voter, order],
        "standard_error": scores.errors[voter, order],
    }
    return pl.DataFrame(columns)


def places_of(ratings: Ratings, labels: Any, name: str) -> Integers:
    """Return the rows of some items in the table of items, best first. None is all of them."""
    known = ratings.items["item"].to_list()
    if labels is None:
        return np.arange(len(known))
    given, rows = checks.sequence(labels, name, "items"), {str(x): i for i, x in enumerate(known)}
    unknown = [label for label in given if str(label) not in rows]
    if unknown or not given:
        problem = f"names {some(unknown)}" if unknown else "is empty"
        raise RankmixError(f"{name} {problem}; choose among the items, {some(known, 20)}")
    return np.unique([rows[str(label)] for label in given])


def wide_table(ratings: Ratings, scale: str, anchor: Any) -> pl.DataFrame:
    """See `Ratings.scores`."""
    checks.choice(scale, "scale", ("probability", "log-odds"))
    zero = None if anchor is None else places_of(ratings, [anchor], "anchor")
    panel, scores = required(ratings)
    values = scores.means if zero is None else scores.means - scores.means[:, zero]
    if scale == "probability":
        values = 1 / (1 + (panel.screen - 1) * np.exp(-values))
        values *= 100 / (values.sum(axis=1, keepdims=True) if zero is None else values[:, zero])
    unknown: Floats = np.full(len(values), np.nan)
    rlh, cuts = (
        pl.Series(unknown if own is None else own, nan_to_null=True)
        for own in (scores.rlh, scores.cuts)
    )
    table = pl.DataFrame({"voter": panel.voters, "rlh": rlh, "may_guess": rlh <= cuts})
    return beside(table, pl.DataFrame(values, list(map(str, ratings.items["item"])), orient="row"))


def beside(table: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    """Add columns, such as one for each item, with ``_`` after any whose name is taken."""
    for column in more:
        name = column.name
        while name in table.columns or (name != column.name and name in more.columns):
            name += "_"
        table = table.with_columns(column.alias(name))
    return table

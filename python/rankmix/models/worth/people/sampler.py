"""Each person's utilities, sampled under a normal population with a full covariance of tastes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.types import Array, Codes, Floats, Integers
from rankmix.data.rankings import Rankings
from rankmix.data.rows import Grouping
from rankmix.models.worth.people.panel import Respondents, codes_of, grouped, lists_of
from rankmix.models.worth.traits.coding import usable

#: The population is learned from at most this many people.
MOST_PEOPLE = 3_000
#: Each of the two chains keeps this many draws. The sweeps between them rise until they agree.
KEPT, SWEEPS, AGREED = 100, (2, 8, 24), 1.1
#: A person's draws fill so many cells in all, within these bounds, and are so many moves apart.
CELLS, DRAWS, MOVES = 4_000_000, (20, 100), 3
#: How many people the priors are worth: of the mean, a trait's effect, and independent tastes.
MEAN, TRAIT, INDEPENDENT = 0.05, 4.0, 2.0
#: The shape and the rate of the gamma prior of the tastes' variance. One list a person cannot tell
#: taste from noise, so there it is held near 2, a little more than the noise's π²/6.
LEARNED, HELD = (1.5, 0.5), (50.0, 25.0)
MOST_COLUMNS = 60
#: The guessers to simulate, the nearest of whom in their number of picks set a person's cut.
GUESSERS, NEAREST, CUT = 400, 200, 0.95
#: Draws are kept as whole multiples of this.
UNIT = 0.01


@dataclass(frozen=True, eq=False)
class Utilities:
    """Utilities at ``[voter, item]``, about each voter's own mean."""

    means: Floats
    errors: Floats
    #: At ``[draw, voter, item]``, in `UNIT`.
    draws: Array
    #: The geometric mean of the chances of each voter's picks, and what 95% of guessers stay under.
    rlh: Floats | None = None
    cuts: Floats | None = None
    r_hat: float = 1.0

    @property
    def converged(self) -> bool:
        """Whether the chains agree."""
        return self.r_hat <= AGREED


def draws_for(cells: int) -> int:
    """Return how many draws to keep of so many utilities."""
    return int(np.clip(CELLS // cells, *DRAWS))


def in_units(values: Floats) -> Array:
    """Round utilities for keeping."""
    return np.rint(values / UNIT).clip(-32_000, 32_000).astype(np.int16)


def _rows(
    data: Rankings | None, panel: Respondents, items: pl.Series
) -> tuple[_core.Rankings, Grouping]:
    """Code the items best first, so that the draws do not depend on their labels."""
    if panel.places is not None:
        each = np.arange(len(panel.places))
        return lists_of(panel.places), Grouping(each, each)
    assert data is not None
    groups, codes = grouped(data), np.argsort(codes_of(data, items)).astype(np.uint32)
    weights = data.weights if groups.repeats and not data.is_survey else None
    return data._core.relabel(codes, data.n_items).with_weights(weights), groups


def sample(
    data: Rankings | None, panel: Respondents, items: pl.DataFrame, spread: float, seed: int
) -> Utilities:
    """Start from the ``rating`` of the `items`, and from tastes of about this `spread`.

    A panel that has its places needs no `data`.
    """
    (rows, groups), n = _rows(data, panel, items["item"]), items.height
    rng = np.random.default_rng(seed)
    order, sizes = np.argsort(groups.index, kind="stable"), np.bincount(groups.index)
    starts, covariates = np.cumsum(sizes) - sizes, _covariates(panel)

    def given(people: Integers) -> tuple[_core.Rankings, Codes, Floats]:
        own = sizes[people]
        at = np.arange(own.sum()) + np.repeat(starts[people] - np.cumsum(own) + own, own)
        return rows.take(order[at]), own.astype(np.uint32), covariates[people]

    def some(count: int) -> Integers:
        points = (np.arange(count) + rng.random()) * copies.sum() / count
        return np.asarray(np.searchsorted(np.cumsum(copies)[:-1], points, "right"))

    copies = 1.0 * (panel.weights > 0) if panel.is_survey else panel.weights
    learners = given(some(int(np.clip(round(copies.sum()), 2, MOST_PEOPLE))))
    precisions = [MEAN] + [TRAIT] * (covariates.shape[1] - 1)
    prior = precisions, INDEPENDENT + n / 4, LEARNED if groups.repeats else HELD
    start = (
        items["rating"].clip(-15, 15).to_list(),
        spread**2 if groups.repeats else HELD[0] / HELD[1],
    )
    for sweeps in SWEEPS:
        population = _core.Populations(learners, prior, start, (KEPT, sweeps, seed))
        if population.r_hat <= AGREED:
            break
    count = draws_for(groups.size * n)
    table = population.scores(given(np.arange(groups.size)), (count, MOVES, seed), False)
    draws = in_units(table[:, 2 * n : -2]).reshape(-1, count, n).swapaxes(0, 1)
    rlh, cuts = _root_likelihood(table), None
    if groups.repeats:
        guessed = population.scores(given(some(GUESSERS)), (DRAWS[0], MOVES, seed), True)
        cuts = _cuts(table[:, -1], guessed[:, -1], _root_likelihood(guessed))
    means, errors = table[:, :n].copy(), table[:, n : 2 * n].copy()
    return Utilities(means, errors, draws.copy(), rlh, cuts, population.r_hat)


def _covariates(panel: Respondents) -> Floats:
    """Return 1, the survey weight and the traits. Else a group would be shrunk towards the rest."""
    columns = [np.ones((len(panel.weights), 1))]
    # A weight's slope undoes a bias, so it gets a wider column, and is hardly shrunk.
    if panel.is_survey and (sd := panel.weights.std()) > 1e-9 * panel.weights.mean():
        columns.append(panel.weights[:, None] / sd * np.sqrt(TRAIT))
    for coding in sorted(usable(panel.traits), key=lambda coding: coding.width):
        if (
            panel.traits is not None
            and sum(c.shape[1] for c in columns) + coding.width <= MOST_COLUMNS
        ):
            own = coding.columns(panel.traits[coding.name])
            columns.append(own[:, np.argsort((own != 0).argmax(axis=0))])
    table = np.hstack(columns)
    table[:, 1:] -= table[:, 1:].mean(axis=0)
    return table


def _root_likelihood(table: Floats) -> Floats:
    picks = table[:, -1]
    return np.where(picks > 0, np.exp(table[:, -2] / np.maximum(picks, 1e-9)), np.nan)


def _cuts(picks: Floats, theirs: Floats, rlh: Floats) -> Floats:
    counts, index = np.unique(picks, return_inverse=True)
    gaps = np.abs(np.log1p(counts)[:, None] - np.log1p(theirs)) + np.where(theirs > 0, 0, np.inf)
    is_near = gaps <= np.sort(gaps, axis=1)[:, NEAREST - 1, None]
    return np.array([np.quantile(np.nan_to_num(rlh[near]), CUT) for near in is_near])[index]

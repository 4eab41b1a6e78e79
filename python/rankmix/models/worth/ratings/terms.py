"""The terms of an item's utility in a row. Each is a named block of parameters, with its prior."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rankmix._base.types import Array, Floats, Integers
from rankmix.models.worth.law import Coefficients
from rankmix.models.worth.ratings.priors import Prior
from rankmix.models.worth.ratings.sample import Sample, Units, distinct

#: The prior variance of an effect, for a feature that varies by 1, and of the log-odds of a tie.
EFFECT, TIE = 4.0, 100.0
#: The most that a learned variance may be. The latter is reached by rankings broken into pairs.
MOST_OF_ITEMS, MOST_OF_OTHERS = 400.0, 9.0
#: A term is learned from the pairs of rows that share a parameter. It needs this many, and this
#: many for each parameter.
FEWEST_SHARED, LEAST_SHARED = 5, 0.1
#: Sharpness needs this many voters, and a typical choice must come from one who made this many.
FEWEST_VOTERS, FEWEST_CHOICES = 3, 4
#: The names of what each voter adds to the log-odds of a tie, and to each effect.
OWN_TIES, OWN_EFFECTS = "own ties", "own effects"

Cells = tuple[Array, Floats | float]


@dataclass(frozen=True, eq=False)
class Term:
    """Parameters, and how they enter the cells."""

    name: str
    priors: tuple[Prior, ...]
    #: The item that each parameter is of, or 0.
    items: Array
    #: At ``[cell, slot]``, a parameter of this term, and its coefficient.
    slots: Array | None = None
    coefficients: Floats | float = 1.0
    #: Whether it is part of the worth, which a voter's sharpness multiplies.
    is_worth: bool = False
    #: The voter or task that each parameter is of.
    units: Array | None = None
    #: Finds the slots and the coefficients of any rows. It must pickle, to go to a worker.
    locate: Callable[[Sample], Cells] | None = None
    #: Each parameter's place on a grid of times.
    stages: Integers | None = None

    def __len__(self) -> int:
        return len(self.items)

    def on(self, sample: Sample) -> Term:
        """Return the term with the cells of these rows."""
        slots, coefficients = (None, 1.0) if self.locate is None else self.locate(sample)
        return replace(self, slots=slots, coefficients=coefficients)


def worths(sample: Sample, *, pooled: bool = False) -> Term:
    """Give each item a worth. A `pooled` likelihood has no use for the cells."""
    items = np.arange(sample.rows.n_items)
    prior = Prior("item", items, 1.0, MOST_OF_ITEMS)
    term = Term("item", (prior,), items, is_worth=True, locate=None if pooled else _items)
    return term.on(sample)


def _items(sample: Sample) -> Cells:
    return sample.item[:, None], 1.0


def ties(start: Coefficients) -> Term:
    """Give each size of tie its log-odds."""
    sizes = np.arange(len(start.tie_sizes))
    return Term("ties", (Prior("ties", sizes, TIE, mean=np.array(start.log_tie_odds)),), sizes)


def effects(sample: Sample, spreads: Floats) -> Term:
    """Give each feature an effect, in units of how much the feature varies in a row."""
    names = np.arange(len(spreads))
    locate = partial(_features, spreads) if len(names) else None
    return Term("effects", (Prior("effects", names, EFFECT),), names, locate=locate).on(sample)


def _features(spreads: Floats, sample: Sample) -> tuple[Array, Floats]:
    values = sample.rows.feature_values()
    values -= values[sample.per_cell(np.cumsum(sample.widths) - sample.widths)]
    return np.broadcast_to(np.arange(len(spreads)), values.shape), values / spreads


def are_shared(slots: Integers, weights: Floats) -> bool:
    """Say whether enough cells share a slot to tell its parameter from the noise of one row."""
    rows = np.bincount(slots, weights)
    shared = (rows * np.maximum(rows - 1, 0)).sum() / 2
    return bool(shared >= max(FEWEST_SHARED, LEAST_SHARED * len(rows)))


def deviations(name: str, sample: Sample, units: Units) -> Term | None:
    """Give each item its luck on each task, or each voter their taste, if the rows can show it."""
    n, weights = sample.rows.n_items, sample.per_cell(sample.weights / units.copies[units.index])
    keys, slots = distinct(sample.per_cell(units.index) * n + sample.item)
    if len(units) < 2 or not are_shared(slots, weights):
        return None
    owners, items = (own.astype(np.uint32) for own in np.divmod(keys, n))
    copies = 1.0 if (units.copies == 1).all() else units.copies[owners]
    prior = Prior(name, np.arange(len(keys)), 0.1, MOST_OF_OTHERS, copies=copies)
    locate = partial(_deviations, name, owners, items)
    return Term(
        name, (prior,), items, slots.astype(np.uint32)[:, None], units=owners, locate=locate
    )


def _deviations(name: str, owners: Array, items: Array, sample: Sample) -> Cells:
    n, units = sample.rows.n_items, sample.tasks if name == "task" else sample.voters
    assert units is not None
    keys, slots = distinct(sample.per_cell(units.index) * n + sample.item)
    return np.searchsorted(owners.astype(np.int64) * n + items, keys)[slots, None], 1.0


def _are_busy(sample: Sample) -> bool:
    """Say whether there are several voters, and they choose often enough to show their ways."""
    return len(sample.voters) > 1 and sample.typical_choices >= FEWEST_CHOICES


def _of_voters(name: str, voters: Units, mean: float) -> Term:
    own = np.arange(len(voters))
    prior = Prior(name, own, 0.1, MOST_OF_OTHERS, mean=mean, copies=voters.copies)
    return Term(name, (prior,), np.zeros_like(own), units=own)


def sharpness(sample: Sample) -> Term | None:
    """Give each voter a factor on the worths, or None if they choose too seldom to show one."""
    is_shown = sample.voters.copies.sum() >= FEWEST_VOTERS and _are_busy(sample)
    return _of_voters("sharpness", sample.voters, 1.0) if is_shown else None


def own_ties(sample: Sample, law: Coefficients) -> Term | None:
    """Give each judge of contests their own log-odds of a tie, about those of all.

    Without it, one who often calls ties would be taken to see small gaps between the items.
    """
    is_shown = 2 in law.tie_sizes and sample.widths.max() == 2 and _are_busy(sample)
    return _of_voters(OWN_TIES, sample.voters, 0.0) if is_shown else None


def own_effects(sample: Sample, spreads: Floats) -> Term | None:
    """Give each judge their own lean to each feature, such as the first side, about its effect."""
    voters, count = sample.voters, len(spreads)
    if not count or not _are_busy(sample):
        return None
    own = np.arange(count * len(voters)).reshape(count, -1)
    priors = tuple(
        Prior(f"{OWN_EFFECTS} {index}", row, 0.02, MOST_OF_OTHERS, copies=voters.copies)
        for index, row in enumerate(own)
    )
    locate = partial(_own_features, spreads)
    return Term(
        OWN_EFFECTS,
        priors,
        np.zeros(own.size, np.int64),
        units=own.ravel() % len(voters),
        locate=locate,
    ).on(sample)


def _own_features(spreads: Floats, sample: Sample) -> Cells:
    (names, values), voters = _features(spreads, sample), sample.voters
    return (names * len(voters) + sample.per_cell(voters.index)[:, None]).astype(np.uint32), values

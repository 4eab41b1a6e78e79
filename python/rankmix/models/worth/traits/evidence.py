"""Whether a trait matters: a score test that takes the voters as independent, and no more."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base.progress import Bar
from rankmix._base.types import Floats
from rankmix.data.rankings import Rankings
from rankmix.models.worth.design import Design, default_ties
from rankmix.models.worth.ratings.likelihood import Likelihood
from rankmix.models.worth.ratings.priors import Prior
from rankmix.models.worth.ratings.sample import Sample
from rankmix.models.worth.ratings.solve import Solver
from rankmix.models.worth.ratings.terms import Term, ties, worths

#: A level with this many voters has half the say of a large one.
TINY = 5.0
#: A matrix with this share of its entries filled is multiplied as a dense one.
DENSE = 0.1


def of_voters(sample: Sample, table: pl.DataFrame) -> pl.DataFrame:
    """Take from a table that runs beside the data a row for each of the sample's voters."""
    firsts = np.unique(sample.voters.index, return_index=True)[1]
    return table[sample.kept[firsts]]


def plain_fit(data: Rankings) -> Solver:
    """Fit worths and ties alone, with every row kept apart."""
    sample, law = (
        Sample.of(data, (), apart=True),
        Design(data, default_ties(data), (), True).null_law,
    )
    solver = Solver.start(Likelihood(sample, law, [worths(sample), ties(law)]))
    solver.run(0.02, Bar(None))
    return solver


def _product(first: Any, second: Any) -> Floats:
    """Multiply two sparse matrices into a dense one."""
    if first.nnz > DENSE * np.prod(first.shape):
        return _core.product(first.toarray(), second.toarray())
    return np.asarray((first @ second).toarray())


def widened(likelihood: Likelihood, *terms: Term) -> Likelihood:
    """Add terms after the others, and leave out any margins."""
    own, reading = [*likelihood.terms, *terms], (likelihood.backward, likelihood.scale)
    return Likelihood(likelihood.sample, likelihood.law, own, *reading)


@dataclass(frozen=True, eq=False)
class Pulls:
    """How each voter pulls each worth away from a fit: the gradient of their own rows."""

    #: At ``[voter, item]``, for one of the voter's copies; and the weight of their rows with it.
    #: Both are sparse, since a contest is a voter who saw two items.
    gradients: Any
    exposures: Any
    copies: Floats

    @classmethod
    def of(cls, solver: Solver) -> Pulls:
        """Differentiate in a term that gives each voter a worth of their own for each item."""
        from scipy.sparse import coo_array

        before, sample = solver.likelihood, solver.likelihood.sample
        shape = len(sample.voters), sample.rows.n_items
        cells = sample.per_cell(sample.voters.index) * shape[1] + sample.item
        keys, slots = np.unique(cells, return_inverse=True)
        prior = Prior("probe", np.arange(len(keys)), 1.0)
        probe = Term("probe", (prior,), keys % shape[1], slots[:, None], is_worth=True)
        likelihood = widened(before, probe)
        x, at = np.append(solver.x, np.zeros(len(keys))), np.divmod(keys, shape[1])
        # A voter's own terms would soak up their pull, so they are averaged over.
        x[before.parameters("voter")], x[before.parameters("sharpness")] = 0.0, 1.0
        blur = np.full_like(solver.blur, 2 * solver.variances.get("voter", 0.0))
        gradients = likelihood.gradient(x, blur, x)[1][before.size :]
        exposures = np.bincount(slots, sample.per_cell(sample.weights))
        copies = np.ones(shape[0]) if sample.data.is_survey else sample.voters.copies
        own = (coo_array((values, at), shape) for values in (gradients / copies[at[0]], exposures))
        return cls(next(own), next(own), copies)

    def p_value(self, columns: Floats) -> float:
        """Return the chance of such a pull along a trait's columns, if the trait does not matter.

        The statistic is the squared length of the voters' summed scores. Its first three moments
        under random signs for the voters are exact, and a χ² is matched to them (Pearson 1959).
        """
        from scipy.sparse import coo_array, csr_array
        from scipy.special import chdtrc

        totals, copies = self.exposures.sum(axis=0) + 1e-300, self.copies
        # Each level counts alike, as in an analysis of variance, unless it is tiny.
        columns = columns / np.sqrt(copies @ columns**2 + TINY)
        centres, pulls = self.exposures.T @ columns / totals[:, None], coo_array(self.gradients)
        width, values = (
            columns.shape[1],
            (columns[pulls.row] - centres[pulls.col]) * pulls.data[:, None],
        )
        at = pulls.row.repeat(width), (pulls.col[:, None] * width + np.arange(width)).ravel()
        scores = csr_array((values.ravel(), at), (len(copies), centres.size))
        own, rooted = (scores * scores).sum(axis=1), csr_array(scores * np.sqrt(copies)[:, None])
        excess = np.square(copies @ scores).sum() - copies @ own
        if len(copies) <= centres.size:
            matrix = _product(rooted, rooted.T)
            through = own @ np.square(matrix).sum(axis=1)
        else:
            matrix = _product(rooted.T, rooted)
            through = (_product(rooted.T, rooted * own[:, None]) * matrix).sum()
        second, thin = np.square(matrix).sum() - copies @ own**2, csr_array(matrix)
        third = (_product(thin, thin) * matrix).sum() - 3 * through
        third += 2 * copies @ own**3
        if second <= 1e-9 * (copies @ own) ** 2 + 1e-18:
            return 1.0
        degrees = second**3 / max(third, 1e-3 * second**1.5) ** 2
        return float(chdtrc(degrees, max(degrees + excess * np.sqrt(degrees / second), 0.0)))

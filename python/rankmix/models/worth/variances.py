"""The variances of more fitted worths than a dense inverse can hold."""

from __future__ import annotations

from functools import partial

import numpy as np

from rankmix._base.types import Floats
from rankmix.data.rankings import Rankings
from rankmix.inference.clusters import Cluster, Scores, centred, ways_of
from rankmix.models.worth.connectivity import in_largest
from rankmix.models.worth.covariance import FitCovariance, unit_scores
from rankmix.models.worth.likelihood import ridge
from rankmix.models.worth.ratings import terms
from rankmix.models.worth.ratings.likelihood import Likelihood
from rankmix.models.worth.ratings.sample import Sample

#: The most pairs of items in all the rows' choice sets, and the penalty that stands in for none.
MOST_PAIRS, LEAST_PENALTY = 5e7, 1e-6


def worth_variances(fit: FitCovariance, cluster: Cluster) -> Floats | None:
    """Return each worth's variance about the mean, which is infinite outside the largest group.

    None for a scan, for worths that features give, or for choice sets that are too wide.
    """
    data, law = fit.design.source, fit.law
    if not isinstance(data, Rankings) or not fit.design.item_worths:
        return None
    sample = Sample.of(data, law.features, apart=True)
    if np.square(sample.widths).sum() > 2 * MOST_PAIRS:
        return None
    own = [terms.worths(sample), terms.ties(law), terms.effects(sample, np.ones(len(law.effects)))]
    information = Likelihood(sample, law, own).information(law.vector, np.zeros(len(sample.rows)))
    penalties = ridge(law, max(fit.penalty, LEAST_PENALTY), fit.design.spreads)
    information.values[information.pattern.diagonal] += penalties
    members = np.flatnonzero(in_largest(fit.design.links.weak))
    found = information.normal().covariance(members, np.full(len(members), 1 / len(members)))
    variances = np.full(data.n_items, np.inf)
    variances[members] = (
        centred(found, np.arange(len(found))).diagonal() if found.ndim == 2 else found
    )
    ways = ways_of("voter" if cluster == "row" and data.is_survey else cluster)
    variances *= 1 + sum(_excess(fit, data, way) for way in ways if way != "row")
    return variances


def _excess(fit: FitCovariance, data: Rankings, way: Cluster) -> float:
    """Return the share by which the units' gradients vary more than those of independent rows."""
    size = len(fit.law.vector)
    _, indices, values = Scores.of(data, way, partial(unit_scores, law=fit.law), size).table
    squares = np.square(values[indices < data.n_items]).sum()
    information = values[(size <= indices) & (indices < size + data.n_items)].sum()
    # Fitting takes one share from the squares for each item.
    return max(float(squares / information / max(1 - data.n_items / len(data), 0.5)) - 1, 0.0)

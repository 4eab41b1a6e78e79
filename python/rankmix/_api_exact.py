"""Public names, re-exported by the package."""

from rankmix.exact import as_printed
from rankmix.exact.codes import distance_counts, from_inversion_vectors, inversion_vectors
from rankmix.exact.planning import Plan, hoeffding_voters, plan_voters
from rankmix.exact.variation import total_variation
from rankmix.models.generalized_mallows import GeneralizedMallows

__all__ = [
    "GeneralizedMallows",
    "Plan",
    "as_printed",
    "distance_counts",
    "from_inversion_vectors",
    "hoeffding_voters",
    "inversion_vectors",
    "plan_voters",
    "total_variation",
]

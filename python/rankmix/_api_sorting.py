"""Public names, re-exported by the package."""

from rankmix.models.sorting.chains import Chains
from rankmix.models.sorting.noisy_sort import NoisySort
from rankmix.models.sorting.pairwise import BabingtonSmith, GeneralizedNoisySort
from rankmix.models.sorting.sorters import comparison_counts

__all__ = ["BabingtonSmith", "Chains", "GeneralizedNoisySort", "NoisySort", "comparison_counts"]

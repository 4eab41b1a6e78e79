"""The true order behind ranking data, the voters to trust, and how sure one can be."""

from importlib import import_module
from typing import TYPE_CHECKING

from rankmix import expressions as expressions  # Importing it registers `pl.col(...).ranking`.
from rankmix._core import __version__
from rankmix.consensus.borda import borda
from rankmix.consensus.kemeny import kemeny
from rankmix.consensus.result import Consensus
from rankmix.data.rankings import Rankings
from rankmix.distance import distance_matrix, distances, kendall, mean_distances
from rankmix.errors import RankmixError, RankmixWarning
from rankmix.experts import expert_borda, separate
from rankmix.models.base import Model
from rankmix.models.concentric.fit import ConcentricFit
from rankmix.models.concentric.model import ConcentricMallows
from rankmix.models.fit import Fit
from rankmix.models.mallows import Mallows
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.model import Mixture
from rankmix.threads import get_threads, set_threads

#: Names whose modules load on first use, so that importing rankmix costs little more than polars.
_MODULE_OF = {
    "as_printed": "exact.as_printed",
    "BabingtonSmith": "models.sorting.pairwise",
    "Bootstrap": "uncertainty.bootstrap",
    "Chains": "models.sorting.chains",
    "compare": "comparison",
    "comparison_counts": "models.sorting.sorters",
    "consensus_by": "consensus.groups",
    "distance_counts": "exact.codes",
    "fit_panel": "panel.fit",
    "FitCheck": "uncertainty.check",
    "from_inversion_vectors": "exact.codes",
    "GeneralizedMallows": "models.generalized_mallows",
    "GeneralizedNoisySort": "models.sorting.pairwise",
    "hoeffding_voters": "exact.planning",
    "InsertionSortRank": "models.insertion_sort_rank",
    "inversion_vectors": "exact.codes",
    "io": "io",
    "load": "saving",
    "NoisySort": "models.sorting.noisy_sort",
    "Panel": "panel.result",
    "PlackettLuce": "models.plackett_luce",
    "PlackettLuceFit": "models.plackett_luce",
    "Plan": "exact.planning",
    "plan_voters": "exact.planning",
    "plot": "plot",
    "read": "io",
    "RecursiveInversion": "models.recursive_inversion",
    "Scan": "scanning.scan",
    "scan": "scanning.scan",
    "total_variation": "exact.variation",
    "write": "io",
}

if TYPE_CHECKING:
    from rankmix import io, plot
    from rankmix.comparison import compare
    from rankmix.consensus.groups import consensus_by
    from rankmix.exact import as_printed
    from rankmix.exact.codes import distance_counts, from_inversion_vectors, inversion_vectors
    from rankmix.exact.planning import Plan, hoeffding_voters, plan_voters
    from rankmix.exact.variation import total_variation
    from rankmix.io import read, write
    from rankmix.models.generalized_mallows import GeneralizedMallows
    from rankmix.models.insertion_sort_rank import InsertionSortRank
    from rankmix.models.plackett_luce import PlackettLuce, PlackettLuceFit
    from rankmix.models.recursive_inversion import RecursiveInversion
    from rankmix.models.sorting.chains import Chains
    from rankmix.models.sorting.noisy_sort import NoisySort
    from rankmix.models.sorting.pairwise import BabingtonSmith, GeneralizedNoisySort
    from rankmix.models.sorting.sorters import comparison_counts
    from rankmix.panel.fit import fit_panel
    from rankmix.panel.result import Panel
    from rankmix.saving import load
    from rankmix.scanning.scan import Scan, scan
    from rankmix.uncertainty.bootstrap import Bootstrap
    from rankmix.uncertainty.check import FitCheck
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'rankmix' has no attribute {name!r}")
        module = import_module(f"rankmix.{_MODULE_OF[name]}")
        is_module = module.__name__.endswith(f".{name}") and not hasattr(module, name)
        return globals().setdefault(name, module if is_module else getattr(module, name))


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "BabingtonSmith",
    "Bootstrap",
    "Chains",
    "ConcentricFit",
    "ConcentricMallows",
    "Consensus",
    "Fit",
    "FitCheck",
    "GeneralizedMallows",
    "GeneralizedNoisySort",
    "InsertionSortRank",
    "Mallows",
    "Mixture",
    "MixtureFit",
    "Model",
    "NoisySort",
    "Panel",
    "PlackettLuce",
    "PlackettLuceFit",
    "Plan",
    "Rankings",
    "RankmixError",
    "RankmixWarning",
    "RecursiveInversion",
    "Scan",
    "__version__",
    "as_printed",
    "borda",
    "compare",
    "comparison_counts",
    "consensus_by",
    "distance_counts",
    "distance_matrix",
    "distances",
    "expert_borda",
    "fit_panel",
    "from_inversion_vectors",
    "get_threads",
    "hoeffding_voters",
    "inversion_vectors",
    "io",
    "kemeny",
    "kendall",
    "load",
    "mean_distances",
    "plan_voters",
    "plot",
    "read",
    "scan",
    "separate",
    "set_threads",
    "total_variation",
    "write",
]

"""The true order behind ranking data, the voters to trust, and how sure one can be."""

from rankmix._api_exact import *  # noqa: F403
from rankmix._api_others import *  # noqa: F403
from rankmix._api_panel import *  # noqa: F403
from rankmix._api_read import *  # noqa: F403
from rankmix._api_report import *  # noqa: F403
from rankmix._api_sorting import *  # noqa: F403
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
from rankmix.uncertainty.bootstrap import Bootstrap
from rankmix.uncertainty.check import FitCheck

__all__ = [
    "Bootstrap",
    "ConcentricFit",
    "ConcentricMallows",
    "Consensus",
    "Fit",
    "FitCheck",
    "Mallows",
    "Mixture",
    "MixtureFit",
    "Model",
    "Rankings",
    "RankmixError",
    "RankmixWarning",
    "__version__",
    "borda",
    "distance_matrix",
    "distances",
    "expert_borda",
    "get_threads",
    "kemeny",
    "kendall",
    "mean_distances",
    "separate",
    "set_threads",
]

"""Public names, re-exported by the package."""

from rankmix.comparison import compare
from rankmix.models.insertion_sort_rank import InsertionSortRank
from rankmix.models.plackett_luce import PlackettLuce, PlackettLuceFit
from rankmix.models.recursive_inversion import RecursiveInversion

__all__ = ["InsertionSortRank", "PlackettLuce", "PlackettLuceFit", "RecursiveInversion", "compare"]

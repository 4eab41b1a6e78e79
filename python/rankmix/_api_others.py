"""Public names, re-exported by the package."""

from rankmix.comparison import compare
from rankmix.models.plackett_luce import PlackettLuce, PlackettLuceFit

__all__ = ["PlackettLuce", "PlackettLuceFit", "compare"]

"""The Plackett-Luce model."""

from rankmix.models.plackett_luce.model import PlackettLuce
from rankmix.models.plackett_luce.result import PlackettLuceFit

__all__ = ["PlackettLuce", "PlackettLuceFit"]

"""Public names, re-exported by the package."""

from rankmix import plot
from rankmix.saving import load

__all__ = ["load", "plot"]

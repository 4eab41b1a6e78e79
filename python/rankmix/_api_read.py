"""Public names, re-exported by the package."""

from rankmix.io import read, write

__all__ = ["read", "write"]

"""Public names, re-exported by the package."""

__all__: list[str] = []

"""The packages that only some features need."""

from __future__ import annotations

from importlib import import_module

from rankmix.errors import RankmixError


class MissingExtraError(RankmixError, ImportError):
    """A feature's optional package is not installed."""


def require(extra: str, *packages: str) -> None:
    """Import the `packages` of an extra, or say how to install it."""
    for package in packages:
        try:
            import_module(package)
        except ImportError as error:
            raise MissingExtraError(
                f"this needs {package}, from the {extra} extra; install it with "
                f'pip install {" ".join(packages)} (in a checkout: pip install ".[{extra}]")'
            ) from error

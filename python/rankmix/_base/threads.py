"""How many threads the kernels use."""

from __future__ import annotations

from rankmix import _core
from rankmix._base import checks


def set_threads(threads: int | None) -> None:
    """Cap the threads of all later calls. No result depends on their number.

    None restores the default: ``RANKMIX_THREADS``, else ``RAYON_NUM_THREADS``, else every core.
    polars has its own setting, ``POLARS_MAX_THREADS``.
    """
    _core.set_threads(0 if threads is None else checks.integer(threads, "threads", 1, 1024))


def get_threads() -> int:
    """Return the number of threads that the kernels use."""
    return _core.get_threads()

"""Checks of plain arguments. Each returns the value for the kernels, or says what is valid."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from rankmix._base.types import Floats
from rankmix.errors import RankmixError

T = TypeVar("T")

MAX_ITEMS = 10_000_000
MAX_ROWS = 2**32 - 2
#: Sums of weights times squared distances must stay far from overflow.
MAX_WEIGHT = 1e100


def integer(value: object, name: str, low: int = 0, high: int = 2**63 - 1) -> int:
    """Return a whole number from `low` to `high`."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        if low <= int(value) <= high:
            return int(value)
        value = int(value)
    is_past = isinstance(value, int) and value > high
    span = f"from {low:,} to {high:,}" if high < 2**32 - 2 or is_past else f"of {low:,} or more"
    raise RankmixError(f"{name} is {value!r}; give a whole number {span}")


def number(value: object, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """Return a float from `low` to `high`, both included. NaN is never valid."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        try:
            value = float(value) + 0.0
        except OverflowError:
            raise RankmixError(f"{name} is too large for a float; give a smaller number") from None
        if low <= value <= high:
            return value
    raise RankmixError(f"{name} is {value!r}; give a number from {low:g} to {high:g}")


def theta(value: object, name: str = "theta") -> float:
    """Return a dispersion: 0 is uniform noise, and infinity is no noise."""
    return number(value, name, 0.0, math.inf)


def sequence(values: object, name: str, of: str = "numbers") -> list[Any]:
    """Return the elements of an ordered collection."""
    is_scalar = isinstance(values, np.ndarray) and values.ndim == 0
    is_unordered = isinstance(values, Mapping | set | frozenset)
    if (
        is_scalar
        or is_unordered
        or isinstance(values, str | bytes)
        or not isinstance(values, Iterable)
    ):
        raise RankmixError(f"{name} is {values!r:.80}; give a list of {of}")
    return list(values)


def shares(values: object, count: int, name: str = "weights") -> tuple[float, ...]:
    """Return `count` mixture weights that sum to 1, give or take the rounding of printed ones."""
    given = [number(v, f"{name}[{i}]", 0.0, 1.0) for i, v in enumerate(sequence(values, name))]
    if len(given) != count:
        raise RankmixError(f"there are {len(given)} {name} for {count} components; give one each")
    total = math.fsum(given)
    if abs(total - 1.0) > 1e-3:
        raise RankmixError(f"{name} {given} sum to {total:g}; scale them to sum to 1")
    return tuple(given if abs(total - 1.0) < 1e-12 else (share / total for share in given))


def choice(value: T, name: str, options: Sequence[T]) -> T:
    """Return one of `options`."""
    if isinstance(value, np.generic):
        value = value.item()
    for option in options:
        if isinstance(value, type(option)) and value == option:
            return option
    raise RankmixError(f"{name} is {value!r:.80}; give one of {', '.join(map(repr, options))}")


def seed(value: object) -> int:
    """Return a 64-bit seed; None draws a fresh one, and a numpy Generator gives its next."""
    if value is None:
        return int.from_bytes(os.urandom(8))
    if not isinstance(value, int) and isinstance(value, np.random.Generator):
        return int(value.integers(2**63))
    return integer(value, "seed", 0, 2**64 - 1)


def list_length(k: object, n: int) -> int:
    """Return the length of a top-k list of `n` items; None is a complete ranking."""
    if k is None:
        return n
    if isinstance(k, numbers.Integral) and int(k) > n:
        raise RankmixError(f"k is {k}, but there are only {n:,} items; give k from 0 to {n:,}")
    return integer(k, "k", 0, n)


def frozen(values: Floats) -> Floats:
    """Return the array, made read-only."""
    values.flags.writeable = False
    return values

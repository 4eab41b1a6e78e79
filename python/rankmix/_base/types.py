"""Type aliases that the package shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Floats: TypeAlias = NDArray[np.float64]
    Integers: TypeAlias = NDArray[np.int64]
    Mask: TypeAlias = NDArray[np.bool_]
    Codes: TypeAlias = NDArray[np.uint32]
    Array: TypeAlias = NDArray[Any]
else:
    Floats = Integers = Mask = Codes = Array = np.ndarray

Label: TypeAlias = str | int
Unlisted: TypeAlias = Literal["below", "unseen"]

#: `Rankings`, Python lists, a list Series, or a polars, pandas or Arrow table with one list column.
Data: TypeAlias = Any

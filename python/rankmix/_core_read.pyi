# Stubs of kernels, re-exported by _core.pyi.
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankmix._core import Rankings
from rankmix._types import Codes

def split_delimited(
    text: bytes, separator: int, skip: int = 0, max_rows: int | None = None
) -> tuple[list[tuple[Codes, bytes]], Codes, Codes]: ...
def split_lists(
    packed: bytes, separator: int, tie: int | None, brackets: bool
) -> tuple[Codes, Codes, Codes, Codes, bytes]: ...
def distinct_texts(packed: bytes) -> tuple[Codes, bytes]: ...
def clean_ballots(
    columns: Sequence[Any], items: Codes, n_items: int, stop_at_skips: float, overvotes: str
) -> tuple[Rankings, NDArray[np.uint8]]: ...

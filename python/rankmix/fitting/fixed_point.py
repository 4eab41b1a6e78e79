"""The search for a point that a step leaves in place, with Anderson's acceleration."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from functools import reduce

import numpy as np

from rankmix._base.progress import Bar
from rankmix._base.types import Floats

MAX_STEPS = 2000
#: A jump is worked out from this many steps, once they are shorter than `NEAR`.
MEMORY, NEAR = 8, 0.1
#: The values that those steps may hold, which leaves a vast state fewer of them, and the fewest.
VALUES, FEWEST = 2**23, 3


def _dot(a: Floats, b: Floats) -> float:
    """BLAS is avoided, as its sums depend on its number of threads."""
    return float(np.einsum("i,i", a, b, dtype=float))


def fixed_point(
    step: Callable[[Floats], Floats],
    state: Floats,
    tolerance: float,
    bar: Bar,
    steps: int = MAX_STEPS,
    near: float = NEAR,
) -> tuple[Floats, bool]:
    """Repeat `step` until it moves nothing by `tolerance`; return the state, and whether it did.

    Plain steps crawl where the scale of the scores trades against that of the voters. So the next
    state is the mix of recent ones whose residuals cancel best (Walker & Ni 2011). A jump against
    the step would head for a point that repels, such as all scores being 0, and is refused.
    """
    kept = min(max(VALUES // len(state), FEWEST), MEMORY)
    moves, changes = deque[Floats](maxlen=kept), deque[Floats](maxlen=kept)
    last: tuple[Floats, Floats] | None = None
    for _ in range(steps):
        image = step(state)
        residual, state = image - state, image
        if (size := float(np.abs(residual).max())) < tolerance:
            return state, True
        bar(math.log(size) / math.log(tolerance))
        if last is None or _dot(residual, residual) > 2 * _dot(last[1], last[1]):
            moves.clear()
            changes.clear()
        else:
            moves.append(np.subtract(image, last[0]).astype(np.float32))
            changes.append(np.subtract(residual, last[1]).astype(np.float32))
        last = image, residual
        if changes and size < near:
            gram = [[_dot(a, b) for b in changes] for a in changes]
            mix = np.linalg.lstsq(gram, [_dot(a, residual) for a in changes], rcond=1e-10)[0]
            jump = -reduce(np.add, map(np.multiply, mix, moves))
            jump /= max(1.0, np.abs(jump).max() / max(1.0, NEAR * np.abs(image).max()))
            if _dot(jump + residual, residual) > 0:
                state = image + jump
            else:
                last = None
    return image, False

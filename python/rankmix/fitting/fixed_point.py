"""The search for a point that a step leaves in place, with Anderson's acceleration."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from rankmix._base.progress import Bar
from rankmix._base.types import Array, Floats
from rankmix.fitting.optimiser import dot

MAX_STEPS = 2000
#: A jump is worked out from this many steps, once they are shorter than `NEAR`.
MEMORY, NEAR = 8, 0.1
#: The values that those steps may hold, which leaves a vast state fewer of them, and the fewest.
VALUES, FEWEST = 2**23, 3


def largest(values: Floats) -> float:
    """Return the greatest magnitude."""
    return float(max(values.max(), -values.min()))


def _change(new: Floats, old: Floats) -> Floats:
    return np.asarray(np.subtract(new, old, out=np.empty(len(new), np.float32)))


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
    gram, squares = np.empty((0, 0)), 0.0
    last: tuple[Floats, Floats] | None = None
    for _ in range(steps):
        image = step(state)
        residual, state = image - state, image
        if (size := largest(residual)) < tolerance:
            return state, True
        bar(math.log(size) / math.log(tolerance))
        before, squares = squares, dot(residual, residual)
        if last is None or squares > 2 * before:
            moves.clear()
            changes.clear()
        else:
            moves.append(_change(image, last[0]))
            changes.append(_change(residual, last[1]))
            gram = np.pad(gram, (0, 1))[-len(changes) :, -len(changes) :]
            gram[-1] = gram[:, -1] = [dot(own, changes[-1]) for own in changes]
        last = image, residual
        if changes and size < near:
            mix = np.linalg.lstsq(gram, [dot(own, residual) for own in changes], rcond=1e-10)[0]
            jump: Array = np.zeros(len(state), np.float32)
            for share, move in zip(mix.tolist(), moves, strict=True):
                jump -= share * move
            jump /= max(1.0, largest(jump) / max(1.0, NEAR * largest(image)))
            if dot(jump, residual) + squares > 0:
                state = image + jump
            else:
                last = None
    return image, False

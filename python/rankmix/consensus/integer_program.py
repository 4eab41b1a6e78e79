"""Kemeny's integer program on scipy's HiGHS, with triangle constraints added as they are violated.

This file runs as a script in a child process, and imports nothing of the package. It reads a
pickled deadline and list of programs, and writes a pickled answer for each step.
"""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

Array = NDArray[Any]

#: The statuses of `milp`.
OPTIMAL, TIME_LIMIT, INFEASIBLE = 0, 1, 2


def solve(
    margins: Array, fixed: Array, triangles: Array, excess: float, unit: float, deadline: float
) -> Iterator[tuple[list[int] | None, float]]:
    """Yield orderings of the rows and rising bounds, until none could have less than `excess`.

    ``x[i, j]``, for i < j, is 1 if i comes first. It describes an ordering exactly when
    ``0 <= x[i, j] + x[j, k] - x[i, k] <= 1`` for all i < j < k. `fixed` settles some pairs.
    """
    upper = np.triu(np.ones(margins.shape, bool), 1)
    free, x = upper & (fixed == 0), (upper & (fixed > 0)).astype(np.int8)
    # HiGHS's tolerances are absolute, so a unit is 1 to it, as far as its range allows.
    scale = max(unit, float(np.abs(margins[free]).max(initial=0.0)) * 1e-7)
    constant = np.maximum(margins[upper], 0.0).sum() - margins[x > 0].sum()
    costs = -margins[free] / scale
    whole = np.round(costs)
    costs = whole if np.abs(costs - whole).max(initial=0.0) < 1e-8 else costs
    while (left := deadline - time.time()) > 0:
        x[free] = 0
        # One idle variable, since `milp` refuses a program without any.
        result = milp(
            np.append(costs, 0.0),
            integrality=np.ones(len(costs) + 1, np.int8),
            bounds=Bounds(0, 1),
            constraints=transitivity(triangles, free, x),
            options={"time_limit": max(0.9 * left, left - 0.5), "mip_rel_gap": 0.0},
        )
        if result.status == INFEASIBLE:
            yield None, excess
        if result.status != OPTIMAL or result.x is None:
            # An ordering found against the clock can differ between runs, so only the bound counts.
            if result.status == TIME_LIMIT and result.mip_dual_bound is not None:
                yield None, float(constant + scale * result.mip_dual_bound)
            return
        x[free] = np.round(result.x[:-1])
        before = x + (upper - x).T
        bound, cycles = float(constant - margins[free] @ x[free]), violated(before)
        yield np.argsort(-before.sum(axis=1), kind="stable").tolist(), bound
        if not len(cycles) or bound > excess - 0.999 * unit:
            return
        triangles = np.vstack([triangles, cycles])


def transitivity(triangles: Array, free: Array, settled: Array) -> LinearConstraint:
    """Return the triangles' constraints on the `free` pairs, given the values of the others."""
    i, j, k = triangles.T
    cells, signs = (np.stack([i, j, i], axis=1), np.stack([j, k, k], axis=1)), np.array([1, 1, -1])
    columns = np.cumsum(free).reshape(free.shape) - 1
    rows, sides = np.nonzero(free[cells])
    matrix = csr_array(
        (signs[sides], (rows, columns[cells][rows, sides])), (len(triangles), int(free.sum()) + 1)
    )
    known = settled[cells] @ signs
    return LinearConstraint(matrix, -known, 1 - known)


def violated(before: Array, limit: int = 20_000) -> Array:
    """Return the triangles i < j < k that are cycles: up to `limit`, shared among the items."""
    found = []
    for i in range(len(before)):
        later = before[i + 1 :, i + 1 :] & before[i, i + 1 :, None] & before[None, i + 1 :, i]
        others = np.sort(np.argwhere(later) + i + 1, axis=1)
        others = others[:: 1 + len(others) * len(before) // limit]
        found.append(np.column_stack([np.full(len(others), i), others]))
    return np.vstack(found)


def exit_with_parent(parent: int) -> None:
    """End this process once it is an orphan, since a program may have no deadline."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    """Answer the programs on standard input."""
    threading.Thread(target=exit_with_parent, args=(os.getppid(),), daemon=True).start()
    # HiGHS prints to standard output even when told not to.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    deadline, programs = pickle.load(sys.stdin.buffer)
    for index, (margins, fixed, triangles, excess, unit) in programs:
        for ordering, bound in solve(margins, fixed, triangles, excess, unit, deadline):
            pickle.dump((index, ordering, bound), answers)
            answers.flush()


if __name__ == "__main__":
    main()

"""Reading races: from the end that suits them, and on the scale of who finishes ahead of whom.

Plackett-Luce takes a race for a series of independent choices. Real luck has another shape, and the
worths that suit the whole series can then be too far apart for the chances of a pair.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankmix import _core
from rankmix.models.worth.counts import Counts
from rankmix.models.worth.ratings.solve import Solver

#: The scale is changed only if it is this many standard errors from 1, and only within these ends.
PLAINLY, ENDS = 3.0, (0.5, 1.5)
STEPS = 4
#: The fewest races that show that error, and the most ties in a mean race: they hide close pairs.
FEWEST, TIED = 30, 0.1


def refit(solver: Solver, run: Callable[[], None]) -> None:
    """Go on from a fit that read each race from both ends. `run` settles the solver."""
    solver.likelihood = solver.likelihood.from_one_end(solver.x, solver.blur)
    run()
    if (scale := _scale(solver)) != 1:
        solver.likelihood = replace(solver.likelihood, scale=scale)
        solver.stretch(scale)
        run()


def _scale(solver: Solver) -> float:
    """Return the factor on the worths under which the other races best foretell each one."""
    rows, scale, error = solver.likelihood.sample.contests, 1.0, np.inf
    if len(rows) < FEWEST or _tied(rows) > TIED:
        return 1.0
    for _ in range(STEPS):
        score, information, squares = solver.likelihood.pair_score(solver.x, solver.blur, scale)
        if information < 1e-9:
            return 1.0
        scale, error = (
            float(np.clip(scale + score / information, *ENDS)),
            squares**0.5 / information,
        )
    return scale if abs(scale - 1) > PLAINLY * error else 1.0


def _tied(rows: _core.Rankings) -> float:
    """Count the places of a mean race that are shared with the one before."""
    groups = Counts.of(rows, ()).groups
    return sum((size - 1) * weight for size, weight in groups.items()) / rows.total_weight

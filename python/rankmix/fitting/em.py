"""The EM loop that every mixture shares."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from rankmix._base.text import counted
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import RankmixError, some

MAX_COMPONENTS = 50
#: One voter's own list as a consensus, with θ = ∞, wins in nearly every small, weak sample. So a
#: sharp component counts only if its posteriors sum to this many voters, like a variance floor.
FEWEST_VOTERS = 1.5
#: With more items than this, a Kemeny problem costs too much to solve at every step.
MANY_ITEMS = 128

State = TypeVar("State")


@dataclass
class Run(Generic[State]):
    """One restart: its best state so far, and the objective after each step that it kept."""

    state: State
    history: list[float] = field(default_factory=list)
    converged: bool = False

    @property
    def objective(self) -> float:
        """The objective at `state`."""
        return self.history[-1]


def climb(
    runs: Iterable[Run[State]],
    step: Callable[[list[State]], Sequence[tuple[State, float]]],
    *,
    max_steps: int,
    tolerance: float = 1e-11,
) -> list[Run[State]]:
    """Advance runs until a step gains under `tolerance` of the objective; return the best first.

    `step` takes the states of all the unfinished runs at once, so that a kernel can advance them in
    parallel, and returns each one's next state with its objective. A step that loses is not kept,
    so no history ever falls. Runs that reach `max_steps` can be passed in again.
    """
    runs = list(runs)
    for _ in range(max_steps):
        active = [run for run in runs if not run.converged]
        if not active:
            break
        for run, (state, value) in zip(active, step([run.state for run in active]), strict=True):
            if run.history:
                run.converged = not value - run.objective > tolerance * abs(value)
            if not run.history or value >= run.objective:
                run.state = state
                run.history.append(value)
    return sorted(runs, key=lambda run: -run.objective)


def count_distinct(data: Source, enough: int) -> tuple[int, list[int]]:
    """Count the distinct informative rankings up to `enough`; if fewer, give their first rows."""
    # A subsample nearly always settles it, and all the rows are searched only if it does not.
    for size in (2_000, len(data) if isinstance(data, Rankings) else 100_000):
        rows = data._subsample(size, 0)
        kept = np.flatnonzero(rows._core.informative() & (rows.weights > 0))
        distinct, index = rows._core.take(kept).distinct()
        if len(distinct) >= enough:
            return enough, []
    first_rows = np.sort(kept[np.unique(index, return_index=True)[1]]).tolist()
    return len(distinct), first_rows if rows is data else []


def require_distinct(data: Source, components: int) -> None:
    """Refuse more components than there are different rankings to tell them apart."""
    count, first_rows = count_distinct(data, components)
    if count < components:
        where = f" (first in rows {some(first_rows)})" if first_rows else ""
        raise RankmixError(
            f"components is {components}, but the data has only "
            f"{counted(count, 'distinct ranking')}{where}; ask for fewer components"
        )

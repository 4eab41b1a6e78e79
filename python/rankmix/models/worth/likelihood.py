"""The penalised Plackett-Luce likelihood, which is concave, and its maximum."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rankmix._base.types import Floats
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.fitting.optimiser import TOLERANCE, Point, dot, maximise, newton_step
from rankmix.models.worth.law import Coefficients

#: The most items for Newton's method. A pass over a scan is dear, so there it goes further.
NEWTON_ITEMS, NEWTON_ITEMS_IN_SCAN = 150, 1_000
#: With Davidson's ties, the information in a row of more items costs more than it saves.
NEWTON_WIDTH = 40
#: Without ties, the curvature grows by at most e^s along a step whose log-worths span s (Bach
#: 2010). So a Newton step gains if e^s - 1 - s < s², which holds up to 1.79.
SURE_SPAN = 1.5


class Maximum(NamedTuple):
    """Where a search ended, and the penalised objective after each step."""

    law: Coefficients
    log_likelihood: float
    converged: bool
    history: tuple[float, ...]


def width(data: Source) -> int:
    """Return the size of the largest choice set: the items among which one row chooses."""
    return data._profile.longest if data.unlisted == "unseen" else data.n_items


def ridge(law: Coefficients, penalty: float, spreads: Floats) -> Floats:
    """Return the penalty on each parameter's square. An effect's does not depend on its unit.

    Tie odds are held back only above 1, since those of large ties are rightly tiny.
    """
    worths, ties = np.ones(len(law.log_worth)), np.greater(law.log_tie_odds, 0.0)
    return penalty * np.concatenate([worths, ties, spreads**2])


def ascend(
    data: Source, start: Coefficients, penalty: float, spreads: Floats, steps: int = 2_000
) -> Maximum:
    """Maximise from `start`. `spreads` say how much each feature varies in a row."""
    n = len(start.log_worth)
    is_cheap = not start.tie_sizes or width(data) <= NEWTON_WIDTH
    most = NEWTON_ITEMS if isinstance(data, Rankings) else NEWTON_ITEMS_IN_SCAN
    # The search sees each effect in units of its feature's spread.
    units = np.ones(len(vector := start.vector))
    np.copyto(units[len(units) - len(spreads) :], spreads, where=spreads > 0)

    def evaluate(scaled: Floats, is_for_a_step: bool) -> Point:
        full = is_for_a_step and is_cheap and n <= most
        law = start.at(scaled / units)
        at = data._fold(partial(law.derivatives, full=full))
        penalties = ridge(law, penalty, spreads) / units**2
        information, pull = at.curvature / units, penalties * scaled
        if information.ndim == 2:
            information /= units[:, None]
            information.flat[:: len(units) + 1] += penalties
        else:
            information = information / units + penalties
        objective = at.log_likelihood - dot(pull, scaled) / 2
        return Point(scaled, objective, at.gradient / units - pull, information)

    top = maximise(evaluate, vector * units, steps=steps, project=partial(_centred, n))
    law = start.at(vector := top.parameters / units)
    log_likelihood = top.history[-1] + dot(ridge(law, penalty, spreads) * vector, vector) / 2
    return Maximum(law, log_likelihood, top.converged, top.history)


def improved(data: Rankings, law: Coefficients, spreads: Floats) -> Coefficients:
    """Take one step on the likelihood, with no second pass where the step is sure to gain."""
    if law.is_plain and not data.has_ties and len(worths := law.log_worth) <= NEWTON_ITEMS:
        at = law.derivatives(data._core, full=True)
        if at.curvature.ndim == 2:
            step = newton_step(Point(worths, at.log_likelihood, at.gradient, at.curvature))
            if dot(step, at.gradient) <= TOLERANCE * abs(at.log_likelihood):
                return law
            if step.max() - step.min() < SURE_SPAN:
                return law.at(worths + (step - step.sum() / len(step)))
    return ascend(data, law, 0.0, spreads, steps=1).law


def _centred(n: int, vector: Floats) -> Floats:
    """Give the `n` log-worths at the head of a vector the mean 0."""
    return np.concatenate([vector[:n] - vector[:n].mean(), vector[n:]]) if n else vector


def rough_estimate(data: Source, null: Coefficients, penalty: float) -> Coefficients:
    """Give each item the log of its picks over those that it has under `null`, of equal worths."""
    n = len(null.log_worth)
    at = data._fold(partial(null.derivatives, full=False))
    scale = at.curvature[:n] + penalty
    excess = np.divide(at.gradient[:n], scale, out=np.zeros(n), where=scale > 0)
    return replace(null, log_worth=_centred(n, np.log1p(np.maximum(excess, -0.9))))

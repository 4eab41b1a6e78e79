"""Generalized iterative scaling (Darroch & Ratcliff 1972), the published way to fit GCNS.

Every ordering's counts have the same total K. So by Jensen's inequality, changing the scores by δ
raises the log-likelihood by at least the sum over ordered pairs of
``observed * δ - expected * (exp(K δ) - 1) / K``. A pair's two scores move together, since
``p[i, j] + p[j, i] = 1``, and that bound is a problem of its own for each pair.
"""

from __future__ import annotations

import numpy as np

from rankmix._base.types import Floats
from rankmix.models.sorting.families import PairFamily
from rankmix.models.sorting.likelihood import SortingLikelihood, SortingOptimum

MAX_STEPS = 20_000
#: The gradient, for each voter, at which to stop.
TOLERANCE = 1e-7
MAX_NEWTON_STEPS = 6


def maximise(likelihood: SortingLikelihood, family: PairFamily) -> SortingOptimum:
    """Climb from the uniform law. No step lowers the objective."""
    parameters, history = np.zeros(family.size), []
    for _ in range(MAX_STEPS):
        scores = family.scores(parameters)
        log_mass, observed = likelihood.observed(scores)
        log_z, expected = likelihood.expected(scores)
        history.append((log_mass - log_z - likelihood.penalty(parameters)) * likelihood.scale)
        gradient = family.gradient(parameters, observed - expected) - likelihood.ridge * parameters
        if abs(gradient).max() < TOLERANCE:
            return SortingOptimum(parameters, True, tuple(history))
        parameters = _raise_bound(likelihood, family, parameters, observed, expected)
    return SortingOptimum(parameters, False, tuple(history))


def _raise_bound(
    likelihood: SortingLikelihood,
    family: PairFamily,
    start: Floats,
    observed: Floats,
    expected: Floats,
) -> Floats:
    """Maximise the bound for all pairs at once, by Newton steps too short to overshoot."""
    total = float(likelihood.gaps @ np.arange(likelihood.n)[::-1])
    parameters, scores, reach = start, family.scores(start), 0.3 / total
    for _ in range(MAX_NEWTON_STEPS):
        scaled = expected * np.exp(total * (family.scores(parameters) - scores))
        slope = family.gradient(parameters, observed - scaled) - likelihood.ridge * parameters
        wins, losses = scaled[family.upper], scaled[family.lower]
        chance = family.loss_chances(parameters)
        curvature = total * (wins * chance**2 + losses * (1 - chance) ** 2)
        if family.has_affinity:
            # Twice the diagonal bounds the 2 × 2 Hessian of a pair's logit and affinity.
            curvature = 2 * np.concatenate([curvature, total * (wins + losses)])
        else:
            excess = abs(observed[family.upper] + observed[family.lower] - wins - losses)
            curvature += excess * chance * (1 - chance) / family.runs
        step = np.clip(slope / (curvature + likelihood.ridge + 1e-300), -reach, reach)
        parameters = parameters + step
        if (abs(step) <= 0.01 * abs(parameters - start)).all():
            break
    return family.centred(parameters)

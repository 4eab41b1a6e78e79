"""Exact maximum likelihood by L-BFGS, in coordinates that make the problem nearly round."""

from __future__ import annotations

import numpy as np

from rankmix._types import Floats
from rankmix.models.sorting.families import Family
from rankmix.models.sorting.likelihood import Likelihood, Optimum

#: The steps of each round. A round starts with a fresh estimate of the curvature.
ROUNDS = (5, 10, 20, 40, 80, 160, 320, 640)
#: Up to this many items, a step costs less than estimating the curvature would save.
PLAIN_ITEMS = 6
#: A line search that fails where the gradient is below this has met rounding, not trouble.
FLAT_GRADIENT = 1e-6

Path = list[tuple[float, Floats]]


def maximise(likelihood: Likelihood, family: Family) -> Optimum:
    """Climb from the uniform law."""
    path: Path = []
    parameters, converged = np.zeros(family.size), False
    is_plain = likelihood.n <= PLAIN_ITEMS
    for steps in [sum(ROUNDS)] if is_plain else ROUNDS:
        basis = 2 * np.eye(family.size) if is_plain else _basis(likelihood, family, parameters)
        parameters, converged = _climb(likelihood, family, parameters, basis, steps, path)
        if converged:
            break
    history = tuple(value * likelihood.scale for value, _ in path)
    return Optimum(parameters, converged, history, _is_unbounded(likelihood, path))


def _basis(likelihood: Likelihood, family: Family, parameters: Floats) -> Floats:
    """Return directions along which the curvature is about 1. They change the speed alone."""
    law = likelihood.law(family.scores(parameters))
    draws, _ = law.run_chains(8, 128 + 4 * family.size, 10, 1, 0)
    return np.linalg.inv(np.linalg.cholesky(likelihood.curvature(family, law, draws))).T


def _climb(
    likelihood: Likelihood, family: Family, start: Floats, basis: Floats, steps: int, path: Path
) -> tuple[Floats, bool]:
    """Take at most `steps` steps, record them in `path`, and say whether they reached the top."""
    from scipy.optimize import OptimizeResult, minimize

    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradient = likelihood.evaluate(family, start + basis @ point)
        return -value, -gradient @ basis

    def record(intermediate_result: OptimizeResult) -> None:
        path.append((-float(intermediate_result.fun), start + basis @ intermediate_result.x))

    # Without a ridge, go on until rounding stops the search: that shows whether it has an end.
    tolerance = 1e-7 if likelihood.ridge else 1e-10
    result = minimize(
        loss,
        np.zeros(family.size),
        jac=True,
        method="L-BFGS-B",
        callback=record,
        options={"maxiter": steps, "maxcor": 30, "gtol": tolerance, "ftol": 1e-15},
    )
    is_stalled = result.nit < steps and abs(result.jac).max() < FLAT_GRADIENT
    return start + basis @ result.x, bool(is_stalled or abs(result.jac).max() <= tolerance)


def _is_unbounded(likelihood: Likelihood, path: Path) -> bool:
    """Return whether the last sliver of likelihood took a long way, as it does to a supremum."""
    if likelihood.ridge or not path:
        return False
    best, last = path[-1]
    sliver = min(max(0.01 / likelihood.scale, 1e-9), 1e-6)
    near = next(parameters for value, parameters in path if best - value < sliver)
    return bool(abs(last - near).max() > 1.0)

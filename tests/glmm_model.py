"""The part of the ratings' model that R's packages for mixed models can fit too.

That is the decided contests, with worths, luck on tasks, tastes, and effects of the side and the
length. It has no ties, no sharpness, and one effect for all the judges.
"""

import numpy as np

import rankmix as rx
from rankmix._base.progress import Bar
from rankmix.models.worth.design import Design
from rankmix.models.worth.ratings import fit
from rankmix.models.worth.ratings.doubt import Doubt
from rankmix.models.worth.ratings.likelihood import Likelihood
from rankmix.models.worth.ratings.sample import Sample
from rankmix.models.worth.ratings.solve import Solver

FILES = ("vicuna80_judges", "llmfao_crowd")
EFFECTS, SPREADS = ("first", "log_length"), ("item", "task", "voter")


def decided(path):
    data = rx.read(path)
    return data.take(np.flatnonzero(data._core.informative()))


def _start(data):
    design, sample = Design(data, "davidson", EFFECTS, True), Sample.of(data, EFFECTS)
    terms = fit._likelihood(sample, design).terms
    kept = [term for term in terms if term.name in (*SPREADS, "ties", "effects")]
    return design, Solver.start(Likelihood(sample, design.null_law, kept))


def likeliest_worths(data, effects, spreads):
    """Return the mode of the worths, given these, which is what Laplace's method reports."""
    design, solver = _start(data)
    likelihood, x = solver.likelihood, solver.x
    x[fixed := likelihood.parameters("effects")] = design.spreads * effects
    variances = solver.variances | dict(zip(SPREADS, np.square(spreads), strict=True))
    for _ in range(6):
        gradient = likelihood.gradient(x, solver.blur, x)[1]
        information = likelihood.information(x, solver.blur)
        for prior in likelihood.priors:
            prior.add_pull(gradient, x, -variances[prior.name])
            prior.add_precision(information, variances[prior.name])
        information.values[information.pattern.diagonal[fixed]] = 1e15
        x += information.normal().solve(gradient[None])[0]
    return x[likelihood.parameters("item")]


def shared_model(data):
    """Return the effects, the spreads and the worths, and the errors of the effects and worths."""
    design, solver = _start(data)
    solver.run(fit.TOLERANCES[-1], Bar(None))
    doubt, n = Doubt(solver), data.n_items
    scales = np.append(np.ones(n), 1 / design.spreads)
    means, errors = doubt.means * scales, np.sqrt(doubt.covariance(0.95).diagonal()) * scales
    spreads = np.sqrt([solver.variances[name] for name in SPREADS])
    return {"effects": means[n:], "spreads": spreads, "worths": means[:n]}, np.roll(errors, 2)

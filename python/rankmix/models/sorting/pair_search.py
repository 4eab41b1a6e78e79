"""The search for a parameter for each pair: which optimiser runs, and what to say of its end."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix.data.rankings import Rankings
from rankmix.data.units import informative_distinct
from rankmix.errors import RankmixError, cure, warn
from rankmix.fitting.fit import consensus_notes
from rankmix.models.sorting import bfgs, scaling, stochastic
from rankmix.models.sorting.engine import Engine, exact_limit, is_exact
from rankmix.models.sorting.families import PairFamily
from rankmix.models.sorting.likelihood import SortingLikelihood, SortingOptimum

Method: TypeAlias = Literal["quasi-newton", "iterative-scaling"]

#: From this share of pairs that the lists leave unordered, a fit by MCMC has the note below.
MANY_MISSING = 0.25


def search(
    data: Rankings, family: PairFamily, seed: int, penalty: float, method: Method, engine: Engine
) -> tuple[SortingOptimum, list[str]]:
    """Maximise the penalised likelihood, and warn of whatever kept the search from a maximum."""
    seed, penalty = checks.seed(seed), checks.number(penalty, "penalty", 0.0, checks.MAX_WEIGHT)
    method = checks.choice(method, "method", ("quasi-newton", "iterative-scaling"))
    exact = is_exact(engine, family.sorter, family.n)
    if method == "iterative-scaling" and not exact:
        raise RankmixError(
            f"iterative scaling needs exact sums, which take at most {exact_limit(family.sorter)} "
            + cure(
                "items; use {method}, which takes its gradients from MCMC", method="quasi-newton"
            )
        )
    likelihood, zeros = SortingLikelihood(data, family.sorter, penalty), np.zeros(family.size)
    if not likelihood.voters:
        return SortingOptimum(zeros, True), consensus_notes(data)
    if not exact:
        optimum = stochastic.maximise(stochastic.Simulation(likelihood, seed), family, zeros)
    elif method == "iterative-scaling":
        optimum = scaling.maximise(likelihood, family)
    else:
        optimum = bfgs.maximise(likelihood, family)

    if not penalty and is_unbounded(data, family, optimum):
        problem = Note("no-maximum")
    elif not penalty and not (exact and optimum.converged) and is_sparse(data, family):
        # Simulation cannot tell a slope below its noise from a summit.
        problem = Note("maybe-no-maximum")
    elif not optimum.converged:
        problem = Note("stopped-short")
    else:
        return optimum, [] if exact or likelihood.missing < MANY_MISSING else [Note("short-lists")]
    warn(problem)
    return optimum._replace(converged=False), [problem]


def is_unbounded(data: Rankings, family: PairFamily, optimum: SortingOptimum) -> bool:
    """Return whether the likelihood is known to have no finite maximum."""
    # Where a pair's two scores are free, one that no row needs can always fall further.
    is_free = family.sorter is None or family.has_affinity
    return optimum.is_unbounded or (is_free and has_unanimous_pair(data))


def is_sparse(data: Rankings, family: PairFamily) -> bool:
    """Return whether the rankings vary too little to be sure of fixing every parameter."""
    distinct = len(informative_distinct(data._core))
    # A few distinct top-k lists can stand for many complete rankings.
    is_complete = data._profile.shortest >= data.n_items - 1
    # A constant added to the affinities changes nothing.
    is_few = is_complete and distinct <= family.size - family.has_affinity
    return is_few or has_unanimous_pair(data)


def has_unanimous_pair(data: Rankings) -> bool:
    """Return whether some rows order a pair, and none of them the other way."""
    counts = data.pairwise()
    return bool(((counts > 0) & (counts.T == 0)).any())

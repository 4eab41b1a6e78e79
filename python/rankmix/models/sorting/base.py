"""What Babington Smith and the noisy-sorting models share."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.notes import Note
from rankmix._base.types import Data, Floats
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, warn
from rankmix.fitting.fit import Fit
from rankmix.fitting.model import Model
from rankmix.models.sorting.chains import Chains, Kernel, Moves, draw
from rankmix.models.sorting.engine import (
    Engine,
    Estimate,
    LogProbs,
    annealing_sweeps,
    empty_list,
    is_exact,
)
from rankmix.models.sorting.sorters import Sorter, gap_weights

#: The greatest finite parameter. Sums of squared scores must stay far from overflow.
MAX_PARAMETER = 1e100


class SortingModel(Model):
    """A law ``log P(π) = Σ w(b - a) S[π[a], π[b]] - log Z``, over the places a < b.

    Sums over all orderings are exact up to 10 items, or 20 for Babington Smith, and simulated
    beyond. Methods that take ``engine="auto"`` are forced one way by ``"exact"`` or ``"mcmc"``.
    """

    #: None for Babington Smith, where every gap weighs 1.
    _sorter: Sorter | None

    @abstractmethod
    def _scores(self) -> Floats:
        """Return S, by the codes of `_items`."""

    @cached_property
    def _law(self) -> _core.SortingDistribution:
        return _core.SortingDistribution(
            self._scores(), gap_weights(self._sorter, len(self._items))
        )

    def _is_exact(self, engine: Engine = "auto") -> bool:
        return is_exact(engine, self._sorter, len(self._items))

    @cached_property
    def _normalisers(self) -> dict[tuple[int, int] | None, Estimate]:
        """Those found so far, by sweeps and seed, or by None if exact."""
        return {}

    def _log_masses(
        self, data: _core.Rankings, annealing: tuple[int, int] | None
    ) -> tuple[Floats, Floats]:
        if annealing:
            return self._law.anneal(data, *annealing)
        return self._law.sums(data)[0], np.zeros(len(data))

    def _annealing(self, engine: Engine, sweeps: int | None, seed: int) -> tuple[int, int] | None:
        """Return the checked sweeps and seed of annealing, or None if the sums are to be exact."""
        annealing = annealing_sweeps(sweeps, len(self._items)), checks.seed(seed)
        return None if self._is_exact(engine) else annealing

    def _normaliser(self, annealing: tuple[int, int] | None) -> Estimate:
        if annealing not in self._normalisers:
            values, errors = self._log_masses(empty_list(len(self._items)), annealing)
            self._normalisers[annealing] = Estimate(float(values[0]), float(errors[0]))
        return self._normalisers[annealing]

    def _log_probs(self, data: _core.Rankings, annealing: tuple[int, int] | None) -> LogProbs:
        is_complete = data.length_range()[0] + 1 >= data.n_items
        rows, slots = (data, np.arange(len(data))) if is_complete else data.distinct()
        log_masses, errors = self._log_masses(rows, annealing)
        return LogProbs(log_masses, errors, slots, self._normaliser(annealing), data.informative())

    def _log_prob(self, data: _core.Rankings, engine: Engine = "auto") -> Floats:
        log_probs = self._log_probs(data, self._annealing(engine, None, 0))
        if not self._is_exact(engine) and (error := log_probs.standard_errors.max(initial=0.0)):
            warn(
                "these log-probabilities are estimated by annealed importance sampling, with "
                f"standard errors of up to {error:.2g}; model.estimate_log_prob gives each one"
            )
        return log_probs.values

    def log_prob(self, data: Data, *, engine: Engine = "auto") -> Floats:
        """Return each row's log-probability, unweighted; a top-k list has that of its completions.

        Past the exact limit the values are those of `estimate_log_prob`, with a warning.
        """
        return self._log_prob(self._align(data)._core, engine)

    def estimate_log_prob(
        self, data: Data, *, engine: Engine = "auto", sweeps: int | None = None, seed: int = 0
    ) -> pl.DataFrame:
        """Return the columns ``log_prob`` and ``standard_error``, a row for each input row.

        The arguments are those of `log_normaliser`, whose error every row shares. A row's values
        do not depend on the other rows.
        """
        log_probs = self._log_probs(self._align(data)._core, self._annealing(engine, sweeps, seed))
        return pl.DataFrame(
            {"log_prob": log_probs.values, "standard_error": log_probs.standard_errors}
        )

    def log_normaliser(
        self, *, engine: Engine = "auto", sweeps: int | None = None, seed: int = 0
    ) -> Estimate:
        """Return log Z and its standard error: exact, or by annealed importance sampling.

        Parameters
        ----------
        engine : {"auto", "exact", "mcmc"}
        sweeps : int, optional
            The effort of an estimate: four times as many halve its error. The default is 100,000
            up to 22 items, and 1.2e9 / n³ beyond.
        seed : int

        Examples
        --------
        >>> import rankmix as rx
        >>> value, standard_error = rx.NoisySort(range(30), 0.5).log_normaliser(sweeps=5000)
        >>> round(value), standard_error < 0.2
        (35, True)
        """
        return self._normaliser(self._annealing(engine, sweeps, seed))

    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        return self.sample(m, k=k, seed=seed)._core

    def sample(
        self, m: int, *, k: int | None = None, seed: int | None = None, engine: Engine = "auto"
    ) -> Rankings:
        """Draw `m` complete rankings, or top-`k` lists.

        Past the exact limit they are ``mcmc(m, k=k, seed=seed).rankings``, whose `notes` hold the
        diagnostics.
        """
        if not self._is_exact(engine):
            return self.mcmc(m, k=k, seed=seed).rankings
        return Rankings._wrap(
            self._law.sample(*self._sample_shape(m, k), checks.seed(seed)), self._items
        )

    def mcmc(
        self,
        m: int,
        *,
        k: int | None = None,
        seed: int | None = None,
        moves: Moves = "insertion",
        chains: int | None = None,
        warmup: int | None = None,
        thin: int | None = None,
        proposal_theta: float | None = None,
    ) -> Chains:
        """Draw `m` rankings from parallel Markov chains, with diagnostics; warn if those are poor.

        Parameters
        ----------
        m, k, seed
            As for `sample`.
        moves : {"insertion", "adjacent", "mallows"}
            Put each item back at a place drawn from its exact conditional law; swap neighbours; or
            run Metropolis-Hastings with proposals from a Mallows model about the current ranking.
        chains : int, optional
            From 8 to 64 by default, according to `m`. Each starts at a random ranking.
        warmup, thin : int, optional
            The sweeps before a chain's first draw, and for each draw. By default a pilot run picks
            a `thin` of at most 100 that leaves the draws nearly independent, and `warmup` is 25
            times that.
        proposal_theta : float, optional
            The θ of Mallows proposals. By default they reverse one or two pairs.

        Examples
        --------
        >>> import rankmix as rx
        >>> run = rx.NoisySort(range(30), 0.5).mcmc(1000, k=5, seed=0)
        >>> len(run.rankings), run.effective_size > 500, run.r_hat < 1.02
        (1000, True, True)
        """
        shape = self._sample_shape(m, k)
        moves = checks.choice(moves, "moves", ("insertion", "adjacent", "mallows"))
        if proposal_theta is None:
            proposal_theta = math.log1p(len(self._items) / 2)
        elif moves != "mallows":
            raise RankmixError('proposal_theta is for moves="mallows"; pass that, or leave it out')
        kernel = Kernel(self._law, moves, checks.number(proposal_theta, "proposal_theta", 0, 20))
        return draw(
            kernel,
            self._items,
            shape,
            checks.seed(seed),
            None if chains is None else checks.integer(chains, "chains", 1, 4096),
            None if warmup is None else checks.integer(warmup, "warmup", 0, 10**9),
            None if thin is None else checks.integer(thin, "thin", 1, 10**6),
        )

    def _as_fit(
        self,
        data: Rankings,
        converged: bool,
        history: Iterable[float],
        options: Mapping[str, Any],
        notes: Iterable[str],
    ) -> Fit[Self]:
        """Score this estimate on its data, and say what is approximate about it."""
        annealing = self._annealing(options["engine"], None, 0)
        total = self._log_probs(self._align(data)._core, annealing).total(data.weights)
        notes = list(notes)
        if annealing and data._profile.voters:
            notes.append(Note("simulated-likelihood", error=total.standard_error))
        return Fit(
            self,
            data,
            total.value,
            converged,
            options,
            tuple(notes),
            tuple(history),
            total.standard_error,
        )

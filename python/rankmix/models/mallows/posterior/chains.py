"""Running chains until they have mixed, or have had their share of work."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.progress import Bar
from rankmix._base.types import Codes, Floats
from rankmix.errors import RankmixError, either
from rankmix.fitting.draws import checked_level
from rankmix.fitting.replicates import Progress

#: A Gamma law's shape and rate. This one is exponential, with mean 10.
DEFAULT_PRIOR = (1.0, 0.1)
#: Each chain's warm-up, in draws.
WARM_UP = 300
#: Steps, of about a nanosecond each, that a repeated run may take for each draw.
STEPS_A_DRAW = 4e6
#: A tempered run takes up to about this many times the work of a plain one.
RUNGS = 10
MAX_THINNING = 16
#: The part of the progress bar that each run has. Most posteriors need only the first.
RUNS = ((0, 70), (70, 90), (90, 97), (97, 100))
#: Above this R-hat, chains disagree.
MAX_R_HAT = 1.05
#: Progress is reported this many times in the warm-up, and in the draws.
BATCHES = 25


@dataclass(frozen=True)
class Settings:
    """The checked arguments of a posterior."""

    prior: tuple[float, float]
    chains: int
    #: Draws from each chain.
    length: int
    seed: int
    level: float
    bar: Bar

    @classmethod
    def of(
        cls,
        prior: object,
        draws: int,
        chains: int,
        seed: int,
        level: float,
        progress: Progress | None,
    ) -> Settings:
        """Check the arguments."""
        chains = checks.integer(chains, "chains", 2, 1000)
        length = math.ceil(checks.integer(draws, "draws", 4 * chains, 10**8) / chains)
        bar = Bar(progress)
        return cls(_gamma(prior), chains, length, checks.seed(seed), checked_level(level), bar)

    @property
    def draws(self) -> int:
        """The number of draws from all the chains."""
        return self.chains * self.length

    def can_afford(self, steps: float) -> bool:
        """Say whether a run may take this many steps."""
        return steps <= STEPS_A_DRAW * (self.draws + self.chains * WARM_UP)


def default_prior() -> str:
    """Spell the default prior, as a cure."""
    shape, rate = DEFAULT_PRIOR
    return either(
        f"prior=({shape:g}, {rate:g})", f"--prior {shape:g},{rate:g}", prior=DEFAULT_PRIOR
    )


def _gamma(prior: object) -> tuple[float, float]:
    try:
        shape, rate = (checks.number(v, "prior", 1e-100, 1e100) for v in checks.sequence(prior, ""))
    except ValueError:
        raise RankmixError(
            f"prior is {prior!r:.80}, which is no proper Gamma prior on theta; give a shape and a "
            "rate, both positive and finite, as in " + default_prior()
        ) from None
    return shape, rate


@dataclass(frozen=True)
class ChainDraws:
    """Draws at ``[chain, draw]``, and how well they have mixed."""

    #: Each item's place from 0, by its code.
    places: Codes
    parameters: Floats
    #: Of each parameter, and then of each item's place.
    ess: Floats
    r_hat: Floats
    #: Sweeps for each draw.
    thinning: int
    is_tempered: bool


def sample(
    start: Callable[[bool], _core.PosteriorChains],
    settings: Settings,
    n: int,
    *,
    tempered: bool | None,
) -> ChainDraws:
    """Run the chains that ``start(is_tempered)`` makes, and again until they mix well enough.

    That is an effective size of a quarter of the draws. A repeat is tempered if the chains
    disagreed, or else has more sweeps for each draw. `tempered` is None where they cannot be.
    """
    _core.ensure_memory(28.0 * settings.draws * n, f"{settings.draws:,} draws of {n:,} places")
    thinning = 1
    for part in RUNS:
        chains = start(bool(tempered))
        places, parameters = _draw(chains, settings, thinning, settings.bar.part(*part))
        run = ChainDraws(places, parameters, *_mixing(parameters, places), thinning, bool(tempered))
        shortfall = settings.draws / 4 / run.ess.min()
        if shortfall <= 1:
            break
        is_stuck = run.r_hat.max() > MAX_R_HAT
        if tempered is False and is_stuck and settings.can_afford(RUNGS * chains.work):
            tempered = True
            continue
        factors = range(2, min(math.ceil(1.5 * shortfall), MAX_THINNING) + 1)
        if not (affordable := [f for f in factors if settings.can_afford(f * chains.work)]):
            break
        thinning *= affordable[-1]
    settings.bar(1)
    return run


def _draw(
    chains: _core.PosteriorChains, settings: Settings, thinning: int, bar: Bar
) -> tuple[Codes, Floats]:
    for first, end in _batches(WARM_UP * thinning):
        chains.warm_up(first, end, WARM_UP * thinning)
        bar(end / thinning, WARM_UP + settings.length)
    parts = []
    for first, end in _batches(settings.length):
        if end > first:
            flat = chains.draw(end - first, thinning)
            parts.append([values.reshape(settings.chains, end - first, -1) for values in flat])
        bar(WARM_UP + end, WARM_UP + settings.length)
    places, parameters = (np.concatenate(values, axis=1) for values in zip(*parts, strict=True))
    return places, parameters


def _batches(total: int) -> Iterator[tuple[int, int]]:
    return pairwise(total * batch // BATCHES for batch in range(BATCHES + 1))


def _mixing(parameters: Floats, places: Codes) -> tuple[Floats, Floats]:
    """Return the effective size and the split R-hat of each quantity."""
    chains, length, _ = places.shape
    values = np.concatenate([parameters, places], axis=2).transpose(2, 0, 1)
    halves = values[:, :, length % 2 :].ravel()
    shares, r_hat = np.array(_core.chain_mixing(halves, len(values), length // 2)).T
    return shares * chains * length, r_hat

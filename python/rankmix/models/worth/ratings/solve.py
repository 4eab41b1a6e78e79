"""The normal approximation to the posterior, with the variances of the priors learned.

A round takes a Newton step in the parameters, and one in the logs of the variances. The latter
solves MacKay's (1992) equation, squares = variance × determined values, by the average information
(Gilmour, Thompson & Cullis 1995).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from rankmix import _core
from rankmix._base.progress import Bar
from rankmix._base.types import Floats, Integers
from rankmix.fitting.fixed_point import fixed_point, largest
from rankmix.fitting.optimiser import dot
from rankmix.inference.precision import GUESS, LOOSE, Normal, signs
from rankmix.models.worth.ratings.likelihood import Likelihood
from rankmix.models.worth.ratings.priors import Prior

#: The variance that holds every voter's sharpness at 1.
HELD = 1e-8
#: The weight of the logarithmic barrier that keeps a sharpness above 0.
BARRIER = 0.5
#: Where rows never contradict each other, a variance would grow without end. So its prior falls
#: off exponentially, as if each multiple of this were one more value that came out 0.
LARGE = 4.0
#: The longest step in the log of a variance, and in a parameter.
LONGEST_STEP, LEAP = 1.5, 8.0
#: Rounds are extrapolated once they move nothing by this.
NEAR = 1.5
#: The share of each round's move that is taken, for so many rounds. Whole ones can overshoot.
ATTEMPTS = ((1.0, 25), (0.5, 75), (0.25, 200))
#: A round takes no more steps in the parameters after one that is shorter than this.
SETTLED = 0.1
#: Where a factor is dear, rounds that move something by this make do with a sketch of its inverse.
FAR = 0.3
#: A history settles sooner. This is still under the move of a variance that takes its longest step.
FAR_IN_TIME = 0.7
#: The least share of the tolerance that a crawling search is held to.
SLOWEST = 0.15
#: The vectors of random signs in the test of a variance.
PROBES = 16


_State = tuple[Floats, dict[str, float], Floats]


def barrier(sharpness: Floats) -> tuple[Floats, Floats]:
    """Return the slope and the curvature of the barrier, which ends smoothly at 1."""
    low = np.minimum(sharpness, 1.0)
    return BARRIER * (1 - low) ** 2 / low, BARRIER * (1 / low**2 - 1)


@dataclass(eq=False)
class Solver:
    """The state of a search, and after `run` its result. A shallow copy keeps that result."""

    likelihood: Likelihood
    x: Floats
    #: By prior.
    variances: dict[str, float]
    blur: Floats
    #: The priors whose variances stay as they are, though they could be learned.
    held: set[str] = field(default_factory=set)
    #: The least that a learned variance may be.
    floors: dict[str, float] = field(default_factory=dict)
    converged: bool = False
    posterior: Normal = field(init=False)
    #: The information in the logs of the learned variances.
    information: Floats = field(init=False)
    #: The state that goes with the posterior, and the one that the search would go on from.
    _settled: _State = field(init=False)
    _next: _State | None = None
    _lost: Floats | float = 0.0

    @classmethod
    def start(cls, likelihood: Likelihood) -> Solver:
        """Begin at the priors' means, with all the voters equally sharp."""
        x = np.zeros(likelihood.size)
        for prior in likelihood.priors:
            x[prior.plus] += prior.mean
        variances = {prior.name: prior.variance for prior in likelihood.priors}
        solver = cls(likelihood, x, variances, np.zeros(len(likelihood.sample.rows)))
        if "sharpness" in variances:
            solver.held, variances["sharpness"] = {"sharpness"}, HELD
        return solver

    def release(self) -> None:
        """Learn the variances that were held."""
        self._resume()
        priors = self.likelihood.priors
        self.variances = self.variances | {
            prior.name: prior.variance for prior in priors if prior.name in self.held
        }
        self.held = set()

    def stretch(self, scale: float) -> None:
        """Multiply the terms of the utilities by a factor, and their variances by its square."""
        self._resume()
        ties, x = self.likelihood.parameters("ties"), self.x * scale
        x[ties], self.x = self.x[ties], x
        self.variances = self.variances | {
            prior.name: self.variances[prior.name] * scale**2 for prior in self.learned
        }

    @property
    def learned(self) -> list[Prior]:
        """The priors whose variances are learned."""
        return [p for p in self.likelihood.priors if p.most and p.name not in self.held]

    def run(self, tolerance: float, bar: Bar) -> None:
        """Go on until a round moves nothing by `tolerance`."""
        self._resume()
        if is_dear := self.likelihood.steps > 1:
            far = FAR_IN_TIME if "time" in self.variances else FAR
            self._search(max(tolerance, far), bar, is_sketch=True)
        if not is_dear or tolerance < FAR:
            self._search(
                tolerance * self._pace if tolerance < FAR else tolerance, bar, is_sketch=False
            )
        self._next = self.x, self.variances, self.blur
        self.x, self.variances, self.blur = self._settled

    @property
    def _pace(self) -> float:
        """How fast the common scale settles. The more blur, the more of it follows that scale."""
        if "posterior" in vars(self) and not self.posterior.finest.is_exact:
            return SLOWEST  # The tastes' variances and the blur then crawl after each other.
        blur = float(self.likelihood.decided(self.x).mean() * self.blur.mean())
        return max((1 + np.pi / 8 * blur) ** -2, SLOWEST)

    def _search(self, tolerance: float, bar: Bar, *, is_sketch: bool) -> None:
        def step(share: float, state: Floats) -> Floats:
            self._unpack(state)
            state = self._packed() if share < 1 else state
            self._round(is_sketch=is_sketch)
            return state + share * (self._packed() - state) if share < 1 else self._packed()

        for share, rounds in ATTEMPTS:
            search = partial(step, share), self._packed(), share * tolerance, bar, rounds
            self.converged = fixed_point(*search, share * NEAR)[1]
            if self.converged:
                break

    def _resume(self) -> None:
        if self._next is not None:
            (self.x, self.variances, self.blur), self._next = self._next, None

    def _packed(self) -> Floats:
        """Return the state, on scales on which a move of a large value counts in proportion."""
        logs = np.log([self.variances[prior.name] for prior in self.learned])
        return _core.packed(self.x, self.blur, (logs / 2).tolist())

    def _unpack(self, state: Floats) -> None:
        x, blur, logs = np.split(state, np.cumsum([len(self.x), len(self.blur)]))
        x, self.blur = _core.unpacked(x, blur)
        self.x = self._moved(np.subtract(x, self.x, out=x))
        self._set_variances(2 * logs)

    def _bounds(self) -> Floats:
        """Return the logs of the least and the most that the learned variances may be."""
        ends = np.log([(self.floors.get(p.name, HELD), p.most or np.inf) for p in self.learned]).T
        return np.array([ends.min(axis=0), ends[1]])

    def _set_variances(self, logs: Floats) -> None:
        names = (prior.name for prior in self.learned)
        values = np.exp(logs.clip(*self._bounds())).tolist()
        self.variances = self.variances | dict(zip(names, values, strict=True))

    def _moved(self, step: Floats) -> Floats:
        """Take a step, but not a leap, and only part of the way to a sharpness of 0."""
        if (size := largest(step)) > LEAP:
            step = step / (size / LEAP)
        x, own = self.x + step, self.likelihood.parameters("sharpness")
        if len(own):
            x[own] = np.maximum(x[own], self.x[own] / 4)
            x[own] /= np.average(x[own], weights=self._copies)
        return x

    def _penalty(self, x: Floats) -> float:
        total = sum(
            prior.squares(x) / self.variances[prior.name] for prior in self.likelihood.priors
        )
        low = np.minimum(x[self.likelihood.parameters("sharpness")], 1.0)
        logs = self._copies * (np.log(low) + (1 - low) * (3 - low) / 2)
        return float(total / 2 - BARRIER * logs.sum() + (self._lost * x).sum())

    @property
    def _copies(self) -> Floats:
        """How many people each sharpness stands for."""
        return self.likelihood.sample.voters.copies[: len(self.likelihood.parameters("sharpness"))]

    def _round(self, *, is_sketch: bool = False) -> None:
        likelihood, x, own = self.likelihood, self.x, self.likelihood.parameters("sharpness")
        vars(self).pop("posterior", None)
        information, fixed = likelihood.information(x, self.blur), None
        for prior in likelihood.priors:
            prior.add_precision(information, self.variances[prior.name])
        if len(own):
            information.values[information.pattern.diagonal[own]] += (
                self._copies * barrier(x[own])[1]
            )
            fixed = np.zeros(len(x))
            fixed[own] = self._copies
        self.posterior = information.normal(fixed, is_sketch=is_sketch)
        determined = self._determined(self.learned)
        # A sketch knows nothing of how a worth's knots move together, so their blur stays as it is.
        if not (is_sketch and "time" in self.variances):
            self._doubt(dict(zip((prior.name for prior in self.learned), determined, strict=True)))
        for _ in range(likelihood.steps):
            if self._step() < SETTLED:
                break
        self._settled = self.x, self.variances, self.blur
        self._learn(determined)

    def _doubt(self, determined: dict[str, float]) -> None:
        """Find the rows' blur under the posterior, and what the gradient loses by its doubt."""
        posterior, known = self.posterior, self.per_person()
        known = known if posterior.is_exact else known[posterior.pattern.own()]
        self.blur, self._lost = self.likelihood.doubts(self.x, self.blur, known)
        if not posterior.is_exact and "sharpness" in determined:
            # Variances alone overstate the loss, since tastes take up a change in sharpness. Along
            # the worths, the exact loss is the number of sharpnesses that the data fixes.
            own = self.likelihood.parameters("sharpness")
            along = dot(self._lost, self.x) - dot(self._lost[own], self.x[own])
            self._lost *= min(determined["sharpness"] / max(along, 1e-9), 1)

    def _step(self) -> float:
        """Move the parameters by the posterior's precision, and return how far."""
        likelihood, x, own = self.likelihood, self.x, self.likelihood.parameters("sharpness")
        value, gradient = likelihood.gradient(x, self.blur, x)
        for prior in likelihood.priors:
            prior.add_pull(gradient, x, -self.variances[prior.name])
        gradient[own] += self._copies * barrier(x[own])[0]
        gradient -= self._lost
        (step,) = self.posterior.solve(gradient[None], LOOSE)
        step /= max((size := largest(step)) / LEAP, 1.0)
        before = value - self._penalty(x) if size > 0.5 else 0.0
        while largest(step) > 0.5:
            there = self._moved(step)
            if likelihood.gradient(there, self.blur, x)[0] - self._penalty(there) >= before:
                break
            step /= 2
        self.x = self._moved(step)
        return size

    def _determined(self, priors: Sequence[Prior]) -> Floats:
        """Count the values that the data fixes: each by the share of its variance that is gone."""
        left = self.posterior.traces([own.contrasts(self.variances[own.name]) for own in priors])
        return np.maximum([prior.count for prior in priors] - left, 0.0)

    def test(self, name: str) -> tuple[float, float]:
        """Return the p-value of a prior's variance being 0, and its estimate, from a small one.

        Its squares are then a weighted sum of χ², whose first two moments random signs give.
        """
        from scipy.special import chdtrc

        prior = next(prior for prior in self.likelihood.priors if prior.name == name)
        variance, self.held = self.variances[name], self.held | {name}
        self._round()
        self.x, contrasts = self._settled[0], prior.contrasts(variance)

        def determined(values: Floats) -> Floats:
            sides = np.zeros((len(values), len(self.x)))
            contrasts.add(values, sides)
            return values - contrasts.of(self.posterior.solve(sides))

        probes = PROBES if self.posterior.is_exact else PROBES // 4
        once = determined(drawn := signs(probes, len(prior.plus)))
        weighted, total = once - determined(once), (drawn * once).sum() / probes
        mean = (drawn * weighted).sum() / probes
        if min(mean, total) < 1e-6:
            return 1.0, 0.0
        degrees = mean**2 / np.square(weighted).sum() * probes
        share = (once * weighted).sum() / probes / mean
        if self.posterior.is_exact:
            mean *= max(self._determined([prior])[0], 1e-9) / total
        ratio = prior.squares(self.x) / variance / mean
        estimate = max(ratio - 1, 0.0) * variance * max(1 / max(share, 1e-3) - 1, 0.0)
        return float(chdtrc(degrees, ratio * degrees)), estimate

    def per_person(self) -> Floats:
        """Return the covariance as it is for one of the people whom a parameter stands for."""
        pattern, entries = self.posterior.pattern, self.posterior.entries
        if (self.likelihood.sample.voters.copies == 1).all():
            return entries
        scales = np.ones(len(self.x))
        for prior in self.likelihood.priors:
            scales[prior.plus] = np.sqrt(prior.copies)
        return entries * scales[pattern.rows] * scales[pattern.columns]

    def _moves(self) -> list[tuple[slice, Floats, Floats]]:
        """For the log of each learned variance: what follows it, the pull, and about the move.

        Without a factor a guess keeps to the prior's term, so one serves a prior of each term.
        """
        priors, is_apart = self.learned, bool(self.posterior.precision.roots)
        spans = [self.likelihood.span(prior) if is_apart else slice(None) for prior in priors]
        turns = [spans[:index].count(span) for index, span in enumerate(spans)]
        pulls = np.zeros((max(turns) + 1, len(self.x)))
        for turn, prior in zip(turns, priors, strict=True):
            prior.add_pull(pulls[turn], self.x, self.variances[prior.name])
        moves = self.posterior.solve(pulls, GUESS)
        return [
            (at, pulls[turn, at], moves[turn, at]) for at, turn in zip(spans, turns, strict=True)
        ]

    def moves(self, parameters: Integers) -> Floats:
        """Return about how some parameters follow the log of each learned variance."""
        found = []
        for span, _, move in self._moves():
            (whole := np.zeros(len(self.x)))[span] = move
            found.append(whole[parameters])
        return np.array(found)

    def _learn(self, determined: Floats) -> None:
        priors, moves = self.learned, self._moves()
        variances = np.array([self.variances[prior.name] for prior in priors])
        squares = np.array([prior.squares(self.x) + prior.variance for prior in priors]) / variances
        # The made-up observation counts as one. The fixed mean of the sharpnesses does not.
        counts = determined + [prior.name != "sharpness" for prior in priors]
        counts = counts + variances / LARGE
        shared = [[dot(a[1], b[2]) if a[0] == b[0] else 0.0 for b in moves] for a in moves]
        self.information = (np.diag(squares + variances / LARGE) - shared) / 2
        slopes = squares * np.log(squares / np.maximum(counts, 1.0)) / 2
        down, up = self._bounds() - np.log(variances)
        is_free, steps = np.where(slopes < 0, down < -1e-9, up > 1e-9), np.zeros(len(priors))
        steps[is_free] = np.linalg.solve(
            self.information[np.ix_(is_free, is_free)], slopes[is_free]
        )
        steps = steps.clip(-LONGEST_STEP, LONGEST_STEP).clip(down, up)
        self._set_variances(np.log(variances) + steps)
        # The blur is mostly the doubt that is left in these terms, and follows their variances.
        left = 1 - determined / [prior.count for prior in priors]
        if (parts := variances * left * [p.name in ("task", "voter") for p in priors]).any():
            self.blur = self.blur * np.exp(parts @ (left * steps) / parts.sum())
        step, shares = np.zeros(len(self.x)), -np.expm1(-np.abs(steps)) * np.sign(steps)
        for share, (span, _, move) in zip(shares, moves, strict=True):
            step[span] += share * move
        self.x = self._moved(step)

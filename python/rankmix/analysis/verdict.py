"""What single lists support: no agreement, one population, experts, or groups of opinion.

docs/verdicts.md states the rule, and how often it is right on data from other models.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from rankmix._base import checks
from rankmix.analysis.groups.agreement import Agreement, agreement
from rankmix.data.rankings import Rankings
from rankmix.data.units import one_row_a_voter
from rankmix.errors import quietly
from rankmix.fitting.fit import Fit
from rankmix.fitting.replicates import Progress
from rankmix.models.mallows.concentric.evidence import respondents
from rankmix.models.mallows.concentric.fit import ConcentricFit
from rankmix.models.mallows.concentric.model import ConcentricMallows
from rankmix.models.mixture.differences import contrast, memberships
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.rivals import LEAST_GAIN, MARGIN
from rankmix.models.mixture.trial import Trial
from rankmix.models.mixture.unequal_noise import halves_agree

Kind = Literal["no-agreement", "one-population", "experts", "groups"]

_MOST_GROUPS = 5
#: Two groups hold their views about equally firmly if their mean places spread within this ratio.
_EQUAL_STRENGTH = 0.8
#: The level of the test of agreement. Among many voters, what barely passes at 5% is negligible.
_LEVEL, _LEVEL_OF_FEW, _FEW_VOTERS = 0.01, 0.05, 30
_HALVED_VOTERS = 20_000
_STAGES = 5


@dataclass(frozen=True)
class Verdict:
    """What the data supports, and why.

    Attributes
    ----------
    kind : {"no-agreement", "one-population", "experts", "groups"}
    fit : Fit
        To all of the data. For groups, a `MixtureFit`. For experts, a fit that `has_experts`.
        Otherwise the best simple population.
    agreement : Agreement
    """

    kind: Kind
    fit: Fit[Any]
    agreement: Agreement


def decide(data: Rankings, *, seed: int = 0, progress: Progress | None = None) -> Verdict:
    """Ask in turn for groups, for experts, and for any agreement at all.

    Agreement comes last, because two opposite camps have none on balance.
    """
    trial, stages = Trial(data, checks.seed(seed)), iter(range(1, _STAGES + 1))

    def advance() -> None:
        if progress is not None:
            progress(next(stages), _STAGES)

    agreed = agreement(data, seed=seed)
    advance()
    with quietly():
        kind, fit = _explain(data, trial, advance)
    level = _LEVEL_OF_FEW if trial.voters.total < _FEW_VOTERS else _LEVEL
    if kind == "one-population" and not agreed.p_value <= level:
        kind = "no-agreement"
    advance()
    return Verdict(kind, fit, agreed)


def _explain(data: Rankings, trial: Trial, advance: Callable[[], None]) -> tuple[Kind, Fit[Any]]:
    """Return the kind, and its fit to all of the data."""
    rivals, seed = trial.rivals, trial.seed
    concentric = ConcentricMallows.fit(trial.voters.rows, seed=seed) if rivals.mallows else None
    advance()
    mixtures = sorted(filter(None, map(trial.two_groups, trial.families)), key=rivals.bic)
    advance()
    found = (trial.groups(fit.options["family"], concentric, _MOST_GROUPS) for fit in mixtures)
    groups = next(filter(None, found), None)
    advance()
    if groups is not None:
        return "groups", trial.on_all(groups)
    if not _are_equals(trial, mixtures, concentric):
        if experts := _concentric_experts(trial, concentric):
            return "experts", experts
        if _has_unequal_noise(trial):
            return "experts", trial.unequal_noise._refit(data, seed)
    return "one-population", rivals.fits[0]._refit(data, seed)


def _are_equals(trial: Trial, mixtures: list[MixtureFit], concentric: ConcentricFit | None) -> bool:
    """Say whether the voters are better split by shades of opinion than by care.

    Such shades are too alike to be groups, and it would be unfair to call either of them noise.
    """
    if not mixtures:
        return False
    bic, best = trial.rivals.bic, mixtures[0]
    by_care = min(bic(fit) for fit in (concentric, trial.unequal_noise) if fit)
    _, weaker = contrast(trial.voters, *memberships(best, trial.voters))
    return by_care - bic(best) >= MARGIN and weaker > _EQUAL_STRENGTH


def _concentric_experts(trial: Trial, judged: ConcentricFit | None) -> ConcentricFit | None:
    """Return the concentric fit to all of the data, if it has experts who matter."""
    if judged is None or judged._gain < LEAST_GAIN * trial.voters.total:
        return None
    fit = ConcentricMallows.fit(trial.data, seed=trial.seed)
    return fit if fit.has_experts else None


def _has_unequal_noise(trial: Trial) -> bool:
    if not trial.rivals.lose_to(trial.unequal_noise):
        return False
    rows = one_row_a_voter(respondents(trial.voters.rows, trial.seed), _HALVED_VOTERS, trial.seed)
    return halves_agree(rows, trial.rivals.worths.model, trial.seed)

"""What single lists support: no agreement, one population, experts, or groups of opinion.

docs/verdicts.md states the rule, and how often it is right on data from other models.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix.analysis.groups.agreement import Agreement, agreement
from rankmix.data.rankings import Rankings
from rankmix.data.units import one_row_a_voter
from rankmix.errors import quietly
from rankmix.fitting.fit import Fit
from rankmix.fitting.replicates import Progress
from rankmix.models.mallows.concentric.evidence import respondents
from rankmix.models.mallows.concentric.fit import ConcentricFit
from rankmix.models.mallows.concentric.model import ConcentricMallows
from rankmix.models.mallows.concentric.untouched import Untouched, untouched_in
from rankmix.models.mixture.differences import contrast, memberships
from rankmix.models.mixture.fit import MixtureFit
from rankmix.models.mixture.rivals import LEAST_GAIN, MARGIN, SEED, Case, graded
from rankmix.models.mixture.smooth import divisive_items
from rankmix.models.mixture.trial import JUDGED_ROWS, Division, Trial, some_voters
from rankmix.models.mixture.unequal_noise import halves_agree
from rankmix.models.mixture.voter_rows import VoterRows

Kind = Literal["no-agreement", "one-population", "experts", "groups"]

_MOST_GROUPS = 5
#: Two groups hold their views about equally firmly if their mean places spread within this ratio.
_EQUAL_STRENGTH = 0.8
#: The level of the test of agreement. Among many voters, what barely passes at 5% is negligible.
_LEVEL, _LEVEL_OF_FEW, _FEW_VOTERS = 0.01, 0.05, 30
#: Experts need this gain in BIC, which is "strong" evidence (Kass & Raftery 1995).
_STRONG = 6.0
_LEAST_EXPERTS = 0.01
_HALVED_VOTERS = 20_000
_STAGES = 5


@dataclass(frozen=True)
class Conclusion:
    """What the data supports, and why.

    Attributes
    ----------
    kind : {"no-agreement", "one-population", "experts", "groups"}
    fit : Fit
        To all the lists but the `untouched`. For groups, a `MixtureFit`. For experts, a fit that
        has them. Otherwise the best simple population.
    agreement : Agreement
    notes : tuple of Note
        What came near to being claimed, and how the voters of one population differ.
    untouched : Untouched or None
        The lists that were left as shown, and set aside.
    """

    kind: Kind
    fit: Fit[Any]
    agreement: Agreement
    notes: tuple[Note, ...] = ()
    untouched: Untouched | None = None


def decide(
    data: Rankings, *, seed: int = 0, progress: Progress | None = None, keep_untouched: bool = False
) -> Conclusion:
    """Ask in turn for groups, for experts, and for any agreement at all.

    Agreement comes last, because two opposite camps have none on balance. The `seed` steers only
    the fit of one population: no verdict depends on it.
    """
    untouched = None if keep_untouched else untouched_in(data)
    data, aside = (data, []) if untouched is None else (untouched.others(), [untouched.note()])
    trial, stages = Trial(data), iter(range(1, _STAGES + 1))

    def advance() -> None:
        if progress is not None:
            progress(next(stages), _STAGES)

    agreed = agreement(data, seed=SEED)
    advance()
    with quietly():
        kind, fit, notes = _explain(data, trial, checks.seed(seed), advance)
    level = _LEVEL_OF_FEW if trial.voters.total < _FEW_VOTERS else _LEVEL
    if kind == "one-population" and not agreed.p_value <= level:
        kind = "no-agreement"
    advance()
    return Conclusion(kind, fit, agreed, (*aside, *notes), untouched)


def _explain(
    data: Rankings, trial: Trial, seed: int, advance: Callable[[], None]
) -> tuple[Kind, Fit[Any], list[Note]]:
    """Return the kind, its fit to all of the data, and the notes."""
    rivals = trial.rivals
    concentric = ConcentricMallows.fit(trial.voters.rows, seed=SEED) if rivals.mallows else None
    advance()
    mixtures = sorted(filter(None, map(trial.two_groups, trial.families)), key=rivals.bic)
    advance()
    found = trial.division([fit.options["family"] for fit in mixtures], concentric, _MOST_GROUPS)
    advance()
    if found.fit is not None:
        return "groups", trial.on_all(found.fit), _near(found.more, "more groups")
    notes = _near(found.case, "groups")
    worths = rivals.worths.model
    aligned = VoterRows.of_every_row(trial.voters.rows._aligned(worths._items))
    divisive = divisive_items(aligned, worths)
    if not (found.is_smooth or _are_equals(trial, mixtures, concentric)):
        case, experts = _experts(trial, concentric)
        if experts is not None:
            return "experts", experts, notes
        notes += _near(case, "experts")
    if divisive:
        notes.append(Note("divisive-item", items=divisive))
    elif found.is_smooth and not notes:
        notes.append(Note("smooth-tastes"))
    return "one-population", rivals.fits[0]._refit(data, seed), notes


def _near(case: Case, claim: str) -> list[Note]:
    return [Note("near-the-line", claim=claim)] if case is Case.NEAR else []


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


def _experts(trial: Trial, judged: ConcentricFit | None) -> tuple[Case, Fit[Any] | None]:
    """Return the case for experts who matter, and where it holds, their fit to all of the data."""
    case = Case.FAILS
    if judged is not None and judged._gain >= LEAST_GAIN * trial.voters.total:
        if trial.is_whole:
            fit = replace(judged, data=trial.data)
        else:
            fit = ConcentricMallows.fit(trial.data, seed=SEED)
        if fit._evidence == "near":
            case = Case.NEAR
        elif fit._has_closer_voters:
            # Two lists that are alike by chance can beat every simulation.
            is_faint = fit._evidence == "simulated" and fit.model.weights[0] < _LEAST_EXPERTS
            case = Case.FAILS if is_faint else graded(fit.bic_gain, _STRONG, _STRONG)
            if case is Case.HOLDS:
                # Groups, smooth tastes and untouched lists are dealt with already.
                vars(fit).update(_division=Division(), _untouched=None)
                return case, fit
    if unequal := trial.rivals.lose_to(trial.unequal_noise):
        # With their own ties: a voter who uses few ratings is no more careless for that.
        given = some_voters(trial.data, JUDGED_ROWS).rows
        rows = one_row_a_voter(respondents(given, SEED), _HALVED_VOTERS, SEED)
        unequal = min(unequal, halves_agree(rows, trial.rivals.worths.model, SEED))
    if unequal is Case.HOLDS:
        return unequal, trial.unequal_noise._refit(trial.data, SEED)  # type: ignore[arg-type]
    return max(case, unequal), None

"""What mixtures find: experts, or groups of opinion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rankmix.fitting.fit import Fit
from rankmix.fitting.model import Model

#: Why there are no experts, or from "simulated" on, why there are.
Evidence = Literal[
    "no data", "unanimous", "no gain", "rival", "chance", "near", "simulated", "strong", "halves"
]


@dataclass(frozen=True)
class Component:
    """One part of a mixture. `agreement` is the share of pairs that it orders as its consensus."""

    model: Model
    weight: float
    theta: float | None
    agreement: float | None = None


@dataclass(frozen=True)
class Experts:
    """Whether some voters follow one consensus more closely than the rest. They come first."""

    are_found: bool
    components: Sequence[Component]
    bic_gain: float
    evidence: Evidence
    fit: Fit[Any]
    #: Whether the components come from a split of the voters, and only `evidence` from likelihood.
    is_split: bool = False
    #: Why voters who do keep closer to the consensus are not called experts.
    doubts: Sequence[str] = ()


@dataclass(frozen=True)
class OpinionGroups:
    """Voters hold different opinions. A second opinion has the `rival` likelihood of one order."""

    components: Sequence[Component]
    model: Model
    log_likelihood: float
    rival: float | None = None

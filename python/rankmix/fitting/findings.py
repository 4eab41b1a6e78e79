"""What results find, as frozen records without prose. `rankmix.present` words each kind once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rankmix._base.types import Label
from rankmix.data.source import Source

if TYPE_CHECKING:
    from rankmix.fitting.fit import Fit
    from rankmix.fitting.model import Model


@dataclass(frozen=True)
class Fitted:
    """A model was fitted to data."""

    model: Model
    data: Source


@dataclass(frozen=True)
class Order:
    """The consensus of a fit, best first."""

    items: Sequence[Label]
    fit: Fit[Any]


@dataclass(frozen=True)
class Parameters:
    """A model's parameters by name, where no other finding gives their meaning."""

    values: Mapping[str, float]


@dataclass(frozen=True)
class Spread:
    """How far the voters lie from the consensus."""

    fit: Fit[Any]


@dataclass(frozen=True)
class FitScores:
    """How likely the data is under a fit, alone and by the information criteria."""

    log_likelihood: float
    log_likelihood_error: float
    n_parameters: int
    aic: float
    bic: float


@dataclass(frozen=True)
class Cautions:
    """What a reader must know before believing the rest."""

    converged: bool
    notes: Sequence[str]


@dataclass(frozen=True)
class DataRead:
    """The data behind a result."""

    data: Source

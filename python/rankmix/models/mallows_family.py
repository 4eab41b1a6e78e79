"""What a Mallows model and a concentric mixture share: one consensus, and θs with weights."""

from __future__ import annotations

from rankmix import _core
from rankmix._types import Floats
from rankmix.models.base import Model


class MallowsFamily(Model):
    """A mixture of Mallows models about one consensus. A single one has one component."""

    _takes_ties = True

    _thetas: tuple[float, ...]
    _weights: tuple[float, ...]

    def _log_prob(self, data: _core.Rankings) -> Floats:
        return _core.mallows_log_prob(data, self._order, self._thetas, self._weights)

    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        return _core.mallows_sample(self._order, self._thetas, self._weights, m, k, seed)

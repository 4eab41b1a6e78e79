"""`PlackettLuce`: a worth for each item."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Data, Floats
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, warn
from rankmix.fitting.model import Model
from rankmix.fitting.optimiser import dot
from rankmix.fitting.support import Support
from rankmix.models.worth.connectivity import disconnection
from rankmix.models.worth.likelihood import ascend
from rankmix.models.worth.result import PlackettLuceFit

#: Differences of log-worths, summed over a list, must not overflow.
MAX_LOG_WORTH = 1e290
#: A fit to many more rows than this starts from a fit to this many.
START_ROWS = 50_000


class PlackettLuce(Model):
    """Fill the places best first, picking each remaining item in proportion to its worth.

    It takes complete rankings, top-k lists, and rankings of subsets (``unlisted="unseen"``), whose
    unlisted items are not in the running. A list costs O(k), however many items there are.

    Parameters
    ----------
    log_worth : mapping of item to float
        The natural log of each item's worth. Higher is preferred, and only differences matter.

    Examples
    --------
    >>> PlackettLuce({"tea": 1.0, "coffee": 0.0}).log_prob([["tea", "coffee"]]).round(3)
    array([-0.313])
    >>> PlackettLuce.fit([["a", "b"], ["a", "b"], ["b", "a"]], penalty=0).model
    PlackettLuce(log_worth={'a': 0.3466, 'b': -0.3466})
    """

    _title = "Plackett-Luce model"
    support = Support(subsets=True, scans=True, mixing=True, options=("penalty",))
    _has_free_consensus = False

    _log_worth: Floats

    def __init__(self, log_worth: Mapping[Any, float]) -> None:
        if not isinstance(log_worth, Mapping):
            raise RankmixError(
                f"log_worth is {log_worth!r:.80}; give a mapping of item to number, such as "
                "{'tea': 1.0, 'coffee': 0.0}"
            )
        items, codes = Items.of(list(log_worth), "log_worth").sorted()
        values = np.empty(len(items))
        values[codes] = [
            checks.number(value, f"log_worth[{item!r}]", -MAX_LOG_WORTH, MAX_LOG_WORTH)
            for item, value in log_worth.items()
        ]
        self._store(items, values)

    def _store(self, items: Items, log_worth: Floats) -> None:
        order = np.argsort(-log_worth, kind="stable").astype(np.uint32)
        self._set(_items=items, _log_worth=checks.frozen(log_worth), _order=order)

    @classmethod
    def _of(cls, items: Items, log_worth: Floats) -> Self:
        """Build from log-worths by code, with no loop over the labels."""
        ascending, codes = items.sorted()
        model = object.__new__(cls)
        model._store(ascending, log_worth[np.argsort(codes)])
        return model

    @property
    def log_worth(self) -> dict[Any, float]:
        """Each item's log-worth. Those of a fitted model sum to 0."""
        return dict(zip(self.items, self._log_worth.tolist(), strict=True))

    @property
    def n_parameters(self) -> int:
        """One fewer than the items, since only differences matter."""
        return len(self._items) - 1

    def parameters(self) -> dict[str, float]:
        """Return the log-worths, named as in ``log_worth[tea]``."""
        return {f"log_worth[{item}]": value for item, value in self.log_worth.items()}

    def _state(self) -> dict[str, Any]:
        return {"log_worth": self.log_worth}

    def _log_prob(self, data: _core.Rankings) -> Floats:
        return _core.plackett_luce_log_prob(data, self._log_worth)

    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        return _core.plackett_luce_sample(self._log_worth, m, k, seed)

    @classmethod
    def fit(cls, data: Data, *, seed: int = 0, penalty: float = 0.01) -> PlackettLuceFit[Self]:
        """Maximise the log-likelihood less ``penalty / 2`` times the sum of squared log-worths.

        Parameters
        ----------
        data : Rankings, a scan, or lists
            Complete rankings, top-k lists or rankings of subsets, without ties.
        seed : int
            Chooses the subsample that a fit to a great many rows starts from.
        penalty : float
            0 gives plain maximum likelihood. That exists only if a chain of wins leads from every
            item to every other; if not, the error, or with a penalty a note, names the items.

        Returns
        -------
        PlackettLuceFit
            A `Fit` that also gives standard errors.
        """
        source, seed = cls._accept(data), checks.seed(seed)
        penalty = checks.number(penalty, "penalty", 0.0, checks.MAX_WEIGHT)
        in_full = isinstance(source, Rankings) and len(source) <= 4 * START_ROWS
        part = source if in_full else source._subsample(START_ROWS, seed)
        in_part = disconnection(part)
        gap = in_part and (in_part if part is source else disconnection(source))
        if gap and not penalty:
            raise RankmixError(
                f"the likelihood has no single finite maximum, because {gap}; leave those items "
                "out, or give a positive penalty such as the default"
            )
        start = None
        if part is not source:
            # A row of the subsample stands for many, so an item that it misses needs holding back.
            held = source._profile.total_weight / len(part) if in_part else 0.0
            start = ascend(part, penalty + held).parameters
        top = ascend(source, penalty, start)
        if not top.converged:
            warn("the Plackett-Luce fit did not converge; a larger penalty makes it easier")
        note = f"The data alone does not fix every worth, because {gap}. The penalty settles them."
        return PlackettLuceFit(
            cls._of(source._items, top.parameters),
            source,
            top.history[-1] + penalty / 2 * dot(top.parameters, top.parameters),
            converged=top.converged,
            options={"seed": seed, "penalty": penalty},
            notes=(note,) if gap else (),
            history=top.history,
        )

    def _improve(self, data: Rankings) -> Self:
        model = object.__new__(type(self))
        model._store(self._items, ascend(data, 0.0, self._log_worth, steps=1).parameters)
        return model

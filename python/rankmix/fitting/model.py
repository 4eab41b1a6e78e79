"""What every model offers, and what a new one must supply."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.presented import present
from rankmix._base.types import Codes, Data, Floats, Label
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings, as_rankings, as_source
from rankmix.errors import cure
from rankmix.fitting.support import Support

if TYPE_CHECKING:
    from rankmix.fitting.fit import Fit


class Model(ABC):
    """A probability law over the rankings of a fixed set of items.

    Models are immutable values: they compare equal, hash, pickle and save by their constructor's
    arguments. Data is aligned to a model by label, and the model's items that the data never names
    count as unlisted.
    """

    #: The model's name in a sentence.
    _title: ClassVar[str]
    #: The data and the options that its `fit` takes.
    support: ClassVar[Support] = Support()
    #: Whether the consensus is a parameter, which BIC must pay for, and not implied by others.
    _has_free_consensus: ClassVar[bool] = True
    #: Whether ties are outcomes that it scores, and not a row's given shape.
    _counts_ties: bool = False
    #: Whether only a chain of comparisons can put two items in order.
    _needs_links: bool = True

    _items: Items
    #: The consensus, as codes of `_items`.
    _order: Codes

    @abstractmethod
    def _state(self) -> dict[str, Any]:
        """Return the constructor's arguments by name: labels, numbers, lists, dicts and models."""

    @abstractmethod
    def _log_prob(self, data: _core.Rankings) -> Floats:
        """Score rankings that are coded by `_items` and have passed `_align`."""

    @abstractmethod
    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        """Draw top-k lists, coded by `_items`."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """The number of free continuous parameters. A consensus is discrete, and not counted."""

    @abstractmethod
    def parameters(self) -> dict[str, float]:
        """Return the continuous parameters by name, such as ``{"theta": 0.4}``."""

    @classmethod
    @abstractmethod
    def fit(cls, data: Data, *, seed: int = 0) -> Fit[Self]:
        """Estimate the model by maximum likelihood."""

    def _improve(self, data: Rankings) -> Self:
        """Return a model no less likely on `data`, which is coded by `_items`: EM's M-step."""
        raise NotImplementedError

    def _centres(self) -> tuple[Model, ...]:
        """Return the parts that each have a consensus of their own."""
        return (self,)

    def _order_in(self, items: Items) -> Codes:
        """Return the consensus as codes of other `items`, which have the same labels."""
        return items.codes_of(self._items)[self._order]

    def _standings(self) -> Floats:
        """Return a number for each code: lower is earlier in the consensus, and equal is a tie."""
        return np.argsort(self._order).astype(np.float64)

    def _row_scores(self, data: Rankings) -> Floats:
        """Return a value a row, whose weighted sum over a voter is their log-likelihood."""
        return self.log_prob(data)

    def _set(self, **fields: object) -> None:
        """Store a constructor's checked arguments."""
        vars(self).update(fields)

    def _set_consensus(self, consensus: Any) -> None:
        """Store a consensus, with the items ascending so that a sample does not give it away."""
        items, order = Items.of(consensus, "consensus").sorted()
        self._set(_items=items, _order=order)

    @classmethod
    def _support_for(cls, options: Mapping[str, Any]) -> Support:
        """Return what a fit with these options takes."""
        return cls.support

    @classmethod
    def _accept(cls, data: Data, **options: Any) -> Any:
        """Return the data of a fit, as `Rankings` or a scan, or refuse it."""
        source, support = as_source(data), cls._support_for(options)
        if support.obstacles(source):
            for name, value in options.items():
                others = {key: options[key] for key in options.keys() - {name}}
                if not cls._support_for(others).obstacles(source):
                    given = cure(f"{{{name}}}", **{name: getattr(value, "__name__", value)})
                    advice = cure(f"leave {{{name}}} out, or ")
                    support.require(source, f"{cls.__name__} with " + given, advice)
        support.require(source, cls.__name__)
        return source

    def _check_scorable(self, data: Rankings) -> None:
        """Refuse rankings that have no probability under this model."""
        replace(self.support, max_items=data.n_items).require(data, type(self).__name__)

    def _align(self, data: Data) -> Rankings:
        """Accept `data`, code it by the model's items, and check that the model can take it."""
        aligned = as_rankings(data, self._items)
        self._check_scorable(aligned)
        return aligned

    def _log_likelihood(self, data: Rankings) -> float:
        """Return the weighted total. A row of weight 0 adds nothing, even if it is impossible."""
        weights = data.weights
        return float(np.sum(self._row_scores(data)[weights > 0] * weights[weights > 0]))

    @property
    def title(self) -> str:
        """The model's name in a sentence, such as "Mallows model"."""
        return self._title

    @property
    def items(self) -> list[Label]:
        """The labels of the items."""
        return self._items.labels()

    @property
    def consensus(self) -> list[Label]:
        """The model's central ordering, best first."""
        return self._items.labels(self._order)

    def log_prob(self, data: Data) -> Floats:
        """Return each row's log-probability, unweighted. Its length and ties are taken as given."""
        return self._log_prob(self._align(data)._core)

    def sample(self, m: int, *, k: int | None = None, seed: int | None = None) -> Rankings:
        """Draw `m` complete rankings, or top-`k` lists. A seed gives the same on any machine."""
        m, k = self._sample_shape(m, k)
        return Rankings._wrap(self._sample(m, k, checks.seed(seed)), self._items)

    def _sample_shape(self, m: int, k: int | None) -> tuple[int, int]:
        return checks.integer(m, "m", 1, checks.MAX_ROWS), checks.list_length(k, len(self._items))

    def sample_like(self, data: Data, *, seed: int | None = None) -> Rankings:
        """Draw a ranking for each row, with that row's length, ties, subset, weight and voter.

        Tasks and traits stay too, and so do the features of a row whose items are given.
        """
        rows = as_rankings(data, self._items)
        profile = rows._profile
        k = len(self._items) if rows.unlisted == "unseen" else profile.longest
        drawn, core = self._sample(len(rows), k, checks.seed(seed)), rows._core
        if profile.shortest == k and not (core.has_ties or drawn.has_ties or core.feature_names):
            drawn = drawn.with_weights(core.weights()).with_unseen(core.unseen)
        else:
            drawn = drawn.shaped_like(core)
        return Rankings._wrap(drawn, self._items, rows._facts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, atomically. `rankmix.load` reads it back."""
        from rankmix.models.saving import save

        save(self, path)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} never changes; make a new one")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"a {type(self).__name__} never changes; make a new one")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        return type(self) is type(other) and self._state() == other._state()

    def __hash__(self) -> int:
        return hash((type(self).__name__, frozenset(self.items)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self._state())

    def __repr__(self) -> str:
        arguments = (f"{name}={_brief(value)}" for name, value in self._state().items())
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _repr_html_(self) -> str:
        return str(present().html(self))


def _rebuild(cls: type[Model], state: dict[str, Any]) -> Model:
    return cls(**state)


def _brief(value: object, limit: int = 12, depth: int = 6) -> str:
    """Write an argument as `repr` does, with short floats and long lists cut."""
    if isinstance(value, float | np.floating):
        return repr(float(f"{value:.4g}"))
    if not isinstance(value, dict | list | tuple):
        return repr(value)
    if not depth:
        return "..."
    if isinstance(value, dict):
        parts = [f"{key!r}: {_brief(value[key])}" for key in list(value)[:limit]]
    else:
        parts = [_brief(part, limit // 2 + 1, depth - 1) for part in value[:limit]]
    ends = "{}" if isinstance(value, dict) else "[]" if isinstance(value, list) else "()"
    return ends[0] + ", ".join([*parts, "..."] if len(value) > limit else parts) + ends[1]

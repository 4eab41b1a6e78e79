"""`PlackettLuce`: a worth for each item, with ties and effects."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Data, Floats
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings, as_rankings
from rankmix.errors import RankmixError, cure, warn
from rankmix.fitting.model import Model
from rankmix.fitting.support import Support
from rankmix.models.worth.counts import Counts
from rankmix.models.worth.design import Design, default_ties, feature_names, require_scorable
from rankmix.models.worth.estimate import MAX_LOG_ODDS, estimate
from rankmix.models.worth.law import TIES, Coefficients, Ties
from rankmix.models.worth.likelihood import improved
from rankmix.models.worth.result import PlackettLuceFit

#: Differences of log-worths, summed over a list, must not overflow.
MAX_LOG_WORTH = 1e290
MAX_EFFECT = 1e120


class PlackettLuce(Model):
    """Fill the places best first, picking each remaining item in proportion to its worth.

    It takes complete rankings, top-k lists, and rankings of subsets (``unlisted="unseen"``), whose
    unlisted items are not in the choice set. On pairs it is the Bradley-Terry model. An untied list
    costs O(k), however many items there are.

    Parameters
    ----------
    log_worth : mapping of item to float
        The natural log of each item's worth. Higher is preferred, and only differences matter.
    ties : {"davidson", "half", "unordered"}
        What a tie means. ``"davidson"``: an outcome of its own, likelier between close items.
        ``"half"``: half a win each way, for pairs. ``"unordered"``: an order that went unrecorded.
    tie_odds : mapping of int to float, optional
        For ``"davidson"``, the odds of a tie of each size. A set is picked in proportion to its
        odds times the geometric mean of its worths, and a size that is left out never occurs.
    effects : mapping of str to float, optional
        The log-worth that a unit of each feature adds in a row. ``"first"`` is being shown first.
    item_worths : bool
        If False, rows are scored by the effects alone, and may hold new items. `log_worth` then
        serves only for the consensus and for `sample`.

    Examples
    --------
    >>> PlackettLuce({"tea": 1.0, "coffee": 0.0}).log_prob([["tea", "coffee"]]).round(3)
    array([-0.313])
    >>> PlackettLuce.fit([["a", "b"], ["a", "b"], ["b", "a"]], penalty=0).model
    PlackettLuce(log_worth={'a': 0.3466, 'b': -0.3466})
    >>> round(PlackettLuce.fit([["a", "b"], ["b", "a"], [{"a", "b"}]]).model.tie_odds[2], 3)
    1.0
    """

    _title = "Plackett-Luce model"
    support = Support(
        ties=True,
        subsets=True,
        scans=True,
        mixing=True,
        options=("penalty", "ties", "effects", "item_worths"),
    )
    _has_free_consensus = False

    _log_worth: Floats
    _tie_odds: dict[int, float]
    _law: Coefficients

    def __init__(
        self,
        log_worth: Mapping[Any, float],
        *,
        ties: Ties = "davidson",
        tie_odds: Mapping[int, float] | None = None,
        effects: Mapping[str, float] | None = None,
        item_worths: bool = True,
    ) -> None:
        given = _numbers(log_worth, "log_worth", "item", {"tea": 1.0, "coffee": 0.0}, MAX_LOG_WORTH)
        items, codes = Items.of(list(given), "log_worth").sorted()
        ties = checks.choice(ties, "ties", TIES)
        odds = {} if tie_odds is None else _checked_odds(tie_odds, ties)
        slopes = _numbers({} if effects is None else effects, "effects", "name", {"first": 0.2})
        values = np.array(list(given.values()))[np.argsort(codes)]
        law = Coefficients(
            values if _has_item_worths(item_worths, slopes) else np.empty(0),
            ties,
            tuple(odds),
            tuple(map(math.log, odds.values())),
            feature_names(list(slopes)),
            tuple(slopes.values()),
        )
        self._store(items, values, law, odds)

    def _store(
        self, items: Items, log_worth: Floats, law: Coefficients, odds: dict[int, float]
    ) -> None:
        """Keep the parameters. The items ascend, so that a sample gives no order away."""
        log_worth = checks.frozen(log_worth)
        order = np.argsort(-log_worth, kind="stable").astype(np.uint32)
        self._set(_items=items, _log_worth=log_worth, _order=order, _law=law, _tie_odds=odds)
        self._set(_counts_ties=law.ties == "half" or bool(odds), _needs_links=self.item_worths)

    @classmethod
    def _of(cls, items: Items, log_worth: Floats, law: Coefficients) -> Self:
        """Build from a fitted law, with no loop over the labels."""
        if odds := {
            size: math.exp(min(max(log, -MAX_LOG_ODDS), MAX_LOG_ODDS))
            for size, log in zip(law.tie_sizes, law.log_tie_odds, strict=True)
        }:
            law = replace(law, log_tie_odds=tuple(map(math.log, odds.values())))
        model = object.__new__(cls)
        model._store(items, log_worth, law, odds)
        return model

    @property
    def log_worth(self) -> dict[Any, float]:
        """Each item's log-worth. Those of a fitted model sum to 0.

        Without `item_worths`, a fit gives each item the log-worth of its mean features.
        """
        return dict(zip(self.items, self._log_worth.tolist(), strict=True))

    @property
    def ties(self) -> Ties:
        """What a tie means."""
        return self._law.ties

    @property
    def tie_odds(self) -> dict[int, float]:
        """The odds of each size of tie. Two equal items win, lose and tie as 1 : 1 : odds."""
        return dict(self._tie_odds)

    @property
    def effects(self) -> dict[str, float]:
        """The log-worth that a unit of each feature adds."""
        return dict(zip(self._law.features, self._law.effects, strict=True))

    @property
    def item_worths(self) -> bool:
        """Whether each item has a worth of its own, beside what its features give it."""
        return len(self._law.log_worth) > 0

    def _standings(self) -> Floats:
        return np.round(-self._log_worth, 7)

    @property
    def n_parameters(self) -> int:
        """One fewer than the items, since only differences matter; the tie odds; the effects."""
        return len(self._law.vector) - self.item_worths

    def parameters(self) -> dict[str, float]:
        """Return them named as in ``tie_odds[2]``, ``effect[first]`` and ``log_worth[tea]``."""
        worths = self.log_worth if self.item_worths else {}
        named: dict[str, Mapping[Any, float]]
        named = {"tie_odds": self._tie_odds, "effect": self.effects, "log_worth": worths}
        return {f"{name}[{k}]": v for name, values in named.items() for k, v in values.items()}

    def _state(self) -> dict[str, Any]:
        defaults = {"ties": "davidson", "tie_odds": {}, "effects": {}, "item_worths": True}
        changed = (name for name, value in defaults.items() if getattr(self, name) != value)
        return {name: getattr(self, name) for name in ("log_worth", *changed)}

    def _check_scorable(self, data: Rankings) -> None:
        require_scorable(data, self.ties, self._law.features)
        is_untied = self.ties == "davidson" and not self._tie_odds
        if is_untied and data.has_ties and Counts.of(data._core, ()).groups.keys() - {1}:
            raise RankmixError(
                "this PlackettLuce has no tie_odds, so it cannot take ties; fit it to data with "
                + cure("ties, or with {ties}", ties="unordered")
            )

    def _align(self, data: Data) -> Rankings:
        rows = as_rankings(data, self._items, align=self.item_worths)
        self._check_scorable(rows)
        return rows

    def _log_prob(self, data: _core.Rankings) -> Floats:
        return self._law.log_prob(data)

    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        drawn = _core.plackett_luce_sample(self._log_worth, m, k, seed)
        if not self._tie_odds:
            return drawn
        law = replace(self._law, log_worth=self._log_worth, features=(), effects=())
        return _core.worth_redraw(drawn, law, seed)

    def sample_like(self, data: Data, *, seed: int | None = None) -> Rankings:
        """Draw a ranking for each row, of that row's choice set, with the items' features.

        The ties of ``"davidson"`` are drawn from the model, and a top-k list keeps the whole of a
        tie that starts within it. Unordered groups keep the row's sizes. Half wins fix only each
        pair's mean score, so their ties are drawn at the rate of the data's.
        """
        rows = as_rankings(data, self._items, align=self.item_worths)
        law, is_subsets = self._law, rows.unlisted == "unseen"
        if law.is_plain and law.ties == "davidson" and not rows._core.feature_names:
            return super().sample_like(rows, seed=seed)
        require_scorable(rows, law.ties, law.features)
        drawn = _core.worth_redraw(law.select(rows._core), law, checks.seed(seed))
        is_whole = is_subsets or rows._profile.shortest == rows.n_items
        return rows._reordered(drawn) if is_whole else rows._with(drawn)

    @classmethod
    def fit(
        cls,
        data: Data,
        *,
        ties: Ties | None = None,
        effects: Iterable[str] = (),
        item_worths: bool = True,
        penalty: float = 0.01,
        seed: int = 0,
    ) -> PlackettLuceFit[Self]:
        """Maximise the log-likelihood less ``penalty / 2`` times the sum of squared log-worths.

        Parameters
        ----------
        data : Rankings, a scan, or lists
            Contests, complete rankings, top-k lists or rankings of subsets, with or without ties.
        ties : {"davidson", "half", "unordered"}, optional
            ``"davidson"`` fits odds for each size of tie in the data. ``"half"`` is the rule of
            Elo ratings and model arenas. ``"unordered"`` is for the middle of a best-worst screen,
            for those who did not finish a race, and for ratings on a short scale. It is the default
            on such data, and ``"davidson"`` on any other.
        effects : list of str
            Features of the data, and ``"first"`` for being shown first or playing at home.
        item_worths : bool
            False takes the worths from the effects alone.
        penalty : float
            0 gives plain maximum likelihood. That exists only if a chain of wins leads from every
            item to every other; if not, the error, or with a penalty a note, names the items. An
            effect is penalised like a log-worth, in units of its feature's spread within a row,
            and so is the log of tie odds above 1.
        seed : int
            Chooses the subsample that a fit to a great many rows starts from.

        Returns
        -------
        PlackettLuceFit
            A `Fit` that also gives a leaderboard, the effects, and their errors.
        """
        source, seed = cls._accept(data), checks.seed(seed)
        penalty = checks.number(penalty, "penalty", 0.0, checks.MAX_WEIGHT)
        ties = default_ties(source) if ties is None else checks.choice(ties, "ties", TIES)
        names = feature_names(effects)
        design = Design(source, ties, names, _has_item_worths(item_worths, names))
        require_scorable(source, ties, names)
        top, precision, notes = estimate(design, penalty, seed)
        if not top.converged:
            warn(cure("the Plackett-Luce fit did not converge; a larger {penalty} makes it easier"))
        items, codes = source._items.sorted()
        log_worth = design.log_worth(top.law)[np.argsort(codes)]
        law = replace(top.law, log_worth=log_worth) if design.item_worths else top.law
        terms = {"ties": ties, "effects": names, "item_worths": design.item_worths}
        fit = PlackettLuceFit(
            cls._of(items, log_worth, law),
            source,
            top.log_likelihood,
            converged=top.converged,
            options={"seed": seed, "penalty": penalty, **terms},
            notes=tuple(notes),
            history=top.history,
        )
        vars(fit)["_precision"] = precision
        return fit

    def _improve(self, data: Rankings) -> Self:
        design = Design(data, self.ties, self._law.features, self.item_worths)
        law = improved(data, self._law, design.spreads)
        return self._of(self._items, design.log_worth(law), law)


def _numbers(
    given: object, name: str, key: str, example: object, most: float = MAX_EFFECT
) -> dict[Any, float]:
    if not isinstance(given, Mapping):
        raise RankmixError(
            f"{name} is {given!r:.80}; give a mapping of {key} to number, such as {example}"
        )
    return {k: checks.number(value, f"{name}[{k!r}]", -most, most) for k, value in given.items()}


def _checked_odds(given: object, ties: Ties) -> dict[int, float]:
    """Return the positive odds, by ascending size."""
    odds, most = {}, math.exp(MAX_LOG_ODDS + 1)
    for size, value in _numbers(given, "tie_odds", "size", {2: 0.5}, math.inf).items():
        size = checks.integer(size, "a size in tie_odds", 2, checks.MAX_ITEMS)
        odds[size] = checks.number(value, f"tie_odds[{size!r}]", 0.0, most)
    if odds and ties != "davidson":
        raise RankmixError(f"ties={ties!r} has no odds; leave tie_odds out, or use 'davidson'")
    return {size: value for size, value in sorted(odds.items()) if value}


def _has_item_worths(item_worths: object, effects: Iterable[str]) -> bool:
    if not checks.choice(item_worths, "item_worths", (True, False)) and not list(effects):
        raise RankmixError(
            cure("{item_worths} takes the worths from the effects, ", item_worths=False)
            + cure("but there are none; name some features in {effects}")
        )
    return bool(item_worths)

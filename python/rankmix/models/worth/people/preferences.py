"""The part of `Ratings` that says who prefers what."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, cast

import polars as pl

from rankmix._base.caching import cached_property
from rankmix._base.types import Label
from rankmix.models.worth.people import anchors, shares, voters
from rankmix.models.worth.people.panel import Respondents
from rankmix.models.worth.people.sampler import Utilities
from rankmix.models.worth.traits.effects import TESTS, TraitEffects

if TYPE_CHECKING:
    from rankmix.models.worth.ratings.result import Ratings


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Preferences:
    """People's scores are sampled when they are first needed."""

    _seed: int = 0
    _traits: TraitEffects | None = None
    #: For ratings that were loaded, and so have no rows.
    _saved: voters.People | None = None

    @property
    def _rated(self) -> Ratings:
        return cast("Ratings", self)

    @cached_property
    def _panel(self) -> Respondents | None:
        if (data := self._rated.data) is None:
            return None if self._saved is None else self._saved.panel
        return (
            None if self._rated._forecast.teams else Respondents.of(data, self._rated.items["item"])
        )

    @cached_property
    def _scores(self) -> Utilities | None:
        return voters.sampled(self._rated)

    def _by_trait_or_person(self, term: str) -> pl.DataFrame | None:
        if self._traits is not None and term in self._traits.tests["trait"].to_list():
            return self._traits.table(term, self._rated.items["item"])
        is_sampled = term == "voter" and self._scores is not None
        return voters.long_table(self._rated) if is_sampled else None

    def _preferences(self) -> Iterator[object]:
        if anchors.is_trial(self._rated):
            yield AgainstLocal(self._rated)
        if self._traits is not None:
            yield WhoSuitsWhom(self._rated)

    @property
    def traits(self) -> pl.DataFrame:
        """A row for each ``trait`` that `rate` was given, and whether it ``matters``.

        ``sd`` is how far it moves an item from level to level, or over one standard deviation of a
        number. ``p_value`` tests it alone, and ``p_adjusted`` allows for the number of traits.
        """
        return pl.DataFrame(schema=TESTS) if self._traits is None else self._traits.tests

    def scores(
        self,
        *,
        scale: Literal["probability", "log-odds"] = "probability",
        anchor: Label | None = None,
    ) -> pl.DataFrame:
        """Return a row a ``voter``, with their fit and a column of scores for each item.

        ``rlh`` is the geometric mean of the chances of their picks, and ``may_guess`` says that it
        is no higher than that of 95% of simulated guessers. Both are null where they are unknown.

        Parameters
        ----------
        scale : {"probability", "log-odds"}
            For screens of a items, the first is e^u / (e^u + a − 1), scaled to sum to 100.
        anchor : label, optional
            Measure from this item, which then has 100 or 0.
        """
        return voters.wide_table(self._rated, scale, anchor)

    def shares(
        self, items: Iterable[Label] | None = None, *, by: str | None = None
    ) -> pl.DataFrame:
        """Return each ``item``'s ``share`` of first choices, from ``low`` to ``high``.

        It is a mean over the voters, by their weights. Lists that state it are simply counted.

        Parameters
        ----------
        items : labels, optional
            Those on offer. By default, all.
        by : str, optional
            A trait, which becomes the first column. A number is cut into quarters.

        Examples
        --------
        >>> from rankmix import rate
        >>> ratings = rate([["tea", "milk", "cola"]] * 30 + [["milk", "cola", "tea"]] * 10)
        >>> ratings.shares(["tea", "cola"])["share"].round(2).to_list()
        [0.75, 0.25]
        """
        return shares.shares(self._rated, items, by)

    def turf(
        self,
        size: int,
        *,
        top: int = 2,
        count: int = 10,
        items: Iterable[Label] | None = None,
        anchor: Label | None = None,
    ) -> pl.DataFrame:
        """Return the sets of `size` ``items`` that ``reach`` the most voters, widest first.

        The reach allows for the doubt about each voter, and has an interval from ``low`` to
        ``high``. ``by_scores`` is the reach if each voter's scores were certain, which flatters the
        favourites. ``is_exact`` says that the search proved that no other set reaches further.

        Parameters
        ----------
        size : int
        top : int
            A set reaches a voter if it has one of their `top` items, by their list or their scores.
        count : int
            The most sets to return.
        items : labels, optional
            Those that a set may hold. By default, all.
        anchor : label, optional
            In place of `top`, a set needs an item that the voter puts above this one.
        """
        return shares.turf(self._rated, size, top, count, items, anchor)

    def against(self, item: Label, *, by: str | None = None) -> pl.DataFrame:
        """Return each other ``item``'s chance ``p_win`` of beating one, from ``low`` to ``high``.

        It is for a new voter, such as one more farm that compares a variety with its local one. A
        tie counts half. `by` names a trait that `rate` was given, which becomes the first column.
        """
        return anchors.against(self._rated, item, by)


@dataclass(frozen=True)
class WhoSuitsWhom:
    """Which traits matter, and which item leads at each of their levels."""

    ratings: Ratings


@dataclass(frozen=True)
class AgainstLocal:
    """Each variety's chance of beating the local one."""

    ratings: Ratings


@dataclass(frozen=True)
class Shares:
    """The shares of preference, the widest reach, and how many voters may be guessing."""

    ratings: Ratings

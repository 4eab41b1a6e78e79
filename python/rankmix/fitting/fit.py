"""`Fit`: a model estimated from data, with the evidence for it."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import polars as pl

from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix._base.notes import Note
from rankmix._base.presented import Presented, present
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import RankmixError
from rankmix.fitting import findings
from rankmix.fitting.bootstrap import Bootstrap, BootstrapOptions, bootstrap, bootstrap_scores
from rankmix.fitting.check import FitCheck, check
from rankmix.fitting.draws import Draws
from rankmix.fitting.replicates import Progress
from rankmix.inference.clusters import Cluster

if TYPE_CHECKING:
    from rankmix.fitting.model import Model

M_co = TypeVar("M_co", bound="Model", covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Presented, Generic[M_co]):
    """The result of ``Model.fit``.

    Attributes
    ----------
    model : Model
        The estimate.
    data : Rankings or Scan
        What it was fitted to.
    log_likelihood : float
        The weighted total, never including a penalty.
    converged : bool
        Whether the search ended at an optimum, and not at a limit on its steps.
    options : mapping
        The keyword arguments that repeat the fit.
    notes : tuple of str
        Whatever is approximate, unproven or degenerate about the estimate. Each has a ``code``.
    history : tuple of float
        The objective after each step, for fits that iterate.
    log_likelihood_error : float
        The standard error of `log_likelihood` where that is estimated by simulation, else 0.
    """

    model: M_co
    data: Source
    log_likelihood: float
    converged: bool = True
    options: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    history: tuple[float, ...] = ()
    log_likelihood_error: float = 0.0

    def __post_init__(self) -> None:
        if not self.converged and (note := Note("not-converged")) not in self.notes:
            object.__setattr__(self, "notes", (note, *self.notes))

    @property
    def order(self) -> pl.DataFrame:
        """The model's consensus, best first: ``item``, and ``place`` from 1."""
        items = self.model._items.series.gather(self.model._order)
        return pl.DataFrame({"item": items, "place": range(1, len(items) + 1)})

    @property
    def n_parameters(self) -> int:
        """The number of free continuous parameters."""
        return self.model.n_parameters

    @property
    def n_voters(self) -> float:
        """The weight of the rows that order at least one pair: the sample size of `bic`."""
        return self.data._profile.voters

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2.0 * self.n_parameters - 2.0 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self.n_parameters * math.log(max(self.n_voters, 1.0)) - 2.0 * self.log_likelihood

    @cached_property
    def voters(self) -> pl.DataFrame:
        """A row for each input row: ``voter``, ``log_prob``, and what the model adds."""
        rows = self._rows("voters")
        return pl.DataFrame({"voter": rows.voters, **self._voter_columns(rows)})

    def _voter_columns(self, rows: Rankings) -> dict[str, Any]:
        return {"log_prob": self.model.log_prob(rows)}

    def _rows(self, purpose: str) -> Rankings:
        """Return the data, for a `purpose` that needs all of it in memory."""
        if not isinstance(self.data, Rankings):
            raise RankmixError(
                f"a fit on a scan has no {purpose}; score its rows in a lazy query with "
                "pl.col(...).ranking.log_prob(fit.model), .p_expert(fit) or "
                ".distance(fit.model.consensus)"
            )
        return self.data

    def _refit(self, data: Rankings, seed: int) -> Fit[M_co]:
        """Repeat the fit on other data."""
        return type(self.model).fit(data, **{**self.options, "seed": seed})

    def _refit_alike(self, data: Rankings, seed: int) -> M_co:
        """Fit data that this fit's own model drew, or could have: the optimum lies near it."""
        return self._refit(data, seed).model

    def _at_uniform(self) -> dict[str, float]:
        """Return the value under pure noise of each parameter that measures agreement."""
        if len(self.model._centres()) > 1:
            return {}
        names = [n for n in self.model.parameters() if n.startswith("theta") or n in {"beta", "p"}]
        return {name: 0.5 if name == "p" else 0.0 for name in names}

    def bootstrap(
        self,
        replicates: int = 1000,
        *,
        seed: int = 0,
        level: float = 0.95,
        cluster: Cluster | None = None,
        refit: bool = True,
        progress: Progress | None = None,
    ) -> Bootstrap:
        """Refit on resamples of the voters, in parallel, for intervals on places and parameters.

        A row of weight 2 is two voters, but a survey's respondent is one, who keeps their weight. A
        mixture with free centres is refitted from its own estimate, and its components are matched
        to it.

        Parameters
        ----------
        replicates, seed, level
            How many resamples to draw, from what seed, and the intervals' coverage.
        cluster : {"row", "voter", "task", ("voter", "task")}, optional
            What to resample. By default it is voters if their ids repeat and there are 20 or more,
            else tasks likewise, else rows. The result's ``cluster`` says which.
        refit : bool
            False is much quicker, and works on a scan: it resamples Borda's scores about this
            fit's order, for approximate intervals on the places alone.
        progress : callable, optional
            Called with the replicates done and their total.

        Examples
        --------
        >>> from rankmix import Mallows
        >>> fit = Mallows.fit(Mallows(list("abcd"), 1.0).sample(500, seed=0))
        >>> fit.bootstrap(200).items.row(0, named=True)
        {'item': 'a', 'place': 1, 'place_low': 1, 'place_high': 1}
        """
        plan = BootstrapOptions(replicates, seed, level, cluster, progress)
        return bootstrap(self, plan) if refit else bootstrap_scores(self, plan)

    def check(
        self, replicates: int = 199, *, seed: int = 0, progress: Progress | None = None
    ) -> FitCheck:
        """Test the model on the data's pairwise shares, first places and distances.

        The p-value comes from a parametric bootstrap: `replicates` samples with the data's list
        shapes, features and survey weights are drawn from the model, and each is refitted. It
        allows for rows that are alike because they share a voter or a task.
        """
        return check(self, replicates, checks.seed(seed), progress)

    def _findings(self) -> Iterator[object]:
        yield findings.Fitted(self.model, self.data)
        yield findings.Order(self.model.consensus, self)
        yield from self._particulars()
        yield findings.Spread(self)
        error = self.log_likelihood_error
        yield findings.FitScores(self.log_likelihood, error, self.n_parameters, self.aic, self.bic)
        yield findings.Cautions(self.converged, self.notes)
        yield findings.DataRead(self.data)

    def _particulars(self) -> Iterator[object]:
        """Yield the findings that differ from family to family."""
        yield findings.Parameters(self.model.parameters())

    def summary(self, *, bootstrap: Draws | None = None, check: FitCheck | None = None) -> str:
        """Say in plain words what was found, with this fit's `bootstrap` and `check` if given."""
        found = list(self._findings())
        for kind, given, name in ((Draws, bootstrap, "bootstrap"), (FitCheck, check, "check")):
            if given:
                kind._require(given, self, name)
                found.append(given)
        return str(present().text(found))

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        bootstrap: Draws | Literal[False] | None = None,
        check: FitCheck | Literal[False] | None = None,
        comparison: pl.DataFrame | None = None,
        title: str | None = None,
    ) -> None:
        """Write one self-contained HTML page about the fit. Needs the ``plot`` extra.

        A `bootstrap` or a `check` that is not given is computed if that is quick; False leaves it
        out. `comparison` is a table from `rankmix.compare`.
        """
        found = present().with_evidence(self, bootstrap, check, comparison)
        present().write_report(found, path, title)

    def __repr__(self) -> str:
        state = "" if self.converged else ", not converged"
        return f"<Fit of {self.model!r}: log-likelihood {self.log_likelihood:,.2f}{state}>"


def consensus_notes(data: Source, optimal: bool = True) -> list[str]:
    """Say which part of a fitted consensus the data does not determine, and if it is unproven."""
    if not data._profile.voters:
        return [Note("nothing-to-fit")]
    notes: list[str] = []
    listed = data._pairs.named() if "_pairs" in vars(data) else data._tally.listed
    if (never := int((listed == 0).sum())) > 1:
        notes.append(Note("never-listed", items=never))
    if not optimal:
        notes.append(Note("local-search"))
    return notes

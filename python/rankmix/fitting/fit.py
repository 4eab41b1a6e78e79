"""`Fit`: a model estimated from data, with the evidence for it."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import polars as pl

from rankmix._base import checks
from rankmix._base.caching import cached_property
from rankmix.consensus.result import chain
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import RankmixError

if TYPE_CHECKING:
    from rankmix.fitting.bootstrap import Bootstrap
    from rankmix.fitting.check import FitCheck
    from rankmix.fitting.model import Model
    from rankmix.fitting.replicates import Progress

M_co = TypeVar("M_co", bound="Model", covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Generic[M_co]):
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
        Whatever is approximate, unproven or degenerate about the estimate.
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
                "pl.col(...).ranking.log_prob(fit.model), .p_expert(fit.model) or "
                ".distance(fit.model.consensus)"
            )
        return self.data

    def _refit(self, data: Rankings, seed: int) -> Fit[M_co]:
        """Repeat the fit on other data."""
        return type(self.model).fit(data, **{**self.options, "seed": seed})

    def bootstrap(
        self,
        replicates: int = 1000,
        *,
        seed: int = 0,
        level: float = 0.95,
        progress: Progress | None = None,
    ) -> Bootstrap:
        """Refit on resamples of the voters, in parallel, for intervals on places and parameters.

        A row of weight 2 is two voters. A mixture with free centres is refitted from its own
        estimate, and its components are matched to it. `progress` is called with the replicates
        done and their total.

        Examples
        --------
        >>> from rankmix import Mallows
        >>> fit = Mallows.fit(Mallows(list("abcd"), 1.0).sample(500, seed=0))
        >>> fit.bootstrap(200).items.row(0, named=True)
        {'item': 'a', 'place': 1, 'place_low': 1, 'place_high': 1}
        """
        from rankmix.fitting.bootstrap import bootstrap

        return bootstrap(self, replicates, seed, level, progress)

    def check(
        self, replicates: int = 199, *, seed: int = 0, progress: Progress | None = None
    ) -> FitCheck:
        """Test the model on the data's pairwise shares, first places and distances.

        The p-value comes from a parametric bootstrap: `replicates` samples with the data's list
        shapes are drawn from the model, and each is refitted.
        """
        from rankmix.fitting.check import check

        return check(self, replicates, checks.seed(seed), progress)

    def summary(self, *, bootstrap: Bootstrap | None = None, check: FitCheck | None = None) -> str:
        """Say in plain words what was found, with a `bootstrap` and a `check` if given."""
        lines = [
            f"{self.model.title} fitted to {self.data.describe()}.",
            "",
            *self._consensus_lines(),
            *self._findings(),
            "",
            self._score_line(),
        ]
        notes = self.notes
        if not self.converged:
            notes = ("The search did not converge, so treat these figures as rough.", *notes)
        text = "\n".join([*lines, *(f"Note: {note}" for note in notes)])
        return "\n\n".join([text, *(extra.summary() for extra in (bootstrap, check) if extra)])

    def _consensus_lines(self) -> list[str]:
        return [f"Consensus, best first: {chain(self.model.consensus, 30)}"]

    def _findings(self) -> list[str]:
        """Return the summary's lines about the parameters."""
        parameters = list(self.model.parameters().items())
        shown = ", ".join(f"{name} = {value:.3g}" for name, value in parameters[:8])
        more = f", and {len(parameters) - 8:,} more in model.parameters()" * (len(parameters) > 8)
        return [f"Parameters: {shown or 'none'}{more}"]

    def _score_line(self) -> str:
        error = self.log_likelihood_error
        return (
            f"Log-likelihood {self.log_likelihood:,.2f}"
            + (f" (estimated, standard error {error:.2g})" if error else "")
            + f", BIC {self.bic:,.2f}, {self.n_parameters:,} "
            + f"parameter{'s' * (self.n_parameters != 1)}."
        )

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        bootstrap: Bootstrap | Literal[False] | None = None,
        check: FitCheck | Literal[False] | None = None,
        comparison: pl.DataFrame | None = None,
        title: str | None = None,
    ) -> None:
        """Write one self-contained HTML page about the fit. Needs the ``plot`` extra.

        A `bootstrap` or a `check` that is not given is computed if that is quick; False leaves it
        out. `comparison` is a table from `rankmix.compare`.
        """
        from rankmix.present.report.page import write_report

        write_report(
            self, path, bootstrap=bootstrap, check=check, comparison=comparison, title=title
        )

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        state = "" if self.converged else ", not converged"
        return f"<Fit of {self.model!r}: log-likelihood {self.log_likelihood:,.2f}{state}>"

    def _repr_html_(self) -> str:
        from rankmix.present.notebook import fit_html

        return fit_html(self)


def percent(share: float) -> str:
    """Write a share for a summary, without rounding a small one to nothing."""
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.2g}%"


def consensus_notes(data: Source, optimal: bool = True) -> list[str]:
    """Say which part of a fitted consensus the data does not determine, and if it is unproven."""
    if not data._profile.voters:
        return ["No row orders any pair of items, so the data says nothing about the model."]
    notes = []
    if (never := int((data._pairs.named() == 0).sum())) > 1:
        notes.append(
            f"Nobody lists the last {never:,} items, so their order in the consensus is arbitrary."
        )
    if not optimal:
        notes.append("The consensus comes from local search, and is not proven the best.")
    return notes

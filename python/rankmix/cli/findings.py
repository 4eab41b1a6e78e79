"""What ``rankmix fit`` found, as text, as a table and as JSON."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from typing import Any

import polars as pl

import rankmix as rx
from rankmix._base.text import visible
from rankmix.cli import inputs, terminal
from rankmix.consensus.result import chain
from rankmix.errors import for_shell

#: The summary's line of ``a > b > c`` becomes a numbered list if it would wrap.
CONSENSUS, LONGEST_CHAIN, PLACES = "Consensus, best first:", 80, 30


@dataclass
class Findings:
    """A fit, and the simulations that were asked for."""

    name: str
    fit: rx.Fit[rx.Model]
    bootstrap: rx.Bootstrap | None = None
    check: rx.FitCheck | None = None

    def simulate(self, resamples: int | None, simulations: int | None, seed: int) -> None:
        """Run the bootstrap and the check of fit."""
        if resamples:
            with terminal.progress("Resampling") as advance:
                self.bootstrap = self.fit.bootstrap(resamples, seed=seed, progress=advance)
        if simulations:
            with terminal.progress("Checking the fit") as advance:
                self.check = self.fit.check(simulations, seed=seed, progress=advance)

    def text(self) -> str:
        """Return the summary, and how the file was read."""
        summary = self.fit.summary(bootstrap=self.bootstrap, check=self.check)
        line = f"{CONSENSUS} {chain(self.fit.model.consensus, PLACES)}"
        if len(line) > LONGEST_CHAIN:
            summary = summary.replace(line, self._numbered(), 1)
        return "\n".join([for_shell(summary), *inputs.note_lines(self.fit.data)])

    def _numbered(self) -> str:
        order = self.fit.model.consensus
        rows = [f"  {n:>2}. {visible(item)}" for n, item in enumerate(order[:PLACES], 1)]
        more = [f"  ... and {len(order) - PLACES:,} more; --out writes all"] * (len(order) > PLACES)
        return "\n".join([CONSENSUS, *rows, *more])

    def table(self) -> pl.DataFrame:
        """Return the consensus, with its intervals if there are any."""
        if self.bootstrap is not None:
            return self.bootstrap.items.select("place", pl.exclude("place"))
        return pl.DataFrame({"item": self.fit.model.consensus}).with_row_index("place", 1)

    def document(self) -> dict[str, Any]:
        """Return what ``--json`` prints."""
        fit = self.fit
        scores = ("log_likelihood", "log_likelihood_error", "n_parameters", "aic", "bic")
        document = {"model": self.name, **_arguments(fit.model)}
        document |= _fields(fit, *scores, "converged", "notes")
        if isinstance(fit, rx.ConcentricFit):
            document |= _fields(fit, "has_experts", "expert_share", "bic_gain")
            other = fit.second_opinion
            document["second_opinion"] = other and (
                _arguments(other.model) | _fields(other, "log_likelihood")
            )
        if self.bootstrap is not None:
            names = ("replicates", "n_failed", "level", "items", "parameters")
            document["bootstrap"] = _fields(self.bootstrap, *names)
        if self.check is not None:
            worst = self.check.discrepancies.head(20)
            document["check"] = {"p_value": self.check.p_value, "discrepancies": worst}
        return document | {"data": inputs.facts(fit.data)}


def _fields(source: object, *names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _arguments(model: rx.Model) -> dict[str, Any]:
    """Return a model's consensus, and its parameters under the names that its class takes."""
    arguments = _fields(model, "consensus", *inspect.signature(type(model)).parameters)
    if isinstance(model, rx.Mixture):
        arguments["components"] = list(map(_arguments, model.components))
    return arguments

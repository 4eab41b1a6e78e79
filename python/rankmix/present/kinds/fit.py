"""What was fitted, how well it fits, and what to doubt about it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import polars as pl

from rankmix._base.text import cell, counted, number, visible
from rankmix.errors import either
from rankmix.fitting.draws import Draws
from rankmix.fitting.findings import Cautions, FitScores, Fitted, Parameters
from rankmix.fitting.model import Model
from rankmix.present.blocks import TABLE_ROWS, Caution, Part, Section, Subtitle, TextTable
from rankmix.present.counts import with_counts
from rankmix.present.wording import Findings, attributes, fields, interval, lines, noted, sections

SHOWN = 8


@lines.register
def _fitted_lines(fitted: Fitted, _: Findings) -> list[str]:
    return [f"{fitted.model.title} fitted to {fitted.data.describe()}.", ""]


@fields.register
def _fitted_fields(fitted: Fitted, _: Findings) -> dict[str, Any]:
    order = pl.DataFrame({"item": fitted.model.consensus})
    return arguments(fitted.model) | {"counts": with_counts(order, fitted.data)}


def arguments(model: Model) -> dict[str, Any]:
    """Return a model's consensus, and its parameters under the names that its class takes."""
    state: dict[str, Any] = {"consensus": model.consensus, **model._state()}
    if "components" in state:
        state["components"] = list(map(arguments, state["components"]))
    return state


@sections.register
def _fitted_sections(fitted: Fitted, found: Findings) -> list[Part]:
    return [Subtitle(_fitted_lines(fitted, found)[0])]


@lines.register
def _parameter_lines(parameters: Parameters, _: Findings) -> list[str]:
    values = list(parameters.values.items())
    line = ", ".join(f"{name} = {value:.3g}" for name, value in values[:SHOWN]) or "none"
    if len(values) > SHOWN:
        where = either(" in model.parameters()", ", which --json prints")
        line += f", and {len(values) - SHOWN:,} more" + where
    return ["Parameters: " + line]


@lines.register
def _score_lines(scores: FitScores, _: Findings) -> list[str]:
    likelihood = f"Log-likelihood {scores.log_likelihood:,.2f}"
    if error := scores.log_likelihood_error:
        likelihood += f" (estimated, standard error {error:.2g})"
    return [
        "",
        f"{likelihood}, BIC {scores.bic:,.2f}, {counted(scores.n_parameters, 'parameter')}.",
    ]


@fields.register
def _score_fields(scores: FitScores, _: Findings) -> dict[str, Any]:
    return asdict(scores)


@sections.register
def _score_sections(scores: FitScores, found: Findings) -> Iterator[Part]:
    if fitted := found.get(Fitted):
        yield Section("fit", blocks=[_parameter_table(fitted.model, found.get(Draws))])
    error = f" ± {scores.log_likelihood_error:.2g}" if scores.log_likelihood_error else ""
    values = {
        "Log-likelihood (higher is better)": f"{scores.log_likelihood:,.2f}{error}",
        "AIC (lower is better)": f"{scores.aic:,.2f}",
        "BIC (lower is better)": f"{scores.bic:,.2f}",
        "Free parameters": f"{scores.n_parameters:,}",
    }
    columns = {"Score": list(values), "Value": list(values.values())}
    caption = "These compare models on the same data only."
    yield Section("fit", blocks=[TextTable("Scores", columns, ("Score",), caption)])


def _parameter_table(model: Model, draws: Draws | None) -> TextTable:
    parameters = model.parameters()
    names = list(parameters)[:TABLE_ROWS]
    columns = {
        "Parameter": list(map(visible, names)),
        "Estimate": [number(parameters[name]) for name in names],
    }
    if draws is not None:
        rows = draws.parameters.select("name", "low", "high").drop_nulls().iter_rows()
        spans = {name: f"{cell(low)} to {cell(high)}" for name, low, high in rows}
        columns[interval(draws.level)] = [spans.get(name, "") for name in names]
    rest = len(parameters) - len(names)
    caption = f"The other {rest:,} are not shown." if rest else ""
    return TextTable("Parameters", columns, ("Parameter",), caption)


@lines.register
def _caution_lines(cautions: Cautions, found: Findings) -> list[str]:
    return noted(cautions.notes, found.nouns)


@fields.register
def _caution_fields(cautions: Cautions, _: Findings) -> dict[str, Any]:
    return attributes(cautions, "converged", "notes")


@sections.register
def _caution_sections(cautions: Cautions, _: Findings) -> list[Part]:
    return list(map(Caution, cautions.notes))

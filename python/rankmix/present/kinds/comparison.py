"""Which model predicts best."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from rankmix import plot
from rankmix._base.text import visible
from rankmix.data.source import Source
from rankmix.present.blocks import Part, Picture, Section, TextTable
from rankmix.present.tables import frame_lines
from rankmix.present.wording import Findings, fields, lines, noted, sections

HEADINGS = {
    "cv_log_likelihood": "held-out score",
    "difference": "against best",
    "difference_error": "+/-",
    "n_parameters": "parameters",
    "bic": "BIC",
}


@dataclass(frozen=True)
class Comparison:
    """A table from `rankmix.compare`."""

    table: pl.DataFrame
    data: Source
    folds: int | None = None

    @property
    def fitted(self) -> pl.DataFrame:
        """The rows of the models that took the data."""
        return self.table.drop_nulls("cv_log_likelihood")

    @property
    def notes(self) -> list[str]:
        """Each distinct note once, after the names of all that it applies to."""
        noted = self.table.drop_nulls("note").group_by("note", maintain_order=True).agg("model")
        return [f"{', '.join(names)}: {note}" for note, names in noted.rows()]


@lines.register
def _comparison_lines(comparison: Comparison, found: Findings) -> Iterator[str]:
    fitted = comparison.fitted
    yield f"Models compared on {comparison.data.describe()}."
    score = f"The score is the log-likelihood of held-out voters, in {comparison.folds} folds."
    yield from (f"{score} Higher is better.", "")
    yield from frame_lines(fitted.select("model", *HEADINGS).rename(HEADINGS), decimals=1)
    verdict = f"Best: {fitted['model'][0]}."
    # Two standard errors of the paired difference.
    close = fitted[1:].filter(pl.col("difference") >= -2 * pl.col("difference_error"))["model"]
    if len(close):
        verdict += f" The data cannot tell it from {', '.join(close)}."
    yield from ("", verdict, *noted(comparison.notes, found.nouns))


@fields.register
def _comparison_fields(comparison: Comparison, _: Findings) -> dict[str, Any]:
    return {"best": comparison.table["model"][0], "models": comparison.table}


@sections.register
def _comparison_sections(comparison: Comparison, _: Findings) -> list[Part]:
    fitted = comparison.fitted
    caption = "How well each model predicts rankings that it has not seen. Further right is better."
    picture = Picture.of(partial(plot.comparison, fitted), 1.4 + 0.3 * len(fitted), caption)
    columns = {
        "Model": list(map(visible, fitted["model"])),
        "Held-out log-likelihood": [f"{score:,.1f}" for score in fitted["cv_log_likelihood"]],
        "BIC": [f"{score:,.1f}" for score in fitted["bic"]],
    }
    table = TextTable("Models compared", columns, ("Model",), " ".join(comparison.notes))
    return [Section("fit", blocks=[table, picture])]

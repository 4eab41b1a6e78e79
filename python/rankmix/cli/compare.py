"""``rankmix compare``."""

from __future__ import annotations

from typing import Annotated, Any

import polars as pl

import rankmix as rx
from rankmix._base.text import shared_notes
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option
from rankmix.errors import for_shell

EXAMPLES = options.examples(
    "rankmix compare ballots.csv",
    "rankmix compare ballots.csv --models mallows,concentric,plackett-luce --out scores.csv",
)
HEADINGS = {
    "cv_log_likelihood": "held-out score",
    "difference": "against best",
    "difference_error": "+/-",
    "n_parameters": "parameters",
    "bic": "BIC",
}


@options.reads
def compare(
    files: options.Files,
    *,
    models: Annotated[
        list[str] | None,
        option(
            "Which models. The default is all that are quick.",
            "--models",
            "--model",
            "-m",
            metavar="A,B",
        ),
    ] = None,
    folds: Annotated[int, option("The number of folds.", metavar="N", min=2)] = 5,
    break_ties: options.BreakTies = False,
    as_json: options.Json = False,
    out: options.Out = None,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Score models by how well they predict voters held out."""
    outputs.check(inputs.files(files), out=out)
    names = options.split(models) if models else None
    data = inputs.read(files, reading)
    data = data.break_ties(seed) if break_ties else data
    with terminal.progress("Comparing") as advance:
        table = rx.compare(data, names, folds=folds, seed=seed, progress=advance)
    if table["cv_log_likelihood"].is_null().all():
        reasons = " ".join(
            f"{name}: {note}." for name, note in table.select("model", "note").rows()
        )
        raise rx.RankmixError(f"no model could be fitted. {reasons}")
    document = {"best": table["model"][0], "models": table, "data": inputs.facts(data)}
    outputs.Result(lambda: _describe(data, table, folds), document, table).deliver(as_json, out)


def _describe(data: rx.Rankings, table: pl.DataFrame, folds: int) -> str:
    fitted = table.drop_nulls("cv_log_likelihood")
    # Two standard errors of the paired difference.
    close = fitted[1:].filter(pl.col("difference") >= -2 * pl.col("difference_error"))["model"]
    verdict = f"Best: {table['model'][0]}."
    if len(close):
        verdict += f" The data cannot tell it from {', '.join(close)}."
    notes = shared_notes(table.select("model", "note").drop_nulls().rows())
    return "\n".join(
        [
            f"Models compared on {data.describe()}.",
            f"The score is the log-likelihood of held-out voters, in {folds} folds. "
            "Higher is better.",
            "",
            terminal.frame(fitted.select("model", *HEADINGS).rename(HEADINGS), decimals=1),
            "",
            verdict,
            *(f"Note: {for_shell(note)}" for note in notes),
            *inputs.note_lines(data),
        ]
    )

"""``rankmix compare``."""

from __future__ import annotations

from typing import Annotated, Any

import rankmix as rx
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option
from rankmix.fitting.support import instead
from rankmix.present.kinds.comparison import Comparison

EXAMPLES = options.examples(
    "rankmix compare ballots.csv",
    "rankmix compare ballots.csv --models mallows,concentric,plackett-luce --out scores.csv",
)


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
    found = Comparison(table, data, folds)
    if found.fitted.is_empty():
        reasons = " ".join(found.notes)
        raise rx.RankmixError(f"no model could be fitted ({reasons}); use " + instead(data))
    result = outputs.Result.of([found], table, inputs.note_lines(data), data=inputs.facts(data))
    result.deliver(as_json, out)

"""``rankmix crowd``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import rankmix as rx
from rankmix import io, present
from rankmix.cli import inputs, known, options, outputs, terminal
from rankmix.cli.options import option

EXAMPLES = options.examples(
    "rankmix crowd battles.csv --voters judges.csv --report report.html",
    "rankmix crowd labels.csv --per-task --gold answers.csv --out orders.csv",
)


@options.reads
def crowd(
    files: options.Files,
    *,
    per_task: Annotated[bool, option("Give each task its own order.", "--per-task")] = False,
    gold: known.File = None,
    gold_column: known.Column = None,
    voters: options.Voters = None,
    out: options.Out = None,
    report: options.Report = None,
    shared_error: Annotated[
        float | None,
        option("Show where the truth lies, if all voters share this error (0.5).", metavar="X"),
    ] = None,
    level: options.Level = 0.95,
    as_json: options.Json = False,
    reading: dict[str, Any],
) -> None:
    """Rate judges who give many pairs or lists, and find the order."""
    sources: list[str | Path] = [*inputs.files(files), *filter(None, [gold])]
    outputs.check(sources, out=out, voters=voters, report=report)
    data, answers = inputs.read(files, reading), known.read(gold, gold_column, reading)
    with terminal.progress("Fitting") as advance:
        found = rx.fit_crowd(
            data,
            per_task=per_task,
            gold=answers,
            shared_error=shared_error,
            level=level,
            progress=advance,
        )
    lines, facts = inputs.note_lines(data) + known.note_lines(answers), inputs.facts(data)
    table = present.with_counts(found.items, data)
    result = outputs.Result.of(found._findings(), table, lines, data=facts)
    writers = {
        voters: lambda path: io.write_table(found.voters, path),
        report: lambda path: found.report(path, title=f"Judges in {Path(files[0]).name}"),
    }
    result.deliver(as_json, out, writers)

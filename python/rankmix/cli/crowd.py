"""``rankmix crowd``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import rankmix as rx
from rankmix import io
from rankmix._base import extras
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option
from rankmix.cli.panel import Gold, GoldColumn, Level, Voters, gold_lines, read_gold

EXAMPLES = options.examples(
    "rankmix crowd battles.csv --voters judges.csv --report report.html",
    "rankmix crowd labels.csv --per-task --gold answers.csv --out orders.csv",
)


@options.reads
def crowd(
    files: options.Files,
    *,
    per_task: Annotated[bool, option("Give each task its own order.", "--per-task")] = False,
    gold: Gold = None,
    gold_column: GoldColumn = None,
    voters: Voters = None,
    out: options.Out = None,
    report: Annotated[
        Path | None, option("Write a report, as one HTML page.", metavar="FILE")
    ] = None,
    shared_error: Annotated[
        float, option("The error in the scores that all voters are taken to share.", metavar="X")
    ] = 0.5,
    level: Level = 0.95,
    as_json: options.Json = False,
    reading: dict[str, Any],
) -> None:
    """Rate judges who give many pairs or lists, and find the order."""
    sources: list[str | Path] = [*inputs.files(files), *filter(None, [gold])]
    outputs.check(sources, out=out, voters=voters, report=report)
    if report:
        extras.require("plot", "jinja2", "matplotlib")
    data, known = inputs.read(files, reading), read_gold(gold, gold_column, reading)
    with terminal.progress("Fitting") as advance:
        found = rx.fit_crowd(
            data,
            per_task=per_task,
            gold=known,
            shared_error=shared_error,
            level=level,
            progress=advance,
        )
    lines, facts = inputs.note_lines(data) + gold_lines(known), inputs.facts(data)
    result = outputs.Result.of(found._findings(), found.items, lines, data=facts)
    writers = {
        out: result.write,
        voters: lambda path: io.write_table(found.voters, path),
        report: lambda path: found.report(path, title=f"Judges in {Path(files[0]).name}"),
    }
    with terminal.progress("Writing"):
        outputs.write_all(writers)
    result.show(as_json)
    outputs.announce(out, voters, report)

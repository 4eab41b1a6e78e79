"""``rankmix analyze``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import rankmix as rx
from rankmix import io
from rankmix._base import extras
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option

EXAMPLES = options.examples(
    "rankmix analyze survey.xlsx",
    "rankmix analyze ballots.csv --report report.html",
    "rankmix analyze judgments.csv --out order.csv --voters judges.csv",
)


@options.reads
def analyze(
    files: options.Files,
    *,
    report: Annotated[
        Path | None, option("Write a report, as one HTML page.", metavar="FILE")
    ] = None,
    voters: Annotated[Path | None, option("Write a row for each voter.", metavar="FILE")] = None,
    out: options.Out = None,
    as_json: options.Json = False,
    title: Annotated[str | None, option("The report's title.", metavar="TEXT")] = None,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Say what the order is, whom to trust, and how sure that is. Start here.

    It picks the method that suits the data, and says why.
    """
    paths = inputs.files(files)
    outputs.check(paths, report=report, voters=voters, out=out)
    if report:
        extras.require("plot", "jinja2", "matplotlib")
    source: Any = paths[0]
    if len(paths) > 1:
        source = inputs.read(files, reading)
        reading = {name: reading[name] for name in reading.keys() & {"unlisted"}}
    with terminal.progress("Analyzing") as advance:
        found = rx.analyze(source, seed=seed, progress=advance, **reading)
    notes, facts = inputs.note_lines(found.data), inputs.facts(found.data)
    result = outputs.Result.of(found._findings(), found.order, notes, data=facts)
    with terminal.progress("Writing"):
        outputs.write_all(
            {
                out: result.write,
                voters: lambda path: io.write_table(found.voters, path),
                report: lambda path: found.report(path, title=title or outputs.title_of(files)),
            }
        )
    result.show(as_json)
    outputs.announce(out, voters, report)

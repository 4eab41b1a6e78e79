"""``rankmix analyze``."""

from __future__ import annotations

from typing import Any

import typer

import rankmix as rx
from rankmix import io, present
from rankmix.cli import inputs, options, outputs, terminal

EXAMPLES = options.examples(
    "rankmix analyze survey.xlsx",
    "rankmix analyze ballots.csv --report report.html",
    "rankmix analyze judgments.csv --out order.csv --voters judges.csv",
)


@options.reads
def analyze(
    files: options.Files,
    *,
    report: options.Report = None,
    voters: options.Voters = None,
    out: options.Out = None,
    as_json: options.Json = False,
    title: options.Title = None,
    keep_untouched: options.KeepUntouched = False,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Say what the order is, whom to trust, and how sure that is. Start here.

    It picks the method that suits the data, and says why.
    """
    paths = inputs.files(files)
    outputs.check(paths, report=report, voters=voters, out=out)
    if title and not report:
        raise typer.BadParameter("--title is for the report; add --report FILE")
    with terminal.progress("Analyzing") as advance:
        found = rx.analyze(
            paths, seed=seed, keep_untouched=keep_untouched, progress=advance, **reading
        )
    notes, facts = inputs.note_lines(found.data), inputs.facts(found.data)
    table = present.with_counts(found.order, found.data)
    result = outputs.Result.of(found._findings(), table, notes, data=facts)
    writers = {
        voters: lambda path: io.write_table(found.voters, path),
        report: lambda path: found.report(path, title=title or outputs.title_of(files)),
    }
    result.deliver(as_json, out, writers)

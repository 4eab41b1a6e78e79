"""``rankmix groups``."""

from __future__ import annotations

from typing import Annotated, Any

import typer

import rankmix as rx
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option

EXAMPLES = options.examples(
    "rankmix groups survey.csv --by party",
    "rankmix groups survey.csv --by party,age,region --survey-weight w --report groups.html",
)


@options.reads
def groups(
    files: options.Files,
    *,
    by: Annotated[
        list[str] | None, option("The columns that describe the voters.", metavar="A,B")
    ] = None,
    permutations: Annotated[
        int | None, option("How often each trait is shuffled (999).", metavar="N", min=1)
    ] = None,
    level: options.Level = 0.95,
    report: options.Report = None,
    as_json: options.Json = False,
    out: options.Out = None,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Test whether groups of voters rank differently, and give each group's order."""
    outputs.check(inputs.files(files), out=out, report=report)
    if not (traits := options.split(by) if by else reading.get("traits")):
        raise typer.BadParameter("name the columns that say who is who, as in --by party,age")
    data = inputs.read(files, reading | {"traits": list(dict.fromkeys(traits))})
    # The reader forgives a name's case, and keeps the file's own spelling.
    traits = traits if data.traits is None else data.traits.columns
    with terminal.progress("Comparing"):
        found = rx.compare_groups(data, traits, seed=seed, permutations=permutations, level=level)
    result = outputs.Result.of(
        found._findings(), found.items, inputs.note_lines(data), data=inputs.facts(data)
    )
    title = outputs.title_of(files)
    result.deliver(as_json, out, {report: lambda path: found.report(path, title=title)})

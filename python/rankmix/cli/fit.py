"""``rankmix fit``."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

import rankmix as rx
from rankmix import io
from rankmix._base import extras
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option
from rankmix.models.catalog import CATALOG, Entry, lookup

MODELS = options.examples(
    *textwrap.wrap(", ".join(CATALOG), 74, break_on_hyphens=False), heading="Models"
)
EXAMPLES = f"{MODELS}\n\n" + options.examples(
    "rankmix fit survey.xlsx --report report.html",
    "rankmix fit ballots.csv --bootstrap 200 --voters voters.csv",
    "rankmix fit races.csv --unlisted unseen --model plackett-luce --json",
    "rankmix fit ballots.csv --model mixture --components auto --save model.json",
)


@options.reads
def fit(
    files: options.Files,
    *,
    model: Annotated[
        str, option("One of those listed below.", "--model", "-m", metavar="NAME")
    ] = "concentric",
    components: Annotated[
        str | None, option("A mixture's groups: a number, or auto.", metavar="N")
    ] = None,
    report: Annotated[
        Path | None, option("Write a report, as one HTML page.", metavar="FILE")
    ] = None,
    voters: Annotated[Path | None, option("Write a row for each voter.", metavar="FILE")] = None,
    save: Annotated[Path | None, option("Save the model, as JSON.", metavar="FILE")] = None,
    out: options.Out = None,
    as_json: options.Json = False,
    bootstrap: Annotated[
        int | None, option("Intervals, from N resamples.", metavar="N", min=0)
    ] = None,
    check: Annotated[
        int | None, option("Check the fit against N simulations.", metavar="N", min=0)
    ] = None,
    compare: Annotated[
        bool, option("Add a comparison of models to the report.", "--compare")
    ] = False,
    title: Annotated[str | None, option("The report's title.", metavar="TEXT")] = None,
    method: Annotated[
        str | None, option("For concentric: likelihood, 2-means or single-linkage.", metavar="NAME")
    ] = None,
    family: Annotated[
        str | None, option("For mixture: its components' model.", metavar="NAME")
    ] = None,
    by: Annotated[
        str | None, option("For generalized Mallows: place or item.", metavar="NAME")
    ] = None,
    sorter: Annotated[
        str | None, option("For noisy sorts: insertion or quicksort.", metavar="NAME")
    ] = None,
    affinity: Annotated[
        bool | None, option("For the generalized noisy sort: fit affinities.")
    ] = None,
    penalty: Annotated[float | None, option("The ridge penalty; 0 for none.", metavar="X")] = None,
    break_ties: options.BreakTies = False,
    stream: options.Stream = None,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Find the consensus, and the voters who follow it closely.

    The default model has one true order, and two groups of voters around it: experts, and others.
    """
    outputs.check(inputs.files(files), report=report, voters=voters, save=save, out=out)
    if report:
        extras.require("plot", "jinja2", "matplotlib")
    elif compare or title:
        raise typer.BadParameter("--compare and --title are for the report; add --report FILE")
    entry = _variant(
        lookup(model),
        components=int(components) if components and components.isdecimal() else components,
        method=method,
        family=lookup(family) if family else None,
        by=by,
        sorter=sorter,
        affinity=affinity,
        penalty=penalty,
    )
    needs_rows = {
        f"--method {method}" if method else f"--model {model}": not entry.support.scans,
        "--bootstrap": bootstrap,
        "--check": check,
        "--compare": compare,
        "--break-ties": break_ties,
    }
    obstacle = next((flag for flag, is_given in needs_rows.items() if is_given), None)
    batches = inputs.stream_of(files, reading, stream, obstacle)
    data: Any = None if batches else inputs.read(files, reading)
    with terminal.progress("Fitting") as advance:
        data = batches.scan(reading, advance) if batches else data
        data = data.break_ties(seed) if break_ties else data
        found = entry.fit(data, seed=seed)
    intervals = test = None
    if bootstrap:
        with terminal.progress("Resampling") as advance:
            intervals = found.bootstrap(bootstrap, seed=seed, progress=advance)
    if check:
        with terminal.progress("Checking the fit") as advance:
            test = found.check(check, seed=seed, progress=advance)
    table = pl.DataFrame({"item": found.model.consensus}).with_row_index("place", 1)
    if intervals is not None:
        table = intervals.items.select("place", pl.exclude("place"))
    with terminal.progress("Weighing the evidence"):
        findings = [*found._findings(), *filter(None, (intervals, test))]
    facts = {"model": entry.name, "data": inputs.facts(data)}
    result = outputs.Result.of(findings, table, inputs.note_lines(data), **facts)

    def write_voters(path: Path) -> None:
        io.write_table(batches.voters(found) if batches else found.voters, path)

    def write_report(path: Path) -> None:
        found.report(
            path,
            bootstrap=False if bootstrap == 0 else intervals,
            check=False if check == 0 else test,
            comparison=rx.compare(data, seed=seed) if compare else None,
            title=title or _title(files),
        )

    with terminal.progress("Writing"):
        outputs.write_all(
            {
                out: result.write,
                save: found.model.save,
                voters: write_voters,
                report: write_report,
            }
        )
    result.show(as_json)
    outputs.announce(out, save, voters, report)


def _title(files: list[str]) -> str | None:
    return f"Rankings in {Path(files[0]).name}" if len(files) == 1 and files != ["-"] else None


def _variant(entry: Entry, **flags: Any) -> Entry:
    """Apply the flags that were given, and refuse any that the model would ignore."""
    given = {flag: value for flag, value in flags.items() if value is not None}
    variant = entry.with_options(**given)
    for flag in given:
        if flag not in variant.support.options:
            takers = [name for name, known in CATALOG.items() if flag in known.support.options]
            raise typer.BadParameter(
                f"--{flag} does not apply to the {entry.name} model; it is for {', '.join(takers)}"
            )
    return variant

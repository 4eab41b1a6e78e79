"""``rankmix fit``."""

from __future__ import annotations

import inspect
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

import rankmix as rx
from rankmix import io
from rankmix._base import extras
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.findings import Findings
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
#: The models whose fits run on a scan.
STREAMING = (rx.Mallows, rx.ConcentricMallows, rx.PlackettLuce)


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
    entry = lookup(model)
    settings = _settings(
        model,
        entry,
        components=int(components) if components and components.isdecimal() else components,
        method=method,
        family=lookup(family).model if family else None,
        by=by,
        sorter=sorter,
        affinity=affinity,
        penalty=penalty,
    )
    needs_rows = {
        f"--model {model}": entry.model not in STREAMING,
        f"--method {method}": method not in (None, "likelihood"),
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
        found = Findings(model, entry.fit(data, seed=seed, **settings))
    found.simulate(bootstrap, check, seed)
    with terminal.progress("Weighing the evidence"):
        text = found.text()
    result = outputs.Result(lambda: text, found.document(), found.table())

    def write_voters(path: Path) -> None:
        io.write_table(batches.voters(found.fit) if batches else found.fit.voters, path)

    def write_report(path: Path) -> None:
        found.fit.report(
            path,
            bootstrap=False if bootstrap == 0 else found.bootstrap,
            check=False if check == 0 else found.check,
            comparison=rx.compare(data, seed=seed) if compare else None,
            title=title or _title(files),
        )

    with terminal.progress("Writing"):
        outputs.write_all(
            {
                out: result.write,
                save: found.fit.model.save,
                voters: write_voters,
                report: write_report,
            }
        )
    result.show(as_json)
    outputs.announce(out, save, voters, report)


def _title(files: list[str]) -> str | None:
    return f"Rankings in {Path(files[0]).name}" if len(files) == 1 and files != ["-"] else None


def _settings(name: str, entry: Entry, **flags: Any) -> dict[str, Any]:
    """Return the flags that were given, and refuse any that the model would ignore."""
    given = {flag: value for flag, value in flags.items() if value is not None}
    for flag in given:
        takers = [
            other
            for other, known in CATALOG.items()
            if flag in inspect.signature(known.model.fit).parameters
        ]
        if all(CATALOG[other] != entry for other in takers):
            raise typer.BadParameter(
                f"--{flag} does not apply to the {name} model; it is for {', '.join(takers)}"
            )
    return given

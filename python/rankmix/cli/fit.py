"""``rankmix fit``."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

import rankmix as rx
from rankmix import io, present
from rankmix.cli import inputs, options, outputs, terminal, variants
from rankmix.cli.options import option
from rankmix.fitting.draws import Draws
from rankmix.models.catalog import CATALOG, lookup
from rankmix.models.mallows.concentric.untouched import untouched_in

MODELS = options.examples(
    *textwrap.wrap(", ".join(CATALOG), 74, break_on_hyphens=False), heading="Models"
)
EXAMPLES = f"{MODELS}\n\n" + options.examples(
    "rankmix fit survey.xlsx --report report.html",
    "rankmix fit ballots.csv --bootstrap 200 --voters voters.csv",
    "rankmix fit matches.csv --effects first --scale elo --out ratings.csv",
    "rankmix fit ballots.csv --model mixture --components auto --save model.json",
)


@options.reads
def fit(
    files: options.Files,
    *,
    model: Annotated[
        str | None, option("One of those listed below.", "--model", "-m", metavar="NAME")
    ] = None,
    components: Annotated[
        str | None, option("A mixture's groups: a number, or auto.", metavar="N")
    ] = None,
    report: options.Report = None,
    voters: options.Voters = None,
    save: Annotated[Path | None, option("Save the model, as JSON.", metavar="FILE")] = None,
    out: options.Out = None,
    as_json: options.Json = False,
    bootstrap: Annotated[
        int | None, option("Intervals, from N resamples.", metavar="N", min=0)
    ] = None,
    check: Annotated[
        int | None, option("Check the fit against N simulations.", metavar="N", min=0)
    ] = None,
    posterior: Annotated[
        bool, option("For mallows and concentric: intervals from the posterior.", "--posterior")
    ] = False,
    draws: Annotated[int | None, option("For --posterior: how many (4,000).", metavar="N")] = None,
    prior: Annotated[
        str | None, option("For --posterior: θ's gamma prior.", metavar="SHAPE,RATE")
    ] = None,
    cluster: Annotated[
        str | None,
        option("The independent units: row, voter, task or voter,task.", metavar="A,B"),
    ] = None,
    compare: Annotated[
        bool, option("Add a comparison of models to the report.", "--compare")
    ] = False,
    title: options.Title = None,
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
    metric: Annotated[
        str | None,
        option(
            "For mallows: kendall, footrule, spearman, cayley, hamming or ulam.", metavar="NAME"
        ),
    ] = None,
    ties: Annotated[
        str | None, option("For plackett-luce: davidson, half or unordered.", metavar="HOW")
    ] = None,
    effects: Annotated[
        list[str] | None,
        option("For plackett-luce: features to adjust for, and first.", metavar="A,B"),
    ] = None,
    item_worths: Annotated[
        bool | None, option("For plackett-luce: a worth for each item, or the effects alone.")
    ] = None,
    scale: Annotated[str | None, option("Of a leaderboard: log or elo.", metavar="NAME")] = None,
    break_ties: options.BreakTies = False,
    keep_untouched: options.KeepUntouched = False,
    stream: options.Stream = None,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Fit one model, and give its order and its parameters.

    The default is concentric: one true order, with experts and others around it. For contests and
    rankings of subsets it is plackett-luce, which gives a leaderboard.
    """
    outputs.check(inputs.files(files), report=report, voters=voters, save=save, out=out)
    if (compare or title) and not report:
        raise typer.BadParameter("--compare and --title are for the report; add --report FILE")
    if posterior and bootstrap:
        raise typer.BadParameter("give --posterior or --bootstrap, but not both")
    if (draws or prior) and not posterior:
        raise typer.BadParameter("--draws and --prior are for --posterior")
    units: Any = options.split([cluster]) if cluster else None
    given = {
        "components": int(components) if components and components.isdecimal() else components,
        "method": method,
        "family": lookup(family) if family else None,
        "by": by,
        "sorter": sorter,
        "affinity": affinity,
        "penalty": penalty,
        "metric": metric,
        "ties": ties,
        "effects": tuple(options.split(effects)) if effects else None,
        "item_worths": item_worths,
        "scale": scale,
    }
    flags = {flag: value for flag, value in given.items() if value is not None}
    entry = variants.named(model, flags) if model else None
    needs_rows = {
        f"--model {model}": entry and not entry.support.scans,
        f"--method {method}": method not in (None, "likelihood"),
        "--posterior": posterior,
        "--bootstrap": bootstrap,
        "--check": check,
        "--compare": compare,
        "--break-ties": break_ties,
    }
    obstacle = next((flag for flag, is_given in needs_rows.items() if is_given), None)
    batches = inputs.stream_of(files, reading, stream, obstacle)
    data: Any = None if batches else inputs.read(files, reading)
    if not keep_untouched and (untouched := untouched_in(data)):
        data = data._with(untouched.others()._core, untouched.note())
    with terminal.progress("Fitting") as advance:
        data = batches.scan(reading, advance) if batches else data
        data = data.break_ties(seed) if break_ties else data
        entry, why = (entry, []) if entry else variants.chosen(data, flags)
        intervals = test = None
        if posterior:
            settings = {"draws": draws, "prior": prior and options.numbers([prior], "--prior")}
            intervals = variants.posterior(entry, data, seed=seed, progress=advance, **settings)
        found: Any = intervals.fit if intervals else entry.fit(data, seed=seed)
    if bootstrap:
        with terminal.progress("Resampling") as advance:
            intervals = found.bootstrap(bootstrap, seed=seed, cluster=units, progress=advance)
    if check:
        with terminal.progress("Checking the fit") as advance:
            test = found.check(check, seed=seed, progress=advance)
    with terminal.progress("Weighing the evidence"):
        if isinstance(found, rx.PlackettLuceFit) and (scale or cluster):
            found = found._viewed(scale or "log", units or found.cluster)  # type: ignore[arg-type]
        elif cluster and not bootstrap:
            raise typer.BadParameter("--cluster is for a leaderboard, or --bootstrap")
        findings = [*found._findings(), *filter(None, (intervals, test))]
        table = _table(found, intervals) if out else pl.DataFrame()
    facts = {"model": entry.name, "data": inputs.facts(data)}
    notes = [*(f"Note: {note}" for note in why), *inputs.note_lines(data)]
    result = outputs.Result.of(findings, table, notes, **facts)

    def write_voters(path: Path) -> None:
        table = batches.voters(found) if batches else getattr(intervals or found, "voters", None)
        io.write_table(found.voters if table is None else table, path)

    def write_report(path: Path) -> None:
        found.report(
            path,
            bootstrap=False if bootstrap == 0 else intervals,
            check=False if check == 0 else test,
            comparison=rx.compare(data, seed=seed) if compare else None,
            title=title or outputs.title_of(files),
        )

    result.deliver(
        as_json, out, {save: found.model.save, voters: write_voters, report: write_report}
    )


def _table(found: rx.Fit[Any], intervals: Draws | None) -> pl.DataFrame:
    """Return the order, with its intervals, its ratings and its counts where it has them."""
    table = (intervals or found).order
    if isinstance(found, rx.PlackettLuceFit):
        scale, cluster = found._view
        board = found.leaderboard(scale=scale, cluster=cluster)
        ratings = board.drop("place_low", "place_high") if intervals is not None else board
        table = table.join(ratings.drop("place"), "item", maintain_order="left")
    table = present.with_counts(table, found.data)
    return table.select("place", "item", pl.exclude("place", "item"))

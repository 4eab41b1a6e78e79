"""``rankmix rate``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

import rankmix as rx
from rankmix import io, present
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option
from rankmix.models.worth.ratings.result import RatedTimes
from rankmix.present.kinds.calibrated import InTheEyesOf

EXAMPLES = options.examples(
    "rankmix rate battles.csv --report report.html",
    "rankmix rate battles.csv --effects '' --out ratings.csv --voters judges.csv",
    "rankmix rate battles.csv --by task --out by-prompt.csv",
    "rankmix rate daily/*.csv --since 2026-03-01 --save ratings.json",
    "rankmix rate matches.csv --backtest --report report.html",
    "rankmix rate votes.parquet --as-judged-by human",
)


@options.reads
def rate(
    files: options.Files,
    *,
    effects: Annotated[
        list[str] | None,
        option(
            "The features to adjust for, and first; '' for none. By default, all.", metavar="A,B"
        ),
    ] = None,
    by: Annotated[
        str | None,
        option("Have --out hold the ratings by voter, task, time or a trait.", metavar="TERM"),
    ] = None,
    as_judged_by: Annotated[
        str | None,
        option("Give the ratings in this judge's eyes, helped by the others.", metavar="NAME"),
    ] = None,
    teams: Annotated[
        str | None, option("Rate players: what stands between them in a team.", metavar="TEXT")
    ] = None,
    since: Annotated[
        str | None, option("Say which items clearly moved since this time.", metavar="TIME")
    ] = None,
    backtest: Annotated[
        bool, option("Score forecasts of the later rows, beside Elo's.", "--backtest")
    ] = False,
    start: Annotated[
        Path | None, option("Saved ratings to begin the search from.", metavar="FILE")
    ] = None,
    report: options.Report = None,
    voters: options.Voters = None,
    out: options.Out = None,
    save: Annotated[Path | None, option("Save the ratings, as JSON.", metavar="FILE")] = None,
    as_json: options.Json = False,
    title: options.Title = None,
    level: options.Level = 0.95,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Rate the items of contests or judgments, allowing for ties, sides, judges and time."""
    paths = inputs.files(files)
    outputs.check(paths, report=report, voters=voters, out=out, save=save)
    if by and as_judged_by is not None:
        raise typer.BadParameter("give --by or --as-judged-by, but not both")
    if teams and backtest:
        raise typer.BadParameter("a backtest takes no teams; give --teams or --backtest")
    named = "auto" if effects in (None, ["auto"]) else options.split(effects or [])
    with terminal.progress("Rating") as advance:
        earlier = rx.load(start) if start else None
        found = rx.rate(
            paths,
            effects=named,
            level=level,
            seed=seed,
            teams=teams,
            start=earlier,
            progress=advance,
            **reading,
        )
    data: Any = found.data
    if since is not None and "dates" in reading:
        since = inputs.dates(pl.Series("since", [since]), reading["dates"])[0]
    table = found.by(by) if by else present.with_counts(found.items, found)
    findings = [
        RatedTimes(found, since) if isinstance(f, RatedTimes) else f for f in found._findings()
    ]
    if since is not None and not by:
        table = found.changes(since)
    if backtest:
        with terminal.progress("Backtesting") as advance:
            traits = found.traits["trait"].to_list()
            findings.insert(3, rx.backtest(data, effects=named, traits=traits, progress=advance))
    if as_judged_by is not None:
        view = InTheEyesOf.of(found, as_judged_by)
        table, findings = view.table, [view, *findings]
    more = {"data": inputs.facts(data)} | ({"by": table} if by else {})
    result = outputs.Result.of(findings, table, inputs.note_lines(data), **more)
    writers = {
        voters: lambda path: io.write_table(found.voters, path),
        report: lambda path: present.write_report(findings, path, title or outputs.title_of(files)),
        save: found.save,
    }
    result.deliver(as_json, out, writers)

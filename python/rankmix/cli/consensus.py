"""``rankmix consensus``."""

from __future__ import annotations

import sys
from dataclasses import replace
from enum import StrEnum
from functools import partial
from typing import Annotated, Any

import numpy as np
import polars as pl
import typer

import rankmix as rx
from rankmix import io, present
from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.types import Floats
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option
from rankmix.consensus.groups import MergedTasks, reciprocal_rank_fusion
from rankmix.data.rows import Grouping
from rankmix.errors import some
from rankmix.fitting.findings import DataRead
from rankmix.models.mallows.concentric.untouched import untouched_in

EXAMPLES = options.examples(
    "rankmix consensus ballots.csv",
    "rankmix consensus ballots.csv --method kemeny --out order.csv --report report.html",
    "rankmix consensus studies/*.txt --method rra --n-items 20000",
    "rankmix consensus judgements.csv --by prompt --out orders.csv",
    "rankmix consensus bm25.run dense.run --method rrf --weights 1,2 --out fused.run",
)
TABLES = (".csv", ".tsv", ".parquet", ".pq", ".json", ".jsonl", ".ndjson")


class Method(StrEnum):
    """The rules."""

    BORDA = "borda"
    KEMENY = "kemeny"
    EXPERT_BORDA = "expert-borda"
    RRF = "rrf"
    RRA = "rra"


@options.reads
def consensus(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="The data, a file for each voter's list, or TREC runs."
        ),
    ],
    *,
    method: Annotated[Method, option("The rule.", "--method", "-m")] = Method.BORDA,
    by: Annotated[
        str | None,
        option("Find one for each value of this column.", "--by", "--task", metavar="NAME"),
    ] = None,
    weights: Annotated[
        list[str] | None,
        option("A weight for each run or list: in order, or as NAME=X.", metavar="X,Y"),
    ] = None,
    time_limit: Annotated[
        float | None, option("For kemeny: how long to look for a proof (10).", metavar="SECONDS")
    ] = None,
    tag: Annotated[str, option("The name of a fused TREC run.", metavar="TEXT")] = "rankmix",
    depth: Annotated[
        int | None, option("Cut each group's order to N items.", metavar="N", min=1)
    ] = None,
    as_json: options.Json = False,
    out: options.Out = None,
    report: options.Report = None,
    title: options.Title = None,
    stream: options.Stream = None,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Merge rankings into one order, by a voting rule.

    borda orders by mean place; kemeny reverses the fewest pairs; expert-borda follows the voters
    who agree most; rrf is reciprocal rank fusion; rra is robust rank aggregation, which gives
    p-values. TREC runs are fused topic by topic, into a run.
    """
    outputs.check(inputs.files(files), out=out, report=report)
    if title and not report:
        raise typer.BadParameter("--title is for the report; add --report FILE")
    is_trec = inputs.is_trec(inputs.files(files)[0], reading)
    is_grouped = (
        bool(by) or inputs.are_tasks(files, reading) or (is_trec and "question" not in reading)
    )
    if time_limit is not None and (is_grouped or method is not Method.KEMENY):
        raise typer.BadParameter("--time-limit is for --method kemeny, on one set of rankings")
    # A pipe gets every row, unless they go to a file.
    shown = terminal.SCREEN_ROWS if out or sys.stdout.isatty() else sys.maxsize
    if is_grouped:
        result = _of_groups(files, reading, by, method, weights, depth, shown)
    elif depth:
        raise typer.BadParameter("--depth is for TREC runs, or --by")
    else:
        result = _of_all(files, reading, stream, method, weights, time_limit, seed, shown)
    heading = title or outputs.title_of(files)
    page = {report: lambda path: present.write_report(result.findings, path, heading)}
    if not (is_grouped and is_trec) or (out.suffix.lower() in TABLES if out else as_json):
        result.deliver(as_json, out, page)
        return
    write_run = partial(io.write_trec, result.table, tag=tag)
    outputs.write_all({out: write_run, **page})
    if out is None:
        outputs.print_file(write_run)
    elif as_json:
        result.show(as_json)
    outputs.announce(out, report)


def _of_all(
    files: list[str],
    reading: dict[str, Any],
    asked: bool | None,
    method: Method,
    weights: list[str] | None,
    time_limit: float | None,
    seed: int,
    shown: int,
) -> outputs.Result:
    obstacle = None if method in (Method.BORDA, Method.KEMENY) else f"--method {method}"
    stream = inputs.stream_of(files, reading, asked, "--weights" if weights else obstacle)
    data: Any = None if stream else inputs.read(files, reading)
    if weights:
        scales, note = _voter_weights(data.voters, weights)
        data = data._with(data._core.with_weights(data.weights * scales), note)
    with terminal.progress("Merging") as advance:
        data = stream.scan(reading, advance) if stream else data
        match method:
            case Method.BORDA:
                found = rx.borda(data)
            case Method.KEMENY:
                found = rx.kemeny(data, **{} if time_limit is None else {"time_limit": time_limit})
            case Method.EXPERT_BORDA:
                found = rx.expert_borda(data, seed=seed)
            case Method.RRF:
                found = reciprocal_rank_fusion(data)
            case Method.RRA:
                found = rx.rra(data)
    if method is not Method.EXPERT_BORDA and (untouched := untouched_in(data)):
        found = replace(found, notes=(*found.notes, untouched.note(is_set_aside=False)))
    findings, facts = [*found._findings(shown), DataRead(data)], inputs.facts(data)
    return outputs.Result.of(
        findings, found.table, inputs.note_lines(data), method=method.value, data=facts
    )


def _of_groups(
    files: list[str],
    reading: dict[str, Any],
    by: str | None,
    method: Method,
    weights: list[str] | None,
    depth: int | None,
    shown: int,
) -> outputs.Result:
    if method is Method.EXPERT_BORDA:
        raise typer.BadParameter("to weigh voters over many groups, use rankmix panel")
    if method is Method.RRA:
        raise typer.BadParameter("--method rra is for one set of lists; give each group's alone")
    rule: Any = method.value
    with terminal.progress("Merging"):
        (rows, after, nouns), unlisted = inputs.read_tasks(files, by, reading)
        weight = rows["weight"].to_numpy() if "weight" in rows.columns else None
        notes = [] if weight is None else [Note("by-weight")]
        if weights:
            scales, note = _voter_weights(rows["voter"], weights)
            weight, notes = scales if weight is None else weight * scales, [*notes, note]
        table = rx.consensus_by(
            rows, by="task", ranking="ranking", method=rule, weight=weight, unlisted=unlisted
        )
    if depth:
        table = table.with_columns(pl.col("consensus").list.head(depth))
    table = present.with_firsts(table, rows if weight is None else rows.with_columns(weight=weight))
    merged = MergedTasks(rule, table, notes, shown, nouns)
    return outputs.Result.of([merged], table, after)


def _voter_weights(voters: pl.Series, given: list[str]) -> tuple[Floats, Note]:
    """Return each row's weight from ``--weights``, and a note on whose is which."""
    grouping = Grouping.of(voters)
    names = list(map(str, voters.gather(grouping.firsts)))
    pairs = [cell.rpartition("=")[::2] for cell in options.split(given)]
    named = [name for name, _ in pairs] if any(name for name, _ in pairs) else names
    if len(pairs) != len(names) or sorted(named) != sorted(names):
        raise typer.BadParameter(
            f"--weights needs a number for each of {some(names, 12)}: in that order, or as NAME=X"
        )
    try:
        weight_of = {name: float(text) for name, (_, text) in zip(named, pairs, strict=True)}
        values = np.array([checks.number(weight_of[n], n, 0, checks.MAX_WEIGHT) for n in names])
    except ValueError:
        values = np.zeros(1)
    if not values.any():
        raise typer.BadParameter(
            f"--weights is {','.join(given)}; give numbers of 0 or more, and not all 0"
        )
    return values[grouping.index], Note("voter-weights", weights={n: weight_of[n] for n in names})

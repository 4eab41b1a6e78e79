"""``rankmix consensus``."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Any

import polars as pl
import typer

import rankmix as rx
from rankmix import io
from rankmix._base.text import counted, number
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option
from rankmix.consensus.groups import reciprocal_rank_fusion
from rankmix.errors import for_shell

EXAMPLES = options.examples(
    "rankmix consensus ballots.csv",
    "rankmix consensus ballots.csv --method kemeny --out order.csv",
    "rankmix consensus studies/*.txt --n-items 20000",
    "rankmix consensus judgements.csv --by prompt --out orders.csv",
    "rankmix consensus bm25.run dense.run --method rrf --out fused.run",
)
TABLES = (".csv", ".tsv", ".parquet", ".pq", ".json", ".jsonl", ".ndjson")


class Method(StrEnum):
    """The rules."""

    BORDA = "borda"
    KEMENY = "kemeny"
    EXPERT_BORDA = "expert-borda"
    RRF = "rrf"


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
    time_limit: Annotated[
        float | None, option("For kemeny: how long to look for a proof (10).", metavar="SECONDS")
    ] = None,
    tag: Annotated[str, option("The name of a fused TREC run.", metavar="TEXT")] = "rankmix",
    depth: Annotated[
        int | None, option("Cut each group's order to N items.", metavar="N", min=1)
    ] = None,
    as_json: options.Json = False,
    out: options.Out = None,
    stream: options.Stream = None,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Merge rankings into one order, by a voting rule.

    borda orders by mean place; kemeny reverses the fewest pairs; expert-borda follows the voters
    who agree most; rrf is reciprocal rank fusion. TREC runs are fused topic by topic, into a run.
    """
    outputs.check(inputs.files(files), out=out)
    is_trec = inputs.is_trec(inputs.files(files)[0], reading)
    is_grouped = (
        bool(by) or inputs.are_tasks(files, reading) or (is_trec and "question" not in reading)
    )
    if time_limit is not None and (is_grouped or method is not Method.KEMENY):
        raise typer.BadParameter("--time-limit is for --method kemeny, on one set of rankings")
    if not is_grouped:
        if depth:
            raise typer.BadParameter("--depth is for TREC runs, or --by")
        _of_all(files, reading, stream, method, time_limit, seed).deliver(as_json, out)
        return
    result = _of_groups(files, reading, by, method, depth)
    if not is_trec or (out.suffix.lower() in TABLES if out else as_json):
        result.deliver(as_json, out)
    elif out is None:
        outputs.print_file(lambda path: io.write_trec(result.table, path, tag))
    else:
        io.write_trec(result.table, out, tag)
        if as_json:
            result.show(as_json)
        outputs.announce(out)


def _of_all(
    files: list[str],
    reading: dict[str, Any],
    asked: bool | None,
    method: Method,
    time_limit: float | None,
    seed: int,
) -> outputs.Result:
    obstacle = None if method in (Method.BORDA, Method.KEMENY) else f"--method {method}"
    stream = inputs.stream_of(files, reading, asked, obstacle)
    data: Any = None if stream else inputs.read(files, reading)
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
    document: dict[str, Any] = {"method": method.value, "consensus": found.ordering}
    document["n_ranked"] = found.n_ranked
    if found.cost is not None:
        document |= {"cost": found.cost, "lower_bound": found.lower_bound, "optimal": found.optimal}
    document |= {"table": found.table, "notes": found.notes, "data": inputs.facts(data)}
    return outputs.Result(lambda: _describe(found, data), document, found.table)


def _describe(found: rx.Consensus, data: Any) -> str:
    notes = list(found.notes)
    if unranked := found.table.height - found.n_ranked:
        notes.append(f"Nobody lists the other {counted(unranked, 'item')}.")
    cost = []
    if found.cost is not None and found.lower_bound is not None:
        proof = f"It is not proven the best, which costs at least {number(found.lower_bound)}."
        proof = "No order does better." if found.optimal else proof
        cost = ["", f"Cost: {number(found.cost)} pairs reversed, over all voters. {proof}"]
    return "\n".join(
        [
            f"{found.method} consensus of {data.describe()}.",
            "",
            terminal.frame(found.table.head(found.n_ranked).rename(lambda n: n.replace("_", " "))),
            *cost,
            *(f"Note: {for_shell(note)}" for note in notes),
            *inputs.note_lines(data),
        ]
    )


def _of_groups(
    files: list[str], reading: dict[str, Any], by: str | None, method: Method, depth: int | None
) -> outputs.Result:
    if method is Method.EXPERT_BORDA:
        raise typer.BadParameter("to weigh voters over many groups, use rankmix panel")
    rule: Any = method.value
    with terminal.progress("Merging"):
        rows, unlisted = inputs.read_tasks(files, by, reading)
        table = rx.consensus_by(rows, by="task", ranking="ranking", method=rule, unlisted=unlisted)
    if depth:
        table = table.with_columns(pl.col("consensus").list.head(depth))
    heading = f"Consensus by {rule} of each of {counted(len(table), 'task')}."
    document = {"method": rule, "tasks": table}
    return outputs.Result(lambda: f"{heading}\n\n{terminal.frame(table)}", document, table)

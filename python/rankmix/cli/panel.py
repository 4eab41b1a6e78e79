"""``rankmix panel``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import rankmix as rx
from rankmix import io, present
from rankmix.cli import inputs, known, options, outputs, terminal
from rankmix.cli.options import option

EXAMPLES = options.examples(
    "rankmix panel judgements.jsonl --task prompt --voter judge --ranking answers",
    "rankmix panel labels.csv --voters workers.csv --out orders.csv",
)


@options.reads
def panel(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="A ranking for each task and voter, or TREC runs."),
    ],
    *,
    task: Annotated[str | None, option("The column that names the task.", metavar="NAME")] = None,
    ranking: Annotated[
        str | None, option("The column of lists, like --column.", metavar="NAME")
    ] = None,
    voters: options.Voters = None,
    out: Annotated[
        Path | None,
        option(
            "Write each task's consensus, or all of the JSON (.json).",
            "--out",
            "--tasks",
            "-o",
            metavar="FILE",
        ),
    ] = None,
    gold: known.File = None,
    gold_column: known.Column = None,
    level: options.Level = 0.95,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Rate voters over many small tasks, and find each task's order."""
    outputs.check([*inputs.files(files), *filter(None, [gold])], out=out, voters=voters)
    n_items = reading.pop("n_items", None)
    reading |= {"column": ranking} if ranking else {}
    with terminal.progress("Fitting") as advance:
        (rows, notes, nouns), unlisted = inputs.read_tasks(files, task, reading)
        answers = known.read(gold, gold_column, {**reading, "task": task})
        found = rx.fit_panel(
            rows,
            task="task",
            voter="voter",
            ranking="ranking",
            n_items=n_items,
            unlisted=unlisted,
            level=level,
            seed=seed,
            gold=answers,
            progress=advance,
        )
    found = replace(found, _nouns=nouns)
    table = present.with_firsts(found.tasks, rows.drop("weight", strict=False)).drop("n_rankings")
    result = outputs.Result.of(found._findings(), table, notes + known.note_lines(answers))
    result.deliver(as_json, out, {voters: lambda path: io.write_table(found.voters, path)})

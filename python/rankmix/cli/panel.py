"""``rankmix panel``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

import rankmix as rx
from rankmix import io
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option
from rankmix.errors import for_shell

NOT_FOR_GOLD = {"voter", "weight", "survey_weight", "traits", "features", "items", "n_items"}

EXAMPLES = options.examples(
    "rankmix panel judgements.jsonl --task prompt --voter judge --ranking answers",
    "rankmix panel labels.csv --voters workers.csv --out orders.csv",
)

Gold = Annotated[
    Path | None,
    option("Answers known to be right, with the same tasks and labels.", metavar="FILE"),
]
GoldColumn = Annotated[
    str | None, option("The gold's column of lists, or of each task's best item.", metavar="NAME")
]
Level = Annotated[float, option("The coverage of the intervals.", metavar="X")]
Voters = Annotated[Path | None, option("Write each voter's rating.", metavar="FILE")]


def read_gold(path: Path | None, column: str | None, reading: dict[str, Any]) -> rx.Rankings | None:
    """Read known answers, from their `column`, or else laid out as the data is but for voters."""
    if path is None:
        if column is not None:
            raise typer.BadParameter("--gold-column is for the gold; add --gold FILE")
        return None
    shared = {name: value for name, value in reading.items() if name not in NOT_FOR_GOLD}
    if column is not None:
        shared = {"layout": "lists", "column": column, "task": reading.get("task")}
    try:
        return rx.read(path, **shared)
    except rx.RankmixError as error:
        raise rx.RankmixError(
            error.message + " (the gold is read with the data's flags, unless --gold-column names "
            "its column of answers)"
        ) from None


def gold_lines(gold: rx.Rankings | None) -> list[str]:
    """Return the lines that say how the gold was read, to follow those on the data."""
    return [] if gold is None else [f"  Gold: {for_shell(note)}" for note in gold.notes]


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
    voters: Voters = None,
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
    gold: Gold = None,
    gold_column: GoldColumn = None,
    level: Level = 0.95,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Rate voters over many small tasks, and find each task's order."""
    outputs.check([*inputs.files(files), *filter(None, [gold])], out=out, voters=voters)
    n_items = reading.pop("n_items", None)
    reading |= {"column": ranking} if ranking else {}
    notes: list[str] = []
    with terminal.progress("Fitting") as advance:
        rows, unlisted = inputs.read_tasks(files, task, reading, notes)
        known = read_gold(gold, gold_column, {**reading, "task": task})
        found = rx.fit_panel(
            rows,
            task="task",
            voter="voter",
            ranking="ranking",
            n_items=n_items,
            unlisted=unlisted,
            level=level,
            seed=seed,
            gold=known,
            progress=advance,
        )
    result = outputs.Result.of(found._findings(), found.tasks, notes + gold_lines(known))
    outputs.write_all({out: result.write, voters: lambda path: io.write_table(found.voters, path)})
    result.show(as_json)
    outputs.announce(out, voters)

"""``rankmix tournament``, ``rankmix next`` and ``rankmix design``."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

import rankmix as rx
from rankmix import io
from rankmix.cli import inputs, options, outputs, terminal
from rankmix.cli.options import option
from rankmix.cli.program import Program
from rankmix.errors import some
from rankmix.io import words
from rankmix.io.contents import Contents
from rankmix.io.options import ReadOptions

ITEMS = "A text file with an item a line, or a table with a column 'item'."
ItemsFile = Annotated[Path, typer.Argument(metavar="ITEMS", help=ITEMS)]
Goal = Annotated[str, option("best, order, or a number K for the top K.", metavar="WHAT")]
Level = Annotated[float, option("How sure the answer must be.", metavar="X")]
Margin = Annotated[float, option("A gap, in log-odds, too small to matter.", metavar="X")]
Judges = Annotated[
    list[str] | None,
    option("The judges: their number, their names, or a file of them.", metavar="N|A,B|FILE"),
]
Form = Annotated[
    Path | None, option("Write it to a file, not the screen.", "--out", "-o", metavar="FILE")
]
TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl")


def tournament(
    items: ItemsFile,
    *,
    judge: Annotated[
        str,
        option(
            "A program. It gets two items as its last arguments, and prints the better, or tie.",
            metavar="COMMAND",
        ),
    ],
    stdin: Annotated[
        bool, option('Send the items on standard input, as {"a": ..., "b": ...}.', "--stdin")
    ] = False,
    goal: Goal = "best",
    budget: Annotated[int | None, option("The most verdicts in all.", metavar="N")] = None,
    journal: Annotated[
        Path | None, option("Keep each verdict here, and go on from those in it.", metavar="FILE")
    ] = None,
    workers: Annotated[int, option("How many calls run at once.", metavar="N")] = 1,
    timeout: Annotated[
        float | None, option("The most seconds for one call.", metavar="X", min=0, max=1e6)
    ] = None,
    level: Level = 0.95,
    margin: Margin = 0.2,
    out: options.Out = None,
    report: options.Report = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Rank items by asking a program about pairs, until the answer is known."""
    outputs.check([items], journal=journal, out=out, report=report)
    labels = _listed(items, "item")["item"].to_list()
    aim: dict[str, Any] = {"goal": _goal(goal), "level": level, "margin": margin, "seed": seed}
    aim |= {"budget": budget, "workers": workers, "journal": journal}
    with terminal.progress("Asking") as advance:
        program = Program(judge, labels, stdin, timeout)
        found = rx.tournament(labels, program, progress=advance, **aim)
    result = outputs.Result.of(
        found._findings(), found.ratings.items, data=inputs.facts(found.data)
    )
    # The verdicts were paid for, so they are shown even if a file is then refused.
    result.show(as_json)
    outputs.write_all({out: result.write, report: found.ratings.report})
    outputs.announce(out, report)


@options.reads
def next_round(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE...]", help="The votes so far; none at the start."),
    ] = None,
    *,
    count: Annotated[
        int | None, option("How many pairs. By default, one an item.", "--count", "-n", metavar="N")
    ] = None,
    items: Annotated[
        list[str] | None, option(f"All that compete, or their file. {ITEMS}", metavar="A,B|FILE")
    ] = None,
    voters: Judges = None,
    goal: Goal = "order",
    level: Level = 0.95,
    margin: Margin = 0.2,
    out: Form = None,
    label_studio: Annotated[
        bool, option("Write tasks for Label Studio, as JSON.", "--label-studio")
    ] = False,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Say how settled the answer is, and choose the next pairs for people to judge."""
    paths = inputs.files(files or [])
    outputs.check([*paths, *(items or []), *(voters or [])], out=out)
    data, table = inputs.read(paths, reading) if paths else None, _given(items, "item")
    aim: dict[str, Any] = {"goal": _goal(goal), "level": level, "margin": margin, "seed": seed}
    aim["items"] = None if table is None else table["item"].to_list()
    with terminal.progress("Choosing"):
        found = rx.standing(data, **aim)
        size = len(aim["items"] or getattr(data, "items", ())) if count is None else count
        people = _people(voters, table) if voters else {}
        pairs = rx.next_pairs(data, size, **people, **aim)

    def write(path: Path) -> None:
        if label_studio:
            path.write_text(json.dumps(_tasks(pairs, table), indent=1) + "\n", encoding="utf-8")
        else:
            io.write_table(pairs.with_columns(winner=pl.lit(None, pl.String)), path)

    notes, facts = ([], None) if data is None else (inputs.note_lines(data), inputs.facts(data))
    result = outputs.Result.of(found._findings(), pairs, notes, pairs=pairs, data=facts)
    outputs.write_all({out: write})
    if out or as_json:
        result.show(as_json)
    else:
        outputs.print_file(write)
        terminal.tell("So far:", " ".join(result.text().partition("\n\n")[0].split("\n")), "bold")
    outputs.announce(out)


def design(
    items: ItemsFile,
    *,
    size: Annotated[int, option("The items shown together.", metavar="N")],
    rows: Annotated[int, option("The screens or packages for each voter.", metavar="N")] = 1,
    voters: Judges = None,
    out: Form = None,
    seed: options.Seed = 0,
) -> None:
    """Plan who sees which items together: for MaxDiff, tricot or peer grading."""
    outputs.check([items, *(voters or [])], out=out)
    table = _listed(items, "item")
    with terminal.progress("Planning"):
        people = _people(voters, table)
        plan = rx.design(table["item"].to_list(), size=size, rows=rows, seed=seed, **people)
    form = plan.with_columns(rank=pl.lit(None, pl.String))
    outputs.write_all({out: lambda path: io.write_table(form, path)})
    if out is None:
        outputs.print_file(lambda path: io.write_table(form, path))
    terminal.tell("Balance:", _balance(plan, table.height), "bold")
    outputs.announce(out)


def _balance(plan: pl.DataFrame, n: int) -> str:
    def times(counts: pl.DataFrame, cases: int) -> str:
        low, high = counts["len"].min() if len(counts) == cases else 0, counts["len"].max()
        return f"{low!s}" if low == high else f"{low!s} to {high!s}"

    pairs = plan.join(plan, on=["voter", "row"]).filter(pl.col("item") < pl.col("item_right"))
    slots = n * plan["position"].n_unique()
    return (
        f"each item is shown {times(plan.group_by('item').len(), n)} times, "
        f"{times(plan.group_by('item', 'position').len(), slots)} in each position, and "
        f"{times(pairs.group_by('item', 'item_right').len(), n * (n - 1) // 2)} with each other."
    )


def _goal(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


def _listed(path: Path, role: str) -> pl.DataFrame:
    """Read a file of items or of voters, as a table with a column named for that `role`."""
    if path.suffix.lower() not in TABLES:
        lines = Contents(path, ReadOptions(format="csv")).data.decode().splitlines()
        return pl.DataFrame({role: list(filter(None, map(str.strip, lines)))}, {role: pl.String})
    table = io.read_table(path, header=1).filter(pl.any_horizontal(pl.all().is_not_null()))
    named = [name for name in table.columns if name.lower() == role]
    named = named or [name for name in table.columns if words.role(name) == role]
    if len(named) != 1:
        raise rx.RankmixError(
            f"{path} has the columns {some(table.columns)}; head one of them {role!r}, or give a "
            ".txt file with one a line"
        )
    return table.rename({named[0]: role})


def _given(values: list[str] | None, role: str) -> pl.DataFrame | None:
    """Read a flag that holds names, or one file of them."""
    if not values:
        return None
    names = options.split(values)
    is_file = len(values) == 1 and (path := Path(values[0])).suffix.lower() in (*TABLES, ".txt")
    if is_file or (len(names) == 1 and (path := Path(values[0])).is_file()):
        return _listed(path.expanduser(), role)
    return pl.DataFrame({role: names})


def _people(voters: list[str] | None, items: pl.DataFrame | None) -> dict[str, Any]:
    """Return the judges and the items' authors. With no judges named, the authors judge."""
    found: dict[str, Any] = {}
    if items is not None and (own := [c for c in items.columns if c.lower() == "author"]):
        authors = items[own[0]].cast(pl.String).fill_null("").str.split(";")
        names = [[name.strip() for name in cell if name.strip()] for cell in authors.to_list()]
        found["authors"] = dict(zip(items["item"], names, strict=True))
        found["voters"] = list(dict.fromkeys(name for cell in names for name in cell))
    if voters and len(voters) == 1 and voters[0].isdecimal():
        found["voters"] = int(voters[0])
    elif (named := _given(voters, "voter")) is not None:
        found["voters"] = named["voter"].to_list()
    if not found:
        raise typer.BadParameter("give --voters, or a table of items with a column 'author'")
    return found


def _tasks(pairs: pl.DataFrame, items: pl.DataFrame | None) -> list[dict[str, Any]]:
    """Give each side its name, and the other facts of its item. Authors stay hidden."""
    tasks = pairs.select(pl.all().cast(pl.String))
    if items is not None:
        shown = [name for name in items.columns if name.lower() not in ("author", "name")]
        facts = items.select(pl.col(shown).cast(pl.String))
        for side in "ab":
            own = facts.rename({name: f"{name}_{side}" for name in shown})
            tasks = tasks.join(own, left_on=side, right_on=f"item_{side}", maintain_order="left")
    return [{"data": task} for task in tasks.rename({"a": "name_a", "b": "name_b"}).to_dicts()]


COMMANDS: dict[str, tuple[Callable[..., None], str]] = {
    "tournament": (
        tournament,
        options.examples(
            "rankmix tournament prompts.txt --judge 'python judge.py' --journal verdicts.csv",
            "rankmix tournament essays.txt --judge ./judge --goal order --budget 2000 --workers 8",
        ),
    ),
    "next": (
        next_round,
        options.examples(
            "rankmix next --items essays.txt -n 60 --voters Ann,Bo,Cy --out round-1.csv",
            "rankmix next round-*.csv -n 60 --voters Ann,Bo,Cy --out round-2.csv",
            "rankmix next export.json --items answers.csv --label-studio --out tasks.json",
        ),
    ),
    "design": (
        design,
        options.examples(
            "rankmix design features.txt --size 4 --rows 12 --voters 300 --out maxdiff.csv",
            "rankmix design varieties.txt --size 3 --voters farmers.txt --out tricot.csv",
            "rankmix design essays-with-authors.csv --size 5 --out peers.csv",
        ),
    ),
}

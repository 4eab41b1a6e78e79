"""The options that several commands share."""

from __future__ import annotations

import csv
import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

import rankmix as rx
from rankmix.data.roles import ROLES

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...", help="The data, - for standard input, or a file for each voter's list."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Fixes everything that is random.")]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out",
        "-o",
        metavar="FILE",
        help="Write the main table (.csv, .tsv, .parquet, .jsonl), or all of the JSON (.json).",
    ),
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a report, as one HTML page.")
]
Title = Annotated[str | None, typer.Option(metavar="TEXT", help="The report's title.")]
Voters = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a row for each voter.")]
Level = Annotated[float, typer.Option(metavar="X", help="The coverage of the intervals.")]
Stream = Annotated[
    bool | None,
    typer.Option(
        "--stream/--no-stream",
        help="Read Parquet in batches, not all at once. The default is to stream large files.",
    ),
]
BreakTies = Annotated[
    bool, typer.Option("--break-ties", help="Order ties at random, for models that take none.")
]
KeepUntouched = Annotated[
    bool, typer.Option("--keep-untouched", help="Count lists that seem to be left as shown.")
]
Threads = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=1024, help="Use at most N threads.")
]


class Flag(NamedTuple):
    """A keyword of `rankmix.read`, as a flag."""

    kind: Any
    metavar: str | None
    help: str


READING_HEADING = "Reading the file (found from the file itself, unless given)"
READING = {
    "layout": Flag(str, "NAME", "lists (in a cell), ranks or places (a column each), or long."),
    "question": Flag(str, "NAME", "Which ranking question of a survey: its name or number."),
    "column": Flag(str, "NAME", "The column of lists."),
    "columns": Flag(list[str], "A,B", "The columns of ranks or places."),
    **{
        name: Flag(list[str], "A,B", role.help) if role.is_plural else Flag(str, "NAME", role.help)
        for name, role in ROLES.items()
    },
    "dates": Flag(str, "ORDER", "How a date such as 10/8/2009 is written: dmy or mdy."),
    "unlisted": Flag(str, "HOW", "An item left out is: below (the default), or unseen."),
    "items": Flag(list[str], "A,B", "All the items, if some may never be listed."),
    "n_items": Flag(int, "N", "How many items there are, if the rest have no names."),
    "best": Flag(
        str,
        "END",
        "Which end of the numbers is best: low or high. With --shown, the column of the best.",
    ),
    "item": Flag(str, "NAME", "In the long layout, the column of items."),
    "rank": Flag(str, "NAME", "In the long layout, the column of ranks."),
    "score": Flag(str, "NAME", "In the long layout, the column of scores."),
    "a": Flag(str, "NAME", "In contests, the column of the item shown first or playing at home."),
    "b": Flag(str, "NAME", "In contests, the column of the other item."),
    "winner": Flag(str, "NAME", "In contests, the column of the winner: a label, a side or a tie."),
    "tie": Flag(str, "WORD", "The verdict for a tie. Of two other numbers, the lower is for --a."),
    "scores": Flag(list[str], "A,B", "The columns of scores, one for each item shown."),
    "counts": Flag(list[str], "A,B,C", "The columns that count each side's wins, and the ties."),
    "shown": Flag(list[str], "A,B,C", "The columns of the items shown, in that order."),
    "ranks": Flag(list[str], "A,B,C", "The columns of ranks, one for each item shown."),
    "worst": Flag(str, "NAME", "With --shown, the column of the worst."),
    "judges": Flag(
        list[str], "A,B", "In contests, the columns that each hold one judge's verdicts."
    ),
    "local": Flag(
        list[str], "A,B,C", "The columns that compare each item shown with the local one."
    ),
    "format": Flag(str, "NAME", "The kind of file, if its name and content do not say."),
    "sheet": Flag(str, "NAME", "A workbook's sheet: its name or number."),
    "separator": Flag(str, "CHAR", "What separates the cells."),
    "list_separator": Flag(str, "TEXT", "What separates the items in a cell."),
    "encoding": Flag(str, "NAME", "The text encoding."),
    "header": Flag(int, "N", "How many rows of headings there are; 0 for none."),
    "transpose": Flag(bool, None, "Each voter is a column, not a row."),
    "missing": Flag(list[str], "A,B", "Words that mean an empty cell."),
    "skipped": Flag(str, "HOW", "A skipped rank: close (the default), stop, stop-at-two or error."),
    "overvotes": Flag(
        str, "HOW", "Items that share a rank: tie (the default), skip, stop or error."
    ),
    "repeats": Flag(str, "HOW", "An item ranked twice: first (the default) or error."),
    "write_ins": Flag(str, "HOW", "Write-ins: keep (the default), merge, drop or error."),
    "skip_odd_rows": Flag(
        bool, None, "Leave out up to 20 rows that cannot be read, and count them."
    ),
    "merge_spellings": Flag(bool, None, "Merge labels that differ in case, spaces or accents."),
}


class Command(TyperCommand):
    """A command whose help lists the many reading options apart from its own."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the two lists."""
        records = {
            parameter.name: parameter.get_help_record(ctx) for parameter in self.get_params(ctx)
        }
        for heading, is_reading in (("Options", False), (READING_HEADING, True)):
            rows = [row for name, row in records.items() if row and (name in READING) == is_reading]
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows, col_max=22)


def option(help: str, *names: str, **settings: Any) -> Any:
    """Declare an option, with its help first."""
    return typer.Option(*names, help=help, **settings)


def examples(*commands: str, heading: str = "Examples") -> str:
    """Return a list for the end of a help page. The backspace asks typer to keep its lines."""
    return "\n  ".join([f"\b\n{heading}:", *commands])


def split(values: list[str]) -> list[str]:
    """Flatten a flag that may be repeated, or hold several values as a line of CSV does."""
    rows = csv.reader((value.replace("\n", " ") for value in values), skipinitialspace=True)
    return [cell for row in rows for cell in row]


def numbers(values: list[str], flag: str) -> list[float]:
    """Read a flag that holds several numbers."""
    try:
        return [float(value) for value in split(values)]
    except ValueError:
        raise typer.BadParameter("give numbers, with commas between", param_hint=flag) from None


def named_features(values: list[str]) -> dict[str, Any]:
    """Read ``length=chars_a,chars_b``, in which a number is a constant, or plain column names."""
    features: dict[str, Any] = {}
    for value in values:
        name, is_named, rest = value.partition("=")
        columns = [float(c) if re.fullmatch(r"-?\d+(\.\d+)?", c) else c for c in split([rest])]
        named = {name: tuple(columns) if len(columns) > 1 else rest}
        features |= named if is_named else {column: column for column in split([value])}
    return features


def _value(name: str, given: Any) -> Any:
    if name == "features":
        return named_features(given)
    values = split(given) if isinstance(given, list) else given
    return "".join(values) if name in ("task", "scores") and len(values) < 2 else values


def reads(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command ``--threads`` and the flags of `READING`, and pass those set as `reading`.

    A flag that the command declares itself is left to it.
    """
    own = inspect.signature(command, eval_str=True).parameters
    flags = {name: flag for name, flag in READING.items() if name not in own}

    @functools.wraps(command)
    def run(*, threads: int | None, **arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in flags}
        reading = {
            name: _value(name, value)
            for name, value in given.items()
            if value is not None and value != []
        }
        rx.set_threads(threads)
        command(**arguments, reading=reading)

    shared: dict[str, Any] = {"threads": Threads}
    for name, flag in flags.items():
        declared = typer.Option(metavar=flag.metavar, help=flag.help, show_default=False)
        shared[name] = Annotated[flag.kind | None, declared]
    parameters = [parameter for name, parameter in own.items() if name != "reading"] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in shared.items()
    ]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run

"""Writing to the terminal: styled for a person, plain in a pipe, and labels always as typed."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import polars as pl
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.text import Text

from rankmix._base.text import visible
from rankmix.present.tables import aligned, frame_lines

#: A terminal shows this many rows of a table. A pipe gets them all.
SCREEN_ROWS = 40
#: The words that open a line of a summary, such as "Evidence:".
LEAD = re.compile(r"^[A-Z][a-z]+(,? [a-z]+){0,3}:")

Callback = Callable[[int, int | None], None]


def show(text: str) -> None:
    """Print to standard output. A terminal gets bold leads and lines wrapped between words."""
    lines = list(map(visible, text.split("\n")))
    if not sys.stdout.isatty():
        print("\n".join(lines))
        return
    console = Console()
    for line in lines:
        indent = 2 * line.startswith("  ")
        styled = Text(line[indent:])
        if not indent:
            styled.highlight_regex(LEAD, "bold")
        for part in styled.wrap(console, max(console.width - indent, 20)):
            part.rstrip()
            console.print(Text(" " * indent) + part, soft_wrap=True)


def tell(lead: str, message: str, style: str) -> None:
    """Print a message to standard error, on one line unless a terminal wraps it."""
    text = Text.assemble((lead, style), " ", visible(message))
    Console(stderr=True).print(text, soft_wrap=not sys.stderr.isatty())


def table(columns: Mapping[str, Sequence[str]], words: Collection[str] = ()) -> str:
    """Align columns of text under their headings: `words` to the left, figures to the right."""
    return "\n".join(aligned(columns, words))


def frame(rows: pl.DataFrame, decimals: int = 3) -> str:
    """Align a frame. A terminal gets a screenful."""
    shown = rows.head(SCREEN_ROWS) if sys.stdout.isatty() else rows
    lines = frame_lines(shown, decimals)
    if rest := rows.height - shown.height:
        lines.append(f"  ... and {rest:,} more; --out writes all")
    return "\n".join(lines)


@contextmanager
def progress(what: str) -> Iterator[Callback]:
    """Show a bar on a terminal's standard error. It pulses until the callback gives a total."""
    columns = (SpinnerColumn(), TextColumn(what, markup=False), BarColumn())
    bar = Progress(
        *columns,
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(what, total=None)

    def advance(done: int, total: int | None) -> None:
        bar.update(task, completed=done, total=total)

    if sys.stderr.isatty():
        with bar:
            yield advance
    else:
        yield advance

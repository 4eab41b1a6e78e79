"""Writing to the terminal: styled for a person, plain in a pipe, and labels always as typed."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import polars as pl
from rich.cells import cell_len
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

from rankmix._base.text import cell, visible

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
    padded = []
    for name, cells in columns.items():
        texts = [name, *cells]
        width = max(map(cell_len, texts))
        gaps = (" " * (width - cell_len(text)) for text in texts)
        pairs = zip(texts, gaps, strict=True)
        padded.append([text + gap if name in words else gap + text for text, gap in pairs])
    return "\n".join(("  " + "  ".join(row)).rstrip() for row in zip(*padded, strict=True))


def frame(rows: pl.DataFrame, decimals: int = 3) -> str:
    """Align a frame. A terminal gets a screenful."""
    shown = rows.head(SCREEN_ROWS) if sys.stdout.isatty() else rows
    columns = {visible(column.name): _cells(column, decimals) for column in shown}
    words = [visible(column.name) for column in shown if not column.dtype.is_numeric()]
    rest = rows.height - shown.height
    return table(columns, words) + f"\n  ... and {rest:,} more; --out writes all" * (rest > 0)


def _cells(column: pl.Series, decimals: int) -> list[str]:
    """Write a column, with the same number of decimals all the way down."""
    values = column.to_list()
    if not column.dtype.is_float():
        return list(map(cell, values))
    finite = column.filter(column.is_finite())
    if len(finite) and not 0.01 <= finite.abs().sort()[-1] < 1e15:
        return list(map(cell, values))
    decimals = 0 if (finite == finite.round()).all() else decimals
    return ["" if value is None else f"{value:z,.{decimals}f}" for value in values]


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

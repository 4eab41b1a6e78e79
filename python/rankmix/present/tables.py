"""Tables as aligned lines of text."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from rankmix._base.text import cell, visible


def aligned(columns: Mapping[str, Sequence[str]], words: Collection[str] = ()) -> list[str]:
    """Align columns of text under their headings: `words` to the left, figures to the right."""
    from rich.cells import cell_len

    padded = []
    for name, texts in columns.items():
        texts = [name, *texts]
        width = max(map(cell_len, texts))
        gaps = (" " * (width - cell_len(text)) for text in texts)
        pairs = zip(texts, gaps, strict=True)
        padded.append([text + gap if name in words else gap + text for text, gap in pairs])
    return [("  " + "  ".join(row)).rstrip() for row in zip(*padded, strict=True)]


def frame_lines(rows: pl.DataFrame, decimals: int = 3) -> list[str]:
    """Align a frame."""
    columns = {visible(column.name): cells(column, decimals) for column in rows}
    return aligned(
        columns, [visible(column.name) for column in rows if not column.dtype.is_numeric()]
    )


def cells(column: pl.Series, decimals: int) -> list[str]:
    """Write a column, with the same number of decimals all the way down."""
    values = column.to_list()
    if not column.dtype.is_float():
        return list(map(cell, values))
    finite = column.filter(column.is_finite())
    if len(finite) and not 0.01 <= finite.abs().sort()[-1] < 1e15:
        return list(map(cell, values))
    decimals = 0 if (finite == finite.round()).all() else decimals
    return ["" if value is None else f"{value:z,.{decimals}f}" for value in values]

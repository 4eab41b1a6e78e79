"""Orders with the intervals of their places."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankmix._base.types import Label
from rankmix.plot import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw(
    orders: Mapping[str, pl.DataFrame], items: Sequence[Label], ax: Axes | None = None
) -> Axes:
    """Draw a row for each of `items`, with its place and its interval in each named order."""
    ax = canvas.axes(ax, canvas.height_for(len(items)))
    from matplotlib.ticker import MaxNLocator

    styles = zip(cycle(canvas.COLOURS), cycle("osD^v"))
    for index, (name, table) in enumerate(orders.items()):
        ends = {item: rest for item, *rest in table.select("item", pl.col("^place.*$")).rows()}
        place, low, high = np.array([ends[item] for item in items]).T
        rows = np.arange(len(items)) + 0.6 * ((index + 0.5) / len(orders) - 0.5)
        colour, marker = next(styles)
        ax.hlines(rows, low, high, colour, lw=2)
        ax.plot(place, rows, marker, color=colour, ms=5, label=name)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    _label(ax, items, "Place (1 is best)")
    if len(orders) > 1:
        size = canvas.FONT_POINTS
        ax.legend(frameon=False, fontsize=size, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    return ax


def scores(items: Sequence[Label], values: pl.Series, label: str, ax: Axes) -> None:
    """Draw a row for each of `items`, with a score that has no interval."""
    ax = canvas.axes(ax, canvas.height_for(len(items)))
    ax.plot(values, np.arange(len(items)), "o", color=canvas.BLUE, ms=5)
    _label(ax, items, label)


def _label(ax: Axes, items: Sequence[Label], label: str) -> None:
    ax.set_ylim(len(items) - 0.5, -0.5)
    canvas.name_ticks(ax, "y", items)
    ax.grid(axis="y", color=canvas.GREY, lw=0.5)
    ax.set_axisbelow(True)
    ax.set_xlabel(label)

"""What the plots share: colours, new axes, and users' labels as plain text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

from rankmix._base import extras
from rankmix._base.text import shortened
from rankmix.errors import RankmixError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.text import Text
    from matplotlib.ticker import Formatter

#: Okabe and Ito's palette, whose colours differ under each common kind of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7"
INK, GREY = "#1f2933", "#c9d1d9"
#: For several groups in one plot, in turn.
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, INK)

FONT_POINTS = 9
LETTER_INCHES = 0.075
ROW_INCHES = 0.24
WIDTH_INCHES = 7.5
#: How many leading items a plot shows by default.
TOP = 30


def height_for(rows: int) -> float:
    """Return the inches that give each of `rows` labels a line, up to a long page."""
    return min(1.7 + ROW_INCHES * max(rows, 4), 60.0)


def axes(ax: Axes | None, height: float) -> Axes:
    """Return the user's axes, or those of a new pyplot figure."""
    extras.require("plot", "matplotlib")
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(WIDTH_INCHES, height), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise RankmixError(f"ax is a {type(ax).__name__}; give one matplotlib Axes")
    ax.tick_params(labelsize=FONT_POINTS)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def lay_out(ax: Axes) -> None:
    """Fit a finished plot to its figure, once: a figure with an engine of its own is drawn twice.

    Matplotlib measures each name on an axis six times, so only those that set a margin take part.
    """
    from matplotlib.layout_engine import ConstrainedLayoutEngine
    from matplotlib.textpath import text_to_path
    from matplotlib.ticker import FixedLocator

    def width(label: Text) -> float:
        font = label.get_fontproperties()
        return text_to_path.get_text_width_height_descent(label.get_text(), font, False)[0]

    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(axis.get_major_locator(), FixedLocator):
            for label in sorted(axis.get_majorticklabels()[1:-1], key=width)[:-1]:
                label.set_in_layout(False)
    ConstrainedLayoutEngine().execute(cast("Figure", ax.figure))


def as_percent() -> Formatter:
    """Return a tick formatter that writes 0.25 as 25%."""
    from matplotlib.ticker import FuncFormatter

    return FuncFormatter(lambda share, _: f"{100 * share:z.3g}%")


def inches(ax: Axes) -> tuple[float, float]:
    """Return the width and height of the axes, before any layout has made room for labels."""
    box, dpi = ax.get_window_extent(), ax.figure.dpi
    return box.width / dpi, box.height / dpi


def width_left(ax: Axes) -> float:
    """Estimate the width in inches that the rows' labels will leave."""
    letters = max((len(label.get_text()) for label in ax.get_yticklabels()), default=0)
    return max(1.05 * inches(ax)[0] - LETTER_INCHES * letters, 0.5)


def title(ax: Axes, name: str, shown: int, total: int) -> None:
    """Name a plot, and say if it shows only the leading items."""
    ax.set_title(
        f"{name}: top {shown:,} of {total:,}" if shown < total else name, loc="left", size=11
    )


def legend(ax: Axes, lines: list[Line2D], names: list[str], **place: Any) -> None:
    """Name lines by plain text, whatever marks of mathematics a name holds."""
    drawn = ax.legend(lines, ["."] * len(names), fontsize=FONT_POINTS, frameon=False, **place)
    for text, name in zip(drawn.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False, usetex=False)


def name_ticks(ax: Axes, side: Literal["x", "y"], labels: Sequence[object]) -> None:
    """Label rows or columns, leaving out as many as would overlap. ``$`` starts no formula."""
    width, height = inches(ax)
    needs = (
        1.35 * FONT_POINTS / 72 if side == "y" else (len(str(len(labels))) + 1.5) * LETTER_INCHES
    )
    room = 0.95 * height if side == "y" else width_left(ax)
    step = max(math.ceil(len(labels) * needs / room), 1)
    letters = min(max(round(7 * width), 20), 48)
    shown = [shortened(label, letters) for label in labels[::step]]
    axis = ax.yaxis if side == "y" else ax.xaxis
    axis.set_ticks(range(0, len(labels), step), shown, parse_math=False, usetex=False)
    ax.tick_params(side, length=0, tick1On=False)

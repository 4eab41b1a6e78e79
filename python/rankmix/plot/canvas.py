"""What the plots share: colours, new axes, and users' labels as plain text."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from rankmix._base import extras
from rankmix._base.text import shortened
from rankmix.errors import RankmixError

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.backend_bases import RendererBase
    from matplotlib.figure import Figure
    from matplotlib.gridspec import SubplotSpec
    from matplotlib.lines import Line2D
    from matplotlib.text import Text
    from matplotlib.ticker import Formatter
    from matplotlib.transforms import Bbox

#: Okabe and Ito's palette, whose colours differ under each common kind of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7"
INK, GREY = "#1f2933", "#c9d1d9"
#: For several groups in one plot, in turn.
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, INK)

FONT_POINTS = 9
LETTER_INCHES = 0.075
MARGIN_INCHES = 0.06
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


def by_width(ax: Axes, step: Callable[..., Iterable[Artist] | None], *args: Any) -> None:
    """Take ``step(ax, *args)``, which suits the plot to its width and returns any artists it adds.

    `resize` takes it again.
    """
    vars(ax).setdefault("_by_width", []).append((step, args, step(ax, *args) or ()))


def resize(ax: Axes, width: float) -> None:
    """Give a finished plot another width in inches, which is far quicker than drawing it anew."""
    figure = cast("Figure", ax.figure)
    figure.set_figwidth(width)
    ax.set_position(cast("SubplotSpec", ax.get_subplotspec()).get_position(figure))
    for step, args, added in vars(ax).pop("_by_width", []):
        for artist in added:
            artist.remove()
        by_width(ax, step, *args)


def lay_out(ax: Axes, renderer: RendererBase) -> None:
    """Fit a finished plot to its figure, with far less measuring than a layout engine does."""
    figure = cast("Figure", ax.figure)
    every, legend = (ax.xaxis, ax.yaxis), ax.get_legend()
    if legend and legend.get_bbox_to_anchor() is ax.bbox:
        legend.set_in_layout(False)
    for axis in every:
        _measure_less(axis, renderer)
    pads = MARGIN_INCHES * figure.dpi * np.array([1, 1, -1, -1])
    for _ in range(2):
        ticks = [list(axis.get_majorticklocs()) for axis in every]
        whole = cast("Bbox", ax.get_tightbbox(renderer, for_layout_only=True))
        edges = figure.bbox.extents + pads + ax.bbox.extents - whole.extents
        left, bottom, right, top = edges / np.tile(figure.bbox.size, 2)
        if left < right and bottom < top:
            ax.set_position((left, bottom, right - left, top - bottom))
        # The margins hold at the new size, unless the ticks change or a legend reaches further.
        is_beside = legend and legend.get_in_layout()
        if not is_beside and ticks == [list(axis.get_majorticklocs()) for axis in every]:
            break


def _measure_less(axis: Axis, renderer: RendererBase) -> None:
    """Leave out of the layout an empty label, and all the names but those that set a margin."""
    from matplotlib.ticker import FixedLocator

    def width(name: Text) -> float:
        font = name.get_fontproperties().copy()
        return renderer.get_text_width_height_descent(name.get_text(), font, False)[0]

    if not axis.get_label_text():
        axis.set_label_coords(0, 0)
        axis.label.set_visible(False)
    if isinstance(axis.get_major_locator(), FixedLocator) and (names := axis.get_majorticklabels()):
        outermost = {names[0], names[-1], max(names, key=width)}
        for name in names:
            name.set_in_layout(name in outermost)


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
    ax.tick_params(side, length=0, tick1On=False)
    by_width(ax, _name_ticks, side, labels)


def _name_ticks(ax: Axes, side: Literal["x", "y"], labels: Sequence[object]) -> None:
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

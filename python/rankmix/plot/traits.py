"""Groups of voters side by side."""

from __future__ import annotations

from itertools import product
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix._base import checks
from rankmix._base.text import number, shortened
from rankmix.analysis.groups.compare import GroupComparison
from rankmix.errors import RankmixError
from rankmix.plot import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Each colour is used with each marker.
STYLES = list(product("os", canvas.COLOURS))
TOP = 12


def groups(
    comparison: GroupComparison, trait: str | None = None, *, top: int = TOP, ax: Axes | None = None
) -> Axes:
    """Draw how each group of a trait scores each item, with the interval of its difference.

    A grey bar marks everyone's score. A line that misses the bar is a difference beyond chance,
    taken alone.

    Parameters
    ----------
    comparison : GroupComparison
        From `rankmix.compare_groups`.
    trait : str, optional
        By default, the one with the largest effect. Its twelve largest groups are drawn.
    top : int
        With more items than this, those that make most of the difference are drawn.
    ax : matplotlib Axes, optional
    """
    if not isinstance(comparison, GroupComparison):
        raise RankmixError(f"comparison is {comparison!r:.80}; give the result of compare_groups")
    names = comparison.tests.sort("effect", descending=True)["trait"].to_list()
    trait = names[0] if trait is None else checks.choice(trait, "trait", names)
    rows, items = _chosen(comparison, trait, checks.integer(top, "top", 1))
    ax = canvas.axes(ax, height_of(comparison, trait, top))
    # Mean places run the other way, and are n - 1 times as wide as shares.
    has_places, n = "mean_place" in rows.columns, comparison.data.n_items
    start, scale = (n, 1 - n) if has_places else (0, 1)
    reach = abs(scale) * NormalDist().inv_cdf(min((1 + comparison.level) / 2, 1 - 1e-9))
    y = np.arange(len(items))
    overall = start + scale * items["overall"].to_numpy()
    bars = ax.vlines(overall, y - 0.45, y + 0.45, canvas.GREY, linewidth=3)
    handles, labels, parts = [bars], ["everyone"], rows.partition_by("group")
    for index, (group, (marker, colour)) in enumerate(zip(parts, STYLES, strict=False)):
        own = items.join(group, on="item", how="left", maintain_order="left")
        x, error = start + scale * own["win_share"].to_numpy(), own["standard_error"].to_numpy()
        offset = 0.75 * ((index + 0.5) / len(parts) - 0.5)
        ax.hlines(y + offset, x - reach * error, x + reach * error, colour, linewidth=1.2)
        handles += ax.plot(x, y + offset, marker, color=colour, markersize=4.5)  # type: ignore[arg-type]
        labels.append(f"{shortened(group['group'][0], 24)} ({number(group['n'][0])})")
    ax.set_ylim(len(items) - 0.5, -0.5)
    canvas.name_ticks(ax, "y", items["item"].to_list())
    ax.set_yticks(y[1:] - 0.5, minor=True)
    ax.tick_params("y", which="minor", length=0)
    ax.grid(axis="y", which="minor", color=canvas.GREY, linewidth=0.5)
    if has_places:
        ax.invert_xaxis()
    else:
        ax.xaxis.set_major_formatter(canvas.as_percent())
    measure = "Mean place" if has_places else "Comparisons won"
    ax.set_xlabel(f"{measure} (better to the right)", fontsize=canvas.FONT_POINTS)
    canvas.by_width(ax, _name_groups, handles, labels, trait)
    return ax


def _name_groups(ax: Axes, handles: list[Any], labels: list[str], trait: str) -> None:
    legend = ax.legend(
        handles,
        labels,
        title=shortened(trait, 40),
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3 if canvas.inches(ax)[0] > 5 else 2,
        frameon=False,
        fontsize=canvas.FONT_POINTS - 1,
    )
    for text in (legend.get_title(), *legend.get_texts()):
        text.set(parse_math=False, usetex=False)


def height_of(comparison: GroupComparison, trait: str, top: int = TOP) -> float:
    """Return the inches that leave room for each group in each row, and for the legend."""
    rows, items = _chosen(comparison, trait, top)
    count = rows["group"].n_unique()
    return canvas.height_for(round(len(items) * (0.5 + 0.4 * count) + count / 2))


def _chosen(comparison: GroupComparison, trait: str, top: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows of the groups to draw, and the items with their ``overall`` win share."""
    rows = comparison.differences.with_columns(comparison.items["n"]).filter(trait=trait)
    overall = (pl.col("win_share") - pl.col("difference")).median()
    items = rows.group_by("item", maintain_order=True).agg(pl.sum("contribution"), overall=overall)
    items = items.sort("contribution", descending=True, maintain_order=True).head(top)
    sizes = rows.unique("group", maintain_order=True)
    largest = sizes.sort("n", descending=True, maintain_order=True)["group"].head(len(STYLES))
    return (
        rows.filter(pl.col("group").is_in(largest.implode())),
        items.sort("overall", descending=True, nulls_last=True, maintain_order=True),
    )

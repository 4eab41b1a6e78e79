"""How well each model predicts held-out voters."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import polars as pl

from rankmix.errors import RankmixError
from rankmix.plot import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def comparison(table: pl.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each model's cross-validated log-likelihood less the best one's.

    The bars reach one standard error of that difference either side.

    Parameters
    ----------
    table : polars.DataFrame
        From `rankmix.compare`. A model that has no finite difference is listed without a point.
    ax : matplotlib.axes.Axes, optional
    """
    needed = ["model", "cv_log_likelihood", "difference", "difference_error"]
    if not isinstance(table, pl.DataFrame) or not set(needed) <= set(table.columns):
        raise RankmixError("table is not a comparison of models; give the result of rx.compare")
    ranked = table.sort("difference", descending=True, nulls_last=True, maintain_order=True)
    rows = ranked.select(needed).rows()
    ax = canvas.axes(ax, canvas.height_for(len(rows)) + 0.3)
    for row, (_, score, gap, error) in enumerate(rows):
        if gap is not None and math.isfinite(gap):
            colour = canvas.BLUE if row else canvas.VERMILION
            ax.errorbar(gap, row, xerr=error, fmt="o" if row else "D", color=colour, capsize=3)
        else:
            why = "not fitted"
            if score is not None:
                why = "does not compare" if math.isfinite(score) else "rules out a held-out ranking"
            ax.text(0.02, row, why, transform=ax.get_yaxis_transform(), va="center", size=8)
    ax.axvline(0, color=canvas.GREY, lw=1, zorder=0)
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    canvas.name_ticks(ax, "y", [name for name, *_ in rows])
    canvas.by_width(ax, _space_ticks)
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.set_xlabel("Held-out log-likelihood,\nless the best model's")
    ax.set_title("Models, best first", loc="left", size=11)
    return ax


def _space_ticks(ax: Axes) -> None:
    ax.locator_params("x", nbins=max(round(canvas.width_left(ax)), 2))

"""Heat maps with a row for each item or judge."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.text import shortened
from rankmix._base.types import Data, Floats, Label, Mask
from rankmix.analysis.audit.result import Audit
from rankmix.consensus.borda import borda
from rankmix.data.rankings import as_source
from rankmix.errors import RankmixError
from rankmix.fitting.draws import Draws
from rankmix.fitting.fit import Fit
from rankmix.fitting.model import Model
from rankmix.plot import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage
    from matplotlib.text import Text

    from rankmix.data.source import Source

#: Exact rank marginals are a table of every item by every place; past this size, draws are used.
EXACT_ITEMS = 500
DRAWS = 4000
DENSE_ITEMS = 2000
#: The height that names take below a plot, and the letters that fit in it.
NAME_INCHES, NAME_LETTERS = 1.5, 28
SMALLEST_POINTS = 5.5
#: The width of the scale of colours, and of the gap before it.
SCALE_INCHES = 0.12


def consensus(
    fit: Fit[Model] | Model,
    *,
    bootstrap: Draws | None = None,
    top: int | None = canvas.TOP,
    ax: Axes | None = None,
) -> Axes:
    """Draw the consensus, and how often one voter puts each item in each place under the model.

    Parameters
    ----------
    fit : Fit or Model
    bootstrap : Bootstrap, optional
        From ``fit.bootstrap``. Adds the interval for each item's place in the consensus.
    top : int or None
        How many leading items to show. None shows all.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import rankmix as rx
    >>> ax = rx.plot.consensus(rx.Mallows(["tea", "coffee", "milk"], 0.8))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['1. tea', '2. coffee', '3. milk']
    """
    model = fit.model if isinstance(fit, Fit) else fit
    if not isinstance(model, Model):
        raise RankmixError(f"fit is a {type(fit).__name__}; give a model, or the result of its fit")
    order = model.consensus
    shown = _leading(order, top)
    places = min(len(order), 2 * len(shown))
    ax = canvas.axes(ax, canvas.height_for(len(shown)))
    shares, is_exact = _place_shares(model, shown, places)
    _heat_map(ax, shares, shown, "Share of voters", cmap="Blues", vmin=0.0)
    canvas.name_ticks(ax, "x", range(1, places + 1))
    ax.set_xlabel("Place, under the model" if is_exact else f"Place, in {DRAWS:,} model draws")
    canvas.title(ax, "Consensus", len(shown), len(order))
    if bootstrap is not None:
        if isinstance(fit, Fit):
            Draws._require(bootstrap, fit, "bootstrap")
        _intervals(ax, bootstrap, shown)
    else:
        canvas.by_width(ax, _write_shares, shares, shares > 0.6 * shares.max())
    return ax


def pairwise(
    data: Fit[Model] | Data, *, top: int | None = canvas.TOP, ax: Axes | None = None
) -> Axes:
    """Draw the share of voters who put each item before each other, of those who order the two.

    Parameters
    ----------
    data : Fit, Rankings, a scan, or lists
        The items are in the order of a fit's consensus, or else in Borda's.
    top : int or None
        How many leading items to show. None shows all.
    ax : matplotlib.axes.Axes, optional
    """
    source = data.data if isinstance(data, Fit) else as_source(data)
    order = data.model.consensus if isinstance(data, Fit) else borda(source).ordering
    return in_order(source, order, top, ax)


def in_order(source: Source, order: list[Label], top: int | None, ax: Axes | None = None) -> Axes:
    """Draw `pairwise` with the items in any order."""
    shown = _leading(order, top)
    ax = canvas.axes(ax, canvas.height_for(len(shown)) + NAME_INCHES)
    shares = win_shares(source, shown)
    legend = f"Wins of the row's {source._nouns.item}"
    _heat_map(ax, shares, shown, legend, cmap="RdBu", vmin=0, vmax=1)
    canvas.by_width(ax, _name_columns, shown)
    ax.set_xlabel("Rival")
    canvas.title(ax, "Head to head", len(shown), len(order))
    canvas.by_width(ax, _write_shares, shares, np.abs(shares - 0.5) > 0.3)
    return ax


def agreement(
    audit: Audit, *, top: int | None = canvas.TOP, names: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw how often each two judges give the same verdict, with judges who are alike side by side.

    Parameters
    ----------
    audit : Audit
    top : int or None
        How many of the busiest judges to show. None shows all.
    names : bool
        False numbers the judges, and leaves them unnamed.
    ax : matplotlib.axes.Axes, optional
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    if not isinstance(audit, Audit) or audit.pairs.is_empty():
        raise RankmixError("give the result of audit, on judges who share some questions")
    busiest = audit.pairs.group_by("voter", maintain_order=True).agg(pl.col("n_shared").sum())
    voters = _leading(
        busiest.sort(-pl.col("n_shared"), maintain_order=True)["voter"].to_list(), top
    )
    at, shares = (
        {voter: row for row, voter in enumerate(voters)},
        np.full((len(voters),) * 2, np.nan),
    )
    for voter, other, share, _ in audit.pairs.iter_rows():
        if voter in at and other in at:
            shares[at[voter], at[other]] = share
    gaps = 1 - np.nan_to_num(shares, nan=0.5)[np.triu_indices(len(voters), 1)]
    order = (
        leaves_list(linkage(np.maximum(gaps, 0), "average")) if len(gaps) else np.zeros(1, np.int32)
    )
    shares, shown = (
        shares[np.ix_(order, order)],
        [voters[row] if names else "judge" for row in order],
    )
    ax = canvas.axes(ax, canvas.height_for(len(shown)) + NAME_INCHES)
    _heat_map(ax, shares, shown, "Verdicts alike", cmap="Blues", vmin=0, vmax=1)
    canvas.by_width(ax, _name_columns, shown if names else list(range(1, len(shown) + 1)))
    canvas.title(ax, "Agreement", len(shown), busiest.height)
    canvas.by_width(ax, _write_shares, shares, shares > 0.6)
    return ax


def win_counts(data: Source, items: list[Label]) -> Floats:
    """Return the weight of the rows that put each of `items` before each other."""
    code_of = {label: code for code, label in enumerate(data.items)}
    codes = [code_of[item] for item in items]
    is_sparse = data.n_items > DENSE_ITEMS
    wins = data.pairwise(sparse=is_sparse)[np.ix_(codes, codes)]
    counts: Floats = wins.toarray() if is_sparse else wins
    return counts


def win_shares(data: Source, items: list[Label]) -> Floats:
    """Return the share of those who order two items that put the first first, or NaN if none do."""
    counts = win_counts(data, items)
    with np.errstate(invalid="ignore"):
        return counts / (counts + counts.T)


def _leading(order: list[Label], top: int | None) -> list[Label]:
    shown = order if top is None else order[: checks.integer(top, "top", 1)]
    _core.ensure_memory(200.0 * len(shown) ** 2, "a heat map of so many items (lower top=)")
    return shown


def _place_shares(model: Model, items: list[Label], places: int) -> tuple[Floats, bool]:
    """Return the chance of each item in each of the first places, and whether that is exact."""
    is_kendall = getattr(model, "metric", "kendall") == "kendall"
    if hasattr(model, "rank_marginals") and is_kendall and len(model.items) <= EXACT_ITEMS:
        return model.rank_marginals()[: len(items), :places], True
    counts = model.sample(DRAWS, k=places, seed=0)._core.place_counts(places)
    return counts[model._order[: len(items)]] / DRAWS, False


def _heat_map(ax: Axes, shares: Floats, items: list[Label], legend: str, **colours: Any) -> None:
    image = ax.imshow(shares, aspect="auto", interpolation="none", **colours)
    ax.set_facecolor(canvas.GREY)
    ax.spines[:].set_visible(False)
    ax.grid(visible=False)
    canvas.name_ticks(ax, "y", [f"{place}. {item}" for place, item in enumerate(items, 1)])
    _scale(ax, image, legend)


def _scale(ax: Axes, image: AxesImage, legend: str) -> None:
    """Say what the colours mean. A colorbar, being axes of its own, takes as long as the plot."""
    from matplotlib import transforms
    from matplotlib.image import BboxImage
    from matplotlib.ticker import MaxNLocator

    edge = transforms.ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    # Across in inches from the plot, and up in shares of its height.
    beside = transforms.blended_transform_factory(ax.figure.dpi_scale_trans + edge, ax.transAxes)
    box = transforms.Bbox.from_bounds(SCALE_INCHES, 0, SCALE_INCHES, 1)
    bar = BboxImage(transforms.TransformedBbox(box, beside), cmap=image.cmap, origin="lower")
    bar.set_data(np.linspace(0, 1, 256)[:, None])
    ax.add_artist(bar).set_clip_on(False)
    place: dict[str, Any] = {"transform": beside, "size": canvas.FONT_POINTS, "va": "center"}
    top = image.get_clim()[1] or 1.0
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, top)
    names = {tick / top: canvas.as_percent()(tick) for tick in ticks if 0 <= tick <= top * 1.001}
    for height, name in names.items():
        ax.text(2.4 * SCALE_INCHES, height, name, **place)
    right = 3.2 * SCALE_INCHES + 1.2 * canvas.LETTER_INCHES * max(map(len, names.values()))
    ax.text(right, 0.5, legend, rotation=90, **place)


def _name_columns(ax: Axes, items: list[Label]) -> None:
    """Name the columns, upright unless the names are short, leaving out any that would overlap."""
    names = [shortened(item, NAME_LETTERS) for item in items]
    room = 0.8 * canvas.width_left(ax) / len(names)
    is_level = (max(map(len, names)) + 1) * canvas.LETTER_INCHES <= room
    # An upright name needs 1.3 times its font's size, and the font shrinks before any is left out.
    fitting = 72 * room / 1.3
    size = min(max(fitting, SMALLEST_POINTS), canvas.FONT_POINTS)
    step = math.ceil(size / fitting)
    plain: dict[str, Any] = {
        "parse_math": False,
        "usetex": False,
        "rotation": 0 if is_level else 90,
    }
    ax.tick_params("x", length=0, tick1On=False, labelsize=size)
    ax.xaxis.set_ticks(range(0, len(names), step), names[::step], **plain)


def _write_shares(ax: Axes, shares: Floats, is_dark: Mask) -> list[Text]:
    """Print each cell's percentage, if there is room."""

    def write(row: int, column: int) -> Text:
        colour = "white" if is_dark[row, column] else canvas.INK
        text = f"{100 * shares[row, column]:.0f}"
        return ax.text(
            column, row, text, ha="center", va="center", size=8, color=colour, in_layout=False
        )

    rows, columns = shares.shape
    if columns > min(4 * canvas.width_left(ax), 20) or rows > 6 * canvas.inches(ax)[1]:
        return []
    return [write(*cell) for cell in np.argwhere(~np.isnan(shares))]


def _intervals(ax: Axes, bootstrap: Draws, items: list[Label]) -> None:
    from matplotlib.patheffects import withStroke

    table = getattr(bootstrap, "items", None)
    if not isinstance(table, pl.DataFrame) or not {*table["item"]} >= {*items}:
        raise RankmixError("bootstrap is not this fit's; give the result of fit.bootstrap(...)")
    rows, limits = np.arange(len(items)), ax.get_xlim()
    ends = {item: pair for item, *pair in table["item", "place_low", "place_high"].rows()}
    low, high = np.transpose([ends[item] for item in items])
    halo = [withStroke(linewidth=4, foreground="white")]
    ax.hlines(rows, low - 1.3, high - 0.7, canvas.VERMILION, lw=2, path_effects=halo)
    ax.plot(rows, rows, "o", ms=6, color=canvas.VERMILION, mec="white", mew=0.7, zorder=3)
    ax.set_xlim(limits)
    ax.set_xlabel(f"{ax.get_xlabel()}\nLines: {100 * bootstrap.level:g}% intervals for places")

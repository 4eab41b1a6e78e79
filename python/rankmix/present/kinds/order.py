"""What the order is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from rankmix import plot
from rankmix._base.text import counted, listed, ordering, percent, shortened, span, visible
from rankmix._base.types import Label
from rankmix.consensus.borda import borda
from rankmix.data.rankings import Rankings
from rankmix.errors import either
from rankmix.fitting.draws import Draws
from rankmix.fitting.findings import Order
from rankmix.models.mixture.findings import Groups
from rankmix.plot import canvas, matrices
from rankmix.present.blocks import PLOT_ROWS, TABLE_ROWS, Block, Part, Picture, Section, Table
from rankmix.present.wording import Findings, lines, sections

PLACES = 30
#: The command numbers the items of an order that would be a longer line than this.
LONGEST_LINE = 80


@lines.register
def _order_lines(order: Order, found: Findings) -> list[str]:
    groups = found.get(Groups)
    if groups and groups.rival is None:
        return []
    lead, items = "Consensus, best first:", order.items
    line = f"{lead} {ordering(items, PLACES)}"
    rows = [f"  {place:>2}. {visible(item)}" for place, item in enumerate(items[:PLACES], 1)]
    if len(items) > PLACES:
        rows.append(f"  ... and {len(items) - PLACES:,} more; --out writes all")
    return [line if len(line) <= LONGEST_LINE else either(line, "\n".join([lead, *rows]))]


@sections.register
def _order_sections(order: Order, found: Findings) -> Iterator[Part]:
    fit, count, draws = order.fit, len(order.items), found.get(Draws)
    answer = leaders(order.items)
    if (groups := found.get(Groups)) and groups.rival is not None:
        answer = f"Over all the voters, who are divided, {answer}"
    elif groups and len(groups.components) > 1:
        answer = f"In the largest group, {answer}"
    if not fit.n_voters:
        answer = "The data does not say: no voter orders any two items."
    blocks: list[Block] = [_order_table(order, draws)]
    height = canvas.height_for(min(count, PLOT_ROWS))
    if count > 1:
        caption = (
            "How much single voters differ. Darker cells are the places where, under the model, "
            "more voters put the item."
        )
        if draws is not None:
            caption += " The line spans the item's plausible places in the consensus."
        draw = partial(plot.consensus, fit, bootstrap=draws, top=PLOT_ROWS)
        blocks.append(Picture.of(draw, height, caption))
    if 1 < count <= matrices.DENSE_ITEMS:
        caption = (
            "From the rankings themselves, with no model. Blue: most voters who order the pair "
            "prefer the row's item. Red above the diagonal is a majority against the consensus."
        )
        blocks.append(Picture.of(partial(plot.pairwise, fit, top=PLOT_ROWS), height, caption))
    yield Section("order", answer, blocks)


def leaders(items: Sequence[Label]) -> str:
    """Name the first three items of an order."""
    first, *others = (shortened(item, 80) for item in items[:3])
    return f"{first} comes first, then {listed(others)}." if others else f"{first} comes first."


def _order_table(order: Order, draws: Draws | None) -> Table:
    data, count, items = order.fit.data, len(order.items), list(order.items[:TABLE_ROWS])
    if count > TABLE_ROWS and isinstance(data, Rankings):
        last = np.flatnonzero(_listed(data, items)).max(initial=0)
        items = items[: last + 1]  # Those that nobody lists are in no order.
    columns = {"Place": [f"{place:,}" for place in range(1, len(items) + 1)]}
    columns["Item"] = list(map(visible, items))
    bars, captions = {}, []
    if draws is not None:
        ends = draws.items.head(len(items)).select("place_low", "place_high").rows()
        columns[f"{100 * draws.level:g}% interval"] = [span(*pair) for pair in ends]
    if isinstance(data, Rankings):
        firsts, shares = _listed(data.top(1), items), _listed(data, items)
        columns["Ranked first by"] = list(map(percent, firsts))
        bars["Ranked first by"] = [0.6 * share / (max(firsts) or 1) for share in firsts]
        if min(shares) < 1 - 1e-9:
            columns["Listed by"] = list(map(percent, shares))
    if 1 < count <= matrices.DENSE_ITEMS:
        wins = np.append(np.diag(matrices.win_shares(data, items), 1), np.nan)
        columns["Beats the next"] = ["" if np.isnan(share) else percent(share) for share in wins]
        captions.append(
            "“Beats the next” is the share who prefer the item to the one below it, of the voters "
            "who order the two."
        )
    if len(items) < count:
        captions.append(f"The other {counted(count - len(items), 'item')} are not shown.")
    return Table("The consensus", columns, ("Item",), " ".join(captions), bars)


def _listed(data: Rankings, items: list[Any]) -> list[float]:
    """Return the share of the voters who list each item."""
    weight_of = dict(borda(data).table.select("item", "listed").iter_rows())
    total = float(data.weights.sum())
    return [weight_of[item] / total for item in items]

"""A panel: whom to trust, and how sure the tasks' orders are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import polars as pl

from rankmix._base.text import counted, number, shortened
from rankmix.errors import either
from rankmix.models.judges.panel.result import Panel
from rankmix.present.wording import Findings, attributes, fields, lines

#: The summary shows this many voters from each end of a longer table.
SHOWN = 8
NAME_WIDTH = 48


@lines.register
def _panel_lines(panel: Panel, _: Findings) -> Iterator[str]:
    voters, tasks = panel.voters, panel.tasks
    better, worse = int((voters["theta_low"] > 0).sum()), int(voters["worse_than_chance"].sum())
    sizes = tasks["consensus"].list.len().cast(pl.Float64)
    errors, pairs = tasks["expected_distance"].sum(), (sizes * (sizes - 1) / 2).sum()
    yield from (
        f"Panel of {panel._size()}, from {counted(int(voters['n_tasks'].sum()), 'ranking')}.",
        "",
        "Theta is a voter's reliability: 0 is chance, and higher is better. A typical "
        f"voter has {panel.typical_theta:.2f}.",
        f"Better than chance: {better:,}. Worse than chance: {worse:,}. "
        f"Cannot be told from chance: {voters.height - better - worse:,}.",
        "",
        *_voter_lines(panel),
        "",
        f"On average a task's consensus is expected to have {errors / tasks.height:.2f} "
        f"of its {number(float(pairs) / tasks.height)} pairs the wrong way round.",
    )
    if panel.exact:
        yield "Every task was computed exactly."


def _voter_lines(panel: Panel) -> Iterator[str]:
    ranked = panel.voters.sort("theta", descending=True, maintain_order=True)
    hidden = ranked.height - 2 * SHOWN
    shown = pl.concat([ranked.head(SHOWN), ranked.tail(SHOWN)]) if hidden > 1 else ranked
    names = [shortened(voter, NAME_WIDTH) for voter in shown["voter"]]
    width, interval = max(map(len, ["voter", *names])), f"{100 * panel.level:g}% interval"
    yield f"  {'voter':<{width}}   theta  {interval:>15}    tasks"
    for row, (_, theta, low, high, count, is_worse) in enumerate(shown.rows()):
        if row == SHOWN and hidden > 1:
            yield f"  ... {hidden:,} more" + either(" in .voters", ", which --voters writes")
        line = f"  {names[row]:<{width}}  {theta:z6.2f}  {low:z6.2f} to {high:z5.2f}  {count:>7,}"
        yield f"{line}  worse than chance" if is_worse else line


@fields.register
def _panel_fields(panel: Panel, _: Findings) -> dict[str, Any]:
    return attributes(panel, "typical_theta", "level", "exact", "voters", "tasks")

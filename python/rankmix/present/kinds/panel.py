"""A panel: whom to trust, and how sure the tasks' orders are. A crowd's voters are listed alike."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from rankmix._base.text import counted, number, plural, shortened
from rankmix.models.judges.panel.result import Panel
from rankmix.plot.voters import STANDINGS
from rankmix.present.naming import in_nouns
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, attributes, fields, interval, lines, more

#: The summary shows this many voters from each end of a longer table.
SHOWN = 8
NAME_WIDTH = 48


def tally(voters: pl.DataFrame, rating: str, *, has_gold: bool) -> str:
    """Count the voters by where the interval of their `rating` lies. Only gold shows skill."""
    above = int((voters[f"{rating}_low"] > 0).sum())
    below = int((voters[f"{rating}_high"] < 0).sum())
    high, middle, low = STANDINGS[has_gold]
    return f"{high}: {above:,}. {low}: {below:,}. {middle}: {voters.height - above - below:,}."


def rating_columns(
    voters: pl.DataFrame, rating: str, level: float, who: str
) -> dict[str, list[str]]:
    """Write each voter's name, and their `rating` with its interval."""
    ends = voters.select(f"{rating}_low", f"{rating}_high").rows()
    return {
        who: [shortened(voter, NAME_WIDTH) for voter in voters["voter"]],
        rating.capitalize(): [f"{value:z.2f}" for value in voters[rating]],
        interval(level): [f"{low:z.2f} to {high:z.2f}" for low, high in ends],
    }


def best_and_worst(voters: pl.DataFrame, rating: str, each: int = SHOWN) -> pl.DataFrame:
    """Sort the voters, best first, and leave out the middle of a long table."""
    ranked = voters.sort(rating, descending=True, maintain_order=True)
    is_long = ranked.height > 2 * each + 1
    return pl.concat([ranked.head(each), ranked.tail(each)]) if is_long else ranked


def rating_lines(columns: Mapping[str, Sequence[str]], n_voters: int) -> list[str]:
    """Align the columns of `best_and_worst`, and mark what it left out."""
    who = next(iter(columns))
    table = aligned(columns, (who, "Flag"))
    hidden = more(n_voters - len(columns[who]), ".voters", "--voters")
    return [*table[: 1 + SHOWN], *hidden, *table[1 + SHOWN :]]


def _answer(panel: Panel) -> str:
    """Name the voter who is rated highest, of those who are told from chance."""
    voters, nouns = panel.voters, panel._nouns
    clear = voters.filter(pl.col("theta_low") > 0).sort(
        "theta", descending=True, maintain_order=True
    )
    does = "agree with the rest" if panel.gold is None else "beat chance"
    if clear.is_empty():
        return f"No {nouns.voter} is shown to {does}."
    best = f"{nouns.voter.capitalize()} {shortened(clear['voter'][0], NAME_WIDTH)}"
    if clear.height == 1:
        return f"{best} alone is shown to {does}."
    return f"{best} is rated highest of the {clear.height:,} {nouns.voters} who clearly {does}."


@lines.register
def _panel_lines(panel: Panel, _: Findings) -> Iterator[str]:
    voters, tasks, nouns = panel.voters, panel.tasks, panel._nouns
    sizes = tasks["consensus"].list.len().cast(pl.Float64)
    errors, pairs = tasks["expected_distance"].sum(), (sizes * (sizes - 1) / 2).sum()
    meaning = "agreement with the rest" if panel.gold is None else "reliability"
    theta = (
        f"Theta is a voter's {meaning}: 0 is chance. A typical one has {panel.typical_theta:.2f}."
    )
    error = (
        f"On average a task's consensus is expected to have {errors / tasks.height:.2f} "
        f"of its {number(float(pairs) / tasks.height)} pairs the wrong way round. That assumes "
        "that voters make independent mistakes; where they share a bias, the true error can be "
        "many times larger."
    )
    yield from (
        _answer(panel),
        f"Panel of {panel._size()}, from {counted(int(voters['n_tasks'].sum()), nouns.row)}.",
        "",
        in_nouns(theta, nouns),
        tally(voters, "theta", has_gold=panel.gold is not None),
        "",
        *rating_lines(_voter_columns(panel), voters.height),
        "",
        in_nouns(error, nouns),
    )
    if panel.exact:
        yield f"Every {nouns.task} was computed exactly."


def _voter_columns(panel: Panel) -> dict[str, list[str]]:
    shown, nouns = best_and_worst(panel.voters, "theta"), panel._nouns
    columns = rating_columns(shown, "theta", panel.level, nouns.voter.capitalize())
    columns[plural(nouns.task).capitalize()] = [f"{count:,}" for count in shown["n_tasks"]]
    flags = ["worse than chance" if is_worse else "" for is_worse in shown["worse_than_chance"]]
    return columns | {"Flag": flags} if any(flags) else columns


@fields.register
def _panel_fields(panel: Panel, _: Findings) -> dict[str, Any]:
    return attributes(panel, "typical_theta", "level", "exact", "has_consensus", "voters", "tasks")

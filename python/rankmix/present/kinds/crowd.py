"""A crowd: its order with two intervals, whom to trust, and its error on the gold."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import polars as pl

from rankmix import plot
from rankmix._base.text import counted, percent, shortened, span
from rankmix.analysis.audit.result import AuditedJudges
from rankmix.models.judges.crowd.result import Crowd, CrowdOrder, RatedJudges
from rankmix.models.judges.gold import GoldCheck
from rankmix.models.judges.names import may_be_named
from rankmix.plot import canvas, places
from rankmix.present.blocks import (
    PLOT_ROWS,
    TABLE_ROWS,
    Block,
    Headline,
    Part,
    Picture,
    Section,
    Subtitle,
    TextTable,
)
from rankmix.present.counts import meeting_sections, with_counts
from rankmix.present.kinds.order import headline, leaders, rating_table
from rankmix.present.kinds.panel import (
    NAME_WIDTH,
    best_and_worst,
    rating_columns,
    rating_lines,
    tally,
)
from rankmix.present.naming import in_nouns
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, attributes, fields, interval, lines, more, sections

PLACES, TASKS = 20, 5
KIND = "Likeliest kind"
NO_ORDER = "No consensus: the data shows no order of the items."
TRUST = (
    "Trust is about 1 for a typical careful voter, 0 for chance, and negative for a contrary one."
)


def _answer(crowd: Crowd) -> list[str]:
    """Name the leader of a shared order. Only the widest interval can make it clearly first."""
    if crowd.per_task or not crowd.has_consensus:
        return []
    ends = {"place_low": "truth_low", "place_high": "truth_high"} if crowd._has_truth else {}
    return [headline(crowd.items.with_columns(**ends), crowd.data._nouns)]


@lines.register
def _crowd_lines(crowd: Crowd, _: Findings) -> list[str]:
    return [*_answer(crowd), f"Crowd model fitted to {crowd.data.describe()}.", ""]


@fields.register
def _crowd_fields(crowd: Crowd, _: Findings) -> dict[str, Any]:
    return attributes(crowd, "per_task", "level", "shared_error")


@sections.register
def _crowd_sections(crowd: Crowd, _: Findings) -> list[Part]:
    return [
        Subtitle(f"The crowd model, fitted to {crowd.data.describe()}"),
        *map(Headline, _answer(crowd)),
    ]


def _intervals(crowd: Crowd) -> str:
    said = (
        f"“Places” is a {interval(crowd.level)}: where many more votes from such voters would put "
        "the item."
    )
    truth = (
        " “Truth” also allows for an error that they all share; it rests on a constant (shared "
        f"error {crowd.shared_error:g}), not on this data."
    )
    return in_nouns(said + truth * crowd._has_truth, crowd.data._nouns)


def _order_columns(crowd: Crowd, items: pl.DataFrame) -> dict[str, list[str]]:
    items = with_counts(items, crowd.data)
    columns = rating_table(items, "score", crowd.data._nouns, letters=NAME_WIDTH)
    if crowd._has_truth:
        columns["Truth"] = list(map(span, items["truth_low"], items["truth_high"]))
    if not crowd.per_task:
        return columns
    tasks = (", ".join(map(str, t.values())) if isinstance(t, dict) else t for t in items["task"])
    return {
        crowd.data._nouns.task.capitalize(): [shortened(task, NAME_WIDTH) for task in tasks],
        **columns,
    }


def _settled(crowd: Crowd) -> str:
    """Count the first places that the widest interval shown settles."""
    if not crowd.has_consensus:
        return f"Chance alone could give each {crowd.data._nouns.task}'s order."
    firsts = crowd.items.filter(pl.col("place") == 1)
    settled = (firsts["truth_high" if crowd._has_truth else "place_high"] == 1).sum()
    whose = "Allowing for shared error, the data" if crowd._has_truth else "The crowd's opinion"
    tasks = counted(firsts.height, crowd.data._nouns.task)
    return f"Each of the {tasks} has its own order. {whose} settles the first place in {settled:,}."


@lines.register
def _order_lines(order: CrowdOrder, found: Findings) -> Iterator[str]:
    crowd, items = order.crowd, order.crowd.items
    if not crowd.has_consensus and found.get(Crowd) is not None:
        yield from (in_nouns(NO_ORDER, found.nouns), "")
        return
    shown = items.head(PLACES)
    if crowd.per_task:
        shown = shown.filter((pl.col("place") == 1).cum_sum() <= TASKS)
    yield _settled(crowd) if crowd.per_task else "Order, best first:"
    yield from aligned(
        _order_columns(crowd, shown), (found.nouns.task.capitalize(), found.nouns.heading)
    )
    yield from more(items.height - shown.height, ".items" if found.get(Crowd) else ".order")
    yield from (_intervals(crowd), "")


@fields.register
def _order_fields(order: CrowdOrder, _: Findings) -> dict[str, Any]:
    return attributes(order.crowd, "has_consensus", "items")


@sections.register
def _order_sections(order: CrowdOrder, found: Findings) -> list[Part]:
    crowd, items = order.crowd, order.crowd.items
    if not crowd.has_consensus and found.get(Crowd) is not None:
        return [Section("order", in_nouns(NO_ORDER, found.nouns))]
    caption, columns = _intervals(crowd), _order_columns(crowd, items.head(TABLE_ROWS))
    if crowd.per_task:
        del columns["Score"]  # so that both intervals fit a phone
    if items.height > TABLE_ROWS:
        caption += f" The other {items.height - TABLE_ROWS:,} rows are not shown."
    table = TextTable(
        "The order", columns, (found.nouns.task.capitalize(), found.nouns.heading), caption
    )
    if crowd.per_task:
        return [Section("order", _settled(crowd), [table])]
    ranked = items["item"].to_list()
    draw = partial(
        places.draw, {"": items["item", "place", "place_low", "place_high"]}, ranked[:PLOT_ROWS]
    )
    height = canvas.height_for(min(items.height, PLOT_ROWS))
    blocks: list[Block] = [
        Picture.of(draw, height, "Each dot is a place, and its line is its interval."),
        table,
    ]
    return [Section("order", leaders(ranked), blocks), *meeting_sections(crowd.data, ranked)]


def _voter_columns(
    crowd: Crowd, voters: pl.DataFrame, *, is_brief: bool = False
) -> dict[str, list[str]]:
    """Spell the voters' table. A brief one has their kinds and flags in one column."""

    def shares(name: str) -> list[str]:
        return ["" if share is None else f"{share:.0%}" for share in voters[name]]

    flagged = {"leans": set(crowd.leaning), "in the bloc": set(crowd.bloc)}
    flags = [[flag for flag, ids in flagged.items() if v in ids] for v in voters["voter"]]
    kinds = {"Random": shares("p_random"), "Contrary": shares("p_contrary")}
    if is_brief:
        chances = zip(voters["p_random"], voters["p_contrary"], flags, strict=True)
        kinds = {KIND: [", ".join([_likeliest(p, q), *own]) for p, q, own in chances]}
    columns = (
        rating_columns(voters, "trust", crowd.level, crowd.data._nouns.voter.capitalize()) | kinds
    )
    columns[crowd.data._nouns.rows.capitalize()] = [f"{count:,}" for count in voters["n_rows"]]
    if "first_share" in voters.columns:
        columns["Picks first"] = shares("first_share")
    if any(flags) and not is_brief:
        columns["Flag"] = [", ".join(own) for own in flags]
    return columns


def _likeliest(random: float, contrary: float) -> str:
    chance, kind = max(
        (1 - random - contrary, "careful"), (random, "random"), (contrary, "contrary")
    )
    return f"{kind} ({chance:.0%})"


def _trust(crowd: Crowd) -> str:
    caveat = " With no known answers, it measures agreement and not accuracy."
    return in_nouns(TRUST + caveat * (crowd.gold is None), crowd.data._nouns)


@lines.register
def _judge_lines(judges: RatedJudges, found: Findings) -> Iterator[str]:
    crowd, voters = judges.crowd, judges.crowd.voters
    if crowd.has_consensus and not found.get(AuditedJudges):
        yield from (_trust(crowd), tally(voters, "trust", has_gold=crowd.gold is not None))
        columns = _voter_columns(crowd, best_and_worst(voters, "trust"))
        yield from (*rating_lines(columns, voters.height), "")


@fields.register
def _judge_fields(judges: RatedJudges, _: Findings) -> dict[str, Any]:
    return attributes(judges.crowd, "voters", "bloc", "leaning")


@sections.register
def _judge_sections(judges: RatedJudges, found: Findings) -> list[Part]:
    crowd, voters = judges.crowd, judges.crowd.voters
    if found.get(AuditedJudges):
        return []
    nouns, who = found.nouns, found.nouns.voter.capitalize()
    if not crowd.has_consensus:
        return [Section("trust", f"Nobody can be told from a random {nouns.voter}.")]
    height = canvas.height_for(min(voters.height, PLOT_ROWS))
    legend = f"{_trust(crowd)} A line is its interval."
    names = may_be_named(crowd.data)
    picture = Picture.of(partial(plot.judges, crowd, names=names), height, legend)
    shown = best_and_worst(voters, "trust", TABLE_ROWS // 10)
    caption = f"A random {nouns.voter} guesses, and a contrary one reverses the order."
    if shown.height < voters.height:
        caption += (
            f" The {voters.height - shown.height:,} {nouns.voters} in the middle are not shown."
        )
    columns = _voter_columns(crowd, shown, is_brief=True)
    table = TextTable(f"The {nouns.voters}", columns, (who, KIND), caption)
    answer, best = tally(voters, "trust", has_gold=crowd.gold is not None), shown.row(0, named=True)
    if names and best["trust_low"] > 0:
        answer = f"{who} {shortened(best['voter'], NAME_WIDTH)} is rated highest. {answer}"
    return [Section("trust", answer, [picture, table])]


def _measured(gold: GoldCheck) -> str:
    said = (
        f"Measured error: without the gold, {percent(gold.error)} of its "
        f"{counted(gold.n_pairs, 'pair')} come out wrong"
    )
    if not math.isnan(gold.majority_error):
        said += f" (by a plain count of votes, {percent(gold.majority_error)})"
    if gold.basis == "agreement":
        return f"{said}."
    how = "Once reversed" if gold.basis == "reversed" else "With voters rated on the other gold"
    return f"{said}. {how}, {percent(gold.final_error)} do."


@lines.register
def _gold_lines(gold: GoldCheck, _: Findings) -> list[str]:
    return [_measured(gold)]


@fields.register
def _gold_fields(gold: GoldCheck, _: Findings) -> dict[str, Any]:
    return {"gold": asdict(gold)}


@sections.register
def _gold_sections(gold: GoldCheck, _: Findings) -> list[Part]:
    return [Section("gold", _measured(gold), question="How often is the crowd wrong?")]

"""An audit: whom to use, each judge's shares, and who agrees with whom."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import polars as pl

from rankmix import plot
from rankmix._base.text import counted, listed, percent, plural, shortened
from rankmix.analysis.audit.jury import Pick
from rankmix.analysis.audit.result import Audit, AuditedJudges, JudgePairs
from rankmix.errors import either
from rankmix.models.judges.names import may_be_named
from rankmix.plot import canvas, leaderboard, matrices
from rankmix.present.blocks import (
    PLOT_ROWS,
    TABLE_ROWS,
    Headline,
    Part,
    Picture,
    Section,
    Subtitle,
    TextTable,
)
from rankmix.present.kinds.panel import NAME_WIDTH
from rankmix.present.tables import aligned
from rankmix.present.wording import Findings, attributes, fields, interval, lines, more, sections

#: The judges that a summary lists in an audit, and after an analysis.
JUDGES, FEW_JUDGES = 30, 12
#: Each share's heading and meaning.
SHARES = {
    "accuracy": ("Right", "on the known answers that name a winner, a judge's tie being half"),
    "agreement": ("Agrees", "with the majority of the others"),
    "first_share": ("First", "picks what was shown first"),
    "flip_rate": ("Flips", "changes its verdict when a pair is shown the other way round"),
    "longer_share": ("Longer", "picks the longer answer, which may also be the better"),
    "self_preference": ("Self", "how much more often it wins by its own verdict than by others'"),
    "tie_share": ("Ties", "calls a tie"),
    "missing_share": ("Missing", "gives no verdict"),
}
HABITS = ("first_share", "flip_rate", "longer_share", "self_preference")


def _scored(pick: Pick) -> str:
    return f"{percent(pick.accuracy)} ({percent(pick.low)} to {percent(pick.high)})"


def _answer(audit: Audit, *, names: bool = True) -> str:
    if (found := audit.recommendation) is None:
        how = either("gold= or gold_judge=", "--gold or --gold-judge")
        unknown = "Without known answers, no judge can be called right; give them with " + how + "."
        return (
            "There are too few known answers to choose a judge by." if audit.has_gold else unknown
        )
    if found.best.low <= 0.5 and found.jury.low <= 0.5:
        return (
            f"No judge is shown to beat chance: the best has {_scored(found.best)} on new answers."
        )
    who = f"Use {shortened(found.jury.voters[0], NAME_WIDTH)}, which" if names else "The best judge"
    return (
        f"{who} has {_scored(found.best)} right on known answers that played no part in the choice."
    )


def _jury(audit: Audit, *, names: bool = True) -> str:
    """Say how many judges it takes to do as well as all of them."""
    found = audit.recommendation
    if found is None or max(found.best.low, found.jury.low) <= 0.5 or not found.everyone.voters[1:]:
        return ""
    jury = [shortened(voter, NAME_WIDTH) for voter in found.jury.voters]
    everyone = (
        f"the majority of all {len(found.everyone.voters):,}, which has {_scored(found.everyone)}"
    )
    if len(jury) == 1:
        return f"The best judge alone is no worse than {everyone}."
    who = f" ({listed(jury)})" if names and len(jury) <= 7 else ""
    return (
        f"The smallest jury that matches {everyone}, is the best {len(jury):,}{who}, "
        f"with {_scored(found.jury)}."
    )


@lines.register
def _audit_lines(audit: Audit, _: Findings) -> list[str]:
    return [_answer(audit), f"Data: {audit.data.describe()}.", "", _jury(audit), ""]


@fields.register
def _audit_fields(audit: Audit, _: Findings) -> dict[str, Any]:
    chosen = audit.recommendation and asdict(audit.recommendation)
    return {"recommendation": chosen} | attributes(audit, "level", "alpha", "voters", "pairs")


@sections.register
def _audit_sections(audit: Audit, _: Findings) -> list[Part]:
    names = may_be_named(audit.data)
    jury = Section("verdict", _jury(audit, names=names), _chart(audit), "Is one judge enough?")
    return [Subtitle(f"{audit.data.describe()}."), Headline(_answer(audit, names=names)), jury]


def _chart(audit: Audit) -> list[Picture]:
    """Draw how often the best judges are right, if that is known."""
    voters = _best_first(audit).drop_nulls("accuracy").with_row_index("place", 1)
    if voters.is_empty():
        return []
    table = voters.select(
        "place",
        item="voter" if may_be_named(audit.data) else pl.lit(_noun(audit)),
        rating=100 * pl.col("accuracy"),
        low=100 * pl.col("accuracy_low"),
        high=100 * pl.col("accuracy_high"),
    )

    def draw(ax: Any) -> None:
        leaderboard.draw(table, None, "", PLOT_ROWS, ax=ax).axvline(50, color=canvas.GREY)
        ax.set_xlabel(f"Percent right, with {interval(audit.level)}s")
        canvas.title(ax, "Right answers", min(table.height, PLOT_ROWS), table.height)

    caption = "Each dot is a share right, and its line spans the true one. A coin scores 50%."
    return [Picture.of(draw, canvas.height_for(min(table.height, PLOT_ROWS)), caption)]


def _noun(audit: Audit) -> str:
    """Call respondents and the like by their own name."""
    noun = audit.data._nouns.voter
    return "judge" if noun == "voter" and may_be_named(audit.data) else noun


def _tally(audit: Audit) -> str:
    voters = audit.voters
    name, above, below = "agreement", "clearly in agreement with the others", "clearly opposed"
    if audit.has_gold:
        name, above, below = "accuracy", "better than chance on the known answers", "worse"
    high, low = (voters[f"{name}_low"] > 0.5).sum(), (voters[f"{name}_high"] < 0.5).sum()
    # The judge whose verdicts are the known answers is not scored.
    who = counted(voters[name].count() if audit.has_gold else voters.height, _noun(audit))
    said = f"Of {who}, {high:,} {'is' if high == 1 else 'are'} {above}"
    said += f", and {low:,} {below}." if low else "."
    if audit.alpha is not None:
        said += (
            f" Krippendorff's alpha is {audit.alpha:z.2f}, where 0 is chance and 1 is unanimity."
        )
    return said


def _best_first(audit: Audit) -> pl.DataFrame:
    """Sort by the low end, so that a judge with few rows does not lead by luck."""
    key = "accuracy_low" if audit.has_gold else "agreement_low"
    return audit.voters.sort(key, descending=True, nulls_last=True, maintain_order=True)


def _told(audit: Audit) -> list[str]:
    """Name the shares that say anything."""
    known = (name for name in SHARES if audit.voters[name].is_not_null().any())
    return [n for n in known if n not in ("tie_share", "missing_share") or audit.voters[n].sum()]


def _columns(
    audit: Audit, voters: pl.DataFrame, names: list[str], with_ends: list[str], space: str = " "
) -> dict[str, list[str]]:
    def cell(name: str, share: float | None, low: float, high: float) -> str:
        if share is None:
            return ""
        figure = f"{100 * share:+z.0f}" if name == "self_preference" else percent(share)
        ends = f"({100 * low:z.0f}{space}to{space}{100 * high:z.0f})"
        return f"{figure} {ends}" if name in with_ends else figure

    columns = {
        _noun(audit).capitalize(): [shortened(voter, NAME_WIDTH) for voter in voters["voter"]]
    }
    for name in names:
        rows = voters[name, f"{name}_low", f"{name}_high"].rows()
        columns[SHARES[name][0]] = [cell(name, *row) for row in rows]
    return columns


def _flags(voters: pl.DataFrame) -> dict[str, list[str]]:
    flags = voters["flags"].list.join(", ").to_list()
    return {"Flags": flags} if any(flags) else {}


def _legend(names: list[str]) -> str:
    return " ".join("{}: {}.".format(*SHARES[name]) for name in names)


@lines.register
def _judge_lines(judges: AuditedJudges, found: Findings) -> Iterator[str]:
    audit, names = judges.audit, _told(judges.audit)
    count, voters = JUDGES if found.get(Audit) else FEW_JUDGES, _best_first(audit)
    shown = voters if len(voters) <= count else pl.concat([voters[: count - 4], voters[-4:]])
    columns = _columns(audit, shown, names, names[:1])
    columns[found.nouns.rows.capitalize()] = [f"{rows:,}" for rows in shown["n_rows"]]
    table = aligned(columns | _flags(shown), (_noun(audit).capitalize(), "Flags"))
    where = (".voters", "--voters") if found.get(Audit) else ("audit(data)", "rankmix audit --out")
    table[-4:-4] = more(len(voters) - len(shown), *where)
    ends = f" In brackets, the {interval(audit.level)}." * bool(names)
    yield from (_tally(audit), *table, _legend(names) + ends, "")


@fields.register
def _judge_fields(judges: AuditedJudges, found: Findings) -> dict[str, Any]:
    return {} if found.get(Audit) else {"audit": attributes(judges.audit, "alpha", "voters")}


@sections.register
def _judge_sections(judges: AuditedJudges, found: Findings) -> Iterator[Part]:
    audit, told = judges.audit, _told(judges.audit)
    voters, tables = _best_first(audit).head(TABLE_ROWS), []
    rest = audit.voters.height - voters.height
    habits = [name for name in told if name in HABITS]
    record = [name for name in told if name not in HABITS]
    for title, names in ((f"The {plural(_noun(audit))}", record), ("Their habits", habits)):
        columns = _columns(
            audit, voters, names, [*HABITS, "accuracy", "agreement"], "\N{NO-BREAK SPACE}"
        )
        if names is record:
            columns |= {
                found.nouns.rows.capitalize(): [f"{rows:,}" for rows in voters["n_rows"]]
            } | _flags(voters)
        caption = f"{_legend(names)} In brackets, the {interval(audit.level)}."
        caption += f" The other {counted(rest, _noun(audit))} are not shown." * (rest > 0)
        tables += [TextTable(title, columns, tuple(columns), caption)] * (len(columns) > 1)
    yield Section("trust", _tally(audit), tables)


@sections.register
def _pair_sections(pairs: JudgePairs, _: Findings) -> Iterator[Part]:
    if count := pairs.audit.pairs["voter"].n_unique():
        draw = partial(
            plot.agreement, pairs.audit, top=PLOT_ROWS, names=may_be_named(pairs.audit.data)
        )
        height = canvas.height_for(min(count, PLOT_ROWS)) + matrices.NAME_INCHES
        caption = "How often two judges give the same verdict. Grey: they share no question."
        yield Section("trust", blocks=[Picture.of(draw, height, caption)])

"""Whether the voters agree, and whether groups of them differ."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from rankmix._base.text import counted, listed, number, ordering, percent, shortened, span, visible
from rankmix.analysis.groups.agreement import Agreement
from rankmix.analysis.groups.compare import SIGNIFICANCE, Compared, GroupComparison
from rankmix.analysis.groups.membership import GroupTraits
from rankmix.data.nouns import Nouns
from rankmix.plot import traits as plots
from rankmix.present.blocks import Block, Part, Picture, Section, Subtitle, Text, TextTable
from rankmix.present.naming import in_nouns
from rankmix.present.tables import aligned
from rankmix.present.wording import (
    Findings,
    attributes,
    fields,
    interval,
    lines,
    more,
    noted,
    sections,
)

#: Told for each trait: its first groups, their first places, and the largest differences.
GROUPS, PLACES, DIFFERENCES = 12, 8, 3
#: The least effect of each size, after Cohen's (1988) bounds for a share of variance.
SIZES = ((0.14, "large"), (0.06, "medium"), (0.0, "small"))

#: The groups' orders are told for this many traits, and the rest are in the tables.
TRAITS = 4
#: A sentence names this many traits.
NAMED = 6


def _agreement(found: Agreement, nouns: Nouns) -> str:
    is_least = found.permutations and found.p_value * (found.permutations + 1) < 1.5
    figures = [f"p {'≤' if is_least else '='} {found.p_value:.2g}"]
    if found.p_value < 0.001:
        figures = ["p < 0.001"]
    if found.w is not None:
        figures.append(f"Kendall's W = {found.w:.2f}, where 1 is all alike")
    if found.p_value <= SIGNIFICANCE:
        return f"The {nouns.voters} agree more than chance would have them ({'; '.join(figures)})."
    return (
        f"The {nouns.voters} agree no more than chance would have them ({'; '.join(figures)}). "
        "Camps that cancel each other would look the same."
    )


@lines.register
def _agreement_lines(found: Agreement, findings: Findings) -> list[str]:
    return [_agreement(found, findings.nouns), *noted(found.notes, findings.nouns)]


@fields.register
def _agreement_fields(found: Agreement, _: Findings) -> dict[str, Any]:
    return {"agreement": attributes(found, "w", "p_value", "statistic", "permutations", "notes")}


@sections.register
def _agreement_sections(found: Agreement, findings: Findings) -> list[Part]:
    notes = [Text(in_nouns(note, findings.nouns)) for note in found.notes]
    return [
        Section(
            "agreement",
            _agreement(found, findings.nouns),
            notes,
            f"Do the {findings.nouns.voters} agree?",
        )
    ]


@lines.register
def _compared_lines(compared: Compared, _: Findings) -> list[str]:
    return [f"Groups compared among {compared.data.describe()}."]


@sections.register
def _compared_sections(compared: Compared, _: Findings) -> list[Part]:
    return [Subtitle(f"Groups compared among {compared.data.describe()}.")]


def _named(traits: list[str], last: str) -> str:
    rest = len(traits) - NAMED
    return listed([*traits[:NAMED], f"{rest:,} more"] if rest > 1 else traits, last)


def _verdict(tests: pl.DataFrame, differing: list[str], lead: str) -> str:
    others = [trait for trait in tests["trait"] if trait not in differing]
    said = [f"{lead} {_named(differing, 'and')}."] if differing else []
    if others:
        said.append(f"No difference beyond chance was found by {_named(others, 'or')}.")
    return " ".join(said)


def _test_columns(tests: pl.DataFrame, differing: list[str]) -> dict[str, list[str]]:
    def size(trait: str, effect: float) -> str:
        return next(word for least, word in SIZES if effect >= least) if trait in differing else ""

    return {
        "trait": list(map(visible, tests["trait"])),
        "p": [f"{p:.3g}" for p in tests["p_value"]],
        "adjusted p": [f"{p:.3g}" for p in tests["p_adjusted"]],
        "effect": [f"{effect:.1%}" for effect in tests["effect"]],
        "difference": [size(*row) for row in tests.select("trait", "effect").rows()],
    }


def _test_table(tests: pl.DataFrame, differing: list[str], caption: str) -> TextTable:
    columns = {name.capitalize(): c for name, c in _test_columns(tests, differing).items()}
    return TextTable("The tests", columns, ("Trait", "Difference"), caption)


def _method(found: GroupComparison) -> str:
    return (
        f"Each trait was shuffled among the {found.data._nouns.voters} "
        f"{counted(found.permutations, 'time')}. The effect is the share of the variation among "
        "them that lies between the groups."
    )


def _told(found: GroupComparison) -> list[str]:
    """Return the traits whose groups are shown: those that differ most, or the only one."""
    return found.differing[:TRAITS] if found.tests.height > 1 else found.tests["trait"].to_list()


def _largest(found: GroupComparison, trait: str) -> list[str]:
    """Say which items make the difference, if there is one."""
    rows = found.differences.filter(pl.col("trait") == trait, pl.col("contribution") > 0)
    rows = rows.sort("contribution", descending=True, maintain_order=True).head(DIFFERENCES)
    said = []
    for row in rows.iter_rows(named=True) if trait in found.differing else ():
        if "mean_place" in row:
            overall = row["mean_place"] + (found.data.n_items - 1) * row["difference"]
            figures = f"has a mean place of {row['mean_place']:.2f}, against {overall:.2f}"
        else:
            overall = min(max(row["win_share"] - row["difference"], 0.0), 1.0)
            figures = f"wins {percent(row['win_share'])} of the time, against {percent(overall)}"
        said.append(visible(f"Where {trait} is {row['group']}, {row['item']} {figures} overall."))
    return said


def _orders(found: GroupComparison, trait: str) -> tuple[dict[str, list[str]], int]:
    """Write the first groups' orders with their intervals, and count the other groups."""
    groups = found.items.filter(pl.col("trait") == trait).partition_by("group")

    def order(group: pl.DataFrame) -> str:
        places = group.select("item", "place_low", "place_high").drop_nulls().iter_rows()
        entries = (
            shortened(item, 32) + ("" if low == high else f" ({span(low, high)})")
            for item, low, high in places
        )
        return ordering(entries, PLACES)

    columns = {
        "group": [shortened(group["group"][0], 40) for group in groups[:GROUPS]],
        "n": [number(group["n"][0]) for group in groups[:GROUPS]],
        "order": list(map(order, groups[:GROUPS])),
    }
    return columns, max(len(groups) - GROUPS, 0)


def _intervals(found: GroupComparison) -> str:
    return f"In brackets, the {interval(found.level)} of a place that is not settled."


@lines.register
def _comparison_lines(found: GroupComparison, _: Findings) -> Iterator[str]:
    yield from ("", _verdict(found.tests, found.differing, "The rankings differ by"), "")
    yield from aligned(_test_columns(found.tests, found.differing), ["trait", "difference"])
    for trait in _told(found):
        columns, rest = _orders(found, trait)
        yield from ("", f"By {trait}:", *aligned(columns, ["group", "order"]))
        yield from more(rest, "its .items")
        yield from (f"  {sentence}" for sentence in _largest(found, trait))
    yield from ("", f"{_method(found)} {_intervals(found)}" if _told(found) else _method(found))
    yield from noted(found.notes, found.data._nouns)


@fields.register
def _comparison_fields(found: GroupComparison, findings: Findings) -> dict[str, Any]:
    names = ("differing", "tests", "items", "differences", "level", "permutations", "notes")
    document = attributes(found, *names)
    return document if findings.get(Compared) else {"traits": document}


@sections.register
def _comparison_sections(found: GroupComparison, _: Findings) -> list[Part]:
    blocks: list[Block] = [_test_table(found.tests, found.differing, _method(found))]
    for trait in _told(found):
        columns, rest = _orders(found, trait)
        more = f" The other {counted(rest, 'group')} are not shown." if rest else ""
        named = {"Group": columns["group"], "Size": columns["n"], "Order": columns["order"]}
        table = TextTable(
            f"By {visible(trait)}", named, ("Group", "Order"), _intervals(found) + more
        )
        key = "A line that misses the grey bar is a difference beyond chance, taken alone."
        caption = " ".join([*_largest(found, trait), key])
        draw, height = partial(plots.groups, found, trait), plots.height_of(found, trait)
        blocks += [table, Picture.of(draw, height, caption)]
    blocks += [Text(visible(in_nouns(note, found.data._nouns))) for note in found.notes]
    answer = visible(_verdict(found.tests, found.differing, "The rankings differ by"))
    return [Section("traits", answer, blocks, f"Do kinds of {found.data._nouns.voter} differ?")]


def _typical_values(found: GroupTraits) -> Iterator[str]:
    """Say of each component which values are most over-represented in it."""
    excess = pl.col("share") - pl.col("overall")
    rows = found.shares.filter(pl.col("trait").is_in(found.differing), excess > 0)
    rows = rows.sort("component", -excess).unique(
        ["component", "trait"], keep="first", maintain_order=True
    )
    for group in rows.partition_by("component"):
        facts = [
            f"{trait} is {value} ({percent(share)}, against {percent(overall)} overall)"
            for trait, value, _, share, overall in group.head(DIFFERENCES).rows()
        ]
        yield visible(f"More often in group {group['component'][0]}: {listed(facts)}.")


@lines.register
def _traits_lines(found: GroupTraits, findings: Findings) -> Iterator[str]:
    yield from ("", _verdict(found.tests, found.differing, "The groups differ by"))
    yield from (f"  {sentence}" for sentence in _typical_values(found))
    if not findings.get(GroupComparison):
        yield from noted(found.notes, findings.nouns)


@fields.register
def _traits_fields(found: GroupTraits, _: Findings) -> dict[str, Any]:
    return {"group_traits": attributes(found, "differing", "tests", "shares", "notes")}


@sections.register
def _traits_sections(found: GroupTraits, findings: Findings) -> list[Part]:
    blocks: list[Block] = [*map(Text, _typical_values(found))]
    if not findings.get(GroupComparison):
        blocks.append(_test_table(found.tests, found.differing, visible(" ".join(found.notes))))
    answer = visible(_verdict(found.tests, found.differing, "The groups differ by"))
    return [Section("members", answer, blocks)]

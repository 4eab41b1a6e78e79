"""How the input was understood, with its first rows, so that a misreading is plain."""

from __future__ import annotations

from collections.abc import Iterator

from rankmix.data.rankings import Rankings
from rankmix.fitting.findings import DataRead
from rankmix.io import subsets
from rankmix.present.blocks import Block, Caution, Part, Section, Text, TextTable
from rankmix.present.naming import in_nouns
from rankmix.present.notebook import first_rows
from rankmix.present.wording import Findings, sections

UNLISTED = {
    "below": "counts as below all that it lists",
    "unseen": "counts as never shown there, so it neither wins nor loses",
}


@sections.register
def _reading_sections(reading: DataRead, found: Findings) -> Iterator[Part]:
    data, nouns = reading.data, found.nouns
    if subsets.NOTE in data.notes:
        yield Caution(subsets.NOTE)
    blocks: list[Block] = [Text(in_nouns(note, nouns)) for note in data.notes]
    if data._profile.shortest < data.n_items:
        said = f"{nouns.an_item.capitalize()} that a {nouns.row} leaves out"
        blocks.append(Text(f"{said} {UNLISTED[data.unlisted]}."))
    how = data.describe()
    if isinstance(data, Rankings):
        voters, weights, rankings = zip(*first_rows(data, 5), strict=True)
        who = nouns.voter.capitalize()
        columns = {who: voters, "Count": weights, "Ranking, best first": rankings}
        caption = "If these are not what was meant, the file was misread."
        blocks.append(TextTable("The first rows", columns, ("Ranking, best first",), caption))
    else:
        how += ", streamed in batches"
    yield Section("data", f"As {how}.", blocks)

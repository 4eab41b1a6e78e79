"""What a report leaves out: the ids of respondents and voters, and anybody's address."""

from __future__ import annotations

import re
from dataclasses import replace

import polars as pl

from rankmix.data.nouns import VOTERS
from rankmix.data.rankings import Rankings
from rankmix.data.source import Source
from rankmix.errors import either, for_reader
from rankmix.models.judges.names import ADDRESS, may_be_named
from rankmix.present.blocks import Block, Caution, Headline, Part, Section, Text, TextTable

#: The headings under which tables give ids.
IDS = ("Voter", *map(str.capitalize, VOTERS))
UNNAMED = "They are numbered in this table alone; " + either(
    ".voters has their ids.", "--voters writes their ids."
)
HIDDEN = "(not shown)"
#: Notes quote at most this much of a value.
QUOTED = 58


class Veil:
    """Takes the ids out of a page's parts. Items keep their labels, whatever those look like."""

    def __init__(self, data: Source | None) -> None:
        self.has_names = data is not None and may_be_named(data)
        self.items = set() if data is None else set(map(str, data.items))
        self.ids: set[str] = set()
        ids = data._voters if isinstance(data, Rankings) and not self.has_names else None
        if ids is not None and ids.dtype in (pl.String, pl.Categorical, pl.Enum):
            self.ids = set(map(_folded, ids.unique().drop_nulls()))

    def over(self, part: Part) -> Part:
        """Return a part as it may be shown."""
        if isinstance(part, Section):
            blocks = list(map(self._block, part.blocks))
            return replace(part, answer=self._text(part.answer), blocks=blocks)
        return type(part)(self._text(part.text)) if isinstance(part, Caution | Headline) else part

    def _block(self, block: Block) -> Block:
        if isinstance(block, Text):
            return Text(self._text(block.text))
        if not isinstance(block, TextTable):
            return block
        block = replace(block, caption=for_reader(block.caption))
        if self.has_names or block.columns.keys().isdisjoint(IDS):
            return block
        columns = {
            name: [str(row + 1) for row in range(len(cells))] if name in IDS else cells
            for name, cells in block.columns.items()
        }
        return replace(
            block, columns=columns, caption=f"{block.caption} {for_reader(UNNAMED)}".strip()
        )

    def _text(self, text: str) -> str:
        def unless_item(found: re.Match[str]) -> str:
            return found[0] if found[0] in self.items else HIDDEN

        def unless_voter(found: re.Match[str]) -> str:
            is_id = _folded(found[2]) in self.ids and found[2] not in self.items
            return HIDDEN if is_id else found[0]

        text = re.sub(r"""(?<!\w)(['"])(.+?)\1(?!\w)""", unless_voter, for_reader(text))
        return re.sub(ADDRESS, unless_item, text)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())[:QUOTED]

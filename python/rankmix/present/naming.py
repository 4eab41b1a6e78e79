"""Notes in the data's own nouns. They are written of voters, items and tasks, whatever the data."""

from __future__ import annotations

import re

from rankmix._base.text import plural
from rankmix.data.nouns import Nouns
from rankmix.errors import Message

#: Text in quotes, or else a general noun with its article. A flag or a file's name has none.
WORDS = re.compile(
    r"""(?<!\w)(?P<quote>['"]).+?(?P=quote)(?!\w)|(?<![\w./-])(?P<article>an?\s)?"""
    r"(?P<word>(?P<role>voter|item|task)(?P<many>s?))(?![\w/-]|\.\w)",
    re.IGNORECASE,
)


def in_nouns(note: str, nouns: Nouns) -> Message:
    """Reword a note. Its cures stay, as does any word that is in quotes or among its facts."""
    facts = getattr(note, "_facts", "")

    def own(found: re.Match[str]) -> str:
        if found["quote"] or re.search(rf"\b{found['word']}\b", facts):
            return found[0]
        noun = getattr(nouns, found["role"].lower())
        said = plural(noun) if found["many"] else noun
        if found["article"]:
            said = f"{'an' if noun[0] in 'aeio' else 'a'} {said}"
        if said.lower() == found[0].lower():
            return found[0]
        return said.capitalize() if found[0][0].isupper() else said

    return Message(note).map(lambda text: WORDS.sub(own, text))

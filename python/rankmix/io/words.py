"""What the words in headers and cells mean."""

from __future__ import annotations

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

#: Cells that always mean "no mark", in lower case.
BLANKS = frozenset(
    {"", "#n/a", "#null!", "<na>", "\\n", "skipped", "undervote", "under vote", "(blank)"}
    | {"not ranked", "unranked", "no answer", "no response", "no selection", "no ranking"}
)
#: Cells that usually do, but can be items: NA is also Namibia, and None can be on the ballot.
LIKELY_BLANKS = frozenset(
    {"na", "n/a", "n.a.", "nan", "none", "null", "nil", "blank", "missing", "skip", "under"}
    | {"-", "--", "---", "–", "—", ".", "?"}
)
OVERVOTES = frozenset({"overvote", "over vote", "over-vote", "overvoted"})
WRITE_IN = r"(?i)\bwrite[ _-]?ins?\b|^uwi$"
#: A spreadsheet takes a cell that begins so for a formula, unless an apostrophe comes first.
FORMULA = r"'*[\s]*[=+\-@]"

_ORDINALS = (
    "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth|thirteenth"
    "|fourteenth|fifteenth|sixteenth|seventeenth|eighteenth|nineteenth|twentieth"
)
_CARDINALS = "one|two|three|four|five|six|seven|eight|nine|ten"
_COUNTS = {w: n for words in (_ORDINALS, _CARDINALS) for n, w in enumerate(words.split("|"), 1)}
_NOUN = (
    r"choices?|ranks?|ranking|ranked|place|position|pos|preference|pref|priority|pick|vote|top"
    r"|favou?rite|rang|platz|wahl|choix|puesto|lugar|posici[oó]n|keuze|scelta"
)
_ORDINAL = rf"\d{{1,6}}(?:st|nd|rd|th|er|re|ère|ème|e|º|ª|°)|{_ORDINALS}"
_NUMBER = rf"\d{{1,6}}|{_CARDINALS}"
_START, _END = r"(?<![^\W_])", r"(?![^\W_])"
_PLACES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_START}(?:(?P<n>{_ORDINAL}|\d{{1,6}}\.)[ _.-]*(?:{_NOUN})|(?P<noun>{_NOUN})"
        rf"[ _.#:\[(-]*(?:no\.? ?)?(?P<m>{_NUMBER})){_END}",
        rf"{_START}(?P<n>{_ORDINAL}){_END}|#(?P<m>\d{{1,6}}){_END}",
        r"(?<!\d)(?P<n>\d{1,6})(?:\.0)?[\]).]?$",
    )
)
_WORDED_RANK = re.compile(
    rf"(?:(?:{_NOUN}|no\.?)?[ _#:]*(?P<n>{_ORDINAL}|{_NUMBER})\.?(?: *(?:{_NOUN}))?)"
    r"(?: *\(.*\)| +[-–=] +\D+|: +\D+| +(?:most|least|best|worst|highest|lowest)\b\D*)?",
    re.IGNORECASE,
)
_ID = r"(?: ?(?:id|no|nr|number|name|code))?"
_ROLES = {
    "voter": r"(?:voter|respondent|response|participant|judge|rater|ranker|annotator|assessor"
    r"|evaluator|grader|labell?er|(?:judge|evaluator|grader) model"
    rf"|reviewer|worker|user|subject|person|student|expert|panell?ist|ballot){_ID}"
    r"|cast vote record|cvr(?: ?(?:id|number))?|record ?id|submission ?id|id|uuid|pid",
    "weight": r"counts?|weights?|freq|frequency|multiplicity|n|votes|voters|ballots|wt"
    r"|(?:n|num|number of|no of) (?:voters|votes|ballots|respondents)|(?:vote|ballot) count",
    "task": rf"(?:task|question|topic|query|prompt|contest){_ID}|qid",
    "item": r"(?:item|option|candidate|alternative|choice|product|document|doc|object|gene"
    r"|(?:gene |hgnc )?symbol"
    rf"|model|system|answer|label|variable){_ID}",
    "rank": r"ranks?|ranking|position|pos|place|order|preference|priority|rang|platz",
    "score": r"scores?|rating|points|utility|relevance",
    "list": r"rankings|ordering|orders|preferences|list|ranked list|choices|vote",
    "other": r"|unnamed \d+|index|row|no|nr|age|year|gender|sex|zip|precinct.*|ward|district"
    r"|ballot (?:style|type).*|batch.*|tabulator.*|(?:start|end|recorded|completion) ?(?:date|time)"
    r"|date.*|time ?stamp|time|duration.*|progress|status|finished|last page|seed|collector id"
    r"|e ?mail.*|name|(?:first|last) name|comments?|notes?|total.*|sum|unlisted|items",
}


class Place(NamedTuple):
    """The number in a heading such as ``Mayor, 2nd choice``, and the rest of the heading."""

    number: int
    stem: str
    #: How surely the number is a place: "place", "rank" (it may number an item) or "number".
    kind: str


def fold(text: str) -> str:
    """Return text without its differences of case, spacing and accent encoding."""
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def is_blank(cell: str) -> bool:
    """Tell whether a stripped cell is empty or a marker for that."""
    return (lower := cell.lower()) in BLANKS or lower in LIKELY_BLANKS or lower in OVERVOTES


@lru_cache(maxsize=4096)
def role(heading: str) -> str | None:
    """Return what a column of this name is for, if its name tells."""
    if len(heading) > 40:
        return None
    plain = re.sub(r"[\W_]+", " ", heading.lower()).strip()
    return next((name for name, words in _ROLES.items() if re.fullmatch(words, plain)), None)


def is_winner(heading: str) -> bool:
    """Tell the heading over the winners of contests between two items."""
    return fold(heading) in ("winner", "preferred")


def side(heading: str) -> str | None:
    """Return which side of a contest a heading names, such as ``a`` for ``model_a``."""
    match = re.fullmatch(
        r"(?:\w+[ _.])?([abc123])|(left|right|home|away)(?:[ _.]\w+)?", fold(heading)
    )
    return match and (match[1] or match[2])


def split_heading(heading: str) -> tuple[str, str]:
    """Split ``Question [part]`` or ``Question - part``. The question is empty if there is none."""
    if heading.endswith("]") and (start := _opening_bracket(heading)) > 0:
        return heading[:start].strip(), heading[start + 1 : -1].strip()
    question, dash, part = heading.partition(" - ")
    return (question.strip(), part.strip()) if dash else ("", heading)


def _opening_bracket(heading: str) -> int:
    depth = 0
    for index in range(len(heading) - 1, -1, -1):
        depth += (heading[index] == "]") - (heading[index] == "[")
        if not depth:
            return index
    return 0


def place(heading: str) -> Place | None:
    """Find the place that a heading names."""
    question, part = split_heading(" ".join(heading.split()))
    for before, text in ((question, part[-200:]), ("", heading[-200:] if question else "")):
        text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
        for tier, pattern in enumerate(_PLACES):
            if not (matches := list(pattern.finditer(text))):
                continue
            match = matches[-1]
            groups = match.groupdict()
            rest = re.sub(r"\(\d+\)|^ of \d+", "", text[match.end() :])
            stem = " ".join(f"{before} {text[: match.start()]} {rest}".split())
            is_rank = not before and (groups.get("noun") or "").lower().startswith("ran")
            is_rank |= tier == 1 and bool(rest.strip(" ])"))  # Such as "2nd Avenue".
            kind = "number" if tier == 2 else "rank" if is_rank else "place"
            return Place(_count(groups["n"] or groups["m"]), stem.strip(" _.:,-[]()"), kind)
    return None


def _count(word: str) -> int:
    digits = re.match(r"\d+", word)
    return int(digits[0]) if digits else _COUNTS.get(word.casefold(), 0)


@lru_cache(maxsize=4096)
def number(cell: str) -> float | None:
    """Read ``2``, ``2.0``, ``2,0``, ``2nd choice`` or ``Rank 2``. Return None for other text."""
    if len(cell) > 80:
        return None
    cell = " ".join(cell.removeprefix("'").removeprefix("=").strip('"').split())
    if re.fullmatch(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?", cell):
        value = float(cell.replace(",", "."))
        return value if math.isfinite(value) else None
    worded = _WORDED_RANK.fullmatch(cell)
    return float(_count(worded["n"])) if worded else None

"""What the words in headers and cells mean."""

from __future__ import annotations

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

#: Cells that always mean "no mark", in lower case.
BLANKS = frozenset(
    {"", "#n/a", "#null!", "#num!", "#ref!", "#value!", "<na>", "\\n"}
    | {"skipped", "undervote", "under vote", "undervoted"}
    | {"(blank)", "no vote", "no choice", "no mark", "unmarked", "left blank", "did not vote"}
    | {"not ranked", "unranked", "no answer", "no response", "no selection", "no ranking"}
    | {"invalid"}
)
#: Cells that usually do, but can be items: NA is also Namibia, and None can be on the ballot.
LIKELY_BLANKS = frozenset(
    {"na", "n/a", "n.a.", "nan", "none", "null", "nil", "blank", "missing", "skip", "under"}
    | {"-", "--", "---", "–", "—", ".", "?", "unused"}
)
#: Words that could be items, unless they are marked out as ``$VOID`` is or fill several ranks.
CODED_BLANKS = frozenset(
    {"empty", "void", "informal", "abstain", "abstention", "exhausted", "no preference", "not used"}
)
CODED = r"^[\pP\pS]+\pL[\pL _-]*[\pP\pS]*$"
OVERVOTES = frozenset({"overvote", "over vote", "overvoted", "spoiled", "spoilt"})
#: Wordier spellings of those, less their marks.
PHRASES = {
    BLANKS: r"\bunder ?vot|^(?:skip(?:ped)?|blank|empty|unused|invalid)"
    r" (?:rank|vote|choice|ballot|mark)"
    r"|^not? (?:marked|selected|voted|candidate|rank|applicable)$",
    OVERVOTES: r"\bover ?vot|^spoil(?:ed|t) \w+$|^multiple (?:marks|votes)$",
}
#: Of the cells that are no number, those that say nothing of the item, and so do not put it last.
NO_OPINION = re.compile(
    r"(?i:no\s(?:opinion|view|idea)|(?:not |un)(?:sure|familiar|decided)|can(?:.?t| ?not) say|dk"
    r"|d(?:o|id)(?:n.?t| not) (?:know|see|try)|(?:haven.?t|not|never) (?:seen|tried|heard).*"
    r"|not (?:applicable|relevant)|does(?:n.?t| not) apply)"
)
#: In place of a verdict, the words for a contest that had none.
NO_RESULT = re.compile(r"(?i)nc(?:/nc)?|no (?:contest|result)|abandoned|postponed|cancell?ed|error")
#: Cells that are no answer where a number should be.
NO_NUMBER = re.compile(
    rf"(?i)dn[fsq]|ds?q|ret(?:ired)?|nc|wd|abstain|d(?:o|id)(?:n.?t| not) \w+|{NO_OPINION.pattern}"
)
#: In place of a finishing place, the words for one who started.
UNFINISHED = r"(?i)^\s*(?:dnf|ds?q|ret(?:ired)?|r|nc|otl|pu|f|ur)\s*$"
#: Among finishing places, a reason for having none, such as OTL.
STATUS = re.compile("[A-Z]{1,3}")
YES, NO = ("1", "1.0", "x", "true", "yes", '="1"'), ("0", "0.0", "false", "no", '="0"', "*")
FLAGS = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
#: How a row begins that is no voter's.
FOOTER = re.compile(
    r"(?i)(?:(?:grand )?totals?|sum|mean|average|valid|informal)\W*$|#\D|```|end of "
    r"|(?:exported|generated|printed|downloaded|report generated)\b|(?:source|notes?|totals?):"
    r"|\(?\d+ (?:rows|records)\b"
)
#: In a heading, a sign that voters were asked for an order.
ASKS_FOR_ORDER = re.compile(r"(?i)rank|order|prefer|priorit|ballot|reihenfolge|class[ei]")
POINTS = r" ?(?:points?|pts?|stars?|punkte?|puntos?)\.?"
#: In a heading or a worded rank, a sign that the order runs from the worst to the best.
RUNS_UPWARD = re.compile(
    r"(?i)\b1\W*(?:(?:is|being|for|as|means) )?(?:the |your )?(?:least|worst|lowest)\b"
    r"|\b(?:least|worst|lowest)\b[\w ()]{0,30} to (?:the |your )?(?:most|best|highest)\b"
    r"|\b(?:[2-9]|\d\d) ?(?:=|is|being|for) ?(?:the |your )?(?:most|best|highest|favou?rite)"
    rf"|^\d+{POINTS}$"
)
#: In a heading or a cell, a sign of an election.
OF_BALLOTS = re.compile(r"(?i)ballot|precinct|cast vote|cvr|(?:over|under) ?vote|write.?in")
#: In a heading, a sign that the column is about how a form was filled in, and not by whom.
METADATA = re.compile(
    r"(?i)date|time|duration|progress|status|finished|page|seed|l(?:at|ong)itude|channel|batch"
    r"|tabulator|attention|anchor|consent"
)
WEIGHT = r"(?i)weight|wgt|(?<![a-z])wt|gewicht|poids"
#: The patterns from here to `HIGH_IS_BEST` fit a heading's words, with spaces between.
SURVEY_WEIGHT = (
    r"(?:survey|sampl(?:e|ing)|design|final|person|respondent|population|raked|raking|p"
    r"|post ?strat\w*) ?(?:weights?|wgt|wt)|wgt"
)
EVENT = (
    r"(?:race|heat|event|match|game|regatta|grand prix|competition|tournament)(?: id| name| no)?"
)
#: In a heading, a sign that the column is known only once a contest is over.
ENDING = (
    r"winn\w+|won|wins?|los[est]\w*|results?|outcome|scores?|sets?|[fh]tr|method|decision|finish"
    r"|ending|termination|overtime|ot|extra|shootout|penalties|comments?|notes?|reason"
)
HOME, AWAY = r"home|hosts?", r"away|visitors?|guests?"
#: In order of preference. The first must be over dates; the others may be over numbers or labels.
TIMES = (
    r"(?!.*\b(?:birth|born)\b)(?:.*\b(?:date|datum|fecha|datetime|gameday)\b.*|(?:.* )?time ?stamp"
    r"|tstamp|ts|(?:start |kick ?off )?time|kick ?off|day|when"
    r"|(?:created|played|started)(?: at| on)?)",
    r"season|saison|year|period|month|date",
    r"day|week|matchday|time step",
)
P_VALUE = r"\b(?:p ?val(?:ue)?|padj|fdr|q ?val(?:ue)?|p)s?\b"
FOLD_CHANGE = r"\b(?:log ?(?:2 )?(?:fc|fold ?change)|lfc|beta|effect(?: size)?)\b"
JUDGE = (
    r".*\b(?:humans?|crowd|expert|judge|annotator|rater|llm|(?:chat)?gpt|claude|gemini|llama"
    r"|mistral|qwen|deepseek)\b.*"
)
LOW_IS_BEST = (
    r".*\b(?:loss|err(?:or)?|ppl|perplexity|latency|cost|price|time|[wc]er|mae|r?mse|rank)\b.*"
)
HIGH_IS_BEST = r".*\b(?:acc(?:uracy)?|exact match|bleu|rouge|f 1|auc|win ?rate|pass|mmlu|gsm)\b.*"
_MARKERS = BLANKS | LIKELY_BLANKS | OVERVOTES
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
        r"(?<!\d)(?P<n>\d{1,6})(?:\.0)?(?=\D*$)",
    )
)
_WORDED_RANK = re.compile(
    rf"(?:(?:{_NOUN}|no\.?)?[ _#:]*(?P<n>{_ORDINAL}|{_NUMBER})\.?(?: *(?:{_NOUN}))?)"
    r"(?: *\(.*\)| +[-–=] +\D+|: +\D+| +(?:most|least|best|worst|highest|lowest)\b\D*"
    rf"|{POINTS})?",
    re.IGNORECASE,
)
_PART = re.compile(r"(?s)(.+?)\[((?:[^\[\]]|\[[^\[\]]*\])*)\]")
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_JOINT = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=^[WL])(?=[A-Z][a-z])|(?i:(?<=^[wl])(?=team|score|loc$)|(?<=team)(?=id$))"
)
_ID = r"(?: ?(?:id|no|nr|number|name|code))?"
_ROLES = {
    "voter": r"(?:voter|respondent|response|participant|judge|rater|ranker|annotator|assessor"
    r"|evaluator|grader|labell?er|(?:judge|evaluator|grader) model"
    rf"|taster|reviewer|worker|user|subject|person|student|expert|panell?ist|ballot){_ID}"
    r"|cast vote record|cvr(?: ?(?:id|number))?|record ?id|submission ?id|id|uuid|pid",
    "weight": rf"counts?|{SURVEY_WEIGHT}|weights?|freq|frequency|multiplicity|n|votes|voters"
    r"|ballots|wt|(?:n|num|number of|no of) (?:voters|votes|ballots|respondents)"
    r"|(?:vote|ballot) count",
    "task": rf"(?:task|question|topic|query|prompt|contest|block|screen|flight|hit){_ID}|qid",
    "item": r"(?:item|option|candidate|alternative|choice|product|document|doc|object|gene"
    r"|(?:gene |hgnc )?symbol"
    rf"|model|system|answer|label|variable){_ID}",
    "rank": r"ran[kg](?:s|ing| n[or]| number)?|position|pos|place|order|preference|priority|platz",
    "score": r"scores?|rating|points|utility|relevance",
    "list": r"rankings|ordering|orders|preferences|list|ranked list|choices|vote",
    "other": r"|unnamed \d+|index|row|no|nr|age|year|gender|sex|zip|precinct.*|ward|district"
    r"|ballot (?:style|type).*|batch.*|tabulator.*|(?:start|end|recorded|completion) ?(?:date|time)"
    r"|date.*|time ?stamp|time|duration.*|progress|status|finished|last page|seed|collector id"
    r"|e ?mail.*|name|(?:first|last) name|comments?|notes?|total.*|sum|unlisted|items"
    r"|.* id",
}
_ROLE = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _ROLES.items()))
compiled = lru_cache(maxsize=256)(re.compile)


class Place(NamedTuple):
    """The number in a heading such as ``Mayor, 2nd choice``, and the rest of the heading."""

    number: int
    stem: str
    #: How surely the number is a place: "place", "rank" (it may number an item) or "number".
    kind: str


def fold(text: str) -> str:
    """Return text without its differences of case, spacing and accent encoding."""
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def bare(cell: str) -> str:
    """Return a cell in lower case, without the marks around a word such as ``$UNDER_VOTE``."""
    return re.sub(r"[\W_]+", " ", cell.lower()).strip()


@lru_cache(maxsize=1 << 15)
def is_blank(cell: str) -> bool:
    """Tell whether a stripped cell is empty or a marker for that."""
    return cell.lower() in _MARKERS or (not cell.isalnum() and (bare(cell) or "+") in _MARKERS)


def tokens(heading: str) -> list[str]:
    """Return the words and numbers of a heading such as ``homeTeam_1``, in lower case."""
    return _TOKEN.findall(_JOINT.sub(" ", heading).lower())


def entries(cells: list[str]) -> list[str]:
    """Return all that some cells hold, in lower case, with any lists cut up."""
    parts = re.split(r"""[>;,|=\[\]{}"'→]""", ";".join(filter(None, cells[:2000])).lower())
    return [part for part in map(str.strip, parts) if not is_blank(part)]


@lru_cache(maxsize=4096)
def role(heading: str) -> str | None:
    """Return what a column of this name is for, if its name tells."""
    match = _ROLE.fullmatch(" ".join(tokens(heading))) if len(heading) <= 40 else None
    return match and match.lastgroup


def hint(heading: str) -> str | None:
    """Return the role that a heading's last words suggest, as ``mark_rank`` does a rank."""
    last = tokens(heading)
    # The "id" of "race id" suggests no voter.
    starts = range(len(last) - (last[-1:] == ["id"] and len(last) > 1)) if len(last) < 6 else ()
    found = (role(" ".join(last[start:])) for start in starts)
    return next((name for name in found if name not in (None, "other")), None)


def is_written(headings: list[str]) -> bool:
    """Tell the headings with which `rankmix.write` begins a table."""
    return headings[:2] in (["voter", "weight"], ["voter", "survey_weight"])


def begins_with_worst(heading: str) -> bool:
    """Tell a heading such as ``Least favourite`` or ``From worst to best``."""
    text = " ".join(tokens(heading))
    text = re.sub(r"at least|\b(?:[2-9]|\d\d)\D{1,20}(?:least|worst)", "", text)
    first = re.search(
        r"\b(?:(?:most |top )?(least|worst|bottom|dislike|hate|unfavou?r|weakest|poorest|eliminat"
        r"|avoid|veto|reject|unwanted|remov|(?:drop|cut)\b|"
        r"schlechtest|slechtst|peor|pire\b|pior\b|peggior|moins|menos"
        r"|(?:last|lowest)(?=$| (?:choice|place|pick|pref|priorit|\d\b)))"
        r"|most|best|top|favou?rite|first|highest|strongest)",
        text,
    )
    return bool((first and first[1]) or RUNS_UPWARD.search(heading))


def holding(*, are_scores: bool, is_high: bool) -> str:
    """Say what kind of numbers rank the items."""
    return f"{'scores' if are_scores else 'ranks'} ({'highest' if is_high else 'lowest'} is best)"


def split_heading(heading: str) -> tuple[str, str]:
    """Split ``Question [part]`` or ``Question - part``. The question is empty if there is none."""
    if heading.endswith("]") and (match := _PART.fullmatch(heading[:2000])):
        return match[1].strip(), match[2].strip()
    question, dash, part = heading.partition(" - ")
    return (question.strip(), part.strip()) if dash else ("", heading)


@lru_cache(maxsize=1 << 12)
def place(heading: str) -> Place | None:
    """Find the place that a heading names. Under ``3 points`` it is -3, so that more come first."""
    if points := re.fullmatch(rf"(?i)(\d{{1,6}}){POINTS}", heading):
        return Place(-int(points[1]), "points", "place")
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


def worded_place(heading: str) -> Place | None:
    """Find the place that a heading names in words, as ``2nd choice`` does and ``V2`` does not."""
    found = place(heading)
    return found if found and found.kind != "number" else None


def _count(word: str) -> int:
    digits = re.match(r"\d+", word)
    return int(digits[0]) if digits else _COUNTS.get(word.casefold(), 0)


@lru_cache(maxsize=1 << 15)
def number(cell: str) -> float | None:
    """Read ``2``, ``2.0``, ``2,0``, ``2nd choice`` or ``Rank 2``. Return None for other text."""
    if len(cell) > 80:
        return None
    if cell.isdecimal():
        return float(cell)
    cell = " ".join(cell.removeprefix("'").removeprefix("=").strip('"').split())
    if compiled(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?").fullmatch(cell):
        value = float(cell.replace(",", "."))
        return value if math.isfinite(value) else None
    worded = _WORDED_RANK.fullmatch(cell)
    return float(_count(worded["n"])) if worded else None

"""The library's messages, with the cures that they offer spelled as the command's flags."""

from __future__ import annotations

import re
import shlex

from rankmix.cli.options import READING

_KEYWORDS = [*READING, "components", "method", "penalty", "time_limit", "task", "ranking", "by"]
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
#: Quoted text on its own is the user's, and is matched only to be left alone.
_PATTERN = re.compile(
    rf"(?<![\w/.-])(?P<name>{'|'.join(_KEYWORDS)})="
    rf"(?P<value>{_QUOTED}|\d+(?:\.\d+)?|True|False|(?=[\s,;)]|\.(?!\w)|$))"
    rf"|(?<!\w)(?:{_QUOTED})"
)
_PHRASES = {
    "use Mallows or ConcentricMallows, or data.break_ties(seed=0)": (
        "use --model mallows or concentric, or --break-ties"
    ),
    "use PlackettLuce, borda or kemeny": "use --model plackett-luce, or rankmix consensus",
    "more in model.parameters()": "more, which --json prints",
    "use rankmix.io.read_tasks for them all": "use rankmix consensus or panel for them all",
    "one task only; use rankmix.read": "one task only; use rankmix fit, or consensus on it alone",
    "; details=True says which, and rankmix.kemeny can prove one group's": "",
    "more in .voters": "more, which --voters writes",
}


def for_shell(message: str) -> str:
    """Rewrite Python's keywords as flags.

    Examples
    --------
    >>> for_shell("row 3 lists 'item=2' twice; pass repeats='first', or set n_items=")
    "row 3 lists 'item=2' twice; pass --repeats first, or set --n-items"
    """
    return _PATTERN.sub(_flag, with_flags(message))


def with_flags(summary: str) -> str:
    """Rewrite only the phrases that point to Python, in text that holds labels without quotes."""
    for python, shell in _PHRASES.items():
        summary = summary.replace(python, shell)
    return summary


def _flag(found: re.Match[str]) -> str:
    if not found["name"]:
        return found[0]
    name, value = found["name"].replace("_", "-"), found["value"]
    if value in ("", "True", "False"):
        return f"--no-{name}" if value == "False" else f"--{name}"
    return f"--{name} {value if value[0].isdigit() else shlex.quote(value[1:-1])}"

"""Users' labels and our figures, as a person reads them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

from rankmix.errors import Message

NOT_CONVERGED = "The search did not converge, so treat these figures as rough."
#: Control characters, which would steer a terminal or break an SVG file, and text-direction marks.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(label: object) -> str:
    r"""Return a label as typed, with each control character spelled out, as in ``\n``."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(label))


def shortened(label: object, width: int) -> str:
    """Cut a long label in the middle, since survey labels often differ only at one end."""
    text, tail = visible(label), width // 3
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def ordering(entries: Iterable[object], limit: int = 12) -> str:
    """Write a ranking as ``a > b = c``. A set is a tie."""
    places = list(entries)
    shown = [
        " = ".join(map(visible, sorted(entry))) if isinstance(entry, set) else visible(entry)
        for entry in places[:limit]
    ]
    if len(places) > limit:
        shown.append(f"… ({len(places) - limit:,} more)")
    return " > ".join(shown) or "(ranks nothing)"


def number(value: float) -> str:
    """Write a figure with three significant digits, or every digit before the point."""
    if not math.isfinite(value):
        return str(value)
    if abs(value) >= 1e15 or 0 < abs(value) < 1e-4:
        return f"{value:.3g}"
    if float(value).is_integer():
        return f"{value + 0:,.0f}"
    return f"{value:,.1f}" if abs(value) >= 100 else f"{value:#.3g}".rstrip(".")


def percent(share: float, decimals: int = 0) -> str:
    """Write a share, without rounding a few to none or most to all."""
    step = 10.0 ** -(decimals + 2)
    if 0 < share < step / 2:
        return f"<{step:.{decimals}%}"
    is_nearly_all = 1 - step / 2 <= share < 1 - 1e-12
    return f">{1 - step:.{decimals}%}" if is_nearly_all else f"{share:.{decimals}%}"


def span(low: int, high: int) -> str:
    """Write "3" or "3 to 5"."""
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def cell(value: object) -> str:
    """Write any value of a table."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value)
    return ordering(value) if isinstance(value, list) else visible(value)


def listed(words: Sequence[str], last: str = "and") -> str:
    """Write "a, b and c"."""
    if len(words) < 2:
        return Message(*words)
    return Message(", ").join(words[:-1]) + f" {last} " + words[-1]


def plural(noun: str) -> str:
    """Write "voters" or "varieties"."""
    return re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"


def counted(count: float, noun: str) -> str:
    """Write "1 voter" or "1,200 voters"."""
    return f"1 {noun}" if count == 1 else f"{number(count)} {plural(noun)}"

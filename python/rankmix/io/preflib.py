"""PrefLib files: a list of items, and a line for each order with its count."""

from __future__ import annotations

import re

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Floats
from rankmix.data import frames
from rankmix.errors import RankmixError, RowError, some
from rankmix.io import marks, words
from rankmix.io.column import pack
from rankmix.io.marks import Ballots

CUT_SHORT = "the file may be cut short or edited"


def lines_of(data: bytes) -> pl.DataFrame:
    """Return the lines that are not blank, stripped, with their numbers."""
    _core.ensure_memory(4.0 * len(data) + 64.0 * data.count(b"\n"), "reading the file")
    text = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode()
    lines: pl.Series = pl.Series([text]).str.split("\n")[0].str.strip_chars()
    return lines.to_frame("text").with_row_index("line", 1).filter(pl.col("text") != "")


def whole(text: str, line: int, what: str, high: float) -> int:
    """Read a whole number, which the file must be large enough to bear out."""
    if not re.fullmatch(r"[0-9]{1,30}", text := text.strip()):
        raise RankmixError(f"line {line} holds {text!r:.60}, where {what} should be; mend it")
    if int(text) > high:
        raise RankmixError(
            f"line {line} gives {int(text):,} as {what}, but the file has room for at most "
            f"{int(high):,}; {CUT_SHORT}"
        )
    return int(text)


def listed(body: pl.DataFrame, pattern: str, example: str) -> tuple[pl.DataFrame, Floats]:
    """Split lines by a `pattern` into a count and an order. Return them, and the counts."""
    if body.is_empty():
        raise RankmixError(f"there are no rankings; {CUT_SHORT}")
    body = body.hstack(body["text"].str.extract_groups(pattern).struct.unnest())
    counts = body["count"].cast(pl.Float64, strict=False)
    try:
        for row in counts.is_null().arg_true()[:1]:
            problem = f"is {body['text'][row]!r:.60}, not a ranking such as {example!r}"
            raise RowError(row, f"{problem}; {CUT_SHORT}")
        return body, frames.weights(counts)
    except RowError as error:
        raise RankmixError(f"line {body['line'][error.row]} " + error.problem) from None


def orders(
    body: pl.DataFrame,
    pattern: str,
    example: str,
    names: list[str],
    numbers: dict[str, int],
    separator: str = ",",
) -> Ballots:
    """Read lines with a count and an order of ids, which `numbers` gives the number from 1."""
    (body, weights), is_blt = listed(body, pattern, example), separator == " "
    rows = np.arange(len(body), dtype=np.uint32)
    read, ids, broken = marks.split(rows, pack(body["order"]), separator, "=" if is_blt else None)
    for row in broken[:1].tolist():
        raise RankmixError(f"line {body['line'][row]} has a brace that is not closed; {CUT_SHORT}")
    plain = (re.sub(r"^\+?0*(?=\d)", "", text) for text in ids)
    found = np.array([numbers.get(text, -(is_blt and text == "-")) for text in plain])[read.labels]
    if (is_bad := (found == 0) | (found > len(names))).any():
        row = int(read.each()[0][is_bad.argmax()])
        raise RankmixError(
            f"line {body['line'][row]} lists item {ids[int(read.labels[is_bad.argmax()])]!r:.40}, "
            f"but the items are numbered {some(list(numbers))}; mend it"
        )
    if (found < 0).any():
        read = read._replace(ranks=np.where(found < 0, np.nan, read.places()))
    read = read._replace(labels=np.maximum(found - 1, 0).astype(np.uint32))
    # These formats escape no formulas, so an apostrophe that seems to must survive its removal.
    labels = pl.Series(names, dtype=pl.String).str.replace(f"^('{words.FORMULA})", "'$1")
    ballots = Ballots([read], labels, lambda row: f"line {body['line'][row]}", weights=weights)
    ballots.are_items = ballots.are_text = True
    ballots.forbids_repeats = not is_blt
    if (is_repeat := labels.is_duplicated() | (labels == "")).any():
        numbered = [f"{name} ({number})".lstrip() for number, name in enumerate(names, 1)]
        ballots.labels = pl.Series(numbered).zip_with(is_repeat, labels)
        shown = some(ballots.labels.filter(is_repeat).to_list())
        ballots.notes.append(f"Items that share a name were told apart by their numbers: {shown}.")
    return ballots


def read_preflib(data: bytes, suffix: str) -> Ballots:
    """Read PrefLib's ordinal formats, as they are since 2022 or as they were before."""
    lines = lines_of(data)
    is_header = lines["text"].str.starts_with("#")
    if not is_header.any() or not lines["text"].filter(is_header).str.contains(":").any():
        return _read_old_preflib(lines.filter(~is_header))
    fields: dict[str, tuple[int, str]] = {}
    for line, text in lines.filter(is_header).iter_rows():
        key, _, value = text[1:].partition(":")
        key = " ".join(key.upper().split())
        if key in fields and key.startswith(("NUMBER ", "ALTERNATIVE NAME")):
            raise RankmixError(f"line {line} gives {key} a second time; keep one")
        fields[key] = line, value.strip()
    kind = fields.get("DATA TYPE", (0, suffix[1:]))[1].lower()
    if kind in ("cat", "wmd", "tog", "mjg", "wmg", "pwg"):
        raise RankmixError(f"PrefLib's {kind} files hold no rankings; give a soc, soi, toc or toi")
    named, body = _alternatives(fields, len(data)), lines.filter(~is_header)
    names, numbers = list(named.values()), {key: number for number, key in enumerate(named, 1)}
    ballots = orders(body, r"^(?<count>[^:]+?)\s*:(?<order>.*)$", "13: 1,{4,3},2", names, numbers)
    assert ballots.weights is not None
    totals = {"NUMBER VOTERS": ballots.weights.sum(), "NUMBER UNIQUE ORDERS": len(body)}
    for key, actual in totals.items():
        if key in fields:
            _check_total(*fields[key], key, float(actual))
    if "DATA TYPE" in fields:
        _check_type(ballots, kind, len(names))
    ballots.are_text = fields.get("LABELS", (0, ""))[1] != "integers" and any(
        key.startswith("ALTERNATIVE NAME") for key in fields
    )
    if (unlisted := fields.get("UNLISTED", (0, ""))[1]) in ("unseen", "below"):
        ballots.unlisted = unlisted
    ballots.notes.insert(0, "Read as PrefLib, with a line for each order and its count of voters.")
    return ballots


def _alternatives(fields: dict[str, tuple[int, str]], size: int) -> dict[str, str]:
    """Return the items' names by their ids, which need not run from 1."""
    named = {
        key[17:]: field for key, field in fields.items() if key.startswith("ALTERNATIVE NAME ")
    }
    count = len(named)
    if "NUMBER ALTERNATIVES" in fields:
        line, text = fields["NUMBER ALTERNATIVES"]
        count = whole(text, line, "NUMBER ALTERNATIVES", min(size, checks.MAX_ITEMS))
        if named and count != len(named):
            raise RankmixError(
                f"line {line} gives NUMBER ALTERNATIVES as {count:,}, but {len(named):,} are "
                f"named; {CUT_SHORT}"
            )
    if not count:
        raise RankmixError(f"the PrefLib header gives no alternatives; {CUT_SHORT}")
    ids = {whole(key, line, "an item's number", 1e18): name for key, (line, name) in named.items()}
    ids = ids or {number: str(number) for number in range(1, count + 1)}
    return {str(number): ids[number] for number in sorted(ids)}


def _check_total(line: int, text: str, key: str, actual: float) -> None:
    try:
        is_equal = abs(float(text) - actual) <= 1e-12 * actual
    except ValueError:
        is_equal = False
    if not is_equal:
        raise RankmixError(
            f"line {line} gives {key} as {text:.40}, but the orders below make it {actual:.15g}; "
            f"{CUT_SHORT}"
        )


def _check_type(ballots: Ballots, kind: str, n_items: int) -> None:
    read = ballots.columns[0]
    assert read.starts is not None
    lengths = np.diff(read.starts)
    if kind in ("soc", "toc") and (lengths < n_items).any():
        raise RankmixError(
            f"{ballots.where(int(np.argmax(lengths < n_items)))} leaves items out, but DATA TYPE "
            f"is {kind}, which is complete; mend the line, or make the type {kind[:2]}i"
        )
    if kind in ("soc", "soi") and read.ranks is not None:
        row = int(read.each()[0][np.argmax(read._replace(ranks=None).places() != read.ranks)])
        raise RankmixError(
            f"{ballots.where(row)} has a tie, but DATA TYPE is {kind}, which is strict; mend the "
            f"line, or make the type t{kind[1:]}"
        )


def _read_old_preflib(lines: pl.DataFrame) -> Ballots:
    if lines.is_empty():
        raise RankmixError(f"there are only comments; {CUT_SHORT}")
    line, text = lines.row(0)
    count = whole(text, line, "the number of items", max(len(lines) - 2, 0))
    names = []
    for expected, (line, text) in enumerate(lines[1 : count + 1].iter_rows(), 1):
        number, _, name = text.partition(",")
        if number.strip() != str(expected):
            raise RankmixError(f"line {line} is {text!r:.60}, not '{expected},name'; mend it")
        names.append(name.strip())
    if not names:
        raise RankmixError(f"line {line} gives no items; {CUT_SHORT}")
    line, text = lines.row(count + 1)
    totals, body = text.split(","), lines[count + 2 :]
    if len(totals) != 3:
        raise RankmixError(f"line {line} is {text!r:.60}, not 'voters,votes,orders'; mend it")
    numbers = {str(number): number for number in range(1, count + 1)}
    ballots = orders(
        body, r"^(?<count>[^,]+?)\s*(?:,|$)(?<order>.*)$", "13,1,{4,3}", names, numbers
    )
    assert ballots.weights is not None
    _check_total(line, totals[1], "the sum of the counts", float(ballots.weights.sum()))
    _check_total(line, totals[2], "the number of orders", len(body))
    note = "Read as PrefLib's old format, with a line for each order and its count of voters."
    ballots.notes.insert(0, note)
    return ballots

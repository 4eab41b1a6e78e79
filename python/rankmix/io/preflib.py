"""PrefLib files, and what other formats share with them: a line for each order with its count."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix.data import frames
from rankmix.errors import RankmixError, some
from rankmix.io import marks, words
from rankmix.io.column import Column
from rankmix.io.contents import Contents
from rankmix.io.marks import Ballots
from rankmix.io.sheet import Sheet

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
        problem = f"gives {int(text):,} as {what}, but the file has room for at most {int(high):,}"
        raise RankmixError(f"line {line} {problem}; {CUT_SHORT}")
    return int(text)


def orders(body: pl.DataFrame, kind: str, pattern: str, example: str, syntax: str) -> Ballots:
    """Cut lines by a `pattern` into a count and an order, and that at its separator and tie."""
    if body.is_empty():
        raise RankmixError(f"there are no rankings; {CUT_SHORT}")
    sheet = Sheet([], body["line"].to_numpy(), kind)
    counts, lists = body["text"].str.extract_groups(pattern).struct.unnest()
    counts = counts.cast(pl.Float64, strict=False)
    for row in counts.is_null().arg_true()[:1]:
        problem = f"is {body['text'][row]!r:.60}, not a ranking such as {example!r}"
        raise sheet.fault(row, f"{problem}; {CUT_SHORT}")
    with sheet.locating():
        weights = frames.weights(counts)
    read, labels, is_broken = marks.split(Column.of(lists), *syntax)
    sheet.refuse(is_broken, f"has a brace that is not closed; {CUT_SHORT}")
    note = f"Read as {kind}, with a line for each order and its count of voters."
    return Ballots([read], labels, sheet.where, [note], are_text=True, weights=weights)


def name(ballots: Ballots, names: list[str], numbers: dict[str, int]) -> Ballots:
    """Give names to the ids, which `numbers` gives their number from 1, or -1 for a skip."""
    (read,), ids = ballots.columns, ballots.labels
    plain = [re.sub(r"^\+?0*(?=\d)", "", text) for text in ids]
    found = np.array([numbers.get(text, 0) for text in plain])[read.labels]
    if (is_bad := (found == 0) | (found > len(names))).any():
        rows, index = read.each()
        bad = is_bad[index].argmax()
        raise RankmixError(
            f"{ballots.where(rows[bad])} lists item {ids[int(read.labels[index[bad]])]!r:.40}, "
            f"but the items are numbered {some(list(numbers))}; mend it"
        )
    ranks = np.where(found < 0, np.nan, read.places()) if (found < 0).any() else read.ranks
    codes = np.maximum(found - 1, 0).astype(np.uint32)
    ballots.columns = [read._replace(labels=codes, ranks=ranks)]
    # These formats escape no formulas, so an apostrophe that seems to must survive its removal.
    labels = pl.Series(names, dtype=pl.String).str.replace(f"^('{words.FORMULA})", "'$1")
    numbered = pl.Series([f"{own} ({number})".lstrip() for number, own in enumerate(names, 1)])
    is_repeat = labels.is_duplicated() | (labels == "")
    ballots.labels, ballots.are_items = numbered.zip_with(is_repeat, labels), True
    if shown := some(numbered.filter(is_repeat).to_list()):
        ballots.notes.append(f"Items that share a name were told apart by their numbers: {shown}.")
    return ballots


def read(contents: Contents) -> Ballots:
    """Read PrefLib's ordinal formats, as they are since 2022 or as they were before."""
    lines, fields = lines_of(contents.data), dict[str, tuple[int, str]]()
    is_header = lines["text"].str.starts_with("#")
    body = lines.filter(~is_header)
    for line, text in lines.filter(is_header & pl.col("text").str.contains(":")).iter_rows():
        key, _, value = text[1:].partition(":")
        key = " ".join(key.upper().split())
        if key in fields and key.startswith(("NUMBER ", "ALTERNATIVE NAME")):
            raise RankmixError(f"line {line} gives {key} a second time; keep one")
        fields[key] = line, value.strip()
    form = "PrefLib", r"^([^:]+?)\s*:(.*)$", "13: 1,{4,3},2"
    if not fields:
        fields, body = _old_header(body)
        form = "PrefLib's old format", r"^([^,]+?)\s*(?:,|$)(.*)$", "13,1,{4,3}"
    said = {key: value for key, (_, value) in fields.items()}
    kind = said.get("DATA TYPE", contents.suffix[1:]).lower()
    if kind in ("cat", "wmd", "tog", "mjg", "wmg", "pwg"):
        raise RankmixError(f"PrefLib's {kind} files hold no rankings; give a soc, soi, toc or toi")
    named = _alternatives(fields, min(len(contents.data), checks.MAX_ITEMS))
    numbers = {key: number for number, key in enumerate(named, 1)}
    ballots = name(orders(body, *form, ","), list(named.values()), numbers)
    _check_total(fields, "NUMBER VOTERS", np.sum(ballots.weights))  # type: ignore[arg-type]
    _check_total(fields, "NUMBER UNIQUE ORDERS", len(body))
    if "DATA TYPE" in fields:
        _check_type(ballots, kind)
    has_names = any(key.startswith("ALTERNATIVE NAME") for key in fields)
    ballots.are_text, ballots.forbids_repeats = has_names and said.get("LABELS") != "integers", True
    ballots.unlisted = said["UNLISTED"] if said.get("UNLISTED") in ("unseen", "below") else None
    return ballots


def _old_header(lines: pl.DataFrame) -> tuple[dict[str, tuple[int, str]], pl.DataFrame]:
    """Return the old header as the fields of the new, and the lines below it."""
    if lines.is_empty():
        raise RankmixError(f"there are only comments; {CUT_SHORT}")
    count = whole(lines["text"][0], lines["line"][0], "the number of items", max(len(lines) - 2, 0))
    fields = {}
    for expected, (line, text) in enumerate(lines[1 : count + 1].iter_rows(), 1):
        number, _, own = text.partition(",")
        if number.strip() != str(expected):
            raise RankmixError(f"line {line} is {text!r:.60}, not '{expected},name'; mend it")
        fields[f"ALTERNATIVE NAME {expected}"] = line, own.strip()
    line, text = lines.row(min(count + 1, len(lines) - 1))
    if len(totals := text.split(",")) != 3:
        raise RankmixError(f"line {line} is {text!r:.60}, not 'voters,votes,orders'; mend it")
    fields |= {"NUMBER VOTERS": (line, totals[1]), "NUMBER UNIQUE ORDERS": (line, totals[2])}
    return fields, lines[count + 2 :]


def _alternatives(fields: dict[str, tuple[int, str]], most: int) -> dict[str, str]:
    """Return the items' names by their ids, which need not run from 1."""
    named = [(key[17:], *own) for key, own in fields.items() if key.startswith("ALTERNATIVE NAME ")]
    ids = {whole(key, line, "an item's number", 1e18): own for key, line, own in named}
    line, text = fields.get("NUMBER ALTERNATIVES", (1, str(len(ids))))
    if not (count := whole(text, line, "NUMBER ALTERNATIVES", most)):
        raise RankmixError(f"the PrefLib header gives no alternatives; {CUT_SHORT}")
    _check_total(fields, "NUMBER ALTERNATIVES", len(ids) or count)
    return {str(n): ids.get(n, str(n)) for n in sorted(ids) or range(1, count + 1)}


def _check_total(fields: dict[str, tuple[int, str]], key: str, actual: float) -> None:
    line, text = fields.get(key, (0, str(actual)))
    with suppress(ValueError):
        if abs(float(text) - actual) <= 1e-12 * actual:
            return
    problem = f"gives {key} as {text:.40}, but the lines below make it {actual:.15g}"
    raise RankmixError(f"line {line} {problem}; {CUT_SHORT}")


def _check_type(ballots: Ballots, kind: str) -> None:
    (own,), (rows, index) = ballots.columns, ballots.columns[0].each()
    is_short = np.bincount(rows, minlength=len(own.values)) < len(ballots.labels)
    is_tied = (own._replace(ranks=None).places() != own.places())[index]
    for kinds, bad, problem, wider in (
        (("soc", "toc"), np.flatnonzero(is_short), "leaves items out", f"{kind[:2]}i"),
        (("soc", "soi"), rows[is_tied], "has a tie", f"t{kind[1:]}"),
    ):
        if kind in kinds and len(bad):
            advice = f"mend the line, or make the type {wider}"
            where = ballots.where(bad[0])
            raise RankmixError(f"{where} {problem}, but DATA TYPE is {kind}; {advice}")

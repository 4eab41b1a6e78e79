"""PrefLib and BLT files: a list of items, and a line for each order with its count."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.types import Floats
from rankmix.data import frames
from rankmix.errors import RankmixError, RowError, some
from rankmix.io import marks, words
from rankmix.io.marks import Ballots
from rankmix.io.table import pack

_CUT_SHORT = "the file may be cut short or edited"


def _lines(data: bytes) -> pl.DataFrame:
    """Return the lines that are not blank, stripped, with their numbers."""
    _core.ensure_memory(4.0 * len(data) + 64.0 * data.count(b"\n"), "reading the file")
    text = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode()
    lines: pl.Series = pl.Series([text]).str.split("\n")[0].str.strip_chars()
    return lines.to_frame("text").with_row_index("line", 1).filter(pl.col("text") != "")


def _whole(text: str, line: int, what: str, high: float) -> int:
    if not re.fullmatch(r"[0-9]{1,30}", text.strip()):
        raise RankmixError(f"line {line} holds {text!r:.60}, where {what} should be; mend it")
    if int(text) > high:
        raise RankmixError(
            f"line {line} gives {int(text):,} as {what}, but the file has room for at most "
            f"{int(high):,}; {_CUT_SHORT}"
        )
    return int(text)


def _orders(
    body: pl.DataFrame, pattern: str, example: str, names: list[str], separator: str
) -> Ballots:
    """Read lines that `pattern` splits into a count and an order of item numbers from 1."""
    if body.is_empty():
        raise RankmixError(f"there are no rankings; {_CUT_SHORT}")
    lines = body["line"]

    def fault(row: Any, problem: str) -> RankmixError:
        return RankmixError(f"line {lines[int(row)]} " + problem)

    parts = body["text"].str.extract_groups(pattern).struct.unnest()
    counts = parts["count"].cast(pl.Float64, strict=False)
    is_blt = separator == " "
    tie = "=" if is_blt else None
    found = marks.split(
        np.arange(len(lines), dtype=np.uint32), pack(parts["order"]), separator, tie
    )
    if len(bad := [*counts.is_null().arg_true().head(1), *found.broken[:1]]):
        text = body["text"][int(min(bad))]
        raise fault(min(bad), f"is {text!r:.60}, not a ranking such as {example!r}; {_CUT_SHORT}")
    try:
        weights = frames.weights(counts)
    except RowError as error:
        raise fault(error.row, error.problem) from None
    numbers = found.labels.cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    is_skip = (found.labels == "-").to_numpy() & is_blt
    is_bad = ((numbers < 1) | (numbers > len(names))) & ~is_skip
    if (is_bad_mark := is_bad[found.marks.labels]).any():
        label = found.labels[int(found.marks.labels[is_bad_mark.argmax()])]
        raise fault(
            np.argmax(found.marks.per_value(is_bad) > 0),
            f"lists item {label!r:.40}, but the items are numbered 1 to {len(names)}; mend it",
        )
    read = found.marks
    if is_skip.any():
        assert read.starts is not None
        ranks = marks.dense_ranks(np.ones(len(read.labels), np.bool_), read.starts)
        ranks = ranks if read.ranks is None else read.ranks
        read = read._replace(ranks=np.where(is_skip[read.labels], np.nan, ranks))
    read = read._replace(labels=np.maximum(numbers - 1, 0).astype(np.uint32)[read.labels])
    # These formats escape no formulas, so an apostrophe that seems to must survive its removal.
    labels = pl.Series(names, dtype=pl.String).str.replace(f"^('{words.FORMULA})", "'$1")
    ballots = Ballots([read], labels, lambda row: f"line {lines[row]}", weights=weights)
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
    lines = _lines(data)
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
    names, first = _alternatives(fields, len(data))
    body = lines.filter(~is_header)
    if first == 0:
        body = _counted_from_one(body)
    pattern = r"^(?<count>[^:]+?)\s*:(?<order>.*)$"
    ballots = _orders(body, pattern, "13: 1,{4,3},2", names, ",")
    assert ballots.weights is not None
    for key, actual in (
        ("NUMBER VOTERS", ballots.weights.sum()),
        ("NUMBER UNIQUE ORDERS", len(body)),
    ):
        if key in fields:
            _check_total(*fields[key], key, float(actual))
    if "DATA TYPE" in fields:
        _check_type(ballots, kind, len(names))
    ballots.are_text = fields.get("LABELS", (0, ""))[1] != "integers" and any(
        key.startswith("ALTERNATIVE NAME") for key in fields
    )
    ballots.unlisted = {"unseen": "unseen", "below": "below"}.get(
        fields.get("UNLISTED", (0, ""))[1]
    )
    ballots.notes.insert(0, "Read as PrefLib, with a line for each order and its count of voters.")
    return ballots


def _counted_from_one(body: pl.DataFrame) -> pl.DataFrame:
    """Renumber the orders of a file whose items are numbered from 0, as some programs write."""

    def shifted(text: str) -> str:
        count, colon, order = text.partition(":")
        return count + colon + re.sub(r"\d{1,18}", lambda number: str(int(number[0]) + 1), order)

    return body.with_columns(
        text=pl.Series([shifted(text) for text in body["text"]], dtype=pl.String)
    )


def _alternatives(fields: dict[str, tuple[int, str]], size: int) -> tuple[list[str], int]:
    """Return the items' names, and the number of the first."""
    named = {
        key[17:]: field for key, field in fields.items() if key.startswith("ALTERNATIVE NAME ")
    }
    count = len(named)
    if "NUMBER ALTERNATIVES" in fields:
        line, text = fields["NUMBER ALTERNATIVES"]
        count = _whole(text, line, "NUMBER ALTERNATIVES", min(size, checks.MAX_ITEMS))
        if named and count != len(named):
            raise RankmixError(
                f"line {line} gives NUMBER ALTERNATIVES as {count:,}, but {len(named):,} are "
                f"named; {_CUT_SHORT}"
            )
    if not count:
        raise RankmixError(f"the PrefLib header gives no alternatives; {_CUT_SHORT}")
    first = 0 if "0" in named else 1
    numbers = list(map(str, range(first, first + count)))
    for number in named.keys() - set(numbers):
        raise RankmixError(
            f"line {named[number][0]} names alternative {number!r:.40}; number them 1 to {count}"
        )
    return [named[number][1] for number in numbers] if named else numbers, first


def _check_total(line: int, text: str, key: str, actual: float) -> None:
    try:
        is_equal = abs(float(text) - actual) <= 1e-12 * actual
    except ValueError:
        is_equal = False
    if not is_equal:
        raise RankmixError(
            f"line {line} gives {key} as {text:.40}, but the orders below make it {actual:.15g}; "
            f"{_CUT_SHORT}"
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
        places: Floats = marks.dense_ranks(np.ones(len(read.ranks), np.bool_), read.starts)
        row = int(np.searchsorted(read.starts, np.argmax(places != read.ranks), side="right")) - 1
        raise RankmixError(
            f"{ballots.where(row)} has a tie, but DATA TYPE is {kind}, which is strict; mend the "
            f"line, or make the type t{kind[1:]}"
        )


def _read_old_preflib(lines: pl.DataFrame) -> Ballots:
    if lines.is_empty():
        raise RankmixError(f"there are only comments; {_CUT_SHORT}")
    line, text = lines.row(0)
    count = _whole(text, line, "the number of items", max(len(lines) - 2, 0))
    names = []
    for expected, (line, text) in enumerate(lines[1 : count + 1].iter_rows(), 1):
        number, _, name = text.partition(",")
        if number.strip() != str(expected):
            raise RankmixError(f"line {line} is {text!r:.60}, not '{expected},name'; mend it")
        names.append(name.strip())
    if not names:
        raise RankmixError(f"line {line} gives no items; {_CUT_SHORT}")
    line, text = lines.row(count + 1)
    totals, body = text.split(","), lines[count + 2 :]
    if len(totals) != 3:
        raise RankmixError(f"line {line} is {text!r:.60}, not 'voters,votes,orders'; mend it")
    ballots = _orders(body, r"^(?<count>[^,]+?)\s*(?:,|$)(?<order>.*)$", "13,1,{4,3}", names, ",")
    assert ballots.weights is not None
    _check_total(line, totals[1], "the sum of the counts", float(ballots.weights.sum()))
    _check_total(line, totals[2], "the number of orders", len(body))
    note = "Read as PrefLib's old format, with a line for each order and its count of voters."
    ballots.notes.insert(0, note)
    return ballots


def read_blt(data: bytes) -> Ballots:
    """Read a BLT file: candidates and seats, the ballots, a 0, the names, and a title."""
    lines = _lines(data).filter(~pl.col("text").str.starts_with("#"))
    bare = lines["text"].str.replace(r"\s*#.*", "").str.replace_all(r"\s+", " ")
    if not (bare == "0").any():
        line = lines["line"][-1] if len(lines) else 1
        raise RankmixError(
            f"line {line} is the last, but no line '0' has ended the ballots; {_CUT_SHORT}"
        )
    end = (bare == "0").arg_true()[0]
    count = _whole(
        bare[0].partition(" ")[0], lines["line"][0], "the number of candidates", len(data)
    )
    names = _candidates(lines["text"][end + 1 :].to_list(), count)
    if not 0 < count <= len(names):
        raise RankmixError(
            f"line {lines['line'][0]} gives {count:,} candidates, but {len(names):,} are named "
            f"after the ballots; {_CUT_SHORT}"
        )
    body = lines.with_columns(text=bare)[1:end]
    withdrawn = []
    if len(body) and re.fullmatch(r"(-\d{1,9} ?)+", body["text"][0]):
        withdrawn, body = [int(n) for n in re.findall(r"\d+", body["text"][0])], body[1:]
    pattern = r"^(?:\(.*\) ?)?(?<count>\S+) (?<order>(?:.* )?)0$"
    ballots = _orders(body, pattern, "13 1 4 2 0", names[:count], " ")
    ballots.notes.insert(0, "Read as BLT, with a line for each ballot and its count of voters.")
    if shown := [names[number - 1] for number in withdrawn if 0 < number <= count]:
        ballots.notes.append(f"The file marks {some(shown)} as withdrawn; they were kept.")
    return ballots


def _candidates(lines: list[str], count: int) -> list[str]:
    """Return the names, which are quoted or a line each. A party may follow a quoted name."""
    quoted = [re.findall(r'"((?:[^"]|"")*)"', line) for line in lines]
    if len(lines) < count:
        return [name.replace('""', '"').strip() for names in quoted for name in names]
    return [
        names[0].replace('""', '"').strip() if line.startswith('"') and names else line
        for line, names in zip(lines, quoted, strict=True)
    ]

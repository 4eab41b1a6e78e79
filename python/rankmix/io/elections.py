"""BLT and ABIF files, in which programs that count elections keep their ballots."""

from __future__ import annotations

import re

import polars as pl

from rankmix import _core
from rankmix.errors import RankmixError, some
from rankmix.io.column import pack, unpack
from rankmix.io.marks import Ballots, Marks
from rankmix.io.preflib import CUT_SHORT, lines_of, listed, orders, whole

_QUOTED = r'"(?:[^"\n]|"")*"'
#: In ABIF: a candidate's token or full name, and one with its rating.
_NAME = r'(?:\[[^\]]*\]|"[^"]*"|[^\s>=,/\[\]"#:](?:[^>=,/\[\]"#:]*[^\s>=,/\[\]"#:])?)'
_ENTRY = rf"{_NAME}(?:\s*/\s*-?[0-9]+(?:\.[0-9]+)?)?"


def read_blt(data: bytes) -> Ballots:
    """Read a BLT file: candidates and seats, options, the ballots, a 0, the names, and a title."""
    comment = rb'("[^"\n]*")|/\*(?s:.*?)(?:\*/|\Z)|#[^\r\n]*'
    if b"#" in data or b"/*" in data:
        data = re.sub(
            comment, lambda found: found[1] or b" " + re.sub(rb"[^\r\n]", b"", found[0]), data
        )
    lines = lines_of(data)
    word = pl.col("word")
    spaced = pl.col("text").str.replace_all(r"\s*=\s*", "=")
    pattern = rf"{_QUOTED}|\([^)]*\)|\[[^\]]*\]?|[^\s\[]+"
    stream = lines.select("line", word=spaced.str.extract_all(pattern))
    stream = stream.explode("word", empty_as_null=False)
    # A 0 ends a ballot, unless it stands first: there it is a weight, or else ends all the ballots.
    is_first = word.shift().str.contains(r"^0$|^\[|^-[0-9]") | (pl.int_range(pl.len()) == 2)
    is_weight = word.shift(-1).str.contains(r"^[1-9]") & (pl.col("line").diff(-1) == 0)
    is_last = (word == "0") & is_first & ~is_weight.fill_null(False)
    stream = stream.with_columns(ends=(word == "0") & ~is_first, last=is_last)
    if not stream["last"][2:].any():
        line = lines["line"][-1] if len(lines) else 1
        raise RankmixError(
            f"line {line} is the last, but no '0' has ended the ballots; {CUT_SHORT}"
        )
    end = stream["last"][2:].arg_true()[0] + 2
    count = whole(stream["word"][0], stream["line"][0], "the number of candidates", len(data))
    rest = lines.filter(pl.col("line") >= stream["line"][end])["text"].to_list()
    rest[0] = "".join(rest[0].partition('"')[1:])
    names = _candidates([line for line in rest if line], count)
    if not 0 < count <= len(names):
        raise RankmixError(
            f"line {stream['line'][0]} gives {count:,} candidates, but {len(names):,} are named "
            f"after the ballots; {CUT_SHORT}"
        )
    body = stream[2:end]
    is_option = word.str.contains(r"^\[|^-[0-9]") & (pl.col("ends").cum_sum() == 0)
    options = [text.strip("[]").split() or [""] for text in body.filter(is_option)["word"]]
    nicks = next((option[1:] for option in options if option[0] == "nick"), [])
    numbers = {nick: number for number, nick in enumerate(nicks, 1)}
    numbers |= {str(number): number for number in range(1, count + 1)}
    body, notes = _weighted(body.filter(~is_option), list(numbers))
    ballots = orders(
        body, r"^(?<count>\S+)(?<order>.*) 0$", "13 1 4 2 0", names[:count], numbers, " "
    )
    how = "Read as BLT, with a line for each ballot and its count of voters."
    ballots.notes[:0] = [how, *notes]
    out = [
        n for o in options for n in (o[1:] if o[0] == "withdrawn" else re.findall("^-(.*)", o[0]))
    ]
    if shown := [names[numbers[name] - 1] for name in out if 0 < numbers.get(name, 0) <= count]:
        ballots.notes.append(f"The file marks {some(shown)} as withdrawn; they were kept.")
    return ballots


def _weighted(stream: pl.DataFrame, candidates: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """Return a line for each ballot that begins with its weight, and any note.

    After a ballot's id, OpenSTV writes a weight and Droop does not. Only the numbers tell which.
    """
    word, ballot = pl.col("word"), pl.col("ends").cum_sum().shift(fill_value=0).alias("ballot")
    is_id = word.str.starts_with("(")
    rows = stream.group_by(ballot, maintain_order=True).agg(
        pl.min("line"), word.filter(~is_id), id=is_id.any()
    )
    first, text = word.list.first(), word.list.join(" ")
    is_no_mark = ~first.str.extract("^([^=]*)").is_in([*candidates, "0", "-"])
    is_again = word.list.slice(1).list.contains(first)
    has_weights = (first == "1").all() | ((is_no_mark | is_again).mean() > 0.2)
    if not rows["id"].any() or rows.filter("id").select(has_weights).item():
        return rows.select("line", text=text), []
    rows = rows.select("line", text=pl.when("id").then("1 " + text).otherwise(text))
    return rows, ["A ballot with an id has no weight, and counts once."]


def _candidates(lines: list[str], count: int) -> list[str]:
    """Return the names, which are quoted or a line each. A party may follow a quoted name."""
    quoted = [
        [n[1:-1].replace('""', '"').strip() for n in re.findall(_QUOTED, line)] for line in lines
    ]
    names = [
        own if line.startswith('"') and own else [line]
        for line, own in zip(lines, quoted, strict=True)
    ]
    every = [name for own in names for name in own]
    with_party = sum(len(own) > 1 for own in names[:count])
    # A title, a source and a comment may follow the names.
    has_parties = len(lines) >= count and (len(every) > count + 3 or 2 * with_party > count)
    return [own[0] for own in names] if has_parties else every


def read_abif(data: bytes) -> Ballots:
    """Read ABIF: lines such as ``12:A>B=C`` or ``12:A/5,B/3``, and names such as ``=A:[Ann]``."""
    lines, text = lines_of(data).filter(~pl.col("text").str.contains(r"^[#{@]")), pl.col("text")
    naming = rf"^=?\s*(?<token>{_NAME})\s*:\s*(?<name>{_NAME})\s*(?:#.*)?$"
    is_name = text.str.contains(naming) & ~text.str.contains("^[0-9]")
    names = {}
    declarations = lines.filter(is_name)["text"].str.extract_groups(naming).struct.unnest()
    for token, name in declarations.rows():
        token, name = (name, token) if token.startswith("[") else (token, name)
        names[token.strip('[]"')] = name.strip('[]"')
    body = lines.filter(~is_name)
    order = rf"(?<order>(?:{_ENTRY}(?:\s*[>=,]\s*{_ENTRY})*)?)"
    ballot = rf"^(?<count>[0-9.]+)\s*[:*]\s*{order}\s*(?:#.*|:\s*\{{.*)?$"
    body, weights = listed(body, ballot, "12:A>B=C")
    entry, rating = pl.col("entry"), pl.col("rating")
    cells = body.with_row_index("row").select(
        "row", "line", entry=(">" + pl.col("order")).str.extract_all(rf"[>=,]\s*{_ENTRY}")
    )
    lengths = cells["entry"].list.len().to_numpy()
    cells = cells.explode("entry", empty_as_null=False).with_columns(
        mark=entry.str.head(1),
        name=entry.str.extract(f"({_NAME})").str.strip_chars('[]"').replace(names),
        rating=entry.str.extract(r"/\s*([-0-9.]+)$").cast(pl.Float64),
    )
    is_rated = (pl.col("mark") == ",").any().over("row")
    if len(unclear := cells.filter(is_rated & rating.is_null())):
        raise RankmixError(
            f"line {unclear['line'][0]} has commas, but not a rating for each candidate; write "
            "'>' between ranks and '=' within a tie"
        )
    places = pl.when(pl.col("mark") == ">").then(pl.int_range(1, pl.len() + 1)).forward_fill()
    rated = pl.when(is_rated).then(rating.rank("min", descending=True).over("row"))
    ranks = cells.select(rated.otherwise(places.over("row")).cast(pl.Float64)).to_series()
    declared = pl.Series([*names.values()], dtype=pl.String)
    codes, packed = _core.distinct_texts(pack(pl.concat([declared, cells["name"]])))
    if not codes.all():
        raise RankmixError("a candidate's name is empty; name each")
    read = Marks.of_rows(codes[len(names) :] - 1, lengths, ranks.to_numpy())
    note = "Read as ABIF, with a line for each ballot and its count of voters."
    ballots = Ballots([read], unpack(packed)[1:], lambda row: f"line {body['line'][row]}", [note])
    ballots.weights, ballots.are_items, ballots.are_text = weights, True, True
    return ballots

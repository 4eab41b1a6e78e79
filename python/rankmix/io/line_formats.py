"""Formats of lines: the ballots of BLT, ABIF and Condorcet files, and the games of PGN."""

import re

import polars as pl

from rankmix.data.items import Items
from rankmix.errors import RankmixError, cure, some
from rankmix.io import words
from rankmix.io.column import Column
from rankmix.io.contents import Contents
from rankmix.io.marks import Ballots, Marks
from rankmix.io.preflib import CUT_SHORT, lines_of, name, orders, whole
from rankmix.io.sheet import Sheet


def read_blt(contents: Contents) -> Ballots:
    """Read a BLT file: candidates and seats, options, the ballots, a 0, the names, and a title."""
    data, comment = contents.data, rb'("[^"\n]*")|/\*(?s:.*?)(?:\*/|\Z)|#[^\r\n]*'
    if b"#" in data or b"/*" in data:
        data = re.sub(comment, lambda own: own[1] or b" " + re.sub(rb"[^\r\n]", b"", own[0]), data)
    lines, word = lines_of(data), pl.col("word")
    if re.match(rb"\s*\d+[,;]", data):  # A spreadsheet saved it, with a cell for each number.
        text = pl.col("text").str.strip_chars_end(",;")
        cells = pl.when(text.str.contains(r"^[-\d.,; =]*$")).then(text.str.replace_all("[,;]", " "))
        lines = lines.with_columns(cells.otherwise(text)).filter(text != "")
        if "0" not in lines["text"]:  # Scottish councils number the names that follow the ballots.
            ended = text.str.replace(r'^"*Candidate 1"*,', "0\n")
            lines = lines.with_columns(
                ended.str.replace(r'^"*Candidate \d+"*,', "").str.split("\n")
            )
            lines = lines.explode("text", empty_as_null=False)
    lines = _closed(lines)
    spaced = pl.col("text").str.replace_all(r"\s*=\s*", "=")
    pattern = rf"{words.BLT_NAME}|\([^)]*\)|\[[^\]]*\]?|[^\s\[]+"
    stream = lines.select("line", word=spaced.str.extract_all(pattern))
    stream = stream.explode("word", empty_as_null=False)
    # A 0 ends a ballot, unless it stands first: there it is a weight, or else ends all the ballots.
    is_first = word.shift().str.contains(r"^0$|^\[|^-[0-9]") | (pl.int_range(pl.len()) == 2)
    is_weight = word.shift(-1).str.contains(r"^[1-9]") & (pl.col("line").diff(-1) == 0)
    is_last = (word == "0") & is_first & ~is_weight.fill_null(False)
    stream = stream.with_columns(ends=(word == "0") & ~is_first, last=is_last)
    if not stream["last"][2:].any():
        line = lines["line"][-1] if len(lines) else 1
        raise RankmixError(f"line {line} is the last, but no '0' ends the ballots; {CUT_SHORT}")
    end = stream["last"][2:].arg_true()[0] + 2
    count = whole(stream["word"][0], stream["line"][0], "the number of candidates", len(data))
    rest = lines.filter(pl.col("line") >= stream["line"][end])["text"].to_list()
    rest[0] = "".join(rest[0].partition('"')[1:])
    names, body = _candidates([line for line in rest if line], count), stream[2:end]
    if not 0 < count <= len(names):
        problem = f"gives {count:,} candidates, but {len(names):,} are named after the ballots"
        raise RankmixError(f"line {stream['line'][0]} {problem}; {CUT_SHORT}")
    is_option = word.str.contains(r"^\[|^-[0-9]") & (pl.col("ends").cum_sum() == 0)
    options = [text.strip("[]").split() or [""] for text in body.filter(is_option)["word"]]
    nicks = next((option[1:] for option in options if option[0] == "nick"), [])
    numbers = {nick: number for number, nick in enumerate(nicks, 1)}
    numbers |= {str(number): number for number in range(1, count + 1)} | {"-": -1}
    body, notes = _weighted(body.filter(~is_option), list(numbers))
    ballots = orders(body, "BLT", r"^(\S+)(.*) 0$", "13 1 4 2 0", " =")
    ballots = name(ballots, names[:count], numbers)
    ballots.notes += notes
    out = [n for option in options if option[0] == "withdrawn" for n in option[1:]]
    out += [option[0][1:] for option in options if option[0].startswith("-")]
    if shown := [names[numbers[own] - 1] for own in out if 0 < numbers.get(own, 0) <= count]:
        ballots.struck, advice = shown, cure("to keep them, name all the candidates in {items}.")
        ballots.notes.append(f"Left out {some(shown)}, marked as withdrawn; " + advice)
    return ballots


def _closed(lines: pl.DataFrame) -> pl.DataFrame:
    """Where each line is a ballot, end it with a 0, and write any 0 within it as a skipped rank.

    That is so if a lone 0 ends the ballots, and no line holds more than one could.
    """
    text, ends = pl.col("text"), (lines["text"] == "0").arg_true()
    size = re.fullmatch(r"(\d{1,9})\s+\d+", lines["text"][0]) if len(ends) == 1 else None
    if size is None:
        return lines
    is_ballot = pl.int_range(pl.len()).is_between(1, ends[0] - 1) & text.str.contains(r"^[\d.]")
    weight = text.str.extract(r"^(\S+)")
    ranks = text.str.replace(r"^\S+", "").str.replace(r"\s0$", "").str.replace_all(r"\b0\b", "-")
    marks = ranks.str.extract_all(r"\d+").cast(pl.List(pl.Float64)).list
    is_overfull = (marks.n_unique() < marks.len()) | (marks.max() > int(size[1]))
    are_several = text.str.contains(r"\s0\s") & is_overfull
    if 10 * lines.select((is_ballot & are_several).sum()).item() >= ends[0]:
        return lines
    return lines.with_columns(text=pl.when(is_ballot).then(weight + ranks + " 0").otherwise(text))


def _weighted(stream: pl.DataFrame, candidates: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """Return a line for each ballot that begins with its weight, and any note.

    After a ballot's id, OpenSTV writes a weight and Droop does not. Only the numbers tell which.
    """
    word, ballot = pl.col("word"), pl.col("ends").cum_sum().shift(fill_value=0).alias("ballot")
    is_id = word.str.starts_with("(")
    rows = stream.group_by(ballot, maintain_order=True)
    ballots = rows.agg(pl.min("line"), word.filter(~is_id), id=is_id.any())
    first, text = word.list.first(), word.list.join(" ")
    is_no_mark = ~first.str.extract("^([^=]*)").is_in([*candidates, "0"])
    is_again = word.list.slice(1).list.contains(first)
    has_weights = (first == "1").all() | ((is_no_mark | is_again).mean() > 0.2)
    if not ballots["id"].any() or ballots.filter("id").select(has_weights).item():
        return ballots.select("line", text=text), []
    ballots = ballots.select("line", text=pl.when("id").then("1 " + text).otherwise(text))
    return ballots, ["A ballot with an id has no weight, and counts once."]


def _candidates(lines: list[str], count: int) -> list[str]:
    """Return the names, which are quoted or a line each. A party may follow a quoted name."""
    lines = [line.replace('\\"', '""') for line in lines]
    patterns = [words.NICKNAMED if words.NICKNAMED.fullmatch(x) else words.BLT_NAME for x in lines]
    found = [p.findall(x) * x.startswith('"') or [x] for p, x in zip(patterns, lines, strict=True)]
    names = [[quoted.replace('""', '"').strip() for quoted in own] for own in found]
    every = [one for own in names for one in own]
    with_party = sum(len(own) > 1 for own in names[:count])
    # A title, a source and a comment may follow the names.
    has_parties = len(lines) >= count and (len(every) > count + 3 or 2 * with_party > count)
    has_parties |= len(lines) > count and with_party > 1
    return [own[0] for own in names] if has_parties else every


def read_abif(contents: Contents) -> Ballots:
    """Read ABIF: lines such as ``12:A>B=C`` or ``12:A/5,B/3``, and names such as ``=A:[Ann]``."""
    text, mark, rating = pl.col("text"), pl.col("mark"), pl.col("rating")
    lines = lines_of(contents.data).filter(~text.str.contains(r"^[#{@]"))
    naming = rf"^=?\s*({words.ABIF_NAME})\s*:\s*({words.ABIF_NAME})\s*(?:#.*)?$"
    is_name, names = text.str.contains(naming) & ~text.str.contains("^[0-9]"), {}
    for pair in lines.filter(is_name)["text"].str.extract_groups(naming).struct.unnest().rows():
        token, full = (part.strip('[]"') for part in pair[:: -1 if pair[0][0] == "[" else 1])
        names[token] = full
    order = rf"((?:{words.ABIF_ENTRY}(?:\s*[>=,]\s*{words.ABIF_ENTRY})*)?)"
    pattern, body = rf"^([0-9.]+)\s*[:*]\s*{order}\s*(?:#.*|:\s*\{{.*)?$", lines.filter(~is_name)
    ballots = orders(body, "ABIF", pattern, "12:A>B=C", ">")
    entries = (">" + text.str.extract(pattern, 2)).str.extract_all(rf"[>=,]\s*{words.ABIF_ENTRY}")
    rows = body.with_columns(text=entries)
    cells = rows.explode("text", empty_as_null=False).with_columns(
        mark=text.str.head(1),
        name=text.str.extract(f"({words.ABIF_NAME})").str.strip_chars('[]"').replace(names),
        rating=text.str.extract(r"/\s*([-0-9.]+)$").cast(pl.Float64),
    )
    is_rated = (mark == ",").any().over("line")
    for line in cells.filter(is_rated & rating.is_null())["line"][:1]:
        problem = f"line {line} has commas, but not a rating for each candidate"
        raise RankmixError(f"{problem}; write '>' between ranks and '=' within a tie")
    places = pl.when(mark == ">").then(pl.int_range(1, pl.len() + 1)).forward_fill().over("line")
    rated = pl.when(is_rated).then(rating.rank("min", descending=True).over("line"))
    ranks = cells.select(rated.otherwise(places).cast(pl.Float64)).to_series().to_numpy()
    listed = Column.of(pl.concat([pl.Series([*names.values()], dtype=pl.String), cells["name"]]))
    if not listed.codes.all():
        raise RankmixError("a candidate's name is empty; name each")
    sizes = rows["text"].list.len().to_numpy()
    ballots.columns = [Marks.of_rows(listed.codes[len(names) :] - 1, sizes, ranks)]
    ballots.labels, ballots.are_items = listed.values[1:], True
    return ballots


def read_cef(contents: Contents) -> Ballots:
    """Read the Condorcet Election Format: lines such as ``tag || A > B = C ^2 * 12``."""
    lines, text = lines_of(contents.data), pl.col("text")
    given = lines["text"].str.extract_groups(r"^#/\s*([^:]*?)\s*:([^#]*)").struct.unnest()
    said = {key.lower(): value.strip() for key, value in given.drop_nulls().rows()}
    body = lines.with_columns(text.str.replace("#.*", "").str.replace(r"^.*\|\|", ""))
    count, weight = (text.str.extract(rf"\{s}\s*(\d+)").cast(float).fill_null(1) for s in "*^")
    count = count * weight if said.get("weight allowed", "").lower() == "true" else count
    order = text.str.replace(r"(?:[*^]\s*\d+\s*)*$", "").str.replace("/EMPTY_RANKING/", "")
    body = body.filter(text != "").with_columns(text=pl.format("{}:{}", count, order))
    kind = "the Condorcet Election Format"
    ballots = orders(body, kind, r"^([^:]*):([^*^]*)$", "A > B = C * 12", ">=")
    if names := [*filter(None, map(str.strip, said.get("candidates", "").split(";")))]:
        ballots.declared = Items.of(names, "Candidates")
        ballots.struck = sorted(set(ballots.labels) - {"", *names})
    if ballots.struck:
        ballots.notes.append(f"Left out {some(ballots.struck)}, not among the Candidates.")
    ballots.unlisted = "unseen" if said.get("implicit ranking", "").lower() == "false" else "below"
    return ballots


def read_pgn(contents: Contents, _: object) -> Sheet:
    """Return a row for each game of chess, which begins at the first tag after any moves."""
    text, tag, value = pl.col("text"), pl.col("tag"), pl.col("value")
    is_tag, key = text.str.contains(f"^{words.PGN_TAG}"), text.str.extract(f"^{words.PGN_TAG}")
    begins = is_tag & (~is_tag.shift(fill_value=False) | (key == key.drop_nulls().first()))
    lines = lines_of(contents.data).with_columns(game=begins.cum_sum()).filter(is_tag)
    tags = lines.with_columns(text.str.extract_all(words.PGN_TAG))
    tags = tags.explode("text", empty_as_null=False)
    said = text.str.extract(words.PGN_TAG, 2).str.replace_all(r"\\(.)", "$1")
    tags = tags.with_columns(tag=key.str.to_titlecase().replace("Utcdate", "Date"), value=said)
    sides = {"a": "White", "b": "Black", "winner": "Result"}
    given = ~value.str.contains("^[?*]|^0-0$")
    fields = {own: value.filter(tag == own, given).first() for own in (*sides.values(), "Date")}
    by_game = tags.group_by("game", maintain_order=True)
    games = by_game.agg(pl.min("line"), **fields, count=(tag == "White").sum())
    for line in games.filter(pl.col("count") != 1)["line"][:1] if len(games) else [1]:
        raise RankmixError(f"line {line} does not begin one game with a White tag; mend it")
    dates = pl.col("Date").str.replace_all(r"\.\?\?", ".01")
    sheet = Sheet.of(games.select(*sides.values(), dates), "PGN", "the game at line")
    return sheet.but(lines=games["line"].to_numpy(), stated=sides)

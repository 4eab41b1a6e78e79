"""``rankmix predict``."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

import rankmix as rx
from rankmix import io
from rankmix._base.text import counted, percent, shortened
from rankmix.cli import inputs, options, outputs
from rankmix.cli.options import option
from rankmix.errors import for_shell, some
from rankmix.io import words
from rankmix.io.column import Column
from rankmix.models.worth.ratings.forecast import as_known
from rankmix.models.worth.ratings.teams import players_of
from rankmix.present.tables import aligned
from rankmix.present.wording import more

EXAMPLES = options.examples(
    "rankmix predict ratings.json fixtures.csv --out forecasts.csv",
    "rankmix predict matches.csv fixtures.csv --a home --b away --time date",
    "rankmix predict ratings.json starters.csv --item driver --event race",
)
SHOWN = 40
HEADINGS = {"p_a": "First wins", "p_tie": "Tie", "p_b": "Second wins", "p_win": "Wins"}


def _column(help: str, name: str) -> Any:
    return option(help, f"--{name}", metavar="NAME")


def predict(
    ratings: Annotated[Path, typer.Argument(help="Ratings that rate saved, or results to rate.")],
    fixtures: Annotated[Path, typer.Argument(help="A table of contests, or of starters.")],
    *,
    a: Annotated[str | None, _column("The column of the home or first side.", "a")] = None,
    b: Annotated[str | None, _column("The column of the other side.", "b")] = None,
    item: Annotated[str | None, _column("For a field, the column of starters.", "item")] = None,
    event: Annotated[str | None, _column("The column of each starter's race.", "event")] = None,
    time: Annotated[str | None, _column("The column of times, or one time.", "time")] = None,
    dates: Annotated[str | None, option(options.READING["dates"].help, metavar="ORDER")] = None,
    features: Annotated[
        list[str] | None, option("Each side's value, as in home=at_home,0.", metavar="A,B")
    ] = None,
    traits: Annotated[
        list[str] | None, option("For results: facts such as the surface.", metavar="A,B")
    ] = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Give the chances of a win, a tie and a loss in fixtures, or of winning in a field."""
    outputs.check([ratings, fixtures], out=out)
    found, frame = _ratings(ratings, options.split(traits or [])), io.read_table(fixtures)
    known = found.items["item"].cast(pl.String).implode()
    columns = [Column.of(column) for column in frame if not column.dtype.is_nested()]
    time = time or next(
        (c.name for t in words.TIMES.values() for c in columns if c.is_called(t)), None
    )
    when: Any = time if found._history else None
    if when in frame.columns and found._past.now.dtype.is_temporal():
        when = inputs.dates(frame[when], dates)
    names = [name for name in ([item] if item else [a, b]) if name]
    if not item and not (a and b):
        rated = [c for c in columns if _players(c.values, found).is_in(known).any()]
        named = [
            c
            for c in columns
            if c.is_text and c.is_called(f"(?:{words.HOME}|{words.AWAY})(?: team)?")
        ]
        names = _sides([c for c in columns if c in rated + named and c.name != time], names)
    if len(names) == 2:
        given = options.named_features(features or [])
        table = found.predict(frame, a=names[0], b=names[1], time=when, features=given)
    else:
        event = event or next((c.name for c in columns if c.is_called(words.EVENT)), None)
        table = found.predict_field(frame, item=names[0], event=event, time=when)
    labels = _players(pl.concat(frame[name].cast(pl.String) for name in names), found)
    new = labels.filter(~labels.is_in(known)).unique(maintain_order=True).to_list()

    def text() -> str:
        shown = table.head(SHOWN)
        texts = [n for n in (time, event, *found.traits["trait"], *names) if n in frame.columns]
        cells = {shortened(n, 40): [shortened(c, 40) for c in shown[n]] for n in texts if n}
        chances = {h: list(map(percent, shown[n])) for n, h in HEADINGS.items() if n in shown}
        said = [*aligned(cells | chances, list(cells)), *more(table.height - SHOWN, "")]
        return "\n".join(map(for_shell, [*said, *_notes(found, frame, labels, new)]))

    outputs.Result(text, {"forecasts": table, "newcomers": new}, table).deliver(as_json, out)


def _notes(
    ratings: rx.Ratings, frame: pl.DataFrame, labels: pl.Series, new: list[str]
) -> Iterator[str]:
    if new:
        count = counted(len(new), "item")
        yield f"Note: {count} had no rating, so each is taken for a newcomer: {some(new, 10)}."
    gone = ratings.items.filter(pl.col("place").is_null())["item"].cast(pl.String)
    if names := gone.filter(gone.is_in(labels.implode())).to_list():
        yield f"Note: the last results of {some(names, 10)} are long past, and may say little."
    traits = None if ratings.data is None else ratings.data.traits
    known = [] if traits is None else traits.columns
    if unused := [name for name in known if name in frame and name not in ratings.traits["trait"]]:
        yield f"Note: the chances ignore {some(unused)}; to allow for one, name it in --traits."


def _ratings(path: Path, traits: list[str]) -> rx.Ratings:
    found = rx.load(path) if path.suffix.lower() == ".json" else rx.rate(path, traits=traits)
    if not isinstance(found, rx.Ratings):
        raise rx.RankmixError(f"{path} holds a model; save ratings with rankmix rate --save")
    if found.data is None and (lacking := [t for t in traits if t not in found.traits["trait"]]):
        raise rx.RankmixError(f"{path} was rated without {some(lacking)}; rate again with --traits")
    return found


def _players(labels: pl.Series, ratings: rx.Ratings) -> pl.Series:
    teams = ratings._forecast.teams
    known = ratings.items["item"].cast(pl.String)
    return as_known(players_of(labels, teams).explode() if teams else labels, known)


def _sides(sides: list[Column], given: list[str]) -> list[str]:
    """Name the one or two columns of items, with the home side first."""
    if given or len(sides) not in (1, 2):
        raise rx.RankmixError(
            "it is not clear which columns of the fixtures hold the rated items; pass --a and --b, "
            "or --item for a field of starters"
        )
    return [c.name for c in sorted(sides, key=lambda c: c.says(words.AWAY) - c.says(words.HOME))]

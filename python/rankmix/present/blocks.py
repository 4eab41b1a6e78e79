"""The parts that a page is made of. They hold plain text, which the template escapes."""

from __future__ import annotations

import base64
import gc
import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, NamedTuple

from rankmix.plot import canvas

WIDE_INCHES = 8.0
NARROW_INCHES = 4.3
FIGURE_LETTERS = 20
TABLE_ROWS, PLOT_ROWS = 500, 25
#: A table of more rows than this sorts and filters, and a longer word than this may break.
SHORT_ROWS, WORD_LETTERS = 10, 14
#: A phone has room for this many columns on one line.
PHONE_COLUMNS = 4
#: The questions that many results answer, by anchor, in the order of the page.
QUESTIONS = {
    "verdict": "What do the rankings show?",
    "groups": "How do the groups differ?",
    "members": "Who is in each group?",
    "judged": "What is the order in this judge's eyes?",
    "shares": "What do people prefer?",
    "local": "What beats the local variety?",
    "order": "What is the order?",
    "sure": "What could change the answer?",
    "pairs": "Who beats whom?",
    "trust": "Whom to trust?",
    "fit": "How well does the model fit?",
    "data": "How was the data read?",
    "method": "What was the method?",
}
#: These come last, with their evidence folded away.
FOLDED = ("fit", "data", "method")


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    kind: ClassVar[str] = "text"
    text: str


@dataclass(frozen=True)
class TextTable:
    """Columns of text by heading. Those in `words` are set left, and wrap; the rest are figures."""

    kind: ClassVar[str] = "table"
    title: str
    columns: Mapping[str, Sequence[str]]
    words: tuple[str, ...] = ()
    caption: str = ""
    #: Shares from 0 to 1, to draw behind a column's figures.
    bars: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @property
    def n_above(self) -> int:
        """How many columns, a name and any place before it, a phone sets above the figures."""
        named = (count for count, name in enumerate(self.columns, 1) if name in self.words)
        count = next(named, 0)
        return count if count <= 2 and len(self.columns) > PHONE_COLUMNS else 0

    @property
    def is_long(self) -> bool:
        """Whether the table is worth sorting and filtering."""
        return len(next(iter(self.columns.values()))) > SHORT_ROWS

    @staticmethod
    def must_break(text: str) -> bool:
        """Say whether a word of a cell is too long for a phone to keep whole."""
        return max(map(len, re.split(r"[ -]", text))) > WORD_LETTERS

    @property
    def wrapped(self) -> list[str]:
        """The `words`, and any other column too wide to keep on one line, such as long ids."""
        return [
            name
            for name, cells in self.columns.items()
            if name in self.words or max(map(len, cells), default=0) > FIGURE_LETTERS
        ]


@dataclass(frozen=True)
class Picture:
    """A plot as two SVG images, so that its text is legible on a phone as on a desk."""

    kind: ClassVar[str] = "picture"
    wide: str
    narrow: str
    caption: str

    @classmethod
    def of(cls, draw: Callable[..., object], height: float, caption: str) -> Picture:
        """Call ``draw(ax=...)``, and set the plot at each width."""
        wide, narrow = _svgs(draw, height)
        return cls(wide, narrow, caption)


Block = Text | TextTable | Picture


@dataclass(frozen=True)
class Section:
    """An answer in a sentence or two, and its evidence. Those with one anchor are joined."""

    anchor: str
    answer: str = ""
    blocks: Sequence[Block] = ()
    #: Needed unless the anchor is among `QUESTIONS`.
    question: str = ""


class Subtitle(NamedTuple):
    """What the page is about."""

    text: str


class Headline(NamedTuple):
    """The answer in one sentence. Without one, the page opens with its first section's answer."""

    text: str


class Caution(NamedTuple):
    """What a reader must know before believing the rest."""

    text: str


Part = Section | Subtitle | Headline | Caution


@contextmanager
def _uncollected() -> Iterator[None]:
    """Pause the garbage collector, which a figure's many objects would send over the whole heap."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _svgs(draw: Callable[..., object], height: float) -> list[str]:
    """Return a data URL for each width. Text stays text, so the browser draws every script."""
    from matplotlib import style
    from matplotlib.backends.backend_svg import RendererSVG
    from matplotlib.figure import Figure
    from matplotlib.textpath import text_to_path

    # A title's place is fixed, as seeking it measures every label again.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "rankmix", "axes.titley": 1.0}
    with style.context(["default", settings]), warnings.catch_warnings(), _uncollected():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure, images = Figure(figsize=(WIDE_INCHES, height), dpi=72), list[str]()
        draw(ax=(ax := figure.subplots()))
        measure = cache(text_to_path.get_text_width_height_descent)
        for width in (WIDE_INCHES, NARROW_INCHES):
            if images:
                canvas.resize(ax, width)
            image, nothing = io.StringIO(), {"Date": None, "Creator": None}
            renderer: Any = RendererSVG(*figure.bbox.size, image, metadata=nothing)  # type: ignore[no-untyped-call]
            renderer.get_text_width_height_descent = measure
            canvas.lay_out(ax, renderer)
            figure.draw(renderer)
            renderer.finalize()
            images.append(base64.b64encode(image.getvalue().encode()).decode())
    return [f"data:image/svg+xml;base64,{image}" for image in images]

"""One self-contained HTML page, which fetches nothing: the answer, its chart, doubts, evidence."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files

from rankmix._base import extras
from rankmix._base.files import atomic
from rankmix._base.text import visible
from rankmix._core import __version__
from rankmix.errors import Message
from rankmix.fitting.findings import DataRead
from rankmix.present.blocks import (
    FOLDED,
    QUESTIONS,
    Caution,
    Headline,
    Part,
    Picture,
    Section,
    Subtitle,
)
from rankmix.present.naming import in_nouns
from rankmix.present.privacy import Veil
from rankmix.present.wording import Findings, sections

#: The page's chart is the first picture in these sections.
CHARTED = ("verdict", "groups", "judged", "sure", "order")


def write_report(
    findings: Iterable[object], path: str | os.PathLike[str], title: str | None
) -> None:
    """Write the page. The findings are worked out only once it is known that it can be written."""
    extras.require("plot", "jinja2", "matplotlib")
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template, script = (
        files("rankmix.present").joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "tables.js")
    )
    with atomic(path) as draft:
        found = Findings(findings)
        veil = Veil(getattr(found.get(DataRead), "data", None))
        parts = [part for finding in found for part in sections(finding, found)]
        parts = [
            Caution(in_nouns(part.text, found.nouns)) if isinstance(part, Caution) else part
            for part in parts
        ]
        parts = list(map(veil.over, _merged(parts)))
        page = environment.from_string(template).render(
            title=visible(title or "Ranking report"),
            subtitle=next((part.text for part in parts if isinstance(part, Subtitle)), ""),
            cautions=list(dict.fromkeys(part.text for part in parts if isinstance(part, Caution))),
            folded=FOLDED,
            script=script,
            # The browser runs no script but the one with this hash.
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=__version__,
            **_laid_out(parts),
        )
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _merged(parts: list[Part]) -> list[Part]:
    """Join the sections that answer one question. Other questions come before the folded ones."""
    given = [part for part in parts if isinstance(part, Section)]
    anchors = dict.fromkeys([*QUESTIONS, *(part.anchor for part in given)])
    merged: list[Part] = [part for part in parts if not isinstance(part, Section)]
    for anchor in sorted(anchors, key=FOLDED.__contains__):
        if own := [part for part in given if part.anchor == anchor]:
            question = next(filter(None, (part.question for part in own)), "") or QUESTIONS[anchor]
            answer = Message(" ").join(filter(None, (part.answer for part in own)))
            blocks = [block for part in own for block in part.blocks]
            merged.append(Section(anchor, answer, blocks, question))
    return merged


def _laid_out(parts: list[Part]) -> dict[str, object]:
    """Take the answer, its chart and the doubts out of the sections, to stand before them."""
    by_anchor = {part.anchor: part for part in parts if isinstance(part, Section)}
    headline = next((part.text for part in parts if isinstance(part, Headline)), None)
    if headline is None and by_anchor:
        first = next(iter(by_anchor.values()))
        headline, by_anchor[first.anchor] = first.answer, replace(first, answer="")
    blocks = (b for anchor in CHARTED if anchor in by_anchor for b in by_anchor[anchor].blocks)
    chart = next((block for block in blocks if isinstance(block, Picture)), None)
    rest = {
        anchor: replace(section, blocks=[block for block in section.blocks if block is not chart])
        for anchor, section in by_anchor.items()
    }
    return {
        "headline": headline or "",
        "chart": chart,
        "doubts": rest.pop("sure", Section("sure", question=QUESTIONS["sure"])),
        "sections": [section for section in rest.values() if section.answer or section.blocks],
    }

"""One self-contained HTML page about a fit: no script, and nothing fetched."""

from __future__ import annotations

import os
from importlib.resources import files
from typing import Literal

import polars as pl

from rankmix import Bootstrap, Fit, FitCheck, Model, RankmixError, __version__
from rankmix._base import extras
from rankmix._base.files import atomic
from rankmix._base.text import visible
from rankmix.present.report import evidence, sections, trust


def write_report(
    fit: Fit[Model],
    path: str | os.PathLike[str],
    *,
    bootstrap: Bootstrap | Literal[False] | None = None,
    check: FitCheck | Literal[False] | None = None,
    comparison: pl.DataFrame | None = None,
    title: str | None = None,
) -> None:
    """Write the page. A `bootstrap` or `check` of None is computed if quick, and False omits it."""
    if not isinstance(comparison, pl.DataFrame | None):
        raise RankmixError(f"comparison is {comparison!r:.80}; give the result of rx.compare")
    extras.require("plot", "jinja2", "matplotlib")
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files("rankmix.present.report").joinpath("page.html").read_text(encoding="utf-8")
    with atomic(path) as draft:
        intervals = evidence.obtain(fit, Bootstrap, bootstrap)
        test = evidence.obtain(fit, FitCheck, check)
        page = environment.from_string(template).render(
            title=visible(title or "Ranking report"),
            subtitle=f"{fit.model.title} fitted to {fit.data.describe()}.",
            cautions=sections.cautions(fit),
            sections=[
                sections.order(fit, intervals),
                trust.trust(fit),
                sections.quality(fit, intervals, test, comparison),
                sections.reading(fit),
            ],
            version=__version__,
        )
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")

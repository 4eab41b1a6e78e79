"""What `Rankings`, models and results show in a notebook. It needs no extra, and fits any theme."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import singledispatch
from html import escape
from typing import Any

from rankmix._base.text import cell, counted, number, ordering, visible
from rankmix.data.rankings import Rankings
from rankmix.fitting.model import Model

ROWS = 8
PLACES = 30


def first_rows(data: Rankings, count: int) -> list[tuple[str, str, str]]:
    """Return the voter, the weight and the ranking of the first rows, as text."""
    head = data.take(slice(count))
    rows = zip(head.voters, head.weights, head.to_lists(), strict=True)
    return [(cell(v), number(w), ordering(ranking)) for v, w, ranking in rows]


@singledispatch
def html(result: Any) -> str:
    """Show a result's summary."""
    heading, _, body = result.summary().partition("\n")
    return _block(type(result).__name__, heading, *map(_paragraph, body.strip("\n").split("\n\n")))


@html.register
def _rankings_html(data: Rankings) -> str:
    """Show what the data is, its first rows, and what reading it changed."""
    rest = len(data) - ROWS
    more = [f"… and {counted(rest, 'more row')}."] if rest > 0 else []
    table = _table(["voter", "weight", "ranking, best first"], first_rows(data, ROWS))
    return _block("Rankings", data.describe(), table, *map(_paragraph, more + data.notes))


@html.register
def _model_html(model: Model) -> str:
    """Show a model's consensus and parameters."""
    parameters = list(model.parameters().items())
    rows = [(visible(name), number(value)) for name, value in parameters[:ROWS]]
    rest = len(parameters) - ROWS
    return _block(
        type(model).__name__,
        counted(len(model.items), "item"),
        _paragraph(f"Consensus, best first: {ordering(model.consensus, PLACES)}"),
        _table(["parameter", "value"], rows) if rows else "",
        _paragraph(f"… and {rest:,} more in model.parameters().") if rest > 0 else "",
    )


def _block(name: str, detail: str, *parts: str) -> str:
    # The two classes stop Jupyter from reading "$" in a label as the start of a formula.
    return (
        '<div class="rankmix tex2jax_ignore mathjax_ignore">'
        f"<p><b>{name}</b>: {escape(detail)}</p>{''.join(parts)}</div>"
    )


def _paragraph(text: str) -> str:
    return f'<p style="white-space: pre-wrap; overflow-wrap: anywhere">{escape(text)}</p>'


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        parts = (f'<{tag} style="text-align: left">{escape(text)}</{tag}>' for text in cells)
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table><thead>{row('th', header)}</thead><tbody>{body}</tbody></table>"

"""Choosing the ranking question of a table, and reading it with its voters and weights."""

from __future__ import annotations

import json

import numpy as np
import polars as pl

from rankmix._base.text import counted, number
from rankmix._base.types import Floats
from rankmix.data import frames
from rankmix.data.items import Items
from rankmix.errors import RankmixError, RowError, cure, some
from rankmix.io import trec, words
from rankmix.io.layouts import boxes, duels, keyed, lists, long, places, ranks
from rankmix.io.layouts.question import Question, without
from rankmix.io.marks import Ballots
from rankmix.io.options import Options
from rankmix.io.table import Column, Table, pack, span, titles


def find(table: Table, options: Options, ids: list[Column] | None = None) -> list[Question]:
    """Return all that may be a ranking question. `ids` are known to say whose each row is."""
    if not len(table):
        raise RankmixError("there are no rows; give at least one ranking")
    if options.columns is not None:
        return [_given(table, options)]
    if own := _as_written(table, options):
        return [own]
    named = (("voter", options.voter), ("weight", options.weight))
    taken = {table.column(name, option) for option, name in named if isinstance(name, str) and name}
    taken.update(ids or ())
    found: list[Question] = []

    def free() -> list[Column]:
        used = taken.union(*(q.columns for q in found if q.evidence or q.layout == "places"))
        return [column for column in table.columns if column not in used]

    layout = options.layout
    if by_key := keyed.find(table, free(), options):
        return by_key
    if layout is None and options.best is None:
        found += duels.find(table, free())
    if layout in (None, "long"):
        found += long.find(table, free(), options, ids)
    if layout in (None, "ranks"):
        found += boxes.find(table, free())
    if layout in (None, "places") and options.best is None:
        found += places.find(table, free(), options)
    if layout in (None, "ranks"):
        found += ranks.find(table, free(), options)
    if layout in (None, "lists") and options.best is None:
        found += lists.find(table, free(), options)
    plain = [column for column in free() if column.role is None]
    if not found and layout == "places" and plain:
        found.append(places.given(table, plain))
    if not found and layout == "ranks" and plain:
        found.append(ranks.given(table, plain, options))
    if all(q.layout in ("long", "places") and not q.evidence for q in found):
        found = places.lists_down(table, without(table.columns, list(taken))) or found
    return sorted(found, key=lambda question: table.columns.index(question.columns[0]))


def _as_written(table: Table, options: Options) -> Question | None:
    """Recognise the columns of `rankmix.write`, whatever they hold."""
    rest = [column for column in table.columns[2:] if column.name not in ("unlisted", "items")]
    if [column.name for column in table.columns[:2]] != ["voter", "weight"] or not rest:
        return None
    if options.layout in (None, "ranks") and all(c.name.startswith("rank of ") for c in rest):
        return ranks.given(table, rest, options)
    are_places = all(column.name == f"place_{j}" for j, column in enumerate(rest, 1))
    return places.given(table, rest) if are_places and options.layout in (None, "places") else None


def _given(table: Table, options: Options) -> Question:
    columns = [table.column(name, "columns") for name in options.columns]
    if len(set(columns)) < len(columns):
        raise RankmixError(cure("{columns} names a column twice; give each once"))
    layout = options.layout or ("ranks" if options.best else None)
    if layout is None and all(column.is_numeric or not column.filled for column in columns):
        found = places.find(table, columns, options)
        if found and not found[0].evidence:
            return found[0]
        layout = "places" if found else "ranks"
    return (
        ranks.given(table, columns, options) if layout == "ranks" else places.given(table, columns)
    )


def best(questions: list[Question]) -> list[Question]:
    """Return the questions with the most evidence."""
    most = max((question.evidence for question in questions), default=None)
    return [question for question in questions if question.evidence == most]


def choose(table: Table, questions: list[Question], asked: str | int | None) -> Question:
    """Return the question that was asked for, or the only one."""
    if not questions:
        raise RankmixError(
            f"found no rankings in the {table.kind} with the columns {titles(table.columns, 12)}; "
            + cure(
                "say where they are: {column} for lists in a cell, {columns} with {layout} for "
                "ranks or places, or {voter}, {item} and {rank} for a row for each voter and item"
            )
        )
    chosen = best(questions) if asked is None else _matching(questions, asked)
    if not chosen[0].evidence and (asked is None or chosen[0].layout != "lists"):
        raise RankmixError(chosen[0].doubt)
    if len(chosen) > 1:
        raise RankmixError(
            f"there are {len(chosen)} ranking questions, {_listed(questions, chosen)}; "
            + cure("pass {question} with the name or the number of one")
        )
    return chosen[0]


def _numbered(questions: list[Question]) -> list[Question]:
    return sorted(questions, key=lambda question: -question.evidence)


def _listed(questions: list[Question], shown: list[Question]) -> str:
    numbered = enumerate(_numbered(questions), 1)
    names = [f"({n}) {' '.join(q.title.split())[:80]!r}" for n, q in numbered if q in shown]
    return ", ".join(names if len(names) <= 20 else [*names[:20], "and more"])


def _matching(questions: list[Question], asked: str | int) -> list[Question]:
    text = words.fold(str(asked))
    found = [question for question in questions if words.fold(question.title) == text]
    if not found and text in map(str, range(1, len(questions) + 1)):
        return [_numbered(questions)[int(text) - 1]]
    found = found or [question for question in questions if text in words.fold(question.title)]
    found = found or [
        question
        for question in questions
        if any(text in words.fold(f"{c.above} {c.name}") for c in question.columns)
    ]
    if not found:
        raise RankmixError(
            f"{asked!r} is not a ranking question here; there are {_listed(questions, questions)}"
        )
    return best(found)


def read(table: Table, options: Options) -> Ballots:
    """Read the ranking question of a table."""
    table, asked = _one_task(table, options)
    questions = find(table, options)
    question = choose(table, questions, asked)
    ballots = question.read()
    voter, weight = voter_column(table, question, options), weight_column(table, question, options)
    ballots.voters = _voters(table, ballots, voter, options)
    ballots.weights = _weights(table, ballots, weight, options)
    used = [f"voters are named in {voter.title!r}"] if voter and ballots.rows is None else []
    used += [f"{weight.title!r} says how many voters a row stands for"] if weight else []
    header = "" if table.has_header else " with no header"
    ballots.notes[0] = (
        "; ".join([f"Read as {table.kind}{header}, with {ballots.notes[0]}", *used]) + "."
    )
    ballots.notes[1:1] = table.notes
    ballots.notes += _cautions(table, ballots)
    _adopt_own_columns(table, ballots, question)
    if others := [q for q in questions if q is not question and q.evidence]:
        ballots.notes.append(
            f"To read {_listed(questions, others)} instead" + cure(", pass {question}.")
        )
    elif question.layout == "ranks" and question.title == span(question.columns):
        spare = without(table.columns, [*question.columns, *filter(None, (voter, weight))])
        spare = [column for column in spare if column.is_numeric and not column.role]
        if spare and options.columns is None:
            ballots.notes.append(
                f"The numbers in {titles(spare)} do not fit the ranks, and were left out; "
                + cure("pass {columns} if they are items.")
            )
    return ballots


def _cautions(table: Table, ballots: Ballots) -> list[str]:
    """Return notes on what a survey's author may not expect to be counted."""
    notes = []
    for column in table.columns:
        if "Status" in (column.name, column.above):
            is_trial = column.values.is_in(["Survey Preview", "Survey Test", "Spam"]).to_numpy()
            if trials := int(is_trial[column.codes].sum()):
                notes.append(
                    f"Kept {counted(trials, 'row')} that {column.title!r} marks as a preview, a "
                    "test or spam; delete such rows if they are not voters."
                )
    weights = ballots.weights
    if weights is not None and (weights % 1).any() and abs(weights.mean() - 1) > 0.1:
        notes.append(
            f"The weights sum to {number(weights.sum())}, which counts as the size of the sample; "
            f"if they are survey weights, scale them to sum to {len(weights):,}."
        )
    return notes


def _one_task(table: Table, options: Options) -> tuple[Table, str | int | None]:
    """Where a column says which question each row answers, keep the rows of one."""
    tasks = next((c for c in table.columns if c.role == "task" and not _is_named(c, options)), None)
    roles = {column.role for column in table.columns}
    if tasks is None or not roles & {"rank", "score", "list"} or tasks.packed == b"\0":
        return table, options.question
    names = tasks.values.str.strip_chars().gather(tasks.codes)
    is_long = any(c.role in ("rank", "score") and c.is_numeric for c in table.columns)
    if options.question is not None and (names == str(options.question)).any():
        table = table.take((names == str(options.question)).to_numpy())
        table.notes.append(f"Kept the rows whose {tasks.title!r} is {options.question!r}.")
        return table, None
    if (count := names.n_unique()) > 1 and is_long and options.voter != tasks.name:
        raise RankmixError(
            f"column {tasks.title!r} holds {count:,} tasks, "
            f"{some(names.unique(maintain_order=True).to_list())}; " + trec.ONE_OR_ALL
        )
    if count > 1:
        table.notes.append(
            f"Pooled the {count:,} values of {tasks.title!r}" + cure("; {question} picks one.")
        )
    return table, options.question


def _is_named(column: Column, options: Options) -> bool:
    named = (options.voter, options.column, options.item)
    return any(isinstance(name, str) and name == column.name for name in named)


def voter_column(table: Table, question: Question, options: Options) -> Column | None:
    """Return the column that names the voters."""
    if options.voter is not None:
        is_name = isinstance(options.voter, str) and options.voter
        return table.column(options.voter, "voter") if is_name else None
    if question.layout == "long":
        return question.columns[0]
    spare = without(table.columns, question.columns)
    named = [column for column in spare if column.role == "voter" and column.filled]
    if (
        not named
        and spare
        and spare[0] is table.columns[0]
        and not (table.has_header and spare[0].name)
    ):
        is_id = len(set(spare[0].filled)) == len(spare[0].sample) and not spare[0].is_numeric
        return spare[0] if is_id else None
    return max(named, key=lambda column: len(set(column.filled)), default=None)


def weight_column(table: Table, question: Question, options: Options) -> Column | None:
    """Return the column that says how many voters a row stands for."""
    if options.weight is not None:
        is_name = isinstance(options.weight, str) and options.weight
        return table.column(options.weight, "weight") if is_name else None
    spare = without(table.columns, question.columns)
    if not table.has_header and options.voter is None:
        for column in spare:
            numbers = [words.number(cell) or 0 for cell in column.filled]
            if column.is_numeric and numbers != sorted(set(numbers)):
                raise RankmixError(
                    f"{column.title} has no heading, and could hold counts or ids; "
                    + cure("pass {weight} or {voter}", weight=column.name, voter=column.name)
                )
    named = [column for column in spare if column.role == "weight" and column.is_numeric]
    if len(named) > 1:
        raise RankmixError(
            f"{span(named)} could each say how many voters a row stands for; "
            + cure("pass {weight} with one of them, or '' for none")
        )
    return named[0] if named else None


def _voters(
    table: Table, ballots: Ballots, voter: Column | None, options: Options
) -> pl.Series | None:
    if voter is not None:
        ids = voter.series()
        return ids if ballots.rows is None else ids.gather(ballots.rows.firsts)
    return _given_values(options.voter, "voter", ballots)


def _given_values(given: object, option: str, ballots: Ballots) -> pl.Series | None:
    if given is None or given is False or isinstance(given, str):
        return None
    return frames.per_row(None, given, option, len(ballots.columns[0].values))


def _weights(
    table: Table, ballots: Ballots, weight: Column | None, options: Options
) -> Floats | None:
    if weight is None:
        given = _given_values(options.weight, "weight", ballots)
        return None if given is None else frames.weights(given)
    values = checked_weights(table, weight)
    if ballots.rows is None:
        return values
    firsts, order, starts = ballots.rows
    ordered = values if order is None else values[order]
    if len(other := np.flatnonzero(ordered != np.repeat(values[firsts], np.diff(starts)))):
        raise RankmixError(
            f"{table.where(other[0] if order is None else order[other[0]])} gives its voter a "
            f"second {weight.title!r}; give each voter one, or " + cure("pass {weight}", weight="")
        )
    return values[firsts]


def checked_weights(table: Table, column: Column) -> Floats:
    """Return a column of counts, which a spreadsheet may have written as ``1,198``."""
    texts = column.values.str.strip_chars()
    plain = texts.str.replace_all(r"(\d)[ '’\u00a0\u202f](\d{3})", "$1$2")
    for mark in ",.":
        is_grouped = plain.str.contains(rf"^[1-9]\d{{0,2}}(\{mark}\d{{3}})+$")
        are_whole = (is_grouped | plain.str.contains(r"^\d{0,3}$")).all()
        if is_grouped.any() and are_whole and column.typed is None:
            if mark == "," and "semicolon" not in table.kind:
                plain = plain.str.replace_all(",", "")
            elif "semicolon" in table.kind:
                row = int(np.argmax(is_grouped.to_numpy()[column.codes]))
                raise RankmixError(
                    f"{table.where(row)} has the weight {column.cells([row])[0]!r}, in which "
                    f"{mark!r} could mark thousands or decimals; save the numbers without grouping"
                )
    values = table.numbers(Column(column.codes, pack(plain), column.name), "a weight")[column.codes]
    try:
        return frames.weights(pl.Series(values).fill_nan(None))
    except RowError as error:
        raise RankmixError(f"{table.where(error.row)} " + error.problem) from None


def _adopt_own_columns(table: Table, ballots: Ballots, question: Question) -> None:
    """Use the columns ``unlisted`` and ``items`` that `rankmix.write` may add."""
    for column in table.columns:
        if column.name == "unlisted" and set(column.filled) in ({"unseen"}, {"below"}):
            ballots.unlisted = column.filled[0]
        if column.name == "items" and column not in question.columns and not column.codes[1:].any():
            try:
                ballots.declared = Items.of(json.loads(column.cells([0])[0]))
            except (ValueError, RecursionError):
                continue

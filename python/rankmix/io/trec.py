"""TREC runs: ``topic Q0 document rank score tag``."""

import numpy as np
import polars as pl

from rankmix import _core
from rankmix.errors import RankmixError, cure, either, some
from rankmix.io.column import Column
from rankmix.io.contents import Contents
from rankmix.io.marks import Ballots, Marks
from rankmix.io.sheet import Sheet

_NAMES = ("topic", "iteration", "document", "rank", "score", "tag")


def sheet(contents: Contents, _: object = None) -> Sheet:
    """Read a run as trec_eval does: only spaces split fields, and those past the sixth are lost."""
    cells, lines, _ = _core.split_delimited(contents.data.replace(b'"', b"\xff"), ord(" "), 0)
    named = zip(cells, _NAMES, strict=False)
    columns = [Column(codes, own.replace(b"\xff", b'"'), name) for (codes, own), name in named]
    run = Sheet(columns, lines, "a TREC run")
    if columns and b"\0#" in columns[0].packed:
        run = run.take(~columns[0].matches("^#"))
    if not len(run):
        raise RankmixError("there are no rows; give at least one ranking")
    fields = np.sum([column.codes != 0 for column in run.columns], axis=0)
    problem = f"has {fields[np.argmax(fields != 6)]} fields, not the 6 of 'topic Q0 document rank "
    run.refuse(fields != 6, problem + "score tag'; the file may be cut short")
    return run


def lists(contents: Contents) -> pl.DataFrame:
    """Return the columns task, voter and ranking.

    As in trec_eval, documents go by descending score, then by descending name; ranks are ignored.
    """
    topic, _, document, _, score, tag = (run := sheet(contents)).columns
    scores = run.numbers(score, "a score")
    run.refuse(np.isnan(scores), "has no score; give it one")
    texts = {"task": topic, "voter": tag, "ranking": document}
    frame = pl.DataFrame({name: c.values.gather(c.codes) for name, c in texts.items()})
    is_again = frame.select(~pl.struct(pl.all()).is_first_distinct()).to_series()
    run.refuse(is_again, " again for its topic; keep one of the two", document)
    ordered = pl.col("ranking").sort_by("score", "ranking", descending=True)
    runs = frame.with_columns(score=scores).group_by("task", "voter", maintain_order=True)
    return runs.agg(ordered)


def read(runs: list[Contents], topic: str | int | None) -> Ballots:
    """Read one topic, with a ranking for each run tag. Runs of one tag go by their files' names."""
    frame = pl.concat(lists(run).with_columns(file=pl.lit(run.name)) for run in runs)
    if frame.select("task", "voter").is_duplicated().any():
        frame = frame.with_columns(voter="file")
    topics = frame["task"].unique(maintain_order=True).to_list()
    if (topic := topics[0] if topic is None and not topics[1:] else str(topic)) not in topics:
        raise RankmixError(
            f"the run has {len(topics):,} topics, {some(topics)}; "
            + cure("pass {question} or another, or use ", question=topics[0])
            + either("rankmix.io.read_tasks", "rankmix consensus or panel")
        )
    _, voters, rankings, _ = frame.filter(task=topic)
    listed = Column.of(rankings.explode(empty_as_null=False))
    marks = Marks.of_rows(listed.codes - np.uint32(1), rankings.list.len().to_numpy())
    note = f"Read as a TREC run: topic {topic!r}, with a ranking for each run tag, by score."
    ballots = Ballots([marks], listed.values[1:], lambda row: f"the run {voters[row]!r}", [note])
    ballots.are_items = ballots.are_text = True
    ballots.voters, ballots.unlisted = voters, "below"
    return ballots

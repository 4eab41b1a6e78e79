"""What `audit` returns, and what it finds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from rankmix._base.notes import Note
from rankmix._base.presented import Reported
from rankmix._base.text import counted
from rankmix.analysis.audit.jury import Recommendation
from rankmix.data.rankings import Rankings
from rankmix.fitting.findings import Cautions, DataRead


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Reported):
    """Each judge's record, from `audit`.

    Attributes
    ----------
    voters : polars.DataFrame
        In order of first appearance: ``voter``, ``n_rows``, and the shares ``agreement``,
        ``accuracy``, ``first_share``, ``flip_rate``, ``longer_share``, ``self_preference``,
        ``tie_share`` and ``missing_share``. Each has an interval, from its name with ``_low`` to
        its name with ``_high``, and is null where the data cannot tell. ``flags`` lists the habits
        that are both large and beyond chance.
    pairs : polars.DataFrame
        For each ``voter`` and each ``other`` with whom they share ``n_shared`` pairs of items,
        their ``agreement``: how often they give the same verdict, be it a tie.
    alpha : float or None
        Krippendorff's alpha: 1 if all the judges agree, and 0 if they do by chance alone.
    recommendation : Recommendation or None
        The ``best`` judge, the smallest ``jury`` as good as all, and ``everyone``. Each has its
        ``voters``, and a held-out ``accuracy`` from ``low`` to ``high``. It needs gold.
    level : float
        The coverage of the intervals.
    notes : tuple of str
        Reasons for caution, each with a ``code``.
    data : Rankings
    """

    voters: pl.DataFrame
    pairs: pl.DataFrame
    alpha: float | None
    recommendation: Recommendation | None
    level: float
    notes: tuple[Note, ...]
    data: Rankings

    @property
    def has_gold(self) -> bool:
        """Whether any judge was scored on known answers."""
        return self.voters["accuracy"].is_not_null().any()

    def _findings(self) -> Iterator[object]:
        yield from (self, AuditedJudges(self), JudgePairs(self))
        yield from (Cautions(True, self.notes), DataRead(self.data))

    def __repr__(self) -> str:
        return f"<Audit of {counted(self.voters.height, 'judge')}>"


@dataclass(frozen=True)
class AuditedJudges:
    """The table of the judges' shares."""

    audit: Audit


@dataclass(frozen=True)
class JudgePairs:
    """The agreement of each two judges."""

    audit: Audit

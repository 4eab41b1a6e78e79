"""What `fit_panel` returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from rankmix._base.presented import Presented
from rankmix._base.text import counted
from rankmix.data.nouns import Nouns
from rankmix.fitting.findings import Cautions
from rankmix.models.judges.gold import GoldCheck


@dataclass(frozen=True, eq=False, repr=False)
class Panel(Presented):
    """Each voter's reliability and each task's consensus, from `fit_panel`.

    Attributes
    ----------
    voters : polars.DataFrame
        In order of first appearance: ``voter``; ``theta``, which is 0 for chance and negative for
        worse; its interval ``theta_low`` to ``theta_high``; ``n_tasks``; and
        ``worse_than_chance``, true where the whole interval is below 0.
    tasks : polars.DataFrame
        In order of first appearance: ``task``; ``consensus``, best first; ``expected_distance``,
        how many of its pairs are expected to be wrong; ``n_voters``; and ``exact``, false where
        the task was sampled by MCMC.
    typical_theta : float
        The centre of the population, towards which voters with few tasks are shrunk.
    level : float
        The share of voters that the intervals are meant to cover.
    converged : bool
        Whether the search ended at an optimum, and not at a limit on its steps.
    notes : tuple of str
        Whatever is approximate or undetermined about the result.
    has_consensus : bool
        False if the voters agree no more than chance explains. Every interval then spans 0, and
        half of each task's pairs are expected to be wrong.
    gold : GoldCheck or None
        The panel's measured error, as in `Crowd`.
    """

    voters: pl.DataFrame
    tasks: pl.DataFrame
    typical_theta: float
    level: float
    converged: bool
    notes: tuple[str, ...]
    has_consensus: bool = True
    gold: GoldCheck | None = None
    _nouns: Nouns = field(default_factory=Nouns)

    @property
    def order(self) -> pl.DataFrame:
        """A row for each ``task`` and ``item``, best first, with its ``place`` from 1."""
        rows = self.tasks.select("task", item="consensus").filter(pl.col("item").list.len() > 0)
        rows = rows.with_columns(place=pl.int_ranges(1, pl.col("item").list.len() + 1))
        return rows.explode("item", "place", empty_as_null=True)

    @property
    def exact(self) -> bool:
        """Whether every task's posterior was computed exactly, and none sampled by MCMC."""
        return bool(self.tasks["exact"].all())

    def _findings(self) -> Iterator[object]:
        yield from (self, *filter(None, [self.gold]), Cautions(self.converged, self.notes))

    def _size(self) -> str:
        voters = counted(self.voters.height, self._nouns.voter)
        return f"{voters} and {counted(self.tasks.height, self._nouns.task)}"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Panel):
            return NotImplemented
        return self.voters.equals(other.voters) and self.tasks.equals(other.tasks)

    def __hash__(self) -> int:
        return hash((self.voters.height, self.tasks.height))

    def __repr__(self) -> str:
        method = "exact" if self.exact else "with MCMC"
        state = "" if self.converged else ", not converged"
        return f"<Panel of {self._size()}: {method}{state}>"

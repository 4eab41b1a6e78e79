"""What `fit_panel` returns."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from rankmix._base.text import counted, number, shortened

#: The summary shows this many voters from each end of a longer table.
SHOWN = 8
NAME_WIDTH = 48


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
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
    """

    voters: pl.DataFrame
    tasks: pl.DataFrame
    typical_theta: float
    level: float
    converged: bool
    notes: tuple[str, ...]

    @property
    def exact(self) -> bool:
        """Whether every task's posterior was computed exactly, and none sampled by MCMC."""
        return bool(self.tasks["exact"].all())

    def summary(self) -> str:
        """Say in plain words whom to trust, and how sure the tasks' orders are."""
        voters, tasks = self.voters, self.tasks
        better, worse = int((voters["theta_low"] > 0).sum()), int(voters["worse_than_chance"].sum())
        rankings = counted(int(voters["n_tasks"].sum()), "ranking")
        sizes = tasks["consensus"].list.len().cast(pl.Float64)
        errors, pairs = tasks["expected_distance"].sum(), (sizes * (sizes - 1) / 2).sum()
        return "\n".join(
            [
                f"Panel of {self._size()}, from {rankings}.",
                "",
                "Theta is a voter's reliability: 0 is chance, and higher is better. A typical "
                f"voter has {self.typical_theta:.2f}.",
                f"Better than chance: {better:,}. Worse than chance: {worse:,}. "
                f"Cannot be told from chance: {voters.height - better - worse:,}.",
                "",
                *self._voter_lines(),
                "",
                f"On average a task's consensus is expected to have {errors / tasks.height:.2f} "
                f"of its {number(float(pairs) / tasks.height)} pairs the wrong way round.",
                *(["Every task was computed exactly."] if self.exact else []),
                *(f"Note: {note}" for note in self.notes),
            ]
        )

    def _voter_lines(self) -> list[str]:
        ranked = self.voters.sort("theta", descending=True, maintain_order=True)
        hidden = ranked.height - 2 * SHOWN
        shown = pl.concat([ranked.head(SHOWN), ranked.tail(SHOWN)]) if hidden > 1 else ranked
        names = [shortened(voter, NAME_WIDTH) for voter in shown["voter"]]
        width = max(map(len, ["voter", *names]))
        lines = [
            f"  {name:<{width}}  {theta:z6.2f}  {low:z6.2f} to {high:z5.2f}  {count:>7,}"
            + "  worse than chance" * is_worse
            for name, (_, theta, low, high, count, is_worse) in zip(
                names, shown.rows(), strict=True
            )
        ]
        if hidden > 1:
            lines.insert(SHOWN, f"  ... {hidden:,} more in .voters")
        interval = f"{100 * self.level:g}% interval"
        return [f"  {'voter':<{width}}   theta  {interval:>15}    tasks", *lines]

    def _size(self) -> str:
        return f"{counted(self.voters.height, 'voter')} and {counted(self.tasks.height, 'task')}"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Panel):
            return NotImplemented
        return self.voters.equals(other.voters) and self.tasks.equals(other.tasks)

    def __hash__(self) -> int:
        return hash((self.voters.height, self.tasks.height))

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        method = "exact" if self.exact else "with MCMC"
        return f"<Panel of {self._size()}: {method}{', not converged' * (not self.converged)}>"

"""`tournament`: rank items with a judge that can be called, and stop when the answer is known."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.types import Label
from rankmix.analysis.collecting.asking import Asker
from rankmix.analysis.collecting.belief import Belief
from rankmix.analysis.collecting.goal import Goal
from rankmix.analysis.collecting.journal import Journal, Judgement
from rankmix.analysis.collecting.pairing import Pairing
from rankmix.analysis.collecting.progress import Standing
from rankmix.data.items import Items
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, cure
from rankmix.models.worth.ratings.result import Ratings

#: A batch has a pair for every two items, at least this many, and this share of all before it.
FEWEST, GROWTH = 8, 0.05
MOST_WORKERS = 1024
#: The ratings decide whether to stop, once a rough fit's chance is within this factor of the level.
NEARLY = 3.0
#: A judge who gives one answer this many times, and no other, gets a note; and is asked no more.
SUSPECT, HOPELESS = 20, 100


@dataclass(frozen=True, eq=False, repr=False)
class Tournament(Standing):
    """The result of `tournament`. It has all that a `Standing` has.

    Attributes
    ----------
    data : Rankings
        The verdicts, with the sides as shown.
    n_asked : int
        Their number, with those that the journal already held.
    n_resumed : int
        How many the journal already held.
    """

    ratings: Ratings
    data: Rankings
    n_asked: int
    n_resumed: int


def tournament(
    items: Iterable[Label],
    judge: Callable[[Any, Any], Any],
    *,
    goal: str | int = "best",
    budget: int | None = None,
    level: float = 0.95,
    margin: float = 0.2,
    workers: int = 1,
    journal: str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: Callable[[int, int], object] | None = None,
) -> Tournament:
    """Ask a judge about the pairs that matter, until the answer is known or the budget is spent.

    Parameters
    ----------
    items : list of str or int
    judge : callable
        ``judge(a, b)`` returns `a`, `b`, or None for a tie. It may be ``async``. Each pair is shown
        both ways in turn, and the advantage of being first is learned.
    goal : {"best", "order"} or int
        The best item, the whole order, or k for the top k in any order.
    budget : int, optional
        The most verdicts, with those in the journal. Set one for the order of many items.
    level, margin : float
        It stops once it is this sure that no item which the answer puts lower is better by more
        than `margin`. That is in log-odds: an item 0.2 ahead wins 55% of the time.
    workers : int
        How many calls run at once. With more than 1, a plain judge is called from threads.
    journal : path, optional
        A ``.csv`` or ``.jsonl`` file that gets each verdict at once. The same call goes on from it.
    seed : int
    progress : callable, optional
        Called after each verdict with their number so far, and an estimate of the final number.

    Examples
    --------
    >>> found = tournament(["fig", "banana", "kiwi"], lambda a, b: max(a, b, key=len))
    >>> found.answer, found.is_settled
    (['banana'], True)
    """
    entrants, seed = Items.of(items), checks.seed(seed)
    sought = Goal.of(goal, len(entrants), level, margin)
    workers = checks.integer(workers, "workers", 1, MOST_WORKERS)
    most = checks.MAX_ROWS if budget is None else checks.integer(budget, "budget", 1)
    if budget is None and not sought.margin:
        raise RankmixError(cure("level items would never settle at a margin of 0; pass {budget}"))
    for name, given in {"judge": judge, "progress": progress or print}.items():
        if not callable(given):
            raise RankmixError(f"{name} is {given!r:.80}; give a function of two arguments")
    file = None if journal is None else Journal(journal, entrants)
    run = _Run(entrants, sought, seed, workers, file, [] if file is None else file.resume())
    n_resumed = len(run.verdicts)

    def tell(expected: int) -> None:
        if progress is not None:
            progress(len(run.verdicts), expected)

    with Asker(judge, entrants, workers, run.keep) as asker:
        for pairs, expected in run.batches(most):
            asker.ask(pairs, partial(tell, expected))
    data = run.data(len(run.verdicts))
    belief, habit = Belief.of(data, entrants, sought.level, seed), run.habit(SUSPECT)
    notes = [Note("one-answer-judge", answer=habit)] if habit else []
    facts = {"data": data, "n_asked": len(data), "n_resumed": n_resumed}
    return Tournament._of(belief, entrants, sought, seed, *notes, **facts)


@dataclass
class _Run:
    """Each batch follows from those before it, so a resumed run asks what the first would have."""

    items: Items
    goal: Goal
    seed: int
    workers: int
    journal: Journal | None
    verdicts: list[Judgement]

    def keep(self, verdict: Judgement) -> None:
        if self.journal is not None:
            self.journal.write(verdict)
        self.verdicts.append(verdict)

    def _end(self, start: int) -> int:
        return start + max(len(self.items) // 2, FEWEST, self.workers, int(GROWTH * start))

    def data(self, count: int) -> Rankings:
        """Return the first verdicts, in an order that does not show which worker was quicker."""
        ordered, start = [], 0
        while start < count:
            ordered += sorted(self.verdicts[start : (start := min(self._end(start), count))])
        a, b, winner = np.array(ordered).T
        labels, won = self.items.series, {"won": 1 * (winner == a), "lost": 1 * (winner == b)}
        table = {"a": labels.gather(a), "b": labels.gather(b), **won}
        return Rankings.from_pairs(table, a="a", b="b", scores=list(won), items=self.items.labels())

    def _belief(self, count: int) -> Belief:
        return self.goal.guide(self.data(count) if count else None, self.items, self.seed)

    def _remaining(self, belief: Belief) -> float | None:
        """Estimate the verdicts still needed, or return None if the answer is settled."""
        draws = belief.draws(np.random.default_rng(self.seed))
        chance = self.goal.chance(belief, draws)
        if belief.ratings is None and self.goal.is_met(belief, NEARLY * chance):
            data = self.data(len(self.verdicts))
            return self._remaining(Belief.of(data, self.items, self.goal.level, self.seed))
        return None if self.goal.is_met(belief, chance) else self.goal.remaining(belief, draws)

    def batches(self, most: int) -> Iterator[tuple[list[tuple[int, int]], int]]:
        """Yield the pairs to ask next, and the number of verdicts that is expected in the end."""
        start = 0
        while (count := len(self.verdicts)) < most and not self.habit(HOPELESS):
            belief = self._belief(count)
            if (remaining := self._remaining(belief)) is None:
                return
            while (end := self._end(start)) <= count:
                start = end
            shown = np.array(self.verdicts[:start], np.int64).reshape(-1, 3).T[:2]
            rng = np.random.default_rng([self.seed, start])
            belief = belief if start == count else self._belief(start)
            answered, pairs = Counter(verdict[:2] for verdict in self.verdicts[start:]), []
            for a, b, _ in Pairing(belief, self.goal, shown, rng).batch(end - start):
                answered[a, b] -= 1
                pairs += [(a, b)] * (answered[a, b] < 0)
            yield pairs[: min(end, most) - count], min(max(end, count + round(remaining)), most)

    def habit(self, times: int) -> str | None:
        """Name the one answer that the judge gave, at least so many times, apart from ties."""
        sides = Counter("first" if w == a else "second" for a, _, w in self.verdicts if w >= 0)
        if not sides:
            return "tie" if len(self.verdicts) >= times + len(self.items) else None
        return next(iter(sides)) if len(sides) == 1 and sides.total() >= times else None

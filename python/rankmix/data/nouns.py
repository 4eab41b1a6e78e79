"""What the data's owner would call its rows, its items, its tasks and its voters."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from rankmix._base.text import plural

if TYPE_CHECKING:
    from rankmix.data.rows import Rows
    from rankmix.data.source import Profile

#: What voters are called, if the heading of their column has the word.
VOTERS = (
    "respondent",
    "participant",
    "judge",
    "rater",
    "annotator",
    "assessor",
    "reviewer",
    "worker",
    "student",
    "customer",
    "farmer",
    "farm",
    "benchmark",
    "study",
    "user",
)
_THINGS = (
    "model system team club player driver horse candidate party variety gene brand product "
    "feature option issue wine essay song film document"
)
#: What items are called, by a word in the heading of a column that holds them.
ITEMS = {noun: noun for noun in _THINGS.split()} | {
    **dict.fromkeys(["home", "away", "host", "visitor"], "team"),
    **dict.fromkeys(["white", "black"], "player"),
}
#: Likewise for tasks.
TASKS = {noun: noun for noun in ("prompt", "question", "topic", "query", "race", "screen")}


class Nouns(NamedTuple):
    """Each is singular."""

    row: str = "row"
    voter: str = "voter"
    item: str = "item"
    task: str = "task"

    @classmethod
    def headed(cls, *, voter: object = "", item: object = "", task: object = "") -> Nouns:
        """Go by the headings alone, for a table of rankings."""

        def noun(heading: object, known: Mapping[str, str], general: str) -> str:
            words = re.findall("[a-z]+", str(heading).casefold())
            return next((own for word, own in known.items() if word in words), general)

        voter = noun(voter, dict(zip(VOTERS, VOTERS, strict=True)), "voter")
        return cls("ranking", voter, noun(item, ITEMS, "item"), noun(task, TASKS, "task"))

    @classmethod
    def of(cls, facts: Rows, profile: Profile, *, is_contests: bool) -> Nouns:
        """Go by the headings, and else by what the rows hold."""
        given = cls(**facts.nouns or {})
        words = re.findall("[a-z]+", facts.voter_heading.casefold())
        voter = next((noun for noun in VOTERS if noun in words), given.voter)
        if facts["survey_weight"] is not None:
            voter = "respondent"
        if is_contests:
            # Scores of 1 and 0 only say who won.
            has_goals = facts["margin"] is not None and bool((facts["margin"].abs() > 1).any())
            is_played = has_goals or "home" in profile.features
            is_judged = facts.by_voter is not None or facts.tasks is not None
            row = "game" if (is_played or given.item == "team") and not is_judged else "comparison"
            return given._replace(row=row, voter="judge" if voter == "voter" else voter)
        if facts.are_ballots and given.item == "item":
            given = given._replace(item="candidate")
        elif voter == "voter" and "voter" not in words:
            is_screens = facts.by_voter is not None and profile.has_ties and profile.longest < 8
            if given.item == "variety" and profile.longest == 3:
                voter = "farm"
            elif is_screens or facts["traits"] is not None:
                voter = "respondent"
            if is_screens and given.task == "task":
                given = given._replace(task="screen")
        return given._replace(row="ranking", voter=voter)

    @property
    def rows(self) -> str:
        """The plural of `row`."""
        return plural(self.row)

    @property
    def voters(self) -> str:
        """The plural of `voter`."""
        return plural(self.voter)

    @property
    def items(self) -> str:
        """The plural of `item`."""
        return plural(self.item)

    @property
    def an_item(self) -> str:
        """`item`, after its article."""
        return f"{'an' if self.item[0] in 'aeiou' else 'a'} {self.item}"

    @property
    def heading(self) -> str:
        """The heading of a column of items."""
        return self.item.capitalize()

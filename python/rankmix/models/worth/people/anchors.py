"""An item that the others are measured from: a farm's local variety, or a MaxDiff's threshold."""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rankmix._base.types import Data, Floats, Label
from rankmix.data import frames
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError, RowError, cure
from rankmix.io import opened
from rankmix.io.layouts.shown import LOCAL
from rankmix.models.worth.people.voters import beside, places_of
from rankmix.models.worth.ratings.forecast import outcomes

if TYPE_CHECKING:
    from rankmix.models.worth.ratings.result import Ratings


def is_trial(ratings: Ratings) -> bool:
    """Say whether farms compared varieties with their local one."""
    return LOCAL in ratings.items["item"].to_list() and "voter" in ratings._units


def against(ratings: Ratings, item: Label, by: str | None) -> pl.DataFrame:
    """See `Ratings.against`."""
    (zero,), spreads = places_of(ratings, [item], "item"), dict(ratings.spreads.rows())
    labels, traits, tastes = ratings.items["item"], ratings._traits, spreads.get("voter", 0.0) ** 2
    others = np.delete(np.arange(len(labels)), zero)

    def table(worths: Floats, doubt: Floats, tastes: float) -> pl.DataFrame:
        lead = worths[others] - worths[zero]
        own = 2 * (tastes + spreads.get("task", 0.0) ** 2)
        own += (spreads.get("sharpness", 0.0) * lead) ** 2
        margin = NormalDist().inv_cdf((1 + ratings.level) / 2) * np.sqrt(np.maximum(doubt, 0.0))
        laws = {"p_win": (lead, own + doubt), "low": (lead - margin, own)}
        laws["high"] = lead + margin, own
        odds = ratings._forecast.tie_odds
        chances = {name: [1, 0.5, 0] @ outcomes(*law, odds) for name, law in laws.items()}
        found = pl.DataFrame({"item": labels.gather(others), **chances})
        return found.sort("p_win", descending=True, maintain_order=True)

    if by is None:
        own, between = np.full(len(others), zero), ratings._forecast.between
        doubt = between(others, others) + between(own, own) - 2 * between(others, own)
        return table(ratings.items["rating"].to_numpy(), doubt, tastes)
    if traits is None or by not in traits.tests["trait"].to_list():
        raise RankmixError(f"the ratings have no trait {by!r:.80}; " + cure("name it in {traits}"))
    levels, worths, variances = traits.at_levels(by)
    return pl.concat(
        beside(
            levels.new_from_index(at, len(others)).to_frame(),
            table(
                worths[at], variances[at, others] + variances[at, zero], tastes - traits.explained
            ),
        )
        for at in range(len(levels))
    )


def anchored(
    data: Data, answers: Any, *, voter: str, item: str, above: str, anchor: Label = "Anchor"
) -> Rankings:
    """Add to MaxDiff screens each respondent's word on which items matter at all.

    Each answer becomes a contest with one more item, the `anchor`. Give its name to
    `Ratings.scores`, `Ratings.turf` and `Ratings.against`.

    Parameters
    ----------
    data : path, frame or Rankings
        The screens, with their voters.
    answers : table
        A row for each respondent and item that was asked about.
    voter, item, above : str
        Its columns. `above` is true or 1 if the item matters, false or 0 if not, or null.
    anchor : label
    """
    rows, table = opened(data).data, frames.to_frame(answers)
    if rows._voters is None or not rows._are_subsets:
        raise RankmixError("an anchor is for screens; " + cure("read them with {voter}"))
    if anchor in rows.items or isinstance(anchor, str) != isinstance(rows.items[0], str):
        raise RankmixError(f"anchor is {anchor!r:.80}; give a new label, of the items' type")
    given = [frames.column(table, *named) for named in ((voter, "voter"), (item, "item"))]
    said = frames.column(table, above, "above")
    firsts = {str(id): row for row, id in reversed(list(enumerate(rows._voters)))}
    labels = {str(label): label for label in rows.items}
    owners, lists = list(range(len(rows))), rows.to_lists()
    for row, (who, what, is_above) in enumerate(zip(*given, said, strict=True)):
        for value, known, kind in ((who, firsts, "voter"), (what, labels, "item")):
            if str(value) not in known:
                raise RowError(row, f"has the {kind} {value!r}, which no screen has; drop the row")
        if is_above not in (True, False, None):
            raise RowError(row, f"has {is_above!r} in {above!r}; give true or false, or 1 or 0")
        if is_above is not None:
            owners.append(firsts[str(who)])
            lists.append([labels[str(what)], anchor][:: 1 if is_above else -1])
    whole, at = Rankings.from_lists(lists, items=[*rows.items, anchor], unlisted="unseen"), owners
    facts = rows._facts.take(np.array(at)).but(task=None)
    return Rankings._wrap(whole._core.with_weights(rows.weights[at]), whole._items, facts)

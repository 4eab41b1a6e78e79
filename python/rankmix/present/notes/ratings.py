"""Notes on ratings."""

from collections.abc import Sequence

from rankmix._base.text import counted, ordering
from rankmix.errors import some
from rankmix.present.kinds.order import effect_words


def no_order(p_value: float) -> str:
    return (
        f"Equal items would often seem as far apart as these (p = {p_value:.2g}), so no winner is "
        "named, and every place is open."
    )


def paired_by_results() -> str:
    return (
        "Rivals are more evenly matched than chance would leave them, as when a Swiss tournament "
        "pairs equal scores. Luck alone then builds a ladder, and these rows cannot tell it from "
        "skill. Some pairs drawn at random would."
    )


def reversing_voters(following: float, reversing: float) -> str:
    return (
        f"Against {counted(round(following), 'voter')} who plainly follow this order, "
        f"{round(reversing):,} plainly reverse it. Those count for little, and never in reverse, "
        "so the order, its ranges and any forecasts are those of the larger camp."
    )


def too_sparse(term: str) -> str:
    return {
        "task": "Too few rows compare an item twice on one task to show how it varies between "
        "tasks, so the tasks are left out of the model.",
        "voter": "Too few voters meet an item twice to show their tastes, so those are left out of "
        "the model.",
        "sharpness": "The voters are too few, or choose too seldom, to show who is sharper, so "
        "all have the same trust.",
    }[term]


def effect_unknowable(name: str) -> str:
    return (
        f"The ratings are not adjusted for {effect_words([name])}: the data cannot tell its effect "
        "from the items' own worths, or from another effect."
    )


def no_effects_in_top_k(names: Sequence[str]) -> str:
    return (
        f"The ratings are not adjusted for {effect_words(names)}, which the items that a top-k "
        "list leaves out do not have."
    )


def effects_change_the_leader(
    names: Sequence[str], adjusted: Sequence[object], plain: Sequence[object]
) -> str:
    return (
        f"Who leads depends on {effect_words(names)}. Adjusted for that, the order is "
        f"{ordering(adjusted, 5)}. As the rows fell, it is {ordering(plain, 5)}."
    )


def unlinked_ratings(sets: int, apart: Sequence[object]) -> str:
    return (
        f"The items fall into {sets:,} sets that no comparison links, so the order between the "
        f"sets is unknown, and the ranges of places allow any. Outside the largest: {some(apart)}."
    )


def outline_of_scan(outline: int, rows: int) -> str:
    return (
        f"The ratings rest on all {rows:,} rows. The widths of their intervals come from "
        f"{outline:,} rows that stand for those, and can be off by a few percent."
    )


def lists_pooled() -> str:
    return (
        "There are too many lists to give each a trust, so all count alike. Any that are random "
        "draw the ratings towards 0."
    )


def approximate_ratings() -> str:
    return (
        "The model is too large for an exact inverse, so its spreads and intervals are approximate."
    )


def margins() -> str:
    return "The better side wins by more, so the margins count too, and not only who won."


def weights_of_importance() -> str:
    return (
        "Results that are weighted or listed again do not vary as true repeats would, so a weight "
        "is taken to say how much a result matters, and not how often it came about. If the rows "
        "tally results from many times, leave the times out."
    )

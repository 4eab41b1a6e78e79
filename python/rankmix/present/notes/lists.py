"""Notes on single lists: the verdict, experts, and groups of opinion."""

from collections.abc import Sequence

from rankmix._base.text import listed, ordering, percent, shortened
from rankmix._base.types import Label
from rankmix.errors import either


def _fate(is_set_aside: bool) -> str:
    if is_set_aside:
        keep = either("analyze with keep_untouched=True", "--keep-untouched", keep_untouched=True)
        return "They are taken as no answer; if that order was meant, use " + keep + "."
    return "They count here; " + either("rankmix.analyze", "rankmix analyze") + " sets them aside."


def left_as_shown(share: float, order: Sequence[Label], is_set_aside: bool) -> str:
    which = f" ({ordering(order, 4)})" if order else ""
    return (
        f"About {percent(share)} of the lists were left as shown{which}: far more keep that exact "
        "order than the lists near it explain. "
    ) + _fate(is_set_aside)


def same_list(share: float, order: Sequence[Label], is_set_aside: bool) -> str:
    return (
        f"About {percent(share)} of the lists are the very same ({ordering(order, 4)}), with "
        "hardly any near it, as when a list is left as shown, or copied. "
    ) + _fate(is_set_aside)


def fit_follows_untouched() -> str:
    return "Those nearest to the consensus only left their lists as shown."


def divisive_item(items: Sequence[Label]) -> str:
    names, verb = listed([shortened(item, 60) for item in items]), "is" if len(items) < 2 else "are"
    return (
        f"{names} {verb} divisive: more often near the top or the bottom of a list than the other "
        "items are. That alone makes no groups."
    )


def smooth_tastes() -> str:
    return (
        "Tastes differ, but by degrees: the voters spread along a range, with no gap between "
        "camps. The order is their average."
    )


def near_the_line(claim: str) -> str:
    what = {"groups": "groups of opinion", "more groups": "one more group"}.get(
        claim, "some voters keeping closer to the order than the rest"
    )
    return f"The evidence for {what} is near the line, so the simpler verdict is given."


def bloc(share: float) -> str:
    return (
        f"About {percent(share)} of the ballots keep closer to one order than the rest do. In a "
        "vote that is no merit, so all the ballots count alike."
    )


def experts_model_rejected() -> str:
    return (
        "The data has patterns that the model of experts misses, so the order counts what the "
        "voters did, and the model's parameters are not shown."
    )


def few_experts() -> str:
    return "The experts are few. Voters who copy each other, or one source, would look the same."


def small_jury() -> str:
    return (
        "With so few voters, two items are held apart only if those who prefer one outnumber the "
        "others by more than chance would."
    )


def camps() -> str:
    return (
        "The voters are divided in opinion, and those nearest to any order are one camp, so all "
        "count alike; see the groups with " + either("rankmix.analyze", "rankmix analyze") + "."
    )


def ballots() -> str:
    return "These are ballots, so all count alike."


def no_experts() -> str:
    return "No experts were found, so this is plain Borda."


def follows_experts(k: int, voters: float) -> str:
    return f"The top {k:,} follows the experts, {voters:,g} of the voters."


def split_by_distance(method: str) -> str:
    return f"Voters were split by {method} on δ, not by maximum likelihood."


def scales_from_grid() -> str:
    return "The worths are one population's, and their two scales were chosen from a grid."


def equal_components(fewest: float) -> str:
    return (
        f"No further group of at least {fewest} voters was found, so some components are equal, "
        "and their shares mean nothing. Ask for fewer."
    )


def restarts_disagree(loss: float, moved_share: float) -> str:
    return (
        f"The restarts disagree: another ended only {loss:,.1f} lower in log-likelihood, with "
        f"{percent(moved_share)} of the voters in other groups. These groups are one reading of "
        "several."
    )


def groups_from_subsample(rows: int) -> str:
    return f"The groups were estimated from a subsample of about {rows:,} rows."

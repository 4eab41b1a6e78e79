"""Notes on crowds, panels and known answers."""

from collections.abc import Sequence

from rankmix._base.text import counted, percent
from rankmix.errors import cure, either, some

#: Only these commands take known answers.
_SETTLE = either("fit_crowd with gold=", "rankmix crowd with --gold") + " would settle"
_NAMED = 5


def no_consensus() -> str:
    return (
        "There is no consensus: the voters agree no more than chance could explain, so the data "
        "settles no order, and nobody can be told from a random voter."
    )


def divided() -> str:
    return (
        "There is no consensus: the voters do not answer at random, but their views differ, and "
        "none has so many followers that it can be named the crowd's."
    )


def majority_wrong(share: float) -> str:
    return (
        f"The majority is wrong on {percent(share)} of the gold pairs, so agreement among these "
        "voters is no sign of truth."
    )


def orders_reversed() -> str:
    return "The gold sides with the smaller camp, so every order was reversed."


def rated_by_gold() -> str:
    return (
        "Voters are rated by their accuracy on the gold, and not by their agreement. Those who are "
        "usually wrong count in reverse, at half weight."
    )


def leaning(count: int, named: Sequence[tuple[object, float]], remedy: str) -> str:
    shares = [f"{voter!r} ({percent(share)})" for voter, share in named[:_NAMED]]
    rest = [f"and {count - _NAMED:,} more"] if shares and count > _NAMED else []
    after = {
        "adjusted": "The order is adjusted for the side that is favoured on the whole.",
        "both orders": "They saw the pairs in both orders, which cancels that.",
        "none": "Show each pair in both orders to cancel that.",
    }
    return (
        "Some voters lean to one side, picking what was shown first more or less often than the "
        f"items explain: {', '.join(shares + rest) or f'{count:,} of them'}. {after[remedy]}"
    )


def dissenting_bloc(share: float, named: Sequence[object], has_gold: bool) -> str:
    who = f" ({some(named)})" if named else ""
    return (
        f"A bloc of {percent(share)} of the voters{who} disagree with the result and agree with "
        "each other. The order is that of the larger camp"
    ) + ("." if has_gold else "; " + _SETTLE + " which is right.")


def contrary_voters(share: float, has_consensus: bool) -> str:
    side = "The larger camp is taken to be right" if has_consensus else "Either may be right"
    return (
        f"The contrary voters, {percent(share)} of all, agree with each other on the reverse "
        f"order, like a bloc. {side}; " + _SETTLE + " that."
    )


def single_voter() -> str:
    return (
        "There is a single voter, so there is no agreement to judge by: the order is that voter's "
        "own, and trust says nothing about whether it is right."
    )


def no_voter_ids() -> str:
    return cure(
        "There are no voter ids, so each row is taken as a different voter, whose trust rests on "
        "that row alone. If voters have several rows, pass {voter}."
    )


def idle_rows(count: int, rows: int) -> str:
    return f"Rows that order no pair, such as ties, say nothing of trust: {count:,} of {rows:,}."


def unlinked_items(may_be_tasks: bool) -> str:
    said = "No chain of comparisons links some items to the rest, so their places are guesses."
    return said + (" If each task has its own items, " + _per_task() if may_be_tasks else "")


def _per_task() -> str:
    return either(
        "pass per_task=True to fit_crowd.", "use rankmix crowd --per-task.", per_task=True
    )


def tasks_pooled() -> str:
    return "All tasks share this order; if each has its own, " + _per_task()


def long_lists() -> str:
    return (
        "On lists this long, the trust intervals mostly show doubt about the unit of trust. They "
        "cannot allow for mistakes unlike the model's, and may then be too narrow."
    )


def sampled_tasks(count: int) -> str:
    return (
        f"{counted(count, 'task')} had too many items to compute exactly, so the results are "
        "estimates from MCMC, and vary a little with the seed."
    )


def lone_voters(count: int) -> str:
    return (
        f"The data says nothing about {counted(count, 'voter')} who never ranked a task beside "
        "another voter; their theta is the typical one, with a wide interval."
    )


def task_size_inferred(size: int) -> str:
    return (
        "These are top-k lists. To judge by how much they overlap, a task has at least "
        f"{size:,} items, so that number was used. " + cure("If you know it, give {n_items}.")
    )


def weights_unused() -> str:
    return "The column of weights was not used: in a panel, a row is one ranking by one voter."


def exchangeable_voters(first: object, second: object, pairs: int) -> str:
    more = f" (likewise {counted(pairs - 1, 'more pair')})" if pairs > 1 else ""
    return (
        f"The data cannot tell which of {first!r} and {second!r} is the more reliable{more}, so "
        "their tasks may be less sure than they seem; another good voter on those tasks would "
        "settle it."
    )


def little_gold(fewest: int) -> str:
    return f"No judge is recommended, as that takes known answers for at least {fewest} tasks."


def no_overlap() -> str:
    return "No two judges decided the same pair of the same task, so their agreement is unknown."


def flips_without_tasks() -> str:
    return cure(
        "The rows name no task, so any two that show the same items count as one question. If the "
        "items answered different prompts, name that column with {task}."
    )


def busiest_compared(count: int) -> str:
    return f"Only the {count} busiest judges were compared two by two, or considered for a jury."


def silent_judges(count: int) -> str:
    return f"The table leaves out {counted(count, 'judge')} who gave no verdict at all."

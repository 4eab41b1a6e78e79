"""`compare_groups`: whether voters with different traits rank differently."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from rankmix import _core
from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.presented import Reported
from rankmix._base.types import Codes, Data, Floats, Integers, Mask
from rankmix.analysis.groups.lengths import evened
from rankmix.analysis.groups.traits import Trait, traits_of
from rankmix.analysis.groups.voters import (
    Voters,
    answered,
    has_counts,
    permutation_p_value,
    weight_notes,
)
from rankmix.data.rankings import Rankings, as_rankings
from rankmix.errors import RankmixError, some
from rankmix.fitting.draws import checked_level, place_columns
from rankmix.fitting.findings import DataRead
from rankmix.inference.tests import holm

RESAMPLES = 399
_NAMES, _PLACES = ("trait", "group", "n", "item"), ("place", "place_low", "place_high")
#: A trait counts as differing up to this adjusted p-value.
SIGNIFICANCE = 0.05
#: A smaller group's places could be any; and below the second, its intervals are too narrow.
FEWEST_VOTERS, FEW_VOTERS = 5, 20
#: A large group is shuffled and resampled through a sample of its voters: about this many listed
#: items over all the groups, and between these numbers of voters in each.
SAMPLED_CELLS, SAMPLED_VOTERS = 500_000, (500, 5_000)


@dataclass(frozen=True)
class Compared:
    """The heading of a comparison that stands alone."""

    data: Rankings


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison(Reported):
    """The result of `compare_groups`.

    Attributes
    ----------
    tests : polars.DataFrame
        A row a ``trait``: its ``p_value``; ``p_adjusted``, by Holm's rule for the number of traits;
        and ``effect``, the share of the variation among voters that lies between the groups, less
        what chance puts there: 0 is none, and 1 is all.
    items : polars.DataFrame
        Each group's order: ``trait``, ``group``, its ``n`` voters, ``item``, ``place``, and the
        interval from ``place_low`` to ``place_high``. All three are null for an item that the
        group never saw.
    differences : polars.DataFrame
        Which items make the difference, for each ``trait``, ``group`` and ``item``: its
        ``win_share``, the share of its comparisons that it wins in the group; the ``difference``
        from that among everyone, with a ``standard_error``; and its ``contribution``, which sums
        to 1 over a trait. Unless the rows are subsets, ``mean_place`` is there too.
    level : float
        The intervals' nominal coverage.
    permutations : int
        The number of shuffles behind each p-value.
    notes : tuple of Note
        How traits were binned, and reasons for caution.
    data : Rankings
        What was compared.
    """

    tests: pl.DataFrame
    items: pl.DataFrame
    differences: pl.DataFrame
    level: float
    permutations: int
    notes: tuple[str, ...]
    data: Rankings

    @property
    def order(self) -> pl.DataFrame:
        """Each group's order, best first: the same frame as `items`."""
        return self.items

    @property
    def differing(self) -> list[str]:
        """The traits whose groups differ at an adjusted 5%, the largest effect first."""
        found = self.tests.filter(pl.col("p_adjusted") <= SIGNIFICANCE + 1e-12)
        return found.sort("effect", descending=True, maintain_order=True)["trait"].to_list()

    def _findings(self) -> Iterator[object]:
        yield from (Compared(self.data), self, DataRead(self.data))

    def __repr__(self) -> str:
        traits, found = self.tests["trait"].to_list(), some(self.differing) or "none"
        return f"<GroupComparison by {some(traits)}: groups differ by {found}>"


def compare_groups(
    data: Data,
    by: str | Sequence[str] | None = None,
    *,
    seed: int = 0,
    permutations: int | None = None,
    level: float = 0.95,
) -> GroupComparison:
    """Test whether the groups of each trait rank the items differently, and give their orders.

    A trait is shuffled among the voters, who keep their rows and their survey weights. A group's
    order goes by the share of comparisons that each item wins, which is Borda's order. For subsets
    that share allows for the rivals that the item met. Intervals come from resampling voters.
    Where one group lists fewer items, the others' lists are cut to match before they are compared.

    Parameters
    ----------
    data : Rankings
        With ``traits``. Complete, top-k or subset rankings, with any ties and weights.
    by : str or list of str
        The traits. By default, all that divide the voters into groups. A number with over seven
        values is binned, and voters who lack the trait are the group ``"(missing)"``.
    seed : int
        Fixes the shuffles and the resamples.
    permutations : int, optional
        By default 999, and with over ten traits enough for an adjusted p-value of 0.01.
    level : float
        The coverage of the intervals.

    Examples
    --------
    >>> from rankmix import Rankings
    >>> lists = [["tea", "milk", "cola"]] * 10 + [["cola", "milk", "tea"]] * 10
    >>> data = Rankings.from_lists(lists, traits={"age": ["old"] * 10 + ["young"] * 10})
    >>> compare_groups(data, "age").tests.rows()
    [('age', 0.001, 0.001, 1.0)]
    """
    given, seed, level = as_rankings(data), checks.seed(seed), checked_level(level)
    traits, notes = traits_of(given, by)
    notes += weight_notes(given)
    draws = max(999, 100 * len(traits) - 1) if permutations is None else permutations
    draws = checks.integer(draws, "permutations", 1, 10**7)
    if draws < (needed := round(len(traits) / SIGNIFICANCE) - 1):
        notes.append(Note("few-shuffles", needed=needed))
    whole, tests, orders, differences = _Poll(given), [], [], []
    for trait in traits:
        # A trait's draws do not depend on which others are tested.
        poll, split = whole, whole.split(trait, np.random.default_rng(seed))
        table = poll.tabulate(trait, split, level, np.random.default_rng([seed, 1]))
        orders.append(table.select("trait", "group", "n", "item", *_PLACES))
        notes += poll.cautions(trait, split)
        if cut := evened(given, trait, np.random.default_rng([seed, 2])):
            poll = _Poll(cut.rows)
            split = poll.split(cut.trait, np.random.default_rng(seed))
            own = poll.tabulate(cut.trait, split, level, np.random.default_rng([seed, 1]))
            table = table.select("group", "item").join(
                own, ["group", "item"], maintain_order="left"
            )
            notes.append(cut.note)
        differences.append(table.select("trait", "group", "item", pl.exclude(*_NAMES, *_PLACES)))
        statistic, effect = poll.kernel.observed(_joined(split.groups))
        by_chance = poll.kernel.permuted(_joined(split.samples), draws, seed)
        tests.append((trait.name, permutation_p_value(statistic, by_chance), effect))
    if blank := int((~whole.is_answered).sum()):
        notes.append(Note("blank-rows", rows=blank))
    names, p_values, effects = zip(*tests, strict=True)
    adjusted = holm(np.array(p_values))
    return GroupComparison(
        pl.DataFrame(
            {"trait": names, "p_value": p_values, "p_adjusted": adjusted, "effect": effects}
        ),
        pl.concat(orders),
        pl.concat(differences),
        level,
        draws,
        tuple(notes),
        given,
    )


class _Members(NamedTuple):
    """Some of the kernel's voters, each with a group, and how many people it stands for."""

    voters: Codes
    groups: Codes
    counts: Floats


def _joined(parts: Sequence[_Members]) -> _Members:
    return _Members(*map(np.concatenate, zip(*parts, strict=True)))


class _Split(NamedTuple):
    """Each group's voters; and the same one person at a time, or a sample of `most` of them."""

    groups: list[_Members]
    samples: list[_Members]
    most: int


class _Poll:
    """The answers, ready to be split by any trait."""

    def __init__(self, data: Rankings) -> None:
        self.rows, self.is_answered = answered(data)
        if not self.rows._core.informative().any():
            raise RankmixError("no voter orders any two items; give rankings that do")
        self.is_weighted = not has_counts(data)
        self.voters = Voters.of(self.rows, self.rows._facts.by_voter, not self.is_weighted)
        self.kernel = _core.Differences(self.rows._core, self.voters)
        self.are_subsets = data.unlisted == "unseen" and self.rows._profile.shortest < data.n_items

    def split(self, trait: Trait, rng: np.random.Generator) -> _Split:
        index, counts = trait.index[self.is_answered][self.voters.firsts], self.voters.counts
        cells = self.rows._core.n_cells / len(counts) * len(trait.groups)
        split = _Split([], [], int(np.clip(SAMPLED_CELLS / cells, *SAMPLED_VOTERS)))
        ends = np.cumsum(np.bincount(index, minlength=len(trait.groups)))
        for own in np.split(np.argsort(index, kind="stable").astype(np.uint32), ends[:-1]):
            split.groups.append(_Members(own, index[own], counts[own]))
            if (total := counts[own].sum()) > split.most:
                drawn = rng.choice(own, split.most, p=counts[own] / total)
            else:
                drawn = np.repeat(own, counts[own].astype(np.int64))
            split.samples.append(_Members(drawn, index[drawn], np.ones(len(drawn))))
        return split

    def tabulate(
        self, trait: Trait, split: _Split, level: float, rng: np.random.Generator
    ) -> pl.DataFrame:
        """Return the columns of `items` and of `differences`."""
        n, count = self.rows.n_items, len(trait.groups)
        _core.ensure_memory(n * (40.0 * RESAMPLES + 200.0 * count), "an order for each group")
        index = trait.index[self.is_answered]
        orders, shares, variances, places = [], [], [], []
        for number, (group, sample) in enumerate(zip(split.groups, split.samples, strict=True)):
            share, draws = self._resample(group, sample, rng)
            order = np.argsort(-share.round(11), kind="stable")
            orders.append(order)
            shares.append(share)
            variances.append(draws.var(axis=0))
            places.append(self._placed(order, share, draws, index == number, level, rng))
        own, cells = np.array(shares), (np.arange(count)[:, None], np.array(orders))
        difference = own - self.kernel.win_shares(_joined(split.groups), 0, 0)
        mass = np.bincount(index, self.rows.weights, count)[:, None]
        part, variance = mass / mass.sum(), np.array(variances)
        others = np.nansum(part**2 * variance, axis=0)
        excess = np.nan_to_num(part * difference**2)
        figures = {
            "win_share": own.clip(0, 1),
            "difference": difference,
            "standard_error": np.sqrt(((1 - 2 * part) * variance + others).clip(0)),
            "contribution": excess / (excess.sum() or 1),
        }
        if not self.are_subsets:
            figures["mean_place"] = n - (n - 1) * own
        sizes = trait.sizes.astype(np.int64) if trait.sizes.max() < 2**63 else trait.sizes
        names = {
            "trait": trait.name,
            "group": pl.Series(trait.groups).gather(np.repeat(np.arange(count), n)),
            "n": np.repeat(sizes, n),
            "item": self.rows._items.series.gather(np.concatenate(orders)),
        }
        columns = {k: pl.Series(v[cells].ravel(), nan_to_null=True) for k, v in figures.items()}
        return pl.DataFrame(names | columns).hstack(pl.concat(places))

    def _placed(
        self,
        order: Integers,
        share: Floats,
        draws: Floats,
        is_own: Mask,
        level: float,
        rng: np.random.Generator,
    ) -> pl.DataFrame:
        """Return a group's places, among the items that it saw. The others come last, as nulls."""
        seen, linked = order[~np.isnan(share[order])], None
        if self.are_subsets:
            linked = self.rows._core.take(np.flatnonzero(is_own)).linked()[seen]
        blank = pl.DataFrame(schema=dict.fromkeys(_PLACES, pl.Int64)).clear(len(order) - len(seen))
        if not len(seen):
            return blank
        columns = place_columns(_places(draws[:, seen], rng), level, linked)
        return pl.concat([pl.DataFrame(columns).cast(pl.Int64), blank])

    def _resample(
        self, group: _Members, sample: _Members, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return the group's win shares, and those of resamples. What is unknown is NaN."""
        from scipy.special import ndtri, stdtrit

        share = self.kernel.win_shares(group, 0, 0)[0]
        if len(sample.voters) < FEWEST_VOTERS:
            return share, np.full((RESAMPLES, len(share)), np.nan)
        drawn = self.kernel.win_shares(sample, RESAMPLES, checks.seed(rng))
        # A sample's errors are to the whole group's as the roots of their sizes.
        scale = np.sqrt(sample.counts.sum() / group.counts.sum())
        # Resamples of few voters spread too little; this makes them as wide as Student's law.
        freedom = max(self._effective_size(group) - 1, 1.0)
        scale *= np.sqrt(1 + 1 / freedom) * stdtrit(freedom, 0.975) / ndtri(0.975)
        return share, share + scale * (drawn[1:] - drawn[0])

    def cautions(self, trait: Trait, split: _Split) -> list[str]:
        notes: list[str] = []
        sizes = [group.counts.sum() for group in split.groups]
        effective = zip(trait.groups, map(self._effective_size, split.groups), strict=True)
        if few := [name for name, size in effective if size < FEW_VOTERS - 1e-9]:
            facts = {"groups": few, "fewest": FEW_VOTERS, "is_weighted": self.is_weighted}
            notes.append(Note("small-groups", trait=trait.name, **facts))
        if max(sizes) > split.most:
            notes.append(Note("groups-sampled", trait=trait.name, voters=split.most))
        return notes

    def _effective_size(self, group: _Members) -> float:
        """Return a group's number of voters; under survey weights, Kish's effective number."""
        own = self.voters.scales[self.voters.firsts[group.voters]]
        is_kish = self.is_weighted and own.any()
        return float(own.sum() ** 2 / (own @ own) if is_kish else group.counts.sum())


def _places(shares: Floats, rng: np.random.Generator) -> Codes:
    """Return each item's place in each draw. Ties fall at random, and an unknown goes anywhere."""
    chance = rng.random(shares.shape)
    order = np.lexsort([chance, -shares.round(11)])
    places = np.argsort(order).astype(np.uint32)
    return np.where(np.isnan(shares), (chance * shares.shape[1]).astype(np.uint32), places)

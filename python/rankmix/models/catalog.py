"""The names that `compare` and the command line know the models by."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rankmix._base.checks import MAX_ITEMS
from rankmix._base.types import Data
from rankmix.data.rankings import Rankings
from rankmix.errors import RankmixError
from rankmix.fitting.fit import Fit
from rankmix.fitting.model import Model
from rankmix.fitting.support import Support
from rankmix.models.mallows.concentric.model import ConcentricMallows
from rankmix.models.mallows.generalized import GeneralizedMallows
from rankmix.models.mallows.model import Mallows
from rankmix.models.mallows.recursive_inversion import RecursiveInversion
from rankmix.models.mixture.model import Mixture
from rankmix.models.sorting.insertion_sort_rank.model import InsertionSortRank
from rankmix.models.sorting.noisy_sort import NoisySort
from rankmix.models.sorting.pairwise import BabingtonSmith, GeneralizedNoisySort
from rankmix.models.worth.model import PlackettLuce


@dataclass(frozen=True)
class Entry:
    """A model class, and the arguments of its ``fit`` that make a variant of it."""

    model: type[Model]
    options: Mapping[str, Any] = field(default_factory=dict)
    #: The most items, in complete rankings and in shorter lists, that `compare` takes on unasked.
    quick_items: tuple[int, int] = field(default=(MAX_ITEMS, MAX_ITEMS), compare=False)
    #: Likewise the most items listed in all, with equal rankings counted once.
    quick_cells: float = field(default=math.inf, compare=False)

    @property
    def support(self) -> Support:
        """What the variant's fit takes."""
        return self.model._support_for(self.options)

    def with_options(self, **options: Any) -> Entry:
        """Return the variant with more options, which replace its own. A family may be an entry."""
        if isinstance(family := options.get("family"), Entry):
            options = {**family.options, **options, "family": family.model}
        return Entry(self.model, {**self.options, **options})

    @property
    def name(self) -> str:
        """The most specific name in the catalog that is true of the variant, else `name_of`."""
        names = [
            name
            for name, known in CATALOG.items()
            if known.model is self.model and known.options.items() <= self.options.items()
        ]
        most = max((len(CATALOG[name].options) for name in names), default=0)
        names = [name for name in names if len(CATALOG[name].options) == most]
        return names[0] if len(names) == 1 else name_of(self)

    def is_quick(self, data: Rankings) -> bool:
        """Say whether a fit is likely to take seconds at most."""
        if data.n_items > self.quick_items[data._profile.shortest < data.n_items - 1]:
            return False
        core = data._core
        return core.n_cells <= self.quick_cells or core.distinct()[0].n_cells <= self.quick_cells

    def fit(self, data: Data, **options: Any) -> Fit[Model]:
        """Fit the variant. `options` add to its own, or replace them."""
        return self.model.fit(data, **{**self.options, **options})


CATALOG: dict[str, Entry] = {
    "mallows": Entry(Mallows),
    "concentric": Entry(ConcentricMallows, {}, (1_000, 1_000)),
    "generalized-mallows": Entry(GeneralizedMallows, {}, (100, 100)),
    "generalized-mallows-by-item": Entry(GeneralizedMallows, {"by": "item"}, (100, 100)),
    "plackett-luce": Entry(PlackettLuce),
    "babington-smith": Entry(BabingtonSmith, {}, (15, 14)),
    "insertion-sort-rank": Entry(InsertionSortRank, {}, (12, 8), 3e5),
    "noisy-sort": Entry(NoisySort, {}, (10, 9)),
    "noisy-sort-quicksort": Entry(NoisySort, {"sorter": "quicksort"}, (10, 9)),
    "generalized-noisy-sort": Entry(GeneralizedNoisySort, {}, (10, 9)),
    "generalized-noisy-sort-quicksort": Entry(
        GeneralizedNoisySort, {"sorter": "quicksort"}, (10, 9)
    ),
    "generalized-noisy-sort-affinity": Entry(GeneralizedNoisySort, {"affinity": True}, (10, 9)),
    "recursive-inversion": Entry(RecursiveInversion, {}, (30, 30)),
    "mallows-footrule": Entry(Mallows, {"metric": "footrule"}, (300, 5), 1e6),
    "mallows-spearman": Entry(Mallows, {"metric": "spearman"}, (14, 5), 1e6),
    "mallows-cayley": Entry(Mallows, {"metric": "cayley"}, (12, 12), 1e3),
    "mallows-hamming": Entry(Mallows, {"metric": "hamming"}, (300, 5), 1e6),
    "mallows-ulam": Entry(Mallows, {"metric": "ulam"}, (12, 12), 1e3),
    "mixture": Entry(Mixture, {}, (100, 100), 1e6),
    "mixture-generalized-mallows": Entry(Mixture, {"family": GeneralizedMallows}, (30, 30), 1e5),
    "mixture-plackett-luce": Entry(Mixture, {"family": PlackettLuce}, (30, 30), 3e5),
}


def lookup(name: str) -> Entry:
    """Return the entry of this name. Letter case, and underscores for hyphens, do not matter."""
    entry = CATALOG.get(name.strip().lower().replace("_", "-"))
    if entry is None:
        raise RankmixError(f"there is no model {name!r}; give one of {', '.join(CATALOG)}")
    return entry


def name_of(entry: Entry) -> str:
    """Name a variant, as in ``noisy-sort-quicksort`` or ``plackett-luce(penalty=0)``."""
    family = {name: known for name, known in CATALOG.items() if known.model is entry.model}
    exact = next((name for name, known in family.items() if known == entry), None)
    options = (
        f"{key}={getattr(v, '__name__', None) or repr(v)}" for key, v in entry.options.items()
    )
    base = next((name for name, known in family.items() if not known.options), entry.model.__name__)
    return exact or (f"{base}({', '.join(options)})" if entry.options else base)

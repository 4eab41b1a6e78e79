"""The names that `compare` and the command line know the models by."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rankmix._types import Data
from rankmix.data.source import Source
from rankmix.errors import RankmixError
from rankmix.models.base import Model
from rankmix.models.fit import Fit
from rankmix.models.mallows import Mallows
from rankmix.models.plackett_luce import PlackettLuce


@dataclass(frozen=True)
class Entry:
    """A model class, and the arguments of its ``fit`` that make a variant of it."""

    model: type[Model]
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Whether a fit takes seconds at most, so that `compare` may run several unasked.
    is_quick: Callable[[Source], bool] = field(default=lambda _: True, compare=False)

    def fit(self, data: Data, **options: Any) -> Fit[Model]:
        """Fit the variant. `options` add to its own, or replace them."""
        return self.model.fit(data, **{**self.options, **options})


CATALOG: dict[str, Entry] = {
    "mallows": Entry(Mallows),
    "plackett-luce": Entry(PlackettLuce),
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

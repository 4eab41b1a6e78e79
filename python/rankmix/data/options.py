"""The options that the constructors of `Rankings` share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from rankmix.data.items import Items


@dataclass
class Options:
    """The options as given. `Rankings` says what each means."""

    items: Any = None
    n_items: int | None = None
    voter: Any = None
    weight: Any = None
    unlisted: str | None = None
    task: Any = None
    traits: Any = None
    survey_weight: Any = None
    features: Any = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Options:
        """Pick the options out of a constructor's ``locals()``."""
        return cls(**{field.name: arguments.get(field.name) for field in fields(cls)})

    @property
    def declared(self) -> Items | None:
        """The item set, if it was given."""
        if self.items is not None:
            self.items = Items.of(
                sorted(self.items, key=_natural)
                if isinstance(self.items, set | frozenset)
                else self.items
            )
        return self.items

    def columns(self) -> set[str]:
        """Return the names of the columns that the options use, which hold no rankings."""
        of_features = self.features.values() if isinstance(self.features, Mapping) else []
        given = (self.voter, self.weight, self.task, self.traits, self.survey_weight, *of_features)
        return {name for option in given for name in _names(option)}


def _natural(label: Any) -> tuple[bool, Any]:
    return (True, label) if isinstance(label, int) else (False, str(label))


def _names(option: object) -> Iterator[str]:
    listed = option if isinstance(option, list | tuple) else [option]
    return (name for name in listed if isinstance(name, str))

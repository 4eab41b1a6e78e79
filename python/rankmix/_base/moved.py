"""Pickles name the module of each class. These are the modules that version 0.1 had elsewhere."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_PREFIX = "rankmix."
#: Each module or package, and where it is now.
_MOVED = {
    "exact": "analysis.exact",
    "models.base": "fitting.model",
    "models.concentric": "models.mallows.concentric",
    "models.fit": "fitting.fit",
    "models.generalized_mallows": "models.mallows.generalized",
    "models.insertion_sort_rank": "models.sorting.insertion_sort_rank",
    "models.plackett_luce": "models.worth",
    "models.recursive_inversion": "models.mallows.recursive_inversion",
    "panel": "models.judges.panel",
    "scanning": "data.scanning",
    "uncertainty": "fitting",
}


class _Forwarder:
    """Imports a module of `_MOVED` as a copy of the names in its successor."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        for old, new in _MOVED.items():
            if f"{name}.".startswith(f"{_PREFIX}{old}."):
                target = _PREFIX + new + name.removeprefix(_PREFIX + old)
                return ModuleSpec(name, self, loader_state=target, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module).update(vars(import_module(spec.loader_state)), __path__=[])
        return module

    def exec_module(self, module: ModuleType) -> None:
        pass


def install() -> None:
    """Let the released pickles find their classes. It is asked last, so it slows no import."""
    sys.meta_path.append(_Forwarder())

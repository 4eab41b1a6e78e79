from typing import Self, final

from rankmix._types import Codes, Floats, Integers, Mask

@final
class Groups:
    def __new__(
        cls,
        labels: Integers | tuple[bytes, Codes],
        lengths: Codes,
        ranks: Codes | None,
        rows: Codes,
        sizes: Codes,
        unseen: bool,
    ) -> Self: ...
    def n_items(self) -> Integers: ...
    def consensus(
        self, weights: Floats, method: str, offset: float
    ) -> tuple[Codes, Floats, Mask]: ...

@final
class Panel:
    def __new__(
        cls, groups: Groups, voters: Codes, sizes: Codes, exact_items: int, seed: int
    ) -> Self: ...
    def shared_tasks(self) -> Floats: ...
    def derivatives(
        self, thetas: Floats
    ) -> tuple[Floats, Floats, Floats, tuple[Floats, tuple[Codes, Codes]]]: ...
    def consensus(self, thetas: Floats) -> tuple[Codes, Floats]: ...

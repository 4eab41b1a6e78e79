from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from rankmix._core import Rankings
from rankmix._types import Floats

@final
class SortingLaw:
    def __new__(cls, scores: Floats, gaps: Floats) -> Self: ...
    def sums(self, data: Rankings) -> tuple[Floats, Floats]: ...
    def sample(self, m: int, k: int, seed: int) -> Rankings: ...
    def signed_gaps(self, data: Rankings) -> NDArray[np.float32]: ...
    def run_chains(
        self,
        chains: int,
        draws: int,
        warmup: int,
        thin: int,
        seed: int,
        moves: str = "insertion",
        theta: float = 0.0,
    ) -> tuple[Rankings, float]: ...
    def diagnose(self, draws: Rankings, chains: int) -> tuple[float, float]: ...
    def complete(
        self, lists: Rankings, states: Rankings | None, sweeps: float, seed: int
    ) -> tuple[Rankings, Floats]: ...
    def anneal(self, data: Rankings, sweeps: float, seed: int) -> tuple[Floats, Floats]: ...

def sorting_exact_limit(is_flat: bool) -> int: ...

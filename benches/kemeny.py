"""Kemeny's rule on PrefLib's larger complete rankings, beside corankco's BioConsert.

Both are timed once. The run fails unless every reference optimum is proven within the time limit,
and no cost is above BioConsert's. Give file names to run only those.
"""

import json
import sys
import time
import warnings

import numpy as np
from corankco import BioConsert, Dataset, ScoringScheme

import rankmix as rx
from harness import DATA

TIME_LIMIT = 10


def timed(job, *arguments, **options):
    start = time.perf_counter()
    return job(*arguments, **options), time.perf_counter() - start


def bioconsert(lists):
    """Return BioConsert's score. Tying two items costs it as much as reversing them."""
    dataset = Dataset.from_raw_list([[{item} for item in ranking] for ranking in lists])
    scheme = ScoringScheme.get_unifying_scoring_scheme()
    return BioConsert().compute_consensus_rankings(dataset, scheme, True).kemeny_score


def main():
    warnings.simplefilter("ignore", rx.RankmixWarning)
    optima = json.loads((DATA / "reference.json").read_text())["kemeny_optimum"]
    folder = DATA / "preflib" / "soc_large"
    bioconsert([[1, 2, 3], [2, 3, 1]])  # numba compiles on the first call
    print(f"{'file':<20}{'items':>6}{'cost':>8}{'bound':>8}{'ms':>9}{'BioConsert':>12}{'ms':>9}")
    for name in sys.argv[1:] or sorted(path.name for path in folder.iterdir()):
        data = rx.read(folder / name)
        ours, seconds = timed(rx.kemeny, data, time_limit=TIME_LIMIT)
        voters = data.take(np.repeat(np.arange(len(data)), data.weights.astype(int)))
        theirs, their_seconds = timed(bioconsert, voters.to_lists())
        print(
            f"{name:<20}{data.n_items:6}{ours.cost:8.0f}{ours.lower_bound:8.0f}{seconds * 1e3:9.1f}"
            f"{theirs:12.0f}{their_seconds * 1e3:9.1f}",
            flush=True,
        )
        assert ours.cost <= theirs
        if name in optima:
            assert (ours.cost, ours.optimal) == (optima[name], True)
            assert seconds < TIME_LIMIT


if __name__ == "__main__":
    main()

"""The ratings' engine beside lme4's `glmer` and glmmTMB, on the model that all three can fit.

`python benches/mixed_models.py` prints the times, and stores R's estimates for a test. It needs
`Rscript` with both packages, such as conda-forge's r-lme4 and r-glmmtmb.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from harness import DATA, best_time

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))
from glmm_model import FILES, decided, shared_model  # noqa: E402

STORED = TESTS / "models" / "worth" / "mixed_models.json"


def in_r(package, data):
    """Return the seconds that a package takes, and its estimates."""
    codes, lengths = data._core.codes().reshape(-1, 2), data._feature("log_length").reshape(-1, 2)
    row, side = np.arange(len(data)), (data._feature("first")[::2] == 0).astype(int)
    columns = {
        "a": codes[row, side] + 1,
        "b": codes[row, 1 - side] + 1,
        "won": 1 - side,
        "log_length": lengths[row, side] - lengths[row, 1 - side],
        "task": data._facts.by_task.index,
        "voter": data._facts.by_voter.index,
    }
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "rows.csv"), Path(folder, "found.txt")
        pl.DataFrame(columns).write_csv(given)
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, package, given, found], check=True)
        seconds, *values = np.loadtxt(found).round(4).tolist()
    return seconds, {"effects": values[:2], "spreads": values[2:5], "worths": values[5:]}


if __name__ == "__main__":
    stored = {}
    for name in FILES:
        data = decided(DATA / "judges" / f"{name}.csv")
        ours, stored[name] = best_time(partial(shared_model, data)), {}
        for package in ("lme4", "glmmTMB"):
            seconds, stored[name][package] = in_r(package, data)
            print(f"{name}: {ours:.3f} s; {package} {seconds:.1f} s ({seconds / ours:.0f} times)")
    STORED.write_text(json.dumps(stored) + "\n")

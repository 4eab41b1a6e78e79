"""What 500 human votes gain from many votes by models: `ratings.by("voter")` beside PPI++.

`python benches/calibrated.py [TRIALS [SET]]` keeps 500 random human votes and all the models'.
Each method's error is measured against its own fit to all the human votes.
"""

import sys

import numpy as np
import polars as pl
from scipy.special import expit

import rankmix as rx
from harness import DATA

KEPT, SIZES = 500, (500, 1000, 2000, 4000)
RIDGE = 0.1


def rated(data, judge=None):
    ratings = rx.rate(data)
    return (ratings.items if judge is None else ratings.by("voter").filter(voter=judge)).sort(
        "item"
    )


def half_wins(x, scores, weights):
    """Fit Bradley-Terry to weighted scores from 0 to 1. Return worths, and the inverse Hessian."""
    worths = np.zeros(x.shape[1])
    for _ in range(25):
        chances = expit(x @ worths)
        inverse = np.linalg.inv(
            x.T * (weights * chances * (1 - chances)) @ x + RIDGE * np.eye(len(worths))
        )
        worths += inverse @ (x.T @ (weights * (scores - chances)) - RIDGE * worths)
    return worths, inverse


def powered(x, human, predicted, kept):
    """Return PPI++'s worths and their errors (Angelopoulos, Duchi & Zrnic 2023)."""
    rest, n = np.delete(np.arange(len(x)), kept), len(kept)
    share, rows = n / len(rest), np.r_[kept, kept, rest]
    scores, trust = np.r_[human[kept], predicted[kept], predicted[rest]], 0.5
    for _ in range(3):
        weights = np.repeat([1.0, -trust, trust * share], [n, n, len(rest)])
        worths, inverse = half_wins(x[rows], scores, weights)
        ours, theirs = ((x.T * (y - expit(x @ worths))).T @ inverse for y in (human, predicted))
        theirs -= theirs.mean(axis=0)
        trust = np.clip(
            (ours * theirs)[kept].sum() / ((1 + share) * (theirs[kept] ** 2).sum()), 0, 1
        )
    variances = n * (
        (ours - trust * theirs)[kept].var(axis=0) + share * trust**2 * theirs.var(axis=0)
    )
    return worths, np.sqrt(variances)


def contests(data):
    """Return the human rows' design and scores, and the models' mean score on each question."""
    codes, sides = data._core.codes().reshape(-1, 2), np.sort(data._core.codes().reshape(-1, 2))
    scores = np.where(data._core.informative(), codes[:, 0] == sides[:, 0], 0.5)
    rows = pl.DataFrame({"a": sides[:, 0], "b": sides[:, 1], "score": scores}).hstack([data.tasks])
    is_human = data.voters.cast(pl.String) == "human"
    models = rows.filter(~is_human).group_by("task", "a", "b").agg(predicted=pl.mean("score"))
    rows = rows.filter(is_human).join(models, ["task", "a", "b"], "left", maintain_order="left")
    unit = np.eye(data.n_items)
    x = unit[rows["a"].to_numpy()] - unit[rows["b"].to_numpy()]
    return x, rows["score"].to_numpy(), rows["predicted"].fill_null(0.5).to_numpy()


def worth(error, curve):
    """Return how many human votes alone have this error."""
    return np.exp(np.interp(-np.log(error), -np.log(curve), np.log(SIZES)))


def measure(name, trials):
    data = rx.read(DATA / "judges" / f"{name}_human_and_judges.parquet")
    is_human = (data.voters == "human").to_numpy()
    humans, models = np.flatnonzero(is_human), np.flatnonzero(~is_human)
    truth = rated(data.take(humans))["rating"].to_numpy()
    x, human, predicted = contests(data)
    half_truth = half_wins(x, human, np.ones(len(x)))[0]
    errors, hits = [], []
    for seed in range(trials):
        order = np.random.default_rng(seed).permutation(len(humans))
        both = rated(data.take(np.sort(np.r_[humans[order[:KEPT]], models])), "human")
        ours = [both, *(rated(data.take(humans[order[:size]])) for size in SIZES)]
        worths, spread = powered(x, human, predicted, order[:KEPT])
        alone = (half_wins(x[order[:size]], human[order[:size]], 1.0)[0] for size in SIZES)
        errors.append(
            [
                [np.var(found["rating"].to_numpy() - truth) for found in ours],
                [np.var(found - half_truth) for found in (worths, *alone)],
            ]
        )
        held = (both["low"].to_numpy() <= truth) & (truth <= both["high"].to_numpy())
        hits.append([held.mean(), (np.abs(worths - half_truth) <= 1.96 * spread).mean()])
    found = zip(
        ('by("voter")', "PPI++"), np.mean(errors, axis=0), np.mean(hits, axis=0), strict=True
    )
    for method, (error, *curve), hit in found:
        print(
            f"{name}, {method}: {error / curve[0]:.2f} of the squared error of the {KEPT} alone, "
            f"as with {worth(error, curve):,.0f} human votes; 95% intervals hold {hit:.1%}",
            flush=True,
        )


if __name__ == "__main__":
    for name in sys.argv[2:] or ("arena", "llmfao"):
        measure(name, int(sys.argv[1]) if sys.argv[1:] else 20)

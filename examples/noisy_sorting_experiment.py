"""Rerun the experiment of El Mesaoudi-Paul, Hüllermeier & Busa-Fekete (2018) on PrefLib files.

Each file's voters are split in half at random. Each model is fitted to one half, and scored by the
Kullback-Leibler divergence from the other half's frequencies; then the halves change places.

    python examples/noisy_sorting_experiment.py FOLDER_OF_SOC_FILES --plot experiment.png
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import rankmix as rx

RIDGE = {"penalty": 0.1}
MODELS = {
    "GCNS with affinity": ("generalized-noisy-sort-affinity", RIDGE),
    "GCNS, insertion sort": ("generalized-noisy-sort", RIDGE),
    "GCNS, quicksort": ("generalized-noisy-sort-quicksort", RIDGE),
    "Babington Smith": ("babington-smith", RIDGE),
    "Plackett-Luce": ("plackett-luce", RIDGE),
    "Recursive inversion": "recursive-inversion",
    "Generalized Mallows": "generalized-mallows",
    "Mallows": "mallows",
    "CNS, insertion sort": "noisy-sort",
    "CNS, quicksort": "noisy-sort-quicksort",
    "ISR": "insertion-sort-rank",
}
#: Pairs of models in which the authors found the first to be better, and then our extension.
CLAIMS = [
    ("GCNS, insertion sort", "CNS, insertion sort"),
    ("GCNS, insertion sort", "Mallows"),
    ("GCNS, insertion sort", "ISR"),
    ("CNS, insertion sort", "ISR"),
    ("CNS, insertion sort", "Mallows"),
    ("GCNS, insertion sort", "GCNS, quicksort"),
    ("CNS, insertion sort", "CNS, quicksort"),
    ("GCNS with affinity", "GCNS, insertion sort"),
]
#: With more items than this, few rankings occur twice, and the divergence mostly measures that.
FEW_ITEMS = 4


def divergences(path, splits):
    """Return a file's row: its name, its item count, and each model's mean held-out divergence."""
    data = rx.read(path)
    tables = [rx.compare(data, MODELS, folds=2, seed=seed) for seed in range(splits)]
    means = pl.concat(tables).group_by("model").agg(pl.col("held_out_kl").mean())
    return {"file": path.name, "items": data.n_items, **dict(means.iter_rows())}


def print_results(table):
    print(f"\n{'Held-out KL on ' + str(table.height) + ' files':<30}{'mean':>8}{'median':>8}")
    for name in sorted(MODELS, key=lambda name: table[name].mean()):
        print(f"{name:<30}{table[name].mean():>8.4f}{table[name].median():>8.4f}")
    print()
    for first, second in CLAIMS:
        wins = (table[first] < table[second] - 1e-9).sum()
        losses = (table[first] > table[second] + 1e-9).sum()
        print(f"{first} against {second}: better on {wins}, worse on {losses}")


def draw(table, path):
    names = sorted(MODELS, key=lambda name: table[name].mean())
    figure, ax = plt.subplots(figsize=(7.5, 4.6), layout="constrained")
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, table.height)
    for row, name in enumerate(names):
        dots = ax.scatter(table[name], row + jitter, s=7, color="#0072B2", alpha=0.4, linewidths=0)
        mean = ax.scatter(table[name].mean(), row, marker="D", color="#D55E00", edgecolors="white")
    ax.set_yticks(range(len(names)), names)
    ax.set(xscale="log", xlabel="Held-out KL divergence (lower is better)")
    ax.set_title(f"{table.height} PrefLib files of at most {FEW_ITEMS} items", loc="left")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(
        [dots, mean], ["A file", "Mean"], loc="outside lower right", ncols=2, frameon=False
    )
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds PrefLib .soc files of at most 10 items")
    parser.add_argument("--splits", type=int, default=3, help="random splits of each file")
    parser.add_argument("--plot", type=Path, default=Path("noisy_sorting_experiment.png"))
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("*.soc"))
    if not paths or arguments.splits < 1:
        parser.error("give a folder that holds .soc files, and at least one split")
    table = pl.DataFrame([divergences(path, arguments.splits) for path in paths])
    few, more = (
        table.filter(pl.col("items") <= FEW_ITEMS),
        table.filter(pl.col("items") > FEW_ITEMS),
    )
    if few.height:
        print_results(few)
        draw(few, arguments.plot)
    for row in more.iter_rows(named=True):
        scores = ", ".join(f"{name} {row[name]:.2f}" for name in sorted(MODELS, key=row.get))
        print(f"\n{row['file']} ({row['items']} items): {scores}")


if __name__ == "__main__":
    main()

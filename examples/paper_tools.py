"""What the three experiments of Collas & Irurozki (2021) share. Needs the ``plot`` extra."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rankmix as rx

N_ITEMS, LIST_LENGTH = 30, 10


def command_line(description, trials):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--trials", type=int, default=trials, help="repetitions of each setting")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the figure")
    return parser


def draw(model, voters, rng, k=None):
    return model.sample(voters, k=k, seed=int(rng.integers(2**63))).to_lists()


def two_populations(sizes, distances, rng):
    """Return the true mixture and its top-10 lists, experts first, about a random consensus.

    As in the paper, each θ is set by the expected distance of complete rankings.
    """
    truth = rng.permutation(N_ITEMS).tolist()
    groups = [rx.Mallows.from_expected_distance(truth, distance) for distance in distances]
    lists = [
        ranking
        for group, size in zip(groups, sizes, strict=True)
        for ranking in draw(group, size, rng, LIST_LENGTH)
    ]
    mixture = rx.ConcentricMallows(truth, [g.theta for g in groups], np.divide(sizes, sum(sizes)))
    return mixture, rx.Rankings.from_lists(lists, items=range(N_ITEMS))


def panels(rows, columns, **options):
    figure = Figure((max(4.2 * columns, 6.5), 3.4 * rows + 0.6), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    for panel in axes.flat:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save(figure, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"Wrote {path}")

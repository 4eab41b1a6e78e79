"""Section 5.1 and Figure 1(a): the share of 40 experts and 60 others put in the wrong group."""

import numpy as np
from matplotlib import colormaps
from paper_tools import N_ITEMS, command_line, panels, save, two_populations

import rankmix as rx

EXPERT_DISTANCES = range(3, 49, 5)
RATIOS = (3, 4, 6, 9, 13, 18, 27, 39)
UNIFORM_DISTANCE = N_ITEMS * (N_ITEMS - 1) / 4
METHODS = ("2-means on δ (the paper)", "maximum likelihood", "true parameters known")


def percent_misassigned(distance, ratio, rng):
    truth, data = two_populations((40, 60), (distance, ratio * distance), rng)
    guesses = rx.separate(data, "2-means"), rx.separate(data), truth.p_expert(data) > 0.5
    return [100 * np.mean(guess != (np.arange(100) < 40)) for guess in guesses]


def main():
    options = command_line(__doc__, trials=10).parse_args()
    rng = np.random.default_rng(options.seed)
    figure, (axes,) = panels(1, 3, sharey=True)
    print("Percent misassigned, by the experts' E[d] and the others' multiple c of it")
    print("E[d]", " c", *METHODS, sep="  ")
    for distance in EXPERT_DISTANCES:
        ratios = [ratio for ratio in RATIOS if ratio * distance <= UNIFORM_DISTANCE]
        errors = np.array(
            [[percent_misassigned(distance, c, rng) for _ in range(options.trials)] for c in ratios]
        ).mean(axis=1)
        for ratio, row in zip(ratios, errors, strict=True):
            cells = (f"{error:{len(name)}.1f}" for error, name in zip(row, METHODS, strict=True))
            print(f"{distance:4}", f"{ratio:2}", *cells, sep="  ")
        for panel, curve in zip(axes, errors.T, strict=True):
            colour = colormaps["viridis"](distance / 52)
            panel.plot(ratios, curve, "o-", markersize=3, color=colour, label=distance)
    for panel, method in zip(axes, METHODS, strict=True):
        panel.set(title=method, xlabel="c: the others' E[d] over the experts'")
    axes[0].set_ylabel("voters misassigned (%)")
    axes[-1].legend(title="experts' E[d]", ncols=2, frameon=False)
    save(figure, options.out / "paper_separation.png")


if __name__ == "__main__":
    main()

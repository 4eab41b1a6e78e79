"""Section 5.2 and Figure 1(b): the error of the consensus as 4 experts, then 40 others, arrive."""

from dataclasses import replace

import numpy as np
import polars as pl
from paper_tools import LIST_LENGTH, command_line, panels, save, two_populations

import rankmix as rx

EXPERTS, OTHERS = 4, 40
METHODS = (
    "Borda",
    "expert Borda, 2-means (the paper)",
    "expert Borda, single linkage",
    "expert Borda, likelihood",
    "the mixture's own consensus",
)


def errors(data, truth):
    """Return each method's least and greatest distance to the truth, and that of its top 10."""
    borda, fit = rx.borda(data, tail="next"), rx.ConcentricMallows.fit(data)
    splits = "2-means", "single-linkage", fit.voters["p_expert"].to_numpy() > 0.5
    results = [borda, *(rx.expert_borda(data, experts=split, tail="next") for split in splits)]
    # The fit, too, can order only the items that somebody lists.
    results.append(replace(borda, table=pl.DataFrame({"item": fit.model.consensus})))
    return [
        (*result.distance_bounds(truth), rx.distances([result.ordering[:LIST_LENGTH]], truth)[0])
        for result in results
    ]


def main():
    parser = command_line(__doc__, trials=10)
    parser.add_argument("--step", type=int, default=1, help="others who arrive between two fits")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    sizes = sorted({*range(1, EXPERTS + 1), *range(EXPERTS + OTHERS, EXPERTS, -options.step)})
    trials = []
    for _ in range(options.trials):
        truth, data = two_populations((EXPERTS, OTHERS), (10, 75), rng)
        trials.append([errors(data.take(slice(size)), truth.consensus) for size in sizes])
    figure, ((whole, top),) = panels(1, 2)
    print(f"{'Distance to the truth with all 44 voters':<42} whole order  top 10")
    for method, (least, most, first) in zip(
        METHODS, np.mean(trials, axis=0).transpose(1, 2, 0), strict=True
    ):
        print(f"{method:<42} {(least[-1] + most[-1]) / 2:11.1f} {first[-1]:7.1f}")
        (line,) = whole.plot(sizes, (least + most) / 2, label=method)
        whole.fill_between(sizes, least, most, color=line.get_color(), alpha=0.08, linewidth=0)
        top.plot(sizes, first)
    whole.set(title="Whole order, with its bounds", ylabel="distance to the truth")
    top.set(title="Top 10")
    for panel in (whole, top):
        panel.axvline(EXPERTS, color="grey", linestyle=":")
        panel.set(xlabel="voters, the 4 experts first", ylim=0)
    whole.legend(frameon=False, fontsize="small")
    save(figure, options.out / "paper_expert_borda.png")


if __name__ == "__main__":
    main()

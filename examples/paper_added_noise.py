"""Section 5.3 and Figure 1(c): real voters, joined by up to twice as many who rank at random.

Give files of rankings. A file of the same name in a folder `truth` beside one holds its true order.
With no file, 98 simulated voters stand in for the paper's, drawn from its fitted model.
"""

from pathlib import Path

import numpy as np
from paper_tools import command_line, draw, panels, save

import rankmix as rx

METHODS = ("one Mallows model", "mixture by 2-means (the paper)", "mixture by maximum likelihood")
NOISE = np.linspace(0, 2, 9)


def load(path):
    """Return a name, a list for each voter, the items, and the true order or None."""
    data, truth = rx.read(path), path.parent / "truth" / path.name
    lists = data.take(np.repeat(np.arange(len(data)), data.weights.astype(int))).to_lists()
    return path.stem, lists, data.items, rx.read(truth).to_lists()[0] if truth.exists() else None


def stand_in(rng):
    model = rx.Mallows(["thought", "theory", "dream", "attention", "play"], 1.43)
    return "simulated stand-in", draw(model, 98, rng), model.items, model.consensus


def trial(lists, items, truth, rng):
    """Return, for each amount of noise and each method, the log-likelihood and the error."""
    noise = draw(rx.Mallows(items, 0.0), 2 * len(lists), rng)
    # Labels often sort into the true order, and then breaking ties by label would look like skill.
    shuffled, results = [items[i] for i in rng.permutation(len(items))], []
    for share in NOISE:
        data = rx.Rankings.from_lists(lists + noise[: int(share * len(lists))], items=shuffled)
        mixtures = (rx.ConcentricMallows.fit(data, method=m) for m in ("2-means", "likelihood"))
        results.append(
            [
                (fit.log_likelihood, rx.kendall(fit.model.consensus, truth) if truth else np.nan)
                for fit in (rx.Mallows.fit(data), *mixtures)
            ]
        )
    return results


def main():
    parser = command_line(__doc__, trials=10)
    parser.add_argument("files", nargs="*", type=Path)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    sets = [load(path) for path in options.files] or [stand_in(rng)]
    figure, axes = panels(2, len(sets), sharex="col")
    for (name, lists, items, truth), (upper, lower) in zip(sets, axes.T, strict=True):
        means = np.mean([trial(lists, items, truth, rng) for _ in range(options.trials)], axis=0)
        print(f"{name}: {len(lists)} voters and {2 * len(lists)} random ones")
        for method, (score, error) in zip(METHODS, means.transpose(1, 2, 0), strict=True):
            distance = f", distance to the truth {error[-1]:.1f}" if truth else ""
            print(f"  {method:<31} log-likelihood {score[-1]:9.1f}{distance}")
            upper.plot(NOISE * len(lists), score, label=method)
            lower.plot(NOISE * len(lists), score - means[:, 0, 0])
        upper.set(title=name, ylabel="log-likelihood")
        lower.set(xlabel="random voters added", ylabel="gain over one Mallows model")
    axes[0, 0].legend(frameon=False, fontsize="small")
    save(figure, options.out / "paper_added_noise.png")


if __name__ == "__main__":
    main()

"""Make up a poll with a known truth, hide the truth, and get it back. Run with `make demo`."""

from pathlib import Path

from matplotlib.figure import Figure

import rankmix as rx

DISHES = ["ramen", "tacos", "pizza", "curry", "sushi", "falafel", "burger", "salad"]


def main():
    truth = rx.ConcentricMallows(DISHES, thetas=[1.5, 0.1], weights=[0.3, 0.7])
    poll = truth.sample(2000, k=4, seed=1)
    print("2,000 made-up voters name their top 4 of 8 dishes; 30% of them know their food.")
    print(f"The truth: {' > '.join(DISHES)}\n")

    fit = rx.ConcentricMallows.fit(poll)
    print(fit.summary(), fit.voters.head(5), sep="\n\n")

    out = Path("out")
    out.mkdir(exist_ok=True)
    rx.write(poll, out / "poll.csv")
    fit.report(out / "poll.html")
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    rx.plot.consensus(fit, ax=left)
    rx.plot.distances(fit, ax=right)
    figure.savefig(out / "demo.png", dpi=100)
    print("\nWrote poll.csv, poll.html and demo.png in out/.")
    print("Try: .venv/bin/rankmix analyze out/poll.csv")


if __name__ == "__main__":
    main()

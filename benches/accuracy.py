"""Statistical behaviour by simulation, for docs/uncertainty.md. It takes some minutes."""

import sys

import numpy as np

import rankmix as rx

N, K = 30, 10


def trials(thetas, counts, repeats):
    """Yield top-k lists from groups of these sizes, one group after another."""
    for seed in range(1000, 1000 + repeats):
        rng = np.random.default_rng(seed)
        truth, lists = rng.permutation(N).tolist(), []
        for theta, count in zip(thetas, counts, strict=True):
            lists += (
                rx.Mallows(truth, theta).sample(count, k=K, seed=rng.integers(2**32)).to_lists()
            )
        yield rx.Rankings.from_lists(lists, items=range(N))


def experts():
    marks = [rx.separate(data) for data in trials([0.6, 0.0], [5, 95], 100)]
    print(
        "5 experts among 100 are marked exactly:",
        np.mean([m[:5].all() and m.sum() == 5 for m in marks]),
    )


def invented():
    for voters in (10, 30, 100, 1000):
        rates = [
            np.mean(
                [
                    rx.ConcentricMallows.fit(data).has_experts
                    for data in trials([theta], [voters], 60)
                ]
            )
            for theta in (0.0, 0.02, 0.05, 0.2, 1.0)
        ]
        print(f"Experts invented among {voters} voters, θ from 0 to 1:", np.array(rates))


def coverage():
    for truth, voters, k in (
        (rx.Mallows(range(6), 0.4), 60, 4),
        (rx.Mallows(range(12), 0.15), 100, None),
        (rx.Mallows(range(10), 0.1), 50, None),
        (rx.PlackettLuce(dict(enumerate(np.linspace(-1, 1, 6)))), 100, 3),
        (rx.ConcentricMallows(range(12), [1.2, 0.2], [0.4, 0.6]), 200, 6),
    ):
        hits, placed, values = [], [], truth.parameters()
        for seed in range(40 if isinstance(truth, rx.ConcentricMallows) else 300):
            result = type(truth).fit(truth.sample(voters, k=k, seed=seed)).bootstrap(119, seed=seed)
            hits += [low <= values[name] <= high for name, _, low, high in result.parameters.rows()]
            placed += [a <= truth.consensus.index(i) + 1 <= b for i, _, a, b in result.items.rows()]
        print(
            f"Coverage, {truth.title}, {voters} voters: parameters, places",
            np.mean(hits),
            np.mean(placed),
        )


def check():
    truth = rx.Mallows(range(8), 0.4)
    fits = (rx.Mallows.fit(truth.sample(200, k=4, seed=seed)) for seed in range(400))
    p_values = np.array([fit.check(39, seed=seed).p_value for seed, fit in enumerate(fits)])
    print("The check rejects its own family:", np.mean(p_values <= 0.05))


def auto():
    centres = [[0, 1, 2, 3, 4, 5, 6, 7], [7, 5, 6, 3, 4, 1, 2, 0], [3, 4, 0, 7, 1, 6, 5, 2]]
    for count, thetas in enumerate(([0.5], [1.5, 0.2], [3.0, 0.7, 0.05]), 1):
        shares = [1 / count] * count
        for truth, k in (
            (rx.Mixture([rx.Mallows(centre, 1.0) for centre in centres[:count]], shares), 5),
            (rx.ConcentricMallows(range(20), thetas, shares), 10),
        ):
            fits = (
                type(truth).fit(truth.sample(400, k=k, seed=seed), components="auto")
                for seed in range(40)
            )
            print(
                f"auto finds {count} in a {truth.title}:",
                np.mean([len(f.model.weights) == count for f in fits]),
            )


def main():
    np.set_printoptions(precision=2)
    sections = {section.__name__: section for section in (experts, invented, coverage, check, auto)}
    for name in sys.argv[1:] or sections:
        sections[name]()


if __name__ == "__main__":
    main()

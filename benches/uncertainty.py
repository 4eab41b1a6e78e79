"""The bootstrap, the check of fit and mixtures, on the Dublin West election of 2002."""

from functools import partial

import rankmix as rx
from harness import DATA, best_time, show


def main():
    data = rx.read(DATA / "classic" / "dublin_west_2002.csv")
    fit = rx.Mallows.fit(data)
    show("1,000 bootstrap Mallows fits", best_time(partial(fit.bootstrap, 1000), 2), "50 Y")
    show("A check of fit, 99 simulations", best_time(partial(fit.check, 99), 1))
    show("A concentric fit", best_time(partial(rx.ConcentricMallows.fit, data)))
    show("A mixture of two Mallows models", best_time(partial(rx.Mixture.fit, data), 1))


if __name__ == "__main__":
    main()

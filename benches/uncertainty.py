"""The bootstrap, the check of fit and mixtures, on the Dublin West election of 2002."""

from functools import partial

import rankmix as rx
from harness import DATA, fresh, row


def ballots():
    return rx.read(DATA / "classic" / "dublin_west_2002.csv")


@row("1,000 bootstrap Mallows fits of 29,988 ballots", limit=50)
def bootstrap_ballots():
    return partial(rx.Mallows.fit(ballots()).bootstrap, 1000)


@row("200 resamples of those without refits")
def quick_bootstrap_ballots():
    return partial(rx.Mallows.fit(ballots()).bootstrap, 200, refit=False)


@row("A check of fit of those, 99 simulations", slow=True)
def check_ballots():
    return partial(rx.Mallows.fit(ballots()).check, 99)


@row("A mixture of two Mallows models of those", slow=True)
def mixture_of_ballots():
    data = ballots()
    return lambda: rx.Mixture.fit(fresh(data))

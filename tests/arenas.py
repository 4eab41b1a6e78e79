"""Simulated arenas with known worths. Tastes and luck have heavy tails, unlike the model's."""

from typing import NamedTuple

import numpy as np
import polars as pl

import rankmix as rx


class Arena(NamedTuple):
    frame: pl.DataFrame
    #: By item, with mean 0.
    worths: np.ndarray

    def rankings(self, **more):
        ids = {role: role for role in ("voter", "task", "time") if role in self.frame.columns}
        return rx.Rankings.from_pairs(self.frame, a="a", b="b", winner="winner", **ids | more)


def heavy(rng, *shape):
    """Draw from Student's t with 5 degrees of freedom, scaled to a variance of 1."""
    return rng.standard_t(5, shape) * np.sqrt(3 / 5)


def decided(rng, a, b, lead, tie_odds=0.0, **ids):
    odds = np.exp(lead / 2)
    draw = rng.random(len(a)) * (odds + tie_odds + 1 / odds)
    winner = np.select([draw < odds, draw < odds + tie_odds], ["a", "tie"], "b")
    return pl.DataFrame({"a": a, "b": b, "winner": winner, **ids})


def arena(
    seed, *, items=8, rows=3000, spread=0.6, judges=0, tasks=0, taste=0.7, sharpness=None,
    tie_odds=0.0, first=0.0,
):  # fmt: skip
    """Judges are unevenly busy. With an advantage of being `first`, the worse item mostly is."""
    rng = np.random.default_rng(seed)
    worths = rng.normal(0, spread, items)
    a, b = np.cumsum(rng.integers([0, 1], items, (rows, 2)), axis=1).T % items
    if first:
        is_swapped = (worths[a] > worths[b]) & (rng.random(rows) < 0.7)
        a, b = np.where(is_swapped, b, a), np.where(is_swapped, a, b)
    lead, ids = worths[a] - worths[b], {}
    if sharpness is not None:
        ids["voter"] = rng.integers(len(sharpness), size=rows)
        lead = lead * np.asarray(sharpness)[ids["voter"]]
    for role, count in ("voter", judges), ("task", tasks):
        if count:
            shares = rng.lognormal(0, 0.7 * (role == "voter"), count)
            ids[role] = unit = rng.choice(count, rows, p=shares / shares.sum())
            own = taste * heavy(rng, count, items)
            lead = lead + own[unit, a] - own[unit, b]
    return Arena(decided(rng, a, b, lead + first, tie_odds, **ids), worths - worths.mean())


def broken(seed, *, items=8, voters=107, spread=0.6):
    """Each voter's one ranking, as all its pairs."""
    rng = np.random.default_rng(seed)
    worths, (a, b) = rng.normal(0, spread, items), np.triu_indices(items, 1)
    utilities = worths + 1.2 * heavy(rng, voters, items)
    winner = np.where(utilities[:, a] > utilities[:, b], "a", "b").ravel()
    sides = {"a": np.tile(a, voters), "b": np.tile(b, voters), "winner": winner}
    frame = pl.DataFrame(sides | {"voter": np.repeat(range(voters), len(a))})
    return Arena(frame, worths - worths.mean())


def ladder(seed, *, items=30, rows=6000, step=0.15, reach=2):
    """Only items within `reach` places of each other meet."""
    rng, worths = np.random.default_rng(seed), step * np.arange(items)
    gap = rng.integers(1, reach + 1, rows)
    low = rng.integers(items - gap)
    a, b = rng.permuted(np.c_[low, low + gap], axis=1).T
    return Arena(decided(rng, a, b, worths[a] - worths[b]), worths - worths.mean())


def swiss(seed, *, items=60, rounds=16, spread=0.0):
    """Each round pairs neighbours in the wins so far."""
    rng, wins, parts = np.random.default_rng(seed), np.zeros(items), []
    worths = rng.normal(0, spread, items)
    for _ in range(rounds):
        a, b = rng.permuted(np.argsort(wins + rng.random(items)).reshape(-1, 2), axis=1).T
        parts.append(decided(rng, a, b, worths[a] - worths[b]))
        wins[np.where(parts[-1]["winner"] == "a", a, b)] += 1
    return Arena(pl.concat(parts), worths - worths.mean())


def league(seed, *, items=12, rows=3000, times=60, drift=0.1, jump=0.0, first=0.3):
    """Worths take steps with heavy tails, and are returned by time. Item 0 may jump half-way."""
    rng = np.random.default_rng(seed)
    worths = rng.normal(0, 0.6, items) + np.cumsum(drift * heavy(rng, times, items), axis=0)
    worths[times // 2 :, 0] += jump
    a, b = np.cumsum(rng.integers([0, 1], items, (rows, 2)), axis=1).T % items
    time = np.arange(rows) * times // rows
    frame = decided(rng, a, b, worths[time, a] - worths[time, b] + first, 0.5, time=time)
    return Arena(frame, worths - worths.mean(axis=1, keepdims=True))


def held_through_time(ratings, worths):
    """Return how often the intervals of a history hold, and those of its last time."""
    table = ratings.by("time")
    is_held = pl.Series(worths[table["time"], table["item"]]).is_between(
        table["low"], table["high"]
    )
    return is_held.mean(), is_held.tail(worths.shape[1]).mean()


#: What the votes share.
LAWS = {
    "Nothing": arena,
    "The tastes of 50 judges": lambda seed: arena(seed, judges=50),
    "The tastes of 6 judges": lambda seed: arena(seed, judges=6),
    "30 prompts": lambda seed: arena(seed, tasks=30),
    "30 prompts and 15 judges, with ties": lambda seed: arena(
        seed, judges=15, tasks=30, tie_odds=0.7
    ),
    "One ranking, broken into pairs": broken,
    "An advantage of the first side, unevenly dealt": lambda seed: arena(seed, first=0.4),
}
CARELESS = np.repeat([1.0, 0.0, -1.0], [18, 25, 7])


def held(items, worths):
    """Return how often ranges and intervals hold, and whether a wrong item is clearly first."""
    truth = worths[items["item"].to_numpy()]
    places = pl.Series((-truth).argsort().argsort() + 1)
    return (
        places.is_between(items["place_low"], items["place_high"]).mean(),
        pl.Series(truth).is_between(items["low"], items["high"]).mean(),
        bool(items["place_high"][0] == 1 and places[0] != 1),
    )


#: An arena that has every term.
FULL = arena(0, judges=12, tasks=10, tie_odds=0.7, first=0.4, rows=2000)


def codes(ratings):
    return [note.code for note in ratings.notes]

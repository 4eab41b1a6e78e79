"""Ratings through time: their forecasts, their intervals, and their speed.

`python benches/histories.py [simulated] [football] [formula1] [peers]` prints the accuracy.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import ndtr

import rankmix as rx
from harness import DATA, row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from arenas import held_through_time, league

FILES = {"football": "football_international.parquet", "formula1": "formula1.parquet"}
TRIALS = 100


@row("Ratings through time of 49,520 football matches since 1872", limit=30)
def football_history():
    data = rx.read(DATA / "contests" / FILES["football"])
    assert dict(rx.rate(data).spreads.rows())["time"] > 0
    return lambda: rx.rate(data)


def simulated():
    for drift in (0.03, 0.1, 0.3):
        leagues = (league(seed, drift=drift) for seed in range(TRIALS))
        held = np.mean(
            [held_through_time(rx.rate(own.rankings()), own.worths) for own in leagues], 0
        )
        print(f"Drift {drift}: histories hold {held[0]:.1%}, and their last time {held[1]:.1%}")
    for jump in (0.0, 1.5):
        fits = [rx.rate(league(seed, drift=0.0, jump=jump).rankings()) for seed in range(TRIALS)]
        moved = [set(fit.changes(15).filter("is_clear")["item"]) for fit in fits]
        found, others = np.mean([(0 in own, bool(own - {0})) for own in moved], axis=0)
        drifts = np.mean([dict(fit.spreads.rows())["time"] > 0 for fit in fits])
        print(
            f"Item 0 jumps {jump}: drift in {drifts:.0%}; "
            f"it is named in {found:.0%}, and another in {others:.0%}"
        )


def by_openskill():
    """Return the update of two sides, each a mean and a deviation. `forward` adds the drift."""
    from openskill.models import PlackettLuce

    model = PlackettLuce(beta=1.0, tau=0.0)

    def update(sides, points):
        rated = model.rate([[model.rating(*side)] for side in sides], ranks=points[::-1])
        return [(own.mu, own.sigma) for (own,) in rated]

    return update


def by_trueskill(p_draw):
    from trueskillthroughtime import Game, Gaussian, Player

    def update(sides, points):
        game = Game([[Player(Gaussian(*side), 1.0)] for side in sides], points, p_draw)
        return [(own.mu, own.sigma) for (own,) in game.posteriors()]

    return update


def forward(games, update, drift, prior, home=0.5):
    """Yield each game's quarter, outcome, venue, lead and variance, as known before the quarter."""
    now = {}

    def aged(known, team, day):
        mean, deviation, last = known.get(team, (0.0, prior, day))
        return mean, (deviation**2 + drift**2 * (day - last) / 365) ** 0.5

    for quarter, rows in enumerate(games):
        before = dict(now)
        for day, a, b, outcome, is_home in rows:
            if a in before and b in before:
                (m, s), (n, t) = aged(before, a, day), aged(before, b, day)
                yield quarter - len(games), outcome, is_home, m - n, s * s + t * t
            (m, s), edge = aged(now, a, day), home * is_home
            (m, s), other = update([(m + edge, s), aged(now, b, day)], [outcome, -outcome])
            now[a], now[b] = (m - edge, s, day), (*other, day)


def log_loss(link, rows):
    """Score three outcomes by a probit with a home edge, a margin for draws and a scale."""
    (home, margin, scale), (_, outcome, is_home, lead, variance) = link, rows.T
    lead, spread = lead + home * is_home, scale * np.sqrt(2 + variance)
    win, loss = ndtr((lead - margin) / spread), ndtr((-lead - margin) / spread)
    chance = np.select([outcome > 0, outcome < 0], [win, loss], 1 - win - loss)
    return -np.log(chance.clip(1e-9)).mean()


def peers():
    """Test forward passes on the last 40 quarters. All is tuned on the 40 before those."""
    table = pl.read_parquet(DATA / "contests" / FILES["football"]).sort("date", maintain_order=True)
    outcome = (pl.col("home_goals").cast(int) - pl.col("away_goals")).sign()
    table = table.select(
        pl.col("date").cast(int), "home", "away", outcome, ~pl.col("neutral"),
        quarter=pl.col("date").dt.truncate("1q"),
    )  # fmt: skip
    games = [own.rows() for own in table.partition_by("quarter", include_key=False)]
    rivals = {
        "openskill": [by_openskill()],
        "TrueSkill Through Time": [by_trueskill(0.2), by_trueskill(0.3)],
    }
    for name, updates in rivals.items():
        tried = []
        for update, *settings in product(updates, (0.1, 0.2, 0.4), (1.5, 3.0, 6.0)):
            rows = np.array(list(forward(games, update, *settings)))
            earlier, due = rows[(rows[:, 0] >= -80) & (rows[:, 0] < -40)], rows[rows[:, 0] >= -40]
            fit = minimize(log_loss, [0.5, 0.5, 1.0], (earlier,), "Nelder-Mead")
            tried.append((fit.fun, log_loss(fit.x, due), len(due), settings))
        print(
            "{}: log loss {:.4f} on {:,} games, with drift and prior {}".format(
                name, *min(tried)[1:]
            )
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["simulated", *FILES]:
        if name not in FILES:
            {"simulated": simulated, "peers": peers}[name]()
        else:
            print(rx.backtest(DATA / "contests" / FILES[name]).summary(), flush=True)

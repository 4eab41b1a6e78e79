"""`rate` of a scan against `rate` of the same rows in memory."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankmix as rx
from arenas import arena, decided, ladder, league
from rankmix.data.scanning import merging
from rankmix.models.worth.ratings import outline

ROWS = 40_000
SIDES = {"a": "a", "b": "b", "winner": "winner"}
SIZES = SIDES | {"features": {"size": ("size_a", "size_b")}}


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(merging, "MOST_CELLS", 100)
    monkeypatch.setattr(outline, "CELLS", 8_000)


def sized(frame, share=1.0):
    """Add a feature that tells all the rows apart, or is 0 in all but a share of them."""
    rng = np.random.default_rng(1)
    sizes = rng.normal(size=(2, frame.height)) * (rng.random(frame.height) < share)
    return frame.with_columns(size_a=sizes[0], size_b=sizes[1])


def judged():
    frame = arena(0, rows=ROWS, judges=12, tasks=10, tie_odds=0.5).frame
    is_named = pl.int_range(ROWS) % 500 > 0
    return sized(frame).with_columns(voter=pl.when(is_named).then("voter"))


def lists(k, n):
    rng = np.random.default_rng(0)
    orderings = np.argsort(np.linspace(-1, 1, n) - rng.gumbel(size=(ROWS // 2, n)))[:, :k]
    return pl.DataFrame({"r": orderings.tolist(), "time": rng.random(ROWS // 2)})


def goals():
    frame, rng = arena(0, rows=ROWS).frame, np.random.default_rng(1)
    half = (frame["a"] - frame["b"]).to_numpy() / 14
    return frame.with_columns(x=rng.poisson(np.exp(0.5 + half)), y=rng.poisson(np.exp(0.3 - half)))


def doubles():
    rng = np.random.default_rng(0)
    players = np.sort(np.argsort(rng.random((ROWS, 7)))[:, :4].reshape(-1, 2, 2))
    a, b = ([f"{one}+{other}" for one, other in side] for side in players.swapaxes(0, 1))
    return decided(rng, a, b, players.sum(axis=2) @ [0.2, -0.2])


def two_leagues():
    frame = arena(0, items=6, rows=ROWS).frame
    league_of = [pl.int_range(ROWS) % 2, (pl.int_range(ROWS) + (pl.int_range(ROWS) < 9)) % 2]
    return sized(frame).with_columns(
        a=6 * league_of[0] + pl.col("a"), b=6 * league_of[1] + pl.col("b")
    )


CASES = {
    "features": (lambda: sized(arena(0, rows=ROWS, tie_odds=0.5, first=0.3).frame), SIZES),
    "a rare feature": (lambda: sized(arena(0, rows=ROWS).frame, 5e-4), SIZES),
    "equal items": (lambda: sized(arena(0, rows=ROWS, spread=0).frame), SIZES),
    "a ladder": (lambda: sized(ladder(0, rows=ROWS).frame), SIZES),
    "two leagues": (two_leagues, SIZES),
    "judges and tasks": (judged, SIZES | {"voter": "voter", "task": "task"}),
    "drift": (lambda: league(0, items=6, rows=ROWS, times=20).frame, SIDES | {"time": "time"}),
    "margins": (goals, {"a": "a", "b": "b", "scores": ("x", "y")}),
    "teams": (doubles, SIDES),
    "top-k lists": (lambda: lists(3, 20), {"column": "r"}),
    "races": (lambda: lists(6, 6), {"column": "r", "time": "time"}),
}


def assert_near(ours, theirs, on, estimate, widths):
    """Hold the estimates to a fifth of a standard error, and the intervals' widths to a share."""
    both = ours.join(theirs, on=on, suffix="_held")
    width = (both["high_held"] - both["low_held"]).to_numpy()
    assert both.height == ours.height == theirs.height
    assert (np.abs(both[estimate] - both[f"{estimate}_held"]).to_numpy() < width / 20).all()
    assert (both["high"] - both["low"]).to_numpy() == pytest.approx(width, rel=widths)


@pytest.mark.parametrize("name", CASES)
def test_an_outline_and_passes_give_the_ratings_of_all_the_rows(name, little_memory):
    frame, roles = CASES[name][0](), CASES[name][1]
    build = rx.Rankings.from_pairs if "a" in roles else rx.Rankings.from_lists
    teams = "+" if name == "teams" else None
    held = rx.rate(build(frame, **roles), teams=teams)
    scanned = rx.rate(rx.scan(frame, batch_size=15_000, **roles), teams=teams)
    assert [note.code for note in scanned.notes] == [
        *(note.code for note in held.notes),
        *["lists-pooled"] * (name == "top-k lists"),
        "outline-of-scan",
    ]
    assert f"all {frame.height:,} rows" in str(scanned.summary())
    assert_near(scanned.items, held.items, "item", "rating", 0.03)
    assert_near(scanned.effects, held.effects, "name", "estimate", 0.05)
    assert_frame_equal(scanned.spreads, held.spreads, rel_tol=0.05)
    assert dict(scanned.items["item", "n_rows"].rows()) == dict(held.items["item", "n_rows"].rows())
    if "task" in roles:
        assert_near(scanned.by("task"), held.by("task"), ["task", "item"], "rating", 0.1)
        counts = (found.voters["voter", "n_rows"].sort("voter") for found in (scanned, held))
        assert_frame_equal(*counts)


def test_the_outline_does_not_grow_with_the_rows(little_memory):
    frame, roles = arena(0, rows=ROWS, judges=40).frame, SIDES | {"voter": "voter"}
    few, many = (outline.Outline.of(rx.scan(pl.concat([frame] * n), **roles)) for n in (1, 10))
    assert len(many.rows) < 1.1 * len(few.rows) < ROWS / 4
    assert many.rows.weights.sum() == pytest.approx(10 * ROWS)


def test_other_processes_give_the_same_bits(little_memory, tmp_path):
    frame = judged().with_columns(pl.col("task").cast(pl.String).cast(pl.Categorical))
    frame.write_parquet(path := tmp_path / "votes.parquet")
    roles = CASES["judges and tasks"][1] | {"batch_size": 15_000}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert rx.rate(rx.scan(path, executor=pool, **roles)) == rx.rate(rx.scan(path, **roles))


@pytest.mark.parametrize("name", ["judges and tasks", "margins"])
def test_equal_rows_are_merged_and_rated_in_memory(name, monkeypatch):
    monkeypatch.setattr(merging, "FEWEST_CELLS", 500)
    frame, roles = CASES[name][0]().head(2_000).drop_nulls(), CASES[name][1] | {"features": None}
    scanned = rx.rate(rx.scan(frame, batch_size=250, **roles))
    held = rx.rate(rx.Rankings.from_pairs(frame, **roles))
    assert len(scanned.data) < frame.height
    assert scanned.notes == held.notes
    assert_frame_equal(scanned.items, held.items, abs_tol=2e-3)
    assert_frame_equal(scanned.voters, held.voters, abs_tol=5e-3)


def test_a_scan_that_compares_nothing_is_refused(little_memory):
    frame = pl.DataFrame({"r": [[item] for item in range(200)]})
    with pytest.raises(rx.RankmixError, match="no row compares"):
        rx.rate(rx.scan(frame, "r", unlisted="unseen"))


@pytest.mark.parametrize("are_tallies", [False, True])
def test_dated_weights_are_judged_as_in_memory(little_memory, monkeypatch, are_tallies):
    monkeypatch.setattr(merging, "MOST_CELLS", 10_000)
    frame = league(0, items=6, rows=ROWS, times=200 if are_tallies else ROWS, drift=0).frame
    if are_tallies:
        frame = frame.group_by(*SIDES, "time", maintain_order=True).len("w")
    else:
        frame = frame.with_columns(w=np.random.default_rng(0).choice([10, 20, 40, 60], ROWS))
    roles = SIDES | {"time": "time", "weight": "w"}
    held, scanned = (rx.rate(own(frame, **roles)) for own in (rx.Rankings.from_pairs, rx.scan))
    codes = {note.code for note in scanned.notes}
    assert "outline-of-scan" in codes
    assert ("weights-of-importance" in codes) != are_tallies
    assert_frame_equal(*(own.items["item", "low", "high"] for own in (held, scanned)), abs_tol=0.01)

"""What `Ratings` hold, foretell and save, from Python and from the command."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankmix as rx
from arenas import FULL, arena, codes
from rankmix.cli import main


def test_the_tables_have_their_columns(full):
    ends, places = ["standard_error", "low", "high"], ["place", "place_low", "place_high"]
    assert full.items.columns == ["item", "rating", *ends, *places, "p_best", "n_rows"]
    assert full.effects.columns == ["name", "estimate", *ends]
    assert full.voters.columns == ["voter", "trust", "trust_low", "trust_high", "n_rows"]
    assert full.by("task").columns == ["task", "item", "rating", "low", "high"]
    assert full.spreads["term"].to_list() == ["item", "task", "voter", "sharpness"]
    assert full.items.select(pl.sum("rating", "p_best", "n_rows")).row(0) == pytest.approx(
        (0, 1, 4000)
    )
    assert (full.voters["trust"].mean(), full.by("voter").height) == (pytest.approx(1), 12 * 8)


def test_forecasts_are_calibrated_on_new_judges_and_tasks():
    found = arena(0, judges=200, tasks=100, tie_odds=0.7, first=0.4, rows=16_000)
    is_old, is_new = (
        (pl.col("voter") < 100) & (pl.col("task") < 50),
        (pl.col("voter") >= 100) & (pl.col("task") >= 50),
    )
    ratings = rx.rate(found._replace(frame=found.frame.filter(is_old)).rankings())
    table = ratings.predict(found.frame.filter(is_new), a="a", b="b")
    assert table.select(pl.sum_horizontal("p_a", "p_tie", "p_b")).to_numpy() == pytest.approx(1)
    for _, third in table.group_by(pl.col("p_a").rank("ordinal") * 3 // (pl.len() + 1)):
        for end in ("a", "tie", "b"):
            assert third[f"p_{end}"].mean() == pytest.approx(
                (third["winner"] == end).mean(), abs=0.05
            )


def test_a_newcomer_gets_the_prior_and_neutral_ground_no_advantage(full):
    fixtures = {"x": [98, 99], "y": [99, 98]}
    assert full.predict(fixtures, a="x", b="y").select(pl.col("p_a") > pl.col("p_b"))["p_a"].all()
    level = full.predict(fixtures, a="x", b="y", features={"first": (0, 0)})
    assert level["p_a"].to_numpy() == pytest.approx(level["p_b"].to_numpy())
    with pytest.raises(rx.RankmixError, match="no effect 'size'"):
        full.predict(fixtures, a="x", b="y", features={"size": (1, 2)})


@pytest.mark.parametrize(("name", "chance"), [("judges", 0.326100804), ("league", 0.142577741)])
def test_ratings_that_an_earlier_release_saved_still_predict(name, chance):
    ratings = rx.load(Path(__file__).parents[2] / "saved_models" / "ratings_1" / f"{name}.json")
    assert ratings.predict({"a": [0], "b": [1]}, a="a", b="b")["p_a"][0] == pytest.approx(chance)
    assert ratings.by("voter" if name == "judges" else "time").height == 12


def test_saved_and_pickled_ratings_are_whole(full, tmp_path):
    full.save(tmp_path / "ratings.json")
    for again in (rx.load(tmp_path / "ratings.json"), pickle.loads(pickle.dumps(full))):
        assert (again, codes(again)) == (full, codes(full))
        # Who beats whom is counted from the rows, which a file does not hold.
        assert again.summary() == (full if again.data else replace(full, data=None)).summary()
        assert again.by("voter").equals(full.by("voter"))
        assert again.predict(FULL.frame, a="a", b="b").equals(
            full.predict(FULL.frame, a="a", b="b")
        )
    document = json.loads((tmp_path / "ratings.json").read_text())
    for field in document.keys() - {"format", "version", "backward"}:
        (tmp_path / "cut.json").write_text(
            json.dumps({k: v for k, v in document.items() if k != field})
        )
        with pytest.raises(rx.RankmixError, match="save them again"):
            rx.load(tmp_path / "cut.json")


def test_the_command_writes_what_the_function_finds(full, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FULL.frame.write_csv("votes.csv")
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "rate",
                "votes.csv",
                "--out",
                "out.csv",
                "--save",
                "saved.json",
                "--report",
                "page.html",
            ]
        )
    assert_frame_equal(pl.read_csv("out.csv").drop("wins", "losses", "ties"), full.items)
    assert_frame_equal(rx.load("saved.json").effects, full.effects)
    assert full.summary().splitlines()[0] in capsys.readouterr().out
    assert f'"headline">{full.items["item"][0]} ' in (tmp_path / "page.html").read_text()

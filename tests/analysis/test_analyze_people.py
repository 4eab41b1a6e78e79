"""What `analyze` says of best-worst screens and of traits."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankmix as rx
from rankmix import present
from rankmix.analysis.analyze.people import _segments_predict_better
from rankmix.cli import main
from respondents import lists, names, noise_traits, screens, tastes


def test_screens_lead_with_shares_and_give_each_respondents_scores():
    rng = np.random.default_rng(0)
    found = rx.analyze(screens(rng, tastes(rng, 30, 6, camps=0, own=0.3), 6))
    assert found.verdict != "groups"
    assert found.voters.height == 30
    assert np.allclose(found.voters[names(6)].sum_horizontal(), 100)
    assert found.summary().index("Shares of") < found.summary().index("Ratings")
    assert present.wording.document(found._findings())["shares"]["item"][0] == "item00"


@pytest.mark.parametrize(("camps", "own"), [(1.5, 0.0), (0.0, 1.0)])
def test_only_real_segments_beat_a_smooth_population(camps, own):
    rng = np.random.default_rng(1)
    ratings = rx.rate(screens(rng, tastes(rng, 60, 6, camps, own), 8))
    assert _segments_predict_better(ratings, 2, 0) == bool(camps)


def test_the_command_writes_the_ratings_by_a_trait(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        "a > b > c,clay",
        "c > b > a,sand",
        "b > a > c,clay",
        "c > a > b,sand",
        "a > c > b,clay",
    ]
    Path("farms.csv").write_text("\n".join(["ranking,soil", *rows * 12]))
    with pytest.raises(SystemExit, match="0"):
        main(["rate", "farms.csv", "--traits", "soil", "--by", "soil", "--out", "by.csv"])
    leaders = pl.read_csv("by.csv").unique("soil", keep="first", maintain_order=True)
    assert leaders["soil", "item"].rows() == [("clay", "a"), ("sand", "c")]


def test_a_trait_that_matters_is_told_with_the_item_that_it_favours():
    rng = np.random.default_rng(2)
    traits = noise_traits(rng, 200).with_columns(soil=pl.Series(["clay", "sand"] * 100))
    utilities = np.tile([[2.0, 1.0, 0.0, -1.0], [1.0, 2.0, 0.0, -1.0]], (100, 1))
    summary = rx.analyze(lists(rng, utilities, 3, traits=traits)).summary()
    assert "item00 leads where soil is clay; item01 leads where soil is sand" in summary


@pytest.mark.parametrize("spread", [0.0, 0.8])
def test_the_surface_of_matches_is_found_where_it_matters(spread):
    rng, n = np.random.default_rng(0), 900
    worths = rng.normal(size=12) + spread * rng.normal(size=(2, 12))
    a, surface = rng.integers(12, size=n), rng.integers(2, size=n)
    b = (a + rng.integers(1, 12, size=n)) % 12
    is_won = worths[surface, a] - worths[surface, b] > rng.normal(size=n)
    matches = {
        "winner": [f"p{i}" for i in np.where(is_won, a, b)],
        "loser": [f"p{i}" for i in np.where(is_won, b, a)],
        "surface": np.array(["clay", "grass"])[surface],
        "weather": rng.choice(["dry", "wet"], n),
        "method": rng.choice(["played", "retired"], n),
        "minutes": rng.integers(60, 200, size=n),
    }
    found = rx.analyze(pl.DataFrame(matches))
    assert found.data.traits.columns == ["surface", "weather"]
    assert found.fit.traits["trait"].to_list() == ["surface"] * bool(spread)
    if spread:
        rated = found.fit.by("surface").sort("surface", pl.col("item").str.slice(1).cast(int))
        clay, grass = rated["rating"].to_numpy().reshape(2, -1)
        assert np.corrcoef(clay - grass, worths[0] - worths[1])[0, 1] > 0.9

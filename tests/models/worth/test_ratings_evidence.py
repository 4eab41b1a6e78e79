"""Whether `rate` finds an order where there is one, and none in noise or in the pairing."""

import numpy as np
import pytest

import rankmix as rx
from arenas import arena, codes, held, ladder, swiss
from crowds import pairs_wrong
from rankmix.inference import precision


@pytest.mark.parametrize("options", [{}, {"judges": 12}, {"tasks": 10}, {"sharpness": [1, -1] * 6}])
def test_noise_and_equal_camps_seldom_get_an_order(options):
    spread = 0.6 * ("sharpness" in options)
    found = [
        rx.rate(arena(seed, spread=spread, rows=600, **options).rankings()) for seed in range(20)
    ]
    none = [ratings for ratings in found if not ratings.has_order]
    assert len(none) >= 17
    assert set(none[0].order.select("place_low", "place_high").rows()) == {(1, 8)}
    assert "no-order" in codes(none[0])


def test_a_ladder_of_near_rivals_has_an_order():
    for seed in range(5):
        found = ladder(seed)
        analysis = rx.analyze(found.rankings())
        assert analysis.verdict == "one-population"
        assert pairs_wrong(analysis.order["item"], found.worths) < 0.03


@pytest.mark.parametrize("size", [{}, {"items": 40, "rounds": 7}])
def test_luck_under_swiss_pairing_is_no_order(size):
    fits = [rx.rate(swiss(seed, **size).rankings()) for seed in range(6)]
    assert not any(fit.has_order for fit in fits)
    assert any("paired-by-results" in codes(fit) for fit in fits)
    assert max(fit.items["rating"].abs().max() for fit in fits) < 3


def test_a_ladder_too_long_for_a_covariance_matrix_is_found_and_not_invented(monkeypatch):
    monkeypatch.setattr(precision, "MANY", 100)
    found = ladder(0, items=1000, rows=100_000, step=0.01, reach=15)
    ratings = rx.rate(found.rankings())
    assert ratings.has_order
    assert np.corrcoef(ratings.items["rating"], found.worths[ratings.items["item"]])[0, 1] > 0.9
    level = (ladder(seed, items=1000, rows=30_000, step=0.0, reach=15) for seed in range(5))
    assert sum(rx.rate(own.rankings()).has_order for own in level) <= 1


def test_a_long_swiss_tournament_shows_skill():
    assert rx.rate(swiss(0, rounds=60, spread=1.5).rankings()).has_order


def test_pairing_by_results_is_not_taken_for_a_ladder():
    arenas = [swiss(seed) for seed in range(6)]
    assert np.mean([held(rx.rate(own.rankings()).items, own.worths)[1] for own in arenas]) >= 0.92

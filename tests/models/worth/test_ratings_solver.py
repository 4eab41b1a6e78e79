"""The derivatives and the searches behind `rate`, against other ways to the same figures."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import glmm_model
import rankmix as rx
from arenas import FULL, arena, codes
from public_data import ROOT, needs_data
from rankmix.inference import precision
from rankmix.models.worth.design import Design
from rankmix.models.worth.ratings import fit
from rankmix.models.worth.ratings.margins import Line
from rankmix.models.worth.ratings.sample import Sample


@pytest.mark.parametrize("ties", ["davidson", "unordered"])
@pytest.mark.parametrize("unlisted", ["below", "unseen"])
def test_the_derivatives_are_those_of_the_likelihood(ties, unlisted):
    rng = np.random.default_rng(0)
    ranks = np.where(rng.random((60, 5)) < 0.8, rng.integers(4, size=(60, 5)), np.nan)
    ids = {"voter": np.arange(60) % 4, "task": np.arange(60) % 3, "weight": rng.integers(1, 4, 60)}
    data = rx.Rankings.from_ranks(ranks, unlisted=unlisted, **ids)
    likelihood = fit._likelihood(Sample.of(data, ()), Design(data, ties, (), True))
    x, blur = rng.normal(0, 0.5, likelihood.size), rng.random(len(likelihood.sample.rows))
    _check_derivatives(likelihood, x, blur)


def test_the_derivatives_of_contests_are_those_of_the_likelihood():
    data = arena(0, items=5, rows=300, judges=4, tasks=3, tie_odds=0.7).rankings()
    design, rng = Design(data, "davidson", ("first",), True), np.random.default_rng(0)
    data._facts = data._facts.but(margin=pl.Series(rng.integers(4, size=300) * 1.0))
    likelihood = fit._likelihood(Sample.of(data, design.features), design)
    assert len(likelihood.terms) == 8
    likelihood = likelihood.but(margins=Line(0.2, 0.7, 0.5))
    _check_derivatives(likelihood, rng.normal(0, 0.5, likelihood.size), rng.random(300))


def _check_derivatives(likelihood, x, blur):
    steps, gradient = 1e-5 * np.eye(likelihood.size), likelihood.gradient(x, blur, x)[1]
    ups, downs = ([likelihood.gradient(x + s * h, blur, x) for h in steps] for s in (1, -1))
    values = [(up[0] - down[0]) / 2e-5 for up, down in zip(ups, downs, strict=True)]
    assert gradient == pytest.approx(values, abs=1e-5)
    slopes = np.array([gradient - up[1] for up in ups]) / 1e-5
    pattern, information, *_ = likelihood.information(x, blur)
    # Gauss-Newton leaves out the curvature of the product of a sharpness and a worth.
    is_linear = (pattern.rows >= 5) | (pattern.columns < likelihood.parameters("sharpness")[0])
    expected = slopes[pattern.rows, pattern.columns]
    assert information[is_linear] == pytest.approx(expected[is_linear], abs=2e-3)

    # The root of the information, which conjugate gradients use, gives the same solutions.
    information[pattern.diagonal] += 1.0
    exact = precision.Information(pattern, information).normal()
    vars(likelihood)["_full"] = None
    thin = likelihood.information(x, blur)
    thin.values[:] += 1.0
    assert thin.normal().solve(x[None], 1e-9) == pytest.approx(exact.solve(x[None]), abs=1e-5)
    variances = np.abs(x)
    diagonal = np.where(pattern.rows == pattern.columns, variances[pattern.rows], 0.0)
    for a, b in zip(
        *(likelihood.doubts(x, blur, own) for own in (variances, diagonal)), strict=True
    ):
        assert a == pytest.approx(b)


def test_plain_contests_get_the_maximum_likelihood_and_its_errors():
    data = arena(0, rows=30_000, tie_odds=0.5, first=0.4).rankings()
    ours, theirs = rx.rate(data), rx.PlackettLuce.fit(data, effects="first", penalty=0)
    columns = ["item", "rating", "standard_error"]
    assert_frame_equal(ours.items[columns], theirs.leaderboard()[columns], abs_tol=3e-3)
    assert_frame_equal(ours.effects, theirs.effects, abs_tol=3e-3)


def test_long_top_k_lists_are_pooled_to_the_same_ratings(monkeypatch):
    data = rx.PlackettLuce(dict(enumerate(np.linspace(2, 0, 12)))).sample(3000, k=3, seed=0)
    whole = rx.rate(data).items
    monkeypatch.setattr(fit, "MOST_PAIRS", 0)
    assert_frame_equal(rx.rate(data).items[:, :5], whole[:, :5], abs_tol=0.01)


def test_a_model_too_large_to_factor_says_so_and_agrees(full, monkeypatch):
    monkeypatch.setattr(precision, "MOST_WORK", 0.0)
    rough = rx.rate(FULL.rankings())
    assert "approximate-ratings" in codes(rough)
    ours, exact = (ratings.items.sort("item") for ratings in (rough, full))
    assert ((ours["rating"] - exact["rating"]).abs() < exact["standard_error"] / 2).all()
    assert (ours["standard_error"] / exact["standard_error"]).is_between(0.85, 1.15).all()
    for term in ("voter", "task"):
        ours, exact = (ratings.by(term).sort(term, "item") for ratings in (rough, full))
        assert ((ours["high"] - ours["low"]) / (exact["high"] - exact["low"])).min() > 0.75


@pytest.mark.parametrize("taste", [0.3, 0.7])
def test_a_search_without_a_factor_ends_beside_the_exact_one(taste, monkeypatch):
    """Each taste rests on a few votes, so the variances and the blur crawl after each other."""
    data = arena(1, items=30, rows=9000, judges=200, tasks=40, taste=taste, tie_odds=0.5).rankings()
    exact = rx.rate(data)
    monkeypatch.setattr(precision, "MOST_WORK", 0.0)
    rough = rx.rate(data)
    assert "approximate-ratings" in set(codes(rough)) - set(codes(exact))
    ours, theirs = (ratings.items.sort("item") for ratings in (rough, exact))
    assert ((ours["rating"] - theirs["rating"]).abs() < theirs["standard_error"] / 3).all()


@needs_data
@pytest.mark.parametrize("name", glmm_model.FILES)
def test_estimates_are_those_of_lme4_and_glmmtmb(name):
    stored = json.loads(Path(__file__).with_name("mixed_models.json").read_text())[name]
    data = glmm_model.decided(ROOT / "judges" / f"{name}.csv")
    ours, errors = glmm_model.shared_model(data)
    assert stored.keys() == {"lme4", "glmmTMB"}
    for theirs in stored.values():
        modes = glmm_model.likeliest_worths(data, theirs["effects"], theirs["spreads"])
        assert modes == pytest.approx(theirs["worths"], abs=1e-3)
        assert np.corrcoef(ours["worths"], theirs["worths"])[0, 1] > 0.99
        if name == "vicuna80_judges":
            gaps = [ours[part] - theirs[part] for part in ("effects", "worths")]
            assert (np.abs(np.concatenate(gaps)) < errors / 2).all()
            assert ours["spreads"][1:] == pytest.approx(theirs["spreads"][1:], rel=0.05)
        else:
            # Laplace's method finds too little spread where a taste rests on few votes.
            assert (ours["spreads"] > theirs["spreads"]).all()

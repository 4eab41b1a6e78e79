"""Intervals, checks and folds follow voters, tasks and survey weights, and never a label."""

import numpy as np
import polars as pl
import pytest

import rankmix as rx
from rankmix import Mallows, PlackettLuce, Rankings
from rankmix.data.folds import split
from rankmix.data.units import Clusters

TRUTH = Mallows([*"cadb"], 0.6)


def repeated(seed, voters=40, rows=8, **roles):
    """Let each voter give the same answer in all their rows."""
    once = TRUTH.sample(voters, seed=seed).to_polars().select("ranking", id="voter")
    return Rankings.from_lists(pl.concat([once] * rows), **(roles or {"voter": "id"}))


def survey(seed, respondents=200):
    weights = np.random.default_rng(seed).lognormal(0, 0.9, respondents)
    lists = TRUTH.sample(respondents, seed=seed).to_lists()
    return Rankings.from_lists(lists, survey_weight=1000 * weights)


def width(result):
    return result.parameters["high"][0] - result.parameters["low"][0]


@pytest.mark.parametrize("unit", ["voter", "task"])
def test_repeating_an_answer_adds_no_certainty(unit):
    fit = Mallows.fit(repeated(0, **{unit: "id"}))
    result, once = fit.bootstrap(300), Mallows.fit(TRUTH.sample(40, seed=0)).bootstrap(300)
    assert (result.cluster, once.cluster) == (unit, "row")
    assert f"resamples of the {unit}s" in result.summary()
    assert width(result) == pytest.approx(width(once), rel=0.2)
    assert width(fit.bootstrap(300, cluster="row")) == pytest.approx(width(once) / 8**0.5, rel=0.25)


def test_few_voters_and_absent_ids_are_explained():
    fit = Mallows.fit(repeated(0, voters=6))
    assert (fit.bootstrap(40).cluster, fit.bootstrap(40, cluster="voter").cluster) == (
        "row",
        "voter",
    )
    assert "6 voters are too few" in fit.bootstrap(40).summary()
    for cluster, message in (("task", "no task ids; name their column"), ("judge", "cluster is")):
        with pytest.raises(rx.RankmixError, match=message):
            fit.bootstrap(40, cluster=cluster)


def test_a_survey_is_as_precise_as_its_effective_size():
    data = survey(1, 1500)
    plain = TRUTH.sample(round(data.effective_size), seed=1)
    ours, theirs = (Mallows.fit(rows) for rows in (data, plain))
    assert width(ours.bootstrap(300)) == pytest.approx(width(theirs.bootstrap(300)), rel=0.2)
    errors = [rx.compare(rows, Mallows)["cv_standard_error"][0] for rows in (data, plain)]
    assert errors[0] == pytest.approx(errors[1], rel=0.2)


@pytest.mark.parametrize("design", [survey, repeated])
def test_the_check_holds_its_level_under_the_design(design):
    p_values = [Mallows.fit(design(seed)).check(9, seed=seed).p_value for seed in range(12)]
    assert sum(p <= 0.1 for p in p_values) <= 3


def test_the_check_still_finds_a_misfit_among_voters_with_many_rows():
    camps = rx.Mixture([Mallows([*"abcd"], 2.0), Mallows([*"dcba"], 2.0)], [0.6, 0.4])
    data = Rankings.from_lists(camps.sample(150, seed=0).to_lists() * 4, voter=[*range(150)] * 4)
    assert Mallows.fit(data).check(19).p_value == 0.05


def test_folds_keep_a_voter_whole_with_ties_and_features():
    rows = np.arange(90)
    frame = pl.DataFrame(
        {"a": rows % 3, "b": 3, "won": ["a", "tie"] * 45, "id": rows % 9, "x": rows}
    )
    data = Rankings.from_pairs(
        frame, a="a", b="b", winner="won", voter="id", features={"x": ("x", 0)}
    )
    held = []
    for training, held_out in split(data, 3, 0):
        assert set(training.voters).isdisjoint(held_out.voters)
        held += held_out.to_polars().select("voter", "ranking", "features").rows()
    assert sorted(held, key=str) == sorted(
        data.to_polars().select("voter", "ranking", "features").rows(), key=str
    )


def test_held_out_errors_are_those_of_the_voters():
    once, often = (rx.compare(repeated(2, rows=rows), Mallows, folds=40) for rows in (1, 5))
    for column in ("cv_log_likelihood", "cv_standard_error"):
        assert often[column][0] == pytest.approx(5 * once[column][0])


@pytest.mark.parametrize("family", [Mallows, rx.ConcentricMallows])
def test_items_that_every_voter_ties_precede_each_other_half_the_time(family):
    result = family.fit([[{"a", "b"}, "c", "d"]] * 20 + [["c", {"a", "b"}, "d"]] * 5).bootstrap(150)
    assert result.precedence()[0, 1] == pytest.approx(0.5, abs=0.12)
    assert [row[2:] for row in result.items.rows()[:2]] == [(1, 2), (1, 2)]


@pytest.mark.filterwarnings("ignore::rankmix.RankmixWarning")
@pytest.mark.parametrize("family", [Mallows, PlackettLuce])
def test_an_even_split_favours_no_label(family):
    result = family.fit([["a", "b"], ["b", "a"]] * 2).bootstrap(300)
    assert result.precedence()[0, 1] == pytest.approx(0.5, abs=0.09)


@pytest.mark.filterwarnings("ignore::rankmix.RankmixWarning")
@pytest.mark.parametrize("refit", [True, False])
def test_unlinked_items_get_no_sure_place(refit):
    lists = [["a", "b"]] * 30 + [["b", "a"]] * 3 + [["c", "d"]] * 30 + [["d", "c"]] * 3
    data = Rankings.from_lists(lists, items=[*"abcde"], unlisted="unseen")
    result = PlackettLuce.fit(data).bootstrap(100, refit=refit)
    spans = {item: (low, high) for item, _, low, high in result.items.rows()}
    assert spans == {"a": (1, 4), "b": (2, 5), "c": (1, 4), "d": (2, 5), "e": (1, 5)}
    a, b, c = map(result.items["item"].index_of, "abc")
    assert result.precedence()[a, [b, c]] == pytest.approx([1, 0.5], abs=0.15)
    assert "3 sets that no comparisons link" in result.summary()


def test_on_uniform_data_the_interval_of_theta_holds_zero():
    fits = [Mallows.fit(Mallows(range(8), 0.0).sample(60, seed=seed)) for seed in range(30)]
    assert sum(fit.bootstrap(39).parameters["low"][0] > 0 for fit in fits) <= 4


def test_intervals_without_refits_are_near_those_with_them():
    data = Mallows(range(10), 0.15).sample(150, k=6, seed=0)
    fit = Mallows.fit(data)
    full = fit.bootstrap(300).items.drop("item").to_numpy()
    for source in (fit, Mallows.fit(rx.scan(data.to_polars()))):
        quick = source.bootstrap(300, refit=False)
        assert np.abs(quick.items.drop("item").to_numpy() - full).mean() < 0.6
        assert "approximate" in source.summary(bootstrap=quick)


@pytest.mark.parametrize("scale", [1, 1.5, 20])
def test_resamples_of_many_counted_rows_have_the_moments_of_a_multinomial(scale):
    weights = scale * np.tile([1.0, 2.0, 5.0], 600)
    units = Clusters(Rankings.from_lists([["a", "b"]] * len(weights), weight=weights))
    rng = np.random.default_rng(0)
    drawn = np.array([units.resample(rng).weights for _ in range(100)])
    assert (drawn.sum(axis=1) == weights.sum()).all()
    # 60,000 values of each kind put these bounds beyond five standard errors.
    np.testing.assert_allclose(drawn.reshape(-1, 3).mean(axis=0), weights[:3], rtol=0.025)
    np.testing.assert_allclose(drawn.reshape(-1, 3).var(axis=0), weights[:3], rtol=0.04)

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.stats import rankdata

import rankmix as rx
from public_data import ROOT, needs_data

ITEMS = list("abcde")
TASTE = np.linspace(2, 0, 5)


def poll(scores, **options):
    return rx.Rankings.from_ranks(scores, ITEMS, best="high", **options)


def two_kinds(voters=300, seed=0):
    """Return Thurstone scores in which the young like "e", and the traits."""
    rng = np.random.default_rng(seed)
    is_young, scores = rng.random(voters) < 0.3, TASTE + rng.normal(size=(voters, 5))
    scores[is_young, 4] += 3.5
    age = np.where(is_young, "young", "old")
    return scores, pl.DataFrame({"age": age, "region": rng.choice(list("NSEW"), voters)})


@pytest.mark.parametrize("shape", ["complete", "top", "ties", "subsets", "several rows"])
def test_the_trait_that_matters_is_found_with_the_item_that_makes_it(shape, on_threads):
    (scores, traits), options = two_kinds(), {}
    if shape == "several rows":
        voters = np.tile(np.arange(100), 3)
        scores, traits, options = scores[voters], traits[voters], {"voter": voters}
    if shape in ("subsets", "several rows"):
        scores[np.random.default_rng(1).random(scores.shape) < 0.4] = np.nan
        options["unlisted"] = "unseen"
    data = poll(scores.round() if shape == "ties" else scores, traits=traits, **options)
    data = data.top(2) if shape == "top" else data
    found, again = on_threads(lambda: rx.compare_groups(data, ["age", "region"]))
    assert found.tests.equals(again.tests)
    assert found.items.equals(again.items)
    assert found.differing == ["age"]
    assert found.tests["effect"][0] > 0.1 > 0.03 > found.tests["effect"][1]
    firsts = found.items.filter(trait="age", place=1)
    assert firsts["group", "item"].rows() == [("old", "a"), ("young", "e")]
    assert firsts["n"].sum() == (100 if shape == "several rows" else 300)
    largest = found.differences.filter(trait="age").sort("contribution").row(-1, named=True)
    assert (largest["group"], largest["item"]) == ("young", "e")
    assert "Where age is young, e " in found.summary()


def test_the_p_value_is_that_of_enumeration():
    scores = np.random.default_rng(3).normal(size=(10, 5)) + np.outer(np.arange(10) < 5, TASTE)
    deviations = rankdata(scores, axis=1) - rankdata(scores, axis=1).mean(axis=0)
    every = np.array([(deviations[list(c)].sum(0) ** 2).sum() for c in combinations(range(10), 5)])
    data = poll(scores, traits={"half": np.arange(10) < 5})
    found = rx.compare_groups(data, "half", permutations=20_000).tests["p_value"][0]
    assert found == pytest.approx(np.mean(every >= every[0] - 1e-9), abs=0.005)


def test_a_groups_order_is_its_weighted_borda_order():
    scores, traits = two_kinds(120)
    weights = np.random.default_rng(0).lognormal(0, 1, 120)
    data = poll(scores, traits=traits, survey_weight=weights).top(3)
    for group in rx.compare_groups(data, "region").differences.partition_by("group"):
        own = rx.borda(data.take(traits["region"] == group["group"][0])).table
        assert group["item"].to_list() == own["item"].to_list()
        assert group["mean_place"].to_list() == pytest.approx(own["mean_place"].to_list())


def alike(kind, rng):
    """Return groups with one taste that differ in something else."""
    is_small, options = np.arange(240) < 60, {}
    scores = TASTE + rng.normal(size=(240, 5))
    if kind == "weights":
        options["survey_weight"] = rng.lognormal(0, np.where(is_small, 1.0, 0.2)) * (1 + is_small)
    elif kind == "shown":
        hidden = np.where(is_small[:, None], np.linspace(0.1, 0.7, 5), np.linspace(0.7, 0.1, 5))
        scores[rng.random((240, 5)) < hidden], options["unlisted"] = np.nan, "unseen"
    else:
        options["voter"] = np.arange(240) // 6
        scores += 2 * rng.normal(size=(40, 5))[options["voter"]]
    return poll(scores, traits={"is_small": is_small}, **options)


@pytest.mark.parametrize("kind", ["weights", "shown", "own tastes"])
def test_false_alarms_are_at_the_level(kind):
    rng = np.random.default_rng(0)
    found = [rx.compare_groups(alike(kind, rng), permutations=99, seed=i) for i in range(60)]
    p_values = np.array([result.tests["p_value"][0] for result in found])
    assert (p_values <= 0.05).sum() <= 6
    assert p_values.mean() > 0.4


def test_counts_are_so_many_voters_however_large():
    lists, traits = [list("abc"), list("bac")] * 2, {"side": list("llrr")}

    def compare(*weights):
        return rx.compare_groups(rx.Rankings.from_lists(lists, weight=weights, traits=traits))

    counted, rows = compare(6, 2, 3, 7), np.repeat(np.arange(4), [6, 2, 3, 7])
    expanded = rx.compare_groups(rx.Rankings.from_lists(lists, traits=traits).take(rows))
    assert counted.tests.row(0) == pytest.approx(expanded.tests.row(0))
    assert counted.items.equals(expanded.items)
    huge = compare(501_000_000, 499_000_000, 500_000_000, 500_000_000)
    assert huge.differing == ["side"]
    assert huge.items.filter(item="a")["place_low", "place_high"].rows() == [(1, 1), (1, 2)]
    assert "a sample of 5,000 respondents" in huge.summary()


def test_fractional_weights_are_tested_as_a_surveys():
    (scores, traits), weights = two_kinds(), np.random.default_rng(0).lognormal(2, 1, 300)
    given, meant = (
        rx.compare_groups(poll(scores, traits=traits, **{kind: weights}), "region")
        for kind in ("weight", "survey_weight")
    )
    assert given.tests.row(0) == pytest.approx(meant.tests.row(0))
    assert "as a survey's" in given.summary()


def test_traits_are_adjusted_by_holms_rule():
    scores, traits = two_kinds()
    data = poll(scores, traits=traits.with_columns(odd=np.arange(300) % 2))
    tests = rx.compare_groups(data).tests.sort("p_value")
    expected = np.minimum(np.maximum.accumulate(tests["p_value"].to_numpy() * [3, 2, 1]), 1)
    assert tests["p_adjusted"].to_list() == pytest.approx(expected)
    assert (
        rx.compare_groups(data, "odd").tests["p_value"].equals(tests.filter(trait="odd")["p_value"])
    )


def test_a_number_is_binned_and_a_missing_value_is_a_group():
    ages = [None] * 20 + list(range(20, 60)) * 7
    found = rx.compare_groups(poll(two_kinds()[0], traits={"age": ages}), "age")
    bins = [(f"{low} to {low + 9}", 70) for low in (20, 30, 40, 50)]
    assert found.items.filter(place=1)["group", "n"].rows() == [*bins, ("(missing)", 20)]
    assert "cut into 4 groups" in found.notes[0]


def test_what_a_group_does_not_say_stays_open():
    lists = [["a", "b"]] * 30 + [["c", "b"]] * 30 + [["a", "c"], []]
    traits = {"kind": ["x"] * 30 + ["y"] * 30 + ["one", "blank"]}
    items = rx.compare_groups(rx.Rankings.from_lists(lists, unlisted="unseen", traits=traits)).items
    assert items.filter(group="x").drop("trait", "group", "n").rows() == [
        ("a", 1, 1, 1),
        ("b", 2, 2, 2),
        ("c", None, None, None),
    ]
    assert items.filter(group="one")["place_high"].to_list() == [2, 2, None]
    assert items.filter(group="blank")["place"].null_count() == 3


def test_voters_who_are_all_alike_do_not_differ():
    traits, weights = {"kind": np.arange(50) % 3}, np.random.default_rng(0).random(50)
    data = rx.Rankings.from_lists(
        [["b", "a"]] * 50, n_items=7, traits=traits, survey_weight=weights
    )
    assert rx.compare_groups(data).tests.row(0) == ("kind", 1, 1, 0)


@pytest.mark.parametrize("shape", ["rows", "counts", "padded", "survey"])
def test_groups_that_rank_fewer_items_differ_only_if_their_tastes_do(shape):
    def compared(seed, shift):
        rng, is_brief = np.random.default_rng(seed), np.arange(400) % 2 == 1
        scores = TASTE + rng.normal(size=(400, 5)) + shift * np.outer(is_brief, TASTE[::-1])
        depths = np.where(is_brief, rng.choice([1, 2], 400), rng.choice([2, 5], 400, p=[0.2, 0.8]))
        is_cut = rankdata(-scores, axis=1) > depths[:, None]
        scores = np.where(is_cut, -9 if shape == "padded" else np.nan, rankdata(scores, axis=1))
        options = {"survey_weight": rng.lognormal(0, 0.5, 400)} if shape == "survey" else {}
        if shape == "counts":
            table = np.column_stack([np.nan_to_num(scores), is_brief])
            table, options["weight"] = np.unique(table, axis=0, return_counts=True)
            scores, is_brief = np.where(table > 0, table, np.nan)[:, :5], table[:, 5]
        data = poll(scores, traits={"is_brief": is_brief}, **options)
        return rx.compare_groups(data, permutations=99)

    assert np.mean([compared(seed, 0).tests["p_value"][0] for seed in range(12)]) > 0.3
    found = compared(0, 0.5)
    assert (found.differing, [note.code for note in found.notes]) == (["is_brief"], ["lists-cut"])
    assert found.order["item"].equals(found.differences["item"])


@pytest.mark.parametrize(
    ("values", "by", "message"),
    [
        (["x"] * 300, "trait", "the one value 'x'"),
        ([None] * 300, "trait", "is missing for every voter"),
        ([f"id{i}" for i in range(300)], "trait", "a different value for each voter"),
        (range(1000, 1300), None, "a different value for each voter"),
        ([0, 1] * 150, "age", "by holds 'age', but the traits are 'trait'"),
        ([0, 1] * 150, [], "by is empty"),
        (None, "age", "traits="),
    ],
)
def test_a_trait_that_makes_no_groups_is_refused(values, by, message):
    data = poll(two_kinds()[0], traits=values and {"trait": list(values)})
    with pytest.raises(rx.RankmixError, match=message):
        rx.compare_groups(data, by)


def test_without_by_such_a_trait_is_passed_over_with_a_note():
    scores, traits = two_kinds()
    found = rx.compare_groups(poll(scores, traits=traits.with_columns(wave=1)))
    assert found.tests["trait"].to_list() == ["age", "region"]
    assert "Not tested: the trait 'wave'" in found.notes[0]


def test_the_level_of_the_intervals_does_not_change_the_verdict():
    scores, traits = two_kinds()
    found = rx.compare_groups(poll(scores, traits=traits), level=0.01)
    assert found.tests.filter(trait="region")["p_adjusted"][0] < 0.99
    assert found.differing == ["age"]


def test_too_few_shuffles_to_find_anything_get_a_note_whose_cure_works():
    scores, traits = two_kinds()
    data = poll(scores, traits=traits)
    assert "pass permutations=39 or more" in rx.compare_groups(data, permutations=38).summary()
    enough = rx.compare_groups(data, permutations=39)
    assert (enough.differing, enough.notes) == (["age"], ())


def test_a_group_that_rests_on_a_few_heavy_weights_gets_a_note():
    scores, traits = two_kinds()
    weights = np.ones(300)
    weights[np.flatnonzero(traits["age"] == "young")[:3]] = 50
    found = rx.compare_groups(poll(scores, traits=traits, survey_weight=weights), "age")
    assert "fewer than 20 effective respondents answer in 'young'," in found.summary()


def test_stray_spaces_do_not_split_a_group():
    data = poll(two_kinds(40)[0], traits={"sex": ["F", "M", "M ", " "] * 10})
    sizes = rx.compare_groups(data).items.filter(place=1)["group", "n"].rows()
    assert sizes == [("F", 10), ("M", 20), ("(missing)", 10)]


def test_the_plot_puts_each_group_at_its_mean_places():
    scores, traits = two_kinds()
    ax = rx.plot.groups(rx.compare_groups(poll(scores, traits=traits)), ax=Figure().subplots())
    order = [ITEMS.index(label.get_text()) for label in ax.get_yticklabels()]
    for line, group in zip(ax.lines, ["old", "young"], strict=True):
        places = rankdata(-scores[traits["age"] == group], axis=1).mean(axis=0)
        assert line.get_xdata() == pytest.approx(places[order])


def test_a_mixtures_groups_are_described_by_their_traits():
    scores, traits = two_kinds()
    fit = rx.Mixture.fit(poll(scores, traits=traits), starts=2)
    found = rx.group_traits(fit)
    assert found.differing == ["age"]
    voters = traits.with_columns(fit.voters["component"])
    for component, share in found.shares.filter(value="young")["component", "share"].rows():
        assert share == pytest.approx((voters.filter(component=component)["age"] == "young").mean())
    assert "age is young" in found.summary()
    with pytest.raises(rx.RankmixError, match="give the fit of a mixture"):
        rx.group_traits(rx.Mallows.fit(fit.data))


@needs_data
def test_in_the_identity_survey_ethnicity_and_party_matter_and_region_does_not():
    frame, traits = (
        pl.read_csv(ROOT / "surveys" / "identity_yougov.csv"),
        ["party_id", "ethnicity", "region"],
    )
    items = ["party", "religion", "gender", "race"]
    found = rx.compare_groups(
        rx.Rankings.from_ranks(frame, items, survey_weight="weight", traits=traits)
    )
    assert found.differing == traits[:2]
    assert found.items.filter(group="Hispanic")["item"][0] == "race"

"""What `analyze` says of single lists: untouched ones, smooth tastes, groups and small juries."""

import numpy as np
import polars as pl
import pytest

import rankmix as rx
from public_data import ROOT, needs_data
from rankmix import cli
from rankmix.analysis.verdict import decide

SHOWN = ["price", "speed", "looks", "noise", "range", "size", "brand"]
TASTE = np.linspace(1.5, -1.5, len(SHOWN))


def poll(utilities, **options):
    return rx.Rankings.from_ranks(utilities, SHOWN, best="high", **options)


def noise(voters, seed=0):
    return np.random.default_rng(seed).normal(size=(voters, len(SHOWN)))


def codes(notes):
    return [note.code for note in notes]


@pytest.mark.parametrize("known_by", ["columns", "shown_at", "nothing"])
def test_lists_left_as_shown_are_set_aside(known_by):
    utilities, options = noise(400), {}
    slots = np.tile(np.arange(1, 8), (400, 1))
    if known_by == "shown_at":
        slots = noise(400, 1).argsort() + 1
    utilities[:40] = -slots[:40]
    order = np.argsort(-utilities)
    if known_by == "shown_at":
        options = {"features": {"shown_at": np.take_along_axis(slots, order, 1).tolist()}}
    elif known_by == "columns":
        options = {"items": SHOWN}
    found = rx.analyze(rx.Rankings.from_lists(np.take(SHOWN, order).tolist(), **options))
    assert found.verdict == "no-agreement"
    assert codes(found.cautions) == ["same-list" if known_by == "nothing" else "left-as-shown"]
    assert "About 10%" in found.summary()
    assert (found.voters["p_untouched"] > 0.9).to_list() == [True] * 40 + [False] * 360


def test_untouched_lists_hide_no_opinion_and_make_no_experts():
    utilities = noise(400) + np.roll(TASTE, 3) / 3
    utilities[:60] = TASTE
    assert rx.analyze(poll(utilities)).order["item"][0] == "noise"
    fit = rx.ConcentricMallows.fit(poll(utilities))
    assert not fit.has_experts
    assert "left as shown" in fit.summary()


@pytest.mark.parametrize(
    ("thetas", "kind"),
    [([1.0, 1.0], "one-population"), ([5.0, 5.0], "one-population"), ([2.5, 0.0], "experts")],
)
def test_a_true_order_that_is_the_order_shown_stands(thetas, kind):
    lists = rx.ConcentricMallows(SHOWN, thetas, [0.3, 0.7]).sample(400, seed=0).to_lists()
    verdict = decide(rx.Rankings.from_lists(lists, items=SHOWN))
    assert (verdict.kind, verdict.fit.model.consensus, verdict.untouched) == (kind, SHOWN, None)


@pytest.mark.parametrize("spread", [2, 3])
def test_a_divisive_item_is_named_and_makes_no_groups(spread):
    data = poll(TASTE / 2 + noise(800) * np.where(np.arange(7) == 4, spread, 1))
    found = rx.analyze(data)
    assert found.verdict == "one-population"
    assert found.cautions[codes(found.cautions).index("divisive-item")].startswith("range is")


def test_equal_spreads_have_no_divisive_item():
    assert decide(poll(TASTE + noise(2000))).notes == ()


def test_two_camps_without_any_noise_are_no_range_of_tastes():
    assert (
        decide(rx.Rankings.from_lists([list("abcd")] * 30 + [list("dcba")] * 20)).kind == "groups"
    )


def test_wide_ties_hide_no_groups():
    rng = np.random.default_rng(0)
    tastes = np.where(np.arange(200)[:, None] < 120, *rng.normal(size=(2, 30)))
    stars = np.round(tastes + rng.normal(size=(200, 30))).clip(-2, 2)
    fit = decide(data := rx.Rankings.from_ranks(stars, best="high")).fit
    assert fit.voters["component"].to_list() == [0] * 120 + [1] * 80
    assert fit.log_likelihood == pytest.approx(fit.model.log_prob(data).sum())


def test_tastes_along_a_range_are_one_population():
    data = poll(TASTE + noise(600) + noise(600, 1)[:, :1] * np.array([1, -1, 1, -1, 1, -1, 0]))
    assert decide(data).kind == "one-population"
    assert (
        len(rx.Mixture.fit(data, rx.PlackettLuce, components="auto", starts=2).model.weights) == 1
    )


@pytest.mark.parametrize(
    ("law", "are_groups"), [("split", True), ("tastes", False), ("careless", False)]
)
def test_judges_of_pairs_are_groups_only_if_they_split(law, are_groups):
    rng, side = np.random.default_rng(0), np.arange(40)[:, None] < 24
    worths = {
        "split": np.where(side, TASTE, -TASTE) + noise(40, 1) / 2,
        "tastes": TASTE + 1.5 * noise(40, 1),
        "careless": 1.5 * TASTE * side,
    }[law]
    judge = np.repeat(np.arange(40), 40)
    a, b = np.argsort(rng.random((len(judge), 7)))[:, :2].T
    is_a = worths[judge, a] - worths[judge, b] + rng.logistic(size=len(judge)) > 0
    frame = pl.DataFrame({"won": np.where(is_a, a, b), "lost": np.where(is_a, b, a), "by": judge})
    data = rx.Rankings.from_pairs(frame, a="won", b="lost", voter="by")
    assert (decide(data).kind == "groups") == are_groups


@needs_data
def test_evidence_near_the_line_gets_the_simpler_verdict_whatever_the_seed():
    data = rx.read(ROOT / "classic" / "idea.csv")
    for seed in range(3):
        verdict = decide(data.take(np.random.default_rng(seed).permutation(len(data))), seed=seed)
        assert (verdict.kind, "near-the-line" in codes(verdict.notes)) == ("one-population", True)


def test_a_groups_share_is_as_doubtful_as_refits_find_it():
    camps = [rx.Mallows(SHOWN, 0.5), rx.Mallows(np.roll(SHOWN, 3).tolist(), 0.5)]
    found = rx.analyze(rx.Mixture(camps, [0.6, 0.4]).sample(500, seed=0))
    share, low, high = found.groups["share", "share_low", "share_high"].row(0)
    refits = found.fit.bootstrap(40).parameters.filter(name="weight_0")
    if_known = 2 * 1.96 * (share * (1 - share) / 500) ** 0.5
    assert low < 0.6 < high
    assert high - low > 1.2 * if_known
    assert high - low > 0.8 * (refits["high"][0] - refits["low"][0])


def test_a_group_is_described_by_its_first_choices():
    utilities = np.vstack([noise(300) / 2 + TASTE, noise(200, 1) / 2 - TASTE])
    firsts = np.bincount(utilities[:300].argmax(axis=1)) / 300
    said = f"Its first choices: price ({firsts[0]:.0%}), speed ({firsts[1]:.0%})"
    assert said in rx.analyze(poll(utilities)).summary()


def test_a_place_won_by_six_judges_to_three_is_open():
    found = rx.analyze([list("abcdefgh")] * 6 + [list("bacdefgh")] * 2 + [list("bacdefhg")])
    ends = found.order["place_low", "place_high"].rows()
    assert ends == [(1, 2), (1, 2), *((place, place) for place in range(3, 9))]


def test_no_fit_names_experts_among_ballots(tmp_path):
    lists = rx.ConcentricMallows(SHOWN, [1.5, 0.1], [0.4, 0.6]).sample(200, seed=0).to_lists()
    (path := tmp_path / "mayor.abif").write_text("".join(f"1: {' > '.join(x)}\n" for x in lists))
    fit = rx.ConcentricMallows.fit(ballots := rx.read(path))
    assert rx.ConcentricMallows.fit(lists).has_experts
    assert (fit.has_experts, fit.voters["p_expert"].max()) == (False, 0)
    for summary in (fit.summary(), rx.analyze(ballots).summary().partition("each other")[2]):
        assert "expert" not in summary.lower()


def test_untouched_lists_make_no_experts_and_sway_no_fit_of_the_command(tmp_path, capsys):
    utilities = noise(400) + 0.6 * (np.arange(7) == 3)
    utilities[:40] = -np.arange(7)
    lists = np.take(SHOWN, np.argsort(-utilities)).tolist()
    assert not rx.ConcentricMallows.fit(lists).has_experts
    with pytest.warns(rx.RankmixWarning, match="very same"):
        assert not rx.separate(lists).any()
    merged = rx.expert_borda(lists)
    assert (merged.ordering[0], codes(merged.notes)) == ("noise", ["same-list", "no-experts"])
    assert rx.analyze(lists, keep_untouched=True).data.weights.sum() == 400
    rx.write(lists, path := tmp_path / "poll.csv")
    for flags, first in (([], "noise"), (["--keep-untouched"], "price")):
        with pytest.raises(SystemExit):
            cli.main(["fit", str(path), *flags])
        assert f"first: {first} >" in capsys.readouterr().out


def test_experts_settle_no_pair_that_they_were_picked_for():
    counts = {"abcd": 29, "acbd": 20, "dcba": 5, "bcad": 3, "dbca": 3, "dcab": 2, "dacb": 2}
    counts |= dict.fromkeys(["cbad", "cabd", "badc", "abdc", "adbc", "dbac"], 1)
    found = rx.analyze([list(order) for order, count in counts.items() for _ in range(count)])
    assert found.verdict == "experts"
    assert found.order.rows()[1:3] == [("b", 2, 2, 3), ("c", 3, 2, 3)]


def test_a_favourite_whose_lead_varies_is_not_divisive():
    utilities = 0.5 * noise(500) + TASTE
    utilities[:, 0] += 3 + 2.5 * noise(500, 1)[:, 0]
    assert "divisive-item" not in codes(decide(poll(utilities)).notes)


def test_a_frame_keeps_its_counts_and_its_judges_in_any_call():
    lists = [list("abc"), list("bac"), list("bca")]
    frame = pl.DataFrame({"judge": ["x", "y", "y"], "count": [50, 3, 4], "ranking": lists})
    assert rx.borda(frame).ordering[0] == rx.analyze(frame).order["item"][0] == "a"
    assert rx.Mallows.fit(frame).voters["voter"].to_list() == ["x", "y", "y"]


def test_whole_weights_beside_addresses_are_a_surveys():
    frame = (
        poll(noise(300))
        .to_ranks()
        .with_columns(
            email=pl.format("{}@example.org", pl.int_range(300)), Weight=pl.int_range(300) % 50 + 1
        )
    )
    assert rx.analyze(frame).verdict == "no-agreement"

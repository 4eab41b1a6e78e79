from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import oracles
import rankmix as rx


@given(oracles.polls(), st.sampled_from(["mean", "next"]))
def test_borda_orders_by_mean_place(poll, tail):
    items, lists, weights = poll
    ranks = np.array([list(oracles.ranks_of(row, items).values()) for row in lists])
    places, is_unlisted = rankdata(ranks, axis=1), np.isinf(ranks)
    if tail == "next":
        places = np.where(is_unlisted, (~is_unlisted).sum(axis=1, keepdims=True) + 1, places)
    expected = dict(zip(items, np.average(places, axis=0, weights=weights), strict=True))
    result = rx.borda(rx.Rankings.from_lists(lists, items=items, weight=weights), tail=tail)
    assert dict(result.table["item", "mean_place"].rows()) == pytest.approx(expected)
    assert (np.diff(result.table["mean_place"]) > -1e-9).all()
    assert result.n_ranked == (~is_unlisted).any(axis=0).sum()


def test_a_partial_consensus_has_a_least_and_a_greatest_distance():
    result = rx.borda(rx.Rankings.from_lists([["d", "b"], ["d"]], items=list("abcde")))
    truth = list("ecabd")
    every = [oracles.kendall(["d", "b", *rest], truth, truth) for rest in permutations("ace")]
    assert (result.n_ranked, result.distance_bounds(truth)) == (2, (min(every), max(every)))


def test_expert_borda_takes_the_top_from_experts_and_the_rest_from_everyone():
    lists = [["a", "b"], ["b", "a"], *[["e", "d", "b"]] * 3]
    result = rx.expert_borda(lists, experts=[True, True, False, False, False], k=2)
    assert result.ordering == ["b", "a", "e", "d"]


def test_without_experts_it_is_borda_and_says_so():
    data = rx.Mallows(range(8), 0.5).sample(300, k=4, seed=0)
    result = rx.expert_borda(data)
    assert not rx.separate(data).any()
    assert result.ordering == rx.borda(data).ordering
    assert "plain Borda" in repr(result)


def test_a_mask_must_be_one_bool_a_row():
    with pytest.raises(rx.RankmixError, match="each of the 2 rows"):
        rx.expert_borda([["a"], ["b"]], experts=[0, 1])

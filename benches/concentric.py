"""The concentric fit where items are many, its test of experts, and the verdict on an election."""

import polars as pl

import rankmix as rx
from harness import DATA, fresh, row
from rankmix.analysis.verdict import decide


def yeast():
    frame = pl.read_csv(DATA / "genes" / "yeast_cellcycle_lists.csv")
    return rx.Rankings.from_long(frame, voter="study", item="gene", rank="rank", n_items=6206)


@row("Concentric fit of 12 gene lists, 6,206 items", limit=50)
def concentric_genes():
    data = yeast()
    return lambda: rx.ConcentricMallows.fit(fresh(data))


@row("That fit and its `has_experts`", limit=200, slow=True)
def experts_genes():
    data = yeast()
    return lambda: rx.ConcentricMallows.fit(fresh(data)).has_experts


@row("Concentric fit of 10⁵ top-10 lists of 1,000 items, θ = 0.9 and 0.003", limit=8)
def concentric_many_items():
    truth = rx.ConcentricMallows(range(1000), [0.9, 0.003], [0.4, 0.6])
    data = truth.sample(10**5, k=10, seed=0)
    assert rx.ConcentricMallows.fit(data).log_likelihood > truth.log_prob(data).sum()
    return lambda: rx.ConcentricMallows.fit(fresh(data))


@row("The verdict on 64,081 Irish ballots", limit=30, slow=True)
def verdict_meath():
    data = rx.read(DATA / "classic" / "meath_2002.csv")
    assert decide(data).kind == "groups"
    return lambda: decide(fresh(data))

"""Slow answers straight from the definitions, which share no code with the package."""

from collections import Counter
from itertools import combinations, permutations
from math import exp, inf

import numpy as np
from hypothesis import strategies as st
from scipy.stats import chisquare


def ranks_of(ranking, items, unlisted="below"):
    """Map each item that the ranking says anything about to its group's index."""
    groups = [entry if isinstance(entry, set | frozenset) else {entry} for entry in ranking]
    ranks = dict.fromkeys(items, inf) if unlisted == "below" else {}
    return ranks | {item: index for index, group in enumerate(groups) for item in group}


def kendall(a, b, items, p=0.0, unlisted="below"):
    x, y = ranks_of(a, items, unlisted), ranks_of(b, items, unlisted)
    known = [i for i in items if i in x and i in y and (not p or min(x[i], y[i]) < inf)]
    total = 0
    for i, j in combinations(known, 2):
        one, other = (x[i] > x[j]) - (x[i] < x[j]), (y[i] > y[j]) - (y[i] < y[j])
        total += 1 if one * other < 0 else p if (one == 0) != (other == 0) else 0
    return total


def pair_counts(lists, weights, items, unlisted="below"):
    counts = np.zeros((len(items), len(items)))
    for ranking, weight in zip(lists, weights, strict=True):
        ranks = ranks_of(ranking, items, unlisted)
        for (a, i), (b, j) in permutations(enumerate(items), 2):
            counts[a, b] += weight * (i in ranks and j in ranks and ranks[i] < ranks[j])
    return counts


def mallows_law(consensus, thetas, weights=(1.0,)):
    """Map each complete ordering to its probability under a concentric mixture."""
    distance = {o: kendall(o, consensus, consensus) for o in permutations(consensus)}
    law = dict.fromkeys(distance, 0.0)
    for theta, weight in zip(thetas, weights, strict=True):
        mass = {o: exp(-theta * d) if d else 1.0 for o, d in distance.items()}
        total = sum(mass.values())
        law = {o: law[o] + weight * mass[o] / total for o in law}
    return law


def probability(law, ranking):
    """Sum a law of complete orderings over those that agree with a top-k or tied ranking."""
    ranks = ranks_of(ranking, next(iter(law)))
    return sum(p for o, p in law.items() if [ranks[i] for i in o] == sorted(ranks.values()))


def top_law(law, k):
    marginal = Counter()
    for ordering, p in law.items():
        marginal[ordering[:k]] += p
    return dict(marginal)


def chi_square_p(draws, law):
    """Return the p-value of drawn lists against a law, pooling the lists expected under 5 times."""
    seen = Counter(map(tuple, draws))
    assert all(law.get(draw, 0) > 0 for draw in seen)
    cells = np.array([(seen[key], p * len(draws)) for key, p in law.items() if p > 0])
    is_rare = cells[:, 1] < 5
    if is_rare.any():
        cells = np.vstack([cells[~is_rare], cells[is_rare].sum(axis=0)])
    return chisquare(*cells.T).pvalue if len(cells) > 1 else 1.0


@st.composite
def rankings(draw, items, *, ties=True):
    """Draw one top-k list, perhaps empty, perhaps with ties."""
    rest = list(draw(st.permutations(items)))[: draw(st.integers(0, len(items)))]
    ranking = []
    while rest:
        size = draw(st.sampled_from([1, 1, 1, 2, 3, 4])) if ties else 1
        group, rest = rest[:size], rest[size:]
        ranking.append(set(group) if len(group) > 1 else group[0])
    return ranking


@st.composite
def polls(draw, *, max_items=6, max_rows=8, ties=True):
    """Draw items, lists and whole weights."""
    items = list("qbzmafhx"[: draw(st.integers(1, max_items))])
    one = rankings(items, ties=ties and draw(st.booleans()))
    lists = draw(st.lists(one, min_size=1, max_size=max_rows))
    return items, lists, [draw(st.integers(1, 3)) for _ in lists]

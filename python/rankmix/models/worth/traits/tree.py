"""A tree of traits, whose leaves have ratings of their own (Strobl, Wickelmaier & Zeileis 2011)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from rankmix._base import checks
from rankmix._base.presented import Presented
from rankmix._base.progress import Bar
from rankmix._base.text import listed
from rankmix._base.types import Data, Floats, Integers, Mask
from rankmix.data.rankings import Rankings
from rankmix.data.units import is_evidence
from rankmix.errors import RankmixError, cure, quietly
from rankmix.fitting.draws import checked_level
from rankmix.models.worth.people.panel import grouped
from rankmix.models.worth.ratings import terms
from rankmix.models.worth.ratings.fit import rate_rows
from rankmix.models.worth.ratings.result import Ratings
from rankmix.models.worth.ratings.sample import Sample
from rankmix.models.worth.ratings.solve import Solver
from rankmix.models.worth.traits.coding import Coding, tidied, usable
from rankmix.models.worth.traits.evidence import Pulls, of_voters, plain_fit
from rankmix.models.worth.traits.fit import codings_of, term_of, tested, with_named

#: A leaf has at least this many voters, and this share of its parent's.
FEWEST, LEAST_SHARE = 20, 0.1
FOLDS = 5


@dataclass(frozen=True, eq=False, repr=False)
class TraitTree(Presented):
    """The result of `trait_tree`.

    Attributes
    ----------
    leaves : polars.DataFrame
        Each ``leaf`` from 0, its ``rule`` in words, its ``n_voters``, and its ``best`` item.
    ratings : tuple of Ratings
        Of each leaf's rows alone.
    leaf_of : numpy.ndarray
        The leaf of each row of the data.
    """

    leaves: pl.DataFrame
    ratings: tuple[Ratings, ...]
    leaf_of: Integers

    @property
    def items(self) -> pl.DataFrame:
        """``leaf``, and then the columns of `Ratings.items`."""
        return pl.concat(
            own.items.select(pl.lit(leaf, pl.Int64).alias("leaf"), pl.all())
            for leaf, own in enumerate(self.ratings)
        )

    def __repr__(self) -> str:
        return f"<TraitTree: {len(self.ratings)} leaves>"


def trait_tree(
    data: Data,
    traits: Iterable[str] = (),
    *,
    depth: int = 3,
    level: float = 0.95,
    seed: int = 0,
    **options: Any,
) -> TraitTree:
    """Split the voters by their traits, again and again, into kinds who prefer different items.

    A split needs a trait that matters at 5%, and must predict held-out voters better than no split.

    Parameters
    ----------
    data : path, frame or Rankings
    traits : list of str
        By default, all that the data has.
    depth : int
        The most splits on the way to a leaf.
    level : float
        The coverage of each interval.
    seed : int
        Fixes who is held out.
    **options
        For a path or a frame, those of `read`.
    """
    depth, level, seed = checks.integer(depth, "depth", 1), checked_level(level), checks.seed(seed)
    rows, names = with_named(data, traits, options)
    if rows.traits is None:
        raise RankmixError("the voters have no traits; " + cure("name their columns with {traits}"))
    if not is_evidence(rows).any():
        raise RankmixError("no row compares any two items; give at least one that does")
    if names:
        codings_of(Sample.of(rows, (), apart=True), names)
    table = pl.DataFrame([tidied(rows.traits[name]) for name in names or rows.traits.columns])
    leaf_of, leaves, found = np.zeros(len(rows), np.int64), [], []
    with quietly():
        for leaf, (rule, at) in enumerate(_grown(rows, table, np.arange(len(rows)), depth, seed)):
            own, leaf_of[at] = rows.take(at), leaf
            found.append(rate_rows(own, "auto", level, seed, Bar(None)))
            size = grouped(own).size if own.is_survey else own.effective_size
            leaves.append(
                (
                    leaf,
                    listed([*rule.values()]) or "everyone",
                    float(size),
                    found[-1].items[0, "item"],
                )
            )
    schema = ["leaf", "rule", "n_voters", "best"]
    return TraitTree(pl.DataFrame(leaves, schema, orient="row"), tuple(found), leaf_of)


def _grown(
    data: Rankings, table: pl.DataFrame, at: Integers, depth: int, seed: int
) -> Iterator[tuple[dict[str, str], Integers]]:
    """Yield the rule and the rows of each leaf under some rows."""
    split = _split(data.take(at), table[at], seed) if depth else None
    if split is None:
        yield {}, at
        return
    for (kind, words), is_in in split:
        for rule, rows in _grown(data, table, at[is_in], depth - 1, seed):
            yield {kind: words} | rule, rows


def _split(
    data: Rankings, table: pl.DataFrame, seed: int
) -> list[tuple[tuple[str, str], Mask]] | None:
    sample = Sample.of(data, (), apart=True)
    values = of_voters(sample, table)
    if sample.voters.copies.sum() < 2 * FEWEST or not (codings := usable(values)):
        return None
    pulls = Pulls.of(solver := plain_fit(data))
    tests = tested(pulls, codings, values).sort("p_value", maintain_order=True)
    folds = np.random.default_rng(seed).permutation(len(sample.voters)) % FOLDS
    for name in tests.filter("matters")["trait"]:
        gain, left = 0.0, _cut(values[name], pulls, folds >= 0)
        for fold in range(FOLDS if left is not None else 0):
            if (own := _cut(values[name], pulls, folds != fold)) is not None:
                gain += _gain(solver, _among(values[name], own), folds == fold)
        if left is not None and gain > 0:
            is_left = _among(table[name], left)
            return list(zip(_words(table[name], is_left), (is_left, ~is_left), strict=True))
    return None


def _among(values: pl.Series, left: pl.Series) -> Mask:
    """Say which values go left: those of a set, or the numbers up to its greatest."""
    found = values <= left.max() if values.dtype.is_numeric() else values.is_in(left.implode())
    return found.fill_null(False).to_numpy()


def _cut(values: pl.Series, pulls: Pulls, is_used: Mask) -> pl.Series | None:
    """Return the values that go left, where the two sides pull hardest against each other."""
    copies, gradients = pulls.copies * is_used, pulls.gradients.toarray()
    gradients -= np.average(gradients, axis=0, weights=copies)
    gradients *= copies[:, None] / np.sqrt(copies @ gradients**2 + 1e-12)
    levels, is_known = values.drop_nulls().unique().sort(), values.is_not_null().to_numpy()
    index = values.drop_nulls().rank("dense").to_numpy().astype(np.int64) - 1
    sums, sizes = np.zeros((len(levels), gradients.shape[1])), np.bincount(index, copies[is_known])
    np.add.at(sums, index, gradients[is_known])
    order = np.arange(len(levels))
    if not values.dtype.is_numeric():
        # A category's levels are lined up along the direction in which they differ most.
        axis = np.linalg.svd(sums / np.sqrt(sizes + 1)[:, None], full_matrices=False)[2][0]
        along = sums @ axis / (sizes + 1)
        order = np.argsort(along * -np.sign(along[index[0]]), kind="stable")
    left, total = np.cumsum(sizes[order]), copies.sum()
    is_fit = np.minimum(left, total - left) >= max(FEWEST, LEAST_SHARE * total)
    strengths: Floats = np.square(sums[order].cumsum(axis=0)).sum(axis=1)
    strengths *= is_fit / np.maximum(left * (total - left), 1.0)
    return levels.gather(order[: strengths.argmax() + 1]) if is_fit.any() else None


def _gain(pooled: Solver, is_left: Mask, is_held: Mask) -> float:
    """Return what the log-likelihood of the held-out voters gains from a term for the two sides."""
    likelihood, sample = pooled.likelihood, pooled.likelihood.sample
    sides, is_held = pl.Series("side", is_left), is_held[sample.voters.index]
    known, held = (
        replace(sample, rows=sample.rows.with_weights(sample.weights * own))
        for own in (~is_held, is_held)
    )

    def held_out(*more: terms.Term) -> float:
        model = replace(likelihood, sample=known, terms=[*likelihood.terms, *more])
        solver = Solver.start(model)
        solver.run(0.05, Bar(None))
        return replace(model, sample=held).gradient(solver.x, 0 * solver.blur, solver.x)[0]

    return held_out(term_of(sample, Coding.of(sides), sides)) - held_out()


def _words(values: pl.Series, is_left: Mask) -> list[tuple[str, str]]:
    """Word each side, after a key that a later rule shares if it makes this one needless."""
    left, right = (values.filter(own).unique().sort(nulls_last=True) for own in (is_left, ~is_left))
    if values.dtype.is_numeric():
        lacking = " or missing" if right.has_nulls() else ""
        said = [f"at most {left[-1]:g}", f"over {left[-1]:g}{lacking}"]
    else:
        said = [
            listed(["missing" if value is None else str(value) for value in own], "or")
            for own in (left, right)
        ]
    keys = "<>" if values.dtype.is_numeric() else "=="
    pairs = zip(keys, said, strict=True)
    return [(key + values.name, f"{values.name} is {words}") for key, words in pairs]

"""The recursive inversion model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self, TypeAlias

import numpy as np

from rankmix import _core
from rankmix._base import checks
from rankmix._base.notes import Note
from rankmix._base.types import Data, Floats, Label
from rankmix.data.items import Items, kind_of
from rankmix.errors import RankmixError, warn
from rankmix.fitting.fit import Fit, consensus_notes
from rankmix.fitting.model import Model
from rankmix.fitting.support import Support
from rankmix.models.mallows.model import Mallows

Tree: TypeAlias = "Label | tuple[Tree, Tree, float]"

#: Comparing, pickling and saving a tree all recurse. A fit to this many items is never deeper.
MAX_DEPTH = 200
#: Up to this many items, a fit tries every tree over every order.
EXACT_ITEMS = 14
#: The steps that a local search may take, where an order of n items costs about 40 n³ + n⁴ / 5.
SEARCH_BUDGET = 3e10


class RecursiveInversion(Model):
    """Rank two groups of items separately, then interleave them; and so on down a binary tree.

    At a node, each pair that puts an item of the right child before one of the left costs a factor
    ``exp(-theta)`` (Meek & Meilă 2014). With all θ equal this is the Mallows model. It takes
    complete rankings and top-k lists.

    Parameters
    ----------
    tree : item, or (left, right, theta)
        The leaves, from left to right, are the consensus. Each θ is from 0 to infinity.

    Examples
    --------
    >>> model = RecursiveInversion((("apple", "pear", 0.0), "kale", 3.0))
    >>> model.log_prob([["pear", "apple", "kale"], ["kale"]]).round(3)
    array([-0.744, -6.051])
    >>> RecursiveInversion.fit([["a", "b", "c"], ["a", "b", "c"], ["b", "a", "c"]]).model
    RecursiveInversion(tree=(('a', 'b', 0.6931), 'c', inf))
    """

    _title = "Recursive inversion model"
    support = Support(max_items=MAX_DEPTH)

    #: For each node in preorder, the number of leaves of its left child, and its θ.
    _left_sizes: list[int]
    _thetas: list[float]

    def __init__(self, tree: Any) -> None:
        leaves, left_sizes, thetas = flatten(tree)
        self._set_consensus(Items.of(leaves, "the tree's leaves"))
        self._set(_left_sizes=left_sizes, _thetas=thetas)

    @property
    def tree(self) -> Tree:
        """The tree, as nested ``(left, right, theta)`` tuples."""
        return nested(self.consensus, self._left_sizes, self._thetas)

    @property
    def n_parameters(self) -> int:
        """A θ for each node: one fewer than the items. The tree's shape is not counted."""
        return len(self._thetas)

    def parameters(self) -> dict[str, float]:
        """Return each node's θ. ``theta[i]`` parts places i and i + 1 of the consensus, from 1."""

        def in_order(tree: Tree) -> Iterator[float]:
            if isinstance(tree, tuple):
                yield from in_order(tree[0])
                yield tree[2]
                yield from in_order(tree[1])

        return {f"theta[{place}]": theta for place, theta in enumerate(in_order(self.tree), 1)}

    def _state(self) -> dict[str, Any]:
        return {"tree": self.tree}

    @property
    def _parts(self) -> tuple[list[int], list[int], list[float]]:
        return self._order.tolist(), self._left_sizes, self._thetas

    def _log_prob(self, data: _core.Rankings) -> Floats:
        return _core.tree_log_prob(data, self._parts)

    def _sample(self, m: int, k: int, seed: int) -> _core.Rankings:
        return _core.tree_sample(self._parts, m, k, seed)

    @classmethod
    def fit(cls, data: Data, *, seed: int = 0) -> Fit[Self]:
        """Estimate the tree, its order and its θs by maximum likelihood.

        Up to 14 items the result is the best of all trees. Up to 200, it comes from a local search,
        which `seed` steers, and is never less likely than the Mallows fit.
        """
        rows, seed = cls._accept(data), checks.seed(seed)
        notes, converged = consensus_notes(rows), True
        if rows.n_items <= EXACT_ITEMS:
            parts = _core.best_tree(rows._core)
        else:
            start = rows._items.ordering(Mallows.fit(rows).model.consensus)
            parts, converged = _core.tree_search(rows._core, start, SEARCH_BUDGET, seed)
            notes.append(Note("tree-unproven"))
        if not converged:
            warn("the search for a tree stopped at its limit of work, so a better one may exist")
        model = cls(nested(rows._items.labels(np.array(parts[0], np.uint32)), *parts[1:]))
        return Fit(
            model, rows, model._log_likelihood(rows), converged, {"seed": seed}, tuple(notes)
        )


def flatten(tree: Any) -> tuple[list[Label], list[int], list[float]]:
    """Check a user's tree. Return its leaves, and in preorder its left sizes and its θs."""
    leaves: dict[Label, None] = {}
    left_sizes: list[int] = []
    thetas: list[float] = []

    def visit(node: Any, path: str, depth: int) -> None:
        if kind_of(node) is not None:
            if node in leaves:
                raise RankmixError(f"the tree holds {node!r} twice; give each item one leaf")
            leaves[node] = None
            return
        if not isinstance(node, tuple | list) or len(node) != 3:
            found = (
                f"has {len(node)} parts" if isinstance(node, tuple | list) else f"is {node!r:.80}"
            )
            raise RankmixError(
                f"{path} {found}; give (left, right, theta), or an item: a string or an integer"
            )
        if depth == MAX_DEPTH:
            raise RankmixError(
                f"the tree is over {MAX_DEPTH} levels deep; for a chain, use GeneralizedMallows"
            )
        index, before = len(thetas), len(leaves)
        thetas.append(checks.theta(node[2], f"theta, at {path}[2],"))
        left_sizes.append(0)
        visit(node[0], f"{path}[0]", depth + 1)
        left_sizes[index] = len(leaves) - before
        visit(node[1], f"{path}[1]", depth + 1)

    visit(tree, "tree", 0)
    return list(leaves), left_sizes, thetas


def nested(leaves: list[Label], left_sizes: list[int], thetas: list[float]) -> Tree:
    """Undo `flatten`."""
    next_leaf, nodes = iter(leaves), zip(left_sizes, thetas, strict=True)

    def grow(size: int) -> Tree:
        if size == 1:
            return next(next_leaf)
        left, theta = next(nodes)
        return grow(left), grow(size - left), theta

    return grow(len(leaves))

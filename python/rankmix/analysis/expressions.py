"""The ``ranking`` namespace of polars expressions, which importing rankmix registers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from rankmix._base import checks
from rankmix._base.types import Label, Unlisted
from rankmix.data import flat
from rankmix.data.items import Items
from rankmix.distance.measure import distances
from rankmix.errors import RankmixError, RowError
from rankmix.fitting.model import Model

if TYPE_CHECKING:
    from rankmix.fitting.fit import Fit


@pl.api.register_expr_namespace("ranking")
class RankingNamespace:
    """Score each list of a column, in eager, lazy and streaming queries and after ``group_by``.

    Each method equals the function of the same name, and takes these options:

    ranks : str or expression, optional
        For ties: lists of ranks beside the lists of items.
    unlisted : {"below", "unseen"}, optional
        As in `Rankings`.

    On ``pl.col("ranking")`` they default to the columns of those names, where the frame has them,
    so what `Rankings.to_polars` wrote is scored as it was meant.

    Examples
    --------
    >>> frame = pl.DataFrame({"r": [["b", "a"], ["c"]]})
    >>> frame.select(pl.col("r").ranking.distance(["a", "b", "c"]))["r"].to_list()
    [1, 2]
    """

    def __init__(self, lists: pl.Expr) -> None:
        self._lists = lists

    def distance(
        self,
        ordering: Iterable[Label],
        *,
        ranks: str | pl.Expr | None = None,
        unlisted: Unlisted | None = None,
    ) -> pl.Expr:
        """Return each list's Kendall distance to an ordering of all the items, best first."""
        score = partial(distances, ordering=Items.of(ordering, "ordering"))  # type: ignore[arg-type]
        return self._map(score, pl.Int64(), ranks, unlisted)

    def log_prob(
        self,
        model: Model | Fit[Any],
        *,
        ranks: str | pl.Expr | None = None,
        unlisted: Unlisted | None = None,
    ) -> pl.Expr:
        """Return each list's log-probability under a model, or under a fit's."""
        law = getattr(model, "model", model)
        if not isinstance(law, Model):
            raise RankmixError(f"model is {model!r:.80}; give a model, or its fit")
        return self._map(law.log_prob, pl.Float64(), ranks, unlisted)

    def p_expert(
        self,
        model: Model | Fit[Any],
        *,
        ranks: str | pl.Expr | None = None,
        unlisted: Unlisted | None = None,
    ) -> pl.Expr:
        """Return the probability that each list is an expert's, under a `ConcentricMallows` fit.

        Give the fit: as in its ``voters``, every row then scores 0 unless it ``has_experts``. A
        bare model is taken at its word, and its first component counts as the experts.
        """
        law = getattr(model, "model", model)
        if not isinstance(law, Model) or not hasattr(law, "p_expert"):
            raise RankmixError(f"model is {model!r:.80}; give a ConcentricMallows fit")
        chances = self._map(law.p_expert, pl.Float64(), ranks, unlisted)
        return chances if getattr(model, "has_experts", True) else chances * 0.0

    def _map(
        self,
        score: Callable[[pl.DataFrame], Any],
        dtype: pl.DataType,
        ranks: str | pl.Expr | None,
        unlisted: str | None,
    ) -> pl.Expr:
        if unlisted is not None:
            checks.choice(unlisted, "unlisted", ("below", "unseen"))
        beside = []
        if ranks is not None:
            beside.append((pl.col(ranks) if isinstance(ranks, str) else ranks).alias("ranks"))
        if self._lists.meta.eq(pl.col("ranking")):
            # A pattern that matches no column is no error.
            beside.append(pl.col(f"^(features|unlisted{'' if beside else '|ranks'})$"))
        rows = pl.struct(self._lists, *beside) if beside else self._lists
        of_batch = partial(_score_batch, score, dtype, unlisted, bool(beside))
        # polars merges a filter with earlier ones unless it can fail, as `get` can and to its
        # knowledge a function cannot. Merged, it would raise on rows that those remove.
        return (
            rows.map_batches(of_batch, pl.Array(dtype, 1), is_elementwise=True)
            .arr.to_list()
            .list.get(0)
        )


def _score_batch(
    score: Callable[[pl.DataFrame], Any],
    dtype: pl.DataType,
    unlisted: str | None,
    is_struct: bool,
    rows: pl.Series,
) -> pl.Series:
    if rows.is_empty():
        return pl.Series(dtype=pl.Array(dtype, 1))
    frame = rows.struct.unnest() if is_struct else rows.to_frame()
    lists = frame.to_series()
    if not flat.is_list(lists.dtype):
        raise RankmixError(f"column {lists.name!r} is of type {lists.dtype}; give a list column")
    frame = frame.rename({lists.name: "ranking"})
    if unlisted is not None:
        frame = frame.with_columns(unlisted=pl.lit(unlisted))
    try:
        return pl.Series(score(frame), dtype=dtype).reshape((-1, 1))
    except RowError as error:
        # A batch does not know where in the frame it lies, so the row is named by its value.
        value = lists.slice(error.row, 1).to_list()[0]
        raise RankmixError(f"the row {value!r:.200} {error.problem}") from None

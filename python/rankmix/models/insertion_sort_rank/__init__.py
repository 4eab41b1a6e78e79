"""The insertion sort rank model."""

from rankmix.models.insertion_sort_rank.model import InsertionSortRank

__all__ = ["InsertionSortRank"]

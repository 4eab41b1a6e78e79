"""Public names, re-exported by the package."""

from rankmix.models.generalized_mallows import GeneralizedMallows

__all__ = ["GeneralizedMallows"]

"""The insertion sort rank model."""

"""Probability models of rankings. They share `Model` and `Fit`."""

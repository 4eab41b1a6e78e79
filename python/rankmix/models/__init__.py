"""Probability models of rankings, a folder for each family."""

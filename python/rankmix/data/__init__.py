"""Labelled rankings, and how frames and lists become them."""

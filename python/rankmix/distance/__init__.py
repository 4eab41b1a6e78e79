"""Distances between rankings."""

"""Plackett-Luce models, in which each item has a worth."""

"""Mixtures with free centres: groups of voters who hold different opinions."""

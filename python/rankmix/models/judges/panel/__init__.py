"""Voters judged over many tasks, each with its own items."""

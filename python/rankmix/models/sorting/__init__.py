"""Babington Smith and the noisy-sorting models: one engine, and the fits on top of it."""

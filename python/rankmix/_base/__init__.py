"""Plumbing that every layer uses, and that knows nothing of rankings."""

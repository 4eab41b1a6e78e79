"""Findings in words: as a summary, as JSON, in a notebook and as a page."""

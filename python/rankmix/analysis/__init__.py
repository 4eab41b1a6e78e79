"""Questions that take several models, or none, to answer."""

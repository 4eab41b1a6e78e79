"""Exact quantities of Mallows models, and the planning of studies."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["as_printed"])[0]

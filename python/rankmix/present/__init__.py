"""Findings in words: as a summary, as JSON, in a notebook and as a page."""

from importlib import import_module
from pkgutil import iter_modules

from rankmix.present import kinds
from rankmix.present.evidence import with_evidence
from rankmix.present.notebook import html
from rankmix.present.page import write_report
from rankmix.present.wording import document, text

for _module in iter_modules(kinds.__path__):
    import_module(f"{kinds.__name__}.{_module.name}")

__all__ = ["document", "html", "text", "with_evidence", "write_report"]

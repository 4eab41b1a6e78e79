"""Public names, re-exported by the package."""

from rankmix import expressions  # noqa: F401 (registers the namespace)
from rankmix.consensus.groups import consensus_by
from rankmix.panel.fit import fit_panel
from rankmix.panel.result import Panel
from rankmix.scanning.scan import Scan, scan

__all__ = ["Panel", "Scan", "consensus_by", "fit_panel", "scan"]

"""Public names, re-exported by the package."""

from rankmix.consensus.groups import consensus_by
from rankmix.panel.fit import fit_panel
from rankmix.panel.result import Panel

__all__ = ["Panel", "consensus_by", "fit_panel"]

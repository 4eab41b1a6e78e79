"""Whether voters agree at all, and whether groups of them differ."""

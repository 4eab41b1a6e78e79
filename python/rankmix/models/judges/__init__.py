"""Models that rate each voter over many rows."""

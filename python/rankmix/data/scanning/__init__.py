"""Rankings that are larger than memory, read batch by batch."""

"""Concentric mixtures of Mallows models: one consensus, followed more or less closely."""

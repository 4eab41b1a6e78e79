"""The Bayesian posterior of a Mallows model or a concentric mixture."""

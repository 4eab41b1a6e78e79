//! Exact quantities, codes and linear extensions of Mallows models.

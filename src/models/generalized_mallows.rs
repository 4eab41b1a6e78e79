//! Generalized Mallows models: one θ a stage.

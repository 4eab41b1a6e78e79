//! Panels: many tasks, the same voters.

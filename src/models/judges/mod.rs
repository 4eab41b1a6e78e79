//! Models that rate each voter over many rows.

pub mod panel;

//! One ordering that stands for many rankings.

pub mod borda;
pub mod groups;
pub mod kemeny;

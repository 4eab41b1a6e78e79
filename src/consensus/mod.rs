//! One ordering that stands for many rankings, and how far the voters share it.

pub mod borda;
pub mod groups;
pub mod kemeny;
pub mod rra;
pub mod scores;

//! Probability laws over rankings.

pub mod generalized_mallows;
pub mod insertion_sort_rank;
pub mod mallows;
pub mod panel;
pub mod plackett_luce;
pub mod recursive_inversion;
pub mod sorting;

//! Probability laws over rankings.

pub mod judges;
pub mod mallows;
pub mod mixture;
pub mod sorting;
pub mod worth;

//! Distances between every two rankings.

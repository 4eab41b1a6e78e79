//! The Plackett-Luce model.

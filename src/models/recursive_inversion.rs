//! Recursive inversion models.

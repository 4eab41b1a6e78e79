//! The insertion sorting rank model.

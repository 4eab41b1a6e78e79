//! Noisy-sorting laws and Babington Smith.

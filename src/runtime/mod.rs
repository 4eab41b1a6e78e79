//! What every kernel runs on: errors, memory, threads, random streams and instruction sets.

pub mod error;
pub mod memory;
pub mod parallel;
pub mod random;
pub mod simd;
pub mod tables;

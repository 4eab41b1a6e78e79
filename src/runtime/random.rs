//! Random streams that belong to a task, so that scheduling cannot change a draw.

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

pub type Generator = Xoshiro256PlusPlus;

/// The stream of task `index` (a block of rows, a chain, a restart) under `seed`.
pub fn stream(seed: u64, index: usize) -> Generator {
    // Both numbers are hashed, or nearby seeds would share streams at shifted indices.
    let hash = |value: u64| SplitMix64::seed_from_u64(value).next_u64();
    Generator::from_rng(&mut SplitMix64::seed_from_u64(hash(hash(seed) ^ index as u64)))
}

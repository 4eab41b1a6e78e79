//! Random streams that belong to a task, so that scheduling cannot change a draw.

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

pub type Generator = Xoshiro256PlusPlus;

/// The stream of task `index` (a block of rows, a chain, a restart) under `seed`.
pub fn stream(seed: u64, index: usize) -> Generator {
    Generator::from_rng(&mut seeder(seed, index))
}

fn seeder(seed: u64, index: usize) -> SplitMix64 {
    // Both numbers are hashed, or nearby seeds would share streams at shifted indices.
    let hash = |value: u64| SplitMix64::seed_from_u64(value).next_u64();
    SplitMix64::seed_from_u64(hash(hash(seed) ^ index as u64))
}

/// `N` of the same streams at once, one in each vector lane.
pub struct Streams<const N: usize>([[u64; N]; 4]);

impl<const N: usize> Streams<N> {
    /// Out of line, or the compiler keeps the state in scalar registers.
    #[inline(never)]
    pub fn new(seed: u64, indices: [usize; N]) -> Self {
        let mut seeders = indices.map(|index| seeder(seed, index));
        Self(std::array::from_fn(|_| seeders.each_mut().map(Rng::next_u64)))
    }

    /// A step of xoshiro256++ (Blackman & Vigna 2021).
    #[inline(always)]
    pub fn next_words(&mut self) -> [u64; N] {
        let ([a, b, c, d], mut words) = (&mut self.0, [0; N]);
        for i in 0..N {
            words[i] = a[i].wrapping_add(d[i]).rotate_left(23).wrapping_add(a[i]);
            let shifted = b[i] << 17;
            c[i] ^= a[i];
            d[i] ^= b[i];
            b[i] ^= c[i];
            a[i] ^= d[i];
            c[i] ^= shifted;
            d[i] = d[i].rotate_left(45);
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_give_the_words_of_each_stream() {
        let indices = [0, 1, 99, usize::MAX];
        let (mut lanes, mut each) = (Streams::new(7, indices), indices.map(|i| stream(7, i)));
        for _ in 0..100 {
            assert_eq!(lanes.next_words(), each.each_mut().map(Rng::next_u64));
        }
    }
}

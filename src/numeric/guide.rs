//! Inversion with a guide table (Chen & Asau 1974): four draws of a small law for one random word.

use rand::Rng;

use crate::runtime::random::Generator;

/// So many leading bits of a uniform word nearly always settle its value. The rest of the word is
/// drawn only where they do not.
const BITS: u32 = 12;
const OPEN: u8 = u8::MAX;
pub const MAX_VALUES: usize = OPEN as usize;

pub struct Guide {
    /// For each value but the first, the share of 2⁶⁴ that it and the later ones have.
    tails: Vec<u64>,
    /// The value of all the words with these leading bits, or `OPEN` if they differ.
    values: Box<[u8; 1 << BITS]>,
}

impl Guide {
    /// From up to `MAX_VALUES` weights, the first of them positive.
    pub fn new(weights: &[f64]) -> Self {
        let (scale, mut tail) = (2_f64.powi(64) / weights.iter().sum::<f64>(), 0.0);
        let mut tails = vec![0; weights.len() - 1];
        for (share, weight) in tails.iter_mut().zip(&weights[1..]).rev() {
            tail += weight;
            *share = (tail * scale) as u64;
        }
        let settled = |lead: usize| {
            let first = (lead as u64) << (64 - BITS);
            let [low, high] = [first, first | u64::MAX >> BITS].map(|word| value(&tails, word));
            if low == high { low } else { OPEN }
        };
        Self { values: Box::new(std::array::from_fn(settled)), tails }
    }

    #[inline(always)]
    pub fn draw_four(&self, values: &mut [u8; 4], rng: &mut Generator) {
        let word = rng.next_u64();
        for (part, drawn) in values.iter_mut().enumerate() {
            let lead = (word >> (16 * part)) % (1 << BITS);
            *drawn = match self.values[lead as usize] {
                OPEN => value(&self.tails, lead << (64 - BITS) | rng.next_u64() >> BITS),
                settled => settled,
            };
        }
    }
}

#[cold]
fn value(tails: &[u64], word: u64) -> u8 {
    tails.partition_point(|&tail| tail > word) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_follow_the_weights_also_where_the_leading_bits_settle_few() {
        let many = Vec::from_iter((1..=MAX_VALUES).map(|value| (value % 3) as f64));
        let crowded = Vec::from_iter((0..40).map(|value| 0.8_f64.powi(value)));
        for (part, weights) in [&many[..], &crowded, &[2.0], &[1.0, 0.0]].into_iter().enumerate() {
            let guide = Guide::new(weights);
            crate::numeric::tests::assert_draws_follow(weights, |rng| {
                let mut values = [0; 4];
                guide.draw_four(&mut values, rng);
                values[part].into()
            });
        }
    }
}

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

    /// Draws a value for each of up to 32 uniform `leads`. `rng` gives the rest of a word.
    #[inline(always)]
    pub fn draw<const N: usize>(
        &self,
        leads: &[u16; N],
        values: &mut [u8; N],
        rng: &mut Generator,
    ) {
        let settled: &[u8; 1 << BITS] = &self.values;
        for at in 0..N {
            values[at] = settled[usize::from(leads[at]) % (1 << BITS)];
        }
        if !values.iter().fold(false, |any, &value| any | (value == OPEN)) {
            return;
        }
        let mut open = 0_u32;
        for (at, &value) in values.iter().enumerate() {
            open |= u32::from(value == OPEN) << at;
        }
        while open != 0 {
            let at = open.trailing_zeros() as usize;
            values[at] =
                value(&self.tails, u64::from(leads[at]) << (64 - BITS) | rng.next_u64() >> BITS);
            open &= open - 1;
        }
    }
}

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
        for weights in [&many[..], &crowded, &[2.0], &[1.0, 0.0]] {
            let guide = Guide::new(weights);
            crate::numeric::tests::assert_draws_follow(weights, |rng| {
                let (leads, mut values) = ([0; 3].map(|_| rng.next_u32() as u16), [0; 3]);
                guide.draw(&leads, &mut values, rng);
                values[1].into()
            });
        }
    }
}

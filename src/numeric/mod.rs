//! Scalar mathematics that several models share.

pub mod alias;
pub mod bits;
pub mod geometric;
pub mod gibbs;
pub mod guide;
pub mod lanes;
pub mod linear;
pub mod mixing;
pub mod pairwise;
pub mod permutation;

/// Turns log-weights into probabilities in place, and returns the log of their sum.
/// When every weight is zero, so is every probability.
pub fn normalise_logs(values: &mut [f64]) -> f64 {
    let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if high == f64::NEG_INFINITY {
        values.fill(0.0);
        return high;
    }
    let mut sum = 0.0;
    for value in values.iter_mut() {
        // The library is slow to find that an exponential underflows.
        *value = match *value - high {
            _ if *value == high => 1.0,
            ..-746.0 => 0.0,
            below => below.exp(),
        };
        sum += *value;
    }
    values.iter_mut().for_each(|value| *value /= sum);
    high + sum.ln()
}

/// Takes their mean off the values, and returns it.
pub fn centre(values: &mut [f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    mean
}

/// `θ·d`, where no distance costs nothing even at θ = ∞.
#[inline]
pub fn energy(theta: f64, distance: f64) -> f64 {
    if distance == 0.0 { 0.0 } else { theta * distance }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::{self, Generator};

    /// Holds each value's count to 5 standard deviations: under one false alarm in 100,000.
    pub fn assert_draws_follow(weights: &[f64], draw: impl Fn(&mut Generator) -> u32) {
        const DRAWS: usize = 50_000;
        let (mut counts, mut rng) = (vec![0.0; weights.len()], random::stream(0, 0));
        (0..DRAWS).for_each(|_| counts[draw(&mut rng) as usize] += 1.0);
        let total: f64 = weights.iter().sum();
        for (count, weight) in counts.iter().zip(weights) {
            let mean = DRAWS as f64 * weight / total;
            let deviation = (mean * (1.0 - weight / total)).sqrt();
            assert!((count - mean).abs() <= 5.0 * deviation, "{weights:?}: {counts:?}");
        }
    }

    #[test]
    fn logs_are_normalised_where_their_exponentials_would_overflow_or_vanish() {
        for shift in [0.0, 1000.0, -1000.0] {
            let mut values = [shift, shift + 3_f64.ln(), f64::NEG_INFINITY];
            assert!((normalise_logs(&mut values) - shift - 4_f64.ln()).abs() < 1e-12);
            assert!(
                values.iter().zip([0.25, 0.75, 0.0]).all(|(p, known)| (p - known).abs() < 1e-12)
            );
        }
        let mut impossible = [f64::NEG_INFINITY; 2];
        assert_eq!((normalise_logs(&mut impossible), impossible), (f64::NEG_INFINITY, [0.0; 2]));
    }
}

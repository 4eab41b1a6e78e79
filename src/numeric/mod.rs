//! Scalar mathematics that several models share.

pub mod alias;
pub mod geometric;
pub mod lanes;
pub mod linear;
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
        *value = if *value == high { 1.0 } else { (*value - high).exp() };
        sum += *value;
    }
    values.iter_mut().for_each(|value| *value /= sum);
    high + sum.ln()
}

/// `θ·d`, where no distance costs nothing even at θ = ∞.
#[inline]
pub fn energy(theta: f64, distance: f64) -> f64 {
    if distance == 0.0 { 0.0 } else { theta * distance }
}

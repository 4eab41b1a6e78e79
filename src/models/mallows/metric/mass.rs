//! Sums of `e^{−θd}` over rankings, with the sums of `d` and `d²` under the same weights.
//!
//! They reach n! and fall far below the least float. An exponent of their own gives them the range
//! of logarithms, with no call of `exp` for each addition.

use std::ops::{Add, Mul};

use crate::numeric::energy;
use crate::numeric::geometric::Moments;

/// 2²⁵⁶
const UNIT: f64 = f64::from_bits((1023 + 256) << 52);

/// `sums × UNIT^exponent`, where the first sum is 0 or about from `1 / UNIT` to `UNIT`.
#[derive(Clone, Copy, Debug)]
pub struct Mass {
    sums: [f64; 3],
    exponent: i32,
}

impl Mass {
    pub const ZERO: Self = Self { sums: [0.0; 3], exponent: i32::MIN / 4 };
    pub const ONE: Self = Self { sums: [1.0, 0.0, 0.0], exponent: 0 };

    /// One ranking at this distance.
    pub fn at(distance: f64, theta: f64) -> Self {
        let weight = (-energy(theta, distance)).exp();
        Self { sums: [1.0, distance, distance * distance], exponent: 0 } * weight
    }

    /// The share of `whole` that this is.
    pub fn share_of(self, whole: Self) -> f64 {
        if self.sums[0] == 0.0 {
            return 0.0;
        }
        self.sums[0] / whole.sums[0] * UNIT.powi(self.exponent - whole.exponent)
    }

    /// The law of the distance, if each ranking is `offset` farther than the sums say.
    pub fn moments(self, offset: f64, theta: f64) -> Moments {
        let [total, first, second] = self.sums;
        let mean = first / total;
        Moments {
            log_z: total.ln() + f64::from(self.exponent) * UNIT.ln() - energy(theta, offset),
            mean: offset + mean,
            variance: (second / total - mean * mean).max(0.0),
        }
    }

    #[inline(always)]
    fn in_range(self) -> Self {
        if (1.0 / UNIT..=UNIT).contains(&self.sums[0]) { self } else { self.rescaled() }
    }

    #[cold]
    fn rescaled(self) -> Self {
        let (factor, step) = match self.sums[0] {
            total if !total.is_normal() => return Self::ZERO,
            total if total > 1.0 => (1.0 / UNIT, 1),
            _ => (UNIT, -1),
        };
        Self { sums: self.sums.map(|sum| sum * factor), exponent: self.exponent + step }.in_range()
    }
}

/// The rankings of either set.
impl Add for Mass {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (high, low) =
            if self.exponent < other.exponent { (other, self) } else { (self, other) };
        let factor = match high.exponent - low.exponent {
            0 => 1.0,
            1 => 1.0 / UNIT,
            2 => 1.0 / UNIT / UNIT,
            _ => 0.0,
        };
        Self { sums: std::array::from_fn(|i| high.sums[i] + low.sums[i] * factor), ..high }
    }
}

/// So many times as many rankings.
impl Mul<f64> for Mass {
    type Output = Self;
    #[inline(always)]
    fn mul(self, count: f64) -> Self {
        Self { sums: self.sums.map(|sum| sum * count), ..self }.in_range()
    }
}

/// A part of a ranking from each set, whose distances add.
impl Mul for Mass {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.sums, other.sums);
        let sums = [a * x, a * y + b * x, a * z + 2.0 * b * y + c * x];
        Self { sums, exponent: self.exponent + other.exponent }.in_range()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_of_coins_is_binomial_beyond_the_range_of_floats() {
        for (count, theta) in [(1.0, 0.5), (1e30, 2.0), (1e-30, 0.0)] {
            let coin = (Mass::ONE + Mass::at(1.0, theta)) * count;
            let all = (0..1000).fold(Mass::ONE, |product, _| product * coin);
            let (found, p) = (all.moments(3.0, theta), 1.0 / (1.0 + theta.exp()));
            for (ours, known) in [
                (found.log_z, 1000.0 * (count / (1.0 - p)).ln() - 3.0 * theta),
                (found.mean, 1000.0 * p + 3.0),
                (found.variance, 1000.0 * p * (1.0 - p)),
                (all.share_of(all * 1e100 + Mass::ZERO), 1e-100),
            ] {
                assert!((ours / known - 1.0).abs() < 1e-9, "{ours} for {known}");
            }
        }
    }
}

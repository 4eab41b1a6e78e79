//! One stage of a Mallows model: the law `P(r) ∝ e^{−θr}` on `0..choices`, for θ in `[0, ∞]`.

use std::ops::{Add, Mul, Sub};

use rand::RngExt;
use rand_distr::Exp1;

use crate::runtime::random::Generator;

/// The log-normaliser of a distance's law, and its first two derivatives in −θ.
/// All three add over independent stages.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    pub log_z: f64,
    pub mean: f64,
    pub variance: f64,
}

impl Add for Moments {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            log_z: self.log_z + other.log_z,
            mean: self.mean + other.mean,
            variance: self.variance + other.variance,
        }
    }
}

impl Mul<f64> for Moments {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self {
            log_z: self.log_z * factor,
            mean: self.mean * factor,
            variance: self.variance * factor,
        }
    }
}

impl Sub for Moments {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

/// The stages of one θ, with what they share computed once.
///
/// A stage of j choices is `part(θ) − part(jθ)` for the unbounded geometric law (Collas & Irurozki
/// 2021, supplement, Eq. 6). The two terms cancel where jθ is small, so there each is written
/// without its pole at 0, which drops out of the difference.
pub struct Stages {
    theta: f64,
    unbounded: Moments,
    regular: Moments,
}

/// Below this `jθ` the series is exact to rounding, and above it the closed form loses under 2 digits.
const SERIES_LIMIT: f64 = 0.5;

impl Stages {
    pub fn new(theta: f64) -> Self {
        Self { theta, unbounded: unbounded(theta), regular: without_pole(theta) }
    }

    pub fn moments(&self, choices: usize) -> Moments {
        if choices <= 1 {
            return Moments::default();
        }
        let j = choices as f64;
        let x = j * self.theta;
        let (one, all, log_count) = if x < SERIES_LIMIT {
            (self.regular, without_pole(x), j.ln())
        } else {
            (self.unbounded, unbounded(x), 0.0)
        };
        Moments {
            log_z: log_count + one.log_z - all.log_z,
            mean: one.mean - j * all.mean,
            variance: one.variance - j * j * all.variance,
        }
    }
}

/// The geometric law on all of 0, 1, 2, ….
fn unbounded(x: f64) -> Moments {
    if x > 40.0 {
        let tail = (-x).exp();
        return Moments { log_z: tail, mean: tail, variance: tail };
    }
    let mean = 1.0 / x.exp_m1();
    Moments { log_z: mean.ln_1p(), mean, variance: mean * (1.0 + mean) }
}

/// `unbounded(x)` less its poles `−ln x`, `1/x` and `1/x²`, from the Bernoulli series.
fn without_pole(x: f64) -> Moments {
    /// `B₂ᵢ / (2i)!`
    const BERNOULLI: [f64; 8] = [
        1.0 / 12.0,
        -1.0 / 720.0,
        1.0 / 30_240.0,
        -1.0 / 1_209_600.0,
        1.0 / 47_900_160.0,
        -691.0 / 1_307_674_368_000.0,
        1.0 / 74_724_249_600.0,
        -3_617.0 / 10_670_622_842_880_000.0,
    ];
    let mut series = Moments::default();
    for (i, &term) in BERNOULLI.iter().enumerate().rev() {
        let order = 2.0 * (i + 1) as f64;
        series = series * (x * x)
            + Moments { log_z: term / order, mean: term, variance: term * (order - 1.0) };
    }
    Moments {
        log_z: x / 2.0 - x * x * series.log_z,
        mean: x * series.mean - 0.5,
        variance: -series.variance,
    }
}

/// Draws stages of one θ in constant time, with no table.
#[derive(Clone, Copy)]
pub struct Sampler {
    theta: f64,
    scale: f64,
}

impl Sampler {
    pub fn new(theta: f64) -> Self {
        Self { theta, scale: 1.0 / theta.abs() }
    }

    /// An unbounded geometric draw taken modulo `choices` has exactly the truncated law.
    #[inline(always)]
    pub fn draw(&self, choices: u32, rng: &mut Generator) -> u32 {
        if self.theta < 1e-6 {
            return self.draw_nearly_uniform(choices, rng);
        }
        let unbounded = (rng.sample::<f64, _>(Exp1) * self.scale) as u32;
        if unbounded < choices { unbounded } else { unbounded % choices }
    }

    /// Here the unbounded draw would outgrow its precision, so the distribution function is inverted.
    fn draw_nearly_uniform(&self, choices: u32, rng: &mut Generator) -> u32 {
        let x = self.theta * f64::from(choices);
        if x < f64::EPSILON {
            return rng.random_range(0..choices);
        }
        let draw = -(rng.random::<f64>() * (-x).exp_m1()).ln_1p() * self.scale;
        (draw as u32).min(choices - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::energy;
    use crate::numeric::tests::assert_draws_follow;

    fn weights(theta: f64, choices: usize) -> Vec<f64> {
        (0..choices).map(|r| (-energy(theta, r as f64)).exp()).collect()
    }

    #[test]
    fn moments_equal_the_direct_sums_on_both_sides_of_each_switch() {
        for theta in
            [0.0, 1e-300, 1e-9, 4.99e-4, 5.01e-4, 0.249, 0.251, 3.0, 39.9, 40.1, f64::INFINITY]
        {
            for choices in [1, 2, 7, 1000] {
                let weights = weights(theta, choices);
                let others: f64 = weights[1..].iter().sum();
                let expect = |value: &dyn Fn(f64) -> f64| {
                    (0..choices).map(|r| weights[r] * value(r as f64)).sum::<f64>() / (1.0 + others)
                };
                let mean = expect(&|r| r);
                let found = Stages::new(theta).moments(choices);
                for (ours, direct) in [
                    (found.log_z, others.ln_1p()),
                    (found.mean, mean),
                    (found.variance, expect(&|r| (r - mean).powi(2))),
                ] {
                    assert!(
                        (ours - direct).abs() <= 1e-12 * direct,
                        "θ {theta}, {choices}: {found:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn draws_follow_the_truncated_law() {
        for theta in [0.0, 1e-7, 1e-5, 0.3, 2.0, f64::INFINITY] {
            assert_draws_follow(&weights(theta, 5), |rng| Sampler::new(theta).draw(5, rng));
        }
    }

    #[test]
    fn a_tiny_theta_still_tilts_a_long_stage() {
        let sampler = Sampler::new(5e-7);
        assert_draws_follow(&weights(0.5, 4), |rng| sampler.draw(4_000_000, rng) / 1_000_000);
    }
}

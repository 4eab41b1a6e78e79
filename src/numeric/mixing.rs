//! How well chains have mixed: split R-hat and the effective sample size, with Geyer's initial
//! monotone sequence (Gelman et al., Bayesian Data Analysis, 3rd edition, sections 11.4 and 11.5).

use super::centre;
use crate::runtime::error::Result;
use crate::runtime::parallel;

#[derive(Clone, Copy)]
pub struct Convergence {
    /// The effective sample size as a share of the draws, at most 1.
    pub efficiency: f64,
    pub r_hat: f64,
}

pub const PERFECT: Convergence = Convergence { efficiency: 1.0, r_hat: 1.0 };

/// Judges one quantity, from sequences of `length` values laid end to end.
pub fn mixing(mut values: Vec<f64>, length: usize) -> Result<Convergence> {
    if values.iter().all(|&value| value == values[0]) {
        return Ok(PERFECT);
    }
    let means: Vec<f64> = values.chunks_mut(length).map(centre).collect();
    let covariance = |lag: usize| {
        let products = |run: &[f64]| run.iter().zip(&run[lag..]).map(|(a, b)| a * b).sum::<f64>();
        values.chunks(length).map(products).sum::<f64>() / values.len() as f64
    };
    let within = covariance(0) * length as f64 / (length - 1) as f64;
    let pooled = covariance(0) + variance(means);
    let correlation = |lag| if lag == 0 { 1.0 } else { 1.0 - (within - covariance(lag)) / pooled };
    let (mut time, mut last) = (-1.0, f64::INFINITY);
    for lag in (0..length - 1).step_by(2) {
        parallel::check()?;
        last = last.min(correlation(lag) + correlation(lag + 1));
        if last <= 0.0 {
            break;
        }
        time += 2.0 * last;
    }
    Ok(Convergence { efficiency: 1.0 / f64::max(time, 1.0), r_hat: (pooled / within).sqrt() })
}

/// The unbiased variance of two values or more.
pub fn variance(mut values: Vec<f64>) -> f64 {
    centre(&mut values);
    values.iter().map(|value| value * value).sum::<f64>() / (values.len() - 1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    const LENGTH: usize = 20_000;

    /// Four autoregressive sequences of variance 1, whose means are `gap` apart.
    fn judge(correlation: f64, gap: f64) -> Convergence {
        let (mut rng, mut state) = (random::stream(0, 0), 0.0);
        let next = |step: usize| {
            let noise: f64 = rng.sample(StandardNormal);
            state = correlation * state + (1.0 - correlation * correlation).sqrt() * noise;
            state + gap * (step / LENGTH) as f64
        };
        mixing((0..4 * LENGTH).map(next).collect(), LENGTH).unwrap()
    }

    #[test]
    fn efficiency_is_that_of_an_autoregression() {
        for correlation in [0.0, 0.5, 0.9] {
            let (found, known) =
                (judge(correlation, 0.0), (1.0 - correlation) / (1.0 + correlation));
            assert!((found.efficiency / known - 1.0).abs() < 0.1, "{}", found.efficiency);
            assert!((found.r_hat - 1.0).abs() < 0.002, "{}", found.r_hat);
        }
    }

    #[test]
    fn r_hat_squared_is_1_plus_the_variance_of_the_means() {
        assert!((judge(0.0, 0.1).r_hat.powi(2) - 1.0 - 0.01 * 5.0 / 3.0).abs() < 0.002);
    }
}

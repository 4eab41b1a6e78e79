//! A costly normaliser as a smooth function of θ, from its values at nodes that are computed when
//! first needed. The nodes are fixed, so the order of the calls changes no result.

use std::sync::OnceLock;

use crate::numeric::geometric::Moments;
use crate::runtime::error::Result;

/// Node 0 is θ = 0, and the others run from 2⁻³² to 2⁷ with four to a doubling. At the last, only
/// the consensus has any mass in floats.
const NODES: usize = 158;

fn node(index: usize) -> f64 {
    if index == 0 { 0.0 } else { ((index - 1) as f64 / 4.0 - 32.0).exp2() }
}

/// The law of the distance, and the standard error of its `log_z`.
pub type Estimate = (Moments, f64);

pub struct Curve(Vec<OnceLock<Estimate>>);

impl Curve {
    pub fn new() -> Self {
        Self(vec![OnceLock::new(); NODES])
    }

    /// The quintic that has the value and both derivatives of the two nodes around `theta`.
    /// Between exact nodes, the mean distance that it gives is right to about one part in 10⁵.
    pub fn at(&self, theta: f64, compute: &dyn Fn(f64) -> Result<Estimate>) -> Result<Estimate> {
        if theta >= node(NODES - 1) {
            return Ok((Moments::default(), 0.0));
        }
        let value = |index: usize| match self.0[index].get() {
            Some(&known) => Ok(known),
            None => compute(node(index)).map(|found| *self.0[index].get_or_init(|| found)),
        };
        let index = ((4.0 * (theta.log2() + 32.0) + 1.0) as usize).min(NODES - 2);
        let ((a, a_error), (b, b_error)) = (value(index)?, value(index + 1)?);
        let width = node(index + 1) - node(index);
        let (slope, curvature) = (-a.mean * width, a.variance * width * width);
        // What the parabola from the first node leaves of the second's value, slope and curvature.
        let u = b.log_z - a.log_z - slope - curvature / 2.0;
        let (v, w) = (-b.mean * width - slope - curvature, b.variance * width * width - curvature);
        let coefficients = [
            6.0 * u - 3.0 * v + w / 2.0,
            -15.0 * u + 7.0 * v - w,
            10.0 * u - 4.0 * v + w / 2.0,
            curvature / 2.0,
            slope,
            a.log_z,
        ];
        let t = (theta - node(index)) / width;
        let horner = |(p, dp, ddp): (f64, f64, f64), c| (p * t + c, dp * t + p, ddp * t + 2.0 * dp);
        let (log_z, first, second) = coefficients.into_iter().fold((0.0, 0.0, 0.0), horner);
        let (mean, variance) = ((-first / width).max(0.0), (second / width / width).max(0.0));
        Ok((Moments { log_z: log_z.max(0.0), mean, variance }, a_error.max(b_error)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::geometric::Stages;

    #[test]
    fn the_curve_follows_a_known_law_between_its_nodes() {
        let (curve, law) = (Curve::new(), |theta| Stages::new(theta).moments(50));
        for theta in [0.0, 1e-5, 0.013, 0.2, 1.0, 2.7] {
            let (found, known) = (curve.at(theta, &|at| Ok((law(at), 0.0))).unwrap().0, law(theta));
            assert!((found.log_z - known.log_z).abs() < 1e-7, "θ {theta}: {found:?}");
            assert!((found.mean / known.mean - 1.0).abs() < 1e-5, "θ {theta}: {found:?}");
        }
    }
}

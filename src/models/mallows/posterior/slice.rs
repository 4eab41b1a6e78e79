//! Slice sampling of one positive parameter on the scale of its logarithm (Neal 2003).

use rand::RngExt;
use rand_distr::Exp1;

use crate::runtime::error::Result;
use crate::runtime::random::Generator;

/// The most widths that a slice may span.
const MAX_WIDTHS: usize = 16;
/// The logarithm stays where the parameter, and its product with a distance, fit a float.
const LIMIT: f64 = 300.0;

#[derive(Clone)]
pub struct Slice {
    log_value: f64,
    width: f64,
}

impl Slice {
    /// Starts at `value`, or if that is 0 or infinite, at a value that has much the same effect.
    pub fn new(value: f64) -> Self {
        Self { log_value: value.clamp(1e-6, 10.0).ln(), width: 1.0 }
    }

    pub fn value(&self) -> f64 {
        self.log_value.exp()
    }

    /// Moves by stepping out and shrinking. While it `tunes`, the width follows the jumps, so that
    /// a narrow posterior costs no more evaluations than a wide one.
    pub fn step(
        &mut self,
        log_density: &mut dyn FnMut(f64) -> Result<f64>,
        tunes: bool,
        rng: &mut Generator,
    ) -> Result<()> {
        let (start, width) = (self.log_value, self.width);
        let level = log_density(start)? - rng.sample::<f64, _>(Exp1);
        let mut is_inside = |point: f64| Ok(point.abs() < LIMIT && log_density(point)? >= level);
        let mut low = start - width * rng.random::<f64>();
        let mut high = low + width;
        let down = rng.random_range(0..MAX_WIDTHS);
        for (end, step, most) in
            [(&mut low, -width, down), (&mut high, width, MAX_WIDTHS - 1 - down)]
        {
            for _ in 0..most {
                if !is_inside(*end)? {
                    break;
                }
                *end += step;
            }
        }
        // The interval shrinks to the start, which is inside unless the density is not a number.
        for _ in 0..200 {
            let point = low + (high - low) * rng.random::<f64>();
            if is_inside(point)? {
                self.log_value = point;
                break;
            }
            *if point < start { &mut low } else { &mut high } = point;
        }
        if tunes {
            self.width = (0.85 * width + 0.6 * (self.log_value - start).abs()).max(1e-12);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random;

    #[test]
    fn draws_have_the_moments_of_a_wide_gamma_and_of_a_narrow_one() {
        for (shape, rate) in [(2.0, 0.01), (1e6, 1e7)] {
            let (mut slice, mut rng) = (Slice::new(1.0), random::stream(0, 0));
            let mut draw = |tunes| {
                let mut log_density = |log: f64| Ok(shape * log - rate * log.exp());
                slice.step(&mut log_density, tunes, &mut rng).unwrap();
                (slice.value() * rate - shape) / f64::sqrt(shape)
            };
            let standard = Vec::from_iter((0..20_100).map(|step| draw(step < 100)));
            let moment = |k| standard[100..].iter().map(|z| z.powi(k)).sum::<f64>() / 20_000.0;
            assert!(moment(1).abs() < 0.04 && (moment(2) - 1.0).abs() < 0.08);
        }
    }
}

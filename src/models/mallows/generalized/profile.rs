//! The likelihood of a stage as a function of its total count, with its θ at the best value.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::models::mallows::histogram::solve_theta;
use crate::numeric::energy;
use crate::numeric::geometric::Stages;

/// Intervals of the table behind `at_most`.
const KNOTS: usize = 96;

pub struct Profile {
    n: usize,
    /// The weight of the rows that reach each stage.
    weights: Vec<f64>,
    /// For each stage, the bits of `value` at the knots; NaN until first needed.
    table: Vec<AtomicU64>,
    /// A gain below this may be rounding error.
    pub tolerance: f64,
}

impl Profile {
    pub fn new(n: usize, weights: Vec<f64>) -> Self {
        let table = (0..weights.len() * (KNOTS + 1)).map(|_| f64::NAN.to_bits().into()).collect();
        let tolerance = 1e-11 * weights.iter().sum::<f64>() * (n as f64).ln();
        Self { n, weights, table, tolerance }
    }

    /// The maximum-likelihood θ of a stage, and the log-likelihood there. With no rows, both are 0.
    pub fn fit(&self, stage: usize, total: f64) -> (f64, f64) {
        let (choices, weight) = (self.n - stage, self.weights[stage]);
        if weight == 0.0 {
            return (0.0, 0.0);
        }
        let (mean, moments) =
            (total.max(0.0) / weight, |theta| Stages::new(theta).moments(choices));
        let theta = solve_theta(moments, mean, mean.recip().ln_1p());
        (theta, -weight * (energy(theta, mean) + moments(theta).log_z))
    }

    pub fn value(&self, stage: usize, total: f64) -> f64 {
        self.fit(stage, total).1
    }

    /// A close upper bound on `value`, some fifty times quicker. `value` is a maximum of linear
    /// functions of the total, so it is convex, and lies under its chords. The knots crowd near 0,
    /// where it bends most.
    #[inline(always)]
    pub fn at_most(&self, stage: usize, total: f64) -> f64 {
        let uniform = self.weights[stage] * (self.n - stage - 1) as f64 / 2.0;
        if uniform == 0.0 {
            return 0.0;
        }
        let squared = (total / uniform).clamp(0.0, 1.0) * (KNOTS * KNOTS) as f64;
        let knot = (squared.sqrt() as usize).min(KNOTS - 1);
        let at = |knot: usize| {
            let entry = &self.table[stage * (KNOTS + 1) + knot];
            let mut value = f64::from_bits(entry.load(Relaxed));
            if value.is_nan() {
                value = self.value(stage, uniform * (knot as f64 / KNOTS as f64).powi(2));
                entry.store(value.to_bits(), Relaxed);
            }
            value
        };
        let share = (squared - (knot * knot) as f64) / (2 * knot + 1) as f64;
        at(knot) + share * (at(knot + 1) - at(knot))
    }
}

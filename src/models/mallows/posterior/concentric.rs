//! A chain for a concentric mixture, with a uniform prior on the weights.
//!
//! The θs and weights move with the voters' components summed out, on the histogram, so they do not
//! crawl when components overlap. Then each voter's component is drawn. Given those, the consensus
//! has one Mallows model's law, on pair counts in which each voter weighs their own θ.

use rand_distr::{Binomial, Distribution};

use super::kendall::Margins;
use super::slice::Slice;
use super::{Chain, Prior};
use crate::models::mallows::histogram::Histogram;
use crate::models::mallows::{self, Scales, scales};
use crate::numeric::permutation;
use crate::rankings::Rankings;
use crate::rankings::pairs::PairCounts;
use crate::runtime::error::Result;
use crate::runtime::random::{self, Generator};

pub struct Concentric {
    rows: Rankings,
    prior: Prior,
    order: Vec<u32>,
    /// Each component's θ, then its weight before the weights are scaled to sum to 1. Those are
    /// exponential under the prior.
    values: Vec<Slice>,
    rng: Generator,
    work: f64,
}

fn scales_of(values: &[f64]) -> Scales {
    let (thetas, weights) = values.split_at(values.len() / 2);
    let total: f64 = weights.iter().sum();
    Scales { thetas: thetas.to_vec(), weights: weights.iter().map(|w| w / total).collect() }
}

impl Concentric {
    pub fn new(
        rows: &Rankings,
        prior: Prior,
        (order, start): (Vec<u32>, Scales),
        (seed, index): (u64, usize),
    ) -> Result<Self> {
        permutation::places(&order, rows.n_items())?;
        let values = start.thetas.into_iter().chain(start.weights).map(Slice::new).collect();
        let rng = random::stream(seed, index);
        Ok(Self { rows: rows.clone(), prior, order, values, rng, work: 0.0 })
    }

    fn values(&self) -> Vec<f64> {
        self.values.iter().map(Slice::value).collect()
    }

    fn step_scales(&mut self, tunes: bool) -> Result<()> {
        let (histogram, mut values) = (Histogram::of(&self.rows, &self.order)?, self.values());
        for (index, slice) in self.values.iter_mut().enumerate() {
            let prior = if index < values.len() / 2 { self.prior } else { Prior::new(1.0, 1.0)? };
            let mut log_density = |log_value: f64| {
                values[index] = log_value.exp();
                self.work += 25.0 * ((histogram.cells.len() + 30) * values.len()) as f64;
                let fit = scales::fit(&histogram, &scales_of(&values), 0)?;
                Ok(prior.log_density(log_value) + fit.log_likelihood)
            };
            slice.step(&mut log_density, tunes, &mut self.rng)?;
            values[index] = slice.value();
        }
        Ok(())
    }

    /// Deals a row's voters to the components, and returns the sum of their θs. A fraction of a
    /// voter goes to one component, as a whole one would.
    fn deal(&mut self, weight: f64, chances: &[f64], thetas: &[f64]) -> f64 {
        let mut sum = 0.0;
        let (mut left, mut chance_left) = (weight.floor(), 1.0);
        if left == 1.0 {
            (sum, left) = (thetas[mallows::pick(chances, &mut self.rng)], 0.0);
        }
        for (chance, theta) in chances.iter().zip(thetas).take(chances.len() - 1) {
            let share = (chance / chance_left).clamp(0.0, 1.0);
            let dealt = match Binomial::new(left as u64, share) {
                Ok(law) if left < 1e15 => law.sample(&mut self.rng) as f64,
                Ok(_) => left * share,
                Err(_) => 0.0,
            };
            (sum, left, chance_left) = (sum + dealt * theta, left - dealt, chance_left - chance);
        }
        if weight.fract() > 0.0 {
            sum += weight.fract() * thetas[mallows::pick(chances, &mut self.rng)];
        }
        sum + left * thetas[thetas.len() - 1]
    }
}

impl Chain for Concentric {
    fn step(&mut self, warmed: f64) -> Result<()> {
        let scales = scales_of(&self.values());
        let chances = mallows::posteriors(&self.rows, &self.order, &scales)?;
        let weights = (chances.chunks(scales.len()).enumerate())
            .map(|(row, chances)| self.deal(self.rows.weight(row), chances, &scales.thetas))
            .collect();
        let pairs = PairCounts::of(&self.rows.with_weights(Some(weights))?)?;
        Margins::of(&pairs)?.sweep(&mut self.order, 1.0, &mut self.rng)?;
        let (n, longest) = (self.order.len() as f64, self.rows.length_range().1 as f64);
        self.work += 10.0 * n * n + self.rows.len() as f64 * (100.0 + longest * longest / 2.0);
        self.step_scales(warmed < 1.0)
    }

    fn consensus(&self) -> &[u32] {
        &self.order
    }

    /// The θs in descending order, then their weights.
    fn parameters(&self) -> Vec<f64> {
        let Scales { thetas, weights } = scales::descending(scales_of(&self.values()));
        [thetas, weights].concat()
    }

    fn work(&self) -> f64 {
        self.work
    }
}

//! The likelihood under Kendall's distance. It needs only the pair counts and the weight of each
//! shape of list, so a sweep takes O(n²) steps, whatever the number of voters.

use std::sync::Arc;

use super::{Target, reinsert_each};
use crate::models::mallows::histogram::Histogram;
use crate::numeric::permutation;
use crate::rankings::pairs::PairCounts;
use crate::runtime::error::{Result, require};
use crate::runtime::random::Generator;
use crate::runtime::{memory, parallel};

/// `N[i][j] − N[j][i]`, row-major.
pub struct Margins(Vec<f64>);

impl Margins {
    pub fn of(pairs: &PairCounts) -> Result<Self> {
        let n = pairs.n_items();
        let mut margins = memory::zeros(n, n, "the posterior's table of pairs")?;
        parallel::fill(&mut margins, n * parallel::rows_per_task(n), |start, block| {
            for (i, row) in (start / n..).zip(block.chunks_mut(n)) {
                row.iter_mut().enumerate().for_each(|(j, margin)| *margin = pairs.margin(i, j));
            }
            Ok(())
        })?;
        Ok(Self(margins))
    }

    /// A Gibbs sweep of the law proportional to `e^{−θD}`.
    pub fn sweep(&self, order: &mut [u32], theta: f64, rng: &mut Generator) -> Result<()> {
        let n = order.len();
        reinsert_each(order, rng, |item, other, _| {
            theta * self.0[item as usize * n + other as usize]
        })
    }
}

struct Summary {
    pairs: PairCounts,
    margins: Margins,
    histogram: Histogram,
    shape_weights: Vec<f64>,
}

#[derive(Clone)]
pub struct Kendall {
    data: Arc<Summary>,
    work: f64,
}

impl Kendall {
    /// Only the shapes of `histogram` are used, so it may be about any consensus.
    pub fn new(pairs: &PairCounts, histogram: &Histogram) -> Result<Self> {
        require!(pairs.n_items() == histogram.n_items, "the summaries are of different data");
        let mut shape_weights = vec![0.0; histogram.shapes.len()];
        histogram.cells.iter().for_each(|cell| shape_weights[cell.shape] += cell.weight);
        let (margins, pairs, histogram) = (Margins::of(pairs)?, pairs.clone(), histogram.clone());
        Ok(Self { data: Arc::new(Summary { pairs, margins, histogram, shape_weights }), work: 0.0 })
    }
}

impl Target for Kendall {
    fn sweep(
        &mut self,
        order: &mut [u32],
        theta: f64,
        beta: f64,
        rng: &mut Generator,
    ) -> Result<()> {
        self.work += 8.0 * (order.len() as f64 + 10.0).powi(2);
        self.data.margins.sweep(order, theta * beta, rng)
    }

    fn distance(&mut self, order: &[u32]) -> Result<f64> {
        self.data.pairs.cost(&permutation::places(order, order.len())?)
    }

    fn log_normaliser(&mut self, _: &[u32], theta: f64) -> Result<f64> {
        let laws = self.data.histogram.moments(theta);
        Ok(laws.iter().zip(&self.data.shape_weights).map(|(law, weight)| weight * law.log_z).sum())
    }

    fn weight(&self) -> f64 {
        self.data.shape_weights.iter().sum()
    }

    fn work(&self) -> f64 {
        self.work
    }

    fn copy(&self) -> Box<dyn Target> {
        Box::new(self.clone())
    }
}

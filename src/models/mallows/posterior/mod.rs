//! The posterior of a Mallows model: a uniform prior on the consensus, and a Gamma prior on θ.
//!
//! A chain alternates a sweep over the consensus with a slice step for θ. Each has its own random
//! stream and keeps its state between calls, so neither threads nor batches change a draw.

pub mod concentric;
pub mod kendall;
pub mod single;
mod slice;
mod tempering;

use std::ops::Range;

use crate::numeric::gibbs::draw_place;
use crate::runtime::error::{Result, require};
use crate::runtime::random::Generator;
use crate::runtime::{memory, parallel};

/// The likelihood under one distance: `ln L = −θ · distance − log_normaliser`.
pub trait Target: Send + Sync {
    /// Moves the consensus, in a way that keeps the law proportional to `L^beta` at this θ.
    fn sweep(
        &mut self,
        order: &mut [u32],
        theta: f64,
        beta: f64,
        rng: &mut Generator,
    ) -> Result<()>;
    fn distance(&mut self, order: &[u32]) -> Result<f64>;
    fn log_normaliser(&mut self, order: &[u32], theta: f64) -> Result<f64>;
    /// The number of voters.
    fn weight(&self) -> f64;
    /// About how many steps the calls so far have taken.
    fn work(&self) -> f64;
    fn copy(&self) -> Box<dyn Target>;

    fn log_likelihood(&mut self, order: &[u32], theta: f64) -> Result<f64> {
        Ok(-theta * self.distance(order)? - self.log_normaliser(order, theta)?)
    }
}

pub trait Chain: Send + Sync {
    /// One iteration. `warmed` is the share of the warm-up that is done; at 1, tuning has ended.
    fn step(&mut self, warmed: f64) -> Result<()>;
    fn consensus(&self) -> &[u32];
    fn parameters(&self) -> Vec<f64>;
    /// About how many steps the iterations so far have taken.
    fn work(&self) -> f64;
}

/// θ ~ Gamma(shape, rate).
#[derive(Clone, Copy)]
pub struct Prior {
    shape: f64,
    rate: f64,
}

impl Prior {
    pub fn new(shape: f64, rate: f64) -> Result<Self> {
        require!(shape > 0.0 && rate > 0.0 && (shape + rate).is_finite(), "the prior is improper");
        Ok(Self { shape, rate })
    }

    /// The log-density of ln θ, up to a constant.
    fn log_density(self, log_theta: f64) -> f64 {
        self.shape * log_theta - self.rate * log_theta.exp()
    }
}

/// The power of the likelihood when annealing is this far along: from that of a tenth of one voter,
/// under which any ordering is within reach, up to 1.
pub fn anneal(progress: f64, voters: f64) -> f64 {
    (10.0 * voters.max(1.0)).powf(progress.min(1.0) - 1.0)
}

/// Gibbs sampling: takes out each item in turn, and draws its place given the order of the others.
/// `loss(item, other, place)` is the fall in log-probability when it leaves `place` to pass `other`.
#[inline(always)]
pub fn reinsert_each(
    order: &mut [u32],
    rng: &mut Generator,
    loss: impl Fn(u32, u32, usize) -> f64,
) -> Result<()> {
    let mut sums = vec![0.0; order.len()];
    for item in 0..order.len() as u32 {
        parallel::check_every(256, item as usize)?;
        let from = order.iter().position(|&other| other == item).expect("the order is complete");
        order.copy_within(..from, 1);
        let losses = order[1..].iter().enumerate().map(|(place, &other)| loss(item, other, place));
        let to = draw_place(losses, &mut sums, rng);
        order.copy_within(1..=to, 0);
        order[to] = item;
    }
    Ok(())
}

/// Chains that run side by side.
pub struct Chains(Vec<Box<dyn Chain>>);

impl Chains {
    pub fn new(chains: Vec<Box<dyn Chain>>) -> Result<Self> {
        require!(!chains.is_empty(), "MCMC needs a chain");
        Ok(Self(chains))
    }

    /// Runs these iterations of a warm-up of `total`.
    pub fn warm_up(&mut self, iterations: Range<usize>, total: usize) -> Result<()> {
        parallel::map(self.0.iter_mut(), |chain| {
            iterations.clone().try_for_each(|done| {
                parallel::check()?;
                chain.step(done as f64 / total as f64)
            })
        })
        .map(drop)
    }

    /// Takes `count` draws from each chain, `thin` iterations apart. Returns each item's place, and
    /// the parameters: by chain, then draw.
    pub fn draw(&mut self, count: usize, thin: usize) -> Result<(Vec<u32>, Vec<f64>)> {
        let n = self.0[0].consensus().len();
        require!(count > 0 && n > 0, "a batch needs a draw and an item");
        let mut places = memory::zeros(self.0.len() * count, n, "the posterior's draws")?;
        let tasks = self.0.iter_mut().zip(places.chunks_mut(count * n));
        let parameters = parallel::map(tasks, |(chain, places)| {
            let mut parameters = Vec::new();
            for places in places.chunks_mut(n) {
                (0..thin).try_for_each(|_| parallel::check().and_then(|()| chain.step(1.0)))?;
                (0..).zip(chain.consensus()).for_each(|(at, &item)| places[item as usize] = at);
                parameters.extend(chain.parameters());
            }
            Ok(parameters)
        })?;
        Ok((places, parameters.concat()))
    }

    pub fn work(&self) -> f64 {
        self.0.iter().map(|chain| chain.work()).sum()
    }
}

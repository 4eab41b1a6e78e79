//! A chain for one Mallows model.

use rand::seq::SliceRandom;

use super::slice::Slice;
use super::tempering::Ladder;
use super::{Chain, Prior, Target, anneal};
use crate::numeric::permutation;
use crate::runtime::error::Result;
use crate::runtime::random::{self, Generator};

pub struct Single {
    target: Box<dyn Target>,
    prior: Prior,
    order: Vec<u32>,
    theta: Slice,
    ladder: Option<Ladder>,
    anneals: bool,
    rng: Generator,
}

impl Single {
    /// Chain 0 starts at the likeliest consensus, so that the others disagree with it if they miss
    /// that mode. They start at random. Each draws its first θ given the likeliest consensus.
    pub fn new(
        target: Box<dyn Target>,
        prior: Prior,
        (best, theta): (&[u32], f64),
        is_tempered: bool,
        (seed, index): (u64, usize),
    ) -> Result<Self> {
        permutation::places(best, best.len())?;
        let (order, rng) = (best.to_vec(), random::stream(seed, index));
        let (voters, theta, anneals) = (target.weight(), Slice::new(theta), index > 0);
        let mut chain = Self { target, prior, order, theta, ladder: None, anneals, rng };
        (0..5).try_for_each(|_| chain.step_theta(true))?;
        if is_tempered {
            chain.ladder = Some(Ladder::new(best, chain.theta.value(), voters, &mut chain.rng));
        }
        if anneals {
            chain.order.shuffle(&mut chain.rng);
        }
        Ok(chain)
    }

    fn step_theta(&mut self, tunes: bool) -> Result<()> {
        let Self { target, prior, order, .. } = self;
        let distance = target.distance(order)?;
        let mut log_density = |log_theta: f64| {
            let theta = log_theta.exp();
            Ok(prior.log_density(log_theta)
                - theta * distance
                - target.log_normaliser(order, theta)?)
        };
        self.theta.step(&mut log_density, tunes, &mut self.rng)
    }
}

impl Chain for Single {
    /// The first half of the warm-up anneals the consensus with θ held. A random ordering would
    /// pull θ to 0, where the chain could stay.
    fn step(&mut self, warmed: f64) -> Result<()> {
        let (target, theta) = (&mut *self.target, self.theta.value());
        let beta = if self.anneals { anneal(2.0 * warmed, target.weight()) } else { 1.0 };
        target.sweep(&mut self.order, theta, beta, &mut self.rng)?;
        if let Some(ladder) = &mut self.ladder {
            ladder.step(target, warmed < 0.9, &mut self.rng)?;
            if beta == 1.0 {
                ladder.exchange(target, &mut self.order, theta, &mut self.rng)?;
            }
        }
        if warmed < 0.6 { Ok(()) } else { self.step_theta(warmed < 1.0) }
    }

    fn consensus(&self) -> &[u32] {
        &self.order
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.theta.value()]
    }

    fn work(&self) -> f64 {
        self.target.work()
    }
}

//! Parallel tempering of the consensus, for likelihoods with separate modes.
//!
//! The rungs hold θ fixed and raise the likelihood to powers from 1 down to 0. Were θ free, a hot
//! rung would settle near θ = 0, and never find a mode. Even and odd neighbours take turns to swap,
//! and the powers are tuned until all refuse equally often (Syed, Bouchard-Côté, Deligiannidis &
//! Doucet 2022).

use rand::RngExt;
use rand::seq::SliceRandom;

use super::{Target, anneal};
use crate::runtime::error::Result;
use crate::runtime::random::Generator;

const FIRST_RUNGS: usize = 12;
const MAX_RUNGS: usize = 32;

#[derive(Clone)]
struct Rung {
    beta: f64,
    order: Vec<u32>,
    log_likelihood: f64,
    /// The sum of the chances of refusing a swap with the next rung.
    refusals: f64,
}

pub struct Ladder {
    theta: f64,
    rungs: Vec<Rung>,
    /// Steps since the powers were tuned, and the number at which to tune them again.
    steps: usize,
    round: usize,
}

/// Metropolis' chance for a move that multiplies the probability by `e^gain`.
fn chance(gain: f64) -> f64 {
    gain.min(0.0).exp()
}

impl Ladder {
    /// The coldest rung starts at `best`, and the others at random.
    pub fn new(best: &[u32], theta: f64, voters: f64, rng: &mut Generator) -> Self {
        let rung = |index: usize| {
            let (mut order, heat) = (best.to_vec(), index as f64 / (FIRST_RUNGS - 2) as f64);
            if index > 0 {
                order.shuffle(rng);
            }
            let beta = if heat > 1.0 { 0.0 } else { anneal(1.0 - heat, voters) };
            Rung { beta, order, log_likelihood: 0.0, refusals: 0.0 }
        };
        Self { theta, rungs: (0..FIRST_RUNGS).map(rung).collect(), steps: 0, round: 16 }
    }

    pub fn step(
        &mut self,
        target: &mut dyn Target,
        tunes: bool,
        rng: &mut Generator,
    ) -> Result<()> {
        for rung in &mut self.rungs {
            target.sweep(&mut rung.order, self.theta, rung.beta, rng)?;
            rung.log_likelihood = target.log_likelihood(&rung.order, self.theta)?;
        }
        for index in 1..self.rungs.len() {
            let [cold, hot] = &mut self.rungs[index - 1..=index] else { unreachable!() };
            let chance =
                chance((cold.beta - hot.beta) * (hot.log_likelihood - cold.log_likelihood));
            cold.refusals += 1.0 - chance;
            if (index + self.steps).is_multiple_of(2) && rng.random::<f64>() < chance {
                std::mem::swap(&mut cold.order, &mut hot.order);
                std::mem::swap(&mut cold.log_likelihood, &mut hot.log_likelihood);
            }
        }
        self.steps += 1;
        if tunes && self.steps == self.round {
            self.tune();
        }
        Ok(())
    }

    /// Spaces the rungs evenly in their summed rates of refusal, about a half apart.
    fn tune(&mut self) {
        let links = &self.rungs[..self.rungs.len() - 1];
        let rates: Vec<f64> = links.iter().map(|r| r.refusals / self.steps as f64 + 1e-3).collect();
        let barrier: f64 = rates.iter().sum();
        let count = ((2.0 * barrier).ceil() as usize + 1).clamp(2, MAX_RUNGS);
        let rung = |index: usize| {
            let (mut link, mut rest) = (0, barrier * index as f64 / (count - 1) as f64);
            while link + 1 < rates.len() && rest > rates[link] {
                (link, rest) = (link + 1, rest - rates[link]);
            }
            let (cold, hot, share) = (&self.rungs[link], &self.rungs[link + 1], rest / rates[link]);
            let beta =
                if index + 1 == count { 0.0 } else { cold.beta + share * (hot.beta - cold.beta) };
            Rung { beta, refusals: 0.0, ..if share < 0.5 { cold } else { hot }.clone() }
        };
        self.rungs = (0..count).map(rung).collect();
        (self.steps, self.round) = (0, 2 * self.round);
    }

    /// Offers to swap `order`, whose law is the likelihood at `theta`, with a rung's: the coldest,
    /// or any, since a low `theta` is more like a hot rung.
    pub fn exchange(
        &mut self,
        target: &mut dyn Target,
        order: &mut Vec<u32>,
        theta: f64,
        rng: &mut Generator,
    ) -> Result<()> {
        let index = if rng.random() { 0 } else { rng.random_range(0..self.rungs.len()) };
        let rung = &mut self.rungs[index];
        let mut gain_at = |theta| -> Result<f64> {
            Ok(target.log_likelihood(&rung.order, theta)? - target.log_likelihood(order, theta)?)
        };
        let gain = gain_at(theta)? - rung.beta * gain_at(self.theta)?;
        if rng.random::<f64>() < chance(gain) {
            std::mem::swap(order, &mut rung.order);
        }
        Ok(())
    }
}

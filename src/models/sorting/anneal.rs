//! Log-masses by annealed importance sampling (Neal 2001, doi:10.1023/A:1008923215028).
//!
//! A particle starts as a uniformly random completion. The factor on its score rises from 0 to 1,
//! a little before each insertion, and its log-weight gathers each rise times the score. The mean
//! weight is unbiased for the mass over the number of completions.

use rand::Rng;

use super::chain::{Chain, Moves};
use super::enumerate::{Rest, Scratch};
use super::{Distribution, balanced_tasks};
use crate::numeric::mixing::variance;
use crate::numeric::normalise_logs;
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::{parallel, random};

/// Summing over the completions of this many items is quicker than estimating the sum.
const ENUMERATED_ITEMS: usize = 8;
const MIN_PARTICLES: usize = 16;
const PILOT_SWEEPS: usize = 8;
/// These bound the work on laws with enormous scores, whose rounding errors look like spread.
const MAX_KNOTS: usize = 500;
const MAX_LEVELS: usize = 64;

#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

/// The log-mass of each list, which depends on that list and `seed` alone.
///
/// The empty list gets about `sweeps` sweeps, and the possible lists of each length share as many.
pub fn log_masses(
    law: &Distribution,
    data: &Rankings,
    sweeps: f64,
    seed: u64,
) -> Result<Vec<Estimate>> {
    law.check(data)?;
    let cost = |row| (law.n * (law.n - data.row(row).items.len() + 1).pow(4)) as f64;
    let parts = parallel::map(balanced_tasks(data.len(), cost), |rows| {
        let (mut ordering, mut scratch) = (Vec::new(), Scratch::new());
        let estimate_row = |row| {
            parallel::check()?;
            let list = data.row(row).items;
            law.complete(list, &mut ordering);
            let value = match law.n - list.len() {
                0 | 1 => law.score(&ordering),
                left if left <= ENUMERATED_ITEMS && !list.is_empty() => {
                    let rest = Rest::new(law, &ordering, list.len());
                    rest.log_mass(&rest.tally(&mut scratch)?)
                }
                _ => return anneal(law, list, sweeps, seed),
            };
            Ok(Estimate { value, error: 0.0 })
        };
        rows.map(estimate_row).collect::<Result<Vec<_>>>()
    })?;
    Ok(parts.concat())
}

fn anneal(law: &Distribution, list: &[u32], sweeps: f64, seed: u64) -> Result<Estimate> {
    let seed = list.iter().fold(seed, |seed, &item| random::stream(seed, item as usize).next_u64());
    // Streams 0 to n − 1 have named the longer lists.
    let chain = |index: usize| Chain::new(law, random::stream(seed, law.n + index));
    let sweeps = (0..list.len()).fold(sweeps, |sweeps, place| sweeps / (law.n - place) as f64);
    let knots = knots(law, chain(0), list)?;
    // A log-weight's variance is about knots / (2 levels). Spare sweeps go to levels before particles,
    // since nearly normal weights make the standard error trustworthy.
    let spare = sweeps / (128 * knots.len()) as f64;
    let levels = (knots.len() / 2 + 1).max(spare as usize).min(MAX_LEVELS);
    let particles = MIN_PARTICLES.max(sweeps as usize / (levels * knots.len()));
    let group = parallel::rows_per_task(levels * knots.len() * law.n * law.n).max(2);
    let groups = parallel::blocks(particles, group, |particles| {
        let mut chain = chain(1 + particles.start);
        particles.map(|_| log_weight(&mut chain, list, &knots, levels)).collect::<Result<Vec<_>>>()
    })?;
    let mut weights = groups.concat();
    let log_mean = normalise_logs(&mut weights) - (particles as f64).ln();
    let relative_variance = variance(weights) * particles as f64;
    let log_completions: f64 = (2..=law.n - list.len()).map(|i| (i as f64).ln()).sum();
    // The log of an unbiased estimate is low by half its variance, which would add up over lists.
    let value = log_completions + log_mean + relative_variance / 2.0;
    Ok(Estimate { value, error: relative_variance.sqrt() })
}

/// Factors that rise to 1, each about one over the score's standard deviation above the last.
fn knots(law: &Distribution, mut chain: Chain, list: &[u32]) -> Result<Vec<f64>> {
    let largest = law.scores.iter().fold(f64::MIN_POSITIVE, |high, score| high.max(score.abs()));
    let mut knots = Vec::new();
    chain.start(list);
    chain.beta = 0.0;
    while chain.beta < 1.0 {
        require!(
            knots.len() < MAX_KNOTS,
            "with scores as large as {largest:.1e}, the model's probabilities cannot be \
             estimated by annealing; use smaller parameters"
        );
        let sweep = |_| chain.sweep(Moves::Insertion).map(|()| chain.score());
        let spread = variance((0..PILOT_SWEEPS).map(sweep).collect::<Result<_>>()?).sqrt();
        // A short pilot can see too little spread or too much, so the rise is bounded both ways.
        let rise = (1.0 / spread).clamp(chain.beta / 64.0, chain.beta + 0.5 / largest);
        chain.beta = (chain.beta + rise).min(1.0);
        knots.push(chain.beta);
    }
    Ok(knots)
}

fn log_weight(chain: &mut Chain, list: &[u32], knots: &[f64], levels: usize) -> Result<f64> {
    chain.start(list);
    chain.beta = 0.0;
    let mut total = 0.0;
    for &knot in knots {
        let rise = (knot - chain.beta) / levels as f64;
        for _ in 0..levels {
            total += chain.heat(rise)?;
        }
    }
    Ok(total)
}

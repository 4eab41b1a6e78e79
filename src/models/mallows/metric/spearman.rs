//! Spearman's distance: a permanent of `e^{−θ(a − b)²}`, for which no quick method is known.
//!
//! A few items are summed exactly, by a recursion over subsets. For more, the normaliser is
//! estimated by importance sampling, and rankings are drawn by MCMC.

use rand::RngExt;

use super::Draw;
use super::mass::Mass;
use crate::numeric::bits::Bits;
use crate::numeric::geometric::Moments;
use crate::numeric::{energy, normalise_logs};
use crate::runtime::error::{Result, require};
use crate::runtime::parallel;
use crate::runtime::random::{self, Generator};

/// The recursion takes 2ⁿ n steps.
pub const EXACT_ITEMS: usize = 20;
/// Beyond this, the importance weights are too uneven.
pub const MAX_ITEMS: usize = 100;
const SAMPLES: usize = 1 << 14;

/// `e^{−θd}` below e to the minus this is lost in floats, even if 20! rankings have it.
const NEGLIGIBLE: f64 = 90.0;

/// For each subset of the items at the ascending places `rest`, the mass of the ways in which it
/// fills the first slots.
///
/// Summing by parts, the distance exceeds that of the sorted completion by twice the sum, over
/// slots, of how far the places used so far exceed the least possible. That depends on the subset.
fn subsets(rest: &[u32], theta: f64) -> Result<Vec<Mass>> {
    require!(rest.len() <= EXACT_ITEMS, "a list leaves out too many items for Spearman's distance");
    let mut least = vec![0];
    rest.iter().for_each(|place| least.push(least[least.len() - 1] + place));
    let (mut masses, mut sums) = (vec![Mass::ONE], vec![0]);
    masses.reserve_exact(1 << rest.len());
    for subset in 1..1_usize << rest.len() {
        parallel::check_every(1 << 16, subset)?;
        sums.push(sums[subset & (subset - 1)] + rest[subset.trailing_zeros() as usize]);
        let excess = 2.0 * f64::from(sums[subset] - least[subset.count_ones() as usize]);
        masses.push(if energy(theta, excess) > NEGLIGIBLE {
            Mass::ZERO
        } else {
            sum_of_parents(&masses, subset) * Mass::at(excess, theta)
        });
    }
    Ok(masses)
}

#[inline(always)]
fn sum_of_parents(masses: &[Mass], subset: usize) -> Mass {
    subset.members().fold(Mass::ZERO, |sum, last| sum + masses[subset ^ 1 << last])
}

/// Sums over the ways to put the items at the ascending places `rest` in the last slots of `n`.
pub fn completions(rest: &[u32], n: usize, theta: f64) -> Result<Moments> {
    let slots = (n - rest.len()) as u32..;
    let least: f64 = slots.zip(rest).map(|(slot, &place)| f64::from(slot - place).powi(2)).sum();
    Ok(subsets(rest, theta)?[(1 << rest.len()) - 1].moments(least, theta))
}

/// Fills the slots from the last, by the recursion's own terms: O(n²) a ranking.
pub fn exact_sampler(n: usize, theta: f64) -> Result<Draw> {
    let masses = subsets(&(0..n as u32).collect::<Vec<_>>(), theta)?;
    Ok(Box::new(move |_, rng, places| {
        let mut subset = masses.len() - 1;
        for place in places.iter_mut().rev() {
            let (all, mut point) = (sum_of_parents(&masses, subset), rng.random::<f64>());
            let is_passed = |&last: &usize| {
                point -= masses[subset ^ 1 << last].share_of(all);
                point < 0.0
            };
            *place = subset.members().find(is_passed).map_or(subset.ilog2(), |last| last as u32);
            subset ^= 1 << *place;
        }
    }))
}

/// A law near Spearman's that fills the slots in turn.
///
/// Sinkhorn's scaling of `e^{−θ(a − b)²}` is close to the chance that each item takes each slot. A
/// slot draws an unused item by its odds of taking this slot against a later one (Chen, Diaconis,
/// Holmes & Liu 2005).
struct Proposal {
    n: usize,
    /// By slot, then item.
    odds: Vec<f64>,
}

impl Proposal {
    fn new(n: usize, theta: f64) -> Self {
        let kernel = |slot: usize, item: usize| -theta.min(1e3) * slot.abs_diff(item).pow(2) as f64;
        let log_sum = |scales: &[f64], from: usize, item: usize| {
            let terms = (from..n).map(|slot| scales[slot] + kernel(slot, item));
            normalise_logs(&mut terms.collect::<Vec<_>>())
        };
        let mut scales = vec![0.0; n];
        for _ in 0..30 {
            scales = (0..n).map(|i| (scales[i] - log_sum(&scales, 0, i)) / 2.0).collect();
        }
        let odds = |at: usize| {
            let (slot, item) = (at / n, at % n);
            (kernel(slot, item) - log_sum(&scales, slot + 1, item)).clamp(-600.0, 600.0).exp()
        };
        Self { n, odds: (0..n * n).map(odds).collect() }
    }

    /// Returns the log of the draw's chance.
    fn draw(&self, rng: &mut Generator, places: &mut [u32]) -> f64 {
        (0..).zip(places.iter_mut()).for_each(|(at, place)| *place = at);
        let mut log_chance = 0.0;
        for (slot, odds) in self.odds.chunks(self.n).enumerate() {
            let total: f64 = places[slot..].iter().map(|&item| odds[item as usize]).sum();
            let mut point = rng.random::<f64>() * total;
            let is_passed = |&item: &u32| {
                point -= odds[item as usize];
                point < 0.0
            };
            let chosen = slot + places[slot..].iter().position(is_passed).unwrap_or(0);
            places.swap(slot, chosen);
            log_chance += (odds[places[slot] as usize] / total).ln();
        }
        log_chance
    }
}

/// The law of the distance by importance sampling, and the standard error of its `log_z`.
pub fn estimate(n: usize, theta: f64) -> Result<(Moments, f64)> {
    let proposal = Proposal::new(n, theta);
    let blocks = parallel::blocks(SAMPLES, 1024, |samples| {
        let (mut rng, mut places) = (random::stream(0, samples.start), vec![0; n]);
        let sample = |_| {
            let log_chance = proposal.draw(&mut rng, &mut places);
            let distance = super::Metric::Spearman.distance(&mut places) as f64;
            (distance, -energy(theta, distance) - log_chance)
        };
        Ok(samples.map(sample).collect::<Vec<_>>())
    })?;
    let (distances, mut shares): (Vec<f64>, Vec<f64>) = blocks.into_iter().flatten().unzip();
    let log_z = normalise_logs(&mut shares) - (SAMPLES as f64).ln();
    let pairs = || distances.iter().zip(&shares);
    let mean: f64 = pairs().map(|(distance, share)| share * distance).sum();
    let variance = pairs().map(|(distance, share)| share * (distance - mean).powi(2)).sum();
    let squares: f64 = shares.iter().map(|share| (share - 1.0 / SAMPLES as f64).powi(2)).sum();
    Ok((Moments { log_z, mean, variance }, squares.sqrt()))
}

/// A chain for each ranking: a draw from the proposal, then Metropolis swaps of nearby slots.
pub fn chain_sampler(n: usize, theta: f64) -> Draw {
    let proposal = Proposal::new(n, theta);
    let reach = ((2.0 / theta.sqrt()) as usize).clamp(1, n - 1);
    Box::new(move |_, rng, places| {
        proposal.draw(rng, places);
        for _ in 0..40 * n {
            let (a, gap) = (rng.random_range(0..n), rng.random_range(1..=reach));
            if let Some(&other) = places.get(a + gap) {
                let change = 2.0 * gap as f64 * (f64::from(other) - f64::from(places[a]));
                if super::accepts(-energy(theta, change), rng) {
                    places.swap(a, a + gap);
                }
            }
        }
    })
}

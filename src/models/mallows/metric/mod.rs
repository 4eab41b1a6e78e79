//! Mallows models under the distances other than Kendall's: `P(ranking) = e^{−θd} / Z(θ)`.
//!
//! A distance supplies two things: the sum of `e^{−θd}` over the completions of a top-k list, which
//! for the empty list is Z, and a sampler.

mod cayley;
mod curve;
mod footrule;
mod hamming;
pub mod likelihood;
mod mass;
pub mod search;
mod spearman;
mod ulam;

use curve::{Curve, Estimate};
use rand::RngExt;
use rustc_hash::FxHashMap;

use super::histogram::solve_theta;
use crate::distance::metric::{self, Gauge, Metric};
use crate::numeric::geometric::Moments;
use crate::numeric::{energy, permutation};
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Error, Result, require};
use crate::runtime::random::{self, Generator};
use crate::runtime::{memory, parallel};

/// Writes the consensus places of the items of the row with this index.
type Draw = Box<dyn Fn(usize, &mut Generator, &mut [u32]) + Sync>;

/// Barker's rule for a move that multiplies the probability by `e^gain`. Unlike Metropolis', it may
/// refuse a move that changes nothing, so a fixed round of moves cannot cycle.
#[inline(always)]
pub fn accepts(gain: f64, rng: &mut Generator) -> bool {
    gain > -37.0 && rng.random::<f64>() * (1.0 + (-gain).exp()) < 1.0
}

/// The laws of one distance on `n` items, for every θ.
pub struct Distribution {
    pub metric: Metric,
    pub n: usize,
    /// For Ulam, the number of rankings at each distance.
    counts: Vec<f64>,
    curve: Curve,
}

impl Distribution {
    pub fn new(metric: Metric, n: usize) -> Result<Self> {
        let most = match metric {
            Metric::Spearman => spearman::MAX_ITEMS,
            Metric::Ulam => ulam::MAX_ITEMS,
            _ => usize::MAX,
        };
        require!((1..=most).contains(&n), "{metric:?}'s law takes 1 to {most} items, not {n}");
        let counts = if metric == Metric::Ulam { ulam::counts(n)? } else { Vec::new() };
        Ok(Self { metric, n, counts, curve: Curve::new() })
    }

    /// Whether the normaliser and the sampler are exact.
    pub fn is_exact(&self) -> bool {
        self.metric != Metric::Spearman || self.n <= spearman::EXACT_ITEMS
    }

    /// The law of what the unlisted items add to the distance, given the places of the listed ones.
    fn completions(&self, listed: impl Iterator<Item = u32>, theta: f64) -> Result<Moments> {
        let mut rest: Vec<u32> = (0..self.n as u32).collect();
        listed.for_each(|place| rest[place as usize] = u32::MAX);
        rest.retain(|&place| place != u32::MAX);
        match self.metric {
            Metric::Footrule => footrule::completions(&rest, self.n, theta),
            Metric::Spearman => spearman::completions(&rest, self.n, theta),
            Metric::Cayley => Ok(cayley::completions(rest.len(), theta)),
            Metric::Hamming => Ok(hamming::completions(&rest, self.n, theta)),
            Metric::Ulam if rest.len() == self.n => Ok(ulam::normaliser(&self.counts, theta)),
            Metric::Ulam => Err(Error::Invalid("Ulam's law takes no top-k lists".to_owned())),
        }
    }

    /// About how many steps `completions` takes for this many unlisted items.
    fn work(&self, unlisted: usize, theta: f64) -> f64 {
        let states = match self.metric {
            Metric::Footrule => (footrule::widest(unlisted, theta) / 2 + 2) as f64,
            Metric::Spearman => (unlisted as f64 - 1.0).exp2(),
            _ => 1.0,
        };
        100.0 + self.n as f64 + 10.0 * unlisted as f64 * states
    }

    /// ln Z with the distance's mean and variance, and the standard error of ln Z.
    pub fn normaliser(&self, theta: f64) -> Result<Estimate> {
        require!(theta >= 0.0, "theta must be 0 or more");
        if self.is_exact() {
            return Ok((self.completions(std::iter::empty(), theta)?, 0.0));
        }
        self.curve.at(theta, &|theta| spearman::estimate(self.n, theta))
    }

    /// The same for a caller that asks too often to wait for a permanent each time.
    fn quick_normaliser(&self, theta: f64) -> Result<Moments> {
        let is_permanent = matches!(self.metric, Metric::Footrule | Metric::Spearman);
        if is_permanent && self.is_exact() {
            return Ok(self.curve.at(theta, &|theta| self.normaliser(theta))?.0);
        }
        Ok(self.normaliser(theta)?.0)
    }

    /// Where to start solving for θ: about that of voters who half agree.
    pub fn typical_theta(&self) -> f64 {
        match self.metric {
            Metric::Footrule => 6.0 / self.n as f64,
            Metric::Spearman => 20.0 / (self.n as f64).powi(2),
            _ => (self.n as f64).ln(),
        }
    }

    /// The θ at which a complete ranking is this far from the consensus on average.
    pub fn theta(&self, distance: f64) -> Result<f64> {
        solve(&|theta| Ok(self.normaliser(theta)?.0), distance, self.typical_theta())
    }

    /// Each row's log-probability: for a top-k list, that of all its completions.
    pub fn log_probs(
        &self,
        data: &Rankings,
        consensus: &[u32],
        theta: f64,
        log_z: f64,
    ) -> Result<Vec<f64>> {
        let data = metric::with_last_items(data)?;
        require!(data.n_items() == self.n, "the rankings are of other items");
        let gauge = Gauge::new(self.metric, consensus, self.n)?;
        data.map_blocks(|rows, output: &mut [f64]| {
            let (mut gauge, mut known) = (gauge.clone(), FxHashMap::default());
            for (log_prob, &distance) in output.iter_mut().zip(gauge.distances(&data, rows.clone()))
            {
                *log_prob = -energy(theta, distance as f64) - log_z;
            }
            for (items, log_prob) in rows.map(|row| data.row(row).items).zip(output) {
                if items.is_empty() {
                    *log_prob = 0.0;
                } else if items.len() < self.n {
                    let mut listed: Vec<_> =
                        items.iter().map(|&item| gauge.places()[item as usize]).collect();
                    listed.sort_unstable();
                    if !known.contains_key(&listed) {
                        parallel::check()?;
                        let rest = self.completions(listed.iter().copied(), theta)?;
                        known.insert(listed.clone(), rest.log_z);
                    }
                    *log_prob += known[&listed];
                }
            }
            Ok(())
        })
    }

    /// `m` top-`k` lists, each cut from a complete ranking.
    pub fn sample(
        &self,
        consensus: &[u32],
        theta: f64,
        (m, k): (usize, usize),
        seed: u64,
    ) -> Result<Rankings> {
        let n = self.n;
        permutation::places(consensus, n)?;
        require!(k <= n && theta >= 0.0, "k must be at most {n}, and theta 0 or more");
        let mut items = memory::zeros(m, k, &format!("a sample of {m} lists of {k} items"))?;
        let draw = match self.metric {
            Metric::Footrule => footrule::sampler(n, theta)?,
            Metric::Spearman if self.is_exact() => spearman::exact_sampler(n, theta)?,
            Metric::Spearman => spearman::chain_sampler(n, theta),
            Metric::Cayley => cayley::sampler(theta),
            Metric::Hamming => hamming::sampler(n, theta),
            Metric::Ulam => ulam::sampler(&self.counts, theta, m, seed)?,
        };
        parallel::fill(&mut items, parallel::rows_per_task(8 * n) * k, |start, block| {
            let (mut rng, mut places) = (random::stream(seed, start / k), vec![0; n]);
            for (row, list) in (start / k..).zip(block.chunks_mut(k)) {
                draw(row, &mut rng, &mut places);
                list.iter_mut().zip(&places).for_each(|(item, &at)| *item = consensus[at as usize]);
            }
            Ok(())
        })?;
        Ok(Rankings::from_valid(n, items, Offsets::Fixed { rows: m, length: k }))
    }
}

/// `solve_theta` for moments that can fail.
fn solve(moments: &dyn Fn(f64) -> Result<Moments>, distance: f64, guess: f64) -> Result<f64> {
    let failure = std::cell::OnceCell::new();
    let or_default = |theta| {
        let found = failure.get().is_none().then(|| moments(theta).map_err(|e| failure.set(e)));
        found.and_then(|found| found.ok()).unwrap_or_default()
    };
    let theta = solve_theta(or_default, distance, guess.min(5.0));
    failure.into_inner().map_or(Ok(theta), Err)
}

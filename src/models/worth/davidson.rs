//! Ties as outcomes: the Davidson-Luce model (Firth, Kosmidis & Turner 2019).
//!
//! Each stage takes a set S of the remaining items, in proportion to `δ_|S| (Π_S w)^{1/|S|}`, with
//! `δ_1 = 1`. The sets of size s sum to `δ_s e_s(w^{1/s})`, where `e_s` is the elementary symmetric
//! polynomial, so none is ever listed. With k items and sizes that sum to t, a row's gradient costs
//! O(kt), and its information O(k²t) and O(k²) a stage.

use rand::RngExt;

use super::law::Coefficients;
use super::terms::{Depth, Terms};
use crate::numeric::normalise_logs;
use crate::rankings::Row;
use crate::runtime::error::Result;
use crate::runtime::random::Generator;
use crate::runtime::{parallel, simd};

/// The choice of a set of one size, as a walk that takes or passes each item in turn.
#[derive(Default)]
struct Walk {
    size: usize,
    /// At `[item, r − 1]`, the chance of taking the item when r are still to be taken.
    takes: Vec<f64>,
    /// Entry `r − 1` is `e_r / e_{r−1}` of the items so far, in units of the best one's root.
    ratios: Vec<f64>,
    /// One less each of the last item's `takes`, without the cancellation.
    passes: Vec<f64>,
}

impl Walk {
    /// Puts an item before those so far. It is `lead` ahead of their best in log-worth.
    #[inline(always)]
    fn prepend(&mut self, item: usize, lead: f64) {
        // Ratios stay in range where the polynomials would not. What is floored here counts for
        // nothing beside the best item alone.
        let smaller = (-lead.abs() / self.size as f64).max(-600.0).exp();
        let (root, rescale) = if lead > 0.0 { (1.0, smaller) } else { (smaller, 1.0) };
        let (size, ratios) = (self.size, &mut self.ratios[..self.size]);
        let (takes, passes) = (&mut self.takes[item * size..][..size], &mut self.passes[..size]);
        // In two loops, so that no step waits for the one before.
        for r in 0..size {
            let without = ratios[r] * rescale;
            ratios[r] = without + root;
            (takes[r], passes[r]) = (root / ratios[r], without / ratios[r]);
        }
        ratios[1..].iter_mut().zip(&*passes).for_each(|(ratio, pass)| *ratio *= pass);
    }

    /// `ln e_size` of the items so far.
    fn log_total(&self) -> f64 {
        let (mut log, mut product) = (0.0, 1.0);
        for ratio in &self.ratios {
            product *= ratio;
            if !(1e-30..1e30).contains(&product) {
                (log, product) = (log + f64::ln(product), 1.0);
            }
        }
        log + product.ln()
    }

    /// Moves past an item, and returns the chance that it is taken. `wanted[r − 1]` is the chance
    /// that r are still to be taken.
    #[inline(always)]
    fn pass(&self, item: usize, wanted: &mut [f64]) -> f64 {
        let (mut total, mut from_above) = (0.0, 0.0);
        for (wanted, take) in wanted.iter_mut().zip(self.takes_of(item)).rev() {
            let taken = *wanted * take;
            *wanted += from_above - taken;
            (total, from_above) = (total + taken, taken);
        }
        total
    }

    #[inline(always)]
    fn takes_of(&self, item: usize) -> &[f64] {
        &self.takes[item * self.size..][..self.size]
    }
}

#[derive(Default)]
pub struct Choices {
    /// One for sets of one item, then one for each size of tie that the row has room for.
    walks: Vec<Walk>,
    sizes: usize,
    /// The first place of each stage.
    starts: Vec<usize>,
    /// At `[stage, walk]`, the chance that the stage takes a set of that size.
    shares: Vec<f64>,
    /// For each stage, the best log-worth left, and the log of the total in units of that.
    totals: Vec<(f64, f64)>,
    wanted: Vec<f64>,
    others: Vec<f64>,
}

impl Choices {
    /// Works out the stages at `starts`, from last place to first.
    fn prepare(&mut self, law: &Coefficients, u: &[f64]) -> Result<()> {
        self.sizes = 1 + law.tie_sizes.partition_point(|&size| size <= u.len());
        self.walks.resize_with(1 + law.tie_sizes.len(), Walk::default);
        let walks = &mut self.walks[..self.sizes];
        for (walk, &size) in walks.iter_mut().zip([1].iter().chain(law.tie_sizes)) {
            walk.size = size;
            walk.takes.resize(u.len() * size, 0.0);
            walk.ratios.clear();
            walk.ratios.resize(size, 0.0);
            walk.passes.resize(size, 0.0);
        }
        self.shares.resize(self.starts.len() * self.sizes, 0.0);
        self.totals.resize(self.starts.len(), (0.0, 0.0));
        let (mut best, mut stage) = (u[u.len() - 1], self.starts.len());
        for (item, &log_worth) in u.iter().enumerate().rev() {
            parallel::check_every(128, item)?;
            simd::dispatch(
                #[inline(always)]
                || {
                    for walk in &mut *walks {
                        walk.prepend(item, log_worth - best);
                    }
                },
            );
            best = best.max(log_worth);
            if stage > 0 && self.starts[stage - 1] == item {
                stage -= 1;
                let shares = &mut self.shares[stage * self.sizes..][..self.sizes];
                let log_odds = [0.0].iter().chain(law.log_tie_odds);
                for ((share, walk), log_odds) in shares.iter_mut().zip(&*walks).zip(log_odds) {
                    *share = log_odds + walk.log_total();
                }
                self.totals[stage] = (best, normalise_logs(shares));
            }
        }
        Ok(())
    }

    /// The log-probability of a row whose choice set has the log-worths `u`.
    pub fn score(
        &mut self,
        law: &Coefficients,
        row: Row,
        u: &[f64],
        terms: &mut Terms,
    ) -> Result<f64> {
        let stages = || row.groups().filter(|group| group.start + 1 < u.len());
        self.starts.clear();
        self.starts.extend(stages().map(|group| group.start));
        self.prepare(law, u)?;
        let mut log_prob = 0.0;
        for (group, &(best, log_total)) in stages().zip(&self.totals) {
            let share = 1.0 / group.len() as f64;
            if group.len() > 1 {
                let Ok(tie) = law.tie_sizes.binary_search(&group.len()) else {
                    return Ok(f64::NEG_INFINITY);
                };
                log_prob += law.log_tie_odds[tie];
                terms.gradient[u.len() + tie] += 1.0;
            }
            log_prob += u[group.clone()].iter().map(|u| share * (u - best)).sum::<f64>();
            log_prob -= log_total;
            terms.gradient[group].fill(share);
        }
        if terms.depth != Depth::Value {
            (0..self.sizes).try_for_each(|walk| self.add_moments(walk, u.len(), terms))?;
        }
        if terms.is_full() {
            (0..self.starts.len()).try_for_each(|stage| self.centre(stage, u.len(), terms))?;
        }
        Ok(log_prob)
    }

    /// A stage credits `1/s` to each item of its set, and 1 to the size. The gradient is the credit
    /// less its mean, and the information its covariance. One walk sums the moments of all stages.
    fn add_moments(&mut self, index: usize, k: usize, terms: &mut Terms) -> Result<()> {
        let Self { walks, starts, shares, sizes, wanted, others, .. } = self;
        let (walk, tie) = (&walks[index], k + index - 1);
        let credit = 1.0 / walk.size as f64;
        wanted.clear();
        wanted.resize(walk.size, 0.0);
        let mut stages = starts.iter().zip(shares.chunks(*sizes)).peekable();
        for item in 0..k {
            parallel::check_every(128, item)?;
            if let Some((_, shares)) = stages.next_if(|&(&start, _)| start == item) {
                wanted[walk.size - 1] += shares[index];
                if index > 0 {
                    terms.gradient[tie] -= shares[index];
                    terms.diagonal[tie] += shares[index] * (1.0 - shares[index]);
                    if terms.is_full() {
                        terms.add(tie, tie, shares[index]);
                    }
                }
            }
            if terms.is_full() && index > 0 {
                others.clear();
                others.extend(wanted.iter().zip(walk.takes_of(item)).skip(1).map(|(w, t)| w * t));
                for later in item + 1..k {
                    terms.add(item, later, credit * credit * walk.pass(later, others));
                }
            }
            let mean = credit * walk.pass(item, wanted);
            terms.gradient[item] -= mean;
            terms.diagonal[item] += credit * mean;
            if terms.is_full() {
                terms.add(item, item, credit * mean);
                if index > 0 {
                    terms.add(item, tie, mean);
                }
            }
        }
        Ok(())
    }

    /// Takes the square of a stage's mean credits from the second moments.
    fn centre(&mut self, stage: usize, k: usize, terms: &mut Terms) -> Result<()> {
        let Self { walks, starts, shares, sizes, wanted, others: means, .. } = self;
        let (start, shares) = (starts[stage], &shares[stage * *sizes..][..*sizes]);
        if k > 256 {
            parallel::check()?;
        }
        means.clear();
        means.resize(k - start, 0.0);
        for (walk, share) in walks.iter().zip(shares) {
            wanted.clear();
            wanted.resize(walk.size, 0.0);
            wanted[walk.size - 1] = share / walk.size as f64;
            (start..).zip(&mut *means).for_each(|(item, mean)| *mean += walk.pass(item, wanted));
        }
        means.extend(&shares[1..]);
        terms.subtract_square(start, means);
        Ok(())
    }

    /// Draws the next set from items with the log-worths `u`, and calls `take` with each of its
    /// indices, ascending.
    pub fn draw(
        &mut self,
        law: &Coefficients,
        u: &[f64],
        rng: &mut Generator,
        mut take: impl FnMut(usize),
    ) -> Result<()> {
        self.starts.clear();
        self.starts.push(0);
        self.prepare(law, u)?;
        let mut left: f64 = rng.random();
        let is_reached = |share: &f64| {
            left -= share;
            left < 0.0
        };
        let walk = &self.walks[self.shares.iter().position(is_reached).unwrap_or(0)];
        let mut wanted = walk.size;
        for item in 0..u.len() {
            if wanted > 0 && rng.random::<f64>() < walk.takes_of(item)[wanted - 1] {
                take(item);
                wanted -= 1;
            }
        }
        Ok(())
    }
}

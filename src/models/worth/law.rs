//! Worths with ties and effects: what the model says of one row.
//!
//! An item's log-worth in a row is `u = θ[item] + Σ effect × feature`. The parameters are laid out
//! as the log-worths, the log-odds of each size of tie, then the effects.

use super::terms::{Depth, Terms};
use super::{davidson, unordered};
use crate::rankings::{Rankings, Row, Unlisted};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// What a tie means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ties {
    /// An outcome of its own, with odds for each size.
    Davidson,
    /// Half a win each way, between two items.
    Half,
    /// An order that was not recorded.
    Unordered,
}

pub struct Coefficients<'a> {
    /// Empty where the effects alone give the worths.
    pub log_worth: &'a [f64],
    pub ties: Ties,
    /// The sizes of tie that can occur under `Ties::Davidson`, ascending from 2.
    pub tie_sizes: &'a [usize],
    pub log_tie_odds: &'a [f64],
    /// One for each feature of the data.
    pub effects: &'a [f64],
}

/// The choice set of one row: those listed, then the unlisted ones of a top-k list.
#[derive(Default)]
pub struct Field {
    pub items: Vec<u32>,
    pub log_worth: Vec<f64>,
    /// For each effect, the items' centred features.
    features: Vec<f64>,
    is_listed: Vec<bool>,
}

/// Scores rows one after another, and holds the last one's field and terms.
#[derive(Default)]
pub struct Scorer {
    pub field: Field,
    pub terms: Terms,
    davidson: davidson::Choices,
    unordered: unordered::Groups,
}

impl Coefficients<'_> {
    pub fn n_parameters(&self) -> usize {
        self.log_worth.len() + self.n_shared()
    }

    /// The parameters that belong to no item.
    fn n_shared(&self) -> usize {
        self.tie_sizes.len() + self.effects.len()
    }

    /// Checks that the law fits the data, and returns the size of the largest choice set.
    pub fn check(&self, data: &Rankings) -> Result<usize> {
        let (n, (shortest, longest)) = (data.n_items(), data.length_range());
        require!([0, n].contains(&self.log_worth.len()), "each item needs a log-worth");
        require!(self.tie_sizes.len() == self.log_tie_odds.len(), "each size of tie needs odds");
        require!(self.tie_sizes.iter().all(|&size| size > 1), "a tie has two items or more");
        require!(data.feature_names().len() == self.effects.len(), "each feature needs an effect");
        let has_tails = data.unlisted() == Unlisted::Below && shortest < n;
        require!(!has_tails || self.effects.is_empty(), "unlisted items have no features");
        let widest = if has_tails { n } else { longest };
        require!(self.ties != Ties::Half || widest <= 2, "half wins are for pairs");
        let entries = self.tie_sizes.iter().filter(|&&size| size <= widest).sum::<usize>();
        memory::ensure(8.0 * entries as f64 * widest as f64, "scoring such large ties")?;
        Ok(widest)
    }

    /// About how many steps a row of `k` items takes.
    pub fn cost(&self, k: usize, depth: Depth) -> usize {
        let sizes = 1 + self.tie_sizes.iter().filter(|&&size| size <= k).sum::<usize>();
        let pairs = if depth == Depth::Information { k + self.n_shared() } else { 0 };
        k.saturating_mul(sizes + self.effects.len()).saturating_mul(8 + pairs)
    }

    #[inline(always)]
    pub fn gather(&self, data: &Rankings, row: usize, field: &mut Field) {
        let Field { items, log_worth, features, is_listed } = field;
        let (listed, n) = (data.row(row).items, data.n_items());
        items.clear();
        items.extend(listed.iter().copied());
        if data.unlisted() == Unlisted::Below && listed.len() < n {
            is_listed.clear();
            is_listed.resize(n, false);
            listed.iter().for_each(|&item| is_listed[item as usize] = true);
            items.extend((0..n as u32).filter(|&item| !is_listed[item as usize]));
        }
        log_worth.clear();
        log_worth.extend(items.iter().map(|&i| self.log_worth.get(i as usize).unwrap_or(&0.0)));
        features.clear();
        for (feature, effect) in self.effects.iter().enumerate() {
            for (log_worth, value) in log_worth.iter_mut().zip(centred(data, row, feature)) {
                features.push(value);
                *log_worth += effect * value;
            }
        }
    }

    /// Returns a row's log-probability, and leaves its derivatives to `depth` in the scorer.
    #[inline(always)]
    pub fn score(
        &self,
        data: &Rankings,
        index: usize,
        depth: Depth,
        scorer: &mut Scorer,
    ) -> Result<f64> {
        self.gather(data, index, &mut scorer.field);
        self.score_field(data.row(index), depth, scorer)
    }

    /// `score`, for a row whose field is already in the scorer.
    #[inline(always)]
    pub fn score_field(&self, row: Row, depth: Depth, scorer: &mut Scorer) -> Result<f64> {
        let Scorer { field, terms, davidson, unordered } = scorer;
        let u = &field.log_worth[..];
        terms.reset(u.len() + self.n_shared(), depth)?;
        let log_prob = if u.len() < 2 || row.items.is_empty() {
            0.0
        } else if let &[first, second] = u {
            let is_tie = row.items.len() == 2 && row.rank(1) == 0;
            self.contest_terms(self.contest(first - second, is_tie), terms)
        } else if self.ties == Ties::Davidson && !self.tie_sizes.is_empty() {
            davidson.score(self, row, u, terms)?
        } else if self.ties == Ties::Davidson && row.groups().any(|group| group.len() > 1) {
            f64::NEG_INFINITY
        } else {
            unordered.score(row, u, terms)?
        };
        terms.add_effects(u.len(), self.effects.len(), &field.features);
        Ok(log_prob)
    }

    /// Pairs each of a row's terms with the parameter that it belongs to.
    #[inline(always)]
    pub fn parameters(&self, field: &Field) -> impl Iterator<Item = (usize, usize)> + Clone {
        let (n, k) = (self.log_worth.len(), field.items.len());
        let items = field.items[..if n == 0 { 0 } else { k }].iter().map(|&item| item as usize);
        items.enumerate().chain((0..self.n_shared()).map(move |shared| (k + shared, n + shared)))
    }

    pub fn log_probs(&self, data: &Rankings) -> Result<Vec<f64>> {
        let rows = parallel::rows_per_task(self.cost(self.check(data)?, Depth::Value));
        let mut output = memory::zeros(data.len(), 1, "a value for each ranking")?;
        parallel::fill(&mut output, rows, |first, log_probs| {
            let mut scorer = Scorer::default();
            for (row, log_prob) in (first..).zip(log_probs) {
                *log_prob = self.score(data, row, Depth::Value, &mut scorer)?;
            }
            Ok(())
        })?;
        Ok(output)
    }

    /// The weighted log-likelihood, its gradient, and the row-major information matrix if `full`,
    /// or else about its diagonal.
    pub fn slope(&self, data: &Rankings, full: bool) -> Result<(f64, Vec<f64>, Vec<f64>)> {
        let depth = if full { Depth::Information } else { Depth::Gradient };
        let (p, widest) = (self.n_parameters(), self.check(data)?);
        let size = if full { p * p } else { p };
        let add = |row: usize, scorer: &mut Scorer, sums: &mut [f64]| {
            let (weight, (curvature, rest)) = (data.weight(row), sums.split_at_mut(size));
            rest[p] += weight * self.score(data, row, depth, scorer)?;
            let (terms, parameters) = (&scorer.terms, self.parameters(&scorer.field));
            parameters.clone().for_each(|(term, i)| {
                rest[i] += weight * terms.gradient[term];
                if full {
                    let (from, into) = (terms.information_row(term), &mut curvature[i * p..][..p]);
                    parameters.clone().for_each(|(other, j)| into[j] += weight * from[other]);
                } else {
                    curvature[i] += weight * terms.diagonal[term];
                }
            });
            Ok(())
        };
        let add_contest = |row: usize, design: &mut Vec<_>, sums: &mut [f64]| {
            self.add_contest(data, row, design, sums.split_at_mut(size));
            Ok(())
        };
        let mut sums = if (data.length_range().0, widest) == (2, 2) {
            super::accumulate(data, size + p + 1, 16 + 4 * self.effects.len(), add_contest)?
        } else {
            super::accumulate(data, size + p + 1, self.cost(widest, depth), add)?
        };
        let (log_likelihood, gradient) = (sums[size + p], sums[size..size + p].to_vec());
        sums.truncate(size);
        Ok((log_likelihood, gradient, sums))
    }
}

/// A row's values of a feature less their midrange, which changes no probability. Large values keep
/// their digits, and equal ones become exactly 0.
#[inline(always)]
pub fn centred(data: &Rankings, row: usize, feature: usize) -> impl Iterator<Item = f64> {
    let values = data.row_features(row).iter().skip(feature).step_by(data.feature_names().len());
    let (low, high) = values.clone().fold((f64::MAX, f64::MIN), |(a, b), &x| (a.min(x), b.max(x)));
    values.map(move |value| value - (low / 2.0 + high / 2.0))
}

//! Two items, in closed form: the Bradley-Terry model, with ties as in Davidson (1970).
//!
//! A win, a loss and a tie have chances in the ratio `e^{d/2} : e^{−d/2} : δ`, for a lead `d` in
//! log-worth. Half a win each way scores like a tie of odds 1 that takes no share of the total.

use std::hint::select_unpredictable;

use super::law::{Coefficients, Ties};
use super::terms::{Depth, Terms};
use crate::numeric::lanes::{greater, ln_1p};
use crate::rankings::Rankings;

/// A contest's log-probability, with its derivatives in the lead and in `ln δ`.
pub struct Contest {
    /// The log-probability is the first of these, less the log of 1 plus the second.
    parts: [f64; 2],
    pub gradient: [f64; 2],
    /// The information's diagonal, and the entry off it.
    pub variances: [f64; 2],
    pub covariance: f64,
}

impl Contest {
    /// Without odds of a tie, `log_odds` is −∞. There are no branches, so that a loop
    /// vectorises if its `exp` does.
    #[inline(always)]
    pub fn of(
        ties: Ties,
        lead: f64,
        log_odds: f64,
        is_tie: bool,
        exp: impl Fn(f64) -> f64,
    ) -> Self {
        let either = |is_first: bool, a: f64, b: f64| select_unpredictable(is_first, a, b);
        // In units of the favourite's chance of a win.
        let (half, upset) = (lead.abs() / 2.0, exp(-lead.abs()));
        let tie = exp(-greater(half - log_odds, -700.0));
        let own = either(
            is_tie,
            either(ties == Ties::Half, 0.0, log_odds) - half,
            either(lead < 0.0, lead, 0.0),
        );
        // The difference would lose the digits of a tie that is nearly certain.
        let is_sure = is_tie & (tie > 1e3);
        let parts = [either(is_sure, 0.0, own), either(is_sure, (1.0 + upset) / tie, upset + tie)];
        let scale = 1.0 / (1.0 + upset + tie);
        let win = either(lead < 0.0, upset, 1.0) * scale;
        let loss = either(lead < 0.0, 1.0, upset) * scale;
        let (tie, decided) = (tie * scale, win + loss);
        let said = |value: f64| either(is_tie & (ties == Ties::Unordered), 0.0, value);
        Self {
            parts: [said(parts[0]), said(parts[1])],
            gradient: [
                said(either(is_tie, (loss - win) / 2.0, loss + tie / 2.0)),
                said(either(is_tie, decided, -tie)),
            ],
            variances: [said(win * loss + tie * decided / 4.0), said(tie * decided)],
            covariance: said(tie * (loss - win) / 2.0),
        }
    }

    #[inline(always)]
    pub fn log_prob(&self) -> f64 {
        self.parts[0] - ln_1p(self.parts[1])
    }
}

impl Coefficients<'_> {
    #[inline(always)]
    pub fn has_pair_odds(&self) -> bool {
        self.tie_sizes.first() == Some(&2)
    }

    /// Scores a win, or a tie, of an item that is `lead` ahead in log-worth.
    #[inline(always)]
    pub fn contest(&self, lead: f64, is_tie: bool) -> Contest {
        let log_odds = if self.has_pair_odds() { self.log_tie_odds[0] } else { f64::NEG_INFINITY };
        Contest::of(self.ties, lead, log_odds, is_tie, f64::exp)
    }

    /// Writes a contest as the terms of a row, and returns its log-probability.
    #[inline(always)]
    pub fn contest_terms(&self, contest: Contest, terms: &mut Terms) -> f64 {
        let Contest { gradient, variances, covariance, .. } = contest;
        if terms.depth != Depth::Value {
            terms.gradient[..2].copy_from_slice(&[gradient[0], -gradient[0]]);
            terms.diagonal[..2].fill(variances[0]);
            if self.has_pair_odds() {
                (terms.gradient[2], terms.diagonal[2]) = (gradient[1], variances[1]);
            }
        }
        if terms.is_full() {
            terms.add(0, 0, variances[0]);
            terms.add(1, 1, variances[0]);
            terms.add(0, 1, -variances[0]);
            if self.has_pair_odds() {
                terms.add(0, 2, covariance);
                terms.add(1, 2, -covariance);
                terms.add(2, 2, variances[1]);
            }
        }
        contest.log_prob()
    }

    /// Adds a row of data that holds only contests to the sums of `slope`, several times faster
    /// than by its terms. The lead is linear in the parameters, and `design` gets its coefficients.
    #[inline(always)]
    pub fn add_contest(
        &self,
        data: &Rankings,
        index: usize,
        design: &mut Vec<(usize, f64)>,
        (curvature, rest): (&mut [f64], &mut [f64]),
    ) {
        let (row, weight, p) = (data.row(index), data.weight(index), self.n_parameters());
        let mut lead = 0.0;
        design.clear();
        if !self.log_worth.is_empty() {
            let (first, second) = (row.items[0] as usize, row.items[1] as usize);
            lead = self.log_worth[first] - self.log_worth[second];
            design.extend([(first, 1.0), (second, -1.0)]);
        }
        let (first, second) = data.row_features(index).split_at(self.effects.len());
        for (feature, effect) in self.effects.iter().enumerate() {
            lead += effect * (first[feature] - second[feature]);
            design.push((p - self.effects.len() + feature, first[feature] - second[feature]));
        }
        let contest = self.contest(lead, row.rank(1) == 0);
        let (tie, is_full) = (self.log_worth.len(), curvature.len() > p);
        let (variance, covariance) = (weight * contest.variances[0], weight * contest.covariance);
        rest[p] += weight * contest.log_prob();
        for &(i, x) in &*design {
            rest[i] += weight * contest.gradient[0] * x;
            if !is_full {
                curvature[i] += variance * x * x;
                continue;
            }
            design.iter().for_each(|&(j, y)| curvature[i * p + j] += variance * (x * y));
            if self.has_pair_odds() {
                curvature[i * p + tie] += covariance * x;
                curvature[tie * p + i] += covariance * x;
            }
        }
        if self.has_pair_odds() {
            rest[tie] += weight * contest.gradient[1];
            curvature[if is_full { tie * p + tie } else { tie }] += weight * contest.variances[1];
        }
    }
}

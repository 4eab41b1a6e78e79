//! Rows of two items. All that they say is of one lead and the log-odds of a tie.

use std::ops::Range;

use super::{Covariance, Depth, Design, Layout, Point, Scratch, Ties, kappa, zeroed};
use crate::inference::iterative::Rows;
use crate::models::worth::contest::Contest;
use crate::numeric::lanes;
use crate::runtime::error::Result;
use crate::runtime::simd;

/// So many contests are scored together, and memory is asked for so many rows before it is read.
const BATCH: usize = 64;
const AHEAD: usize = 16;
/// So many parameters stay in the cache.
const CACHED: usize = 1 << 15;

pub(super) struct Scored {
    /// The first item's lead in worth, and the factor of that in its lead in utility.
    worth: f64,
    beta: f64,
    /// By the depth: the weighted log-likelihood, and its derivatives in the lead and the log-odds
    /// of a tie; or the information in the lead, in both, and in the log-odds.
    scores: [f64; 3],
}

type Column = [f64; BATCH];

/// Contests side by side, so that they are scored in vectors.
struct Batch {
    worth: Column,
    beta: Column,
    lead: Column,
    share: Column,
    log_odds: Column,
    variance: Column,
    weight: Column,
    /// The lead that the margin implies, and the precision of that.
    margin: [Column; 2],
    is_tie: Column,
    scores: [Column; 3],
}

impl Batch {
    #[inline(always)]
    fn score<const IS_GRADIENT: bool>(&mut self, ties: Ties) {
        for at in 0..BATCH {
            let log_odds = self.log_odds[at] - Design::apart(2, self.variance[at]);
            let (kappa, lead) = (kappa(self.share[at], self.variance[at]), self.lead[at]);
            let (miss, precision) = (self.margin[0][at] - lead, self.margin[1][at]);
            let own = Contest::of(ties, kappa * lead, log_odds, self.is_tie[at] > 0.0, lanes::exp);
            let scores = if IS_GRADIENT {
                let value = own.log_prob() / kappa - precision * miss * miss / 2.0;
                [value, own.gradient[0] + precision * miss, own.gradient[1] / kappa]
            } else {
                [kappa * own.variances[0] + precision, own.covariance, own.variances[1] / kappa]
            };
            (0..3).for_each(|score| self.scores[score][at] = self.weight[at] * scores[score]);
        }
    }
}

impl Design {
    /// Calls `work` on each row of positive weight, with its scores if it is a contest. The `depth`
    /// is that of the gradient and the value, of the information, or `None` for the lead alone.
    /// `work` reads the `tables` at the rows' parameters.
    #[inline(always)]
    pub(super) fn each_row(
        &self,
        rows: Range<usize>,
        (point, depth): (&Point, Option<Depth>),
        tables: &[*const f64],
        mut work: impl FnMut(usize, Option<&Scored>) -> Result<()>,
    ) -> Result<()> {
        let zeros = [0.0; BATCH];
        let batch = &mut Batch {
            worth: zeros,
            beta: zeros,
            lead: zeros,
            share: zeros,
            log_odds: [f64::NEG_INFINITY; BATCH],
            variance: zeros,
            weight: zeros,
            margin: [zeros; 2],
            is_tie: zeros,
            scores: [zeros; 3],
        };
        for first in rows.clone().step_by(BATCH) {
            let rows = first..rows.end.min(first + BATCH);
            let mut are_contests = [false; BATCH];
            for (row, at) in rows.clone().zip(0..BATCH) {
                (are_contests[at], batch.weight[at]) =
                    (self.is_contest(row), self.data.weight(row));
                self.prefetch(row + AHEAD, point.parameters.as_ptr());
                if are_contests[at] {
                    self.read(row, point, batch, at);
                }
            }
            if let Some(depth) = depth.filter(|_| are_contests.contains(&true)) {
                self.score(batch, depth);
            }
            for (row, at) in rows.zip(0..BATCH).filter(|&(_, at)| batch.weight[at] > 0.0) {
                tables.iter().for_each(|&table| self.prefetch(row + AHEAD, table));
                let scores = lanes::each(|score| batch.scores[score][at]);
                let own = Scored { worth: batch.worth[at], beta: batch.beta[at], scores };
                work(row, are_contests[at].then_some(&own))?;
            }
        }
        Ok(())
    }

    /// Asks for a table's values at a row's parameters, if there is such a row.
    #[inline(always)]
    fn prefetch(&self, row: usize, table: *const f64) {
        if let Some(&[start, end]) = self.cells.get(row..row + 2).filter(|_| self.size > CACHED) {
            let own =
                &self.slots.parameters[start * self.slots.per_cell..end * self.slots.per_cell];
            own.iter().for_each(|&at| simd::prefetch_at(table, at as usize));
        }
    }

    /// For each slot of a contest, the parameter and the coefficient in each of its two cells.
    #[inline(always)]
    fn pairs(&self, row: usize) -> impl Iterator<Item = [(usize, f64); 2]> {
        let count = self.slots.per_cell;
        let own = self.cells[row] * count..(self.cells[row] + 2) * count;
        let (a, b) = self.slots.parameters[own.clone()].split_at(count);
        let (of_a, of_b) = self.slots.coefficients[own].split_at(count);
        let (b, of_b) = (&b[..count], &of_b[..count]);
        (0..count).map(move |slot| [(a[slot] as usize, of_a[slot]), (b[slot] as usize, of_b[slot])])
    }

    #[inline(always)]
    fn read(&self, row: usize, point: &Point, into: &mut Batch, at: usize) {
        let (x, mut worth, mut offset) = (point.parameters, 0.0, 0.0);
        for (slot, [a, b]) in self.pairs(row).enumerate() {
            let gap = a.1 * x[a.0] - b.1 * x[b.0];
            if slot < self.slots.worths { worth += gap } else { offset += gap }
        }
        let (beta, listed) = (self.sharpness(row, point).unwrap_or(1.0), self.data.row(row));
        (into.worth[at], into.beta[at], into.lead[at]) = (worth, beta, beta * worth + offset);
        (into.share[at], into.variance[at]) = (point.share(row), point.variances[row]);
        into.is_tie[at] = f64::from(listed.items.len() == 2 && listed.rank(1) == 0);
        if self.law(&[]).has_pair_odds() {
            into.log_odds[at] = self.log_odds(row, 0, point);
        }
        if let Some(margin) = point.margins.get(2 * row..2 * row + 2) {
            (into.margin[0][at], into.margin[1][at]) = (margin[0], margin[1]);
        }
    }

    /// Gives `take` each entry on which the lead depends, its parameter, and the lead's slope in it.
    #[inline(always)]
    fn slopes(&self, row: usize, own: &Scored, mut take: impl FnMut(usize, usize, f64)) {
        let count = self.slots.per_cell;
        for (slot, [a, b]) in self.pairs(row).enumerate() {
            let factor = if slot < self.slots.worths { own.beta } else { 1.0 };
            take(slot, a.0, factor * a.1);
            take(count + slot, b.0, -factor * b.1);
        }
        if let Some(&parameter) = self.slots.sharpness.get(row) {
            let ties = self.slots.ties.len() + usize::from(!self.slots.own_ties.is_empty());
            take(2 * count + ties, parameter as usize, own.worth);
        }
    }

    /// The parameters that add up to the log-odds of a tie.
    #[inline(always)]
    fn tie_parameters(&self, row: usize) -> impl Iterator<Item = usize> {
        let shared = self.slots.ties.first().filter(|_| self.law(&[]).has_pair_odds());
        shared.into_iter().chain(self.slots.own_ties.get(row)).map(|&own| own as usize)
    }

    fn score(&self, batch: &mut Batch, depth: Depth) {
        let ties = self.ties;
        simd::dispatch(
            #[inline(always)]
            || match depth {
                Depth::Gradient => batch.score::<true>(ties),
                _ => batch.score::<false>(ties),
            },
        );
    }

    /// Adds to the gradient, and after it the log-likelihood.
    #[inline(always)]
    pub(super) fn add_contest(&self, row: usize, own: &Scored, sums: &mut [f64]) {
        let [value, of_lead, of_tie] = own.scores;
        sums[self.size] += value;
        self.slopes(row, own, |_, parameter, slope| sums[parameter] += of_lead * slope);
        self.tie_parameters(row).for_each(|parameter| sums[parameter] += of_tie);
    }

    #[inline(always)]
    pub(super) fn add_contest_information(
        &self,
        (row, own): (usize, &Scored),
        layout: &Layout,
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let (indices, m, [of_lead, of_both, of_tie]) =
            (layout.indices(row), layout.count(row), own.scores);
        let (leads, ties) = zeroed(&mut scratch.table, 2 * m).split_at_mut(m);
        self.slopes(row, own, |entry, _, slope| leads[indices[entry] as usize] += slope);
        if self.law(&[]).has_pair_odds() {
            self.tie_entries(row, 0).for_each(|entry| ties[indices[entry] as usize] = 1.0);
        }
        let positions = layout.positions(row);
        for j in 0..m {
            let (a, b) =
                (of_lead * leads[j] + of_both * ties[j], of_both * leads[j] + of_tie * ties[j]);
            let column = &positions[j * (j + 1) / 2..][..j + 1];
            for ((lead, tie), &position) in leads.iter().zip(&*ties).zip(column) {
                sums[position as usize] += a * lead + b * tie;
            }
        }
    }

    /// Adds the first row of the Cholesky factor of a `share` of the information. The second is in
    /// the odds of a tie alone, and the square of its entries is returned.
    #[inline(always)]
    pub(super) fn push_contest(
        &self,
        row: usize,
        own: &Scored,
        share: f64,
        rows: &mut Rows,
    ) -> f64 {
        let [of_lead, of_both, of_tie] = own.scores;
        let root = (share * of_lead).sqrt();
        let shared = if root > 0.0 { share * of_both / root } else { 0.0 };
        self.slopes(row, own, |_, parameter, slope| rows.add(parameter, root * slope));
        self.push_tie(row, shared, rows);
        (share * of_tie - shared * shared).max(0.0)
    }

    /// Ends a row of the factor with the odds of a tie.
    #[inline(always)]
    pub(super) fn push_tie(&self, row: usize, value: f64, rows: &mut Rows) {
        self.tie_parameters(row).for_each(|parameter| rows.add(parameter, value));
        rows.end();
    }

    /// Returns the row's v, and adds to what the gradient has `lost`.
    #[inline(always)]
    pub(super) fn contest_doubt(
        &self,
        (row, own): (usize, &Scored),
        covariance: Covariance,
        scratch: &mut Scratch,
        lost: &mut [f64],
    ) -> f64 {
        // The covariance of the lead with each entry, and the variance of the last.
        let count = self.slots.per_cell;
        scratch.square.resize(2 * count + self.slots.ties.len() + 2, 0.0);
        let (with_lead, mut variance, mut last) = (&mut scratch.square[..], 0.0, 0);
        let mut note = |entry: usize, slope: f64, covariance: f64| {
            (with_lead[entry], variance, last) = (covariance, variance + slope * covariance, entry);
        };
        let sharpness = self.slots.sharpness.get(row).map(|&parameter| parameter as usize);
        let of_last = match covariance {
            Covariance::Diagonal(values) => {
                self.slopes(row, own, |entry, at, slope| note(entry, slope, slope * values[at]));
                values[sharpness.unwrap_or(0)]
            }
            Covariance::Laid(layout, values) => {
                let (indices, m, positions) =
                    (layout.indices(row), layout.count(row), layout.positions(row));
                let (leads, sums) = zeroed(&mut scratch.table, 2 * m).split_at_mut(m);
                self.slopes(row, own, |entry, _, slope| leads[indices[entry] as usize] += slope);
                for j in 0..m {
                    let (column, mut own) = (&positions[j * (j + 1) / 2..][..=j], 0.0);
                    for ((sum, lead), &position) in sums[..j].iter_mut().zip(&*leads).zip(column) {
                        let value = values[position as usize];
                        (*sum, own) = (*sum + value * leads[j], own + value * lead);
                    }
                    sums[j] = own + values[column[j] as usize] * leads[j];
                }
                self.slopes(row, own, |entry, _, slope| {
                    note(entry, slope, sums[indices[entry] as usize]);
                });
                let j = indices[indices.len() - 1] as usize;
                values[positions[j * (j + 3) / 2] as usize]
            }
        };
        let Some(sharpness) = sharpness else { return variance };
        let mut of_sharpness = 0.0;
        for (slot, [a, b]) in self.pairs(row).enumerate().take(self.slots.worths) {
            lost[a.0] += own.scores[0] * a.1 * with_lead[last];
            lost[b.0] -= own.scores[0] * b.1 * with_lead[last];
            of_sharpness += a.1 * with_lead[slot] - b.1 * with_lead[count + slot];
        }
        lost[sharpness] += own.scores[0] * of_sharpness;
        variance - with_lead[last] * with_lead[last] / of_last
    }
}

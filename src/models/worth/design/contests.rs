//! Rows of two items. All that they say is of one lead and the log-odds of a tie.

use std::ops::Range;

use super::{Covariance, Depth, Design, Layout, Point, Scratch, zeroed};
use crate::inference::iterative::Rows;
use crate::runtime::error::Result;
use crate::runtime::simd;

/// So many contests go through each stage together, so that their waits for memory overlap.
const BATCH: usize = 64;
/// So many parameters stay in the cache.
const CACHED: usize = 1 << 15;

#[derive(Clone, Copy, Default)]
pub(super) struct Scored {
    /// The first item's lead in worth and in utility, and the factor of the one in the other.
    worth: f64,
    lead: f64,
    beta: f64,
    /// The weighted log-likelihood, and its derivatives in the lead and the log-odds of a tie.
    value: f64,
    gradient: [f64; 2],
    /// The information: in the lead, in both, and in the log-odds.
    information: [f64; 3],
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
        let mut batch = [None; BATCH];
        for first in rows.clone().step_by(BATCH) {
            let rows = first..rows.end.min(first + BATCH);
            if self.size > CACHED {
                let [start, end] =
                    [rows.start, rows.end].map(|row| self.cells[row] * self.slots.per_cell);
                for &table in [point.parameters.as_ptr()].iter().chain(tables) {
                    let own = &self.slots.parameters[start..end];
                    own.iter().for_each(|&at| simd::prefetch_at(table, at as usize));
                }
            }
            for (row, own) in rows.clone().zip(&mut batch) {
                *own = if self.is_contest(row) { Some(self.lead(row, point)) } else { None };
            }
            for (row, own) in rows.clone().zip(&mut batch) {
                if let (Some(own), Some(depth)) = (own, depth) {
                    self.score(row, (point, depth), own);
                }
            }
            for (row, own) in rows.zip(&batch) {
                if self.data.weight(row) > 0.0 {
                    work(row, own.as_ref())?;
                }
            }
        }
        Ok(())
    }

    /// The parameters of a cell's slots, with their coefficients.
    #[inline(always)]
    fn cell(&self, cell: usize) -> (&[u32], &[f64]) {
        let parameters = &self.slots.parameters[cell * self.slots.per_cell..];
        (&parameters[..self.slots.per_cell], self.coefficients(cell))
    }

    #[inline(always)]
    fn lead(&self, row: usize, point: &Point) -> Scored {
        let ((a, of_a), (b, of_b)) = (self.cell(self.cells[row]), self.cell(self.cells[row] + 1));
        let (x, mut worth, mut offset) = (point.parameters, 0.0, 0.0);
        for slot in 0..self.slots.per_cell {
            let gap = of_a[slot] * x[a[slot] as usize] - of_b[slot] * x[b[slot] as usize];
            if slot < self.slots.worths { worth += gap } else { offset += gap }
        }
        let beta = self.sharpness(row, point).unwrap_or(1.0);
        Scored { worth, lead: beta * worth + offset, beta, ..Scored::default() }
    }

    /// Gives `take` each entry on which the lead depends, its parameter, and the lead's slope in it.
    #[inline(always)]
    fn slopes(&self, row: usize, own: &Scored, mut take: impl FnMut(usize, usize, f64)) {
        let ((a, of_a), (b, of_b)) = (self.cell(self.cells[row]), self.cell(self.cells[row] + 1));
        let count = self.slots.per_cell;
        for slot in 0..count {
            let factor = if slot < self.slots.worths { own.beta } else { 1.0 };
            take(slot, a[slot] as usize, factor * of_a[slot]);
            take(count + slot, b[slot] as usize, -factor * of_b[slot]);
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

    #[inline(always)]
    fn score(&self, row: usize, (point, depth): (&Point, Depth), into: &mut Scored) {
        let (kappa, listed, weight) = (point.kappa(row), self.data.row(row), self.data.weight(row));
        let has_odds = self.law(&[]).has_pair_odds();
        let log_odds = [if has_odds { self.log_odds(row, 0, point) } else { 0.0 }];
        let is_tie = listed.items.len() == 2 && listed.rank(1) == 0;
        let (miss, precision) = match point.margins.get(2 * row..2 * row + 2) {
            Some(margin) => (margin[0] - into.lead, margin[1]),
            None => (0.0, 0.0),
        };
        let own = self.law(&log_odds).contest(kappa * into.lead, is_tie);
        if depth == Depth::Gradient {
            into.value = weight * (own.log_prob() / kappa - precision * miss * miss / 2.0);
            let gradient = [own.gradient[0] + precision * miss, own.gradient[1] / kappa];
            into.gradient = [weight * gradient[0], weight * gradient[1]];
        } else {
            let of_lead = weight * (kappa * own.variances[0] + precision);
            into.information =
                [of_lead, weight * own.covariance, weight * own.variances[1] / kappa];
        }
    }

    /// Adds to the gradient, and after it the log-likelihood.
    #[inline(always)]
    pub(super) fn add_contest(&self, row: usize, own: &Scored, sums: &mut [f64]) {
        sums[self.size] += own.value;
        self.slopes(row, own, |_, parameter, slope| sums[parameter] += own.gradient[0] * slope);
        self.tie_parameters(row).for_each(|parameter| sums[parameter] += own.gradient[1]);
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
            (layout.indices(row), layout.count(row), own.information);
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
        let [of_lead, of_both, of_tie] = own.information;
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
        for (cell, scale) in [(0, own.information[0]), (1, -own.information[0])] {
            let (parameters, coefficients) = self.cell(self.cells[row] + cell);
            for slot in 0..self.slots.worths {
                lost[parameters[slot] as usize] += scale * coefficients[slot] * with_lead[last];
                lost[sharpness] += scale * coefficients[slot] * with_lead[cell * count + slot];
            }
        }
        variance - with_lead[last] * with_lead[last] / of_last
    }
}

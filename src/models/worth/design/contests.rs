//! Rows of two items. All that they say is of one lead and the log-odds of a tie.

use super::{Covariance, Design, Layout, Point, Scratch, zeroed};
use crate::inference::iterative::Rows;

/// A contest's weighted log-likelihood, and its derivatives in the lead and the log-odds of a tie.
struct Scored {
    value: f64,
    gradient: [f64; 2],
    /// The information: in the lead, in both, and in the log-odds.
    information: [f64; 3],
}

impl Design {
    /// Returns the first item's lead. The scratch gets the entries, and the lead's slopes in them.
    #[inline(always)]
    fn lead(&self, row: usize, point: &Point, scratch: &mut Scratch) -> f64 {
        let Scratch { entries, slopes, .. } = scratch;
        self.entries(row, entries);
        let (per_cell, sharpness) = (self.slots.per_cell, self.sharpness(row, point));
        let (beta, slopes) = (sharpness.unwrap_or(1.0), zeroed(slopes, entries.len()));
        let (mut worth, mut offset) = (0.0, 0.0);
        for (cell, sign) in [(0, 1.0), (1, -1.0)] {
            for (slot, coefficient) in self.coefficients(self.cells[row] + cell).iter().enumerate()
            {
                let (entry, slope) = (cell * per_cell + slot, sign * coefficient);
                let value = slope * point.parameters[entries[entry] as usize];
                if slot < self.slots.worths {
                    (worth, slopes[entry]) = (worth + value, beta * slope);
                } else {
                    (offset, slopes[entry]) = (offset + value, slope);
                }
            }
        }
        if sharpness.is_some() {
            slopes[entries.len() - 1] = worth;
        }
        beta * worth + offset
    }

    #[inline(always)]
    fn has_pair_odds(&self) -> bool {
        self.tie_sizes.first() == Some(&2)
    }

    #[inline(always)]
    fn pair_entries(&self, row: usize) -> impl Iterator<Item = usize> + Clone {
        self.tie_entries(row, 0).take(if self.has_pair_odds() { 2 } else { 0 })
    }

    #[inline(always)]
    fn contest(&self, row: usize, point: &Point, scratch: &mut Scratch) -> Scored {
        let (lead, kappa, listed) =
            (self.lead(row, point, scratch), point.kappa(row), self.data.row(row));
        let log_odds = [if self.has_pair_odds() { self.log_odds(row, 0, point) } else { 0.0 }];
        let is_tie = listed.items.len() == 2 && listed.rank(1) == 0;
        let (own, weight) =
            (self.law(&log_odds).contest(kappa * lead, is_tie), self.data.weight(row));
        let (miss, precision) = match point.margins.get(2 * row..2 * row + 2) {
            Some(margin) => (margin[0] - lead, margin[1]),
            None => (0.0, 0.0),
        };
        let information =
            [kappa * own.variances[0] + precision, own.covariance, own.variances[1] / kappa];
        Scored {
            value: weight * (own.log_prob / kappa - precision * miss * miss / 2.0),
            gradient: [own.gradient[0] + precision * miss, own.gradient[1] / kappa]
                .map(|g| weight * g),
            information: information.map(|value| weight * value),
        }
    }

    /// Adds to the gradient, and after it the log-likelihood.
    #[inline(always)]
    pub(super) fn add_contest(
        &self,
        row: usize,
        point: &Point,
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let own = self.contest(row, point, scratch);
        sums[self.size] += own.value;
        for (&parameter, slope) in scratch.entries.iter().zip(&scratch.slopes) {
            sums[parameter as usize] += own.gradient[0] * slope;
        }
        for entry in self.pair_entries(row) {
            sums[scratch.entries[entry] as usize] += own.gradient[1];
        }
    }

    #[inline(always)]
    pub(super) fn add_contest_information(
        &self,
        row: usize,
        (point, layout): (&Point, &Layout),
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let (indices, [of_lead, of_both, of_tie]) =
            (layout.indices(row), self.contest(row, point, scratch).information);
        let m = layout.count(row);
        let (leads, ties) = zeroed(&mut scratch.table, 2 * m).split_at_mut(m);
        indices.iter().zip(&scratch.slopes).for_each(|(&i, slope)| leads[i as usize] += slope);
        self.pair_entries(row).for_each(|entry| ties[indices[entry] as usize] = 1.0);
        let mut positions = layout.positions(row).iter();
        for j in 0..m {
            let (a, b) =
                (of_lead * leads[j] + of_both * ties[j], of_both * leads[j] + of_tie * ties[j]);
            for ((lead, tie), &position) in leads[..=j].iter().zip(&*ties).zip(&mut positions) {
                sums[position as usize] += a * lead + b * tie;
            }
        }
    }

    /// Adds the rows of the information's Cholesky factor.
    #[inline(always)]
    pub(super) fn push_contest(
        &self,
        row: usize,
        (point, share): (&Point, f64),
        scratch: &mut Scratch,
        rows: &mut Rows,
    ) {
        let [of_lead, of_both, of_tie] =
            self.contest(row, point, scratch).information.map(|value| share * value);
        let Scratch { entries, slopes, .. } = scratch;
        let (root, ties) = (of_lead.sqrt(), self.pair_entries(row));
        let shared = if root > 0.0 { of_both / root } else { 0.0 };
        slopes.iter_mut().for_each(|slope| *slope *= root);
        ties.clone().for_each(|entry| slopes[entry] = shared);
        rows.push(entries.iter().copied().zip(slopes.iter().copied()));
        if self.has_pair_odds() {
            let rest = (of_tie - shared * shared).max(0.0).sqrt();
            rows.push(ties.map(|entry| (entries[entry], rest)));
        }
    }

    /// Returns the row's v, and adds to what the gradient has `lost`.
    #[inline(always)]
    pub(super) fn contest_doubt(
        &self,
        row: usize,
        (point, covariance): (&Point, Covariance),
        scratch: &mut Scratch,
        lost: &mut [f64],
    ) -> f64 {
        let information = if self.slots.sharpness.is_empty() {
            self.lead(row, point, scratch);
            None
        } else {
            Some(self.contest(row, point, scratch).information[0])
        };
        let Scratch { entries, slopes, table, square: with_lead, .. } = scratch;
        let last = entries.len() - 1;
        with_lead.clear();
        let of_last = match covariance {
            Covariance::Diagonal(values) => {
                with_lead
                    .extend(entries.iter().zip(&*slopes).map(|(&i, s)| values[i as usize] * s));
                values[entries[last] as usize]
            }
            Covariance::Laid(layout, values) => {
                let (indices, m, positions) =
                    (layout.indices(row), layout.count(row), layout.positions(row));
                let (leads, sums) = zeroed(table, 2 * m).split_at_mut(m);
                indices.iter().zip(&*slopes).for_each(|(&i, slope)| leads[i as usize] += slope);
                for j in 0..m {
                    let (column, mut own) = (&positions[j * (j + 1) / 2..][..=j], 0.0);
                    for ((sum, lead), &position) in sums[..j].iter_mut().zip(&*leads).zip(column) {
                        let value = values[position as usize];
                        (*sum, own) = (*sum + value * leads[j], own + value * lead);
                    }
                    sums[j] = own + values[column[j] as usize] * leads[j];
                }
                with_lead.extend(indices.iter().map(|&i| sums[i as usize]));
                let j = indices[last] as usize;
                values[positions[j * (j + 3) / 2] as usize]
            }
        };
        let variance: f64 = slopes.iter().zip(&*with_lead).map(|(slope, c)| slope * c).sum();
        let Some(information) = information else { return variance };
        for (cell, scale) in [(0, information), (1, -information)] {
            let worths = &self.coefficients(self.cells[row] + cell)[..self.slots.worths];
            for (entry, coefficient) in (cell * self.slots.per_cell..).zip(worths) {
                lost[entries[entry] as usize] += scale * coefficient * with_lead[last];
                lost[entries[last] as usize] += scale * coefficient * with_lead[entry];
            }
        }
        variance - with_lead[last] * with_lead[last] / of_last
    }
}

//! Rows of any number of items, by the chain rule from the scorer's terms to the row's entries.

use super::{Covariance, Depth, Design, Layout, Point, Scratch, zeroed};
use crate::inference::iterative::Rows;
use crate::runtime::error::Result;

impl Design {
    /// The scratch gets the row's entries, its utilities times κ, and its Jacobian.
    #[inline(always)]
    fn utilities(&self, row: usize, point: &Point, scratch: &mut Scratch) {
        let Scratch { scorer, entries, log_odds, worths, jacobian, .. } = scratch;
        self.entries(row, entries);
        let (k, sharpness, kappa) = (self.width(row), self.sharpness(row, point), point.kappa(row));
        let (beta, utilities) = (sharpness.unwrap_or(1.0), &mut scorer.field.log_worth);
        utilities.clear();
        worths.clear();
        jacobian.clear();
        log_odds.clear();
        for cell in 0..k {
            let mut sums = [0.0; 2];
            for (slot, &coefficient) in self.coefficients(self.cells[row] + cell).iter().enumerate()
            {
                let (entry, is_worth) =
                    (cell * self.slots.per_cell + slot, slot < self.slots.worths);
                sums[usize::from(is_worth)] +=
                    coefficient * point.parameters[entries[entry] as usize];
                jacobian.push((cell, entry, coefficient * if is_worth { beta } else { 1.0 }));
            }
            worths.push(sums[1]);
            utilities.push(kappa * (beta * sums[1] + sums[0]));
        }
        if sharpness.is_some() {
            crate::numeric::centre(worths);
            jacobian
                .extend(worths.iter().enumerate().map(|(cell, &w)| (cell, entries.len() - 1, w)));
        }
        for tie in 0..self.tie_sizes.len() {
            let apart = Self::apart(self.tie_sizes[tie], point.variances[row]);
            log_odds.push(self.log_odds(row, tie, point) - apart);
            jacobian.extend(self.tie_entries(row, tie).map(|entry| (k + tie, entry, 1.0 / kappa)));
        }
    }

    /// Returns the weighted log-likelihood. The scratch gets its terms too, by the utilities times κ.
    pub(super) fn list(
        &self,
        row: usize,
        point: &Point,
        depth: Depth,
        scratch: &mut Scratch,
    ) -> Result<f64> {
        self.utilities(row, point, scratch);
        let value = self.law(&scratch.log_odds).score_field(
            self.data.row(row),
            depth,
            &mut scratch.scorer,
        )?;
        Ok(self.data.weight(row) * value / point.kappa(row))
    }

    /// Adds to the gradient, and after it the log-likelihood.
    #[inline(always)]
    pub(super) fn add_list(
        &self,
        row: usize,
        point: &Point,
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) -> Result<()> {
        sums[self.size] += self.list(row, point, Depth::Gradient, scratch)?;
        let (gradient, weight) = (&scratch.scorer.terms.gradient, self.data.weight(row));
        for &(term, entry, slope) in &scratch.jacobian {
            sums[scratch.entries[entry] as usize] += weight * slope * gradient[term];
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn add_list_information(
        &self,
        row: usize,
        (point, layout): (&Point, &Layout),
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) -> Result<()> {
        self.list(row, point, Depth::Information, scratch)?;
        let Scratch { scorer, jacobian, table, square, .. } = scratch;
        let (indices, m, t) = (layout.indices(row), layout.count(row), scorer.terms.gradient.len());
        let (by_parameter, square) = (zeroed(table, m * t), zeroed(square, m * (m + 1) / 2));
        for &(term, entry, slope) in &*jacobian {
            let own = by_parameter[indices[entry] as usize * t..][..t].iter_mut();
            own.zip(scorer.terms.information_row(term))
                .for_each(|(sum, value)| *sum += slope * value);
        }
        for &(term, entry, slope) in &*jacobian {
            let j = indices[entry] as usize;
            let column = square[j * (j + 1) / 2..][..=j].iter_mut();
            column
                .zip(by_parameter[term..].iter().step_by(t))
                .for_each(|(sum, value)| *sum += slope * value);
        }
        let weight = self.data.weight(row) * point.kappa(row);
        for (&position, value) in layout.positions(row).iter().zip(square) {
            sums[position as usize] += weight * *value;
        }
        Ok(())
    }

    /// Adds the rows of the information's Cholesky factor, which has no row for a shift of them all.
    pub(super) fn push_list(
        &self,
        row: usize,
        (point, share): (&Point, f64),
        scratch: &mut Scratch,
        rows: &mut Rows,
    ) -> Result<()> {
        self.list(row, point, Depth::Information, scratch)?;
        let Scratch { scorer, entries, jacobian, table, square, .. } = scratch;
        let (t, weight) =
            (scorer.terms.gradient.len(), share * self.data.weight(row) * point.kappa(row));
        square.clear();
        (0..t).for_each(|term| square.extend(scorer.terms.information_row(term)));
        for term in 0..t {
            let (own, later) = square[term * t..].split_at_mut(t);
            if own[term] <= 1e-9 * scorer.terms.information_row(term)[term] + 1e-100 {
                continue;
            }
            for (other, rest) in (term + 1..).zip(later.chunks_mut(t)) {
                let ratio = own[other] / own[term];
                rest[other..]
                    .iter_mut()
                    .zip(&own[other..])
                    .for_each(|(to, value)| *to -= ratio * value);
            }
            let (values, scale) = (zeroed(table, entries.len()), (weight / own[term]).sqrt());
            for &(other, entry, slope) in jacobian.iter().filter(|own| own.0 >= term) {
                values[entry] += scale * own[other] * slope;
            }
            entries.iter().zip(values).for_each(|(&at, value)| rows.add(at as usize, *value));
            rows.end();
        }
        Ok(())
    }

    /// Returns the row's v, and adds to what the gradient has `lost`.
    pub(super) fn list_doubt(
        &self,
        row: usize,
        (point, covariance): (&Point, Covariance),
        scratch: &mut Scratch,
        lost: &mut [f64],
    ) -> Result<f64> {
        if self.slots.sharpness.is_empty() {
            self.utilities(row, point, scratch);
        } else {
            self.list(row, point, Depth::Information, scratch)?;
        }
        let Scratch { scorer, entries, jacobian, table, square, .. } = scratch;
        let (k, of_cells) =
            (self.width(row), || jacobian.iter().filter(|own| own.0 < self.width(row)));
        let (m, indices) = match covariance {
            Covariance::Laid(layout, _) => (layout.count(row), layout.indices(row)),
            Covariance::Diagonal(_) => (entries.len(), &[][..]),
        };
        let index = |entry: usize| indices.get(entry).map_or(entry, |&index| index as usize);
        // At [cell, parameter], the covariance of the cell's utility with that parameter.
        let (table, mean) = zeroed(table, (k + 1) * m).split_at_mut(k * m);
        let (beta, last) = (index(entries.len() - 1), entries[entries.len() - 1] as usize);
        let of_beta = match covariance {
            Covariance::Diagonal(values) => {
                for &(cell, entry, slope) in of_cells() {
                    table[cell * m + entry] = slope * values[entries[entry] as usize];
                }
                values[last]
            }
            Covariance::Laid(layout, values) => {
                let (square, mut positions) = (zeroed(square, m * m), layout.positions(row).iter());
                for j in 0..m {
                    for (i, &position) in (0..=j).zip(&mut positions) {
                        let value = values[position as usize];
                        (square[i * m + j], square[j * m + i]) = (value, value);
                    }
                }
                for &(cell, entry, slope) in of_cells() {
                    let own = table[cell * m..][..m].iter_mut().zip(&square[index(entry) * m..]);
                    own.for_each(|(sum, value)| *sum += slope * value);
                }
                square[beta * (m + 1)]
            }
        };
        for own in table.chunks(m) {
            mean.iter_mut().zip(own).for_each(|(sum, value)| *sum += value / k as f64);
        }
        let centred = |cell: usize, i: usize| table[cell * m + i] - mean[i];
        let mut spread: f64 =
            of_cells().map(|&(cell, entry, slope)| slope * centred(cell, index(entry))).sum();
        if !self.slots.sharpness.is_empty() {
            spread -= (0..k).map(|cell| centred(cell, beta).powi(2)).sum::<f64>() / of_beta;
            let weight = self.data.weight(row) * point.kappa(row);
            for cell in 0..k {
                let information = &scorer.terms.information_row(cell)[..k];
                let with = |i: usize| -> f64 {
                    information.iter().zip(table[i..].iter().step_by(m)).map(|(h, c)| h * c).sum()
                };
                let worths = &self.coefficients(self.cells[row] + cell)[..self.slots.worths];
                for (entry, coefficient) in (cell * self.slots.per_cell..).zip(worths) {
                    lost[entries[entry] as usize] += weight * coefficient * with(beta);
                    lost[last] += weight * coefficient * with(index(entry));
                }
            }
        }
        Ok(2.0 * spread / (k.max(2) - 1) as f64)
    }
}

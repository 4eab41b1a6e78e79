//! How well the other races foretell who is ahead of whom in each one.

use std::f64::consts::PI;

use super::{Depth, Design, Point, Scratch};
use crate::models::worth::accumulate;
use crate::runtime::error::Result;

/// A Newton step that leaves a race out multiplies a variance by at most this.
const MOST_GAIN: f64 = 5.0;

impl Design {
    /// Each cell's utility and its variance, as a Newton step would have them without this row.
    fn left_out(&self, row: usize, point: &Point, scratch: &mut Scratch) -> Result<Vec<[f64; 2]>> {
        self.list(row, point, Depth::Information, scratch)?;
        let (kappa, variance) = (point.kappa(row), point.variances[row] / 2.0);
        let (terms, weight) = (&scratch.scorer.terms, self.data.weight(row).min(1.0));
        let without = |(cell, utility): (usize, &f64)| {
            let share = variance * weight * kappa * terms.information_row(cell)[cell];
            let variance = variance / (1.0 - share).max(1.0 / MOST_GAIN);
            [utility / kappa - variance * weight * terms.gradient[cell], variance]
        };
        Ok(scratch.scorer.field.log_worth.iter().enumerate().map(without).collect())
    }

    /// Scores each race by the mean log-chance of its pairs, with `scale` times the
    /// leads that leave it out. Returns the derivative in the scale, the information, and the sum
    /// of the races' squared derivatives.
    pub fn pair_score(&self, point: &Point, scale: f64) -> Result<Vec<f64>> {
        self.check(point)?;
        accumulate(&self.data, 3, self.cost, |row, scratch: &mut Scratch, sums| {
            let (listed, cells) = (self.data.row(row), self.left_out(row, point, scratch)?);
            let (mut pairs, mut score, mut information) = (0.0_f64, 0.0, 0.0);
            for i in 0..cells.len() {
                for j in (i..cells.len()).filter(|&j| listed.rank(j) > listed.rank(i)) {
                    let blur = 1.0 + PI / 8.0 * scale * scale * (cells[i][1] + cells[j][1]);
                    let lead = (cells[i][0] - cells[j][0]) / blur.sqrt();
                    let (miss, slope) = (1.0 / (1.0 + (scale * lead).exp()), lead / blur);
                    pairs += 1.0;
                    score += miss * slope;
                    information += miss * (1.0 - miss) * slope * slope;
                }
            }
            let (weight, pairs) = (self.data.weight(row), pairs.max(1.0));
            sums[0] += weight * score / pairs;
            sums[1] += weight * information / pairs;
            sums[2] += weight * (score / pairs).powi(2);
            Ok(())
        })
    }
}

//! Rows whose utilities are sums of terms: a sparse regression with the likelihoods of `Coefficients`.
//!
//! A *cell* is one item of a row's choice set. It has the same number of *slots* as every other,
//! each a parameter and its coefficient. The first `worths` slots sum to the cell's worth w, the
//! rest to an offset, and its utility is `u = β w + offset`, for the sharpness β of the row's voter.
//!
//! Laplace's approximation scores a row at the likeliest utilities, and so takes the spread of
//! loosely fixed terms for too small. Here a row is scored by about its mean over the doubt. If v
//! is the mean variance of a difference of its utilities, they are multiplied by
//! `κ = 1/√(1 + πv/8)` (MacKay 1992), and the log-likelihood by 1/κ, whose gradient is then the
//! mean gradient. Davidson's ties flatten the curve, so v counts only in the share of decided rows.

use std::f64::consts::PI;

use super::accumulate;
use super::law::{Coefficients, Scorer, Ties};
use super::layout::Layout;
use super::terms::Depth;
use crate::rankings::{MISSING, Rankings, Unlisted};
use crate::runtime::error::{Result, require};

pub struct Design {
    data: Rankings,
    ties: Ties,
    tie_sizes: Vec<usize>,
    slots: usize,
    worths: usize,
    has_sharpness: bool,
    /// For each cell in turn, the coefficient of each slot.
    coefficients: Vec<f64>,
    /// Each row's first cell.
    cells: Vec<usize>,
    /// A row's entries are its cells' slots, the log-odds of each size of tie, and its sharpness.
    pub layout: Layout,
}

/// The parameters of each cell's slots with their coefficients, those of the log-odds of ties, and
/// that of each row's sharpness, if it has one.
pub struct Slots<'a> {
    pub parameters: &'a [u32],
    pub coefficients: &'a [f64],
    pub per_cell: usize,
    pub worths: usize,
    pub ties: &'a [u32],
    pub sharpness: &'a [u32],
}

/// Where the rows are scored: the parameters, each row's variance v, and the share of decided rows.
pub struct Point<'a> {
    pub parameters: &'a [f64],
    pub variances: &'a [f64],
    pub decided: f64,
}

#[derive(Default)]
struct Scratch {
    scorer: Scorer,
    log_odds: Vec<f64>,
    worths: Vec<f64>,
    /// The row's Jacobian: a term of the scorer, a parameter of the row, and the derivative.
    jacobian: Vec<(usize, usize, f64)>,
    /// Tables with a column for each of the row's parameters.
    by_term: Vec<f64>,
    square: Vec<f64>,
}

fn zeroed(values: &mut Vec<f64>, len: usize) -> &mut [f64] {
    values.clear();
    values.resize(len, 0.0);
    values
}

/// The items of each row's choice set, end to end, in the order in which `Design` takes its cells.
pub fn choice_sets(data: &Rankings) -> Result<Vec<u32>> {
    let width = data.n_items();
    if data.unlisted() == Unlisted::Unseen {
        return Ok(data.flat_items().to_vec());
    }
    let mut items = crate::runtime::memory::zeros(data.len(), width, "the rows' choice sets")?;
    let mut is_listed = vec![false; width];
    for (row, items) in items.chunks_mut(width).enumerate() {
        let listed = data.row(row).items;
        is_listed.fill(false);
        listed.iter().for_each(|&item| is_listed[item as usize] = true);
        let rest = (0..width as u32).filter(|&item| !is_listed[item as usize]);
        items.iter_mut().zip(listed.iter().copied().chain(rest)).for_each(|(to, item)| *to = item);
    }
    Ok(items)
}

impl Design {
    /// `links` are pairs of parameters that a prior joins, which the pattern must hold too.
    pub fn new(
        data: Rankings,
        (ties, tie_sizes): (Ties, Vec<usize>),
        slots: Slots,
        size: usize,
        links: &[u32],
    ) -> Result<Self> {
        let mut cells = vec![0];
        for length in data.offsets().lengths() {
            let is_top = data.unlisted() == Unlisted::Below;
            cells.push(cells[cells.len() - 1] + if is_top { data.n_items() } else { length });
        }
        let (per_cell, worths) = (slots.per_cell, slots.worths);
        require!(
            [slots.parameters.len(), slots.coefficients.len()] == [cells[data.len()] * per_cell; 2]
                && worths <= per_cell
                && slots.ties.len() == tie_sizes.len()
                && [0, data.len()].contains(&slots.sharpness.len()),
            "each cell needs its slots, each tie its odds, and each row its sharpness"
        );
        let entries = |row: usize| {
            let own = &slots.parameters[cells[row] * per_cell..cells[row + 1] * per_cell];
            own.iter().chain(slots.ties).chain(slots.sharpness.get(row)).copied()
        };
        let layout = Layout::new(size, data.len(), entries, links)?;
        let (has_sharpness, coefficients) =
            (!slots.sharpness.is_empty(), slots.coefficients.to_vec());
        Ok(Self {
            data,
            ties,
            tie_sizes,
            slots: per_cell,
            worths,
            has_sharpness,
            coefficients,
            cells,
            layout,
        })
    }

    fn check(&self, point: &Point) -> Result<usize> {
        require!(
            (point.parameters.len(), point.variances.len())
                == (self.layout.size(), self.data.len()),
            "each parameter needs a value, and each row a variance"
        );
        Ok(32 + 4 * self.layout.mean_pairs())
    }

    /// Scores a row, and returns its log-likelihood and κ. The scratch gets its terms, by the
    /// utilities times κ, and its Jacobian.
    #[inline(always)]
    fn score(
        &self,
        row: usize,
        point: &Point,
        depth: Depth,
        scratch: &mut Scratch,
    ) -> Result<(f64, f64)> {
        let Scratch { scorer, log_odds, worths, jacobian, .. } = scratch;
        let (own, entries) = (self.layout.parameters(row), self.layout.entries(row));
        let value = |entry: u32| point.parameters[own[entry as usize] as usize];
        let (k, variance) = (self.cells[row + 1] - self.cells[row], point.variances[row]);
        let (entries, shared) = entries.split_at(k * self.slots);
        let sharpness = shared.last().filter(|_| self.has_sharpness);
        let beta = sharpness.map_or(1.0, |&entry| value(entry));
        let kappa = (1.0 + PI / 8.0 * point.decided * variance).sqrt().recip();
        let coefficients = &self.coefficients[self.cells[row] * self.slots..];
        let utilities = &mut scorer.field.log_worth;
        utilities.clear();
        worths.clear();
        jacobian.clear();
        log_odds.clear();
        for (cell, (entries, coefficients)) in
            entries.chunks(self.slots).zip(coefficients.chunks(self.slots)).enumerate()
        {
            let mut sums = [0.0; 2];
            for (slot, (&entry, &coefficient)) in entries.iter().zip(coefficients).enumerate() {
                if entry != MISSING {
                    let is_worth = slot < self.worths;
                    sums[usize::from(is_worth)] += coefficient * value(entry);
                    jacobian.push((
                        cell,
                        entry as usize,
                        coefficient * if is_worth { beta } else { 1.0 },
                    ));
                }
            }
            worths.push(sums[1]);
            utilities.push(kappa * (beta * sums[1] + sums[0]));
        }
        if let Some(&entry) = sharpness {
            crate::numeric::centre(worths);
            jacobian.extend(worths.iter().enumerate().map(|(cell, &w)| (cell, entry as usize, w)));
        }
        for (tie, (&entry, &size)) in shared.iter().zip(&self.tie_sizes).enumerate() {
            // Doubt about the utilities sets the items apart, and so makes ties rarer.
            log_odds
                .push(value(entry) - 0.5 * (variance / 2.0 * (1.0 - 1.0 / size as f64)).ln_1p());
            jacobian.push((k + tie, entry as usize, 1.0 / kappa));
        }
        let law = Coefficients {
            log_worth: &[],
            ties: self.ties,
            tie_sizes: &self.tie_sizes,
            log_tie_odds: log_odds,
            effects: &[],
        };
        Ok((law.score_field(self.data.row(row), depth, scorer)? / kappa, kappa))
    }

    pub fn log_likelihood(&self, point: &Point) -> Result<f64> {
        let add = |row: usize, scratch: &mut Scratch, sums: &mut [f64]| {
            sums[0] += self.data.weight(row) * self.score(row, point, Depth::Value, scratch)?.0;
            Ok(())
        };
        Ok(accumulate(&self.data, 1, self.check(point)?, add)?[0])
    }

    /// End to end: the Gauss-Newton information on the pattern, the gradient, the log-likelihood.
    pub fn derivatives(&self, point: &Point) -> Result<Vec<f64>> {
        let (entries, size) = (self.layout.n_entries(), self.layout.size());
        accumulate(
            &self.data,
            entries + size + 1,
            self.check(point)?,
            |row, scratch: &mut Scratch, sums| {
                let (log_likelihood, kappa) =
                    self.score(row, point, Depth::Information, scratch)?;
                let Scratch { scorer: Scorer { terms, .. }, jacobian, by_term, square, .. } =
                    scratch;
                let (own, weight) = (self.layout.parameters(row), self.data.weight(row));
                let (m, t) = (own.len(), terms.gradient.len());
                sums[entries + size] += weight * log_likelihood;
                let by_parameter = zeroed(by_term, m * t);
                for &(term, i, slope) in &*jacobian {
                    sums[entries + own[i] as usize] += weight * slope * terms.gradient[term];
                    let pairs =
                        by_parameter[i * t..][..t].iter_mut().zip(terms.information_row(term));
                    pairs.for_each(|(sum, value)| *sum += slope * value);
                }
                let square = zeroed(square, m * (m + 1) / 2);
                for &(term, j, slope) in &*jacobian {
                    let column = square[j * (j + 1) / 2..][..=j].iter_mut();
                    column
                        .zip(by_parameter[term..].iter().step_by(t))
                        .for_each(|(sum, value)| *sum += slope * value);
                }
                for (&position, value) in self.layout.positions(row).iter().zip(square) {
                    sums[position as usize] += weight * kappa * *value;
                }
                Ok(())
            },
        )
    }

    /// What a `covariance` on the pattern implies, end to end: each row's variance v, and what the
    /// doubt takes from each parameter's gradient.
    ///
    /// The latter is for the product βw. By Stein's lemma, β loses `tr(H Cov(u, w))` for a row's
    /// information H, and w loses `H Cov(u, β)`. Without it, voters are found sharp by fitting the
    /// worths to their own noise. The variance v is that given β: a normal β could be negative, so
    /// its share would make even the widest gap look doubtful.
    pub fn doubts(&self, point: &Point, covariance: &[f64]) -> Result<Vec<f64>> {
        require!(covariance.len() == self.layout.n_entries(), "each entry needs a covariance");
        let (rows, size) = (self.data.len(), self.layout.size());
        let depth = if self.has_sharpness { Depth::Information } else { Depth::Value };
        accumulate(
            &self.data,
            rows + size,
            self.check(point)?,
            |row, scratch: &mut Scratch, sums| {
                let (_, kappa) = self.score(row, point, depth, scratch)?;
                let Scratch {
                    scorer: Scorer { terms, .. }, jacobian, by_term, square, worths, ..
                } = scratch;
                let (own, k) = (self.layout.parameters(row), worths.len());
                let (m, mut positions) = (own.len(), self.layout.positions(row).iter());
                let square = zeroed(square, m * m);
                for j in 0..m {
                    for (i, &position) in (0..=j).zip(&mut positions) {
                        (square[i * m + j], square[j * m + i]) =
                            (covariance[position as usize], covariance[position as usize]);
                    }
                }
                // At [cell, parameter], the covariance of the cell's utility with that parameter.
                let (table, total) = zeroed(by_term, (k + 1) * m).split_at_mut(k * m);
                let of_cells = || jacobian.iter().filter(|&&(term, ..)| term < k);
                for &(cell, i, slope) in of_cells() {
                    for ((sum, total), value) in
                        table[cell * m..].iter_mut().zip(&mut *total).zip(&square[i * m..])
                    {
                        (*sum, *total) = (*sum + slope * value, *total + slope * value);
                    }
                }
                let spread: f64 = of_cells()
                    .map(|&(cell, i, slope)| slope * (table[cell * m + i] - total[i] / k as f64))
                    .sum();
                let mean_of_pairs = |spread: f64| (2.0 * spread / (k.max(2) - 1) as f64).max(0.0);
                if !self.has_sharpness {
                    sums[row] = mean_of_pairs(spread);
                    return Ok(());
                }
                let (entries, weight) = (self.layout.entries(row), self.data.weight(row) * kappa);
                let beta = entries[entries.len() - 1] as usize;
                let by_beta =
                    (0..k).map(|cell| (table[cell * m + beta] - total[beta] / k as f64).powi(2));
                sums[row] = mean_of_pairs(spread - by_beta.sum::<f64>() / square[beta * (m + 1)]);
                for cell in 0..k {
                    let information = &terms.information_row(cell)[..k];
                    let with = |i: usize| {
                        weight
                            * information
                                .iter()
                                .zip(table[i..].iter().step_by(m))
                                .map(|(h, c)| h * c)
                                .sum::<f64>()
                    };
                    let coefficients =
                        &self.coefficients[(self.cells[row] + cell) * self.slots..][..self.worths];
                    for (&entry, coefficient) in
                        entries[cell * self.slots..].iter().zip(coefficients)
                    {
                        if entry != MISSING {
                            sums[rows + own[entry as usize] as usize] += coefficient * with(beta);
                            sums[rows + own[beta] as usize] += coefficient * with(entry as usize);
                        }
                    }
                }
                Ok(())
            },
        )
    }
}

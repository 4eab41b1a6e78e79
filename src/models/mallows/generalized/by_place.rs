//! By place, a pair that a list reverses is charged to the stage at which it lists the first of the
//! two. So the totals need the pair counts of each stage.

use std::ops::Range;

use super::search::Landscape;
use crate::rankings::pairs::PairCounts;
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::tables::{self, Cuts};
use crate::runtime::{memory, parallel};

const WHAT: &str = "a table of the pair counts of each stage";

/// The largest table of `StagePairs`: 64 MB, which holds complete rankings of 200 items.
pub const MAX_CELLS: usize = 1 << 23;

/// Counts over the items that some row lists. The rest belong last, whatever the θs.
pub struct StagePairs {
    stages: usize,
    listed: usize,
    /// Each item's index among the listed ones.
    index: Vec<usize>,
    /// At `[a][b][j]`, the weight of the rows that list b at place j, and a there or earlier.
    table: Vec<f64>,
}

impl StagePairs {
    pub fn of(data: &Rankings, listed: &[u32], stages: usize) -> Result<Self> {
        let (mut index, size) = (vec![0; data.n_items()], listed.len());
        listed.iter().enumerate().for_each(|(at, &item)| index[item as usize] = at);
        let cells = size * size * stages;
        let blocks = (MAX_CELLS / cells.max(1)).clamp(1, 16);
        let per_block = parallel::rows_per_task(stages * stages);
        let per_task = per_block.max(data.len().div_ceil(blocks));
        let cuts = Cuts { rows: data.len(), per_task, per_block };
        let table = tables::sum(cuts, cells, WHAT, |rows, list: &mut Vec<usize>, table| {
            for row in rows.filter(|&row| data.weight(row) > 0.0) {
                list.clear();
                list.extend(data.row(row).items.iter().map(|&item| index[item as usize]));
                for (place, &b) in list.iter().enumerate().take(stages) {
                    for &a in &list[..=place] {
                        table[(a * size + b) * stages + place] += data.weight(row);
                    }
                }
            }
            Ok(())
        })?;
        Ok(Self { stages, listed: size, index, table })
    }

    fn counts(&self, a: u32, b: u32) -> &[f64] {
        let pair = self.index[a as usize] * self.listed + self.index[b as usize];
        &self.table[pair * self.stages..][..self.stages]
    }
}

impl Landscape for StagePairs {
    #[inline(always)]
    fn swap(&self, upper: u32, lower: u32, _place: usize, totals: &mut [f64]) -> Range<usize> {
        let (at_upper, after_lower) = (self.counts(upper, upper), self.counts(lower, upper));
        let (at_lower, after_upper) = (self.counts(lower, lower), self.counts(upper, lower));
        for (j, total) in totals.iter_mut().enumerate() {
            *total += (at_upper[j] - after_lower[j]) - (at_lower[j] - after_upper[j]);
        }
        0..self.stages
    }
}

/// Pair counts in which each pair weighs the θ of its stage. With the θs fixed, their Kemeny
/// ordering is the most likely consensus.
pub fn weighted_pairs(data: &Rankings, thetas: &[f64]) -> Result<PairCounts> {
    let n = data.n_items();
    // A finite stand-in for ∞ only steers the search, whose every result is scored afresh.
    let listed = |row: usize| {
        let weights = thetas.iter().map(move |theta| data.weight(row) * theta.min(30.0));
        data.row(row).items.iter().zip(weights).enumerate()
    };
    let mut named = vec![0.0; n];
    for (_, (&item, weight)) in (0..data.len()).flat_map(listed) {
        named[item as usize] += weight;
    }
    let entries = (0..data.len()).flat_map(|row| {
        listed(row).flat_map(move |(place, (&later, weight))| {
            data.row(row).items[..place].iter().map(move |&earlier| (earlier, later, weight))
        })
    });
    let pairs: f64 = data.offsets().lengths().map(|k| (k as f64).powi(2)).sum();
    if 4.0 * pairs <= (n as f64).powi(2) {
        let total = data.total_weight();
        return PairCounts::from_parts(Unlisted::Below, total, named, pairs / 2.0, entries);
    }
    let mut table = memory::zeros(n, n, WHAT)?;
    table.chunks_mut(n).zip(named).for_each(|(row, named)| row.fill(named));
    entries.enumerate().try_for_each(|(step, (earlier, later, weight))| {
        table[later as usize * n + earlier as usize] -= weight;
        parallel::check_every(1 << 16, step)
    })?;
    PairCounts::from_matrix(n, table)
}

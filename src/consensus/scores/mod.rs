//! Each voter's net wins for each item, and the permutation tests on them.

pub mod agreement;
pub mod differences;
mod ratings;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::borda;
use crate::numeric::centre;
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::random::{self, Generator};
use crate::runtime::{memory, parallel};

/// A sparse vector for each voter, summed over the voter's rows.
///
/// The scores of a top-k list are raised by k, which leaves an unlisted item at 0. So only their
/// deviations from the mean of all the items mean anything.
pub struct Scores {
    n_items: usize,
    are_subsets: bool,
    voters: Offsets,
    cells: Cells,
    /// The total weight of each voter's rows.
    masses: Vec<f64>,
}

#[derive(Default)]
struct Cells {
    items: Vec<u32>,
    wins: Vec<f64>,
    /// For subsets, the weight of the comparisons behind `wins`.
    games: Vec<f64>,
}

/// Which rows are whose.
pub struct Voters<'a> {
    /// Row numbers, one voter after another.
    pub rows: &'a [u32],
    /// How many rows each voter has.
    pub sizes: &'a [u32],
    /// By row number, what multiplies the row's scores.
    pub scales: &'a [f64],
}

impl Scores {
    /// With `ratings`, the wins that they lead one to expect are taken off.
    pub fn of(data: &Rankings, voters: &Voters, ratings: Option<&[f64]>) -> Result<Self> {
        let (spans, n) = (Offsets::from_lengths(voters.sizes), data.n_items());
        require!(
            (spans.total(), voters.scales.len()) == (voters.rows.len(), data.len())
                && voters.rows.iter().all(|&row| (row as usize) < data.len()),
            "the voters do not match the rows"
        );
        let (are_subsets, cells) = (data.has_subsets(), data.flat_items().len());
        memory::ensure(48.0 * cells as f64, "a score for each voter and item")?;
        let rows_of = |voter: usize| &voters.rows[spans.span(voter..voter + 1)];
        let size = parallel::rows_per_task(cells / spans.rows().max(1));
        let parts = parallel::blocks(spans.rows(), size, |block| {
            let (mut cells, mut lengths) = (Cells::default(), Vec::new());
            let (mut slots, mut expected) = (FxHashMap::default(), Vec::new());
            for rows in block.map(rows_of) {
                let start = cells.items.len();
                slots.clear();
                for &index in rows {
                    let (row, scale) = (data.row(index as usize), voters.scales[index as usize]);
                    let k = row.items.len();
                    let lift = if are_subsets || k == n { 0.0 } else { n as f64 };
                    if let Some(ratings) = ratings {
                        ratings::expect(row, ratings, &mut expected);
                    }
                    let mut expected = expected.iter().map(|&(wins, _)| wins);
                    borda::for_each_score(row, |item, wins| {
                        let end = cells.items.len();
                        let at =
                            if rows.len() > 1 { *slots.entry(item).or_insert(end) } else { end };
                        if at == end {
                            cells.items.push(item as u32);
                            cells.wins.push(0.0);
                            cells.games.extend(are_subsets.then_some(0.0));
                        }
                        cells.wins[at] += scale * (wins + lift - expected.next().unwrap_or(0.0));
                        if are_subsets {
                            cells.games[at] += scale * (k - 1) as f64;
                        }
                    });
                }
                lengths.push((cells.items.len() - start) as u32);
            }
            Ok((cells, lengths))
        })?;
        let (mut cells, mut lengths) = (Cells::default(), Vec::new());
        for (part, own_lengths) in parts {
            cells.items.extend(part.items);
            cells.wins.extend(part.wins);
            cells.games.extend(part.games);
            lengths.extend(own_lengths);
        }
        let mass = |voter| rows_of(voter).iter().map(|&row| voters.scales[row as usize]).sum();
        let masses = (0..spans.rows()).map(mass).collect();
        Ok(Self { n_items: n, are_subsets, voters: Offsets::from_lengths(&lengths), cells, masses })
    }

    pub fn len(&self) -> usize {
        self.masses.len()
    }

    #[inline(always)]
    fn span(&self, voter: usize) -> Range<usize> {
        self.voters.span(voter..voter + 1)
    }

    /// Adds `factor` times a voter's part of `values`, which has one for each cell, to `sums`.
    #[inline(always)]
    fn add(&self, values: &[f64], voter: usize, factor: f64, sums: &mut [f64]) {
        let span = self.span(voter);
        for (&item, value) in self.cells.items[span.clone()].iter().zip(&values[span]) {
            sums[item as usize] += factor * value;
        }
    }

    /// The sum of the voters' vectors, each `counts` times, less its mean.
    fn total(&self, counts: &[f64]) -> Result<Vec<f64>> {
        require!(counts.len() == self.len(), "each voter needs one count");
        let mut sums = vec![0.0; self.n_items];
        for block in parallel::ranges(self.len(), 1 << 14) {
            parallel::check()?;
            block.for_each(|voter| self.add(&self.cells.wins, voter, counts[voter], &mut sums));
        }
        centre(&mut sums);
        Ok(sums)
    }

    /// The sum of the squared deviations of a voter's vector.
    fn squares(&self, voter: usize) -> f64 {
        let wins = &self.cells.wins[self.span(voter)];
        let mean = wins.iter().sum::<f64>() / self.n_items as f64;
        let absent = (self.n_items - wins.len()) as f64 * mean * mean;
        wins.iter().fold(absent, |sum, wins| sum + (wins - mean).powi(2))
    }
}

/// `draws` rows of `width` numbers. `fill(rng, rows)` writes several, each of about `cost` steps.
fn simulate(
    (draws, width): (usize, usize),
    cost: usize,
    seed: u64,
    fill: &(dyn Fn(&mut Generator, &mut [f64]) -> Result<()> + Sync),
) -> Result<Vec<f64>> {
    let mut output = memory::zeros(draws, width, "the random draws")?;
    let size = width * parallel::rows_per_task(cost).max(draws.div_ceil(16));
    parallel::fill(&mut output, size, |start, rows| fill(&mut random::stream(seed, start), rows))?;
    Ok(output)
}

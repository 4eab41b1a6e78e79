//! The observed information: minus the Hessian of the log-likelihood in the log-worths.
//!
//! Off the diagonal it is `−w_i w_j G_ij`, where `G_ij` sums `1/D²` over the stages at which both
//! items are in the running. Each row of the matrix sums to 0, which gives the diagonal.

use super::stages::{Stages, Worths};
use super::{accumulate, mean_length, worths_for};
use crate::error::Result;
use crate::rankings::Rankings;

/// Row-major, in O(k²) a list and O(n²) once. `None` if the worths are too far apart to square.
pub fn information(data: &Rankings, log_worth: &[f64]) -> Result<Option<Vec<f64>>> {
    let (worths, n) = (worths_for(data, log_worth)?, data.n_items());
    let Some(plain) = &worths.plain else { return Ok(None) };
    // Weights are scaled to sum to 1, which keeps every product in range.
    let (total, width) = (data.total_weight().max(f64::MIN_POSITIVE), worths.depth() + 1);
    let cost = mean_length(data).pow(2) / 4;
    let mut sums = accumulate(data, n * n + (n + 1) * width, cost, |items, weight, row, sums| {
        RowTerms::add(row, &worths, plain, items, weight / total, sums);
    })?;
    let (pairs, bands) = sums.split_at_mut(n * n);
    for band in bands.chunks_mut(width) {
        (1..width).for_each(|rank| band[rank] += band[rank - 1]);
    }
    let rank = |i: usize| if worths.has_tails() { worths.rank(i as u32).min(width - 1) } else { 0 };
    for i in 0..n {
        crate::parallel::check()?;
        for j in 0..i {
            let banded = bands[i * width + rank(j)]
                + bands[j * width + rank(i)]
                + bands[n * width + rank(i).min(rank(j))];
            let both = (pairs[i * n + j] + pairs[j * n + i] + banded).max(0.0);
            let entry = both * plain[i] * plain[j] * total;
            (pairs[i * n + j], pairs[j * n + i]) = (-entry, -entry);
        }
    }
    for (i, row) in pairs.chunks_mut(n).enumerate() {
        row[i] = -row.iter().sum::<f64>();
    }
    sums.truncate(n * n);
    Ok(Some(sums))
}

#[derive(Default)]
struct RowTerms {
    stages: Stages,
    /// At each place, `Σ 1/D²` up to and including it.
    through: Vec<f64>,
}

impl RowTerms {
    /// `sums` holds G's entries for pairs, in either order, and then a band for each item and one
    /// for all: entry r of a band is a term shared by every partner from rank r down.
    #[inline(always)]
    fn add(
        &mut self,
        worths: &Worths,
        plain: &[f64],
        items: &[u32],
        weight: f64,
        sums: &mut [f64],
    ) {
        let (n, width) = (plain.len(), worths.depth() + 1);
        let (pairs, bands) = sums.split_at_mut(n * n);
        self.stages.walk(worths, items);
        let mut all = 0.0;
        self.through.clear();
        self.through.extend(items.iter().zip(&self.stages.stages).map(|(&item, stage)| {
            all += weight * (stage.chosen / plain[item as usize]).powi(2);
            all
        }));
        let Some(tail) = self.stages.tail else {
            for (place, (&item, &through)) in items.iter().zip(&self.through).enumerate() {
                let row = &mut pairs[item as usize * n..][..n];
                items[place + 1..].iter().for_each(|&later| row[later as usize] += through);
            }
            return;
        };
        // The bands treat all items from the tail's rank down as unlisted; pairs set that right.
        let in_band = |item: u32| f64::from(worths.rank(item) > tail.rank);
        bands[n * width + tail.rank] += all;
        for (place, (&item, &through)) in items.iter().zip(&self.through).enumerate() {
            let own = in_band(item);
            bands[item as usize * width + tail.rank] += through - own * all;
            let row = &mut pairs[item as usize * n..][..n];
            for (&later, &further) in items[place + 1..].iter().zip(&self.through[place + 1..]) {
                let other = in_band(later);
                row[later as usize] += (1.0 - other) * through + own * (other * all - further);
            }
        }
    }
}

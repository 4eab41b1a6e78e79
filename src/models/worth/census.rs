//! What a fit needs to know of the data before it starts.

use rustc_hash::FxHashSet;

use super::law::centred;
use super::{SUMMING, accumulate, cuts};
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::{Result, require};
use crate::runtime::{parallel, tables};

/// Weighted sums, end to end: the rows that list each item; the tied groups of each size from 1 to
/// n; for each feature, its total for each item and its squares about each row's midrange; and the
/// rows that tie their whole choice set.
pub fn census(data: &Rankings) -> Result<Vec<f64>> {
    let (n, features) = (data.n_items(), data.feature_names().len());
    let cost = (2 + features) * (data.flat_items().len() / data.len().max(1) + 1);
    let last = 2 * n + features * (n + 1);
    accumulate(data, last + 1, cost, |index, _: &mut (), sums| {
        let (row, weight) = (data.row(index), data.weight(index));
        row.items.iter().for_each(|&item| sums[item as usize] += weight);
        row.groups().for_each(|group| sums[n + group.len() - 1] += weight);
        let k = row.items.len();
        if k > 1 && row.rank(k - 1) == 0 && (k == n || data.unlisted() == Unlisted::Unseen) {
            sums[last] += weight;
        }
        for (feature, sums) in sums[2 * n..last].chunks_mut(n + 1).enumerate() {
            for (&item, values) in row.items.iter().zip(data.row_features(index).chunks(features)) {
                sums[item as usize] += weight * values[feature];
            }
            sums[n] += weight * centred(data, index, feature).map(|x| x * x).sum::<f64>();
        }
        Ok(())
    })
}

/// The weight of the rows with a tie, at `[h, t]` for h items before their first tie and t after
/// their last. The last row and column of the `size` × `size` table stand for that many or more.
pub fn tie_spots(data: &Rankings, size: usize) -> Result<Vec<f64>> {
    require!(size > 0, "the table needs a cell");
    let cost = data.flat_items().len() / data.len().max(1) + 1;
    accumulate(data, size * size, cost, |index, _: &mut (), sums| {
        let row = data.row(index);
        let ties = row.groups().filter(|group| group.len() > 1);
        if let Some(tied) = ties.reduce(|first, last| first.start..last.end) {
            let [head, tail] = [tied.start, row.items.len() - tied.end].map(|n| n.min(size - 1));
            sums[head * size + tail] += data.weight(index);
        }
        Ok(())
    })
}

/// The weight of each outcome of each pair: at `[i, j, 0]` a win of i, and at `[i, j, 1]` a tie.
pub fn tally(data: &Rankings) -> Result<Vec<f64>> {
    let n = data.n_items();
    require!(data.length_range() == (2, 2), "only pairs can be tallied");
    let (items, ranks) = (data.flat_items(), data.flat_ranks());
    tables::sum(cuts(data, 2 * n * n, 2), 2 * n * n, SUMMING, |rows, (), sums| {
        let cells = 2 * rows.start..2 * rows.end;
        let (pairs, ranks) = (items[cells.clone()].as_chunks().0, ranks.map(|ranks| &ranks[cells]));
        let weights = data.weights().map(|weights| &weights[rows]);
        for (row, &[first, second]) in pairs.iter().enumerate() {
            let is_tie = ranks.map_or(0, |ranks| 1 - ranks[2 * row + 1] as usize);
            let weight = weights.map_or(1.0, |weights| weights[row]);
            sums[2 * (first as usize * n + second as usize) + is_tie] += weight;
        }
        Ok(())
    })
}

/// The best place at which a row of positive weight lists each item, or `u32::MAX`. Tied items share
/// the best of their places.
pub fn best_places(data: &Rankings) -> Result<Vec<u32>> {
    let mut best = vec![u32::MAX; data.n_items()];
    for rows in parallel::ranges(data.len(), data.rows_per_task()) {
        parallel::check()?;
        for row in rows.filter(|&row| data.weight(row) > 0.0).map(|row| data.row(row)) {
            for (place, &item) in row.items.iter().enumerate() {
                best[item as usize] = best[item as usize].min(row.rank(place) as u32);
            }
        }
    }
    Ok(best)
}

/// Enough pairs to link each tied group in a row of positive weight, each once, as `i · n + j`.
pub fn tied_pairs(data: &Rankings) -> Result<Vec<u64>> {
    let (n, mut pairs) = (data.n_items() as u64, FxHashSet::default());
    for rows in parallel::ranges(data.len(), data.rows_per_task()) {
        parallel::check()?;
        for row in rows.filter(|&row| data.weight(row) > 0.0).map(|row| data.row(row)) {
            let neighbours = row.groups().flat_map(|group| row.items[group].windows(2));
            pairs.extend(neighbours.map(|pair| u64::from(pair[0]) * n + u64::from(pair[1])));
        }
    }
    Ok(pairs.into_iter().collect())
}

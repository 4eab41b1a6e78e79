//! What a row's net wins should be, given which items it shows.
//!
//! Groups that are shown different subsets win differently with the same taste. Against each of its
//! k − 1 rivals an item is expected to net `tanh(its rating − their mean rating)`. That is
//! Bradley-Terry for pairs, and takes O(k) for a longer row.

use crate::consensus::borda;
use crate::numeric::centre;
use crate::rankings::{Rankings, Row};
use crate::runtime::error::Result;

const MAX_ROUNDS: usize = 50;
const TOLERANCE: f64 = 1e-3;

/// Writes each listed item's expected net wins, which sum to 0, and their slope in its rating.
pub fn expect(row: Row, ratings: &[f64], output: &mut Vec<(f64, f64)>) {
    let own = row.items.iter().map(|&item| ratings[item as usize]);
    let (total, rivals) = (own.clone().sum::<f64>(), (row.items.len() as f64 - 1.0).max(1.0));
    let edges = own.map(|rating| (rating - (total - rating) / rivals).tanh());
    output.clear();
    output.extend(edges.map(|edge| (rivals * edge, rivals * (1.0 - edge * edge))));
    let mean = output.iter().map(|&(wins, _)| wins).sum::<f64>() / output.len() as f64;
    output.iter_mut().for_each(|(wins, _)| *wins -= mean);
}

/// The ratings at which each item's expected net wins are about its real ones.
pub fn fit(data: &Rankings) -> Result<Vec<f64>> {
    // A pull towards 0 as strong as one game, for the items that never lose or never win.
    let ridge = (data.total_weight() / data.len() as f64).min(1.0);
    let mut ratings = vec![0.0; data.n_items()];
    for _ in 0..MAX_ROUNDS {
        let sums = borda::item_sums::<2>(data, |rows, sums| {
            let mut expected = Vec::new();
            for (row, weight) in rows.map(|index| (data.row(index), data.weight(index))) {
                expect(row, &ratings, &mut expected);
                let mut place = 0;
                borda::for_each_score(row, |item, wins| {
                    sums[item][0] += weight * (wins - expected[place].0);
                    sums[item][1] += weight * expected[place].1;
                    place += 1;
                });
            }
        })?;
        let mut largest = 0.0_f64;
        for (rating, [surplus, slope]) in ratings.iter_mut().zip(sums) {
            // Half a Newton step, since the item's rivals move too.
            let step = ((surplus - ridge * *rating) / (slope + ridge)).clamp(-2.0, 2.0) / 2.0;
            (*rating, largest) = (*rating + step, largest.max(step.abs()));
        }
        centre(&mut ratings);
        if largest < TOLERANCE {
            break;
        }
    }
    Ok(ratings)
}

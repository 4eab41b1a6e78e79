//! Split-half scores: how well each ranking follows the consensus on each half of the items.
//!
//! If all voters are alike, and err on each item independently, the two halves are independent,
//! whatever the law of the errors. They go together if some voters are more careful than others.

use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::{Result, require};

/// For each row and half, `Σ merit · wins / √(Σ wins²)` over the half's items, where `wins` are the
/// row's net wins within the half. It is NaN if the row orders no pair there. O(k) a row.
pub fn scores(data: &Rankings, merits: &[f64], is_second: &[bool]) -> Result<Vec<[f64; 2]>> {
    let n = data.n_items();
    require!(merits.len() == n && is_second.len() == n, "each item needs a merit and a half");
    let half = |item: &u32| usize::from(is_second[*item as usize]);
    let count = |items: &[u32]| {
        let second = items.iter().map(half).sum::<usize>();
        [(items.len() - second) as f64, second as f64]
    };
    let all = Vec::from_iter(0..n as u32);
    let mut totals = [0.0; 2];
    all.iter().for_each(|item| totals[half(item)] += merits[*item as usize]);
    let sizes = count(&all);
    data.map_blocks(|rows, output: &mut [[f64; 2]]| {
        for (row, scores) in rows.map(|row| data.row(row)).zip(output) {
            let listed = count(row.items);
            let (seen, mut unlisted) = match data.unlisted() {
                Unlisted::Below => (sizes, totals),
                Unlisted::Unseen => (listed, [0.0; 2]),
            };
            let (mut ahead, mut products, mut squares) = ([0.0; 2], [0.0; 2], [0.0; 2]);
            for group in row.groups().map(|group| &row.items[group]) {
                let tied = count(group);
                for item in group {
                    let (h, merit) = (half(item), merits[*item as usize]);
                    let wins = seen[h] - tied[h] - 2.0 * ahead[h];
                    products[h] += merit * wins;
                    squares[h] += wins * wins;
                    unlisted[h] -= merit;
                }
                ahead = [ahead[0] + tied[0], ahead[1] + tied[1]];
            }
            *scores = [0, 1].map(|h| {
                let left = seen[h] - listed[h];
                let losses = if left > 0.0 { listed[h] * unlisted[h] } else { 0.0 };
                (products[h] - losses) / (squares[h] + left * listed[h] * listed[h]).sqrt()
            });
        }
        Ok(())
    })
}

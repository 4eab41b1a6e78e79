//! Borda's rule: order the items by their mean place.

use crate::rankings::pairs::PairCounts;
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::parallel;

/// The row sums of `N − Nᵀ`: how many more comparisons each item won than lost.
///
/// For top-k lists this orders the items by mean place, an unlisted or tied item taking the mean
/// of the places that its group shares.
pub fn net_wins(pairs: &PairCounts) -> Vec<f64> {
    let n = pairs.n_items();
    let all_named =
        if pairs.unlisted() == Unlisted::Below { pairs.named().iter().sum() } else { 0.0 };
    let score = |i: usize| {
        let mut inside = 0.0;
        pairs.for_each_partner(i, |_, ahead, behind| inside += ahead - behind);
        n as f64 * pairs.lead(i) - all_named + inside
    };
    (0..n).map(score).collect()
}

/// The items by `net_wins`, ties going by code. Items that nobody lists come last.
pub fn ordering(pairs: &PairCounts) -> Vec<u32> {
    let scores = net_wins(pairs);
    let (mut listed, never): (Vec<u32>, Vec<u32>) =
        (0..pairs.n_items() as u32).partition(|&item| pairs.named()[item as usize] > 0.0);
    listed.sort_by(|&a, &b| (scores[b as usize] + 0.0).total_cmp(&(scores[a as usize] + 0.0)));
    listed.extend(never);
    listed
}

/// How much each item's total place falls when an unlisted item takes place k + 1, and not the mean
/// of the places left: `(n − k − 1)/2` for each list of length k that leaves it out.
pub fn tail_shifts(data: &Rankings) -> Result<Vec<f64>> {
    let n = data.n_items();
    let size = data.rows_per_task().max(data.len().div_ceil(16));
    let parts = parallel::blocks(data.len(), size, |rows| {
        let (mut all, mut listed) = (0.0, vec![0.0; n]);
        for row in rows {
            let items = data.row(row).items;
            let shift = data.weight(row) * (n - items.len()).saturating_sub(1) as f64 / 2.0;
            all += shift;
            items.iter().for_each(|&item| listed[item as usize] += shift);
        }
        Ok((all, listed))
    })?;
    Ok((0..n).map(|item| parts.iter().map(|(all, listed)| all - listed[item]).sum()).collect())
}

//! By item, a stage's total is the weight with which worse items precede its own. On complete
//! rankings that needs only the pair counts.

use std::ops::Range;

use super::profile::Profile;
use super::search::Landscape;
use crate::rankings::pairs::PairCounts;
use crate::runtime::error::Result;

impl Landscape for PairCounts {
    #[inline(always)]
    fn swap(&self, upper: u32, lower: u32, place: usize, totals: &mut [f64]) -> Range<usize> {
        let (upper, lower) = (upper as usize, lower as usize);
        (totals[place], totals[place + 1]) = (
            totals[place + 1] + self.before(upper, lower),
            totals[place] - self.before(lower, upper),
        );
        place..place + 2
    }
}

/// The most likely consensus and its log-likelihood, in O(2ⁿ n²).
///
/// A stage's total depends on its item and on the set after it, not on that set's order. So the best
/// order of a set is some item followed by the best order of the rest.
pub fn best_ordering(pairs: &PairCounts, profile: &Profile) -> Result<(Vec<u32>, f64)> {
    let (n, counts) = (pairs.n_items(), pairs.to_dense()?);
    let mut best = vec![(0.0, 0); 1 << n];
    let mut candidates = Vec::new();
    for set in 1..best.len() {
        let (stage, members) =
            (n - set.count_ones() as usize, (0..n).filter(|i| set >> i & 1 == 1));
        candidates.clear();
        candidates.extend(members.clone().map(|first| {
            let total: f64 = members.clone().map(|worse| counts[worse * n + first]).sum();
            (best[set ^ 1 << first].0 + profile.at_most(stage, total), first, total)
        }));
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        best[set].0 = f64::NEG_INFINITY;
        for &(bound, first, total) in &candidates {
            if bound > best[set].0 {
                let value = best[set ^ 1 << first].0 + profile.value(stage, total);
                best[set] = if value > best[set].0 { (value, first) } else { best[set] };
            }
        }
    }
    let mut set = best.len() - 1;
    let score = best[set].0;
    let take = |_| {
        let first = best[set].1;
        set ^= 1 << first;
        first as u32
    };
    Ok(((0..n).map(take).collect(), score))
}

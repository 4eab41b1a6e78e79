//! Kemeny's rule: the ordering at the least total distance from the data.

mod local;
pub mod subsets;

use super::borda;
use crate::error::Result;
use crate::numeric::permutation;
use crate::parallel;
use crate::rankings::pairs::PairCounts;

pub struct Solution {
    pub ordering: Vec<u32>,
    /// Whether no ordering is better.
    pub optimal: bool,
}

/// Improves `start` (Borda's ordering if there is none), and never worsens it. The same input
/// always gives the same ordering, so fits can rely on it.
///
/// Single items move until none can gain. The result is then cut wherever no later item beats an
/// earlier one, for some optimum respects every such cut, and pieces of at most `exact_items` items
/// are solved exactly.
pub fn solve(pairs: &PairCounts, start: Option<Vec<u32>>, exact_items: usize) -> Result<Solution> {
    let start = start.unwrap_or_else(|| borda::ordering(pairs));
    permutation::places(&start, pairs.n_items())?;
    // An item that nobody lists beats none, so it can go last at no cost.
    let (mut ordering, never): (Vec<u32>, Vec<u32>) =
        start.iter().partition(|&&item| pairs.named()[item as usize] > 0.0);
    local::move_items(pairs, &mut ordering)?;
    let sizes = local::independent_pieces(pairs, &ordering)?;
    let exact_items = exact_items.min(subsets::MAX_ITEMS);
    let optimal = sizes.iter().all(|&size| size <= exact_items.max(2));
    for piece in parallel::split(&mut ordering, sizes) {
        if (3..=exact_items).contains(&piece.len()) {
            subsets::solve(piece, |i, j| pairs.margin(i as usize, j as usize))?;
        }
    }
    ordering.extend(never);
    Ok(Solution { ordering, optimal })
}

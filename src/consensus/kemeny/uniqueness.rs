//! Whether another ordering costs the same as an optimal one.

use super::{Layout, subsets};
use crate::rankings::pairs::PairCounts;
use crate::runtime::error::Result;
use crate::runtime::parallel;

/// How far one item is moved in the search for an equal ordering.
const REACH: usize = 32;
/// Components of up to this many items are searched in full, if all the items are few enough.
const EXACT_ITEMS: usize = 16;
const SPLIT_ITEMS: usize = 500;

pub enum Uniqueness {
    Proven,
    /// Another optimal ordering has the second of these items ahead of the first.
    Disproven(u32, u32),
    Unknown,
}

/// `ordering` must be optimal. The items that nobody lists can go in any order, and do not count.
pub fn of(pairs: &PairCounts, ordering: &[u32]) -> Result<Uniqueness> {
    let margin = |i: u32, j: u32| pairs.margin(i as usize, j as usize);
    let is_listed = |&item: &u32| pairs.named()[item as usize] > 0.0;
    let listed = Vec::from_iter(ordering.iter().copied().filter(is_listed));
    for (place, &item) in listed.iter().enumerate() {
        parallel::check()?;
        let (mut down, mut up) = (0.0, 0.0);
        for step in 1..=REACH {
            if let Some(&later) = listed.get(place + step) {
                down += margin(item, later);
                if down.abs() <= pairs.rounding() {
                    return Ok(Uniqueness::Disproven(item, later));
                }
            }
            if let Some(&earlier) = listed.get(place.wrapping_sub(step)) {
                up += margin(earlier, item);
                if up.abs() <= pairs.rounding() {
                    return Ok(Uniqueness::Disproven(earlier, item));
                }
            }
        }
    }
    if listed.len() > SPLIT_ITEMS {
        return Ok(Uniqueness::Unknown);
    }
    // No two neighbours draw, so the components have one order, and only their insides can differ.
    let (layout, mut verdict) = (Layout::of(pairs, Some(ordering.to_vec()))?, Uniqueness::Proven);
    for own in layout.cycles.into_iter().map(|span| &layout.ordering[span]) {
        if own.len() > EXACT_ITEMS {
            verdict = Uniqueness::Unknown;
            continue;
        }
        // Of equal optima the recursion takes the nearest to its input, here the farthest from ours.
        let mut other = Vec::from_iter(own.iter().rev().copied());
        subsets::solve(&mut other, margin)?;
        if let Some((&ours, &theirs)) = own.iter().zip(&other).find(|(a, b)| a != b) {
            return Ok(Uniqueness::Disproven(ours, theirs));
        }
    }
    Ok(verdict)
}

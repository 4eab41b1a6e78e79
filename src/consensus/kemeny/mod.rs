//! Kemeny's rule: the ordering at the least total distance from the data.
//!
//! `solve` is the quick answer that fits call many times, and `search::Search` the one with a proof.

mod components;
mod local;
mod margins;
pub mod piece;
mod relaxation;
pub mod search;
pub mod subsets;
pub mod uniqueness;

use std::ops::Range;
use std::time::{Duration, Instant};

use margins::Margins;

use super::borda;
use crate::numeric::permutation;
use crate::rankings::pairs::PairCounts;
use crate::runtime::error::Result;
use crate::runtime::parallel;

pub struct Solution {
    pub ordering: Vec<u32>,
    /// Whether no ordering is better.
    pub optimal: bool,
}

/// Improves `start` (Borda's ordering if there is none), and never worsens it. The same input
/// always gives the same ordering, so fits can rely on it.
///
/// In each strong component of the majority graph, single items move until none can gain. Components
/// of at most `exact_items` items are then solved exactly.
pub fn solve(pairs: &PairCounts, start: Option<Vec<u32>>, exact_items: usize) -> Result<Solution> {
    let Layout { mut ordering, cycles } = Layout::of(pairs, start)?;
    let (mut numbers, mut optimal) = (vec![u32::MAX; pairs.n_items()], true);
    for span in cycles {
        let items = &mut ordering[span];
        let mut moved = Vec::from_iter(0..items.len() as u32);
        local::descend(&mut Margins::of(pairs, items, &mut numbers)?, &mut moved, Deadline::NEVER)?;
        moved.iter_mut().for_each(|number| *number = items[*number as usize]);
        items.copy_from_slice(&moved);
        if items.len() <= exact_items.min(subsets::MAX_ITEMS) {
            subsets::solve(items, |i, j| pairs.margin(i as usize, j as usize))?;
        } else {
            optimal = false;
        }
    }
    Ok(Solution { ordering, optimal })
}

/// An ordering that is optimal once each of its `cycles`, the components of several items, is.
struct Layout {
    ordering: Vec<u32>,
    cycles: Vec<Range<usize>>,
}

impl Layout {
    fn of(pairs: &PairCounts, start: Option<Vec<u32>>) -> Result<Self> {
        let start = start.map_or_else(|| borda::ordering(pairs), Ok)?;
        permutation::places(&start, pairs.n_items())?;
        // An item that nobody lists beats none, so it can go last at no cost.
        let (mut ordering, never): (Vec<u32>, Vec<u32>) =
            start.iter().partition(|&&item| pairs.named()[item as usize] > 0.0);
        let mut end = 0;
        let span = |size| {
            end += size;
            end - size..end
        };
        let spans = components::split(pairs, &mut ordering)?.into_iter().map(span);
        let cycles = spans.filter(|span| span.len() > 1).collect();
        ordering.extend(never);
        Ok(Self { ordering, cycles })
    }
}

/// When a search must return what it has.
#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    const NEVER: Self = Self(None);

    /// A span too long for the clock, such as infinity, never ends.
    pub fn after(seconds: f64) -> Self {
        let span = Duration::try_from_secs_f64(seconds.max(0.0)).ok();
        Self(span.and_then(|span| Instant::now().checked_add(span)))
    }

    /// Fails if the job is cancelled.
    fn has_passed(self) -> Result<bool> {
        parallel::check()?;
        Ok(self.0.is_some_and(|end| Instant::now() >= end))
    }
}

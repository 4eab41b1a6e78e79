//! Rankings as flat item codes and offsets. They are checked once, when built, and never change.

mod build;
mod contests;
mod features;
pub mod groups;
pub mod labels;
mod links;
pub mod pairs;
pub mod shapes;
mod views;

use std::ops::Range;
use std::sync::Arc;

pub use build::{MISSING, Offsets, RowWriter};
pub use features::Features;

use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// What a ranking says about the items that it leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlisted {
    /// They are tied, after all the listed ones: a top-k list.
    Below,
    /// Nothing: a ranking of a subset.
    Unseen,
}

struct Lists {
    items: Vec<u32>,
    offsets: Offsets,
    /// Beside each item, the place at which its tied group starts. `None` if no row has a tie.
    ranks: Option<Vec<u32>>,
}

/// Cloning shares the data.
#[derive(Clone)]
pub struct Rankings {
    n_items: usize,
    unlisted: Unlisted,
    lists: Arc<Lists>,
    weights: Option<Arc<Vec<f64>>>,
    features: Arc<Features>,
}

/// One ranking: distinct items, best first. Tied items are adjacent, in order of code.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Row<'a> {
    pub items: &'a [u32],
    /// Beside each item, the place at which its tied group starts. `None` if the data has no tie.
    pub ranks: Option<&'a [u32]>,
}

impl Row<'_> {
    /// The place at which the tied group around `place` starts.
    #[inline(always)]
    pub fn rank(&self, place: usize) -> usize {
        self.ranks.map_or(place, |ranks| ranks[place] as usize)
    }

    /// The places of each tied group, best first. An item that ties with none is a group of one.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        let (row, mut start) = (*self, 0);
        std::iter::from_fn(move || {
            let len = row.items.len();
            let end = (start + 1..len).find(|&place| row.rank(place) != start).unwrap_or(len);
            (start < len).then(|| std::mem::replace(&mut start, end)..end)
        })
    }
}

impl Rankings {
    /// Top-k lists of weight 1, without features.
    fn of(n_items: usize, lists: Lists) -> Self {
        let (lists, features) = (Arc::new(lists), Arc::default());
        Self { n_items, unlisted: Unlisted::Below, lists, weights: None, features }
    }

    pub fn len(&self) -> usize {
        self.lists.offsets.rows()
    }

    pub fn n_items(&self) -> usize {
        self.n_items
    }

    pub fn unlisted(&self) -> Unlisted {
        self.unlisted
    }

    pub fn has_ties(&self) -> bool {
        self.lists.ranks.is_some()
    }

    /// Whether some row leaves an item unseen. Complete rankings mean the same under either reading.
    pub fn has_subsets(&self) -> bool {
        self.unlisted == Unlisted::Unseen && self.length_range().0 < self.n_items
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> Row<'_> {
        let span = self.lists.offsets.span(row..row + 1);
        Row {
            items: &self.lists.items[span.clone()],
            ranks: self.lists.ranks.as_ref().map(|ranks| &ranks[span]),
        }
    }

    /// The items of each of these rows, for less than `row` costs.
    #[inline(always)]
    pub fn lists(&self, rows: Range<usize>) -> impl Iterator<Item = &[u32]> {
        self.offsets().cut(rows.clone(), &self.flat_items()[self.offsets().span(rows)])
    }

    #[inline(always)]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// `None` if every row has weight 1.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_ref().map(|weights| weights.as_slice())
    }

    pub fn total_weight(&self) -> f64 {
        self.weights().map_or(self.len() as f64, |weights| weights.iter().sum())
    }

    /// Every row's items, end to end.
    pub fn flat_items(&self) -> &[u32] {
        &self.lists.items
    }

    pub fn flat_ranks(&self) -> Option<&[u32]> {
        self.lists.ranks.as_deref()
    }

    pub fn offsets(&self) -> &Offsets {
        &self.lists.offsets
    }

    /// The lengths of the shortest and the longest list.
    pub fn length_range(&self) -> (usize, usize) {
        self.lists.offsets.length_range()
    }

    /// These rows, with those of one length together, so that they can be taken side by side.
    pub fn by_length(&self, rows: Range<usize>) -> Vec<usize> {
        const KINDS: usize = 128;
        let Offsets::Varying(starts, _) = self.offsets() else { return rows.collect() };
        let kinds = starts[rows.start..=rows.end].windows(2).map(|row| (row[1] - row[0]) % KINDS);
        let (mut slots, mut sorted) = ([0; KINDS + 1], vec![0; rows.len()]);
        kinds.clone().for_each(|kind| slots[kind + 1] += 1);
        (1..KINDS).for_each(|kind| slots[kind] += slots[kind - 1]);
        for (row, kind) in rows.zip(kinds) {
            sorted[slots[kind]] = row;
            slots[kind] += 1;
        }
        sorted
    }

    /// Rows in a parallel task whose work grows with the length of a list.
    pub fn rows_per_task(&self) -> usize {
        parallel::rows_per_task(self.lists.items.len() / self.len().max(1))
    }

    /// One value a row, in parallel: `work(rows, output)` fills the values of a block of rows.
    pub fn map_blocks<T: bytemuck::Zeroable + Send>(
        &self,
        work: impl Fn(Range<usize>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let mut output = memory::zeros(self.len(), 1, "a value for each ranking")?;
        parallel::fill(&mut output, self.rows_per_task(), |first, values| {
            work(first..first + values.len(), values)
        })?;
        Ok(output)
    }

    /// For each row, whether it orders any pair of items.
    pub fn informative(&self) -> Result<Vec<bool>> {
        let (shortest, longest) = self.length_range();
        let has_tails = self.unlisted == Unlisted::Below && longest < self.n_items;
        if (shortest > 0 && has_tails) || (shortest > 1 && !self.has_ties()) {
            return Ok(vec![true; self.len()]);
        }
        // A list of fewer items than this beats the unlisted ones.
        let whole = if self.unlisted == Unlisted::Below { self.n_items } else { 0 };
        self.map_blocks(|rows, output| {
            let cells = self.offsets().span(rows.clone());
            let ranks = &self.flat_ranks().unwrap_or(self.flat_items())[cells];
            let has_ties = self.has_ties();
            if shortest == 2 && longest == 2 && has_ties {
                let pairs = ranks.as_chunks::<2>().0.iter().zip(output);
                pairs.for_each(|(ranks, informative)| *informative = ranks[1] > 0);
                return Ok(());
            }
            for (row, informative) in self.offsets().cut(rows, ranks).zip(output) {
                let is_ordered = |&last: &u32| if has_ties { last > 0 } else { row.len() > 1 };
                *informative =
                    row.last().is_some_and(|last| (row.len() < whole) | is_ordered(last));
            }
            Ok(())
        })
    }

    /// The same lists with other weights, or with weight 1.
    pub fn with_weights(&self, weights: Option<Vec<f64>>) -> Result<Self> {
        if let Some(weights) = &weights {
            require!(
                weights.len() == self.len(),
                "{} weights for {} rows",
                weights.len(),
                self.len()
            );
            let bad = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight));
            require!(
                bad.is_none(),
                "the weight of row {} is negative or not finite",
                bad.unwrap_or(0)
            );
        }
        Ok(Self { weights: weights.map(Arc::new), ..self.clone() })
    }

    pub fn with_unlisted(&self, unlisted: Unlisted) -> Self {
        Self { unlisted, ..self.clone() }
    }
}

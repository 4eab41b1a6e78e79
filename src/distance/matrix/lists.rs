//! Distances from the lists themselves: O(k log k) each, however many items there are.

use super::{Cell, Line};
use crate::numeric::permutation::inversions;
use crate::rankings::{Rankings, Row, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::{parallel, simd};

/// About how many operations the matrix takes.
pub fn cost(a: &Rankings, b: &Rankings) -> f64 {
    let longest = a.length_range().1.max(b.length_range().1) as f64;
    a.len() as f64 * b.len() as f64 * (longest + 2.0) * 50.0
}

pub(super) fn write<T: Cell>(
    a: &Rankings,
    b: &Rankings,
    p: f64,
    lines: &mut [Line<T>],
) -> Result<()> {
    let mut comparer = Comparer::new(a);
    for Line { row, cells } in lines {
        comparer.load(a.row(*row));
        let first = b.len() - cells.len();
        for columns in parallel::ranges(cells.len(), b.rows_per_task().min(a.rows_per_task())) {
            parallel::check()?;
            simd::dispatch(
                #[inline(always)]
                || {
                    for column in columns {
                        cells[column] =
                            T::from_distance(comparer.distance(b.row(first + column), p));
                    }
                },
            );
        }
    }
    Ok(())
}

const UNLISTED: u32 = u32::MAX;

/// Holds one ranking by item, and measures others against it.
struct Comparer<'a> {
    unlisted: Unlisted,
    ours: Row<'a>,
    /// One more than each item's place in `ours`, or 0. Zeroed memory is free until it is touched.
    place: Vec<u32>,
    is_shared: Vec<bool>,
    ranks: Vec<u32>,
    scratch: Vec<u32>,
}

impl<'a> Comparer<'a> {
    fn new(data: &Rankings) -> Self {
        let (ours, place) = (Row { items: &[], ranks: None }, vec![0; data.n_items()]);
        Self {
            unlisted: data.unlisted(),
            ours,
            place,
            is_shared: Vec::new(),
            ranks: Vec::new(),
            scratch: Vec::new(),
        }
    }

    fn load(&mut self, row: Row<'a>) {
        self.ours.items.iter().for_each(|&item| self.place[item as usize] = 0);
        row.items.iter().zip(1..).for_each(|(&item, place)| self.place[item as usize] = place);
        self.ours = row;
    }

    /// Lays out our ranks in their order, ascending within each of their ties. The pairs ordered
    /// oppositely are then the inversions.
    #[inline(always)]
    fn distance(&mut self, theirs: Row, p: f64) -> f64 {
        let below = self.unlisted == Unlisted::Below;
        self.is_shared.clear();
        self.is_shared.resize(self.ours.items.len(), false);
        self.ranks.clear();
        let (mut tied_by_them, mut tied_by_both) = (0, 0);
        let mut close_group = |group: &mut [u32]| {
            if group.len() > 1 {
                group.sort_unstable();
                tied_by_them += pairs(group.len());
                tied_by_both += equal_pairs(group);
            }
        };
        for group in theirs.groups() {
            let start = self.ranks.len();
            for &item in &theirs.items[group] {
                match (self.place[item as usize] as usize).checked_sub(1) {
                    Some(place) => {
                        self.is_shared[place] = true;
                        self.ranks.push(self.ours.rank(place) as u32);
                    }
                    None if below => self.ranks.push(UNLISTED),
                    None => {}
                }
            }
            close_group(&mut self.ranks[start..]);
        }
        if below {
            let start = self.ranks.len();
            let only_ours = (0..self.is_shared.len()).filter(|&place| !self.is_shared[place]);
            self.ranks.extend(only_ours.map(|place| self.ours.rank(place) as u32));
            close_group(&mut self.ranks[start..]);
        }
        let opposed = inversions(&mut self.ranks, &mut self.scratch) as f64;
        if p == 0.0 {
            return opposed;
        }
        self.ranks.sort_unstable();
        opposed + p * (equal_pairs(&self.ranks) + tied_by_them - 2 * tied_by_both) as f64
    }
}

fn pairs(count: usize) -> u64 {
    count as u64 * (count as u64 - 1) / 2
}

fn equal_pairs(sorted: &[u32]) -> u64 {
    sorted.chunk_by(|a, b| a == b).map(|run| pairs(run.len())).sum()
}

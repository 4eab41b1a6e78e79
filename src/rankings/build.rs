//! Building and checking rankings.

use std::ops::Range;

use super::{Features, Lists, Rankings, Row};
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel, simd};

/// The code of an empty cell, which `Rankings::from_cells` passes over.
pub const MISSING: u32 = u32::MAX;

/// Where each row lies in the flat arrays.
#[derive(Clone)]
pub enum Offsets {
    Fixed {
        rows: usize,
        length: usize,
    },
    /// The start of each row, then the end of the last; and the least and the greatest length.
    Varying(Vec<usize>, (usize, usize)),
}

impl Offsets {
    pub fn from_lengths(lengths: &[u32]) -> Self {
        let low = lengths.iter().copied().min().unwrap_or(0) as usize;
        let high = lengths.iter().copied().max().unwrap_or(0) as usize;
        if low == high {
            return Self::Fixed { rows: lengths.len(), length: low };
        }
        let mut end = 0;
        let ends = lengths.iter().map(|&length| {
            end += length as usize;
            end
        });
        Self::Varying(std::iter::once(0).chain(ends).collect(), (low, high))
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Fixed { rows, .. } => *rows,
            Self::Varying(starts, _) => starts.len() - 1,
        }
    }

    /// The part of the flat arrays that these rows take.
    #[inline(always)]
    pub fn span(&self, rows: Range<usize>) -> Range<usize> {
        match self {
            Self::Fixed { length, .. } => rows.start * length..rows.end * length,
            Self::Varying(starts, _) => starts[rows.start]..starts[rows.end],
        }
    }

    /// Cuts `cells`, which are these rows' part of a flat array, into rows.
    #[inline(always)]
    pub fn cut<'a, T>(
        &'a self,
        rows: Range<usize>,
        mut cells: &'a [T],
    ) -> impl Iterator<Item = &'a [T]> {
        let (length, starts) = match self {
            Self::Fixed { length, .. } => (*length, None),
            Self::Varying(starts, _) => (0, Some(&starts[..])),
        };
        rows.map(move |row| {
            let own;
            (own, cells) =
                cells.split_at(starts.map_or(length, |starts| starts[row + 1] - starts[row]));
            own
        })
    }

    pub fn total(&self) -> usize {
        self.span(0..self.rows()).end
    }

    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        (0..self.rows()).map(|row| self.span(row..row + 1).len())
    }

    pub(super) fn length_range(&self) -> (usize, usize) {
        match self {
            Self::Fixed { length, .. } => (*length, *length),
            Self::Varying(_, range) => *range,
        }
    }

    /// Blocks of rows for parallel tasks, each with its part of `flat`.
    pub fn split<'a, T>(&self, flat: &'a mut [T]) -> Vec<(Range<usize>, &'a mut [T])> {
        let blocks =
            parallel::ranges(self.rows(), parallel::rows_per_task(flat.len() / self.rows().max(1)));
        let parts = parallel::split(flat, blocks.clone().map(|rows| self.span(rows).len()));
        blocks.zip(parts).collect()
    }
}

/// Collects the rows of one block.
#[derive(Default)]
pub struct RowWriter {
    items: Vec<u32>,
    ranks: Vec<u32>,
    lengths: Vec<u32>,
    has_ties: bool,
}

impl RowWriter {
    /// Appends a row of `(item, key)`, best first; neighbours with equal keys are tied.
    pub fn push<K: PartialEq>(&mut self, entries: impl IntoIterator<Item = (u32, K)>) {
        let start = self.items.len();
        let (mut group, mut last) = (start, None);
        for (item, key) in entries {
            if last.as_ref() == Some(&key) {
                self.has_ties = true;
            } else {
                self.items[group..].sort_unstable();
                group = self.items.len();
            }
            self.items.push(item);
            self.ranks.push((group - start) as u32);
            last = Some(key);
        }
        self.items[group..].sort_unstable();
        self.lengths.push((self.items.len() - start) as u32);
    }

    pub fn push_row(&mut self, row: Row) {
        if row.ranks.is_some() {
            return self.push(row.items.iter().enumerate().map(|(at, &item)| (item, row.rank(at))));
        }
        self.items.extend_from_slice(row.items);
        self.ranks.extend(0..row.items.len() as u32);
        self.lengths.push(row.items.len() as u32);
    }
}

impl Rankings {
    /// Untied top-k lists that a kernel made, and so knows to hold distinct items below `n_items`.
    pub fn from_valid(n_items: usize, items: Vec<u32>, offsets: Offsets) -> Self {
        Self::of(n_items, Lists { items, offsets, ranks: None })
    }

    /// Top-k lists that a kernel writes block by block, each of about `cost` items, all valid.
    pub fn from_writer(
        n_items: usize,
        rows: usize,
        cost: usize,
        write: impl Fn(Range<usize>, &mut RowWriter) + Sync,
    ) -> Result<Self> {
        memory::ensure(rows as f64 * (cost as f64 + 1.0) * 16.0, "a copy of the rankings")?;
        let blocks = parallel::blocks(rows, parallel::rows_per_task(cost), |rows| {
            let mut writer = RowWriter::default();
            write(rows, &mut writer);
            Ok(writer)
        })?;
        let join = |part: fn(&RowWriter) -> &[u32]| -> Result<Vec<u32>> {
            let parts = blocks.iter().map(|block| (part(block), part(block).len()));
            let (flat, _) = memory::filled(parts, "a copy of the rankings", |part, output| {
                output.copy_from_slice(part);
                Ok(())
            })?;
            Ok(flat)
        };
        let has_ties = blocks.iter().any(|block| block.has_ties);
        let lists = Lists {
            items: join(|block| &block.items)?,
            offsets: Offsets::from_lengths(&join(|block| &block.lengths)?),
            ranks: has_ties.then(|| join(|block| &block.ranks)).transpose()?,
        };
        Ok(Self::of(n_items, lists))
    }

    /// Checks and stores top-k lists from outside.
    ///
    /// With `keys`, each row is sorted by them, lowest first, and equal keys tie. A cell whose code
    /// is `MISSING` or whose key is NaN is passed over.
    pub fn from_cells<C: Copy + Into<u32> + Sync>(
        n_items: usize,
        codes: &[C],
        offsets: Offsets,
        keys: Option<&[f64]>,
        features: &Features,
    ) -> Result<Self> {
        require!(n_items < MISSING as usize, "{n_items} items are more than a code can tell apart");
        require!(
            offsets.total() == codes.len(),
            "the lengths of the lists do not add up to their items"
        );
        require!(keys.is_none_or(|keys| keys.len() == codes.len()), "each item needs one rank");
        require!(
            features.values.len() == codes.len() * features.names.len(),
            "each item needs one value of each feature"
        );
        let has_gaps = || {
            size_of::<C>() == 4
                && codes.iter().fold(false, |any, &code| any | (code.into() == MISSING))
        };
        let rankings = if keys.is_some() || has_gaps() {
            let sorted = Self::from_writer(
                n_items,
                offsets.rows(),
                codes.len() / offsets.rows().max(1),
                |rows, writer| {
                    let mut entries = Vec::new();
                    for row in rows {
                        let cells = offsets.span(row..row + 1);
                        let entries_of_row = cells.map(|cell| {
                            (codes[cell].into(), keys.map_or(cell as f64, |keys| keys[cell]))
                        });
                        entries.clear();
                        entries.extend(
                            entries_of_row.filter(|&(code, key)| code != MISSING && !key.is_nan()),
                        );
                        entries.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
                        writer.push(entries.iter().copied());
                    }
                },
            )?;
            parallel::blocks(sorted.len(), sorted.rows_per_task(), |rows| {
                let items = &sorted.flat_items()[sorted.offsets().span(rows.clone())];
                check_rows(n_items, sorted.offsets(), rows, items)
            })?;
            sorted
        } else {
            let mut items = memory::zeros(codes.len(), 1, "a copy of the rankings")?;
            // Each block is checked while it is still in the cache.
            parallel::map(offsets.split(&mut items), |(rows, items)| {
                let codes = &codes[offsets.span(rows.clone())];
                items.iter_mut().zip(codes).for_each(|(item, &code)| *item = code.into());
                check_rows(n_items, &offsets, rows, items)
            })?;
            Self::from_valid(n_items, items, offsets.clone())
        };
        let is_listed = |cell: usize| !keys.is_some_and(|keys| keys[cell].is_nan());
        let code = |cell| if is_listed(cell) { codes[cell].into() } else { MISSING };
        rankings.inherit(features, &|row| offsets.span(row..row + 1), &code)
    }
}

/// Refuses a code out of range, or an item twice in a row. `items` are those of the `rows`.
fn check_rows(n_items: usize, offsets: &Offsets, rows: Range<usize>, items: &[u32]) -> Result<()> {
    simd::dispatch(
        #[inline(always)]
        || {
            let highest = items.iter().fold(0, |highest, &code| highest.max(code));
            require!(
                items.is_empty() || (highest as usize) < n_items,
                "an item's code is out of range"
            );
            let mut sorted = Vec::new();
            for (row, items) in rows.clone().zip(offsets.cut(rows, items)) {
                // Distinct low bits prove distinct items, and settle nearly every short list.
                let bits = items.iter().fold(0_u64, |bits, &item| bits | 1 << (item % 64));
                if bits.count_ones() as usize != items.len() {
                    items.clone_into(&mut sorted);
                    sorted.sort_unstable();
                    if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
                        return Err(Error::Repeated { row, item: pair[0] });
                    }
                }
            }
            Ok(())
        },
    )
}

//! Rankings made from other rankings.

use std::cmp::Ordering::Equal;
use std::sync::Arc;

use rand::seq::SliceRandom;

use super::{Features, MISSING, Offsets, Rankings, RowWriter};
use crate::runtime::error::{Result, require};
use crate::runtime::tables::{self, Cuts};
use crate::runtime::{memory, parallel, random};

impl Rankings {
    fn mean_length(&self) -> usize {
        self.flat_items().len() / self.len().max(1)
    }

    /// Rewrites every row, and keeps the weights and the meaning of unlisted items, but no features.
    pub fn rewrite(
        &self,
        n_items: usize,
        write: impl Fn(std::ops::Range<usize>, &mut RowWriter) + Sync,
    ) -> Result<Self> {
        let lists = Self::from_writer(n_items, self.len(), self.mean_length(), write)?.lists;
        Ok(Self { n_items, lists, features: Arc::default(), ..self.clone() })
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[usize]) -> Result<Self> {
        require!(rows.iter().all(|&row| row < self.len()), "a row is out of range");
        let taken = if self.has_ties() {
            Self::from_writer(self.n_items, rows.len(), self.mean_length(), |block, writer| {
                rows[block].iter().for_each(|&row| writer.push_row(self.row(row)));
            })?
        } else {
            let lengths = Vec::from_iter(rows.iter().map(|&row| self.row(row).items.len() as u32));
            let offsets = Offsets::from_lengths(&lengths);
            let mut items = memory::zeros(offsets.total(), 1, "a copy of the rankings")?;
            parallel::map(offsets.split(&mut items), |(block, mut items)| {
                // Consecutive rows are copied at once.
                for run in rows[block].chunk_by(|a, b| a + 1 == *b) {
                    let cells = self.offsets().span(run[0]..run[0] + run.len());
                    let copy = items.split_off_mut(..cells.len()).expect("the rows fill the copy");
                    copy.copy_from_slice(&self.flat_items()[cells]);
                }
                Ok(())
            })?;
            Self::from_valid(self.n_items, items, offsets)
        };
        let weights = self.weights().map(|weights| rows.iter().map(|&row| weights[row]).collect());
        let names = self.feature_names().to_vec();
        let mut values = memory::zeros(taken.flat_items().len(), names.len(), "the features")?;
        if !names.is_empty() {
            values.clear();
            rows.iter().for_each(|&row| values.extend_from_slice(self.row_features(row)));
        }
        let taken = taken.with_features(Features { names, values })?;
        taken.with_unlisted(self.unlisted).with_weights(weights)
    }

    /// Each row's first `k` places. A tied group that starts within them is kept whole.
    pub fn top(&self, k: usize) -> Result<Self> {
        self.rewrite(self.n_items, |rows, writer| {
            for row in rows.map(|row| self.row(row)) {
                let entries =
                    row.items.iter().enumerate().map(|(place, &item)| (item, row.rank(place)));
                writer.push(entries.take_while(|&(_, rank)| rank < k));
            }
        })?
        .inherit_from(self)
    }

    /// Puts each tied group of listed items in a uniformly random order.
    pub fn break_ties(&self, seed: u64) -> Result<Self> {
        self.rewrite(self.n_items, |rows, writer| {
            let (mut rng, mut items) = (random::stream(seed, rows.start), Vec::new());
            for row in rows.map(|row| self.row(row)) {
                row.items.clone_into(&mut items);
                row.groups().for_each(|group| items[group].shuffle(&mut rng));
                writer.push(items.iter().copied().zip(0..));
            }
        })?
        .inherit_from(self)
    }

    /// Gives item `i` the code `codes[i]` among `n_items`, or drops it if that is `MISSING`.
    pub fn relabel(&self, codes: &[u32], n_items: usize) -> Result<Self> {
        require!(codes.len() == self.n_items, "each item needs one new code");
        let mut used = memory::zeros::<bool>(n_items, 1, "the items")?;
        let is_new = |&code: &u32| {
            code == MISSING
                || used.get_mut(code as usize).is_some_and(|used| !std::mem::replace(used, true))
        };
        require!(codes.iter().all(is_new), "new codes must be distinct and in range");
        if self.has_ties() || codes.contains(&MISSING) {
            let recoded = self.rewrite(n_items, |rows, writer| {
                for row in rows.map(|row| self.row(row)) {
                    let entries = (0..row.items.len())
                        .map(|place| (codes[row.items[place] as usize], row.rank(place)));
                    writer.push(entries.filter(|&(code, _)| code != MISSING));
                }
            })?;
            let cells = |row| self.offsets().span(row..row + 1);
            let code = |cell: usize| codes[self.flat_items()[cell] as usize];
            return recoded.inherit(&self.features, &cells, &code);
        }
        let old = self.flat_items();
        let mut items = memory::zeros(old.len(), 1, "a copy of the rankings")?;
        parallel::fill(&mut items, 1 << 18, |start, items| {
            items
                .iter_mut()
                .zip(&old[start..])
                .for_each(|(item, &old)| *item = codes[old as usize]);
            Ok(())
        })?;
        let lists = Self::from_valid(n_items, items, self.offsets().clone()).lists;
        Ok(Self { n_items, lists, ..self.clone() })
    }

    /// Each different ranking once, with its total weight, in an order that does not depend on
    /// that of the rows; and for each row, which of those it is. Rows whose features differ are
    /// different.
    pub fn distinct(&self) -> Result<(Self, Vec<usize>)> {
        memory::ensure(self.len() as f64 * 96.0, "finding the distinct rankings")?;
        let key = |row| (self.row(row), bytemuck::cast_slice::<_, u64>(self.row_features(row)));
        // The leading items as one number settle most comparisons, with no look at the rows.
        let bits = self.n_items.max(1).ilog2() as usize + 1;
        let (places, longest) = (64 / bits, self.length_range().1);
        let is_settled = longest <= places && !self.has_ties() && self.feature_names().is_empty();
        let head = |row: usize| {
            let items = self.row(row).items;
            let code = |place| items.get(place).map_or(0, |&item| u64::from(item) + 1);
            (0..places.min(longest)).fold(0, |head, place| head << bits | code(place))
        };
        let order = |a: &(u64, usize), b: &(u64, usize)| {
            a.0.cmp(&b.0).then_with(|| if is_settled { Equal } else { key(a.1).cmp(&key(b.1)) })
        };
        // Each task points its rows at the first of their kind, and gives those as a sorted run.
        let (mut index, size) = (vec![0; self.len()], self.rows_per_task());
        let runs = parallel::map(index.chunks_mut(size).enumerate(), |(task, index)| {
            let start = task * size;
            let mut run = Vec::from_iter((start..start + index.len()).map(|row| (head(row), row)));
            run.sort_by(order);
            let firsts = run.chunk_by(|a, b| order(a, b) == Equal).map(|same| {
                same.iter().for_each(|&(_, row)| index[row - start] = same[0].1);
                same[0]
            });
            Ok(Vec::from_iter(firsts))
        })?;
        let (mut firsts, mut rows, mut slots) = (runs.concat(), Vec::new(), vec![0; self.len()]);
        firsts.sort_by(order);
        for same in firsts.chunk_by(|a, b| order(a, b) == Equal) {
            same.iter().for_each(|&(_, row)| slots[row] = rows.len());
            rows.push(same[0].1);
        }
        let mut weights = vec![0.0; rows.len()];
        for (row, slot) in index.iter_mut().enumerate() {
            *slot = slots[*slot];
            weights[*slot] += self.weight(row);
        }
        Ok((self.take(&rows)?.with_weights(Some(weights))?, index))
    }

    /// Row `i` of these long untied lists, made like row `i` of `pattern`: cut to its length (or to
    /// its subset of the items) and given its ties and weight. So a simulation imitates real data.
    /// Where the items are the pattern's own, they keep its features.
    pub fn shaped_like(&self, pattern: &Self) -> Result<Self> {
        let subsets = pattern.has_subsets();
        let needed = if subsets { pattern.n_items } else { pattern.length_range().1 };
        require!(
            (self.len(), self.n_items) == (pattern.len(), pattern.n_items),
            "the pattern needs one row for each ranking"
        );
        require!(self.length_range().0 >= needed, "the lists are shorter than the pattern");
        let shaped = pattern.rewrite(self.n_items, |rows, writer| {
            let mut shown_in = vec![usize::MAX; if subsets { self.n_items } else { 0 }];
            for row in rows {
                let shape = pattern.row(row);
                if subsets {
                    shape.items.iter().for_each(|&item| shown_in[item as usize] = row);
                }
                let items = self
                    .row(row)
                    .items
                    .iter()
                    .filter(|&&item| !subsets || shown_in[item as usize] == row);
                writer.push(
                    items.copied().zip((0..shape.items.len()).map(|place| shape.rank(place))),
                );
            }
        })?;
        let has_same_items = subsets || pattern.length_range().0 == self.n_items;
        if has_same_items { shaped.inherit_from(pattern) } else { Ok(shaped) }
    }

    /// A row-major table of each item's rank from 1 in each row; tied items share the best of their
    /// places, and an unlisted item has 0.
    pub fn rank_table(&self) -> Result<Vec<u32>> {
        let n = self.n_items.max(1);
        let mut table =
            memory::zeros(self.len(), self.n_items, "a table of every item's rank in every row")?;
        parallel::fill(&mut table, parallel::rows_per_task(n) * n, |start, block| {
            for (row, ranks) in (start / n..).zip(block.chunks_mut(n)) {
                let row = self.row(row);
                for (place, &item) in row.items.iter().enumerate() {
                    ranks[item as usize] = row.rank(place) as u32 + 1;
                }
            }
            Ok(())
        })?;
        Ok(table)
    }

    /// A row-major `n_items × depth` table: the weight of the rows that list each item at each
    /// place. A tied item is spread evenly over its group's places.
    pub fn place_counts(&self, depth: usize) -> Result<Vec<f64>> {
        let size = self.n_items.saturating_mul(depth);
        let per_task = self.rows_per_task().max(self.len().div_ceil(16)).max(size);
        let cuts = Cuts { rows: self.len(), per_task, per_block: self.rows_per_task().min(1024) };
        tables::sum(cuts, size, "a table of items by places", |rows, (), counts| {
            for index in rows {
                let row = self.row(index);
                for group in row.groups().take_while(|group| group.start < depth) {
                    let share = self.weight(index) / group.len() as f64;
                    for &item in &row.items[group.clone()] {
                        let places =
                            &mut counts[item as usize * depth..][group.start..group.end.min(depth)];
                        places.iter_mut().for_each(|count| *count += share);
                    }
                }
            }
            Ok(())
        })
    }
}

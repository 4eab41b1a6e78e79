//! Pair counts: `N[i][j]`, the weight of the rankings that put `i` strictly before `j`.
//!
//! Only the pairs inside each list are counted. Under `Unseen` those are N itself. Under `Below`,
//! `inside[i][j]` also counts ties, and `N[i][j] = named[i] − inside[j][i]`: a list that names `i`
//! puts it before `j` unless it lists `j` as well, and no later.

mod count;

use count::{count_dense, count_sparse, merge_entries};

use super::{Rankings, Unlisted};
use crate::numeric::lanes::greater;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// A square table for this many items takes 32 MB. Beyond it, only pairs that share a list are kept.
const DENSE_ITEMS: usize = 2048;
const WHAT: &str = "the table of pair counts";

/// Whether a square table is the better store for about this many pairs that share a list.
fn suits_a_table(n: usize, pairs: f64) -> bool {
    n <= DENSE_ITEMS || pairs > (n as f64).powi(2) / 4.0
}

/// Item `other` shares a list with the item of this row of a sparse table.
#[derive(Clone, Copy)]
struct Entry {
    other: u32,
    /// `inside[item][other]`
    ahead: f64,
    /// `inside[other][item]`
    behind: f64,
}

#[derive(Clone)]
enum Inside {
    Dense(Vec<f64>),
    /// For each item, entries in order of `other`.
    Sparse(Vec<Vec<Entry>>),
}

#[derive(Clone)]
pub struct PairCounts {
    unlisted: Unlisted,
    total_weight: f64,
    named: Vec<f64>,
    inside: Inside,
}

impl PairCounts {
    pub fn of(data: &Rankings) -> Result<Self> {
        let n = data.n_items();
        let pairs: f64 = match data.length_range() {
            (low, high) if low == high => data.len() as f64 * (high as f64).powi(2),
            _ => data.offsets().lengths().map(|k| (k as f64).powi(2)).sum(),
        };
        let (named, inside) = if suits_a_table(n, pairs / 2.0) {
            count_dense(data, pairs)?
        } else {
            count_sparse(data, pairs)?
        };
        Ok(Self { unlisted: data.unlisted(), total_weight: data.total_weight(), named, inside })
    }

    /// Counts that are N itself, such as weighted comparisons: row-major, `n × n`.
    pub fn from_matrix(n: usize, mut counts: Vec<f64>) -> Result<Self> {
        require!(n.checked_mul(n) == Some(counts.len()), "pair counts must be a square table");
        require!(counts.iter().all(|count| count.is_finite()), "pair counts must be finite");
        counts.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal = 0.0);
        Ok(Self {
            unlisted: Unlisted::Unseen,
            total_weight: 1.0,
            named: vec![1.0; n],
            inside: Inside::Dense(counts),
        })
    }

    /// The inverse of `named` and `inside_entries`, of which there are about `count`.
    pub fn from_parts(
        unlisted: Unlisted,
        total_weight: f64,
        named: Vec<f64>,
        count: f64,
        entries: impl Iterator<Item = (u32, u32, f64)>,
    ) -> Result<Self> {
        let n = named.len();
        let mut inside = if suits_a_table(n, count) {
            Inside::Dense(memory::zeros(n, n, WHAT)?)
        } else {
            memory::ensure(4.0 * count * size_of::<Entry>() as f64, WHAT)?;
            Inside::Sparse(vec![Vec::new(); n])
        };
        for (step, (i, j, weight)) in entries.enumerate() {
            parallel::check_every(1 << 16, step)?;
            require!((i.max(j) as usize) < n, "a pair's item is out of range");
            match &mut inside {
                Inside::Dense(table) => table[i as usize * n + j as usize] += weight,
                Inside::Sparse(rows) => {
                    rows[i as usize].push(Entry { other: j, ahead: weight, behind: 0.0 });
                    rows[j as usize].push(Entry { other: i, ahead: 0.0, behind: weight });
                }
            }
        }
        if let Inside::Sparse(rows) = &mut inside {
            parallel::fill(rows, 256, |_, block| {
                block.iter_mut().for_each(merge_entries);
                Ok(())
            })?;
        }
        Ok(Self { unlisted, total_weight, named, inside })
    }

    /// The counts of both data sets together.
    pub fn plus(&self, other: &Self) -> Result<Self> {
        require!(
            (self.n_items(), self.unlisted) == (other.n_items(), other.unlisted),
            "pair counts over different items cannot be added"
        );
        let sum = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let (total_weight, named) =
            (self.total_weight + other.total_weight, sum(&self.named, &other.named));
        let (n, unlisted) = (self.n_items(), self.unlisted);
        let table = match ((&self.inside, other), (&other.inside, self)) {
            ((Inside::Dense(a), _), (Inside::Dense(b), _)) => {
                memory::ensure(8.0 * a.len() as f64, WHAT)?;
                sum(a, b)
            }
            ((Inside::Dense(dense), sparse), _) | (_, (Inside::Dense(dense), sparse)) => {
                let mut table = memory::zeros(n, n, WHAT)?;
                table.copy_from_slice(dense);
                for (i, j, weight) in sparse.inside_entries() {
                    table[i as usize * n + j as usize] += weight;
                }
                table
            }
            ((Inside::Sparse(a), _), (Inside::Sparse(b), _)) => {
                let count = a.iter().chain(b).map(Vec::len).sum::<usize>() as f64 / 2.0;
                let entries = self.inside_entries().chain(other.inside_entries());
                return Self::from_parts(unlisted, total_weight, named, count, entries);
            }
        };
        Ok(Self { unlisted, total_weight, named, inside: Inside::Dense(table) })
    }

    pub fn n_items(&self) -> usize {
        self.named.len()
    }

    pub fn unlisted(&self) -> Unlisted {
        self.unlisted
    }

    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }

    /// The weight of the rankings that list each item.
    pub fn named(&self) -> &[f64] {
        &self.named
    }

    /// What `item` gains over any other by being listed at all.
    #[inline(always)]
    pub fn lead(&self, item: usize) -> f64 {
        if self.unlisted == Unlisted::Below { self.named[item] } else { 0.0 }
    }

    /// How many calls `for_each_partner` makes.
    pub fn n_partners(&self, item: usize) -> usize {
        match &self.inside {
            Inside::Dense(_) => self.n_items(),
            Inside::Sparse(rows) => rows[item].len(),
        }
    }

    /// For each item, a bound on what the lists add to any of its margins or take from it. `None`
    /// unless the counts are a table.
    pub fn swings(&self) -> Option<Vec<f64>> {
        let Inside::Dense(table) = &self.inside else { return None };
        let (n, mut swings) = (self.n_items(), vec![0.0; self.n_items()]);
        let is_signed = table.iter().fold(false, |any, &count| any | (count < 0.0));
        for (item, row) in table.chunks(n.max(1)).enumerate() {
            swings.iter_mut().zip(row).for_each(|(swing, &count)| *swing = greater(count, *swing));
            // Floats of one sign are in the order of their bits, whose maximum vectorises.
            let own =
                f64::from_bits(row.iter().map(|count| count.abs().to_bits()).max().unwrap_or(0));
            swings[item] = if is_signed { f64::INFINITY } else { greater(own, swings[item]) };
        }
        Some(swings)
    }

    /// Calls `visit(j, inside[item][j], inside[j][item])` for every `j` that may share a list with `item`.
    #[inline(always)]
    pub fn for_each_partner(&self, item: usize, mut visit: impl FnMut(usize, f64, f64)) {
        let n = self.n_items();
        match &self.inside {
            Inside::Dense(table) => {
                (0..n).for_each(|j| visit(j, table[item * n + j], table[j * n + item]))
            }
            Inside::Sparse(rows) => {
                rows[item].iter().for_each(|e| visit(e.other as usize, e.ahead, e.behind))
            }
        }
    }

    /// Every `(i, j, inside[i][j])` that is not zero.
    pub fn inside_entries(&self) -> impl Iterator<Item = (u32, u32, f64)> {
        (0..self.n_items()).flat_map(|i| {
            let mut entries = Vec::new();
            self.for_each_partner(i, |j, ahead, _| {
                entries.extend((ahead != 0.0).then_some((i as u32, j as u32, ahead)))
            });
            entries
        })
    }

    #[inline(always)]
    pub fn inside(&self, i: usize, j: usize) -> f64 {
        match &self.inside {
            Inside::Dense(table) => table[i * self.n_items() + j],
            Inside::Sparse(rows) => {
                let found = rows[i].binary_search_by_key(&(j as u32), |entry| entry.other);
                found.map_or(0.0, |at| rows[i][at].ahead)
            }
        }
    }

    /// `N[i][j]`
    #[inline(always)]
    pub fn before(&self, i: usize, j: usize) -> f64 {
        match self.unlisted {
            Unlisted::Below if i != j => (self.named[i] - self.inside(j, i)).max(0.0),
            _ => self.inside(i, j),
        }
    }

    /// `N[i][j] − N[j][i]`, exactly antisymmetric.
    #[inline(always)]
    pub fn margin(&self, i: usize, j: usize) -> f64 {
        (self.lead(i) - self.lead(j)) + (self.inside(i, j) - self.inside(j, i))
    }

    /// A margin no larger than this is a draw, but for the rounding of fractional weights.
    pub fn rounding(&self) -> f64 {
        1e-13 * self.total_weight
    }

    /// The item that beats each other listed item head to head, if there is one.
    pub fn condorcet_winner(&self) -> Option<usize> {
        let mut listed = (0..self.n_items()).filter(|&item| self.named[item] > 0.0);
        let beats = |i: usize, j: usize| self.margin(i, j) > self.rounding();
        let last =
            listed.clone().reduce(|best, item| if beats(best, item) { best } else { item })?;
        listed.all(|item| item == last || beats(last, item)).then_some(last)
    }

    /// N, row-major.
    pub fn to_dense(&self) -> Result<Vec<f64>> {
        let n = self.n_items();
        let mut table = memory::zeros(n, n, "a dense table of pair counts (try sparse=True)")?;
        parallel::fill(&mut table, n * parallel::rows_per_task(n), |start, block| {
            (start / n..).zip(block.chunks_mut(n)).for_each(|(i, row)| self.write_row(i, row));
            Ok(())
        })?;
        Ok(table)
    }

    /// Writes `N[i][·]`.
    pub fn write_row(&self, i: usize, row: &mut [f64]) {
        row.fill(self.lead(i));
        let below = self.unlisted == Unlisted::Below;
        self.for_each_partner(i, |j, ahead, behind| {
            row[j] = if below { (row[j] - behind).max(0.0) } else { ahead }
        });
        row[i] = 0.0;
    }

    /// N in compressed sparse rows: row starts, columns, values.
    pub fn to_sparse(&self) -> Result<(Vec<i64>, Vec<u32>, Vec<f64>)> {
        let n = self.n_items();
        let full_rows = (0..n).filter(|&i| self.lead(i) > 0.0).count();
        memory::ensure(
            full_rows as f64 * n as f64 * 32.0,
            "a sparse table of pair counts, in which each listed item precedes all the unlisted ones,",
        )?;
        let (mut starts, mut columns, mut values, mut row) =
            (vec![0], Vec::new(), Vec::new(), vec![0.0; n]);
        for i in 0..n {
            parallel::check()?;
            let mut keep = |j: usize, count: f64| {
                if count > 0.0 {
                    columns.push(j as u32);
                    values.push(count);
                }
            };
            if self.lead(i) > 0.0 {
                self.write_row(i, &mut row);
                row.iter().enumerate().for_each(|(j, &count)| keep(j, count));
            } else if self.unlisted == Unlisted::Unseen {
                self.for_each_partner(i, |j, ahead, _| keep(j, ahead));
            }
            starts.push(columns.len() as i64);
        }
        Ok((starts, columns, values))
    }

    /// The weighted total distance from the data to the ordering with these `places`.
    pub fn cost(&self, places: &[u32]) -> Result<f64> {
        let below = self.unlisted == Unlisted::Below;
        let parts = parallel::blocks(self.n_items(), 256, |items| {
            let mut total = 0.0;
            for i in items {
                // Σ N[i][j] over the j that the ordering puts before i. Each term is formed before
                // it is added, so that agreement costs exactly nothing.
                let mut strangers = f64::from(places[i]);
                self.for_each_partner(i, |j, ahead, behind| {
                    if places[j] < places[i] {
                        total += if below { (self.named[i] - behind).max(0.0) } else { ahead };
                        strangers -= 1.0;
                    }
                });
                total += strangers * self.lead(i);
            }
            Ok(total)
        })?;
        Ok(parts.iter().sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rankings::Offsets;

    const N: usize = DENSE_ITEMS + 1;

    fn counts(lists: &[&[u32]]) -> PairCounts {
        let lengths = Vec::from_iter(lists.iter().map(|list| list.len() as u32));
        let data = Rankings::from_valid(N, lists.concat(), Offsets::from_lengths(&lengths));
        PairCounts::of(&data).unwrap()
    }

    #[test]
    fn batches_add_up_and_are_kept_in_a_table_once_most_pairs_share_a_list() {
        let all = Vec::from_iter((0..N as u32).rev());
        let (short, first, last) = (&[5, 2000, 7][..], &all[..1100], &all[N - 1100..]);
        for (a, b, is_table) in
            [(short, short, false), (&all, short, true), (short, &all, true), (first, last, true)]
        {
            let sum = counts(&[a]).plus(&counts(&[b])).unwrap();
            assert_eq!(matches!(sum.inside, Inside::Dense(_)), is_table);
            assert!(sum.to_dense() == counts(&[a, b]).to_dense());
        }
    }
}

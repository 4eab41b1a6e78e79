//! Conjugate gradients, for a precision matrix that is too large to factor, or even to store.
//!
//! The matrix is `RᵀR` for a sparse R, with a stored symmetric part. The preconditioner is the
//! diagonal and whatever trees the stored part has, such as an item's chain of times. Where a sum of
//! the parameters is fixed, it projects each direction onto those that keep the sum.

use std::sync::Arc;

use super::dense::dot;
use super::sparse::Pattern;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd, tables};

const MAX_STEPS: usize = 2_000;
/// The values of a vector that one task takes.
const CHUNK: usize = 1 << 14;
/// Memory is asked for this many entries before it is read.
const AHEAD: usize = 192;
const TABLE: &str = "a vector of the parameters";

/// Rows of R, end to end: columns with their values, and where each row ends.
pub struct Rows {
    entries: Vec<(u32, f32)>,
    ends: Vec<u32>,
}

impl Rows {
    pub fn new(capacity: usize) -> Result<Self> {
        let mut entries = Vec::new();
        memory::reserve(&mut entries, capacity, "the root of the information")?;
        Ok(Self { entries, ends: Vec::new() })
    }

    #[inline(always)]
    pub fn add(&mut self, column: usize, value: f64) {
        // With no branch, since which side of a contest has a feature is hard to predict.
        let len = self.entries.len() + usize::from(value != 0.0);
        self.entries.push((column as u32, value as f32));
        self.entries.truncate(len);
    }

    #[inline(always)]
    pub fn end(&mut self) {
        self.ends.push(self.entries.len() as u32);
    }

    /// The table has a vector and its image side by side, so that one line of cache holds both.
    /// Returns the product of the two.
    fn add_product(&self, table: &mut [[f64; 2]]) -> f64 {
        let (mut start, mut total) = (0, 0.0);
        for &end in &self.ends {
            let row = &self.entries[std::mem::replace(&mut start, end) as usize..end as usize];
            let ahead = (end as usize + AHEAD).min(self.entries.len() - row.len());
            let mut sum = 0.0;
            for (own, later) in row.iter().zip(&self.entries[ahead..][..row.len()]) {
                simd::prefetch_at(table.as_ptr(), later.0 as usize);
                sum += f64::from(own.1) * table[own.0 as usize][0];
            }
            for &(at, value) in row {
                table[at as usize][1] += f64::from(value) * sum;
            }
            total += sum * sum;
        }
        total
    }
}

/// R, and the diagonal of `RᵀR`.
pub struct Root {
    parts: Vec<Rows>,
    pub squares: Vec<f64>,
}

/// Shares out the parts among tasks. Each needs a table of the columns, so they are few.
fn shares<'a>(parts: &'a [&'a Rows], columns: usize) -> impl Iterator<Item = &'a [&'a Rows]> {
    let entries: usize = parts.iter().map(|part| part.entries.len()).sum();
    let tasks = (entries / (3 * columns).max(parallel::TASK_STEPS)).clamp(1, 8);
    parts.chunks(parts.len().div_ceil(1 << tasks.ilog2()).max(1))
}

impl Root {
    pub fn new(mut parts: Vec<Rows>, columns: usize) -> Result<Self> {
        parts.iter_mut().for_each(|part| part.entries.shrink_to_fit());
        let all: Vec<&Rows> = parts.iter().collect();
        let squares = parallel::map(shares(&all, columns), |parts| {
            let mut squares = memory::zeros::<f64>(columns, 1, TABLE)?;
            for part in parts {
                for (index, &(at, value)) in part.entries.iter().enumerate() {
                    let later = part.entries.get(index + AHEAD).map_or(0, |own| own.0);
                    simd::prefetch_at(squares.as_ptr(), later as usize);
                    squares[at as usize] += f64::from(value) * f64::from(value);
                }
            }
            Ok(squares)
        })?;
        Ok(Self { parts, squares: tables::total(squares, columns)? })
    }
}

/// An entry off the diagonal: its row, its column, its index in the pattern, and a value.
type Edge = (usize, usize, usize, f64);

pub struct System {
    roots: Vec<Arc<Root>>,
    /// The stored part, less what the roots put on the diagonal.
    diagonal: Vec<f64>,
    edges: Vec<Edge>,
    /// The preconditioner as `L D Lᵀ`: 1/D, and L's entries from the leaves to their parents.
    scales: Vec<f64>,
    branches: Vec<Edge>,
    /// Each parameter in the fixed sum, its weight there, and its share of a correction of that sum.
    fixed: Vec<(usize, f64, f64)>,
}

/// A chunk of the state of a search, from a place on. Each task has a table of the direction and
/// its part of the image.
struct Chunk<'a> {
    at: usize,
    vectors: [&'a mut [f64]; 2],
    tables: Vec<&'a mut [[f64; 2]]>,
}

/// Lets `work` change each chunk of two vectors and of the tables, and sums what it returns.
fn chunked(
    [a, b]: [&mut [f64]; 2],
    tables: &mut [Vec<[f64; 2]>],
    work: impl Fn(Chunk) -> f64 + Sync,
) -> Result<f64> {
    let mut tables: Vec<_> = tables.iter_mut().map(|table| table.chunks_mut(CHUNK)).collect();
    let chunks = a.chunks_mut(CHUNK).zip(b.chunks_mut(CHUNK)).enumerate().map(|(index, (a, b))| {
        let tables = tables.iter_mut().flat_map(Iterator::next).collect();
        Chunk { at: index * CHUNK, vectors: [a, b], tables }
    });
    Ok(parallel::map(chunks, |chunk| Ok(work(chunk)))?.iter().sum())
}

impl System {
    /// The `values` on the pattern hold the whole diagonal, and off it what the roots do not.
    /// `fixed` has each parameter's weight in a sum that is held, or is empty.
    pub fn new(
        pattern: &Pattern,
        values: &[f64],
        roots: Vec<Arc<Root>>,
        fixed: &[f64],
    ) -> Result<Self> {
        let n = pattern.ncols();
        require!(
            values.len() == pattern.row_idx().len()
                && [0, n].contains(&fixed.len())
                && roots.iter().all(|r| r.squares.len() == n),
            "the values and the roots do not fit the pattern"
        );
        let (mut pivots, mut edges) = (Vec::with_capacity(n), Vec::new());
        // For each node, how many edges it has left, and the exclusive or of their indices.
        let mut left = vec![(0u32, 0u32); if values.len() > n { n } else { 0 }];
        for (column, ends) in pattern.col_ptr().windows(2).enumerate() {
            let own = ends[1] as usize - 1;
            pivots.push(values[own]);
            for (entry, &value) in (ends[0] as usize..).zip(&values[ends[0] as usize..own]) {
                let row = pattern.row_idx()[entry] as usize;
                for end in [row, column] {
                    left[end] = (left[end].0 + 1, left[end].1 ^ edges.len() as u32);
                }
                edges.push((row, column, entry, value));
            }
        }
        let (mut diagonal, mut branches) = (pivots.clone(), Vec::new());
        for root in &roots {
            diagonal.iter_mut().zip(&root.squares).for_each(|(value, square)| *value -= square);
        }
        for mut leaf in 0..left.len() {
            while let (1, edge) = left[leaf] {
                let (row, column, entry, value) = edges[edge as usize];
                let parent = row + column - leaf;
                (left[leaf].0, left[parent]) = (0, (left[parent].0 - 1, left[parent].1 ^ edge));
                pivots[parent] -= value * value / pivots[leaf];
                branches.push((leaf, parent, entry, value / pivots[leaf]));
                leaf = parent;
            }
        }
        let scales = pivots.into_iter().map(f64::recip).collect();
        let mut system = Self { roots, diagonal, edges, scales, branches, fixed: Vec::new() };
        if !fixed.is_empty() {
            let mut guess = fixed.to_vec();
            system.precondition(&mut guess);
            let size = dot(fixed, &guess);
            let moved = (0..n).filter(|&at| guess[at] != 0.0 || fixed[at] != 0.0);
            system.fixed = moved.map(|at| (at, fixed[at], guess[at] / size)).collect();
        }
        Ok(system)
    }

    /// The preconditioner's inverse: its diagonal, and its entries by their index in the pattern.
    pub fn inverse(&self) -> (Vec<f64>, Vec<f64>) {
        let mut variances = self.scales.clone();
        let mut entries = vec![0.0; variances.len() + self.edges.len()];
        for &(leaf, parent, entry, ratio) in self.branches.iter().rev() {
            entries[entry] = -ratio * variances[parent];
            variances[leaf] -= ratio * entries[entry];
        }
        (variances, entries)
    }

    fn precondition(&self, guess: &mut [f64]) {
        guess.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
        self.couple(guess, |_, _| ());
    }

    /// The rest of `precondition`, for a vector that has been scaled. `note` is told what is taken
    /// from each value.
    fn couple(&self, guess: &mut [f64], mut note: impl FnMut(usize, f64)) {
        let mut take = |guess: &mut [f64], at: usize, value: f64| {
            guess[at] -= value;
            note(at, value);
        };
        for &(leaf, parent, _, ratio) in &self.branches {
            take(guess, parent, ratio * self.scales[parent] / self.scales[leaf] * guess[leaf]);
        }
        for &(leaf, parent, _, ratio) in self.branches.iter().rev() {
            take(guess, leaf, ratio * guess[parent]);
        }
        let total: f64 = self.fixed.iter().map(|&(at, weight, _)| weight * guess[at]).sum();
        self.fixed.iter().for_each(|&(at, _, share)| take(guess, at, share * total));
    }

    /// Solves in place for right-hand sides that lie end to end, until `share` of each is left.
    /// A share of 1 gives the preconditioner's guess.
    pub fn solve(&self, sides: &mut [f64], share: f64) -> Result<()> {
        let n = self.scales.len();
        require!(sides.len().is_multiple_of(n), "the right-hand sides do not fit the pattern");
        // A long vector is itself shared out, and several at once would crowd the cache.
        let together = if n > 16 * CHUNK && share < 1.0 { sides.len() } else { n };
        parallel::fill(sides, together, |_, sides| {
            sides.chunks_mut(n).try_for_each(|side| self.solve_one(side, share))
        })
    }

    fn solve_one(&self, solved: &mut [f64], share: f64) -> Result<()> {
        if share >= 1.0 {
            self.precondition(solved);
            return Ok(());
        }
        let (n, zeros) = (solved.len(), || memory::zeros::<f64>(solved.len(), 1, TABLE));
        let (mut residual, mut guess) = (zeros()?, zeros()?);
        let parts: Vec<&Rows> = self.roots.iter().flat_map(|root| &root.parts).collect();
        let count = shares(&parts, n).count().max(1);
        let mut tables =
            (0..count).map(|_| memory::zeros(n, 1, TABLE)).collect::<Result<Vec<_>>>()?;
        chunked(
            [&mut residual, solved],
            &mut [],
            |Chunk { vectors: [residual, given], .. }| {
                residual.copy_from_slice(given);
                given.fill(0.0);
                0.0
            },
        )?;
        let (mut length, mut last, mut enough) = (0.0, f64::INFINITY, None);
        for step in 0..=MAX_STEPS {
            let used = if step == 0 { &mut [][..] } else { &mut tables };
            let mut size = chunked([&mut residual, &mut guess], used, |chunk| {
                let Chunk { at, vectors: [residual, guess], tables } = chunk;
                for (index, table) in tables.into_iter().enumerate() {
                    let stored = f64::from(index == 0);
                    for ((left, [x, image]), own) in
                        residual.iter_mut().zip(&*table).zip(&self.diagonal[at..])
                    {
                        *left -= length * (image + stored * own * x);
                    }
                }
                let scaled = residual.iter().zip(&self.scales[at..]);
                guess.iter_mut().zip(scaled).for_each(|(to, (left, scale))| *to = left * scale);
                dot(residual, guess)
            })?;
            self.couple(&mut guess, |at, taken| size -= residual[at] * taken);
            let is_done = size <= *enough.get_or_insert((share * share * size).max(0.0));
            let mut curvature = chunked([solved, &mut guess], &mut tables, |chunk| {
                let Chunk { at, vectors: [solved, guess], mut tables } = chunk;
                for ((to, next), &[x, _]) in solved.iter_mut().zip(&mut *guess).zip(&*tables[0]) {
                    (*to, *next) = (*to + length * x, *next + size / last * x);
                }
                for table in tables.iter_mut().filter(|_| !is_done) {
                    table.iter_mut().zip(&*guess).for_each(|(own, &x)| *own = [x, 0.0]);
                }
                guess.iter().zip(&self.diagonal[at..]).map(|(x, own)| own * x * x).sum()
            })?;
            if is_done {
                break;
            }
            let products = parallel::map(shares(&parts, n).zip(&mut tables), |(parts, table)| {
                Ok(parts.iter().map(|part| part.add_product(table)).sum::<f64>())
            })?;
            curvature += products.iter().sum::<f64>();
            for &(row, column, _, value) in &self.edges {
                tables[0][row][1] += value * guess[column];
                tables[0][column][1] += value * guess[row];
                curvature += 2.0 * value * guess[row] * guess[column];
            }
            (length, last) = (size / curvature, size);
        }
        Ok(())
    }
}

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
const CHUNK: usize = 1 << 16;
/// Memory is asked for this many entries before it is read.
const AHEAD: usize = 192;
const TABLE: &str = "a vector of the parameters";

/// Rows of R, end to end: columns with their values, and where each row ends.
pub struct Rows {
    entries: Vec<(u32, f32)>,
    ends: Vec<u32>,
}

impl Rows {
    pub fn new(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), ends: Vec::new() }
    }

    #[inline(always)]
    pub fn add(&mut self, column: usize, value: f64) {
        if value != 0.0 {
            self.entries.push((column as u32, value as f32));
        }
    }

    #[inline(always)]
    pub fn end(&mut self) {
        self.ends.push(self.entries.len() as u32);
    }

    /// The table has a vector and its image side by side, so that one line of cache holds both.
    fn add_product(&self, table: &mut [[f64; 2]]) {
        let mut start = 0;
        for &end in &self.ends {
            let row = &self.entries[std::mem::replace(&mut start, end) as usize..end as usize];
            for own in self.entries.iter().skip(end as usize + AHEAD).take(row.len()) {
                simd::prefetch_at(table.as_ptr(), own.0 as usize);
            }
            let sum =
                row.iter().fold(0.0, |sum, own| sum + f64::from(own.1) * table[own.0 as usize][0]);
            for &(at, value) in row {
                table[at as usize][1] += f64::from(value) * sum;
            }
        }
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
        Ok(Self { parts, squares: tables::total(squares, columns) })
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

/// Lets `work` change each chunk of two vectors, from a place on, and sums what it returns.
fn chunked(
    (a, b): (&mut [f64], &mut [f64]),
    work: impl Fn(usize, &mut [f64], &mut [f64]) -> f64 + Sync,
) -> Result<f64> {
    let chunks = a.chunks_mut(CHUNK).zip(b.chunks_mut(CHUNK)).enumerate();
    Ok(parallel::map(chunks, |(index, (a, b))| Ok(work(index * CHUNK, a, b)))?.iter().sum())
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
        let (mut pivots, mut edges) = (vec![0.0; n], Vec::new());
        // For each node, how many edges it has left, and the exclusive or of their indices.
        let mut left = vec![(0u32, 0u32); n];
        for column in 0..n {
            for (entry, row) in pattern.col_range(column).zip(pattern.row_idx_of_col(column)) {
                if row == column {
                    pivots[row] = values[entry];
                    continue;
                }
                for end in [row, column] {
                    left[end] = (left[end].0 + 1, left[end].1 ^ edges.len() as u32);
                }
                edges.push((row, column, entry, values[entry]));
            }
        }
        let (mut diagonal, mut branches) = (pivots.clone(), Vec::new());
        for root in &roots {
            diagonal.iter_mut().zip(&root.squares).for_each(|(value, square)| *value -= square);
        }
        for mut leaf in 0..n {
            while let (1, edge) = left[leaf] {
                let (row, column, entry, value) = edges[edge as usize];
                let parent = row + column - leaf;
                (left[leaf].0, left[parent]) = (0, (left[parent].0 - 1, left[parent].1 ^ edge));
                pivots[parent] -= value * value / pivots[leaf];
                branches.push((leaf, parent, entry, value / pivots[leaf]));
                leaf = parent;
            }
        }
        let scales = pivots.iter().map(|pivot| pivot.recip()).collect();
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
        self.couple(guess);
    }

    /// The rest of `precondition`, for a vector that has been scaled.
    fn couple(&self, guess: &mut [f64]) {
        for &(leaf, parent, _, ratio) in &self.branches {
            guess[parent] -= ratio * self.scales[parent] / self.scales[leaf] * guess[leaf];
        }
        for &(leaf, parent, _, ratio) in self.branches.iter().rev() {
            guess[leaf] -= ratio * guess[parent];
        }
        let total: f64 = self.fixed.iter().map(|&(at, weight, _)| weight * guess[at]).sum();
        self.fixed.iter().for_each(|&(at, _, share)| guess[at] -= share * total);
    }

    /// Solves in place for right-hand sides that lie end to end, until `share` of each is left.
    /// A share of 1 gives the preconditioner's guess.
    pub fn solve(&self, sides: &mut [f64], share: f64) -> Result<()> {
        let n = self.scales.len();
        require!(sides.len().is_multiple_of(n), "the right-hand sides do not fit the pattern");
        // A long vector is itself shared out, and several at once would crowd the cache.
        let together = if n > 4 * CHUNK && share < 1.0 { sides.len() } else { n };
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
        let (mut residual, mut direction, mut image) = (zeros()?, zeros()?, zeros()?);
        residual.swap_with_slice(solved);
        direction.copy_from_slice(&residual);
        self.precondition(&mut direction);
        let parts: Vec<&Rows> = self.roots.iter().flat_map(|root| &root.parts).collect();
        let table = |parts| Ok((parts, memory::zeros::<[f64; 2]>(n, 1, TABLE)?));
        let mut tables = shares(&parts, n).map(table).collect::<Result<Vec<_>>>()?;
        let mut size = dot(&residual, &direction);
        let enough = (share * share * size).max(0.0);
        for _ in 0..MAX_STEPS {
            if size <= enough {
                break;
            }
            parallel::map(&mut tables, |(parts, table)| {
                table.iter_mut().zip(&direction).for_each(|(own, &x)| *own = [x, 0.0]);
                parts.iter().for_each(|part| part.add_product(table));
                Ok(())
            })?;
            let mut curvature = chunked((&mut direction, &mut image), |at, x, image| {
                let own = x.iter().zip(&self.diagonal[at..]);
                image.iter_mut().zip(own).for_each(|(to, (x, value))| *to = x * value);
                for (_, table) in &tables {
                    image.iter_mut().zip(&table[at..]).for_each(|(to, own)| *to += own[1]);
                }
                dot(x, image)
            })?;
            for &(row, column, _, value) in &self.edges {
                image[row] += value * direction[column];
                image[column] += value * direction[row];
                curvature += 2.0 * value * direction[row] * direction[column];
            }
            let (length, last) = (size / curvature, size);
            chunked((&mut residual, &mut image), |at, residual, image| {
                for ((left, value), scale) in residual.iter_mut().zip(image).zip(&self.scales[at..])
                {
                    *left -= length * *value;
                    *value = *left * scale;
                }
                0.0
            })?;
            self.couple(&mut image);
            size = chunked((&mut residual, &mut image), |_, left, guess| dot(left, guess))?;
            chunked((solved, &mut direction), |at, solved, direction| {
                for ((x, d), guess) in solved.iter_mut().zip(direction).zip(&image[at..]) {
                    (*x, *d) = (*x + length * *d, guess + size / last * *d);
                }
                0.0
            })?;
        }
        Ok(())
    }
}

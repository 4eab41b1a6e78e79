//! Conjugate gradients, for a precision matrix that is too large to factor, or even to store.
//!
//! The matrix is `RᵀR` for a sparse R, with a stored symmetric part. The preconditioner is the
//! diagonal and whatever trees the stored part has, such as an item's chain of times.

use std::sync::Arc;

use super::sparse::Pattern;
use crate::runtime::error::{Result, require};
use crate::runtime::parallel;

const MAX_STEPS: usize = 2_000;

/// Rows of R, end to end: columns with their values, and the length of each row.
#[derive(Default)]
pub struct Rows {
    entries: Vec<(u32, f32)>,
    lengths: Vec<u32>,
}

impl Rows {
    #[inline(always)]
    pub fn push(&mut self, entries: impl Iterator<Item = (u32, f64)>) {
        let start = self.entries.len();
        self.entries.extend(entries.filter(|own| own.1 != 0.0).map(|own| (own.0, own.1 as f32)));
        self.lengths.push((self.entries.len() - start) as u32);
    }

    fn add_product(&self, x: &[f64], image: &mut [f64]) {
        let mut rest = &self.entries[..];
        for &length in &self.lengths {
            let row;
            (row, rest) = rest.split_at(length as usize);
            let sum: f64 = row.iter().map(|&(at, value)| f64::from(value) * x[at as usize]).sum();
            row.iter().for_each(|&(at, value)| image[at as usize] += f64::from(value) * sum);
        }
    }
}

/// R, and the diagonal of `RᵀR`.
pub struct Root {
    parts: Vec<Rows>,
    pub squares: Vec<f64>,
}

impl Root {
    pub fn new(mut parts: Vec<Rows>, columns: usize) -> Self {
        let mut squares = vec![0.0; columns];
        for Rows { entries, .. } in &mut parts {
            entries.shrink_to_fit();
            entries
                .iter()
                .for_each(|&(at, value)| squares[at as usize] += f64::from(value).powi(2));
        }
        Self { parts, squares }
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
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut lanes = [0.0; 8];
    for (a, b) in a.chunks(8).zip(b.chunks(8)) {
        lanes.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
    }
    lanes.iter().sum()
}

impl System {
    /// The `values` on the pattern hold the whole diagonal, and off it what the roots do not.
    pub fn new(pattern: &Pattern, values: &[f64], roots: Vec<Arc<Root>>) -> Result<Self> {
        let n = pattern.ncols();
        require!(
            values.len() == pattern.row_idx().len() && roots.iter().all(|r| r.squares.len() == n),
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
        Ok(Self { roots, diagonal, edges, scales, branches })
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
        for &(leaf, parent, _, ratio) in &self.branches {
            guess[parent] -= ratio * guess[leaf];
        }
        guess.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
        for &(leaf, parent, _, ratio) in self.branches.iter().rev() {
            guess[leaf] -= ratio * guess[parent];
        }
    }

    fn multiply(&self, x: &[f64], image: &mut [f64]) -> Result<()> {
        image.iter_mut().zip(x.iter().zip(&self.diagonal)).for_each(|(to, (x, d))| *to = x * d);
        for &(row, column, _, value) in &self.edges {
            image[row] += value * x[column];
            image[column] += value * x[row];
        }
        for part in self.roots.iter().flat_map(|root| &root.parts) {
            part.add_product(x, image);
        }
        parallel::check()
    }

    /// Solves in place for right-hand sides that lie end to end, until `share` of each is left.
    /// A share of 1 gives the preconditioner's guess.
    pub fn solve(&self, sides: &mut [f64], share: f64) -> Result<()> {
        let n = self.scales.len();
        require!(sides.len().is_multiple_of(n), "the right-hand sides do not fit the pattern");
        parallel::fill(sides, n, |_, solved| {
            if share >= 1.0 {
                self.precondition(solved);
                return Ok(());
            }
            let (mut residual, mut direction, mut image) =
                (solved.to_vec(), solved.to_vec(), vec![0.0; n]);
            solved.fill(0.0);
            self.precondition(&mut direction);
            let mut size = dot(&residual, &direction);
            let enough = share * share * size;
            for _ in 0..MAX_STEPS {
                if size <= enough {
                    break;
                }
                self.multiply(&direction, &mut image)?;
                let (length, last) = (size / dot(&direction, &image), size);
                for (residual, value) in residual.iter_mut().zip(&mut image) {
                    *residual -= length * *value;
                    *value = *residual;
                }
                self.precondition(&mut image);
                size = dot(&residual, &image);
                for ((x, d), guess) in solved.iter_mut().zip(&mut direction).zip(&image) {
                    (*x, *d) = (*x + length * *d, guess + size / last * *d);
                }
            }
            Ok(())
        })
    }
}

//! The derivatives of one row's log-probability: a term for each item to choose from, then for each
//! size of tie, then for each effect.

use crate::runtime::error::Result;
use crate::runtime::memory;

/// How far to differentiate.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Depth {
    #[default]
    Value,
    Gradient,
    Information,
}

#[derive(Default)]
pub struct Terms {
    pub depth: Depth,
    pub gradient: Vec<f64>,
    /// The diagonal of the information, or a bound on it: enough to scale a step.
    pub diagonal: Vec<f64>,
    /// Minus the Hessian, row-major. Only at `Depth::Information`.
    information: Vec<f64>,
}

impl Terms {
    #[inline(always)]
    pub fn reset(&mut self, len: usize, depth: Depth) -> Result<()> {
        self.depth = depth;
        let square = if depth == Depth::Information { len * len } else { 0 };
        if square > self.information.capacity() {
            memory::ensure(8.0 * square as f64, "the information in so long a ranking")?;
        }
        for (values, len) in
            [(&mut self.gradient, len), (&mut self.diagonal, len), (&mut self.information, square)]
        {
            values.clear();
            values.resize(len, 0.0);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.depth == Depth::Information
    }

    #[inline(always)]
    pub fn information_row(&self, term: usize) -> &[f64] {
        &self.information[term * self.gradient.len()..][..self.gradient.len()]
    }

    /// Adds to the information at `[i, j]` and, off the diagonal, at `[j, i]`.
    #[inline(always)]
    pub fn add(&mut self, i: usize, j: usize, value: f64) {
        let len = self.gradient.len();
        self.information[i * len + j] += value;
        if i != j {
            self.information[j * len + i] += value;
        }
    }

    /// Takes `v vᵀ` from the information, for a `v` that is 0 outside `first..first + v.len()`.
    pub fn subtract_square(&mut self, first: usize, v: &[f64]) {
        for (row, a) in self.information.chunks_mut(self.gradient.len()).skip(first).zip(v) {
            row[first..].iter_mut().zip(v).for_each(|(entry, b)| *entry -= a * b);
        }
    }

    /// Fills the last `count` terms by the chain rule, from the features of the `k` items.
    #[inline(always)]
    pub fn add_effects(&mut self, k: usize, count: usize, features: &[f64]) {
        if self.depth == Depth::Value || k == 0 {
            return;
        }
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        for (term, x) in (self.gradient.len() - count..).zip(features.chunks(k)) {
            self.gradient[term] = dot(x, &self.gradient);
            self.diagonal[term] = x.iter().zip(&self.diagonal).map(|(x, d)| x * x * d).sum();
            if self.is_full() {
                for other in 0..=term {
                    self.add(term, other, dot(x, self.information_row(other)));
                }
            }
        }
    }
}

//! All that a concentric mixture needs of the data once the consensus is fixed: the weight at each
//! shape and distance. It stays small however many rankings there are, and it adds over batches.

use std::collections::BTreeMap;

use crate::distance::Ruler;
use crate::numeric::geometric::Moments;
use crate::numeric::{energy, permutation};
use crate::rankings::shapes::{Shape, ShapeDistribution};
use crate::rankings::{Rankings, Row, Unlisted};
use crate::runtime::error::{Result, require};
use crate::runtime::{parallel, simd};

#[derive(Clone, Copy)]
pub struct Cell {
    /// Index into `Histogram::shapes`.
    pub shape: usize,
    pub distance: f64,
    pub weight: f64,
}

/// Rows of weight 0, and rows that order no pair, are left out.
#[derive(Clone)]
pub struct Histogram {
    pub n_items: usize,
    pub shapes: Vec<Shape>,
    /// In order of shape, then distance.
    pub cells: Vec<Cell>,
}

pub type Entry = (Shape, u64, f64);

impl Histogram {
    pub fn of(data: &Rankings, consensus: &[u32]) -> Result<Self> {
        require!(!data.has_subsets(), "a Mallows model cannot score rankings of subsets");
        let places = permutation::places(consensus, data.n_items())?;
        let size = data.rows_per_task().max(data.len().div_ceil(4096)) * 2;
        let blocks = parallel::blocks(data.len(), size, |rows| Ok(tally(data, rows, &places)))?;
        Self::from_entries(data.n_items(), blocks.into_iter().flatten())
    }

    pub fn from_entries(n_items: usize, entries: impl IntoIterator<Item = Entry>) -> Result<Self> {
        let mut by_shape: BTreeMap<Shape, Vec<(u64, f64)>> = BTreeMap::new();
        for (shape, distance, weight) in entries {
            if weight > 0.0 && shape.is_informative(n_items) {
                by_shape.entry(shape).or_default().push((distance, weight));
            }
        }
        let (mut shapes, mut cells) = (Vec::new(), Vec::new());
        for (shape, mut entries) in by_shape {
            parallel::check()?;
            require!(
                shape.others.is_sorted() && shape.others.iter().all(|&size| size <= shape.largest),
                "a shape is malformed"
            );
            entries.sort_by_key(|&(distance, _)| distance);
            cells.extend(entries.chunk_by(|a, b| a.0 == b.0).map(|same| Cell {
                shape: shapes.len(),
                distance: same[0].0 as f64,
                weight: same.iter().map(|&(_, weight)| weight).sum(),
            }));
            shapes.push(shape);
        }
        Ok(Self { n_items, shapes, cells })
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.cells
            .iter()
            .map(|cell| (self.shapes[cell.shape].clone(), cell.distance as u64, cell.weight))
    }

    pub fn plus(&self, other: &Self) -> Result<Self> {
        require!(self.n_items == other.n_items, "histograms over different items cannot be added");
        Self::from_entries(self.n_items, self.entries().chain(other.entries()))
    }

    pub fn total_weight(&self) -> f64 {
        self.cells.iter().fold(0.0, |sum, cell| sum + cell.weight)
    }

    /// The law of the distance at `theta`, for each shape.
    pub fn moments(&self, theta: f64) -> Vec<Moments> {
        let law = ShapeDistribution::for_shapes(self.n_items, theta, &self.shapes);
        self.shapes.iter().map(|shape| law.moments(shape)).collect()
    }

    /// The maximum-likelihood θ of one Mallows model, and the log-likelihood there.
    pub fn fit_single(&self) -> (f64, f64) {
        let (mut shape_weights, mut distance) = (vec![0.0; self.shapes.len()], 0.0);
        for cell in &self.cells {
            shape_weights[cell.shape] += cell.weight;
            distance += cell.weight * cell.distance;
        }
        let theta = self.solve_theta(&shape_weights, distance, 0.5);
        (theta, -energy(theta, distance) - self.total_moments(&shape_weights, theta).log_z)
    }

    fn total_moments(&self, shape_weights: &[f64], theta: f64) -> Moments {
        let terms = self.moments(theta).into_iter().zip(shape_weights);
        terms.fold(Moments::default(), |sum, (moments, &weight)| sum + moments * weight)
    }

    /// The θ at which rankings with these weights on the shapes expect this total `distance`.
    pub fn solve_theta(&self, shape_weights: &[f64], distance: f64, guess: f64) -> f64 {
        solve_theta(|theta| self.total_moments(shape_weights, theta), distance, guess)
    }
}

/// The θ in `[0, ∞]` at which `moments(θ).mean`, which falls as θ grows, equals `distance`.
///
/// Newton's method runs on the log of the mean, which is nearly linear at both ends, inside a bracket.
pub fn solve_theta(moments: impl Fn(f64) -> Moments, distance: f64, guess: f64) -> f64 {
    if distance >= moments(0.0).mean * (1.0 - 4.0 * f64::EPSILON) {
        return 0.0;
    }
    if distance <= 0.0 {
        return f64::INFINITY;
    }
    let (mut low, mut high) = (0.0, 800.0);
    let mut theta = guess.clamp(0.0, 30.0);
    for _ in 0..200 {
        let Moments { mean, variance, .. } = moments(theta);
        if mean > distance {
            low = theta
        } else {
            high = theta
        }
        let step = (mean / distance).ln() * mean / variance;
        if step.abs() <= 1e-13 * theta || (mean - distance).abs() <= 4.0 * f64::EPSILON * distance {
            break;
        }
        theta =
            if (low..high).contains(&(theta + step)) { theta + step } else { (low + high) / 2.0 };
    }
    theta
}

/// A block's rows as entries, already merged where a small table by length and distance can do it.
fn tally(data: &Rankings, rows: std::ops::Range<usize>, places: &[u32]) -> Vec<Entry> {
    let n = data.n_items();
    let mut ruler = Ruler::new(places, Unlisted::Below);
    let (shortest, longest) = data.length_range();
    let width = longest * (2 * n - longest).saturating_sub(1) / 2 + 1;
    let size = width.saturating_mul((longest + 1).saturating_sub(shortest));
    simd::dispatch(
        #[inline(always)]
        || {
            if data.has_ties() || size > 8 * rows.len() {
                let mut entries = Vec::with_capacity(rows.len());
                for index in rows {
                    let row = data.row(index);
                    entries.push((Shape::of(row, n), ruler.distance(row), data.weight(index)));
                }
                return entries;
            }
            let mut table = vec![0.0; size];
            let mut weights = data.weights().unwrap_or_default().iter().skip(rows.start);
            for items in data.lists(rows) {
                let distance = ruler.distance(Row { items, ranks: None }) as usize;
                table[(items.len() - shortest) * width + distance] +=
                    weights.next().unwrap_or(&1.0);
            }
            let filled = table.into_iter().enumerate().filter(|&(_, weight)| weight > 0.0);
            filled
                .map(|(at, weight)| {
                    (Shape::top(shortest + at / width, n), (at % width) as u64, weight)
                })
                .collect()
        },
    )
}

//! The engine behind the Babington Smith and noisy-sorting models.
//!
//! `ln P(π) = Σ_{a<b} w(b − a) · S[π_a][π_b] − ln Z`, for a score matrix S and gap weights w. The
//! sum is an ordering's *score*, and `e^score` its *mass*. A top-k list has the total mass of its
//! completions, so Z is the mass of the empty list. The gradient of a score in S is the ordering's
//! *counts*: `w(b − a)` at `[π_a][π_b]`.

pub mod anneal;
mod chain;
pub mod diagnostics;
mod enumerate;
pub mod exact;
pub mod insertion_sort_rank;
pub mod mcmc;
mod slots;
mod subsets;

use std::ops::Range;

use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// Far above any meaningful score, and far below where sums of squared scores overflow.
const MAX_SCORE: f64 = 1e101;

pub struct Distribution {
    n: usize,
    /// Row-major S.
    scores: Vec<f64>,
    /// `w(g)` for g from 0 to n.
    gaps: Vec<f64>,
    /// Whether every gap weighs 1, as under Babington Smith.
    is_flat: bool,
}

impl Distribution {
    /// `gaps` holds `w(1)` to `w(n)`.
    pub fn new(mut scores: Vec<f64>, gaps: &[f64]) -> Result<Self> {
        let n = gaps.len();
        require!(n > 0 && n.checked_mul(n) == Some(scores.len()), "scores must be n by n");
        require!(n <= slots::MAX_ITEMS, "there are too many items");
        require!(scores.iter().all(|score| score.abs() <= MAX_SCORE), "a score is out of range");
        require!(gaps.iter().all(|gap| (0.0..=1.0).contains(gap)), "a gap weight is out of range");
        scores.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal = 0.0);
        let is_flat = gaps.iter().all(|&gap| gap == 1.0);
        Ok(Self { n, scores, gaps: [&[0.0], gaps].concat(), is_flat })
    }

    pub fn n_items(&self) -> usize {
        self.n
    }

    #[inline(always)]
    fn row(&self, item: u32) -> &[f64] {
        &self.scores[item as usize * self.n..][..self.n]
    }

    /// The score of the pairs in `ordering` whose first item is among its first `leading`.
    #[inline(always)]
    fn leading_score(&self, ordering: &[u32], leading: usize) -> f64 {
        let mut total = 0.0;
        for (a, &item) in ordering[..leading].iter().enumerate() {
            let (row, later) = (self.row(item), ordering[a + 1..].iter().zip(&self.gaps[1..]));
            total += later.map(|(&other, gap)| gap * row[other as usize]).sum::<f64>();
        }
        total
    }

    #[inline(always)]
    fn score(&self, ordering: &[u32]) -> f64 {
        self.leading_score(ordering, ordering.len())
    }

    /// Adds `weight` times the gradient of `leading_score` to the row-major `counts`.
    fn count_leading(&self, ordering: &[u32], leading: usize, weight: f64, counts: &mut [f64]) {
        for (a, &item) in ordering[..leading].iter().enumerate() {
            let row = &mut counts[item as usize * self.n..][..self.n];
            for (&other, gap) in ordering[a + 1..].iter().zip(&self.gaps[1..]) {
                row[other as usize] += weight * gap;
            }
        }
    }

    /// Writes `list` into `ordering`, followed by the other items in ascending order.
    fn complete(&self, list: &[u32], ordering: &mut Vec<u32>) {
        list.clone_into(ordering);
        if list.len() < self.n {
            ordering.extend((0..self.n as u32).filter(|item| !list.contains(item)));
        }
    }

    fn check(&self, data: &Rankings) -> Result<()> {
        require!(data.n_items() == self.n, "the rankings and the model have different items");
        require!(
            data.len() == 0 || (!data.has_ties() && !data.has_subsets()),
            "the rankings must be untied top-k lists"
        );
        Ok(())
    }

    /// A row for each complete ranking and a column for each pair `i < j`: the weight of their gap,
    /// negative where j comes first.
    pub fn signed_gaps(&self, data: &Rankings) -> Result<Vec<f32>> {
        self.check(data)?;
        require!(data.length_range().0 == self.n, "the rankings must be complete");
        let (n, pairs) = (self.n, self.n * (self.n - 1) / 2);
        let signed: Vec<f32> = (0..2 * n)
            .map(|at| if at < n { -self.gaps[n - at] } else { self.gaps[at - n] } as f32)
            .collect();
        let mut table = memory::zeros(data.len(), pairs, "a table of draws by pairs")?;
        parallel::fill(&mut table, parallel::rows_per_task(pairs) * pairs, |start, block| {
            let mut places = vec![0; n];
            for (row, mut output) in (start / pairs..).zip(block.chunks_mut(pairs)) {
                (0..n).zip(data.row(row).items).for_each(|(at, &item)| places[item as usize] = at);
                for (i, &place) in places.iter().enumerate() {
                    let cells = output.split_off_mut(..n - 1 - i).unwrap_or_default();
                    for (cell, &other) in cells.iter_mut().zip(&places[i + 1..]) {
                        *cell = signed[n + other - place];
                    }
                }
            }
            Ok(())
        })?;
        Ok(table)
    }
}

/// Cuts rows of unequal `cost` into a few hundred tasks at most, of about equal work.
fn balanced_tasks(rows: usize, cost: impl Fn(usize) -> f64) -> Vec<Range<usize>> {
    let share = (0..rows).map(&cost).sum::<f64>() / 256.0;
    parallel::ranges_by_cost(rows, share.max(parallel::TASK_STEPS as f64), cost)
}

/// Runs `work(rows, counts)` on each task; joins the values that they return, and sums the counts.
fn gather<T: Send>(
    tasks: Vec<Range<usize>>,
    n: usize,
    work: impl Fn(Range<usize>, &mut [f64]) -> Result<Vec<T>> + Sync,
) -> Result<(Vec<T>, Vec<f64>)> {
    let parts = parallel::map(tasks, |rows| {
        let mut counts = vec![0.0; n * n];
        Ok((work(rows, &mut counts)?, counts))
    })?;
    let (mut values, mut total) = (Vec::new(), vec![0.0; n * n]);
    for (part, counts) in parts {
        values.extend(part);
        total.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    Ok((values, total))
}

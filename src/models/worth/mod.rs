//! The Plackett-Luce model: each place goes to a remaining item, in proportion to its worth.
//!
//! `ln P(o) = Σ_j ln(w[o_j] / D_j)`, where `D_j` sums the worths `w = e^θ` still in the choice set
//! (Plackett 1975). Under `Unlisted::Below` that includes every unlisted item.
//!
//! The functions here take untied lists and worths alone, and never visit a list's unlisted items.
//! `Coefficients` adds ties and effects, and `Design` any other term.

pub mod census;
mod contest;
mod davidson;
pub mod design;
pub mod elo;
mod information;
mod law;
pub mod people;
mod precedence;
pub mod reach;
mod redraw;
mod sample;
pub mod scores;
mod stages;
mod terms;
mod unordered;

use std::ops::Range;

use information::{Information, Scratch};
pub use law::{Coefficients, Ties};
pub use redraw::redraw;
pub use sample::sample;
use stages::{Stage, Stages, Worths};

use crate::numeric::lanes::{LANES, Lanes, each};
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::tables::{self, Cuts};
use crate::runtime::{parallel, simd};

fn worths_for<'a>(data: &Rankings, log_worth: &'a [f64]) -> Result<Worths<'a>> {
    require!(log_worth.len() == data.n_items(), "each item needs a log-worth");
    require!(!data.has_ties(), "ties need a law that says what they mean");
    let (shortest, longest) = data.length_range();
    let has_tails = shortest < data.n_items() && !data.has_subsets();
    Worths::new(log_worth, has_tails.then_some(longest))
}

/// O(k) a row, whatever the number of items.
pub fn log_probs(data: &Rankings, log_worth: &[f64]) -> Result<Vec<f64>> {
    let worths = worths_for(data, log_worth)?;
    data.map_blocks(|rows, output| {
        let (mut stages, sorted) = (Stages::default(), data.by_length(rows.clone()));
        simd::dispatch(
            #[inline(always)]
            || {
                for batch in stages::batches(data, &sorted) {
                    for (row, log_prob) in batch.iter().zip(stages.walk(&worths, data, batch)) {
                        output[row - rows.start] = log_prob;
                    }
                }
            },
        );
        Ok(())
    })
}

const SUMMING: &str = "summing over the items of a Plackett-Luce model";

/// For a sum of `size` figures, to which a row adds in about `cost` steps.
fn cuts(data: &Rankings, size: usize, cost: usize) -> Cuts {
    let per_block = parallel::rows_per_task(cost);
    let tasks = ((1 << 25) / size.max(1)).clamp(1, 64);
    let per_task = per_block.max(16 * size / cost.max(1)).max(data.len().div_ceil(tasks));
    Cuts { rows: data.len(), per_task, per_block }
}

/// Sums `size` figures over the rows of positive weight. `add(row, scratch, sums)` takes
/// about `cost` steps.
fn accumulate<S: Default>(
    data: &Rankings,
    size: usize,
    cost: usize,
    add: impl Fn(usize, &mut S, &mut [f64]) -> Result<()> + Sync,
) -> Result<Vec<f64>> {
    tables::sum(cuts(data, size, cost), size, SUMMING, |rows, scratch, sums| {
        for row in rows {
            if data.weight(row) > 0.0 {
                add(row, scratch, sums)?;
            }
        }
        Ok(())
    })
}

/// The weighted log-likelihood and its derivatives.
pub struct Derivatives {
    pub log_likelihood: f64,
    pub gradient: Vec<f64>,
    /// A close upper bound on the diagonal of the information.
    pub curvature: Vec<f64>,
    /// Row-major. `None` unless it is asked for, and the worths are close enough to square.
    pub information: Option<Vec<f64>>,
}

/// One pass: O(k) a list, or `with_information` O(k²) a list and O(n²) once.
pub fn slope(data: &Rankings, log_worth: &[f64], with_information: bool) -> Result<Derivatives> {
    let (worths, n) = (worths_for(data, log_worth)?, data.n_items());
    let information = Information::new(&worths, data).filter(|_| with_information);
    let (first, k) = (2 * n + worths.depth() + 2, data.flat_items().len() / data.len().max(1) + 1);
    let (second, pairs) =
        information.as_ref().map_or((0, 0), |matrix| (matrix.size(), matrix.cost));
    let add = |rows: Range<usize>, scratch: &mut (Stages, Scratch), sums: &mut [f64]| {
        let ((stages, scratch), (sums, matrix_sums)) = (scratch, sums.split_at_mut(first));
        let mut sorted = data.by_length(rows);
        sorted.retain(|&row| data.weight(row) > 0.0);
        simd::dispatch(
            #[inline(always)]
            || {
                for batch in stages::batches(data, &sorted) {
                    let (log_probs, mut weights) =
                        (stages.walk(&worths, data, batch), [0.0; LANES]);
                    for (lane, &row) in (0..LANES).zip(batch) {
                        weights[lane] = data.weight(row);
                        sums[2 * n] += weights[lane] * log_probs[lane];
                    }
                    add_gradient(n, stages, &weights, batch.len(), sums);
                    if let Some(matrix) = &information {
                        matrix.add(stages, &weights, batch.len(), scratch, matrix_sums);
                    }
                }
            },
        );
        information.iter().for_each(|matrix| matrix.flush(scratch, matrix_sums));
        Ok(())
    };
    let size = first + second;
    let mut sums = tables::sum(cuts(data, size, 8 * k + pairs), size, SUMMING, add)?;
    let (sums, matrix_sums) = sums.split_at_mut(first);
    let (by_item, rest) = sums.split_at_mut(2 * n);
    worths.spread(&mut rest[1..], |item, lost| {
        by_item[2 * item] -= lost;
        by_item[2 * item + 1] += lost;
    });
    Ok(Derivatives {
        log_likelihood: rest[0],
        gradient: by_item.iter().step_by(2).copied().collect(),
        curvature: by_item.iter().skip(1).step_by(2).map(|value| value.max(0.0)).collect(),
        information: information.map(|matrix| matrix.finish(matrix_sums)).transpose()?,
    })
}

/// An item gains `1 − p` at the stage that it wins, and loses its chance `p` at each one before.
///
/// An unlisted item loses `w · Σ_j 1/D_j`. A row charges that once, to all the items from its best
/// unlisted one down, and refunds those among them that it lists: O(k), and no term exceeds k.
/// `sums` holds each item's gradient and curvature, the log-likelihood, and the charges by rank.
#[inline(always)]
fn add_gradient(n: usize, stages: &Stages, weights: &Lanes, lists: usize, sums: &mut [f64]) {
    // Before stage j this is `Σ_{l<j} D_j / D_l`.
    let next = |earlier: Lanes, stage: &Stage| each(|l| stage.passed[l] * (earlier[l] + 1.0));
    let (lists, mut earlier, mut charges) = (lists.min(LANES), [0.0; LANES], [0.0; LANES]);
    if let Some(tail) = &stages.tail {
        let mut last = earlier;
        for stage in &stages.stages {
            last = next(last, stage);
        }
        charges = each(|l| weights[l] * last[l] / tail.relative_sum[l]);
        (0..lists).for_each(|l| sums[2 * n + 1 + tail.rank[l] as usize] += charges[l]);
    }
    let by_item = sums.as_chunks_mut::<2>().0;
    for stage in &stages.stages {
        let Stage { chosen, passed, in_tail, .. } = stage;
        let refunds: Lanes =
            if stages.tail.is_some() { each(|l| charges[l] * in_tail[l]) } else { charges };
        let lost: Lanes = each(|l| chosen[l] * earlier[l]);
        let slopes: Lanes = each(|l| weights[l] * (passed[l] - lost[l]) + refunds[l]);
        let bends: Lanes = each(|l| weights[l] * (chosen[l] * passed[l] + lost[l]) - refunds[l]);
        for lane in 0..lists {
            let sums = &mut by_item[stage.items[lane] as usize];
            *sums = [sums[0] + slopes[lane], sums[1] + bends[lane]];
        }
        earlier = next(earlier, stage);
    }
}

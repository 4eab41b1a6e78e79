//! Rows that are a winner and a loser. They are Bradley-Terry, and are scored many side by side.

use std::ops::Range;

use crate::models::judges::Judgements;
use crate::numeric::lanes::{LANES, each, exp, ln};
use crate::rankings::Row;
use crate::runtime::error::Result;
use crate::runtime::tables::{self, Cuts};
use crate::runtime::{parallel, simd};

/// So many rows stay in the nearest caches, and so many factors of up to 2 do not overflow.
const BLOCK: usize = 1000;

/// Pairs that follow each other, with one voter and one weight.
struct Run {
    voter: usize,
    weight: f64,
    pairs: Range<usize>,
}

/// The pairs among some rows.
struct Pairs {
    items: Vec<[u32; 2]>,
    /// The winner's score less the loser's.
    leads: Vec<f64>,
    runs: Vec<Run>,
}

/// A sum or a product in which no step waits for the one before.
#[inline(always)]
fn total(values: &[f64], start: f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (whole, rest) = values.as_chunks::<LANES>();
    let mut total = start;
    if !whole.is_empty() {
        let mut totals = [start; LANES];
        for lanes in whole {
            totals = each(|lane| join(totals[lane], lanes[lane]));
        }
        total = totals.into_iter().fold(start, &join);
    }
    rest.iter().copied().fold(total, join)
}

impl Judgements {
    #[inline(always)]
    pub(super) fn is_pair(&self, row: Row) -> bool {
        row.items.len() == 2 && row.rank(1) == 1 && !self.is_top_k(row)
    }

    fn pairs(&self, rows: Range<usize>, scores: &[f64]) -> Pairs {
        let (mut items, mut runs) = (Vec::with_capacity(rows.len()), Vec::<Run>::new());
        for index in rows {
            let (row, weight) = (self.lists.row(index), self.lists.weight(index));
            if self.is_pair(row) {
                let (voter, at) = (self.voters[index] as usize, items.len());
                match runs.last_mut() {
                    Some(run) if (run.voter, run.weight) == (voter, weight) => {
                        run.pairs.end = at + 1
                    }
                    _ => runs.push(Run { voter, weight, pairs: at..at + 1 }),
                }
                items.push([row.items[0], row.items[1]]);
            }
        }
        let lead = |&[a, b]: &[u32; 2]| scores[a as usize] - scores[b as usize];
        Pairs { leads: items.iter().map(lead).collect(), items, runs }
    }

    /// Adds the pairs' part of `log_likelihoods` to the table, and counts them.
    pub(super) fn add_pair_likelihoods(
        &self,
        (scores, variances): (&[f64], &[f64]),
        sizes: &[f64],
        table: &mut [f64],
    ) -> Result<usize> {
        let (half, width) = (sizes.len(), 2 * sizes.len());
        let parts = parallel::blocks(self.lists.len(), BLOCK, |rows| {
            let Pairs { items, leads, runs } = self.pairs(rows, scores);
            let doubt = |&[a, b]: &[u32; 2]| (variances[a as usize] + variances[b as usize]) / 2.0;
            let doubts: Vec<f64> = items.iter().map(doubt).collect();
            // A pair is scored as if the likelier item had won, and an upset then costs its gap.
            let gaps = |run: &Run| {
                let own = &leads[run.pairs.clone()];
                let sizes = own.iter().map(|lead| lead.abs()).sum::<f64>();
                [-1.0, 1.0].map(|sign| (sizes + sign * total(own, 0.0, |a, b| a + b)) / 2.0)
            };
            let gaps: Vec<[f64; 2]> = runs.iter().map(gaps).collect();
            let (mut factors, mut losses) = (vec![1.0; leads.len()], vec![0.0; leads.len()]);
            let (mut logs, mut sums) = (vec![0.0; runs.len()], vec![0.0; runs.len() * width]);
            simd::dispatch(
                #[inline(always)]
                || {
                    for (at, &size) in sizes.iter().enumerate() {
                        let terms = factors.iter_mut().zip(&mut losses);
                        for ((factor, loss), (lead, doubt)) in terms.zip(leads.iter().zip(&doubts))
                        {
                            let odds = exp(-size * lead.abs());
                            *factor = 1.0 + odds;
                            *loss = doubt * odds / (*factor * *factor);
                        }
                        for (log, run) in logs.iter_mut().zip(&runs) {
                            *log = total(&factors[run.pairs.clone()], 1.0, |a, b| a * b);
                        }
                        logs.iter_mut().for_each(|log| *log = ln(*log));
                        for (index, (run, [behind, ahead])) in runs.iter().zip(&gaps).enumerate() {
                            let loss = total(&losses[run.pairs.clone()], 0.0, |a, b| a + b);
                            let cost = logs[index] + size * size * loss;
                            sums[index * width + half + at] = -run.weight * (cost + size * behind);
                            sums[index * width + half - 1 - at] =
                                -run.weight * (cost + size * ahead);
                        }
                    }
                },
            );
            Ok((runs, sums))
        })?;
        let mut count = 0;
        for (runs, sums) in parts {
            for (run, sums) in runs.into_iter().zip(sums.chunks(width)) {
                table[run.voter * width..].iter_mut().zip(sums).for_each(|(to, sum)| *to += sum);
                count += run.pairs.len();
            }
        }
        Ok(count)
    }

    /// The pairs' part of `derivatives`, and their number.
    pub(super) fn pair_derivatives(
        &self,
        scores: &[f64],
        sizes: &[f64],
        shares: &[f64],
    ) -> Result<(Vec<[f64; 2]>, usize)> {
        let (half, width, n) = (sizes.len(), 2 * sizes.len(), scores.len());
        // Each task has its own totals, so it takes many more rows than there are items.
        let per_task = (16 * BLOCK).max(8 * n);
        let cuts = Cuts { rows: self.lists.len(), per_task, per_block: BLOCK };
        let sums = tables::sum(cuts, 2 * n + 1, "the slopes", |rows, (): &mut (), sums| {
            let Pairs { items, leads, runs } = self.pairs(rows, scores);
            let [mut either, mut upsets, mut curvatures] = [(); 3].map(|()| vec![0.0; leads.len()]);
            // By run, the mean size of the sharpness where that is positive, and where negative.
            let mut means = vec![[0.0; 2]; runs.len()];
            for (at, &size) in sizes.iter().enumerate().filter(|(_, size)| **size > 0.0) {
                simd::dispatch(
                    #[inline(always)]
                    || {
                        for (run, means) in runs.iter().zip(&mut means) {
                            let (own, scale) = (&shares[run.voter * width..], run.weight * size);
                            let (plus, minus) =
                                (scale * own[half + at], scale * own[half - 1 - at]);
                            either[run.pairs.clone()].fill(plus + minus);
                            *means = [means[0] + plus, means[1] + minus];
                        }
                        let sums = upsets.iter_mut().zip(&mut curvatures);
                        for ((sum, curvature), (lead, share)) in sums.zip(leads.iter().zip(&either))
                        {
                            let odds = exp(-size * lead.abs());
                            let upset = odds / (1.0 + odds);
                            *sum += share * upset;
                            *curvature += share * size * upset * (1.0 - upset);
                        }
                    },
                );
            }
            let (totals, count) = sums.as_chunks_mut::<2>();
            for (run, [plus, minus]) in runs.into_iter().zip(means) {
                for i in run.pairs {
                    let slope = [upsets[i] - minus, plus - upsets[i]][usize::from(leads[i] < 0.0)];
                    for (item, slope) in items[i].into_iter().zip([slope, -slope]) {
                        let total = &mut totals[item as usize];
                        *total = [total[0] + slope, total[1] + curvatures[i]];
                    }
                }
            }
            count[0] += items.len() as f64;
            Ok(())
        })?;
        Ok((sums.as_chunks().0.to_vec(), sums[2 * n] as usize))
    }
}

//! Rows that are a winner and a loser. They are Bradley-Terry, and are scored many side by side.

use std::ops::Range;

use crate::models::judges::Judgements;
use crate::numeric::lanes::{Lanes, add, exp, ln, sum};
use crate::rankings::Row;
use crate::runtime::error::Result;
use crate::runtime::{parallel, simd};

/// So many rows stay in the nearest caches while each sharpness is tried on them.
const BLOCK: usize = 2048;

/// The pairs among some rows.
#[derive(Default)]
struct Pairs {
    items: Vec<[u32; 2]>,
    /// The winner's score less the loser's.
    leads: Vec<f64>,
    weights: Vec<f64>,
    /// Each voter, with their part of the pairs.
    runs: Vec<(usize, Range<usize>)>,
}

/// A sum in which no addition waits for the one before.
#[inline(always)]
fn total(values: &[f64]) -> f64 {
    let (whole, rest) = values.as_chunks();
    let mut sums = Lanes::default();
    whole.iter().for_each(|lanes| add(&mut sums, lanes));
    rest.iter().fold(sum(&sums), |sum, value| sum + value)
}

impl Judgements {
    #[inline(always)]
    pub(super) fn is_pair(&self, row: Row) -> bool {
        row.items.len() == 2 && row.rank(1) == 1 && !self.is_top_k(row)
    }

    fn pairs(&self, rows: Range<usize>, scores: &[f64]) -> Pairs {
        let mut all = Pairs::default();
        all.items.reserve(rows.len());
        all.leads.reserve(rows.len());
        all.weights.reserve(rows.len());
        for (voter, rows) in self.by_voter(rows) {
            let first = all.items.len();
            for (index, row) in rows.map(|index| (index, self.lists.row(index))) {
                if self.is_pair(row) {
                    all.items.push([row.items[0], row.items[1]]);
                    all.leads.push(scores[row.items[0] as usize] - scores[row.items[1] as usize]);
                    all.weights.push(self.lists.weight(index));
                }
            }
            if all.items.len() > first {
                all.runs.push((voter, first..all.items.len()));
            }
        }
        all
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
            let Pairs { items, leads, weights, runs } = self.pairs(rows, scores);
            let doubt = |&[a, b]: &[u32; 2]| (variances[a as usize] + variances[b as usize]) / 2.0;
            let doubts: Vec<f64> = items.iter().map(doubt).collect();
            let (mut sums, mut terms) = (vec![0.0; runs.len() * width], vec![0.0; leads.len()]);
            // A pair is scored as if the likelier item had won, and an upset then costs its gap.
            let gaps = |(_, own): &(usize, Range<usize>)| {
                own.clone().fold([0.0; 2], |[behind, ahead], i| {
                    let gap = weights[i] * leads[i];
                    [behind - gap.min(0.0), ahead + gap.max(0.0)]
                })
            };
            let gaps: Vec<[f64; 2]> = runs.iter().map(gaps).collect();
            for (at, &size) in sizes.iter().enumerate() {
                simd::dispatch(
                    #[inline(always)]
                    || {
                        let given = leads.iter().zip(&doubts).zip(&weights);
                        for (term, ((lead, doubt), weight)) in terms.iter_mut().zip(given) {
                            let odds = exp(-size * lead.abs());
                            let curvature = size * size * odds / ((1.0 + odds) * (1.0 + odds));
                            *term = -weight * (ln(1.0 + odds) + doubt * curvature);
                        }
                    },
                );
                for ((sums, (_, own)), gaps) in sums.chunks_mut(width).zip(&runs).zip(&gaps) {
                    let likelier = total(&terms[own.clone()]);
                    sums[half + at] = likelier - size * gaps[0];
                    sums[half - 1 - at] = likelier - size * gaps[1];
                }
            }
            Ok((runs, sums))
        })?;
        let mut count = 0;
        for (runs, sums) in parts {
            for ((voter, own), sums) in runs.into_iter().zip(sums.chunks(width)) {
                table[voter * width..].iter_mut().zip(sums).for_each(|(to, sum)| *to += sum);
                count += own.len();
            }
        }
        Ok(count)
    }

    /// Adds the pairs' part of `derivatives` to the totals, and counts them.
    pub(super) fn add_pair_derivatives(
        &self,
        scores: &[f64],
        (sizes, shares): (&[f64], &[f64]),
        totals: &mut [[f64; 2]],
    ) -> Result<usize> {
        let (half, width) = (sizes.len(), 2 * sizes.len());
        let parts = parallel::blocks(self.lists.len(), BLOCK, |rows| {
            let Pairs { items, leads, weights, runs } = self.pairs(rows, scores);
            let [mut either, mut slopes, mut curvatures] = [(); 3].map(|()| vec![0.0; leads.len()]);
            let mut contrary = vec![0.0; runs.len()];
            for (at, &size) in sizes.iter().enumerate().filter(|(_, size)| **size > 0.0) {
                for ((voter, own), contrary) in runs.iter().zip(&mut contrary) {
                    let [plus, minus] =
                        [half + at, half - 1 - at].map(|i| shares[voter * width + i]);
                    either[own.clone()].fill(size * (plus + minus));
                    *contrary += size * minus;
                }
                simd::dispatch(
                    #[inline(always)]
                    || {
                        let sums = slopes.iter_mut().zip(&mut curvatures);
                        for ((slope, curvature), (&lead, share)) in
                            sums.zip(leads.iter().zip(&either))
                        {
                            let odds = exp(-size * lead.abs());
                            let upset = odds / (1.0 + odds);
                            // The chance that a voter of positive sharpness would pick the loser.
                            *slope += share * if lead < 0.0 { 1.0 - upset } else { upset };
                            *curvature += share * size * upset * (1.0 - upset);
                        }
                    },
                );
            }
            for ((_, own), contrary) in runs.into_iter().zip(contrary) {
                for i in own {
                    slopes[i] = weights[i] * (slopes[i] - contrary);
                    curvatures[i] *= weights[i];
                }
            }
            Ok((items, slopes, curvatures))
        })?;
        for (items, slopes, curvatures) in &parts {
            for ((pair, &slope), curvature) in items.iter().zip(slopes).zip(curvatures) {
                for (&item, slope) in pair.iter().zip([slope, -slope]) {
                    let total = &mut totals[item as usize];
                    *total = [total[0] + slope, total[1] + curvature];
                }
            }
        }
        Ok(parts.iter().map(|part| part.0.len()).sum())
    }
}

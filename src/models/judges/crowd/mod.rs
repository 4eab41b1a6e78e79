//! Crowds: item i has a score s_i, and a voter of sharpness β ranks by Plackett-Luce on βs.
//!
//! A list's log-likelihood is half that of choosing its items best first, and half that of
//! discarding them worst first, so a pair is Bradley-Terry. A top-k list is only read best first.
//! Each kernel takes a grid of sharpnesses, given by their rising `sizes`; a table over it has the
//! columns `−sizes` reversed, then `sizes`. Time and memory are linear in the listed items.

mod pairs;
mod reading;
mod tails;

use reading::{LANES, Lanes, Reader, SIGNS, dot};
use tails::{Pending, Tails};

use super::Judgements;
use crate::numeric::lanes::each;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

/// A voter's chance of a sign below this adds nothing that the fit could notice.
const NEGLIGIBLE: f64 = 1e-12;

/// Up to `LANES` of the grid's sizes, from the one numbered `first`.
struct Band {
    sizes: Lanes,
    first: usize,
    total: usize,
}

impl Band {
    fn all(sizes: &[f64]) -> impl Iterator<Item = Self> {
        (0..sizes.len()).step_by(LANES).map(|first| Self {
            sizes: each(|lane| sizes.get(first + lane).copied().unwrap_or(0.0)),
            first,
            total: sizes.len(),
        })
    }

    /// Each lane in use, with its column in a table for one of `SIGNS`.
    fn columns(&self, side: usize) -> impl Iterator<Item = (usize, usize)> {
        let Self { first, total, .. } = *self;
        let column = move |size| if side == 0 { total + size } else { total - 1 - size };
        (first..total).take(LANES).map(column).enumerate()
    }
}

impl Judgements {
    fn check(&self, per_item: &[f64]) -> Result<()> {
        require!(
            per_item.len() == self.lists.n_items() && per_item.iter().all(|x| x.is_finite()),
            "each item needs a finite number"
        );
        Ok(())
    }

    fn tails(&self, scores: &[f64], variances: &[f64], band: &Band) -> Result<Tails> {
        if self.has_top_k {
            Tails::new(self, scores, variances, band.sizes)
        } else {
            Ok(Tails::default())
        }
    }

    /// A table of voters by sharpnesses: the log-likelihood that is expected when the scores are
    /// known only to within their `variances` v. To second order that is ℓ − ½ Σ v_i h_i, for the
    /// curvatures h.
    pub fn log_likelihoods(
        &self,
        scores: &[f64],
        variances: &[f64],
        sizes: &[f64],
    ) -> Result<Vec<f64>> {
        self.check(scores).and(self.check(variances))?;
        let (lists, width) = (&self.lists, 2 * sizes.len());
        let mut table = memory::zeros(self.n_voters(), width, "the voters' likelihoods")?;
        if self.add_pair_likelihoods((scores, variances), sizes, &mut table)? == lists.len() {
            return Ok(table);
        }
        for band in Band::all(sizes) {
            let tails = self.tails(scores, variances, &band)?;
            let parts = parallel::blocks(lists.len(), lists.rows_per_task() / 8, |rows| {
                let mut reader = Reader::new(self, &tails, scores, band.sizes);
                let mut totals = Vec::new();
                simd::dispatch(
                    #[inline(always)]
                    || {
                        for (voter, rows) in self.by_voter(rows) {
                            let mut sums = [[0.0; LANES]; 2];
                            for index in rows {
                                let (row, weight) = (lists.row(index), lists.weight(index));
                                if self.is_pair(row) {
                                    continue;
                                }
                                let terms = reader.log_likelihoods(row, variances);
                                for (sum, term) in sums.iter_mut().zip(&terms) {
                                    *sum = each(|l| sum[l] + weight * term[l]);
                                }
                            }
                            totals.push((voter, sums));
                        }
                    },
                );
                Ok(totals)
            })?;
            for (voter, sums) in parts.iter().flatten() {
                for (side, sums) in sums.iter().enumerate() {
                    band.columns(side)
                        .for_each(|(lane, at)| table[voter * width + at] += sums[lane]);
                }
            }
        }
        Ok(table)
    }

    /// The slope and the curvature of the log-likelihood in each score, summed over a table of
    /// voters by sharpnesses with these `weights`.
    pub fn derivatives(
        &self,
        scores: &[f64],
        sizes: &[f64],
        weights: &[f64],
    ) -> Result<Vec<[f64; 2]>> {
        self.check(scores)?;
        let (lists, width) = (&self.lists, 2 * sizes.len());
        require!(
            weights.len() == self.n_voters() * width,
            "each voter needs a weight for each sharpness"
        );
        let (mut totals, pairs) = self.pair_derivatives(scores, sizes, weights)?;
        if pairs == lists.len() {
            return Ok(totals);
        }
        for band in Band::all(sizes) {
            let tails = self.tails(scores, &vec![0.0; scores.len()], &band)?;
            let mut cells = memory::zeros::<[f64; 2]>(lists.flat_items().len(), 1, "the slopes")?;
            let blocks = parallel::ranges(lists.len(), lists.rows_per_task() / 8);
            let lengths = blocks.clone().map(|rows| lists.offsets().span(rows).len());
            let parts = parallel::map(
                blocks.zip(parallel::split(&mut cells, lengths)),
                |(rows, mut cells)| {
                    let mut reader = Reader::new(self, &tails, scores, band.sizes);
                    let mut pending = Pending::default();
                    simd::dispatch(
                        #[inline(always)]
                        || {
                            for (voter, rows) in self.by_voter(rows) {
                                let mut shares = [[0.0; LANES]; 2];
                                for (side, shares) in shares.iter_mut().enumerate() {
                                    let own = &weights[voter * width..];
                                    band.columns(side)
                                        .for_each(|(lane, at)| shares[lane] = own[at]);
                                }
                                let counts =
                                    shares.map(|shares| dot(&shares, &band.sizes) > NEGLIGIBLE);
                                for index in rows {
                                    let (row, weight) = (lists.row(index), lists.weight(index));
                                    let own;
                                    (own, cells) = cells.split_at_mut(row.items.len());
                                    if !self.is_pair(row) {
                                        for side in (0..SIGNS.len()).filter(|&side| counts[side]) {
                                            let shares = each(|l| weight * shares[side][l]);
                                            reader.add_derivatives(
                                                row,
                                                side,
                                                &shares,
                                                own,
                                                &mut pending,
                                            );
                                        }
                                    }
                                }
                            }
                        },
                    );
                    Ok(pending)
                },
            )?;
            for (&item, [slope, curvature]) in lists.flat_items().iter().zip(cells) {
                let total = &mut totals[item as usize];
                *total = [total[0] + slope, total[1] + curvature];
            }
            if self.has_top_k {
                tails.add_derivatives(self, parts, &mut totals)?;
            }
        }
        Ok(totals)
    }
}

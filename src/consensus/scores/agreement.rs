//! Whether voters agree at all: how spread the items' net wins are, against chance.
//!
//! The spread is `Σ_i T_i² / V_i`, with T an item's net wins, and V in proportion to their variance
//! among voters who answer at random. For complete rankings it is Friedman's statistic, with the
//! correction for ties.

use rand::RngExt;

use super::{Scores, simulate};
use crate::runtime::error::{Result, require};
use crate::runtime::parallel;

pub struct Spread<'a> {
    scores: &'a Scores,
    /// How many independent voters each vector stands for.
    counts: &'a [f64],
    /// Chance reverses a voter's scores, where shuffling them would ignore what the rows showed.
    reverses: bool,
    /// `1 / V`, or 0 for an item whose total chance cannot move.
    precisions: Vec<f64>,
}

impl<'a> Spread<'a> {
    pub fn new(scores: &'a Scores, counts: &'a [f64], has_many_rows: bool) -> Result<Self> {
        require!(counts.len() == scores.len(), "each voter needs one count");
        let (n, reverses) = (scores.n_items, has_many_rows && scores.are_subsets);
        let (mut variances, mut common) = (vec![0.0; n], 0.0);
        for (voter, count) in counts.iter().enumerate() {
            let (span, squares) = (scores.span(voter), count * scores.squares(voter));
            if !scores.are_subsets {
                common += squares / (n - 1).max(1) as f64;
                continue;
            }
            let shuffled = squares / (span.len().max(2) - 1) as f64;
            for (&item, wins) in
                scores.cells.items[span.clone()].iter().zip(&scores.cells.wins[span])
            {
                variances[item as usize] += if reverses { count * wins * wins } else { shuffled };
            }
        }
        let precision = |&own: &f64| if own + common > 0.0 { 1.0 / (own + common) } else { 0.0 };
        Ok(Self { scores, counts, reverses, precisions: variances.iter().map(precision).collect() })
    }

    pub fn observed(&self) -> Result<f64> {
        let totals = self.scores.total(self.counts)?;
        Ok(totals.iter().zip(&self.precisions).map(|(total, p)| total * total * p).sum())
    }

    /// The sum of the voters' squared shares of the variance: 1/m for m like voters. Unless the rows
    /// are subsets, chance gives the spread the mean n − 1, and the variance `2(n − 1)(1 − this)`.
    pub fn concentration(&self) -> f64 {
        let share = |voter| self.scores.squares(voter) * self.precisions[0];
        let sum: f64 = self.counts.iter().enumerate().map(|(v, c)| c * share(v).powi(2)).sum();
        sum / ((self.scores.n_items - 1).max(1) as f64).powi(2)
    }

    /// The spread of `draws` polls that are left to chance. A vector is drawn once for each of its
    /// voters, up to `most_copies` times, and is scaled to keep their variance.
    pub fn by_chance(&self, most_copies: usize, draws: usize, seed: u64) -> Result<Vec<f64>> {
        let Self { scores, counts, precisions, .. } = self;
        let copies = |&count: &f64| {
            let copies = (count.ceil() as usize).min(most_copies);
            (copies, (count / copies.max(1) as f64).sqrt())
        };
        let (n, copies) = (scores.n_items, Vec::from_iter(counts.iter().map(copies)));
        let cost =
            copies.iter().enumerate().map(|(v, copies)| copies.0 * scores.span(v).len()).sum();
        simulate((draws, 1), cost, seed, &|rng, spreads| {
            let (mut totals, mut pool) = (vec![0.0; n], Vec::from_iter(0..n as u32));
            // A few short lists of very many items reach few of them, and only those are summed.
            let (is_sparse, mut reached) = (cost < n, Vec::new());
            for spread in spreads {
                parallel::check()?;
                for (voter, &(copies, scale)) in copies.iter().enumerate() {
                    let span = scores.span(voter);
                    let wins = &scores.cells.wins[span.clone()];
                    if scores.are_subsets {
                        pool.clear();
                        pool.extend(&scores.cells.items[span]);
                    }
                    for _ in 0..copies {
                        let scale = if self.reverses && rng.random() { -scale } else { scale };
                        for (place, wins) in wins.iter().enumerate() {
                            if !self.reverses && place + 1 < pool.len() {
                                let other = rng.random_range(place as u32..pool.len() as u32);
                                pool.swap(place, other as usize);
                            }
                            totals[pool[place] as usize] += scale * wins;
                        }
                        if is_sparse {
                            reached.extend(pool[..wins.len()].iter().map(|&item| item as usize));
                        }
                    }
                }
                let (mut sum, mut squares) = (0.0, 0.0);
                for item in reached.drain(..).chain(0..if is_sparse { 0 } else { n }) {
                    let total = std::mem::take(&mut totals[item]);
                    (sum, squares) = (sum + total, squares + total * total * precisions[item]);
                }
                // The totals of subsets sum to 0, and other items have one precision.
                *spread = squares - sum * sum / n as f64 * precisions[0];
            }
            Ok(())
        })
    }
}

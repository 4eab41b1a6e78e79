//! A small task's posterior, exactly, by a recursion over subsets: O(2ⁿ n) steps for each voter.
//!
//! An order is a path that starts from the set of all items and takes one away at each step, best
//! first. The posterior makes that path a Markov chain on the subsets.

use super::{BATCH, Distances, Task, Vote};
use crate::numeric::bits::Bits;
use crate::numeric::normalise_logs;
use crate::rankings::Unlisted;
use crate::runtime::error::Result;
use crate::runtime::parallel;

pub const MAX_ITEMS: usize = 16;

/// Buffers that are kept from one task to the next.
#[derive(Default)]
pub struct Lattice {
    /// At `[set][i]`, the probability that item `i` is the best of `set`, given that `set` remains.
    steps: Vec<f64>,
    /// The log of the total weight of each set's orders.
    log_totals: Vec<f64>,
    /// The probability that each set remains at some point.
    visits: Vec<f64>,
    /// At `[set][v]`, the expected distance of vote `v` within `set`.
    remaining: Vec<f64>,
}

fn reset(buffer: &mut Vec<f64>, len: usize) {
    buffer.clear();
    buffer.resize(len, 0.0);
}

impl Lattice {
    pub fn fill(&mut self, task: &Task) -> Result<()> {
        let (n, margins) = (task.n, task.margins()?);
        let Self { steps, log_totals, visits, .. } = self;
        // `steps` first holds each item's gain for leading a set: half its margins over the members.
        reset(steps, n << n);
        for set in 1..1_usize << n {
            let (rest, last) = (set & (set - 1), set.trailing_zeros() as usize);
            (0..n).for_each(|i| {
                steps[set * n + i] = steps[rest * n + i] + margins[i * n + last] / 2.0
            });
        }
        reset(log_totals, 1 << n);
        let mut choices = [0.0; MAX_ITEMS];
        for set in 1..1_usize << n {
            let (step, choices) =
                (&mut steps[set * n..], &mut choices[..set.count_ones() as usize]);
            for (choice, i) in choices.iter_mut().zip(set.members()) {
                *choice = step[i] + log_totals[set ^ 1 << i];
            }
            log_totals[set] = normalise_logs(choices);
            choices.iter().zip(set.members()).for_each(|(&choice, i)| step[i] = choice);
        }
        reset(visits, 1 << n);
        visits[(1 << n) - 1] = 1.0;
        for set in (1..1_usize << n).rev() {
            set.members().for_each(|i| visits[set ^ 1 << i] += visits[set] * steps[set * n + i]);
        }
        Ok(())
    }

    /// Each step moves the expected final distance by an amount of mean 0. Such moves are
    /// uncorrelated, so the covariances of the distances are the sums of those of the moves.
    pub fn distances(&mut self, task: &Task, votes: &[Vote]) -> Result<Distances> {
        let (n, width) = (task.n, votes.len());
        if (n << n) * task.votes.len() > 1 << 16 {
            parallel::check()?;
        }
        let mut ahead = [[0_u16; BATCH]; MAX_ITEMS];
        for (v, vote) in votes.iter().enumerate() {
            let mut passed = 0;
            for tie in vote.row.groups().map(|tie| &vote.row.items[tie]) {
                tie.iter().for_each(|&item| ahead[item as usize][v] = passed);
                tie.iter().for_each(|&item| passed |= 1 << item);
            }
            if task.unlisted == Unlisted::Below {
                (0..n).filter(|i| passed >> i & 1 == 0).for_each(|i| ahead[i][v] = passed);
            }
        }
        reset(&mut self.remaining, width << n);
        let (mut result, mut moves) = (Distances::zero(width), [[0.0; BATCH]; MAX_ITEMS]);
        for set in (1..1_usize << n).filter(|set| !set.is_power_of_two()) {
            let (smaller, means) = self.remaining.split_at_mut(set * width);
            let (step, means) = (&self.steps[set * n..], &mut means[..width]);
            for i in set.members() {
                let rest = &smaller[(set ^ 1 << i) * width..][..width];
                for v in 0..width {
                    moves[i][v] = f64::from((set as u16 & ahead[i][v]).count_ones()) + rest[v];
                    means[v] += step[i] * moves[i][v];
                }
            }
            for i in set.members() {
                (0..width).for_each(|v| moves[i][v] -= means[v]);
                result.add_products(self.visits[set] * step[i], &moves[i][..width]);
            }
        }
        result.means.copy_from_slice(&self.remaining[((1 << n) - 1) * width..]);
        Ok(result)
    }

    /// Row-major: the probability that item `i` precedes item `j`. The diagonal means nothing.
    pub fn precedences(&self, n: usize) -> Vec<f64> {
        let mut before = vec![0.0; n * n];
        for set in 1..1_usize << n {
            for i in set.members() {
                let probability = self.visits[set] * self.steps[set * n + i];
                set.members().for_each(|j| before[i * n + j] += probability);
            }
        }
        before
    }
}

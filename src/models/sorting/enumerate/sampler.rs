//! Exact draws, from a table of every ordering's mass.

use super::{FACTORIAL, ORDERS, Rest, Scratch, Split, arrange};
use crate::models::sorting::Distribution;
use crate::numeric::lanes::{self, accumulate};
use crate::numeric::normalise_logs;
use crate::runtime::error::Result;
use crate::runtime::random::Generator;
use crate::runtime::{memory, parallel, simd};

/// Draws orderings by inverting the cumulative masses: first of the heads, then of one head's tails.
pub struct Sampler {
    head: usize,
    tail: usize,
    splits: Vec<Split>,
    by_head: Vec<f64>,
    by_tail: Vec<f64>,
}

impl Sampler {
    pub fn new(law: &Distribution) -> Result<Self> {
        let items: Vec<u32> = (0..law.n as u32).collect();
        let rest = Rest::new(law, &items, 0);
        let (splits, tails) = (rest.splits().collect::<Vec<_>>(), FACTORIAL[rest.tail]);
        let mut by_tail = memory::zeros(FACTORIAL[law.n], 1, "a table of all orderings")?;
        let size = FACTORIAL[rest.head] * tails;
        let parts = parallel::ranges(splits.len(), parallel::rows_per_task(size));
        let outputs = parallel::split(&mut by_tail, parts.clone().map(|part| part.len() * size));
        let log_masses = parallel::map(parts.zip(outputs), |(part, output)| {
            Ok(simd::dispatch(
                #[inline(always)]
                || Self::fill(&rest, &splits[part], output),
            ))
        })?;
        let mut by_head = log_masses.concat();
        normalise_logs(&mut by_head);
        accumulate(&mut by_head);
        Ok(Self { head: rest.head, tail: rest.tail, splits, by_head, by_tail })
    }

    /// Writes the cumulative masses of each head's tails, and returns the log of each head's mass.
    #[inline(always)]
    fn fill(rest: &Rest, splits: &[Split], output: &mut [f64]) -> Vec<f64> {
        let (mut scratch, mut log_masses) = (Scratch::new(), Vec::new());
        let mut rows = output.chunks_mut(FACTORIAL[rest.tail]);
        for split in splits {
            rest.score_leaves(
                split,
                &mut scratch.tail_scores,
                &mut scratch.leaves,
                #[inline(always)]
                |heads, leaves| {
                    let shift = lanes::highest(leaves);
                    lanes::exponentiate(leaves, shift);
                    for (lane, row) in (0..heads.len()).zip(&mut rows) {
                        row.iter_mut().zip(&*leaves).for_each(|(mass, leaf)| *mass = leaf[lane]);
                        log_masses.push(shift + accumulate(row).ln());
                    }
                },
            );
        }
        log_masses
    }

    /// Fills `list` with the first items of a random ordering.
    pub fn draw(&self, rng: &mut Generator, list: &mut [u32]) {
        let (heads, tails) = (FACTORIAL[self.head], FACTORIAL[self.tail]);
        let head = lanes::invert(&self.by_head, rng);
        let tail = lanes::invert(&self.by_tail[head * tails..][..tails], rng);
        let split = &self.splits[head / heads];
        let head = arrange(&split.heads, &ORDERS[head % heads]).into_iter().take(self.head);
        let ordering = head.chain(arrange(&split.tails, &ORDERS[tail]));
        list.iter_mut().zip(ordering).for_each(|(slot, item)| *slot = item as u32);
    }
}

//! Exact draws, with no work per list that grows faster than the logarithm of the item count.

use rand::RngExt;
use rand_distr::Exp1;

use super::stages::Worths;
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, random};

/// `m` top-`k` lists. A stage draws among the items from the best unlisted one down, and draws
/// again if it meets a listed one; none of those outweighs that best, so few draws are wasted.
pub fn sample(log_worth: &[f64], m: usize, k: usize, seed: u64) -> Result<Rankings> {
    let n = log_worth.len();
    require!(k <= n, "k is {k}, but there are only {n} items");
    let worths = Worths::new(log_worth, Some(n))?;
    // The log of the total worth from each rank down, in two parts so that differences are exact.
    let log_sum = |rank| (log_worth[worths.at_rank(rank) as usize], worths.relative_sum(rank).ln());
    let log_sums: Vec<(f64, f64)> = (0..n).map(log_sum).collect();
    let mut items = memory::zeros(m, k, &format!("a sample of {m} lists of {k} items"))?;
    parallel::fill(&mut items, parallel::rows_per_task(4 * k) * k, |start, block| {
        let (mut rng, mut is_listed) = (random::stream(seed, start), vec![false; n]);
        for list in block.chunks_mut(k) {
            let mut best = 0;
            for (place, slot) in list.iter_mut().enumerate() {
                parallel::check_every(256, place)?;
                while is_listed[best] {
                    best += 1;
                }
                let (unit, sum) = log_sums[best];
                let rank = loop {
                    let fall: f64 = rng.sample(Exp1);
                    let is_reached = |next: &(f64, f64)| (unit - next.0) + (sum - next.1) < fall;
                    let rank = best + log_sums[best + 1..].partition_point(is_reached);
                    if !is_listed[rank] {
                        break rank;
                    }
                };
                (is_listed[rank], *slot) = (true, rank as u32);
            }
            for slot in list {
                is_listed[*slot as usize] = false;
                *slot = worths.at_rank(*slot as usize);
            }
        }
        Ok(())
    })?;
    Ok(Rankings::from_valid(n, items, Offsets::Fixed { rows: m, length: k }))
}

//! The insertion sort rank model (Biernacki & Jacques 2013): insertion sort, from a uniformly random
//! order, in which each comparison agrees with the consensus with probability p.
//!
//! A new item goes down the list until it beats one. So, given the output, inserting an item takes
//! a loss to each inserted item above it and a win over the first below: that depends on the *set*
//! inserted so far, and not on its order.

pub mod exact;
pub mod particles;
mod recursion;

use rand::RngExt;

use crate::numeric::permutation;
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, random};

fn check(data: &Rankings, p: f64, max_items: usize) -> Result<()> {
    require!((0.5..=1.0).contains(&p), "p must be from 0.5 to 1");
    require!(data.n_items() <= max_items, "this is limited to {max_items} items");
    require!(!data.has_ties() && !data.has_subsets(), "insertion sort gives no ties or subsets");
    Ok(())
}

/// Writes the consensus places of the listed items, then those of the others, ascending.
fn relative_ordering(items: &[u32], places: &[u32], ordering: &mut Vec<u32>) {
    ordering.clear();
    ordering.extend(items.iter().map(|&item| places[item as usize]));
    let listed = ordering.iter().fold(0u128, |set, &place| set | 1 << place);
    ordering.extend((0..places.len() as u32).filter(|&place| listed >> place & 1 == 0));
}

/// `m` top-`k` lists, by running the sorter. An item below place k never rises, so it is let go.
pub fn sample(consensus: &[u32], p: f64, m: usize, k: usize, seed: u64) -> Result<Rankings> {
    let n = consensus.len();
    permutation::places(consensus, n)?;
    require!(k <= n, "k is {k}, but there are only {n} items");
    let mut items = memory::zeros(m, k, &format!("a sample of {m} lists of {k} items"))?;
    parallel::fill(&mut items, parallel::rows_per_task(4 * n) * k, |start, block| {
        let mut rng = random::stream(seed, start);
        let mut waiting: Vec<u32> = (0..n as u32).collect();
        for list in block.chunks_mut(k) {
            for step in 0..n {
                parallel::check_every(64, step)?;
                waiting.swap(step, rng.random_range(step..n));
                let (new, len) = (waiting[step], step.min(k));
                let beats = |&old: &u32| (new < old) == (rng.random::<f64>() < p);
                let place = list[..len].iter().position(beats).unwrap_or(len);
                if place < k {
                    list.copy_within(place..len.min(k - 1), place + 1);
                    list[place] = new;
                }
            }
            list.iter_mut().for_each(|place| *place = consensus[*place as usize]);
        }
        Ok(())
    })?;
    Ok(Rankings::from_valid(n, items, Offsets::Fixed { rows: m, length: k }))
}

//! Lists without voters: the items at each place are dealt among the rows again.
//!
//! Every item keeps its count at every place, and every row its shape. So whatever one population
//! explains is kept, however uneven, and only what ties a voter's choices together is lost.

use rand::RngExt;
use rustc_hash::FxHashSet;

use crate::rankings::Rankings;
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel, random};

/// How often each cell is offered an exchange.
const SWEEPS: usize = 4;

/// Exchanges items between random rows at the same place, unless a row would hold an item twice.
pub fn exchange_items(data: &Rankings, seed: u64) -> Result<Rankings> {
    memory::ensure(48.0 * data.flat_items().len() as f64, "a shuffled copy of the rankings")?;
    let mut lists: Vec<Vec<u32>> = (0..data.len()).map(|r| data.row(r).items.to_vec()).collect();
    let cells = |row: usize| data.row(row).items.iter().map(move |&item| (row, item));
    let mut held: FxHashSet<(usize, u32)> = (0..data.len()).flat_map(cells).collect();
    let mut rng = random::stream(seed, 0);
    for row in (0..SWEEPS).flat_map(|_| 0..data.len()) {
        parallel::check()?;
        for place in 0..lists[row].len() {
            let (ours, other) = (lists[row][place], rng.random_range(0..data.len()));
            let Some(&theirs) = lists[other].get(place) else { continue };
            if !held.contains(&(row, theirs)) && !held.contains(&(other, ours)) {
                held.remove(&(row, ours));
                held.remove(&(other, theirs));
                held.extend([(row, theirs), (other, ours)]);
                (lists[row][place], lists[other][place]) = (theirs, ours);
            }
        }
    }
    data.rewrite(data.n_items(), |rows, writer| {
        for row in rows {
            let ranks = (0..lists[row].len()).map(|place| data.row(row).rank(place));
            writer.push(lists[row].iter().copied().zip(ranks));
        }
    })
}

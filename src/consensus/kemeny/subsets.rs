//! Kemeny's ordering exactly, by a recursion over subsets: O(2ⁿ n) time and 2ⁿ floats.

use crate::runtime::error::Result;
use crate::runtime::{memory, parallel};

pub const MAX_ITEMS: usize = 24;

/// Reorders `items` to maximise the sum of `margin(earlier, later)`. Among equal optima it takes
/// the one that keeps the earliest of `items` first, so an optimal input is left as it is.
///
/// The best order of a set starts with some item, which gains its margins over the rest, and goes on
/// with the best order of the rest. That gain is looked up in two tables of half-subsets.
pub fn solve(items: &mut [u32], margin: impl Fn(u32, u32) -> f64) -> Result<()> {
    let (n, half) = (items.len(), items.len() / 2);
    let table = |others: &[u32]| {
        let mut sums = vec![0.0; n << others.len()];
        for (bit, &other) in others.iter().enumerate() {
            let margins: Vec<f64> = items
                .iter()
                .map(|&item| if item == other { 0.0 } else { margin(item, other) })
                .collect();
            let (without, with) = sums.split_at_mut(n << bit);
            for (with, without) in with.chunks_mut(n).zip(without.chunks(n)) {
                (0..n).for_each(|i| with[i] = without[i] + margins[i]);
            }
        }
        sums
    };
    let (low, high) = (table(&items[..half]), table(&items[half..]));
    let best_first = |set: usize, best: &[f64]| {
        let (low, high) = (&low[(set & ((1 << half) - 1)) * n..], &high[(set >> half) * n..]);
        let (mut top, mut first, mut rest) =
            (f64::NEG_INFINITY, set.trailing_zeros() as usize, set);
        while rest != 0 {
            let i = rest.trailing_zeros() as usize;
            let value = best[set ^ 1 << i] + (low[i] + high[i]);
            if value > top {
                (top, first) = (value, i);
            }
            rest &= rest - 1;
        }
        (top, first)
    };
    let mut best = memory::zeros::<f64>(1 << n, 1, "the exact search for Kemeny's ordering")?;
    for set in 1..best.len() {
        parallel::check_every(1 << 16, set)?;
        best[set] = best_first(set, &best).0;
    }
    let (given, mut set) = (items.to_vec(), best.len() - 1);
    for item in items {
        let first = best_first(set, &best).1;
        *item = given[first];
        set ^= 1 << first;
    }
    Ok(())
}

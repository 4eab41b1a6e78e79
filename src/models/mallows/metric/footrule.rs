//! The footrule: a permanent of `e^{−θ|a − b|}`, by a sweep over the places.
//!
//! A ranking matches items, which stand at their consensus places, with slots. Between two places,
//! let j slots on the left be *open*, or matched to the right. So are j items, and a *surplus* of
//! unlisted items whose slots the list has taken. That gap adds `2j + surplus` to the distance, and
//! only j depends on the ranking. So j is the state: O(n²) at worst, and O(n ln n / θ).

use rand::RngExt;

use super::Draw;
use super::mass::Mass;
use crate::numeric::geometric::Moments;
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel};

/// The most open slots that have any mass in floats. Uncrossing j matches saves 2j² of distance,
/// and sends at most r^4j rankings to one.
pub fn widest(unlisted: usize, theta: f64) -> usize {
    let r = unlisted.max(1) as f64;
    (unlisted / 2).min(((20.0 + 2.0 * r.ln()) / theta).ceil() as usize)
}

/// Sums over the ways to put the items at the ascending places `rest` in the last slots of `n`.
pub fn completions(rest: &[u32], n: usize, theta: f64) -> Result<Moments> {
    sweep(rest, n, theta, &mut |_| ())
}

/// At each slot, `visit` gets each state's three ways in, from j − 1, j and j + 1.
fn sweep(rest: &[u32], n: usize, theta: f64, visit: &mut impl FnMut([Mass; 3])) -> Result<Moments> {
    let (first, widest) = (n - rest.len(), widest(rest.len(), theta));
    let gaps: Vec<Mass> = (0..=widest).map(|open| Mass::at(2.0 * open as f64, theta)).collect();
    let mut states = vec![Mass::ZERO; widest + 2];
    states[0] = Mass::ONE;
    let mut arrived = rest.partition_point(|&place| (place as usize) < first);
    for (filled, slot) in (first..n).enumerate() {
        parallel::check_every(256, filled)?;
        let surplus = (arrived - filled) as f64;
        let has_item = rest.get(arrived) == Some(&(slot as u32));
        arrived += usize::from(has_item);
        let mut below = Mass::ZERO;
        for open in 0..=reach(slot - first, n - first, widest) {
            let (j, here) = (open as f64, states[open]);
            // The slot stays open, or takes an open item. If an item arrives too, it may also take
            // this slot or an open one.
            let ways = if has_item {
                let both_close = (j + 1.0 + surplus) * (j + 1.0);
                [below, here * (2.0 * j + surplus + 1.0), states[open + 1] * both_close]
            } else {
                [below, here * (j + surplus), Mass::ZERO]
            };
            visit(ways);
            (below, states[open]) = (here, (ways[0] + ways[1] + ways[2]) * gaps[open]);
        }
    }
    let least: u64 = (first as u64..).zip(rest).map(|(slot, &place)| slot - u64::from(place)).sum();
    Ok(states[0].moments(least as f64, theta))
}

/// The most slots that can be open after `slot`, and still be filled.
fn reach(slot: usize, slots: usize, widest: usize) -> usize {
    widest.min(slot + 1).min(slots - slot - 1)
}

/// Draws the path of j from its end, and a uniform matching with that path: O(n) a ranking.
///
/// A path and its mirror image are equally likely, so the steps are applied from the first place.
pub fn sampler(n: usize, theta: f64) -> Result<Draw> {
    let widest = widest(n, theta);
    memory::ensure(32.0 * n as f64 * (widest + 1) as f64, "the footrule's sampler")?;
    let mut chances = Vec::new();
    sweep(&(0..n as u32).collect::<Vec<_>>(), n, theta, &mut |[fewer, same, more]| {
        let all = fewer + same + more;
        chances.push([fewer.share_of(all), 1.0 - more.share_of(all)]);
    })?;
    Ok(Box::new(move |_, rng, places| {
        let (mut items, mut slots, mut start) = (Vec::new(), Vec::<usize>::new(), chances.len());
        for at in 0..n {
            let open = slots.len();
            start -= reach(n - 1 - at, n, widest) + 1;
            let ([fewer, not_more], point) = (chances[start + open], rng.random::<f64>());
            if point < fewer {
                places[at] = items.swap_remove(rng.random_range(0..open));
                places[slots.swap_remove(rng.random_range(0..open))] = at as u32;
            } else if point < not_more {
                let way = rng.random_range(0..=2 * open);
                places[at] = at as u32;
                if way < open {
                    std::mem::swap(&mut places[at], &mut items[way]);
                } else if way < 2 * open {
                    places[std::mem::replace(&mut slots[way - open], at)] = at as u32;
                }
            } else {
                items.push(at as u32);
                slots.push(at);
            }
        }
    }))
}

//! Hamming's distance, by counting the rankings with each number of items out of place.

use rand::seq::SliceRandom;

use super::Draw;
use super::mass::Mass;
use crate::numeric::alias::Alias;
use crate::numeric::geometric::Moments;

/// Entry b is the mass of the completions that misplace b of the `free` items whose own places are
/// still open, beside `displaced` items whose places are taken.
///
/// There are `C(free, b) D_b` of them, with `D_0 = displaced!` and, as for derangements,
/// `D_b = (b + displaced − 1) D_{b−1} + (b − 1) D_{b−2}`.
fn terms(free: usize, displaced: usize, theta: f64) -> Vec<Mass> {
    let (step, f, c) = (Mass::at(1.0, theta), free as f64, displaced as f64);
    let mut terms = vec![(1..=displaced).fold(Mass::ONE, |product, i| product * i as f64)];
    let mut earlier = Mass::ZERO;
    for b in (1..=free).map(|b| b as f64) {
        let last = terms[terms.len() - 1];
        let both = last * (b + c - 1.0) + earlier * step * (f - b + 2.0);
        terms.push(both * step * ((f - b + 1.0) / b));
        earlier = last;
    }
    terms
}

fn total(terms: &[Mass]) -> Mass {
    terms.iter().fold(Mass::ZERO, |sum, &term| sum + term)
}

/// Sums over the ways to put the items at the ascending places `rest` in the last slots of `n`.
pub fn completions(rest: &[u32], n: usize, theta: f64) -> Moments {
    let displaced = rest.partition_point(|&place| (place as usize) < n - rest.len());
    total(&terms(rest.len() - displaced, displaced, theta)).moments(displaced as f64, theta)
}

/// Draws the distance, then which items move, then shuffles them until none is in its place, which
/// takes three tries at most on average.
pub fn sampler(n: usize, theta: f64) -> Draw {
    let terms = terms(n, 0, theta);
    let all = total(&terms);
    let distances = Alias::new(&terms.iter().map(|term| term.share_of(all)).collect::<Vec<_>>());
    Box::new(move |_, rng, places| {
        (0..).zip(places.iter_mut()).for_each(|(at, place)| *place = at);
        let (mut pool, distance) = (places.to_vec(), distances.draw(rng) as usize);
        let slots = &*pool.partial_shuffle(rng, distance).0;
        let mut moved = slots.to_vec();
        while moved.iter().zip(slots).any(|(item, slot)| item == slot) {
            moved.shuffle(rng);
        }
        slots.iter().zip(moved).for_each(|(&slot, item)| places[slot as usize] = item);
    })
}

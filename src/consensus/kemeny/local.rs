//! Local search: take one item out, and put it back at a better place.

use rand::RngExt;

use super::Deadline;
use super::margins::Margins;
use crate::runtime::error::Result;
use crate::runtime::random::Generator;
use crate::runtime::{parallel, simd};

/// A sweep looks at no more pairs than this, so with many items none travels far in one move.
const SWEEP_PAIRS: usize = 1 << 27;
/// How far an item may move in most sweeps of annealing. Every eighth sweep has the full reach.
const SHORT_REACH: usize = 40;

fn full_reach(n: usize) -> usize {
    (SWEEP_PAIRS / n.max(1)).max(SHORT_REACH)
}

/// Offers each item in turn the places within `reach`. `choose` gets the change in cost at each of
/// them and the index of the present one, and returns an index. Returns whether any item moved.
#[inline(always)]
fn sweep(
    margins: &mut Margins,
    ordering: &mut [u32],
    reach: usize,
    deadline: Deadline,
    mut choose: impl FnMut(&mut [f64], usize) -> usize,
) -> Result<bool> {
    let (n, mut moved) = (ordering.len(), false);
    let mut buffer = vec![0.0; n.min(2 * reach + 1)];
    for place in 0..n {
        if place % 64 == 63 && deadline.has_passed()? {
            return Ok(false);
        }
        let first = place.saturating_sub(reach);
        let (window, from) = (&mut ordering[first..n.min(place + reach + 1)], place - first);
        let changes = &mut buffer[..window.len()];
        margins.over(window[from], window, changes);
        let (mut up, mut down) = (0.0, 0.0);
        for change in changes[..from].iter_mut().rev() {
            up -= *change;
            *change = up;
        }
        for change in &mut changes[from..] {
            down += *change;
            *change = down;
        }
        match choose(changes, from) {
            to if to < from => window[to..=from].rotate_right(1),
            to if to > from => window[from..=to].rotate_left(1),
            _ => continue,
        }
        moved = true;
    }
    Ok(moved)
}

/// The least of `values` and 0, in eight lanes so that it vectorises.
#[inline(always)]
fn least(values: &[f64]) -> f64 {
    let lower = |a: f64, b: f64| if b < a { b } else { a };
    let ((chunks, rest), mut lanes) = (values.as_chunks::<8>(), [0.0; 8]);
    chunks.iter().for_each(|chunk| (0..8).for_each(|i| lanes[i] = lower(lanes[i], chunk[i])));
    lanes.iter().chain(rest).copied().fold(0.0, lower)
}

/// Moves each item to its best place, in turn, until none gains.
pub fn descend(margins: &mut Margins, ordering: &mut [u32], deadline: Deadline) -> Result<()> {
    // A gain within rounding error is no gain, or the search could cycle.
    let tolerance = 4.0 * f64::EPSILON * margins.largest * ordering.len() as f64;
    let best = |changes: &mut [f64], from: usize| match least(changes) {
        low if low < -tolerance => changes.iter().position(|&change| change == low).unwrap_or(from),
        _ => from,
    };
    let far = full_reach(ordering.len());
    loop {
        // Short moves are cheap, and leave the long sweeps less to do.
        while ordering.len() > 1024 && sweep(margins, ordering, 128, deadline, best)? {}
        if !sweep(margins, ordering, far, deadline, best)? {
            return Ok(());
        }
    }
}

/// Simulated annealing: an item takes each place with a chance that falls with its cost, ever more
/// steeply as the temperature goes from `hottest` to `coolest`.
pub fn anneal(
    margins: &mut Margins,
    ordering: &mut [u32],
    (hottest, coolest): (f64, f64),
    sweeps: usize,
    rng: &mut Generator,
    deadline: Deadline,
) -> Result<()> {
    for index in 0..sweeps {
        if deadline.has_passed()? {
            break;
        }
        let temperature = hottest + (coolest - hottest) * index as f64 / sweeps as f64;
        let reach = if index % 8 == 7 { full_reach(ordering.len()).min(2048) } else { SHORT_REACH };
        simd::dispatch(
            #[inline(always)]
            || {
                sweep(
                    margins,
                    ordering,
                    reach,
                    deadline,
                    #[inline(always)]
                    |changes, from| draw(changes, temperature, rng).unwrap_or(from),
                )
            },
        )?;
    }
    Ok(())
}

/// Draws an index with a chance near `exp(−change / temperature)`. `(1 − x/8)⁸` stands in for `e⁻ˣ`:
/// it vectorises, and has the same bits on every machine.
#[inline(always)]
fn draw(changes: &mut [f64], temperature: f64, rng: &mut Generator) -> Option<usize> {
    let (low, rate) = (least(changes), 1.0 / (8.0 * temperature));
    for change in changes.iter_mut() {
        let base = 1.0 - (*change - low) * rate;
        let square = if base > 0.0 { base * base } else { 0.0 };
        *change = (square * square) * (square * square);
    }
    let (chunks, last) = changes.as_chunks::<8>();
    let mass = |c: &[f64; 8]| ((c[0] + c[4]) + (c[2] + c[6])) + ((c[1] + c[5]) + (c[3] + c[7]));
    let total = chunks.iter().map(mass).sum::<f64>() + last.iter().sum::<f64>();
    let (mut rest, mut start) = (rng.random::<f64>() * total, 0);
    for chunk in chunks {
        if mass(chunk) > rest {
            break;
        }
        (rest, start) = (rest - mass(chunk), start + 8);
    }
    (start..changes.len()).find(|&at| {
        rest -= changes[at];
        rest < 0.0
    })
}

/// Wherever the two orderings put the same items in a run of places, gives `best` the better of the
/// two runs, if it gains more than `tolerance`. Returns the gain.
pub fn adopt(
    margins: &mut Margins,
    best: &mut [u32],
    other: &[u32],
    tolerance: f64,
) -> Result<f64> {
    let mut places = vec![0; best.len()];
    best.iter().enumerate().for_each(|(place, &item)| places[item as usize] = place);
    let (mut start, mut reach, mut total) = (0, 0, 0.0);
    for (place, &item) in other.iter().enumerate() {
        reach = reach.max(places[item as usize]);
        if reach == place {
            let run = std::mem::replace(&mut start, place + 1)..place + 1;
            let gain = gain_over(margins, &other[run.clone()], &places)?;
            if gain > tolerance {
                best[run.clone()].copy_from_slice(&other[run]);
                total += gain;
            }
        }
    }
    Ok(total)
}

/// How much less `run` costs than the same items do at their `places`. Sorting it by insertion meets
/// just the pairs on which the two differ.
fn gain_over(margins: &mut Margins, run: &[u32], places: &[usize]) -> Result<f64> {
    let (mut sorted, mut row, mut gain) = (Vec::new(), vec![0.0; run.len()], 0.0);
    for (index, &item) in run.iter().enumerate() {
        parallel::check_every(1024, index)?;
        let at = sorted.partition_point(|&other| places[other as usize] < places[item as usize]);
        margins.over(item, &sorted[at..], &mut row);
        gain -= row[..index - at].iter().sum::<f64>();
        sorted.insert(at, item);
    }
    Ok(gain)
}

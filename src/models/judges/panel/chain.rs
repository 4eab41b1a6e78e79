//! A large task's posterior, by Gibbs sampling: O(n²) steps a sweep.

use rand::RngExt;

use super::{BATCH, Distances, Task};
use crate::distance::Ruler;
use crate::numeric::gibbs::draw_place;
use crate::runtime::error::Result;
use crate::runtime::random::Generator;
use crate::runtime::{memory, parallel, simd};

/// Sweeps that are thrown away while the chain forgets its start.
const WARM_UP: usize = 30;

/// Items seldom move far, so most sweeps cut the order at random into windows of this many, and
/// keep each item within its own. The first of every few sweeps takes the whole order.
const WINDOW: usize = 64;
const WHOLE_EVERY: usize = 4;

/// Calls `visit` with each item's place after each of `sweeps` sweeps. The chain starts from the
/// weighted Borda order, and a sweep draws each item's place anew given the order of the others.
fn run(
    task: &Task,
    sweeps: usize,
    mut rng: Generator,
    mut visit: impl FnMut(&[u32]),
) -> Result<()> {
    let (n, margins) = (task.n, task.margins()?);
    let scores: Vec<f64> = margins.chunks(n).map(|row| row.iter().sum()).collect();
    let mut order: Vec<u32> = (0..n as u32).collect();
    order.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
    let (mut weights, mut places) = (vec![0.0; n], vec![0; n]);
    for sweep in 0..WARM_UP + sweeps {
        parallel::check()?;
        let is_whole = n <= WINDOW || sweep % WHOLE_EVERY == 0;
        let (width, shift) = if is_whole { (n, 0) } else { (WINDOW, rng.random_range(0..WINDOW)) };
        for (item, margins) in (0..).zip(margins.chunks(n)) {
            let end = ((places[item as usize] as usize + shift) / width + 1) * width - shift;
            let window = &mut order[end.saturating_sub(width)..end.min(n)];
            let (from, last) =
                (window.iter().take_while(|&&i| i != item).count(), window.len() - 1);
            window.copy_within(from + 1.., from);
            // Passing an item costs the margin over it.
            let losses = window[..last].iter().map(|&other| margins[other as usize]);
            let to = draw_place(losses, &mut weights[..=last], &mut rng);
            window.copy_within(to..last, to + 1);
            window[to] = item;
        }
        (0..).zip(&order).for_each(|(place, &item)| places[item as usize] = place);
        if sweep >= WARM_UP {
            visit(&places);
        }
    }
    Ok(())
}

/// The moments of the distances of each batch of the task's votes, by Welford's updates.
pub fn distances(task: &Task, sweeps: usize, rng: Generator) -> Result<Vec<Distances>> {
    let mut batches: Vec<_> = task.votes.chunks(BATCH).map(|v| Distances::zero(v.len())).collect();
    let (mut seen, mut deviations) = (0.0, [0.0; BATCH]);
    run(task, sweeps, rng, |places| {
        seen += 1.0;
        let mut ruler = Ruler::new(places, task.unlisted);
        for (votes, batch) in task.votes.chunks(BATCH).zip(&mut batches) {
            for (v, vote) in votes.iter().enumerate() {
                deviations[v] = ruler.distance(vote.row) as f64 - batch.means[v];
                batch.means[v] += deviations[v] / seen;
            }
            let weight = (seen - 1.0) / seen / (sweeps - 1) as f64;
            batch.add_products(weight, &deviations[..votes.len()]);
        }
    })?;
    Ok(batches)
}

/// Row-major: the share of the sweeps in which item `i` precedes item `j`.
pub fn precedences(task: &Task, sweeps: usize, rng: Generator) -> Result<Vec<f64>> {
    memory::ensure(28.0 * (task.n as f64).powi(2), "the table of a task's pairs")?;
    let mut counts = vec![0_u32; task.n * task.n];
    run(task, sweeps, rng, |places| {
        simd::dispatch(
            #[inline(always)]
            || {
                for (counts, place) in counts.chunks_mut(task.n).zip(places) {
                    counts.iter_mut().zip(places).for_each(|(sum, p)| *sum += u32::from(place < p));
                }
            },
        );
    })?;
    Ok(counts.iter().map(|&count| f64::from(count) / sweeps as f64).collect())
}

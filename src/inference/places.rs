//! Ranges of places, from draws of normal scores.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::dense;
use crate::numeric::lanes::{LANES, Lanes, each, greater};
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel, random, simd};

/// For each item, the ends of the central range of its place from 1, and its share of first places.
#[derive(Default)]
pub struct Places {
    pub low: Vec<u32>,
    pub high: Vec<u32>,
    pub first: Vec<f64>,
}

impl Places {
    fn then(mut self, next: Self) -> Self {
        self.low.extend(next.low);
        self.high.extend(next.high);
        self.first.extend(next.first);
        self
    }
}

/// Ranks the items of each set among themselves. The sets are runs of `sizes` items.
///
/// `doubt` holds the scores' variances if they are independent, or else their covariance matrix.
/// Each draw is also used with its sign reversed. Independent sets all get the same noise, so equal
/// sets get equal ranges.
pub fn ranges(
    means: &[f64],
    doubt: &[f64],
    sizes: &[u32],
    (level, draws, seed): (f64, usize, u64),
) -> Result<Places> {
    let (n, pairs) = (means.len(), draws.div_ceil(2));
    require!(
        sizes.iter().map(|&size| size as usize).sum::<usize>() == n
            && [n, n * n].contains(&doubt.len())
            && draws > 0
            && (0.0..1.0).contains(&level),
        "each item needs a mean, a variance and a set"
    );
    let is_joint = doubt.len() > n;
    let width = if is_joint { n } else { sizes.iter().max().map_or(0, |&most| most as usize) };
    let mut noise = memory::zeros::<f64>(pairs, width, "the draws of the places")?;
    parallel::fill(&mut noise, width * parallel::rows_per_task(width), |start, block| {
        for (draw, noise) in (start / width..).zip(block.chunks_mut(width)) {
            let mut rng = random::stream(seed, draw);
            noise.fill_with(|| rng.sample(StandardNormal));
        }
        Ok(())
    })?;
    if is_joint {
        let invalid = || Error::Invalid("the covariance is not positive definite".into());
        noise = dense::product(&noise, &dense::cholesky(doubt, n)?.ok_or_else(invalid)?, n)?;
    }
    let mut end = 0;
    let spans: Vec<_> = (sizes.iter().map(|&size| size as usize))
        .map(|size| (end..end + size, end += size).0)
        .collect();
    let outside = (((1.0 - level) / 2.0 * (2 * pairs + 1) as f64 + 1e-9) as usize).max(1) - 1;
    let per_task = parallel::rows_per_task(draws * n / spans.len().max(1));
    let parts = parallel::map(spans.chunks(per_task), |spans| {
        let mut found = Places::default();
        for set in spans {
            let (size, draws) = (set.len(), 2 * pairs);
            // A score's last bits give way to its item, so that keys alone are sorted.
            let mask = size.next_power_of_two() as u64 - 1;
            let scale = |item: usize| if is_joint { 1.0 } else { doubt[item].sqrt() };
            let groups = draws.div_ceil(LANES);
            let mut places =
                memory::zeros::<[u32; LANES]>(groups, size, "the draws of the places")?;
            let per_task = size * parallel::rows_per_task(4 * LANES * size);
            parallel::fill(&mut places, per_task, |start, block| {
                let mut keys = vec![Keys([0.0; LANES]); size];
                for (group, places) in (start / size..).zip(block.chunks_mut(size)) {
                    let first = if is_joint { set.start } else { 0 };
                    let noise: [&[f64]; LANES / 2] = std::array::from_fn(|pair| {
                        &noise[(group * LANES / 2 + pair).min(pairs - 1) * width + first..][..size]
                    });
                    for (at, item) in set.clone().enumerate() {
                        keys[at].0 = each(|lane| {
                            let error = [1.0, -1.0][lane % 2] * noise[lane / 2][at] * scale(item);
                            f64::from_bits(falling(means[item] + error) & !mask | at as u64)
                        });
                    }
                    simd::dispatch(
                        #[inline(always)]
                        || sort(&mut keys),
                    );
                    for (place, keys) in (1..).zip(&keys) {
                        (0..LANES).for_each(|lane| {
                            places[(keys.0[lane].to_bits() & mask) as usize][lane] = place;
                        });
                    }
                }
                Ok(())
            })?;
            let ends = parallel::blocks(size, parallel::rows_per_task(2 * draws), |items| {
                let (mut own, mut found) = (Vec::new(), Places::default());
                for item in items {
                    own.clear();
                    own.extend(places[item..].iter().step_by(size).copied());
                    let own = &own.as_flattened()[..draws];
                    found.low.push(nth(own, outside, size));
                    found.high.push(nth(own, draws - 1 - outside, size));
                    found.first.push(at_most(own, 1) as f64 / draws as f64);
                }
                Ok(found)
            })?;
            found = ends.into_iter().fold(found, Places::then);
        }
        Ok(found)
    })?;
    Ok(parts.into_iter().fold(Places::default(), Places::then))
}

/// The bits of a positive float that falls as the score rises.
#[inline(always)]
fn falling(score: f64) -> u64 {
    (score.to_bits() ^ if score.is_sign_negative() { 0 } else { u64::MAX >> 1 }) >> 2
}

/// An item's key in each of several draws, on one line of cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Keys(Lanes);

/// Sorts each lane, by Batcher's (1968) merge exchange, whose steps do not depend on the keys.
#[inline(always)]
fn sort(keys: &mut [Keys]) {
    let top = keys.len().next_power_of_two() / 2;
    let halved = || std::iter::successors(Some(top), |bit| Some(bit / 2));
    for run in halved().take_while(|&run| run > 0) {
        let merges = halved().take_while(|&span| span > run).map(|span| (run, span - run));
        for (first, gap) in [(0, run)].into_iter().chain(merges) {
            let (mut low, end) = (first, keys.len() - gap);
            while low < end {
                let (a, b) = (keys[low].0, keys[low + gap].0);
                // A choice between the same two would be compiled to a slow masked store.
                let high: Lanes = each(|lane| greater(a[lane], b[lane]));
                let other =
                    |lane: usize| a[lane].to_bits() ^ b[lane].to_bits() ^ high[lane].to_bits();
                (keys[low].0, keys[low + gap].0) = (each(|lane| f64::from_bits(other(lane))), high);
                // The next index whose bit for the run is as in the first.
                low = ((low | run) + 1) & !run | first;
            }
        }
    }
}

fn at_most(places: &[u32], most: u32) -> usize {
    simd::dispatch(
        #[inline(always)]
        || places.iter().map(|&place| u32::from(place <= most)).sum::<u32>() as usize,
    )
}

/// The place at this index if they were sorted, by bisection. None is over `size`.
fn nth(places: &[u32], index: usize, size: usize) -> u32 {
    let bits = (0..=size.ilog2()).rev().map(|bit| 1 << bit);
    1 + bits.fold(0, |low, bit| if at_most(places, low + bit) > index { low } else { low + bit })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_are_sorted_and_places_selected_as_by_the_library() {
        let mut rng = random::stream(0, 0);
        for size in (1..70).chain([255, 256, 1000]) {
            let mut draw = |_| f64::from(rng.random_range(1..=size as u32));
            let given: Vec<_> = (0..size).map(|_| Keys(std::array::from_fn(&mut draw))).collect();
            let mut keys = given.clone();
            sort(&mut keys);
            for lane in 0..LANES {
                let own: Vec<u32> = given.iter().map(|keys| keys.0[lane] as u32).collect();
                let mut sorted = own.clone();
                sorted.sort_unstable();
                assert!(keys.iter().map(|keys| keys.0[lane] as u32).eq(sorted.iter().copied()));
                assert!((0..size).all(|index| nth(&own, index, size) == sorted[index]));
            }
        }
    }
}

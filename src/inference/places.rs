//! Ranges of places, from draws of normal scores.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::dense;
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel, random};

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
            // A score's last bits give way to its item, since integers alone sort twice as fast.
            let mask = size.next_power_of_two() as u64 - 1;
            let error = |item: usize, noise: &[f64]| match is_joint {
                true => noise[item],
                false => noise[item - set.start] * doubt[item].sqrt(),
            };
            let mut places = memory::zeros::<u32>(draws, size, "the draws of the places")?;
            parallel::fill(
                &mut places,
                size * parallel::rows_per_task(8 * size),
                |start, block| {
                    let mut drawn = Vec::new();
                    for (draw, places) in (start / size..).zip(block.chunks_mut(size)) {
                        let (noise, sign) = (&noise[draw / 2 * width..], [1.0, -1.0][draw % 2]);
                        drawn.clear();
                        let scores = set.clone().map(|i| means[i] + sign * error(i, noise));
                        drawn
                            .extend(scores.zip(0..).map(|(score, at)| falling(score) & !mask | at));
                        drawn.sort_unstable();
                        (1..)
                            .zip(&drawn)
                            .for_each(|(place, key)| places[(key & mask) as usize] = place);
                    }
                    Ok(())
                },
            )?;
            let ends = parallel::blocks(size, parallel::rows_per_task(4 * draws), |items| {
                let (mut own, mut found) = (Vec::new(), Places::default());
                for item in items {
                    own.clear();
                    own.extend(places[item..].iter().step_by(size).copied());
                    found.low.push(*own.select_nth_unstable(outside).1);
                    found.high.push(*own.select_nth_unstable(draws - 1 - outside).1);
                    let firsts = own.iter().filter(|&&place| place == 1).count();
                    found.first.push(firsts as f64 / draws as f64);
                }
                Ok(found)
            })?;
            found = ends.into_iter().fold(found, Places::then);
        }
        Ok(found)
    })?;
    Ok(parts.into_iter().fold(Places::default(), Places::then))
}

/// An integer that falls as the score rises.
#[inline(always)]
fn falling(score: f64) -> u64 {
    score.to_bits() ^ if score.is_sign_negative() { 0 } else { u64::MAX >> 1 }
}

//! How often Borda's rule is right, by simulation.

use crate::models::mallows::stage_code::Decoder;
use crate::models::mallows::{Scales, pick};
use crate::numeric::geometric::Sampler;
use crate::runtime::error::{Result, require};
use crate::runtime::random::{self, Generator};
use crate::runtime::{parallel, simd};

/// Voters are drawn in batches of about this many listed items.
const BATCH: usize = 1 << 14;

/// A poll of top-k lists, and what its Borda scores must get right.
pub struct Study<'a> {
    pub n: usize,
    pub scales: &'a Scales,
    /// What each of the k places earns; an unlisted item earns nothing.
    pub points: &'a [f64],
    /// In each pair, the first item must score strictly more than the second.
    pub pairs: &'a [(usize, usize)],
}

impl Study<'_> {
    /// For each of the ascending `sizes`, how many of `trials` polls are right at that many voters.
    /// A trial is one growing poll, so that all the sizes together cost as much as the largest.
    pub fn successes(&self, sizes: &[usize], trials: usize, seed: u64) -> Result<Vec<u64>> {
        let k = self.points.len();
        require!((1..=self.n).contains(&k), "k must be from 1 to the number of items");
        require!(self.pairs.iter().all(|&(i, j)| i.max(j) < self.n), "a pair is out of range");
        require!(sizes.is_sorted(), "the sizes must ascend");
        let cost = sizes.last().map_or(0, |&most| most.saturating_mul(k));
        let per_task = parallel::rows_per_task(cost).max(trials / 1024);
        let blocks = parallel::blocks(trials, per_task, |trials| {
            let (mut rng, mut hits) = (random::stream(seed, trials.start), vec![0; sizes.len()]);
            for _ in trials {
                self.poll(sizes, &mut rng, &mut hits)?;
            }
            Ok(hits)
        })?;
        Ok((0..sizes.len()).map(|size| blocks.iter().map(|hits| hits[size]).sum()).collect())
    }

    fn poll(&self, sizes: &[usize], rng: &mut Generator, hits: &mut [u64]) -> Result<()> {
        let (k, most) = (self.points.len(), sizes.last().copied().unwrap_or(0));
        let (mut scores, mut lists, mut decoder) = (vec![0.0; self.n], vec![], Decoder::default());
        let mut next = 0;
        for voters in parallel::ranges(most, BATCH / k) {
            parallel::check()?;
            lists.resize(voters.len() * k, 0);
            self.draw(&mut lists, rng, &mut decoder);
            for (voter, list) in voters.zip(lists.chunks(k)) {
                for (&item, points) in list.iter().zip(self.points) {
                    scores[item as usize] += points;
                }
                while sizes.get(next).is_some_and(|&size| size <= voter + 1) {
                    hits[next] += u64::from(self.pairs.iter().all(|&(i, j)| scores[i] > scores[j]));
                    next += 1;
                }
            }
        }
        Ok(())
    }

    fn draw(&self, lists: &mut [u32], rng: &mut Generator, decoder: &mut Decoder) {
        let k = self.points.len();
        simd::dispatch(
            #[inline(always)]
            || {
                for code in lists.chunks_mut(k) {
                    let sampler = Sampler::new(self.scales.thetas[pick(&self.scales.weights, rng)]);
                    for (stage, value) in code.iter_mut().enumerate() {
                        *value = sampler.draw((self.n - stage) as u32, rng);
                    }
                }
                decoder.decode_rows(lists, k, self.n, |place| place);
            },
        );
    }
}
